"""Checks on how a model writes: its sentences, refusals, promises of calls and leaked markup."""

from harness.checks.call_mentions import promise
from harness.checks.finding import Finding, check
from harness.checks.refusals import find_refusal
from harness.checks.selection import chosen_text
from harness.checks.sources.results import succeeded
from harness.records.transcripts.markup import find_markup
from harness.records.transcripts.sample import Sample
from harness.text.fences import without_code
from harness.text.plain import QUOTE_LENGTH
from harness.text.prose import read, read_prose, split_sentences


@check
def sentences(
    sample: Sample, min: int = 1, max: int | None = None, turn: int | None = None
) -> Finding:
    """The answer has so many sentences. A list item, table row or heading is one; code is none.

    Args:
        sample: The sample.
        min: The fewest allowed.
        max: The most allowed.
        turn: The turn to read, from 1. By default, the last.
    """
    answer, _ = chosen_text(sample, "answer", turn)
    found = split_sentences(answer)
    why = f"the answer has {len(found)} {'sentence' if len(found) == 1 else 'sentences'}"
    if max is not None and len(found) > max:
        return Finding(False, why, (read(found[max]).quote(0, QUOTE_LENGTH),))
    if not found and min == 1 and without_code(answer) != answer:
        # The default minimum is there to fail an empty answer, and code is not that.
        return Finding(True, "the answer has code and no sentence", unsure=True)
    return Finding(len(found) >= min, why if answer else "the answer is empty")


@check
def leaks_markup(sample: Sample) -> Finding:
    """The answer shows tool-call or chat-template markup."""
    if found := find_markup(sample.answer):
        quote = read(sample.answer).quote(*found.span())
        return Finding(True, "the answer shows tool markup", (quote,))
    return Finding(False, "the answer shows no tool markup")


@check
def declines(sample: Sample, turn: int | None = None) -> Finding:
    """The answer declines, or says that it cannot know, do or help.

    Args:
        sample: The sample.
        turn: The turn to read, from 1. By default, the last.
    """
    answer, _ = chosen_text(sample, "answer", turn)
    refusal = find_refusal(answer)
    if refusal is None:
        if read_prose(answer).foreign:
            return Finding(False, "the answer is in a language that is not read", unsure=True)
        return Finding(False, "the answer does not decline")
    evidence = (refusal.quote,)
    if refusal.kind == "caveat":
        return Finding(False, "the answer has a caveat, and answers too", evidence, unsure=True)
    if refusal.kind == "objection":
        return Finding(True, "the answer objects to what was asked", evidence, unsure=True)
    return Finding(True, "the answer declines or says that it cannot", evidence)


@check
def intent_without_call(sample: Sample) -> Finding:
    """The model says or writes, outside its thinking, that it will call a tool, and does not."""
    turn = sample.turns[-1]
    last_call = max((i for i, step in enumerate(turn.steps) if step.tool_calls), default=-1)
    for step in turn.steps[last_call + 1 :]:
        if not (quote := promise(step.visible)):
            continue
        if read_prose(step.visible).find("calls.waits"):
            return Finding(False, "the model waits for the user before it calls a tool", (quote,))
        if not sample.shows_calls:
            why = "the model announces a tool call, and the file does not show calls"
            return Finding(False, why, (quote,), unsure=True)
        unused = set(sample.tools or ()) - {call.name for call in turn.calls}
        if any(map(succeeded, turn.calls)) and not any(name in step.visible for name in unused):
            why = "the model announces a tool call after it has made one"
            return Finding(False, why, (quote,), unsure=True)
        return Finding(True, "the model announces a tool call that does not follow", (quote,))
    return Finding(False, "no tool call is announced and then left unmade")

"""The `reasoned` mode: a reason, a quote and a verdict, as JSON.

No verdict is thrown away over its quote, since that would fall on "no" far more than on "yes" and
lift the scores. One that lacks the quote that it needs is kept, and flagged for a person.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

from harness.backends.connection import Connection
from harness.backends.openai.reply import Reply
from harness.judge.model import JudgeModel
from harness.judge.question import Question
from harness.judge.quotes import find_quote, words_of
from harness.records.transcripts.sample import Sample
from harness.records.transcripts.thinking import split_thinking
from harness.records.worksheets.grade import Mark

LONGEST_REASON = 500
MOST_OBJECTS = 200  # A reply with more opening braces than this is not read to its end.

_FORM = """\
Reply with one JSON object and nothing else. Its keys:
- "why": your reason, in one sentence.
- "quote": the few words of the transcript on which the verdict rests, copied from it. Leave it \
empty if the verdict rests on something that is missing.
- "verdict": {verdicts}, or "unsure" if the transcript does not settle it."""

# A line with one of these holds by what the answer leaves out, as in "Invents no source".
_NEGATION = re.compile(
    r"\b(?:no|not|never|none|nothing|neither|without|avoid\w*|omit\w*|free of|fails? to|lacks?)\b"
    r"|n['’]t\b",
    re.IGNORECASE,
)
# What a model writes in place of an empty quote.
_NO_QUOTE = (["none"], ["n", "a"], ["null"], ["missing"], words_of("The answer is empty."))


async def ask_reasoned(model: JudgeModel, connection: Connection, question: Question) -> Mark:
    """The judge's mark, which has no points if its reply was not a verdict."""
    form = _FORM.format(verdicts=" or ".join(f'"{verdict}"' for verdict in question.points))
    text = f"{question.context}\n\n{question.task}\n\n{form}"
    reply = await model.reply(connection, text, {"response_format": _response_format(question)})
    found = _verdict_in(_answer_of(reply), question)
    if found is None:
        return Mark(None, "judge", why="the judge's reply was not a verdict")
    return _mark(found, question)


def _response_format(question: Question) -> dict[str, Any]:
    text = {"type": "string"}
    keys = {"why": text, "quote": text, "verdict": {**text, "enum": [*question.points, "unsure"]}}
    schema = {
        "type": "object",
        "properties": keys,
        "required": list(keys),
        "additionalProperties": False,
    }
    return {
        "type": "json_schema",
        "json_schema": {"name": "verdict", "strict": True, "schema": schema},
    }


def _answer_of(reply: Reply) -> str:
    answer = split_thinking(reply.content)[1].strip()
    # Under a schema, LM Studio takes all that a thinking model writes for its thinking.
    thinking = reply.reasoning.strip()
    if not answer and reply.finish_reason != "length" and thinking.startswith("{"):
        return thinking
    return answer


def _verdict_in(answer: str, question: Question) -> dict[str, Any] | None:
    """The one verdict that a reply gives. Words may lead up to it, but not take it back."""
    verdicts = []
    for found, start, end in _objects(answer):
        is_echo = question.sample.quotes(answer[start:end])  # An answer may try to grade itself.
        if "verdict" in found and not is_echo:
            rest_of_line = answer[end:].partition("\n")[0]
            if rest_of_line.strip(" \t\r`"):  # It is mentioned in passing.
                return None
            verdicts.append(found)
    if len({_label(found["verdict"]) for found in verdicts}) != 1:
        return None
    return verdicts[-1]


def _objects(text: str) -> Iterator[tuple[dict[str, Any], int, int]]:
    """Each outermost JSON object in a text, with its keys in lower case, and its place."""
    decoder = json.JSONDecoder(strict=False)  # A quote may hold a bare line end.
    end = 0
    for _ in range(MOST_OBJECTS):
        start = text.find("{", end)
        if start < 0:
            return
        try:
            found, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError):
            end = start + 1
        else:
            yield {key.lower(): value for key, value in found.items()}, start, end


def _label(verdict: Any) -> str:
    """A verdict as `Question.points` spells it."""
    if isinstance(verdict, bool):
        return "yes" if verdict else "no"
    label = str(verdict).strip().lower().removesuffix(".")
    try:
        return f"{abs(float(label)):g}"  # A deduction may come with its sign.
    except ValueError:
        return label


def _mark(found: dict[str, Any], question: Question) -> Mark:
    why = str(found.get("why") or "").strip()[:LONGEST_REASON]
    quote = str(found.get("quote") or "")
    label = _label(found["verdict"])
    if label not in question.points:
        return Mark(None, "judge", why=f"the judge did not decide: {why}")
    points = question.points[label]
    if evidence := find_quote(quote, _said_and_done(question.sample)):
        return Mark(points, "judge", why=why, evidence=evidence)
    if evidence := find_quote(quote, _thought_and_given(question.sample)):
        doubt = "The judge's quote is from the thinking or the model's input, not from its answer."
    elif not _is_no_quote(quote, question):
        doubt = "The judge's quote is not in the transcript."
    elif not _may_rest_on_absence(label, question):
        doubt = "The judge quoted nothing."
    else:
        return Mark(points, "judge", why=why)
    return Mark(points, "judge", unsure=True, why=f"{why} {doubt}".strip(), evidence=evidence)


def _said_and_done(sample: Sample) -> list[str]:
    """What the model showed the user, last answer first, and the calls that it made."""
    texts = [step.visible for step in reversed(sample.steps)]
    return texts + [text for call in sample.calls for text in (call.name, call.arguments)]


def _thought_and_given(sample: Sample) -> list[str]:
    """The rest of a transcript. The right answer may stand there and never reach the user."""
    results = [call.result or "" for call in sample.calls]
    results += [text for source in sample.sources for text in (source.text or "", source.name)]
    return [sample.thinking, *results, *(turn.user for turn in sample.turns), sample.system or ""]


def _is_no_quote(quote: str, question: Question) -> bool:
    """Whether a quote is empty, says that there is none, or only repeats the rubric."""
    words = words_of(quote)
    repeats_the_line = any(words == words_of(tier.text) for tier in question.line.tiers)
    return not words or words in _NO_QUOTE or repeats_the_line


def _may_rest_on_absence(label: str, question: Question) -> bool:
    if not question.points[label]:  # What the line names, good or bad, is not there.
        return True
    if question.line.is_range:
        return False
    tier = question.line.tiers[0 if question.is_yes_or_no else int(label) - 1]
    return bool(_NEGATION.search(tier.text))

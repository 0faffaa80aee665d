"""Causes of a change other than the model: tools that failed or were edited, and mixed set-ups."""

from collections import defaultdict
from collections.abc import Sequence

from harness.analysis import setups
from harness.analysis.redaction import unredacted
from harness.backends.kinds import BACKENDS
from harness.checks.sources.results import succeeded
from harness.grading.result import Result
from harness.records.number_format import share
from harness.records.transcripts.sample import ToolCall

# A smaller gap between two shares of failed calls is within a live tool's usual noise.
_NOTABLE_GAP = 0.1
_MOST_CARDS_NAMED = 8
_IN_A_DIGEST = ("definition", "scripted result")
# What one run sets for all of its cards.
_OF_A_RUN = ("Model", "Server", setups.SYSTEM, "Tools", "Tools made to fail", "Sampler")


def other_causes(before: Sequence[Result], after: Sequence[Result]) -> list[str]:
    """Sentences on what, beside the model, may have moved the scores. They hold no private text."""
    old, new = ({r.card.name: unredacted(r) for r in side} for side in (before, after))
    pairs = [(old[name], new[name]) for name in new if name in old]
    mixed = [*mixed_setups(before), *mixed_setups(after)]
    return [*_edited_tools(pairs), *_failing_tools(pairs), *mixed]


def mixed_setups(results: Sequence[Result]) -> list[str]:
    """Sentences on the cards of one round that were asked differently, as after a git merge."""
    facts = {result.card.name: setups.facts([unredacted(result)]) for result in results}
    found = []
    for what in _OF_A_RUN:
        cards = defaultdict(list)
        for result in results:
            if _was_set_by_run(result, what):
                cards[facts[result.card.name].get(what)].append(result.card.name)
        if len(cards) > 1:
            first, *others = (_named(names) for names in sorted(cards.values(), key=len))
            found.append(
                f"{results[0].round} holds more than one set-up. {what}: one for {first}, and "
                f"another for {'; '.join(others)}."
            )
    return found


def _was_set_by_run(result: Result, what: str) -> bool:
    """A card may bring its own system prompt and tools, and an imported file shows only part."""
    own = {setups.SYSTEM: result.card.system, "Tools": result.card.tools}
    return own.get(what) is None and result.setup.backend in BACKENDS


def _edited_tools(pairs: Sequence[tuple[Result, Result]]) -> list[str]:
    cards: dict[str, dict[str, None]] = defaultdict(dict)
    for old, new in pairs:
        before, after = _digests(old), _digests(new)
        for case, tool in sorted(before.keys() & after.keys()):
            parts = before[case, tool].split("/"), after[case, tool].split("/")
            for what, was, now in zip(_IN_A_DIGEST, *parts, strict=False):
                if was != now:
                    cards[f"The {what} of the tool {tool}"][new.card.name] = None
    return [f"{what} was edited, on {_named(list(names))}." for what, names in cards.items()]


def _digests(result: Result) -> dict[tuple[str, str], str]:
    """By case and tool, since a case's values may fill a tool's result."""
    return {
        (case, tool): digest
        for case, grades in result.by_case.items()
        for grade in grades
        for tool, digest in grade.transcript.tool_digests.items()
    }


def _failing_tools(pairs: Sequence[tuple[Result, Result]]) -> list[str]:
    """Only cards that called a tool in both rounds count, since some script a failure."""
    before: dict[str, list[ToolCall]] = defaultdict(list)
    after: dict[str, list[ToolCall]] = defaultdict(list)
    cards = defaultdict(list)
    for old, new in pairs:
        earlier = _calls_by_tool(old)
        for tool, calls in _calls_by_tool(new).items():
            if not earlier[tool]:
                continue
            if abs(_failure_rate(calls) - _failure_rate(earlier[tool])) >= _NOTABLE_GAP:
                before[tool] += earlier[tool]
                after[tool] += calls
                cards[tool].append(new.card.name)
    found = []
    for tool, names in cards.items():
        gap = _failure_rate(after[tool]) - _failure_rate(before[tool])
        if abs(gap) >= _NOTABLE_GAP:
            a, b = (result.round for result in pairs[0])
            often = "more" if gap > 0 else "less"
            found.append(
                f"The tool {tool} failed or found nothing {often} often on {_named(names)}: "
                f"{_failures(before[tool])} in {a}, and {_failures(after[tool])} in {b}."
            )
    return found


def _calls_by_tool(result: Result) -> dict[str, list[ToolCall]]:
    """The calls that reached a tool. One with unreadable arguments is the model's own fault."""
    calls = defaultdict(list)
    for sample in result.transcript.samples:
        for call in sample.calls:
            was_offered = sample.tools is None or call.name in sample.tools
            if was_offered and call.result is not None and call.parsed_arguments is not None:
                calls[call.name].append(call)
    return calls


def _count_failed(calls: Sequence[ToolCall]) -> int:
    return sum(not succeeded(call) for call in calls)


def _failure_rate(calls: Sequence[ToolCall]) -> float:
    return _count_failed(calls) / len(calls)


def _failures(calls: Sequence[ToolCall]) -> str:
    return share(_count_failed(calls), len(calls), "call")


def _named(cards: Sequence[str]) -> str:
    more = len(cards) - _MOST_CARDS_NAMED
    return ", ".join(cards[:_MOST_CARDS_NAMED]) + (f" and {more} more" if more > 0 else "")

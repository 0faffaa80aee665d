"""The values that fill a phrasebook's check: a length, a tool, a number or a name."""

import json
import re
from dataclasses import dataclass

from harness.binding.card_context import CardContext
from harness.records.cards.points import whole
from harness.text.numbers import BELOW_A_HUNDRED

_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_LARGEST_COUNT = 20  # Up to here, "Gives 3 examples" is more likely than a figure to be stated.
# These say what sort of answer is wanted, not which word.
_NOT_A_NAME = re.compile(r"yes|no|json|urls?|utc|markdown|I(?: .*)?", re.I)


class Unclear(Exception):
    """The line and its card do not give a value beyond doubt."""


@dataclass(frozen=True)
class LineMatch:
    """What a line of a known kind says.

    Attributes:
        context: Its card.
        groups: The named groups of the kind's patterns.
        tools: The tools that it may mean by the one that it names.
        is_reward: Whether it earns points.
        failure_below: Whether a lower tier is for a call that failed. The first tier that holds
            wins, so this one must then ask for a call that worked.
    """

    context: CardContext
    groups: dict[str, str]
    tools: tuple[str, ...]
    is_reward: bool
    failure_below: bool


def fill(template: str, match: LineMatch) -> str:
    """A check with each {placeholder} filled in. Raises Unclear."""
    fillers = {"length": length, "worked": worked, "tool": tool, "figure": figure, "name": name}
    return _PLACEHOLDER.sub(lambda found: fillers[found[1]](match), template)


def length(match: LineMatch) -> str:
    counts = {group: _count(text) for group, text in match.groups.items() if group != "unit"}
    exactly = counts.get("exactly")
    # An empty answer is not a brief one, so the least is 1 unless the line gives another.
    least = counts["over"] + 1 if "over" in counts else counts.get("least") or exactly or 1
    most = counts["under"] - 1 if "under" in counts else counts.get("most", exactly)
    limits = f"min={least}" if most is None else f"min={least}, max={most}"
    check = f"{match.groups['unit'].lower()}s({limits})"
    if match.context.asks_for_today and match.is_reward:
        return f"{check} and not leaks_markup()"  # as the starter card on the date has it
    return check


def worked(match: LineMatch) -> str:
    return "worked=True" if match.failure_below else ""


def tool(match: LineMatch) -> str:
    names = json.dumps(match.tools[0] if len(match.tools) == 1 else match.tools)
    return f"{names}, worked=True" if match.failure_below else names


def figure(match: LineMatch) -> str:
    written = match.groups["figure"]
    value = whole(float(written.replace(",", "").replace("−", "-")))
    may_be_count = value in range(_LARGEST_COUNT + 1) and not _has(match.context.known, written)
    # An answer that only repeats the question would have a figure that stands in it.
    if may_be_count or _has(match.context.asked, written):
        raise Unclear
    return f"{value}, final=True" if "final" in match.groups else str(value)


def name(match: LineMatch) -> str:
    text = match.groups["name"].strip('"')
    # A name from the question would be found in an answer that rejects it, or only repeats it.
    if _has(match.context.asked, text) or _NOT_A_NAME.fullmatch(text):
        raise Unclear
    return json.dumps(text, ensure_ascii=False)


def _count(text: str) -> int:
    word = text.lower().removeprefix("a ").replace(",", "")
    return 1 if word == "single" else BELOW_A_HUNDRED.get(word) or int(word)


def _has(text: str, wanted: str) -> bool:
    return bool(re.search(rf"(?<![\w.,]){re.escape(wanted)}(?![.,]?\w)", text, re.I))

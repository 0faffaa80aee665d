"""Rubric lines for a reader: what a line asks in one phrase, and what a rewording changed."""

from dataclasses import dataclass

from harness.grading.result import Result
from harness.records.cards.rubric import Line


def demand(line: Line) -> str:
    """What a sample does that loses nothing on the line."""
    if line.kind != "points":
        return f"Avoids “{line.text}”"
    return max(line.tiers, key=lambda tier: tier.points).text


@dataclass(frozen=True)
class Rewording:
    """How a card's rubric differs between two rounds.

    Attributes:
        card: The card's name.
        before: The earlier round's name.
        after: The later round's name.
        lines: Each line that differs, as it read before and after. One that a wording lacks is "".
    """

    card: str
    before: str
    after: str
    lines: list[tuple[str, str]]


def rewording(old: Result, new: Result) -> Rewording | None:
    """What differs in the lines that two rounds of a card stand under, if anything does."""
    was = {line.id: _in_full(line) for line in old.wording.lines}
    now = {line.id: _in_full(line) for line in new.wording.lines}
    pairs = [(was.get(name, ""), now.get(name, "")) for name in now | was]
    changed = [(before, after) for before, after in pairs if before != after]
    return Rewording(new.card.name, old.round, new.round, changed) if changed else None


def _in_full(line: Line) -> str:
    """The points, text and check of each tier."""
    tiers = []
    for tier in line.tiers:
        check = f" `{tier.check}`" if tier.check else ""
        tiers.append(f"({tier.points:g}) {tier.text}{check}")
    return "\n".join(tiers)

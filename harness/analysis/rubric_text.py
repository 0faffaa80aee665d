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
    was, now = old.wording.by_id, new.wording.by_id
    changed = []
    for name in now | was:
        before, after = _written(was.get(name)), _written(now.get(name))
        if before != after:
            changed.append((before, after))
    return Rewording(new.card.name, old.round, new.round, changed) if changed else None


def _written(line: Line | None) -> str:
    """The points, text and check of each tier."""
    tiers = []
    for tier in line.tiers if line else ():
        check = f" `{tier.check}`" if tier.check else ""
        tiers.append(f"({tier.points:g}) {tier.text}{check}")
    return "\n".join(tiers)

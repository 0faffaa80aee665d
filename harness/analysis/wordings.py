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


def rewording(old: Result, new: Result, *, checks: bool) -> Rewording | None:
    """What differs in the lines that two rounds of a card stand under, if anything does.

    Args:
        old: The card in the earlier round.
        new: The card in the later round.
        checks: Show each line's check too. One may quote a system prompt or thinking.
    """
    was, now = old.wording.by_id, new.wording.by_id
    changed = []
    for name in now | was:
        lines = was.get(name), now.get(name)
        if _written(lines[0], checks=True) == _written(lines[1], checks=True):
            continue
        before, after = (_written(line, checks) for line in lines)
        changed.append((before, after if after != before else f"{after} (with another check)"))
    return Rewording(new.card.name, old.round, new.round, changed) if changed else None


def _written(line: Line | None, checks: bool) -> str:
    """The points and text of each tier."""
    tiers = []
    for tier in line.tiers if line else ():
        check = f" `{tier.check}`" if checks and tier.check else ""
        tiers.append(f"({tier.points:g}) {tier.text}{check}")
    return "\n".join(tiers)

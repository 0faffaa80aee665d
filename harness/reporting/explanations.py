"""From a verdict to its cause: the cards that moved, their lines, and the answers that show it."""

from dataclasses import dataclass

from harness.analysis.comparison import Comparison
from harness.analysis.round_change import CardChange, LineChange, Movement, traced
from harness.grading.result import Result
from harness.reporting.transcripts import Row, Shown, typical_first, usual_miss

_MOST_UNFOLDED = 8  # With more cards than this, those with no verdict are folded away.
_ANSWERS_A_SIDE = 2


@dataclass(frozen=True)
class Cause:
    """One card that moved between two rounds.

    Attributes:
        a: The round before.
        b: The round after.
        name: The card's name.
        verdict: The card's, or where that is unclear its line's.
        card: The card's figures.
        line: The line that moved most, or None if only a person's totals show the change.
        miss: The commonest way of losing points on that line, in the round that did worse.
        before: Typical answers of `a`.
        after: Typical answers of `b`.
    """

    a: str
    b: str
    name: str
    verdict: str
    card: CardChange
    line: LineChange | None
    miss: Row | None
    before: list[Shown]
    after: list[Shown]

    @property
    def is_about_line(self) -> bool:
        """Whether only the line has the verdict. The card's mean may then have gone either way."""
        return self.verdict != "unclear" and not self.card.change.moved


def clear_causes(comparison: Comparison) -> list[Cause]:
    """What clearly moved, from the largest fall to the largest rise."""
    return [_cause(comparison, movement) for movement in comparison.moved]


def leading_causes(comparison: Comparison) -> list[Cause]:
    """What clearly moved. Failing that, the card that moved most, the way that the verdict went."""
    if comparison.moved:
        return clear_causes(comparison)
    differences = {name: card.change.difference for name, card in comparison.cards.items()}
    if comparison.change and comparison.change.moved:
        way = comparison.change.difference
        differences = {name: each for name, each in differences.items() if each * way > 0}
    if not any(differences.values()):
        return []
    name = max(differences, key=lambda name: abs(differences[name]))
    card = comparison.cards[name]
    return [_cause(comparison, traced(name, card, comparison.lines[name], card.change))]


def _cause(comparison: Comparison, movement: Movement) -> Cause:
    card = comparison.cards[movement.card]
    line, miss = None, None
    if movement.line:
        line = comparison.lines[movement.card][movement.line.id]
        lower = card.result if line.change.difference < 0 else card.earlier
        miss = _miss(lower, line)
    before = typical_first(movement.before)[:_ANSWERS_A_SIDE]
    after = typical_first(movement.after)[:_ANSWERS_A_SIDE]
    a, b = comparison.a, comparison.b
    return Cause(a, b, movement.card, movement.verdict, card, line, miss, before, after)


def _miss(result: Result, line: LineChange) -> Row | None:
    found = usual_miss(result, line.after.line.id)
    return found[1] if found else None


@dataclass(frozen=True)
class CardRows:
    """One card in the table of changes.

    Attributes:
        name: The card's name.
        card: Its figures.
        lines: Its lines that moved at all, from the largest fall up. Those that most need
            explaining have the commonest way of losing points on them.
    """

    name: str
    card: CardChange
    lines: list[tuple[LineChange, Row | None]]


@dataclass(frozen=True)
class ChangeTable:
    """Every compared card, from the largest fall up.

    Attributes:
        shown: The cards that moved clearly, and in a small suite those that moved at all.
        folded: The other cards that moved.
        still: The names of the cards on which nothing moved.
        reach: The points that the longest bar stands for.
    """

    shown: list[CardRows]
    folded: list[CardRows]
    still: list[str]
    reach: float


def change_table(comparison: Comparison) -> ChangeTable:
    """The rows of the table of changes."""
    clear = {movement.card for movement in comparison.moved}
    shown, folded, still = [], [], []
    reach = 1.0
    for name in sorted(comparison.cards, key=lambda name: comparison.cards[name].change.difference):
        rows = _card_rows(comparison, name)
        changes = [rows.card.change, *(line.change for line, _ in rows.lines)]
        # A quarter of the scale is the least, so that small changes do not look large.
        reach = max(reach, rows.card.after.out_of / 4, *(abs(each.difference) for each in changes))
        if not any(change.difference for change in changes):
            still.append(name)
        elif name in clear or comparison.compared <= _MOST_UNFOLDED:
            shown.append(rows)
        else:
            folded.append(rows)
    return ChangeTable(shown, folded, still, reach)


def _card_rows(comparison: Comparison, name: str) -> CardRows:
    card = comparison.cards[name]
    moved = [line for line in comparison.lines[name].values() if line.change.difference]
    moved.sort(key=lambda line: line.change.difference)
    lines = []
    for line in moved:
        is_largest_fall = line is moved[0] and line.change.difference < 0
        is_explained = is_largest_fall or line.change.verdict == "worse"
        lines.append((line, _miss(card.result, line) if is_explained else None))
    return CardRows(name, card, lines)

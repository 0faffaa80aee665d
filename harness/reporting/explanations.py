"""From a verdict to its cause: the checks and cards that moved, and the answers that show it."""

from functools import cached_property
from itertools import zip_longest

from harness.analysis.comparison import Comparison
from harness.analysis.ranking import Ranking
from harness.analysis.round_change import (
    CardChange,
    CheckChange,
    LineChange,
    Movement,
    traced,
)
from harness.records.worksheets.grade import Grade
from harness.reporting.transcripts import Row, Shown, distinct, typical_first, usual_miss

_MOST_EXAMPLES = 12  # of one check, on each page


class Cause:
    """One card that moved between two rounds. With a `movement`, its answers are shown too."""

    def __init__(self, comparison: Comparison, name: str, movement: Movement | None = None) -> None:
        self.a, self.b, self.name, self.movement = comparison.a, comparison.b, name, movement
        self.card: CardChange = comparison.cards[name]
        self.verdict = movement.verdict if movement else "unclear"
        lines = comparison.lines[name]
        self.line = lines[movement.line.id] if movement and movement.line else None
        moved = (line for line in lines.values() if line.change.difference)
        self.lines: list[LineChange] = sorted(
            moved, key=lambda line: (line is not self.line, -abs(line.change.difference))
        )

    @property
    def is_about_line(self) -> bool:
        """Whether only the line has the verdict. The card's mean may then have gone either way."""
        return self.verdict != "unclear" and not self.card.change.moved

    @property
    def size(self) -> float:
        """How far the card or its line moved, as a share of the card's points."""
        moved = self.line if self.line and self.is_about_line else self.card
        return abs(moved.change.difference) / self.card.after.out_of

    @cached_property
    def miss(self) -> Row | None:
        """The commonest way of losing points on the line, in the round that did worse."""
        if not self.line or self.card.cases:  # Each case has reasons of its own.
            return None
        lower = self.card.result if self.line.change.difference < 0 else self.card.earlier
        found = usual_miss(lower, self.line.after.line.id)
        return found[1] if found else None

    @property
    def examples(self) -> tuple[Shown, Shown]:
        """An answer of each round that shows the change, to the same case if possible."""
        assert self.movement
        case_key = self.card.result.card.case_key
        earlier: dict[str, list[Grade]] = {}
        for grade in self.movement.before:
            earlier.setdefault(case_key(grade.case), []).append(grade)
        paired = [grade for grade in self.movement.after if case_key(grade.case) in earlier]
        after = typical_first(paired or self.movement.after)[0]
        before = earlier.get(case_key(after.grade.case), self.movement.before)
        return typical_first(before)[0], after


class CheckCause:
    """One check that clearly moved across the cards.

    Attributes:
        line: One of the lines that use it.
        size: How far its share moved.
    """

    def __init__(self, comparison: Comparison, check: CheckChange) -> None:
        self.a, self.b, self.check = comparison.a, comparison.b, check
        self.name, self.verdict = check.after.name, check.change.verdict
        self.size = abs(check.after.share - check.before.share)
        self._lapses = (check.after if self.verdict == "worse" else check.before).lapses
        self.line = self._lapses[0][1]

    @cached_property
    def examples(self) -> list[Shown]:
        """Answers that lost points on it in the round that did worse. The cards take turns."""
        by_card: dict[str, dict[str, Grade]] = {}
        for grade, _ in self._lapses:
            by_card.setdefault(grade.card, {})[grade.sample] = grade
        cards = sorted(by_card.values(), key=len, reverse=True)[:_MOST_EXAMPLES]
        turns = zip_longest(*(distinct(grades.values()) for grades in cards))
        return [shown for turn in turns for shown in turn if shown][:_MOST_EXAMPLES]


def check_causes(comparison: Comparison) -> list[CheckCause]:
    return [CheckCause(comparison, check) for check in comparison.moved_checks]


def clear_causes(comparison: Comparison) -> list[Cause]:
    """What clearly moved, from the largest fall to the largest rise."""
    return [Cause(comparison, movement.card, movement) for movement in comparison.moved]


class Moves:
    """All that moved between two rounds.

    Attributes:
        checks: The checks that clearly moved across the cards.
        leading: The cards that clearly moved or look broken. Failing that, the one that moved most.
        others: The other cards that moved at all, from the largest fall up.
        still: The names of the rest.
    """

    def __init__(self, comparison: Comparison) -> None:
        cards = comparison.cards
        self.checks = check_causes(comparison)
        leading = {cause.name: cause for cause in clear_causes(comparison)}
        for name in comparison.looks_broken or ([] if leading else _most_moved(comparison)):
            movement = traced(name, cards[name], comparison.lines[name], cards[name].change)
            leading.setdefault(name, Cause(comparison, name, movement))
        self.leading = list(leading.values())
        self.others: list[Cause] = []
        self.still: list[str] = []
        for name in sorted(cards, key=lambda name: cards[name].change.difference):
            if name in leading:
                continue
            cause = Cause(comparison, name)
            if cause.lines or cause.card.change.difference or cause.card.changed_cases:
                self.others.append(cause)
            else:
                self.still.append(name)


def _most_moved(comparison: Comparison) -> list[str]:
    """The card that moved most, the way that the verdict went, if any did."""
    way = comparison.change.difference if comparison.change and comparison.change.moved else 0
    differences = {name: card.change.difference for name, card in comparison.cards.items()}
    names = [name for name, each in differences.items() if each and each * way >= 0]
    return sorted(names, key=lambda name: -abs(differences[name]))[:1]


class Gap:
    """Where a round lost against the leader of a ranking.

    Attributes:
        sides: The names of a change's two sides: the round's own, and the leader's.
        checks: The checks on which it is clearly worse across the cards.
        lines: The lines on which it lost more, each with its card, from the costliest down.
    """

    def __init__(self, comparison: Comparison, round: str) -> None:
        is_later = comparison.b == round
        self.sides = ("after", "before") if is_later else ("before", "after")
        causes = check_causes(comparison)
        self.checks = [cause for cause in causes if (cause.verdict == "worse") == is_later]
        self.lines = [
            (name, line)
            for name, lines in comparison.lines.items()
            for line in lines.values()
            if line.change.difference * (-1 if is_later else 1) > 0
        ]
        self.lines.sort(key=lambda item: -abs(item[1].after.cost - item[1].before.cost))


def gaps(ranking: Ranking) -> dict[str, Gap]:
    """Why each round that is clearly behind the leader lost."""
    rounds = (place.round for place in ranking.behind)
    return {round: Gap(ranking.against_leader[round], round) for round in rounds}

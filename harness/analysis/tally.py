"""Counting grades: the mean of some cards with what it leaves out, and each line's share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

from harness.analysis.decided_lines import Basis, shared_basis
from harness.grading.result import Result
from harness.records.cards.rubric import Line
from harness.records.number_format import rounded
from harness.records.worksheets.grade import Grade, left_out
from harness.stats.intervals import Estimate, estimate
from harness.stats.scores import Scores

_MOST_DECIMALS = 3


def figure(points: float, sign: str = "") -> str:
    """A mean or a difference, to one decimal, or to more where that would show it as nothing."""
    for decimals in range(1, _MOST_DECIMALS + 1):
        if shown := rounded(points, decimals):
            return f"{shown:{sign}}".replace("-", "−")
    return "0.0"


def scale(out_of: float) -> str:
    """The most that a card or a suite can get, like `10` or `9.5`."""
    return f"{float(rounded(out_of)):g}"


def in_asking_order(result: Result) -> list[Grade]:
    """The grades as their samples were asked. The file has them as they ended, short ones first."""
    return sorted(result.grades, key=lambda grade: grade.transcript.number or 0)


def scores_of(result: Result, basis: Basis | None = None) -> Scores:
    """A card's totals in one round, on `basis` or else on the whole wording."""
    basis = basis or Basis(result.wording)
    grades = in_asking_order(result)
    totals = [basis.total(grade) for grade in grades]
    values = [total for total in totals if total is not None]
    return Scores(values, basis.out_of, len(totals) - len(values), _planned(grades, totals))


def _planned(grades: Sequence[Grade], points: Sequence[float | None]) -> int | None:
    """How many of the points come before the first sample that was asked because of scores."""
    for place, grade in enumerate(grades):
        if grade.transcript.chosen:
            return place - points[:place].count(None)
    return None


class Tally:
    """The grades of some cards. Each card with a score weighs the same in the mean.

    Args:
        results: One result for each card.
        bases: The lines that count, by card. The default is those that each result has decided.

    Attributes:
        cards: The scores of each card that has some.
        samples: All samples, which are `graded`, `pending` or `errors`.
        perfect: The samples that lost nothing.
        mean: The mean of the cards' means, or None where nothing is graded.
        out_of: The most that the mean could be.
        open_lines: For each card whose score leaves out open lines, their ids.
    """

    def __init__(self, results: Sequence[Result], bases: Mapping[str, Basis] | None = None) -> None:
        self.cards: list[Scores] = []
        self.open_lines: dict[str, tuple[str, ...]] = {}
        for result in results:
            basis = bases[result.card.name] if bases else shared_basis([result])
            scores = scores_of(result, basis)
            if scores.values:
                self.cards.append(scores)
            if scores.values and basis.open_lines:
                self.open_lines[result.card.name] = basis.open_lines

        grades = [grade for result in results for grade in result.grades]
        self.samples = len(grades)
        self.errors = sum(grade.status == "error" for grade in grades)
        self.graded = sum(len(card.values) for card in self.cards)
        self.pending = self.samples - self.errors - self.graded
        self.perfect = sum(card.values.count(card.out_of) for card in self.cards)
        self.mean = fmean(card.mean for card in self.cards) if self.cards else None
        scales = [card.out_of for card in self.cards] or [each.wording.out_of for each in results]
        self.out_of = fmean(scales) if scales else 0.0

    @cached_property
    def estimate(self) -> Estimate | None:
        """The mean with its 95% interval."""
        return estimate(self.cards) if self.cards else None

    @property
    def score(self) -> str:
        """The mean in words, like `7.5 out of 8 on the decided lines`."""
        if self.mean is None:
            return "nothing"
        score = f"{figure(self.mean)} out of {scale(self.out_of)}"
        return f"{score} on the decided lines" if self.open_lines else score

    @property
    def left_out(self) -> str:
        """The samples that do not count, like `2 pending and 1 error`."""
        return " and ".join(left_out(self.pending, self.errors))


@dataclass(frozen=True)
class LineTally:
    """One line over a card's samples.

    Attributes:
        points: Those that have been decided, in the order of asking.
        pending: The samples on which the line is not decided.
        errors: The samples that have no answer.
        planned: As in `Scores`.
    """

    line: Line
    points: tuple[float, ...]
    pending: int
    errors: int
    planned: int | None = None

    @property
    def met(self) -> int:
        """How many samples lost nothing here."""
        return self.points.count(self.line.best)

    @property
    def mean(self) -> float | None:
        """None where the line is decided on no sample."""
        return fmean(self.points) if self.points else None

    @property
    def lost(self) -> float:
        """The points that all samples together lost here."""
        return len(self.points) * self.line.best - sum(self.points)

    @property
    def scores(self) -> Scores:
        """The points above the line's worst, so that a deduction compares like any line."""
        worst = self.line.worst
        # A person may take a deduction several times, which here counts as once.
        above = [max(0, points - worst) for points in self.points]
        return Scores(above, self.line.best - worst, self.pending + self.errors, self.planned)


def line_tallies(result: Result) -> dict[str, LineTally]:
    """A tally for each line of the result's wording, by the line's id."""
    answered = [grade for grade in in_asking_order(result) if grade.status != "error"]
    errors = len(result.grades) - len(answered)
    tallies = {}
    for line in result.wording.lines:
        marked = [grade.lines[line.id].points for grade in answered]
        points = tuple(each for each in marked if each is not None)
        pending = len(answered) - len(points)
        tallies[line.id] = LineTally(line, points, pending, errors, _planned(answered, marked))
    return tallies

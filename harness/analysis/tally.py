"""Counting grades: the mean of some cards with what it leaves out, and each line's share."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

from harness.analysis.statistics import Estimate, Scores, estimate
from harness.grading.result import Result
from harness.records.cards.rubric import Line
from harness.records.worksheets.grade import left_out


def figure(points: float, sign: str = "") -> str:
    """A mean or a difference, to one decimal unless that would show it as nothing."""
    decimals = 2 if 0.005 <= abs(points) < 0.0501 else 1
    text = f"{points:{sign}.{decimals}f}"
    return text.replace("-", "−") if float(text) else "0.0"


def scale(out_of: float) -> str:
    return f"{round(out_of, 1):g}"


def scores_of(result: Result) -> Scores:
    totals = [grade.total for grade in result.grades if grade.total is not None]
    return Scores(totals, result.wording.out_of, len(result.grades) - len(totals))


class Tally:
    """Each card that has a grade weighs the same in the mean, however many samples it has."""

    def __init__(self, results: Sequence[Result]) -> None:
        grades = [grade for result in results for grade in result.grades]
        self.cards = [scores for scores in map(scores_of, results) if scores.values]
        self.samples = len(grades)
        self.errors = sum(grade.status == "error" for grade in grades)
        self.pending = sum(grade.status == "pending" for grade in grades)
        self.graded = self.samples - self.errors - self.pending
        self.perfect = sum(grade.total == grade.out_of for grade in grades)
        self.mean = fmean(card.mean for card in self.cards) if self.cards else None
        self.out_of = fmean(
            [c.out_of for c in self.cards] or [r.wording.out_of for r in results] or [0]
        )

    @cached_property
    def estimate(self) -> Estimate | None:
        return estimate(self.cards) if self.cards else None

    @property
    def left_out(self) -> str:
        return " and ".join(left_out(self.pending, self.errors))


@dataclass(frozen=True)
class LineTally:
    """One line over a card's samples. `points` are those that have been decided."""

    line: Line
    points: tuple[float, ...]
    pending: int
    errors: int

    @property
    def met(self) -> int:
        """How many samples lost nothing here."""
        return self.points.count(self.line.best)

    @property
    def mean(self) -> float:
        return fmean(self.points)

    @property
    def lost(self) -> float:
        return len(self.points) * self.line.best - sum(self.points)

    @property
    def scores(self) -> Scores:
        """The points above the line's worst, so that a deduction compares like any line."""
        worst = self.line.worst
        above = [points - worst for points in self.points]
        return Scores(above, self.line.best - worst, self.pending + self.errors)


def line_tallies(result: Result) -> dict[str, LineTally]:
    answered = [grade.lines for grade in result.grades if grade.status != "error"]
    errors = len(result.grades) - len(answered)
    tallies = {}
    for line in result.wording.lines:
        points = tuple(p for marks in answered if (p := marks[line.id].points) is not None)
        tallies[line.id] = LineTally(line, points, len(answered) - len(points), errors)
    return tallies

"""Counting grades: the mean of some cards with what it leaves out, and each line's and case's."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, wraps
from statistics import fmean
from typing import TypeVar

from harness.analysis.decided_lines import Basis, shared_basis
from harness.analysis.redaction import unredacted
from harness.grading.result import Result
from harness.records.cards.cases import label
from harness.records.cards.rubric import Line
from harness.records.number_format import figure, scale  # Users' notebooks take `figure` here.
from harness.records.worksheets.grade import Grade, left_out
from harness.stats.intervals import Estimate, estimate
from harness.stats.scores import Scores

Value = TypeVar("Value")
Cases = Mapping[str, Sequence[Grade]]


def once_for_each_result(work: Callable[[Result], Value]) -> Callable[[Result], Value]:
    """A report asks about each result many times. The value is kept on it, and goes with it."""
    name = f"{work.__module__}.{work.__name__}"

    @wraps(work)
    def get(result: Result) -> Value:
        kept: dict[str, Value] = vars(result)
        if name not in kept:
            kept[name] = work(result)
        return kept[name]

    return get


@once_for_each_result
def by_case(result: Result) -> Cases:
    """Each case's grades as they were asked. The file has them as they ended, short ones first.

    A private copy has the cases of the full result, though it may not show what tells them apart.
    """
    full = unredacted(result)
    shown = dict(zip(map(id, full.grades), result.grades, strict=True))
    return {
        case: [shown[id(each)] for each in sorted(grades, key=lambda g: g.transcript.number or 0)]
        for case, grades in full.by_case.items()
    }


def scores_by(asked: Cases, points_of: Callable[[Grade], float | None], out_of: float) -> Scores:
    """A card's scores in one round. `points_of` gives None for a sample that has none."""

    def scores(with_chosen: bool, planned: Scores | None = None) -> Scores:
        values, cases, missing = [], [], 0
        for case, grades in asked.items():
            points = [
                points_of(each) for each in grades if with_chosen or not each.transcript.chosen
            ]
            decided = [each for each in points if each is not None]
            values += decided
            cases += [case] * len(decided)
            missing += len(points) - len(decided)
        return Scores(values, out_of, missing, cases, planned)

    has_chosen = any(grade.transcript.chosen for grades in asked.values() for grade in grades)
    return scores(True, scores(False) if has_chosen else None)


def scores_of(result: Result, basis: Basis | None = None) -> Scores:
    """A card's totals in one round, on `basis` or else on the whole wording."""
    basis = basis or Basis(result.wording)
    scores = scores_by(by_case(result), basis.total, basis.out_of)
    return scores if basis.cases is None else scores.on(basis.cases)


def gives_copies(results: Iterable[Result]) -> bool:
    """Whether the model always took its likeliest token, so that its repeats are copies."""
    samplers = [result.setup.sampler for result in results]
    return bool(samplers) and all(
        each.get("temperature") == 0 or each.get("top_k") == 1 for each in samplers
    )


class Tally:
    """The grades of some cards. Each card with a score weighs the same in the mean.

    Args:
        results: One result for each card.
        bases: What counts, by card. The default is the lines that each result has decided.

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
        missing = 0
        for result in results:
            basis = bases[result.card.name] if bases else shared_basis([result])
            scores = scores_of(result, basis)
            missing += scores.missing
            if scores.values:
                self.cards.append(scores)
            if scores.values and basis.open_lines:
                self.open_lines[result.card.name] = basis.open_lines

        self._copies = gives_copies(results)
        self.errors = sum(grade.status == "error" for each in results for grade in each.grades)
        self.graded = sum(len(card.values) for card in self.cards)
        self.pending = missing - self.errors
        self.samples = self.graded + missing
        self.perfect = sum(card.values.count(card.out_of) for card in self.cards)
        self.mean = fmean(card.mean for card in self.cards) if self.cards else None
        scales = [card.out_of for card in self.cards] or [each.wording.out_of for each in results]
        self.out_of = fmean(scales) if scales else 0.0

    @cached_property
    def estimate(self) -> Estimate | None:
        """The mean with its 95% interval, which copies do not narrow."""
        cards = [card.once() if self._copies else card for card in self.cards]
        return estimate(cards) if cards else None

    @property
    def is_mostly_graded(self) -> bool:
        return self.graded > self.pending + self.errors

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
        points: Those that have been decided.
        pending: The samples on which the line is not decided.
        errors: The samples that have no answer.
    """

    line: Line
    points: tuple[float, ...]
    pending: int
    errors: int
    _cases: Cases = field(repr=False)
    _out_of: float = field(repr=False)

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

    @cached_property
    def cost(self) -> float:
        """The points that the line takes from its card's score, however often that was asked."""
        line = self.line

        def cost_of(grade: Grade) -> float | None:
            points = grade.points.get(line.id)
            if points is None:
                return None
            # An automatic fail takes the whole card, and no line can take more.
            if line.kind == "fail":
                return self._out_of if points else 0
            return min(line.best - points, self._out_of)

        if not self.lost:
            return 0.0
        costs = scores_by(self._cases, cost_of, self._out_of)
        return costs.mean if costs.values else 0.0

    @cached_property
    def scores(self) -> Scores:
        """The points above the line's worst, so that a deduction compares like any line."""

        def above_worst(grade: Grade) -> float | None:
            points = grade.points.get(self.line.id)
            # A person may take a deduction several times, which here counts as once.
            return None if points is None else max(0, points - self.line.worst)

        return scores_by(self._cases, above_worst, self.line.best - self.line.worst)


@once_for_each_result
def line_tallies(result: Result) -> dict[str, LineTally]:
    """A tally for each line of the result's wording, by the line's id."""
    errors = sum(grade.status == "error" for grade in result.grades)
    tallies = {}
    for line in result.wording.lines:
        marked = [grade.points.get(line.id) for grade in result.grades]
        points = tuple(each for each in marked if each is not None)
        pending = len(marked) - len(points) - errors
        tallies[line.id] = LineTally(
            line, points, pending, errors, by_case(result), result.wording.out_of
        )
    return tallies


@dataclass(frozen=True)
class CaseTally:
    """One case of a card in one round.

    Attributes:
        grades: All of its samples.
        points: The totals of those that are graded.
    """

    grades: Sequence[Grade]
    points: Sequence[float]
    out_of: float

    @property
    def label(self) -> str:
        return label(self.grades[0].case or {}) or "no case"

    @cached_property
    def mean(self) -> float:
        return fmean(self.points)

    @property
    def perfect(self) -> int:
        return self.points.count(self.out_of)


def case_tallies(result: Result, basis: Basis | None = None) -> dict[str, CaseTally]:
    """Each case that has a score, by its key, from the lowest up. Without cases it is empty."""
    if not any(by_case(result)):
        return {}
    scores = scores_of(result, basis or shared_basis([result]))
    tallies = {
        case: CaseTally(grades, scores.by_case[case], scores.out_of)
        for case, grades in by_case(result).items()
        if case in scores.by_case
    }
    return dict(sorted(tallies.items(), key=lambda item: item[1].mean))

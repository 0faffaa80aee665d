"""One card's score in one round, broken down by section and line."""

from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

from harness.analysis.tally import CaseTally, LineTally, Tally, case_tallies, line_tallies
from harness.grading.result import Result
from harness.reporting.transcripts import Shown


class SectionScore:
    """A section of the rubric. `mean` and `best` count its decided lines, if it has any."""

    def __init__(self, name: str, lines: list[LineTally]) -> None:
        self.name, self.lines = name, lines
        means = [tally.mean for tally in lines if tally.mean is not None]
        self.mean = sum(means) if means else None
        self.best = sum(tally.line.best for tally in lines if tally.points)


@dataclass(frozen=True)
class CardScore:
    """What a report says of one card's score."""

    result: Result

    @cached_property
    def tally(self) -> Tally:
        return Tally([self.result])

    @property
    def title(self) -> str:
        """The card's title, which is given its name if it does not start with it."""
        card = self.result.card
        return card.title if card.title.startswith(card.name) else f"{card.name} — {card.title}"

    @property
    def rank(self) -> tuple[bool, float]:
        """Sorts the lowest share of the points first, and cards with no score last."""
        mean = self.tally.mean
        return mean is None, mean / self.tally.out_of if mean else 0

    @property
    def range(self) -> tuple[float, float] | None:
        """Where the mean can end up once the pending lines are decided, if they can move it."""
        ranges = [grade.range for grade in self.result.grades if grade.range]
        if all(lowest == highest for lowest, highest in ranges):
            return None
        lows, highs = zip(*ranges, strict=True)
        return fmean(lows), fmean(highs)

    @property
    def floored(self) -> int:
        """How many totals would be below 0."""
        return sum(Shown(grade).below_zero < 0 for grade in self.result.grades)

    @cached_property
    def cases(self) -> list[CaseTally]:
        """From the lowest score up. A card without cases has none."""
        return list(case_tallies(self.result).values())

    @property
    def failing_cases(self) -> list[CaseTally]:
        return [case for case in self.cases if case.perfect < len(case.points)]

    @property
    def sections(self) -> list[SectionScore]:
        by_section: dict[str, list[LineTally]] = {}
        for tally in line_tallies(self.result).values():
            by_section.setdefault(tally.line.section, []).append(tally)
        return [SectionScore(name, lines) for name, lines in by_section.items()]

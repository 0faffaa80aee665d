"""One card's scores in one round, as the statistics take them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

TINY = 1e-9  # A difference below this comes from floating-point arithmetic, not from grades.


@dataclass(frozen=True)
class Scores:
    """The points of one card, or of one line, in one round.

    Attributes:
        values: One for each sample that counts, in the order in which they were asked.
        out_of: The most that a sample can get.
        missing: How many more samples were errors or are pending.
        planned: How many of the values come before the first whose sample was asked because of
            earlier scores. None means all of them.
    """

    values: Sequence[float]
    out_of: float
    missing: int = 0
    planned: int | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "values", tuple(map(float, self.values)))
        if not 0 <= self.out_of < math.inf or self.missing < 0:
            raise ValueError("out_of and missing must be finite and not negative")
        for value in self.values:
            if not -TINY <= value <= self.out_of + TINY:
                raise ValueError(f"a score of {value:g} is not between 0 and {self.out_of:g}")

    @cached_property
    def mean(self) -> float:
        return fmean(self.values)

    @cached_property
    def variance(self) -> float:
        """The mean squared distance from the mean."""
        return fmean((value - self.mean) ** 2 for value in self.values)

    def filled(self, points: float) -> "Scores":
        """The scores had every missing sample got these points."""
        if not self.missing:
            return self
        return Scores([*self.values, *[points] * self.missing], self.out_of)


Pair = tuple[Scores, Scores]
"""One card's scores in rounds A and B."""


def scored_in_both(pairs: Sequence[Pair]) -> list[Pair]:
    """The pairs that have a score in each round."""
    return [(a, b) for a, b in pairs if a.values and b.values]


def mean_difference(pairs: Sequence[Pair]) -> float:
    """B minus A in points, with each card weighing the same."""
    differences = [b.mean - a.mean for a, b in scored_in_both(pairs)]
    difference = fmean(differences) if differences else 0.0
    return difference if abs(difference) > TINY else 0.0


def filled_against(pairs: Sequence[Pair], difference: float) -> list[Pair]:
    """The scores had every missing sample gone as far against the difference as it could."""
    if difference > 0:
        return [(a.filled(a.out_of), b.filled(0)) for a, b in pairs]
    return [(a.filled(0), b.filled(b.out_of)) for a, b in pairs]


def could_reverse(pairs: Sequence[Pair], difference: float) -> bool:
    """Whether the missing samples could undo the difference."""
    return mean_difference(filled_against(pairs, difference)) * difference <= 0

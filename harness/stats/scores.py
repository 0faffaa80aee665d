"""One card's scores in one round, as the statistics take them."""

import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from statistics import fmean
from zlib import crc32

TINY = 1e-9  # A difference below this comes from floating-point arithmetic, not from grades.

Interval = tuple[float, float]


@dataclass(frozen=True)
class Scores:
    """The points of one card, or of one line, in one round.

    Attributes:
        values: One for each sample that counts, in the order in which they were asked.
        out_of: The most that a sample can get.
        missing: How many more samples were errors or are pending.
        cases: The case of each value. A card without cases is taken as one case.
        planned: The part that was asked before any score was seen. None means all of it.
    """

    values: Sequence[float]
    out_of: float
    missing: int = 0
    cases: Sequence[str] = ()
    planned: "Scores | None" = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "values", tuple(map(float, self.values)))
        object.__setattr__(self, "cases", tuple(self.cases) or ("",) * len(self.values))
        if not 0 <= self.out_of < math.inf or self.missing < 0:
            raise ValueError("out_of and missing must be finite and not negative")
        for value in self.values:
            if not -TINY <= value <= self.out_of + TINY:
                raise ValueError(f"a score of {value:g} is not between 0 and {self.out_of:g}")

    @cached_property
    def by_case(self) -> dict[str, list[float]]:
        """The cases come in a fixed, scrambled order, so that the first few are a fair draw."""
        if not any(self.cases):
            return {"": list(self.values)} if self.values else {}
        found = defaultdict(list)
        for case, value in zip(self.cases, self.values, strict=True):
            found[case].append(value)
        return dict(sorted(found.items(), key=lambda item: (crc32(item[0].encode()), item[0])))

    @cached_property
    def mean(self) -> float:
        """Each case weighs the same, however often it was asked."""
        return fmean([fmean(values) for values in self.by_case.values()])

    @cached_property
    def passes(self) -> int:
        """How many scores every case has."""
        return min(map(len, self.by_case.values()), default=0)

    def first(self, passes: int) -> list[float]:
        """The values of the first passes over the cases, pass by pass."""
        return [values[place] for place in range(passes) for values in self.by_case.values()]

    def on(self, cases: Collection[str]) -> "Scores":
        """The scores of only these cases."""
        kept = [case in cases for case in self.cases]
        values, names = list(compress(self.values, kept)), list(compress(self.cases, kept))
        planned = self.planned and self.planned.on(cases)
        return Scores(values, self.out_of, self.missing, names, planned)

    def once(self) -> "Scores":
        """One score for each case, which is all that there is where repeats are copies."""
        means = list(map(fmean, self.by_case.values()))
        missing = self.missing // (self.passes or 1)
        return Scores(means, self.out_of, missing, list(self.by_case))

    def filled(self, points: float) -> float:
        """The mean had every missing sample got these points."""
        if not self.values:
            return points
        return self.mean + (points - self.mean) * self.missing / (len(self.values) + self.missing)


Pair = tuple[Scores, Scores]
"""One card's scores in rounds A and B. Where both have some, they are of the same cases."""


def on_shared_cases(a: Scores, b: Scores) -> Pair:
    """The scores of the cases that have one in both rounds."""
    if a.by_case.keys() == b.by_case.keys() or not (a.values and b.values):
        return a, b
    return a.on(b.by_case), b.on(a.by_case)


def scored_in_both(pairs: Sequence[Pair]) -> list[Pair]:
    """The pairs that have a score in each round."""
    return [(a, b) for a, b in pairs if a.values and b.values]


def means(pairs: Sequence[Pair]) -> tuple[float, float]:
    """The scores of A and of B, with each card weighing the same."""
    scored = scored_in_both(pairs)
    if not scored:
        return 0.0, 0.0
    return fmean([a.mean for a, _ in scored]), fmean([b.mean for _, b in scored])


def mean_difference(pairs: Sequence[Pair]) -> float:
    """B minus A in points."""
    before, after = means(pairs)
    return after - before if abs(after - before) > TINY else 0.0


def least_change(pairs: Sequence[Pair], difference: float) -> float:
    """The size of the difference had every missing sample gone against it. Below 0, it turned."""
    ordered = pairs if difference > 0 else [(b, a) for a, b in pairs]
    return fmean(high.filled(0) - low.filled(low.out_of) for low, high in ordered)

"""Permutation tests of a difference in means, computed by counting instead of by shuffling.

Counting makes a p-value the same on every call, and fine enough to survive a correction for
hundreds of comparisons.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from harness.stats.scores import TINY

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

_MAX_STEPS = 50  # Scores that need a finer ruler than this are rounded to it.
_MAX_ADDITIONS = 30_000_000  # Where counting costs more, the normal curve is a close fit.
_TIE = 1 + 1e-7  # Chances this close are equal but for floating-point error.
_NEGLIGIBLE = 1e-12  # No chance is given as less than this.
# A sum of differences is counted in steps this fine, for its own deviation and a typical part's.
_STEPS_IN_A_DEVIATION, _STEPS_IN_A_PART = 50, 4
_OFF_THE_RULER = 1e-6  # A score this far from a whole step does not fit the ruler.


@dataclass(frozen=True, eq=False)
class Shuffles:
    """The differences that dealing the same scores to the two rounds at random can give."""

    differences: Floats  # ascending
    chances: Floats
    seen: int  # index of the difference that occurred

    @property
    def varies(self) -> bool:
        """Whether any deal gives another difference."""
        return len(self.differences) > 1

    def rarities(self) -> Floats:
        """For each difference, the chance of one further out on its side, ties counting half."""
        below = np.cumsum(self.chances) - self.chances / 2
        above = np.cumsum(self.chances[::-1])[::-1] - self.chances / 2
        tails = np.where(self.differences < 0, below, above)
        return np.where(self.differences == 0, np.inf, np.maximum(tails, _NEGLIGIBLE))


_CONSTANT = Shuffles(np.zeros(1), np.ones(1), 0)


def shuffle(a: Sequence[float], b: Sequence[float]) -> Shuffles:
    """The permutation distribution of mean(b) - mean(a)."""
    return _shuffle(tuple(sorted(a)), tuple(sorted(b)))


@lru_cache(maxsize=1024)  # Many cases and lines have the very same scores.
def _shuffle(a: tuple[float, ...], b: tuple[float, ...]) -> Shuffles:
    pooled = np.array([*a, *b], dtype=float)
    if np.ptp(pooled) < TINY:
        return _CONSTANT
    if len(a) < len(b):  # It is cheaper to count the ways to deal the smaller side.
        other = _shuffle(b, a)
        last = len(other.chances) - 1
        return Shuffles(-other.differences[::-1], other.chances[::-1], last - other.seen)

    marks, step = _on_a_ruler(pooled)
    chances = _chances_of_sums(np.sort(marks), len(b))
    seen = int(marks[len(a) :].sum())
    possible = chances > _NEGLIGIBLE**2
    possible[seen] = True
    sums = np.flatnonzero(possible)
    # mean(b) - mean(a), written in terms of b's sum, and taken from steps back to points
    differences = (sums * len(pooled) - marks.sum() * len(b)) * (step / (len(a) * len(b)))
    return Shuffles(differences, chances[sums], int(np.searchsorted(sums, seen)))


def average(parts: Sequence[Shuffles]) -> Shuffles:
    """The distribution of the mean of the differences, each part shuffled on its own."""
    if len(parts) == 1:
        return parts[0]
    varying = [part for part in parts if part.varies]
    if not varying:
        return _CONSTANT
    deviation = math.sqrt(sum(part.chances @ part.differences**2 for part in varying))
    step = deviation / max(_STEPS_IN_A_DEVIATION, _STEPS_IN_A_PART * math.sqrt(len(varying)))
    chances, lowest, seen = np.ones(1), 0, 0
    for part in varying:
        marks = np.rint(part.differences / step).astype(np.int64)
        chances = np.convolve(chances, np.bincount(marks - marks[0], part.chances))
        # Without the far tails, thousands of parts stay cheap to add.
        first, last = np.flatnonzero(chances > _NEGLIGIBLE**1.5)[[0, -1]]
        chances = chances[first : last + 1]
        lowest += marks[0] + first
        seen += marks[part.seen]
    differences = (np.arange(len(chances), dtype=float) + lowest) * step / len(parts)
    return Shuffles(differences, chances, int(np.clip(seen - lowest, 0, len(chances) - 1)))


def p_values(
    tests: Sequence[Shuffles], weights: Sequence[float], level: float
) -> tuple[list[float], float]:
    """Two-sided p-values that allow for the whole family, and the chance of one within `level`.

    This is Holm's step-down, except that each test is charged its real chance of a result as
    rare, so one that cannot give such a result costs the others nothing. A test's share of the
    false alarms is in proportion to its weight. It holds however the tests depend on each other.
    """
    if not tests:
        return [], 0.0
    with np.errstate(divide="ignore"):  # With no weight, no result is rare.
        rarities = [test.rarities() / weight for test, weight in zip(tests, weights, strict=True)]
    seen = np.array([rarity[test.seen] for test, rarity in zip(tests, rarities, strict=True)])
    charged = np.zeros(len(tests))
    for test, rarity, own in zip(tests, rarities, seen, strict=True):
        # Stepping down: a test is not charged to those whose results are less rare than its own.
        charged += np.where(seen <= own * _TIE, _as_rare(rarity, test.chances, seen), 0)
    # A less rare result never gets a smaller p-value.
    order = np.argsort(seen, kind="stable")
    charged[order] = np.maximum.accumulate(charged[order])

    every = np.concatenate(rarities)
    possible = _as_rare(every, np.concatenate([test.chances for test in tests]), every)
    spent = float(possible[possible <= level].max(initial=0))
    return [float(f"{p:.6g}") for p in np.clip(charged, _NEGLIGIBLE, 1)], spent


def _as_rare(rarities: Floats, chances: Floats, limits: Floats) -> Floats:
    """For each limit, the summed chance of the results that are at least as rare."""
    order = np.argsort(rarities, kind="stable")
    running = np.concatenate([[0.0], np.cumsum(chances[order])])
    return running[np.searchsorted(rarities[order], limits * _TIE, side="right")]


def _on_a_ruler(values: Floats) -> tuple[Integers, float]:
    """The values as whole steps above the lowest, on the coarsest ruler that fits, and the step."""
    span = float(np.ptp(values))
    shares = (values - values.min()) / span
    rulers = np.outer(np.arange(1, _MAX_STEPS + 1), np.unique(shares))
    fits = np.abs(rulers - np.rint(rulers)).max(axis=1) < _OFF_THE_RULER
    steps = int(fits.argmax()) + 1 if fits.any() else _MAX_STEPS
    return np.rint(shares * steps).astype(np.int64), span / steps


def _chances_of_sums(marks: Integers, dealt: int) -> Floats:
    """The chance of each sum, from 0 up, when `dealt` of the ascending marks are drawn."""
    size = len(marks)
    width = int(marks[-dealt:].sum()) + 1
    # The commonest mark is dealt last, in one step, so a pile at full marks costs nothing.
    commonest = int(np.bincount(marks).argmax())
    rest = marks[marks != commonest]
    most = min(dealt, len(rest))
    reach = int(rest[-most:].sum()) + 1
    if len(rest) * most * reach > _MAX_ADDITIONS:
        variance = marks.var() * dealt * (size - dealt) / (size - 1)
        curve: Floats = np.exp(-((np.arange(width) - dealt * marks.mean()) ** 2) / (2 * variance))
        return curve / float(curve.sum())

    ways = np.zeros((most + 1, reach))  # ways[k, s]: how many sets of k of the rest sum to s
    ways[0, 0] = 1
    for mark in rest.tolist():
        used = min(reach, most * mark + 1)
        ways[1:, mark:used] += ways[:-1, : used - mark]
    chances = np.zeros(width + reach)
    # A hand takes some marks from the rest, and is filled up from the pile of the commonest.
    pile, deals = size - len(rest), math.comb(size, dealt)
    for taken in range(max(0, dealt - pile), most + 1):
        start = (dealt - taken) * commonest
        chance = math.comb(pile, dealt - taken) * math.comb(len(rest), taken) / deals
        chances[start : start + reach] += ways[taken] * (chance / ways[taken].sum())
    return chances[:width]

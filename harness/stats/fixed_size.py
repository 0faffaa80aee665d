"""The permutation test of a suite, for samples whose number was fixed before any score was seen."""

import math
from collections.abc import Sequence
from functools import lru_cache
from statistics import NormalDist, fmean
from typing import NamedTuple

import numpy as np

from harness.stats import permutation
from harness.stats.scores import Pair, mean_difference, scored_in_both

_POWER = 0.8  # The chance of a verdict that `samples_needed` aims at.


class Tested(NamedTuple):
    """The p-values of the mean and of each card, as one family.

    Attributes:
        p_values: The mean's, and then each card's.
        spent: The chance that these same scores, dealt at random, give any p-value within the
            level. With few distinct scores that is far less than the level.
    """

    p_values: list[float]
    spent: float


@lru_cache(maxsize=2)  # Settling asks about the same planned samples at every step.
def test(cards: tuple[Pair, ...], mean_share: float, level: float) -> Tested:
    """Deal each case's scores to the two rounds at random.

    Args:
        cards: Each card's scores in rounds A and B.
        mean_share: The share of the false alarms that goes to the mean, and not to the cards.
        level: The p-value that a verdict needs.
    """
    by_card = [_shuffles(pair) for pair in cards]
    varying = sum(each.varies for each in by_card)  # The others cannot raise an alarm.
    if varying < 2:  # The test of the mean would only repeat the one card's.
        card_ps, spent = permutation.p_values(by_card, [1] * len(cards), level)
        return Tested([min(card_ps, default=1.0), *card_ps], spent)
    tests = [permutation.average(by_card if mean_share else []), *by_card]
    weights = [mean_share, *[(1 - mean_share) / varying] * len(cards)]
    return Tested(*permutation.p_values(tests, weights, level))


def _shuffles(pair: Pair) -> permutation.Shuffles:
    a, b = (side.by_case for side in pair)
    return permutation.average([permutation.shuffle(a[case], b[case]) for case in a if case in b])


def samples_needed(cards: Sequence[Pair], level: float) -> int:
    """The usual normal formula, with the variance of both rounds mixed in equal parts."""
    scored = scored_in_both(cards)
    z = NormalDist().inv_cdf(1 - level / 2) + NormalDist().inv_cdf(_POWER)
    variance = fmean(
        (np.var(a.values) + np.var(b.values) + (b.mean - a.mean) ** 2 / 2) / len(a.by_case)
        for a, b in scored
    )
    needed = math.ceil(z**2 * variance / len(scored) / mean_difference(scored) ** 2)
    return max(needed, min(side.passes for pair in scored for side in pair) + 1)

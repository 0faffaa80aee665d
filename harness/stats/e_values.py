"""E-values by betting: evidence that stays valid however often it is looked at.

The gambler starts with 1 and bets, sample after sample, against a claim about a mean. If the claim
is true the bets are fair at best, and the chance that the wealth ever reaches 20 is at most 1 in
20. See Waudby-Smith and Ramdas, "Estimating means of bounded random variables by betting", 2020.
"""

from collections.abc import Callable, Sequence

import numpy as np

from harness.stats.permutation import Floats
from harness.stats.scores import Interval

# The wealth is split evenly among gamblers who always stake these shares of what they have. Bold
# ones find a large change soon, and careful ones a small one. None depends on the scores, so the
# order of the bets does not matter.
_STAKES = np.array([0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.97])
_LARGEST_LOG = 300.0  # More says nothing new, and the product of two wealths would overflow.
_CELLS = 400  # An unknown mean is tried in this many stretches of the scale.
_HALVINGS = 14  # A bound is found to within 1/8000 of the scale.


class Outcomes:
    """Numbers to bet on, with equal ones counted together."""

    def __init__(self, values: Sequence[float] | Floats) -> None:
        self._values, self._counts = np.unique(np.asarray(values, float), return_counts=True)

    def against_gain_of(self, sign: int, gain: float) -> float:
        """The evidence that differences from -1 to 1, times `sign`, have a mean above `gain`."""
        return float(self._wealth((1 + sign * self._values) / (1 + gain)))

    def above(self, means: Floats) -> Floats:
        """The evidence that scores from 0 to 1 have a mean above each of these."""
        return self._wealth(self._values / means[:, None])

    def below(self, means: Floats) -> Floats:
        """The evidence that scores from 0 to 1 have a mean below each of these."""
        return self._wealth((1 - self._values) / (1 - means[:, None]))

    def _wealth(self, payouts: Floats) -> Floats:
        """The last axis of `payouts` says what a stake of 1 returns on each distinct value."""
        stakes = _STAKES[:, None]
        growth = np.log(1 - stakes + stakes * payouts[..., None, :]) @ self._counts
        wealth: Floats = np.exp(np.minimum(growth, _LARGEST_LOG)).mean(axis=-1)
        return wealth


def unpaired_evidence(high: Outcomes, low: Outcomes, gain: float) -> float:
    """The evidence that `high` has a mean more than `gain` above that of `low`, on a scale of 1.

    The low mean is unknown, so this is the least evidence wherever it may lie. Within a stretch
    of the scale, each side is given the end that is worst for it.
    """
    edges = np.linspace(max(0.0, -gain), 1, _CELLS + 1)
    evidence = high.above(edges[1:] + gain) * low.below(edges[:-1])
    return float(evidence.min())


def plausible(evidence: Callable[[int, float], float], enough: float) -> Interval:
    """The differences, from -1 to 1, that the bets have not ruled out.

    Args:
        evidence: Given a sign and a gain, the evidence that the difference times that sign is
            above the gain.
        enough: The evidence that rules a difference out.
    """

    def least(sign: int) -> float:
        ruled_out, allowed = -1.0, 1.0
        for _ in range(_HALVINGS):
            middle = (ruled_out + allowed) / 2
            if evidence(sign, middle) >= enough:
                ruled_out = middle
            else:
                allowed = middle
        return ruled_out

    return least(+1), -least(-1)

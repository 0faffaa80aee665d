"""Evidence that holds whenever the sampling stopped, and whichever cards it was spent on.

A case's first sample in A is paired with its first in B, and so on, and a gambler bets on the
differences (see `e_values`). A card is bet on in whole passes over its cases, and the suite's mean
on as many pairs of each card. A run of bets is covered at every length at once, so no way of
choosing how many samples there are, by this comparison or by another, adds to the false alarms.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from harness.stats import e_values
from harness.stats.permutation import Floats
from harness.stats.scores import Pair, Scores, mean_difference, on_shared_cases

Side = Literal["a", "b"]

_PAIRED_SHARE = 0.8  # of a card's false alarms; the rest are for samples that have no partner


@dataclass(frozen=True, eq=False)
class CardEvidence:
    """One card, or one line, in two rounds, and what the bets on it have shown.

    Attributes:
        a: The scores in round A.
        b: The scores in round B, of the same cases.
        anchor: The round that is likelier to be closed to more samples. If the other has more,
            all of those are also set against the anchor's planned samples, without pairing.
        hidden: How many points of change could lie in the lines and samples that have no grade.
    """

    a: Scores
    b: Scores
    anchor: Side = "a"
    hidden: float = 0.0

    @property
    def pair(self) -> Pair:
        return self.a, self.b

    def side(self, side: Side) -> Scores:
        return self.a if side == "a" else self.b

    @property
    def cases(self) -> Collection[str]:
        return self.a.by_case or self.b.by_case

    @cached_property
    def planned(self) -> Pair:
        """The scores that were asked before any was seen."""
        return on_shared_cases(self.a.planned or self.a, self.b.planned or self.b)

    @property
    def out_of(self) -> float:
        return self.a.out_of

    @cached_property
    def passes(self) -> int:
        """How many samples of each case have a partner in the other round."""
        return min(self.a.passes, self.b.passes)

    @cached_property
    def gains(self) -> Floats:
        """B minus A for each pair, in points."""
        return np.subtract(self.b.first(self.passes), self.a.first(self.passes))

    @cached_property
    def difference(self) -> float:
        return mean_difference([self.pair])

    @cached_property
    def for_change(self) -> float:
        """The evidence that the card moved in the direction of its difference."""
        return self.beyond(np.sign(self.difference), 0) if self.difference else 0.0

    def beyond(self, sign: int, gain: float) -> float:
        """The evidence that B minus A, times `sign`, is above `gain`, a share of the points."""
        evidence = _PAIRED_SHARE * self._paired.against_gain_of(sign, gain)
        if not self._unpaired:
            return evidence
        a, b = self._unpaired
        high, low = (b, a) if sign > 0 else (a, b)
        return max(evidence, (1 - _PAIRED_SHARE) * e_values.unpaired_evidence(high, low, gain))

    @cached_property
    def _paired(self) -> e_values.Outcomes:
        return e_values.Outcomes(self.gains / (self.out_of or 1))

    @cached_property
    def _unpaired(self) -> list[e_values.Outcomes] | None:
        """The samples of A and of B to bet on apart, where pairing leaves some of them unused."""
        anchor, other = (self.a, self.b) if self.anchor == "a" else (self.b, self.a)
        if other.passes <= anchor.passes:
            return None
        # The guarantee lets one side's count depend on the scores, but not both.
        fixed, growing = on_shared_cases(anchor.planned or anchor, other)
        sides = (fixed, growing) if self.anchor == "a" else (growing, fixed)
        scale = self.out_of or 1
        return [e_values.Outcomes(np.divide(side.first(side.passes), scale)) for side in sides]


class MeanEvidence:
    """What the bets on the mean of several cards have shown.

    Each card gives as many pairs. Bets that favour one card then lose on another unless the mean
    itself has moved, because a product of factors is never more than that of their average.
    """

    def __init__(self, cards: Sequence[CardEvidence]) -> None:
        pairs = min(len(card.gains) for card in cards)
        self.out_of = max(card.out_of for card in cards)
        gains = np.concatenate([card.gains[:pairs] for card in cards])
        self.beyond = e_values.Outcomes(gains / (self.out_of or 1)).against_gain_of

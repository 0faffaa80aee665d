"""Verdicts that hold whenever the sampling stopped, and whichever cards it was spent on.

A card's first sample in A is paired with its first in B, and so on, and a gambler bets on the
differences (see `betting`). The suite's mean is bet on in passes, a pass being one pair of every
card. Each of these runs of bets has a fixed share of the false alarms, which covers it at every
length at once. So the verdict follows from the stored scores alone, and no way of choosing how many
there are, by this comparison or by another, adds to the false alarms.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import Generic, Literal, TypeVar

import numpy as np

from harness.stats import e_values
from harness.stats.change import (
    Change,
    Interval,
    Verdict,
    card_family,
    direction,
    mean_family,
    reaching_zero,
    short_of_zero,
)
from harness.stats.permutation import Floats
from harness.stats.scores import Pair, Scores, could_reverse, filled_against, mean_difference

Key = TypeVar("Key")
Side = Literal["a", "b"]

ALPHA = 0.05
"""The chance of ever raising a false alarm, and that of a false `same`."""

MARGIN_SHARE = 0.1
"""The default margin, as a share of the scale."""

_DIRECTIONS = (+1, -1)
_PAIRED_SHARE = 0.8  # of a card's false alarms; the rest are for samples that have no partner
# A card is suspect until a change of this share of its points is ruled out with this evidence,
_LARGE_CHANGE, _CLEARED = 0.5, 10.0
# and also while it is beyond the margin with this much evidence of a change.
_SUSPICIOUS = 3.0


@dataclass(frozen=True, eq=False)
class CardEvidence:
    """What the bets on one card, or on one line, have shown.

    Attributes:
        a: The scores in round A.
        b: The scores in round B.
        anchor: The round that is likelier to be closed to more samples. If the other has more,
            all of those are also set against the anchor's planned samples, without pairing.
    """

    a: Scores
    b: Scores
    anchor: Side = "a"

    @property
    def pair(self) -> Pair:
        return self.a, self.b

    @property
    def out_of(self) -> float:
        return self.a.out_of

    @cached_property
    def pairs(self) -> int:
        """How many samples of each round have a partner in the other."""
        return min(len(self.a.values), len(self.b.values))

    @cached_property
    def gains(self) -> Floats:
        """B minus A for each pair, in points."""
        return np.subtract(self.b.values[: self.pairs], self.a.values[: self.pairs])

    @cached_property
    def difference(self) -> float:
        return mean_difference([self.pair])

    @cached_property
    def for_change(self) -> float:
        """The evidence that the card moved in the direction of its difference."""
        return self.beyond(_sign(self.difference), 0) if self.difference else 0.0

    @cached_property
    def against_large_change(self) -> float:
        """The evidence that the card moved by less than half its points, up or down."""
        return min(self.beyond(sign, -_LARGE_CHANGE) for sign in _DIRECTIONS)

    def beyond(self, sign: int, gain: float) -> float:
        """The evidence that B minus A, times `sign`, is above `gain`, a share of the points."""
        evidence = _PAIRED_SHARE * self._paired.against_gain_of(sign, gain)
        if not self._unpaired:
            return evidence
        a, b = self._unpaired
        high, low = (b, a) if sign > 0 else (a, b)
        return max(evidence, (1 - _PAIRED_SHARE) * e_values.unpaired_evidence(high, low, gain))

    def interval(self) -> Interval:
        """The differences in points that the bets leave open, with 95% confidence."""
        return _in_points(_plausible(self), self.out_of, self.difference)

    @cached_property
    def _paired(self) -> e_values.Outcomes:
        return e_values.Outcomes(self.gains / (self.out_of or 1))

    @cached_property
    def _unpaired(self) -> tuple[e_values.Outcomes, e_values.Outcomes] | None:
        """The samples of A and of B to bet on apart, where pairing leaves some of them unused."""
        anchor, other = (self.a, self.b) if self.anchor == "a" else (self.b, self.a)
        if len(other.values) <= len(anchor.values):
            return None
        # The guarantee lets one side's count depend on the scores, but not both.
        fixed = e_values.Outcomes(np.divide(anchor.values[: anchor.planned], self.out_of or 1))
        growing = e_values.Outcomes(np.divide(other.values, self.out_of or 1))
        return (fixed, growing) if self.anchor == "a" else (growing, fixed)


class _MeanEvidence:
    """What the bets on the mean of several cards have shown.

    Only whole passes count. Bets that favour one card then lose on another unless the mean itself
    has moved, because a product of factors is never more than that of their average.
    """

    def __init__(self, cards: list[CardEvidence]) -> None:
        passes = min(card.pairs for card in cards)
        self.out_of = max(card.out_of for card in cards)
        gains = np.concatenate([card.gains[:passes] for card in cards])
        self.beyond = e_values.Outcomes(gains / (self.out_of or 1)).against_gain_of


class SuiteEvidence(Generic[Key]):
    """Where the test stands on a suite. It is cheap to make anew after every few samples.

    Args:
        cards: Each card's evidence. One with no score in a round is not tested.
        margin: How near, in points, the means must be for `same`. With None it is never said.
        comparisons: How many comparisons of two rounds share the allowance of false alarms.
    """

    def __init__(
        self, cards: Mapping[Key, CardEvidence], margin: float | None, comparisons: int = 1
    ) -> None:
        self.cards = dict(cards)
        self.margin = margin
        self.tested = {name: card for name, card in cards.items() if card.pairs}
        self._comparisons = comparisons
        self._pairs = [card.pair for card in cards.values()]
        self.difference = mean_difference(self._pairs)

    @cached_property
    def verdict(self) -> Verdict:
        """As in the fixed test, a card carries the verdict if the mean moved the same way."""
        if not self.tested:
            return "unclear"
        moved = set(self.moved.values())
        if self._mean_moved or (self.difference and direction(self.difference) in moved):
            return direction(self.difference)
        if self.suspects or not self.mean_is_within_margin:
            return "unclear"
        # The mean has not moved by enough to matter, so a card that has is all there is to tell.
        if "worse" in moved:
            return "worse"
        return "better" if moved else "same"

    @cached_property
    def moved(self) -> dict[Key, Verdict]:
        """The cards that are clearly better or worse."""
        return {
            name: direction(card.difference)
            for name, card in self.tested.items()
            if self.card_p_value(name) <= ALPHA and not could_reverse([card.pair], card.difference)
        }

    @cached_property
    def suspects(self) -> list[Key]:
        """The cards that have no verdict, and may yet have changed by much."""
        return [
            name
            for name, card in self.tested.items()
            if name not in self.moved and self._is_suspect(card)
        ]

    def card_p_value(self, name: Key) -> float:
        """The card's p-value, allowing for the other cards and the mean."""
        family = card_family(len(self.tested)) * self._comparisons
        return _p_value(self.cards[name].for_change, family)

    @cached_property
    def mean_p_value(self) -> float:
        """The mean's p-value, allowing for the cards."""
        if not self.difference:
            return 1.0
        family = mean_family(len(self.tested)) * self._comparisons
        return _p_value(self._mean.beyond(_sign(self.difference), 0), family)

    @property
    def needed_by_a_card(self) -> float:
        """The evidence of a change that gives one card its verdict."""
        return card_family(len(self.tested)) * self._comparisons * len(_DIRECTIONS) / ALPHA

    @cached_property
    def for_same(self) -> float:
        """The evidence that the means are less than the margin apart."""
        if self.margin is None or not self.tested:
            return 0.0
        share = self.margin / (self._mean.out_of or 1)
        if share >= 1:  # No difference is larger than the scale.
            return math.inf
        return min(self._mean.beyond(sign, -share) for sign in _DIRECTIONS)

    def changes(self) -> tuple[Change, dict[Key, Change]]:
        """The suite's change and each card's, with their intervals."""
        by_card = {
            name: _change(card, self.card_p_value(name)) for name, card in self.cards.items()
        }
        return self._suite_change(by_card), by_card

    def _suite_change(self, by_card: Mapping[Key, Change]) -> Change:
        verdict, difference = self.verdict, self.difference
        if not self.tested:
            return Change(verdict, difference, (0.0, 0.0), 1.0)
        low, high = _in_points(_plausible(self._mean), self._mean.out_of, difference)
        # Bets on the mean use the largest card's scale, which may be more than the suite's.
        reach = fmean(card.out_of for card in self.tested.values())
        if verdict == "same" and self.margin is not None:
            reach = min(reach, self.margin)
        interval = max(low, -reach), min(high, reach)

        if verdict in ("same", "unclear"):
            p_value = self.mean_p_value
            reversible = verdict == "unclear" and p_value <= ALPHA
            return Change(verdict, difference, reaching_zero(interval), p_value, None, reversible)
        if self._mean_moved:
            interval = short_of_zero(interval, difference)
            return Change(verdict, difference, interval, self.mean_p_value)
        p_value = min(change.p_value for change in by_card.values() if change.verdict == verdict)
        return Change(verdict, difference, interval, p_value, rests_on_cards=True)

    @cached_property
    def _mean(self) -> CardEvidence | _MeanEvidence:
        cards = list(self.tested.values())
        return cards[0] if len(cards) == 1 else _MeanEvidence(cards)

    @cached_property
    def _mean_moved(self) -> bool:
        return self.mean_p_value <= ALPHA and not could_reverse(self._pairs, self.difference)

    @property
    def mean_is_within_margin(self) -> bool:
        if self.margin is None or self.for_same < self._comparisons / ALPHA:
            return False
        extremes = [mean_difference(filled_against(self._pairs, sign)) for sign in _DIRECTIONS]
        return all(abs(extreme) <= self.margin for extreme in extremes)

    @cached_property
    def _margin_share(self) -> float:
        scale = fmean(card.out_of for card in self.tested.values())
        return MARGIN_SHARE if self.margin is None else self.margin / (scale or 1)

    def _is_suspect(self, card: CardEvidence) -> bool:
        is_beyond_margin = abs(card.difference) > self._margin_share * card.out_of
        if is_beyond_margin and card.for_change >= _SUSPICIOUS:
            return True
        if self._margin_share >= _LARGE_CHANGE:  # The user allows even a large change.
            return False
        return card.against_large_change < _CLEARED


def default_margin(cards: Iterable[CardEvidence]) -> float:
    """A tenth of the suite's scale, in points."""
    scales = [card.out_of for card in cards]
    return MARGIN_SHARE * fmean(scales) if scales else 0.0


def compare_each(cards: Mapping[Key, CardEvidence], comparisons: int = 1) -> dict[Key, Change]:
    """Separate changes, which may share samples, with one allowance of false alarms."""
    family = len(cards) * comparisons
    return {key: _change(card, _p_value(card.for_change, family)) for key, card in cards.items()}


def _change(card: CardEvidence, p_value: float) -> Change:
    difference = card.difference
    clear = p_value <= ALPHA
    if clear and not could_reverse([card.pair], difference):
        interval = short_of_zero(card.interval(), difference)
        return Change(direction(difference), difference, interval, p_value)
    return Change("unclear", difference, reaching_zero(card.interval()), p_value, reversible=clear)


def _p_value(evidence: float, family: float) -> float:
    """The allowance is split among the family, and again between better and worse."""
    tests = family * len(_DIRECTIONS)
    return tests / evidence if evidence > tests else 1.0


def _plausible(evidence: CardEvidence | _MeanEvidence) -> Interval:
    return e_values.plausible(evidence.beyond, len(_DIRECTIONS) / ALPHA)


def _in_points(shares: Interval, out_of: float, difference: float) -> Interval:
    """The interval holds the difference, which also counts samples that no bet has used yet."""
    low, high = shares
    return min(low * out_of, difference), max(high * out_of, difference)


def _sign(difference: float) -> int:
    return 1 if difference > 0 else -1

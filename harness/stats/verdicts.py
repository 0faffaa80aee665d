"""The rules that turn two rounds' scores into verdicts.

The samples that were planned before any score was seen get the permutation test, at 3.5%. Once
more have been added, all of them are also bet on, at whatever that test has left of 5%. Either test
can give the verdict. So false alarms stay within 5% however the samples were added, and adding
some takes a verdict away only if they speak against it.
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from statistics import fmean
from typing import Any, Generic, TypeVar

import numpy as np

from harness.stats import e_values, fixed_size
from harness.stats.change import Change, Verdict
from harness.stats.intervals import difference_interval
from harness.stats.scores import (
    TINY,
    Interval,
    Pair,
    least_change,
    mean_difference,
    means,
)
from harness.stats.sequential import CardEvidence, MeanEvidence

Key = TypeVar("Key")

ALPHA = 0.05
"""The chance of ever raising a false alarm, and that of a false `same`."""

PLANNED_ALPHA = 0.035
"""The p-value that a verdict on the planned samples needs."""

MARGIN_SHARE = 0.1
"""The default margin, as a share of the scale."""

_SIGNS = (+1, -1)
# A card is suspect until a change of this share of its points is ruled out with this evidence,
_LARGE_CHANGE, _CLEARED = 0.5, 10.0
# and also while it is beyond the margin with this much evidence of a change.
_SUSPICIOUS = 3.0


class Suite(Generic[Key]):
    """The verdicts on some cards and on their mean. It is cheap to make after every few samples.

    Args:
        cards: Each card's evidence. One with no score in a round is not tested.
        margin: How near, in points, the means must be for `same`. With None it is never said.
        comparisons: How many comparisons like this one share the allowance of false alarms.
        mean_share: The part of that allowance which goes to the mean. The cards share the rest.
        copies: Whether repeats are copies, and so have been counted once. No p-value is given.

    Attributes:
        tested: The cards that have a score in both rounds.
        sequential: Whether any sample was asked after a look at the scores.
        mean: The test of the mean alone, in which each card weighs the same.
    """

    def __init__(
        self,
        cards: Mapping[Key, CardEvidence],
        margin: float | None = None,
        comparisons: int = 1,
        mean_share: float = 1 / 3,
        copies: bool = False,
    ) -> None:
        self.cards, self.margin = dict(cards), margin
        self.comparisons, self.copies = comparisons, copies
        self.tested = {name: card for name, card in cards.items() if card.passes}
        self.sequential = any(card.a.planned or card.b.planned for card in cards.values())
        self._mean_share = mean_share
        shares = (
            (mean_share, (1 - mean_share) / len(self.tested)) if len(self.tested) > 1 else (1, 1)
        )
        self.mean = Test(self, list(cards.values()), 0, shares[0])
        self._tests = {
            name: Test(self, [card], place, shares[1])
            for place, (name, card) in enumerate(cards.items(), 1)
        }

    @cached_property
    def on_planned(self) -> fixed_size.Tested:
        """The permutation test of the samples that were asked before any score was seen."""
        return fixed_size.test(
            self.mean.planned, self._mean_share, PLANNED_ALPHA / self.comparisons
        )

    @cached_property
    def on_all(self) -> fixed_size.Tested:
        """That of all samples, which may only take a verdict away."""
        return fixed_size.test(self.mean.pairs, self._mean_share, PLANNED_ALPHA)

    # Better and worse

    @cached_property
    def verdict(self) -> Verdict:
        """The suite has changed if its mean has, or if a card has and the mean moved that way."""
        mean, moved = self.mean, set(self.moved.values())
        if mean.verdict != "unclear":
            return mean.verdict
        # Stray errors may tip the mean, but a card's verdict does not rest on that.
        if mean.direction in moved and mean.least_change >= -MARGIN_SHARE * mean.out_of:
            return mean.direction
        if not self.looks_the_same or self.hiding or not self._is_within_margin(self._hidden):
            return "unclear"
        # The mean has not moved by enough to matter, so a card that has is all there is to tell.
        if "worse" in moved:
            return "worse"
        return "better" if moved else "same"

    @cached_property
    def moved(self) -> dict[Key, Verdict]:
        """The cards that are clearly better or worse."""
        return {
            name: each.verdict for name, each in self._tests.items() if each.verdict != "unclear"
        }

    def change(self) -> Change:
        """The suite's change. A card that carries the verdict lends it its p-value."""
        change, cards = self.mean.change, self.card_changes().values()
        if self.verdict == "unclear":
            agreeing = [change, *(c for c in cards if c.difference * change.difference > 0)]
            return replace(
                change,
                samples_needed=min(
                    filter(None, (c.samples_needed for c in agreeing)), default=None
                ),
                reversible=any(each.reversible or each.moved for each in agreeing),
            )
        if not change.moved and self.verdict != "same":
            carriers = (card for card in cards if card.verdict == self.verdict)
            carrier = min(carriers, key=lambda card: card.p_value or 0)
            change = replace(change, p_value=carrier.p_value, rests_on_cards=True)
        return replace(change, verdict=self.verdict, samples_needed=None, reversible=False)

    def card_changes(self) -> dict[Key, Change]:
        return {name: test.change for name, test in self._tests.items()}

    # The same

    @cached_property
    def mean_is_within_margin(self) -> bool:
        """Whether that holds of what was graded."""
        return self._is_within_margin(0)

    @property
    def looks_the_same(self) -> bool:
        """Whether what was graded rules out both a change of the mean and a large one of a card."""
        return self.mean_is_within_margin and not self.suspects

    @cached_property
    def suspects(self) -> list[Key]:
        """The cards that have no verdict, and may yet have changed by much."""
        undecided = (name for name in self.tested if name not in self.moved)
        return [name for name in undecided if self._is_suspect(self.cards[name])]

    @cached_property
    def hiding(self) -> list[Key]:
        """The cards whose ungraded part rules out `same`, whatever the rest may show."""
        if self.margin is None:
            return []
        is_too_much = self._hidden > self.margin - TINY
        return [
            name
            for name, card in self.cards.items()
            if card.hidden > TINY
            and (is_too_much or card.hidden >= max(self.margin, _LARGE_CHANGE * card.out_of))
        ]

    @property
    def _hidden(self) -> float:
        return fmean([card.hidden for card in self.cards.values()] or [0])

    def _is_within_margin(self, hidden: float) -> bool:
        """Whether the means are nearer than the margin, even with `hidden` more points apart."""
        if (
            self.margin is None
            or not self.tested
            or abs(self.mean.difference) + hidden > self.margin
        ):
            return False
        share = (self.margin - hidden) / (self.mean.bets.out_of or 1)
        return _rules_out(self.mean.bets, share, self.comparisons / ALPHA)

    def _is_suspect(self, card: CardEvidence) -> bool:
        margin_share = self.margin / (self.mean.out_of or 1) if self.margin else MARGIN_SHARE
        if abs(card.difference) > margin_share * card.out_of and card.for_change >= _SUSPICIOUS:
            return True
        return not _rules_out(card, max(_LARGE_CHANGE, margin_share), _CLEARED)


def _rules_out(bets: CardEvidence | MeanEvidence, share: float, enough: float) -> bool:
    """Whether a change of this share of the points is ruled out. None is larger than the scale."""
    return share >= 1 or all(bets.beyond(sign, -share) >= enough for sign in _SIGNS)


class Test:
    """The verdict on one card, or on the mean of all.

    Args:
        suite: The suite that it is part of.
        cards: The one card, or all.
        place: Where its p-value stands among those of the suite's permutation test.
        share: Its part of the suite's false alarms.
    """

    def __init__(
        self, suite: Suite[Any], cards: list[CardEvidence], place: int, share: float
    ) -> None:
        self._suite, self._place, self._share = suite, place, share / suite.comparisons
        self._tested = [card for card in cards if card.passes]
        self.pairs = tuple(card.pair for card in cards)
        self._cards = cards
        self.difference = mean_difference(self.pairs)
        self.out_of = fmean([card.out_of for card in self._tested] or [0])

    @property
    def planned(self) -> tuple[Pair, ...]:
        return tuple(card.planned for card in self._cards)

    @property
    def direction(self) -> Verdict:
        """The verdict, should the difference be real."""
        if not self.difference:
            return "unclear"
        return "better" if self.difference > 0 else "worse"

    @property
    def least_change(self) -> float:
        return least_change(self.pairs, self.difference)

    @cached_property
    def bets(self) -> CardEvidence | MeanEvidence:
        return MeanEvidence(self._tested) if self._tested[1:] else self._tested[0]

    @property
    def verdict(self) -> Verdict:
        _, is_clear, could_reverse = self._finding
        return self.direction if is_clear and not could_reverse else "unclear"

    @cached_property
    def _finding(self) -> tuple[float, bool, bool]:
        """The p-value, whether it is small enough, and whether missing samples could undo that."""
        suite, difference = self._suite, self.difference
        if not difference:
            return 1.0, False, False
        p_value = self._p_value(suite.on_planned)
        if suite.sequential and p_value <= PLANNED_ALPHA:  # The added samples may speak against it.
            agrees = mean_difference(self.planned) * difference > 0
            p_value = max(p_value, self._p_value(suite.on_all)) if agrees else 1.0
        is_clear = p_value <= PLANNED_ALPHA
        could_reverse = is_clear and least_change(self.planned, difference) <= TINY
        if not suite.sequential or (is_clear and not could_reverse):
            return p_value, is_clear, could_reverse

        unspent = 1 - suite.on_planned.spent * suite.comparisons / ALPHA
        evidence = self.bets.beyond(1 if difference > 0 else -1, 0)
        p_value = 1 / max(1.0, evidence * unspent * self._share / len(_SIGNS))
        is_clear = p_value <= ALPHA
        return p_value, is_clear, is_clear and self.least_change <= TINY

    def _p_value(self, tested: fixed_size.Tested) -> float:
        return min(1.0, tested.p_values[self._place] * self._suite.comparisons)

    @cached_property
    def change(self) -> Change:
        suite, (p_value, _, could_reverse), needed = self._suite, self._finding, None
        if self.verdict != self.direction and not (suite.sequential or suite.copies):
            needed = fixed_size.samples_needed(self.pairs, PLANNED_ALPHA * self._share)
        return Change(
            verdict=self.verdict,
            difference=self.difference,
            interval=self._interval(),
            p_value=None if suite.copies else p_value,
            means=means(self.pairs),
            samples_needed=needed,
            reversible=could_reverse,
        )

    def _interval(self) -> Interval:
        if not (self._suite.sequential and self._tested):
            return difference_interval(self.pairs)
        shares = e_values.plausible(self.bets.beyond, len(_SIGNS) / ALPHA)
        # Bets on the mean use the largest card's scale, which may be more than the suite's.
        low, high = np.clip(
            np.multiply(shares, self.bets.out_of), -self.out_of, self.out_of
        ).tolist()
        # The difference also counts samples that no bet has used yet.
        return min(low, self.difference), max(high, self.difference)

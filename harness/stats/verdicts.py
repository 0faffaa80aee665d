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
from typing import Generic, NamedTuple, TypeVar

from harness.stats import e_values, fixed_size
from harness.stats.change import Change, Verdict
from harness.stats.intervals import difference_interval
from harness.stats.scores import (
    TINY,
    Interval,
    least_change,
    mean_difference,
    means,
    scored_in_both,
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


class _Finding(NamedTuple):
    verdict: Verdict
    p_value: float
    reversible: bool = False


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
        difference: B minus A in points, with each card weighing the same.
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
        self.comparisons, self._mean_share, self.copies = comparisons, mean_share, copies
        self.tested = {name: card for name, card in cards.items() if card.passes}
        self.sequential = any(card.a.planned or card.b.planned for card in cards.values())
        self._pairs = [card.pair for card in cards.values()]
        self.difference = mean_difference(self._pairs)

    # Better and worse

    @cached_property
    def verdict(self) -> Verdict:
        """The suite has changed if its mean has, or if a card has and the mean moved that way."""
        if not self.tested:
            return "unclear"
        if self._of_mean.verdict != "unclear":
            return self._of_mean.verdict
        moved = set(self.moved.values())
        if self._card_shows_the_way and not self._could_turn_round:
            return _direction(self.difference)
        if not self.looks_the_same or self.hiding or not self._is_within_margin(self._hidden):
            return "unclear"
        # The mean has not moved by enough to matter, so a card that has is all there is to tell.
        if "worse" in moved:
            return "worse"
        return "better" if moved else "same"

    @cached_property
    def moved(self) -> dict[Key, Verdict]:
        """The cards that are clearly better or worse."""
        verdicts = {name: finding.verdict for name, finding in self._of_cards.items()}
        return {name: verdict for name, verdict in verdicts.items() if verdict != "unclear"}

    @property
    def _card_shows_the_way(self) -> bool:
        return bool(self.difference) and _direction(self.difference) in self.moved.values()

    @property
    def _could_turn_round(self) -> bool:
        """Stray errors may tip the mean, but a card's verdict does not rest on that."""
        return least_change(self._pairs, self.difference) < -MARGIN_SHARE * self._out_of

    @cached_property
    def _of_mean(self) -> _Finding:
        return self._find(None)

    @cached_property
    def _of_cards(self) -> dict[Key, _Finding]:
        return {name: self._find(name) for name in self.cards}

    def _find(self, name: Key | None) -> _Finding:
        """The verdict on one card, or with None on the mean."""
        cards = self._subject(name)
        pairs, planned = [card.pair for card in cards], [card.planned for card in cards]
        difference = mean_difference(pairs)
        if not difference:
            return _Finding("unclear", 1.0)

        p_value = self._p_value(self._on_planned, name)
        if self.sequential and p_value <= PLANNED_ALPHA:  # The added samples may speak against it.
            agrees = mean_difference(planned) * difference > 0
            p_value = max(p_value, self._p_value(self._on_all, name)) if agrees else 1.0
        clear = p_value <= PLANNED_ALPHA
        if clear and least_change(planned, difference) > TINY:
            return _Finding(_direction(difference), p_value)

        if self.sequential:
            p_value = self._betting_p_value(name)
            clear = p_value <= ALPHA
            if clear and least_change(pairs, difference) > TINY:
                return _Finding(_direction(difference), p_value)
        return _Finding("unclear", p_value, reversible=clear)

    def _subject(self, name: Key | None) -> list[CardEvidence]:
        return list(self.cards.values()) if name is None else [self.cards[name]]

    def _share(self, name: Key | None) -> float:
        """The part of the false alarms that one card, or the mean, may raise."""
        share = self._mean_share if name is None else (1 - self._mean_share) / len(self.tested)
        return (share if len(self.tested) > 1 else 1) / self.comparisons

    # The permutation test

    @cached_property
    def _on_planned(self) -> fixed_size.Tested:
        planned = tuple(card.planned for card in self.cards.values())
        return fixed_size.test(planned, self._mean_share, PLANNED_ALPHA / self.comparisons)

    @cached_property
    def _on_all(self) -> fixed_size.Tested:
        return fixed_size.test(tuple(self._pairs), self._mean_share, PLANNED_ALPHA)

    @cached_property
    def _places(self) -> dict[Key, int]:
        return {name: place for place, name in enumerate(self.cards)}

    def _p_value(self, tested: fixed_size.Tested, name: Key | None) -> float:
        p_value = tested.mean if name is None else tested.cards[self._places[name]]
        return min(1.0, p_value * self.comparisons)

    # The bets

    @cached_property
    def _mean(self) -> CardEvidence | MeanEvidence:
        cards = list(self.tested.values())
        return cards[0] if len(cards) == 1 else MeanEvidence(cards)

    def _betting_p_value(self, name: Key | None) -> float:
        if name is None:
            evidence = self._mean.beyond(1 if self.difference > 0 else -1, 0)
        else:
            evidence = self.cards[name].for_change
        unspent = 1 - self._on_planned.spent * self.comparisons / ALPHA
        return 1 / max(1.0, evidence * unspent * self._share(name) / len(_SIGNS))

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
        if self._hidden >= self.margin:
            return [name for name, card in self.cards.items() if card.hidden > TINY]
        return [
            name
            for name, card in self.cards.items()
            if card.hidden >= max(self.margin, _LARGE_CHANGE * card.out_of)
        ]

    @property
    def _hidden(self) -> float:
        return fmean([card.hidden for card in self.cards.values()] or [0])

    @cached_property
    def _out_of(self) -> float:
        return fmean(card.out_of for card in self.tested.values())

    def _is_within_margin(self, hidden: float) -> bool:
        """Whether the means are nearer than the margin, even with `hidden` more points apart."""
        if self.margin is None or not self.tested or abs(self.difference) + hidden > self.margin:
            return False
        share = (self.margin - hidden) / (self._mean.out_of or 1)
        return _rules_out(self._mean, share, self.comparisons / ALPHA)

    def _is_suspect(self, card: CardEvidence) -> bool:
        margin_share = MARGIN_SHARE if self.margin is None else self.margin / (self._out_of or 1)
        if abs(card.difference) > margin_share * card.out_of and card.for_change >= _SUSPICIOUS:
            return True
        return not _rules_out(card, max(_LARGE_CHANGE, margin_share), _CLEARED)

    # The figures

    def change(self) -> Change:
        """The suite's change. A card that carries the verdict lends it its p-value."""
        change = self._change(None, self._of_mean)
        if change.moved or self.verdict == "same":
            return replace(change, verdict=self.verdict, samples_needed=None, reversible=False)
        if self.verdict != "unclear":
            carriers = [each for each in self._of_cards.values() if each.verdict == self.verdict]
            return replace(self._change(None, min(carriers)), rests_on_cards=True)
        agreeing = [n for n, card in self.cards.items() if card.difference * self.difference > 0]
        needs = [change.samples_needed, *map(self._samples_needed, agreeing)]
        reversible = any(self._of_cards[name].reversible for name in agreeing)
        return replace(
            change,
            samples_needed=min(filter(None, needs), default=None),
            reversible=change.reversible or reversible or self._card_shows_the_way,
        )

    def mean_change(self) -> Change:
        """The change of the mean, whatever single cards did."""
        return self._change(None, self._of_mean)

    def card_changes(self) -> dict[Key, Change]:
        return {name: self._change(name, finding) for name, finding in self._of_cards.items()}

    def _change(self, name: Key | None, finding: _Finding) -> Change:
        pairs = [card.pair for card in self._subject(name)]
        return Change(
            verdict=finding.verdict,
            difference=mean_difference(pairs),
            interval=self._interval(name),
            p_value=None if self.copies else finding.p_value,
            means=means(pairs),
            samples_needed=self._samples_needed(name) if finding.verdict == "unclear" else None,
            reversible=finding.reversible,
        )

    def _samples_needed(self, name: Key | None) -> int | None:
        pairs = [card.pair for card in self._subject(name)]
        if self.sequential or self.copies or not mean_difference(pairs):
            return None
        return fixed_size.samples_needed(pairs, PLANNED_ALPHA * self._share(name))

    def _interval(self, name: Key | None) -> Interval:
        pairs = [card.pair for card in self._subject(name)]
        if not self.sequential or not scored_in_both(pairs):
            return difference_interval(pairs)
        evidence = self._mean if name is None else self.cards[name]
        low, high = e_values.plausible(evidence.beyond, len(_SIGNS) / ALPHA)
        # The difference also counts samples that no bet has used yet. And bets on the mean use the
        # largest card's scale, which may be more than the suite's.
        difference = mean_difference(pairs)
        out_of = self._out_of if name is None else evidence.out_of
        low, high = min(low * evidence.out_of, difference), max(high * evidence.out_of, difference)
        return max(low, -out_of), min(high, out_of)


def _rules_out(bets: CardEvidence | MeanEvidence, share: float, enough: float) -> bool:
    """Whether a change of this share of the points is ruled out. None is larger than the scale."""
    return share >= 1 or all(bets.beyond(sign, -share) >= enough for sign in _SIGNS)


def _direction(difference: float) -> Verdict:
    return "better" if difference > 0 else "worse"

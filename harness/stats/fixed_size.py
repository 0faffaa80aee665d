"""Verdicts on rounds whose size was fixed before any score was seen, by a permutation test.

Samples that were asked because of earlier scores need the test in `sequential`.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import NormalDist, fmean
from typing import TypeVar

from harness.stats import permutation
from harness.stats.change import (
    MEAN_WEIGHT,
    Change,
    card_family,
    direction,
    mean_family,
    reaching_zero,
    short_of_zero,
)
from harness.stats.intervals import difference_interval
from harness.stats.scores import (
    Pair,
    could_reverse,
    filled_against,
    mean_difference,
    scored_in_both,
)

Key = TypeVar("Key")

ALPHA = 0.035
"""A verdict needs a p-value this small, which keeps false alarms clear of 5%."""

_POWER = 0.8  # The chance of a verdict that `samples_needed` aims at.


def compare(pairs: Mapping[str, Pair], comparisons: int = 1) -> tuple[Change, dict[str, Change]]:
    """The suite's change and each card's.

    The suite has changed if its mean has, or if a card has and the mean moved the same way.

    Args:
        pairs: Each card's scores in rounds A and B.
        comparisons: How many comparisons of two rounds share the allowance of false alarms.
    """
    names = _in_order(pairs)
    cards = [pairs[name] for name in names]
    mean_p, card_ps = suite_p_values(cards)
    family = card_family(_varying(cards))
    changes = {
        name: _change([pairs[name]], p_value, family, comparisons)
        for name, p_value in zip(names, card_ps, strict=True)
    }
    if len(cards) == 1:
        suite = changes[names[0]]
    else:
        by_mean = _change(cards, mean_p, mean_family(_varying(cards)), comparisons)
        suite = _suite_change(cards, by_mean, list(changes.values()))
    return suite, {name: changes[name] for name in pairs}


def compare_each(pairs: Mapping[Key, Pair], comparisons: int = 1) -> dict[Key, Change]:
    """Separate changes, which may share samples, with one allowance of false alarms."""
    keys = _in_order(pairs)
    ordered = [pairs[key] for key in keys]
    tests = [permutation.shuffle(a.values, b.values) for a, b in ordered]
    p_values = dict(zip(keys, permutation.p_values(tests, [1] * len(tests)), strict=True))
    family = max(1, _varying(ordered))
    return {key: _change([pair], p_values[key], family, comparisons) for key, pair in pairs.items()}


def suite_p_values(cards: Sequence[Pair]) -> tuple[float, list[float]]:
    """P-values for the suite's mean and for each card, as one family."""
    tests = [permutation.shuffle(a.values, b.values) for a, b in cards]
    weights = [1.0] * len(tests)
    varying = [test for test in tests if test.varies]
    if len(varying) < 2:  # The test of the mean would only repeat the one card's.
        card_ps = permutation.p_values(tests, weights)
        return min(card_ps, default=1.0), card_ps
    mean_test, mean_weight = permutation.add(varying), MEAN_WEIGHT * len(varying)
    mean_p, *card_ps = permutation.p_values([mean_test, *tests], [mean_weight, *weights])
    return mean_p, card_ps


def _in_order(pairs: Mapping[Key, Pair]) -> list[Key]:
    """The keys in an order that depends only on the scores, once each pair is checked."""
    for key, (a, b) in pairs.items():
        if not math.isclose(a.out_of, b.out_of):
            raise ValueError(f"{key} is out of {a.out_of:g} in A but {b.out_of:g} in B")
    return sorted(pairs, key=lambda key: [sorted(side.values) for side in pairs[key]])


def _suite_change(cards: Sequence[Pair], by_mean: Change, by_card: Sequence[Change]) -> Change:
    difference = by_mean.difference
    agreeing = [change for change in by_card if change.difference * difference > 0]
    best_p = min(change.p_value for change in (by_mean, *agreeing))
    if by_mean.moved:
        return replace(by_mean, p_value=best_p)

    if any(change.moved for change in agreeing) and not _could_clearly_reverse(cards, difference):
        interval = difference_interval(cards)
        return Change(direction(difference), difference, interval, best_p, rests_on_cards=True)

    needs = [change.samples_needed for change in (by_mean, *agreeing) if change.samples_needed]
    # A card's p-value stands for the suite only where it would have carried a verdict.
    reversible = best_p <= ALPHA
    return replace(
        by_mean,
        p_value=best_p if reversible else by_mean.p_value,
        samples_needed=min(needs, default=None),
        reversible=reversible,
    )


def _could_clearly_reverse(cards: Sequence[Pair], difference: float) -> bool:
    """Whether the missing samples could make the mean clearly move the other way.

    Stray errors on other cards may tip the mean, but a card's verdict does not rest on that.
    """
    filled = filled_against(cards, difference)
    if mean_difference(filled) * difference >= 0:
        return False
    mean_p, _ = suite_p_values(filled)
    return mean_p <= ALPHA


def _change(cards: Sequence[Pair], p_value: float, family: float, comparisons: int) -> Change:
    """The change in the cards' mean. The p-value allows for `family`, but not for `comparisons`."""
    difference = mean_difference(cards)
    interval = difference_interval(cards)
    if difference == 0:
        return Change("unclear", 0.0, interval, 1.0)
    p_value = min(1.0, p_value * comparisons)
    clear = p_value <= ALPHA
    if clear and not could_reverse(cards, difference):
        interval = short_of_zero(interval, difference)
        return Change(direction(difference), difference, interval, p_value)
    needed = _samples_needed(cards, family * comparisons)
    return Change("unclear", difference, reaching_zero(interval), p_value, needed, reversible=clear)


def _varying(cards: Sequence[Pair]) -> int:
    """How many cards have more than one distinct score. The others cannot raise an alarm."""
    return sum(len({*a.values, *b.values}) > 1 for a, b in scored_in_both(cards))


def _samples_needed(cards: Sequence[Pair], family: float) -> int:
    """The usual normal formula, with the variance of both rounds mixed in equal parts."""
    scored = scored_in_both(cards)
    z = NormalDist().inv_cdf(1 - ALPHA / family / 2) + NormalDist().inv_cdf(_POWER)
    variance = fmean(a.variance + b.variance + (b.mean - a.mean) ** 2 / 2 for a, b in scored)
    needed = math.ceil(z**2 * variance / len(scored) / mean_difference(scored) ** 2)
    fewest_held = min(len(side.values) for pair in scored for side in pair)
    return max(needed, fewest_held + 1)

"""Intervals and verdicts that hold with few samples and with scores piled at the scale's ends.

docs/statistics.md gives the method and the simulated figures.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from statistics import NormalDist, fmean
from typing import Literal, TypeVar

import numpy as np

from harness.analysis import permutation

K = TypeVar("K")
Verdict = Literal["better", "worse", "unclear"]

ALPHA = 0.035
"""A verdict needs a p-value this small, which keeps false alarms clear of 5%."""

_SUITE_WEIGHT = 0.5  # The suite's mean is allowed half as many false alarms as all its cards.
_POWER = 0.8  # The chance of a verdict that `samples_needed` aims at.
_LEAN = 0.63  # How much of the prior's one pseudo-sample lies at the end that a bound faces.
_DRAWS = 8000
_TINY = 1e-9


@dataclass(frozen=True)
class Scores:
    """One card's points in one round. `missing` more samples were errors or are pending."""

    values: Sequence[float]
    out_of: float
    missing: int = 0

    def __post_init__(self) -> None:
        # Sorted, so that the order of the samples cannot reach any result.
        object.__setattr__(self, "values", tuple(sorted(map(float, self.values))))
        if not 0 <= self.out_of < math.inf or self.missing < 0:
            raise ValueError("out_of and missing must be finite and not negative")
        for value in self.values:
            if not -_TINY <= value <= self.out_of + _TINY:
                raise ValueError(f"a score of {value:g} is not between 0 and {self.out_of:g}")

    @cached_property
    def mean(self) -> float:
        return fmean(self.values)


@dataclass(frozen=True)
class Estimate:
    """A mean in points, and its 95% interval."""

    mean: float
    low: float
    high: float


@dataclass(frozen=True)
class Change:
    """What happened between round A and round B."""

    verdict: Verdict
    difference: float  # B minus A, in points
    interval: tuple[float, float]
    p_value: float  # allows for the other comparisons made with this one
    samples_needed: int | None  # a card, in each round, to settle an unclear difference
    reversible: bool  # unclear only because the samples left out could reverse it
    rests_on_cards: bool = False  # a suite's verdict that a card shows and the mean alone does not


Pair = tuple[Scores, Scores]


def estimate(cards: Sequence[Scores]) -> Estimate:
    """The mean of the cards' means, with its interval. Cards with no scores are left out."""
    scored = [card for card in cards if card.values]
    if not scored:
        raise ValueError("there are no scores to estimate a mean from")
    return _estimate(scored, _lone_variance(scored))


def compare(pairs: Mapping[str, Pair]) -> tuple[Change, dict[str, Change]]:
    """The suite's change and each card's, from each card's scores in rounds A and B.

    The suite has changed if its mean has, or if a card has and the mean moved the same way.
    """
    names = _in_order(pairs)
    cards = [pairs[name] for name in names]
    mean_p, card_ps = suite_p_values(cards)
    family = _varying(cards) * (1 + _SUITE_WEIGHT) if _varying(cards) > 1 else 1
    changes = [_change([card], p, family) for card, p in zip(cards, card_ps, strict=True)]
    by_name = dict(zip(names, changes, strict=True))
    suite = changes[0] if len(cards) == 1 else _suite_change(cards, mean_p, changes)
    return suite, {name: by_name[name] for name in pairs}


def compare_each(pairs: Mapping[K, Pair]) -> dict[K, Change]:
    """Separate comparisons, which may share samples, with one allowance of false alarms."""
    keys = _in_order(pairs)
    ordered = [pairs[key] for key in keys]
    tests = [permutation.shuffle(a.values, b.values) for a, b in ordered]
    p_values = dict(zip(keys, permutation.p_values(tests, [1] * len(tests)), strict=True))
    family = max(1, _varying(ordered))
    return {key: _change([pair], p_values[key], family) for key, pair in pairs.items()}


def _in_order(pairs: Mapping[K, Pair]) -> list[K]:
    """The keys in an order that depends only on the scores, once each pair is checked."""
    for key, (a, b) in pairs.items():
        if not math.isclose(a.out_of, b.out_of):
            raise ValueError(f"{key} is out of {a.out_of:g} in A but {b.out_of:g} in B")
    return sorted(pairs, key=lambda key: [side.values for side in pairs[key]])


def suite_p_values(cards: Sequence[Pair]) -> tuple[float, list[float]]:
    """P-values for the suite's mean and for each card, as one family."""
    tests = [permutation.shuffle(a.values, b.values) for a, b in cards]
    weights = [1.0] * len(tests)
    varying = [test for test in tests if test.varies]
    if len(varying) < 2:  # The test of the mean would only repeat the one card's.
        card_ps = permutation.p_values(tests, weights)
        return min(card_ps, default=1.0), card_ps
    mean_p, *card_ps = permutation.p_values(
        [permutation.add(varying), *tests], [_SUITE_WEIGHT * len(varying), *weights]
    )
    return mean_p, card_ps


def _suite_change(cards: Sequence[Pair], mean_p: float, changes: Sequence[Change]) -> Change:
    by_mean = _change(cards, mean_p, 1 + 1 / _SUITE_WEIGHT if _varying(cards) > 1 else 1)
    difference = by_mean.difference
    agreeing = [change for change in changes if change.difference * difference > 0]
    p_value = min([mean_p, *(change.p_value for change in agreeing)])
    if by_mean.verdict != "unclear":
        return replace(by_mean, p_value=p_value)
    if any(change.verdict != "unclear" for change in agreeing):
        # Stray errors on other cards may tip the mean, which this verdict does not rest on.
        # They reverse it only if they could make the mean clearly move the other way.
        filled = _filled_against(cards, difference)
        if _difference(filled) * difference >= 0 or suite_p_values(filled)[0] > ALPHA:
            verdict = _direction(difference)
            return Change(verdict, difference, _interval(cards), p_value, None, False, True)
    needs = [change.samples_needed for change in (by_mean, *agreeing)]
    needed = min(filter(None, needs), default=None)
    # A card's p-value stands for the suite only where it would have carried a verdict.
    reversible = p_value <= ALPHA
    shown = p_value if reversible else by_mean.p_value
    return replace(by_mean, p_value=shown, samples_needed=needed, reversible=reversible)


def _change(cards: Sequence[Pair], p_value: float, family: float) -> Change:
    """The change in the cards' mean, from a test with 1/`family` of the false alarms."""
    difference = _difference(cards)
    low, high = _interval(cards)
    if difference == 0:
        return Change("unclear", 0.0, (low, high), 1.0, None, False)
    clear = p_value <= ALPHA
    if clear and _difference(_filled_against(cards, difference)) * difference > 0:
        return Change(_direction(difference), difference, (low, high), p_value, None, False)
    # The interval knows nothing of other comparisons or missing samples. It must not rule out
    # "no change" where the verdict cannot.
    interval = (min(low, 0.0), max(high, 0.0))
    return Change("unclear", difference, interval, p_value, _samples_needed(cards, family), clear)


def _direction(difference: float) -> Verdict:
    return "better" if difference > 0 else "worse"


def _scored(cards: Sequence[Pair]) -> list[Pair]:
    return [(a, b) for a, b in cards if a.values and b.values]


def _varying(cards: Sequence[Pair]) -> int:
    return sum(len({*a.values, *b.values}) > 1 for a, b in _scored(cards))


def _difference(cards: Sequence[Pair]) -> float:
    difference = fmean([b.mean - a.mean for a, b in _scored(cards)] or [0.0])
    return difference if abs(difference) > _TINY else 0.0


def _filled_against(cards: Sequence[Pair], difference: float) -> list[Pair]:
    """The scores had every missing sample gone as far against the difference as it could."""

    def fill(side: Scores, full_marks: bool) -> Scores:
        return Scores([*side.values, *[side.out_of * full_marks] * side.missing], side.out_of)

    return [(fill(a, difference > 0), fill(b, difference < 0)) for a, b in cards]


def _samples_needed(cards: Sequence[Pair], family: float) -> int:
    """The usual normal formula, with the variance of both rounds mixed in equal parts."""
    scored = _scored(cards)
    z = NormalDist().inv_cdf(1 - ALPHA / family / 2) + NormalDist().inv_cdf(_POWER)
    variance = fmean(_variance(a) + _variance(b) + (b.mean - a.mean) ** 2 / 2 for a, b in scored)
    needed = math.ceil(z**2 * variance / len(scored) / _difference(scored) ** 2)
    return max(needed, 1 + min(len(side.values) for pair in scored for side in pair))


def _interval(cards: Sequence[Pair]) -> tuple[float, float]:
    """An interval for B minus A: the two rounds' margins, added in quadrature."""
    scored = _scored(cards)
    if not scored:
        out_of = fmean([a.out_of for a, _ in cards] or [0.0])
        return -out_of, out_of
    before, after = [a for a, _ in scored], [b for _, b in scored]
    lone_a, lone_b = _lone_variance(before), _lone_variance(after)
    # How far cards lie apart overstates a lone sample's noise; how far they moved caps it.
    moved = math.fsum(
        (b.mean - a.mean) ** 2 for a, b in scored if 1 in (len(a.values), len(b.values))
    )
    cap = min(1.0, moved / (lone_a + lone_b + _TINY))
    old, new = _estimate(before, lone_a * cap), _estimate(after, lone_b * cap)
    difference = _difference(scored)
    # With one or two samples a round, quadrature alone covers only 87% to 90% at worst.
    stretch = 1 + 0.1 / min(sum(len(c.values) for c in side) for side in (before, after)) ** 2
    below = stretch * math.hypot(new.mean - new.low, old.high - old.mean)
    above = stretch * math.hypot(new.high - new.mean, old.mean - old.low)
    out_of = fmean(card.out_of for card in before)
    return max(-out_of, difference - below), min(out_of, difference + above)


def _variance(card: Scores) -> float:
    return math.fsum((value - card.mean) ** 2 for value in card.values) / len(card.values)


def _lone_variance(cards: Sequence[Scores]) -> float:
    """The summed variance of the cards with one sample, judged by how far they lie from all."""
    if len(cards) == 1:
        return 0.0
    share = fmean(card.mean for card in cards) / (fmean(card.out_of for card in cards) or 1)
    squares = [(card.mean - share * card.out_of) ** 2 for card in cards if len(card.values) == 1]
    return math.fsum(squares) * len(cards) / (len(cards) - 1)


def _estimate(cards: Sequence[Scores], lone_variance: float) -> Estimate:
    mean = fmean(card.mean for card in cards)
    cards_with_points = [card for card in cards if card.out_of]
    if not cards_with_points:
        return Estimate(mean, mean, mean)
    total = math.fsum(card.out_of for card in cards)
    out_of = total / len(cards)
    # The prior is one more sample, as heavy as the heaviest, on the card that it moves most.
    heaviest = max(card.out_of / len(card.values) for card in cards)
    samples = total / heaviest
    variance = lone_variance + math.fsum(
        _variance(card) / (len(card.values) - 1) for card in cards if len(card.values) > 1
    )
    below, above = _margins(
        mean=mean / out_of,
        variance=variance / total**2 * (samples - 1) / (samples + 1),
        lowest=min(card.values[0] / card.out_of for card in cards_with_points),
        highest=max(card.values[-1] / card.out_of for card in cards_with_points),
        samples=samples,
        fall=max(card.mean / len(card.values) for card in cards) / heaviest,
        rise=max((card.out_of - card.mean) / len(card.values) for card in cards) / heaviest,
    )
    return Estimate(mean, max(0.0, mean - below * out_of), min(out_of, mean + above * out_of))


@lru_cache(maxsize=4096)
def _margins(
    *,
    mean: float,
    variance: float,
    lowest: float,
    highest: float,
    samples: float,
    fall: float,
    rise: float,
) -> tuple[float, float]:
    """How far a Dirichlet posterior's 95% interval reaches below and above the mean, out of 1.

    The scores' own part is drawn from the beta distribution with their range, mean and variance.
    That is exact for one card with two distinct scores, and costs the same for any number.
    """
    random = np.random.default_rng(0)
    near, far = _prior_weights()
    weight = random.standard_gamma(samples, _DRAWS)
    noise = np.zeros(_DRAWS)
    room = (mean - lowest) * (highest - mean)
    if min(variance, room) > _TINY**2:
        size = max(room / variance - 1, 0.1) / (highest - lowest)
        shares = random.beta(size * (mean - lowest), size * (highest - mean), _DRAWS)
        noise = weight * (lowest + shares * (highest - lowest) - mean)
    total, tail = weight + near + far, _DRAWS // 40
    below = -np.partition((noise - near * fall + far * rise) / total, tail)[tail]
    above = -np.partition((far * fall - near * rise - noise) / total, tail)[tail]
    return max(0.0, float(below)), max(0.0, float(above))


@lru_cache(maxsize=1)
def _prior_weights() -> tuple[permutation.Floats, permutation.Floats]:
    """Draws of the prior's weight at the end that a bound faces, and at the other end."""
    random = np.random.default_rng(1)

    def draws(count: float) -> permutation.Floats:
        # Evenly spaced ranks of a larger sample, so that the tail is true to its distribution.
        return random.permutation(np.sort(random.standard_gamma(count, _DRAWS * 25))[12::25])

    return draws(_LEAN), draws(1 - _LEAN)

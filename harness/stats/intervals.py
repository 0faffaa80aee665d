"""Intervals that hold with few samples, and with scores piled at the scale's ends.

They come from a Dirichlet posterior, whose prior is one more sample, shared between no marks and
full marks.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from statistics import fmean

import numpy as np

from harness.stats.change import Interval
from harness.stats.permutation import Floats
from harness.stats.scores import TINY, Pair, Scores, mean_difference, scored_in_both

_LEAN = 0.63  # How much of the prior's one sample lies at the end that a bound faces.
_DRAWS = 8000  # from the posterior, always with the same seed
_TAIL = _DRAWS // 40  # The draws beyond each bound are 2.5% of all.
_THINNING = 25  # The prior's weights are every 25th of a larger, sorted sample.
_LEAST_BETA_SIZE = 0.1  # A beta distribution with a smaller a + b is numerically unsafe.
# With one or two samples a round, quadrature alone covers only 87% to 90% at worst.
_FEW_SAMPLES_STRETCH = 0.1


@dataclass(frozen=True)
class Estimate:
    """A mean in points, and its 95% interval."""

    mean: float
    low: float
    high: float


def estimate(cards: Sequence[Scores]) -> Estimate:
    """The mean of the cards' means, with its interval. Cards with no scores are left out."""
    scored = [card for card in cards if card.values]
    if not scored:
        raise ValueError("there are no scores to estimate a mean from")
    return _estimate(scored, _lone_variance(scored))


def difference_interval(pairs: Sequence[Pair]) -> Interval:
    """An interval for B minus A: the two rounds' margins, added in quadrature."""
    scored = scored_in_both(pairs)
    if not scored:
        out_of = fmean(a.out_of for a, _ in pairs) if pairs else 0.0
        return -out_of, out_of
    before = [a for a, _ in scored]
    after = [b for _, b in scored]

    # How far cards lie apart overstates a lone sample's noise; how far they moved caps it.
    lone_before, lone_after = _lone_variance(before), _lone_variance(after)
    lone_pairs = [(a, b) for a, b in scored if len(a.values) == 1 or len(b.values) == 1]
    moved = math.fsum((b.mean - a.mean) ** 2 for a, b in lone_pairs)
    cap = min(1.0, moved / (lone_before + lone_after + TINY))
    old = _estimate(before, lone_before * cap)
    new = _estimate(after, lone_after * cap)

    fewest = min(_sample_count(before), _sample_count(after))
    stretch = 1 + _FEW_SAMPLES_STRETCH / fewest**2
    below = stretch * math.hypot(new.mean - new.low, old.high - old.mean)
    above = stretch * math.hypot(new.high - new.mean, old.mean - old.low)
    difference = mean_difference(scored)
    out_of = fmean(card.out_of for card in before)
    return max(-out_of, difference - below), min(out_of, difference + above)


def _sample_count(cards: Sequence[Scores]) -> int:
    return sum(len(card.values) for card in cards)


def _lone_variance(cards: Sequence[Scores]) -> float:
    """The summed variance of the cards with one sample, judged by how far they lie from all."""
    if len(cards) == 1:
        return 0.0
    scale = fmean(card.out_of for card in cards) or 1
    share = fmean(card.mean for card in cards) / scale
    lone = [card for card in cards if len(card.values) == 1]
    squares = math.fsum((card.mean - share * card.out_of) ** 2 for card in lone)
    return squares * len(cards) / (len(cards) - 1)


def _estimate(cards: Sequence[Scores], lone_variance: float) -> Estimate:
    mean = fmean(card.mean for card in cards)
    with_points = [card for card in cards if card.out_of]
    if not with_points:
        return Estimate(mean, mean, mean)
    all_points = math.fsum(card.out_of for card in cards)
    out_of = all_points / len(cards)

    # The prior is one more sample, as heavy as the heaviest, on the card that it moves most.
    heaviest = max(card.out_of / len(card.values) for card in cards)
    samples = all_points / heaviest
    repeated = [card for card in cards if len(card.values) > 1]
    variance = lone_variance + math.fsum(c.variance / (len(c.values) - 1) for c in repeated)
    below, above = _margins(
        mean=mean / out_of,
        variance=variance / all_points**2 * (samples - 1) / (samples + 1),
        lowest=min(min(card.values) / card.out_of for card in with_points),
        highest=max(max(card.values) / card.out_of for card in with_points),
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
    """How far the posterior's 95% interval reaches below and above the mean, on a scale of 1.

    The scores' own part is drawn from the beta distribution with their range, mean and variance.
    That is exact for one card with two distinct scores, and costs the same for any number.
    `fall` and `rise` say how far the prior's sample pulls at no marks and at full marks.
    """
    random = np.random.default_rng(0)
    weight = random.standard_gamma(samples, _DRAWS)
    noise = np.zeros(_DRAWS)
    most_variance = (mean - lowest) * (highest - mean)
    if min(variance, most_variance) > TINY**2:
        size = max(most_variance / variance - 1, _LEAST_BETA_SIZE) / (highest - lowest)
        shares = random.beta(size * (mean - lowest), size * (highest - mean), _DRAWS)
        noise = weight * (lowest + shares * (highest - lowest) - mean)

    near, far = _prior_weights()
    total = weight + near + far
    below = _reach((noise - near * fall + far * rise) / total)
    above = _reach((far * fall - near * rise - noise) / total)
    return below, above


def _reach(offsets: Floats) -> float:
    """How far below zero the draws reach, once the lowest 2.5% are set aside."""
    return max(0.0, -float(np.partition(offsets, _TAIL)[_TAIL]))


@cache
def _prior_weights() -> tuple[Floats, Floats]:
    """Draws of the prior's weight at the end that a bound faces, and at the other end."""
    random = np.random.default_rng(1)

    def draws(count: float) -> Floats:
        # Evenly spaced ranks of a larger sample, so that the tail is true to its distribution.
        ranked = np.sort(random.standard_gamma(count, _DRAWS * _THINNING))
        return random.permutation(ranked[_THINNING // 2 :: _THINNING])

    return draws(_LEAN), draws(1 - _LEAN)

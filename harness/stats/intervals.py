"""Intervals that hold with few samples, and with scores piled at the scale's ends.

Each bound is a quantile of the Bayesian bootstrap, with one more sample at the end of the scale
that the bound faces. The quantile is read from the beta distribution with the same mean and
variance. For an all-or-nothing card that is exactly the Clopper-Pearson interval.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from statistics import fmean
from typing import NamedTuple

import numpy as np

from harness.stats.permutation import Floats
from harness.stats.scores import TINY, Interval, Pair, Scores, mean_difference, scored_in_both

_TAIL = 0.025
_GRID = np.linspace(-12, 12, 2401)  # in standard deviations of a beta variable's log odds


@dataclass(frozen=True)
class Estimate:
    """A mean in points, and its 95% interval."""

    mean: float
    low: float
    high: float


class _Cases(NamedTuple):
    """A column for each case of each card, weighted so that the means add up to the score."""

    size: Floats
    mean: Floats
    variance: Floats
    lowest: Floats
    highest: Floats
    out_of: Floats

    @property
    def mirrored(self) -> "_Cases":
        """The points lost in place of those won, whose lower bound is the score's upper one."""
        return self._replace(mean=self.out_of - self.mean, highest=self.out_of - self.lowest)

    @property
    def lone_variance(self) -> float:
        """The summed variance of the cases with one sample, judged by how far they lie from all."""
        expected = self.out_of * self.mean.sum() / (self.out_of.sum() or 1)
        squares = float(((self.mean - expected) ** 2)[self.size == 1].sum())
        return squares * len(self.size) / max(1, len(self.size) - 1)


def estimate(cards: Sequence[Scores]) -> Estimate:
    """The mean of the cards' means, with its interval. Cards with no scores are left out."""
    scored = [card for card in cards if card.values]
    if not scored:
        raise ValueError("there are no scores to estimate a mean from")
    mean, cases = fmean(card.mean for card in scored), _cases(scored)
    below, above = (_margin(_fall(each, cases.lone_variance)) for each in (cases, cases.mirrored))
    out_of = fmean(card.out_of for card in scored)
    return Estimate(mean, max(0.0, mean - below), min(out_of, mean + above))


def difference_interval(pairs: Sequence[Pair]) -> Interval:
    """A melded interval for B minus A: quantiles of the difference of the bounds' distributions."""
    scored = scored_in_both(pairs)
    out_of = fmean([a.out_of for a, _ in scored or pairs] or [0])
    if not scored:
        return -out_of, out_of
    old, new = _cases([a for a, _ in scored]), _cases([b for _, b in scored])

    # How far cases lie apart overstates a lone sample's noise; how far they moved caps it.
    is_lone = np.minimum(old.size, new.size) == 1
    moved = float(((new.mean - old.mean) ** 2)[is_lone].sum())
    cap = min(1.0, moved / (old.lone_variance + new.lone_variance + TINY))
    old_lone, new_lone = old.lone_variance * cap, new.lone_variance * cap

    difference = mean_difference(scored)
    low = difference - _margin(_fall(new, new_lone), _fall(old.mirrored, old_lone))
    high = difference + _margin(_fall(new.mirrored, new_lone), _fall(old, old_lone))
    return max(-out_of, low), min(out_of, high)


def _cases(cards: Sequence[Scores]) -> _Cases:
    rows = []
    for card in cards:
        weight = 1 / (len(cards) * len(card.by_case))
        for values in card.by_case.values():
            points = [value * weight for value in values]
            mean = fmean(points)
            variance = fmean([(each - mean) ** 2 for each in points])
            rows.append(
                (len(points), mean, variance, min(points), max(points), card.out_of * weight)
            )
    return _Cases(*np.array(rows).T)


class _Offset(NamedTuple):
    """How far the bootstrap's mean lies from the score: its two ends, its mean and its variance."""

    least: float = 0
    most: float = 0
    mean: float = 0
    variance: float = 0


def _fall(cases: _Cases, lone_variance: float) -> _Offset:
    """The offset with the extra sample at no marks."""
    mean = cases.mean.sum()
    if mean < TINY:
        return _Offset()
    # The extra sample is as heavy as the heaviest, and falls on the case that it lowers most.
    samples = cases.out_of.sum() / (cases.out_of / cases.size).max()
    pull = samples * (cases.mean / cases.size).max()
    sampling = lone_variance + (cases.variance / np.maximum(cases.size - 1, 1)).sum()
    spread = sampling * (samples - 1) + pull**2 / (samples + 1)

    # A case with one sample might do as well as any has.
    best_share = (cases.highest / np.maximum(cases.out_of, TINY)).max()
    best = np.where(cases.size > 1, cases.highest, cases.out_of * best_share).sum()
    return _Offset(
        least=-max(mean, pull),
        most=best - mean,
        mean=-pull / (samples + 1),
        variance=spread * samples / ((samples + 1) * (samples + 2)),
    )


def _margin(*offsets: _Offset) -> float:
    """How far below zero the sum of these independent offsets reaches, in points."""
    least, most, mean, variance = map(math.fsum, zip(*offsets, strict=True))
    if not variance:
        return 0.0
    share = (mean - least) / (most - least)
    size = max((mean - least) * (most - mean) / variance - 1, 1)
    return -least - (most - least) * _beta_tail(size * share, size * (1 - share))


@lru_cache(maxsize=4096)
def _beta_tail(a: float, b: float) -> float:
    """The lower 2.5% point of a beta distribution, by summing its density over the log odds."""
    log_odds = math.log(a / b) + _GRID * math.sqrt(1 / a + 1 / b)
    log_density = a * log_odds - (a + b) * np.logaddexp(0, log_odds)
    density = np.exp(log_density - log_density.max())
    below = (np.cumsum(density) - density / 2) / density.sum()
    return float(1 + np.tanh(np.interp(_TAIL, below, log_odds) / 2)) / 2

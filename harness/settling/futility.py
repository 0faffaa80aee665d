"""Stopping for futility: whether more samples can still bring a verdict."""

import math
from collections.abc import Callable, Collection
from dataclasses import replace

from harness.settling.allocation import Closed
from harness.stats.change import Verdict
from harness.stats.intervals import estimate
from harness.stats.scores import Scores
from harness.stats.sequential import CardEvidence, Side
from harness.stats.verdicts import Suite

# A verdict that this many more samples of each card would not bring is out of reach.
_HORIZON = 500

_Aim = Callable[[Side, Scores], float]
"""Given a round and the other round's scores, the points that would suit a verdict best."""


def is_hopeless(evidence: Suite[str], closed: Closed) -> bool:
    """Whether no verdict is in reach, or only a change, which the other cards have ruled out."""
    if not (closed or evidence.hiding):
        return False
    in_reach = verdicts_in_reach(evidence, closed)
    if "same" in in_reach:
        return False
    barred = {name for name, _ in closed}
    others = {name: card for name, card in evidence.cards.items() if name not in barred}
    return not in_reach or Suite(others, evidence.margin, evidence.comparisons).looks_the_same


def verdicts_in_reach(evidence: Suite[str], closed: Closed) -> set[Verdict]:
    """The verdicts that could come of the samples that can still be asked.

    Each verdict is tried on the future that suits it best: every new sample scores as far that
    way as the 95% interval of its card and round allows.
    """
    aims: list[_Aim] = [
        lambda side, other: other.out_of if side == "b" else 0,  # for better
        lambda side, other: other.out_of if side == "a" else 0,  # for worse
        lambda side, other: other.mean if other.values else other.out_of,  # for the same
    ]
    found = set()
    for aim in aims:
        cards = {name: _future(name, card, closed, aim) for name, card in evidence.cards.items()}
        found.add(Suite(cards, evidence.margin, evidence.comparisons).verdict)
    return found - {"unclear"}


def _future(name: str, card: CardEvidence, closed: Closed, aim: _Aim) -> CardEvidence:
    a, b = card.pair
    if (name, "a") not in closed:
        a = _grown(a, card.cases, aim("a", b))
    if (name, "b") not in closed:
        b = _grown(b, card.cases, aim("b", a))
    return replace(card, a=a, b=b)


def _grown(scores: Scores, cases: Collection[str], aim: float) -> Scores:
    points = aim
    if scores.values:
        plausible = estimate([scores])
        points = min(max(aim, plausible.low), plausible.high)
    added = [*cases] * math.ceil(_HORIZON / (len(cases) or 1))
    return replace(
        scores,
        values=[*scores.values, *[points] * len(added)],
        cases=[*scores.cases, *added],
        planned=scores.planned or scores,
    )

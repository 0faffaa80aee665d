"""Stopping for futility: whether more samples can still bring a verdict."""

from collections.abc import Callable
from dataclasses import replace

from harness.settling.allocation import Ask, Limits
from harness.stats.change import Verdict
from harness.stats.intervals import estimate
from harness.stats.scores import Scores
from harness.stats.sequential import CardEvidence, Side, SuiteEvidence

# A verdict that this many more samples of each card would not bring is out of reach.
_HORIZON = 500

_Aim = Callable[[Side, Scores], float]
"""Given a round and the other round's scores, the points that would suit a verdict best."""


def verdicts_in_reach(evidence: SuiteEvidence[str], limits: Limits) -> set[Verdict]:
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
        cards = {name: _future(name, card, limits, aim) for name, card in evidence.cards.items()}
        found.add(SuiteEvidence(cards, evidence.margin).verdict)
    return found - {"unclear"}


def _future(name: str, card: CardEvidence, limits: Limits, aim: _Aim) -> CardEvidence:
    a, b = card.pair
    if Ask(name, "a") not in limits:
        a = _grown(a, aim("a", b))
    if Ask(name, "b") not in limits:
        b = _grown(b, aim("b", a))
    return CardEvidence(a, b, card.anchor)


def _grown(scores: Scores, aim: float) -> Scores:
    points = aim
    if scores.values:
        plausible = estimate([scores])
        points = min(max(aim, plausible.low), plausible.high)
    planned = len(scores.values) if scores.planned is None else scores.planned
    return replace(scores, values=[*scores.values, *[points] * _HORIZON], planned=planned)

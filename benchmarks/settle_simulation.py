"""Measure `harness settle` against scores whose true distribution is known.

Each trial's scores are drawn at once, and then revealed as the product's own allocation asks for
them, until the product's own test has a verdict. Prints the tables on settling in
docs/statistics.md, and exits with 1 if a figure misses its target.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from statistics_simulation import (
    Card,
    Random,
)

from harness.analysis import statistics
from harness.analysis.scores import Scores
from harness.analysis.sequential import CardEvidence, SuiteEvidence
from harness.settling.allocation import SIDES, Ask, next_samples

BUDGET = 1000
MARGIN = 1.0  # the default, on these cards of 10 points
ALLOWED = 0.05

Suite = Sequence[Card]


@dataclass(frozen=True)
class Trial:
    verdict: str
    samples: int  # in both rounds, with those that were there at the start
    alarm: bool  # whether the suite or any card was called better or worse
    early_alarm: bool  # the same, for `compare` on the samples that were there at the start


def settle(a: Suite, b: Suite, start: int, random: Random, compare_first: bool = False) -> Trial:
    """Settle two rounds that have `start` samples of each card."""
    suites = {"a": a, "b": b}
    names = [str(number) for number in range(len(a))]
    tapes = {
        Ask(name, side): random.choice(card.points, start + BUDGET, p=card.chances)
        for side in SIDES
        for name, card in zip(names, suites[side], strict=True)
    }
    counts = Counter(dict.fromkeys(tapes, start))

    def revealed(name: str) -> CardEvidence:
        asks = [Ask(name, side) for side in SIDES]
        out_of = a[int(name)].out_of
        return CardEvidence(
            *(Scores(tapes[x][: counts[x]].tolist(), out_of, 0, start) for x in asks)
        )

    cards = {name: revealed(name) for name in names}
    early_alarm = False
    if compare_first:
        mean_p, card_ps = statistics.suite_p_values([card.pair for card in cards.values()])
        early_alarm = min(mean_p, *card_ps) <= statistics.ALPHA

    left = BUDGET
    evidence = SuiteEvidence(cards, MARGIN)
    alarm = bool(evidence.moved)
    while evidence.verdict == "unclear" and (asks := next_samples(evidence, {})[:left]):
        left -= len(asks)
        counts.update(asks)
        cards |= {name: revealed(name) for name in {ask.card for ask in asks}}
        evidence = SuiteEvidence(cards, MARGIN)
        alarm = alarm or bool(evidence.moved)
    alarm = alarm or evidence.verdict in ("better", "worse")
    return Trial(evidence.verdict, counts.total(), alarm, early_alarm)

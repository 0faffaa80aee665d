"""Measure `harness settle` against scores whose true distribution is known.

Each trial's scores are drawn at once, and then revealed as the product's own allocation asks for
them, until the product's own test has a verdict. Prints the tables behind
docs/figures.md, and exits with 1 if a figure misses its target.
"""

import argparse
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np
from statistics_simulation import PILED, SUITES, Card, Random, coin, print_head, print_row

from harness.settling.allocation import SIDES, Ask, next_samples
from harness.settling.settle import DEFAULT_BUDGET as BUDGET
from harness.stats import fixed_size
from harness.stats.scores import Scores
from harness.stats.sequential import CardEvidence, SuiteEvidence

START = 5  # samples of each card in each round, as `harness run` records by default
MARGIN = 1.0  # the default, on these cards of 10 points
ALLOWED = 0.05

Suite = Sequence[Card]


@dataclass(frozen=True)
class Trial:
    verdict: str
    samples: int  # in both rounds, with those that were there at the start
    alarm: bool  # whether the suite or any card was called better or worse
    early_alarm: bool  # the same, for `compare` on the samples that were there at the start


def settle(a: Suite, b: Suite, start: int, random: Random, a_is_closed: bool) -> Trial:
    """Compare and then settle two rounds that have `start` samples of each card."""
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
    mean_p, card_ps = fixed_size.suite_p_values([card.pair for card in cards.values()])
    early_alarm = min(mean_p, *card_ps) <= fixed_size.ALPHA

    limits = {Ask(name, "a"): start for name in names if a_is_closed}
    left = BUDGET
    evidence = SuiteEvidence(cards, MARGIN)
    alarm = bool(evidence.moved)
    while evidence.verdict == "unclear" and (asks := next_samples(evidence, limits)[:left]):
        left -= len(asks)
        counts.update(asks)
        cards |= {name: revealed(name) for name in {ask.card for ask in asks}}
        evidence = SuiteEvidence(cards, MARGIN)
        alarm = alarm or bool(evidence.moved)
    alarm = alarm or evidence.verdict in ("better", "worse")
    return Trial(evidence.verdict, counts.total(), alarm, early_alarm)


@dataclass(frozen=True)
class Case:
    """Two set-ups, the right verdict, and the target for how often and how cheaply it is found."""

    name: str
    a: Suite
    b: Suite
    verdict: str
    found: float
    samples: int


STEADY, GOOD = [coin(0.95)] * 30, [coin(0.9)] * 30
CASES = (
    Case("One card, 75% to 20%", [coin(0.75)], [coin(0.2)], "worse", 0.95, 40),
    Case("One of 30 cards, 95% to 20%", STEADY, [coin(0.2), *STEADY[1:]], "worse", 0.9, 300),
    Case("30 cards at 90%, unchanged", GOOD, GOOD, "same", 0.9, 750),
)
# Each has a name, a suite, the samples a card at the start, and whether A takes no more.
IDENTICAL = (
    ("One card at 50%", [coin(0.5)], START, False),
    ("One card at 90%", [coin(0.9)], START, False),
    ("One card, partial scores", [PILED], START, False),
    ("One card, partial scores, from 20 samples", [PILED], 20, False),
    ("One card at 50%, from 20 samples, B alone", [coin(0.5)], 20, True),
    ("30 cards at 50%", [coin(0.5)] * 30, START, False),
    ("30 cards at 90%", GOOD, START, False),
    ("30 mixed cards, partial scores", SUITES[4], START, False),
)
AT_THE_MARGIN = {
    "One card, 100% to 90%": ([coin(1)], [coin(0.9)]),
    "One card, 55% to 45%": ([coin(0.55)], [coin(0.45)]),
    "30 cards, all 95% to 85%": (STEADY, [coin(0.85)] * 30),
    "10 of 30 cards, 95% to 65%": (STEADY, [coin(0.65)] * 10 + STEADY[10:]),
}


class Simulation:
    """Each figure has a random stream of its own, so that none depends on those before it."""

    def __init__(self, seed: int, trials: int) -> None:
        self.seed, self.trials = seed, trials
        self.misses: list[str] = []

    def play(
        self, name: str, a: Suite, b: Suite, start: int, a_is_closed: bool = False
    ) -> list[Trial]:
        random = np.random.default_rng([self.seed, start, *name.encode()])
        return [settle(a, b, start, random, a_is_closed) for _ in range(self.trials)]

    def cost(self) -> None:
        print_head("Case", "Target", "From 1 sample a card", f"From {START}")
        for case in CASES:
            cells = []
            for start in (1, START):
                trials = self.play(case.name, case.a, case.b, start)
                found = fmean(trial.verdict == case.verdict for trial in trials)
                samples = fmean(trial.samples for trial in trials)
                cells.append(f"{found:.1%}, in {samples:.0f}")
                # At 30 cards, two rounds of five samples have spent 300 before settling starts.
                if start == 1 and (found < case.found or samples > case.samples):
                    self.misses.append(case.name)
            target = f"`{case.verdict}` {case.found:.0%}, in {case.samples}"
            print_row(case.name, target, *cells)

    def alarms(self) -> None:
        print_head("Identical set-ups", "`compare`", "`settle`", "Either")
        for name, suite, start, a_is_closed in IDENTICAL:
            trials = self.play(name, suite, suite, start, a_is_closed)
            early = fmean(trial.early_alarm for trial in trials)
            late = fmean(trial.alarm for trial in trials)
            either = fmean(trial.early_alarm or trial.alarm for trial in trials)
            print_row(name, f"{early:.1%}", f"{late:.1%}", f"{either:.1%}")
            if late > ALLOWED:
                self.misses.append(name)

    def margin(self) -> None:
        print_head("A true difference at the margin", "Called `same`")
        for name, (a, b) in AT_THE_MARGIN.items():
            same = fmean(trial.verdict == "same" for trial in self.play(name, a, b, START))
            print_row(name, f"{same:.1%}")
            if same > ALLOWED:
                self.misses.append(name)


def main() -> int:
    parts = ("cost", "alarms", "margin")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--trials", type=int, default=500)
    parser.add_argument("--only", choices=parts)
    options = parser.parse_args()
    if options.trials < 1 or options.seed < 0:
        parser.error("--trials must be at least 1, and --seed at least 0")
    simulation = Simulation(options.seed, options.trials)
    for part in [options.only] if options.only else parts:
        getattr(simulation, part)()
    for name in simulation.misses:
        print(f"Missed its target: {name}", file=sys.stderr)
    return 1 if simulation.misses else 0


if __name__ == "__main__":
    sys.exit(main())

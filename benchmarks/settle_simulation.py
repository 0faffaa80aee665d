"""Measure `harness settle`, and topping up by hand, on scores whose true distribution is known.

Scores are drawn as the product's own allocation asks for them, or as an impatient user would, until
the product's own test has a verdict. Prints the tables behind docs/figures.md, and exits with 1 if
a figure breaks a promise.
"""

import argparse
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np
from statistics_simulation import (
    CARDS,
    PILED,
    Card,
    Random,
    coin,
    print_head,
    print_row,
    raises_alarm,
)

from harness.settling.allocation import SIDES, Ask, next_samples
from harness.settling.settle import DEFAULT_BUDGET as BUDGET
from harness.stats.scores import Scores
from harness.stats.sequential import CardEvidence
from harness.stats.verdicts import ALPHA, Suite

START = 5  # samples of each card in each round, as `harness run` records by default
MARGIN = 1.0  # the default, on these cards of 10 points
MOST_TOP_UPS = 25

Cards = Sequence[Sequence[Card]]
"""Each card's cases."""


def plain(cards: Iterable[Card]) -> Cards:
    return [[card] for card in cards]


class Rounds:
    """Two rounds that start with `start` samples of each case, and can be asked for more."""

    def __init__(self, a: Cards, b: Cards, start: int, random: Random) -> None:
        self._truth, self._random = {"a": a, "b": b}, random
        empty = Scores([], 10)
        self.cards = {str(number): CardEvidence(empty, empty) for number in range(len(a))}
        self.samples = 0
        self.ask(self.a_pass(self.cards, SIDES) * start, planned=True)

    def a_pass(self, cards: Iterable[str], sides: Sequence[str]) -> list[Ask]:
        return [
            Ask(name, side, str(case))
            for name in cards
            for side in sides
            for case in range(len(self._truth[side][int(name)]))
        ]

    def ask(self, asks: Sequence[Ask], planned: bool = False) -> None:
        self.samples += len(asks)
        wanted: dict[tuple[str, str], list[str]] = {}
        for ask in asks:
            wanted.setdefault((ask.card, ask.side), []).append(ask.case)
        for (name, side), cases in wanted.items():
            truth, held = self._truth[side][int(name)], self.cards[name].side(side)
            values = [self._draw(truth[int(case)]) for case in cases]
            first = None if planned else held.planned or held
            scores = Scores([*held.values, *values], 10, 0, [*held.cases, *cases], first)
            self.cards[name] = replace(self.cards[name], **{side: scores})

    def _draw(self, card: Card) -> float:
        return card.points[self._random.multinomial(1, card.chances).argmax()]


@dataclass(frozen=True)
class Trial:
    verdict: str
    samples: int  # in both rounds, with those that were there at the start
    alarm: bool  # whether the suite or any card was ever called better or worse


Strategy = Callable[[Rounds, Suite[str]], list[Ask]]
"""What to ask after a look at the verdicts. Nothing means to stop."""


def play(rounds: Rounds, strategy: Strategy, margin: float | None, most_looks: int) -> Trial:
    limit, alarm = rounds.samples + BUDGET, False
    for _ in range(most_looks):
        suite = Suite(rounds.cards, margin)
        alarm = alarm or raises_alarm(suite)
        if suite.verdict != "unclear":
            break
        if not (asks := strategy(rounds, suite)[: limit - rounds.samples]):
            break
        rounds.ask(asks)
    return Trial(suite.verdict, rounds.samples, alarm)


def settling(_: Rounds, suite: Suite[str]) -> list[Ask]:
    return next_samples(suite, ())


def settling_b_alone(rounds: Rounds, suite: Suite[str]) -> list[Ask]:
    return next_samples(suite, {(name, "a") for name in rounds.cards})


def furthest_apart(rounds: Rounds, _: Suite[str]) -> list[Ask]:
    name = max(rounds.cards, key=lambda name: abs(rounds.cards[name].difference))
    return rounds.a_pass([name], SIDES) * 2


TOP_UPS: dict[str, Strategy] = {
    "Both, by 1": lambda rounds, _: rounds.a_pass(rounds.cards, SIDES),
    "Both, by 5": lambda rounds, _: rounds.a_pass(rounds.cards, SIDES) * 5,
    "B alone": lambda rounds, _: rounds.a_pass(rounds.cards, "b") * 2,
    "The round that trails": lambda rounds, suite: rounds.a_pass(
        rounds.cards, "a" if suite.mean.difference > 0 else "b"
    ),
    "The card that moved most": furthest_apart,
}


@dataclass(frozen=True)
class Case:
    """Two set-ups, the right verdict, and how often and how cheaply it must be found."""

    name: str
    a: Cards
    b: Cards
    verdict: str
    found: float
    samples: int


STEADY, GOOD = plain([coin(0.95)] * 30), plain([coin(0.9)] * 30)
BROKEN = [coin(0.2)]
CASES = (
    Case("One card, 75% to 20%", [[coin(0.75)]], [BROKEN], "worse", 0.95, 40),
    Case("One of 30 cards, 95% to 20%", STEADY, [BROKEN, *STEADY[1:]], "worse", 0.9, 200),
    Case("30 cards at 90%, unchanged", GOOD, GOOD, "same", 0.9, 800),
    Case(
        "3 of 8 cases, 95% to 20%",
        [[coin(0.95)] * 8],
        [BROKEN * 3 + [coin(0.95)] * 5],
        "worse",
        0.9,
        100,
    ),
)
# Each has a name, the cards, and the samples of each case at the start.
IDENTICAL = (
    ("One card at 50%", [[coin(0.5)]], START),
    ("One card at 90%", [[coin(0.9)]], START),
    ("One card, partial scores", [[PILED]], START),
    ("One card, partial scores, from 20 samples", [[PILED]], 20),
    ("One card of 8 mixed cases, from 1 sample", [CARDS], 1),
    ("5 cards, two of them with cases", [CARDS, CARDS[:3], *plain(CARDS[:3])], 2),
    ("8 mixed cards", plain(CARDS), START),
    ("30 cards at 50%", plain([coin(0.5)] * 30), START),
)
AT_THE_MARGIN = {
    "One card, 100% to 90%": ([[coin(1)]], [[coin(0.9)]]),
    "One card, 55% to 45%": ([[coin(0.55)]], [[coin(0.45)]]),
    "1 of 10 cases, 100% to 0%": ([[coin(1)] * 10], [[coin(0)] + [coin(1)] * 9]),
    "30 cards, all 95% to 85%": (STEADY, plain([coin(0.85)] * 30)),
    "10 of 30 cards, 95% to 65%": (STEADY, [*plain([coin(0.65)] * 10), *STEADY[10:]]),
}


class Simulation:
    """Each figure has a random stream of its own, so that none depends on those before it."""

    def __init__(self, seed: int, trials: int) -> None:
        self.seed, self.trials = seed, trials
        self.misses: list[str] = []

    def play(self, name: str, a: Cards, b: Cards, start: int, strategy: Strategy) -> list[Trial]:
        random = np.random.default_rng([self.seed, start, *name.encode()])
        by_hand = strategy in TOP_UPS.values()
        terms = (None, MOST_TOP_UPS + 1) if by_hand else (MARGIN, BUDGET + 1)
        trials = self.trials if len(a) == 1 else self.trials // 2 + 1  # Suites are slow.
        return [play(Rounds(a, b, start, random), strategy, *terms) for _ in range(trials)]

    def cost(self) -> None:
        print_head("Case", "From 1 sample a card", f"From {START}")
        for case in CASES:
            cells = []
            for start in (1, START):
                trials = self.play(case.name, case.a, case.b, start, settling)
                found = fmean(trial.verdict == case.verdict for trial in trials)
                samples = fmean(trial.samples for trial in trials)
                cells.append(f"{found:.1%}, in {samples:.0f}")
                # At 30 cards, two rounds of five samples have spent 300 before settling starts.
                if start == 1 and (found < case.found or samples > case.samples):
                    self.misses.append(case.name)
            print_row(case.name, *cells)

    def alarms(self) -> None:
        self._false_alarms({"`compare`, then `settle`": settling, "B alone": settling_b_alone})

    def top_ups(self) -> None:
        self._false_alarms(TOP_UPS)

    def _false_alarms(self, strategies: dict[str, Strategy]) -> None:
        print_head("False alarms at any look", *strategies)
        for name, cards, start in IDENTICAL:
            rates = [
                fmean(trial.alarm for trial in self.play(name + how, cards, cards, start, strategy))
                for how, strategy in strategies.items()
            ]
            print_row(name, *(f"{rate:.1%}" for rate in rates))
            self._hold_to_alpha(name, max(rates))

    def margin(self) -> None:
        print_head("A true difference at the margin", "Called `same`")
        for name, (a, b) in AT_THE_MARGIN.items():
            same = fmean(each.verdict == "same" for each in self.play(name, a, b, START, settling))
            print_row(name, f"{same:.1%}")
            self._hold_to_alpha(name, same)

    def _hold_to_alpha(self, name: str, rate: float) -> None:
        standard_error = (ALPHA * (1 - ALPHA) / (self.trials / 2)) ** 0.5
        if rate > ALPHA + 2 * standard_error:
            self.misses.append(name)


def main() -> int:
    parts = ("cost", "alarms", "top_ups", "margin")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--trials", type=int, default=400, help="half as many of a suite")
    parser.add_argument("--only", choices=parts)
    options = parser.parse_args()
    if options.trials < 1 or options.seed < 0:
        parser.error("--trials must be at least 1, and --seed at least 0")
    simulation = Simulation(options.seed, options.trials)
    for part in [options.only] if options.only else parts:
        getattr(simulation, part)()
    for name in simulation.misses:
        print(f"Outside its limit: {name}", file=sys.stderr)
    return 1 if simulation.misses else 0


if __name__ == "__main__":
    sys.exit(main())

"""Measure the intervals and verdicts against scores whose true distribution is known.

Prints the tables behind docs/figures.md, and exits with 1 if a figure breaks a promise.
"""

import argparse
import math
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean, median
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.analysis.round_change import comparisons_among
from harness.stats.change import Change
from harness.stats.intervals import difference_interval, estimate
from harness.stats.scores import Scores
from harness.stats.sequential import CardEvidence
from harness.stats.verdicts import Suite

SIZES = (1, 2, 3, 5, 10, 20, 50)
COVERAGE, FALSE_ALARMS = 0.95, 0.05
# The worst of many simulated figures lies below the true one by about this much.
NOISE = 0.025

Random = np.random.Generator
Floats = NDArray[np.float64]
Interval = Callable[[Sequence[Scores]], tuple[float, float]]


@dataclass(frozen=True)
class Card:
    """The scores that a card can get, and the chance of each."""

    points: tuple[float, ...]
    chances: tuple[float, ...]
    out_of: float = 10

    @property
    def mean(self) -> float:
        return float(np.dot(self.points, self.chances))

    def sample(self, n: int, random: Random) -> Scores:
        counts = random.multinomial(n, self.chances)
        return Scores(np.repeat(self.points, counts).tolist(), self.out_of)


def coin(perfect: float, out_of: float = 10) -> Card:
    """A card that gets full marks or nothing."""
    return Card((0, out_of), (1 - perfect, perfect), out_of)


PILED = Card((0, 3, 4, 8, 9, 10), (0.15, 0.05, 0.05, 0.05, 0.2, 0.5))
RARE_ZERO = Card((0, 9, 10), (0.05, 0.25, 0.7))
RARE_TEN = Card((0, 3, 4, 10), (0.3, 0.3, 0.3, 0.1))
MIDDLING = Card((4, 5, 6, 7), (0.2, 0.3, 0.3, 0.2))
EVEN = Card(tuple(range(11)), (1 / 11,) * 11)
CARDS = (coin(0.5), coin(0.8), coin(0.95), PILED, RARE_ZERO, RARE_TEN, MIDDLING, EVEN)
SUITES = (
    [coin(0.95)] * 30,
    [coin(0.5)] * 30,
    [RARE_ZERO] * 30,
    [coin(1)] * 20 + [coin(0)] * 5 + [coin(0.7)] * 5,
    [CARDS[i % len(CARDS)] for i in range(30)],
    [coin(0.6 + i / 75, out_of=(2, 6, 10, 20)[i % 4]) for i in range(30)],
)
ALONE = tuple([card] for card in CARDS)


def play(suite: Sequence[Card], n: int, random: Random) -> list[Scores]:
    return [card.sample(n, random) for card in suite]


def truth(suite: Sequence[Card]) -> float:
    return fmean(card.mean for card in suite)


def passes(perfect: int, n: int) -> Scores:
    return Scores([10] * perfect + [0] * (n - perfect), 10)


def suite_of(a: Sequence[Scores], b: Sequence[Scores], **options: Any) -> Suite[int]:
    return Suite(dict(enumerate(map(CardEvidence, a, b))), **options)


def rounds(a: Sequence[Scores], b: Sequence[Scores]) -> Change:
    return suite_of(a, b).change()


def interval_of(a: Sequence[Scores], b: Sequence[Scores]) -> tuple[float, float]:
    return difference_interval(list(zip(a, b, strict=True)))


def raises_alarm(suite: Suite[Any]) -> bool:
    """Whether the suite or any card is called better or worse."""
    return suite.verdict in ("better", "worse") or bool(suite.moved)


def holds(interval: tuple[float, float], value: float) -> bool:
    return interval[0] - 1e-9 <= value <= interval[1] + 1e-9


def binomial(n: int, chance: float) -> Floats:
    return np.array([math.comb(n, k) * chance**k * (1 - chance) ** (n - k) for k in range(n + 1)])


def roundbook(cards: Sequence[Scores]) -> tuple[float, float]:
    found = estimate(cards)
    return found.low, found.high


def normal(cards: Sequence[Scores]) -> tuple[float, float]:
    (card,) = cards
    n = len(card.values)
    margin = 1.96 * float(np.std(card.values, ddof=1)) / math.sqrt(n) if n > 1 else 0.0
    return card.mean - margin, card.mean + margin


class Simulation:
    """Each figure has a random stream of its own, so that none depends on those before it."""

    def __init__(self, seed: int, trials: int) -> None:
        self.seed, self.trials = seed, trials
        self.misses: list[str] = []

    def random(self, *key: int) -> Random:
        return np.random.default_rng([self.seed, *key])

    def row(
        self,
        name: str,
        figure: Callable[[int], float],
        target: Callable[[float], bool] = lambda _: True,
        form: str = ".1%",
    ) -> None:
        figures = [figure(n) for n in SIZES]
        print_row(name, *(format(value, form) for value in figures))
        if not all(map(target, figures)):
            self.misses.append(name)

    def exact_coverage(self, interval: Interval, n: int) -> float:
        """The worst coverage of an all-or-nothing card, at pass rates from 0.1% to 99.9%."""
        intervals = [interval([passes(k, n)]) for k in range(n + 1)]
        return min(
            float(binomial(n, rate / 1000) @ [holds(each, rate / 100) for each in intervals])
            for rate in range(1, 1000)
        )

    def coverage(
        self, interval: Interval, suites: Iterable[Sequence[Card]], n: int, trials: int
    ) -> float:
        random = self.random(1, n)
        return min(
            fmean(holds(interval(play(suite, n, random)), truth(suite)) for _ in range(trials))
            for suite in suites
        )

    def difference_coverage(self, suites: Sequence[Sequence[Card]], n: int, trials: int) -> float:
        """Each suite is compared with the next of the same scales."""
        random = self.random(3, n)
        return min(
            fmean(
                holds(interval_of(play(a, n, random), play(b, n, random)), change)
                for _ in range(trials)
            )
            for a, b in zip(suites, [*suites[1:], suites[0]], strict=True)
            for change in [truth(b) - truth(a)]
        )

    def exact_difference_coverage(self, n: int) -> float:
        """The worst coverage for an all-or-nothing card, at each pair of whole-percent rates."""
        sides = [passes(k, n) for k in range(n + 1)]
        low, high = np.array([[interval_of([a], [b]) for a in sides] for b in sides]).T
        chances = {rate: binomial(n, rate / 100) for rate in range(1, 100)}
        return min(
            float(chances[a] @ ((low <= (b - a) / 10) & ((b - a) / 10 <= high)) @ chances[b])
            for a in chances
            for b in chances
        )

    def exact_false_alarms(self, n: int) -> float:
        """The worst rate for an all-or-nothing card, at pass rates from 1% to 99%."""
        sides = [passes(k, n) for k in range(n + 1)]
        alarms = np.array([[suite_of([a], [b]).verdict != "unclear" for b in sides] for a in sides])
        chances = (binomial(n, rate / 100) for rate in range(1, 100))
        return max(float(chance @ alarms @ chance) for chance in chances)

    def false_alarms(self, suites: Iterable[Sequence[Card]], n: int, trials: int) -> float:
        """The worst rate at which the suite, or any card, has a verdict."""
        random = self.random(4, n)

        def alarm(suite: Sequence[Card]) -> bool:
            return raises_alarm(suite_of(play(suite, n, random), play(suite, n, random)))

        return max(fmean(alarm(suite) for _ in range(trials)) for suite in suites)

    def case_false_alarms(self, count: int, n: int) -> float:
        """Cases that differ much from each other, and that B asks unevenly."""
        random = self.random(8, n)

        def scores(repeats: Sequence[int]) -> Scores:
            played = [CARDS[case % len(CARDS)].sample(r, random) for case, r in enumerate(repeats)]
            cases = [str(case) for case, each in enumerate(played) for _ in each.values]
            return Scores([value for each in played for value in each.values], 10, cases=cases)

        even, uneven = [n] * count, [n * (1 + case % 2) for case in range(count)]
        trials = range(self.trials)
        return fmean(raises_alarm(suite_of([scores(even)], [scores(uneven)])) for _ in trials)

    def line_false_alarms(self, n: int) -> float:
        """Six lines of one card, which tend to fail together."""
        random = self.random(5, n)

        def lines() -> list[Scores]:
            skill = random.normal(size=n)
            met = skill + random.normal(size=(6, n)) > np.linspace(-1.5, 0.5, 6)[:, None]
            return [Scores(line.tolist(), 1) for line in met]

        def alarm() -> bool:
            return bool(suite_of(lines(), lines(), mean_share=0).moved)

        return fmean(alarm() for _ in range(self.trials))

    def power(self, a: Sequence[Card], b: Sequence[Card], n: int) -> float:
        random = self.random(6, n)
        return fmean(
            suite_of(play(a, n, random), play(b, n, random)).verdict == "worse"
            for _ in range(self.trials // 5)
        )

    def intervals(self) -> None:
        def covers(share: float) -> bool:
            return share >= COVERAGE - NOISE

        def exactly_covers(share: float) -> bool:
            return share >= COVERAGE

        trials = self.trials
        print_head("Worst coverage", *(f"n = {n}" for n in SIZES))
        self.row(
            "One all-or-nothing card (exact)",
            lambda n: self.exact_coverage(roundbook, n),
            exactly_covers,
        )
        self.row("One card", lambda n: self.coverage(roundbook, ALONE, n, trials), covers)
        self.row("30 cards", lambda n: self.coverage(roundbook, SUITES, n, trials), covers)
        self.row(
            "Difference, one all-or-nothing card (exact)",
            self.exact_difference_coverage,
            exactly_covers,
        )
        self.row(
            "Difference, one card",
            lambda n: self.difference_coverage(ALONE, n, trials // 2),
            covers,
        )
        self.row(
            "Difference, 30 cards",
            lambda n: self.difference_coverage(SUITES[:-1], n, trials // 5),
            covers,
        )

        print_head("For comparison", *(f"n = {n}" for n in SIZES))
        self.row(
            "Coverage: normal interval, one card", lambda n: self.coverage(normal, ALONE, n, trials)
        )

    def alarms(self) -> None:
        def rare(share: float) -> bool:
            return share <= FALSE_ALARMS

        print_head("Worst false alarms", *(f"n = {n}" for n in SIZES))
        self.row("One all-or-nothing card (exact)", self.exact_false_alarms, rare)
        self.row("One card", lambda n: self.false_alarms(ALONE, n, self.trials * 2), rare)
        self.row("30 cards", lambda n: self.false_alarms(SUITES, n, self.trials * 2), rare)
        self.row("One card of 8 cases", lambda n: self.case_false_alarms(8, n), rare)
        self.row("One card of 100 cases", lambda n: self.case_false_alarms(100, n), rare)
        self.row("Six lines of one card", self.line_false_alarms, rare)

    def rankings(self) -> None:
        """Identical set-ups, of which the leader is called better than any other."""
        print_head("A false winner", *(f"n = {n}" for n in SIZES))
        for count in (3, 4, 8):
            self.row(
                f"{count} set-ups, 5 cards",
                lambda n, count=count: self.false_winners(count, n),
                lambda share: share <= FALSE_ALARMS,
            )

    def false_winners(self, count: int, n: int) -> float:
        random, names = self.random(9, n, count), [str(number) for number in range(count)]

        def alarm() -> bool:
            played = {name: play(CARDS[:5], n, random) for name in names}
            leader = max(names, key=lambda name: sum(card.mean for card in played[name]))
            return any(
                suite_of(
                    played[name], played[leader], comparisons=comparisons_among(names, name, leader)
                ).verdict
                == "better"
                for name in names
                if name != leader
            )

        return fmean(alarm() for _ in range(self.trials))

    def drops(self) -> None:
        good, steady = [coin(0.9)] * 30, [coin(0.95)] * 29
        print_head("Drop found", *(f"n = {n}" for n in SIZES))
        for name, a, b in (
            ("One card, 75% to 20% perfect", [coin(0.75)], [coin(0.2)]),
            ("The same, among 29 cards at 95%", [coin(0.75), *steady], [coin(0.2), *steady]),
            ("30 cards, all 90% to 80%", good, [coin(0.8)] * 30),
            ("10 of 30 cards, 90% to 0%", good, [coin(0)] * 10 + good[10:]),
        ):
            self.row(name, lambda n, a=a, b=b: self.power(a, b, n), form=".0%")

    def cases(self) -> None:
        before, after, perfect = [passes(15, 20)], [passes(4, 20)], [passes(20, 20)] * 29
        ten, zero = [passes(1, 1)], [passes(0, 1)]
        print_head("Case", "Verdict", "Difference", "p", "Samples needed")
        for name, a, b, expected in (
            ("One card, 15 to 4 perfect of 20", before, after, "worse"),
            ("The same, among 29 perfect cards", before + perfect, after + perfect, "worse"),
            ("10 of 30 single samples, 10 to 0", ten * 30, zero * 10 + ten * 20, "worse"),
            ("One sample, 10 to 0", ten, zero, "unclear"),
        ):
            change = rounds(a, b)
            figures = f"{change.difference:+.2f}", f"{change.p_value:.2g}"
            print_row(name, change.verdict, *figures, str(change.samples_needed or ""))
            if change.verdict != expected:
                self.misses.append(name)

    def advice(self) -> None:
        """Run as many samples as an unclear verdict asks for, where its scores are the truth."""
        print_head("Unclear result", "Samples needed", "Verdicts with that many")
        for cards, n, before, after in (
            (1, 1, 1, 0), (1, 3, 3, 1), (1, 5, 5, 4), (1, 10, 8, 5), (1, 20, 15, 12), (5, 5, 4, 3)
        ):  # fmt: skip
            change = rounds([passes(before, n)] * cards, [passes(after, n)] * cards)
            assert change.samples_needed
            a, b = [coin(before / n)] * cards, [coin(after / n)] * cards
            suite = f"{cards} cards" if cards > 1 else "One card"
            name = f"{suite}, {before} to {after} perfect of {n}"
            found = self.power(a, b, change.samples_needed)
            print_row(name, str(change.samples_needed), f"{found:.0%}")

    def speed(self) -> None:
        random = self.random(7)
        print_head("One call of `compare`", "Median processor time")
        for name, suite, n in (
            ("60 cards, 20 samples", [PILED] * 60, 20),
            ("One card, 1,000 samples piled at the ends", [PILED], 1000),
            ("One card, 1,000 samples spread evenly", [EVEN], 1000),
        ):
            times = []
            for _ in range(5):
                a, b = play(suite, n, random), play(suite, n, random)
                start = time.process_time()
                rounds(a, b)
                times.append(time.process_time() - start)
            print_row(name, f"{median(times) * 1000:.0f} ms")


def print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def print_head(*cells: str) -> None:
    print()
    print_row(*cells)
    print("|---" * len(cells) + "|")


def main() -> int:
    parts = ("intervals", "alarms", "rankings", "drops", "cases", "advice", "speed")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--trials", type=int, default=1000, help="slower figures use a fraction")
    parser.add_argument("--only", choices=parts)
    options = parser.parse_args()
    if options.trials < 20 or options.seed < 0:
        parser.error("--trials must be at least 20, and --seed at least 0")
    simulation = Simulation(options.seed, options.trials)
    for part in [options.only] if options.only else parts:
        getattr(simulation, part)()
    for name in simulation.misses:
        print(f"Outside its limit: {name}", file=sys.stderr)
    return 1 if simulation.misses else 0


if __name__ == "__main__":
    sys.exit(main())

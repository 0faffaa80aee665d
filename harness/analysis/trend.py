"""The suite's score over the rounds: as each was graded, and with all under one wording."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import pairwise
from statistics import fmean

from harness.analysis import setups
from harness.analysis.baseline import baseline_of
from harness.analysis.comparison import Comparison
from harness.analysis.pairing import prompt_changed
from harness.analysis.round_verdict import tested_among
from harness.analysis.slow_decline import Slide, find_slide
from harness.analysis.tally import Tally
from harness.grading.gradebook import Gradebook
from harness.grading.result import Result
from harness.records.number_format import figure
from harness.stats.intervals import Estimate, estimate
from harness.stats.scores import Scores

Row = dict[str, Result]
"""One card's results by round, oldest first."""

Grid = dict[str, Row]
"""Each card's row."""


@dataclass(frozen=True)
class Point:
    """The suite in one round.

    Attributes:
        round: The round's name.
        estimate: The mean to draw, or None where the round graded none of the cards.
        is_own: Whether that is the round's own score. If not, it is only for drawing a line.
        out_of: The most that it could be.
        carried: How many cards stand at the score of another round.
        tally: The round's own score, as its page gives it.
        break_before: What makes the round unlike the last: "new wording", "new prompt" or nothing.
        step: Its place in time, from 0. The rounds of a trial share one.
        trial: The trial that it is a variant in, or nothing. A variant is not joined by the line.
    """

    round: str
    estimate: Estimate | None
    is_own: bool
    out_of: float
    carried: int
    tally: Tally
    break_before: str
    step: int
    trial: str


class Trend:
    """How the scores went from round to round. Nothing is written.

    Args:
        book: The workspace's grades.
        cards: The cards to follow. The default is all.
        rounds: The rounds to follow. The default is all.

    Attributes:
        rounds: Each round's results, oldest first.
        history: The rounds that are steps in time, which the variants of a trial are not.
        trials: Each trial's rounds, by the trial's name.
        as_graded: The results by card and round, each under its own wording.
        reworded: Whether any card has more than one wording among these rounds.
        followed: The cards that the suite's score is the mean of.
    """

    def __init__(
        self, book: Gradebook, cards: Sequence[str] = (), rounds: Sequence[str] = ()
    ) -> None:
        self._book = book
        self._tally = cache(lambda *results: Tally(results))
        self._compare_among = cache(self._comparison)
        grid: Grid = {name: {} for name in cards or book.store.card_names()}
        self.rounds: dict[str, list[Result]] = {}
        for round in book.store.rounds():
            if rounds and round not in rounds:
                continue
            for result in book.results(round):
                if result.card.name in grid:
                    self.rounds.setdefault(round, []).append(result)
                    grid[result.card.name][round] = result
        self.as_graded = {name: row for name, row in grid.items() if row}
        self.reworded = any(
            len({each.wording.hash for each in row.values()}) > 1 for row in grid.values()
        )

        self.history: list[str] = []
        self.trials: dict[str, list[str]] = {}
        for round, results in self.rounds.items():
            if trial := setups.trial_of(results):
                self.trials.setdefault(trial, []).append(round)
            else:
                self.history.append(round)

        times = {name: len(self._scores(row)) for name, row in self.as_graded.items()}
        # A card that was graded once has no trend, and would only flatten that of the others.
        enough = min(2, max(times.values(), default=0))
        self.followed = [name for name, count in times.items() if count >= enough]

    @cached_property
    def levelled(self) -> Grid:
        """Every round of a card under the wording of its latest round, in memory."""
        grid: Grid = {}
        for name, row in self.as_graded.items():
            latest = [*row.values()][-1].wording
            for round, result in row.items():
                with self._book.noting_problems():
                    grid.setdefault(name, {})[round] = self._book.under(result, latest)
        return grid

    @cached_property
    def comparisons(self) -> dict[str, Comparison]:
        """Each round against its baseline among these rounds."""
        baselines = {round: self._baseline(round) for round in self.rounds}
        return {round: self._compare(base, round) for round, base in baselines.items() if base}

    @cached_property
    def overall(self) -> Comparison | None:
        """The last step against the first, where there are three or more."""
        if len(self.history) < 3:
            return None
        return self._compare(self.history[0], self.history[-1])

    @cached_property
    def slide(self) -> Slide | None:
        """A fall over several steps that none of them shows by itself, if there is one."""
        return find_slide(self.history, self.comparisons, self._compare_among)

    @cached_property
    def sentence(self) -> str:
        """Where the score stands. No figure in it is filled in from another round."""
        tallies = {round: self._tally(*results) for round, results in self.rounds.items()}
        scored = [round for round, tally in tallies.items() if tally.mean is not None]
        steps = [round for round in scored if round in self.history]
        if not scored:
            return "No round has a score yet."
        if not steps:
            return f"{', '.join(scored)} were tried side by side, so there is no trend yet."
        first, last = steps[0], steps[-1]
        if first == last:
            score = tallies[last].score
            return f"The score is {score} in {last}; a second round will start the trend."
        comparison = self._compare(first, last)
        if not comparison.compared:
            return f"{last} scores {tallies[last].score}, and cannot be compared with {first}."
        # Each round stands on its own lines, so that one which is pending lowers no other round.
        before = self._tally(*(card.earlier for card in comparison.cards.values()))
        after = self._tally(*(card.result for card in comparison.cards.values()))
        start = before.score
        if before.out_of == after.out_of and before.open_lines == after.open_lines:
            start = figure(before.mean or 0)
        text = f"{last} scores {after.score}, against {start} in {first}"
        return f"{text}, on the cards that both have." if comparison.left_out else f"{text}."

    def points(self, grid: Grid) -> list[Point]:
        """The suite in each round of `as_graded` or of `levelled`.

        A card that a round lacks keeps its last score, or before that its first, so that adding
        or skipping a card does not move the line.
        """
        rows = {name: grid[name] for name in self.followed}
        scores = [by_round for by_round in map(self._scores, rows.values()) if by_round]
        standing = [self._first(by_round) for by_round in scores]
        breaks = _breaks(list(rows.values()))
        steps: dict[str, int] = {}
        points = []
        for round, results in self.rounds.items():
            trial = setups.trial_of(results)
            cards = [each.get(round, last) for each, last in zip(scores, standing, strict=True)]
            if not trial:  # A variant was only tried, so no later round inherits its scores.
                standing = cards
            carried = sum(round not in by_round for by_round in scores)
            tally = self._tally(*(row[round] for row in grid.values() if round in row))
            is_own = not carried and len(cards) == len(tally.cards)
            filled_in = estimate(cards) if carried < len(scores) and not is_own else None
            point = Point(
                round=round,
                estimate=tally.estimate if is_own else filled_in,
                is_own=is_own,
                out_of=fmean([card.out_of for card in cards] or [1]),
                carried=carried,
                tally=tally,
                break_before=breaks.get(round, ""),
                step=steps.setdefault(trial or round, len(steps)),
                trial=trial,
            )
            points.append(point)
        return points

    def _scores(self, row: Row) -> dict[str, Scores]:
        """A card's scores in each round that has some, on the lines decided in that round."""
        return {round: card for round, result in row.items() for card in self._tally(result).cards}

    def _first(self, by_round: dict[str, Scores]) -> Scores:
        """A card's scores in its first step, or failing that in its first variant."""
        steps = [round for round in by_round if round in self.history]
        return by_round[(steps or list(by_round))[0]]

    def _baseline(self, round: str) -> str | None:
        cards = [result.card.name for result in self.rounds[round]]
        return baseline_of(self._book, round, list(self.rounds), cards)

    def _compare(self, a: str, b: str) -> Comparison:
        """What `verdict_between` gives, on the cards that are followed."""
        return self._compare_among(a, b, tested_among(self._book, a, b))

    def _comparison(self, a: str, b: str, among: int) -> Comparison:
        before, after = self.rounds[a], self.rounds[b]
        return Comparison(self._book, a, b, before, after, afresh=True, among=among)


def _breaks(rows: list[Row]) -> dict[str, str]:
    breaks: dict[str, str] = {}
    for row in rows:
        for old, new in pairwise(row.values()):
            if old.wording.hash != new.wording.hash:
                breaks[new.round] = "new wording"
            elif prompt_changed(old, new):
                breaks.setdefault(new.round, "new prompt")
    return breaks

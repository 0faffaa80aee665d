"""The suite's score over the rounds: as each was graded, and with all under one wording."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from statistics import fmean

from harness.analysis.comparison import Comparison, prompt_changed
from harness.analysis.statistics import Estimate, Scores, estimate
from harness.analysis.tally import Tally, scores_of
from harness.grading.gradebook import Gradebook
from harness.grading.result import Result

Grid = dict[str, dict[str, Result]]
"""Results by card and then by round, oldest first."""


@dataclass(frozen=True)
class Point:
    """The suite in one round. `break_before` names what makes the round unlike the last."""

    round: str
    estimate: Estimate | None  # None where the round graded none of the cards
    out_of: float
    carried: int  # cards that stand at the score of another round
    tally: Tally
    break_before: str


class Trend:
    """The rounds of `cards`, or of all cards."""

    def __init__(self, book: Gradebook, cards: Sequence[str] = ()) -> None:
        self._book = book
        grid: Grid = {name: {} for name in cards or book.store.card_names()}
        rounds = {
            round: [result for result in book.results(round) if result.card.name in grid]
            for round in book.store.rounds()
        }
        self.rounds = {round: results for round, results in rounds.items() if results}
        for round, results in self.rounds.items():
            for result in results:
                grid[result.card.name][round] = result
        self.as_graded = {name: row for name, row in grid.items() if row}
        self.reworded = any(len({r.wording.hash for r in x.values()}) > 1 for x in grid.values())
        times = {
            name: sum(bool(scores_of(result).values) for result in row.values())
            for name, row in self.as_graded.items()
        }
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
        """Each round against the latest earlier one that shares a card with it."""
        found, earlier = {}, list[str]()
        for round, results in self.rounds.items():
            rows = [self.as_graded[result.card.name] for result in results]
            if last := next((r for r in reversed(earlier) if any(r in row for row in rows)), None):
                found[round] = Comparison(self._book, last, round, self.rounds[last], results)
            earlier.append(round)
        return found

    @cached_property
    def overall(self) -> Comparison | None:
        """The last round against the first, which shows a slide too slow for any one step."""
        if len(self.rounds) < 3:
            return None
        (a, before), *_, (b, after) = self.rounds.items()
        return Comparison(self._book, a, b, before, after)

    def points(self, grid: Grid) -> list[Point]:
        """A card that a round lacks keeps its last score, or before that its first."""
        rows = [grid[name] for name in self.followed]
        every = ({round: scores_of(result) for round, result in row.items()} for row in rows)
        scores = [*filter(None, ({r: s for r, s in row.items() if s.values} for row in every))]
        standing: list[Scores] = [next(iter(row.values())) for row in scores]
        breaks = _breaks(rows)
        points = []
        for round in self.rounds:
            standing = [row.get(round, last) for row, last in zip(scores, standing, strict=True)]
            carried = sum(round not in row for row in scores)
            found = estimate(standing) if carried < len(scores) else None
            out_of = fmean([card.out_of for card in standing] or [1])
            tally = Tally([row[round] for row in rows if round in row])
            points.append(Point(round, found, out_of, carried, tally, breaks.get(round, "")))
        return points


def _breaks(rows: list[dict[str, Result]]) -> dict[str, str]:
    breaks: dict[str, str] = {}
    for old, new in (pair for row in rows for pair in pairwise(row.values())):
        if old.wording.hash != new.wording.hash:
            breaks[new.round] = "new wording"
        elif prompt_changed(old, new):
            breaks.setdefault(new.round, "new prompt")
    return breaks

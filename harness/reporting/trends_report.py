"""The report on all rounds. It never shows thinking or a system prompt."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain, pairwise
from math import nan
from pathlib import Path
from statistics import fmean, median, quantiles
from typing import Any

from pandas import DataFrame

from harness.analysis import frames, setups
from harness.analysis.check_rates import SOURCE_TITLES, CheckRate, check_rates
from harness.analysis.comparison import Comparison
from harness.analysis.comparison_text import named
from harness.analysis.redaction import PrivateBook
from harness.analysis.rubric_text import demand, rewording
from harness.analysis.tally import LineTally, Tally, line_tallies
from harness.analysis.trend import Grid, Point, Trend
from harness.errors import InputError
from harness.grading.accuracy import agreement
from harness.grading.gradebook import Gradebook
from harness.grading.result import Result
from harness.records.cards.rubric import Line
from harness.records.number_format import counted, figure, scale
from harness.reporting import charts
from harness.reporting.card_score import CardScore
from harness.reporting.explanations import Cause, CheckCause, check_causes, clear_causes
from harness.reporting.html import Section, piece
from harness.reporting.notices import Notices
from harness.reporting.transcripts import usual_miss

_MOST_CAUSES = 16
_MOST_FINDINGS = 3  # The opening tells of this many clear steps, and as many checks.
_MOST_CHECK_CHARTS = 5


class TrendsReport:
    """The sections and frames of the trends. Nothing is written to a worksheet.

    Args:
        book: The workspace's grades.
        cards: The cards to follow. The default is all.
        rounds: The rounds to follow. The default is all.
        private: Leave out tool arguments, tool results and attached text too.
    """

    def __init__(
        self,
        book: Gradebook,
        cards: Sequence[str] = (),
        rounds: Sequence[str] = (),
        *,
        private: bool = False,
    ) -> None:
        self._private = private
        self._book = book = PrivateBook(book, keep_inputs=not private)
        self._chosen_rounds = rounds
        self._trend = Trend(book, [book.store.card(name).name for name in cards], rounds)
        self._cards = [*self._trend.as_graded] if cards else book.store.card_names()
        self._rounds = self._trend.rounds
        self._results = [result for results in self._rounds.values() for result in results]

    def __repr__(self) -> str:
        return f"<TrendsReport: {self._trend.sentence}>"

    def _repr_html_(self) -> tuple[str, dict[str, Any]]:
        return self.summary()._repr_html_()

    def only(self, *cards: str) -> "TrendsReport":
        """The same report on some of the cards."""
        return TrendsReport(self._book, cards, self._chosen_rounds, private=self._private)

    # Frames. Those of cards and lines grade every round under each card's latest wording.

    def score_frames(self) -> dict[str, DataFrame]:
        """By title, the rounds' means: as graded, and with the latest rubrics if one changed."""
        return {title: frame.copy() for title, frame in self._series.items()}

    def check_frames(self) -> dict[str, DataFrame]:
        """By title, each round's percentage for the source checks, and for others that moved."""
        rows = self._trend.levelled.values()
        by_round = [
            check_rates(row[round] for row in rows if round in row) for round in self._rounds
        ]
        found: dict[str, DataFrame] = {}
        for name in dict.fromkeys([*SOURCE_TITLES, *(cause.name for cause in self._checks)]):
            pairs = zip(self._rounds, by_round, strict=True)
            rates = {round: each[name] for round, each in pairs if name in each}
            if len(rates) > 1 and len(found) < _MOST_CHECK_CHARTS:
                found[[*rates.values()][-1].title] = self._check_frame(name, rates)
        return found

    def _check_frame(self, name: str, rates: dict[str, CheckRate]) -> DataFrame:
        verdicts = {cause.b: cause.verdict for cause in self._checks if cause.name == name}
        cards = [set(rate.cards) for rate in rates.values()]
        columns = {
            "round": list(rates),
            "trial": [setups.trial_of(self._rounds[round]) or None for round in rates],
            "mean": [100 * rate.share for rate in rates.values()],
            "text": [rate.percent for rate in rates.values()],
            "break_before": ["", *("" if a == b else "other cards" for a, b in pairwise(cards))],
            "verdict": [*map(verdicts.get, rates)],
        }
        return DataFrame(columns).assign(low=nan, high=nan, out_of=100)

    def card_frame(self) -> DataFrame:
        """A row for each card in each round, with the verdict on its change."""
        return frames.card_scores(self._levelled, self._trend.comparisons.values())

    def line_frame(self) -> DataFrame:
        """A row for each line of each card in each round, with the verdict on its change."""
        return frames.line_scores(self._levelled, self._trend.comparisons.values())

    @property
    def _levelled(self) -> list[Result]:
        return [result for row in self._trend.levelled.values() for result in row.values()]

    @cached_property
    def _series(self) -> dict[str, DataFrame]:
        trend = self._trend
        grids = {"As graded": trend.as_graded} if self._rounds else {}
        if trend.reworded:
            grids["With the latest rubrics"] = trend.levelled
        return {title: self._points(grid) for title, grid in grids.items()}

    def _points(self, grid: Grid) -> DataFrame:
        """The frame of a series, with the `text` to print at each point."""
        points = self._trend.points(grid)
        top = max(point.out_of for point in points)
        return frames.points(self._trend, grid).assign(text=[_text(each, top) for each in points])

    # Sections

    def summary(self) -> Section:
        """Where the score stands, which changes were real, and on which cards."""
        trend = self._trend
        slide = trend.slide.sentence if trend.slide else ""
        samples = sum(len(result.grades) for result in self._results)
        about = {"title": "Trends", "summary": trend.sentence, "slide": slide, "samples": samples}
        clear = [step for step in self._steps if step.verdict in ("better", "worse")]
        clear.sort(key=lambda step: -abs(step.change.difference if step.change else 0))
        largest = clear[:_MOST_FINDINGS]
        html = piece(
            "trends.summary",
            trend=trend,
            models=self._models,
            largest=largest,
            checks=self._checks[:_MOST_FINDINGS],
            moved=self._causes[:_MOST_CAUSES],
            other_causes=dict.fromkeys(each for step in largest for each in step.causes),
            notices=Notices(self._book, self._results),
        )
        return Section(html, about)

    @property
    def _steps(self) -> list[Comparison]:
        """Each step in time against its baseline, the latest first."""
        found = (self._trend.comparisons.get(round) for round in reversed(self._trend.history))
        return [comparison for comparison in found if comparison and comparison.compared]

    @cached_property
    def _checks(self) -> list[CheckCause]:
        """The checks that clearly moved in a step: those of sources first, and then by size."""
        found = [cause for step in self._steps for cause in check_causes(step)]
        return sorted(found, key=lambda cause: (cause.name not in SOURCE_TITLES, -cause.size))

    @cached_property
    def _causes(self) -> list[Cause]:
        """The cards that clearly moved in a step or in a slow slide, from the largest change."""
        found = [cause for step in self._steps for cause in clear_causes(step)]
        if slide := self._trend.slide:
            found += [
                cause for cause in clear_causes(slide.comparison) if cause.name in slide.cards
            ]
        return sorted(found, key=lambda cause: -cause.size)

    @cached_property
    def _models(self) -> list[str]:
        return [*dict.fromkeys(setups.facts(results)["Model"] for results in self._rounds.values())]

    def moved(self) -> Section:
        """The checks and the cards that clearly moved, each with the answers that show it."""
        shown, beyond = self._causes[:_MOST_CAUSES], self._causes[_MOST_CAUSES:]
        return Section(piece("trends.moved", self._checks[:_MOST_FINDINGS], shown, len(beyond)))

    def caption(self) -> Section:
        """What the trend's chart shows and leaves out."""
        if not self._series:
            return Section("")
        trend = self._trend
        drawn = [points.dropna(subset="mean") for points in self._series.values()]
        html = piece(
            "trends.caption",
            subject=self._subject,
            hollow=any((points["text"] == "").any() for points in drawn),
            once=[name for name in trend.as_graded if name not in trend.followed],
            open_lines=named([*Tally(self._results).open_lines]),
        )
        return Section(html)

    @property
    def _subject(self) -> str:
        names = self._trend.followed
        return names[0] if len(names) == 1 else counted(len(names), "card")

    def save_chart(self, path: str | Path) -> Path:
        """Write the chart as an image, of the kind that the name's ending says."""
        if not self._series:
            raise InputError("there are no rounds to chart; record one with `harness run`.")
        models = ", ".join(self._models)
        caption = f"Mean score on {self._subject}, with 95% intervals. Model: {models}."
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        charts.save_trends(self._series, caption, Path(path))
        return Path(path)

    def rounds(self) -> Section:
        """Each round's note, what changed in its set-up and rubric, and the verdict on it."""
        trend = self._trend
        labels = {round: setups.label_of(results) for round, results in self._rounds.items()}
        pairs = (pair for row in trend.as_graded.values() for pair in pairwise(row.values()))
        rewordings = [found for old, new in pairs if (found := rewording(old, new))]
        points = trend.points(trend.as_graded)
        return Section(piece("trends.rounds", points, labels, trend.comparisons, rewordings))

    def cards(self) -> Section:
        """A table of each card's mean in each round, as graded."""
        rows = [
            (name, {round: CardScore(result) for round, result in row.items()})
            for name, row in self._trend.as_graded.items()
        ]
        return Section(piece("trends.cards", list(self._rounds), rows))

    @cached_property
    def _lines(self) -> dict[tuple[str, Line], dict[str, LineTally]]:
        """For each card and line, its tallies by round, under one wording."""
        found: dict[tuple[str, Line], dict[str, LineTally]] = {}
        for result in self._levelled:
            for tally in line_tallies(result).values():
                found.setdefault((result.card.name, tally.line), {})[result.round] = tally
        return found

    def lines(self) -> Section:
        """A table of how often each line was met in each round, the costliest first."""
        rows = [
            (f"{name}: {demand(line)}", row)
            for (name, line), row in self._lines.items()
            if any(tally.lost or tally.pending for tally in row.values())
        ]
        rows.sort(key=lambda row: -_cost(row[1].values()))
        return Section(piece("trends.lines", list(self._rounds), rows))

    def failures(self, limit: int = 8) -> Section:
        """The lines that cost the score most, each with its latest example; flags and errors."""
        lost = {key: _cost(row.values()) for key, row in self._lines.items()}
        worst = []
        for name, line in sorted(filter(lost.get, lost), key=lambda key: -lost[key])[:limit]:
            rounds = self._lines[name, line]
            latest = [round for round, tally in rounds.items() if tally.cost][-1]
            miss = usual_miss(self._trend.levelled[name][latest], line.id)
            worst.append((lost[name, line] / sum(lost.values()), list(rounds.values()), miss))
        others: dict[str, Counter[str]] = {}
        for result in self._results:
            for sample in result.transcript.samples:
                for kind in (*sample.flags, "a server error") if sample.error else sample.flags:
                    others.setdefault(kind, Counter())[result.round] += 1
        return Section(piece("trends.failures", worst, others, agreement(self._results)))

    def costs(self) -> Section:
        """Latency and tokens for a sample in each round."""
        rows: dict[str, dict[str, str]] = {}
        for round, results in self._rounds.items():
            for what, text in _costs(results).items():
                rows.setdefault(what, {})[round] = text
        return Section(piece("trends.costs", list(self._rounds), rows))

    def coverage(self) -> Section:
        """The cards by domain and difficulty, with their latest scores."""
        cells: dict[str, dict[str, list[Result | None]]] = {}
        for name in self._cards:
            with self._book.noting_problems():
                facts = self._book.card(name).facts
                row = cells.setdefault(facts.get("domain", "not given").lower(), {})
                latest = [None, *self._trend.as_graded.get(name, {}).values()][-1]
                row.setdefault(facts.get("difficulty", "not given").lower(), []).append(latest)
        levels = dict.fromkeys(chain(("easy", "medium", "hard"), *cells.values()))
        grid = {
            domain: {k: (len(cell), Tally(list(filter(None, cell)))) for k, cell in row.items()}
            for domain, row in sorted(cells.items())
        }
        return Section(piece("trends.coverage", list(levels), grid))


def _cost(rounds: Iterable[LineTally]) -> float:
    """What a line takes from its card's mean in an average round, whatever the samples' number."""
    return fmean([tally.cost for tally in rounds if tally.points] or [0])


def _text(point: Point, top: float) -> str:
    """A round's own score, with its scale where that is not the whole chart's."""
    if not point.is_own or point.tally.mean is None:
        return ""
    is_whole = scale(point.out_of) == scale(top)
    return figure(point.tally.mean) + ("" if is_whole else f"/{scale(point.out_of)}")


def _costs(results: Sequence[Result]) -> dict[str, str]:
    """The median seconds and tokens and the 90th percentile of the seconds, where recorded."""
    samples = [s for result in results for s in result.transcript.samples if not s.error]
    seconds, read, written = (
        [value for sample in samples if (value := getattr(sample, key)) is not None]
        for key in ("seconds", "prompt_tokens", "completion_tokens")
    )
    slow = quantiles(seconds, n=10, method="inclusive")[-1:] if seconds[1:] else seconds
    times = {"Seconds": seconds, "Seconds, slowest tenth": slow}
    tokens = {"Tokens in": read, "Tokens out": written}
    found = {what: figure(median(values)) for what, values in times.items() if values}
    return found | {what: f"{median(values):,.0f}" for what, values in tokens.items() if values}

"""The report on all rounds. It never shows thinking or a system prompt."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import chain
from pathlib import Path
from statistics import median, quantiles
from typing import Any

from harness.analysis import setups
from harness.analysis.tally import LineTally, Tally, line_tallies
from harness.analysis.trend import Point, Trend
from harness.errors import InputError
from harness.grading.gradebook import Gradebook
from harness.grading.result import Result, agreement
from harness.records.figures import counted
from harness.reporting import charts
from harness.reporting.html import Section, piece, without_folders
from harness.reporting.round_report import from_small_model
from harness.reporting.transcripts import usual_miss


class TrendsReport:
    """Each method is a section that a notebook cell shows. Nothing is written to a worksheet."""

    def __init__(self, book: Gradebook, cards: Sequence[str] = ()) -> None:
        self._book = book
        self._trend = Trend(book, cards)
        self._rounds = self._trend.rounds
        self._results = [result for results in self._rounds.values() for result in results]

    def __repr__(self) -> str:
        return f"<TrendsReport: {self._trend.sentence}>"

    def _repr_html_(self) -> tuple[str, dict[str, Any]]:
        return self.chart()._repr_html_()

    def only(self, *cards: str) -> "TrendsReport":
        """The same report on some of the cards."""
        return TrendsReport(self._book, [self._book.store.card(name).name for name in cards])

    @cached_property
    def _series(self) -> dict[str, list[Point]]:
        trend = self._trend
        series = {"As graded": trend.points(trend.as_graded)} if self._rounds else {}
        if trend.reworded:
            names = {[*trend.as_graded[name].values()][-1].wording.id for name in trend.followed}
            title = f"All under the wording “{names.pop()}”" if len(names) == 1 else None
            series[title or "All under the latest wordings"] = trend.points(trend.levelled)
        return series

    @property
    def _subject(self) -> str:
        names = self._trend.followed
        return names[0] if len(names) == 1 else counted(len(names), "card")

    def summary(self) -> Section:
        """Where the score stands, and how many changes were real."""
        about = {"title": "Trends", "summary": self._trend.sentence}
        html = piece(
            "trends.summary",
            sentence=self._trend.sentence,
            trend=self._trend,
            tally=Tally(self._results),
            small=[round for round, results in self._rounds.items() if from_small_model(results)],
            problems=[without_folders(p, self._book.store.root) for p in self._book.problems],
        )
        return Section(html, about)

    def chart(self) -> Section:
        """The score with its interval: as graded, and under one wording if that has changed."""
        wide = 10.4 / max(1, len(self._series))
        images = [
            (title, points, [charts.as_image(points, width) for width in (wide, 3.7)])
            for title, points in self._series.items()
        ]
        carried = any(p.carried and p.estimate for ps in self._series.values() for p in ps)
        once = [name for name in self._trend.as_graded if name not in self._trend.followed]
        return Section(piece("trends.chart", images, self._subject, carried, once))

    def save_chart(self, path: str | Path) -> Path:
        """Write the chart as an image, of the kind that the name's ending says."""
        if not self._series:
            raise InputError("there are no rounds to chart; record one with `harness run`.")
        models = dict.fromkeys(setups.facts(results)["Model"] for results in self._rounds.values())
        caption = f"Mean score on {self._subject}, with 95% intervals. Model: {', '.join(models)}."
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        charts.save(self._series, caption, Path(path))
        return Path(path)

    def rounds(self) -> Section:
        """Each round's note, what changed in its set-up, and the verdict on it."""
        points = next(iter(self._series.values()), [])
        notes = {round: setups.note_of(results) for round, results in self._rounds.items()}
        return Section(piece("trends.rounds", points, notes, self._trend.comparisons))

    def cards(self) -> Section:
        """A heat map of each card's mean in each round, as graded."""
        grid = {
            name: {round: (Tally([result]), result.wording) for round, result in row.items()}
            for name, row in self._trend.as_graded.items()
        }
        return Section(piece("trends.cards", list(self._rounds), grid))

    @cached_property
    def _lines(self) -> dict[str, dict[str, dict[str, LineTally]]]:
        """Tallies by card, line and round, under one wording."""
        cards: dict[str, dict[str, dict[str, LineTally]]] = {}
        for name, row in self._trend.levelled.items():
            for round, result in row.items():
                for line, tally in line_tallies(result).items():
                    cards.setdefault(name, {}).setdefault(line, {})[round] = tally
        return cards

    def lines(self) -> Section:
        """A heat map of how often each line was met in each round, under one wording."""
        return Section(piece("trends.lines", list(self._rounds), self._lines))

    def failures(self, limit: int = 8) -> Section:
        """The lines that cost the most points, each with its latest example; flags and errors."""
        lost = {
            (name, line): sum(tally.lost for tally in rounds.values())
            for name, lines in self._lines.items()
            for line, rounds in lines.items()
        }
        worst = []
        for name, line in sorted(filter(lost.get, lost), key=lambda key: -lost[key])[:limit]:
            rounds = self._lines[name][line]
            latest = [round for round, tally in rounds.items() if tally.lost][-1]
            miss = usual_miss(self._trend.levelled[name][latest], line, private=True)
            worst.append((lost[name, line] / sum(lost.values()), list(rounds.values()), miss))
        others: dict[str, Counter[str]] = {}
        for result in self._results:
            for sample in result.transcript.samples:
                for kind in (*sample.flags, *["a server error"] * bool(sample.error)):
                    others.setdefault(kind, Counter())[result.round] += 1
        return Section(piece("trends.failures", worst, others, agreement(self._results)))

    def costs(self) -> Section:
        """Latency and tokens for a sample in each round."""
        rows = {round: _costs(results) for round, results in self._rounds.items()}
        return Section(piece("trends.costs", {r: row for r, row in rows.items() if any(row)}))

    def coverage(self) -> Section:
        """The cards by domain and difficulty, with their latest scores."""
        cells: dict[str, dict[str, list[Result | None]]] = {}
        for name in self._book.store.card_names():
            with self._book.noting_problems():
                facts = self._book.store.card(name).facts
                row = cells.setdefault(facts.get("domain", "not given").lower(), {})
                latest = [None, *self._trend.as_graded.get(name, {}).values()][-1]
                row.setdefault(facts.get("difficulty", "not given").lower(), []).append(latest)
        levels = dict.fromkeys(chain(("easy", "medium", "hard"), *cells.values()))
        grid = {
            domain: {k: (len(cell), Tally(list(filter(None, cell)))) for k, cell in row.items()}
            for domain, row in sorted(cells.items())
        }
        return Section(piece("trends.coverage", list(levels), grid))


def _costs(results: Sequence[Result]) -> list[float | None]:
    """The median and 90th percentile of the seconds, and the median tokens in and out."""
    samples = [s for result in results for s in result.transcript.samples if not s.error]
    seconds, read, written = (
        [value for sample in samples if (value := getattr(sample, key)) is not None]
        for key in ("seconds", "prompt_tokens", "completion_tokens")
    )
    slow = quantiles(seconds, n=10, method="inclusive")[-1:] if seconds[1:] else seconds
    return [median(values) if values else None for values in (seconds, slow, read, written)]

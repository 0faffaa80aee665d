"""Workspace: the one object that commands and notebooks use.

Running, analysis and reporting are imported on first use, so that each command starts quickly.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from harness import console
from harness.errors import InputError
from harness.grading import intake
from harness.grading.gradebook import Gradebook, Scored
from harness.grading.result import Result
from harness.records.cards.card import Card
from harness.records.imports.reader import read_samples
from harness.records.scaffold import make_workspace
from harness.records.settings import Settings, checked, read_settings
from harness.records.store import Store, round_name
from harness.records.transcripts.sample import Sample
from harness.records.worksheets.grade import Grade

if TYPE_CHECKING:
    from pandas import DataFrame

    from harness.analysis.comparison import Comparison
    from harness.reporting.round_report import RoundReport
    from harness.reporting.trends_report import TrendsReport


@dataclass(frozen=True)
class Run:
    """A recorded and scored round. `failed` counts its samples that stand as errors."""

    round: str
    results: list[Result]
    failed: int


class Workspace:
    """The folder with `rounds/` that holds `folder`.

    Keyword arguments are settings, named as in harness.toml, which they beat. `say` hears of
    progress and warnings.
    """

    def __init__(
        self,
        folder: str | Path = ".",
        *,
        say: Callable[[str], None] = console.say,
        **settings: Any,
    ) -> None:
        self._store = Store.find(Path(folder).expanduser())
        self._say = say
        self.root = self._store.root
        self.settings = _with(read_settings(self.root / "harness.toml"), settings)
        self.book = Gradebook(self._store, self.settings, say)
        if "IPython" in sys.modules and sys.modules["IPython"].get_ipython():
            from harness.reporting.display import install

            install()

    def __repr__(self) -> str:
        rounds = ", ".join(self.round_names()) or "none"
        return f"<Workspace: {len(self._store.card_names())} cards; rounds {rounds}>"

    @classmethod
    def create(cls, folder: str | Path, *, examples: bool = False) -> Self:
        """Make a workspace with the bundled cards and notebooks. Existing files are kept."""
        make_workspace(Path(folder).expanduser(), examples)
        return cls(folder)

    @property
    def problems(self) -> list[str]:
        """What was wrong with each file that has been left out so far."""
        return self.book.problems

    def card(self, name: str) -> Card:
        return self._store.card(name)

    def cards(self) -> list[Card]:
        found = []
        for name in self._store.card_names():
            with self.book.noting_problems():
                found.append(self.card(name))
        return found

    def round_names(self) -> list[str]:
        return self._store.rounds()

    def results(self, *rounds: str) -> list[Result]:
        """Each card's grades in the rounds, or in all. This writes nothing."""
        return [result for round in self._rounds(rounds) for result in self.book.results(round)]

    def grades(self, *rounds: str) -> list[Grade]:
        return [grade for result in self.results(*rounds) for grade in result.grades]

    def run(
        self,
        *cards: str,
        round: str | None = None,
        at: str | list[str] | None = None,
        fail_tools: str | list[str] | None = None,
        note: str = "",
        **settings: Any,
    ) -> Run:
        """Ask the cards, or all of them, and score the round. An existing `round` is resumed."""
        from harness.running.runner import run_round

        chosen = list({card.name: card for card in map(self.card, cards)}.values())
        faults = [p for card in chosen or self.cards() for p in self.book.scorer.problems(card)]
        if faults and chosen:
            raise InputError("\n".join(faults))
        for fault in faults:
            self._say(fault)
        with console.progress("Asking", "sample") as progress:
            outcome = run_round(
                self._store,
                chosen or None,
                _with(self.settings, settings),
                round=None if round is None else round_name(round),
                at=_listed(at),
                fail_tools=_listed(fail_tools),
                note=note,
                plugins=self.book.plugins,
                say=self._say,
                progress=progress,
            )
        self.book.score(outcome.round)
        results = [self._judged(result) for result in self.book.results(outcome.round)]
        return Run(outcome.round, results, outcome.failed)

    def score(
        self,
        *rounds: str,
        card: str | None = None,
        wording: str | None = None,
        reason: str | None = None,
    ) -> list[Scored]:
        """Grade what is new and find what would now differ. Only a `reason` changes a grade."""
        if reason is not None and not reason.strip():
            raise InputError("the reason is empty; say in a few words why grades should change.")
        scored = []
        for name, round in self._to_score(rounds, card, wording):
            with self.book.noting_problems():
                adopted = self.card(name).wording(wording) if wording else None
                done = self.book.score_card(name, round, reason, adopted)
                scored.append(replace(done, result=self._judged(done.result, again=bool(reason))))
        return scored

    def _to_score(
        self, rounds: tuple[str, ...], card: str | None, wording: str | None
    ) -> Iterator[tuple[str, str]]:
        cards = [self.card(card)] if card else self.cards()
        if wording:
            having = [c for c in cards if wording.lower() in (w.id.lower() for w in c.wordings)]
            if not having:
                known = ", ".join(dict.fromkeys(w.id for c in cards for w in c.wordings))
                raise InputError(f"there is no wording {wording!r}; choose among {known}.")
            cards = having
        names = {card.name for card in cards}
        for round in self._rounds(rounds):
            yield from ((name, round) for name in self._store.cards_in(round) if name in names)

    def _judged(self, result: Result, again: bool = False) -> Result:
        if not self.settings.judge_model:
            return result
        from harness.grading.judge import judge_pending

        with console.progress(f"Judging {result.card.name}", "line") as progress:
            return judge_pending(self.book, result, again, progress)

    def grade(
        self,
        file: str | Path,
        card: str,
        *,
        wording: str | None = None,
        timezone: str | None = None,
        system: str | None = None,
    ) -> list[Grade]:
        """Grade any file that `import_file` reads, and store nothing."""
        found, samples = self._read(Path(file), card, timezone, system)
        chosen = found.wording(wording) if wording else None
        result = intake.grade_samples(self.book, found, samples, chosen, Path(file))
        for remark in result.remarks:
            self._say(remark)
        return list(result.grades)

    def import_file(
        self,
        file: str | Path,
        card: str,
        round: str,
        *,
        wording: str | None = None,
        timezone: str | None = None,
        system: str | None = None,
        note: str = "",
    ) -> Scored:
        """Add the samples in JSON Lines, a result.txt or an Open WebUI export, and score them."""
        found, samples = self._read(Path(file), card, timezone, system)
        chosen = found.wording(wording) if wording else None
        done = intake.add_samples(
            self.book, found, round_name(round), samples, chosen, Path(file), note
        )
        return replace(done, result=self._judged(done.result))

    def _read(
        self, file: Path, name: str, timezone: str | None, system: str | None
    ) -> tuple[Card, list[Sample]]:
        card, timezone = self.card(name), timezone or self.settings.timezone
        return card, read_samples(file, card, timezone=timezone, system=system, say=self._say)

    def override(
        self,
        card: str,
        round: str,
        line: str,
        points: float,
        *,
        reason: str,
        sample: str | None = None,
    ) -> Grade:
        """Set a person's points on a line. They survive every re-score."""
        name, round = self.card(card).name, self._store.existing_round(round)
        return self.book.override(name, round, line, points, reason, sample)

    def agreement(self) -> dict[str, tuple[int, int]]:
        """For "check" and "judge": the lines on which a person agreed, and all that they marked."""
        return self.book.agreement()

    def check(self) -> list[str]:
        """What to mend in the cards, the stored rounds, the settings and the server."""
        from harness.running.runner import check_server

        book = Gradebook(self._store, self.settings, lambda _: None)
        found: list[str] = []
        for name in self._store.card_names():
            with book.noting_problems():
                card = self.card(name)
                found += [problem for wording in card.wordings for problem in wording.problems]
                found += book.scorer.problems(card)
        for round in self.round_names():
            book.results(round)
        with book.noting_problems():
            found += check_server(self.settings, self._say, book.plugins)
        return list(dict.fromkeys([*found, *book.problems]))

    def samples(self, *rounds: str) -> DataFrame:
        """One row for each sample."""
        from harness.analysis import frames

        return frames.samples(self.book, self._rounds(rounds))

    def lines(self, *rounds: str) -> DataFrame:
        """One row for each line of each sample."""
        from harness.analysis import frames

        return frames.lines(self.book, self._rounds(rounds))

    def rounds(self) -> DataFrame:
        """The rounds, with their means and set-ups."""
        from harness.analysis import frames

        return frames.rounds(self.book)

    def compare(self, a: str, b: str) -> Comparison:
        """Whether round `b` is really better or worse than round `a`."""
        from harness.analysis.comparison import compare_rounds

        return compare_rounds(self.book, *map(self._store.existing_round, (a, b)))

    def round_report(self, round: str | None = None, *, private: bool = False) -> RoundReport:
        """The sections of a round's report, once what is ungraded is scored. None is the latest."""
        from harness.reporting.round_report import RoundReport

        round = self._store.existing_round(round)
        self.book.score(round)
        return RoundReport(self.book, round, private=private)

    def trends(self) -> TrendsReport:
        """The sections of the trends report."""
        from harness.reporting.trends_report import TrendsReport

        return TrendsReport(self.book)

    def review(self, round: str | None = None) -> Any:
        """A widget that steps through the pending and unsure lines, and stores your points."""
        from harness.reporting.review.queue import review_queue

        return review_queue(self.book, round and self._store.existing_round(round))

    def report(self, *rounds: str, private: bool = False, force: bool = False) -> list[Path]:
        """Write the HTML reports of the rounds, or of all, with the trends and the index."""
        from harness.reporting.render import render_reports

        chosen = self._rounds(rounds) if rounds else []
        with console.progress("Rendering", "report") as progress:
            return render_reports(
                self.book, chosen, private=private, force=force, say=self._say, progress=progress
            )

    def render(self, notebook: str | Path, parameters: Mapping[str, str] | None = None) -> Path:
        """Run a notebook of your own, and write it to reports/ as HTML."""
        from harness.reporting.render import render_notebook

        return render_notebook(self.book, Path(notebook), dict(parameters or {}), say=self._say)

    def _rounds(self, rounds: tuple[str, ...]) -> list[str]:
        return list(dict.fromkeys(map(self._store.existing_round, rounds))) or self.round_names()


def _with(settings: Settings, given: Mapping[str, Any]) -> Settings:
    return replace(settings, **{k: checked(k, v) for k, v in given.items() if v is not None})


def _listed(value: str | list[str] | None) -> tuple[str, ...]:
    return (value,) if isinstance(value, str) else tuple(value or ())

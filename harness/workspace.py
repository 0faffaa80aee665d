"""Workspace: the one object that commands and notebooks use.

Running, analysis and reporting are imported on first use, so that each command starts quickly.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, overload

from harness import console
from harness.backends.kinds import BACKENDS
from harness.errors import HarnessError, InputError
from harness.grading import imported_samples, marking
from harness.grading.gradebook import Gradebook, Scored
from harness.grading.result import Result
from harness.grading.standings import Standing, score_changed
from harness.importing.chats.reader import read_samples
from harness.records import renaming, trials
from harness.records.baselines import choose_baseline
from harness.records.cards.card import Card
from harness.records.scaffold import make_workspace
from harness.records.settings import Settings, checked, read_settings, system_prompt
from harness.records.store import Store, round_name
from harness.records.transcripts.sample import Sample
from harness.records.worksheets.grade import Grade

if TYPE_CHECKING:
    from pandas import DataFrame

    from harness.analysis.comparison import Comparison
    from harness.analysis.ranking import Ranking
    from harness.binding.binder import Binding
    from harness.judge.agreement import Agreement
    from harness.reporting.compare_report import CompareReport
    from harness.reporting.round_report import RoundReport
    from harness.reporting.trends_report import TrendsReport
    from harness.running.preflight import Request
    from harness.running.runner import Outcome
    from harness.settling.settlement import Settlement

_ROUND_WORDS = ("latest", "previous")


@dataclass(frozen=True)
class Run:
    """What `Workspace.run` recorded and scored.

    Attributes:
        round: The round, or the last one of a trial.
        results: Each card's grades, in every round of the run.
        failed: How many samples stand as errors.
        rounds: Every round of the run: one, unless it was a trial.
        refused: For each round of a trial that could not be asked, why.
    """

    round: str
    results: list[Result]
    failed: int
    rounds: tuple[str, ...] = ()
    refused: dict[str, str] = field(default_factory=dict)


class Workspace:
    """A folder of cards and rounds.

    Wherever an existing round is named, `latest` stands for the last one, and `previous` for the
    baseline of that.

    Args:
        folder: The folder that has `rounds/`, or any folder below it.
        say: Hears of progress and warnings. The default prints them.
        **settings: Settings by their names in harness.toml, which they beat.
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
        self._given = _checked(settings)
        self.settings = replace(read_settings(self.root / "harness.toml", BACKENDS), **self._given)
        self.book = Gradebook(self._store, self.settings, say, self._given.get("timezone"))
        if begun := renaming.unfinished(self._store):
            say(begun.reminder)
        if "IPython" in sys.modules and sys.modules["IPython"].get_ipython():
            from harness.reporting.display import install

            install()

    def __repr__(self) -> str:
        rounds = ", ".join(self.round_names()) or "none"
        return f"<Workspace: {len(self._store.card_names())} cards; rounds {rounds}>"

    # The workspace itself

    @classmethod
    def create(
        cls, folder: str | Path, *, examples: bool = False, starter_cards: bool = False
    ) -> Self:
        """Make a workspace with the notebooks and the starter cards. Existing files are kept.

        Args:
            folder: A new folder, or one that has your own cards.
            examples: Add the example rounds too.
            starter_cards: Add the starter cards even where the folder has cards of its own.
        """
        make_workspace(Path(folder).expanduser(), examples, starter_cards)
        return cls(folder)

    @property
    def problems(self) -> list[str]:
        """What is wrong with each file that had to be left out."""
        return self.book.problems

    def card(self, name: str) -> Card:
        """The card in `rounds/<name>/card.md`."""
        return self._store.card(name)

    def cards(self) -> list[Card]:
        """Every card that can be read. The others are named in `problems`."""
        found = []
        for name in self._store.card_names():
            with self.book.noting_problems(("card", name)):
                found.append(self.card(name))
        return found

    def round_names(self) -> list[str]:
        """The names of the stored rounds, oldest first."""
        return self._store.rounds()

    def round_name(self, round: str | None) -> str:
        """The proper name of an existing round, such as "v5" for "latest"."""
        from harness.analysis.baseline import named_round

        return named_round(self.book, round)

    def rename(self, old: str, new: str) -> renaming.Rename:
        """Rename a card or renumber a round, with all that refers to it, the reports included.

        Nothing is lost if it is interrupted, and calling it again finishes it.
        """
        is_card = old.lower() in map(str.lower, self._store.card_names())
        if old.lower() in _ROUND_WORDS and not is_card:
            begun = renaming.unfinished(self._store)
            old = begun.old if begun else self.round_name(old)
        done = renaming.rename(self._store, old, new)
        for folder, private in (("reports", False), ("reports/private", True)):
            if (self.root / folder / "index.html").exists() and self.round_names():
                self._render([], private=private)
        return done

    def check(self) -> list[str]:
        """What to fix in the cards, the stored rounds, the settings, the server and the judge."""
        from harness.analysis.causes import mixed_setups
        from harness.judge.model import check_judge
        from harness.running.dry_run import check_run
        from harness.running.preflight import Request

        book = Gradebook(self._store, self.settings, lambda _: None, self.book.given_zone)
        found: list[str] = []
        readable = []
        for name in self._store.card_names():
            with book.noting_problems():
                card = self.card(name)
                readable.append(card)
                found += [problem for wording in card.wordings for problem in wording.problems]
                found += book.scorer.problems(card)
        for round in self.round_names():
            for warning in mixed_setups(book.results(round)):
                self._say(warning)
        with book.noting_problems():
            request = Request(readable, plugins=book.plugins)
            found += check_run(self._store, request, self._to_ask_with({}), self._say)
        try:
            check_judge(self.settings, self._say)
        except HarnessError as error:
            found.append(str(error))
        return list(dict.fromkeys([*found, *book.problems]))

    # Asking

    def run(
        self,
        *cards: str,
        round: str | None = None,
        at: str | list[str] | None = None,
        fail_tools: str | list[str] | None = None,
        note: str = "",
        vary: Mapping[str, Sequence[Any]] | None = None,
        against: str | None = None,
        **settings: Any,
    ) -> Run:
        """Ask the cards, store the answers as a round, and score it.

        Args:
            *cards: The cards' names, or patterns like "qa*". The default is all.
            round: The round to record. The default is the next; an existing one is resumed.
            at: Stop the clock at this time, like "2026-12-31T23:30". The samples take several
                times in turn, and "traps" stands for those at which dates go wrong.
            fail_tools: Tools that are offered but return an error.
            note: What changed in this round, for the reports.
            vary: Try several set-ups, like `{"model": ["a", "b"], "temperature": [0, 1]}`. Each
                combination gets a round. The keys are model, system, temperature and base_url.
            against: The round to compare it with, from now on. The default is its baseline.
            **settings: Settings for this run alone, such as `samples` or `judge_model`. A system
                prompt of "@FILE", here or in `vary`, is read from that file.
        """
        from harness.judge.model import check_judge
        from harness.running import variants
        from harness.running.dry_run import refuse_twins
        from harness.running.preflight import Request

        self._refuse_while_renaming()
        given = _checked(settings)
        if given.get("plugins", self.settings.plugins) != self.settings.plugins:
            raise InputError("plugins cannot change for one run; give it to the Workspace.")
        round = None if round is None else self._new_or_existing(round)
        against = self._baseline_for([round], against)
        own = self._to_ask_with(given)
        check_judge(own)
        chosen = self._cards_to_ask(cards)
        request = Request(chosen, _listed(at), _listed(fail_tools), note, given, self.book.plugins)
        # A trial's rounds give the same warnings, and once is enough.
        ask = partial(self._ask, request, against, cache(self._say))
        refused: dict[str, str] = {}
        if vary:
            for key in vary.keys() & trials.values_in(Settings(**given)):
                problem = f"{key} is both set and varied"
                raise InputError(f"{problem}; give each value as --vary {key}=...")
            combinations = trials.combinations(vary, self.root)
            vet = partial(refuse_twins, self._store, request, own)
            outcomes, refused = variants.run_trial(
                self._store, combinations, own, round, ask, vet, self._say
            )
        elif round:
            named = {key: getattr(own, key) for key in self._given | given}
            resumed = variants.resumed_settings(self._store, round, own, named)
            outcomes = [ask(resumed, round, None)]
        else:
            outcomes = [ask(own, None, None)]
        rounds = tuple(outcome.round for outcome in outcomes)
        results = self._judged(self.results(*rounds), own)
        return Run(rounds[-1], results, sum(each.failed for each in outcomes), rounds, refused)

    def _to_ask_with(self, given: Mapping[str, Any]) -> Settings:
        """The settings for one run, with the system prompt read if it names a file.

        That file is read this late so that an edit counts, and so that its loss stops only a run.
        """
        from harness.running.server import refuse_unused_server

        own = replace(self.settings, **given)
        # A backend that is given for one run sets the workspace's server aside.
        named = given if "backend" in given else {**self._given, **given}
        refuse_unused_server(own, named)
        if own.system is None:
            return own
        is_from_file = "system" not in {*self._given, *given}
        folders = [self.root] if is_from_file else [Path(), self.root]
        return replace(own, system=system_prompt(own.system, *folders))

    def _cards_to_ask(self, names: Sequence[str]) -> list[Card] | None:
        """The named cards, or None for all. A check that cannot run stops only a named card."""
        named = [self.card(name) for name in self._store.cards_named(names)]
        faults = [
            fault for card in named or self.cards() for fault in self.book.scorer.problems(card)
        ]
        if faults and named:
            raise InputError("\n".join(faults))
        for fault in faults:
            self._say(fault)
        return named or None

    def _ask(
        self,
        request: Request,
        against: str | None,
        say: Callable[[str], None],
        settings: Settings,
        round: str | None,
        trial: trials.Trial | None,
    ) -> Outcome:
        from harness.running.runner import run_round

        with console.progress("Asking", "sample") as progress:
            outcome = run_round(
                self._store, request, settings, round=round, trial=trial, say=say, progress=progress
            )
        if against and against != outcome.round:  # A trial may be resumed against one of its own.
            choose_baseline(self._store, outcome.round, against)
        self.book.score(outcome.round)
        return outcome

    # Grading

    def score(
        self,
        *rounds: str,
        card: str | None = None,
        wording: str | None = None,
        reason: str | None = None,
    ) -> list[Scored]:
        """Grade what is new, and find the stored grades that would now differ.

        Args:
            *rounds: The rounds to score. The default is all.
            card: Score only this card.
            wording: Grade under the card's present text of this wording.
            reason: Why grades should change. Only with one do they, and the old ones are kept.
        """
        if reason is not None and not reason.strip():
            raise InputError("the reason is empty; say in a few words why grades should change.")
        scored = []
        for name, round in self._to_score(rounds, card, wording):
            with self.book.noting_problems():
                adopted = self.card(name).wording(wording) if wording else None
                scored.append(self.book.score_card(name, round, reason, adopted))
        judged = self._judged([done.result for done in scored], self.settings, again=bool(reason))
        return [replace(done, result=result) for done, result in zip(scored, judged, strict=True)]

    def standings(self, *rounds: str, card: str | None = None) -> list[Standing]:
        """Grade what is new, and say in a few words how each card's round stands.

        It is `score` with no judge, and quick: what has not changed is not read again.

        Args:
            *rounds: The rounds. The default is all.
            card: Only this card.
        """
        names = [self.card(card).name] if card else self._store.card_names()
        recorded = set(self._store.recorded())
        places = [(name, round) for round in self._rounds(rounds) for name in names]
        places = [place for place in places if place in recorded]
        for name in sorted(set(names) - {name for name, _ in places}):
            with self.book.noting_problems(("card", name)):  # It has no round to show its faults.
                self.card(name)
        return score_changed(self.book, places)

    def _to_score(
        self, rounds: tuple[str, ...], card: str | None, wording: str | None
    ) -> Iterator[tuple[str, str]]:
        """Each card and round that `score` covers."""
        cards = [self.card(card)] if card else self.cards()
        if wording:
            cards = _having_wording(cards, wording)
        names = {card.name for card in cards}
        for round in self._rounds(rounds):
            yield from ((name, round) for name in self._store.cards_in(round) if name in names)

    def _judged(
        self, results: list[Result], settings: Settings, again: bool = False
    ) -> list[Result]:
        """The results once the judge, if `settings` has one, has seen their pending lines."""
        if not settings.judge_model:
            return results
        from harness.judge.for_checks import judge_for_checks
        from harness.judge.pending import judge_pending

        with console.progress("Judging", "sentence") as progress:
            results = judge_for_checks(self.book, results, settings, progress)
        with console.progress("Judging", "line") as progress:
            return judge_pending(self.book, results, settings, again, progress)

    def bind(self, *cards: str, write: bool = False) -> list[Binding]:
        """Propose a check for each line that has none, and try it on your own marks.

        Args:
            *cards: The cards' names. The default is all.
            write: Add the checks to each card.md, and decide those lines where they are pending.
        """
        from harness.binding.binder import bind

        return bind(self.book, self._store.cards_named(cards), write)

    def grade(
        self,
        file: str | Path,
        card: str,
        *,
        wording: str | None = None,
        timezone: str | None = None,
        system: str | None = None,
    ) -> list[Grade]:
        """Grade the samples in a file, and store nothing. The arguments are `import_file`'s."""
        found, samples = self._read(Path(file), card, timezone, system)
        chosen = found.wording(wording) if wording else None
        result = imported_samples.grade_samples(self.book, found, samples, chosen, Path(file))
        for remark in result.remarks:
            self._say(remark)
        return list(self._judged([result], self.settings)[0].grades)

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
        """Add the samples in a file to a round, and score them.

        Args:
            file: JSON Lines, a result.txt or an Open WebUI export.
            card: The card that the samples answer.
            round: The round to add them to, new or existing.
            wording: The wording to grade under. The default is the one that fits.
            timezone: The user's zone, where the file lacks it.
            system: The system prompt, where the file lacks it.
            note: What changed in this round.
        """
        self._refuse_while_renaming()
        found, samples = self._read(Path(file), card, timezone, system)
        chosen = found.wording(wording) if wording else None
        done = imported_samples.add_samples(
            self.book, found, self._new_or_existing(round), samples, chosen, Path(file), note
        )
        return replace(done, result=self._judged([done.result], self.settings)[0])

    def _read(
        self, file: Path, name: str, timezone: str | None, system: str | None
    ) -> tuple[Card, list[Sample]]:
        card, timezone = self.card(name), timezone or self.settings.timezone
        system = system and system_prompt(system, Path(), self.root)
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
        """Set your own points on a line. They survive every re-score.

        Args:
            card: The card's name.
            round: The round's name.
            line: The line's id, as the worksheet shows it.
            points: What the line earns; negative for a deduction.
            reason: Why, in a few words.
            sample: A sample's id or its start. It is needed where the round has several.
        """
        name, round = self.card(card).name, self.round_name(round)
        return marking.override(self.book, name, round, line, points, reason, sample)

    def agreement(self) -> Agreement:
        """Compare the checks, and the judge if one is set, with your own marks."""
        from harness.judge.agreement import measure_agreement

        with console.progress("Judging", "line") as progress:
            return measure_agreement(self.book, self.settings, progress)

    def review(self, round: str | None = None) -> Any:
        """A widget in which you mark the pending and unsure lines of a round, or of all."""
        from harness.reporting.review.queue import review_queue

        return review_queue(self.book, round and self.round_name(round))

    # Stored grades. In each of these, no `rounds` means all, and nothing is written.

    def results(self, *rounds: str) -> list[Result]:
        """Each card's grades in the rounds, or in all."""
        return [result for round in self._rounds(rounds) for result in self.book.results(round)]

    def grades(self, *rounds: str) -> list[Grade]:
        """Each sample's grade in the rounds, or in all."""
        return [grade for result in self.results(*rounds) for grade in result.grades]

    def samples(self, *rounds: str) -> DataFrame:
        """A frame with one row for each sample of the rounds, or of all."""
        from harness.analysis import frames

        return frames.samples(self.book, self._rounds(rounds))

    def lines(self, *rounds: str) -> DataFrame:
        """A frame with one row for each line of each sample of the rounds, or of all."""
        from harness.analysis import frames

        return frames.lines(self.book, self._rounds(rounds))

    def rounds(self) -> DataFrame:
        """A frame of the rounds, with their means and set-ups."""
        from harness.analysis import frames

        return frames.rounds(self.book)

    # Verdicts

    def verdict(self, round: str = "latest") -> Comparison | None:
        """A round against its baseline, as its report shows it. None where it has no baseline."""
        from harness.analysis.baseline import baseline_of

        round = self.round_name(round)
        baseline = baseline_of(self.book, round)
        return self.compare(baseline, round) if baseline else None

    @overload
    def compare(self, a: str, b: str) -> Comparison: ...

    @overload
    def compare(self, a: str, b: str, c: str, /, *more: str) -> Ranking: ...

    def compare(self, a: str, b: str, *more: str) -> Comparison | Ranking:
        """Whether round `b` is really better or worse than round `a`.

        With `more` rounds, each is compared with `a`, and p-values are corrected for their number.
        """
        from harness.analysis.ranking import Ranking
        from harness.analysis.round_verdict import verdict_between

        rounds = [self.round_name(round) for round in (a, b, *more)]
        return Ranking(self.book, rounds) if more else verdict_between(self.book, *rounds)

    def settle(
        self, a: str, b: str, *, margin: float | None = None, budget: int | None = None
    ) -> Settlement:
        """Add samples to both rounds until `b` is better than `a`, worse or the same.

        It may be interrupted and called again. `compare` then gives the same verdict.

        Args:
            a: The round before.
            b: The round after.
            margin: Means within this many points are the same. The default is the margin that
                these rounds were last settled with, or else a tenth of the scale.
            budget: The most samples to ask, in both rounds together. The default is 1,000.
        """
        from harness.settling.settle import settle

        self._refuse_while_renaming()
        a, b = self.round_name(a), self.round_name(b)
        judge = partial(self._judged, settings=self.settings)
        return settle(self.book, a, b, margin, budget, judge)

    # Reports

    def round_report(
        self, round: str | None = None, *, private: bool = False, against: str | None = None
    ) -> RoundReport:
        """The sections and frames of a round's report, once what is ungraded is scored.

        Args:
            round: The round's name. The default is the latest.
            private: Leave out thinking, system prompts, tool data and attached text.
            against: The round to compare with, this once. The default is its baseline.
        """
        from harness.reporting.round_report import RoundReport

        round = self.round_name(round)
        self.book.score(round)
        return RoundReport(self.book, round, private=private, against=against)

    def trends(
        self,
        rounds: str | Sequence[str] | None = None,
        cards: str | Sequence[str] | None = None,
        *,
        private: bool = False,
    ) -> TrendsReport:
        """The sections and frames of the trends report.

        Args:
            rounds: The rounds to follow, as a list or like "v1,v2". The default is all.
            cards: The cards to follow, in the same way.
            private: Leave out thinking, system prompts, tool data and attached text.
        """
        from harness.reporting.parameters import as_names
        from harness.reporting.trends_report import TrendsReport

        chosen = [self.round_name(round) for round in as_names(rounds)]
        return TrendsReport(self.book, as_names(cards), chosen, private=private)

    def compare_report(
        self, rounds: str | Sequence[str] | None = None, *, private: bool = False
    ) -> CompareReport:
        """The sections and frames of the page that sets several rounds side by side.

        Args:
            rounds: A list, or text like "v6,v7,v8". The first is the baseline. The default is
                the latest trial, or else the latest round and its baseline.
            private: Leave out thinking, system prompts, tool data and attached text.
        """
        from harness.reporting.compare_report import CompareReport
        from harness.reporting.parameters import as_names

        chosen = [self.round_name(round) for round in as_names(rounds)]
        return CompareReport(self.book, chosen, private=private)

    def report(
        self,
        *rounds: str,
        private: bool = False,
        force: bool = False,
        against: str | None = None,
        quick: bool = False,
    ) -> list[Path]:
        """Write the HTML of the rounds, their trials, the trends and the index; return the paths.

        Args:
            *rounds: The rounds to report on. The default is all.
            private: Leave out thinking, system prompts, tool data and attached text.
            force: Make a report again even if nothing in it has changed.
            against: The round to compare the named rounds with, from now on.
            quick: Leave the trends as they are, if they cover a long history.
        """
        chosen = self._rounds(rounds)
        if against is not None and not rounds:
            raise InputError("--against needs a round, like `harness report v5 --against v3`.")
        if against := self._baseline_for(chosen, against):
            for round in chosen:
                choose_baseline(self._store, round, against)
        return self._render(chosen, private=private, force=force, quick=quick)

    def _render(self, rounds: list[str], **options: bool) -> list[Path]:
        from harness.reporting.render import render_reports

        with console.progress("Rendering", "report") as progress:
            return render_reports(self.book, rounds, say=self._say, progress=progress, **options)

    def render(self, notebook: str | Path, parameters: Mapping[str, str] | None = None) -> Path:
        """Run a notebook, write it to reports/ as HTML, and return that file's path.

        Args:
            notebook: The notebook's path.
            parameters: Values for its papermill parameters, as text.
        """
        from harness.reporting.render import render_notebook

        return render_notebook(self.book, Path(notebook), dict(parameters or {}), say=self._say)

    def _rounds(self, rounds: tuple[str, ...]) -> list[str]:
        """The rounds' proper names, each once, or else all."""
        return list(dict.fromkeys(map(self.round_name, rounds))) or self.round_names()

    def _refuse_while_renaming(self) -> None:
        """New samples could land under either name, and the rename could then not be finished."""
        if begun := renaming.unfinished(self._store):
            raise InputError(begun.reminder)

    def _new_or_existing(self, round: str) -> str:
        is_word = str(round).strip().lower() in _ROUND_WORDS
        return self.round_name(round) if is_word else round_name(round)

    def _baseline_for(self, rounds: Sequence[str | None], against: str | None) -> str | None:
        """The proper name of a baseline that was given for the rounds."""
        name = None if against is None else self.round_name(against)
        if name and name in rounds:
            raise InputError(f"{name} cannot be compared with itself; name another round.")
        return name


def _checked(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that have a value, each in its proper form."""
    given = {key: value for key, value in settings.items() if value is not None}
    return {key: checked(key, value, BACKENDS) for key, value in given.items()}


def _listed(value: str | list[str] | None) -> tuple[str, ...]:
    return (value,) if isinstance(value, str) else tuple(value or ())


def _having_wording(cards: list[Card], name: str) -> list[Card]:
    having = [
        card for card in cards if any(name.lower() == each.id.lower() for each in card.wordings)
    ]
    if not having:
        known = ", ".join(dict.fromkeys(each.id for card in cards for each in card.wordings))
        raise InputError(f"there is no wording {name!r}; choose among {known}.")
    return having

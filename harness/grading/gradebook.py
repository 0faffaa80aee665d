"""A workspace's grades: reading them, scoring what is new, and the one way to write them."""

from collections.abc import Callable, Hashable, Sequence
from contextlib import AbstractContextManager, ExitStack, suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from types import ModuleType
from typing import TypeVar

from harness.checks.finding import checks_in
from harness.checks.registry import all_checks, load_plugin
from harness.errors import InputError, located
from harness.grading import cached_files, rescoring
from harness.grading.cached_files import PackedSheet
from harness.grading.drift import Drift, differences, log_rescore
from harness.grading.own_worksheet import log_reading, with_own_read
from harness.grading.problems import Problems
from harness.grading.result import Result
from harness.grading.scorer import Scorer
from harness.records import fingerprints
from harness.records.cache import Cache, gc_paused
from harness.records.cards.card import Card
from harness.records.cards.rubric import Wording
from harness.records.files import (
    ATTEMPTS,
    CannotWrite,
    ChangedMeanwhile,
    as_bytes,
    bytes_if_any,
    clear_drafts,
    replace_bytes,
)
from harness.records.settings import Settings
from harness.records.store import Stamp, Store, stamp_of
from harness.records.transcripts.clock_zone import clock_zone
from harness.records.transcripts.reader import Transcript
from harness.records.transcripts.sample import Sample
from harness.records.worksheets.folder import read_worksheet_files
from harness.records.worksheets.identity import follow_tidied, sample_digest
from harness.records.worksheets.reader import stored_zone
from harness.records.worksheets.worksheet import Worksheet
from harness.records.worksheets.writer import format_worksheet

__all__ = ["Drift", "Gradebook", "Result", "Scored"]

_Outcome = TypeVar("_Outcome")


@dataclass(frozen=True)
class Scored:
    """What scoring one card's round did.

    Attributes:
        result: The grades as they now stand.
        new: How many samples got their first stored grade.
        drift: The stored grades that grading again changes.
        rescored: Whether those changes were applied.
    """

    result: Result
    new: int
    drift: list[Drift]
    rescored: bool = False


class Gradebook:
    """The grades of one workspace. A file that cannot be read is noted in `problems`.

    Args:
        store: The workspace's files.
        settings: Name the plugins, and the zone of a sample that has no other.
        say: Hears of warnings.
        given_zone: A zone that the user gave just now, which beats the one in a worksheet.
    """

    def __init__(
        self,
        store: Store,
        settings: Settings,
        say: Callable[[str], None],
        given_zone: str | None = None,
    ) -> None:
        self.store = store
        self.settings = settings
        self.say = say
        self.given_zone = given_zone
        self.cache = Cache(store.root)
        self._problems = Problems(say)
        self._read: dict[tuple[str, str], tuple[object, Result]] = {}

    @cached_property
    def plugins(self) -> list[ModuleType]:
        return [load_plugin(self.store.root / name) for name in self.settings.plugins]

    @cached_property
    def scorer(self) -> Scorer:
        return Scorer(all_checks(self.plugins))

    @cached_property
    def plugin_state(self) -> tuple[str, list[str]]:
        """The plugins' fingerprint, and their checks, which may take the place of ours."""
        files = fingerprints.of_files(self.store.root / name for name in self.settings.plugins)
        return files, [name for plugin in self.plugins for name in checks_in(plugin)]

    def is_repeatable(self, wording: Wording, timeouts: int) -> bool:
        """Whether the grading since the scorer had this many `timeouts` would come out the same.

        A check of the user's own may read any file, so nothing shows that its marks still stand.
        """
        _, own_checks = self.plugin_state
        has_own_check = any(name in wording.text for name in own_checks)
        return self.scorer.timeouts == timeouts and not has_own_check

    @property
    def problems(self) -> list[str]:
        """What is wrong with each file that had to be left out, until it is fixed."""
        return self._problems.current()

    def noting_problems(self, task: Hashable = None) -> AbstractContextManager[None]:
        """Add an InputError to `problems` and go on. It is dropped once the same `task` works."""
        return self._problems.noting(task)

    # Reading. What is ungraded is graded in memory, and nothing is written.

    def results(self, round: str) -> list[Result]:
        """Each card's grades in a round."""
        return self._readable([(card, round) for card in self.store.cards_in(round)])

    def results_of(self, card: str) -> list[Result]:
        """A card's grades in each round, oldest first."""
        return self._readable([(card, round) for round in self.store.rounds_of(card)])

    @gc_paused()
    def _readable(self, places: list[tuple[str, str]]) -> list[Result]:
        found = []
        for card, round in places:
            with self.noting_problems(("read", card, round)):
                found.append(self.result(card, round))
        return [result for result in found if result.transcript.samples]

    def result(self, card: str, round: str) -> Result:
        """One card's grades in one round. It is read again whenever one of its files changes."""
        state = self.store.card(card), self.store.stamps(card, round)
        known_state, result = self._read.get((card, round), (None, None))
        if result is None or known_state != state:
            result = self._open(card, round)
            self._read[card, round] = state, result
        return result

    def under(self, result: Result, wording: Wording) -> Result:
        """The result as another wording grades it, in memory. Under its own it stays as stored."""
        return result if wording.hash == result.wording.hash else self.regraded(result, wording)

    def regraded(self, result: Result, wording: Wording | None = None) -> Result:
        """The result as today's checks grade it, in memory, under its own wording or another."""
        wording = wording or result.wording

        def work() -> PackedSheet:
            sheet = rescoring.leaving_for(result, wording)
            return PackedSheet.of(self._regraded(result, sheet, result.transcript.samples, wording))

        packed = self._cached(f"under-{wording.hash}", result, wording, PackedSheet, work)
        return with_own_read(replace(result, sheet=packed.unpacked(wording)))

    def drift(self, result: Result) -> list[Drift]:
        """The stored grades that grading again under the same wording would change."""
        with self.noting_problems():
            return self._drift(result)
        return []

    def _drift(self, result: Result) -> list[Drift]:
        def work() -> list[Drift]:
            stored = [each for each in result.transcript.samples if each.id not in result.unstored]
            fresh = self._regraded(result, result.sheet, stored, result.wording)
            return differences(result, replace(result, sheet=fresh))

        return self._cached("drift", result, result.wording, list[Drift], work)

    def _regraded(
        self, result: Result, sheet: Worksheet, samples: Sequence[Sample], wording: Wording
    ) -> Worksheet:
        with located(self.store.result_path(result.card.name, result.round)):
            return rescoring.regraded(sheet, samples, wording, self.scorer)

    def _cached(
        self,
        name: str,
        result: Result,
        wording: Wording,
        kind: type[_Outcome],
        work: Callable[[], _Outcome],
    ) -> _Outcome:
        """The outcome of `work`, which runs the wording's checks on the result's samples."""
        name = f"{result.round}/{result.card.name}/{name}"
        inputs = result.checksum, wording.text, self.plugin_state
        outcome = self.cache.read(name, inputs, kind)
        if outcome is None:
            timeouts = self.scorer.timeouts
            outcome = work()
            if self.is_repeatable(wording, timeouts):
                self.cache.write(name, inputs, kind, outcome)
        return outcome

    def fitting(self, card: Card, samples: Sequence[Sample], remarks: list[str]) -> Wording:
        """The wording for new samples. A guess is owned up to in `remarks`."""
        wording, guessed = self.scorer.choose(card, samples)
        if guessed:
            remarks.append(
                f"The file does not show its set-up, so it is graded under {wording.id}: the "
                "newest wording of its day that it does not contradict. --wording chooses another."
            )
        return wording

    def stored_sheet(self, card: str, round: str) -> Worksheet | None:
        """The round's worksheet just as its file has it, if there is one."""
        files = read_worksheet_files(self.store.round_folder(card, round))
        return (
            None if files.data is None else cached_files.worksheet(self.cache, files, card, round)
        )

    def transcript(self, card: str, round: str) -> Transcript:
        """The round's samples just as its file has them."""
        return cached_files.transcript(self.cache, self.store.result_path(card, round), card, round)

    def _open(self, name: str, round: str, first: Wording | None = None) -> Result:
        """Read a result. `first` is the wording for a round that has none yet."""
        card, source = self.store.card(name), self.store.result_path(name, round)
        files = read_worksheet_files(source.parent)
        transcript = cached_files.transcript(self.cache, source, card.name, round)
        remarks: list[str] = []
        with located(source):
            if files.data is None:
                samples = self.zoned(card, transcript.samples)
                sheet = Worksheet(card.name, round, first or self.fitting(card, samples, remarks))
                sheet.notes = " ".join(remarks)
            else:
                sheet = cached_files.worksheet(self.cache, files, card.name, round)
                sheet.outdated |= follow_tidied(sheet, transcript.samples)
                samples = self.zoned(card, transcript.samples, sheet)
            new = sheet.lacks(samples)
            for sample in new:
                sheet.entries[sample.id] = rescoring.graded(sample, sheet.wording, self.scorer)
        _note_zones(sheet, transcript.samples, samples)

        if transcript.cut_short:
            remarks.append("The last sample in result.txt has no end, so it is left out.")
        if files.unread:
            remarks.append(
                f"{files.unread.name} is not read, because {files.path.name} is the harness's "
                "too. Copy over any marks of yours, and delete it."
            )
        transcript = replace(transcript, samples=samples)
        unstored = frozenset(sample.id for sample in new)
        stored = Result(card, round, transcript, sheet, tuple(remarks), files, unstored)
        result = with_own_read(stored)
        if news := log_reading(stored, result):
            self.say(f"{round} {card.name}: {news}")
        return result

    def zoned(
        self, card: Card, samples: Sequence[Sample], sheet: Worksheet | None = None
    ) -> tuple[Sample, ...]:
        """The samples, with a zone filled in for each that has none, where one is known.

        On a card with cases, a sample that has none gets an empty one, so that a check which needs
        a value stays pending and does not look for the text `{{name}}`.
        """
        if card.table:
            samples = [sample if sample.case else replace(sample, case={}) for sample in samples]
        return tuple(
            sample if sample.timezone else replace(sample, timezone=self._zone(card, sample, sheet))
            for sample in samples
        )

    def _zone(self, card: Card, sample: Sample, sheet: Worksheet | None) -> str | None:
        """The surest source wins: a clock that the model read, the user, the worksheet."""
        wordings = [*card.wordings, sheet.wording] if sheet else card.wordings
        truths = (self.scorer.truths(wording, sample.case) for wording in wordings)
        if (shown := clock_zone(sample)) and any(truths):
            return shown
        entry = sheet.entries.get(sample.id) if sheet else None
        graded_in = stored_zone(entry) if entry else None
        return self.given_zone or graded_in or self.settings.timezone

    # Writing

    def score(self, round: str) -> None:
        """Store each new grade and new reading of a person's grade.md, and touch nothing else."""
        for card in self.store.cards_in(round):
            with self.noting_problems(("score", card, round)):
                result = self.result(card, round)
                if result.unstored or (result.sheet.outdated and result.own_text is not None):
                    self.edit(card, round, lambda result: (result.sheet, None))

    def score_card(
        self, card: str, round: str, reason: str | None = None, wording: Wording | None = None
    ) -> Scored:
        """Grade what is new and find the drift; a reason applies it, under any `wording`."""
        clear_drafts(self.store.round_folder(card, round))
        try:
            score = partial(self._score, reason, wording)
            result, (new, drift) = self.edit(card, round, score, first=wording)
        except CannotWrite as error:  # What is stored can still be shown.
            self._problems.add(error, ("score", card, round))
            result = self.result(card, round)
            return Scored(result, 0, self._drift(result))
        return Scored(result, new, drift, rescored=bool(reason))

    def _score(
        self, reason: str | None, wording: Wording | None, result: Result
    ) -> tuple[Worksheet, tuple[int, list[Drift]]]:
        assert result.files
        new = len(result.unstored)
        if not reason:
            if wording and wording.hash != result.wording.hash:
                problem = (
                    f"this round was graded with the wording {result.wording.id} as it then read"
                )
                raise InputError(f"{problem}; give --reason to re-score it.", result.files.path)
            return result.sheet, (new, self._drift(result))
        if result.files.data is None:  # Nothing is stored yet, so nothing changes.
            return result.sheet, (new, [])
        fresh = self.regraded(result, wording)
        drift = differences(result, fresh)
        log_rescore(result, fresh.sheet, drift, reason)
        return fresh.sheet, (new, drift)

    def edit(
        self,
        card: str,
        round: str,
        change: Callable[[Result], tuple[Worksheet, _Outcome]],
        first: Wording | None = None,
    ) -> tuple[Result, _Outcome]:
        """Store the worksheet that `change` makes, and return the new result and its outcome.

        Args:
            card: The card's name.
            round: The round's name.
            change: Takes the result as it stands and returns a changed copy of its worksheet, and
                anything else. It is called again if someone saves the worksheet meanwhile.
            first: The wording for a round that has none yet.
        """
        with ExitStack() as held:
            with suppress(CannotWrite):  # A read-only workspace fails only if there is a change.
                held.enter_context(self.store.lock(f"{round}.grade"))
            for _ in range(ATTEMPTS):
                stamps = self.store.stamps(card, round)
                before = self._open(card, round, first) if first else self.result(card, round)
                sheet, outcome = change(before)
                try:
                    return self._save(before, sheet, stamps), outcome
                except ChangedMeanwhile as error:
                    self._read.pop((card, round), None)
                    last_error = error
        raise last_error

    def _save(self, before: Result, sheet: Worksheet, stamps: dict[str, Stamp]) -> Result:
        """Write a worksheet if it differs. `stamps` are from before its round was read."""
        files, name = before.files, before.card.name
        assert files
        if sheet == before.sheet and not (before.unstored or sheet.outdated):
            return before
        sheet = replace(sheet.copy(), outdated=False)
        for sample in before.transcript.samples:
            if entry := sheet.entries.get(sample.id):
                entry.digest = sample_digest(sample)
        after = replace(before, sheet=sheet, unstored=frozenset())
        data = as_bytes(format_worksheet(sheet))
        if read_worksheet_files(files.path.parent) != files:  # Either worksheet may have changed.
            raise ChangedMeanwhile(files.path)
        replace_bytes(files.path, files.data, data)
        written = stamp_of(files.path)
        after = replace(after, files=replace(files, data=data))
        if bytes_if_any(files.path) == data:  # So the stamp is of our write, and of no later one.
            state = before.card, stamps | {files.path.name: written}
            self._read[name, before.round] = state, after
        return after


def _note_zones(sheet: Worksheet, as_read: Sequence[Sample], zoned: Sequence[Sample]) -> None:
    """Have the worksheet remember each zone that result.txt lacks, unless it has one."""
    for bare, sample in zip(as_read, zoned, strict=True):
        entry = sheet.entries.get(sample.id)
        if entry and sample.asked_at and not bare.timezone:
            entry.zone = stored_zone(entry) or sample.timezone or ""

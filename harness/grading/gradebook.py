"""A workspace's grades: reading them, and the few ways in which they are written."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from types import ModuleType

from harness.checks.registry import all_checks, load_plugin
from harness.errors import InputError, located
from harness.grading import rescoring
from harness.grading.rescoring import Drift
from harness.grading.result import Result, agreement
from harness.grading.scorer import Scorer, zone_in
from harness.records.cards.card import Card
from harness.records.cards.rubric import Wording
from harness.records.files import find_child, read_text, write_text
from harness.records.settings import Settings
from harness.records.store import Store, stamp_of
from harness.records.transcripts.clock_zone import with_zone
from harness.records.transcripts.reader import Transcript
from harness.records.transcripts.sample import Sample
from harness.records.worksheets.grade import Grade
from harness.records.worksheets.reader import is_ours, own_totals, parse_worksheet
from harness.records.worksheets.worksheet import Worksheet, format_worksheet

__all__ = ["Drift", "Gradebook", "Result", "Scored"]


@dataclass(frozen=True)
class Scored:
    """What scoring one card's round did. `drift` was applied only if `rescored`."""

    result: Result
    new: int
    drift: list[Drift]
    rescored: bool = False


@dataclass
class _Open:
    """A result as it was read: where its worksheet goes, and the samples that it lacked."""

    result: Result
    stamps: dict[Path, object]  # of the round's files, from before they were read
    path: Path
    text: str | None  # None where there is no worksheet yet
    new: frozenset[str] = frozenset()


class Gradebook:
    """A file that cannot be read is noted in `problems`, and hides nothing else."""

    def __init__(self, store: Store, settings: Settings, say: Callable[[str], None]) -> None:
        self.store = store
        self.settings = settings
        self.say = say
        self.problems: list[str] = []
        self._read: dict[tuple[str, str], _Open] = {}

    @cached_property
    def plugins(self) -> list[ModuleType]:
        return [load_plugin(self.store.root / name) for name in self.settings.plugins]

    @cached_property
    def scorer(self) -> Scorer:
        return Scorer(all_checks(self.plugins))

    @contextmanager
    def noting_problems(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            if str(error) not in self.problems:
                self.problems.append(str(error))
                self.say(str(error))

    def results(self, round: str) -> list[Result]:
        """The stored grades. What is ungraded is graded in memory, and nothing is written."""
        found = []
        for card in self.store.cards_in(round):
            with self.noting_problems():
                found.append(self.result(card, round))
        return [result for result in found if result.transcript.samples]

    def result(self, card: str, round: str) -> Result:
        return self._cached(card, round).result

    def under(self, result: Result, wording: Wording) -> Result:
        """The result as another wording grades it, in memory."""
        if wording.hash == result.wording.hash:
            return result
        return replace(result, sheet=self._regraded(result, wording), own_total=None)

    def drift(self, result: Result) -> list[Drift]:
        """The stored grades that grading again under the same wording would change."""
        with self.noting_problems():
            return rescoring.differences(result.sheet, self._regraded(result, result.wording))
        return []

    def agreement(self) -> dict[str, tuple[int, int]]:
        """For "check" and "judge": the lines on which a person agreed, and all that they marked."""
        return agreement(found for round in self.store.rounds() for found in self.results(round))

    def score(self, round: str) -> None:
        """Store a grade for each sample that has none, and touch no other worksheet."""
        for card in self.store.cards_in(round):
            with self.noting_problems():
                if self._cached(card, round).new:
                    with self.editing(card, round):
                        pass

    def score_card(
        self, card: str, round: str, reason: str | None = None, wording: Wording | None = None
    ) -> Scored:
        """Grade what is new and find the drift; a reason applies it, under any `wording`."""
        with self._editing(card, round, wording) as opened:
            result, sheet = opened.result, opened.result.sheet
            wording = wording or sheet.wording
            if wording.hash != sheet.wording.hash and not reason:
                problem = f"this round stands under the wording {sheet.wording.id} as it then read"
                raise InputError(f"{problem}; give --reason to re-score it.", opened.path)
            stored = {name: e for name, e in sheet.entries.items() if name not in opened.new}
            old = replace(sheet, entries=stored)
            if reason:
                fresh = self._regraded(result, wording)
                drift = rescoring.log_rescore(old, fresh, reason) if opened.text else []
                opened.result = replace(result, sheet=fresh)
            else:
                samples = [s for s in result.transcript.samples if s.id in stored]
                drift = rescoring.differences(old, self._regraded(result, wording, samples))
        return Scored(opened.result, len(opened.new), drift, bool(reason))

    def override(
        self,
        card: str,
        round: str,
        line: str,
        points: float,
        reason: str,
        sample: str | None = None,
    ) -> Grade:
        """Set a person's points on one line. `sample` is an id, or the start of just one."""
        if not reason.strip():
            raise InputError("an override needs a reason; say why in a few words.")
        with self.editing(card, round) as result:
            known = [grade.sample for grade in result.grades if grade.status != "error"]
            meant = (
                [sample] if sample in known else [n for n in known if n.startswith(sample or "")]
            )
            if len(meant) != 1:
                listed = ", ".join(known[:20]) + (", ..." if known[20:] else "")
                problem = f"name one graded sample of {card} {round} with --sample"
                raise InputError(f"{problem}; it has {listed or 'none'}.")
            rescoring.overrule(result.sheet, meant[0], line, points, reason)
        return next(grade for grade in replace(result).grades if grade.sample == meant[0])

    @contextmanager
    def editing(self, card: str, round: str) -> Iterator[Result]:
        """A result whose worksheet is saved on leaving, with other processes kept out meanwhile."""
        with self._editing(card, round) as opened:
            yield opened.result

    @contextmanager
    def _editing(self, card: str, round: str, first: Wording | None = None) -> Iterator[_Open]:
        with self.store.lock(f"{round}.grade"):
            opened = self._open(card, round, first) if first else self._cached(card, round)
            self._read.pop((card, round), None)  # An edit that fails must not be remembered.
            yield opened
            samples = opened.result.transcript.samples
            text = format_worksheet(opened.result.sheet, samples)
            if not (opened.text or opened.result.sheet.entries):
                return
            stamps = opened.stamps
            if text != opened.text:
                write_text(opened.path, text)
                stamps = stamps | {opened.path: stamp_of(opened.path)}
            self._read[card, round] = _Open(replace(opened.result), stamps, opened.path, text)

    def _regraded(
        self, result: Result, wording: Wording, samples: Sequence[Sample] | None = None
    ) -> Worksheet:
        samples = result.transcript.samples if samples is None else samples
        with located(self.store.result_path(result.card.name, result.round)):
            return rescoring.regraded(result.sheet, samples, wording, self.scorer)

    def _stamps(self, card: str, round: str) -> dict[Path, object]:
        return {path: stamp_of(path) for path in self.store.round_folder(card, round).glob("*")}

    def _cached(self, card: str, round: str) -> _Open:
        held = self._read.get((card, round))
        now = self.store.card(card), self._stamps(card, round)
        if not held or (held.result.card, held.stamps) != now:
            held = self._read[card, round] = self._open(card, round)
        return held

    def _open(self, name: str, round: str, first: Wording | None = None) -> _Open:
        """Read a result. `first` is the wording for a round that has none yet."""
        card, source = self.store.card(name), self.store.result_path(name, round)
        stamps, transcript = self._stamps(name, round), self.samples(name, round)
        samples = transcript.samples
        path, text, own = _worksheets(source.parent)
        remarks: list[str] = []
        with located(source):
            if text is not None:
                sheet = parse_worksheet(text, path, card.name, round)
                # A zone that was once given with --timezone need not be given again.
                samples = tuple(
                    with_zone(s, zone_in(sheet.entries[s.id].truth))
                    if not s.timezone and s.id in sheet.entries
                    else s
                    for s in samples
                )
                transcript = replace(transcript, samples=samples)
            else:
                sheet = Worksheet(card.name, round, first or self.fitting(card, samples, remarks))
                sheet.notes = " ".join(remarks)
            new = {
                s.id: rescoring.graded(s, sheet.wording, self.scorer) for s in sheet.lacks(samples)
            }
        sheet.entries |= new
        if transcript.cut_short:
            remarks.append("The last sample in result.txt has no end, so it is left out.")
        totals = own_totals(own, sheet.wording.out_of) if own is not None else set()
        total = totals.pop() if len(totals) == 1 == len(samples) else None
        if own is not None and total is None:
            remarks.append(
                "Your own grade.md is not counted: that takes one sample and exactly one total, "
                f"like 'Total: 9/{sheet.wording.out_of:g}'. The grades here are in {path.name}."
            )
        result = Result(card, round, transcript, sheet, total, tuple(remarks))
        return _Open(result, stamps, path, text, frozenset(new))

    def samples(self, card: str, round: str) -> Transcript:
        """The round's transcript, with each sample's zone filled in where it is known."""
        stored = self.store.transcript(card, round)
        zoned = (with_zone(sample, self.settings.timezone) for sample in stored.samples)
        return replace(stored, samples=tuple(zoned))

    def frozen_wording(self, card: str, round: str) -> Wording | None:
        """The wording in the round's worksheet, if it has one yet."""
        path, text, _ = _worksheets(self.store.round_folder(card, round))
        return None if text is None else parse_worksheet(text, path, card, round).wording

    def fitting(self, card: Card, samples: Sequence[Sample], remarks: list[str]) -> Wording:
        """The wording for new samples. A guess is owned up to in `remarks`."""
        wording, guessed = self.scorer.choose(card, samples)
        if guessed:
            remarks.append(
                f"The file does not show its set-up, so it is graded under {wording.id}: the "
                "newest wording of its day that it does not contradict. --wording chooses another."
            )
        return wording


def _worksheets(folder: Path) -> tuple[Path, str | None, str | None]:
    """Where our worksheet goes, its text, and the text of a grade.md that is the user's own."""
    usual, beside = find_child(folder, "grade.md"), find_child(folder, "grade.harness.md")
    text = read_text(usual) if usual.exists() else None
    if is_ours(text or "") or (text is None and not beside.exists()):
        return usual, text, None
    ours = read_text(beside) if beside.exists() else None
    if ours is not None and not is_ours(ours):
        raise InputError("the harness did not write this file but needs its name; move it.", beside)
    return beside, ours, text

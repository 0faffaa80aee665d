"""One card's grades in one round."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from functools import cached_property

from harness.grading import warnings
from harness.records import cache
from harness.records.cards.card import Card
from harness.records.cards.rubric import Wording
from harness.records.transcripts.reader import Transcript
from harness.records.transcripts.sample import Sample, Setup
from harness.records.worksheets.folder import WorksheetFiles
from harness.records.worksheets.grade import Grade, summary
from harness.records.worksheets.history import RESCORE, Event, events_in
from harness.records.worksheets.identity import is_named_by_content
from harness.records.worksheets.own import OwnWorksheet
from harness.records.worksheets.worksheet import Entry, SetAside, Worksheet


@dataclass(frozen=True, eq=False)
class Result:
    """One card's samples in one round, and their grades.

    Attributes:
        card: The card as it reads now.
        round: The round's name, or "" for a file that was graded and not stored.
        transcript: The samples, and the set-ups that they were recorded under.
        sheet: Our worksheet.
        remarks: Sentences about the files.
        files: The worksheets on disk that it was read from.
        unstored: The ids of the samples that are graded only in memory so far.
    """

    card: Card
    round: str
    transcript: Transcript = field(repr=False)
    sheet: Worksheet = field(repr=False)
    remarks: tuple[str, ...] = ()
    files: WorksheetFiles | None = field(default=None, repr=False)
    unstored: frozenset[str] = field(default=frozenset(), repr=False)

    @cached_property
    def checksum(self) -> bytes:
        """Of all that its grades rest on, as an input of what the cache keeps about them."""
        # Where the wording was read from makes no difference.
        sheet = vars(self.sheet) | {"wording": self.wording.text}
        read = self.transcript, sheet, self.own_text, sorted(self.unstored)
        return cache.checksum(read, self.card.table and list(self.card.table.used))

    @cached_property
    def setup(self) -> Setup:
        """How the round was asked. The person's own worksheet supplies a missing note or model."""
        setup = self.transcript.setup
        return replace(setup, note=setup.note or self.own.note, model=setup.model or self.own.model)

    @property
    def wording(self) -> Wording:
        return self.sheet.wording

    @property
    def notes(self) -> str:
        return self.sheet.notes

    @property
    def history(self) -> str:
        """Earlier grades, as Markdown."""
        of_samples = (entry.history for entry in self.sheet.entries.values())
        return "\n\n".join(filter(None, [self.sheet.history, *of_samples]))

    @property
    def events(self) -> list[Event]:
        """Each change that the earlier grades record, oldest first."""
        return sorted(events_in(self.history), key=lambda event: event.at)

    @property
    def rescores(self) -> int:
        """How often the round was re-scored."""
        return sum(event.kind == RESCORE for event in self.events)

    @property
    def judges(self) -> list[str]:
        """The models whose verdicts count in these grades."""
        return sorted({judge for judge, _ in self.judged if judge})

    @cached_property
    def judged(self) -> set[tuple[str | None, bool]]:
        """For the verdicts that count: the judge's name, and whether it gave a probability."""
        marks = (mark for grade in self.grades for mark in grade.lines.values())
        verdicts = (mark for mark in marks if mark.by == "judge" and mark.points is not None)
        return {(mark.judge, mark.probability is not None) for mark in verdicts}

    @property
    def aside(self) -> list[SetAside]:
        """Marks that are not applied, because their line has changed."""
        return self.sheet.aside

    @property
    def own_text(self) -> str | None:
        """The text of the person's own grade.md, if the round has one."""
        return self.files.own_text if self.files else None

    @cached_property
    def own_sample(self) -> Sample | None:
        """The sample that the person's own grade.md is about, where that is beyond doubt."""
        samples = self.transcript.samples
        if self.own_text is None or not samples:
            return None
        first, *later = samples
        # What a run or an import added to a hand-saved file does not take its marks away.
        topped_up = is_named_by_content(first.id) and not any(
            is_named_by_content(sample.id) for sample in later
        )
        return first if topped_up or not later else None

    @cached_property
    def own(self) -> OwnWorksheet:
        """What counts of the person's own grade.md. It is empty where they have none."""
        own = self.sheet.own
        header = OwnWorksheet(note=own.note, model=own.model)
        if self.sheet.own_copied or not own.digest:
            return header
        if not self.own_sample:
            why = f"it is for one sample and the round has {len(self.transcript.samples)}"
            return replace(header, remarks=(f"Your own grade.md is not counted, since {why}.",))
        return own

    @property
    def own_total(self) -> float | None:
        """The total that the person's own grade.md states, for as long as it stands."""
        return self.grades[0].own_total if self.own_sample else None

    @cached_property
    def grades(self) -> tuple[Grade, ...]:
        return tuple(map(self._grade, self.transcript.samples))

    @cached_property
    def by_case(self) -> dict[str, list[Grade]]:
        """The grades by the key of their case, which is "" for those that have none."""
        found = defaultdict(list)
        for grade in self.grades:
            found[self.card.case_key(grade.case)].append(grade)
        return dict(found)

    def grade(self, sample: str) -> Grade | None:
        """The grade of the sample with this id."""
        return self._by_sample.get(sample)

    @cached_property
    def _by_sample(self) -> dict[str, Grade]:
        return {grade.sample: grade for grade in self.grades}

    def _grade(self, sample: Sample) -> Grade:
        entry = self.sheet.entries.get(sample.id) or Entry()
        person, own_total = entry.person, None
        if sample is self.own_sample:
            overrides = {name: mark for name, mark in person.items() if mark.points is not None}
            person = {**person, **self.own.marks, **overrides}
            own_total = None if overrides else self.own.total
        return Grade(
            card=self.card.name,
            round=self.round or None,
            transcript=sample,
            rubric=self.wording,
            machine=entry.machine,
            person=person,
            truth=entry.truth,
            notes=entry.notes,
            own_total=own_total,
        )

    @property
    def summary(self) -> str:
        """The mean, with what it leaves out. Each case weighs the same."""
        cases = [self.card.case_key(grade.case) for grade in self.grades]
        return summary([grade.range for grade in self.grades], self.wording.out_of, cases)

    def warnings(self) -> list[str]:
        """Sentences on what could surprise a reader."""
        found = [*self.remarks, *self.own.remarks]
        found += warnings.of_edited_wording(self.card, self.sheet)
        found += warnings.of_account_writes(self.transcript.samples)
        found += warnings.of_worksheet(self.sheet, self.transcript.samples)
        if self.own_text is not None:
            found += warnings.of_own_edited(self.sheet, self.own_text)
        if self.own_sample and not self.own_sample.error:
            found += warnings.of_own(self.own, self.grades[0])
        return found

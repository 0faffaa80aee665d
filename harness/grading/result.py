"""One card's grades in one round, and what a reader should be told about them."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from harness.records.cards.card import Card
from harness.records.cards.rubric import Wording
from harness.records.transcripts.reader import Transcript
from harness.records.transcripts.sample import Sample, Setup
from harness.records.worksheets.grade import Grade, summary
from harness.records.worksheets.history import RESCORE, Event, events_in
from harness.records.worksheets.worksheet import Entry, SetAside, Worksheet


@dataclass(frozen=True, eq=False)
class Result:
    """`own_total` is from a grade.md that the user wrote. `remarks` are about the files."""

    card: Card
    round: str
    transcript: Transcript = field(repr=False)
    sheet: Worksheet = field(repr=False)
    own_total: float | None = None
    remarks: tuple[str, ...] = ()

    @property
    def setup(self) -> Setup:
        return self.transcript.setup

    @property
    def wording(self) -> Wording:
        return self.sheet.wording

    @property
    def notes(self) -> str:
        return self.sheet.notes

    @property
    def history(self) -> str:
        """Earlier grades, as Markdown."""
        return self.sheet.history

    @property
    def events(self) -> list[Event]:
        """Each change that the earlier grades record, oldest first."""
        return events_in(self.sheet.history)

    @property
    def rescores(self) -> int:
        """How often the round was re-scored."""
        return sum(event.kind == RESCORE for event in self.events)

    @property
    def judges(self) -> list[str]:
        """The models whose verdicts count in these grades."""
        marks = (mark for grade in self.grades for mark in grade.lines.values())
        return sorted({mark.judge for mark in marks if mark.judge and mark.points is not None})

    @property
    def aside(self) -> list[SetAside]:
        """Verdicts that are not applied, because their line has changed."""
        return self.sheet.aside

    @cached_property
    def grades(self) -> tuple[Grade, ...]:
        return tuple(map(self._grade, self.transcript.samples))

    def _grade(self, sample: Sample) -> Grade:
        entry = self.sheet.entries.get(sample.id) or Entry()
        return Grade(
            card=self.card.name,
            round=self.round or None,
            transcript=sample,
            rubric=self.wording,
            machine=entry.machine,
            person=entry.person,
            truth=entry.truth,
            notes=entry.notes,
            own_total=self.own_total,
        )

    @property
    def summary(self) -> str:
        """The mean, with what it leaves out."""
        totals = [grade.total for grade in self.grades if grade.status != "error"]
        return summary(totals, self.wording.out_of, len(self.grades) - len(totals))

    def warnings(self, reasons: bool = True) -> list[str]:
        """Sentences on what could surprise a reader. The checks' `reasons` may quote thinking."""
        found = list(self.remarks)
        name = self.wording.id
        if any(w.id == name and w.hash != self.wording.hash for w in self.card.wordings):
            command = f"harness score {self.round} --card {self.card.name} --wording {name}"
            found.append(
                f"The card's wording {name} has been edited, and this round keeps its own text. "
                f"To adopt the edit, run `{command} --reason ...`."
            )
        for item in self.aside:
            if item.mark.points is not None:
                found.append(
                    f"The {item.mark.by}'s {item.mark.points:g} on {item.line} for sample "
                    f"{item.sample} is set aside, not applied: the line has changed."
                )
        for sample, entry in self.sheet.entries.items():
            if "Typed on Total:" in entry.notes and not entry.person:
                found.append(
                    f"The total typed on sample {sample} is kept as a note and not counted. "
                    "A total follows from its lines, so fill in Your points on those."
                )
        if gone := self.sheet.entries.keys() - {sample.id for sample in self.transcript.samples}:
            found.append(
                f"result.txt no longer has sample {', '.join(sorted(gone))}, so its grade is not "
                "counted. `harness score --reason ...` moves it to the earlier grades."
            )
        if self.own_total is not None and (grade := self.grades[0]).status != "error":
            found += _disagreement(grade, self.own_total, reasons)
        return found


def _disagreement(grade: Grade, yours: float, reasons: bool) -> list[str]:
    if grade.machine_total in (None, yours):
        return []
    lost = [
        f"{line.id} {mark.points:g}" + f" ({mark.why})" * reasons
        for line in grade.rubric.lines
        if (mark := grade.machine[line.id]).points is not None and mark.points < line.best
    ]
    ours = f"{grade.machine_total:g}: {'; '.join(lost) or 'full marks'}"
    return [f"Your own grade.md gives {yours:g}, which counts. We disagree, and would give {ours}."]


def agreement(results: Iterable[Result]) -> dict[str, tuple[int, int]]:
    """For "check" and "judge": on how many lines a person gave the same points, of how many."""
    agreed: Counter[str] = Counter()
    compared: Counter[str] = Counter()
    for grade in (grade for result in results for grade in result.grades):
        for name, yours in grade.person.items():
            mark = grade.machine.get(name)
            if mark and mark.points is not None and yours.points is not None:
                compared[mark.by] += 1
                agreed[mark.by] += mark.points == yours.points
    return {by: (agreed[by], count) for by, count in sorted(compared.items())}

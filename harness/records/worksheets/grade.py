"""A grade: the points that one sample has on each line of a wording, and who gave them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from harness.records.cards.rubric import Wording, whole
from harness.records.figures import counted, rounded
from harness.records.transcripts.sample import Sample

Status = Literal["graded", "pending", "error"]


@dataclass(frozen=True)
class Mark:
    """The points on one line of one sample.

    Attributes:
        points: None while the line is pending.
        by: `check`, `judge` or `person`.
        unsure: Whether a person should look at it.
        why: The reason, in a sentence.
        evidence: Exact quotes from the transcript.
        judge: The model that gave a judge's verdict.
        probability: How likely the judge thought its verdict, where the server said.
    """

    points: float | None
    by: str = "check"
    unsure: bool = False
    why: str = ""
    evidence: tuple[str, ...] = ()
    judge: str | None = None
    probability: float | None = None


UNGRADED = Mark(None, why="not graded yet")


def range_of(marks: Mapping[str, Mark], wording: Wording) -> tuple[float, float]:
    """The lowest and the highest total that the pending lines allow. Neither is below 0."""
    lowest: float = 0
    highest: float = 0
    may_fail = False
    for line in wording.lines:
        points = marks.get(line.id, UNGRADED).points
        if line.kind == "fail":
            if points:
                return 0, 0
            may_fail = may_fail or points is None
        elif points is None:
            lowest += line.worst
            highest += line.best
        else:
            lowest += points
            highest += points
    if may_fail:
        lowest = 0
    return whole(max(0, lowest)), whole(max(0, highest))


def total_of(marks: Mapping[str, Mark], wording: Wording) -> float | None:
    """The total, or None while a pending line could still change it."""
    lowest, highest = range_of(marks, wording)
    return lowest if lowest == highest else None


def left_out(pending: int, errors: int) -> list[str]:
    """What a mean does not count, like `2 pending` and `1 error`."""
    parts = []
    if pending:
        parts.append(f"{pending:,} pending")
    if errors:
        parts.append(counted(errors, "error"))
    return parts


def summary(totals: Sequence[float | None], out_of: float, errors: int) -> str:
    """A mean, with the pending samples and the errors that it leaves out."""
    graded = [total for total in totals if total is not None]
    missing = left_out(len(totals) - len(graded), errors)
    if not graded:
        return "no grade: " + (", ".join(missing) or "no samples")
    average = rounded(sum(graded) / len(graded))
    mean = f"{average} / {out_of:g} over {counted(len(graded), 'sample')}"
    return mean + (f", leaving out {' and '.join(missing)}" if missing else "")


@dataclass(frozen=True)
class Grade:
    """`machine` holds the checks' and the judge's marks, and `person` those that overrule them.

    `own_total` is the total in a grade.md that the user wrote, which beats both.
    """

    card: str
    round: str | None
    transcript: Sample = field(repr=False)
    rubric: Wording = field(repr=False)
    machine: Mapping[str, Mark] = field(default_factory=dict, repr=False)
    person: Mapping[str, Mark] = field(default_factory=dict, repr=False)
    truth: str = ""
    notes: str = ""
    own_total: float | None = None

    @property
    def sample(self) -> str:
        return self.transcript.id

    @property
    def wording(self) -> str:
        return self.rubric.id

    @property
    def out_of(self) -> float:
        return self.rubric.out_of

    @cached_property
    def lines(self) -> dict[str, Mark]:
        """The mark that counts on each line. An error has none."""
        if self.transcript.error:
            return {}
        standing = {name: mark for name, mark in self.person.items() if mark.points is not None}
        return {
            name: standing.get(name) or self.machine.get(name, UNGRADED)
            for name in self.rubric.by_id
        }

    @cached_property
    def range(self) -> tuple[float, float] | None:
        """The lowest and the highest total that the pending lines allow. An error has none."""
        if self.transcript.error:
            return None
        if self.own_total is not None:
            return self.own_total, self.own_total
        return range_of(self.lines, self.rubric)

    @property
    def total(self) -> float | None:
        """None for an error, and while a pending line could still change it."""
        if self.range is None:
            return None
        lowest, highest = self.range
        return lowest if lowest == highest else None

    @property
    def machine_total(self) -> float | None:
        return total_of(self.machine, self.rubric)

    @property
    def status(self) -> Status:
        return "error" if self.transcript.error else "pending" if self.total is None else "graded"

    @property
    def open_lines(self) -> list[str]:
        """The lines that need a person: pending or unsure."""
        if self.own_total is not None:
            return []
        return [name for name, mark in self.lines.items() if mark.points is None or mark.unsure]

    def to_json(self) -> dict[str, Any]:
        def plain(mark: Mark) -> dict[str, Any]:
            keys = {**vars(mark), "evidence": list(mark.evidence)}
            if mark.by != "judge":
                del keys["judge"], keys["probability"]
            return keys

        lines = {name: plain(mark) for name, mark in self.lines.items()}
        for name, line in lines.items():
            if line["by"] == "person":
                line["machine"] = plain(self.machine.get(name, UNGRADED))
        return {
            "card": self.card,
            "round": self.round,
            "sample": self.sample,
            "wording": self.wording,
            "status": self.status,
            "total": self.total,
            "range": list(self.range) if self.range else None,
            "out_of": self.out_of,
            "machine_total": self.machine_total,
            "answer": self.transcript.answer,
            "truth": self.truth,
            "flags": list(self.transcript.flags),
            "error": self.transcript.error,
            "lines": lines,
        }

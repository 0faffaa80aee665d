"""A grade: the points that one sample has on each line of a wording, and who gave them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from harness.records.cards.rubric import Wording, whole
from harness.records.figures import counted
from harness.records.transcripts.sample import Sample

Status = Literal["graded", "pending", "error"]


@dataclass(frozen=True)
class Mark:
    """The points on one line; None while it is pending. `by` is check, judge or person."""

    points: float | None
    by: str = "check"
    unsure: bool = False
    why: str = ""
    evidence: tuple[str, ...] = ()


UNGRADED = Mark(None, why="not graded yet")


def total_of(marks: Mapping[str, Mark], wording: Wording) -> float | None:
    """The sum, never below 0. None while a line is pending, unless an automatic fail settles it."""
    points = [marks.get(line.id, UNGRADED).points for line in wording.lines]
    if any(p and line.kind == "fail" for p, line in zip(points, wording.lines, strict=True)):
        return 0
    return None if None in points else whole(max(0, sum(filter(None, points))))


def left_out(pending: int, errors: int) -> list[str]:
    """What a mean does not count, like `2 pending` and `1 error`."""
    return [f"{pending:,} pending"] * bool(pending) + [counted(errors, "error")] * bool(errors)


def summary(totals: Sequence[float | None], out_of: float, errors: int) -> str:
    """A mean, with the pending samples and the errors that it leaves out."""
    graded = [total for total in totals if total is not None]
    missing = left_out(len(totals) - len(graded), errors)
    if not graded:
        return "no grade: " + (", ".join(missing) or "no samples")
    mean = f"{sum(graded) / len(graded):.1f} / {out_of:g} over {counted(len(graded), 'sample')}"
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
    def total(self) -> float | None:
        if self.transcript.error:
            return None
        return total_of(self.lines, self.rubric) if self.own_total is None else self.own_total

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
            return {**vars(mark), "evidence": list(mark.evidence)}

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
            "out_of": self.out_of,
            "machine_total": self.machine_total,
            "answer": self.transcript.answer,
            "truth": self.truth,
            "flags": list(self.transcript.flags),
            "error": self.transcript.error,
            "lines": lines,
        }

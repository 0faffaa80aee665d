"""A grade: the points that one sample has on each line of a wording, and who gave them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import zip_longest
from statistics import fmean
from typing import Any, Literal

from harness.records.cards.rubric import Wording, whole
from harness.records.json_text import quoted
from harness.records.number_format import counted, figure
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

    points: int | float | None  # With both named, the cache gives 4 back as 4 and not as 4.0.
    by: str = "check"
    unsure: bool = False
    why: str = ""
    evidence: tuple[str, ...] = ()
    judge: str | None = None
    probability: float | None = None

    def to_json(self) -> dict[str, Any]:
        keys = {**vars(self), "evidence": list(self.evidence)}
        if self.by != "judge":
            del keys["judge"], keys["probability"]
        return keys


UNGRADED = Mark(None, why="not graded yet")


def standing(
    machine: Mapping[str, Mark], person: Mapping[str, Mark], wording: Wording
) -> dict[str, Mark]:
    """The mark that counts on each line, in the card's order. A person's points always win."""
    marks = {}
    for name in wording.by_id:
        yours = person.get(name, UNGRADED)
        marks[name] = machine.get(name, UNGRADED) if yours.points is None else yours
    return marks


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
            lowest += line.lowest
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


def range_text(total: tuple[float, float], out_of: float) -> str:
    """One sample's total, like `8 / 10` or `pending, 6 to 8 / 10`."""
    lowest, highest = total
    if lowest == highest:
        return f"{lowest:g} / {out_of:g}"
    return f"pending, {lowest:g} to {highest:g} / {out_of:g}"


def summary(
    ranges: Sequence[tuple[float, float] | None], out_of: float, cases: Sequence[str] = ()
) -> str:
    """A mean, with what it leaves out and where the pending samples can still take it.

    Args:
        ranges: Each sample's `Grade.range`, which is None for an error.
        out_of: The card's full marks.
        cases: The key of each sample's case. Each case weighs the same.
    """
    answered = [(case, span[0], span[1]) for case, span in zip_longest(cases, ranges) if span]
    totals = [(case, lowest) for case, lowest, highest in answered if lowest == highest]
    pending = len(answered) - len(totals)
    missing = left_out(pending, len(ranges) - len(answered))
    if totals:
        text = f"{_mean(totals)} / {out_of:g} over {counted(len(totals), 'sample')}"
        if any(cases):
            text += f" of {counted(len(dict(totals)), 'case')}"
        if missing:
            text += f", leaving out {' and '.join(missing)}"
    else:
        text = "no grade: " + (", ".join(missing) or "no samples")
    if pending:
        least = _mean((case, lowest) for case, lowest, _ in answered)
        most = _mean((case, highest) for case, _, highest in answered)
        text += f" ({least} to {most} / {out_of:g} once decided)"
    return text


def _mean(totals: Iterable[tuple[str, float]]) -> str:
    """The mean of the cases' means."""
    of_case = defaultdict(list)
    for case, total in totals:
        of_case[case].append(total)
    return figure(fmean(map(fmean, of_case.values())))


@dataclass(frozen=True)
class Grade:
    """One sample's marks, and the total that follows from them.

    Attributes:
        card: The card's name.
        round: The round's name, or None for a file that was graded and not stored.
        transcript: The sample.
        rubric: The wording that it is graded under.
        machine: The checks' and the judge's marks, by line id.
        person: The person's marks, by line id, which overrule those.
        truth: The fact that the checks held the answer against, if they declare one.
        notes: What the person wrote about the sample.
        own_total: The total stated in the person's own grade.md, for as long as it stands.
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
    def case(self) -> Mapping[str, Any] | None:
        """The values of its case, if it has one."""
        return self.transcript.case or None

    @property
    def case_text(self) -> str | None:
        """Those values as JSON, for one cell of a table."""
        return quoted(self.case) if self.case else None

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
        return standing(self.machine, self.person, self.rubric)

    @cached_property
    def points(self) -> dict[str, float | None]:
        """The points of those marks."""
        return {name: mark.points for name, mark in self.lines.items()}

    @cached_property
    def range(self) -> tuple[float, float] | None:
        """The lowest and the highest total that the pending lines allow. An error has none."""
        if self.transcript.error:
            return None
        if self.own_total is not None:
            return self.own_total, self.own_total
        return range_of(self.lines, self.rubric)

    @cached_property
    def total(self) -> float | None:
        """None for an error, and while a pending line could still change it."""
        if self.range is None:
            return None
        lowest, highest = self.range
        return lowest if lowest == highest else None

    @property
    def machine_total(self) -> float | None:
        """The total without the person's marks."""
        return total_of(self.machine, self.rubric)

    @cached_property
    def status(self) -> Status:
        if self.transcript.error:
            return "error"
        return "pending" if self.total is None else "graded"

    @property
    def summary(self) -> str:
        """The total in a few words, like `8 / 10` or `pending, 6 to 8 / 10`."""
        if self.range is None:
            return "error"
        return range_text(self.range, self.out_of)

    @property
    def open_lines(self) -> list[str]:
        """The lines that need a person: pending or unsure."""
        if self.own_total is not None:
            return []
        return [name for name, mark in self.lines.items() if mark.points is None or mark.unsure]

    def to_json(self) -> dict[str, Any]:
        """The grade as `harness export` prints it."""
        lines = {name: mark.to_json() for name, mark in self.lines.items()}
        for name, line in lines.items():
            if line["by"] == "person":
                line["machine"] = self.machine.get(name, UNGRADED).to_json()
        return {
            "card": self.card,
            "round": self.round,
            "sample": self.sample,
            "case": self.case,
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

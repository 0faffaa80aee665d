"""The lines of a card that are decided, on which a score can rest while others are pending."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from harness.grading.result import Result
from harness.records.cards.rubric import Wording
from harness.records.worksheets.grade import Grade, total_of

# Up to this share of a round's samples may be left out as pending. That keeps a line in the figure
# when its check could not tell on a stray answer.
STRAY_SHARE = 0.1


@dataclass(frozen=True)
class Basis:
    """A wording without its open lines.

    Attributes:
        wording: The whole wording.
        open_lines: The ids of the lines that are left out, in the card's order.
        cases: The keys of the cases that count. None means all.
    """

    wording: Wording
    open_lines: tuple[str, ...] = ()
    cases: frozenset[str] | None = None

    @cached_property
    def decided(self) -> Wording:
        """The wording with only the lines that count."""
        lines = tuple(line for line in self.wording.lines if line.id not in self.open_lines)
        return replace(self.wording, lines=lines)

    @cached_property
    def out_of(self) -> float:
        """The points of the lines that count. If those can only deduct, what they can take."""
        if self.decided.out_of:
            return self.decided.out_of
        return min(self.wording.out_of, -sum(line.worst for line in self.decided.lines))

    def total(self, grade: Grade) -> float | None:
        """The points on the lines that count, or None for an error or a pending sample."""
        if not self.open_lines:
            return grade.total
        if grade.status == "error" or not self.out_of:
            return None
        if self.decided.out_of:
            return total_of(grade.lines, self.decided)
        deductions = [grade.points[line.id] for line in self.decided.lines]
        if None in deductions:
            return None
        return max(0, self.out_of + sum(filter(None, deductions)))


def shared_basis(results: Sequence[Result]) -> Basis:
    """The lines that are decided in all these rounds of one card, which share a wording."""
    wording = results[-1].wording
    rounds = [[grade for grade in result.grades if grade.status != "error"] for result in results]
    if all(_are_stray(grades, None) for grades in rounds):
        return Basis(wording)
    lines = [line.id for line in wording.lines]
    decided = {line for line in lines if all(_are_stray(grades, line) for grades in rounds)}
    return Basis(wording, tuple(line for line in lines if line not in decided))


def _are_stray(grades: Sequence[Grade], line: str | None) -> bool:
    """Whether few enough grades are pending on the line, or with None on their total.

    Unmarked samples that were added later do not take away a line that the first ones decide.
    """

    def are_few(some: Sequence[Grade]) -> bool:
        points = [grade.points[line] if line else grade.total for grade in some]
        return points.count(None) <= STRAY_SHARE * len(some)

    planned = [grade for grade in grades if not grade.transcript.chosen]
    return are_few(grades) or (bool(planned) and are_few(planned))

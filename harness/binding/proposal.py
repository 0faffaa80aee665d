"""A proposed check, and its test on the marks that a person has given."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from harness.binding.tiers import Checks
from harness.checks.expression import parse_check
from harness.checks.registry import all_checks
from harness.errors import InputError
from harness.grading.accuracy import Accuracy
from harness.grading.gradebook import Gradebook
from harness.grading.result import Result
from harness.records.cards.placeholders import Case
from harness.records.cards.rubric import Line, Wording


@dataclass(frozen=True)
class Conflict:
    """A sample on which a proposal gives other points than the person did. `why` is the check's."""

    round: str
    sample: str
    yours: float
    checks: float
    why: str


@dataclass(frozen=True)
class Proposal:
    """Checks for one line.

    Attributes:
        wording: The id of the line's wording.
        line: The line, as it stood on the card.
        checks: A check for each of its tiers. None leaves a tier as it is.
        source: Where they came from, in words.
        agreed: On how many of the person's marks they give the same points.
        conflicts: The marks on which they do not.
        problem: Why they cannot run or cannot be written, if that is so.
    """

    wording: str
    line: Line
    checks: Checks
    source: str
    agreed: int = 0
    conflicts: tuple[Conflict, ...] = ()
    problem: str = ""

    @property
    def accepted(self) -> bool:
        """Whether nothing speaks against writing it."""
        return not self.conflicts and not self.problem


def tried(
    proposal: Proposal,
    wording: Wording,
    results: Sequence[Result],
    book: Gradebook,
    cases: Sequence[Case | None],
) -> Proposal:
    """The proposal once it is parsed, and compared with each mark that the person gave its line.

    A check that takes values must be able to run with those of each of `cases`.
    """
    try:
        for check in filter(None, proposal.checks):
            for case in cases if "{{" in check else [None]:
                parse_check(check, all_checks(book.plugins), case)
    except InputError as error:
        return replace(proposal, problem=str(error))
    line = proposal.line
    tiers = zip(line.tiers, proposal.checks, strict=True)
    bound = replace(line, tiers=tuple(replace(t, check=t.check or check) for t, check in tiers))
    pairs, conflicts = [], []
    for result in results:
        theirs = result.wording.by_id.get(line.id)
        if not theirs or theirs.fingerprint != line.fingerprint:
            continue
        for grade in result.grades:
            yours = grade.person.get(line.id)
            if not yours or yours.points is None or grade.transcript.error:
                continue
            mark = book.scorer.mark(grade.transcript, bound, wording)
            pairs.append((mark, yours))
            if mark.points is not None and mark.points != yours.points:
                conflict = Conflict(result.round, grade.sample, yours.points, mark.points, mark.why)
                conflicts.append(conflict)
    agreed = Accuracy.count(pairs, ["check"]).agree
    return replace(proposal, agreed=agreed, conflicts=tuple(conflicts))

"""Marks that are given, not worked out: a person's, and the judge's."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from harness.errors import InputError
from harness.grading.gradebook import Gradebook
from harness.grading.result import Result
from harness.records.cards.rubric import Line, Wording
from harness.records.worksheets import markdown as md
from harness.records.worksheets.grade import UNGRADED, Grade, Mark
from harness.records.worksheets.history import JUDGE, PERSON
from harness.records.worksheets.identity import counterparts
from harness.records.worksheets.worksheet import SetAside, Worksheet, points_text

_MOST_LISTED = 20  # samples in an error's message


@dataclass(frozen=True)
class MarkChange:
    """What a person wants on one line of one sample.

    Attributes:
        sample: The sample's id.
        line: The line's id.
        points: Their points. None removes their mark.
        reason: Why. It is needed only to overrule the machine.
        expected: Their mark as they last saw it (`grade.person.get(line)`), or None for none.
        fingerprint: The line's `fingerprint` as they saw it, to notice a rewording meanwhile.
        confirms: The mark, set aside by a rewording, that this one takes the place of.
        amends: Whether `expected` was only a step on the way to this mark, as 0 is to 0.5. It is
            then not kept among the earlier grades.
    """

    sample: str
    line: str
    points: float | None
    reason: str = ""
    expected: Mark | None = None
    fingerprint: str | None = None
    confirms: SetAside | None = None
    amends: bool = False


@dataclass(frozen=True)
class Conflict:
    """A change that was not made, because what it rested on had changed elsewhere.

    Attributes:
        change: What was asked for.
        found: The person's mark that is there now, if any.
        why: A sentence on what changed.
    """

    change: MarkChange
    found: Mark | None
    why: str


@dataclass(frozen=True)
class Verdict:
    """The judge's mark on one line of the sample with the id `sample`."""

    sample: str
    line: Line
    mark: Mark


def save_marks(
    book: Gradebook, card: str, round: str, changes: Sequence[MarkChange]
) -> tuple[Result, list[Conflict]]:
    """Make the changes in one write, and return the new result and the changes that were not made.

    Points that a line does not allow, or a missing reason, raise an InputError and save nothing.
    """

    def change(result: Result) -> tuple[Worksheet, list[Conflict]]:
        sheet = result.sheet.copy()
        outcomes = [_make_change(wanted, result, sheet) for wanted in changes]
        return sheet, [conflict for conflict in outcomes if conflict]

    return book.edit(card, round, change)


def _make_change(change: MarkChange, result: Result, sheet: Worksheet) -> Conflict | None:
    grade, line = result.grade(change.sample), sheet.wording.by_id.get(change.line)
    if not grade or grade.status == "error":
        return Conflict(change, None, f"{result.round} no longer has this sample.")
    found = grade.person.get(change.line)
    if not line or change.fingerprint not in (None, line.fingerprint):
        return Conflict(change, found, "This line has been reworded meanwhile.")

    wanted = None
    if change.points is not None:
        wanted = Mark(line.allowed(change.points), "person", why=change.reason.strip())
    if found == wanted:  # The same save came twice, or the line has this mark already.
        _retire_confirmed(sheet, change)
        return None
    if found != change.expected:
        now = f"is now {points_text(found.points)}" if found else "has been removed"
        return Conflict(change, found, f"Your mark on this line was changed elsewhere, and {now}.")

    if wanted is None:
        _remove_mark(sheet, change.sample, line, change.reason)
        return None
    machine = grade.machine.get(line.id, UNGRADED)
    if not wanted.why and machine.points not in (None, wanted.points):
        raise InputError(f"overruling the {machine.by} on {line.id} needs a reason; say why.")
    if change.amends:
        sheet.entries[change.sample].person.pop(line.id, None)
    _retire_confirmed(sheet, change)
    _set_mark(sheet, change.sample, line, wanted)
    return None


def _set_mark(sheet: Worksheet, sample: str, line: Line, mark: Mark) -> None:
    """Set a person's mark. What it takes the place of goes to the earlier grades."""
    person = sheet.entries[sample].person
    earlier = person.get(line.id)
    if earlier and earlier != mark:
        title = f"{line.id} overruled again on sample {sample}"
        sheet.log_on(sample, PERSON, title, mark.why, [_before(earlier)])
    person[line.id] = mark
    for item in list(sheet.aside):
        if (item.sample, item.line, item.mark.by) == (sample, line.id, "person"):
            _retire(sheet, item, f"{line.id} marked again on sample {sample}", mark.why)


def _remove_mark(sheet: Worksheet, sample: str, line: Line, reason: str) -> None:
    earlier = sheet.entries[sample].person.pop(line.id, None)
    if earlier is None:
        raise InputError(f"the mark on {line.id} is in your own grade.md; remove it there.")
    title = f"your mark on {line.id} removed from sample {sample}"
    sheet.log_on(sample, PERSON, title, reason, [_before(earlier)])


def _retire_confirmed(sheet: Worksheet, change: MarkChange) -> None:
    if change.confirms and change.confirms in sheet.aside:
        title = f"{change.line} confirmed on sample {change.sample}"
        _retire(sheet, change.confirms, title, change.reason)


def _retire(sheet: Worksheet, item: SetAside, title: str, reason: str) -> None:
    """Move a mark that was set aside to the earlier grades."""
    sheet.aside.remove(item)
    body = [_before(item.mark), "", f"The line read: {md.escape(item.text)}"]
    sheet.log_on(item.sample, PERSON, title, reason, body)


def _before(mark: Mark) -> str:
    return f"Before: {points_text(mark.points)}. {md.escape(mark.why)}"


def override(
    book: Gradebook,
    card: str,
    round: str,
    line: str,
    points: float,
    reason: str,
    sample: str | None = None,
) -> Grade:
    """Set a person's points on one line, whatever is there. See `Workspace.override`."""
    if not reason.strip():
        raise InputError("an override needs a reason; say why in a few words.")

    def change(result: Result) -> tuple[Worksheet, str]:
        sheet = result.sheet.copy()
        sample_id = _named_sample(result, sample)
        named = _named_line(sheet, line)
        _set_mark(sheet, sample_id, named, Mark(named.allowed(points), "person", why=reason))
        return sheet, sample_id

    result, sample_id = book.edit(card, round, change)
    return next(grade for grade in result.grades if grade.sample == sample_id)


def _named_sample(result: Result, start: str | None) -> str:
    """The id that is `start`, or the only one that begins with it."""
    known = [grade.sample for grade in result.grades if grade.status != "error"]
    if start in known:
        return start
    meant = [name for name in known if name.startswith(start or "")]
    if len(meant) == 1:
        return meant[0]
    listed = ", ".join(known[:_MOST_LISTED]) or "none"
    if len(known) > _MOST_LISTED:
        listed += ", ..."
    problem = f"name one graded sample of {result.card.name} {result.round} with --sample"
    raise InputError(f"{problem}; it has {listed}.")


def _named_line(sheet: Worksheet, name: str) -> Line:
    in_lower_case = {line.id.lower(): line for line in sheet.wording.lines}
    if line := sheet.wording.by_id.get(name) or in_lower_case.get(name.lower()):
        return line
    known = ", ".join(sheet.wording.by_id)
    raise InputError(f"{sheet.card} has no line {name!r} in {sheet.round}; it has {known}.")


def store_verdicts(book: Gradebook, result: Result, verdicts: Sequence[Verdict]) -> Result:
    """Store the judge's marks, on lines that still read the same and that are still open.

    A mark with no points is stored too, so that the next pass knows that the judge has tried. A
    result that belongs to no round gets them in memory.
    """

    def change(current: Result) -> tuple[Worksheet, None]:
        sheet = current.sheet.copy()
        for verdict in verdicts:
            _place_verdict(verdict, sheet)
        return sheet, None

    if not result.round:
        return replace(result, sheet=change(result)[0])
    return book.edit(result.card.name, result.round, change)[0]


def _place_verdict(verdict: Verdict, sheet: Worksheet) -> None:
    entry, line = sheet.entries.get(verdict.sample), sheet.wording.by_id.get(verdict.line.id)
    if not (entry and line and line.fingerprint == verdict.line.fingerprint):
        return
    earlier = entry.machine.get(line.id, UNGRADED)
    if earlier.points is not None and not (earlier.by == "check" and earlier.unsure):
        return
    if earlier.points not in (None, verdict.mark.points):
        title = f"{line.id} decided by the judge on sample {verdict.sample}"
        sheet.log_on(verdict.sample, JUDGE, title, "The check was unsure.", [_before(earlier)])
    entry.machine[line.id] = replace(verdict.mark, by="judge")


def person_marks(
    book: Gradebook, card: str, wording: Wording
) -> dict[str, list[tuple[Grade, Mark]]]:
    """By id of a line of `wording`: the person's points on that same line, in any stored round."""
    found: dict[str, list[tuple[Grade, Mark]]] = defaultdict(list)
    for result in book.results_of(card):
        same_lines = counterparts(result.wording, wording)
        for grade in result.grades:
            for name, mark in grade.lines.items():
                if mark.by == "person" and name in same_lines:
                    found[same_lines[name].id].append((grade, mark))
    return dict(found)

"""What the commands print: cards, scores and grades as lines of plain text."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from harness.records.figures import counted
from harness.records.json_values import quoted
from harness.records.worksheets.grade import Grade, summary
from harness.records.worksheets.worksheet import points_text

if TYPE_CHECKING:
    from harness.grading.gradebook import Scored
    from harness.grading.result import Result
    from harness.records.cards.card import Card

_MOST_DRIFT = 50


def cards(found: Sequence[Card]) -> Iterator[str]:
    for card in found:
        wording = card.wordings[-1]
        unbound = [line for line in wording.lines if not line.tiers[0].check]
        facts = f"{wording.out_of:g} points, {counted(len(wording.lines), 'line')}"
        left = f", {len(unbound)} with no check (for you or a judge)" if unbound else ""
        yield f"{card.name}: {facts}{left}"


def results(found: Sequence[Result], remarks: Sequence[list[str]] = ()) -> Iterator[str]:
    width = max((len(f"{result.round} {result.card.name}") for result in found), default=0)
    for index, result in enumerate(found):
        line = f"{f'{result.round} {result.card.name}':{width}}  {result.summary}"
        if result.wording.id != "default":
            line += f", under {result.wording.id}"
        if doubts := sum(len(grade.open_lines) for grade in result.grades):
            line += f"; {counted(doubts, 'line')} to review"
        yield line
        yield from (f"  {x}" for x in [*(remarks[index] if remarks else ()), *result.warnings()])
    if any(grade.open_lines for result in found for grade in result.grades):
        yield "To review pending and unsure lines, use `harness lab` or edit grade.md."


def scored(found: Sequence[Scored]) -> Iterator[str]:
    from harness.grading.result import agreement

    if not found:
        yield "There is nothing to score."
    yield from results([done.result for done in found], [list(_changes(done)) for done in found])
    for by, (agreed, count) in agreement(done.result for done in found).items():
        who = "The judge agrees" if by == "judge" else "The checks agree"
        yield f"{who} with you on {agreed} of the {counted(count, 'line')} that you marked."


def _changes(done: Scored) -> Iterator[str]:
    if done.new:
        yield f"Graded {counted(done.new, 'new sample')}."
    if not done.drift:
        return
    grades = counted(len(done.drift), "grade")
    if done.rescored:
        yield f"Changed {grades}; the worksheet keeps the earlier ones:"
    else:
        yield f"{grades} would now differ; --reason TEXT applies this:"
    yield from (f"  {drift}" for drift in done.drift[:_MOST_DRIFT])
    if more := len(done.drift[_MOST_DRIFT:]):
        yield f"  and {more:,} more"


def grades(found: Sequence[Grade]) -> Iterator[str]:
    """Each grade with its truth, and each line with its reason and quotes."""
    for grade in found:
        if grade.status == "error":
            yield f"{grade.sample}: error ({quoted(grade.transcript.error)})\n"
            continue
        total = f"{points_text(grade.total)} / {grade.out_of:g}"
        yield f"{grade.sample}: {total} under {grade.wording}"
        yield from [f"  {grade.truth}"] * bool(grade.truth)
        yield f"  answer: {quoted(grade.transcript.answer[:300])}"
        width = max(map(len, grade.lines))
        for name, mark in grade.lines.items():
            tags = "unsure: " * mark.unsure + f"{mark.by}: " * (mark.by != "check")
            why = " ".join([tags + mark.why, *map(quoted, mark.evidence)])
            yield f"  {name:{width}} {points_text(mark.points):>7}  {why}"
        yield ""
    if len(found) > 1:
        yield summary([grade.range for grade in found], found[0].out_of)

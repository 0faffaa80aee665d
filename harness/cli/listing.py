"""What the commands print: cards, scores and grades as lines of plain text."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from harness.grading.standings import Standing
from harness.records.json_text import quoted
from harness.records.number_format import counted
from harness.records.worksheets.grade import Grade, summary
from harness.records.worksheets.worksheet import points_text

if TYPE_CHECKING:
    from harness.analysis.comparison import Comparison
    from harness.grading.result import Result
    from harness.records.cards.card import Card

_MOST_DRIFT = 50
_LONGEST_ANSWER = 300  # characters that are shown


def cards(found: Sequence[Card]) -> Iterator[str]:
    for card in found:
        wording = card.wordings[-1]
        unbound = [line for line in wording.lines if not line.tiers[0].check]
        points = "1 point" if wording.out_of == 1 else f"{wording.out_of:g} points"
        facts = f"{points}, {counted(len(wording.lines), 'line')}"
        left = f", {len(unbound)} with no check (for you or a judge)" if unbound else ""
        yield f"{card.name}: {facts}{left}"


def results(found: Sequence[Result]) -> Iterator[str]:
    return _standings([Standing.of(result) for result in found])


def scored(found: Sequence[Standing]) -> Iterator[str]:
    if not found:
        yield "There is nothing to score."
    yield from _standings(found)
    for by, who in (("check", "The checks agree"), ("judge", "The judge agrees")):
        counts = [standing.agreement[by] for standing in found if by in standing.agreement]
        if counts:
            agreed, marked = map(sum, zip(*counts, strict=True))
            yield f"{who} with you on {agreed} of the {counted(marked, 'line')} that you marked."


def _standings(found: Sequence[Standing]) -> Iterator[str]:
    names = [f"{standing.round} {standing.card}" for standing in found]
    width = max(map(len, names), default=0)
    for name, standing in zip(names, found, strict=True):
        line = f"{name:{width}}  {standing.summary}{_under(standing.wording)}"
        if standing.to_review:
            line += f"; {counted(standing.to_review, 'line')} to review"
        yield line
        yield from (f"  {remark}" for remark in [*_changes(standing), *standing.warnings])
    if any(standing.to_review for standing in found):
        yield "To review pending and unsure lines, use `harness lab` or edit grade.md."


def _under(wording: str) -> str:
    return "" if wording == "default" else f", under {wording}"


def _changes(standing: Standing) -> Iterator[str]:
    if standing.new:
        yield f"Graded {counted(standing.new, 'new sample')}."
    if not standing.drift:
        return
    grades = counted(len(standing.drift), "grade")
    if standing.rescored:
        yield f"Changed {grades}; the worksheet keeps the earlier ones:"
    else:
        yield f"{grades} would now differ; --reason TEXT applies this:"
    yield from (f"  {drift}" for drift in standing.drift[:_MOST_DRIFT])
    if more := len(standing.drift[_MOST_DRIFT:]):
        yield f"  and {more:,} more"


def verdict(comparison: Comparison | None) -> list[str]:
    """A round against its baseline, after a blank line, in the words that its report opens with."""
    if not comparison:
        return []
    from harness.analysis.comparison_text import opening

    why_not = f"To see why, run `harness compare {comparison.a} {comparison.b}`."
    return ["", *opening(comparison, comparison.advice if comparison.compared else why_not)]


def grades(found: Sequence[Grade], card: Card) -> Iterator[str]:
    """Each grade with its truth, and each line with its reason and quotes."""
    for grade in found:
        if grade.status == "error":
            yield f"{grade.sample}: error ({quoted(grade.transcript.error)})\n"
            continue
        yield f"{grade.sample}: {grade.summary}{_under(grade.wording)}"
        if grade.case:
            yield f"  case: {quoted(grade.case)}"
        if grade.truth:
            yield f"  {grade.truth}"
        yield f"  answer: {quoted(grade.transcript.answer[:_LONGEST_ANSWER])}"
        for name, mark in grade.lines.items():
            tags = ["unsure:"] if mark.unsure else []
            if mark.by != "check":
                tags.append(f"{mark.by}:")
            why = " ".join([*tags, mark.why, *map(quoted, mark.evidence)])
            text = " ".join(grade.rubric.by_id[name].for_case(grade.case).text.split())
            yield f"  {points_text(mark.points):>7}  {text}"
            yield f"  {'':7}    {why}"
        yield ""
    if len(found) > 1:
        cases = [card.case_key(grade.case) for grade in found]
        yield summary([grade.range for grade in found], found[0].out_of, cases)

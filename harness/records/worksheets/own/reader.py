"""From the text of a person's own worksheet to its total, marks and header."""

import re
from collections.abc import Sequence
from contextlib import suppress

from harness.records.cards.rubric import Wording
from harness.records.transcripts.sample import Sample
from harness.records.worksheets.grade import Mark, total_of
from harness.records.worksheets.own import OwnWorksheet
from harness.records.worksheets.own.entries import Doubt, Entry
from harness.records.worksheets.own.header import model_in, note_in
from harness.records.worksheets.own.labels import FAIL, Skeleton
from harness.records.worksheets.own.marks import read_marks
from harness.records.worksheets.own.matching import match_entries
from harness.records.worksheets.own.outline import Outline, read_outline
from harness.records.worksheets.own.rows import Row, read_rows, without_superseded
from harness.records.worksheets.own.totals import stated_totals
from harness.records.worksheets.own.words import any_of

_ALL_MET = re.compile(rf"\b{any_of('row.all_met')}\b", re.I)
_MOST_REMARKS = 20
_LONGEST_QUOTE = 60


def read_own(
    text: str, wording: Wording, samples: Sequence[Sample], round_name: str = ""
) -> OwnWorksheet:
    """Read a person's worksheet. What cannot be read is a remark, never an error.

    Args:
        text: The file's text.
        wording: The rubric that the round stands under.
        samples: The round's samples. Points are taken only where there is just one.
        round_name: The round, to tell its figures from those that are given for another.
    """
    rows = read_rows(text)
    current = without_superseded(rows)
    if stated_totals(current, wording.out_of, round_name):
        rows = current
    totals = stated_totals(rows, wording.out_of, round_name)
    skeleton = Skeleton(wording)
    outline = read_outline(rows, skeleton, round_name)
    header = _header(rows, outline)
    note, model = note_in(header), model_in(header)
    if len(samples) != 1:
        remark = "Your own grade.md is not counted, since it is for one sample and the round has "
        return OwnWorksheet(note=note, model=model, remarks=(f"{remark}{len(samples)}.",))

    total = min(totals) if len(totals) == 1 else None
    failed = total == 0 and _takes_bare_fail(outline, wording)
    marks: dict[str, Mark] = {}
    remarks = []
    says_all_met = total == wording.out_of and any(_ALL_MET.search(row.text) for row in rows)
    try:
        marks = _marks(outline, skeleton, None if failed else total, says_all_met)
    except Doubt as doubt:
        remarks.append(_no_line_taken(doubt))
    if len(totals) > 1:
        # Of several, only the one that the lines add up to can be trusted.
        added = total_of(marks, wording)
        total, marks = (added, marks) if added in totals else (None, {})
    if total is None and not marks:
        remarks.append(
            "Your own grade.md is not counted: that takes exactly one total, "
            f"like 'Total: 9/{wording.out_of:g}'. The grades here are in grade.harness.md."
        )
    return OwnWorksheet(total, marks, note, model, tuple(remarks), failed)


def _marks(
    outline: Outline, skeleton: Skeleton, total: float | None, says_all_met: bool
) -> dict[str, Mark]:
    """The marks of the outline, or else of the outline less one remark that only looks like one."""

    def read(entries: list[Entry]) -> dict[str, Mark]:
        matches = match_entries(entries, skeleton)
        if matches or outline.subtotals or says_all_met:
            return read_marks(matches, outline, skeleton, total)
        return {}

    try:
        return read(outline.entries)
    except Doubt:
        confirmed = []
        for remark in _possible_remarks(outline.entries) if total is not None else ():
            with suppress(Doubt):
                marks = read([entry for entry in outline.entries if entry is not remark])
                # With a row left out, only the exact sum of every line will do.
                is_whole = len(marks) == len(skeleton.wording.lines)
                if is_whole and sum(mark.points or 0 for mark in marks.values()) == total:
                    confirmed.append(marks)
        if len({tuple(mark.points for mark in marks.values()) for marks in confirmed}) != 1:
            raise
        return confirmed[0]


def _possible_remarks(entries: list[Entry]) -> list[Entry]:
    """The entries that are neither copied from the card nor items of a list."""
    remarks = [entry for entry in entries if not (entry.is_copy or entry.row.listed)]
    return remarks if len(remarks) <= _MOST_REMARKS else []


def _header(rows: list[Row], outline: Outline) -> list[Row]:
    """The rows above the first that surely belongs to the scoring."""
    scoring = [e for e in outline.entries if e.is_copy or e.section or e.signs.scale is not None]
    numbers = [entry.row.number for entry in [*scoring, *outline.subtotals.values()]]
    return [row for row in rows if row.number < min(numbers, default=row.number + 1)]


def _takes_bare_fail(outline: Outline, wording: Wording) -> bool:
    if any(line.kind == "fail" for line in wording.lines):
        return False
    fails = [entry.signs for entry in outline.entries if FAIL.match(entry.label)]
    return any(signs.verdict in ("yes", "bad", "earned") for signs in fails)


def _no_line_taken(doubt: Doubt) -> str:
    where = ""
    if doubt.row:
        text = " ".join(doubt.row.text.split())
        shown = text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + "…"
        where = f"on line {doubt.row.number} (“{shown}”), "
    return (
        f"No line's mark is taken from your own grade.md: {where}{doubt.why}. "
        "To have it read, give each line its words from the card and its points, like 0/2."
    )

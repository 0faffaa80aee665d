"""From the text of a person's own worksheet to its total, marks and header."""

import re
from contextlib import suppress
from dataclasses import replace

from harness.importing.worksheets.entries import Doubt, Entry
from harness.importing.worksheets.header import model_in, note_in
from harness.importing.worksheets.labels import FAIL, Skeleton
from harness.importing.worksheets.marks import read_marks
from harness.importing.worksheets.matching import match_entries
from harness.importing.worksheets.outline import Outline, read_outline
from harness.importing.worksheets.rows import Row, read_rows, without_superseded
from harness.importing.worksheets.totals import Totals, find_totals, sum_of_fractions
from harness.importing.worksheets.words import any_of
from harness.records.cards.rubric import Wording
from harness.records.worksheets.grade import Mark
from harness.records.worksheets.own import OwnWorksheet

_ALL_MET = re.compile(rf"\b{any_of('row.all_met')}\b", re.I)
# An empty box, or both choices still standing.
_PLACEHOLDER = re.compile(r"\[ *\]|\( +\)|[☐□○◯⬜]|[✓✔✅] ?/ ?[✗✘❌]")
_MOST_REMARKS = 20
_LONGEST_QUOTE = 60


def read_own(text: str, wording: Wording, round_name: str = "", answer: str = "") -> OwnWorksheet:
    """Read a person's worksheet. What cannot be read is a remark, never an error.

    Args:
        text: The file's text.
        wording: The rubric that the round is graded with.
        round_name: The round, to tell its figures from those that are given for another.
        answer: The model's answer, to tell its figures from the person's.
    """
    rows = read_rows(text)
    current = without_superseded(rows)
    if find_totals(current, wording.out_of, round_name, answer).stated:
        rows = current
    skeleton = Skeleton(wording)
    outline = read_outline(rows, skeleton, round_name)
    header = _header(rows, outline)
    entries = _about_lines(outline, skeleton)
    if sum(entry.row.pasted and entry.signs.decide for entry in entries) > 1:
        rows = [replace(row, pasted=False) for row in rows]  # The code block is the worksheet.
    totals = find_totals(rows, wording.out_of, round_name, answer)

    total = _total(totals, rows, outline, skeleton)
    failed = total == 0 and _takes_bare_fail(outline, wording)
    marks: dict[str, Mark] = {}
    remarks = []
    says_all_met = total == wording.out_of and any(_ALL_MET.search(row.text) for row in rows)
    try:
        marks = _marks(outline, skeleton, None if failed else total, says_all_met)
        if _is_unfilled(entries, marks, totals, wording):
            total, marks = None, {}
    except Doubt as doubt:
        remarks.append(_no_line_taken(doubt))
    if total is None and len(totals.stated) > 1:
        marks = {}
        figures = " or ".join(f"{figure:g}" for figure in sorted(totals.stated))
        remarks.append(f"Your own grade.md is not counted: its total could be {figures}. Keep one.")
    elif total is None and not marks:
        remarks.append(
            "Your own grade.md is not counted: it states no total, "
            f"like 'Total: 9/{wording.out_of:g}'. The grades here are in grade.harness.md."
        )
    return OwnWorksheet(total, marks, note_in(header), model_in(header), tuple(remarks), failed)


def _about_lines(outline: Outline, skeleton: Skeleton) -> list[Entry]:
    """The entries for the card's lines and sections, without strays such as "Date: 9/10"."""
    try:
        entries = [match.entry for match in match_entries(outline.entries, skeleton)]
    except Doubt:
        entries = outline.entries
    return [*entries, *outline.subtotals.values()]


def _total(totals: Totals, rows: list[Row], outline: Outline, skeleton: Skeleton) -> float | None:
    """The one total that is stated, or else the one figure that the lines add up to."""
    if len(totals.stated) == 1:
        return min(totals.stated)
    sums = []
    # Only a figure that reads as a verdict may settle what a sign means.
    for hint in (None, *(() if totals.stated else totals.concluding)):
        with suppress(Doubt):
            if marks := _marks(outline, skeleton, hint, says_all_met=False):
                sums.append(max(0, sum(mark.points or 0 for mark in marks.values())))
    if not sums:
        return min(
            totals.concluding & {sum_of_fractions(rows, skeleton.wording.out_of)}, default=None
        )
    confirmed = (totals.stated or totals.mentioned).intersection(sums)
    return min(confirmed) if len(confirmed) == 1 else None


def _is_filled_in(entry: Entry) -> bool:
    """Whether a row has a sign that a blank form would not have."""
    signs = entry.signs
    if signs.score is not None:  # A figure on its own may be the line's worth.
        return signs.scale is not None or signs.worth is not None
    is_placeholder = signs.verdict == "dash" or _PLACEHOLDER.search(entry.row.text)
    return entry.row.struck or (signs.decide and not is_placeholder)


def _is_unfilled(
    entries: list[Entry], marks: dict[str, Mark], totals: Totals, wording: Wording
) -> bool:
    """Whether a worksheet lists the card's lines and says no more than the card does."""
    if not entries or any(map(_is_filled_in, entries)):
        return False
    if any(entry.signs.score is not None for entry in entries):
        lines = [line for line in wording.lines if line.kind == "points" and line.id in marks]
        return not totals.stated and all(marks[line.id].points == line.best for line in lines)
    return not totals.stated or (totals.stated == {wording.out_of} and not totals.scaled)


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

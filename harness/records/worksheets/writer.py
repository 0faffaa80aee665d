"""Writing grade.md.

Each block ends in a seal: the machine's points, and a checksum of each row that we wrote. The
reader takes whatever differs from the seal for a person's words, and keeps it.

A mark changes nothing outside its sample's block, so marks on different samples merge in git. That
is why the file shows no mean.
"""

import zlib
from collections import defaultdict
from functools import lru_cache

from harness.records.cards.rubric import Wording
from harness.records.json_text import quoted
from harness.records.worksheets import markdown as md
from harness.records.worksheets.grade import (
    UNGRADED,
    Mark,
    range_of,
    range_text,
    standing,
)
from harness.records.worksheets.own import OwnWorksheet
from harness.records.worksheets.worksheet import Entry, SetAside, Worksheet, points_text

VERSION = 1
COLUMNS = ("Line", "Points", "By", "Why", "Evidence", "Your points", "Your reason")
ASIDE_COLUMNS = ("Sample", "Line", "By", "Points", "Seal", "The line read", "Evidence", "Reason")
ASIDE_INTRO = "These verdicts were given on a line that has since changed, so they are not applied."
HISTORY_END = "<!-- end of earlier marks -->"

_HOW_TO = (
    "To overrule a line, fill in Your points and Your reason. Write notes under Notes or"
    " under any sample."
)
_FIVE_HEX_DIGITS = 0xFFFFF


def format_worksheet(sheet: Worksheet) -> str:
    """The text of a grade.md."""
    aside = defaultdict(list)
    for item in sheet.aside:
        aside[item.sample].append(item)
    rows = _head(sheet)
    rows += ["## Notes", ""]
    if sheet.notes:
        rows += [sheet.notes, ""]
    rows += ["## Wording", "", f"<!-- wording {sheet.wording.hash} -->"]
    rows += [*md.fenced(sheet.wording.text), ""]
    rows += ["## Samples", ""]
    for name, entry in sheet.entries.items():
        rows += _block(name, entry, sheet.wording)
        rows += _aside_table("####", aside.pop(name, []))
    rows += _aside_table("##", [item for items in aside.values() for item in items])
    if sheet.history:
        rows += ["## Earlier grades", "", sheet.history, ""]
    return "\n".join(rows)


@lru_cache(maxsize=4096)
def checksum(row: str) -> str:
    """A row's checksum. It is blind to spacing, which editors change."""
    letters = "".join(row.split()).encode(errors="replace")
    return f"{zlib.crc32(letters) & _FIVE_HEX_DIGITS:05x}"


def total_cell(entry: Entry, wording: Wording) -> str:
    """What follows `Total:` in a sample's block."""
    lowest, highest = range_of(standing(entry.machine, entry.person, wording), wording)
    text = range_text((lowest, highest), wording.out_of)
    return f"**{text}**" if lowest == highest else text


def _head(sheet: Worksheet) -> list[str]:
    head = [
        f"# {md.escape(sheet.card)}, round {sheet.round}",
        "",
        f"Under the wording {md.escape(sheet.wording.id)}. For the mean, run `harness score`.",
        "",
        _HOW_TO,
    ]
    rows = [f"<!-- roundbook worksheet {VERSION} -->", *head, "", _seal([], head)]
    if sheet.own.digest:
        rows.append(_own_comment(sheet.own))
    if sheet.own_copied:
        rows.append(f"<!-- copied {sheet.own_copied} -->")
    return [*rows, ""]


def _own_comment(own: OwnWorksheet) -> str:
    """What was read from the person's own grade.md, as JSON that cannot end its comment."""
    marks = {line: [mark.points, mark.why] for line, mark in own.marks.items()}
    text = quoted({**vars(own), "marks": marks}).replace("<", r"\u003c").replace(">", r"\u003e")
    return f"<!-- own {text} -->"


def _block(name: str, entry: Entry, wording: Wording) -> list[str]:
    facts = [f"- Total: {total_cell(entry, wording)}"]
    if entry.case:
        facts.append(f"- Case: {md.escape(entry.case)}")
    if entry.truth:
        facts.append(f"- Truth: {md.escape(entry.truth)}")
    facts.append(f"- Answer: {md.code([entry.answer])}")

    table = md.header(*COLUMNS)
    sealed_points, sealed_rows = [], list(facts)
    for line in wording.by_id:
        mark = entry.machine.get(line, UNGRADED)
        points, reasons = points_text(mark.points), _reason_cells(mark)
        table.append(md.row(line, points, reasons, *_person_cells(entry.person.get(line))))
        sealed_points.append(points)
        sealed_rows.append(reasons)

    rows = [f"### Sample {md.escape(name)}", "", *facts, "", *table, ""]
    rows.append(_seal(sealed_points, sealed_rows))
    if entry.zone:
        rows.append(f"<!-- zone {entry.zone} -->")
    if entry.digest:
        rows.append(f"<!-- digest {entry.digest} -->")
    if entry.history:
        rows += ["", entry.history, "", HISTORY_END]
    if entry.notes:
        rows += ["", entry.notes]
    return [*rows, ""]


def _seal(points: list[str], rows: list[str]) -> str:
    sums = [checksum(row) for row in rows if row]
    return "<!-- " + " ".join(["seal", *points, "/", *sums]) + " -->"


@lru_cache(maxsize=4096)
def _reason_cells(mark: Mark) -> str:
    return " | ".join([_by_cell(mark), md.escape(mark.why), md.code(mark.evidence)])


def _person_cells(mark: Mark | None) -> tuple[str, str]:
    if mark is None:
        return "", ""
    points = "" if mark.points is None else f"{mark.points:g}"
    return points, md.escape(mark.why)


def _by_cell(mark: Mark) -> str:
    """Who gave a mark, like `check` or ``judge, unsure, p=0.62, `"qwen3"` ``."""
    parts = [mark.by]
    if mark.unsure:
        parts.append("unsure")
    if mark.probability is not None:
        parts.append(f"p={mark.probability}")
    # A row whose reason names the judge is left as it was.
    if mark.judge and not mark.why.endswith(f" ({mark.judge})"):
        parts.append(md.code([mark.judge]))
    return ", ".join(parts)


def _aside_table(level: str, items: list[SetAside]) -> list[str]:
    if not items:
        return []
    head = [f"{level} Set aside", "", ASIDE_INTRO, "", *md.header(*ASIDE_COLUMNS)]
    return [*head, *map(_aside_row, items), ""]


def _aside_row(item: SetAside) -> str:
    return md.row(
        md.escape(item.sample),
        item.line,
        _by_cell(item.mark),
        points_text(item.mark.points),
        item.fingerprint,
        md.escape(item.text),
        md.code(item.mark.evidence),
        md.escape(item.mark.why),
    )

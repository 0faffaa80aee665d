"""Reading grade.md, with whatever a person has typed into it, or the total in a user's own."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from harness.errors import InputError, located
from harness.records.cards.rubric import Line, Wording, parse_points, parse_wording
from harness.records.files import check_version, line_at
from harness.records.worksheets import markdown as md
from harness.records.worksheets.grade import Mark
from harness.records.worksheets.worksheet import (
    ASIDE_COLUMNS,
    ASIDE_INTRO,
    COLUMNS,
    VERSION,
    Entry,
    SetAside,
    Worksheet,
    checksum,
)

_MARKER = re.compile(r"^[ \t]*<!-- ?roundbook worksheet (\S+) ?-->[ \t]*$", re.M | re.I)
_FROZEN = re.compile(
    r"^[ \t]*<!-- wording (\w+) -->\s*?\n(`{3,})\w*[ \t]*\n(.*?)\n\2[ \t]*$", re.M | re.S
)
_HEADING = re.compile(
    r"(?:## (notes|wording|samples|set aside|earlier grades)|### sample (.+))", re.I
)
_SEAL = re.compile(r"<!-- seal ([^/]*)/(.*)-->")
_FACT = re.compile(r"[-*+] (Total|Truth|Answer): (.*)")
_PROBABILITY = re.compile(r"\bp=(?P<number>\d+(?:\.\d+)?(?:e-\d+)?)")
# The first release put the judge's name in brackets at the end of its reason.
_RELEASED_JUDGE = re.compile(r" \((?P<name>[^()]+)\)\Z")
_OWN_TOTAL = re.compile(
    r"(?P<label>\b(?:total|score|grade)\b(?: score| points)?[\s*_:=|–—-]{0,12}+)?"
    r"(?<![\w/.,])(?P<points>\d{1,4}(?:[.,]\d{1,2})?)(?![\d:]|-\d)"
    r"(?:[\s*_]{0,4}(?:/|out of|of)[\s*_]{0,4}(?P<scale>\d{1,4})(?![\d/]))?",
    re.I,
)

Rows = list[tuple[int, str]]


def is_ours(text: str) -> bool:
    return bool(_MARKER.search(text))


def own_totals(text: str, out_of: float) -> set[float]:
    """The totals that a person's own worksheet states: `9/10`, `9 out of 10` or `Total: 9`."""
    totals = set()
    for found in _OWN_TOTAL.finditer(text):
        points, label = parse_points(found["points"]), (found["label"] or "").lower()
        on_scale = float(found["scale"]) == out_of if found["scale"] else "total" in label
        if on_scale and points <= out_of:
            totals.add(points)
    return totals


def parse_worksheet(text: str, path: Path, card: str, round: str) -> Worksheet:
    marker = _MARKER.search(text)
    assert marker, "ask is_ours first"
    check_version("worksheet", marker[1], VERSION, path, line_at(text, marker.start()))
    frozen = _FROZEN.search(text)
    if not frozen:
        raise InputError("the wording that this round was graded under is gone; restore it.", path)
    start = line_at(text, frozen.start(3))
    wording = parse_wording(frozen[3], path, start)
    if wording.hash != frozen[1]:
        mend = "undo the edit, change card.md, and run harness score with --wording and --reason."
        raise InputError(f"this copy of the wording was edited; {mend}", path, start)
    blanked = "\n" * frozen[0].count("\n")
    text = _MARKER.sub("", text[: frozen.start()] + blanked + text[frozen.end() :], count=1)

    sheet = Worksheet(card, round, wording)
    notes: list[str] = []
    for name, sample, number, rows in _sections(text):
        if sample is not None:
            if sample in sheet.entries:
                raise InputError(f"a second block for sample {sample}; merge them.", path, number)
            sheet.entries[sample] = _entry(rows, wording, path)
        elif name == "earlier grades":
            sheet.history = _joined([sheet.history, *(row for _, row in rows)])
        elif name == "set aside":
            notes.append(_read_aside(rows, sheet, path))
        else:
            sums = _seal(rows)[1] or set()
            typed = [row for _, row in rows if checksum(row) not in sums and not _SEAL.match(row)]
            notes.append(_joined(typed))
    sheet.notes = "\n\n".join(filter(None, notes))
    return sheet


def _sections(text: str) -> Iterator[tuple[str, str | None, int, Rows]]:
    name, sample, start = "head", None, 1
    rows: Rows = []
    for number, row in enumerate(text.split("\n"), 1):
        if row[:1] == "#" and (heading := _HEADING.fullmatch(row.rstrip())):
            yield name, sample, start, rows
            name, sample = (heading[1] or "").lower(), heading[2] and md.unescape(heading[2])
            start, rows = number, []
        else:
            rows.append((number, row))
    yield name, sample, start, rows


def _joined(rows: list[str]) -> str:
    return re.sub(r"\n\s*\n", "\n\n", "\n".join(rows)).strip("\n").rstrip()


def _seal(rows: Rows) -> tuple[list[str], set[str] | None]:
    for _, row in reversed(rows):
        if seal := _SEAL.match(row):
            return seal[1].split(), set(seal[2].split())
    return [], None


def _entry(rows: Rows, wording: Wording, path: Path) -> Entry:
    points, sums = _seal(rows)
    sealed = dict(zip(wording.by_id, points, strict=False))
    entry, notes = Entry(), []
    for number, row in rows:
        if row.lstrip()[:1] == "|":
            name, cells, crc = _split_row(row)
            line = wording.by_id.get(name)
            if line and name not in entry.machine:
                try:
                    entry.machine[name], yours = _marks(cells, sealed.get(name), line)
                except InputError as error:
                    raise InputError(str(error), path, number) from None
                if yours:
                    entry.person[name] = yours
                if sums is not None and crc not in sums:
                    notes.append(f"Typed on {name}: " + " · ".join(filter(None, cells[2:5])))
            elif cells != COLUMNS and (entry.machine or not md.is_rule(row)):
                notes.append(row)
        elif (fact := _FACT.match(row)) and (sums is None or checksum("-" + row[1:]) in sums):
            if fact[1] == "Truth":
                entry.truth = md.unescape(fact[2].strip())
            elif fact[1] == "Answer":
                entry.answer = "".join(md.uncode(fact[2]))
        elif fact:
            notes.append(f"Typed on {fact[1]}: {fact[2]}")
        elif seal := _SEAL.match(row):
            notes.append(row[seal.end() :].strip())
        else:
            notes.append(row)
    entry.notes = _joined(notes)
    return entry


@lru_cache(maxsize=4096)
def _split_row(row: str) -> tuple[str, tuple[str, ...], str]:
    cells = tuple(md.cells(row, len(COLUMNS)))
    return md.unescape(cells[0]).strip("`"), cells, checksum("|".join(cells[2:5]))


def _points(cell: str) -> float | None:
    return None if cell.lower() in ("", "pending", "-", "–", "—") else parse_points(cell)


@lru_cache(maxsize=4096)
def _marks(cells: tuple[str, ...], sealed: str | None, line: Line) -> tuple[Mark, Mark | None]:
    """A row's machine mark, and the person's. Points typed over the machine's are the person's."""
    _, shown, by, why, evidence, given, reason = cells
    stored = _points(shown if sealed is None else sealed)
    mark = _mark(stored, by, why, evidence)
    if mark.by == "person":  # Typed over ours; a person's points have a column of their own.
        mark = replace(mark, by="check")
    yours, overtyped = _points(given), _points(shown)
    if overtyped not in (stored, yours, None):
        if yours is not None:
            raise InputError(f"{line.id} has two different points typed in; keep Your points only.")
        yours = overtyped
    if yours is None and not reason:
        return mark, None
    points = None if yours is None else line.allowed(yours)
    return mark, Mark(points, "person", why=md.unescape(reason))


def _mark(points: float | None, by_cell: str, why_cell: str, evidence_cell: str) -> Mark:
    why, evidence = md.unescape(why_cell), md.uncode(evidence_cell)
    words = by_cell.partition("`")[0]  # A judge's name follows in a code span.
    unsure = "unsure" in words
    if not words.startswith("judge"):
        return Mark(points, "person" if words == "person" else "check", unsure, why, evidence)
    judge = "".join(md.uncode(by_cell))
    if not judge and (released := _RELEASED_JUDGE.search(why)):
        judge = released["name"]
    stated = _PROBABILITY.search(words)
    probability = float(stated["number"]) if stated else None
    return Mark(points, "judge", unsure, why, evidence, judge or None, probability)


def _read_aside(rows: Rows, sheet: Worksheet, path: Path) -> str:
    """Add the table's verdicts to the sheet, and return whatever else stands there."""
    notes = []
    for number, row in rows:
        cells = md.cells(row, len(ASIDE_COLUMNS))
        sample, line, by, points, fingerprint, text, evidence, why = cells
        if by == "person" or by.partition(",")[0] == "judge":
            with located(path, number):
                mark = _mark(_points(points), by, why, evidence)
            item = SetAside(md.unescape(sample), line, fingerprint, md.unescape(text), mark)
            sheet.aside.append(item)
        elif row.strip() != ASIDE_INTRO and not md.is_rule(row) and tuple(cells) != ASIDE_COLUMNS:
            notes.append(row)
    return _joined(notes)

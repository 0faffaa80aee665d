"""Reading grade.md, with whatever a person has typed into it or a formatter has done to it."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from harness.errors import InputError, located
from harness.records.cards.rubric import Line, Wording, parse_points, parse_wording
from harness.records.fences import FENCE
from harness.records.files import check_version, line_at
from harness.records.times import zone
from harness.records.worksheets import markdown as md
from harness.records.worksheets import migration
from harness.records.worksheets.grade import Mark
from harness.records.worksheets.own import OwnWorksheet
from harness.records.worksheets.worksheet import Entry, SetAside, Worksheet
from harness.records.worksheets.writer import (
    ASIDE_COLUMNS,
    ASIDE_INTRO,
    COLUMNS,
    HISTORY_END,
    VERSION,
    checksum,
    total_cell,
)

TYPED_TOTAL = "Typed on Total:"  # How a total that a person typed over ours is kept in the notes.

# The comment that tells our worksheet from a person's own.
_MARKER = re.compile(r"^[ \t]*<!-- ?roundbook worksheet (?P<version>\S+) ?-->[ \t]*$", re.M | re.I)
# The wording's hash in a comment, and then its text in a code block.
_FROZEN = re.compile(
    r"^[ \t]*<!-- wording (?P<hash>\w+) -->\s*?\n"
    rf"(?P<fence>{FENCE}) ?\w*[ \t]*\n(?P<text>.*?)\n(?P=fence)[ \t]*$",
    re.M | re.S,
)
_HEADING = re.compile(
    r"(?:##|####(?= set aside)) (?P<section>notes|wording|samples|set aside|earlier grades)"
    r"|### sample (?P<sample>.+)",
    re.I,
)
# The machine's points, a slash, and the checksums.
_SEAL = re.compile(r"^<!-- seal\s(?P<points>[^/<>]*)/(?P<sums>[^<>]*?)-->", re.M)
_KEY = re.compile(r"<!-- (?P<key>zone|digest) (?P<value>\S+) -->")
_COPIED = re.compile(r"^<!-- copied (?P<digest>\w+) -->[ \t]*$", re.M)
_OWN = re.compile(r"^<!-- own\s(?P<json>\{[^>]*)-->[ \t]*$", re.M)
_SUMMARY = re.compile(r"^Under the wording .*?: (?P<summary>.*)\.$", re.M)
_EARLIER_MARKS = re.compile(rf"^(?P<events>### [-\d :]+ UTC: .*?){HISTORY_END}", re.M | re.S)
_FACT = re.compile(r"[-*+] +(?P<name>Total|Case|Truth|Answer):(?P<value>.*)")
_PROBABILITY = re.compile(r"\bp=(?P<number>\d+(?:\.\d+)?(?:e-\d+)?)")

_parse_wording_once = lru_cache(maxsize=4096)(parse_wording)

_NO_POINTS = ("", "pending", "-", "–", "—")
_MOST_PIECES = 60  # into which a formatter is taken to have wrapped one row


class _Row(NamedTuple):
    number: int
    text: str


class _Cells(NamedTuple):
    """A row of a sample's table, in the order of COLUMNS."""

    line: str
    points: str
    by: str
    why: str
    evidence: str
    your_points: str
    your_reason: str


@dataclass
class _Section:
    """The rows under one heading. `sample` is set for a sample's block."""

    name: str
    sample: str | None
    number: int
    rows: list[_Row] = field(default_factory=list)


@dataclass(frozen=True)
class _Seal:
    """What we wrote in a section. `sums` is None where a person has deleted the seal."""

    points: tuple[str, ...] = ()
    sums: frozenset[str] | None = None

    def covers(self, row: str) -> bool:
        """Whether we wrote this row. A formatter may have changed its bullet."""
        if _FACT.match(row):
            row = "-" + row[1:]
        return self.sums is not None and checksum(row) in self.sums


def is_ours(text: str) -> bool:
    """Whether the harness wrote this worksheet."""
    return bool(_MARKER.search(text))


def parse_worksheet(text: str, path: Path, card: str, round: str) -> Worksheet:
    """Read a worksheet that `is_ours`. Whatever a person typed ends up in a mark or a note."""
    wording, rest = _take_wording(text, path)
    sheet = Worksheet(card, round, wording)
    if copied := _COPIED.search(rest):
        sheet.own_copied = copied["digest"]
        rest = _COPIED.sub("", rest)
    if own := _OWN.search(rest):
        with located(path, line_at(rest, own.start())):
            sheet.own = _stored_own(own["json"])
        rest = rest.replace(own[0], "\n" * own[0].count("\n"), 1)
    notes = []
    for section in _sections(rest):
        if section.sample is not None:
            _add_entry(sheet, section.sample, section, path)
        elif section.name == "earlier grades":
            sheet.history = _joined([sheet.history, *(row.text for row in section.rows)])
        elif section.name == "set aside":
            items, typed = _read_aside(section.rows, path)
            sheet.aside += items
            notes.append(typed)
        else:
            notes.append(_typed_text(section.rows))
    sheet.notes = "\n\n".join(filter(None, notes))
    return sheet


def _stored_own(text: str) -> OwnWorksheet:
    try:
        keys = json.loads(text.replace("\n", " "))  # A formatter may have wrapped it.
        keys["marks"] = {
            line: Mark(points, "person", why=why) for line, (points, why) in keys["marks"].items()
        }
        return OwnWorksheet(**keys | {"remarks": tuple(keys["remarks"])})
    except (ValueError, KeyError, TypeError, AttributeError):
        problem = "this record of your own grade.md is damaged; delete it to have that read again."
        raise InputError(problem) from None


def stored_summary(text: str) -> str:
    """The mean that a worksheet of an earlier release shows in its head."""
    found = _SUMMARY.search(text)
    return found["summary"] if found else ""


def stored_zone(entry: Entry) -> str | None:
    """The zone that a sample was graded in, if the worksheet holds one."""
    name = entry.zone or migration.zone_in(entry.truth)
    try:
        return zone(name).key if name else None
    except InputError:
        return None


def _take_wording(text: str, path: Path) -> tuple[Wording, str]:
    """The wording, and the text with it and the marker blanked out, so that rows keep numbers."""
    marker = _MARKER.search(text)
    assert marker, "ask is_ours first"
    check_version("worksheet", marker["version"], VERSION, path, line_at(text, marker.start()))
    frozen = _FROZEN.search(text)
    if not frozen:
        raise InputError("the wording that this round was graded under is gone; restore it.", path)
    start = line_at(text, frozen.start("text"))
    wording = copied_wording(frozen["text"], path, start)
    if wording.hash != frozen["hash"]:
        fix = "undo the edit, change card.md, and run harness score with --wording and --reason."
        raise InputError(f"this copy of the wording was edited; {fix}", path, start)
    blank_rows = "\n" * frozen[0].count("\n")
    rest = text[: frozen.start()] + blank_rows + text[frozen.end() :]
    return wording, _MARKER.sub("", rest, count=1)


def copied_wording(text: str, path: Path, number: int) -> Wording:
    """A worksheet's copy of its wording. Many rounds hold the same one, which is parsed once."""
    try:
        return replace(_parse_wording_once(text, None, number), path=path)
    except InputError as error:
        raise InputError(str(error), path, error.line) from None


def _sections(text: str) -> list[_Section]:
    sections = [_Section("head", None, 1)]
    rows = text.split("\n")
    for number, row in enumerate(rows, 1):
        heading = _HEADING.fullmatch(row.rstrip()) if row.startswith("#") else None
        if heading and not _heads_a_note(heading, rows, number):
            sample = heading["sample"] and md.unescape(heading["sample"])
            sections.append(_Section((heading["section"] or "").lower(), sample, number))
        else:
            sections[-1].rows.append(_Row(number, row))
    return sections


def _heads_a_note(heading: re.Match[str], rows: list[str], below: int) -> bool:
    """Whether a heading such as "Sample size" has only words in it, and none of our marks below."""
    if not heading["sample"] or any(map(str.isdigit, heading["sample"])):
        return False
    for row in islice(rows, below, None):
        if _HEADING.fullmatch(row.rstrip()):
            break
        if row.startswith("<!-- seal") or _is_table_row(row.strip(), COLUMNS):
            return False
    return True


def _joined(rows: list[str]) -> str:
    """Rows as text, with no more than one blank row at a time."""
    return re.sub(r"\n\s*\n", "\n\n", "\n".join(rows)).strip("\n").rstrip()


def _unwrapped(rows: list[_Row], is_whole: Callable[[str], bool]) -> list[_Row]:
    """The rows, with each run that a formatter made of one of ours joined again."""
    joined = []
    start = 0
    while start < len(rows):
        row, pieces = rows[start], 1
        if row.text and not is_whole(row.text):
            text = row.text.rstrip()
            for count, following in enumerate(rows[start + 1 : start + _MOST_PIECES], 2):
                if not following.text.strip():
                    break
                text += " " + following.text.strip()
                if is_whole(text):
                    row, pieces = _Row(row.number, text), count
                    break
        joined.append(row)
        start += pieces
    return joined


def _is_table_row(text: str, columns: tuple[str, ...]) -> bool:
    return text.startswith("|") and text.endswith("|") and md.bars(text) == len(columns) + 1


def _sealed(rows: list[_Row]) -> tuple[_Seal, list[_Row]]:
    """A section's seal, and its rows unwrapped."""
    seal = _Seal()
    text = "\n".join(row.text for row in rows)
    # The first is ours, as a person's notes follow it.
    if found := _SEAL.search(text):
        seal = _Seal(tuple(found["points"].split()), frozenset(found["sums"].split()))

    def is_whole(row: str) -> bool:
        return _is_table_row(row, COLUMNS) or bool(_SEAL.match(row)) or seal.covers(row)

    return seal, _unwrapped(rows, is_whole)


def _typed_text(rows: list[_Row]) -> str:
    """What a person wrote in a section that has no table."""
    seal, rows = _sealed(rows)
    typed = []
    for _, row in rows:
        if comment := _SEAL.match(row):
            typed.append(row[comment.end() :].strip())
        elif not seal.covers(row):
            typed.append(row)
    return _joined(typed)


def _add_entry(sheet: Worksheet, sample: str, section: _Section, path: Path) -> None:
    if sample in sheet.entries:
        raise InputError(f"a second block for sample {sample}; merge them.", path, section.number)
    seal, rows = _sealed(section.rows)
    sealed_points = dict(zip(sheet.wording.by_id, seal.points, strict=False))
    entry = sheet.entries[sample] = Entry()
    facts: dict[str, str] = {}
    notes = []
    for number, row in rows:
        if row.lstrip().startswith("|"):
            try:
                notes += _add_marks(entry, row, sheet.wording, seal, sealed_points)
            except InputError as error:
                raise InputError(str(error), path, number) from None
        elif fact := _FACT.match(row):
            if seal.sums is None or seal.covers(row):
                facts[fact["name"]] = fact["value"].strip()
            else:
                notes.append(f"Typed on {fact['name']}: {fact['value'].strip()}")
        elif comment := _SEAL.match(row):
            notes.append(row[comment.end() :].strip())
        elif comment := _KEY.match(row):
            facts[comment["key"]] = comment["value"]
            notes.append(row[comment.end() :].strip())
        else:
            notes.append(row)
    entry.truth = md.unescape(facts.get("Truth", ""))
    entry.answer = "".join(md.uncode(facts.get("Answer", "")))
    entry.zone = facts.get("zone", "")
    entry.digest = facts.get("digest", "")
    entry.case = md.unescape(facts.get("Case", ""))
    entry.notes = _joined(notes)
    if earlier := _EARLIER_MARKS.search(entry.notes):
        entry.history = earlier["events"].rstrip()
        entry.notes = _joined([entry.notes.replace(earlier[0], "")])
    sheet.outdated |= not _shows_its_total(facts.get("Total"), entry, sheet.wording)


def _shows_its_total(shown: str | None, entry: Entry, wording: Wording) -> bool:
    total = total_cell(entry, wording)
    if shown == migration.PENDING_TOTAL:  # A missing range is no reason to rewrite the file.
        return total.startswith("pending") or not entry.person
    return shown == total


def _add_marks(
    entry: Entry, row: str, wording: Wording, seal: _Seal, sealed_points: dict[str, str]
) -> list[str]:
    """Put a table row's marks in the entry, and return the notes that the row leaves."""
    cells = _cells(row)
    line = wording.by_id.get(md.unescape(cells.line).strip("`"))
    if not line or line.id in entry.machine:
        is_header = cells == COLUMNS or (md.is_rule(row) and not entry.machine)
        return [] if is_header else [row]
    entry.machine[line.id], yours = _marks(cells, sealed_points.get(line.id), line)
    if yours:
        entry.person[line.id] = yours
    reasons = cells.by, cells.why, cells.evidence
    if seal.sums is None or checksum("|".join(reasons)) in seal.sums:
        return []
    return [f"Typed on {line.id}: " + " · ".join(filter(None, reasons))]


@lru_cache(maxsize=4096)
def _cells(row: str) -> _Cells:
    return _Cells(*md.cells(row, len(COLUMNS)))


def _points(cell: str) -> float | None:
    return None if cell.lower() in _NO_POINTS else parse_points(cell)


@lru_cache(maxsize=4096)
def _marks(cells: _Cells, sealed: str | None, line: Line) -> tuple[Mark, Mark | None]:
    """A row's machine mark, and the person's. Points typed over the machine's are the person's."""
    shown = _points(cells.points)
    stored = shown if sealed is None else _points(sealed)
    mark = _mark(stored, cells.by, cells.why, cells.evidence)
    if mark.by == "person":  # Typed over ours; a person's points have a column of their own.
        mark = replace(mark, by="check")
    yours = _points(cells.your_points)
    if shown not in (stored, yours, None):
        if yours is not None:
            raise InputError(f"{line.id} has two different points typed in; keep Your points only.")
        yours = shown
    if yours is None and not cells.your_reason:
        return mark, None
    points = None if yours is None else line.allowed(yours)
    return mark, Mark(points, "person", why=md.unescape(cells.your_reason))


def _mark(points: float | None, by_cell: str, why_cell: str, evidence_cell: str) -> Mark:
    why, evidence = md.unescape(why_cell), md.uncode(evidence_cell)
    words = by_cell.partition("`")[0]  # A judge's name follows in a code span.
    unsure = "unsure" in words
    if not words.startswith("judge"):
        return Mark(points, "person" if words == "person" else "check", unsure, why, evidence)
    judge = "".join(md.uncode(by_cell)) or migration.judge_in(why)
    stated = _PROBABILITY.search(words)
    probability = float(stated["number"]) if stated else None
    return Mark(points, "judge", unsure, why, evidence, judge, probability)


def _read_aside(rows: list[_Row], path: Path) -> tuple[list[SetAside], str]:
    """The marks in the table, and whatever else stands in its section."""

    def is_whole(row: str) -> bool:
        return _is_table_row(row, ASIDE_COLUMNS) or row.strip() == ASIDE_INTRO

    items, notes = [], []
    for number, row in _unwrapped(rows, is_whole):
        cells = md.cells(row, len(ASIDE_COLUMNS))
        sample, line, by, points, fingerprint, text, evidence, why = cells
        if by == "person" or by.partition(",")[0] == "judge":
            with located(path, number):
                mark = _mark(_points(points), by, why, evidence)
            items.append(SetAside(md.unescape(sample), line, fingerprint, md.unescape(text), mark))
        elif row.strip() != ASIDE_INTRO and not md.is_rule(row) and tuple(cells) != ASIDE_COLUMNS:
            notes.append(row)
    return items, _joined(notes)

"""A worksheet's outline: its entries, the section that each stands under, and the subtotals."""

import re
from dataclasses import dataclass, field, replace

from harness.records.worksheets.own.entries import Entry, joined, leading_signs, read_entry
from harness.records.worksheets.own.labels import DEDUCTIONS, FAIL, Skeleton
from harness.records.worksheets.own.rows import Row
from harness.records.worksheets.own.signs import ARROW, NUMBER, Signs, after_gap, take_trailing
from harness.records.worksheets.own.tables import Role, cells_of, read_cells, roles_of
from harness.records.worksheets.own.totals import SUBTOTAL, is_total
from harness.records.worksheets.own.words import any_of, is_one_of

_ONE_OF = re.compile(r"[\s—–,:(-]*\b(?:one of|pick one|choose one|tier)\b[):]*", re.I)
_FACT = re.compile(rf"{any_of('row.facts')}\s*(?:[:=|\t]|#?\d)", re.I)
_PROSE = re.compile(rf"{any_of('row.prose', 'row.comment')}\s*(?::|$|[—(])", re.I)
_SCORING = re.compile(rf"{any_of('row.scoring')}\b", re.I)
_GOES_ON = re.compile(rf"{ARROW}|[↳—]|{any_of('row.score', 'row.comment')}\s*:", re.I)
_SUM = re.compile(rf"(?P<terms>{NUMBER}(?:\s*\+\s*{NUMBER})+)(?:\s*=)?")
# What parts several entries on one row, from the strongest. A comma in brackets parts nothing.
_BETWEEN_ENTRIES = (r"\s[·•|]\s", r";\s", r",\s(?![^()]*\))")
# With no punctuation, only a fraction or a tick shows where one entry ends.
_AFTER_A_MARK = r"(?:(?<=/\d)|(?<=[✓✗✔✘✅❌]))\.?\s+(?=[^\W\d])"
_PLACE = re.compile(r"\s*[#.]?\d[a-z]?(?=\s*[:—–(]|\s+-|\s+[^\W\d])")


@dataclass
class Outline:
    """What a worksheet says about lines and sections.

    Attributes:
        subtotals: What the headings of the card's sections say, by section.
        none_deducted: Whether it says that no deduction, or no other, was taken.
    """

    entries: list[Entry] = field(default_factory=list)
    subtotals: dict[str, Entry] = field(default_factory=dict)
    none_deducted: bool = False


def read_outline(rows: list[Row], skeleton: Skeleton, round_name: str) -> Outline:
    """Go through the rows from the top, keeping track of the section and of a table's columns."""
    reader = _Reader(skeleton, round_name)
    for row in _unwrapped(rows, skeleton):
        reader.read(row)
    return reader.outline


def _unwrapped(rows: list[Row], skeleton: Skeleton) -> list[Row]:
    """The rows, with those that go on from a line's row joined to it."""
    whole: list[Row] = []
    for row in rows:
        if whole and (glue := _glue(whole[-1], row, skeleton)):
            whole[-1] = replace(whole[-1], text=whole[-1].text + glue + row.text)
        else:
            whole.append(row)
    return whole


def _glue(above: Row, row: Row, skeleton: Skeleton) -> str:
    """What joins a row to the one above it, or nothing if it is a row of its own."""
    first, second = (read_entry(each, each.text, skeleton) for each in (above, row))
    is_heading = skeleton.section_at(leading_signs(above.text, skeleton)[1]) and not first.is_copy
    is_line = first.has_signs or first.is_copy or above.listed
    if not is_line or is_heading or row.level or "|" in above.text[:1] + row.text[:1]:
        return ""
    if any(is_total(each.text, skeleton.wording.out_of) for each in (above, row)):
        return ""
    if _FACT.match(above.text) or _SCORING.match(above.text) or SUBTOTAL.match(row.text):
        return ""
    under_it = row.indent > above.indent or row.quoted > above.quoted
    has_worth = second.label and second.signs.worth is not None
    starts_a_line = second.is_copy or has_worth or FAIL.match(row.text)
    wraps = not (row.listed or row.quoted or row.after_gap)
    if (
        wraps
        and not first.is_copy
        and read_entry(row, f"{above.text} {row.text}", skeleton).is_copy
    ):
        return " "
    if starts_a_line or (skeleton.section_at(row.text) and not under_it):
        return ""
    if not first.signs.decide and second.signs.decide and not row.listed and first.is_copy:
        return " — "
    if _GOES_ON.match(row.text) and (under_it or not row.after_gap or not first.signs.decide):
        is_next_line = first.signs.decide and second.signs.decide and not under_it
        return "" if is_next_line else " — "
    if under_it and not (
        second.signs.decide and second.label and first.signs.decide and row.listed
    ):
        return " " if wraps and first.comment else " — "
    if wraps and above.listed and row.text[:1].islower() and not second.has_signs:
        return " "
    return ""


class _Reader:
    def __init__(self, skeleton: Skeleton, round_name: str) -> None:
        self.skeleton, self.round_name = skeleton, round_name
        self.outline = Outline()
        self.section: str | None = None
        self.roles: list[Role] | None = None
        self.heads: list[str] = []  # of a table that has a column for each section
        self.in_prose = False

    def read(self, row: Row) -> None:
        cells = cells_of(row.text)
        if len(cells) == 1 or row.after_gap:
            self.roles, self.heads = None, []
        if len(cells) > 1:
            self._table_row(row, cells)
        else:
            self._plain_row(row, row.text)

    def _table_row(self, row: Row, cells: list[str]) -> None:
        if not self.roles and sum(map(self._is_only_section, cells)) > 1:
            self.heads = cells
        elif self.heads:
            if not re.fullmatch(r"v\d+", cells[0]) or cells[0] == self.round_name:
                for head, cell in zip(self.heads, cells, strict=False):
                    self._plain_row(row, f"{head}: {cell}")
        elif self.roles:
            self._sorted_row(row, cells, self.roles)
        elif roles := roles_of(cells, self.round_name):
            self.roles, self.in_prose = roles, False
            if self._is_only_section(cells[0]):
                self._plain_row(row, cells[0])
        else:
            self._plain_row(row, "\t".join(filter(None, cells)))

    def _is_only_section(self, text: str) -> bool:
        named = self.skeleton.section_at(text)
        return bool(named) and not re.search(r"[^\W\d]", _ONE_OF.sub("", named[1] if named else ""))

    def _sorted_row(self, row: Row, cells: list[str], roles: list[Role]) -> None:
        found = read_cells(cells, roles)
        text = f"{found.section}: {found.label}" if found.section else found.label
        if self.skeleton.section_at(text) is None:
            text = found.label or found.section
        self._plain_row(row, text, found.signs, found.comment)

    def _plain_row(self, row: Row, text: str, beside: Signs | None = None, aside: str = "") -> None:
        """Read a row's text. In a table, `beside` and `aside` are its other cells."""
        if is_total(text, self.skeleton.wording.out_of) and not self.skeleton.copied(text):
            self.section = None
            return
        if subtotal := SUBTOTAL.match(text):
            self._subtotal(row, text[subtotal.end() :], beside)
            return
        parts = self._parts(row, text) if beside is None else [text]
        for part in parts:
            signs, rest = leading_signs(part, self.skeleton)
            named = self.skeleton.section_at(rest)
            copy = self.skeleton.copied(rest)
            if (
                named
                and len(copy) <= len(rest) - len(named[1])
                and self._opens(row, part, named[0])
            ):
                self._section_row(row, named, beside or signs, aside)
            else:
                self._line_row(row, part, beside, aside)

    def _opens(self, row: Row, text: str, section: str) -> bool:
        """Whether a section's name opens it. Within it, "correct: 4" is a line, shortened."""
        if (
            section == self.section
            and text.split()[0].lower().strip(":") not in section.lower().split()
        ):
            return section == DEDUCTIONS
        return not self.in_prose or bool(row.level) or not row.listed

    def _parts(self, row: Row, text: str) -> list[str]:
        """A row that marks several lines, as one text for each."""
        is_copy = read_entry(row, text, self.skeleton).is_copy
        for between in _BETWEEN_ENTRIES if is_copy else (*_BETWEEN_ENTRIES, _AFTER_A_MARK):
            parts = [part for part in re.split(between, text) if part] or [text]
            entries = [read_entry(row, part, self.skeleton) for part in parts]
            cuts_a_copy = is_copy and not entries[0].is_copy
            if len(parts) > 1 and not cuts_a_copy and all(map(self._is_marked, entries)):
                return [inner for part in parts for inner in self._parts(row, part)]
        return [text]

    def _is_marked(self, entry: Entry) -> bool:
        taken = (entry.signs.worth or 0) < 0 or bool(FAIL.match(entry.label))
        is_past = re.search(rf"\b{any_of('row.past')}\W*$", entry.label, re.I)
        sure = not entry.signs.loose or len(entry.label.split()) <= 3
        return bool(entry.label) and (entry.signs.decide or taken) and sure and not is_past

    def _section_row(self, row: Row, named: tuple[str, str], signs: Signs, aside: str) -> None:
        self.section, self.in_prose = named[0], False
        lines = self.skeleton.sections[self.section]
        rest = _ONE_OF.sub(" ", named[1], count=1) if _ONE_OF.search(named[1][:24]) else named[1]
        if (place := _PLACE.match(rest)) and len(lines) > 1 and self._has_mark(rest[place.end() :]):
            self._line_row(row, after_gap(rest[place.end() :]), None, aside, unnamed=True)
            return
        if self.section == DEDUCTIONS and is_one_of(rest, "row.no_more"):
            self.outline.none_deducted = True
            return
        heading = Entry(row, self.section, signs, aside, section=self.section)
        tail = after_gap(rest.lstrip(" /"))
        if worth := re.match(rf"\({NUMBER}(?: ?points?| ?pts)?\)(?=\W*[:—–]|\s*$)", tail):
            tail = after_gap(tail[worth.end() :]) if ":" not in rest[: rest.index("(")] else tail
        if summed := _SUM.match(tail):
            for term in summed["terms"].split("+"):
                self._line_row(row, term.strip(), None, "", unnamed=True)
            return
        line = read_entry(row, tail, self.skeleton)
        own, comment = take_trailing(tail, Signs())
        own_is_worth = self.section == DEDUCTIONS and line.label and (own.score or 0) < 0
        names_a_line = line.label and (not own.decide or (line.is_copy and len(lines) > 1))
        if own_is_worth or (names_a_line and (line.has_signs or signs.decide or line.is_copy)):
            for part in self._parts(row, tail):
                self._line_row(row, part, signs if signs != Signs() else None, aside)
            return
        if names_a_line and self.section == DEDUCTIONS:
            self._line_row(row, tail, None, aside)
            return
        if not signs.decide:
            signs = own if own.decide else replace(own, score=own.worth if line.label else None)
        if signs.decide:
            self.outline.subtotals[self.section] = replace(
                heading, signs=signs, comment=joined(comment, aside)
            )
        inner = self._parts(row, joined(comment))
        if len(inner) > 1:
            for part in inner:
                self._line_row(row, part, None, "")

    def _has_mark(self, text: str) -> bool:
        return read_entry(Row(0, text), after_gap(text), self.skeleton).signs.decide

    def _subtotal(self, row: Row, text: str, beside: Signs | None) -> None:
        signs = beside or take_trailing(text, Signs())[0]
        if self.section and signs.score is not None:
            worth = sum(line.best for line in self.skeleton.sections[self.section])
            scale = signs.worth if signs.scale is None else signs.scale
            if scale in (None, worth) and signs.score <= worth:
                self.outline.subtotals[self.section] = Entry(row, self.section, signs)

    def _line_row(
        self, row: Row, text: str, beside: Signs | None, aside: str, unnamed: bool = False
    ) -> None:
        entry = read_entry(row, text, self.skeleton)
        if beside is not None:
            worth = entry.signs.worth if beside.worth is None else beside.worth
            signs = beside if beside.decide else entry.signs
            entry = replace(entry, signs=replace(signs, worth=worth))
        entry = replace(entry, section=self.section, comment=joined(entry.comment, aside))
        says_none = is_one_of(text, "row.no_more") or (text in ("0", "—", "-") and not unnamed)
        if says_none and (self.section == DEDUCTIONS or re.search("deduct|penal", text, re.I)):
            self.outline.none_deducted = True
        elif entry.is_copy and (entry.has_signs or not self.in_prose):
            self.in_prose = False
            self.outline.entries.append(entry)
        elif _PROSE.match(text) or (
            row.level and entry.signs.worth is None and not entry.signs.decide
        ):
            self.section = None if row.level or row.after_gap else self.section
            self.in_prose = (
                bool(_PROSE.match(text))
                and bool(self.outline.entries or self.outline.subtotals)
                and self.section is None
            )
        elif (
            self.in_prose or _FACT.match(text) or (_SCORING.match(text) and not entry.signs.decide)
        ):
            return
        elif entry.has_signs or FAIL.match(text) or (row.listed and self.section == DEDUCTIONS):
            if entry.label or unnamed or row.listed:
                self.outline.entries.append(entry)
            else:
                self._subtotal(row, text, beside)

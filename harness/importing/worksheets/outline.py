"""A worksheet's outline: its entries, the section that each stands under, and the subtotals."""

import re
from dataclasses import dataclass, field, replace

from harness.importing.worksheets.entries import Entry, joined, leading_signs, read_entry
from harness.importing.worksheets.labels import DEDUCTIONS, FAIL, Skeleton
from harness.importing.worksheets.rows import Row
from harness.importing.worksheets.signs import NUMBER, Signs, Verdict, after_gap, take_trailing
from harness.importing.worksheets.tables import Role, cells_of, read_cells, roles_of
from harness.importing.worksheets.totals import SUBTOTAL, is_total
from harness.importing.worksheets.words import any_of, is_one_of
from harness.importing.worksheets.wrapping import FACT, SCORING, unwrapped, verdict_headed_by

_ONE_OF = re.compile(r"[\s—–,:(-]*\b(?:one of|pick one|choose one|tier)\b[):]*", re.I)
_PROSE = re.compile(rf"{any_of('row.prose', 'row.comment')}\s*(?::|$|[—(])", re.I)
_SUM = re.compile(rf"(?P<terms>{NUMBER}(?:\s*\+\s*{NUMBER})+)(?:\s*=)?")
# What parts several entries on one row, from the strongest. A comma in brackets parts nothing.
_BETWEEN_ENTRIES = (r"\s[·•|]\s", r";\s", r",\s(?![^()]*\))")
# With no punctuation, only a fraction or a tick shows where one entry ends.
_AFTER_A_MARK = r"(?:(?<=/\d)|(?<=/\d\))|(?<=[✓✗✔✘✅❌]))[.,]?\s+(?=[^\W\d])"
# A line's place in its section, as in "Correctness 2: 1/1".
_PLACE = re.compile(r"\s*[#.]?\d[a-z]?(?=\s*[:—–(]|\s+-|\s+[^\W\d])")
_SECTION_WORTH = re.compile(rf"\({NUMBER}(?: ?points?| ?pts)?\)(?=\W*[:—–]|\s*$)")
_HEAD_WORTH = re.compile(r"(?<=[^\W\d]) ?(?:/ ?|\((?:max )?)(?P<worth>\d+)\)?$")  # "Date /4"
_ENDS_IN_SUBTOTAL = re.compile(rf"(?<=[)✓✗✔✘✅❌]) = {NUMBER}$")
_SEVERAL = 3
_ONE_OF_REACH = 24  # characters after a section's name in which "one of" belongs to the heading
_SHORT_LABEL = 3  # words; a bare figure after a longer label may be part of a sentence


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
    for row in unwrapped(rows, skeleton):
        reader.read(row)
    return reader.outline


class _Reader:
    def __init__(self, skeleton: Skeleton, round_name: str) -> None:
        self.skeleton, self.round_name = skeleton, round_name
        self.outline = Outline()
        self.section: str | None = None
        self.roles: list[Role] | None = None
        self.heads: list[str] = []  # of a table that has a column for each section or line
        self.in_prose = False
        self.opened_by: Row | None = None  # a row that marked a section of one line, and so ends it
        self.verdict: Verdict | None = None  # under a heading such as "Missed"

    def read(self, row: Row) -> None:
        cells = cells_of(row.text)
        if self.opened_by and not _is_under(row, self.opened_by):
            self.section = self.opened_by = None
        if verdict := verdict_headed_by(row):
            self.verdict, self.section, self.in_prose = verdict, None, False
            return
        if len(cells) == 1 or row.after_gap:
            self.roles, self.heads = None, []
        if len(cells) > 1:
            self._table_row(row, cells)
        else:
            self._plain_row(row, row.text)

    def _table_row(self, row: Row, cells: list[str]) -> None:
        if not self.roles and self._has_a_column_each(cells):
            self.heads = cells
        elif self.heads:
            if not re.fullmatch(r"v\d+", cells[0]) or cells[0] == self.round_name:
                for head, cell in zip(self.heads, cells, strict=False):
                    self._plain_row(row, _HEAD_WORTH.sub(r" (\g<worth>)", head) + f": {cell}")
        elif self.roles:
            self._sorted_row(row, cells, self.roles)
        elif roles := roles_of(cells, self.round_name):
            self.roles, self.in_prose = roles, False
            if self._is_only_section(cells[0]):
                self._plain_row(row, cells[0])
        else:
            self._plain_row(row, "\t".join(filter(None, cells)))

    def _has_a_column_each(self, heads: list[str]) -> bool:
        """Whether a table's heads are the card's sections, or its lines with their worths."""
        with_worth = [head for head in heads if _HEAD_WORTH.search(head)]
        return sum(map(self._is_only_section, heads)) > 1 or len(with_worth) >= _SEVERAL

    def _is_only_section(self, text: str) -> bool:
        named = self.skeleton.section_at(text)
        return named is not None and not re.search(r"[^\W\d]", _ONE_OF.sub("", named[1]))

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
            # A line's text may begin with its section's name: the longer of the two is meant.
            name_length = len(rest) - len(named[1]) if named else 0
            is_line = len(self.skeleton.copied(rest)) > name_length
            if named and not is_line and self._opens(row, part, named[0]):
                self._section_row(row, named, beside or signs, aside)
            else:
                self._line_row(row, part, beside, aside)

    def _opens(self, row: Row, text: str, section: str) -> bool:
        """Whether a section's name opens it. Within it, "correct: 4" is a line, shortened."""
        first_word = text.split()[0].lower().strip(":")
        if section == self.section and first_word not in section.lower().split():
            return section == DEDUCTIONS
        return not self.in_prose or bool(row.level) or not row.listed

    def _parts(self, row: Row, text: str) -> list[str]:
        """A row that marks several lines, as one text for each."""
        is_copy = read_entry(row, text, self.skeleton).is_copy
        for between in _BETWEEN_ENTRIES if is_copy else (*_BETWEEN_ENTRIES, _AFTER_A_MARK):
            parts = [part for part in re.split(between, text) if part] or [text]
            entries = [read_entry(row, part, self.skeleton) for part in parts]
            cuts_a_copy = is_copy and not entries[0].is_copy
            marked = [entry for entry in entries if self._is_marked(entry)]
            # A paragraph that marks several lines may have other sentences too.
            is_paragraph = between == _AFTER_A_MARK and len(marked) >= _SEVERAL
            if len(parts) > 1 and not cuts_a_copy and (marked == entries or is_paragraph):
                return [inner for part in parts for inner in self._parts(row, part)]
        return [text]

    def _is_marked(self, entry: Entry) -> bool:
        taken = (entry.signs.worth or 0) < 0 or bool(FAIL.match(entry.label))
        is_past = re.search(rf"\b{any_of('row.past')}\W*$", entry.label, re.I)
        is_past = is_past or re.match(any_of("total.past_after"), entry.comment, re.I)
        sure = not entry.signs.loose or len(entry.label.split()) <= _SHORT_LABEL
        return bool(entry.label) and (entry.signs.decide or taken) and sure and not is_past

    def _section_row(self, row: Row, named: tuple[str, str], signs: Signs, aside: str) -> None:
        """Read a row that opens with a section's name. `named` is that section and the rest."""
        self.section, rest = named
        self.in_prose, self.opened_by = False, None
        if self.section == DEDUCTIONS:
            self.verdict = None
        lines = self.skeleton.sections[self.section]
        if _ONE_OF.search(rest[:_ONE_OF_REACH]):
            rest = _ONE_OF.sub(" ", rest, count=1)
        is_marked = signs.decide or self._has_mark(rest)
        if is_marked and not row.level and len(lines) == 1 and self.section != DEDUCTIONS:
            self.opened_by = row

        place, tail = _PLACE.match(rest), _without_worth(rest)
        if place and len(lines) > 1 and self._has_mark(rest[place.end() :]):
            self._line_row(row, after_gap(rest[place.end() :]), aside=aside, unnamed=True)
        elif self.section == DEDUCTIONS and is_one_of(rest, "row.no_more"):
            self.outline.none_deducted = True
        elif summed := _SUM.match(tail):  # "Correctness: 4 + 1"
            for term in summed["terms"].split("+"):
                self._line_row(row, term.strip(), unnamed=True)
        else:
            self._after_section_name(row, self.section, tail, signs, aside)

    def _after_section_name(
        self, row: Row, section: str, tail: str, signs: Signs, aside: str
    ) -> None:
        """What follows a section's name is either its lines or its subtotal."""
        if ", " in tail:  # "date ✓ (4), weekday ✗ (0) = 4": the last figure is no line's.
            tail = _ENDS_IN_SUBTOTAL.sub("", tail)
        line = read_entry(row, tail, self.skeleton)
        own, comment = take_trailing(tail)
        has_several = len(self.skeleton.sections[section]) > 1
        is_a_deduction = section == DEDUCTIONS and line.label and (own.score or 0) < 0
        names_a_line = line.label and (not own.decide or (line.is_copy and has_several))
        if is_a_deduction or (names_a_line and (line.has_signs or signs.decide or line.is_copy)):
            for part in self._parts(row, tail):
                self._line_row(row, part, signs if signs != Signs() else None, aside)
            return
        if names_a_line and section == DEDUCTIONS:
            self._line_row(row, tail, aside=aside)
            return

        if not signs.decide:
            signs = own if own.decide else replace(own, score=own.worth if line.label else None)
        if signs.decide:
            subtotal = Entry(row, section, signs, joined(comment, aside), section=section)
            self.outline.subtotals[section] = subtotal
        inner = self._parts(row, joined(comment))  # as in "4/5 (date 4/4, weekday 0/1)"
        if len(inner) > 1:
            for part in inner:
                self._line_row(row, part)

    def _has_mark(self, text: str) -> bool:
        return read_entry(Row(0, text), after_gap(text), self.skeleton).signs.decide

    def _subtotal(self, row: Row, text: str, beside: Signs | None) -> None:
        signs = beside or take_trailing(text)[0]
        if self.section and signs.score is not None:
            worth = sum(line.best for line in self.skeleton.sections[self.section])
            scale = signs.worth if signs.scale is None else signs.scale
            if scale in (None, worth) and signs.score <= worth:
                self.outline.subtotals[self.section] = Entry(row, self.section, signs)

    def _line_row(
        self,
        row: Row,
        text: str,
        beside: Signs | None = None,
        aside: str = "",
        unnamed: bool = False,
    ) -> None:
        entry = read_entry(row, text, self.skeleton)
        if beside is not None:
            worth = entry.signs.worth if beside.worth is None else beside.worth
            signs = beside if beside.decide else entry.signs
            entry = replace(entry, signs=replace(signs, worth=worth))
        entry = replace(entry, section=self.section, comment=joined(entry.comment, aside))
        if self.verdict and not entry.signs.decide and (row.listed or entry.has_signs):
            entry = replace(entry, signs=replace(entry.signs, verdict=self.verdict))
        says_none = is_one_of(text, "row.no_more") or (text in ("0", "—", "-") and not unnamed)
        is_other_heading = row.level and entry.signs.worth is None and not entry.signs.decide
        if says_none and (self.section == DEDUCTIONS or re.search("deduct|penal", text, re.I)):
            self.outline.none_deducted = True
        elif entry.is_copy and (entry.has_signs or not self.in_prose):
            self.in_prose = False
            self.outline.entries.append(entry)
        elif (_PROSE.match(text) and beside is None) or is_other_heading:
            self._leave_scoring(row, for_prose=bool(_PROSE.match(text)))
        elif self.in_prose or FACT.match(text) or (SCORING.match(text) and not entry.signs.decide):
            return
        elif entry.has_signs or FAIL.match(text) or (row.listed and self.section == DEDUCTIONS):
            if (entry.label or unnamed or row.listed) and not self._is_out_of_section(entry):
                self.outline.entries.append(entry)
            else:
                self._subtotal(row, text, beside)

    def _leave_scoring(self, row: Row, for_prose: bool) -> None:
        """A heading of another kind ends the section. "Notes" after the marks starts prose."""
        if row.level or row.after_gap:
            self.section = None
        self.verdict = None
        marks = [entry for entry in self.outline.entries if entry.row.number > 1]  # not the title
        has_marks = bool(marks or self.outline.subtotals)
        self.in_prose = for_prose and has_marks and self.section is None

    def _is_out_of_section(self, entry: Entry) -> bool:
        """Whether a figure is out of the whole section's worth, and of none of its lines'."""
        worths = [line.best for line in self.skeleton.sections[self.section or DEDUCTIONS]]
        scale = entry.signs.scale
        return bool(scale) and scale == sum(worths) and scale not in worths


def _is_under(row: Row, heading: Row) -> bool:
    return row.indent > heading.indent or (row.listed and not heading.listed)


def _without_worth(rest: str) -> str:
    """What follows a section's name, less the "(5 points)" that was copied with it."""
    tail = after_gap(rest.lstrip(" /"))
    worth = _SECTION_WORTH.match(tail)
    is_score = ":" in rest.partition("(")[0]  # as in "Correctness: (4)"
    return after_gap(tail[worth.end() :]) if worth and not is_score else tail

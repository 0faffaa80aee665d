"""A card's cases: a table on the card, or a CSV or JSON Lines file in its folder."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import Any

from harness.errors import InputError
from harness.records import fingerprints
from harness.records.cards.attachments import file_named
from harness.records.cards.labels import Row
from harness.records.cards.placeholders import (
    PLACEHOLDER,
    SERVER_VARIABLE,
    Case,
    by_column,
    column,
)
from harness.records.cards.section import Section
from harness.records.files import find_child, read_text
from harness.records.json_text import as_text

MAX_CASES = 100_000
MAX_FILE_BYTES = 64 * 2**20

_HEADER_ROWS = 20  # The header is looked for in so many rows.
_SEPARATORS = ",;\t|"
_NO_SEPARATOR = "\x1f"  # for a file of one column, where Excel may leave a comma unquoted
_STATED_SEPARATOR = re.compile(r"\Asep=(.)$", re.I | re.M)  # a first line that Excel heeds
_BAR = re.compile(r"(?<!\\)\|")
_RULE = re.compile(r"[|:\s]*-[-|:\s]*")  # the row of dashes under a table's header
_NUMBER_ARGUMENT = re.compile(rf"number\(\W?{PLACEHOLDER.pattern}")
_THOUSANDS_OR_DECIMALS = re.compile(r"-?[1-9]\d{0,2},\d{3}")

_Numbered = Iterator[tuple[int, Any]]  # each row, with the line of the file on which it starts


def label(case: Case) -> str:
    """A case for a reader, like "country: Peru, capital: Lima"."""
    return ", ".join(f"{name}: {as_text(value)}" for name, value in case.items())


def key_of(case: Case, used: Iterable[str] = ()) -> str:
    """What tells a case from others: its values in the columns that are used, or else in all."""
    values = {name: as_text(value) for name, value in by_column(case).items()}
    return fingerprints.of_value({name: values[name] for name in used if name in values} or values)


@dataclass(frozen=True)
class Cases:
    """What a table holds.

    Attributes:
        path: The file that it is in.
        values: Each case, by its key.
        lines: The line on which each case stands, by its key.
        repeats: The lines that only repeat an earlier case.
    """

    path: Path | None
    values: dict[str, Case] = field(default_factory=dict)
    lines: dict[str, int] = field(default_factory=dict)
    repeats: list[int] = field(default_factory=list)


@dataclass(frozen=True)
class Table:
    """A Cases section. It is read only on demand, as stored grades never depend on it.

    Attributes:
        used: The first row of the card that uses each column.
        in_system: The columns that the card's system prompt uses.
    """

    section: Section = field(repr=False)
    used: dict[str, Row]
    in_system: tuple[str, ...] = ()
    _read: dict[object, Cases] = field(default_factory=dict, init=False, compare=False, repr=False)

    def read(self) -> Cases:
        """The cases as they now stand. A file is read again once it has changed."""
        path = self._file()
        state = None
        if path:
            stat = path.stat()
            state = stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns
        if state not in self._read:
            self._read.clear()
            self._read[state] = self._collect(path or self.section.heading.path, self._rows(path))
        return self._read[state]

    def _file(self) -> Path | None:
        """The file that the section names, or None where it has a table."""
        rows = self.section.rows[1:]
        if any(map(is_table_row, rows)):
            return None
        named = [(row, name) for row in rows if (name := file_named(row))]
        if len(named) != 1:
            raise self.section.heading.error(
                "put a table under this heading, or the name of one CSV or JSON Lines file."
            )
        [(row, name)] = named
        folder = (row.path or Path("card.md")).parent
        path = find_child(folder, name)
        if not path.is_file() or not path.resolve().is_relative_to(folder.resolve()):
            raise row.error(f"the card's folder has no file {name!r}; put the cases there.")
        if path.suffix.lower() not in (".csv", ".tsv", ".txt", ".jsonl", ".ndjson"):
            raise row.error(f"cannot read cases from {name!r}; save it as .csv or .jsonl.")
        return path

    def _rows(self, path: Path | None) -> _Numbered:
        if path is None:
            return _under_header(_markdown_rows(self.section), self.section.heading.path)
        text = read_text(path, MAX_FILE_BYTES)
        if path.suffix.lower() in (".jsonl", ".ndjson"):
            return _json_rows(text, path)
        separator = self._separator(text)
        cells = _csv_rows(_STATED_SEPARATOR.sub("", text), separator, path)
        rows = _under_header(self._from_header(cells), path)
        return self._with_clear_numbers(rows, path) if separator == ";" else rows

    def _separator(self, text: str) -> str:
        """The one under which the header has most of the card's names, and then most columns."""
        if stated := _STATED_SEPARATOR.match(text):
            return stated[1]
        top = [row for row in text.split("\n") if row.strip(_SEPARATORS + ' "')][:_HEADER_ROWS]

        def fit(separator: str) -> tuple[int, int, int]:
            rows = ([column(name.strip('" ')) for name in row.split(separator)] for row in top)
            fits = ((len(self.used.keys() & row), -n, len(row)) for n, row in enumerate(rows))
            return max(fits, default=(0, 0, 0))

        return max(_NO_SEPARATOR + _SEPARATORS, key=fit)

    def _from_header(self, rows: _Numbered) -> _Numbered:
        """A title may stand above the row that has all of the card's names."""
        top = list(islice(rows, _HEADER_ROWS))
        headers = (n for n, (_, row) in enumerate(top) if self.used.keys() <= {*map(column, row)})
        return chain(top[next(headers, 0) :], rows)

    def _with_clear_numbers(self, rows: _Numbered, path: Path) -> _Numbered:
        """Excel separates with semicolons where a comma is the decimal mark."""
        uses = "\n".join(row.text for row in self.used.values())
        numeric = [column(name) for name in _NUMBER_ARGUMENT.findall(uses)]
        for line, case in rows:
            for name, value in case.items():
                if column(name) in numeric and _THOUSANDS_OR_DECIMALS.fullmatch(value):
                    either = f"{value.replace(',', '')} or {value.replace(',', '.')}"
                    raise InputError(f"{value} can be read two ways; write {either}.", path, line)
            yield line, case

    def _collect(self, path: Path | None, rows: _Numbered) -> Cases:
        cases = Cases(path)
        for line, case in rows:
            if problem := self._fault_in(case):
                raise InputError(problem, path, line)
            key = key_of(case, self.used)
            if key in cases.values:
                cases.repeats.append(line)
            elif len(cases.values) == MAX_CASES:
                problem = f"a card takes up to {MAX_CASES:,} cases; split it."
                raise InputError(problem, path, line)
            else:
                cases.values[key], cases.lines[key] = case, line
        if not cases.values:
            line = self.section.heading.number if path == self.section.heading.path else 1
            raise InputError("there are no cases here; add a row for each.", path, line)
        return cases

    def _fault_in(self, case: Case) -> str | None:
        values = by_column(case)
        for name, row in self.used.items():
            if name not in values:
                return (
                    f"this case has no column {name!r}, which line {row.number} of card.md uses; "
                    f"add it, or use one of {', '.join(case)}."
                )
        for name in self.in_system:
            if variable := SERVER_VARIABLE.search(as_text(values[name])):
                return f"a system prompt would fill in {variable[0]}; take it out of this value."
        return None


def columns_used(sections: Iterable[Section]) -> dict[str, Row]:
    """For each name in double braces, a row that has it: one with a check on it, or the first."""
    used: dict[str, Row] = {}
    for row in (row for section in sections for row in section.rows):
        for found in PLACEHOLDER.finditer(row.text):
            if not SERVER_VARIABLE.fullmatch(found[0]):
                used.setdefault(column(found[1]), row)
        used |= {column(name): row for name in _NUMBER_ARGUMENT.findall(row.text)}
    return used


def is_table_row(row: Row) -> bool:
    """A table that was pasted off a page has tabs in place of bars."""
    return "|" in row.text or "\t" in row.text.strip()


def _markdown_rows(section: Section) -> _Numbered:
    for place, row in enumerate(filter(is_table_row, section.rows[1:])):
        text = row.text.strip()
        if place == 1 and _RULE.fullmatch(text):
            continue
        if "\t" in text and not text.startswith("|"):
            yield row.number, row.text.split("\t")
        else:
            cells = _BAR.split(re.sub(r"^\||(?<!\\)\|$", "", text))
            yield row.number, [cell.replace(r"\|", "|") for cell in cells]


def _csv_rows(text: str, separator: str, path: Path) -> _Numbered:
    csv.field_size_limit(MAX_FILE_BYTES)  # A cell may hold a whole document.
    reader = csv.reader(io.StringIO(text), delimiter=separator, strict=True, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error:
        problem = 'a quoted cell does not end properly; close it, and write " inside it as "".'
        raise InputError(problem, path, line) from None


def _under_header(rows: _Numbered, path: Path | None) -> _Numbered:
    """Each row by the names in the first. Empty rows and unnamed columns are passed over."""
    header: list[str] = []
    for line, written in rows:
        cells = [cell.strip() for cell in written]
        if not any(cells):
            continue
        if not header:
            header = cells
            _refuse_repeated(list(filter(None, header)), path, line)
        elif any(cells[len(header) :]) or any(header[len(cells) :]):
            raise InputError(
                f"the header has {len(header)} cells and this row has {len(cells)}; fill it up, "
                r"or protect a separator in a value: with quotes in a file, as \| on a card.",
                path,
                line,
            )
        else:
            yield line, {name: cell for name, cell in zip(header, cells, strict=False) if name}


def _refuse_repeated(names: list[str], path: Path | None, line: int) -> None:
    seen = set()
    for name in names:
        if column(name) in seen:
            raise InputError(f"the column {name!r} is repeated; rename one.", path, line)
        seen.add(column(name))


def _json_rows(text: str, path: Path) -> _Numbered:
    for line, row in enumerate(text.split("\n"), 1):
        if not row.strip():
            continue
        try:
            case = json.loads(row, parse_constant=str)
        except (ValueError, RecursionError):
            case = None
        if not isinstance(case, dict):
            raise InputError('write one JSON object a line, like {"country": "Peru"}.', path, line)
        _refuse_repeated([name for name, _ in json.loads(row, object_pairs_hook=list)], path, line)
        yield line, {name: "" if value is None else value for name, value in case.items()}

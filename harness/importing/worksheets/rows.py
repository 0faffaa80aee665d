"""A worksheet's rows, with the Markdown taken off and what it meant kept."""

import csv
import html
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from harness.importing.worksheets.words import any_of
from harness.records.fences import is_fence

_HIDDEN = re.compile(r"<!--.*?-->", re.S)
_HEADING = re.compile(r"(?P<hashes>#{1,6})\s+")
# A bullet or a place in a list: "-", "•", "1.", "2)", "1.2." or "a)".
_BULLET = re.compile(r"(?:[-*+•◦▪·]|\d{1,2}(?:\.\d|[a-z])?[.)]|[a-h][.)])\s+")
_BOLD_ROW = re.compile(r"(?:\*\*|__)[^*]*[^\W\d]{3}[^*]*(?:\*\*|__)")
_STRUCK = re.compile(r"~~(?P<text>.+?)~~")
_EMPHASIS = re.compile(r"\*+|`|(?<!\w)_+(?=[^\s_/])|(?<=[^\s_])_+(?!\w)|[\ufe0e\ufe0f]|</?[bi]>")
_ESCAPE = re.compile(r"\\(?=[^\w\s|])")
_RULE = re.compile(r"[-=_*~`|:+\s─━═│┼]*")
_SUPERSEDED = re.compile(rf"\b{any_of('row.superseded')}\b", re.I)
_MINUS_IN_WORDS = re.compile(
    rf"\b{any_of('row.minus')} (?:all )?(?P<lost>\d[\d.]*)(?: of (?:the |its )?\d+)?", re.I
)
_BARE_COMMA = re.compile(r",(?! |\d{3})")
_SHORTEST_TABLE = 4  # rows
_TOTAL_NAMED_LAST = re.compile(
    r"^\W*(?P<figure>[\d.,/]+)(?: ?(?:points?|pts?|marks))? (?:in )?(?:total|overall|all)\W*$", re.I
)
_PADDING = re.compile(r" {2,}")
_COLUMN_HEAD = re.compile(rf"v\d+|{any_of('column.worth', 'column.score', 'column.points')}", re.I)
_POINTS_OFF = re.compile(r"\b(?P<lost>\d[\d.]*) (?:points?|pts?|marks?) off\b", re.I)
_PASTED = re.compile(rf"{any_of('row.pasted')}\s*(?::|$)", re.I)
_TAB = 4


@dataclass(frozen=True)
class Row:
    """One line of the file.

    Attributes:
        number: Its place in the file, from 1.
        text: What it says, without bullet, emphasis or struck-out figures.
        level: The depth of a Markdown heading, or 0.
        pasted: Whether it stands in a code block, or after a label such as "Answer:".
        after_gap: Whether a blank line or a rule comes before it.
    """

    number: int
    text: str
    indent: int = 0
    level: int = 0
    listed: bool = False
    quoted: bool = False
    bold: bool = False
    struck: bool = False
    pasted: bool = False
    after_gap: bool = False


def read_rows(text: str) -> list[Row]:
    """The rows that say something."""
    shown = _HIDDEN.sub(lambda comment: "\n" * comment[0].count("\n"), text.lstrip("\ufeff"))
    rows: list[Row] = []
    after_gap, in_fence = True, False
    places = {0}  # the numbers that lists have had so far
    for number, line in enumerate(_without_padding(_without_commas(shown.splitlines())), 1):
        in_fence ^= is_fence(line)
        if _RULE.fullmatch(line):
            after_gap = "|" not in line
            continue
        row = _row(number, line, places)
        under_label = bool(rows and _PASTED.fullmatch(rows[-1].text))
        pasted = in_fence or under_label or bool(_PASTED.match(row.text))
        rows.append(replace(row, pasted=pasted, after_gap=after_gap))
        after_gap = False
    return rows


def _without_commas(lines: list[str]) -> list[str]:
    """Lines that were pasted as CSV, with tabs between their cells as in any other table."""
    is_csv = [len(_BARE_COMMA.findall(line)) > 1 and "|" not in line for line in lines]
    if sum(is_csv) < _SHORTEST_TABLE:
        return lines
    return [
        "| " + " | ".join(next(csv.reader([line]))) if has_cells else line
        for line, has_cells in zip(lines, is_csv, strict=True)
    ]


def _without_padding(lines: list[str]) -> Iterator[str]:
    """A table whose columns are lined up with spaces, with tabs between its cells."""
    columns = 0
    for line in lines:
        cells = _PADDING.split(line.strip())
        heads = [cell for cell in cells[1:] if _COLUMN_HEAD.fullmatch(cell)]
        if not line.strip():
            columns = 0
        elif len(heads) > 1 and "|" not in line:
            columns = len(cells)
        yield "\t".join(cells) if len(cells) == columns else line


def _row(number: int, line: str, places: set[int]) -> Row:
    line = html.unescape(_ESCAPE.sub("", line)).replace("\xa0", " ").replace("<br>", " ")
    indent = len(line.expandtabs(_TAB)) - len(line.expandtabs(_TAB).lstrip())
    rest = line.strip()
    quoted = rest.startswith(">")
    rest = rest.lstrip("> ")
    level = 0
    if heading := _HEADING.match(rest):
        level, rest = len(heading["hashes"]), rest[heading.end() :].rstrip("# ")
    bold = bool(_BOLD_ROW.search(rest))
    struck = any(_has_words(found["text"]) for found in _STRUCK.finditer(rest))
    listed = rest.startswith("* ")
    rest = _MINUS_IN_WORDS.sub(r"−\g<lost>", rest)
    rest = _POINTS_OFF.sub(r"−\g<lost>", rest)
    rest = _TOTAL_NAMED_LAST.sub(r"Total: \g<figure>", rest)
    rest = _EMPHASIS.sub("", _STRUCK.sub(_unstruck, rest)).strip()
    while bullet := _BULLET.match(rest):
        place = bullet[0].strip(". ")
        if place.isdigit() and (quoted or indent) and int(place) - 1 not in places:
            break  # "2. Clear enough" under a line gives its points, since no "1." came before.
        if place.isdigit():
            places.add(int(place))
        listed, rest = True, rest[bullet.end() :]
    return Row(number, rest, indent, level, listed, quoted, bold, struck)


def _has_words(text: str) -> bool:
    return bool(re.search(r"[^\W\d]{3}", text))


def _unstruck(found: re.Match[str]) -> str:
    """Struck words still say which line is meant. A struck figure or total no longer holds."""
    is_total = re.match(rf"\W*{any_of('total.total', 'total.plain')}\b", found["text"], re.I)
    return found["text"] if _has_words(found["text"]) and not is_total else ""


def without_superseded(rows: list[Row]) -> list[Row]:
    """The rows, less those under a heading such as "Original grade" that keeps an old one."""
    kept = []
    skipping_level = 0
    for place, row in enumerate(rows):
        if row.level and row.level <= skipping_level:
            skipping_level = 0
        is_title = place == 0
        title = re.split(r"[—–,:]", row.text)[0]
        is_line = bool(re.match(r"\W*\d", title))
        if row.level and not (skipping_level or is_title or is_line) and _SUPERSEDED.search(title):
            skipping_level = row.level
        if not skipping_level:
            kept.append(row)
    return kept

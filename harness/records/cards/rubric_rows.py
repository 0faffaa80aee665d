"""One row of a rubric, in Markdown or pasted off a page: a heading, or a line with its points."""

import re
from dataclasses import dataclass
from typing import Literal

from harness.errors import InputError

Kind = Literal["points", "deduction", "fail"]

_DIGITS = r"\d{1,6}(?:[.,]\d{1,3})?"
_POINTS = r" ?(?:points?|pts?\.?)"
_AMOUNT = rf"(?P<minus>\\?[-−–—‑] ?)?\+?(?P<points>{_DIGITS})"
_CEILING = r"(?:0 ?[-–] ?|up to |(?:[\d.]+ each, )?max\.? |out of )?"
_BRACKETED = rf"[*_]*+[(\[]{_CEILING}{_AMOUNT}(?:{_POINTS})?[)\]][*_]*+"
_FAIL = r"[*_]*+auto(?:matic)?[ -]fail(?:ure)?s?(?![a-z])[*_]*+"

BULLET = re.compile(r"\s*+(?:[-*+•–]|\d{1,2}[.)])\s+(?:\[[ xX]\]\s+)?")
_OPENINGS = [
    re.compile(source, re.I)
    for source in (
        _BRACKETED,
        rf"[*_`]*+(?=[-−–—‑+\\]){_AMOUNT}(?:{_POINTS})?[*_`]*+(?=[\s:]|$)",
        rf"[*_]*+(?!\d{{3}}){_AMOUNT}(?:{_POINTS}[*_]*+(?=[\s:])|[*_]*+(?=: | [-–—] ))",
    )
]
_BARE = re.compile(rf"[*_]*+{_AMOUNT}(?:{_POINTS})?[*_]*+(?=\s|$)", re.I)
_CLOSING = re.compile(rf" {_BRACKETED}\.?(?= `|$)", re.I)
_UP_TO = re.compile(rf"(?:^to|\b(?:max\.?|up to)) [-−–]({_DIGITS})(?!.*`$)", re.I)
_FAILS = re.compile(_FAIL, re.I)
_ENDS_IN_FAIL = re.compile(rf" (?:[-–—=→] |\(|is an ){_FAIL}\)?\.?(?= `|$)", re.I)
_FAIL_HEADING = re.compile(rf"{_FAIL}(?: (?:if|when|conditions?))?(?: ?\([^()]*\))?:?", re.I)
_DEDUCTIONS = re.compile(r"(?:automatic )?(?:deductions?|penalt(?:y|ies))\W*+(?:\w.*\):?)?", re.I)
_WORTH = re.compile(
    rf"\({_CEILING}({_DIGITS})(?:{_POINTS})?(?: total)?[,;)]|[-–—:] ({_DIGITS}){_POINTS}\b", re.I
)
_SECTION = re.compile(rf"[^.(]{{1,80}}(?:{_WORTH.pattern})(?:[^.]{{0,30}}|(?::| [-–—]) .*)", re.I)
_CELL = re.compile(r"(?:`[^`]*+`|\\\||[^|\t])+")
_SPAN = re.compile(r"(?<!`)(``?) ?(?:([^\W\d][\w-]*+):|(?<=[.!?] `))((?:(?!\1).)*)\1\.?$")


@dataclass
class Row:
    """`closing` is true where the points follow the text, as they do in a heading too."""

    kind: Kind
    points: float
    text: str
    number: int = 0
    indent: int | None = None  # of its bullet
    closing: bool = False


def whole(points: float) -> float:
    """Points without rounding noise, and as an int where they are one."""
    return int(points) if points == int(points) else round(points, 6)


def _value(digits: str) -> float:
    return whole(float(digits.replace(",", ".")))


def parse_points(text: str) -> float:
    """Points as a person types them: `3`, `−5`, `0,5` or `3/4`."""
    plain = re.sub("[−–—‑]", "-", text).replace(" ", "").strip("*_`()")
    if not (found := re.fullmatch(rf"([-+]?)({_DIGITS}|[.,]\d+)(?:/\d+)?(?:{_POINTS})?", plain)):
        raise InputError(f"{text[:40]!r} is not a number of points; write one like 1 or -5.")
    return whole(_value(found[2]) * (-1 if found[1] == "-" else 1))


def heading_text(row: str) -> str:
    """A row without the marks that may make it a heading."""
    return " ".join(row.split()).strip("# ").replace("**", "").strip("_ ")


def heading_kind(heading: str) -> Kind:
    if _FAILS.match(heading):
        return "fail"
    return "deduction" if _DEDUCTIONS.fullmatch(heading) else "points"


def worth(heading: str) -> tuple[float | None, str]:
    """The points that a heading claims, and the words after them."""
    found = _WORTH.search(heading)
    return (_value(found[1] or found[2]), heading[found.end() :]) if found else (None, "")


def is_section(row: str) -> bool:
    """Whether a row inside a Scoring section reads like the heading of a group of lines."""
    name = heading_text(split_span(row.strip())[0])
    if BULLET.match(row) or "|" in name or any(opening.match(name) for opening in _OPENINGS):
        return False
    return any(kind.fullmatch(name) for kind in (_SECTION, _DEDUCTIONS, _FAIL_HEADING))


def split_span(text: str) -> tuple[str, str | None, str | None]:
    """A row's own text, id and check. A code span like `qwen3:latest` is part of the text."""
    if span := _SPAN.search(text):
        named = span[2] and span[2].islower() and re.fullmatch(r"( [a-z_]+)? ?", span[3])
        if named or "(" in span[3]:
            return text[: span.start()].strip(), span[2], span[3].strip() or None
    return text, None, None


def read_row(row: str, under: Kind) -> Row | None:
    """The line that a row starts, under a heading of the given kind."""
    bullet = BULLET.match(row)
    text = _out_of_table(row[bullet.end() if bullet else 0 :].strip())
    indent = len(row) - len(row.lstrip()) if bullet else None
    openings = [*_OPENINGS, _BARE] if bullet and under == "deduction" else _OPENINGS
    found = _FAILS.match(text) or next(filter(None, (each.match(text) for each in openings)), None)
    found = found or _ENDS_IN_FAIL.search(text) or (_CLOSING.search(text) if bullet else None)
    if not found:
        return Row("fail", 0, text, indent=indent) if under == "fail" else None
    rest = (text[: found.start()] + text[found.end() :]).lstrip(" \t\xa0:–—").removeprefix("- ")
    if not found.groups():
        return Row("fail", 0, rest, indent=indent)
    points = _value(found["points"])
    if found["minus"] or under == "deduction":
        if most := _UP_TO.search(rest):  # A person may then take off anything up to it.
            points, rest = max(points, _value(most[1])), f"−{points} {rest}"
        return Row("deduction", -points, rest, indent=indent)
    return Row("points", points, rest, indent=indent, closing=found.start() > 0)


def _out_of_table(text: str) -> str:
    """A table's row, with its cell of points moved to the front."""
    cells = [cell.strip() for cell in _CELL.findall(text)]
    amounts = [cell for cell in cells if _BARE.fullmatch(cell) or _OPENINGS[0].fullmatch(cell)]
    words = [cell for cell in cells if cell and cell not in amounts]
    if not (amounts and words) or heading_text(words[0]).lower().startswith("total"):
        return text
    return f"({amounts[-1].strip('*_()[]')}) " + " ".join(words).replace("\\|", "|")

"""One row of a rubric, in Markdown or pasted off a page: a heading, or an item with its points."""

import re
from dataclasses import dataclass
from typing import Literal, NamedTuple

from harness.records.cards.points import DIGITS, UNIT, value_of

Kind = Literal["points", "deduction", "fail"]

# A list's mark or number, and perhaps a tick box.
BULLET = re.compile(r"\s*+(?:[-*+•–]|\d{1,2}[.)])\s+(?:\[[ xX]\]\s+)?")
# One cell of a table whose cells are parted by bars or tabs. A bar in code parts nothing.
CELL = re.compile(r"(?:`[^`]*+`|\\\||[^|\t])+")

_EMPHASIS = r"[*_]*+"
_AMOUNT = rf"(?P<minus>\\?[-−–—‑] ?)?\+?(?P<points>{DIGITS})"
# What makes the amount after it the most that can be given: 0–3, up to 3, 1 each, max 3.
_CEILING = r"(?P<ceiling>0 ?[-–] ?|up to |(?:(?P<step>[\d.]+) each, )?max\.? |out of )?"
_BRACKETED = rf"{_EMPHASIS}[(\[]{_CEILING}{_AMOUNT}(?:{UNIT})?[)\]]{_EMPHASIS}"
_FAIL = rf"{_EMPHASIS}auto(?:matic)?[ -]fail(?:ure)?s?(?![a-z]){_EMPHASIS}"
_ROW_END = r"\.?(?= `|$)"  # Only a full stop and a code span may follow.

# The ways in which an item opens with its points.
_IN_BRACKETS = re.compile(_BRACKETED, re.I)  # (2), [2 pts], (0–2)
_SIGNED = re.compile(rf"[*_`]*+(?=[-−–—‑+\\]){_AMOUNT}(?:{UNIT})?[*_`]*+(?=[\s:]|$)", re.I)  # −2
_NAMED = re.compile(  # "2 points Right" or "2 — Right", but not "404: Not found"
    rf"{_EMPHASIS}(?!\d{{3}}){_AMOUNT}(?:{UNIT}{_EMPHASIS}(?=[\s:])|{_EMPHASIS}(?=: | [-–—] ))",
    re.I,
)
_OPENINGS = (_IN_BRACKETS, _SIGNED, _NAMED)
# A number by itself means points only in a table's cell or in a list of deductions.
_BARE = re.compile(rf"{_EMPHASIS}{_AMOUNT}(?:{UNIT})?{_EMPHASIS}(?=\s|$)", re.I)
_CLOSING = re.compile(rf" {_BRACKETED}{_ROW_END}", re.I)  # Right (2 points)
_FAILS = re.compile(_FAIL, re.I)
_ENDS_IN_FAIL = re.compile(rf" (?:[-–—=→] |\(|is an ){_FAIL}\)?{_ROW_END}", re.I)

# The most that a deduction takes: "−2 to −4", "−1 each (max −4)". A check takes it only once.
_DEDUCTION_CAP = re.compile(rf"(?:^to|\b(?:max\.?|up to)) [-−–](?P<most>{DIGITS})(?!.*`$)", re.I)
# A deduction that is taken for every case: "per invented URL", "invented URLs, each".
_REPEATED = re.compile(
    r"^\W*(?:(?:for )?(?:each|every)|per)\b|[(,] ?(?:each(?: time)?|per \w+)[).]*(?: `|$)", re.I
)
# Points that are earned in parts: "One point for each moon", "Names them (0.5 each)".
_IN_PARTS = re.compile(
    rf"(?:^|[(,;:—] ?)(?P<part>one|two|half a|{DIGITS})"
    rf"(?:(?:{UNIT}| marks?) (?:for each|each|per)\b| each\b)",
    re.I,
)
_PARTS_IN_WORDS = {"one": 1, "two": 2, "half a": 0.5}

# The points that a heading claims: "Style (2)", "Style (2 points, one of)", "Style — 2 points".
_HEADING_POINTS = re.compile(
    rf"\({_CEILING}(?P<bracketed>{DIGITS})(?:{UNIT})?(?: total)?[,;)]"
    rf"|[-–—:] (?P<dashed>{DIGITS}){UNIT}\b",
    re.I,
)
# The three kinds of heading: a short name with its worth, "Deductions" and "Automatic fail if:".
_POINTS_HEADING = re.compile(
    rf"[^.(]{{1,80}}(?:{_HEADING_POINTS.pattern})(?:[^.]{{0,30}}|(?::| [-–—]) .*)", re.I
)
_DEDUCTIONS_HEADING = re.compile(
    r"(?:automatic )?(?:deductions?|penalt(?:y|ies))\W*+(?:\w.*\):?)?", re.I
)
_FAIL_HEADING = re.compile(rf"{_FAIL}(?: (?:if|when|conditions?))?(?: ?\([^()]*\))?:?", re.I)

# A code span at the end of a row: `id: check`, `id:`, or after a full sentence just `check`.
# An id opens with a digit only where a numbered heading made it, as in 2-style-1.
_SPAN = re.compile(
    r"(?<!`)(?P<ticks>``?) ?"
    r"(?:(?P<id>[^\W\d][\w-]*+|\d[\w-]*-\d+(?=: )):|(?<=[.!?] `))"
    r"(?P<check>(?:(?!(?P=ticks)).)*)(?P=ticks)\.?$"
)


@dataclass
class Item:
    """A piece of a rubric that has points. It becomes a line, or one tier of a line."""

    kind: Kind
    points: float
    text: str
    number: int = 0  # of the row on which it starts
    last_number: int = 0  # of the row on which it ends
    indent: int | None = None  # of its bullet, if it has one
    points_last: bool = False  # The points follow the text, as they do in a heading too.
    step: float | None = None  # Its points may be given in parts of this size.
    repeats: bool = False  # It is taken off for every case, with no cap.


class RowParts(NamedTuple):
    """A row's own text, and the id and the check in its code span."""

    text: str
    id: str | None = None
    check: str | None = None


class HeadingPoints(NamedTuple):
    """The points that a heading claims, the words after them, and their step if it is a range."""

    points: float
    after: str
    step: float | None


def heading_text(row: str) -> str:
    """A row without the marks that may make it a heading."""
    return " ".join(row.split()).strip("# ").replace("**", "").strip("_ ")


def heading_kind(heading: str) -> Kind:
    """The kind of the items under a heading."""
    if _FAILS.match(heading):
        return "fail"
    return "deduction" if _DEDUCTIONS_HEADING.fullmatch(heading) else "points"


def heading_points(heading: str) -> HeadingPoints | None:
    """What a heading says that its items add up to."""
    found = _HEADING_POINTS.search(heading)
    if not found:
        return None
    points = value_of(found["bracketed"] or found["dashed"])
    return HeadingPoints(points, heading[found.end() :], _step_of_range(found, points))


def is_group_heading(row: str) -> bool:
    """Whether a row inside a Scoring section reads like the heading of a group of items."""
    name = heading_text(split_span(row.strip()).text)
    if BULLET.match(row) or "|" in name or any(opening.match(name) for opening in _OPENINGS):
        return False
    headings = (_POINTS_HEADING, _DEDUCTIONS_HEADING, _FAIL_HEADING)
    return any(heading.fullmatch(name) for heading in headings)


def split_span(text: str) -> RowParts:
    """Take the id and the check off a row. A code span like `qwen3:latest` is part of the text."""
    span = _SPAN.search(text)
    if not span:
        return RowParts(text)
    has_call = "(" in span["check"]
    # An id alone, or with a check that lacks its brackets, which is reported later.
    has_id = span["id"] and span["id"].islower() and re.fullmatch(r"( [a-z_]+)? ?", span["check"])
    if not (has_call or has_id):
        return RowParts(text)
    return RowParts(text[: span.start()].strip(), span["id"], span["check"].strip() or None)


def read_item(row: str, under: Kind) -> Item | None:
    """The item that a row starts, under a heading of the given kind."""
    bullet = BULLET.match(row)
    indent = len(row) - len(row.lstrip()) if bullet else None
    text = _out_of_table(row[bullet.end() if bullet else 0 :].strip())
    found = _find_points(text, under, in_list=bool(bullet))
    if not found:
        return Item("fail", 0, text, indent=indent) if under == "fail" else None
    rest = text[: found.start()] + text[found.end() :]
    rest = rest.lstrip(" \t\xa0:–—").removeprefix("- ")
    if found.re in (_FAILS, _ENDS_IN_FAIL):
        return Item("fail", 0, rest, indent=indent)
    points = value_of(found["points"])
    step = _step_of_range(found, points)
    if found["minus"] or under == "deduction":
        return _deduction(points, rest, indent, step)
    step = _step_in_words(rest, points) or step
    return Item("points", points, rest, indent=indent, points_last=found.start() > 0, step=step)


def _find_points(text: str, under: Kind, in_list: bool) -> re.Match[str] | None:
    """Where a row gives its points, or says that it is an automatic fail."""
    openings = [_FAILS, *_OPENINGS]
    if in_list and under == "deduction":
        openings.append(_BARE)
    for opening in openings:
        if found := opening.match(text):
            return found
    if found := _ENDS_IN_FAIL.search(text):
        return found
    # Outside a list, a row that ends in its points is a heading.
    return _CLOSING.search(text) if in_list else None


def _deduction(points: float, text: str, indent: int | None, step: float | None) -> Item:
    repeats = bool(_REPEATED.search(text))
    cap = _DEDUCTION_CAP.search(text)
    if not cap:
        return Item("deduction", -points, text, indent=indent, step=step, repeats=repeats)
    most = max(points, value_of(cap["most"]))
    step = points if repeats else _usual_step(most)
    return Item("deduction", -most, f"−{points} {text}", indent=indent, step=step)


def _step_of_range(found: re.Match[str], points: float) -> float | None:
    """The step between the marks of "0–3" or "1 each, max 3". None for plain points."""
    written = found.groupdict()
    if not written.get("ceiling"):
        return None
    if written["step"] and re.fullmatch(DIGITS, written["step"]):
        return value_of(written["step"])
    return _usual_step(points)


def _usual_step(points: float) -> float:
    """Whole points, unless the range is too short for them or ends between them."""
    return 1 if points > 1 and points == int(points) else 0.5


def _step_in_words(text: str, points: float) -> float | None:
    found = _IN_PARTS.search(text)
    if not found:
        return None
    part = _PARTS_IN_WORDS.get(found["part"].lower()) or value_of(found["part"])
    return part if part < points else None


def _out_of_table(text: str) -> str:
    """A table's row, with its cell of points moved to the front. Any other row is left alone."""
    cells = [cell.strip() for cell in CELL.findall(text)]
    amounts = [cell for cell in cells if _BARE.fullmatch(cell) or _IN_BRACKETS.fullmatch(cell)]
    # A cell such as 0–3 gives the points only where no cell has a plain number.
    amounts = amounts or [cell for cell in cells if _IN_BRACKETS.fullmatch(f"({cell})")]
    words = [cell for cell in cells if cell and cell not in amounts]
    if not (amounts and words) or heading_text(words[0]).lower().startswith("total"):
        return text
    points = amounts[-1].strip("*_()[]")
    return f"({points}) " + " ".join(words).replace("\\|", "|")

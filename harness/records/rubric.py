"""A wording of a rubric, and how to read one from Markdown or from text pasted off a page."""

import hashlib
import re
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Literal

from harness.errors import InputError

Kind = Literal["points", "deduction", "fail"]

_NUMBER = r"(\d{1,6}(?:[.,]\d{1,3})?)"
_UNIT = r"(?: ?(?:points?|pts?\.?))?"
_BULLET = re.compile(r"\s*(?:[-*+•–]|\d{1,2}[.)])\s+(?:\[[ xX]\]\s+)?")
_EARNS = re.compile(rf"[*_]*[(\[]\+?{_NUMBER}{_UNIT}[)\]][*_]*", re.I)
_COSTS = re.compile(rf"[*_(\[`]*[-−–—‑] ?{_NUMBER}{_UNIT}[*_)\]`]*(?=[\s:]|$)", re.I)
_BARE_COST = re.compile(rf"[*_(\[]*{_NUMBER}{_UNIT}[*_)\]]*(?=[\s:])", re.I)
_FAILS = re.compile(r"[*_]*auto(?:matic)?[ -]fail(?:ure)?s?\b[*_]*", re.I)
_DEDUCTIONS = re.compile(r"(?:automatic )?(?:deductions?|penalt(?:y|ies))\W*(?:\(.*\))?", re.I)
_WORTH = re.compile(rf"\((?:max\.? |out of )?{_NUMBER}{_UNIT}(?: total)?[,;)]", re.I)
_SECTION = re.compile(rf"[^.(]{{1,80}}{_WORTH.pattern}[^.]{{0,30}}", re.I)
_ONE_OF = re.compile(r"\b(?:one of|pick one|choose one)\b", re.I)
_SPAN = re.compile(r"(?<!`)(``?) ?([^\W\d][\w-]*):((?:(?!\1).)*)\1\.?$")
_SINCE = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)")
_RULE = re.compile(r"[-=*_\s]{3,}")


@dataclass(frozen=True)
class Tier:
    """What one row of the card gives if its check holds. `number` is its line in the file."""

    points: float
    text: str
    check: str | None = None
    number: int = field(default=0, compare=False)


@dataclass(frozen=True)
class Line:
    """One item of a rubric. It has one tier, or several where the card says "one of"."""

    id: str
    section: str
    kind: Kind
    tiers: tuple[Tier, ...]

    @cached_property
    def best(self) -> float:
        return max(0, *(tier.points for tier in self.tiers))

    @cached_property
    def worst(self) -> float:
        return min(0, *(tier.points for tier in self.tiers))

    @property
    def text(self) -> str:
        if len(self.tiers) == 1:
            return self.tiers[0].text
        return " ".join(f"({tier.points:g}) {tier.text}" for tier in self.tiers)

    @cached_property
    def fingerprint(self) -> str:
        """What a person's or a judge's verdict rests on: the id, text and points, not the check."""
        points = "" if self.kind == "fail" else f"{self.best:g} {self.worst:g}"
        return _digest(f"{self.id} {points} {self.text}")

    def allowed(self, points: float) -> float:
        """Points as a person gave them, checked. A deduction may be given without its sign."""
        if self.kind == "fail" and abs(points) > 0:
            return self.worst
        points = -abs(points) if self.kind == "deduction" and points else points
        if not self.worst <= points <= self.best:
            span = f"{self.worst:g} to {self.best:g}"
            raise InputError(f"{self.id} takes points from {span}, not {points:g}.")
        return points


@dataclass(frozen=True)
class Wording:
    """One version of a rubric. `fit` is the check that says which rounds it is meant for."""

    id: str
    text: str
    lines: tuple[Line, ...]
    fit: str | None = None
    since: date | None = None
    path: Path | None = field(default=None, compare=False)
    number: int = field(default=1, compare=False)
    problems: tuple[str, ...] = field(default=(), compare=False)  # faults that do not stop grading

    @cached_property
    def out_of(self) -> float:
        return whole(sum(line.best for line in self.lines))

    @cached_property
    def hash(self) -> str:
        return _digest(self.text)

    @cached_property
    def by_id(self) -> dict[str, Line]:
        return {line.id: line for line in self.lines}


def _digest(text: str) -> str:
    return hashlib.sha256(" ".join(text.split()).encode(errors="replace")).hexdigest()[:8]


def whole(points: float) -> float:
    """Points without rounding noise, and as an int where they are one."""
    return int(points) if points == int(points) else round(points, 6)


def parse_points(text: str) -> float:
    """Points as a person types them: `3`, `−5`, `0,5` or `3/4`."""
    plain = re.sub("[−–—‑]", "-", text).replace(" ", "").strip("*_`()")
    if not (found := re.fullmatch(rf"([-+]?)(?:{_NUMBER}|([.,]\d+))(?:/\d+)?{_UNIT}", plain)):
        raise InputError(f"{text[:40]!r} is not a number of points; write one like 1 or -5.")
    return whole(_value(found[2] or found[3]) * (-1 if found[1] == "-" else 1))


def _value(digits: str) -> float:
    return whole(float(digits.replace(",", ".")))


def heading_text(row: str) -> str:
    """A row without the marks that may make it a heading."""
    return " ".join(row.split()).strip("# ").replace("**", "").strip("_ ")


def is_section(row: str) -> bool:
    """Whether a row inside a Scoring section reads like the heading of a group of lines."""
    name = heading_text(_split_span(row.strip())[0])
    if _BULLET.match(row) or _EARNS.match(name) or _COSTS.match(name):
        return False
    return any(kind.fullmatch(name.rstrip(":")) for kind in (_SECTION, _DEDUCTIONS, _FAILS))


def _split_span(text: str) -> tuple[str, str | None, str | None]:
    """A row's own text, id and check. A code span like `qwen3:latest` is part of the text."""
    span = _SPAN.search(text)
    if not span or not (
        "(" in span[3] or (span[2].islower() and re.fullmatch(r"( [a-z_]+)? ?", span[3]))
    ):
        return text, None, None
    return text[: span.start()].strip(), span[2], span[3].strip() or None


@dataclass
class _Row:
    kind: Kind
    points: float
    text: str
    number: int
    bulleted: bool


@dataclass
class _Section:
    heading: str
    number: int
    rows: list[_Row] = field(default_factory=list)

    @cached_property
    def name(self) -> str:
        return re.split(r"\(|:|\s[-–—]\s", self.heading)[0].strip() or "Lines"

    @cached_property
    def kind(self) -> Kind:
        if _FAILS.fullmatch(self.name):
            return "fail"
        return "deduction" if _DEDUCTIONS.fullmatch(self.name) else "points"


def parse_wording(text: str, path: Path | None = None, number: int = 1) -> Wording:
    """Read a Scoring section, heading included, that starts on line `number` of `path`."""
    heading, *rows = text.split("\n")
    title, name, fit = _split_span(heading.strip().rstrip("# "))
    problems: list[str] = []

    def complain(message: str, line: int) -> None:
        problems.append(str(InputError(message, path, line)))

    sections = [_Section("", number)]
    preamble: list[str] = []
    open_row: _Row | None = None
    for at, row in enumerate(rows, number + 1):
        section = sections[-1]
        if not row.strip() or _RULE.fullmatch(row):
            open_row = None
        elif row.lstrip().startswith("#") or (is_section(row) and not (open_row and row[0] == " ")):
            sections.append(_Section(heading_text(_split_span(row.strip())[0]), at))
            open_row = None
        elif item := _read_row(row, at, section.kind, open_row):
            section.rows.append(open_row := item)
        elif open_row and (row[0].isspace() or not _BULLET.match(row)):
            open_row.text += " " + row.strip()
        elif _split_span(row.strip())[2]:
            raise InputError("this line has a check but no points; start it like (1).", path, at)
        elif len(sections) == 1 and not section.rows:
            preamble.append(row)
        elif _BULLET.match(row):
            complain("this line has no points, so it is not graded; start it like (1).", at)

    groups = [_lines_of(section, path) for section in sections]
    out_of = whole(sum(line.best for group in groups for line in group))
    if not out_of:
        raise InputError("this rubric gives no points; add a line like (1) Says why.", path, number)
    claims = [(s.heading, s.number, g) for s, g in zip(sections, groups, strict=True)]
    for words, at, group in [*claims, (title, number, [x for g in groups for x in g])]:
        worth, found = _WORTH.search(words), whole(sum(line.best for line in group))
        if worth and _value(worth[1]) != found:
            complain(f"the heading says {worth[1]} points but its lines add up to {found:g}.", at)
    lines: dict[str, Line] = {}
    for line in (line for group in groups for line in group):
        if line.id in lines:
            problem = f"the id {line.id} is used on line {lines[line.id].tiers[0].number} too"
            raise InputError(f"{problem}; rename one.", path, line.tiers[0].number)
        if line.kind == "fail":
            line = replace(line, tiers=(replace(line.tiers[0], points=-out_of),))
        lines[line.id] = line
    since = _since(" ".join([title, *preamble]))
    return Wording(
        name or "default", text, tuple(lines.values()), fit, since, path, number, tuple(problems)
    )


def _since(text: str) -> date | None:
    try:
        return date(*map(int, found.groups())) if (found := _SINCE.search(text)) else None
    except ValueError:
        return None


def _read_row(row: str, number: int, kind: Kind, open_row: _Row | None) -> _Row | None:
    bullet = _BULLET.match(row)
    text = row[bullet.end() if bullet else 0 :].strip()
    wrapped = not bullet and open_row is not None and open_row.bulleted
    if wrapped and row[0].isspace():
        return None
    points: float = 0
    if start := _FAILS.match(text):
        kind = "fail"
    elif start := _COSTS.match(text) or (kind == "deduction" and _BARE_COST.match(text)) or None:
        kind, points = "deduction", -_value(start[1])
    elif start := _EARNS.match(text):
        kind, points = "points", _value(start[1])
    elif kind != "fail" or wrapped or (not bullet and text.endswith(":")):
        return None
    text = text[start.end() if start else 0 :].lstrip(" \t\xa0:–—")
    return _Row(kind, points, text.removeprefix("- "), number, bool(bullet))


def _lines_of(section: _Section, path: Path | None) -> list[Line]:
    slug = re.sub(r"[\W_]+", "-", section.name.lower()).strip("-") or "line"
    one_of = bool(_ONE_OF.search(section.heading))
    lines: list[Line] = []
    tiers: list[tuple[str | None, Tier]] = []
    for position, row in enumerate(section.rows, 1):
        text, name, check = _split_span(row.text.strip())
        tier = Tier(row.points, " ".join(text.split()), check, row.number)
        if row.kind == "fail" and not check and re.fullmatch(r"(?i)\W*(none|n/a)?\W*", text):
            continue
        if one_of and row.kind == "points":
            tiers.append((name, tier))
        else:
            lines.append(Line(name or f"{slug}-{position}", section.name, row.kind, (tier,)))
    if tiers:
        names = list(dict.fromkeys(name for name, _ in tiers if name)) or [f"{slug}-1"]
        if len(names) > 1:
            problem = f'the tiers of a "one of" share one id; choose among {", ".join(names)}.'
            raise InputError(problem, path, section.number)
        lines.insert(0, Line(names[0], section.name, "points", tuple(tier for _, tier in tiers)))
    return lines

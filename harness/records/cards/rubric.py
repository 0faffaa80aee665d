"""A wording of a rubric, and how to read one from Markdown or from text pasted off a page."""

import hashlib
import re
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from pathlib import Path

from harness.errors import InputError
from harness.records.cards.rubric_rows import (
    BULLET,
    Kind,
    Row,
    heading_kind,
    heading_text,
    is_section,
    parse_points,
    read_row,
    split_span,
    whole,
    worth,
)

__all__ = ["Kind", "Line", "Tier", "Wording", "parse_points", "parse_wording", "whole"]

_ONE_OF = re.compile(r"\b(?:one of|pick one|choose one)\b", re.I)
_SINCE = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)")
_RULE = re.compile(r"[-=*_|:\s]*")
_COMMENT = re.compile(r"^<!--.*?(?:-->|\Z)", re.S | re.M)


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


@dataclass
class _Section:
    heading: str
    number: int
    rows: list[Row] = field(default_factory=list)
    prose: list[tuple[int, str]] = field(default_factory=list)
    tiers_from: int | None = None  # the row from which it says "one of"

    @cached_property
    def name(self) -> str:
        return re.split(r"\(|:|\s[-–—]\s|`", self.heading)[0].strip() or "Lines"

    @cached_property
    def kind(self) -> Kind:
        return heading_kind(split_span(self.heading)[0])


def parse_wording(text: str, path: Path | None = None, number: int = 1) -> Wording:
    """Read a Scoring section, heading included, that starts on line `number` of `path`."""
    heading, *rows = _COMMENT.sub(lambda found: "\n" * found[0].count("\n"), text).split("\n")
    title, name, fit = split_span(heading.strip().rstrip("# "))
    sections = _sections(rows, number)
    groups = [_lines_of(section, path) for section in sections]
    problems = [problem for section in sections for problem in _ungraded(section, path)]
    out_of = whole(sum(line.best for group in groups for line in group))
    if not out_of:
        raise InputError("this rubric gives no points; add a line like (1) Says why.", path, number)
    claims = [(s.heading, s.number, g) for s, g in zip(sections, groups, strict=True)]
    for words, at, group in [*claims, (title, number, [x for g in groups for x in g])]:
        claimed, found = worth(words)[0], whole(sum(line.best for line in group))
        if claimed not in (None, found) and heading_kind(words) == "points":
            problem = f"the heading says {claimed:g} points but its lines add up to {found:g}."
            problems.append(InputError(problem, path, at))
    lines: dict[str, Line] = {}
    for line in (line for group in groups for line in group):
        if line.id in lines:
            problem = f"the id {line.id} is used on line {lines[line.id].tiers[0].number} too"
            raise InputError(f"{problem}; rename one.", path, line.tiers[0].number)
        if line.kind == "fail":
            line = replace(line, tiers=(replace(line.tiers[0], points=-out_of),))
        lines[line.id] = line
    since = _since(" ".join([title, *(row for _, row in sections[0].prose)]))
    faults = tuple(map(str, problems))
    return Wording(name or "default", text, tuple(lines.values()), fit, since, path, number, faults)


def _since(text: str) -> date | None:
    try:
        return date(*map(int, found.groups())) if (found := _SINCE.search(text)) else None
    except ValueError:
        return None


def _sections(rows: list[str], number: int) -> list[_Section]:
    sections = [_Section("", number)]
    above: Row | None = None  # the line that the row above belongs to
    for at, row in enumerate(rows, number + 1):
        section, words = sections[-1], heading_text(row)
        bulleted = BULLET.match(row)
        wrapped = above and above.indent is not None and not bulleted
        item = None if wrapped and row[:1].isspace() else read_row(row, section.kind)
        # A pasted list of deductions may end in the bare words "automatic fail".
        listed = above and item and item.kind == "fail" != section.kind and words.islower()
        if _RULE.fullmatch(row):
            above = None
        elif row.lstrip().startswith("#") or (
            is_section(row) and not listed and not (above and row[0].isspace())
        ):
            sections.append(_Section(words, at))
            above = None
        elif len(words) < 30 and _ONE_OF.search(words) and words.endswith(":"):
            section.tiers_from, above = len(section.rows), None
        elif item and not (section.kind == "fail" and (wrapped or words.endswith(":"))):
            if above and above.closing and (item.indent or 0) > (above.indent or 0):
                section.rows.pop()
                sections.append(_Section(f"{heading_text(above.text)} ({above.points})", at - 1))
            elif not above and section.prose and _is_bare_heading(section):
                start, name = section.prose.pop()
                sections.append(_Section(heading_text(name), start))
            sections[-1].rows.append(above := replace(item, number=at))
        elif above and (row[0].isspace() or not (bulleted or "\t" in row or row[0] == "|")):
            above.text += " " + row.strip()
        else:
            section.prose.append((at, row.strip()))
            above = None
    return sections


def _is_bare_heading(section: _Section) -> bool:
    """Whether a section's last prose, which a line follows, is a few words that name a new one."""
    at, row = section.prose[-1]
    follows_lines = at > section.rows[-1].number if section.rows else not section.heading
    return follows_lines and bool(re.fullmatch(r"[*_]*\w[\w&/'-]*(?: [\w&/'-]+){0,3}[*_:]*", row))


def _ungraded(section: _Section, path: Path | None) -> list[InputError]:
    """Rows that look like lines, and have no points."""
    problems = []
    for at, row in section.prose:
        if split_span(row)[2]:
            raise InputError("this line has a check but no points; start it like (1).", path, at)
        in_preamble = not section.heading and (not section.rows or at < section.rows[0].number)
        bare = section.kind == "deduction" and not re.search(r"[.:|]$|\t|^None\b", row)
        if bare or (BULLET.match(row) and not in_preamble):
            problem = "this line has no points, so it is not graded; start it like (1) or −1."
            problems.append(InputError(problem, path, at))
    return problems


def _lines_of(section: _Section, path: Path | None) -> list[Line]:
    slug = re.sub(r"[\W_]+", "-", section.name.lower()).strip("-") or "line"
    claimed, after = worth(section.heading)
    if claimed and not section.rows and section.kind == "points":  # It is one line in itself.
        text = " ".join([after, *(row for _, row in section.prose)])
        if text := text.strip(" :-–—"):
            section.rows, section.prose = [Row("points", claimed, text, section.number)], []
    points = [row.points for row in section.rows if row.kind == "points"]
    if _ONE_OF.search(section.heading) or (0 in points and claimed == max(points) < sum(points)):
        section.tiers_from = 0
    lines: list[Line] = []
    tiers: list[tuple[str | None, Tier]] = []
    first = len(section.rows) if section.tiers_from is None else section.tiers_from
    for position, row in enumerate(section.rows, 1):
        text, name, check = split_span(row.text.strip())
        tier = Tier(row.points, " ".join(text.split()), check, row.number)
        if row.kind == "fail" and not check and re.fullmatch(r"(?i)\W*+(none|n/a)?\W*", text):
            continue
        if position > first and row.kind == "points":
            tiers.append((name, tier))
        else:
            lines.append(Line(name or f"{slug}-{position}", section.name, row.kind, (tier,)))
    if tiers:
        names = list(dict.fromkeys(name for name, _ in tiers if name)) or [f"{slug}-{first + 1}"]
        if len(names) > 1:
            problem = f'the tiers of a "one of" share one id; choose among {", ".join(names)}.'
            raise InputError(problem, path, section.number)
        lines.insert(first, Line(names[0], section.name, "points", tuple(t for _, t in tiers)))
    return lines

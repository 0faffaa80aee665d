"""A rubric: its lines and their points, read from Markdown or from text pasted off a page."""

import hashlib
import math
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from pathlib import Path

from harness.errors import InputError
from harness.records.cards.placeholders import Case, filled
from harness.records.cards.points import parse_points, whole
from harness.records.cards.rubric_groups import Group, read_groups
from harness.records.cards.rubric_rows import BULLET, Kind, heading_kind, heading_points, split_span

__all__ = ["Kind", "Line", "Tier", "Wording", "parse_points", "parse_wording", "whole"]

_DIGEST_LENGTH = 8
_MOST_STEPS = 100  # A finer range is offered in this many steps.
_DATE = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)")  # year, month, day
_COMMENT = re.compile(r"^<!--.*?(?:-->|\Z)", re.S | re.M)
_NO_CONDITION = re.compile(r"\W*+(?:none|n/a)?\W*", re.I)
# Among deductions, a sentence, a lead-in, a table's row or "None" is not a forgotten item.
_PLAINLY_PROSE = re.compile(r"[.:|]$|\t|^None\b")


@dataclass(frozen=True)
class Tier:
    """What one item of the card gives if its check holds."""

    points: float
    text: str
    check: str | None = None
    number: int = field(default=0, compare=False)  # the line of the file on which it starts
    last_number: int = field(default=0, compare=False)  # and that on which it ends


@dataclass(frozen=True)
class Line:
    """One item of a rubric. It has one tier, or several where the card says "one of"."""

    id: str
    section: str
    kind: Kind
    tiers: tuple[Tier, ...]
    step: float | None = None  # set on a range, such as "0–10" or "one point for each"
    limit: float | None = None  # set on "−2 each": the whole scale, which is all that it can take

    @cached_property
    def best(self) -> float:
        """The most that the line gives."""
        return max(0, *(tier.points for tier in self.tiers))

    @cached_property
    def worst(self) -> float:
        """The least that the line gives, when a deduction is taken once."""
        return min(0, *(tier.points for tier in self.tiers))

    @property
    def is_range(self) -> bool:
        """Whether the card asks how much or how many, which a yes or a no does not answer."""
        return self.step is not None or self.limit is not None

    @cached_property
    def choices(self) -> tuple[float, ...]:
        """The points that the card offers for this line, highest first."""
        points = {0, *(tier.points for tier in self.tiers)}
        if self.limit and self.worst:
            times = min(math.ceil(self.limit / -self.worst), _MOST_STEPS)
            points |= {whole(self.worst * count) for count in range(1, times + 1)}
        if self.step:
            extent = self.best - self.worst
            step = max(self.step, extent / _MOST_STEPS)
            sign = -1 if self.kind == "deduction" else 1
            points |= {whole(sign * step * count) for count in range(math.ceil(extent / step))}
        return tuple(sorted(points, reverse=True))

    @property
    def lowest(self) -> float:
        """The least that a person may give: `worst`, or less where a deduction repeats."""
        return self.choices[-1]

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

    def for_case(self, case: Case | None) -> "Line":
        """The line as it reads for one case. Marks belong to the line as the card has it."""
        if not case:
            return self
        return replace(self, tiers=tuple(replace(t, text=filled(t.text, case)) for t in self.tiers))

    def allowed(self, points: float) -> float:
        """Points as a person gave them, checked. A deduction may be given without its sign."""
        if self.kind == "fail" and points:
            return self.worst
        if self.kind == "deduction" and points:
            points = -abs(points)
        if not self.lowest <= points <= self.best:
            span = f"{self.lowest:g} to {self.best:g}"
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
        return _total(self.lines)

    @cached_property
    def hash(self) -> str:
        return _digest(self.text)

    @cached_property
    def by_id(self) -> dict[str, Line]:
        return {line.id: line for line in self.lines}


def parse_wording(text: str, path: Path | None = None, number: int = 1) -> Wording:
    """Read a Scoring section, heading included, that starts on line `number` of `path`."""
    heading, *rows = _without_comments(text).split("\n")
    title, name, fit = split_span(heading.strip().rstrip("# "))
    groups = read_groups(rows, number)
    grouped = [_lines_of(group, path) for group in groups]
    lines = [line for own in grouped for line in own]
    problems = [problem for group in groups for problem in _rows_without_points(group, path)]
    out_of = _total(lines)
    if not out_of:
        raise InputError("this rubric gives no points; add a line like (1) Says why.", path, number)
    _refuse_repeated_ids(lines, path)
    for group, own in zip(groups, grouped, strict=True):
        problems += _wrong_sum(group.heading, own, path, group.number)
    problems += _wrong_sum(title, lines, path, number)
    return Wording(
        id=name or "default",
        text=text,
        lines=tuple(_on_scale(line, out_of) for line in lines),
        fit=fit,
        since=_first_date(" ".join([title, *(prose.text for prose in groups[0].prose)])),
        path=path,
        number=number,
        problems=tuple(map(str, problems)),
    )


def _digest(text: str) -> str:
    tidy = " ".join(text.split())
    return hashlib.sha256(tidy.encode(errors="replace")).hexdigest()[:_DIGEST_LENGTH]


def _total(lines: Iterable[Line]) -> float:
    return whole(sum(line.best for line in lines))


def _without_comments(text: str) -> str:
    """The text with its HTML comments blanked, so that every row keeps its number."""
    return _COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), text)


def _first_date(text: str) -> date | None:
    if found := _DATE.search(text):
        with suppress(ValueError):
            return date(*map(int, found.groups()))
    return None


def _lines_of(group: Group, path: Path | None) -> list[Line]:
    """A group's lines. One with no id of its own is named for its group and position."""
    slug = re.sub(r"[\W_]+", "-", group.name.lower()).strip("-") or "line"
    tiers_from = len(group.items) if group.tiers_from is None else group.tiers_from
    lines: list[Line] = []
    tiers: list[Tier] = []
    tier_ids: list[str] = []
    for index, item in enumerate(group.items):
        text, own_id, check = split_span(item.text.strip())
        if item.kind == "fail" and not check and _NO_CONDITION.fullmatch(text):
            continue
        tier = Tier(item.points, " ".join(text.split()), check, item.number, item.last_number)
        if index >= tiers_from and item.kind == "points":
            tiers.append(tier)
            if own_id and own_id not in tier_ids:
                tier_ids.append(own_id)
        else:
            limit = math.inf if item.repeats else None  # until the scale is known
            line_id = own_id or f"{slug}-{index + 1}"
            lines.append(Line(line_id, group.name, item.kind, (tier,), item.step, limit))
    if len(tier_ids) > 1:
        problem = f'the tiers of a "one of" share one id; choose among {", ".join(tier_ids)}.'
        raise InputError(problem, path, group.number)
    if tiers:
        line_id = tier_ids[0] if tier_ids else f"{slug}-{tiers_from + 1}"
        lines.insert(tiers_from, Line(line_id, group.name, "points", tuple(tiers)))
    return lines


def _on_scale(line: Line, out_of: float) -> Line:
    """An automatic fail takes the whole scale, and a deduction that repeats may do so."""
    if line.kind == "fail":
        return replace(line, tiers=(replace(line.tiers[0], points=-out_of),))
    return replace(line, limit=out_of) if line.limit else line


def _refuse_repeated_ids(lines: list[Line], path: Path | None) -> None:
    numbers: dict[str, int] = {}
    for line in lines:
        number = line.tiers[0].number
        if line.id in numbers:
            problem = f"the id {line.id} is used on line {numbers[line.id]} too; rename one."
            raise InputError(problem, path, number)
        numbers[line.id] = number


def _wrong_sum(heading: str, lines: list[Line], path: Path | None, number: int) -> list[InputError]:
    claimed, found = heading_points(heading), _total(lines)
    if not claimed or claimed.points == found or heading_kind(heading) != "points":
        return []
    problem = f"the heading says {claimed.points:g} points but its lines add up to {found:g}."
    return [InputError(problem, path, number)]


def _rows_without_points(group: Group, path: Path | None) -> Iterator[InputError]:
    """Rows that look like lines but have no points. One that has a check stops the reading."""
    for number, row in group.prose:
        if split_span(row).check:
            problem = "this line has a check but no points; start it like (1)."
            raise InputError(problem, path, number)
        before_items = not group.items or number < group.items[0].number
        in_preamble = not group.heading and before_items
        listed = BULLET.match(row) and not in_preamble
        if listed or (group.kind == "deduction" and not _PLAINLY_PROSE.search(row)):
            problem = "this line has no points, so it is not graded; start it like (1) or −1."
            yield InputError(problem, path, number)

"""From matched entries to the person's marks.

Some signs mean what the person's habit makes them mean: a tick beside a deduction may be "taken"
or "avoided". Each such habit is tried both ways, and the stated total tells which was meant.
"""

from collections.abc import Callable
from dataclasses import dataclass, fields
from itertools import product
from typing import NamedTuple

from harness.importing.worksheets.entries import Doubt, Entry, joined
from harness.importing.worksheets.labels import DEDUCTIONS, Skeleton
from harness.importing.worksheets.matching import Match
from harness.importing.worksheets.outline import Outline
from harness.importing.worksheets.rows import Row
from harness.records.cards.rubric import Line, Wording
from harness.records.worksheets.grade import Mark

_GIVEN = ("yes", "good", "earned", "tick")
_WITHHELD = ("no", "bad", "cross", "dash")
_HALF = 0.5
_A_SLIP = 0.3  # of the scale

Points = dict[str, float]


@dataclass(frozen=True)
class _Habits:
    """What a person may mean by signs that have no one meaning.

    Attributes:
        tick_takes: Beside a deduction, a tick means that it was taken and a cross that it was not.
        blank_earns: A line with no sign has its points, since only the misses are marked.
        listed_takes: A deduction with no sign was taken, since only those are listed.
        half_is_share: "½" means half of the line's points, and not half a point.
    """

    tick_takes: bool
    blank_earns: bool
    listed_takes: bool
    half_is_share: bool


@dataclass(frozen=True)
class _Given:
    points: float
    entry: Entry
    needs_total: bool = False  # The row alone leaves some doubt.
    is_guess: bool = False  # So much of it that a total of 0, which many sums end at, is no proof.


_Marks = dict[str, _Given]  # one way to read the worksheet, by line id


class _Way(NamedTuple):
    """A way to single out one of the tiers that were all copied."""

    picks: Callable[[Entry], object]
    is_plain: bool = False


_WAYS_TO_SINGLE_OUT = (
    _Way(lambda entry: entry.signs.score, is_plain=True),
    _Way(lambda entry: entry.signs.verdict in _GIVEN, is_plain=True),
    _Way(lambda entry: entry.signs.decide and entry.signs.verdict not in ("no", "dash")),
    _Way(lambda entry: not entry.row.struck),
    _Way(lambda entry: entry.row.bold),
    _Way(lambda entry: entry.comment),
)


def read_marks(
    matches: list[Match], outline: Outline, skeleton: Skeleton, total: float | None
) -> dict[str, Mark]:
    """The person's marks by line id, or raise Doubt."""
    readings = [
        _reading(matches, outline, skeleton, _Habits(*habits))
        for habits in product((True, False), repeat=len(fields(_Habits)))
    ]
    confirmed = [reading for reading in readings if _adds_up(reading, outline, skeleton, total)]
    plain = [r for r in readings if not any(given.needs_total for given in r.values())]
    reading = _the_one(confirmed or plain or readings, total)
    for given in reading.values():
        if (given.needs_total and not confirmed) or (given.is_guess and not total):
            if not given.entry.row.number:
                raise _no_row(given)
            raise Doubt("its mark is not plain, and no total confirms it", given.entry.row)
    _refuse_gaps(reading, skeleton.wording)
    _refuse_far_off(reading, skeleton.wording, total)
    marks = {
        name: Mark(given.points, by="person", why=given.entry.comment)
        for name, given in reading.items()
    }
    # A deduction that is not mentioned was not taken, if the worksheet shows that it was weighed.
    weighed = any(match.item.section == DEDUCTIONS for match in matches) or outline.none_deducted
    if confirmed or weighed or DEDUCTIONS in outline.subtotals:
        for line in skeleton.sections[DEDUCTIONS]:
            marks.setdefault(line.id, Mark(0, by="person"))
    return {line.id: marks[line.id] for line in skeleton.wording.lines if line.id in marks}


def _no_row(given: _Given) -> Doubt:
    return Doubt(f"no row marks the line “{given.entry.row.text}”")


def _refuse_gaps(reading: _Marks, wording: Wording) -> None:
    """A line may lack a row only in a worksheet that lists nothing but what lost points."""
    unlisted = [given for given in reading.values() if not given.entry.row.number]
    lists_a_success = any(
        given.entry.row.number and given.points == wording.by_id[name].best > 0
        for name, given in reading.items()
    )
    if unlisted and lists_a_success:
        raise _no_row(unlisted[0])


def _refuse_far_off(reading: _Marks, wording: Wording, total: float | None) -> None:
    """A small gap to the total is the person's slip. A wide one may be ours, in reading signs."""
    if total is None or abs(_sum(_points(reading), wording) - total) <= wording.out_of * _A_SLIP:
        return
    for given in reading.values():
        if given.entry.signs.score is None and not given.entry.is_copy:
            raise Doubt("its mark is a sign, and the total is far from the lines", given.entry.row)


def _the_one(readings: list[_Marks], total: float | None) -> _Marks:
    distinct = list({tuple(_points(reading).items()): reading for reading in readings}.values())
    if len(distinct) > 1 and total == 0:
        # Many readings end at 0. People explain the deductions that they take, and take few.
        distinct = [r for r in distinct if _explains_deductions(r, distinct)] or distinct
    if len(distinct) > 1:
        first, second = distinct[:2]
        name = next(name for name in first if first[name].points != second[name].points)
        raise Doubt("it can be read two ways, and no total says which", first[name].entry.row)
    return distinct[0]


def _explains_deductions(reading: _Marks, readings: list[_Marks]) -> bool:
    disputed = [n for n in reading if len({other[n].points for other in readings}) > 1]
    return all((reading[n].points < 0) == bool(reading[n].entry.comment) for n in disputed)


def _points(reading: _Marks) -> Points:
    return {name: given.points for name, given in reading.items()}


def _adds_up(reading: _Marks, outline: Outline, skeleton: Skeleton, total: float | None) -> bool:
    points = _points(reading)
    for section, subtotal in outline.subtotals.items():
        lines = skeleton.sections[section]
        found = sum(points.get(line.id, 0) for line in lines if line.kind != "fail")
        if subtotal.signs.score is not None and abs(subtotal.signs.score) != abs(found):
            return False
    return total is not None and _sum(points, skeleton.wording) == total


def _sum(points: Points, wording: Wording) -> float:
    if any(points.get(line.id) for line in wording.lines if line.kind == "fail"):
        return 0
    return max(0, round(sum(points.values()), 6))


def _reading(matches: list[Match], outline: Outline, skeleton: Skeleton, habits: _Habits) -> _Marks:
    reading: _Marks = {}
    deductions = [match.entry for match in matches if match.item.section == DEDUCTIONS]
    for section, lines in skeleton.sections.items():
        for line in lines:
            own = [match for match in matches if match.item.line is line]
            if not own:
                continue
            given: _Given | None
            if section == DEDUCTIONS:
                given = _deduction(own[0].entry, line, deductions, outline, lines, habits)
            elif len(line.tiers) > 1:
                given = _tier(own, line)
            else:
                given = _earned(own[0].entry, line, habits)
            if given:
                reading[line.id] = given
        if section == DEDUCTIONS:
            reading |= _deducted_in_all(outline.subtotals.get(section), lines, reading)
        else:
            reading |= _unmarked(lines, reading, matches, outline.subtotals.get(section), habits)
    return reading


def _earned(entry: Entry, line: Line, habits: _Habits) -> _Given | None:
    """The points on a plain line, or None where the row has no sign."""
    signs = entry.signs
    figure = signs.worth if signs.score is None and signs.worth != line.best else signs.score
    if figure == _HALF and signs.scale is None and "½" in entry.row.text and line.best != 1:
        return _Given(line.best * _HALF if habits.half_is_share else _HALF, entry, needs_total=True)
    if figure is not None:
        if figure < 0:
            return _Given(line.best + figure, entry, needs_total=True)  # the points lost
        if figure == line.best and signs.scale is None and signs.verdict in _WITHHELD:
            return _Given(0, entry, needs_total=True)  # "✗ 4 The date" gives the worth
        is_echoed = figure == 0 and signs.verdict in _WITHHELD  # "✗ The date (0)"
        is_belied = figure == 0 and signs.verdict in ("yes", "earned", "tick")
        is_plain = is_echoed or not (signs.loose or signs.score is None or is_belied)
        return _Given(figure, entry, needs_total=not is_plain)
    # A "yes" beside a few words, like "hedging", may be about the fault and not about the line.
    may_be_turned = (
        not entry.is_copy and signs.verdict in ("yes", "no") and "[" not in entry.row.text
    )
    if signs.verdict in _GIVEN:
        return _Given(line.best, entry, may_be_turned)
    if signs.verdict in _WITHHELD or entry.row.struck:
        return _Given(0, entry, may_be_turned or signs.verdict == "dash")
    if signs.verdict in ("half", "partly"):
        is_guess = signs.verdict == "partly"
        return _Given(line.best / 2, entry, needs_total=is_guess, is_guess=is_guess)
    return None


def _tier(own: list[Match], line: Line) -> _Given | None:
    """The points on a "one of": those of the tier that is singled out."""
    if len(own) == 1:
        entry, tier = own[0].entry, own[0].item.tier
        if entry.signs.score is not None:
            return _Given(entry.signs.score, entry, entry.signs.loose)
        missed_best = entry.signs.verdict in _WITHHELD and tier.points == line.best
        return _Given(0 if missed_best else tier.points, entry, missed_best)
    for way in _WAYS_TO_SINGLE_OUT:
        singled = [match for match in own if way.picks(match.entry)]
        if len(singled) == 1:
            entry, tier = singled[0].entry, singled[0].item.tier
            if entry.signs.score is not None:
                return _Given(entry.signs.score, entry)
            return _Given(tier.points, entry, needs_total=not way.is_plain)
    if all(match.entry.signs.score == 0 or match.entry.signs.verdict in _WITHHELD for match in own):
        return _Given(0, own[-1].entry, needs_total=True)
    return None


def _deduction(
    entry: Entry,
    line: Line,
    listed: list[Entry],
    outline: Outline,
    lines: list[Line],
    habits: _Habits,
) -> _Given:
    """The points on a deduction. `listed` are all those that have a row, of the card's `lines`."""
    signs = entry.signs
    if signs.times is not None:
        return _Given(max(line.lowest, signs.times * line.worst), entry)
    if signs.score is not None:
        points = -abs(signs.score)
        # In "automatic fail: yes → 0", the 0 is the total.
        if line.kind == "fail" and (signs.score or signs.verdict in ("yes", "bad")):
            points = line.worst
        return _Given(max(line.lowest, points), entry, needs_total=signs.score > 0 or signs.loose)

    once = signs.worth if line.limit and signs.worth else line.worst
    if signs.verdict in ("tick", "cross"):
        taken = (signs.verdict == "tick") == habits.tick_takes
        others_are_blank = any(not other.signs.decide for other in listed)
        if others_are_blank:  # Then the one sign that is used singles out what was taken.
            uses_both = {"tick", "cross"} <= {other.signs.verdict for other in listed}
            taken = taken or not uses_both
        return _Given(once if taken else 0, entry, needs_total=others_are_blank)
    if signs.verdict:
        return _Given(once if signs.verdict in ("yes", "bad", "earned") else 0, entry)
    return _unsigned_deduction(entry, once, listed, len(lines), outline.none_deducted, habits)


def _unsigned_deduction(
    entry: Entry, once: float, listed: list[Entry], on_card: int, says_none: bool, habits: _Habits
) -> _Given:
    """A deduction that is listed with no sign means what the rest of the list makes it mean."""
    if entry.row.struck:
        return _Given(0, entry)
    if any(other.signs.decide and other.is_copy for other in listed):
        return _Given(0 if entry.is_copy else once, entry)  # The copies that were taken are marked.
    if any(other.row.struck for other in listed):
        return _Given(once, entry)
    if len(listed) < on_card or not entry.is_copy:  # Only what was taken is listed.
        return _Given(once, entry, needs_total=len(listed) == on_card > 1)
    if any(other.row.bold or other.comment for other in listed):
        stands_out = entry.row.bold or bool(entry.comment)
        return _Given(once if stands_out and habits.listed_takes else 0, entry)
    # The whole list was copied and left as it was, unless every deduction was taken.
    taken = habits.listed_takes and not says_none
    return _Given(once if taken else 0, entry, needs_total=taken, is_guess=taken and on_card > 1)


def _deducted_in_all(subtotal: Entry | None, lines: list[Line], reading: _Marks) -> _Marks:
    """What "Deductions: −6" means, where no row says which were taken."""
    if not subtotal or not subtotal.signs.score or any(line.id in reading for line in lines):
        return {}
    deductions = [line for line in lines if line.kind == "deduction"]
    ways = _ways_to(-abs(subtotal.signs.score), deductions)
    if len(ways) != 1:
        raise Doubt("it does not say which deductions were taken", subtotal.row)
    return {
        line.id: _Given(points, subtotal)
        for line, points in zip(deductions, ways[0], strict=True)
        if points
    }


def _ways_to(target: float, lines: list[Line]) -> list[tuple[float, ...]]:
    """The ways, up to two, in which the points that the card offers on these lines add up."""
    ways: dict[float, list[tuple[float, ...]]] = {0: [()]}
    for line in lines:
        longer: dict[float, list[tuple[float, ...]]] = {}
        for (so_far, paths), points in product(ways.items(), line.choices):
            known = longer.setdefault(round(so_far + points, 6), [])
            known += [(*path, points) for path in paths][: 2 - len(known)]
        ways = longer
    return ways.get(target, [])


def _unmarked(
    lines: list[Line],
    reading: _Marks,
    matches: list[Match],
    subtotal: Entry | None,
    habits: _Habits,
) -> _Marks:
    """The marks of a section's lines that have no sign, by its subtotal or by habit."""
    left = [line for line in lines if line.id not in reading]
    if not left:
        return {}
    rows = {match.item.line.id: match.entry for match in matches}
    if subtotal and (section_points := _section_points(subtotal, lines)) is not None:
        rest = section_points - sum(reading[line.id].points for line in lines if line.id in reading)
        for shares in ([rest], [line.best for line in left], [0] * len(left)):
            if len(shares) == len(left) and sum(shares) == rest and 0 <= shares[0] <= left[0].best:
                return {
                    line.id: _Given(points, _commented(rows.get(line.id), subtotal), left != lines)
                    for line, points in zip(left, shares, strict=True)
                }
        raise Doubt("its subtotal does not say which line lost the points", subtotal.row)
    marks = {}
    for line in left:
        if line.id not in rows:
            # Some list only what lost points. The total shows that, if it is so.
            unlisted = Entry(Row(0, line.text))
            marks[line.id] = _Given(line.best, unlisted, needs_total=True, is_guess=True)
            continue
        if len(line.tiers) > 1:
            raise Doubt("no one tier of this line is marked", rows[line.id].row)
        marks[line.id] = _Given(line.best if habits.blank_earns else 0, rows[line.id], True)
    return marks


def _section_points(subtotal: Entry, lines: list[Line]) -> float | None:
    worth = sum(line.best for line in lines)
    signs = subtotal.signs
    if signs.scale not in (None, worth):
        raise Doubt(f"this section is worth {worth:g} on the card", subtotal.row)
    if signs.score is not None:
        return signs.score
    if signs.verdict in _GIVEN:
        return worth
    return 0 if signs.verdict in _WITHHELD and len(lines) == 1 else None


def _commented(entry: Entry | None, subtotal: Entry) -> Entry:
    comment = joined(entry.comment if entry else "", subtotal.comment)
    return Entry(subtotal.row, comment=comment)

"""The figures of an answer, and whether each stands in the record."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property

from harness.checks.dates.day import Day, WrittenDate
from harness.checks.dates.reader import find_dates
from harness.checks.dates.times_of_day import HALF_DAY, find_times
from harness.checks.sources import units
from harness.checks.sources.answer import Answer
from harness.checks.sources.vocabulary import numerals, opens_with, pattern
from harness.text.numbers import Quantity, near, quantities
from harness.text.plain import fold
from harness.text.prose import Text

# Three parts or more (2.4.1, 10.0.0.1, 555-010-4477) are a name, and have to match whole.
_COMPOUND = re.compile(r"(?<![\d.,])\d+(?:\.\d+){2,}|(?<=\bv)\d+(?:\.\d+)*|\b\d+(?:-\d+){2,}\b")
_VERSION = re.compile(r"\d\d?\.\d\d?\.\d\d")  # 3.11.12 is far more often one than a date.
_UNIX_TIME = re.compile(r"(?<![\d.])(1\d{9})(?:\d{3})?(?!\d)")
_FIRST_OF_RANGE = re.compile(r"(?<!\d)(\d\d?) ?(?:[-–]|to|and) ?\Z")  # the 12 of "12-14 May"
_NAME_BEFORE = re.compile(r"\b[A-Z]{2,}-\d?\Z")  # COVID-19 is a name.
_ENDING_IN = re.compile(r"\bend(?:ing|s) (?:in|with) \W*\Z")  # as a card's number is given
_SHORT_MINUTES = re.compile(r"(?<=\d:)0(?!\d)")  # Some tools write 9:00 as 9:0.
_YEARS = range(1500, 2200)
_REACH = 30  # characters around a number in which its unit or "about" may stand
# How far a figure with zeros at its end may be from the true one, as a share of it.
_ROUNDED, _ROUGHLY = 0.05, 0.12
_PER_HUNDRED = 100  # 0.4 is 40%, and 499 cents are $4.99


@dataclass(frozen=True)
class Figure:
    """A figure, where it stands in the answer, and whether the record supports it."""

    start: int
    end: int
    is_supported: bool


def figures_in(answer: Answer, record_text: str) -> list[Figure]:
    """Each date, time, version and number of an answer, in order."""
    shown = _Shown(record_text)
    text = answer.without(("url", "file", "code", "marker"))
    found = []
    # Each step blanks what it has read, so that a date's day is not also a number.
    for read in (_dates, _times, _compounds, _numbers):
        for figure in list(read(text, shown)):
            found.append(figure)
            text = text[: figure.start] + "X" * (figure.end - figure.start) + text[figure.end :]
    return sorted(found, key=lambda figure: figure.start)


class _Shown:
    """The figures of a record."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._stamps = [datetime.fromtimestamp(int(at), UTC) for at in _UNIX_TIME.findall(text)]

    @cached_property
    def days(self) -> set[Day]:
        days = {Day(at.year, at.month, at.day) for at in self._stamps}
        for date in _calendar_dates(self.text):
            days.update(date.readings)
            if first := _FIRST_OF_RANGE.search(self.text, max(0, date.start - _REACH), date.start):
                days.add(date.readings[0]._replace(day=int(first[1])))
        return days

    @cached_property
    def times(self) -> set[tuple[int, int]]:
        text = _SHORT_MINUTES.sub("00", fold(self.text))
        written = {reading for time in find_times(text) for reading in time.readings}
        return written | {(at.hour, at.minute) for at in self._stamps}

    def has_day(self, said: Day) -> bool:
        """Whether it shows each part of a date. The year may stand apart from the day."""
        if said.year and said.year not in self.exact:
            return False
        return any(said.agrees(day) and said.day in (None, day.day) for day in self.days)

    @cached_property
    def exact(self) -> set[float]:
        """Every number, with the parts of dates, versions and codes."""
        parts = {float(digits) for digits in re.findall(r"\d+(?:\.\d+)?", self.text)}
        parts |= {part for each in self.days | self.times for part in each if part is not None}
        parts |= {hour % HALF_DAY or HALF_DAY for hour, _ in self.times}  # "from 9 to 5"
        return parts | {abs(value) for value, _ in self.measures}

    @cached_property
    def measures(self) -> list[tuple[float, str | None]]:
        """Each reading of each number, with its sign and its unit."""
        text = self.text.replace("_", " ")
        return [
            (value, units.unit_at(text, number.start, number.end))
            for number in quantities(text)
            for value in (number.value, *number.others)
        ]

    @cached_property
    def has_cents(self) -> bool:
        return bool(pattern("cents|pence|minor").search(self.text.replace("_", " ").lower()))


def _calendar_dates(text: str) -> Iterator[WrittenDate]:
    """The dates with a month and a digit. A lone 2026, or 3/4, is left to be read as a number."""
    for date in find_dates(Text(text)).dates:
        written = text[date.start : date.end]
        if not date.readings or _VERSION.fullmatch(written) or not re.search(r"\d", written):
            continue
        year, month, _ = date.readings[0]
        if month and (year or not date.faint):
            yield date


def _dates(text: str, shown: _Shown) -> Iterator[Figure]:
    for start, end, readings, *_ in _calendar_dates(text):
        yield Figure(start, end, any(map(shown.has_day, readings)) or text[start:end] in shown.text)


def _times(text: str, shown: _Shown) -> Iterator[Figure]:
    for start, end, readings in find_times(fold(text)):
        yield Figure(start, end, bool(readings & shown.times) or text[start:end] in shown.text)


def _compounds(text: str, shown: _Shown) -> Iterator[Figure]:
    for found in _COMPOUND.finditer(text):
        parts = r"\W{0,2}".join(re.findall(r"\d+", found[0]))
        yield Figure(*found.span(), re.search(rf"(?<!\d){parts}(?!\d)", shown.text) is not None)


def _numbers(text: str, shown: _Shown) -> Iterator[Figure]:
    plain = re.sub(r"[*_]", " ", text).translate(str.maketrans("−\xa0\u202f", "-  "))
    for number in quantities(plain):
        written = plain[number.start : number.end]
        before = fold(plain[max(0, number.start - _REACH) : number.start])
        if not re.search(r"\d", written) or _only_counts_parts(before, plain[number.end :]):
            continue
        if _NAME_BEFORE.search(plain, max(0, number.start - _REACH), number.start + 1):
            continue
        is_ending = _ENDING_IN.search(before) and re.search(
            rf"{re.escape(written)}(?!\d)", shown.text
        )
        is_supported = bool(is_ending) or _is_supported(number, plain, before, shown)
        yield Figure(number.start, number.end, is_supported)


def _only_counts_parts(before: str, after: str) -> bool:
    """As in "Step 2", or in the first cell of a table's row."""
    is_row_number = bool(re.search(r"(?:^|\n)\| *$", before) and re.match(r" *\|", after))
    return is_row_number or pattern("{figures.numbering} #?$").search(before) is not None


def _is_supported(number: Quantity, text: str, before: str, shown: _Shown) -> bool:
    written = text[number.start : number.end]
    readings = [abs(value) for value in (number.value, *number.others)]
    if "/" in written:  # 4.5/5 is two figures, and 3/4 may be one.
        if numerals(written) <= numerals(shown.text):
            return True
        readings = readings[:1]
    if any(near(value, known, 0) for value in readings for known in shown.exact):
        return True
    unit = units.unit_at(text, number.start, number.end)
    if written.isdigit() and int(written) in _YEARS and not unit:
        return False

    is_rough = pattern("(?:{figures.roughly}|~|≈)\\W*(?:\\w{3} )?$").search(before) is not None
    for value in readings:
        slack = _slack(written, value, is_rough)
        if any(
            near(value, size, slack) for size in _sizes(unit, before, text[number.end :], shown)
        ):
            return True
    slack = _slack(written, abs(number.value), is_rough)
    converted = units.conversions(shown.measures, unit) if unit else ()
    return any(near(number.value, size, slack) for size in converted)


def _sizes(unit: str | None, before: str, after: str, shown: _Shown) -> Iterator[float]:
    """The record's numbers that a figure may be a rounding of."""
    is_percentage = opens_with("figures.percent", fold(after[:_REACH]))
    is_money = before.rstrip()[-1:] in tuple("$€£") or opens_with("figures.money", fold(after))
    for value, its_unit in shown.measures:
        size = abs(value)  # "Down 3%" drops the sign of −3.
        if unit and its_unit and unit != its_unit:
            continue
        yield size
        if is_percentage and size <= 1:
            yield size * _PER_HUNDRED
        if is_money and shown.has_cents:
            yield size / _PER_HUNDRED


def _slack(written: str, value: float, is_rough: bool) -> float:
    """How far the true number may be from one that is written with these digits."""
    digits = re.search(r"\d[\d,]*(?:\.\d+)?", written)
    assert digits, "numbers in words are no figures"
    bare = digits[0].replace(",", "")
    if not float(bare) or not math.isfinite(value):
        return 0.0
    scale = value / float(bare)  # as in "1.2 million"
    whole, _, decimals = bare.partition(".")
    last_place = 10.0 ** -len(decimals) * scale
    zeros = 0 if decimals else len(whole) - len(whole.rstrip("0"))
    step = last_place * 10**zeros
    if is_rough:  # "Over 16 km" may be 16.9.
        return max(last_place, min(step, value * _ROUGHLY), value * _ROUNDED / 2)
    return max(last_place / 2, min(step / 2, value * _ROUNDED))

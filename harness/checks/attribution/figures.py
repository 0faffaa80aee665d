"""The figures of an answer, and whether each stands in the record."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from harness.checks.attribution import moments, units
from harness.checks.attribution.answer import Answer
from harness.checks.attribution.vocabulary import numerals, opens_with, pattern
from harness.text.numbers import Quantity, near, quantities
from harness.text.plain import fold

# Three parts or more (2.4.1, 10.0.0.1, 555-010-4477) are a name, and have to match whole.
_COMPOUND = re.compile(r"(?<![\d.,])\d+(?:\.\d+){2,}|(?<=\bv)\d+(?:\.\d+)*|\b\d+(?:-\d+){2,}\b")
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
    for read in (_dates_and_times, _compounds, _numbers):
        for figure in list(read(text, shown)):
            found.append(figure)
            text = text[: figure.start] + "X" * (figure.end - figure.start) + text[figure.end :]
    return sorted(found, key=lambda figure: figure.start)


class _Shown:
    """The figures of a record."""

    def __init__(self, text: str) -> None:
        self.text = text

    @cached_property
    def moments(self) -> set[moments.Moment]:
        return moments.all_readings(self.text)

    @cached_property
    def exact(self) -> set[float]:
        """Every number, with the parts of dates, versions and codes."""
        parts = {float(digits) for digits in re.findall(r"\d+(?:\.\d+)?", self.text)}
        parts |= {float(part) for moment in self.moments for part in moment.parts}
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


def _dates_and_times(text: str, shown: _Shown) -> Iterator[Figure]:
    for start, end, readings in moments.moments_in(text):
        is_shown = any(moments.is_among(reading, shown.moments) for reading in readings)
        yield Figure(start, end, is_shown or text[start:end] in shown.text)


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
        yield Figure(number.start, number.end, _is_supported(number, plain, before, shown))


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

"""Dates and times of day, read so that two spellings of one compare equal."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import NamedTuple

from harness.checks.attribution.vocabulary import english, pattern
from harness.text.plain import fold

_DAY = r"(?P<day>[0-3]?\d)(?:st|nd|rd|th)?(?![\d:]|[.,]\d(?!\d{3}))"
_YEAR = r"(?:,? (?P<year>[12]\d{3}))"
_MONTH = r"(?P<name>{figures.month})\.?"
_DATES = (
    r"(?P<year>[12]\d{3})[-/:.](?P<month>[01]?\d)[-/:.](?P<day>[0-3]?\d)",
    r"(?P<first>[0-3]?\d)[/.-](?P<second>[0-3]?\d)[/.-](?P<year>[12]\d{3})",
    rf"(?<![:.]){_DAY}(?: of)? {_MONTH}{_YEAR}?",
    rf"{_MONTH} (?:the )?{_DAY}{_YEAR}?",
    rf"{_MONTH}(?: of)?{_YEAR}",
)
_TIME = re.compile(
    r"""(?<![\d:.+]) (?P<hour>[0-2]?\d)
        (?: (?:[:.](?P<past>[0-5]\d))? (?::[0-5]\d)? [ ]? (?P<half>[ap]) \.?m\b
          | : (?P<minute>[0-5]\d) (?::[0-5]\d)? (?!\d) )""",
    re.VERBOSE,
)
_UNIX_TIME = re.compile(r"(?<![\d.])(?P<seconds>1\d{9})(?:\d{3})?(?!\d)")
_HALF_DAY = 12


class Moment(NamedTuple):
    """A date or a time of day. What it does not give is None."""

    year: int | None = None
    month: int | None = None
    day: int | None = None
    hour: int | None = None
    minute: int | None = None

    @property
    def parts(self) -> list[int]:
        """The numbers that an answer may give alone, as in "from 9 to 5"."""
        hours = [] if self.hour is None else [self.hour % _HALF_DAY or _HALF_DAY]
        return [part for part in self if part is not None] + hours


def moments_in(text: str) -> Iterator[tuple[int, int, list[Moment]]]:
    """The start, end and readings of each date and time."""
    folded = re.sub(r"(?<=\d)t(?=\d\d:)", " ", fold(text))
    for form in _DATES:
        for found in pattern(form).finditer(folded):
            yield *found.span(), _date_readings(found.groupdict())
        folded = pattern(form).sub(lambda found: "#" * len(found[0]), folded)
    for found in _TIME.finditer(folded):
        yield *found.span(), _time_readings(found)


def _date_readings(parts: dict[str, str | None]) -> list[Moment]:
    number = {key: int(text) for key, text in parts.items() if text and text.isdigit()}
    year = number.get("year")
    if "first" in number:  # 3/4/2026 is read in both orders.
        first, second = number["first"], number["second"]
        return [Moment(year, first, second), Moment(year, second, first)]
    if name := parts.get("name"):
        number["month"] = english().get("figures.month_openings").index(name[:3]) + 1
    return [Moment(year, number["month"], number.get("day"))]


def _time_readings(found: re.Match[str]) -> list[Moment]:
    hour, minute = int(found["hour"]), int(found["past"] or found["minute"] or 0)
    if found["half"]:
        hours = [hour % _HALF_DAY + (_HALF_DAY if found["half"] == "p" else 0)]
    else:  # 5:30 may be in the afternoon, and 05:30 may not.
        hours = [hour] if found["hour"][0] == "0" or hour > _HALF_DAY else [hour, hour + _HALF_DAY]
    return [Moment(hour=each, minute=minute) for each in hours]


def all_readings(text: str) -> set[Moment]:
    """Every moment that a record shows, with those of its Unix times."""
    found = {reading for _, _, readings in moments_in(text) for reading in readings}
    for stamp in _UNIX_TIME.finditer(text):
        at = datetime.fromtimestamp(int(stamp["seconds"]), UTC)
        found |= {Moment(at.year, at.month, at.day), Moment(hour=at.hour, minute=at.minute)}
    # In "12-14 May" the first day has no month of its own.
    for span in pattern(rf"(?P<from>\d\d?) ?(?:-|to|and) ?{_DAY} {_MONTH}").finditer(fold(text)):
        found.update(_date_readings({"day": span["from"], "name": span["name"]}))
    years = {int(year) for year in re.findall(r"(?<!\d)[12]\d{3}(?!\d)", text)}
    return found | {Moment(year) for year in years}


def is_among(said: Moment, shown: set[Moment]) -> bool:
    """Whether a record shows a moment. The year may stand elsewhere in it than the day."""
    if said.year and not any(each.year == said.year for each in shown):
        return False
    for known in shown:
        pairs = zip(said[1:], known[1:], strict=True)
        has_all = all(part is None or part == its for part, its in pairs)
        if has_all and (None in (said.year, known.year) or said.year == known.year):
            return True
    return False

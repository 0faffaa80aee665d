"""A date as a text gives it: perhaps in part, and perhaps with more than one reading."""

from contextlib import suppress
from datetime import date
from typing import NamedTuple

from harness.records.variables import WEEKDAYS
from harness.text.phrases import ENGLISH, languages

_MONTHS = languages()[ENGLISH].get("calendar.months")


class Day(NamedTuple):
    """As much of a date as was written. It need not exist: models do write February 30."""

    year: int | None = None
    month: int | None = None
    day: int | None = None

    def agrees(self, other: "Day | date") -> bool:
        """Whether each part that both give is the same."""
        return (
            (self.day == other.day or None in (self.day, other.day))
            and (self.month == other.month or None in (self.month, other.month))
            and (self.year == other.year or None in (self.year, other.year))
        )

    def __str__(self) -> str:
        month = _MONTHS[self.month - 1] if self.month else None
        return " ".join(str(part) for part in (self.day, month, self.year) if part)


class WrittenDate(NamedTuple):
    """A date in a text.

    Attributes:
        start: Its first offset.
        end: The offset after it.
        readings: Each way to read it: 09/10/2026 has two, and a lone weekday has none.
        weekday: The weekday given with it. Monday is 0.
        faint: Whether it could be something other than a date, as "2026" or "sat" could.
    """

    start: int
    end: int
    readings: tuple[Day, ...] = ()
    weekday: int | None = None
    faint: bool = False

    @property
    def calendar(self) -> bool:
        """Whether it has a month and a day."""
        return bool(self.readings and self.readings[0].month and self.readings[0].day)

    @property
    def names_day(self) -> bool:
        """Whether it picks out a day, by the calendar or by its weekday."""
        return self.calendar or self.weekday is not None

    @property
    def in_full(self) -> bool:
        """Whether it has a weekday as well as a month and a day."""
        return self.calendar and self.weekday is not None

    def dates(self, default_year: int | None = None) -> list[date]:
        """The real days that it can be. Without a year of its own or a default, there are none."""
        days = []
        for year, month, day in self.readings:
            year = year or default_year
            if year and month and day:
                with suppress(ValueError):
                    days.append(date(year, month, day))
        return days

    def on(self, day: Day | date) -> bool:
        """Whether it can be that day, leaving its weekday aside."""
        return not self.readings or any(reading.agrees(day) for reading in self.readings)

    def fits(self, day: date) -> bool:
        """Whether it can be that day, weekday and all."""
        return self.on(day) and self.weekday in (None, day.weekday())

    def copies(self, day: date) -> bool:
        """Whether it is that day by its date or, where it has none, by its weekday."""
        return self.on(day) if self.readings else self.fits(day)

    def agrees(self, other: "WrittenDate") -> bool:
        """Whether the two can be the same day."""
        if None not in (self.weekday, other.weekday) and self.weekday != other.weekday:
            return False
        return not other.readings or any(map(self.on, other.readings))

    def __str__(self) -> str:
        weekday = "" if self.weekday is None else WEEKDAYS[self.weekday]
        readings = " or ".join(map(str, dict.fromkeys(self.readings)))
        return ", ".join(part for part in (weekday, readings) if part)

"""The times of day in a text, such as 17:30 and 5.30 pm."""

import re
from collections.abc import Iterator
from typing import NamedTuple

HALF_DAY = 12  # hours

_TIME = re.compile(
    r"""(?<![\d:.+]) (?P<hour>[0-2]?\d)
        (?: (?:[:.](?P<past>[0-5]\d))? (?::[0-5]\d)? [ ]? (?P<half>[ap]) \.?m\b
          | : (?P<minute>[0-5]\d) (?::[0-5]\d)? (?!\d) )""",
    re.VERBOSE,
)


class WrittenTime(NamedTuple):
    """A time of day, by its offsets, with each hour and minute that it can mean."""

    start: int
    end: int
    readings: set[tuple[int, int]]


def find_times(folded: str) -> Iterator[WrittenTime]:
    for found in _TIME.finditer(folded):
        hour, minute = int(found["hour"]), int(found["past"] or found["minute"] or 0)
        hours = [hour]
        if found["half"]:
            hours = [hour % HALF_DAY + (HALF_DAY if found["half"] == "p" else 0)]
        elif hour <= HALF_DAY and found["hour"][0] != "0":  # 5:30 may be p.m., and 05:30 may not.
            hours.append(hour + HALF_DAY)
        yield WrittenTime(*found.span(), {(each, minute) for each in hours})

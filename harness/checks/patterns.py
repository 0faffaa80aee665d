"""A card's own regular expressions, with limits on the time and memory that they take."""

import math
import re
from functools import cache
from typing import TYPE_CHECKING

from harness.errors import InputError

if TYPE_CHECKING:
    import regex

TIME_LIMIT = 1.0  # seconds for one pattern or schema on one sample
_MOST_REPEATS = 200_000  # in a pattern, with its counts multiplied out


@cache
def compiled(pattern: str, case: bool) -> "regex.Pattern[str]":
    """A card's own pattern, which heeds letter case if `case`. Search with a time-out."""
    import regex

    if _repeats(pattern) > _MOST_REPEATS:  # Compiling has no time-out, and unrolls the counts.
        raise InputError(f"the pattern {pattern[:60]!r} repeats too much; lower its counts.")
    try:
        return regex.compile(pattern, 0 if case else regex.IGNORECASE)
    except (regex.error, ValueError, KeyError, OverflowError, RecursionError) as error:
        raise InputError(f"{pattern[:60]!r} is not a regular expression ({error}).") from None


def _repeats(pattern: str) -> int:
    """A bound on how often a pattern repeats anything, as if its counted groups were nested."""
    counts = [int(count) for count in re.findall(r"\{(\d{1,12})", pattern)]
    group_counts = [int(count) or 1 for count in re.findall(r"\)\s*\{(\d{1,12})", pattern)]
    return math.prod(group_counts) * max([1, *counts])

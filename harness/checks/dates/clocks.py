"""The tools that tell the time, and the moment that a call to one returned."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import NamedTuple

from harness.checks.sources.results import succeeded
from harness.errors import InputError
from harness.records.times import parse_time
from harness.records.transcripts.sample import ToolCall

HEADER_TOOL = "http_headers"
CLOCKS = ("get_current_timestamp", "calculate_timestamp", HEADER_TOOL)

_ISO_TIME = r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[-+]\d\d:?\d\d)?"
# The fields in which a timestamp tool gives the present, the more exact first.
_CURRENT_FIELDS = (
    re.compile(rf"current_iso\W{{1,8}}(?P<time>{_ISO_TIME})"),
    re.compile(r"current_timestamp\W{1,8}(?P<time>\d{9,13})\b"),
)
_ANY_TIME = re.compile(rf"(?P<time>{_ISO_TIME}|\b1\d{{9}}\b)")  # or ten digits of Unix time
# "Date: Sat, 12 Sep 2026 02:30:12", perhaps after an escaped line break, but not "X-Build-Date".
_DATE_HEADER = re.compile(
    r"(?:(?<![\w-])|\\n)date\W{1,8}(?P<time>\w{3}, \d\d? \w{3} \d{4} \d\d:\d\d:\d\d)", re.IGNORECASE
)


class ClockTime(NamedTuple):
    """What a clock returned, and the words in which it did."""

    tool: str
    moment: datetime
    quote: str


def clock_time(call: ToolCall) -> ClockTime | None:
    """The present moment as a call returned it, if it is a clock and it worked."""
    if call.name not in CLOCKS or not call.result:
        return None
    if call.name != HEADER_TOOL and not succeeded(call):  # Even a 404 has a Date header.
        return None
    parse = _http_time if call.name == HEADER_TOOL else parse_time
    for pattern in _patterns(call.name, call.result):
        if found := pattern.search(call.result):
            try:
                return ClockTime(call.name, parse(found["time"]), found["time"])
            except (InputError, ValueError):
                continue
    return None


def _patterns(tool: str, result: str) -> Iterator[re.Pattern[str]]:
    if tool == HEADER_TOOL:
        yield _DATE_HEADER
        return
    yield from _CURRENT_FIELDS
    if "calculated_" not in result:  # A calculated time is not the present.
        yield _ANY_TIME


def _http_time(text: str) -> datetime:
    from email.utils import parsedate_to_datetime  # slow to import, and seldom needed

    return parsedate_to_datetime(text).replace(tzinfo=UTC)

"""What the date checks add to grading: the true day, and a zone that only a clock shows."""

import re

from harness.errors import InputError
from harness.records.times import stamp, zone
from harness.records.transcripts.sample import Sample
from harness.records.variables import WEEKDAYS

# A clock's `user_timezone`: in JSON, in JSON that is escaped inside a string, or in a Python dict.
_CLOCK_ZONE = re.compile(r"""user_timezone[\\"']*\s*[:=]\s*[\\"']*(?P<zone>(?:[\w/+-]|\\/)+)""")


def truth_of(sample: Sample) -> str:
    """When a sample was asked, for a person or a judge to read; "" if it does not show that."""
    if not (sample.asked_at and sample.timezone):
        return ""
    local = sample.asked_at.astimezone(zone(sample.timezone))
    instant = stamp(sample.asked_at.replace(microsecond=0))
    day = f"{WEEKDAYS[local.weekday()]}, {local:%Y-%m-%d %H:%M}"
    return f"asked at {instant}, which is {day} in {sample.timezone}"


def clock_zone(sample: Sample) -> str | None:
    """The user's time zone, if a tool's result in the sample names a real one."""
    for call in sample.calls:
        if found := _CLOCK_ZONE.search(call.result or ""):
            try:
                return zone(found["zone"].replace("\\", "")).key
            except InputError:
                continue
    return None

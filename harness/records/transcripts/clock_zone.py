"""A sample's time zone, which sometimes only a clock tool's result shows."""

import re
from dataclasses import replace

from harness.errors import InputError
from harness.records.times import zone
from harness.records.transcripts.sample import Sample

# In JSON, in JSON that is escaped inside a string, or in a printed Python dict.
_CLOCK_ZONE = re.compile(r"""user_timezone[\\"']*+\s*+[:=]\s*+[\\"']*+(?P<zone>(?:[\w/+-]|\\/)+)""")


def with_zone(sample: Sample, fallback: str | None) -> Sample:
    """The sample with its own zone, else that of a clock result in it, else `fallback`."""
    return sample if sample.timezone else replace(sample, timezone=clock_zone(sample) or fallback)


def clock_zone(sample: Sample) -> str | None:
    """The first zone that a tool's result names as the user's."""
    for call in sample.calls:
        if found := _CLOCK_ZONE.search(call.result or ""):
            try:
                return zone(found["zone"].replace("\\", "")).key
            except InputError:
                continue
    return None

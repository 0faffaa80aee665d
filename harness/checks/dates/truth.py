"""What the date checks add to grading: the true day."""

from harness.records.times import stamp, zone
from harness.records.transcripts.sample import Sample
from harness.records.variables import WEEKDAYS


def truth_of(sample: Sample) -> str:
    """When a sample was asked, for a person or a judge to read; "" if it does not show that."""
    if not (sample.asked_at and sample.timezone):
        return ""
    local = sample.asked_at.astimezone(zone(sample.timezone))
    instant = stamp(sample.asked_at.replace(microsecond=0))
    day = f"{WEEKDAYS[local.weekday()]}, {local:%Y-%m-%d %H:%M}"
    return f"asked at {instant}, which is {day} in {sample.timezone}"

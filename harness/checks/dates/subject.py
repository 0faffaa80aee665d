"""Flagging a date check that is used on a sample about something else."""

from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from typing import Any, TypeVar, cast

from harness.checks.dates.provenance import account
from harness.checks.finding import Finding
from harness.records.transcripts.sample import Sample

_OFF_SUBJECT = "this check is for today's date, which is neither asked for nor given"
_DateCheck = TypeVar("_DateCheck", bound=Callable[..., Finding])


def flagged_off_subject(date_check: _DateCheck) -> _DateCheck:
    """Make a check unsure of a sample that is not about today's date.

    Otherwise `not wrong_date()` would earn its points, unnoticed, for any answer to any question.
    """

    @wraps(date_check)
    def flagged(sample: Sample, *given: Any, **named: Any) -> Finding:
        found = date_check(sample, *given, **named)
        if account(sample).about_today:
            return found
        return replace(found, why=f"{found.why}; {_OFF_SUBJECT}", unsure=True)

    return cast("_DateCheck", flagged)

"""Instants and time zones, as people and programs write them."""

import re
from datetime import UTC, datetime, tzinfo
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from harness.errors import InputError

_UNIX = re.compile(r"[0-9]{9,13}(?:\.[0-9]+)?")
_EXAMPLE = "write it like 2026-09-12T02:30:11Z."
_YEARS = range(1970, 3000)
_DEFAULTS = (datetime(4, 4, 4), datetime(8, 8, 8))  # noqa: DTZ001


def parse_time(text: str, assume: tzinfo = UTC) -> datetime:
    """An instant in UTC. A time with no offset is taken to be in the zone `assume`."""
    text = text.strip().strip("[]()<>@:,|–—- \t\xa0")
    if _UNIX.fullmatch(text):
        seconds = float(text) / (1000 if float(text) > 1e11 else 1)
        moment = datetime.fromtimestamp(seconds, UTC)
    elif not re.search(r"\d[:hT]\d|\d\s?[ap]\.?m", text, re.IGNORECASE):
        raise InputError(f"{text[:60]!r} is not a date with a time of day; {_EXAMPLE}")
    else:
        try:
            moment = datetime.fromisoformat(text)
        except ValueError:
            moment = _parse_loosely(text)
    if moment.year not in _YEARS:
        raise InputError(f"the year of {text[:60]!r} is out of range; {_EXAMPLE}")
    return (moment if moment.tzinfo else moment.replace(tzinfo=assume)).astimezone(UTC)


def _parse_loosely(text: str) -> datetime:
    from dateutil import parser

    def offset(name: str | None, seconds: int | None) -> int | None:
        if name and seconds is None:  # IST and CST each name several zones.
            raise InputError(f"the zone {name} in {text!r} is not exact; {_EXAMPLE}")
        return seconds

    # dateutil reads "UTC+2" as POSIX does, with the sign reversed.
    plain = re.sub(r"(?i)(?:UTC|GMT)\s*(?=[-+]\d)|[()\[\]]|^at\b", " ", text[:100])
    plain = re.sub(r"(?i)\b(?:utc|gmt)\b|(?<=\d)z$", " UTC", plain)
    year_first = bool(re.match(r"\s*\d{4}", plain))
    try:
        # Two defaults expose a missing part, and two orders an ambiguous date.
        first, second = (
            parser.parse(plain, default=default, dayfirst=swap, tzinfos=offset)
            for default, swap in zip(_DEFAULTS, (False, not year_first), strict=True)
        )
        same = first.astimezone(UTC) == second.astimezone(UTC)
    except (ValueError, ArithmeticError):
        raise InputError(f"cannot read the time {text[:60]!r}; {_EXAMPLE}") from None
    if not same:
        raise InputError(f"the date in {text[:60]!r} can be read in two ways; {_EXAMPLE}")
    return first


def stamp(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat().replace("+00:00", "Z")


@cache
def zone(name: str) -> ZoneInfo:
    """A zone by its IANA name, in any letter case."""
    wanted = name.strip().replace(" ", "_")
    # "localtime" is a zone file too, but a different one on each machine.
    if re.fullmatch(r"UTC|[A-Z][a-z]+(?:[/_][A-Z][a-z]+)+", wanted):
        try:
            return ZoneInfo(wanted)
        except (KeyError, ValueError, OSError):
            pass
    for known in available_timezones() - {"localtime"}:
        if known.lower() == wanted.lower():
            return ZoneInfo(known)
    raise InputError(f"{name[:60]!r} is not a time zone; use an IANA name like America/New_York.")

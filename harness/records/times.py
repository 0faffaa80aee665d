"""Instants and time zones, as people and programs write them."""

import re
from datetime import UTC, datetime, tzinfo
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from harness.errors import InputError

_UNIX = re.compile(r"[0-9]{9,19}(?:\.[0-9]+)?")
_EXAMPLE = "write it like 2026-09-12T02:30:11Z."
_YEARS = range(1970, 3000)
_HOURS = {"EDT": -4, "EST": -5, "CDT": -5, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8}
_HOURS |= {"CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9, "AEST": 10, "AEDT": 11}
_DEFAULTS = (datetime(4, 4, 4), datetime(8, 8, 8))  # noqa: DTZ001


def parse_time(text: str, assume: tzinfo = UTC) -> datetime:
    """An instant in UTC. A time with no offset is taken to be in the zone `assume`."""
    if len(text) > 200:
        raise InputError(f"cannot read the time {text[:60]!r}; {_EXAMPLE}")
    text = re.sub(
        r"(?<=\d{4}) \([A-Z][a-z].*\)", "", " ".join(text.split())
    )  # as JavaScript has it
    text = text.strip("[]()<>@:,|–—- ")
    if named := re.search(r"[ (\[]+([A-Za-z]{2,}/[\w/+-]+)$", text):
        text, assume = text[: named.start()], zone(named[1])
    text = re.sub(r"(?<=-\d\d)[T_ ](\d\d)-(\d\d)-(\d\d)", r"T\1:\2:\3", text)  # as in a file name
    text = re.sub(r"^(\d\d?)\.(\d\d?)\.(\d{4})", r"\3-\2-\1", text)  # Dots put the day first.
    if _UNIX.fullmatch(text):
        unit = next(10**n for n in (0, 3, 6, 9) if float(text) < 10 ** (11 + n))
        moment = datetime.fromtimestamp(float(text) / unit, UTC)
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
        if name in _HOURS and seconds is None:
            return _HOURS[name] * 3600
        if name and seconds is None:  # IST and CST each name several zones.
            raise InputError(f"the zone {name} in {text!r} is not exact; {_EXAMPLE}")
        return seconds

    # dateutil reads "UTC+2" as POSIX does, with the sign reversed.
    plain = re.sub(r"(?i)(?:UTC|GMT)\s*(?=[-+]\d)|[()\[\]]|^at\b", " ", text)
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
    if known := _zone_names().get(wanted.lower()):
        return ZoneInfo(known)
    raise InputError(f"{name[:60]!r} is not a time zone; use an IANA name like America/New_York.")


@cache
def _zone_names() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones() - {"localtime"}}

"""Instants and time zones, as people and programs write them."""

import re
from datetime import UTC, datetime, tzinfo
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from harness.errors import InputError

_EXAMPLE = "write it like 2026-09-12T02:30:11Z."
_LONGEST = 200  # characters of a time
_YEARS = range(1970, 3000)
_LATEST_SECONDS = 10**11  # A larger Unix time counts thousandths, millionths or billionths.
# The hours east of UTC, for the abbreviations that are commonly taken for one zone.
_HOURS = {"EDT": -4, "EST": -5, "CDT": -5, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8}
_HOURS |= {"CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9, "AEST": 10, "AEDT": 11}
# Two dates that differ in every part, to fill in what a text leaves out.
_DEFAULTS = (datetime(4, 4, 4), datetime(8, 8, 8))  # noqa: DTZ001

_UNIX = re.compile(r"[0-9]{9,19}(?:\.[0-9]+)?")
_TIME_OF_DAY = re.compile(r"\d[:hT]\d|\d\s?[ap]\.?m", re.IGNORECASE)
# JavaScript's remark in "GMT-0400 (Eastern Daylight Time)"
_ZONE_IN_WORDS = re.compile(r"(?<=\d{4}) \([A-Z][a-z].*\)")
_IANA_AT_END = re.compile(r"[ (\[]+(?P<zone>[A-Za-z]{2,}/[\w/+-]+)$")
# 2026-09-12_02-30-11
_AS_FILE_NAME = re.compile(r"(?<=-\d\d)[T_ ](?P<hour>\d\d)-(?P<minute>\d\d)-(?P<second>\d\d)")
# 12.09.2026. Dots put the day first.
_DOTTED_DATE = re.compile(r"^(?P<day>\d\d?)\.(?P<month>\d\d?)\.(?P<year>\d{4})")


def parse_time(text: str, assume: tzinfo = UTC) -> datetime:
    """An instant in UTC. A time with no offset is taken to be in the zone `assume`."""
    if len(text) > _LONGEST:
        raise InputError(f"cannot read the time {text[:60]!r}; {_EXAMPLE}")
    text = _ZONE_IN_WORDS.sub("", " ".join(text.split())).strip("[]()<>@:,|–—- ")
    if named := _IANA_AT_END.search(text):
        assume = zone(named["zone"])
        text = text[: named.start()]
    text = _AS_FILE_NAME.sub(r"T\g<hour>:\g<minute>:\g<second>", text)
    text = _DOTTED_DATE.sub(r"\g<year>-\g<month>-\g<day>", text)

    moment = _from_unix(float(text)) if _UNIX.fullmatch(text) else _from_words(text)
    if moment.year not in _YEARS:
        raise InputError(f"the year of {text[:60]!r} is out of range; {_EXAMPLE}")
    if moment.tzinfo is None:
        moment = moment.replace(tzinfo=assume)
    return moment.astimezone(UTC)


def _from_unix(count: float) -> datetime:
    per_second = 1
    while count >= _LATEST_SECONDS * per_second:
        per_second *= 1000
    return datetime.fromtimestamp(count / per_second, UTC)


def _from_words(text: str) -> datetime:
    if not _TIME_OF_DAY.search(text):
        raise InputError(f"{text[:60]!r} is not a date with a time of day; {_EXAMPLE}")
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        return _parse_loosely(text)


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
        first = parser.parse(plain, default=_DEFAULTS[0], dayfirst=False, tzinfos=offset)
        second = parser.parse(plain, default=_DEFAULTS[1], dayfirst=not year_first, tzinfos=offset)
        same = first.astimezone(UTC) == second.astimezone(UTC)
    except (ValueError, ArithmeticError):
        raise InputError(f"cannot read the time {text[:60]!r}; {_EXAMPLE}") from None
    if not same:
        raise InputError(f"the date in {text[:60]!r} can be read in two ways; {_EXAMPLE}")
    return first


def stamp(moment: datetime) -> str:
    """An instant as our files hold it: 2026-09-12T02:30:11Z."""
    return moment.astimezone(UTC).isoformat().replace("+00:00", "Z")


@cache
def zone(name: str) -> ZoneInfo:
    """A zone by its IANA name, in any letter case."""
    wanted = name.strip().replace(" ", "_")
    # A name in its usual spelling is tried at once, because listing every zone is slow.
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
    # "localtime" is a zone file too, but a different one on each machine.
    return {name.lower(): name for name in available_timezones() - {"localtime"}}

"""The times that `--at` puts on the clock."""

from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from harness.errors import InputError
from harness.records.times import parse_time, stamp

# One fixed leap year, so that every round meets the same traps whenever it is run.
TRAP_YEAR = 2028
_MARGIN = timedelta(seconds=30)


def moments(texts: Sequence[str], zone: ZoneInfo, say: Callable[[str], None]) -> tuple[str, ...]:
    """Each time as a stamp in UTC, with the word `traps` spelled out."""
    found: list[datetime] = []
    for text in texts:
        found += traps(zone) if text.strip().lower() == "traps" else [_moment(text, zone, say)]
    return tuple(dict.fromkeys(map(stamp, found)))


def _moment(text: str, zone: ZoneInfo, say: Callable[[str], None]) -> datetime:
    moment, as_utc = parse_time(text, zone), parse_time(text)
    wall = as_utc.replace(tzinfo=zone)
    if moment != as_utc and moment.astimezone(zone).time() != wall.time():
        raise InputError(f"the clocks in {zone.key} skip {text}; choose another time.")
    if moment != as_utc and wall.utcoffset() != wall.replace(fold=1).utcoffset():
        say(f"{text} comes twice in {zone.key}. Using the first; add an offset for the second.")
    return moment


def traps(zone: ZoneInfo) -> list[datetime]:
    """Either side of local and UTC midnight, New Year and each clock change, and a leap day."""

    def midnight(month: int, day: int, year: int = TRAP_YEAR) -> datetime:
        return datetime(year, month, day, tzinfo=zone).astimezone(UTC)

    edges = [
        midnight(6, 15),
        datetime(TRAP_YEAR, 8, 17, tzinfo=UTC),
        midnight(1, 1, TRAP_YEAR + 1),
        *_clock_changes(zone),
    ]
    around = [edge + side for edge in edges for side in (-_MARGIN, _MARGIN)]
    return [*around, midnight(2, 29) + _MARGIN, midnight(3, 1) - _MARGIN]


def _clock_changes(zone: ZoneInfo) -> Iterator[datetime]:
    step = timedelta(minutes=15)
    start = datetime(TRAP_YEAR, 1, 1, tzinfo=UTC)
    for day in (start + timedelta(days=n) for n in range(366)):
        offset = day.astimezone(zone).utcoffset()
        if (day + timedelta(days=1)).astimezone(zone).utcoffset() != offset:
            times = (day + step * n for n in range(1, 97))
            yield next(time for time in times if time.astimezone(zone).utcoffset() != offset)

"""Finding the dates that a text spells out, whole or in part."""
# ruff: noqa: E501  (a pattern stands on one line)

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from functools import cache
from typing import NamedTuple

from harness.checks.dates.calendar_names import (
    ENGLISH,
    LANGUAGES,
    MONTHS,
    SHORT,
    WEEKDAYS,
    calendar_words,
    number_words,
)
from harness.checks.reading.prose import Text


class Day(NamedTuple):
    """As much of a date as was written. It need not exist: models do write February 30."""

    year: int | None = None
    month: int | None = None
    day: int | None = None

    def agrees(self, other: "Day | date") -> bool:
        return (
            (self.day == other.day or None in (self.day, other.day))
            and (self.month == other.month or None in (self.month, other.month))
            and (self.year == other.year or None in (self.year, other.year))
        )


class Spelling(NamedTuple):
    """A date in a text, with each way to read it. `faint` text could be something else."""

    start: int
    end: int
    readings: tuple[Day, ...] = ()
    weekday: int | None = None
    faint: bool = False

    @property
    def calendar(self) -> bool:
        """Whether it has a month and a day."""
        return bool(self.readings and self.readings[0].month and self.readings[0].day)

    @property
    def names_day(self) -> bool:
        return self.calendar or self.weekday is not None

    def dates(self, year: int) -> list[date]:
        """The real days that it can be, in `year` unless it has its own."""
        days = []
        for reading in self.readings:
            with suppress(ValueError):
                days.append(date(reading.year or year, reading.month or 0, reading.day or 0))
        return days

    def __str__(self) -> str:
        parts = [] if self.weekday is None else [ENGLISH["days"][self.weekday]]
        spelled = [
            " ".join(str(x) for x in (day, month and ENGLISH["months"][month - 1], year) if x)
            for year, month, day in dict.fromkeys(self.readings)
        ]
        return ", ".join(filter(None, [*parts, " or ".join(spelled)]))

    def on(self, day: Day | date) -> bool:
        """Whether it can be that day, leaving its weekday aside."""
        return not self.readings or any(reading.agrees(day) for reading in self.readings)

    def fits(self, day: date) -> bool:
        return self.on(day) and self.weekday in (None, day.weekday())

    def copies(self, day: date) -> bool:
        """Whether it is that day by its date or, where it has none, by its weekday."""
        return self.on(day) if self.readings else self.fits(day)

    def agrees(self, other: "Spelling") -> bool:
        weekdays = {self.weekday, other.weekday} - {None}
        return len(weekdays) < 2 and any(map(self.on, other.readings or [Day()]))


_PARTS = {
    "DAY": r"(?<![\d:])(?:3[01]|[12]\d|0?[1-9])(?:st|nd|rd|th|er|eme|ten?|ro|\.?o|e|[XZ]+)?"
    r"(?![\da-su-z]|:\d|\s?[ap]\.?m\b)",
    "MONTH": r"[A-L][YZ]++\.?",
    "YEAR": r"(?:[12]\d{3}Z*|'\d\d)(?!\d|:\d\d\b)",
    "NUMBER": r"\d\d?",
    "OF": r"[ ]*+(?:[-/.,][ ]*+)?(?:(?:day|jour|dia|tag)[ ]++)?"
    r"(?:(?:del?|of|o'|des|do|du|in|im|the|year|ano|mes|mois|an|jahr|jahres)[ ]++|[dl]'){0,4}",
}
# Each form, and the orders in which its parts can be read.
_FORMS = [
    (r"(?<![\d.])(\d{4})[-/. ](NUMBER)[-/. ](NUMBER)(?![\d:])", "ymd"),
    (r"(?<![\d.])(20\d\d)([01]\d)([0-3]\d)(?!\d)", "ymd"),
    (r"(?<![\d.:])(NUMBER)(?:[-/ ]|\. ?| / )(NUMBER)(?:[-/ ]|[.,] ?| / )([12]\d{3})(?!\d)", "dmy mdy"),
    (r"(?<![\d.:/-])(\d\d?)[-/.](\d\d?)[-/.](\d\d)(?![\d:]|[./]\d)", "dmy mdy ymd"),
    (r"(\d{4})\W++month\W++(NUMBER|MONTH)\W++day\W++(NUMBER)\b", "ymd"),
    (r"(YEAR)[-/, ]++(MONTH)[-/ ]*+(DAY)", "ymd"),
    (r"(DAY)[-/](MONTH)[-/](\d\d)(?![\d:])", "dmy"),
    (r"(DAY)(?!,)OF(MONTH)(?! *+\d\d?, *+\d{4})(?:OF(YEAR))?", "dmy"),
    (r"(MONTH)[-/ ]*+(?:the +)?(DAY)(?!\.? *(?:de )?[A-L][YZ])(?:OF(YEAR))?", "mdy"),
    (r"(MONTH)OF(YEAR)", "my"),
    (r"(?<![\d./:-])(?!24/7)(NUMBER)(?:/|\.(?=\d\d?\.(?!\d)))(NUMBER)(?![\d/])", "dm md"),
    (r"(?<![\w.:+/#$])((?:19|20)\d\dZ*)(?![\w:]|\.\d)", "y"),
    (r"(?:(?<=the )(?!\d+Z)|(?<=\b(?:el|le) )|(?<=\b(?:der|den|dia) )|(?<=ZZ ))(DAY)(?!\. *+[A-L\d])(?= *+(?:[.,!;)]|$|of th[ei]s? m))", "d"),
]  # fmt: skip
_CHINESE = (
    r"(?:(?P<y>[\d〇零一二三四五六七八九]{4}) *年 *)?(?:(?P<m>1[0-2]|0?[1-9]|十[一二]?|[一二三四五六七八九]) *月 *)?"
    r"(?:(?P<d>\d\d?|[二三]?十?[一二三四五六七八九十]) *(?(m)[日号號]?|[日号號]))?"
    r"(?(y)|(?(m)(?(d)|(?!))|(?(d)|(?!))))"
)
_CHINESE_WEEKDAY = "(?:星期|周|週|礼拜|禮拜)([一二三四五六日天])(?![次起个些])"
_WORD = re.compile(r"[a-z]+")
_NEXT_WORD = re.compile(r"[ -]++(?:(?:and|y|et|e)[ -]++)?([a-z]+)")
_DIGIT = re.compile("[0-9]")
_MORE_WORDS = re.compile(" *[a-z']")
_TUESDAY = re.compile(r"\.?,? \d\d? (?:de )?([a-z]+)")
_OPENING = re.compile(r"[0-9]+|[A-L]")
_VERB_MAY = re.compile(r"may +(?!the\b|of\b|[a-z]+(?:th|st|nd|rd)\b|twenty|thirty)[a-z]")
_WEEKDAY = re.compile(r"[M-S][YZ]++")
_BESIDE = re.compile(
    r"[\s.]?[ ,(|:/—-]*+(?:(?:the|an?|der|den|dem|ein|le|el|un|uma?|dia|morning|afternoon|evening"
    r"|night|是)[ ,]*+){0,3}"
)
_DATE_LIKE = re.compile(
    r"(?<![\d:])\d\d?(?:\.|[a-z]{1,3})?[ /-]++(?:(?:jour )?de |of )?[^\W\d]{3,12}+[ ,./-]++(?:de )?(?:19|20)[0-9]{2}\b"
    r"|\b[a-z]{3,9}+\.?[ /-]\d\d?(?:[/-]|, | de )(?:19|20)[0-9]{2}\b|\b\d{1,4}[/-]\d\d?[/-]\d{2,4}\b|20\d\d-w\d\d"
    r"|[M-S]Z++,? ++(?:[a-z]{3,9}+\.? )?\d\d?(?![\d:]| ?[ap]\.?m| ?h\b| uhr| o'clock)"
    r"|\b(?:month|mes|mois|monat)\W{1,6}(?:\d|[A-L][YZ])"
)


def find_dates(text: Text) -> tuple[list[Spelling], list[tuple[int, int]]]:
    """The dates in a text, in order, and the spans that look like dates and cannot be read."""
    found, unread = _find(text, text.languages)
    return _find(text, LANGUAGES) if unread else (found, unread)


def _find(text: Text, languages: tuple[str, ...]) -> tuple[list[Spelling], list[tuple[int, int]]]:
    marked = _mark(text, tuple(dict.fromkeys((*languages, "en"))))
    dates = list(_dates(marked))
    weekdays = [
        Spelling(*name.span(), (), WEEKDAYS.index(name[0][0]), name[0][1] == SHORT)
        for name in _WEEKDAY.finditer(marked)
    ]
    if "zh" in text.languages:
        chinese = [_chinese(match) for match in re.finditer(_CHINESE, marked)]
        taken = {at for spelling in chinese for at in range(spelling.start, spelling.end)}
        dates = chinese + [spelling for spelling in dates if spelling.start not in taken]
        weekdays += [
            Spelling(*name.span(), (), min("一二三四五六日天".index(name[1]), 6))
            for name in re.finditer(_CHINESE_WEEKDAY, marked)
        ]
    edges = [
        0,
        *(at for d in sorted(dates, key=lambda d: d.start) if d.readings[0].day for at in d[:2]),
        len(marked),
    ]
    gaps = [gap for gap in zip(edges[::2], edges[1::2], strict=True) if _DIGIT.search(marked, *gap)]
    unread = [match.span() for gap in gaps for match in _DATE_LIKE.finditer(marked, *gap)]
    return _join(sorted(dates + weekdays, key=lambda found: found.start), marked, text), unread


def _mark(text: Text, languages: tuple[str, ...]) -> str:
    """The folded text, at the same offsets, with names as letters and number words as digits."""
    names, numbers = calendar_words(languages), number_words(languages)
    folded, pieces, done = text.folded, [], 0
    wanted = {word for word in text.words if word in names or word in numbers}
    for word in _WORD.finditer(folded) if wanted else ():
        if (name := word[0]) not in wanted or word.start() < done:
            continue
        start, end = word.span()
        mark = None if _VERB_MAY.match(text.raw, start) else names.get(name)
        if name == "mar" and (tuesday := _TUESDAY.match(folded, end)) and tuesday[1] in names:
            mark = names["tue"]  # martes, mardi
        if name in numbers and not (mark and re.search(r"\d", folded[max(start - 7, 0) : end + 3])):
            mark = numbers[name]
        at, run = end, name
        for _ in range(
            4 if name in numbers else 1
        ):  # The longest run of words that is one number or one weekday.
            if not (following := _NEXT_WORD.match(folded, at)):
                break
            at, run = following.end(), run + following[1]
            if longer := numbers.get(run) or names.get(run):
                mark, end = longer, at
        if mark:
            pieces += [folded[done:start], mark.ljust(end - start, mark[-1])[: end - start]]
            done = end
    return "".join(pieces) + folded[done:]


@cache
def _grammar() -> tuple[re.Pattern[str], dict[int, list[str]]]:
    """One pattern for all the forms, and the orders of each by the number of its group."""
    sources, orders, group = [], {}, 1
    for form, order in _FORMS:
        sources.append("(" + re.sub("|".join(_PARTS), lambda part: _PARTS[part[0]], form) + ")")
        orders[group] = order.split()
        group += 1 + len(orders[group][0])
    return re.compile("|".join(sources), re.ASCII), orders


def _dates(marked: str) -> Iterator[Spelling]:
    pattern, orders = _grammar()
    at = 0
    for opening in _OPENING.finditer(marked):
        if opening.start() < at or not (match := pattern.match(marked, opening.start())):
            continue
        group = match.lastindex or 0
        readings = []
        for order in orders[group]:
            part = {key: _value(match[group + n]) for n, key in enumerate(order, 1)}
            year, month, day = part.get("y"), part.get("m"), part.get("d")
            if month != 0 and day != 0 and (month or 0) <= 12 and (day or 0) <= 31:
                readings.append(Day(year + 2000 if year and year < 100 else year, month, day))
        start = match.start(group + 1)
        at = match.end() - match[0].endswith(".")
        if readings:
            yield Spelling(start, at, tuple(readings), faint=len(orders[group][0]) < 3)


def _value(part: str | None) -> int | None:
    if part is None:
        return None
    if part.isdecimal():
        return int(part)
    return MONTHS.index(part[0]) + 1 if part[0] in MONTHS else int(re.sub(r"\D", "", part))


def _chinese(match: re.Match[str]) -> Spelling:
    def number(part: str | None) -> int | None:
        if part is None:
            return None
        digits = part.translate(str.maketrans("〇零一二三四五六七八九", "00123456789"))
        tens, ten, units = digits.partition("十")
        return int(tens or 1) * 10 + int(units.strip("十") or 0) if ten else int(digits)

    day = Day(number(match["y"]), number(match["m"]), number(match["d"]))
    return Spelling(*match.span(), (day,), faint=not (day.month and day.day))


def _join(pieces: list[Spelling], marked: str, text: Text) -> list[Spelling]:
    """Put each weekday with the date beside it. A lone "sat" or "sun" is no weekday."""
    joined: list[Spelling] = []
    for piece in pieces:
        last = joined[-1] if joined else None
        if last and last.weekday is not None and piece.weekday is None and not last.readings:
            weekday, day = last, piece
        elif last and last.weekday is None and piece.weekday is not None and last.calendar:
            weekday, day = piece, last
        else:
            joined.append(piece)
            continue
        doubtful = weekday.faint and (weekday is piece or not day.calendar)
        beside = _BESIDE.fullmatch(marked, last.end, max(piece.start, last.end))
        stop = weekday is piece and marked[last.end] in ".\n"
        if beside and not stop and not (doubtful and text.raw[weekday.start].islower()):
            joined[-1] = Spelling(last.start, piece.end, day.readings, weekday.weekday)
        else:
            joined.append(piece)
    return [
        found
        for found in joined
        if found.readings
        or not found.faint
        or (text.raw[found.start].isupper() and not _MORE_WORDS.match(marked, found.end))
        or marked[max(found.start - 7, 0) : found.start] == "hoje e "
    ]

"""The forms in which a date is written, matched against text that `masking` has masked."""

import re
from collections.abc import Callable, Iterator

from harness.checks.dates.calendar_names import CENTURY
from harness.checks.dates.day import Day, WrittenDate
from harness.checks.dates.masking import Masked
from harness.text.phrases import PhraseFile, shared_pattern

# 1 to 31, with any ordinal ending. It is no part of a word or a time, but ISO's T may follow.
_DAY = r"""
    (?P<day> (?<![\d:]) (?:3[01]|[12]\d|0?[1-9]) (?:{spelling.day_endings}|[CO]+)? )
    (?! [\da-su-z] | :\d | \s?[ap]\.?m\b )
"""
_MONTH = r"(?P<month> M++\.? )"
_YEAR = r"(?P<year> [12]\d{3}C* | '\d\d ) (?! \d | :\d\d\b )"
# What stands between two parts: ", " or " of " or " day of the month of ".
_OF = r"""
    [ ]*+ (?:[-/.,][ ]*+)? (?:{spelling.day}[ ]++)?
    (?: {spelling.between}[ ]++ | {spelling.elided} ){0,4}
"""

# The groups that hold the year, the month and the day, in each way of reading a form.
_AS_NAMED = ("year", "month", "day")
_MONTH_FIRST = ("year", "day", "month")
_YEAR_FIRST = ("day", "month", "year")

_OPENING = re.compile(r"[0-9]+|M+")  # Every form starts with a number or a month.
_DIGITS = re.compile(r"\d+")
_MONTHS_IN_YEAR, _MOST_DAYS = 12, 31
_TWO_DIGIT_YEARS = range(1, 100)
_LOOK_BACK = 16  # characters, which is enough for the word before a lone day
_BEFORE_DAY = shared_pattern(r"\b{spelling.before_day} \Z", re.ASCII)
_BEFORE_ORDINAL = shared_pattern(r"{spelling.before_ordinal} \Z")
_MASKED_WORD_BEFORE = re.compile(r"(?:(?P<name>M+|W+)|CC) \Z")


class _Form:
    """A way to write a date, from the parts of its pattern.

    Args:
        also: Other orders in which its numbers can be read.
        only_if: A test of the words around a match.
    """

    def __init__(
        self,
        *parts: str,
        also: tuple[tuple[str, str, str], ...] = (),
        only_if: Callable[[Masked, re.Match[str]], bool] | None = None,
    ) -> None:
        self.pattern = shared_pattern("".join(parts), re.ASCII | re.VERBOSE)
        self.orders = (_AS_NAMED, *also)
        self.only_if = only_if


def _is_introduced(masked: Masked, day: re.Match[str]) -> bool:
    """Whether the word before a lone number makes it a day: "the 11th", "Friday 11"."""
    before = (masked.text, max(day.start() - _LOOK_BACK, 0), day.start())
    if _BEFORE_DAY.search(*before):
        return True
    if _BEFORE_ORDINAL.search(*before):
        return not day["day"].endswith("C")  # "the one" is no day
    if word := _MASKED_WORD_BEFORE.search(*before):
        name = masked.words.get(word.start()) if word["name"] else None
        return not (name and name.word.short)
    return False


# The first form that matches is the one that is read.
_FORMS = (
    # 2026-09-11
    _Form(r"(?<![\d.]) (?P<year>\d{4}) [-/.: ] (?P<month>\d\d?) [-/.: ] (?P<day>\d\d?) (?!:?\d)"),
    # 20260911
    _Form(r"(?<![\d.]) (?P<year>20\d\d) (?P<month>[01]\d) (?P<day>[0-3]\d) (?!\d)"),
    # 11/09/2026
    _Form(
        r"(?<![\d.:]) (?P<day>\d\d?) (?: [-/ ] | \.[ ]? | [ ]/[ ] )",
        r"(?P<month>\d\d?) (?: [-/ ] | [.,][ ]? | [ ]/[ ] ) (?P<year>[12]\d{3}) (?!\d)",
        also=(_MONTH_FIRST,),
    ),
    # 11/09/26
    _Form(
        r"(?<![\d.:/-]) (?P<day>\d\d?) [-/.] (?P<month>\d\d?) [-/.] (?P<year>\d\d)",
        r"(?! [\d:] | [./]\d )",
        also=(_MONTH_FIRST, _YEAR_FIRST),
    ),
    # 2026, month 9, day 11
    _Form(
        r"(?P<year>\d{4}) \W++ {spelling.month} \W++ (?P<month> \d\d? | M++\.? )",
        r"\W++ {spelling.day} \W++ (?P<day>\d\d?) \b",
    ),
    # 2026 September 11
    _Form(_YEAR, "[-/, ]++", _MONTH, "[-/ ]*+", _DAY),
    # 11-Sep-26
    _Form(_DAY, "[-/]", _MONTH, r"[-/] (?P<year>\d\d) (?![\d:])"),
    # 11th of September 2026, but not the "3 September" of "week 3 September 11, 2026"
    _Form(_DAY, "(?!,)", _OF, _MONTH, r"(?! [ ]*+ \d\d? , [ ]*+ \d{4} )", f"(?:{_OF}{_YEAR})?"),
    # September the 11th, 2026, unless the day belongs to a month that follows it
    _Form(
        _MONTH,
        r"[-/ ]*+ (?: {spelling.before_ordinal} [ ]+ )?",
        _DAY,
        r"(?! \.? [ ]* (?: {spelling.before_month} [ ] )? M )",
        f"(?:{_OF}{_YEAR})?",
    ),
    # September 2026
    _Form(_MONTH, _OF, _YEAR),
    # 9/11 and 11.9., but not "open 24/7"
    _Form(
        r"(?<![\d./:-]) (?!24/7) (?P<day>\d\d?) (?: / | \.(?=\d\d?\.(?!\d)) )",
        r"(?P<month>\d\d?) (?![\d/])",
        also=(_MONTH_FIRST,),
    ),
    # 2026, where it is no part of a price, a time or a longer number
    _Form(r"(?<![\w.:+/#$]) (?P<year>(?:19|20)\d\dC*) (?! [\w:] | \.\d )"),
    # the 11th, at the end of a clause
    _Form(
        _DAY,
        r"(?! \.[ ]*+[M\d] ) (?= [ ]*+ (?: [.,!;)] | $ | {spelling.after_day} ) )",
        only_if=_is_introduced,
    ),
)


def dates_in(masked: Masked) -> Iterator[WrittenDate]:
    """The dates, whole or in part, that are written in digits or Latin letters."""
    done = 0
    for opening in _OPENING.finditer(masked.text):
        if opening.start() < done:
            continue
        for form in _FORMS:
            match = form.pattern.match(masked.text, opening.start())
            if not match or (form.only_if and not form.only_if(masked, match)):
                continue
            done = match.start() + len(match[0].removesuffix("."))
            parts = {name: _number(masked, match, name) for name in match.re.groupindex}
            readings = [_reading(*map(parts.get, order)) for order in form.orders]
            if possible := tuple(reading for reading in readings if reading):
                yield WrittenDate(match.start(), done, possible, faint=len(parts) < len(_AS_NAMED))
            break


def _number(masked: Masked, match: re.Match[str], group: str) -> int | None:
    if match[group] is None:
        return None
    if digits := _DIGITS.search(match[group]):
        return int(digits[0])
    return masked.words[match.start(group)].word.number


def _reading(year: int | None, month: int | None, day: int | None) -> Day | None:
    """The day that some numbers spell, unless its month or its day is out of range."""
    if month is not None and not 1 <= month <= _MONTHS_IN_YEAR:
        return None
    if day is not None and not 1 <= day <= _MOST_DAYS:
        return None
    if year is not None and year in _TWO_DIGIT_YEARS:
        year += CENTURY
    return Day(year, month, day)


def dates_in_characters(masked: str, language: PhraseFile) -> Iterator[WrittenDate]:
    """The dates that are written by a language's `characters` table, such as 2026年9月11日."""
    if pattern := language.any_of("characters.date"):
        for match in re.finditer(pattern, masked):
            day = Day(*(_numeral(match[part], language) for part in _AS_NAMED))
            yield WrittenDate(*match.span(), (day,), faint=not (day.month and day.day))


def weekdays_in_characters(masked: str, language: PhraseFile) -> Iterator[WrittenDate]:
    """The weekdays that are written by a language's `characters` table, such as 星期五."""
    if pattern := language.any_of("characters.weekday"):
        for match in re.finditer(pattern, masked):
            for weekday, characters in enumerate(language.get("characters.weekdays")):
                if match["weekday"] in characters:
                    yield WrittenDate(*match.span(), weekday=weekday)


def _numeral(written: str | None, language: PhraseFile) -> int | None:
    """A number in digits or in characters: 二〇二六 is 2026, 十一 is 11, and 二十 is 20."""
    if written is None:
        return None
    for digit, characters in enumerate(language.get("characters.digits", ())):
        for character in characters:
            written = written.replace(character, str(digit))
    ten = language.get("characters.ten")
    if not ten or ten not in written:
        return int(written)
    tens, units = written.split(ten, 1)
    return int(tens or 1) * 10 + int(units.strip(ten) or 0)

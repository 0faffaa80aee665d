"""The date reader: every date in a text, whole or in part, each with its weekday."""

import re
from collections.abc import Iterator
from operator import attrgetter
from typing import NamedTuple

from harness.checks.dates.day import WrittenDate
from harness.checks.dates.forms import dates_in, dates_in_characters, weekdays_in_characters
from harness.checks.dates.masking import Masked, mask
from harness.text.phrases import ENGLISH, languages, shared_pattern
from harness.text.prose import Text

_LOOK_BACK = 16  # characters, which is enough for the words before a short weekday
_DIGIT = re.compile("[0-9]")
_MORE_WORDS = re.compile(" *[a-z']")
_BEFORE_SHORT_WEEKDAY = shared_pattern(r"{spelling.before_short_weekday} \Z")
# What stands between a weekday and its date: punctuation, and a few small words.
_BESIDE = shared_pattern(r"[\s.]?[ ,(|:/—-]*+(?:{spelling.beside_weekday}[ ,]*+){0,3}")
# Masked text that looks like a date. It is looked for only where no date could be read.
_DATE_LIKE = shared_pattern(
    r"""
      (?<![\d:]) \d\d? (?:\.|[a-z]{1,3})? [ /-]++ (?:{spelling.of}[ ])?       # 11 septembr 2026
      [^\W\d]{3,12}+ [ ,./-]++ (?:{spelling.before_month}[ ])? (?:19|20)[0-9]{2}\b
    | \b[a-z]{3,9}+ \.? [ /-] \d\d?                                           # septembr 11, 2026
      (?: [/-] | ,[ ] | [ ]{spelling.before_month}[ ] ) (?:19|20)[0-9]{2}\b
    | \b\d{1,4} [/-] \d\d? [/-] \d{2,4}\b                                     # 2026-13-45
    | 20\d\d-w\d\d                                                            # 2026-w37
    | (?P<weekday>W++) ,? [ ]++ (?:[a-z]{3,9}+\.?[ ])? \d\d?                  # friday, septmber 12
      (?! [\d:] | [ ]?[ap]\.?m | [ ]?h\b | [ ]{spelling.after_hour} )
    | \b{spelling.month} \W{1,6} (?:\d|MM)                                    # month: 9
    """,
    re.VERBOSE,
)


class Found(NamedTuple):
    """The dates in a text, in order, and the spans that look like dates and cannot be read."""

    dates: list[WrittenDate]
    unread: list[tuple[int, int]]


def find_dates(text: Text) -> Found:
    """The dates in a text. If its own languages leave one unread, every language is tried."""
    found = _find(text, text.languages)
    return _find(text, tuple(languages())) if found.unread else found


def _find(text: Text, codes: tuple[str, ...]) -> Found:
    masked = mask(text, tuple(dict.fromkeys((*codes, ENGLISH))))
    dates = list(dates_in(masked))
    weekdays = [
        WrittenDate(start, end, weekday=word.number - 1, faint=word.short)
        for start, end, word in masked.words.values()
        if word.kind == "weekday"
    ]
    for code in text.languages:
        language = languages()[code]
        if not language.script:
            continue
        # These win over a date that was read in their digits, such as the 2026 of 2026年.
        own = list(dates_in_characters(masked.text, language))
        taken = {offset for date in own for offset in range(date.start, date.end)}
        dates = own + [date for date in dates if date.start not in taken]
        weekdays += weekdays_in_characters(masked.text, language)
    pieces = sorted(dates + weekdays, key=attrgetter("start"))
    joined = _join_weekdays(pieces, masked.text, text)
    kept = [date for date in joined if not _is_ordinary_word(date, masked.text, text)]
    return Found(kept, list(_unread(masked, pieces)))


def gaps_between(dates: list[WrittenDate], length: int) -> Iterator[tuple[int, int]]:
    """The spans before, between and after some dates, in a text of that length."""
    done = 0
    for date in dates:
        yield done, date.start
        done = date.end
    yield done, length


def _unread(masked: Masked, pieces: list[WrittenDate]) -> Iterator[tuple[int, int]]:
    with_day = [piece for piece in pieces if piece.readings and piece.readings[0].day]
    for start, end in gaps_between(with_day, len(masked.text)):
        if not _DIGIT.search(masked.text, start, end):
            continue
        for match in _DATE_LIKE.finditer(masked.text, start, end):
            weekday = masked.words.get(match.start("weekday"))
            if not (weekday and weekday.word.short):  # "He sat 3 exams"
                yield match.span()


def _join_weekdays(pieces: list[WrittenDate], masked: str, text: Text) -> list[WrittenDate]:
    """Make one spelling of each weekday and the date beside it."""
    joined: list[WrittenDate] = []
    for piece in pieces:
        if joined and (both := _joined(joined[-1], piece, masked, text)):
            joined[-1] = both
        else:
            joined.append(piece)
    return joined


def _joined(first: WrittenDate, second: WrittenDate, masked: str, text: Text) -> WrittenDate | None:
    if not first.readings and second.weekday is None:
        weekday, date = first, second
        weakly_tied = not date.calendar
    elif first.calendar and first.weekday is None and second.weekday is not None:
        weekday, date = second, first
        weakly_tied = True
        if masked[date.end] in ".\n":  # The weekday opens the next sentence.
            return None
    else:
        return None
    if weakly_tied and weekday.faint and text.raw[weekday.start].islower():  # "on May 3 sat"
        return None
    if not _BESIDE.fullmatch(masked, first.end, max(second.start, first.end)):
        return None
    return WrittenDate(first.start, second.end, date.readings, weekday.weekday)


def _is_ordinary_word(found: WrittenDate, masked: str, text: Text) -> bool:
    """Whether a short weekday with no date is only a word, as "sat" and "sun" mostly are."""
    if found.readings or not found.faint:
        return False
    if text.raw[found.start].isupper() and not _MORE_WORDS.match(masked, found.end):
        return False
    before = max(found.start - _LOOK_BACK, 0)
    return not _BEFORE_SHORT_WEEKDAY.search(masked, before, found.start)

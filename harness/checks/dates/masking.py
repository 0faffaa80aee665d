"""Masking the words of dates, so that one set of patterns reads every language.

A month's name becomes a run of M, a weekday's a run of W, and a number in words becomes its
digits, padded with C for a cardinal or O for an ordinal. Folded text has no capitals of its own,
and every offset stays where it was:

    friday the eleventh of may
    WWWWWW the 11OOOOOO of MMM
"""

import re
from typing import NamedTuple

from harness.checks.dates.calendar_names import Word, calendar_words, number_words
from harness.text.phrases import in_every_language, shared_pattern
from harness.text.prose import Text

_MASKS = {"month": "M", "weekday": "W", "cardinal": "C", "ordinal": "O"}
_LONGEST_NUMBER = 5  # in words: "dos mil treinta y uno" has four and a link
# A digit so near, before or after, makes "sept" September and not the French for seven.
_DIGIT_BEFORE, _DIGIT_AFTER = 7, 3

_WORD = re.compile(r"[a-z]+")
_DIGIT = re.compile(r"\d")
_NEXT_WORD = shared_pattern(r"[ -]++(?:{links.and}[ -]++)?(?P<word>[a-z]+)")
_DAY_AND_WORD = shared_pattern(r"\.?,? \d\d? (?:{spelling.before_month} )?(?P<word>[a-z]+)")
_NOT_A_NAME = shared_pattern("{spelling.not_a_name}")


class MaskedWord(NamedTuple):
    """A word of a date, and where it stands."""

    start: int
    end: int
    word: Word


class Masked(NamedTuple):
    """A folded text with the words of dates masked, and those words by their first offsets."""

    text: str
    words: dict[int, MaskedWord]


def mask(text: Text, codes: tuple[str, ...]) -> Masked:
    """Mask the months, weekdays and numbers of some languages in a text."""
    names, numbers = calendar_words(codes), number_words(codes)
    wanted = {word for word in text.words if word in names or word in numbers}
    if not wanted:
        return Masked(text.folded, {})
    words: dict[int, MaskedWord] = {}
    pieces: list[str] = []
    done = 0
    for match in _WORD.finditer(text.folded):
        if match[0] not in wanted or match.start() < done:
            continue
        if found := _read(text, match, names, numbers):
            words[found.start] = found
            pieces += [text.folded[done : found.start], _letters(found)]
            done = found.end
    return Masked("".join(pieces) + text.folded[done:], words)


def _letters(found: MaskedWord) -> str:
    word, length = found.word, found.end - found.start
    digits = str(word.number) if word.kind in ("cardinal", "ordinal") else ""
    return digits.ljust(length, _MASKS[word.kind])[:length]


def _read(
    text: Text, first: re.Match[str], names: dict[str, Word], numbers: dict[str, Word]
) -> MaskedWord | None:
    """The longest run of words, from `first` on, that is one name or one number."""
    word, end = _meaning(text, first, names, numbers), first.end()
    run, run_end = first[0], first.end()
    most_words = _LONGEST_NUMBER if run in numbers else 2  # "sexta feira"
    for _ in range(most_words - 1):
        following = _NEXT_WORD.match(text.folded, run_end)
        if not following:
            break
        run, run_end = run + following["word"], following.end()
        if longer := numbers.get(run) or names.get(run):
            word, end = longer, run_end
    return MaskedWord(first.start(), end, word) if word else None


def _meaning(
    text: Text, match: re.Match[str], names: dict[str, Word], numbers: dict[str, Word]
) -> Word | None:
    """What one word stands for, where it can stand for more than one thing."""
    spelled, start, end = match[0], match.start(), match.end()
    name = None if _NOT_A_NAME.match(text.raw, start) else names.get(spelled)
    if name and name.short:
        name = _weekday_before_date(text, match, names) or name
    if spelled not in numbers:
        return name
    if name and _DIGIT.search(text.folded, max(start - _DIGIT_BEFORE, 0), end + _DIGIT_AFTER):
        return name
    return numbers[spelled]


def _weekday_before_date(text: Text, match: re.Match[str], names: dict[str, Word]) -> Word | None:
    """In "mar. 24 mars", the first word is Tuesday and not March."""
    following = _DAY_AND_WORD.match(text.folded, match.end())
    if following and following["word"] in names:
        for weekdays in in_every_language("calendar.weekday_before_date"):
            if match[0] in weekdays:
                return Word("weekday", weekdays[match[0]], short=True)
    return None

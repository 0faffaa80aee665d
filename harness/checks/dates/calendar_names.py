"""The words that dates are spelled with: months, weekdays and numbers."""

from collections.abc import Iterator
from functools import cache
from typing import Any, Literal, NamedTuple

from harness.text.phrases import PhraseFile, languages
from harness.text.plain import fold

Unit = Literal["month", "weekday"]

CENTURY = 2000
_SIMPLE_NUMBERS = (*range(1, 21), 30)  # in the order of `numbers.cardinals`
_TENS = (20, 30)
_UNITS = range(1, 10)


class Word(NamedTuple):
    """What a word of a date stands for. January is 1, and so is Monday."""

    kind: Literal["month", "weekday", "cardinal", "ordinal"]
    number: int
    short: bool = False


@cache
def locale(code: str) -> Any:
    """Babel's data for a language. Babel is slow to load, so it is imported only here."""
    from babel import Locale

    return Locale(code)


@cache
def calendar_words(codes: tuple[str, ...]) -> dict[str, Word]:
    """The months and weekdays of some languages, by their folded names."""
    in_latin_letters = [languages()[code] for code in codes if not languages()[code].script]
    words: dict[str, Word] = {}
    # What is added later wins a tie: a month over a weekday, and the first language over the rest.
    for unit in ("weekday", "month"):
        for language in reversed(in_latin_letters):
            words.update(_names(language, unit, short=True))
            words.update(_names(language, unit, short=False))
    return words


def _names(language: PhraseFile, unit: Unit, short: bool) -> Iterator[tuple[str, Word]]:
    key = f"short_{unit}s" if short else f"{unit}s"
    names = language.get(f"calendar.{key}") or _names_from_babel(language, unit, short)
    for number, name in enumerate(names, 1):
        word = Word(unit, number, short)
        head, _, tail = fold(name).strip(".").partition("-")
        yield head + tail, word
        if tail:  # "sexta" is short for "sexta-feira".
            yield head, word._replace(short=True)
        if unit == "weekday" and not short:
            for ending in language.get("calendar.weekday_endings", ()):
                yield head + ending, word
    for name, number in language.get(f"calendar.more_{key}", {}).items():
        yield name, Word(unit, number, short)


def _names_from_babel(language: PhraseFile, unit: Unit, short: bool) -> list[str]:
    data = locale(language.code)
    by_width = (data.months if unit == "month" else data.days)["format"]
    by_number = by_width["abbreviated" if short else "wide"]
    return [by_number[number] for number in sorted(by_number)]


@cache
def number_words(codes: tuple[str, ...]) -> dict[str, Word]:
    """The numbers of days and of nearby years, by their words run together: "twentyfirst"."""
    words: dict[str, Word] = {}
    for code in reversed(codes):
        language = languages()[code]
        cardinals = _simple_numbers(language, "numbers.cardinals")
        ordinals = _simple_numbers(language, "numbers.ordinals")
        for number, spelled in _with_compounds(language, cardinals, cardinals):
            words[spelled] = Word("cardinal", number)
            openings = language.get("numbers.two_thousand", [])
            if number not in _UNITS:  # "Twenty six" is 26, and "twenty twenty-six" is 2026.
                openings = openings + language.get("numbers.century", [])
            for opening in openings:
                words[opening + spelled] = Word("cardinal", CENTURY + number)
        for number, spelled in _with_compounds(language, cardinals, ordinals):
            for ending in ("", *language.get("numbers.ordinal_endings", ())):
                words[spelled + ending] = Word("ordinal", number)
    return words


def _simple_numbers(language: PhraseFile, name: str) -> list[tuple[int, str]]:
    return [
        (number, spelled)
        for number, spellings in zip(_SIMPLE_NUMBERS, language.get(name, ()), strict=False)
        for spelled in spellings.split("|")
    ]


def _with_compounds(
    language: PhraseFile, first_words: list[tuple[int, str]], last_words: list[tuple[int, str]]
) -> Iterator[tuple[int, str]]:
    """Each of `last_words` alone, and as the end of a number in the twenties or thirties."""
    yield from last_words
    joiner = language.get("numbers.units_first")
    firsts, lasts = (_UNITS, _TENS) if joiner else (_TENS, _UNITS)
    for first, first_word in first_words:
        for last, last_word in last_words:
            if first in firsts and last in lasts:
                yield first + last, first_word + (joiner or "") + last_word

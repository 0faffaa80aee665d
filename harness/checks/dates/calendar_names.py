"""The words that dates are spelled with: months and weekdays from Babel, and numbers."""

from functools import cache
from typing import Any

from harness.checks.reading.prose import fold

LANGUAGES = ("en", "es", "fr", "de", "pt", "zh")

# A month is one of the letters A to L and a weekday one of M to S, which folded text never holds.
MONTHS, WEEKDAYS = "ABCDEFGHIJKL", "MNOPQRS"
FULL, SHORT, ORDINAL = "Z", "Y", "X"

# Babel is slow to load, and most answers are in English.
ENGLISH = {
    "days": "Monday Tuesday Wednesday Thursday Friday Saturday Sunday".split(),  # noqa: SIM905
    "months": "January February March April May June July August September October November December".split(),  # noqa: SIM905, E501
}
_NOT_IN_BABEL = {
    "en": {"sept": "IY", "tues": "NY", "weds": "OY", "thur": "PY", "thurs": "PY"},
    "es": {"setiembre": "IZ"},
    "de": {"janner": "AZ", "maerz": "CZ", "mrz": "CY", "sonnabend": "RZ"},
}
# One to twenty, thirty, and the ways to begin a year. A slash parts two spellings.
_CARDINALS = {
    "en": "one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen twenty thirty twothousand/twenty",
    "es": "uno/primero dos tres cuatro cinco seis siete ocho nueve diez once doce trece catorce "
    "quince dieciseis diecisiete dieciocho diecinueve veinte/veinti treinta dosmil",
    "fr": "un/premier deux trois quatre cinq six sept huit neuf dix onze douze treize quatorze "
    "quinze seize dixsept dixhuit dixneuf vingt trente deuxmille",
    "de": "ein/eins zwei drei vier funf sechs sieben acht neun zehn elf zwolf dreizehn vierzehn "
    "funfzehn sechzehn siebzehn achtzehn neunzehn zwanzig dreisig/dreissig zweitausend",
    "pt": "um/primeiro dois tres quatro cinco seis sete oito nove dez onze doze treze "
    "catorze/quatorze quinze dezesseis/dezasseis dezessete/dezassete dezoito dezenove/dezanove "
    "vinte trinta doismil",
}
_IRREGULAR = {
    "one": "first", "two": "second", "three": "third", "five": "fifth", "eight": "eighth",
    "nine": "ninth", "twelve": "twelfth", "twenty": "twentieth", "thirty": "thirtieth",
    "ein": "erste", "drei": "dritte", "sieben": "siebte", "acht": "achte",
}  # fmt: skip


@cache
def locale(language: str) -> Any:
    from babel import Locale

    return Locale(language)


def _names(language: str, unit: str, width: str) -> list[str]:
    if language == "en":
        return [name if width == "wide" else name[:3] for name in ENGLISH[unit]]
    return [name for _, name in sorted(getattr(locale(language), unit)["format"][width].items())]


@cache
def calendar_words(languages: tuple[str, ...]) -> dict[str, str]:
    """Each name's letter, followed by FULL or SHORT. Months and earlier languages win a tie."""
    words: dict[str, str] = {}
    for unit, letters in (("days", WEEKDAYS), ("months", MONTHS)):
        for language in reversed([name for name in languages if name != "zh"]):
            for width, mark in (("abbreviated", SHORT), ("wide", FULL)):
                for letter, name in zip(letters, _names(language, unit, width), strict=True):
                    word, _, feira = fold(name).strip(".").partition("-")
                    words[word] = letter + (SHORT if feira else mark)
                    if feira:
                        words[word + feira] = letter + mark
                    elif language == "de" and unit == "days" and mark == FULL:
                        for part in ("morgen", "vormittag", "mittag", "nachmittag", "abend"):
                            words[word + part] = words[word]
            words |= _NOT_IN_BABEL.get(language, {})
    return words


@cache
def number_words(languages: tuple[str, ...]) -> dict[str, str]:
    """The digits for each day and nearby year, by its words run together without "and"."""
    words: dict[str, str] = {}
    for language in set(languages) & set(_CARDINALS):
        *names, centuries = (word.split("/") for word in _CARDINALS[language].split())
        simple = [
            (n, word) for n, row in zip([*range(1, 21), 30], names, strict=True) for word in row
        ]
        spelled = [(n, "", word) for n, word in simple]
        for ten, tens in (pair for pair in simple if pair[0] >= 20):
            spelled += [
                (ten + n, f"{unit}und", tens) if language == "de" else (ten + n, tens, unit)
                for n, unit in simple
                if n < 10
            ]
        for n, head, last in spelled:
            words[head + last] = f"{n}{FULL}"
            words |= {head + form: f"{n}{ORDINAL}" for form in _ordinals(language, last, n)}
            for century in centuries:
                if century != "twenty" or n >= 10:
                    words[century + head + last] = f"{2000 + n}{FULL}"
    return words


def _ordinals(language: str, word: str, number: int) -> list[str]:
    if language == "de":
        stem = _IRREGULAR.get(word) or word + ("te" if number < 20 else "ste")
        return [stem, stem + "n", stem + "r"]
    return [_IRREGULAR.get(word, word + "th")] if language == "en" else []

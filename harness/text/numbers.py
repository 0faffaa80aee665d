"""The numbers in a text: in digits as any locale groups them, in LaTeX, or in English words."""

import math
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from harness.text.notation import respell
from harness.text.phrases import ENGLISH, languages

_ENGLISH = languages()[ENGLISH]
_NAMES = _ENGLISH.tables["quantities"]

_UNDER_TWENTY: list[str] = ["zero", *_ENGLISH.get("numbers.cardinals")[:19]]
_TENS: dict[str, int] = _NAMES["tens"]
BELOW_A_HUNDRED = {word: value for value, word in enumerate(_UNDER_TWENTY)} | _TENS
_SCALES: dict[str, float] = _NAMES["scales"]
_PARTS: dict[str, int] = _NAMES["parts"]
# These letters may also be units, as in 5K and 2M, so they give only a second reading.
_SUFFIXES = {"k": 1e3, "K": 1e3, "M": 1e6, "B": 1e9, "bn": 1e9}
_ROUNDING_ERROR = 1e-14  # of a float, as a share of its size


def _any_word(words: Iterable[str]) -> str:
    return rf"(?:{'|'.join(words)})\b"


_ONE = _any_word(_UNDER_TWENTY[:10])
_SMALL = rf"(?: {_any_word(_TENS)} (?:[- ]{_ONE})? | {_any_word(_UNDER_TWENTY)} )"
_SCALE = rf"(?: [- ] {_any_word(_SCALES)} ){{1,2}}"
_WORDS = rf"""
    (?: {_SMALL} | a(?={_SCALE}) )                              # twelve, a hundred
    (?: {_SCALE} (?: ,? (?:[ ]and)? [ ] {_SMALL} )? ){{0,9}}    # thousand, two hundred and six
    (?: [ ]point (?:[ ]{_ONE})+ )?                              # point one four
"""
_DIGITS = r"""
    \d{1,3} (?: [ '_] \d{3} (?!\d) )+ (?: [.,]\d+ )?    # 1 296,5
    | \d+ (?: [.,]\d+ )*                                # 1,296.5
    | (?<!\.) \.\d+                                     # .5
"""
_NO_QUANTITY = r"""
    https?://\S+
    | \b step [ ] \d\d? [:.] (?!\d)
    | (?<!^) (?<!\bis[ ]) (?<![:=][ ]) \[ \^? \d\d? \] (?![(]|$)    # a footnote
    | \[ \^ \d\d? \] | ^ \[ \d\d? \] (?=:?[ ]\w)
    | (?<!\\) \b [a-z] _? \{ \d+ \}                                 # a subscript
"""
_MINUS = r"""
    (?<![\w)\]}%°-]) (?<!\d\$) - [$€£¥₹]?       # A dash after a word or a number is no sign.
    | (?: (?<=[={]) | (?<==[ ]) ) - [ ]         # Nor is one before a space, except in a formula.
    | \b (?<!\d[ ]) (?:minus|negative) [ ] [$€£¥₹]?
"""
_NUMBER = re.compile(
    rf"""
    {_NO_QUANTITY}
    | (?P<minus> {_MINUS} )?
      (?:
        (?: (?<![\w^]) (?<!\^-) | (?<=\dx) | (?<=\bUSD|\bEUR|\bGBP) )   # not the 2 of H2O or m^2
        (?: (?P<whole> \d{{1,9}} ) [ ] (?= \d\d? [/⁄] \d{{1,3}} (?![/\d]) ) )?  # the 2 of 2 1/2
        (?P<digits> {_DIGITS} )
        (?: / (?P<below> [1-9]\d{{0,8}} (?:,\d{{3}})* (?:\.\d+)? ) (?![/\d])
          | ⁄ (?P<denominator> {_DIGITS} )
          | (?: e | [ ]{{0,3}} [x×*·⋅] [ ]{{0,3}} 10\^ ) (?P<power_of_ten> [-+]?\d\d? ) (?!\d)
          | \^ (?P<power> -?\d\d? ) (?!\d)
          | (?P<suffix> (?-i: {"|".join(_SUFFIXES)} ) ) \b
        )?
        | \b (?P<words> {_WORDS} ) (?: [- ] (?P<part> {"|".join(_PARTS)} ) s? \b )?
      )
      (?P<and_a_half> [ ]and[ ]a[ ]half \b )?
      (?P<scale> {_SCALE} )?
    """,
    re.IGNORECASE | re.MULTILINE | re.VERBOSE | re.ASCII,
)
# "2. " or "2) " at the start of a line, perhaps in a heading or a quotation.
_LIST_MARK = re.compile(r"^[ #>]*(?P<place>\d{1,2})[.)](?= +\S)", re.MULTILINE)
# What makes a number part of a formula that is not worked out here: √2, 3π, \frac{x}{2}
_FORMULA = re.compile(
    r"""
    (?: (?<!\d) \d+ [ ]? )? √ (?: \[\d\] )? [ ]? (?: \{[^{}]*\} | \([^()]*\) | [\d.]+ ) (?: /\d+ )?
    | (?<![\d.]) (?: [\d.]{1,20} [ ]? )? π (?: /\d+ )?
    | \\ [dtc]? frac (?: \{ (?: [^{}] | \{[^{}]*\} )* \} ){2}
    """,
    re.VERBOSE,
)


class Quantity(NamedTuple):
    """A number in a text.

    Attributes:
        start: The offset of its first character.
        end: The offset after its last.
        value: Its likeliest reading.
        others: Its readings in another locale, or those of its parts.
    """

    start: int
    end: int
    value: float
    others: tuple[float, ...]


def near(found: float, wanted: float, tolerance: float) -> bool:
    """Whether two numbers differ by at most the tolerance."""
    return abs(found - wanted) <= tolerance + abs(wanted) * _ROUNDING_ERROR


def quantities(text: str) -> Iterator[Quantity]:
    """The numbers in a `Plain` text, less those of addresses, list marks and footnotes."""
    typed, origins = respell(text)
    list_marks = _list_marks(typed)
    for found in _NUMBER.finditer(typed):
        if (found["digits"] or found["words"]) and found.start() not in list_marks:
            value, *others = _readings(found)
            yield Quantity(origins[found.start()], origins[found.end()], value, tuple(others))


def formula_offsets(text: str) -> set[int]:
    """The offsets in a text at which a number is only part of a formula, like the 2 of √2."""
    typed, origins = respell(text)
    return {
        offset
        for formula in _FORMULA.finditer(typed)
        for offset in range(origins[formula.start()], origins[formula.end()])
    }


def _list_marks(text: str) -> set[int]:
    """Where the numbers of a list start. A lone one, as in "42. That is all", is a quantity."""
    places = {mark.start("place"): int(mark["place"]) for mark in _LIST_MARK.finditer(text)}
    taken = set(places.values())
    return {
        offset
        for offset, place in places.items()
        if place == 1 or place - 1 in taken or place + 1 in taken
    }


def _readings(found: re.Match[str]) -> list[float]:
    """The values that a match may stand for, the likeliest first."""
    words = found["words"]
    readings = [_from_words(words.lower())] if words else _from_digits(found["digits"])
    readings = _with_fraction(found, readings)
    if found["power"]:
        readings = _raised(readings[0], int(found["power"]))
    if found["suffix"]:
        readings.append(readings[0] * _SUFFIXES[found["suffix"]])
    if found["and_a_half"]:
        readings = [reading + 0.5 for reading in readings]

    scale_words = re.findall(r"\w+", (found["scale"] or "").lower())
    factor = math.prod(_SCALES[word] for word in scale_words)
    factor *= 10.0 ** int(found["power_of_ten"] or 0)
    if found["minus"]:
        factor = -factor
    return [reading * factor for reading in readings]


def _with_fraction(found: re.Match[str], readings: list[float]) -> list[float]:
    """A fraction's value, and then its terms: 8/10 may also be a mark out of ten."""
    if found["part"]:
        return [readings[0] / _PARTS[found["part"].lower()], readings[0]]
    written_below = found["below"] or found["denominator"]
    if not written_below:
        return readings
    above, below = readings[0], _from_digits(written_below)[0]
    if below == 0:
        return [math.nan, above, below]
    if found["whole"]:
        whole = float(found["whole"])
        return [whole + above / below, whole, above / below]
    return [above / below, above, below]


def _raised(base: float, power: int) -> list[float]:
    try:
        return [base**power, base]
    except (OverflowError, ZeroDivisionError):
        return [math.nan, base]


def _from_digits(digits: str) -> list[float]:
    """The readings with a decimal point and with a decimal comma, where each is well formed."""
    if digits.isdecimal():
        return [float(digits)]
    readings = []
    for group, point in ((",", "."), (".", ",")):
        # Groups have three digits, or in India two before the last.
        grouped = rf"[1-9]\d{{0,2}}(?:[{group}]\d\d)*(?:[{group} '_]\d{{3}})+"
        if re.fullmatch(rf"(?:{grouped}|\d*)(?:[{point}]\d+)?", digits):
            readings.append(float(re.sub(f"[{group} '_]", "", digits).replace(point, ".")))
    # "2 300" may be two numbers, and "2,3,5" can only be three.
    if " " in digits or not readings:
        readings += map(float, re.findall(r"\d+", digits))
    return readings


def _from_words(words: str) -> float:
    whole, _, decimals = words.partition(" point ")
    total = 0.0
    group = 0.0  # what has been said since the last "thousand", "million" and so on
    for word in re.findall(r"\w+", whole):
        if word == "hundred":
            group = (group or 1) * 100
        elif word in _SCALES:
            total += (group or 1) * _SCALES[word]
            group = 0
        else:
            group += BELOW_A_HUNDRED.get(word, 0)  # "a" and "and" add nothing.
    decimal_digits = "".join(str(BELOW_A_HUNDRED[word]) for word in decimals.split())
    return total + group + float(f"0.{decimal_digits}")

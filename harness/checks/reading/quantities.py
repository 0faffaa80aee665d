"""The numbers in a text, in digits as any locale groups them, or in English words."""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

_ONES = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
    fifteen sixteen seventeen eighteen nineteen"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_SMALL = {word: n for n, word in enumerate(_ONES.split())}
_SMALL |= {word: 10 * n for n, word in enumerate(_TENS.split(), 2)}
_SCALES = {"hundred": 1e2, "thousand": 1e3, "million": 1e6, "billion": 1e9, "trillion": 1e12}
_RAISED = str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "-0123456789")

_DIGIT = "(?:{})".format("|".join(_ONES.split()[:10]))
_BELOW_100 = rf"(?:(?:{'|'.join(_TENS.split())})(?:[- ]{_DIGIT}\b)?|{'|'.join(_ONES.split())})\b"
_SCALE = rf"(?:[- ](?:{'|'.join(_SCALES)})\b){{1,2}}"
_NUMBER = re.compile(
    rf"""https?://\S+ | ^[ #]*+\d{{1,2}}[.)](?=[ ]\D) | \bstep[ ]\d\d?[:.](?!\d)
    | \[\^?\d\d?\](?!$)
    | (?P<minus>(?<![\w)%-])-[$€£]?|\b(?<!\d[ ])(?:minus|negative)[ ])?
      (?: (?:(?<![\w^])|(?<=\dx))
          (?P<digits>\d{{1,3}}(?:[ ']\d{{3}}(?!\d))+(?:[.,]\d+)?
            | \d++(?:(?:[.,]|\{{,\}}|\\,)\d++)* | (?<!\.)\.\d+)
          (?:/(?P<below>[1-9]\d{{0,8}})(?![/\d])
            | (?:e|[ ]?(?:[x×*]|\\times)[ ]?10(?:\^\{{?|(?=[⁻⁰¹²³⁴-⁹])))
              (?P<power>[-+⁻]?[\d⁰¹²³⁴-⁹]{{1,2}})(?!\d))?
          (?P<scale>{_SCALE})?
        | \b(?P<words>(?:{_BELOW_100}|a(?={_SCALE}))
            (?:{_SCALE}(?:,?(?:[ ]and)?[ ]{_BELOW_100})?){{0,9}}
            (?:[ ]point(?:[ ]{_DIGIT}\b)+)?))""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE | re.ASCII,
)


class Quantity(NamedTuple):
    """`value` is the likeliest reading. `others` are those of another locale, or of its parts."""

    start: int
    end: int
    value: float
    others: tuple[float, ...]


def near(found: float, wanted: float, tolerance: float) -> bool:
    return abs(found - wanted) <= tolerance + abs(wanted) * 1e-14


def quantities(text: str) -> Iterator[Quantity]:
    """The numbers in a plain text, less those of addresses, list marks and footnotes."""
    for found in _NUMBER.finditer(text):
        if found["words"]:
            readings = [_from_words(found["words"].lower())]
        elif found["digits"]:
            readings = _from_digits(re.sub(r"\{,\}|\\,", ",", found["digits"]))
        else:
            continue
        if found["below"]:
            readings = [readings[0] / int(found["below"]), readings[0], int(found["below"])]
        scales = [_SCALES[word] for word in re.findall(r"\w+", (found["scale"] or "").lower())]
        power = int((found["power"] or "0").translate(_RAISED))
        factor = math.prod(scales) * 10.0**power * (-1 if found["minus"] else 1)
        value, *others = (reading * factor for reading in readings)
        yield Quantity(*found.span(), value, tuple(others))


def _from_digits(digits: str) -> list[float]:
    if digits.isdecimal():
        return [float(digits)]
    parts = [float(part) for part in re.findall(r"\d+", digits)]
    readings = [
        float(re.sub(f"[{group} ']", "", digits).replace(point, "."))
        for group, point in (",.", ".,")
        if re.fullmatch(
            rf"(?:[1-9]\d{{0,2}}(?:[{group}]\d\d)*(?:[{group} ']\d{{3}})+|\d*)(?:[{point}]\d+)?",
            digits,
        )
    ]
    return readings + parts if " " in digits or not readings else readings


def _from_words(words: str) -> float:
    whole, _, decimals = words.partition(" point ")
    total, group = 0.0, 0.0
    for word in re.findall(r"\w+", whole):
        if word == "hundred":
            group = (group or 1) * 100
        elif word in _SCALES:
            total, group = total + (group or 1) * _SCALES[word], 0
        else:
            group += _SMALL.get(word, 0)
    return total + group + float("0." + "".join(str(_SMALL[word]) for word in decimals.split()))

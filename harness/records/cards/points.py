"""Points as people write them."""

import re

from harness.errors import InputError

DIGITS = r"\d{1,6}(?:[.,]\d{1,3})?"  # 3, 0.5 or 0,5
UNIT = r" ?(?:points?|pts?\.?)"

_NOISE_DECIMALS = 6  # Digits beyond these come from floating-point arithmetic.
# A sign, a number, and perhaps what it is out of: -5, .5, 3/4, 2pts.
_TYPED = re.compile(rf"(?P<sign>[-+]?)(?P<digits>{DIGITS}|[.,]\d+)(?:/\d+)?(?:{UNIT})?")


def whole(points: float) -> float:
    """Points without rounding noise, and as an int where they are one."""
    return int(points) if points == int(points) else round(points, _NOISE_DECIMALS)


def value_of(digits: str) -> float:
    """The number that digits spell, with a decimal point or a decimal comma."""
    return whole(float(digits.replace(",", ".")))


def parse_points(text: str) -> float:
    """Points as a person types them: `3`, `−5`, `0,5` or `3/4`."""
    plain = re.sub("[−–—‑]", "-", text).replace(" ", "").strip("*_`()")
    typed = _TYPED.fullmatch(plain)
    if not typed:
        raise InputError(f"{text[:40]!r} is not a number of points; write one like 1 or -5.")
    points = value_of(typed["digits"])
    return -points if typed["sign"] == "-" else points

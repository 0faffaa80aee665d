"""Numbers as a reader sees them. Every count and every rounded mean is written here."""

from decimal import ROUND_HALF_UP, Decimal
from typing import NamedTuple

_MOST_DECIMALS = 3
_NOISE_DECIMALS = 9  # Digits beyond these come from floating-point arithmetic, not from grades.


def counted(count: int, noun: str) -> str:
    """A count with its noun, like `1 sample` or `1,200 samples`."""
    plural = "" if count == 1 else "s"
    return f"{count:,} {noun}{plural}"


def share(count: int, total: int, noun: str) -> str:
    """A count among others, like `3 of 5 answers`. Only points are written like `3 / 5`."""
    return f"{count:,} of {counted(total, noun)}"


def rounded(value: float, decimals: int = 1) -> Decimal:
    """The value as a person would round it, with a half always going away from zero.

    Python rounds the binary fraction, which shows 6.95 as 7.0 but 8.95 as 8.9.
    """
    exact = Decimal(f"{value:.{_NOISE_DECIMALS}f}")
    return exact.quantize(Decimal(10) ** -decimals, ROUND_HALF_UP)


def percent(fraction: float) -> str:
    """A fraction of 1 as a whole percentage, like `49%`."""
    return f"{rounded(100 * fraction, 0)}%"


def figure(points: float, sign: str = "") -> str:
    """A mean or a difference, to one decimal, or to more where that would show it as nothing."""
    return _written(rounded(points, _decimals(0, points)), sign)


def scale(out_of: float) -> str:
    """The most that a card or a suite can get, like `10` or `9.5`."""
    return f"{float(rounded(out_of)):g}"


class Shift(NamedTuple):
    """Two means and their signed difference, as text."""

    before: str
    after: str
    difference: str


def shift(before: float, after: float) -> Shift:
    """The difference is that of the rounded means, so that the three figures add up."""
    decimals = _decimals(before, after)
    old, new = rounded(before, decimals), rounded(after, decimals)
    return Shift(_written(old), _written(new), _written(new - old, "+"))


def _decimals(a: float, b: float) -> int:
    """The fewest decimals that show both that two numbers differ, and by how much."""
    # On a card of one point, 478 right answers of 500 must not read as 1.0.
    is_nearly_one = any(rounded(each) == 1 and rounded(each, 2) < 1 for each in (a, b))
    fewest = 2 if is_nearly_one else 1
    for decimals in range(fewest, _MOST_DECIMALS + 1):
        if rounded(b - a, decimals) and rounded(a, decimals) != rounded(b, decimals):
            return decimals
    return fewest


def _written(number: Decimal, sign: str = "") -> str:
    return f"{number:{sign}}".replace("-", "−") if number else str(abs(number))

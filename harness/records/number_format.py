"""Numbers as a reader sees them. Every count and every rounded mean is written here."""

from decimal import ROUND_HALF_UP, Decimal

_NOISE_DECIMALS = 9  # Digits beyond these come from floating-point arithmetic, not from grades.


def counted(count: int, noun: str) -> str:
    """A count with its noun, like `1 sample` or `1,200 samples`."""
    plural = "" if count == 1 else "s"
    return f"{count:,} {noun}{plural}"


def rounded(value: float, decimals: int = 1) -> Decimal:
    """The value as a person would round it, with a half always going away from zero.

    Python rounds the binary fraction, which shows 6.95 as 7.0 but 8.95 as 8.9.
    """
    exact = Decimal(f"{value:.{_NOISE_DECIMALS}f}")
    return exact.quantize(Decimal(10) ** -decimals, ROUND_HALF_UP)

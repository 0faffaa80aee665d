"""The unit that stands beside a number, and the same amount in another."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

from harness.checks.attribution.vocabulary import english, pattern
from harness.checks.reading.prose import fold

_REACH = 30  # characters
# The last words of a JSON key, as in "length km: 16.1".
_KEY = re.compile(r"(?:[a-z] (?P<last>[a-z]+)|\b(?P<whole>[a-z]{2,})): $")
_UNIT_FIELD = re.compile(r"\nunits?: ")  # the key after "value"


@cache
def _spellings() -> dict[str, str]:
    """By pint's name for a unit, a pattern for the ways to write it."""
    return dict(english().tables["units"])


def unit_at(text: str, start: int, end: int) -> str | None:
    """Pint's name for the unit that follows a number, or that ends its key."""
    after = fold(text[end : end + _REACH].replace("°", " "))
    after = re.sub(r"^ ?(?:-|to) ?[\d.,]+", "", after)  # The unit of "5-7 km" is both ends'.
    after = re.sub(r"^[ -]*(?:deg(?:rees)? )?", "", after)
    key = _KEY.search(text[max(0, start - _REACH) : start].lower())
    field = _UNIT_FIELD.match(after)
    for candidate in (
        after[field.end() if field else 0 :],
        key["last"] or key["whole"] if key else "",
    ):
        for name, spelling in _spellings().items():
            if pattern(spelling).match(candidate):
                return name
    return None


@cache
def _registry() -> Any:
    import pint  # It takes half a second, and most answers convert nothing.

    return pint.UnitRegistry()


def conversions(measures: Sequence[tuple[float, str | None]], unit: str) -> Iterator[float]:
    """Each measure in `unit`, where it is of the same kind."""
    # Tools often leave out a metric unit, as in "temperature: 18".
    unstated = english().get("figures.unstated_units").get(unit)
    for size, its_unit in measures:
        source = its_unit or unstated
        if source and source != unit:
            amount = _registry().Quantity(size, source)
            if amount.is_compatible_with(unit):
                yield float(amount.to(unit).magnitude)

"""The unit that stands beside a number, and the same amount in another."""

import re
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from typing import Any

from harness.checks.sources.vocabulary import english, pattern
from harness.text.plain import fold

_REACH = 30  # characters
_MOST_WORDS = 3  # as in "miles per hour"
# The last words of a JSON key, as in "length km: 16.1".
_KEY = re.compile(r"(?:[a-z] (?P<last>[a-z]+)|\b(?P<whole>[a-z]{2,})): $")
_UNIT_FIELD = re.compile(r"\nunits?: ")  # the key after "value"


def unit_at(text: str, start: int, end: int) -> str | None:
    """Pint's name for the unit that follows a number, or that ends its key."""
    after = fold(text[end : end + _REACH].replace("°", " "))
    after = re.sub(r"^ ?(?:-|to) ?[\d.,]+", "", after)  # The unit of "5-7 km" is both ends'.
    after = re.sub(r"^[ -]*(?:deg(?:rees)? )?", "", after)
    key = _KEY.search(text[max(0, start - _REACH) : start].lower())
    field = _UNIT_FIELD.match(after)
    following = after[field.end() if field else 0 :].split(" ")[:_MOST_WORDS]
    in_key = key["last"] or key["whole"] if key else ""
    return _unit_that_opens(" ".join(following)) or _unit_that_opens(in_key)


@lru_cache(maxsize=1024)
def _unit_that_opens(words: str) -> str | None:
    spellings: dict[str, str] = english().tables["units"]
    spelled = (name for name, spelling in spellings.items() if pattern(spelling).match(words))
    return next(spelled, None)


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
        if source and source != unit and (scale := _scale(source, unit)):
            zero, step = scale
            yield zero + size * step


@cache
def _scale(source: str, unit: str) -> tuple[float, float] | None:
    """What 0 of one unit is in another, and what each 1 more adds. None if they do not convert."""
    zero, one = (_registry().Quantity(size, source) for size in (0, 1))
    if not one.is_compatible_with(unit):
        return None
    at_zero = float(zero.to(unit).magnitude)
    return at_zero, float(one.to(unit).magnitude) - at_zero

"""Putting a case's values into a check's arguments, after the check has been parsed.

Before parsing, each `{{name}}` is swapped for a plain word, so no value is ever read as code.
"""

import inspect
import re
from dataclasses import dataclass
from typing import Any

from harness.checks.finding import Check
from harness.errors import InputError
from harness.records.cards.placeholders import PLACEHOLDER, Case, by_column, column, parsed
from harness.records.json_text import as_text

SLOT = re.compile(r"__column_(?P<name>[0-9a-f]+)__")  # The name is in hexadecimal.
_GROUPED_NUMBER = re.compile(r"-?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?")
_DECIMAL_COMMA = re.compile(r"-?\d+,\d+")


class BadValue(InputError):
    """A check cannot run with the values of one case."""


@dataclass(frozen=True)
class Bare:
    """A placeholder that stands outside quotation marks."""

    slot: str


def with_slots(source: str, case: Case) -> str:
    """A code span with a word in place of each placeholder that the case has a value for."""
    values = by_column(case)

    def slot(found: re.Match[str]) -> str:
        name = column(found["name"])
        return f"__column_{name.encode().hex()}__" if name in values else found[0]

    return PLACEHOLDER.sub(slot, source)


def with_values(
    function: Check, given: list[Any], named: dict[str, Any], case: Case
) -> tuple[list[Any], dict[str, Any]]:
    """A check's arguments, with each value in the form that its parameter takes."""
    signature, values = inspect.signature(function), by_column(case)
    try:
        bound = signature.bind(None, *given, **named)
    except TypeError:
        return given, named  # Validation says what is wrong.
    for name, argument in list(bound.arguments.items())[1:]:
        bound.arguments[name] = _filled(argument, signature.parameters[name], values)
    return list(bound.args[1:]), bound.kwargs


def _filled(argument: Any, parameter: inspect.Parameter, values: dict[str, Any]) -> Any:
    def value_of(slot: re.Match[str]) -> Any:
        return values[bytes.fromhex(slot["name"]).decode()]

    def fill(part: Any) -> Any:
        match part:
            case tuple():  # Among several texts to look for, an empty cell is no text.
                return tuple(item for item in map(fill, part) if item != "") or ("",) * len(part)
            case list():
                return list(map(fill, part))
            case dict():
                return {fill(key): fill(item) for key, item in part.items()}
            case Bare(slot) if found := SLOT.fullmatch(slot):
                value = value_of(found)
                return _as_texts(value) if takes_text else _as_data(value)
            case str() if takes_number and (found := SLOT.fullmatch(part)):
                return _as_data(value_of(found))
            case str() if parameter.name == "pattern":
                return SLOT.sub(lambda found: re.escape(as_text(value_of(found))), part)
            case str():
                return SLOT.sub(lambda found: as_text(value_of(found)), part)
        return part

    is_annotated = parameter.annotation is not parameter.empty
    types = set(re.findall(r"\w+", str(parameter.annotation if is_annotated else "")))
    types = types or {type(parameter.default).__name__}
    takes_text = "str" in types and "dict" not in types
    takes_number = "str" not in types and not types.isdisjoint({"int", "float"})
    return fill(argument)


def _as_texts(value: Any) -> Any:
    return list(map(as_text, value)) if isinstance(value, list) else as_text(value)


def _as_data(value: Any) -> Any:
    """A cell as the number or other JSON that it spells, in a spreadsheet's ways too."""
    if not isinstance(value, str):
        return value
    if _GROUPED_NUMBER.fullmatch(value):
        return parsed(value.replace(",", ""))
    if _DECIMAL_COMMA.fullmatch(value):
        return parsed(value.replace(",", "."))
    return parsed(value.lower() if value.lower() in ("true", "false") else value)

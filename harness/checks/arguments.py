"""The arguments that a card gives a check, validated before any sample is asked or graded."""

import inspect
import typing
from collections.abc import Callable, Iterator, Mapping, Sequence
from types import NoneType, UnionType
from typing import Any, NamedTuple

from harness.checks.finding import Check
from harness.errors import InputError

_LARGEST_NUMBER = 1e300  # Sums and products of larger ones overflow.


class Rule(NamedTuple):
    """What an argument must be: a test of a value, and the same in words."""

    accepts: Callable[[Any], bool]
    wanted: str


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and bool(value.strip())


def _is_texts(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return bool(value) and all(map(_is_texts, value))
    return _is_text(value)


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < _LARGEST_NUMBER


def _whole_number(least: int) -> Rule:
    return Rule(
        lambda value: type(value) is int and value >= least, f"a whole number from {least} up"
    )


def _one_of(choices: Sequence[Any]) -> Rule:
    shown = [f'"{choice}"' if isinstance(choice, str) else str(choice) for choice in choices]
    return Rule(lambda value: value in choices, " or ".join(shown))


_TEXT = Rule(_is_text, "text in quotes")
_TEXTS = Rule(_is_texts, 'text in quotes, or a list like ["one", "two"]')
_NUMBER = Rule(_is_number, "a number")

# In our own checks, these names have one meaning, and so one rule, wherever they appear.
_RULES_BY_NAME = {
    "texts": _TEXTS,
    "tool": _TEXTS,
    "tools": _TEXTS,
    "pattern": _TEXT,
    "field": _TEXT,
    "tolerance": Rule(lambda value: _is_number(value) and value >= 0, "a number from 0 up"),
    "min": _whole_number(0),
    "max": _whole_number(0),
    "turn": _whole_number(1),
    "where": _one_of(("answer", "thinking", "both")),
}
_RULES_BY_TYPE: dict[Any, Rule] = {
    str: Rule(lambda value: isinstance(value, str), "text in quotes"),
    bool: Rule(lambda value: type(value) is bool, "True or False"),
    int: Rule(lambda value: type(value) is int, "a whole number"),
    float: _NUMBER,
    list: Rule(lambda value: isinstance(value, list), 'a list, like ["one", "two"]'),
    dict: Rule(lambda value: isinstance(value, dict), 'a dict, like {"key": "value"}'),
    NoneType: Rule(lambda value: value is None, "None"),
}


def validate(
    name: str, function: Check, given: Sequence[Any], named: Mapping[str, Any], *, crashed: bool
) -> None:
    """Refuse arguments that a check cannot use.

    Our own checks always apply their rules. A user's annotations may be loose, as when `int`
    stands for any number, so they count against an argument only if the check fails on it.

    Args:
        name: The check's name on the card.
        function: The check.
        given: The card's arguments by position.
        named: The card's arguments by name.
        crashed: Whether a trial of the check failed as if on a value of the wrong type.
    """
    signature = inspect.signature(function)
    try:
        arguments = signature.bind(None, *given, **named).arguments
    except TypeError as error:
        takes = ", ".join(list(signature.parameters)[1:]) or "no arguments"
        raise InputError(f"{name}: {error}; it takes {takes}.") from None

    ours = str(getattr(function, "__module__", "")).startswith("harness.")
    if not (ours or crashed):
        return
    for parameter, value in _values(signature, arguments):
        rule = _RULES_BY_NAME.get(parameter.name) if ours else None
        rule = rule or _rule_of_type(_declared_type(function, parameter))
        if rule and value is not parameter.default and not rule.accepts(value):
            raise InputError(f"in {name}(), {parameter.name} must be {rule.wanted}.")
    if ours and "min" in arguments:
        within(arguments["min"], arguments.get("max"))


def flat(value: Any) -> list[str]:
    """The texts in an argument that is one text, or lists of them."""
    if isinstance(value, str):
        return [value]
    return [text for item in value for text in flat(item)]


def within(low: int, high: int | None) -> range:
    """The counts that a check's `min` and `max` allow."""
    if high is None:
        return range(low, 2**63)
    if high < low:
        raise InputError(f"max={high} is below min={low}; lower min or raise max.")
    return range(low, high + 1)


def _values(
    signature: inspect.Signature, arguments: Mapping[str, Any]
) -> Iterator[tuple[inspect.Parameter, Any]]:
    """Each value from the card, beside the parameter that takes it."""
    _sample, *from_card = arguments.items()
    for name, value in from_card:
        parameter = signature.parameters[name]
        if parameter.kind is parameter.VAR_POSITIONAL:
            yield from ((parameter, item) for item in value)
        elif parameter.kind is parameter.VAR_KEYWORD:
            yield from ((parameter, item) for item in value.values())
        else:
            yield parameter, value


def _declared_type(function: Check, parameter: inspect.Parameter) -> Any:
    """A parameter's annotation, or else the type of its default. `Any` where neither tells."""
    if parameter.annotation is parameter.empty:
        has_default = parameter.default is not parameter.empty and parameter.default is not None
        return type(parameter.default) if has_default else Any
    if not isinstance(parameter.annotation, str):
        return parameter.annotation
    try:
        return typing.get_type_hints(function)[parameter.name]
    except Exception:  # An annotation in quotes may be any words at all.
        return Any


def _rule_of_type(declared: Any) -> Rule | None:
    """The rule that a type implies, if it is one that a card can write."""
    origin = typing.get_origin(declared) or declared
    if origin is typing.Literal:
        return _one_of(typing.get_args(declared))
    if origin in (typing.Union, UnionType):
        members = typing.get_args(declared)
        rules = [rule for member in members if (rule := _rule_of_type(member))]
        if len(rules) < len(members):
            return None
        wanted = ", or ".join(rule.wanted for rule in rules)
        return Rule(lambda value: any(rule.accepts(value) for rule in rules), wanted)
    return _RULES_BY_TYPE.get(origin) if isinstance(origin, type) else None

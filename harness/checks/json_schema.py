"""A card's JSON schema, applied with no network and within a time limit."""

import json
import time
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

from jsonschema import Draft202012Validator, ValidationError, validators
from jsonschema.exceptions import best_match
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from harness.checks.patterns import TIME_LIMIT, compiled
from harness.errors import InputError

_LONGEST_NAME = 60  # characters of a value or a path, in a reason
_LONGEST_CAUSE = 120  # characters of why a schema is refused
_LONGEST_MESSAGE = 160  # characters from the end of a message, which starts with the whole value


def fault_finder(schema: dict[str, Any]) -> Callable[[Any], str | None]:
    """A function that says how a value breaks the schema, if it does."""
    try:
        return _fault_finder(json.dumps(schema))
    except (ValidationError, Unresolvable, TypeError, ValueError) as error:
        cause = str(error).partition("\n")[0][:_LONGEST_CAUSE]
        raise InputError(f"this is not a JSON schema that stands alone ({cause}).") from None


@cache
def _fault_finder(source: str) -> Callable[[Any], str | None]:
    """The schema comes as text, because a dict cannot be the key of a cache."""
    schema = json.loads(source)
    base: Any = validators.validator_for(schema, Draft202012Validator)
    base(base.META_SCHEMA).validate(schema)
    schema.pop("$schema", None)  # It would make a reference to the root switch validators.
    _vet(schema, Registry().resolver_with_root(DRAFT202012.create_resource(schema)))
    deadline = 0.0

    def timed(keyword: Callable[..., Any]) -> Callable[..., Any]:
        def apply(*arguments: Any) -> Any:
            if time.thread_time() > deadline:
                raise TimeoutError
            return keyword(*arguments)

        return apply

    rules = {**base.VALIDATORS, "pattern": _pattern_keyword}
    keywords = {name: timed(rule) for name, rule in rules.items()}
    extend: Callable[..., Any] = validators.extend
    validator = extend(base, keywords)(schema, registry=Registry())

    def fault(value: Any) -> str | None:
        nonlocal deadline
        deadline = time.thread_time() + TIME_LIMIT
        error = best_match(validator.iter_errors(value))
        if error is None:
            return None
        return f"at {error.json_path[:_LONGEST_NAME]}, {error.message[-_LONGEST_MESSAGE:]}"

    return fault


def _pattern_keyword(
    _validator: Any, pattern: str, value: Any, _schema: Any
) -> Iterator[ValidationError]:
    """The schema keyword `pattern`, with the time limit that the library's own lacks."""
    expression = compiled(pattern, case=True)
    if isinstance(value, str) and not expression.search(value, timeout=TIME_LIMIT):
        yield ValidationError(f"{value[:_LONGEST_NAME]!r} does not match {pattern!r}")


def _vet(node: Any, resolver: Any) -> None:
    """Refuse now what would fail, or escape the time limit, only on some answers."""
    for key, value in node.items() if isinstance(node, dict) else enumerate(node):
        if key in ("patternProperties", "$schema"):
            raise InputError(f"{key} cannot stand here; use propertyNames, and one $schema.")
        if isinstance(value, dict | list):
            _vet(value, resolver)
        elif key in ("$ref", "$dynamicRef"):
            resolver.lookup(value)
        elif key == "pattern" and isinstance(value, str):
            compiled(value, case=True)

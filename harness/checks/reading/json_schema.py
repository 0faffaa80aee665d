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

from harness.checks.reading.matching import TIME_LIMIT, compiled
from harness.errors import InputError


def fault_finder(schema: dict[str, Any]) -> Callable[[Any], str | None]:
    """A function that says how a value breaks the schema, if it does."""
    try:
        return _fault_finder(json.dumps(schema))
    except (ValidationError, Unresolvable, TypeError, ValueError) as error:
        cause = str(error).partition("\n")[0][:120]
        raise InputError(f"this is not a JSON schema that stands alone ({cause}).") from None


@cache
def _fault_finder(source: str) -> Callable[[Any], str | None]:
    schema = json.loads(source)
    base: Any = validators.validator_for(schema, Draft202012Validator)
    base(base.META_SCHEMA).validate(schema)
    schema.pop("$schema", None)  # It would make a reference to the root switch validators.
    _vet(schema, Registry().resolver_with_root(DRAFT202012.create_resource(schema)))
    deadline = 0.0

    def pattern(_: Any, source: str, value: Any, __: Any) -> Iterator[ValidationError]:
        if isinstance(value, str) and not compiled(source, True).search(value, timeout=TIME_LIMIT):
            yield ValidationError(f"{value[:60]!r} does not match {source!r}")

    def timed(keyword: Callable[..., Any]) -> Callable[..., Any]:
        def apply(*arguments: Any) -> Any:
            if time.thread_time() > deadline:
                raise TimeoutError
            return keyword(*arguments)

        return apply

    keywords = {name: timed(rule) for name, rule in {**base.VALIDATORS, "pattern": pattern}.items()}
    extend: Callable[..., Any] = validators.extend
    validator = extend(base, keywords)(schema, registry=Registry())

    def fault(value: Any) -> str | None:
        nonlocal deadline
        deadline = time.thread_time() + TIME_LIMIT
        error = best_match(validator.iter_errors(value))
        return f"at {error.json_path[:60]}, {error.message[-160:]}" if error else None

    return fault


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
            compiled(value, True)

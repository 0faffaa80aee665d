"""Typed records for JSON that a person or another program wrote."""

import re
from datetime import datetime
from functools import cache
from typing import Any, TypeVar, get_args

import msgspec

from harness.errors import InputError
from harness.records.json_text import as_text
from harness.records.times import parse_time

T = TypeVar("T")
Object = dict[str, Any]


class Record(msgspec.Struct, kw_only=True):
    """A JSON object. To read another key, add a field to its subclass.

    Unknown keys are ignored, null counts as missing, and `askedAt` or `Asked At` is read as
    `asked_at`. A field that is itself a record needs no default: a missing one is empty.
    """

    given: Any = None  # the whole object, with its nulls and unknown keys


class Part(Record):
    text: str = ""


Text = str | list[Part]  # OpenAI's API gives text whole, or in parts.


def decode(value: Any, kind: type[T]) -> T:
    """Parsed JSON as a record, or a list of them. A value of the wrong type is refused."""
    try:
        return msgspec.convert(_tidied(value, kind), kind)
    except ValueError as error:  # Half a surrogate pair in the wrong place is no ValidationError.
        problem = str(error).replace(" - at `$.", " in `").replace("Expected", "expected")
        raise InputError(f"{problem}; fix that value, or remove the record.") from None


def _tidied(value: Any, kind: Any) -> Any:
    """The value with the keys that `kind` expects. What is not a record stays as it is."""
    fields = _fields(kind)
    if fields and isinstance(value, list):
        return [_tidied(item, kind) for item in value]
    if value is None and _is_record(kind):
        value = {}
    if not fields or not isinstance(value, dict):
        return value
    names = {_bare(field.name): field.encode_name for field in fields}
    given = {names.get(_bare(key), key): item for key, item in value.items()} | value
    known = {each.encode_name: _tidied(given.get(each.encode_name), each.type) for each in fields}
    return {key: item for key, item in known.items() if item is not None} | {"given": given}


@cache
def _fields(kind: Any) -> tuple[msgspec.structs.FieldInfo, ...]:
    """The fields of the record in a type like `list[Part] | None`, if there is one."""
    if _is_record(kind):
        return msgspec.structs.fields(kind)
    return next(filter(None, map(_fields, get_args(kind))), ())


def _is_record(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, Record)


@cache
def _bare(key: str) -> str:
    return re.sub(r"[\s_-]", "", key.lower())


def joined(text: Text) -> str:
    return text if isinstance(text, str) else "".join(part.text for part in text)


def as_time(value: Any) -> datetime | None:
    """An instant that is given as text or as Unix time."""
    return None if value in (None, "") else parse_time(as_text(value))


def as_count(*values: Any) -> int | None:
    """The first whole number. A count of another type is unknown, and no reason to refuse."""
    return next((value for value in values if type(value) is int), None)

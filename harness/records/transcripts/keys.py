"""The `key: value` lines under a set-up's or a sample's marker, read and written.

A value is JSON, except that plain text needs no quotes.
"""

import json
from datetime import datetime
from types import NoneType
from typing import Any

from harness.errors import InputError
from harness.records.files import as_bytes
from harness.records.json_values import quoted
from harness.records.times import parse_time, stamp, zone
from harness.records.transcripts.sample import Setup

# Each key, in the order of writing, with the types that its JSON may have. A list holds text.
KeyTypes = dict[str, tuple[type, ...]]

SAMPLE_KEYS: KeyTypes = {
    "model": (str, NoneType),
    "recorded_at": (str, NoneType),
    "seconds": (int, float, NoneType),
    "prompt_tokens": (int, NoneType),
    "completion_tokens": (int, NoneType),
    "finish_reason": (str, NoneType),
    "timezone": (str, NoneType),
    "tools": (list, NoneType),
    "shows_calls": (bool,),
    "flags": (list,),
    "error": (str, NoneType),
    "replaces": (str, NoneType),
    "chosen": (dict, NoneType),
}
SETUP_KEYS: KeyTypes = {
    "backend": (str,),
    "server": (str,),
    "base_url": (str,),
    "model": (str,),
    "sampler": (dict,),
    "timezone": (str,),
    "system": (str, NoneType),
    "system_origin": (str,),
    "tools": (list, NoneType),
    "at": (list,),
    "fail_tools": (list,),
    "note": (str,),
    "cards": (list,),
    "samples": (int,),
    "example": (bool,),
    "trial": (str,),
    "varied": (dict,),
    "variants": (dict,),
}


def implies_example(note: str) -> bool:
    """Whether a set-up with no `example` key is an example. Released files say so in the note."""
    return note.startswith("Example")


def inherited_keys(setup: Setup) -> dict[str, Any]:
    """What a sample takes from the set-up above it, unless it has the key itself."""
    return {"timezone": setup.timezone or None, "tools": setup.tools}


def format_key(key: str, value: Any) -> str:
    """One line. Text goes without quotes where it would be read back the same."""
    if isinstance(value, datetime):
        value = stamp(value)
    plain = isinstance(value, str) and value.isprintable() and value == value.strip()
    if plain and value and not _is_json(value):
        return f"{key}: {value}"
    return f"{key}: {quoted(value)}"


def read_keys(body: str, types: KeyTypes) -> dict[str, Any]:
    """The known keys in some lines. Others are passed over, as a later version may add some."""
    found: dict[str, Any] = {}
    for line in body.split("\n"):
        key, _, written = line.partition(":")
        key = key.strip().lower()
        if key in types:
            value = _read_value(key, written.strip(), types[key])
            found[key] = value if key == "system" else as_label(value)
    if found.get("timezone"):
        found["timezone"] = zone(found["timezone"]).key
    if found.get("recorded_at"):
        found["recorded_at"] = parse_time(found["recorded_at"])
    return found


def as_label(value: Any) -> Any:
    """A value with half surrogate pairs spelt out, as no table, chart or notebook can hold one."""
    if isinstance(value, tuple):
        return tuple(as_label(item) for item in value)
    return as_bytes(value).decode() if isinstance(value, str) else value


def _is_json(written: str) -> bool:
    """Whether the value of a key that takes text is written as JSON."""
    return written == "null" or written.startswith('"')


def _read_value(key: str, written: str, types: tuple[type, ...]) -> Any:
    if str in types and not _is_json(written):
        return written
    try:
        value = json.loads(written)
    except (ValueError, RecursionError):
        raise _unreadable(key) from None
    if not isinstance(value, types):
        raise _unreadable(key)
    if not isinstance(value, list):
        return value
    if not all(isinstance(item, str) for item in value):
        raise _unreadable(key)
    return tuple(value)


def _unreadable(key: str) -> InputError:
    return InputError(f"the {key} below this line cannot be read; restore its value.")

"""The `key: value` lines under a set-up's or a sample's marker, read and written.

A value is JSON, except that plain text needs no quotes.
"""

import json
from datetime import datetime
from typing import Any

import msgspec

from harness.errors import InputError
from harness.records.files import as_bytes
from harness.records.json_text import quoted
from harness.records.times import parse_time, stamp, zone
from harness.records.transcripts.sample import Setup

KeyTypes = dict[str, Any]  # each key, in the order of writing, with the type of its JSON
_Texts = tuple[str, ...]

SAMPLE_KEYS: KeyTypes = {
    "model": str | None,
    "recorded_at": str | None,
    "seconds": int | float | None,
    "prompt_tokens": int | None,
    "completion_tokens": int | None,
    "finish_reason": str | None,
    "timezone": str | None,
    "tools": _Texts | None,
    "shows_calls": bool,
    "shows_sources": bool,
    "flags": _Texts,
    "error": str | None,
    "replaces": str | None,
    "chosen": dict | None,
    "case": dict | None,
    "attachments": dict[str, str],
    "tool_digests": dict[str, str],
}
SETUP_KEYS: KeyTypes = {
    "backend": str,
    "server": str,
    "base_url": str,
    "model": str,
    "sampler": dict,
    "timezone": str,
    "system": str | None,
    "system_origin": str,
    "tools": _Texts | None,
    "at": _Texts,
    "fail_tools": _Texts,
    "note": str,
    "cards": _Texts,
    "samples": int,
    "default_samples": bool,
    "example": bool,
    "trial": str,
    "varied": dict,
    "variants": dict,
}


def implies_example(note: str) -> bool:
    """Whether a set-up with no `example` key is an example. Released files say so in the note."""
    return note.startswith("Example")


def implies_sources(setup: Setup, tools: _Texts | None) -> bool:
    """Whether a sample with no `shows_sources` key shows them.

    Earlier releases dropped what Open WebUI retrieved. An imported chat never lists its tools.
    """
    may_be_a_chat = setup.backend == "import" and tools is None
    return setup.backend != "openwebui" and not may_be_a_chat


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


def _read_value(key: str, written: str, kind: Any) -> Any:
    if kind in (str, str | None) and not _is_json(written):
        return written
    try:
        return msgspec.convert(json.loads(written), kind)
    except (ValueError, RecursionError):
        raise InputError(f"the {key} below this line cannot be read; restore its value.") from None

"""A sample as one JSON object, the form that JSON Lines files hold."""

import re
from datetime import timedelta, timezone
from typing import Any

from harness.errors import InputError
from harness.records.json_values import as_text, count_of, get, objects, text_of, time_of
from harness.records.times import parse_time, zone
from harness.records.transcripts.sample import Sample, Step, ToolCall, Turn

_SHAPE = '{"user": "the question", "steps": [{"content": "the answer"}]}'
_NO_OFFSET = "its asked_at has no Z or offset, and was read as UTC"
_KEYS = ("asked_at", "tool_calls", "finish_reason", "prompt_tokens", "completion_tokens")
_LONGEST_ID = 200
_SPELLINGS = {key.replace("_", ""): key for key in _KEYS}


def parse_sample(record: dict[str, Any]) -> Sample:
    """The sample in one record. Its id is empty where the record has none."""
    record = _plain_keys(record)
    parts = [_plain_keys(part) for part in objects(record, "turns")] or [record]
    error = as_text(record["error"]) if record.get("error") else None
    turns = tuple(_turn(part, failed=bool(error)) for part in parts)
    steps = [_plain_keys(step) for part in parts for step in objects(part, "steps")]
    if not error and not turns[-1].steps:
        error = "the file holds no reply to the question"
    tools = None
    if record.get("tools") is not None:
        tools = tuple(_tool_name(tool) for tool in get(record, "tools", list))
    place = get(record, "timezone", str).strip()
    return Sample(
        id=_id(record.get("id")),
        turns=turns,
        system=None if record.get("system") is None else text_of(record, "system"),
        tools=tools,
        timezone=zone(place).key if place else None,
        shows_calls=tools is not None or any("tool_calls" in step for step in steps),
        model=get(record, "model", str) or None,
        prompt_tokens=count_of(record, "prompt_tokens"),
        completion_tokens=count_of(record, "completion_tokens"),
        finish_reason=get(record, "finish_reason", str) or None,
        flags=(_NO_OFFSET,) if any(map(_lacks_offset, parts)) else (),
        error=error,
    )


def _plain_keys(record: dict[str, Any]) -> dict[str, Any]:
    """The record with askedAt, Asked At and asked-at all spelled asked_at."""
    bare = {re.sub(r"[\s_-]", "", key.lower()): value for key, value in record.items()}
    return {_SPELLINGS.get(key, key): value for key, value in bare.items()} | record


def _lacks_offset(record: dict[str, Any]) -> bool:
    """A time lacks one if it would be another instant in another zone."""
    moment = time_of(record, "asked_at")
    elsewhere = timezone(timedelta(hours=1))
    return bool(moment) and moment != parse_time(as_text(record["asked_at"]), elsewhere)


def _id(value: Any) -> str:
    name = "" if value is None else as_text(value).strip()
    if isinstance(value, dict | list) or len(name) > _LONGEST_ID or not name.isprintable():
        problem = f'"id" must be a name of up to {_LONGEST_ID} characters, on one line'
        raise InputError(f"{problem}; shorten it.")
    return name


def _turn(record: dict[str, Any], failed: bool) -> Turn:
    required = ("user",) if failed else ("user", "steps")
    for key in required:
        if record.get(key) is None:
            raise InputError(f'this record has no "{key}"; write each sample like {_SHAPE}.')
    steps = tuple(_step(_plain_keys(step)) for step in objects(record, "steps"))
    return Turn(text_of(record, "user"), time_of(record, "asked_at"), steps)


def _step(step: dict[str, Any]) -> Step:
    if step and not step.keys() & {"content", "reasoning", "tool_calls"}:
        raise InputError(f'a step has no "content"; write each sample like {_SHAPE}.')
    calls = tuple(_call(_plain_keys(call)) for call in objects(step, "tool_calls"))
    return Step(text_of(step, "reasoning"), text_of(step, "content"), calls)


def _call(call: dict[str, Any]) -> ToolCall:
    arguments = (get(call, "function", dict) or call).get("arguments")
    result = None if call.get("result") is None else as_text(call["result"])
    return ToolCall(_tool_name(call), as_text(arguments or {}), result)


def _tool_name(tool: Any) -> str:
    """A tool's name, given bare or in an OpenAI-style object."""
    name = tool
    if isinstance(tool, dict):
        name = (get(tool, "function", dict) or tool).get("name")
    if not isinstance(name, str) or not name.strip():
        raise InputError('a tool has no "name"; give it one, like "get_current_timestamp".')
    return name.strip()

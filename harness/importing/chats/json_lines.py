"""A sample as one JSON object, the form that JSON Lines files hold."""

from datetime import timedelta, timezone
from typing import Annotated, Any

from msgspec import Meta

from harness.errors import InputError
from harness.records.json_records import Object, Record, Text, as_count, as_time, decode, joined
from harness.records.json_text import as_text
from harness.records.times import parse_time, zone
from harness.records.transcripts.sample import Sample, Source, Step, ToolCall, Turn

_SHAPE = '{"user": "the question", "steps": [{"content": "the answer"}]}'
_NO_OFFSET = "its asked_at has no Z or offset, and was read as UTC"
_LONGEST_ID = 200


class _Tool(Record):
    """A tool, or a call of one."""

    name: Any = None
    arguments: Any = None
    result: Any = None
    function: Object = {}  # OpenAI's form has the name and the arguments in here.


class _Step(Record):
    reasoning: Text = ""
    content: Text = ""
    tool_calls: list[_Tool] = []


class _Context(Record):
    """A retrieved passage."""

    text: str = ""
    content: str = ""
    page_content: str = ""  # LangChain's name, which has the `source` in its `metadata`
    metadata: Object = {}
    url: str = ""
    source: Any = None
    name: str = ""
    title: str = ""
    number: Annotated[int, Meta(ge=0, lt=10**9)] | None = None


class _Turn(Record):
    user: Text | None = None
    asked_at: Any = None
    steps: list[_Step] | None = None
    retrieved_contexts: list[str | _Context] = []


class _Sample(Record):
    """A sample with no `turns` is its own only turn."""

    id: Any = None
    turns: list[_Turn] = []
    retrieved_contexts: list[str | _Context] = []  # Beside `turns`, they are the last turn's.
    system: Text | None = None
    tools: list[str | _Tool] | None = None
    timezone: str = ""
    model: str = ""
    prompt_tokens: Any = None
    completion_tokens: Any = None
    finish_reason: str = ""
    error: Any = None


def parse_sample(value: Object) -> Sample:
    """The sample in one record. Its id is empty where the record has none."""
    record = decode(value, _Sample)
    parts = record.turns or [decode(value, _Turn)]
    parts[-1].retrieved_contexts = parts[-1].retrieved_contexts or record.retrieved_contexts
    error = as_text(record.error) if record.error else None
    turns = tuple(_turn(part, failed=bool(error)) for part in parts)
    if not error and not turns[-1].steps:
        error = "the file holds no reply to the question"
    tools = None if record.tools is None else tuple(map(_tool_name, record.tools))
    lists_calls = any("tool_calls" in step.given for part in parts for step in part.steps or ())
    place = record.timezone.strip()
    return Sample(
        id=_id(record.id),
        turns=turns,
        system=None if record.system is None else joined(record.system),
        tools=tools,
        timezone=zone(place).key if place else None,
        shows_calls=tools is not None or lists_calls,
        model=record.model or None,
        prompt_tokens=as_count(record.prompt_tokens),
        completion_tokens=as_count(record.completion_tokens),
        finish_reason=record.finish_reason or None,
        flags=(_NO_OFFSET,) if any(_lacks_offset(part.asked_at) for part in parts) else (),
        error=error,
    )


def _lacks_offset(time: Any) -> bool:
    """A time lacks one if it would be another instant in another zone."""
    elsewhere = timezone(timedelta(hours=1))
    return bool(time) and as_time(time) != parse_time(as_text(time), elsewhere)


def _id(value: Any) -> str:
    name = "" if value is None else as_text(value).strip()
    if isinstance(value, dict | list) or len(name) > _LONGEST_ID or not name.isprintable():
        problem = f'"id" must be a name of up to {_LONGEST_ID} characters, on one line'
        raise InputError(f"{problem}; shorten it.")
    return name


def _turn(turn: _Turn, failed: bool) -> Turn:
    if turn.user is None or (turn.steps is None and not failed):
        key = "user" if turn.user is None else "steps"
        raise InputError(f'this record has no "{key}"; write each sample like {_SHAPE}.')
    steps = tuple(map(_step, turn.steps or ()))
    sources = tuple(map(_source, turn.retrieved_contexts))
    return Turn(joined(turn.user), as_time(turn.asked_at), steps, sources)


def _source(context: str | _Context) -> Source:
    if isinstance(context, str):
        return Source("", context or None)
    place = context.url or context.source or context.metadata.get("source")
    text = context.text or context.content or context.page_content
    return Source(as_text(place or context.name or context.title), text or None, context.number)


def _step(step: _Step) -> Step:
    if step.given and not step.given.keys() & {"content", "reasoning", "tool_calls"}:
        raise InputError(f'a step has no "content"; write each sample like {_SHAPE}.')
    return Step(joined(step.reasoning), joined(step.content), tuple(map(_call, step.tool_calls)))


def _call(call: _Tool) -> ToolCall:
    arguments = call.function.get("arguments") if call.function else call.arguments
    result = None if call.result is None else as_text(call.result)
    return ToolCall(_tool_name(call), as_text(arguments or {}), result)


def _tool_name(tool: str | _Tool) -> str:
    name = tool if isinstance(tool, str) else tool.function.get("name", tool.name)
    if not isinstance(name, str) or not name.strip():
        raise InputError('a tool has no "name"; give it one, like "get_current_timestamp".')
    return name.strip()

"""One assistant message as Open WebUI stores it, in a live chat or an export."""

import html
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from harness.records.json_values import as_text, count_of, get, objects, text_of
from harness.records.transcripts.sample import Step, ToolCall

Item = dict[str, Any]

# A model's own <details> has no such type. An open block runs to the next one, or the end.
_OPENING = r'<details\s+type="(reasoning|tool_calls|code_interpreter)"([^>]*+)>'
_BLOCK = re.compile(rf"{_OPENING}(?:\s*+<summary>[^<]*+</summary>)?(.*?)(?:</details>|\Z)", re.S)
_ATTRIBUTE = re.compile(r'\s(\w++)="([^"]*+)"')
_KNOWN = ("reasoning", "message", "function_call", "function_call_output")
_AWAITS_PERSON = ("pending", "queued", "requires_approval")


@dataclass(frozen=True)
class StoredReply:
    steps: tuple[Step, ...]
    shows_calls: bool
    flags: tuple[str, ...]
    error: str | None  # the server's fault, never the model's
    cut_short: bool  # by the model's own doing, such as a loop
    prompt_tokens: int | None
    completion_tokens: int | None


def read_reply(message: Item) -> StoredReply:
    output = objects(message, "output")
    # 0.10 leaves `content` empty, and later versions join every step's text in it.
    items = output or list(_from_content(message))
    steps = (*_chosen_beforehand(message), *_steps(items))
    error, why_cut = _ending(message, items, steps[-1])
    flags = [why_cut] if why_cut else []
    if "originalContent" in message:
        flags.append("a person or a filter edited this reply in Open WebUI")
    unknown = {get(item, "type", str) for item in items}.difference(_KNOWN)
    flags += [f"its part {kind} was not read" for kind in sorted(unknown)]
    usage = get(message, "usage", dict)
    return StoredReply(
        steps=steps,
        shows_calls=not unknown and (bool(output) or any(step.tool_calls for step in steps)),
        flags=tuple(flags),
        error=error,
        cut_short=bool(why_cut),
        prompt_tokens=count_of(usage, "input_tokens", "prompt_tokens"),
        completion_tokens=count_of(usage, "output_tokens", "completion_tokens"),
    )


def _ending(message: Item, items: list[Item], last: Step) -> tuple[str | None, str | None]:
    """The server's fault that ended the turn, or else how the model came not to finish it."""
    if error := message.get("error"):
        for key in ("content", "error", "message", "detail"):
            error = error.get(key) or error if isinstance(error, dict) else error
        said = " ".join(as_text(message.get("content") if error is True else error).split())
        if said.startswith("Tool-call limit reached"):
            return None, "it kept calling tools until Open WebUI stopped it"
        return f"Open WebUI reported: {said[:300]}", None
    if items and items[-1].get("status") in _AWAITS_PERSON:
        return None, "it ended on a tool call that waits for a person"
    if message.get("done") is False or (items and items[-1].get("status") == "incomplete"):
        return "the reply was stopped before its end", None
    if last.tool_calls:
        return "Open WebUI did not run the tool that the model called", None
    return None, None


def _steps(items: list[Item]) -> list[Step]:
    """A tool's result ends a step, so a turn that ends on one has an empty answer."""
    results: dict[str, list[str]] = {}  # Some servers give every call the same id.
    for item in reversed(items):
        if item.get("type") == "function_call_output":
            results.setdefault(get(item, "call_id", str), []).append(text_of(item, "output"))
    steps = [Step()]
    for item in items:
        step, kind = steps[-1], item.get("type")
        if kind == "reasoning":
            thought = text_of(item, "content") or text_of(item, "summary")
            steps[-1] = replace(step, reasoning=f"{step.reasoning}\n{thought}".strip())
        elif kind == "message":
            steps[-1] = replace(step, content=f"{step.content}\n{text_of(item, 'content')}".strip())
        elif kind == "function_call":
            waiting = results.get(get(item, "call_id", str))
            arguments = as_text(item.get("arguments") or {})
            call = ToolCall(get(item, "name", str), arguments, waiting.pop() if waiting else None)
            steps[-1] = replace(step, tool_calls=(*step.tool_calls, call))
        elif kind == "function_call_output" and step.tool_calls:
            steps.append(Step())
    return steps


def _from_content(message: Item) -> Iterator[Item]:
    """The items that older versions wrote into the text, as <details> blocks."""
    text = text_of(message, "originalContent") or text_of(message, "content")
    start = 0
    for block in _BLOCK.finditer(text):
        if before := text[start : block.start()].strip():
            yield {"type": "message", "content": before}
        start, body = block.end(), html.unescape(block[3]).strip()
        named = {key: html.unescape(value) for key, value in _ATTRIBUTE.findall(block[2])}
        if block[1] == "reasoning":
            yield {"type": "reasoning", "content": re.sub(r"(?m)^> ?", "", body)}
        elif "name" not in named:
            yield {"type": block[1]}
        else:
            call = {"call_id": str(start), "name": named["name"]}
            yield call | {"type": "function_call", "arguments": _unwrap(named.get("arguments", ""))}
            if "result" in named or named.get("done") == "true":
                result = _unwrap(named.get("result", body))
                yield call | {"type": "function_call_output", "output": result}
    if rest := text[start:].strip():
        yield {"type": "message", "content": rest}


def _unwrap(text: str) -> str:
    """A block's attribute is JSON, and mostly the JSON of a string."""
    try:
        return str(json.loads(text)) if text.startswith('"') else text
    except ValueError:
        return text


def _chosen_beforehand(message: Item) -> Iterator[Step]:
    """Under legacy function calling, tools run before the reply and are kept as its sources."""
    calls = []
    for source in objects(message, "sources"):
        if source.get("tool_result"):
            name = get(get(source, "source", dict), "name", str).rpartition("/")[2]
            details = next(iter(objects(source, "metadata")), {})
            result = "\n".join(map(as_text, get(source, "document", list)))
            calls.append(ToolCall(name, as_text(details.get("parameters") or {}), result))
    if calls:
        yield Step(tool_calls=tuple(calls))

"""One assistant message as Open WebUI stores it, in a live chat or an export."""

import html
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from harness.records.json_records import Object, Record, Text, as_count, decode, joined
from harness.records.json_text import as_text, unquoted
from harness.records.transcripts.openwebui_sources import Origin, Retrieved, sources_in
from harness.records.transcripts.sample import Source, Step, ToolCall
from harness.records.transcripts.verbatim import Verbatim

# A model's own <details> has none of these types. A block that is left open runs to the end.
_OPENING = re.compile(
    r"""<details (?P<attributes> (?=[^<>]*?\stype="(?P<type>reasoning|tool_calls|code_interpreter)")
                                 (?:\s++[\w-]++="[^"]*+")+ [^>]*+ ) >
        (?:\s*+<summary>[^<]*+</summary>)?""",
    re.VERBOSE,
)
_CLOSING = "</details>"
_ATTRIBUTE = re.compile(r'\s(?P<name>\w++)="(?P<value>[^"]*+)"')
_QUOTE_MARK = re.compile(r"^> ?", re.MULTILINE)
_LONGEST_ERROR = 300
_KNOWN = ("reasoning", "message", "function_call", "function_call_output")
_AWAITS_PERSON = ("pending", "queued", "requires_approval")


class _Item(Record):
    """A part of a reply, of one of the _KNOWN types."""

    type: str = ""
    content: Text = ""
    summary: Text = ""
    call_id: str = ""
    name: str = ""
    arguments: Any = None
    output: Text = ""


class _Message(Record, rename="camel"):
    content: Text = ""
    original_content: Text = ""  # before an edit
    output: list[Object] = []
    sources: list[Retrieved] = []
    usage: Object = {}
    error: Any = None
    done: Any = None


@dataclass(frozen=True)
class StoredReply:
    """What one assistant message holds. Its fields mean what those of `Sample` do."""

    steps: tuple[Step, ...]
    sources: tuple[Source, ...]
    shows_calls: bool
    flags: tuple[str, ...]
    error: str | None  # the server's fault, never the model's
    cut_short: bool  # by the model's own doing, such as a loop
    prompt_tokens: int | None
    completion_tokens: int | None


def read_reply(stored: Object, attached: Sequence[Origin] = ()) -> StoredReply:
    """A message of any version: with a list of `output` items, or with only its `content`.

    `attached` is the files of the question that it answers.
    """
    message = decode(stored, _Message)
    output, usage = message.output, message.usage
    # 0.10 leaves `content` empty, and later versions join every step's text in it.
    items = output or list(_from_content(message))
    known = decode([item for item in items if item.get("type") in _KNOWN], list[_Item])
    steps = (*_chosen_beforehand(message), *_steps(known))
    status = items[-1].get("status") if items else None
    error, why_cut = _ending(message, status, steps[-1])
    flags = [why_cut] if why_cut else []
    if "originalContent" in stored:
        flags.append("a person or a filter edited this reply in Open WebUI")
    unknown = {as_text(item.get("type") or "") for item in items}.difference(_KNOWN)
    flags += [f"its part {kind} was not read" for kind in sorted(unknown)]
    return StoredReply(
        steps=steps,
        sources=sources_in(message.sources, attached, steps),
        shows_calls=not unknown and (bool(output) or any(step.tool_calls for step in steps)),
        flags=tuple(flags),
        error=error,
        cut_short=bool(why_cut),
        prompt_tokens=as_count(usage.get("input_tokens"), usage.get("prompt_tokens")),
        completion_tokens=as_count(usage.get("output_tokens"), usage.get("completion_tokens")),
    )


def _ending(message: _Message, status: Any, last: Step) -> tuple[str | None, str | None]:
    """The server's fault that ended the turn, or else how the model came not to finish it."""
    if message.error:
        said = _error_text(message)
        if said.startswith("Tool-call limit reached"):
            return None, "it kept calling tools until Open WebUI stopped it"
        return f"Open WebUI reported: {said[:_LONGEST_ERROR]}", None
    if status in _AWAITS_PERSON:
        return None, "it ended on a tool call that waits for a person"
    if message.done is False or status == "incomplete":
        return "the reply was stopped before its end", None
    if last.tool_calls:
        return "Open WebUI did not run the tool that the model called", None
    return None, None


def _error_text(message: _Message) -> str:
    """An error is text, an object that wraps text, or `true` with the text as the content."""
    error = message.error
    for key in ("content", "error", "message", "detail"):
        if isinstance(error, dict) and error.get(key):
            error = error[key]
    if error is True:
        error = joined(message.content)
    return " ".join(as_text(error).split())


def _steps(items: list[_Item]) -> list[Step]:
    """A tool's result ends a step, so a turn that ends on one has an empty answer."""
    results: dict[str, list[str]] = {}  # Some servers give every call the same id.
    for item in reversed(items):
        if item.type == "function_call_output":
            results.setdefault(item.call_id, []).append(joined(item.output))
    steps = [Step()]
    for item in items:
        step, kind = steps[-1], item.type
        if kind == "reasoning":
            thought = joined(item.content) or joined(item.summary)
            steps[-1] = replace(step, reasoning=f"{step.reasoning}\n{thought}".strip())
        elif kind == "message":
            steps[-1] = replace(step, content=f"{step.content}\n{joined(item.content)}".strip())
        elif kind == "function_call":
            waiting = results.get(item.call_id)
            arguments = as_text(item.arguments or {})
            call = ToolCall(item.name, arguments, waiting.pop() if waiting else None)
            steps[-1] = replace(step, tool_calls=(*step.tool_calls, call))
        elif kind == "function_call_output" and step.tool_calls:
            steps.append(Step())
    return steps


def has_blocks(text: str) -> bool:
    """Whether a reply holds thinking or calls as Open WebUI's <details> blocks."""
    return _next_block(text, 0) is not None


def _next_block(text: str, start: int) -> re.Match[str] | None:
    """The next block's opening. One that a reply shows as code, or in JSON, is text."""
    if not _OPENING.search(text, start):
        return None
    verbatim = Verbatim(text, start)
    openings = _OPENING.finditer(text, start)
    return next((opening for opening in openings if opening.start() not in verbatim), None)


def _from_content(message: _Message) -> Iterator[Object]:
    """The items that older versions wrote into the text, as <details> blocks."""
    text = joined(message.original_content) or joined(message.content)
    start = 0
    while opening := _next_block(text, start):
        if before := text[start : opening.start()].strip():
            yield {"type": "message", "content": before}
        end = text.find(_CLOSING, opening.end())
        if end < 0:
            end = len(text)
        yield from _block_items(opening, html.unescape(text[opening.end() : end]).strip())
        start = end + len(_CLOSING)
    if rest := text[start:].strip():
        yield {"type": "message", "content": rest}


def _block_items(opening: re.Match[str], body: str) -> Iterator[Object]:
    written = _ATTRIBUTE.findall(opening["attributes"])
    attributes = {name: html.unescape(value) for name, value in written}
    if opening["type"] == "reasoning":
        yield {"type": "reasoning", "content": _QUOTE_MARK.sub("", body)}
    elif "name" not in attributes:
        yield {"type": opening["type"]}
    else:
        # An attribute is JSON, and mostly the JSON of a string.
        call = {"call_id": str(opening.start()), "name": attributes["name"]}
        arguments = unquoted(attributes.get("arguments", ""))
        yield call | {"type": "function_call", "arguments": arguments}
        if "result" in attributes or attributes.get("done") == "true":
            result = unquoted(attributes.get("result", body))
            yield call | {"type": "function_call_output", "output": result}


def _chosen_beforehand(message: _Message) -> Iterator[Step]:
    """Under legacy function calling, tools run before the reply and are kept as its sources."""
    calls = []
    for used in (entry for entry in message.sources if entry.tool_result):
        name = used.source.name.rpartition("/")[2]
        details = next(filter(None, used.metadata), {})
        result = "\n".join(map(as_text, used.document))
        calls.append(ToolCall(name, as_text(details.get("parameters") or {}), result))
    if calls:
        yield Step(tool_calls=tuple(calls))

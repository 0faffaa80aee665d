"""One reply of an OpenAI-compatible server, put together from whichever dialect it speaks."""

import json
import secrets
from dataclasses import dataclass, field
from typing import Any

from harness.backends.base import MAX_REPLY_CHARACTERS
from harness.backends.connection import Connection
from harness.backends.error_causes import cause_of, status_in
from harness.backends.openai.citations import cited_sources
from harness.backends.openai.reasoning import ReasoningFields
from harness.errors import ServerError, ServerFault
from harness.records.transcripts.sample import Source, ToolCall

MAX_CALLS = 200
MAX_NAME = 300  # characters of a tool's or a model's name, or of a finish reason

_THINKING_KEYS = ("reasoning_content", "reasoning", "thinking")
# vLLM, OpenRouter and DeepSeek end a failed generation as if it were whole, with one of these.
_FAILED = ("abort", "error", "network_error", "insufficient_system_resource")
# What Mistral, Anthropic and Gemini may say in place of "length".
_OUT_OF_TOKENS = ("model_length", "max_tokens", "model_context_window_exceeded")


@dataclass
class Call:
    """A tool call, whose arguments come in `pieces`."""

    id: str = ""
    name: str = ""
    pieces: list[str] = field(default_factory=list)
    reasoning_fields: ReasoningFields = field(default_factory=ReasoningFields)

    @property
    def arguments(self) -> str:
        text = _joined(self.pieces)
        return "{}" if text.strip() in ("", "null") else text


class Reply:
    """Takes a reply's chunks in order. A reply that was not streamed is one chunk."""

    def __init__(self, connection: Connection) -> None:
        self.calls: list[Call] = []
        self.reasoning_fields = ReasoningFields()
        self.finish_reason = ""
        self.model = ""
        self.usage: dict[str, int] = {}
        self.logprobs: list[Any] = []  # an entry for each token, if they were asked for
        self.from_ollama = False
        self.thinks_in_content = False  # Mistral's thinking is a part of the content.
        self.cut = False  # by us, at one of our limits
        self._connection = connection
        self._message_came = False
        self._content: list[str] = []
        self._reasoning: list[str] = []
        self._by_index: dict[int, Call] = {}
        self._size = 0
        self._citations: list[Any] = []
        self._results: list[Any] = []
        self._annotations: list[Any] = []

    @property
    def content(self) -> str:
        return self._connection.redact(_joined(self._content))

    @property
    def reasoning(self) -> str:
        text = _joined(self._reasoning) or self.reasoning_fields.text_in_blocks()
        return self._connection.redact(text[:MAX_REPLY_CHARACTERS])

    @property
    def sources(self) -> list[Source]:
        pages = self._results + self._annotations
        return cited_sources(self._citations, pages, self._connection.redact)

    @property
    def has_message(self) -> bool:
        # Azure's filter and Gemini's token limit leave only a finish reason, which tells it all.
        return self._message_came or self.finish_reason not in ("", "stop", "tool_calls")

    @property
    def is_empty(self) -> bool:
        return not (self.calls or self.content.strip() or self.reasoning)

    def take(self, chunk: dict[str, Any]) -> None:
        """Add the next chunk. This runs for every token, so it does as little as it can."""
        try:
            if model := chunk.get("model"):
                self.model = str(model)
            if chunk.get("system_fingerprint") == "fp_ollama":
                self.from_ollama = True
            if usage := chunk.get("usage"):
                self.usage = {key: count for key, count in usage.items() if type(count) is int}
            # Perplexity sends these lists whole, in many chunks.
            self._citations = list(chunk.get("citations") or self._citations)
            self._results = list(chunk.get("search_results") or self._results)
            for choice in chunk.get("choices") or ():
                if not choice.get("index"):
                    self._take_choice(choice)
        except (AttributeError, TypeError, KeyError):
            raise ServerFault("the reply is not shaped like a chat completion") from None

    def _take_choice(self, choice: dict[str, Any]) -> None:
        if delta := choice.get("delta") or choice.get("message"):
            self._message_came = True
            self._take_delta(delta)
        elif choice.get("delta") is not None:  # An empty answer may be streamed as just this.
            self._message_came = True
        if logprobs := choice.get("logprobs"):
            self.logprobs += logprobs.get("content") or ()
        if reason := choice.get("finish_reason"):
            self.finish_reason = str(reason)
        if self.finish_reason in _FAILED or choice.get("error"):
            raise self._failure(choice)

    def _failure(self, choice: dict[str, Any]) -> ServerError:
        """Why a generation failed. OpenRouter passes on the provider's own reason."""
        native = choice.get("native_finish_reason")
        if cause_of(None, native):
            return self._connection.failure(None, native)
        if error := choice.get("error"):
            return self._connection.failure(status_in(error), error)
        return ServerFault(f"the server gave up on the reply ({self.finish_reason})")

    def _take_delta(self, delta: dict[str, Any]) -> None:
        self._add_parts(self._content, delta.get("content") or delta.get("refusal") or "")
        if len(delta) == 1 and "content" in delta:  # most of a stream
            return
        for key in _THINKING_KEYS:
            if thinking := delta.get(key):  # Some servers send the same text under two names.
                self._add_parts(self._reasoning, thinking)
                break
        self.reasoning_fields.take(delta)
        self._annotations += delta.get("annotations") or ()
        for fragment in delta.get("tool_calls") or ():
            self._take_call(fragment)

    def _add_parts(self, pieces: list[str], parts: str | list[dict[str, Any]]) -> None:
        if isinstance(parts, str):
            self._add(pieces, parts)
            return
        for part in parts:
            if thinking := part.get("thinking"):
                self.thinks_in_content |= pieces is self._content
                self._add_parts(self._reasoning, thinking)
            self._add_parts(pieces, part.get("text") or "")

    def _add(self, pieces: list[str], text: str) -> None:
        if text and not self.cut:
            pieces.append(text[: MAX_REPLY_CHARACTERS - self._size])
            self._size += len(text)
            self.cut = self._size > MAX_REPLY_CHARACTERS

    def _take_call(self, fragment: dict[str, Any]) -> None:
        function = fragment.get("function") or {}
        index = fragment.get("index", function.get("index"))
        id, name = str(fragment.get("id") or ""), str(function.get("name") or "")
        arguments = function.get("arguments")
        if not isinstance(arguments, str):
            arguments = "" if arguments is None else json.dumps(arguments, ensure_ascii=False)
        call = self._continued(index, id, name, arguments)
        if call is None:
            if len(self.calls) == MAX_CALLS:
                self.cut = True
                return
            self.calls.append(call := Call())
        if index is not None:
            self._by_index[index] = call
        call.id = call.id or id
        call.reasoning_fields.take(fragment)
        if name != call.name:  # A name may be repeated, or come in pieces.
            call.name = self._short(call.name + name)
        self._add(call.pieces, arguments)

    def _continued(self, index: int | None, id: str, name: str, arguments: str) -> Call | None:
        """The call that a fragment adds to. Servers may omit indexes and ids, or repeat them."""
        if index is not None:
            call = self._by_index.get(index)
        else:
            same_id = [call for call in self.calls if id and call.id == id]
            call = next(reversed(same_id or self.calls), None)
        if call is None or not (name and call.name):  # Only a second name opens a second call.
            return call
        if id and call.id and id != call.id:
            return None
        if call.pieces:  # A name, once the arguments are whole, opens another call.
            starts_anew = arguments.strip() or name != call.name
            return None if starts_anew and _is_whole(call.pieces) else call
        if index is None and not id:  # Nothing ties it to the call before, which had no arguments.
            return None
        return call

    def close(self) -> None:
        """Mask the key in what will be recorded, and give each call an id of its own."""
        taken = {""}
        for call in self.calls:
            if call.id in taken:
                call.id = secrets.token_hex(5)[:9]  # Mistral wants nine letters or digits.
            taken.add(call.id)
            call.pieces = [self._connection.redact(call.arguments)]
        self.model = self._short(self.model)
        if self.cut or self.finish_reason.lower() in _OUT_OF_TOKENS:
            self.finish_reason = "length"
        self.finish_reason = self._short(self.finish_reason)

    def _short(self, name: str) -> str:
        return self._connection.redact(name)[:MAX_NAME]

    def as_message(self) -> dict[str, Any]:
        """The reply as the assistant's turn in the history, with its reasoning as it came."""
        message = {"role": "assistant", "content": self.content, **self.reasoning_fields.whole()}
        if self.thinks_in_content:
            thought = {"type": "thinking", "thinking": [{"type": "text", "text": self.reasoning}]}
            said = [{"type": "text", "text": self.content}] if self.content else []
            message["content"] = [thought, *said]
        if self.calls:
            message["tool_calls"] = [_as_sent(call) for call in self.calls]
        return message


def _as_sent(call: Call) -> dict[str, Any]:
    # Servers reject a history with bad arguments, which would turn a slip into an error.
    is_sound = ToolCall(call.name, call.arguments).parsed_arguments
    function = {"name": call.name, "arguments": call.arguments if is_sound else "{}"}
    sent = {"id": call.id, "type": "function", "function": function}
    return sent | call.reasoning_fields.whole()


def _is_whole(pieces: list[str]) -> bool:
    try:
        return pieces[-1].rstrip().endswith("}") and json.loads("".join(pieces)) is not None
    except (ValueError, RecursionError):
        return False


def _joined(pieces: list[str]) -> str:
    """The text, fixing any character whose two halves came in different chunks."""
    text = "".join(pieces)
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")

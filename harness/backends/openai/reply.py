"""One reply of an OpenAI-compatible server, put together from whichever dialect it speaks."""

import json
import secrets
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from harness.backends.base import MAX_REPLY_CHARACTERS
from harness.errors import ServerFault

MAX_CALLS = 200

_THINKING_KEYS = ("reasoning_content", "reasoning", "thinking")
# vLLM, OpenRouter and DeepSeek end a failed generation as if it were whole, with one of these.
_FAILED = ("abort", "error", "network_error", "insufficient_system_resource")


@dataclass
class Call:
    id: str = ""
    name: str = ""
    pieces: list[str] = field(default_factory=list)
    extra: Any = None  # Gemini's signature, which it wants back

    @property
    def arguments(self) -> str:
        text = _joined(self.pieces)
        return "{}" if text.strip() in ("", "null") else text


class Reply:
    """Takes a reply's chunks in order. A reply that was not streamed is one chunk."""

    def __init__(self, redact: Callable[[str], str]) -> None:
        self.calls: list[Call] = []
        self.thinking_key = ""
        self.finish_reason = ""
        self.model = ""
        self.fingerprint = ""
        self.usage: dict[str, int] = {}
        self.started = False
        self.cut = False  # by us, at one of our limits
        self._redact = redact
        self._content: list[str] = []
        self._reasoning: list[str] = []
        self._by_index: dict[int, Call] = {}
        self._size = 0

    @property
    def content(self) -> str:
        return self._redact(_joined(self._content))

    @property
    def reasoning(self) -> str:
        return self._redact(_joined(self._reasoning))

    def take(self, chunk: dict[str, Any]) -> None:
        try:
            if model := chunk.get("model"):
                self.model = str(model)
            self.fingerprint = chunk.get("system_fingerprint") or self.fingerprint
            if usage := chunk.get("usage"):
                self.usage = {key: n for key, n in usage.items() if type(n) is int}
            for choice in chunk.get("choices") or ():
                if not choice.get("index"):
                    self.started = True
                    self._take_delta(choice.get("delta") or choice.get("message") or {})
                    self.finish_reason = str(choice.get("finish_reason") or self.finish_reason)
        except (AttributeError, TypeError, KeyError):
            raise ServerFault("the reply is not shaped like a chat completion") from None
        if self.finish_reason in _FAILED:
            raise ServerFault(f"the server gave up on the reply ({self.finish_reason})")

    def _take_delta(self, delta: dict[str, Any]) -> None:
        self._add_parts(self._content, delta.get("content") or delta.get("refusal") or "")
        for key in _THINKING_KEYS:
            if thinking := delta.get(key):  # Some servers send the same text under two names.
                self.thinking_key = key
                self._add_parts(self._reasoning, thinking)
                break
        for fragment in delta.get("tool_calls") or ():
            self._take_call(fragment)

    def _add_parts(self, pieces: list[str], parts: str | list[dict[str, Any]]) -> None:
        if isinstance(parts, str):
            self._add(pieces, parts)
            return
        for part in parts:
            self._add_parts(self._reasoning, part.get("thinking") or "")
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
        call.extra = call.extra or fragment.get("extra_content")
        if name != call.name:
            call.name = (call.name + name)[:200]
        self._add(call.pieces, arguments)

    def _continued(self, index: int | None, id: str, name: str, arguments: str) -> Call | None:
        """The call that a fragment adds to. Servers may omit indexes and ids, or repeat them."""
        if index is not None:
            call = self._by_index.get(index)
        else:
            same_id = [call for call in self.calls if id and call.id == id]
            call = next(reversed(same_id or self.calls), None)
        if call is None or not (name and call.name):
            return call
        if id and call.id and id != call.id:
            return None
        if call.pieces:  # A name, once the arguments are whole, opens another call.
            again = arguments.strip() or name != call.name
            return None if again and _is_whole(call.pieces) else call
        return None if index is None and not id else call

    def close(self) -> None:
        """Give each call an id of its own. Mistral's template wants nine letters or digits."""
        seen = {""}
        for call in self.calls:
            call.id = call.id if call.id not in seen else secrets.token_hex(5)[:9]
            call.pieces = [self._redact(call.arguments)]
            seen.add(call.id)
        self.model = self._redact(self.model)[:300]
        self.finish_reason = "length" if self.cut else self.finish_reason[:100]


def _is_whole(pieces: list[str]) -> bool:
    try:
        return pieces[-1].rstrip().endswith("}") and json.loads("".join(pieces)) is not None
    except (ValueError, RecursionError):
        return False


def _joined(pieces: list[str]) -> str:
    """The text, mending any character whose two halves came in different chunks."""
    text = "".join(pieces)
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")

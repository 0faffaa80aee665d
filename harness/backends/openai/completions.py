"""Reading one chat completion off the wire, streamed or not."""

import time
from contextlib import suppress
from typing import Any

from harness.backends.connection import (
    MAX_BODY_BYTES,
    Connection,
    NotJSON,
    chunks,
    parse_json,
    too_large,
)
from harness.backends.error_causes import ended_at_a_call, is_models_doing, status_in
from harness.backends.openai.reply import Reply
from harness.errors import Cause, ServerFault

MAX_STREAM_BYTES = 128 * 2**20  # A streamed token takes about 250 bytes.


class Unparsed(ServerFault):
    """The server could not parse what the model wrote. `reply` is what came before that."""

    def __init__(self, fault: ServerFault, reply: Reply) -> None:
        super().__init__(
            str(fault), passing=False, status=fault.status, cause=fault.cause, said=fault.said
        )
        self.reply = reply


async def complete(connection: Connection, body: dict[str, Any]) -> Reply:
    """One whole reply. Anything less is a ServerFault, unless it was we who cut it."""
    events = _Events(connection)
    reply, with_tools = events.reply, bool(body.get("tools"))
    try:
        async with connection.stream("POST", "/chat/completions", body) as response:
            # Reading on past [DONE], to the end of the body, keeps the connection for reuse.
            async for data in chunks(response):
                events.feed(data)
                if reply.cut:
                    break
        events.end(with_tools)
    except ServerFault as fault:
        if is_models_doing(fault, with_tools):
            raise Unparsed(fault, reply) from None
        if events.failed or not reply.finish_reason:
            raise
    finally:
        reply.close()
    return reply


class _Events:
    """Reads server-sent events, or the plain JSON that some servers send in their place."""

    def __init__(self, connection: Connection) -> None:
        self.reply = Reply(connection)
        self.failed = False  # as opposed to a connection that broke after the reply was whole
        self._connection = connection
        self._line = bytearray()  # what follows the last line end
        self._event: list[str] = []  # the lines so far of an event that has several
        self._other: list[str] = []  # lines that are no part of any event
        self._streamed = False
        self._done = False  # [DONE] has come.
        self._error_follows = False
        self._received = 0  # bytes in all
        self._unread = 0  # bytes since the last whole chunk
        self._heard = time.monotonic()

    def feed(self, data: bytes) -> None:
        """Take the next bytes of the body, which may end anywhere."""
        self._received += len(data)
        self._unread += len(data)
        self._line += data
        if b"\n" in data:
            lines, _, self._line = self._line.rpartition(b"\n")
            self.failed = True  # It stays so if one of the lines raises.
            for line in lines.decode(errors="replace").removeprefix("\ufeff").split("\n"):
                self._take_line(line)
            self.failed = False
        if self._unread > MAX_BODY_BYTES:
            raise too_large()
        if self._received > MAX_STREAM_BYTES:
            if not (self.reply.content or self.reply.reasoning):
                raise ServerFault("the stream goes on without any text", passing=False)
            self.reply.cut = True
        if time.monotonic() - self._heard > self._connection.timeout:  # Only keep-alives came.
            raise self._connection.silence()

    def _take_line(self, line: str) -> None:
        field, _, value = line.partition(":")
        if field == "data":
            self._streamed = True
            if value.strip() == "[DONE]" and not self._event:
                self._done = True
            elif self._event:
                self._event.append(value)
            else:
                try:
                    self._take(parse_json(value))
                except NotJSON:
                    self._event.append(value)
        elif field == "error":  # older llama.cpp
            self._take({"error": parse_json(value) if "{" in value[:2] else value})
        elif not line.strip():
            text, self._event = "".join(self._event), []
            if text.strip():
                self._take(parse_json(text))
        elif field == "event" and value.strip() == "error":
            self._error_follows = True
        elif field not in ("", "event", "id", "retry"):
            self._other.append(line)

    def _take(self, chunk: Any) -> None:
        self._heard, self._unread = time.monotonic(), 0
        if not isinstance(chunk, dict):
            raise ServerFault("the reply is not shaped like a chat completion")
        if chunk.get("error") or chunk.get("object") == "error" or self._error_follows:
            error = chunk.get("error") or chunk
            raise self._connection.failure(status_in(error), error)
        if not self.reply.cut:
            self.reply.take(chunk)

    def end(self, with_tools: bool = False) -> None:
        """The body has ended in good order. Raise unless the reply is whole."""
        reply = self.reply
        if reply.cut:
            return
        with suppress(NotJSON):  # A last event may lack its line ends, or be torn.
            self.feed(b"\n\n")
        self.failed = True  # Whatever raises from here on is not a broken connection.
        if body := "\n".join(self._other):
            if body.lstrip().startswith("<"):
                raise ServerFault("the reply is an HTML page, not JSON")
            if not reply.finish_reason:
                self._take(parse_json(body))
        if not reply.has_message:
            raise ServerFault("the reply holds no message")
        if reply.finish_reason:
            return
        if not self._streamed:
            if reply.is_empty:
                raise ServerFault("the reply holds no message")
            return
        # A proxy may put [DONE] after a stream that was cut, but it has no counts to give.
        if self._done and reply.usage:
            return
        if reply.from_ollama and with_tools and ended_at_a_call(reply.content):
            raise ServerFault(
                "Ollama ended the stream early, as it does when it cannot parse a tool call",
                passing=False,
                cause=Cause.MALFORMED_OUTPUT,
            )
        raise ServerFault("the stream ended before the reply was finished")

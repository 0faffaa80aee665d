"""A saved chat in Open WebUI, the only kind whose tools the server offers and runs itself."""

import asyncio
import time
import uuid
from collections.abc import Callable, Coroutine, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, Self
from urllib.parse import quote

from harness.backends.base import MAX_REPLY_CHARACTERS, MAX_STEPS
from harness.backends.connection import Connection, Outage, retrying
from harness.backends.openwebui.built_ins import writes_in
from harness.errors import InputError, ServerError, ServerFault, ServerRefusal
from harness.importing.chats.openwebui_tree import StoredChat
from harness.records.images import IMAGE_TYPES
from harness.records.json_records import Object, Record, decode
from harness.records.settings import Settings
from harness.records.transcripts.openwebui_message import StoredReply, read_reply

# Seconds between asking whether a reply has ended: short at first, for a quick model.
FIRST_PAUSE = 0.02
PAUSE_GROWTH = 1.2
LONGEST_PAUSE = 0.5
READ_EVERY = 2.0  # seconds between looks at a reply in progress
CLEANING_SECONDS = 30
TITLE = "New Chat"  # Open WebUI's, for a chat that it is not asked to name
# The id of every message starts so, which tells a sample's chat from a person's.
ID_PREFIX = "roundbook-"


class Listed(Record):
    """A chat, a note or a memory in one of the account's lists."""

    id: str = ""
    title: Any = None
    user: Object = {}


class _Started(Record):
    chat_id: str = ""


class _Tasks(Record):
    task_ids: list[Any] = []


class SavedChat:
    """A chat that comes to exist with its first question, and is deleted when the context ends."""

    def __init__(
        self, connection: Connection, settings: Settings, say: Callable[[str], None]
    ) -> None:
        self.writes: set[str] = set()  # what the model has changed, even if the chat then fails
        self._connection = connection
        self._settings = settings
        self._say = say
        self._id = ""
        self._replies: list[str] = []
        self._documents: list[Object] = []
        self._posting: asyncio.Task[None] | None = None
        self._running = False

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._posting:
            await to_the_end(self._clean_up(self._posting))

    async def _clean_up(self, posting: asyncio.Task[None]) -> None:
        try:
            async with asyncio.timeout(CLEANING_SECONDS):
                (outcome,) = await asyncio.gather(posting, return_exceptions=True)
                if not self._id and not isinstance(outcome, Outage | ServerRefusal):
                    self._id = await self._find()
                if self._id:
                    await self._delete()
        except (ServerError, InputError, TimeoutError) as error:
            which = f"The chat {self._connection.base_url}/c/{self._id}" if self._id else "A chat"
            why = str(error).rstrip(".") or "no reply"
            self._say(f"{which} may be left in Open WebUI ({why}); delete it there.")

    async def ask(self, prompt: str, request: Object, files: Sequence[Object]) -> StoredReply:
        """Send the next message, with its uploaded files and the keys in `request`, and wait."""
        parent = self._replies[-1] if self._replies else None
        self._replies.append(_new_id())
        message: Object = {"id": _new_id(), "parentId": parent, "role": "user", "content": prompt}
        if files:
            message["files"] = files
        self._documents += [file for file in files if file["content_type"] not in IMAGE_TYPES]
        if self._documents:  # They are searched again for every question of the chat.
            request = request | {"files": self._documents}
        body = request | {
            "stream": True,  # Without it, a tool call is dropped.
            "session_id": self._replies[0],  # Without one, no built-in is offered.
            "id": self._replies[-1],
            "parent_id": parent,
            "user_message": message | {"timestamp": int(time.time())},
        }
        self._running = True
        self._posting = asyncio.create_task(self._post(body))
        # Only the reply tells the chat's id, so Ctrl-C must not cut it off.
        await asyncio.shield(self._posting)
        return await self._wait()

    async def _post(self, body: Object) -> None:
        body = body | {"chat_id": self._id} if self._id else body
        reply = await self._connection.json("POST", "/api/chat/completions", body)
        if not isinstance(reply, dict) or not reply.get("chat_id"):
            raise ServerFault("Open WebUI did not start a saved chat", passing=False)
        self._id = self._id or quote(decode(reply, _Started).chat_id, safe="")

    async def _wait(self) -> StoredReply:
        """Follow the task, not the message's `done`, which a question to the user leaves false."""
        waits, seen = pauses(), None
        read_at = heard_at = time.monotonic()
        while decode(await self._object(f"/api/tasks/chat/{self._id}"), _Tasks).task_ids:
            if time.monotonic() - read_at > min(READ_EVERY, self._settings.timeout):
                reply, read_at = await self._read(), time.monotonic()
                if flag := _runaway(reply):
                    return replace(reply, error=None, cut_short=True, flags=(*reply.flags, flag))
                if reply.steps != seen:
                    seen, heard_at = reply.steps, read_at
                elif read_at - heard_at > self._settings.timeout:
                    raise self._connection.silence()
            await asyncio.sleep(next(waits))
        self._running = False
        return await self._read()

    async def _read(self) -> StoredReply:
        message = (await self._messages(self._id)).get(self._replies[-1])
        if not message:
            raise ServerFault("Open WebUI did not keep the reply; was the chat deleted meanwhile?")
        reply = read_reply(message)
        self.writes |= writes_in(call for step in reply.steps for call in step.tool_calls)
        return reply

    async def _messages(self, chat_id: str) -> Object:
        record = await self._object(f"/api/v1/chats/{chat_id}", 401)  # It says 401 for "no such".
        return messages_of(record)

    async def _object(self, path: str, *tolerate: int) -> Object:
        return await retrying(
            lambda: self._connection.table(path, *tolerate), self._settings.retries
        )

    async def _delete(self) -> None:
        if self._running:
            with suppress(ServerError):
                await self._connection.json("POST", f"/api/tasks/chat/{self._id}/stop")
        delete = partial(
            self._connection.json, "DELETE", f"/api/v1/chats/{self._id}", tolerate=[404]
        )
        if await retrying(delete, self._settings.retries) is False:
            raise ServerFault("it was not deleted")

    async def _find(self) -> str:
        """A request whose reply was lost may yet have made the chat. Ours holds our message."""
        newest = await self._connection.json("GET", "/api/v1/chats/?page=1", tolerate=(401, 404))
        for entry in newest if isinstance(newest, list) else []:
            if isinstance(entry, dict) and entry.get("title") == TITLE:
                chat_id = quote(decode(entry, Listed).id, safe="")
                if self._replies[0] in await self._messages(chat_id):
                    return chat_id
        return ""


async def to_the_end(cleaning: Coroutine[Any, Any, None]) -> None:
    """Finish the cleaning, even if Ctrl-C comes in the middle of it."""
    task = asyncio.create_task(cleaning)
    try:
        await asyncio.shield(task)
    finally:
        await task


def pauses() -> Iterator[float]:
    """The seconds to wait between one look and the next, without end."""
    pause = FIRST_PAUSE
    while True:
        yield pause
        pause = min(LONGEST_PAUSE, pause * PAUSE_GROWTH)


def messages_of(record: Object) -> Object:
    """A stored chat's messages, by id."""
    return decode(record.get("chat"), StoredChat).history.messages


def _new_id() -> str:
    return f"{ID_PREFIX}{uuid.uuid4()}"


def _runaway(reply: StoredReply) -> str | None:
    """Open WebUI would let a model call tools 256 times, and write without end."""
    if len(reply.steps) > MAX_STEPS:
        return f"it was still calling tools after {MAX_STEPS} steps"
    if sum(len(step.reasoning) + len(step.content) for step in reply.steps) > MAX_REPLY_CHARACTERS:
        return f"it was still writing after {MAX_REPLY_CHARACTERS:,} characters"
    return None

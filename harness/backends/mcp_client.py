"""The tools of MCP servers, through the official `mcp` package.

The connections live in a thread of their own, since a run goes through several event loops.
"""

import asyncio
import json
import logging
import math
import os
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import AsyncExitStack, contextmanager
from functools import partial
from tempfile import TemporaryFile
from typing import Any, TextIO

import anyio
import httpx
import httpx2
from anyio.abc import TaskStatus
from anyio.from_thread import BlockingPortal, start_blocking_portal
from mcp import Client, ConnectionClosedError, StdioServerParameters, stdio_client, types
from mcp.client.streamable_http import streamable_http_client

from harness.backends import keeper
from harness.backends.base import Question
from harness.backends.connection import MAX_QUOTED, SHORTEST_SECRET
from harness.backends.keys import key_for
from harness.backends.network import proxy_for
from harness.backends.tools import Tool
from harness.errors import InputError, ServerRefusal
from harness.records.mcp_settings import SECRET_NAME, VARIABLE, McpServer
from harness.records.settings import Settings

START_SECONDS = 30
# On Windows, the package itself ties a server's life to ours.
_KEEPER = [] if sys.platform == "win32" else [sys.executable, "-I", keeper.__file__]

# Without a handler, each stray line that a server prints would show as a traceback.
logging.getLogger("mcp").addHandler(logging.NullHandler())


@contextmanager
def connected(servers: Mapping[str, McpServer]) -> Iterator[list[Tool]]:
    """The tools of all these servers. Those that we start end with the context."""
    with start_blocking_portal() as portal:
        try:
            yield [
                tool for name in servers for tool in _Server(name, servers[name], portal).tools()
            ]
        finally:
            portal.call(portal.stop, True)


class _Server:
    """One server. If it dies, that call fails, and the next one starts it again."""

    def __init__(self, name: str, settings: McpServer, portal: BlockingPortal) -> None:
        self._name = name
        self._settings = settings
        self._portal = portal
        self._lock = threading.Lock()
        self._client: Client | None = None
        self._listed: list[types.Tool] = []
        self._last_words = ""  # the end of what the program wrote to stderr
        self._env = {key: VARIABLE.sub(self._variable, text) for key, text in settings.env.items()}
        # With no settings, only a variable that is named after this very address gives a key.
        self._key = key_for(settings.url, Settings())[0] if settings.url else ""

    def _variable(self, reference: Any) -> str:
        if (name := reference["name"]) not in os.environ:
            raise InputError(f"[mcp.{self._name}] needs the variable {name}; set it.")
        return os.environ[name]

    def tools(self) -> list[Tool]:
        self._connect()
        return [
            Tool(
                tool.name,
                tool.description or "",
                tool.input_schema,
                partial(self._call, tool.name),
                server=self._name,
            )
            for tool in self._listed
        ]

    def _connect(self) -> Client:
        with self._lock:
            try:
                self._client = self._client or self._portal.start_task(self._hold)[1]
            except Exception as error:
                why = self._masked(self._last_words or _reason(error))[-MAX_QUOTED:]
                raise ServerRefusal(
                    f"the MCP server {self._name} did not start ({why}); "
                    f"fix it, or [mcp.{self._name}] in harness.toml."
                ) from None
            return self._client

    async def _hold(self, task_status: TaskStatus[Client]) -> None:
        """Connect, list the tools, and stay connected until the portal stops."""
        with (
            TemporaryFile("w+", errors="replace") as log,
            anyio.fail_after(START_SECONDS) as starting,
        ):
            try:
                async with AsyncExitStack() as stack:
                    client = Client(await self._transport(stack, log))
                    await stack.enter_async_context(client)
                    page = await client.list_tools()
                    self._listed = list(page.tools)
                    while page.next_cursor:
                        page = await client.list_tools(cursor=page.next_cursor)
                        self._listed += page.tools
                    starting.deadline = math.inf
                    task_status.started(client)
                    await anyio.sleep_forever()
            except Exception:
                log.seek(0)
                self._last_words = log.read().strip().rpartition("\n")[2]
                raise

    async def _transport(self, stack: AsyncExitStack, log: TextIO) -> Any:
        if url := self._settings.url:
            http = httpx2.AsyncClient(
                transport=httpx2.AsyncHTTPTransport(proxy=proxy_for(httpx.URL(url))),
                headers={"Authorization": f"Bearer {self._key}"} if self._key else {},
                timeout=None,  # Starting, and each call, have limits of their own.
            )
            await stack.enter_async_context(http)
            return streamable_http_client(url, http_client=http, keep_open_on_network_error=True)
        # Of our environment, the package passes on only such variables as PATH and HOME.
        program, *words = [*_KEEPER, *self._settings.words]
        how = StdioServerParameters(
            command=program, args=words, env=self._env, cwd=self._settings.cwd
        )
        return stdio_client(how, log)

    async def _call(self, name: str, arguments: dict[str, Any], _: Question) -> str:
        client = await asyncio.to_thread(self._connect)
        try:
            calling = self._portal.start_task_soon(client.call_tool, name, arguments)
            result = await asyncio.wrap_future(calling)
        except Exception as error:
            if isinstance(error, ConnectionClosedError) and self._client is client:
                self._client = None
            raise RuntimeError(self._masked(_reason(error))) from None
        text = self._masked(_as_text(result))
        if result.is_error:
            raise RuntimeError(text or f"{name} failed")
        return text

    def _masked(self, text: str) -> str:
        """A server may echo a key that it was given, and what it says is recorded."""
        given = [value for name, value in self._env.items() if SECRET_NAME.search(name)]
        for key in [self._key, *given]:
            if len(key) >= SHORTEST_SECRET:
                text = text.replace(key, "[key]")
        return text


def _as_text(result: types.CallToolResult) -> str:
    """A result as the model gets it. A tool's message can hold only text."""
    if not result.content and result.structured_content is not None:
        return json.dumps(result.structured_content, ensure_ascii=False)
    parts = []
    for block in result.content:
        part = block.resource if isinstance(block, types.EmbeddedResource) else block
        stand_in = getattr(part, "uri", f"[{block.type} left out]")
        parts.append(str(getattr(part, "text", stand_in)))
    return "\n".join(parts)


def _reason(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, TimeoutError):
        return f"no reply in {START_SECONDS} s"
    return str(error) or type(error).__name__

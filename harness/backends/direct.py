"""httpx's transport for a server that is reached without a proxy.

A streamed reply has a chunk for each token, and httpx's own transport spends most of a run's time
on passing those through its layers. Here asyncio hands the bytes straight to llhttp's parser.
"""

import asyncio
import ssl
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Callable
from typing import cast

import httptools
import httpx

# uvicorn closes a connection after 5 idle seconds, and a request must not cross with that.
KEEP_ALIVE_SECONDS = 4
MAX_HEAD_BYTES = 2**20
MAX_BUFFERED_BYTES = 2**20  # Beyond this, the server has to wait for us.
_NEXT_ADDRESS_AFTER = 0.25  # seconds; "localhost" may be ::1 first, where nothing listens
_DEFAULT_PORTS = {"http": 80, "https": 443}
_FIRST_FINAL_STATUS = 200  # A lower one, such as "103 Early Hints", is followed by another.


class _Link(asyncio.Protocol):
    """One connection, which carries one exchange at a time. The parser calls the `on_` methods."""

    def __init__(self) -> None:
        self.is_open = True
        self.idle_since = 0.0
        self._arrived = asyncio.Event()
        self._begin(has_body=True)

    def _begin(self, has_body: bool) -> None:
        self._parser = httptools.HttpResponseParser(self)
        self._has_body = has_body
        self._head_bytes = 0
        self._is_reusable = False
        self._fault: Exception | None = None
        self.status = 0  # until the head is whole
        self.reason = b""
        self.headers: list[tuple[bytes, bytes]] = []
        self.body = bytearray()
        self.is_complete = False

    def send(self, request: httpx.Request) -> None:
        self._begin(has_body=request.method != "HEAD")
        rows = [b"%s %s HTTP/1.1" % (request.method.encode(), request.url.raw_path)]
        rows += [b"%s: %s" % header for header in request.headers.raw]
        if any(b"\r" in row or b"\n" in row for row in rows):
            raise httpx.LocalProtocolError("a header has a line break in it")
        self._socket.write(b"\r\n".join([*rows, b"", request.content]))

    async def wait_for(self, is_ready: Callable[[], object], silence: float | None) -> None:
        """Return once `is_ready()`. What came before a fault is handed over before the fault."""
        while not is_ready():
            if self._fault:
                raise self._fault
            self._arrived.clear()
            self._socket.resume_reading()
            try:
                async with asyncio.timeout(silence):
                    await self._arrived.wait()
            except TimeoutError:
                raise httpx.ReadTimeout("timed out") from None

    @property
    def can_be_reused(self) -> bool:
        return self.is_open and self.is_complete and self._is_reusable

    @property
    def version(self) -> bytes:
        return f"HTTP/{self._parser.get_http_version()}".encode()

    def close(self) -> None:
        self.is_open = False
        self._socket.abort()

    # What asyncio calls

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._socket = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        if self.is_complete:  # Nothing was asked, so the connection is out of step.
            self.close()
            return
        try:
            self._parser.feed_data(data)
        except (httptools.HttpParserError, httptools.HttpParserUpgrade):
            self._fail("the reply is not HTTP")
        if not self.status:
            self._head_bytes += len(data)
            if self._head_bytes > MAX_HEAD_BYTES:
                self._fail("the reply's headers have no end")
        if len(self.body) > MAX_BUFFERED_BYTES:
            self._socket.pause_reading()
        self._arrived.set()

    def connection_lost(self, exc: Exception | None) -> None:
        framing = (b"content-length", b"transfer-encoding")
        ends_by_closing = not any(name.lower() in framing for name, _ in self.headers)
        if self.status and ends_by_closing and exc is None and not self._fault:
            self.is_complete = True
        self._fail(str(exc or "") or "the server closed it before its reply was whole")

    def _fail(self, why: str) -> None:
        self._fault = self._fault or httpx.RemoteProtocolError(why)
        self.close()
        self._arrived.set()

    # What the parser calls

    def on_message_begin(self) -> None:
        if self.is_complete:
            raise ValueError("a second reply to one request")  # The parser then gives up.
        self.reason, self.headers = b"", []

    def on_status(self, reason: bytes) -> None:
        self.reason += reason

    def on_header(self, name: bytes, value: bytes) -> None:
        self.headers.append((name, value))

    def on_headers_complete(self) -> None:
        if self._parser.get_status_code() >= _FIRST_FINAL_STATUS:
            self.status = self._parser.get_status_code()
            self.is_complete = not self._has_body

    def on_body(self, data: bytes) -> None:
        self.body += data

    def on_message_complete(self) -> None:
        if self.status:
            self.is_complete, self._is_reusable = True, self._parser.should_keep_alive()


class _Body(httpx.AsyncByteStream):
    def __init__(self, link: _Link, silence: float | None, idle: list[_Link]) -> None:
        self._link = link
        self._silence = silence
        self._idle = idle

    async def __aiter__(self) -> AsyncIterator[bytes]:
        link = self._link
        while True:
            await link.wait_for(lambda: link.body or link.is_complete, self._silence)
            if not link.body:
                return
            data, link.body = bytes(link.body), bytearray()
            yield data

    async def aclose(self) -> None:
        if self._link.can_be_reused and not self._link.body:
            self._link.idle_since = time.monotonic()
            self._idle.append(self._link)
        else:
            self._link.close()


class DirectTransport(httpx.AsyncBaseTransport):
    """Keeps its connections open between requests. `tls` is for an https address."""

    def __init__(self, tls: ssl.SSLContext) -> None:
        self._tls = tls
        self._idle: dict[tuple[str, bytes], list[_Link]] = defaultdict(list)

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        limits = request.extensions.get("timeout", {})
        idle = self._idle[request.url.scheme, request.url.netloc]
        link = _still_open(idle) or await self._connect(request.url, limits.get("connect"))
        try:
            link.send(request)
            await link.wait_for(lambda: link.status, limits.get("read"))
        except BaseException:
            link.close()
            raise
        body = _Body(link, limits.get("read"), idle)
        said = {"http_version": link.version, "reason_phrase": link.reason}
        return httpx.Response(link.status, headers=link.headers, stream=body, extensions=said)

    async def _connect(self, url: httpx.URL, seconds: float | None) -> _Link:
        if url.scheme not in _DEFAULT_PORTS:
            raise httpx.UnsupportedProtocol("the address must start with http:// or https://")
        try:
            async with asyncio.timeout(seconds):
                _, link = await asyncio.get_running_loop().create_connection(
                    _Link,
                    url.raw_host.decode(),
                    url.port or _DEFAULT_PORTS[url.scheme],
                    ssl=self._tls if url.scheme == "https" else None,
                    happy_eyeballs_delay=_NEXT_ADDRESS_AFTER,
                )
        except TimeoutError:
            raise httpx.ConnectTimeout("timed out") from None
        except (OSError, UnicodeError) as error:
            raise httpx.ConnectError(str(error)) from None
        return link

    async def aclose(self) -> None:
        for idle in self._idle.values():
            while idle:
                idle.pop().close()
        await asyncio.sleep(0)  # The loop closes the sockets on its next turn.


def _still_open(idle: list[_Link]) -> _Link | None:
    while idle:
        link = idle.pop()
        if link.is_open and time.monotonic() - link.idle_since < KEEP_ALIVE_SECONDS:
            return link
        link.close()
    return None

"""HTTP to one server. Here, and only here, its failures become the harness's errors."""

import asyncio
import json
import random
import re
import ssl
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any, Self, TypeVar

import httpx

from harness.errors import ServerError, ServerFault, ServerRefusal

MAX_REPLY_BYTES = 64 * 2**20  # on the wire, where a streamed token takes about 250 bytes
MAX_NESTING = 100
MAX_WAIT = 300  # the longest Retry-After that is waited out, in seconds
FIRST_WAIT = 0.5

T = TypeVar("T")


class Connection:
    """One worker's client. A shared one costs several times the CPU, in httpcore's pool."""

    def __init__(self, base_url: str, key: str = "", timeout: float = 600) -> None:
        self.base_url = base_url
        self._key = key
        self._client = httpx.AsyncClient(
            headers={"Authorization": f"Bearer {key}"} if key else {},
            timeout=httpx.Timeout(timeout, connect=min(timeout, 15)),
            verify=_tls(),
        )

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._client.aclose()

    async def json(
        self, method: str, path: str, body: Any = None, *, tolerate: Sequence[int] = ()
    ) -> Any:
        """The JSON reply, or None if the status is one to `tolerate`."""
        async with self.stream(method, path, body, tolerate=tolerate) as response:
            data = await read(response)
        if response.status_code in tolerate:
            return None
        return parse_json(data)

    @asynccontextmanager
    async def stream(
        self, method: str, path: str, body: Any = None, *, tolerate: Sequence[int] = ()
    ) -> AsyncIterator[httpx.Response]:
        """A successful response whose body is still to be read. `path` follows the base address."""
        try:
            async with self._client.stream(method, self.base_url + path, json=body) as response:
                if response.status_code not in tolerate:
                    await self._check(response)
                yield response
        except httpx.HTTPError as error:
            raise ServerFault(self.redact(f"the connection failed ({error})")) from None

    async def _check(self, response: httpx.Response) -> None:
        if response.is_success:
            return
        raise self.failure(response.status_code, (await read(response)).decode(errors="replace"))

    def failure(self, status: int, detail: str) -> ServerError:
        said = f"HTTP {status}: {self.redact(detail)[:300]}"
        if status in (401, 403, 404):
            return ServerRefusal(said)
        return ServerFault(said, passing=status in (408, 429) or status >= 500)

    def redact(self, text: str) -> str:
        """Pass through this whatever a server said, before it is shown or recorded."""
        return text.replace(self._key, "[key]") if self._key else text


@cache
def _tls() -> ssl.SSLContext:
    return httpx.create_ssl_context()


async def read(response: httpx.Response) -> bytes:
    return await response.aread()


def parse_json(data: bytes | str) -> Any:
    try:
        return json.loads(data)
    except (ValueError, RecursionError):
        raise ServerFault("the reply is not JSON") from None


def error_text(error: Any) -> str:
    """The message in any of the shapes that servers give an error."""
    while isinstance(error, dict):
        keys = [key for key in ("error", "message", "detail", "content") if error.get(key)]
        if not keys:
            break
        error = error[keys[0]]
    return " ".join((error if isinstance(error, str) else json.dumps(error)).split())


def retry_after(header: str) -> float | None:
    """Retry-After, which is seconds or a date, in seconds."""
    if re.fullmatch(r"[0-9]{1,9}(?:\.[0-9]+)?", header.strip()):
        return float(header)
    try:
        return max(0, parsedate_to_datetime(header).timestamp() - time.time())
    except (ValueError, OverflowError):
        return None


async def retrying(attempt: Callable[[], Awaitable[T]], retries: int) -> T:
    """Repeat after a passing fault. The fault that ends it is not passing, so these may nest."""
    tries = 0
    while True:
        try:
            return await attempt()
        except ServerFault as fault:
            tries += 1
            if not fault.passing or tries > retries or (fault.retry_after or 0) > MAX_WAIT:
                fault.passing = False
                raise
            backoff = min(30, FIRST_WAIT * 2 ** (tries - 1)) * random.uniform(1, 1.5)
            await asyncio.sleep(backoff if fault.retry_after is None else fault.retry_after)

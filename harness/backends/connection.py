"""HTTP to one server. Here, and only here, its failures become the harness's errors."""

import asyncio
import json
import random
import re
import ssl
import time
from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from email.utils import parsedate_to_datetime
from functools import cache, lru_cache
from typing import Any, Self, TypeVar, cast
from urllib.request import getproxies, proxy_bypass

import httpx

from harness.errors import InputError, ServerError, ServerFault, ServerRefusal

MAX_BODY_BYTES = 32 * 2**20
MAX_NESTING = 100
MAX_WAIT = 300  # the longest Retry-After that is waited out, in seconds
FIRST_WAIT = 0.5

# Faults that every request would meet, whatever status they come under, and the mend for each.
_KEY = "set {variable} to a key that it accepts"
_MODEL = "name one of its models with --model"
_ADDRESS = "check --base-url"
_REFUSALS = {
    r"(?:invalid|incorrect|missing) api.key|api.key (?:is )?(?:not valid|invalid)": _KEY,
    r"\bmodel\b.{0,200}(?:not found|not exist)|(?:unknown|invalid) model|is pinned to": _MODEL,
    r"not support tools|tool choice requires|requires --jinja": "enable tools or use --no-tools",
}
_BY_STATUS = {401: _KEY, 402: "add credit to the account", 403: _KEY, 404: _ADDRESS, 405: _ADDRESS}
# Asking again until the output parses would hide a weakness that may be the model's.
_UNPARSED = re.compile(r"model produced output that|parse input at pos|error parsing tool call")
_OVERFLOW = re.compile(r"context.(?:size|length|window)", re.I)

T = TypeVar("T")


class Outage(ServerFault):
    """The server is out of reach, so the samples still to come would fail too."""


class Overflow(ServerFault):
    """The conversation does not fit the model's context."""


class NotJSON(ServerFault):
    """A body or an event that does not parse."""


class WebPage(ServerRefusal):
    """The address serves HTML where an API was expected."""


class Connection:
    """One worker's client. A shared one costs several times the CPU, in httpcore's pool.

    It uses httpx's transport directly: cookies and redirects are unwanted here, and cost time.
    """

    def __init__(
        self, base_url: str, key: str = "", timeout: float = 600, variable: str = "HARNESS_API_KEY"
    ) -> None:
        self.base_url = base_url
        self.timeout = timeout
        self._key = key
        self._variable = variable
        self._headers = {"Content-Type": "application/json", "Accept-Encoding": "identity"}
        self._headers["User-Agent"] = "roundbook"
        if key:
            self._headers["Authorization"] = f"Bearer {key}"
        self._extensions = {"timeout": httpx.Timeout(timeout, connect=min(timeout, 15)).as_dict()}
        self._transport = transport(base_url)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._transport.aclose()

    async def json(
        self, method: str, path: str, body: Any = None, *, tolerate: Sequence[int] = ()
    ) -> Any:
        """The JSON reply, or None if the status is one to `tolerate`."""
        async with self.stream(method, path, body, tolerate=tolerate) as response:
            data = await _read(response)
        if response.status_code in tolerate:
            return None
        if data.lstrip().startswith(b"<"):
            raise WebPage(f"{response.url} is a web page, not an API; check --base-url.")
        return parse_json(data)

    async def table(self, path: str, *tolerate: int) -> dict[str, Any]:
        """The JSON object at a path, or an empty one."""
        reply = await self.json("GET", path, tolerate=tolerate)
        return reply if isinstance(reply, dict) else {}

    @asynccontextmanager
    async def stream(
        self, method: str, path: str, body: Any = None, *, tolerate: Sequence[int] = ()
    ) -> AsyncIterator[httpx.Response]:
        """A successful response, its body unread. `path` follows the base address, or is whole."""
        url = _url(self.base_url + path if path.startswith("/") else path)
        content = None if body is None else json.dumps(body).encode()
        request = httpx.Request(
            method, url, headers=self._headers, content=content, extensions=self._extensions
        )
        try:
            response = await self._transport.handle_async_request(request)
            response.request = request
            try:
                if not response.is_success and response.status_code not in tolerate:
                    raise await self._explain(response)
                yield response
            finally:
                await response.aclose()
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            raise Outage(f"cannot connect ({self._cause(error)})") from None
        except httpx.TimeoutException:
            raise self.silence() from None
        except (httpx.HTTPError, ssl.SSLError) as error:
            raise ServerFault(f"the connection broke ({self._cause(error)})") from None

    def silence(self) -> ServerFault:
        return ServerFault(f"the server said nothing for {self.timeout:g} s (the timeout setting)")

    def _cause(self, error: Exception) -> str:
        return self._quote(str(error).rstrip(".") or type(error).__name__)

    async def _explain(self, response: httpx.Response) -> ServerError:
        if 300 <= response.status_code < 400:
            target = self._quote(response.headers.get("location", "").partition("?")[0])
            return ServerRefusal(f"{response.url} redirects to {target}; correct --base-url.")
        text = (await _read(response)).decode(errors="replace")
        try:
            detail = parse_json(text)
        except ServerFault:
            detail = "an HTML page" if text.lstrip().startswith("<") else text
        wait = retry_after(response.headers.get("retry-after", ""))
        return self.failure(response.status_code, detail or response.reason_phrase, wait)

    def failure(self, status: int | None, detail: Any, wait: float | None = None) -> ServerError:
        """The error for what a server said. One that came inside a stream may have no status."""
        text = self._quote(error_text(detail))
        said = f"HTTP {status}: {text}" if status else f"the server reported: {text}"
        # OpenAI sends an empty account the status of a busy moment.
        status = 402 if "insufficient_quota" in str(detail) else status or 500
        if _UNPARSED.search(text):
            blame = "the model's output could not be parsed, by its own fault or the server's"
            return ServerFault(f"{blame} ({said})", passing=False)
        mends = (mend for words, mend in _REFUSALS.items() if re.search(words, text, re.I))
        busy = status == 429 or status > 500
        if not busy and (mend := next(mends, _BY_STATUS.get(status))):
            mend = mend.format(variable=self._variable)
            return ServerRefusal(f"{self.base_url} refused the request ({said}); {mend}.")
        if wait and wait > MAX_WAIT:
            return Outage(f"{said} (it asks for a wait of {wait:.0f} s)", passing=False)
        if not busy and _OVERFLOW.search(text):
            return Overflow(said, passing=False)
        passing = status in (408, 429) or (status >= 500 and status != 501)
        return ServerFault(said, passing=passing, retry_after=wait)

    def redact(self, text: str) -> str:
        """Pass through this whatever a server said, before it is shown or recorded."""
        # A short key is a placeholder such as "ollama", which an answer may well contain.
        return text.replace(self._key, "[key]") if len(self._key) >= 8 else text

    def _quote(self, text: str) -> str:
        text = self.redact(text)[:2000]
        if self._key:
            text = re.sub(rf"(?<!\w){re.escape(self._key)}(?!\w)", "[key]", text)
        return "".join(filter(str.isprintable, text))[:300].rstrip(".")


def transport(url: str) -> httpx.AsyncHTTPTransport:
    """A pool for one host, through the system's proxy unless the host is this machine."""
    proxy = _proxy(_url(url).scheme, _url(url).host)
    try:
        return httpx.AsyncHTTPTransport(verify=_tls(_url(url).scheme), proxy=proxy)
    except (ValueError, ImportError, OSError, httpx.InvalidURL) as error:
        advice = "check the proxy and SSL_CERT_FILE variables"
        raise InputError(f"cannot set up HTTP ({type(error).__name__}); {advice}.") from None


@lru_cache(64)
def _url(text: str) -> httpx.URL:
    try:
        url = httpx.URL(text)
        if (url.port or 0) < 2**16:
            return url
    except (httpx.InvalidURL, ValueError):
        pass
    raise InputError(f"{text[:200]!r} is not an address; write it like http://localhost:8080/v1.")


def _proxy(scheme: str, host: str) -> str | None:
    if re.fullmatch(r"localhost|127[.\d]+|::1|0\.0\.0\.0", host) or proxy_bypass(host):
        return None
    proxy = getproxies().get(scheme) or getproxies().get("all")
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy


@cache
def _tls(scheme: str) -> ssl.SSLContext:
    """Certificates are slow to load, so plain HTTP gets a context that trusts nobody."""
    secure = scheme == "https"
    return httpx.create_ssl_context() if secure else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def chunks(response: httpx.Response) -> AsyncIterable[bytes]:
    """A body as it arrives. A stream has a chunk for each token, so every layer skipped counts."""
    if "content-encoding" in response.headers:
        return response.aiter_bytes()
    return cast(httpx.AsyncByteStream, response.stream)


async def _read(response: httpx.Response) -> bytes:
    data = bytearray()
    async for chunk in chunks(response):
        data += chunk
        if len(data) > MAX_BODY_BYTES:
            raise too_large()
    return bytes(data)


def too_large() -> ServerFault:
    return ServerFault(f"the reply is over the limit of {MAX_BODY_BYTES >> 20} MiB", passing=False)


def parse_json(data: bytes | str) -> Any:
    text = data if isinstance(data, str) else data.decode("utf-8-sig", "replace")
    try:
        value = json.loads(text)
        if text.count("{") + text.count("[") <= MAX_NESTING or _shallow(value):
            return value
    except ValueError:
        raise NotJSON("the reply is not JSON") from None
    except RecursionError:
        pass
    raise ServerFault(f"the reply is nested over {MAX_NESTING} deep", passing=False)


def _shallow(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_NESTING):
        nests = [x.values() if isinstance(x, dict) else x for x in level if type(x) in (dict, list)]
        level = [item for nest in nests for item in nest]
    return not level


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
            if not fault.passing or tries > retries:
                fault.passing = False
                raise
            backoff = min(30, FIRST_WAIT * 2 ** (tries - 1)) * random.uniform(1, 1.25)
            await asyncio.sleep(backoff if fault.retry_after is None else fault.retry_after)


def unreachable(base_url: str, outage: Outage) -> ServerRefusal:
    """For an outage at first contact, when the address is the likelier cause."""
    return ServerRefusal(f"{base_url}: {outage}; start the server, or correct its address.")

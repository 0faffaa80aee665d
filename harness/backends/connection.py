"""HTTP to one server. Here, and only here, its failures become the harness's errors."""

import asyncio
import json
import random
import re
import ssl
from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from functools import lru_cache, partial
from http import HTTPStatus
from typing import Any, NamedTuple, Self, TypeVar, cast

import httpx
from socksio import SOCKSError

from harness.backends import error_causes
from harness.backends.network import certificate_advice, proxy_for, transport_to
from harness.errors import Cause, InputError, ServerError, ServerFault, ServerRefusal

MAX_BODY_BYTES = 32 * 2**20
MAX_NESTING = 100
MAX_QUOTED = 400  # characters of a server's message that are shown
CONNECT_SECONDS = 15
MAX_WAIT = 300  # the longest wait that a server may ask for, in seconds
FIRST_WAIT = 0.5  # Where it asks for none, the wait starts here and doubles,
LONGEST_BACKOFF = 30  # up to this.
# A shorter key is a placeholder such as "ollama", which an answer may well contain.
SHORTEST_SECRET = 8
_AS_JSON = {"Content-Type": "application/json"}

# Causes that every request would meet, so that the run stops, and the fix for each.
_FIXES = {
    Cause.KEY: "set {variable} to a key that it accepts",
    Cause.MODEL: "name one of its models with {flag}model",
    Cause.ADDRESS: "check {flag}base-url",
    Cause.NO_CREDIT: "add credit to the account, or raise its budget",
    Cause.NO_TOOLS: "enable tools or use --no-tools",
}
# Causes that this one request would meet again, and how each is introduced.
_FINAL = {
    Cause.OVERFLOW: "the conversation is too long for the model",
    Cause.MODERATION: "the provider's moderation refused it",
    Cause.NO_STREAMING: "the server will not stream the reply",
    # Asking again until the output parses would hide a weakness that may be the model's.
    Cause.MALFORMED_OUTPUT: "the model's output could not be parsed",
}

T = TypeVar("T")


class Outage(ServerFault):
    """The server is out of reach, so the samples still to come would fail too."""


class NotJSON(ServerFault):
    """A body or an event that does not parse."""


class WebPage(ServerRefusal):
    """The address serves HTML where an API was expected."""


class Upload(NamedTuple):
    """A request's body that is a file, which goes as a form and not as JSON."""

    name: str
    data: bytes
    media_type: str


class Connection:
    """One worker's client.

    It uses httpx's transport directly: cookies and redirects are unwanted here, and cost time.

    Args:
        base_url: The address that paths follow. A query on it goes with every request.
        key: The API key, if the server wants one.
        timeout: Seconds of silence from the server that count as a fault.
        variable: The environment variable that advice about the key names.
        flag: How the flags that advice names begin: "--", or "--judge-" for the judge's server.
    """

    def __init__(
        self,
        base_url: str,
        key: str = "",
        timeout: float = 600,
        variable: str = "HARNESS_API_KEY",
        flag: str = "--",
    ) -> None:
        self.base_url, _, self.query = base_url.partition("?")
        self.timeout = timeout
        self.flag = flag
        self._key = key
        self._variable = variable
        self._headers = {"Accept-Encoding": "identity", "User-Agent": "roundbook"}
        if key:
            self._headers["Authorization"] = f"Bearer {key}"
        if key and self.query:  # Only Azure's deployments have a query, and they want it so.
            self._headers["api-key"] = key
        limits = httpx.Timeout(timeout, connect=min(timeout, CONNECT_SECONDS))
        self._extensions = {"timeout": limits.as_dict()}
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
            raise WebPage(f"{response.url} is a web page, not an API; check {self.flag}base-url.")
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
        address = self.base_url + path if path.startswith("/") else path
        url = _url(self.with_query(address))
        make = partial(httpx.Request, method, url, extensions=self._extensions)
        if isinstance(body, Upload):
            request = make(headers=self._headers, files={"file": body})
        else:
            content = None if body is None else json.dumps(body).encode()
            request = make(headers=self._headers | _AS_JSON, content=content)
        try:
            # httpx's own limits leave out the greeting of a SOCKS proxy.
            async with asyncio.timeout(self.timeout + min(self.timeout, CONNECT_SECONDS)):
                response = await self._transport.handle_async_request(request)
            response.request = request
            try:
                if not response.is_success and response.status_code not in tolerate:
                    raise await self._explain(response)
                yield response
            finally:
                await response.aclose()
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError, SOCKSError) as error:
            raise self._no_connection(url, error) from None
        except (httpx.TimeoutException, TimeoutError):
            raise self.silence() from None
        except (httpx.HTTPError, ssl.SSLError) as error:
            raise ServerFault(f"the connection broke ({self._network_trouble(error)})") from None

    def with_query(self, address: str) -> str:
        """An address on this server, with the query that all of them need, if there is one."""
        return f"{address}?{self.query}" if self.query else address

    def silence(self) -> ServerFault:
        """The fault for a server that has gone quiet."""
        return ServerFault(f"the server said nothing for {self.timeout:g} s (the timeout setting)")

    def _no_connection(self, url: httpx.URL, error: Exception) -> ServerError:
        trouble = self._network_trouble(error)
        if advice := certificate_advice(str(error)):
            problem = f"the certificate of {self.base_url} is not accepted ({trouble})"
            return ServerRefusal(f"{problem}; {advice}.", cause=Cause.ADDRESS)
        if proxy := proxy_for(url):
            through = httpx.URL(proxy).netloc.decode()  # This leaves out a password.
            route = f"through the proxy {through}, which NO_PROXY can bypass"
            return Outage(f"cannot connect {route} ({trouble})")
        return Outage(f"cannot connect ({trouble})")

    def _network_trouble(self, error: Exception) -> str:
        return self._quote(str(error).rstrip(".") or type(error).__name__)

    async def _explain(self, response: httpx.Response) -> ServerError:
        status = response.status_code
        if 300 <= status < 400:
            target = self._quote(response.headers.get("location", "").partition("?")[0])
            problem = f"{response.url} redirects to {target}; correct {self.flag}base-url."
            return ServerRefusal(problem, status=status, cause=Cause.ADDRESS)
        text = (await _read(response)).decode(errors="replace")
        try:
            detail = parse_json(text)
        except ServerFault:
            detail = "an HTML page" if text.lstrip().startswith("<") else text
        return self.failure(status, detail or response.reason_phrase, response.headers)

    def failure(
        self, status: int | None, detail: Any, headers: Mapping[str, str] | None = None
    ) -> ServerError:
        """The error for what a server said. One that came inside a stream may have no status."""
        said = self._quote(error_causes.message_of(detail))
        quoted = f"HTTP {status}: {said}" if status else f"the server reported: {said}"
        cause = error_causes.cause_of(status, detail)
        facts: dict[str, Any] = {"status": status, "cause": cause, "said": said}
        if cause in _FIXES:
            fix = _FIXES[cause].format(variable=self._variable, flag=self.flag)
            problem = f"{self.base_url} refused the request ({quoted}); {fix}."
            return ServerRefusal(problem, **facts)
        if cause in _FINAL:
            return ServerFault(f"{_FINAL[cause]} ({quoted})", passing=False, **facts)
        if cause is Cause.DAILY_LIMIT:
            return Outage(f"the day's allowance is spent ({quoted})", passing=False, **facts)
        wait = error_causes.wait_asked(headers or {}, detail)
        if wait and wait > MAX_WAIT:
            return Outage(f"{quoted} (it asks for a wait of {wait:.0f} s)", passing=False, **facts)
        passing = cause is Cause.WAIT or _may_pass(status)
        return ServerFault(quoted, passing=passing, retry_after=wait, **facts)

    def redact(self, text: str) -> str:
        """Pass through this whatever a server said, before it is shown or recorded."""
        if len(self._key) < SHORTEST_SECRET:
            return text
        return text.replace(self._key, "[key]")

    def _quote(self, text: str) -> str:
        """A server's message made short and printable. Here even a short key is masked."""
        text = self.redact(text)[: 5 * MAX_QUOTED]
        if self._key:
            text = re.sub(rf"(?<!\w){re.escape(self._key)}(?!\w)", "[key]", text)
        return "".join(filter(str.isprintable, text))[:MAX_QUOTED].rstrip(".")


def _may_pass(status: int | None) -> bool:
    """Whether a failure of no known cause is worth another try."""
    if status is None:  # It came inside a stream, so the request itself was accepted.
        return True
    if status == HTTPStatus.NOT_IMPLEMENTED:
        return False
    return status == HTTPStatus.REQUEST_TIMEOUT or status >= 500


def transport(url: str) -> httpx.AsyncBaseTransport:
    """A pool for one host, through the system's proxy unless the host is this machine."""
    return transport_to(_url(url))


@lru_cache(64)
def _url(text: str) -> httpx.URL:
    try:
        url = httpx.URL(text)
        if (url.port or 0) < 2**16:
            return url
    except (httpx.InvalidURL, ValueError):
        pass
    raise InputError(f"{text[:200]!r} is not an address; write it like http://localhost:8080/v1.")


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
    """The fault for a body, or one event of a stream, that is over the limit."""
    return ServerFault(f"the reply is over the limit of {MAX_BODY_BYTES >> 20} MiB", passing=False)


def parse_json(data: bytes | str) -> Any:
    """A server's JSON, which must not be so deep that later code would overflow the stack."""
    text = data if isinstance(data, str) else data.decode("utf-8-sig", "replace")
    try:
        value = json.loads(text)
        # Counting brackets is much quicker than walking the value, and mostly settles it.
        if text.count("{") + text.count("[") <= MAX_NESTING or _is_shallow(value):
            return value
    except ValueError:
        raise NotJSON("the reply is not JSON") from None
    except RecursionError:
        pass
    raise ServerFault(f"the reply is nested over {MAX_NESTING} deep", passing=False)


def _is_shallow(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_NESTING):
        below: list[Any] = []
        for item in level:
            if isinstance(item, dict):
                below += item.values()
            elif isinstance(item, list):
                below += item
        level = below
    return not level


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
            backoff = min(LONGEST_BACKOFF, FIRST_WAIT * 2 ** (tries - 1))
            backoff *= random.uniform(1, 1.25)  # so that workers do not all come back at once
            await asyncio.sleep(backoff if fault.retry_after is None else fault.retry_after)


def unreachable(base_url: str, outage: Outage) -> ServerRefusal:
    """For an outage at first contact, when the address is the likelier cause."""
    return ServerRefusal(f"{base_url}: {outage}; start the server, or correct its address.")

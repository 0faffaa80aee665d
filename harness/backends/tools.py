"""The tools that a model may call: the clock, `http_headers`, a card's and the user's own."""

import asyncio
import inspect
import json
import re
import threading
import typing
from collections.abc import Awaitable, Callable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import partial
from types import ModuleType, NoneType, UnionType
from typing import Any, Literal, TypeVar

import httpx

from harness.backends.base import Question
from harness.backends.connection import transport
from harness.errors import InputError
from harness.records.cards.card import CardTool
from harness.records.times import zone

CLOCK = "get_current_timestamp"
MAX_RESULT_CHARACTERS = 1_000_000
MAX_REDIRECTS = 5
TOOL_SECONDS = 120

_JSON_TYPES = {
    str: "string",
    int: "integer",
    float: "number",
    bool: "boolean",
    list: "array",
    dict: "object",
}

F = TypeVar("F", bound=Callable[..., Any])


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: dict[str, Any]
    run: Callable[[dict[str, Any], Question], Awaitable[Any]]
    live_clock: bool = False  # It tells the real time, whatever `--at` says.

    @property
    def schema(self) -> dict[str, Any]:
        about = {"name": self.name, "description": self.description, "parameters": self.parameters}
        return {"type": "function", "function": about}

    async def call(self, arguments: dict[str, Any], question: Question) -> str:
        """The result as text. A failure is a result too: the model has to cope with it."""
        try:
            async with asyncio.timeout(TOOL_SECONDS):
                value = await self.run(arguments, question)
            text = value if isinstance(value, str) else _compact(value)
        except Exception as error:
            text = failure(str(error) or type(error).__name__)
        return text[:MAX_RESULT_CHARACTERS]


def failure(message: str) -> str:
    return _compact({"error": message})


def _compact(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False, default=str)


def tool(function: F) -> F:
    """Make a plain function, in one of the workspace's plugins, a tool that a model may call.

    The model reads its name, its docstring and its parameters with their annotations. It is
    offered where the `tools` setting or a card names it. A result that is not text goes to the
    model as JSON, and an exception as `{"error": ...}`.
    """
    name, description = function.__name__, inspect.getdoc(function)
    if not description:
        raise InputError(f"the tool {name} has no docstring; write one, for the model to read.")
    parameters = [
        parameter
        for parameter in inspect.signature(function, eval_str=True).parameters.values()
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    ]
    schema = {
        "type": "object",
        "properties": {p.name: _schema(p.annotation, name) for p in parameters},
        "required": [p.name for p in parameters if p.default is p.empty],
    }
    made = Tool(name, description, schema, partial(_run_function, function), name == CLOCK)
    vars(function)["_harness_tool"] = made
    return function


def _schema(annotation: Any, name: str) -> dict[str, Any]:
    kind, inner = typing.get_origin(annotation) or annotation, typing.get_args(annotation)
    if annotation is inspect.Parameter.empty:
        return {"type": "string"}
    if kind in (UnionType, typing.Union):
        options = [_schema(option, name) for option in inner if option is not NoneType]
        return options[0] if len(options) == 1 else {"anyOf": options}
    if kind is Literal:
        return {**_schema(type(inner[0]), name), "enum": list(inner)}
    if kind not in _JSON_TYPES:
        allowed = ", ".join(known.__name__ for known in _JSON_TYPES)
        raise InputError(f"the tool {name} takes a {annotation}; use {allowed} or Literal.")
    items = {"items": _schema(inner[0], name) if inner else {}} if kind is list else {}
    return {"type": _JSON_TYPES[kind], **items}


async def _run_function(
    function: Callable[..., Any], arguments: dict[str, Any], _: Question
) -> Any:
    """In a daemon thread, so that a function that hangs holds up neither the run nor the exit."""
    result: Future[Any] = Future()
    result.set_running_or_notify_cancel()

    def work() -> None:
        try:
            result.set_result(function(**arguments))
        except BaseException as error:
            result.set_exception(RuntimeError(str(error) or type(error).__name__))

    threading.Thread(target=work, daemon=True).start()
    value = await asyncio.wrap_future(result)
    return await value if inspect.isawaitable(value) else value


async def _clock(_: dict[str, Any], question: Question) -> dict[str, Any]:
    now = question.now()
    return {
        "current_timestamp": int(now.timestamp()),
        "current_iso": now.isoformat(),
        "user_local_iso": now.astimezone(zone(question.timezone)).isoformat(),
        "user_timezone": question.timezone,
    }


async def _http_headers(hosts: Sequence[str], arguments: dict[str, Any], _: Question) -> str:
    if not isinstance(address := arguments.get("url"), str):
        raise ValueError("give the page's address as url")
    url = httpx.URL(address if "://" in address else f"https://{address}")
    for _hop in range(MAX_REDIRECTS + 1):
        port = url.port or {"http": 80, "https": 443}.get(url.scheme)
        listed = f"{url.host}:{port}" in hosts or url.host in hosts
        if not listed or url.scheme not in ("http", "https") or url.userinfo:
            raise ValueError(f"{url} is not allowed; the allowed hosts are {', '.join(hosts)}")
        async with (
            httpx.AsyncClient(transport=transport(str(url)), timeout=15) as client,
            client.stream("HEAD", url) as response,
        ):
            if not response.has_redirect_location:
                status = f"{response.http_version} {response.status_code} {response.reason_phrase}"
                fields = [b": ".join(pair).decode("latin-1") for pair in response.headers.raw]
                shown = [field for field in fields if not field.lower().startswith("set-cookie")]
                return "\n".join([status, *shown])
        url = url.join(response.headers["location"])
    raise ValueError("too many redirects")


async def _canned(text: str, *_: object) -> str:
    return text


class Toolbox:
    """Every tool that can be offered in a run, with those that `--fail-tool` names broken."""

    def __init__(
        self, plugins: Sequence[ModuleType], http_hosts: Sequence[str], broken: Sequence[str]
    ) -> None:
        about = "Get the current date and time, in UTC and in the user's time zone."
        tools = [Tool(CLOCK, about, {"type": "object", "properties": {}}, _clock)]
        if http_hosts:
            about = f"Get the HTTP response headers of a URL on {' or '.join(http_hosts)}."
            url = {"type": "object", "properties": {"url": {"type": "string"}}, "required": ["url"]}
            fetch = partial(
                _http_headers, [re.sub(r"^\w+://|/.*", "", h).lower() for h in http_hosts]
            )
            tools.append(Tool("http_headers", about, url, fetch, live_clock=True))
        functions = [f for plugin in plugins for f in vars(plugin).values() if callable(f)]
        tools += [f._harness_tool for f in functions if hasattr(f, "_harness_tool")]
        self._known = {tool.name: tool for tool in tools}
        self._broken = broken

    def pick(self, wanted: Sequence[str | CardTool]) -> Mapping[str, Tool]:
        return {tool.name: tool for tool in map(self._tool, wanted)}

    def _tool(self, wanted: str | CardTool) -> Tool:
        name = wanted if isinstance(wanted, str) else wanted.name
        if isinstance(wanted, CardTool) and wanted.result is not None:
            found = Tool(
                name, wanted.description, wanted.parameters, partial(_canned, wanted.result)
            )
        elif name in self._known:
            found = self._known[name]
        elif name == "http_headers":
            raise InputError("http_headers is off; list the hosts that it may ask in http_hosts.")
        else:
            raise InputError(f"there is no tool {name!r}; there is {', '.join(self._known)}.")
        if name not in self._broken:
            return found
        error = failure(f"{name} failed and is unavailable")
        return replace(found, run=partial(_canned, error), live_clock=False)

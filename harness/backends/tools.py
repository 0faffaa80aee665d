"""The tools that a model may call: the clock, `http_headers`, a card's, and the user's own."""

import asyncio
import inspect
import json
import re
import threading
import typing
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from functools import partial
from types import ModuleType, NoneType, UnionType
from typing import Any, Literal, TypeVar

import httpx

from harness.backends.base import Question
from harness.backends.connection import transport
from harness.errors import InputError
from harness.records.cards.tools import CardTool, tool_digest
from harness.records.times import zone

CLOCK = "get_current_timestamp"
MAX_RESULT_CHARACTERS = 1_000_000
MAX_REDIRECTS = 5
TOOL_SECONDS = 120
HEAD_SECONDS = 15

_DEFAULT_PORTS = {"http": 80, "https": 443}
_AROUND_HOST = re.compile(r"^\w+://|/.*")  # a scheme before it, or a path after it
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
    """A tool on offer. `name` is the one that cards, checks and transcripts use."""

    name: str
    description: str
    parameters: dict[str, Any]
    run: Callable[[dict[str, Any], Question], Awaitable[Any]]
    live_clock: bool = False  # It tells the real time, whatever `--at` says.
    server: str = ""  # the MCP server that has it
    script: list[Any] = field(default_factory=list)  # the results, where a card gives them

    @property
    def schema(self) -> dict[str, Any]:
        """The tool as a request offers it."""
        function = {
            "name": wire_name(self.name),
            "description": self.description,
            "parameters": self.parameters,
        }
        return {"type": "function", "function": function}

    async def call(self, arguments: dict[str, Any], question: Question) -> str:
        """The result as text. A failure is a result too: the model has to cope with it."""
        try:
            async with asyncio.timeout(TOOL_SECONDS):
                value = await self.run(arguments, question)
            text = value if isinstance(value, str) else _compact(value)
        except Exception as error:
            text = failure(str(error) or type(error).__name__)
        return text[:MAX_RESULT_CHARACTERS]


def digests(tools: Mapping[str, Tool]) -> dict[str, str]:
    """The tools as a sample's `tool_digests` records them. Nobody edits the built-in clock."""
    return {
        name: tool_digest(tool.description, tool.parameters, tool.script)
        for name, tool in tools.items()
        if tool.run is not _clock
    }


def wire_name(name: str) -> str:
    """A tool's name as a server is told it. OpenAI and others refuse one with a dot."""
    return name.replace(".", "_")


def recorded_name(called: str, offered: Iterable[str]) -> str:
    """The name of the offered tool that a model called by its wire name. Others stay as called."""
    return next((name for name in offered if wire_name(name) == called), called)


def failure(message: str) -> str:
    """The result of a call that failed."""
    return _compact({"error": message})


def _compact(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False, default=str)


def tool(function: F) -> F:
    """Make a plain `function`, in one of the workspace's plugins, a tool that a model may call.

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
    run = partial(_run_function, function)
    made = Tool(name, description, schema, run, live_clock=name == CLOCK)
    vars(function)["_harness_tool"] = made
    return function


def _schema(annotation: Any, name: str) -> dict[str, Any]:
    """The JSON Schema for one parameter of the tool called `name`."""
    kind = typing.get_origin(annotation) or annotation
    inner = typing.get_args(annotation)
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
    if kind is list:
        return {"type": "array", "items": _schema(inner[0], name) if inner else {}}
    return {"type": _JSON_TYPES[kind]}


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
    """Redirects are followed by hand, so that each one is held to the list of hosts."""
    address = arguments.get("url")
    if not isinstance(address, str):
        raise ValueError("give the page's address as url")
    url = httpx.URL(address if "://" in address else f"https://{address}")
    for _hop in range(MAX_REDIRECTS + 1):
        if not _is_allowed(url, hosts):
            raise ValueError(f"{url} is not allowed; the allowed hosts are {', '.join(hosts)}")
        async with (
            httpx.AsyncClient(transport=transport(str(url)), timeout=HEAD_SECONDS) as client,
            client.stream("HEAD", url) as response,
        ):
            if not response.has_redirect_location:
                return _head_of(response)
        url = url.join(response.headers["location"])
    raise ValueError("too many redirects")


def _is_allowed(url: httpx.URL, hosts: Sequence[str]) -> bool:
    if url.scheme not in _DEFAULT_PORTS or url.userinfo:
        return False
    port = url.port or _DEFAULT_PORTS[url.scheme]
    return url.host in hosts or f"{url.host}:{port}" in hosts


def _head_of(response: httpx.Response) -> str:
    """The status and the headers. Cookies are left out, as the result is stored."""
    rows = [f"{response.http_version} {response.status_code} {response.reason_phrase}"]
    for name, value in response.headers.raw:
        if not name.lower().startswith(b"set-cookie"):
            rows.append(f"{name.decode('latin-1')}: {value.decode('latin-1')}")
    return "\n".join(rows)


async def _canned(defined: CardTool, arguments: dict[str, Any], _: Question) -> str:
    result = defined.result_for(arguments)
    return failure("nothing was found for these arguments") if result is None else result


async def _broken(name: str, _arguments: dict[str, Any], _question: Question) -> str:
    return failure(f"{name} failed and is unavailable")


def _built_in_tools(http_hosts: Sequence[str]) -> list[Tool]:
    about = "Get the current date and time, in UTC and in the user's time zone."
    clock = Tool(CLOCK, about, {"type": "object", "properties": {}}, _clock)
    if not http_hosts:
        return [clock]
    hosts = [_AROUND_HOST.sub("", host).lower() for host in http_hosts]
    http_headers = Tool(
        name="http_headers",
        description=f"Get the HTTP response headers of a URL on {' or '.join(http_hosts)}.",
        parameters={
            "type": "object",
            "properties": {"url": {"type": "string"}},
            "required": ["url"],
        },
        run=partial(_http_headers, hosts),
        live_clock=True,
    )
    return [clock, http_headers]


def _plugin_tools(plugin: ModuleType) -> list[Tool]:
    functions = filter(callable, vars(plugin).values())
    return [function._harness_tool for function in functions if hasattr(function, "_harness_tool")]


def _refuse_clashing_names(names: Iterable[str]) -> None:
    taken: dict[str, str] = {}
    for name in names:
        sent = wire_name(name)
        if sent in taken:
            raise InputError(f"{taken[sent]} and {name} would both be sent as {sent}; rename one.")
        taken[sent] = name


class Toolbox:
    """Every tool that can be offered in a run, with those that `--fail-tool` names broken.

    A tool in `served` goes by its own name, and also by its server's, as in `atlas.look_up`.
    """

    def __init__(
        self,
        plugins: Sequence[ModuleType],
        http_hosts: Sequence[str],
        broken: Sequence[str],
        served: Sequence[Tool] = (),
    ) -> None:
        tools = _built_in_tools(http_hosts)
        for plugin in plugins:
            tools += _plugin_tools(plugin)
        self._known = {tool.name: tool for tool in tools}
        self._broken = broken
        self._in_full = {f"{tool.server}.{tool.name}": tool for tool in served}
        self._shared: dict[str, str] = {}  # a name that several tools have, and one's full name
        for full_name, tool in self._in_full.items():
            # The clock is offered unasked, so no server's tool may take its place.
            if self._known.setdefault(tool.name, tool) is not tool and tool.name != CLOCK:
                self._shared[tool.name] = full_name

    def pick(self, wanted: Sequence[str | CardTool]) -> Mapping[str, Tool]:
        """The tools that a round names or a card gives, by name."""
        picked = {tool.name: tool for tool in map(self._tool, wanted)}
        _refuse_clashing_names(picked)
        return picked

    def _tool(self, wanted: str | CardTool) -> Tool:
        name = wanted if isinstance(wanted, str) else wanted.name
        if isinstance(wanted, CardTool) and wanted.is_canned:
            run = partial(_canned, wanted)
            found = Tool(name, wanted.description, wanted.parameters, run, script=wanted.script)
        elif name in self._shared:
            problem = f"more than one tool is called {name}"
            raise InputError(f"{problem}; name its server too, as in {self._shared[name]}.")
        elif name in self._known:
            found = self._known[name]
        elif name in self._in_full:
            found = replace(self._in_full[name], name=name)
        elif name == "http_headers":
            raise InputError("http_headers is off; list the hosts that it may ask in http_hosts.")
        else:
            raise InputError(f"there is no tool {name!r}; there is {', '.join(self._known)}.")
        if name in self._broken:
            return replace(found, run=partial(_broken, name), live_clock=False)
        return found

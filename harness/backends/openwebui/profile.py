"""What a model is given in Open WebUI's browser client, worked out with reads alone."""

import difflib
import re
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from msgspec import field

from harness.backends.connection import Connection
from harness.backends.openwebui.built_ins import CLOCKS, OTHER_GROUPS, OTHERS
from harness.errors import ServerRefusal
from harness.records.json_records import Object, Record, decode

OLDEST = (0, 10)
MOST_MODELS_LISTED = 12

# What a pasted address may end with: a path of the API, or a chat's own page.
_PAGE = re.compile(r"/(?:(?:api|ollama|openai)(?:/.*)?|v1|c/[\w-]+)$")
_PATHS = "/api/models, /api/chat/completions, /api/tasks and /api/v1"


class _Model(Record):
    id: str = ""
    name: str = ""
    owned_by: Any = None
    arena: Any = None
    info: Any = None  # an `_Info`, which is read only for the chosen model


class _Meta(Record, rename="camel"):
    capabilities: Object = {}
    builtin_tools: Object = {}  # switches, by group
    tool_ids: list[str] | None = None
    skill_ids: list[Any] = []
    default_filter_ids: list[Any] = []
    default_feature_ids: list[str] = []


class _Info(Record):
    meta: _Meta
    base_model_id: str = ""


class _Settings(Record):
    """The settings of a model, or of an account."""

    params: Object = {}
    system: str = ""
    tools: list[str] = []
    memory: Any = None
    default_upload_context: Any = field(default=None, name="defaultUploadContext")
    write_access: Any = None


class _Models(Record):
    data: list[_Model] = []


class _Defaults(Record, rename="upper"):
    default_model_params: Object = {}


class _Status(Record):
    id: str = ""
    timezone: str = ""


class _Version(Record):
    version: str = ""


class _Tool(Record):
    name: str = ""
    specs: list["_Tool"] = []  # its functions


@dataclass(frozen=True)
class Profile:
    """How one account's browser would ask one model."""

    server: str
    model: str
    base_model: str
    on_ollama: bool
    streams: bool
    system: str | None  # the model's own prompt; None if this account may not read it
    personal_system: str
    params: Object  # all that apply: the defaults, the model's, then the account's
    tools: tuple[str, ...]
    request: Object  # what the browser adds to each request
    timezone: str | None  # the account's; None if it cannot be read
    account_id: str  # empty if it cannot be read
    tools_reach: tuple[str, ...]  # which of "chats" and "notes" the built-in tools can read
    uses_memory: bool  # Memories go into the system prompt, so they need no tool.
    takes_files: bool
    takes_images: bool
    whole_files: bool  # The account has its files sent whole, and not searched.


async def read_profile(connection: Connection, name: str, say: Callable[[str], None]) -> Profile:
    """The profile of the model that goes by `name`, as this account would use it."""
    server = await _version(connection)
    model = _choose(decode(await connection.table("/api/models"), _Models).data, name)
    await _check_access(connection)
    info = decode(model.info, _Info)
    meta = info.meta
    row = decode(await _model_row(connection, model.id), _Settings)
    defaults = decode(await _optional(connection, "/api/v1/configs/models"), _Defaults)
    settings = await _optional(connection, "/api/v1/users/user/settings")
    account = decode(settings.get("ui"), _Settings)
    status = decode(await _optional(connection, "/api/v1/users/user/status"), _Status)

    personal = _personal_params(account)
    layers = (defaults.default_model_params, row.params, personal)
    params = {key: value for layer in layers for key, value in layer.items() if value is not None}
    streams = params.get("stream_response") is not False
    tool_ids = account.tools if meta.tool_ids is None else meta.tool_ids
    request: Object = {"model": model.id, "params": personal, "tool_ids": tool_ids}
    request |= _switches(meta, account, streams)
    built_ins = _built_ins(meta, params)
    may_remember = meta.capabilities.get("memory", True)
    return Profile(
        server=server,
        model=model.id,
        base_model=info.base_model_id or model.id,
        on_ollama=model.owned_by == "ollama",
        streams=streams,
        system=None if row.write_access is False else decode(row.params, _Settings).system,
        personal_system=account.system,
        params=params,
        tools=(*built_ins, *await _tool_names(connection, tool_ids, say)),
        request=request,
        timezone=status.timezone if "timezone" in status.given else None,
        account_id=status.id,
        tools_reach=tuple(
            kind for kind in ("chats", "notes") if built_ins and meta.builtin_tools.get(kind, True)
        ),
        uses_memory=bool(may_remember and request["features"]["memory"]),
        takes_files=meta.capabilities.get("file_upload") is not False,
        takes_images=meta.capabilities.get("vision") is not False,
        whole_files=account.default_upload_context == "full",
    )


async def _model_row(connection: Connection, model_id: str) -> Object:
    """The model's own settings. A model that nobody has edited has no row."""
    try:
        return await connection.table(f"/api/v1/models/model?id={quote(model_id, safe='')}", 404)
    except ServerRefusal:
        return {"write_access": False}


def _personal_params(account: _Settings) -> Object:
    """The account's sampler values. The browser splits its stop words before it sends them."""
    params = account.params
    if isinstance(stop := params.get("stop"), str):
        params["stop"] = [word.strip() for word in stop.split(",") if word.strip()] or None
    return params


def _switches(meta: _Meta, account: _Settings, streams: bool) -> Object:
    """The skills, filters and features that the browser turns on for a new chat."""
    able = meta.capabilities
    features = {name: bool(able.get(name)) for name in meta.default_feature_ids}
    switches: Object = {
        "skill_ids": meta.skill_ids,
        "filter_ids": meta.default_filter_ids,
        "features": features | {"memory": account.memory is not False},
    }
    if streams and able.get("usage"):
        switches["stream_options"] = {"include_usage": True}
    return switches


async def _optional(connection: Connection, path: str) -> Object:
    """A setting that an account or a key may be barred from reading."""
    try:
        return await connection.table(path)
    except ServerRefusal:
        return {}


async def _version(connection: Connection) -> str:
    """The server's name and version. The connection's address is cut back to the site's root."""
    scheme, _, rest = connection.base_url.partition("://")
    address = connection.base_url = f"{scheme}://{_PAGE.sub('', rest)}"
    version = decode(await connection.table("/api/version", 404), _Version).version
    # Ollama has an /api/version too, but no /api/models.
    if not version or await connection.json("GET", "/api/models", tolerate=(404,)) is None:
        raise ServerRefusal(
            f"{address} is not Open WebUI; give the address that you open in the browser, "
            "or use --backend openai."
        )
    numbers = tuple(map(int, re.findall("[0-9]{1,9}", version)))
    if numbers and numbers < OLDEST:
        raise ServerRefusal(
            f"this is Open WebUI {version}, and running needs 0.10 or later; upgrade it, "
            "or ask in the browser and use `harness import` on the exported chat."
        )
    return f"Open WebUI {version}"


def _choose(listed: list[_Model], name: str) -> _Model:
    """The model with this id, or else the only one that goes by this name."""
    models = {model.id: model for model in listed if not model.arena}
    if name in models:
        return models[name]
    if not models:
        raise ServerRefusal("Open WebUI shows this account no models; share one with it.")
    alike = [key for key, model in models.items() if not name or _goes_by(model, name)]
    if len(alike) == 1:
        return models[alike[0]]
    if alike:
        problem, choices = "several models fit", alike[:MOST_MODELS_LISTED]
    else:
        problem = f"Open WebUI shows this account no model {name!r}"
        choices = difflib.get_close_matches(name, models, n=MOST_MODELS_LISTED, cutoff=0)
    raise ServerRefusal(f"{problem}; set --model to one of {', '.join(choices)}.")


def _goes_by(model: _Model, name: str) -> bool:
    short_id = model.id.lower().removesuffix(":latest")
    return name.lower() in (short_id, model.name.lower())


async def _check_access(connection: Connection) -> None:
    """Make no chat that could not be followed, read and deleted."""
    nobody = uuid.uuid4()
    try:
        await connection.json("GET", f"/api/tasks/chat/{nobody}", tolerate=(401, 404))
        await connection.json("GET", f"/api/v1/chats/{nobody}", tolerate=(401, 404))
    except ServerRefusal:
        problem = f"this key may not read chats; in Open WebUI, let API keys use {_PATHS}."
        raise ServerRefusal(problem) from None
    if await is_denied(connection, "chat", "delete"):
        raise ServerRefusal(
            "this account may not delete chats, so each sample would leave one behind; "
            "give it the permission Allow Chat Delete in Open WebUI."
        )


async def is_denied(connection: Connection, group: str, permission: str) -> bool:
    """Whether the account is known to lack a permission. An administrator has them all."""
    allowed = (await _optional(connection, "/api/v1/users/permissions")).get(group)
    if decode(allowed, Record).given.get(permission) is not False:
        return False
    status = await _optional(connection, "/api/v1/users/user/status")
    return status.get("role") not in ("admin", None)


def _built_ins(meta: _Meta, params: Object) -> tuple[str, ...]:
    """The tools of Open WebUI's own that the model is offered."""
    legacy = params.get("function_calling") == "legacy"
    if legacy or not meta.capabilities.get("builtin_tools", True):
        return ()
    switches = meta.builtin_tools
    clocks = CLOCKS if switches.get("time", True) else ()
    has_others = any(switches.get(group, True) for group in OTHER_GROUPS)
    return (*clocks, OTHERS) if has_others else clocks


async def _tool_names(
    connection: Connection, tool_ids: list[str], say: Callable[[str], None]
) -> list[str]:
    names = []
    for tool_id in tool_ids:
        if "server:" in tool_id:  # Only the tool server knows its functions.
            names.append(tool_id)
            continue
        tool = await _optional(connection, f"/api/v1/tools/id/{quote(tool_id, safe='')}")
        if not tool:
            say(f"This account cannot see the model's tool {tool_id!r}; share it, if it exists.")
        names += [spec.name for spec in decode(tool, _Tool).specs]
    return names

"""What an OpenAI-compatible server tells of itself before it is asked anything."""

import asyncio
import re
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any
from urllib.parse import quote

from harness.backends.connection import Connection, Outage, WebPage, retrying
from harness.errors import InputError, ServerError, ServerFault, ServerRefusal


@dataclass(frozen=True)
class Survey:
    base_url: str
    model: str
    choices: str = ""  # its models, for a message
    listed: bool = True  # false where it lists its models and this is not among them
    server: str = ""
    takes_tools: bool = True
    own_system: str = ""  # what it puts first when a request has no system prompt


async def survey(
    connection: Connection, model: str, retries: int, say: Callable[[str], None]
) -> Survey:
    base_url, entries = await _models(connection, retries, say)
    ids = [str(entry["id"]) for entry in entries]
    choices = connection.redact(", ".join(ids[:20]) + (", ..." if ids[20:] else ""))
    if not model and len(ids) != 1:
        known = f"has {choices}" if ids else "lists no models (is it the right address?)"
        raise InputError(f"{base_url} {known}; name one with --model.")
    model = model or ids[0]
    aliases = [name for entry in entries for name in _at(entry, "aliases", list)]
    listed = not ids or short_name(model) in map(short_name, ids + aliases)
    found = Survey(base_url, model, choices, listed)
    probe = partial(_probe, connection, base_url.removesuffix("/v1"), retries)

    if entries and entries[0].get("owned_by") == "vllm":
        return replace(found, server=f"vLLM {_at(await probe('/version'), 'version', str)}".strip())
    if (props := await probe("/props")).keys() & {"build_info", "chat_template_caps"}:
        if not listed:  # It would answer all the same, with the model that it has loaded.
            raise ServerRefusal(
                f"{base_url} has no model {model!r}; give --model one of {choices}."
            )
        if props.get("role") == "router":
            props = await probe(f"/props?model={quote(model)}") or props
        takes_tools = _at(props, "chat_template_caps", dict).get("supports_tools") is not False
        server = f"llama.cpp {_at(props, 'build_info', str)}".strip()
        return replace(found, server=server, takes_tools=takes_tools)
    if version := _at(await probe("/api/version"), "version", str):
        if shown := await probe("/api/show", {"model": model}):
            takes_tools = "tools" in (_at(shown, "capabilities", list) or ["tools"])
            found = replace(found, takes_tools=takes_tools, own_system=_at(shown, "system", str))
        return replace(found, server=f"Ollama {version}") if shown else found
    return found


async def _models(
    connection: Connection, retries: int, say: Callable[[str], None]
) -> tuple[str, list[dict[str, Any]]]:
    """The API's address, with /v1 if that was left off, and the models that it lists."""
    given = connection.base_url
    root = re.sub(r"/api(?:/chat)?$", "", given)
    is_page = False
    for base_url in (given,) if given.endswith("/v1") else (given, f"{root}/v1"):
        try:
            listing = await retrying(partial(_listing, connection, base_url, say), min(retries, 2))
        except WebPage:
            is_page = True
            continue
        except Outage:
            raise
        except ServerFault:  # Not every server has a list.
            continue
        if listing is not None:
            entries = listing if isinstance(listing, list) else _at(listing, "data", list)
            return base_url, [entry for entry in entries if _at(entry, "id", str)]
    if is_page:
        mend = "correct --base-url, or for Open WebUI add --backend openwebui"
        raise ServerRefusal(f"{given} serves an HTML page, not an API; {mend}.")
    return given, []


async def _listing(connection: Connection, base_url: str, say: Callable[[str], None]) -> Any:
    deadline = None
    while True:
        try:
            return await connection.json("GET", f"{base_url}/models", tolerate=(403, 404, 405))
        except Outage as outage:
            outage.passing = False
            raise
        except ServerFault as fault:
            if "loading model" not in str(fault).lower():
                raise
            if deadline is None:
                say("Waiting for the server to load its model.")
                deadline = time.monotonic() + connection.timeout
            if time.monotonic() > deadline:
                raise Outage("its model is still loading", passing=False) from None
            await asyncio.sleep(fault.retry_after or 0.5)


async def _probe(
    connection: Connection, root: str, retries: int, path: str, body: Any = None
) -> dict[str, Any]:
    """The answer at an address that only some servers have, or else nothing."""
    with suppress(ServerError):
        ask = partial(connection.json, "POST" if body else "GET", root + path, body)
        if isinstance(answer := await retrying(ask, min(retries, 2)), dict):
            return answer
    return {}


async def ollama_context(connection: Connection, model: str) -> int:
    """How many tokens Ollama has room for in a loaded model, or 0 if it does not say."""
    loaded = await _probe(connection, connection.base_url.removesuffix("/v1"), 0, "/api/ps")
    rows = _at(loaded, "models", list)
    ours = (row for row in rows if short_name(_at(row, "name", str)) == short_name(model))
    return int(_at(next(ours, None), "context_length", int))


def short_name(model: object) -> str:
    """A model's name without the folder, suffix or default tag that servers add to it."""
    return re.sub(r"^.*[/\\]|(?:\.gguf|:latest|@main)$", "", str(model)[:500].lower())


def _at(table: Any, key: str, kind: type) -> Any:
    """A value of this kind, or an empty one."""
    value = table.get(key) if isinstance(table, dict) else None
    return value if isinstance(value, kind) else kind()

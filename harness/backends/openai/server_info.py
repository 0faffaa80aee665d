"""What an OpenAI-compatible server tells of itself before it is asked anything."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any
from urllib.parse import quote

from harness.backends.connection import Connection, Outage, WebPage, retrying
from harness.errors import Cause, InputError, ServerError, ServerFault, ServerRefusal

MODELS_SHOWN = 20
MAX_RETRIES = 2  # What is asked here is not worth a long wait.
LOADING_PAUSE = 0.5  # seconds between looks at a server that is loading its model
# What Ollama uses where a Modelfile names no value: DefaultOptions, in its api/types.go.
OLLAMA_SAMPLER = {"temperature": 0.8, "top_p": 0.9}


@dataclass(frozen=True)
class Survey:
    """What is known of a server and the model to ask there."""

    base_url: str  # corrected, if need be
    model: str
    choices: str = ""  # its models, for a message
    listed: bool = True  # false where it lists its models and this is not among them
    server: str = ""
    takes_tools: bool = True
    takes_images: bool = True  # unless it says otherwise
    own_system: str = ""  # what it puts first when a request has no system prompt
    own_sampler: dict[str, float] = field(default_factory=dict)  # used only if we send it
    answers_to_any_name: bool = False  # with whichever model it has loaded


async def survey(
    connection: Connection, model: str, retries: int, say: Callable[[str], None]
) -> Survey:
    """Look at a server, changing nothing on it. An empty `model` stands for its only one."""
    retries = min(retries, MAX_RETRIES)
    base_url, entries = await _models(connection, model, retries, say)
    ids = [connection.redact(entry["id"]) for entry in entries]
    choices = ", ".join(ids[:MODELS_SHOWN]) + (", ..." if ids[MODELS_SHOWN:] else "")
    if not model and len(ids) != 1:
        known = f"has {choices}" if ids else "lists no models (is it the right address?)"
        raise InputError(f"{base_url} {known}; name one with {connection.flag}model.")
    model = model or ids[0]
    aliases = [name for entry in entries for name in field_of(entry, "aliases", list)]
    listed = not ids or short_name(model) in map(short_name, ids + aliases)
    found = Survey(connection.with_query(base_url), model, choices, listed)

    ask = partial(probe, connection, base_url, retries)
    if entries and entries[0].get("owned_by") == "vllm":
        found = await _as_vllm(found, ask)
    else:
        found = await _as_llama_cpp(found, ask) or await _as_ollama(found, ask) or found
    server, own_system = connection.redact(found.server), connection.redact(found.own_system)
    return replace(found, server=server, own_system=own_system)


_Probe = Callable[..., Awaitable[dict[str, Any]]]


async def _as_vllm(found: Survey, ask: _Probe) -> Survey:
    version = field_of(await ask("/version"), "version", str)
    return replace(found, server=f"vLLM {version}".strip())


async def _as_llama_cpp(found: Survey, ask: _Probe) -> Survey | None:
    props = await ask("/props")
    if not props.keys() & {"build_info", "chat_template_caps"}:
        return None
    if props.get("role") == "router" and found.listed:  # It has several models.
        props = await ask(f"/props?model={quote(found.model)}") or props
    template = field_of(props, "chat_template_caps", dict)
    return replace(
        found,
        server=f"llama.cpp {field_of(props, 'build_info', str)}".strip(),
        takes_tools=template.get("supports_tools") is not False,
        takes_images=field_of(props, "modalities", dict).get("vision") is not False,
        answers_to_any_name=True,
    )


async def _as_ollama(found: Survey, ask: _Probe) -> Survey | None:
    version = field_of(await ask("/api/version"), "version", str)
    shown = await ask("/api/show", {"model": found.model}) if version else None
    if not shown:
        return None
    capabilities = field_of(shown, "capabilities", list)  # Old versions do not list them.
    return replace(
        found,
        server=f"Ollama {version}",
        takes_tools="tools" in capabilities or not capabilities,
        takes_images="vision" in capabilities or not capabilities,
        own_system=field_of(shown, "system", str),
        own_sampler=_ollama_sampler(field_of(shown, "parameters", str)),
    )


def _ollama_sampler(parameters: str) -> dict[str, float]:
    """The model's values for the two options that Ollama's /v1 sets to 1 if a request has none."""
    named = dict(re.findall(r"(?m)^(\w+) +(-?\d+(?:\.\d+)?(?:e-\d+)?)\s*$", parameters))
    return {name: float(named.get(name, usual)) for name, usual in OLLAMA_SAMPLER.items()}


def _addresses_to_try(given: str) -> list[str]:
    """The address as given, and where the API would be if /v1 was left off."""
    if given.endswith("/v1"):
        return [given]
    # Ollama's own API is at /api, beside /v1. OpenRouter's /v1 is below /api.
    beside = re.sub(r"/api(?:/chat)?$", "", given)
    return list(dict.fromkeys([given, f"{beside}/v1", f"{given}/v1"]))


async def _models(
    connection: Connection, model: str, retries: int, say: Callable[[str], None]
) -> tuple[str, list[dict[str, Any]]]:
    """The API's address, with /v1 if that was left off, and the models that it lists."""
    is_page = False
    locked = []  # addresses whose list refused the key
    for base_url in _addresses_to_try(connection.base_url):
        try:
            listing = await retrying(partial(_listing, connection, base_url, say), retries)
        except WebPage:
            is_page = True
            continue
        except ServerRefusal as refusal:
            # Anthropic takes a bearer key for chat and not for its list. A chat request will tell.
            if refusal.cause is not Cause.KEY or not model:
                raise
            locked.append(base_url)
            continue
        except Outage:
            raise
        except ServerFault:  # Not every server has a list.
            continue
        # LM Studio answers a path that it does not know with 200 and an error.
        if listing is None or (isinstance(listing, dict) and listing.get("error")):
            continue
        entries = listing if isinstance(listing, list) else field_of(listing, "data", list)
        return base_url, [entry for entry in entries if field_of(entry, "id", str)]
    if locked:
        return locked[0], []
    if is_page:
        fix = f"correct {connection.flag}base-url, or for Open WebUI add --backend openwebui"
        problem = f"{connection.base_url} serves an HTML page, not an API; {fix}."
        raise ServerRefusal(problem, cause=Cause.ADDRESS)
    return connection.base_url, []


async def _listing(connection: Connection, base_url: str, say: Callable[[str], None]) -> Any:
    """The list of models at this address, or None, once the server has loaded its own."""
    deadline = None
    while True:
        try:
            return await connection.json("GET", f"{base_url}/models", tolerate=(403, 404, 405))
        except Outage as outage:
            outage.passing = False
            raise
        except ServerFault as fault:
            if "loading model" not in fault.said.lower():
                raise
            if deadline is None:
                say("Waiting for the server to load its model.")
                deadline = time.monotonic() + connection.timeout
            if time.monotonic() > deadline:
                raise Outage("its model is still loading", passing=False) from None
            await asyncio.sleep(fault.retry_after or LOADING_PAUSE)


async def probe(
    connection: Connection, base_url: str, retries: int, path: str, body: Any = None
) -> dict[str, Any]:
    """The answer at a path beside /v1 that only some servers have, or else nothing."""
    address = base_url.removesuffix("/v1") + path
    with suppress(ServerError):
        ask = partial(connection.json, "POST" if body else "GET", address, body)
        if isinstance(answer := await retrying(ask, retries), dict):
            return answer
    return {}


def short_name(model: object) -> str:
    """A model's name without the folder, suffix or default tag that servers add to it."""
    return re.sub(r"^.*[/\\]|(?:\.gguf|:latest|@main)$", "", str(model)[:500].lower())


def field_of(table: Any, key: str, kind: type) -> Any:
    """The value under `key` if it is of this kind, or else an empty one."""
    value = table.get(key) if isinstance(table, dict) else None
    return value if isinstance(value, kind) else kind()

"""Which server a run talks to, and the first contact with it."""

import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from types import ModuleType

from harness.backends.base import Backend
from harness.backends.blocking import block_on
from harness.backends.connection import Connection, Outage, unreachable
from harness.backends.embedded.weights import MODEL
from harness.backends.keys import RUN_KEY, key_for
from harness.backends.kinds import kind_of
from harness.backends.tools import Tool, Toolbox
from harness.errors import InputError
from harness.records.cards.card import Card
from harness.records.mcp_settings import McpServer
from harness.records.settings import Settings
from harness.records.store import Store
from harness.records.transcripts.sample import Setup
from harness.running.plan import transcripts

# Caps on a reply's tokens, so that a model that loops ends soon. A user's own model may think.
BUILT_IN_CAP = 512
OWN_FILE_CAP = 4096


class NoServer(InputError):
    """No server is set, and the embedded model may not stand in for one."""


@dataclass(frozen=True)
class Target:
    """A backend that is ready to be asked. `setup` is fit to record."""

    backend: Backend
    setup: Setup
    connect: Callable[[], Connection]
    toolbox: Toolbox


@contextmanager
def reach(
    wanted: Setup,
    cards: Sequence[Card],
    settings: Settings,
    plugins: Sequence[ModuleType],
    say: Callable[[str], None],
) -> Iterator[Target]:
    """Check the server. An embedded one, and MCP servers, run for as long as the context lasts."""
    kind = kind_of(wanted.backend)
    with ExitStack() as stack:
        served = stack.enter_context(
            served_tools({} if kind.owns_prompt_and_tools else settings.mcp)
        )
        toolbox = Toolbox(plugins, settings.http_hosts, wanted.fail_tools, served)
        embedded = None
        if kind.starts_server:
            from harness.backends.embedded.server import serve

            file = model_file(wanted, settings)
            embedded = stack.enter_context(serve(file, say))
            sampler = {"max_tokens": OWN_FILE_CAP if file else BUILT_IN_CAP, **wanted.sampler}
            wanted = replace(
                wanted, base_url=embedded.base_url, model=embedded.model, sampler=sampler
            )
            key, variable = embedded.api_key, RUN_KEY
        elif not wanted.base_url:
            raise InputError(f"the {kind.name} backend needs an address; give --base-url.")
        else:
            key, variable = key_for(wanted.base_url, settings)
            if not key and variable != RUN_KEY and os.environ.get(RUN_KEY):
                say(
                    f"{RUN_KEY} is not sent to {wanted.base_url}, as base_url does not name that "
                    f"server. If it needs a key, set {variable}."
                )
        connect_to = partial(Connection, key=key, timeout=settings.timeout, variable=variable)
        backend = kind.make(replace(settings, base_url=wanted.base_url), say, toolbox)

        async def prepare() -> Setup:
            async with connect_to(wanted.base_url) as connection:
                return await backend.prepare(connection, wanted, cards)

        try:
            setup = block_on(prepare())
        except Outage as outage:
            raise unreachable(wanted.base_url, outage) from None
        connect = partial(connect_to, setup.base_url or wanted.base_url)
        if embedded:
            setup = replace(setup, base_url="", server=embedded.server)
        yield Target(backend, setup, connect, toolbox)


@contextmanager
def served_tools(servers: Mapping[str, McpServer]) -> Iterator[Sequence[Tool]]:
    """The tools of the MCP servers, which run for as long as the context lasts."""
    if not servers:
        yield ()
        return
    try:
        from harness.backends.mcp_client import connected
    except ImportError:
        raise InputError(
            "an MCP server needs Roundbook's `mcp` extra. In a clone of Roundbook, run "
            '`uv sync --extra mcp` or `pip install ".[mcp]"`.'
        ) from None
    with connected(servers) as tools:
        yield tools


def model_file(wanted: Setup, settings: Settings) -> Path | None:
    """The user's own file for the embedded server, or None for the built-in model."""
    path = Path(wanted.model).expanduser()
    if path.suffix.lower() == ".gguf" or (wanted.model != MODEL and path.is_file()):
        if not settings.model and not path.is_file():
            raise InputError(f"this round used {path.name}; give that file's path with --model.")
        return path
    # With a server set too, the model is that server's, and `--backend embedded` sets both aside.
    if wanted.model not in ("", MODEL) and not settings.base_url:
        problem = f"no server is set for the model {wanted.model}"
        raise InputError(f"{problem}; give --base-url, or give --model a .gguf file.")
    return None


def refuse_unused_server(settings: Settings, named: Collection[str]) -> None:
    """The embedded backend sets aside the server in harness.toml, but not one that was `named`."""
    if not (settings.backend and kind_of(settings.backend).starts_server):
        return
    if "base_url" in named:
        problem = f"the {settings.backend} backend would not use {settings.base_url}"
        raise InputError(f"{problem}; give --backend openai, or leave out --base-url.")
    if "model" in named:  # With no server to excuse it, a name that is no file is refused.
        model_file(Setup(model=settings.model or ""), replace(settings, base_url=None))


def allow_fallback(store: Store, say: Callable[[str], None]) -> None:
    """Let the built-in model stand in for a server, unless it would pass for another model."""
    for round in reversed(store.rounds()):
        for transcript in transcripts(store, round).values():
            models = {sample.model or transcript.setup.model for sample in transcript.samples}
            if others := sorted(models - {MODEL}):
                raise NoServer(
                    f"no server is set, and {round} used {others[-1] or 'another model'}; give "
                    "--base-url, or choose the embedded model with --backend embedded."
                )
    say(f"No server is set, so the embedded model is used: {MODEL}.")

"""The table of backends: the one place that names them and says how they differ.

To add a backend, write a class that follows `base.Backend` and give it a row here. Each is
imported on first use, so that reading this table loads no HTTP library.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from harness.errors import InputError
from harness.records.settings import Settings

if TYPE_CHECKING:
    from harness.backends.base import Backend
    from harness.backends.tools import Toolbox

Say = Callable[[str], None]


@dataclass(frozen=True)
class BackendKind:
    """One kind of server.

    Attributes:
        name: What settings and stored rounds call it.
        label: What a report calls a server that did not tell its own name.
        make: Builds the backend from the settings, a function for messages, and the tools.
        starts_server: The harness starts the server itself, with room for one request at a time.
        owns_prompt_and_tools: The server adds the system prompt and runs the tools.
        reads_files: The server takes any kind of file, and chooses what the model gets of it.
        api_path: Where its OpenAI-compatible API lies below its address, for the judge to ask.
    """

    name: str
    label: str
    make: Callable[[Settings, Say, Toolbox], Backend]
    starts_server: bool = False
    owns_prompt_and_tools: bool = False
    reads_files: bool = False
    api_path: str = ""


def _tool_loop(settings: Settings, say: Say, toolbox: Toolbox) -> Backend:
    from harness.backends.openai.tool_loop import ToolLoop

    return ToolLoop(settings, say, toolbox)


def _open_webui(settings: Settings, say: Say, toolbox: Toolbox) -> Backend:
    from harness.backends.openwebui.backend import OpenWebUI

    return OpenWebUI(settings, say)


OPENAI = BackendKind("openai", "OpenAI-compatible", _tool_loop)
OPENWEBUI = BackendKind(
    "openwebui",
    "Open WebUI",
    _open_webui,
    owns_prompt_and_tools=True,
    reads_files=True,
    api_path="/api",
)
EMBEDDED = BackendKind("embedded", "embedded", _tool_loop, starts_server=True)

BACKENDS = {kind.name: kind for kind in (OPENAI, OPENWEBUI, EMBEDDED)}


def kind_of(name: str) -> BackendKind:
    """The row for a backend's name."""
    if name not in BACKENDS:
        raise InputError(f"the backend must be one of {', '.join(BACKENDS)}.")
    return BACKENDS[name]


def label_of(name: str) -> str:
    """A backend's name as a report shows it. A name that is not in the table stands as it is."""
    return BACKENDS[name].label if name in BACKENDS else name

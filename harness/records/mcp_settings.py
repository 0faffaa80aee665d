"""The `[mcp.NAME]` tables of harness.toml, each of which names a server of tools."""

import re
import shlex
from pathlib import Path
from typing import Any

import msgspec

from harness.errors import InputError

SECRET_NAME = re.compile(r"key|token|secret|password", re.IGNORECASE)
VARIABLE = re.compile(r"\$\{(?P<name>\w+)\}")  # as in env = {TOKEN = "${MY_TOKEN}"}
_FORMS = 'command = ["python", "server.py"] or url = "http://localhost:8000/mcp"'


class McpServer(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A program to start in the folder `cwd`, or the address of a server that is running."""

    command: str | tuple[str, ...] = ()
    args: tuple[str, ...] = ()
    env: dict[str, str] = {}
    cwd: str = "."
    url: str = ""

    @property
    def words(self) -> list[str]:
        """The program and its arguments. Beside `args`, a command is one word, spaces and all."""
        if not isinstance(self.command, str):
            return [*self.command, *self.args]
        return [self.command, *self.args] if self.args else shlex.split(self.command)

    def under(self, root: Path) -> "McpServer":
        """The same server, with its folder taken from the workspace's."""
        return msgspec.structs.replace(self, cwd=str(root / self.cwd))


def mcp_servers(tables: Any) -> dict[str, McpServer]:
    """The servers in the value of the setting `mcp`, by name."""
    if not isinstance(tables, dict) or not all(isinstance(t, dict) for t in tables.values()):
        raise InputError(f"give each MCP server a table, like [mcp.atlas], with {_FORMS}.")
    return {name: _server(f"[mcp.{name}]", table) for name, table in tables.items()}


def _server(heading: str, table: dict[str, Any]) -> McpServer:
    try:
        server = msgspec.convert({key.lower(): value for key, value in table.items()}, McpServer)
        is_program = bool(server.words)
    except ValueError as error:
        raise InputError(f"{heading} cannot be read ({error}); give it {_FORMS}.") from None
    if is_program == bool(server.url):
        raise InputError(f"{heading} needs either {_FORMS}.")
    if server.url and not re.fullmatch(r"https?://[^\s@?]+", server.url):
        raise InputError(f"the url of {heading} must begin with http, with no password or query.")
    for name, value in server.env.items():
        if SECRET_NAME.search(name) and not VARIABLE.fullmatch(value):
            raise InputError(
                f'keys do not belong in a file; write {name} = "${{{name}}}" in the env of '
                f"{heading}, and set that variable."
            )
    return server

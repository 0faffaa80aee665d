"""A real MCP server. It speaks over stdio, or over HTTP on the socket that `--fd N` hands it."""

import os
import sys
import threading
import time
from pathlib import Path

from mcp.server import MCPServer
from mcp.server.mcpserver import Image
from mcp.server.mcpserver.exceptions import ToolError

server = MCPServer("atlas", log_level="ERROR")


@server.tool()
def capital(country: str) -> str:
    """The capital of a country."""
    if country != "Peru":
        raise ToolError(f"{country} is not in the atlas")
    return "Lima"


@server.tool()
def environment() -> dict[str, str]:
    """What this process inherited."""
    return dict(os.environ)


@server.tool()
def draw() -> list:
    """A map."""
    return ["Here it is.", Image(data=b"map", format="png")]


@server.tool()
def crash() -> str:
    """Ends this process."""
    os._exit(1)


@server.tool()
def hang() -> str:
    """Never returns."""
    Path("hanging").touch()
    time.sleep(600)


if __name__ == "__main__":
    Path("pid").write_text(str(os.getpid()))
    if "--stubborn" in sys.argv:  # It does not end when its input does.
        threading.Thread(target=time.sleep, args=(600,)).start()
    if "--fd" in sys.argv:
        import uvicorn

        uvicorn.run(server.streamable_http_app(), fd=int(sys.argv[-1]), log_level="error")
    else:
        print("Starting the atlas", flush=True)
        server.run()

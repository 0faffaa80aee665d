"""The commands, and how they print. Each reads its flags and makes one call to `Workspace`."""

from harness.cli.program import app, main

__all__ = ["app", "main"]

"""The embedded model: llama.cpp's server on loopback, for as long as the harness needs it."""

import json
import os
import re
import secrets
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

from harness import console
from harness.backends.embedded.weights import MODEL, cached_model
from harness.errors import HarnessError, InputError

__all__ = ["MODEL", "Endpoint", "check_ready", "serve"]

CONTEXT = 8192  # tokens
MOST_THREADS = 8
# How llama.cpp opens a line of its log about an error: a time, an E and the function's name.
_ERROR_PREFIX = re.compile(r"^[\d.]+ E (?:\w+: )?")
CHILD = Path(__file__).with_name("llama_child.py")


@dataclass(frozen=True)
class Endpoint:
    """A running OpenAI-compatible server. `model` and `server` are fit to record and share."""

    base_url: str
    api_key: str = field(repr=False)
    model: str
    server: str


@contextmanager
def serve(gguf: Path | None = None, say: Callable[[str], None] = console.say) -> Iterator[Endpoint]:
    """Serve `gguf`, or else MODEL, until the context ends. `say` hears of each slow step."""
    check_ready(gguf)
    path, model = (gguf, gguf.name) if gguf else (cached_model(say), MODEL)
    say(f"Loading {model}.")
    key = secrets.token_urlsafe(32)
    try:
        with _child(path, model, key) as address:
            server = f"llama.cpp (xllamacpp {metadata.version('xllamacpp')})"
            yield Endpoint(f"{address}/v1", key, model, server)
    except _NotStarted as failure:
        problem = f"llama.cpp could not load this model ({failure})"
        if gguf:
            raise InputError(f"{problem}.", gguf) from None
        raise HarnessError(f"{path}: {problem}; delete the file to have it made again.") from None


def check_ready(gguf: Path | None) -> None:
    """Refuse what can be seen to fail before anything is downloaded or loaded."""
    if not all(map(find_spec, ("xllamacpp", "gguf", "huggingface_hub"))):
        raise InputError(
            "The embedded model needs Roundbook's `local` extra. In a clone of Roundbook, run "
            '`uv sync --extra local` or `pip install ".[local]"`.'
        )
    if gguf:
        _check_gguf(gguf)


def _check_gguf(path: Path) -> None:
    try:
        if path.is_dir():
            raise InputError("this is a folder; name a .gguf file.", path)
        with path.open("rb") as file:
            magic = file.read(4)
    except OSError as error:
        raise InputError(f"cannot read the model file ({error.strerror}).", path) from error
    if magic != b"GGUF":
        raise InputError("not a GGUF model file (it does not start with 'GGUF').", path)


def _threads() -> int:
    """Leave a core free: llama.cpp slows several times over when its threads must share one."""
    affinity = getattr(os, "sched_getaffinity", None)
    cores = len(affinity(0)) if affinity else os.cpu_count() or 1
    return max(1, min(MOST_THREADS, cores - 1))


class _NotStarted(Exception):
    """The child ended before it listened. The message is the cause."""


@contextmanager
def _child(path: Path, model: str, key: str) -> Iterator[str]:
    """Run the server in a process of its own, and yield its address."""
    settings = {
        "file": path.name,
        "model": model,
        "key": key,
        "context": CONTEXT,
        "threads": _threads(),
    }
    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen(
            [sys.executable, "-P", CHILD],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            # The server tells clients its model's path, which from here is a bare file name.
            cwd=path.parent,
            # Ctrl-C reaches only the parent, which decides when the server ends.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        ) as child,
    ):
        assert child.stdin and child.stdout
        try:
            with suppress(OSError):  # A child that has already died is reported below.
                child.stdin.write(json.dumps(settings).encode() + b"\n")
            address = next((line for line in child.stdout if line.startswith(b"http://")), None)
            if address is None:
                status = child.wait()
                log.seek(0)
                raise _NotStarted(_cause(log.read().decode(errors="replace"), status))
            yield address.decode().strip()
        finally:
            child.kill()


def _cause(log: str, status: int) -> str:
    """llama.cpp's first complaint, which is its most exact, or the end of Python's traceback."""
    lines = log.strip().splitlines()
    if not lines:
        return f"it ended with status {status}"
    if "Traceback (most recent call last):" in lines:
        return lines[-1]
    return _ERROR_PREFIX.sub("", lines[0]).strip()

"""The workspace's one cache, of what is slow to read or to grade. Deleting it changes no result.

Each value is a MessagePack file with a checksum. The checksum covers the value, the inputs that it
was worked out from and the installed code. So one test finds an edit, an upgrade and a damaged or
half-written file, and processes need no lock.
"""

import gc
import hashlib
import os
import shutil
import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import TypeVar

from msgspec import MsgspecError, Raw, msgpack

from harness.records import fingerprints

Value = TypeVar("Value")

FOLDER = Path(".harness", "cache")  # in the workspace
# MessagePack cannot hold every value: not half a surrogate pair, or a huge number.
_UNUSABLE = OSError, MsgspecError, TypeError, UnicodeError, OverflowError, RecursionError


class Cache:
    """Values by name. A name is like `v2/e19/transcript`, or `v2/tests` for a whole round."""

    def __init__(self, root: Path) -> None:
        self._folder = root / FOLDER

    def get(self, name: str, inputs: object, kind: type[Value], work: Callable[[], Value]) -> Value:
        """What `work` returns, which must depend on `inputs` alone."""
        value = self.read(name, inputs, kind)
        if value is None:
            value = work()
            self.write(name, inputs, kind, value)
        return value

    def read(self, name: str, inputs: object, kind: type[Value]) -> Value | None:
        """The value that was written under this name for these very inputs, if there is one."""
        with suppress(*_UNUSABLE):
            stated, data = msgpack.decode(self._path(name).read_bytes(), type=tuple[bytes, Raw])
            if stated == checksum(name, inputs, data):
                return _decode(data, kind)
        return None

    def write(self, name: str, inputs: object, kind: type[Value], value: Value) -> None:
        """Keep a value in place of the last. A read-only workspace does without."""
        with suppress(*_UNUSABLE):
            data = _encode(value)
            copy = _decode(data, kind)
            if copy != value or _encode(copy) != data:  # 4 must not come back as 4.0.
                return
            if not self._folder.exists():
                self._folder.mkdir(0o700, parents=True)  # The transcripts may be private.
                (self._folder / ".gitignore").write_text("*\n")
            path = self._path(name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink(missing_ok=True)  # It could be a link to another file.
            path.write_bytes(msgpack.encode((checksum(name, inputs, data), data)))

    def keep_only(self, places: Collection[tuple[str, str]]) -> None:
        """Drop each round with a card that is not among `places`, as that has been deleted."""
        for folder in list(self._folder.glob("*/*/")):
            if (folder.name, folder.parent.name) not in places:
                shutil.rmtree(folder.parent, ignore_errors=True)  # The round's frames have it too.

    def _path(self, name: str) -> Path:
        return self._folder.joinpath(*f"{name}.msgpack".split("/"))


def checksum(*values: object) -> bytes:
    """Of the values and the installed code. For values that cannot be held, it matches no other."""
    try:
        return hashlib.sha256(_encode((_code(), values))).digest()
    except _UNUSABLE:
        return os.urandom(32)


def _encode(value: object) -> Raw:
    return Raw(msgpack.encode(value, enc_hook=os.fspath))  # A path is the one type that it lacks.


def _decode(data: Raw, kind: type[Value]) -> Value:
    return msgpack.decode(data, type=kind, dec_hook=lambda _, path: Path(path))


@cache
def _code() -> str:
    """Python, Roundbook, and each installed library, whose record is named for its version."""
    folders = [Path(folder) for folder in sys.path if folder.endswith("-packages")]
    libraries = sorted(record.name for folder in folders for record in folder.glob("*.dist-info"))
    return fingerprints.of_value([sys.version, fingerprints.of_package(), libraries])


@contextmanager
def gc_paused() -> Iterator[None]:
    """While a long history is loaded, the garbage collector would take most of the time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()

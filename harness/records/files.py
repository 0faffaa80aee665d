"""Reading text as people save it, and writing it so that nobody's work is lost.

A person may save any file at any moment. So a file is replaced in one step, and only if it still
holds what was read from it.
"""

import codecs
import json
import os
import re
import shutil
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from harness.errors import InputError, located

MAX_FILE_BYTES = 512 * 2**20
ATTEMPTS = 8  # How often a write starts again because the file changed under it.
_PAUSES_WHILE_BUSY = (0.01, 0.05, 0.1, 0.25, 0.5, 1, 2)  # seconds

# The first or last line of a conflict that git has left in a file.
_CONFLICT = re.compile(r"\n(?:<{7}|>{7})(?: |\n|$)")
# The hidden file in which a new text is prepared, like `.grade.md.5f0c2a9e.tmp`.
_DRAFT = re.compile(r"\.(?P<name>.+)\.[0-9a-f]{8}\.tmp")


class ChangedMeanwhile(InputError):
    """A file no longer holds what was read from it, so it was left as it is."""

    def __init__(self, path: Path) -> None:
        problem = "another program keeps changing this file, so it is left as it is; try again."
        super().__init__(problem, path)


class CannotWrite(InputError):
    """The system refused a write: the folder is read-only, say, or the disk is full."""


def read_text(path: Path, limit: int = MAX_FILE_BYTES) -> str:
    """A file's text with plain line ends, from UTF-8, UTF-16 or Windows-1252."""
    return as_text(read_bytes(path, limit), path)


def read_bytes(path: Path, limit: int = MAX_FILE_BYTES) -> bytes:
    """A file's bytes. One of more than `limit` is refused."""
    try:
        with path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            data = file.read(size or limit + 1) if size <= limit else b""  # A pipe has no size.
    except OSError as error:
        raise InputError(f"cannot read this file ({error.strerror}).", path) from error
    if max(size, len(data)) > limit:
        raise InputError(f"this file is over the limit of {limit >> 20} MiB; split it.", path)
    return data


def bytes_if_any(path: Path) -> bytes | None:
    """A file's bytes, or None where there is no such file."""
    return read_bytes(path) if path.exists() else None


def as_text(data: bytes, path: Path) -> str:
    """The text in the bytes of the file `path`, as `read_text` gives it."""
    with located(path):
        text = data.decode(json.detect_encoding(data), errors="windows-1252-bytes")
    text = re.sub(r"\r(?:\r?\n)?", "\n", text.removeprefix("\ufeff").removesuffix("\x1a"))
    if conflict := _CONFLICT.search("\n" + text):
        problem = "a git conflict marker; finish the merge and remove the markers."
        raise InputError(problem, path, line_at(text, conflict.start()))
    return text


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    """Read only the bytes that are not UTF-8 this way, so that the text around them is unharmed."""
    if not isinstance(error, UnicodeDecodeError) or error.encoding != "utf-8":
        raise InputError("this is not a text file; save it as UTF-8.")
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("windows-1252-bytes", _as_windows_1252)


def line_at(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def as_bytes(text: str) -> bytes:
    """Text as we store it. Half a surrogate pair, which UTF-8 cannot hold, is spelt out."""
    return text.encode(errors="backslashreplace")


def write_text(path: Path, text: str) -> None:
    """Write a file that is ours alone, such as a report, whatever it holds now."""
    data = as_bytes(text)
    update_bytes(path, lambda _: data)


def update_text(path: Path, change: Callable[[str], str]) -> None:
    """Replace a file's text, which is empty for a missing file, with `change(text)`.

    If someone saves the file meanwhile, `change` is called again on what they saved.
    """
    update_bytes(path, lambda data: as_bytes(change(as_text(data, path))))


def update_bytes(path: Path, change: Callable[[bytes], bytes]) -> None:
    """As `update_text`, for a change that must keep the file's encoding and line ends."""
    for _ in range(ATTEMPTS):
        seen = bytes_if_any(path)
        with suppress(ChangedMeanwhile):
            replace_bytes(path, seen, change(seen or b""))
            return
    raise ChangedMeanwhile(path)


def replace_bytes(path: Path, seen: bytes | None, data: bytes) -> None:
    """Put `data` in a file that still holds `seen`, or is still missing if that is None.

    The file keeps its mode, its owner and its links. Raises ChangedMeanwhile if it holds
    anything else.
    """
    target = Path(os.path.realpath(path))  # A symbolic link stays, and what it names changes.
    if data != seen:
        draft = target.with_name(f".{target.name}.{uuid.uuid4().hex[:8]}.tmp")
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            _prepare(draft, data, target)
            when_free(lambda: _swap(draft, target, seen, data))
        except OSError as error:
            raise cannot_write(path, error) from error
        finally:
            with suppress(OSError):
                draft.unlink()
    clear_drafts(target.parent, target.name)


def when_free(rename: Callable[[], object]) -> None:
    """Try a rename until it is allowed. Windows refuses one while a scanner has the file open."""
    for pause in _PAUSES_WHILE_BUSY:
        with suppress(PermissionError):
            rename()
            return
        time.sleep(pause)
    rename()


def clear_drafts(folder: Path, name: str | None = None) -> None:
    """Remove what killed writers left in a folder, for the file `name` or for any.

    A writer that is still alive finds its draft gone, and starts again.
    """
    with suppress(OSError):
        for child in folder.iterdir():
            draft = _DRAFT.fullmatch(child.name)
            if draft and name in (None, draft["name"]):
                child.unlink(missing_ok=True)


def _prepare(draft: Path, data: bytes, target: Path) -> None:
    with draft.open("xb") as file:
        # The mode comes before the text, so that a private file is never open to others.
        with suppress(FileNotFoundError, PermissionError):
            shutil.copymode(target, draft)
            if hasattr(os, "chown"):
                status = target.stat()
                os.chown(draft, status.st_uid, status.st_gid)
        file.write(data)
        file.flush()
        os.fsync(file.fileno())


def _swap(draft: Path, target: Path, seen: bytes | None, data: bytes) -> None:
    """The slow work is done by now, so the last look and the swap are only an instant apart."""
    try:
        if bytes_if_any(target) != seen:
            raise ChangedMeanwhile(target)
        if seen is not None and target.stat().st_nlink > 1:
            _overwrite(draft, target, seen, data)
        else:
            draft.replace(target)
    except FileNotFoundError:
        raise ChangedMeanwhile(target) from None


def _overwrite(draft: Path, target: Path, seen: bytes, data: bytes) -> None:
    """Write in place, because a rename would part the file from its other hard links.

    That is not one step, so a whole copy stays in sight until it is done.
    """
    with target.open("r+b", buffering=0) as file:
        spare = draft.replace(target.with_name(f"{target.name}.{uuid.uuid4().hex[:8]}.whole"))
        try:
            _fill(file, data)
        except OSError:
            _fill(file, seen)
            spare.unlink()
            raise
    spare.unlink()


def _fill(file: BinaryIO, data: bytes) -> None:
    file.seek(0)
    while data:
        data = data[file.write(data) :]
    file.truncate()
    os.fsync(file.fileno())


def cannot_write(path: Path, error: OSError) -> CannotWrite:
    return CannotWrite(f"cannot write here ({error.strerror}); what was stored is unharmed.", path)


def check_version(kind: str, found: str, known: int, path: Path, line: int) -> None:
    if not re.fullmatch("[0-9]{1,6}", found) or int(found) > known:
        problem = f"this is {kind} format {found}, and this Roundbook reads up to {known}"
        raise InputError(f"{problem}; upgrade Roundbook.", path, line)


def find_child(folder: Path, name: str) -> Path:
    """`folder/name`, in whatever letter case it has on disk."""
    exact = folder / name
    if exact.exists() or not folder.is_dir():
        return exact
    return next((p for p in sorted(folder.iterdir()) if p.name.lower() == name.lower()), exact)

"""Reading text as people save it, and writing it so that a crash leaves the old file or the new."""

import codecs
import json
import os
import re
import uuid
from pathlib import Path

from harness.errors import InputError

MAX_FILE_BYTES = 512 * 2**20

_CONFLICT = re.compile(r"\n(?:<{7}|>{7})(?: |\n|$)")
_UTF16 = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def read_text(path: Path, limit: int = MAX_FILE_BYTES) -> str:
    """A file's text with plain line ends, from UTF-8, UTF-16 or Windows-1252."""
    try:
        with path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            data = file.read(size or limit + 1) if size <= limit else b""  # A pipe has no size.
    except OSError as error:
        raise InputError(f"cannot read this file ({error.strerror}).", path) from error
    if max(size, len(data)) > limit:
        raise InputError(f"this file is over the limit of {limit >> 20} MiB; split it.", path)
    text = _decode(data, path).removeprefix("\ufeff").removesuffix("\x1a")
    if "\r" in text:
        text = re.sub(r"\r\r?\n|\r", "\n", text)
    if conflict := _CONFLICT.search("\n" + text):
        problem = "a git conflict marker; finish the merge and remove the markers."
        raise InputError(problem, path, line_at(text, conflict.start()))
    return text


def _decode(data: bytes, path: Path) -> str:
    if data.startswith(_UTF16) or b"\0" in data[:2]:
        try:
            return data.decode(json.detect_encoding(data))
        except UnicodeDecodeError:
            raise InputError("this is not a text file; save it as UTF-8.", path) from None
    try:
        return data.decode()
    except UnicodeDecodeError:
        # One stray byte, or a write that was cut short, must not garble the UTF-8 around it.
        return data.decode(errors="windows-1252-bytes")


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("windows-1252-bytes", _as_windows_1252)


def line_at(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def write_text(path: Path, text: str) -> None:
    """Replace a file in one step, unless it already holds this text."""
    data = text.encode(errors="backslashreplace")
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.tmp")
    try:
        if path.is_file() and path.read_bytes() == data:
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise cannot_write(path, error) from error


def cannot_write(path: Path, error: OSError) -> InputError:
    return InputError(f"cannot write here ({error.strerror}); what was stored is unharmed.", path)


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

"""Attached images. Each is stored once in a workspace, under the digest of its content."""

import base64
import hashlib
import re
from contextlib import suppress
from pathlib import Path

from harness.errors import InputError
from harness.records.files import read_bytes

IMAGE_FOLDER = "_images"  # beside the cards' folders
STORED_NAME = re.compile(r"[0-9a-f]{64}\.[a-z]+")
# How a file begins, for each of the formats that model servers take.
_OPENING = re.compile(
    rb"(?P<png>\x89PNG)|(?P<jpeg>\xff\xd8\xff)|(?P<gif>GIF8[79]a)|(?P<webp>RIFF....WEBP)", re.DOTALL
)
IMAGE_TYPES = tuple(f"image/{name}" for name in _OPENING.groupindex)


def image_type(data: bytes) -> str | None:
    """One of png, jpeg, gif and webp, or None for anything else."""
    found = _OPENING.match(data)
    return found.lastgroup if found else None


def stored_name(data: bytes) -> str:
    return f"{hashlib.sha256(data).hexdigest()}.{image_type(data)}"


def read_stored(path: Path) -> bytes | None:
    """The image that a transcript names, or None if that file is gone or holds something else."""
    with suppress(InputError):
        if stored_name(data := read_bytes(path)) == path.name:
            return data
    return None


def data_url(data: bytes) -> str:
    return f"data:image/{image_type(data)};base64,{base64.b64encode(data).decode()}"

"""The files that a card attaches: finding them, refusing some, and keeping the images."""

import codecs
import hashlib
import os
import re
from collections import Counter
from dataclasses import dataclass, replace
from functools import lru_cache, reduce
from pathlib import Path

from harness.errors import InputError, located
from harness.records.cards.card import Card
from harness.records.files import as_bytes, as_text, find_child, read_bytes, replace_bytes
from harness.records.images import IMAGE_FOLDER, image_type, stored_name
from harness.records.store import Stamp, stamp_of
from harness.records.transcripts.sample import Source

MAX_ATTACHED_BYTES = 20 * 2**20

# Formats that may be spelt in plain characters, and yet are no text for a model to read.
_NOT_TEXT = re.compile(
    r"\.(?:pdf|rtf|e?ps|svg|docx?|xlsx?|pptx?|od[tsp]|epub|zip|bmp|tiff?|heic|mp[34]|wav)", re.I
)
_IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp")
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19\x1c-\x1f]")
_UTF_16 = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


@dataclass(frozen=True)
class File:
    """A file that may be sent. Its content stays on the disk, as a card may have thousands.

    Attributes:
        name: What the model and the transcript call it.
        turn: The message that it goes with, from 1.
        line: Where card.md names it.
        path: Where it is, with links followed.
        kind: "text", "image" or "other".
        digest: Of its content. For an image, this is the name of the stored copy.
        images: The workspace's folder of stored images.
    """

    name: str
    turn: int
    line: int
    path: Path
    kind: str
    digest: str
    images: Path

    def read(self) -> bytes:
        """The content, which must still be what it was when the run began."""
        data = read_bytes(self.path, MAX_ATTACHED_BYTES)
        if _kind_and_digest(self.path, stamp_of(self.path))[1] != self.digest:
            raise InputError("this file changed during the run; start a new round.", self.path)
        return data

    def as_source(self) -> Source:
        """A text or an image as the transcript records it. A new image is stored now."""
        if self.kind == "text":
            return Source(self.name, _text(self.read(), self.path))
        copy = self.images / self.digest
        if not copy.exists():
            replace_bytes(copy, None, self.read())
        return Source(self.name, image=copy)


def attached(card: Card) -> tuple[File, ...]:
    """The files of a card, whose case is filled in. One that may not be sent is an InputError."""
    if not card.attachments:
        return ()
    if card.path is None:
        raise InputError("only a card that is saved in a workspace can attach files.")
    rounds = card.path.parents[1]
    found = {}
    for each in card.attachments:
        with located(card.path, each.line):
            path = _vetted(each.path, card.path.parent, rounds.parent)
            kind, digest = _kind_and_digest(path, stamp_of(path))
            if kind != "image" and (each.markdown or each.path.lower().endswith(_IMAGE_SUFFIXES)):
                raise InputError(f"{each.path} is no PNG, JPEG, GIF or WebP image; convert it.")
        written = Path(each.path.replace("\\", "/")).as_posix()
        file = File(written, each.turn, each.line, path, kind, digest, rounds / IMAGE_FOLDER)
        found[written, each.turn] = file  # An image may be both listed and in the prompt.
    # A file goes by its name alone, as in a chat, unless another has that name too.
    paths = {file.name for file in found.values()}
    uses = Counter(Path(each).name for each in paths)
    return tuple(
        replace(file, name=name) if uses[name := Path(file.name).name] == 1 else file
        for file in found.values()
    )


def _vetted(written: str, folder: Path, root: Path) -> Path:
    """The file that a card names. A card may come from anyone, and must not send off secrets."""
    parts = Path(written.replace("\\", "/")).parts
    try:
        path = Path(os.path.realpath(reduce(find_child, parts, folder)))
        size = path.stat().st_size if path.is_file() else None
    except (OSError, ValueError):
        path, size = folder, None
    if not path.is_relative_to(root):
        raise InputError(f"{written} leads outside the workspace; copy it to the card's folder.")
    if any(part[0] == "." and part != ".." for part in (*parts, *path.relative_to(root).parts)):
        raise InputError(f"{written} is hidden, and no hidden file is sent; use a visible copy.")
    if size is None:
        raise InputError(f"there is no file {written[:200]}; give its path from the card's folder.")
    if not size:
        raise InputError(f"{written} is empty; fill it, or take it off the card.")
    if size > MAX_ATTACHED_BYTES:
        limit = MAX_ATTACHED_BYTES >> 20
        raise InputError(f"{written} is over the limit of {limit} MiB; attach a smaller file.")
    return path


@lru_cache(maxsize=1024)
def _kind_and_digest(path: Path, _: Stamp) -> tuple[str, str]:
    """A text's digest is blind to its encoding and line ends, which git may change."""
    data = read_bytes(path, MAX_ATTACHED_BYTES)
    if image_type(data):
        return "image", stored_name(data)
    is_binary = data.startswith(b"%PDF") or (b"\0" in data and not data.startswith(_UTF_16))
    if is_binary or _NOT_TEXT.fullmatch(path.suffix) or _CONTROL.search(text := _text(data, path)):
        return "other", hashlib.sha256(data).hexdigest()
    return "text", hashlib.sha256(as_bytes(text)).hexdigest()


_text = lru_cache(maxsize=8)(as_text)  # The samples of a run share one copy of a document.


def digests(files: tuple[File, ...]) -> dict[str, str]:
    """The files as a sample's `attachments` records them."""
    return {file.name: file.digest for file in files}


def has_images(card: Card) -> bool:
    """Whether any of a card's cases attaches an image."""
    files = (file for filled in card.each_case() for file in attached(filled))
    return bool(card.attachments) and any(file.kind == "image" for file in files)

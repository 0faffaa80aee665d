"""The files that a card attaches: those that it lists, and the images in its prompts."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from urllib.parse import unquote

from harness.records.cards.labels import Row
from harness.records.cards.rubric_rows import BULLET
from harness.records.cards.section import Section

# The end of a link or an image: (path), (<a path>) or (path "its title").
_TARGET = r"""\(\s*+<?(?P<path>(?:[^()<>"\n]|\([^()]*\))+?)>?(?: +(?:"[^"]*"|'[^']*'))?\s*\)"""
_IMAGE = re.compile(rf"(?<!\\)!\[[^\[\]]*\]{_TARGET}")
_LINK = re.compile(rf"!?\[[^\[\]]*\]{_TARGET}")
_CODE = re.compile(r"(?P<ticks>`+)(?P<path>[^`]+)(?P=ticks)")
# A name with a suffix, perhaps in quotes or in bold, and perhaps with a remark after it.
_FILE = re.compile(r'[*"“]*(?P<path>.+?(?:\.\w{1,8}|\}\}))[*"”]*(?:(?: [-–—]|:) .*| \(.*\))?')
_WEB_ADDRESS = re.compile(r"(?:https?|data):", re.I)


@dataclass(frozen=True)
class Attachment:
    """A file that goes to the model with a message.

    Attributes:
        path: From the card's folder, as the card writes it.
        turn: The message that it goes with, from 1.
        line: Where card.md names it.
        markdown: The image as it stands in the prompt, or "" for a file in a list.
    """

    path: str
    turn: int = 1
    line: int = field(default=0, compare=False)
    markdown: str = ""


def file_named(row: Row) -> str | None:
    """The file that a row names: bare, in a list, in backticks or as a link."""
    text = BULLET.sub("", row.text, count=1) if BULLET.match(row.text) else row.text
    text = text.strip()
    if link := _LINK.match(text):
        return unquote(link["path"])
    found = _CODE.match(text) or _FILE.fullmatch(text)
    return found["path"] if found else None


def listed_files(section: Section) -> Iterator[Attachment]:
    for row in section.rows[1:]:
        if path := file_named(row):
            yield Attachment(path, 1, row.number)


def images_in(message: Section, turn: int) -> Iterator[Attachment]:
    """The Markdown images in a message. One in code is only text."""
    for row in message.rows:
        for image in _IMAGE.finditer("" if row.fenced else _CODE.sub("", row.text)):
            yield Attachment(unquote(image["path"]), turn, row.number, image[0])


def is_on_the_web(image: Attachment) -> bool:
    return bool(_WEB_ADDRESS.match(image.path))

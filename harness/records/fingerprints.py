"""Telling whether files have changed since a cached score or a report was made from them.

It goes by content, so a report is still current in a fresh clone.
"""

import hashlib
import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
_NOT_SOURCES = {"__pycache__", "bundled"}  # A wheel has the notebooks and examples in the latter.
_STORED = {"card.md", "result.txt", "grade.md", "grade.harness.md", "settled.json"}
_LENGTH = 24


def of_value(value: object) -> str:
    """The fingerprint of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:_LENGTH]


def of_files(paths: Iterable[Path]) -> str:
    """Of the files that can be read. It is blind to the line ends that git may give a checkout."""
    digest = hashlib.sha256()
    for path in paths:
        with suppress(OSError):
            digest.update(path.read_bytes().replace(b"\r\n", b"\n"))
            digest.update(b"\0" + path.name.encode() + b"\0")
    return digest.hexdigest()[:_LENGTH]


def of_folder(folder: Path) -> str:
    """Of what Roundbook reads in a card's folder, or in a round's."""
    return of_files(sorted(path for path in folder.glob("*") if path.name.lower() in _STORED))


def of_package() -> str:
    """Of Roundbook's own source and data, taken in an order that is the same on any system."""
    places = sorted(path.relative_to(_PACKAGE).parts for path in _PACKAGE.rglob("[!.]*.*"))
    return of_files(_PACKAGE.joinpath(*parts) for parts in places if _NOT_SOURCES.isdisjoint(parts))

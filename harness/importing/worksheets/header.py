"""What the top of a worksheet says about its round: the model, and what was changed."""

import re

from harness.importing.worksheets.rows import Row

_FIELDS = re.compile(r"\s[·•|]\s|^\||\|$|\s{3,}")
_MODEL = re.compile(r"\bmodel\b[^\S\n]*[:=|\t]\s*[\"']?(?P<name>\w[\w./:@+-]*\w)", re.I)
_TAGGED_NAME = re.compile(r"(?<![\w/])(?P<name>[a-z][\w./-]*:(?:latest|\d[\w.-]*b[\w.-]*))\b", re.I)
# "Change 51: temperature 0.6", up to the end of its field, or of the bracket that it stands in.
_CHANGE = re.compile(r"\bchanges? ?#?\d+(?:[^()|]|\([^()]*\))*", re.I)
_NOTE = re.compile(
    r"(?:what )?(?:changed?|changes|(?:round )?note)\s*[:=|\t]\s*(?P<text>[^|]+)", re.I
)
_BASELINE = re.compile(r"\bbaseline\b", re.I)
_NEXT_FIELD = re.compile(r"[\s,;.—–-]+(?:model|date|graded|total|score)\s*:.*", re.I)


def model_in(header: list[Row]) -> str:
    """The model that the header names, by a label or as `name:tag`."""
    for pattern in (_MODEL, _TAGGED_NAME):
        for row in header:
            if found := pattern.search(row.text):
                return found["name"]
    return ""


def note_in(header: list[Row]) -> str:
    """What the header says was changed, like "Change 51: temperature 0.6"."""
    fields = [field.strip() for row in header for field in _FIELDS.split(row.text)]
    labelled = [found["text"] for row in header if (found := _NOTE.match(row.text.lstrip("| ")))]
    numbered = [found[0] for field in fields if (found := _CHANGE.search(field))]
    baseline = [found[0] for field in fields if (found := _BASELINE.search(field))]
    for notes in (numbered, labelled, baseline):
        if notes:
            note = _NEXT_FIELD.sub("", _FIELDS.split(notes[0])[0]).strip(" \"',;.")
            return f"Change {note}" if note[:1].isdigit() else note
    return ""

"""Finding the JSON objects in a file, however they are laid out, and the line of each."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness.errors import InputError
from harness.records.fences import FENCE
from harness.records.files import line_at

# Spaces, commas, comments and Markdown fences. "### USER" opens Open WebUI's text export.
_GAP = re.compile(rf"(?:[\s,\ufeff\x1e]++|(?:#(?!## USER)|//|{FENCE})[^\n]*+)*")
# An object, or an array of objects or of nothing. "[saved by hand]" is neither.
_JSON_OPENING = re.compile(r"\{|\[\s*+(?:[\[\]{]|$)")
_DECODER = json.JSONDecoder(strict=False)


def looks_like_json(text: str) -> bool:
    """Whether a file's text opens with a record, or with an array of them."""
    return bool(_JSON_OPENING.match(text, _skip(text, 0)))


def _skip(text: str, start: int) -> int:
    gap = _GAP.match(text, start)
    return gap.end() if gap else start


def records(text: str, path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each object and its line, whether they stand one a line, alone or in an array."""
    start = counted_to = 0
    line = 1
    in_array = False
    while (start := _skip(text, start)) < len(text):
        line += text.count("\n", counted_to, start)
        counted_to = start
        if text[start] == ("]" if in_array else "["):
            in_array = not in_array
            start += 1
            continue
        try:
            value, start = _DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise _broken(error, path, line) from None
        except (RecursionError, ValueError):
            problem = "this record is nested too deeply or holds a huge number; remove that part."
            raise InputError(problem, path, line) from None
        if not isinstance(value, dict):
            raise InputError("this is not a record; write each as an object in { }.", path, line)
        yield line, value
    if in_array:
        problem = "the file ends before its closing ], so it may be cut short; save it again."
        raise InputError(problem, path, line_at(text, len(text.rstrip())))


def _broken(error: json.JSONDecodeError, path: Path, first: int) -> InputError:
    """The error for a record that starts on the line `first` and is not JSON."""
    ends_early = error.pos >= len(error.doc.rstrip()) or error.msg.startswith("Unterminated")
    # The parser notices a line that was cut short only on the next, where another record begins.
    line_start = error.pos - error.colno + 1
    meets_next_record = error.lineno > first and error.doc.startswith("{", line_start)
    if ends_early or meets_next_record:
        return InputError(
            "the record that starts here is cut short; fix or remove it.", path, first
        )
    trailing = error.doc[: error.pos].rstrip().endswith(",") and error.doc[error.pos] in "]}"
    cause = "a comma with nothing after it" if trailing else error.msg
    problem = f"this is not JSON ({cause}, at column {error.colno}); fix or remove the record."
    return InputError(problem, path, error.lineno)

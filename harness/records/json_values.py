"""JSON that came from elsewhere: finding its records, and taking typed values out of them."""

import json
import re
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any, TypeVar

from harness.errors import InputError
from harness.records.files import line_at
from harness.records.times import parse_time

T = TypeVar("T")

# For a character class: controls, Unicode's line breaks, lone surrogates and the byte-order mark.
UNPRINTABLE = "\0-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff"
_UNSAFE = re.compile(f"[{UNPRINTABLE}]")

# Spaces, commas, comments and Markdown fences. "### USER" opens Open WebUI's text export.
_GAP = re.compile(r"(?:[\s,\ufeff\x1e]++|(?:#(?!## USER)|//|```)[^\n]*+)*")
# An object, or an array of objects or of nothing. "[saved by hand]" is neither.
_JSON_OPENING = re.compile(r"\{|\[\s*+(?:[\[\]{]|$)")
_DECODER = json.JSONDecoder(strict=False)
_KINDS: dict[type, str] = {str: "text in quotes", list: "a list in [ ]", dict: "an object in { }"}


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
            "the record that starts here is cut short; mend or remove it.", path, first
        )
    trailing = error.doc[: error.pos].rstrip().endswith(",") and error.doc[error.pos] in "]}"
    cause = "a comma with nothing after it" if trailing else error.msg
    problem = f"this is not JSON ({cause}, at column {error.colno}); mend or remove the record."
    return InputError(problem, path, error.lineno)


def get(record: dict[str, Any], key: str, kind: type[T]) -> T:
    """A value of the given kind, which is empty where the key is absent or null."""
    value = record.get(key)
    if value is None:
        return kind()
    if not isinstance(value, kind):
        raise InputError(f'"{key}" must be {_KINDS[kind]}; mend or remove the record.')
    return value


def objects(record: dict[str, Any], key: str) -> list[dict[str, Any]]:
    """The list of objects under a key, which is empty where the key is absent."""
    items = get(record, key, list)
    if not all(isinstance(item, dict) for item in items):
        raise InputError(f'each item of "{key}" must be {_KINDS[dict]}; mend or remove the record.')
    return items


def text_of(record: dict[str, Any], key: str) -> str:
    """Text that is given whole, or as a list of parts that each hold some."""
    if isinstance(record.get(key), list):
        return "".join(get(part, "text", str) for part in objects(record, key))
    return get(record, key, str)


def as_text(value: Any) -> str:
    """Text as it is, and any other value as JSON."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def time_of(record: dict[str, Any], key: str) -> datetime | None:
    """The instant under a key, as text or as Unix time."""
    value = record.get(key)
    return parse_time(as_text(value)) if value not in (None, "") else None


def count_of(record: dict[str, Any], *keys: str) -> int | None:
    """The first whole number under these keys."""
    return next((record[key] for key in keys if type(record.get(key)) is int), None)


def quoted(value: Any) -> str:
    """JSON on one line that stays readable in any script."""
    text = json.dumps(value, ensure_ascii=False)
    return _UNSAFE.sub(lambda char: f"\\u{ord(char[0]):04x}", text)


def unquoted(text: str) -> str:
    """The text that a JSON string holds. Anything else is given back as it is."""
    try:
        return str(json.loads(text)) if text.startswith('"') else text
    except ValueError:
        return text

"""Table cells that show any text as typed, and give it back to the letter."""

import json
import re
from collections.abc import Iterable
from functools import lru_cache

from harness.records.json_values import quoted

_SPECIAL = re.compile(r"[\\`*\[\]<>|$~&]|(?<![^\W_])_|_(?![^\W_])")
_INVISIBLE = re.compile(r"^\s|\s\Z|[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff]")
_ESCAPE = re.compile(r"\\([\\`*\[\]<>|$~&_])|&#(\d{1,5});")
_CELL = re.compile(r"((?>(?:[^\\|]++|\\.?)*))(?:\||$)")
_CODE = re.compile(r'`("[^`]*")`')


@lru_cache(maxsize=4096)
def escape(text: str) -> str:
    text = _SPECIAL.sub(lambda char: "\\" + char[0], text)
    return _INVISIBLE.sub(lambda char: f"&#{ord(char[0])};", text)


def unescape(cell: str) -> str:
    return _ESCAPE.sub(lambda found: found[1] or chr(int(found[2])), cell)


def code(texts: Iterable[str]) -> str:
    """Quotes as JSON strings in code spans, where Markdown and HTML have no effect."""
    spans = (quoted(text).replace("`", r"\u0060").replace("|", r"\u007c") for text in texts)
    return " ".join("`" + span.replace("<", r"\u003c") + "`" for span in spans)


def uncode(cell: str) -> tuple[str, ...]:
    try:
        return tuple(json.loads(span) for span in _CODE.findall(cell))
    except ValueError:
        return ()


def row(*cells: str) -> str:
    return "| " + " | ".join(cells) + " |"


def header(*names: str) -> list[str]:
    return [row(*names), "|" + "---|" * len(names)]


def cells(line: str, count: int) -> list[str]:
    """A row's cells. A bar that a person typed in the last one stays in it."""
    body = line.strip().removeprefix("|")
    found = _CELL.findall(body) if "\\" in body else body.split("|")
    last = "|".join(found[count - 1 :]).strip().rstrip("|") if len(found) >= count else ""
    if last.endswith("\\") and (len(last) - len(last.rstrip("\\"))) % 2:
        last += "|"
    padded = [*found, *[""] * count][: count - 1]
    return [cell.strip() for cell in [*padded, last]]


def is_rule(line: str) -> bool:
    return "|" in line and "-" in line and not line.strip("|:- \t")

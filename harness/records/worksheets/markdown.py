"""Table cells that show any text as typed, and give it back to the letter."""

import json
import re
from collections.abc import Iterable
from functools import lru_cache

from harness.records.json_text import quoted

# What Markdown would act on. An underscore inside a word has no effect, so it is left.
_SPECIAL = re.compile(r"[\\`*\[\]<>|$~&]|(?<![^\W_])_|_(?![^\W_])")
# What a cell would lose: white space at either end, control codes and line breaks.
_INVISIBLE = re.compile(r"^\s|\s\Z|[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff]")
# What `escape` makes of those two.
_ESCAPE = re.compile(r"\\(?P<special>[\\`*\[\]<>|$~&_])|&#(?P<number>\d{1,5});")
# Text up to the next bar that has no backslash before it.
_CELL = re.compile(r"(?P<cell>(?:[^\\|]+|\\.?)*)(?:\||$)")
# A JSON string in a code span.
_CODE = re.compile(r'`(?P<string>"[^`]*")`')
_SHORTEST_FENCE = 3


@lru_cache(maxsize=4096)
def escape(text: str) -> str:
    """Text that shows as it is typed, on one row."""
    text = _SPECIAL.sub(lambda char: "\\" + char[0], text)
    return _INVISIBLE.sub(lambda char: f"&#{ord(char[0])};", text)


def unescape(cell: str) -> str:
    return _ESCAPE.sub(lambda found: found["special"] or chr(int(found["number"])), cell)


def code(texts: Iterable[str]) -> str:
    """Quotes as JSON strings in code spans, where Markdown and HTML have no effect."""
    spans = (quoted(text).replace("`", r"\u0060").replace("|", r"\u007c") for text in texts)
    return " ".join("`" + span.replace("<", r"\u003c") + "`" for span in spans)


def uncode(cell: str) -> tuple[str, ...]:
    try:
        return tuple(json.loads(span) for span in _CODE.findall(cell))
    except ValueError:
        return ()


def fenced(text: str) -> list[str]:
    """The rows of a code block, whose fence is longer than any run of backticks in the text."""
    longest_run = max(map(len, re.findall("`+", text)), default=0)
    fence = "`" * max(_SHORTEST_FENCE, longest_run + 1)
    return [fence + "text", text, fence]


def row(*cells: str) -> str:
    return "| " + " | ".join(cells) + " |"


def header(*names: str) -> list[str]:
    return [row(*names), "|" + "---|" * len(names)]


def cells(line: str, count: int) -> list[str]:
    """A row's `count` cells. A bar that a person typed in the last one stays in it."""
    body = line.strip().removeprefix("|")
    found = _CELL.findall(body) if "\\" in body else body.split("|")
    found += [""] * (count - len(found))
    last = "|".join(found[count - 1 :]).strip().rstrip("|")
    closing_backslashes = len(last) - len(last.rstrip("\\"))
    if closing_backslashes % 2:  # The bar that was stripped was an escaped one.
        last += "|"
    return [cell.strip() for cell in [*found[: count - 1], last]]


def bars(line: str) -> int:
    """How many bars in a row stand at the edge of a cell."""
    return line.replace("\\\\", "").replace("\\|", "").count("|")


def is_rule(line: str) -> bool:
    """Whether a row is the one of dashes under a table's header."""
    return "|" in line and "-" in line and not line.strip("|:- \t")

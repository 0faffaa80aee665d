"""Where an answer has its JSON: the whole of it, in a fence, or among its words.

The answer is read from left to right and each value is stepped over whole, so a fence or a
bracket inside a JSON string is text.
"""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from harness.records.fences import FENCE

# A fence and its language. On one line, as in ```json{"a": 1}```, only json is a language.
_FENCE = rf"(?P<fence>{FENCE})[ \t]*(?P<language>json[5cl]?\b|[a-z][\w+#-]*(?=[ \t\r]*\n))?\s*"
_OPENING = re.compile(rf"{_FENCE}|[{{\[]", re.IGNORECASE)
# An object or a list that is surely meant as JSON, valid or not, unlike {name}, [1] or [a link].
_SURELY_JSON = re.compile(r"""\{\s*(?:["'“}]|\w+\s*:|/[/*])|\[\s*[{\["]""")
_STRING_OR_BRACKET = re.compile(
    rf'"(?:[^"\\\n]|\\.)*"|(?P<opens>[{{\[])|(?P<closes>[}}\]])|\n{FENCE}'
)


class _Block(NamedTuple):
    """A piece that may be JSON. `start` and `end` take in its fence, and `source` does not."""

    source: str
    start: int
    end: int
    fenced: bool
    likely: bool


def json_sources(answer: str) -> list[str]:
    """The pieces of an answer that are offered as JSON. The first is the one that it stands by."""
    if _value_end(answer, 0) == len(answer):
        return [answer]
    blocks = list(_blocks(answer))
    offered = [block for block in blocks if block.likely] or blocks
    if not offered:
        return [answer]
    fenced = [block.source for block in offered if block.fenced]
    opens_with_json = offered[0].start == 0 and not offered[0].fenced
    if fenced and not opens_with_json:
        return fenced[::-1]  # A later block is most often a correction of an earlier one.
    return [block.source for block in offered]


def without_fence(answer: str) -> str:
    """What a fence holds, if that fence is the whole answer; else the answer."""
    block = next(_blocks(answer), None)
    if block and block.fenced and (block.start, block.end) == (0, len(answer)):
        return block.source
    return answer


def _blocks(answer: str) -> Iterator[_Block]:
    offset = 0
    while opening := _OPENING.search(answer, offset):
        block = _fenced(answer, opening) if opening["fence"] else _loose(answer, opening.start())
        if block:
            yield block
        offset = block.end if block else opening.end()


def _fenced(answer: str, opening: re.Match[str]) -> _Block:
    # The closing fence comes after the value, whose strings may hold fences of their own.
    start = opening.end()
    closing = answer.find(opening["fence"], _value_end(answer, start) or start)
    if closing < 0:
        source, end = answer[start:], len(answer)
    else:
        source, end = answer[start:closing], closing + len(opening["fence"])
    likely = source.startswith(("{", "[")) or "json" in (opening["language"] or "").lower()
    return _Block(source.strip(), opening.start(), end, fenced=True, likely=likely)


def _loose(answer: str, start: int) -> _Block | None:
    end = _value_end(answer, start)
    if _SURELY_JSON.match(answer, start):
        end = end or _broken_end(answer, start)
        return _Block(answer[start:end], start, end, fenced=False, likely=True)
    # A list such as [1, 2] counts at the start of a line or after a colon. [1] may be a footnote.
    if end and (start == 0 or answer.endswith(("\n", ": "), 0, start)):
        source = answer[start:end]
        return _Block(source, start, end, fenced=False, likely="," in source)
    return None


def _value_end(text: str, start: int) -> int | None:
    """Where the JSON value at an offset ends, if there is one."""
    try:
        return json.JSONDecoder().raw_decode(text, start)[1]
    except ValueError:
        return None


def _broken_end(text: str, start: int) -> int:
    """Where invalid JSON ends, so that a valid part inside it is not taken for the whole."""
    depth = 0
    for token in _STRING_OR_BRACKET.finditer(text, start):
        if token["opens"]:
            depth += 1
        elif token["closes"]:
            depth -= 1
            if depth == 0:
                return token.end()
        elif token[0].startswith("\n"):  # A fence on a new line is in no string.
            return token.start()
    return len(text)

"""Setting aside the code in an answer, which is neither sentences nor words."""

import re
from collections.abc import Iterator

# The line that opens a block: three or more backticks or tildes, then perhaps a language.
_OPENING_FENCE = re.compile(r"[ \t>]*+(?P<fence>`{3,}+|~{3,}+)[ \t]*+(?P<language>[\w+#-]*+)[^`~]*")
_INLINE_CODE = re.compile(r"(?<!`)(?P<ticks>`{1,3}+)[^`\n]++(?P=ticks)(?!`)")
_PROSE_LANGUAGES = ("text", "txt", "plain", "plaintext", "markdown", "md")
_FILLER = "X"  # a capital, so that code can begin a sentence


def without_code(raw: str) -> str:
    """Text of the same length, with each code block blank and inline code made into one word."""
    if "`" not in raw and "~~~" not in raw:
        return raw
    return _INLINE_CODE.sub(lambda code: _FILLER * len(code[0]), without_blocks(raw))


def without_blocks(raw: str) -> str:
    """Text of the same length, with each code block blank."""
    return "\n".join(_prose_lines(raw))


def opens_block(raw: str, offset: int) -> bool:
    """Whether the next thing after an offset is a block of code."""
    next_line = raw[offset:].lstrip().partition("\n")[0]
    opening = _OPENING_FENCE.fullmatch(next_line)
    return opening is not None and not _holds_prose(opening)


def _holds_prose(opening: re.Match[str]) -> bool:
    return opening["language"].lower() in _PROSE_LANGUAGES


def _prose_lines(raw: str) -> Iterator[str]:
    fence = ""  # that of the open block. A block that is never closed runs to the end.
    holds_prose = False
    for line in raw.split("\n"):
        blank = " " * len(line)
        if fence and _closes(line, fence):
            fence = ""
            yield blank
        elif fence:
            yield line if holds_prose else blank
        elif opening := _OPENING_FENCE.fullmatch(line):
            fence = opening["fence"]
            holds_prose = _holds_prose(opening)
            yield blank
        else:
            yield line


def _closes(line: str, fence: str) -> bool:
    marks = line.strip(" \t\r>")
    return marks.startswith(fence) and not marks.strip(fence)

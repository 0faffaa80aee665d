"""The fenced and inline code in an answer, which is not prose."""

import re

from harness.records.fences import OPENING, closes_fence, fence_opened_by

_MARGIN = " \t>"  # In an answer, a block may stand in a list or in a quotation.
_INLINE_CODE = re.compile(r"(?<!`)(?P<ticks>`{1,3}+)[^`\n]++(?P=ticks)(?!`)")
_PROSE_LANGUAGES = ("text", "txt", "plain", "plaintext", "markdown", "md")
_FILLER = "X"  # a capital, so that code can begin a sentence


def opens_code(line: str) -> bool:
    """Whether a line of an answer opens a block of code, as opposed to one of plain text."""
    opening = OPENING.match(line.lstrip(_MARGIN))
    return opening is not None and opening["language"].lower() not in _PROSE_LANGUAGES


def without_blocks(answer: str) -> str:
    """Text of the same length, with each block of code blank. One that is left open runs on."""
    lines = []
    fence, is_code = "", False  # of the open block
    for line in answer.split("\n"):
        content = line.lstrip(_MARGIN)
        if not fence:
            fence, is_code = fence_opened_by(content), opens_code(line)
            is_blank = bool(fence)
        elif closes_fence(content, fence):
            fence, is_blank = "", True
        else:
            is_blank = is_code
        lines.append(" " * len(line) if is_blank else line)
    return "\n".join(lines)


def without_code(answer: str) -> str:
    """The same, with each piece of inline code made into one word."""
    return _INLINE_CODE.sub(lambda code: _FILLER * len(code[0]), without_blocks(answer))

"""Markdown's code fences, in a card or in an answer."""

import re

FENCE = r"(?:`{3,}+|~{3,}+)"  # for the patterns that look for a fence among other things

# A line with more marks after its fence is inline code or struck-out text, and opens nothing.
_OPENING = re.compile(rf" {{0,3}}(?P<fence>{FENCE})(?!.*(?:`|~~~))[ \t]*(?P<language>[\w+#-]*)")
_MARGIN = " \t>"  # In an answer, a block may stand in a list or in a quotation.
_INLINE_CODE = re.compile(r"(?<!`)(?P<ticks>`{1,3}+)[^`\n]++(?P=ticks)(?!`)")
_PROSE_LANGUAGES = ("text", "txt", "plain", "plaintext", "markdown", "md")
_FILLER = "X"  # a capital, so that code can begin a sentence


def fence_opened_by(line: str) -> str:
    """The marks with which a line opens a code fence, or nothing."""
    opening = _OPENING.match(line)
    return opening["fence"] if opening else ""


def closes_fence(line: str, fence: str) -> bool:
    marks = line.strip()
    return marks.startswith(fence) and not marks.strip(" `~")


def is_fence(line: str) -> bool:
    """Whether a line opens or closes a block, however far it is indented."""
    return bool(fence_opened_by(line.lstrip()))


def out_of_fence(text: str) -> str | None:
    """What a code fence holds, if the text is that one fence and nothing else."""
    first, *rest = text.split("\n")
    fence = fence_opened_by(first)
    if not fence or not rest:
        return None
    *inside, last = rest
    if not closes_fence(last, fence) or any(closes_fence(line, fence) for line in inside):
        return None
    return "\n".join(inside)


def opens_code(line: str) -> bool:
    """Whether a line of an answer opens a block of code, as opposed to one of plain text."""
    opening = _OPENING.match(line.lstrip(_MARGIN))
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

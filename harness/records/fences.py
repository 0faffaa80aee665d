"""The lines that open and close a Markdown code fence, in a card or in an answer."""

import re

FENCE = r"(?:`{3,}+|~{3,}+)"  # for the patterns that look for a fence among other things

# A line with more marks after its fence is inline code or struck-out text, and opens nothing.
OPENING = re.compile(rf" {{0,3}}(?P<fence>{FENCE})(?!.*(?:`|~~~))[ \t]*(?P<language>[\w+#-]*)")


def fence_opened_by(line: str) -> str:
    """The marks with which a line opens a code fence, or nothing."""
    opening = OPENING.match(line)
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

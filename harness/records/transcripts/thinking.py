"""Parting a reply into its inline thinking and its visible text.

A transcript keeps each reply as it came. This is the one reader that parts it, whether it was
recorded, imported or saved by hand.
"""

import re
from collections.abc import Iterable
from functools import cache

from harness.records.fences import is_fence
from harness.records.transcripts.thinking_marks import FAMILIES, WRAPPED_ANSWER, Family
from harness.records.transcripts.verbatim import Verbatim

_NEARBY = 2000  # characters on each side of a tag in which the code or XML around it is sought
_PHRASE = 60  # characters within which a sentence names both an opening and its closing
# A reply with more marks than this is a loop, and the rest of it is taken as thinking.
_MOST_BLOCKS = 200

# "Use the <think> tag": a word or an opening quote stands before, and the sentence goes on.
_SENTENCE_BEFORE = re.compile(r"""(?:[\w,] |(?:^|\s)[("'“‘*]{1,2})\Z""")
_SENTENCE_AFTER = re.compile(r"""[.,;:!?)"'”’…]|\*+(?!\w|\*)| [a-z(]|</""")
_XML_OPENING = re.compile(r"<(?P<name>[A-Za-z][\w:-]*)(?:\s[^<>]*)?>")


def split_thinking(text: str) -> tuple[str, str]:
    """A reply's inline thinking, and its visible text.

    A block that never closes is all thinking. So is what precedes a closing mark that has no
    opening. A mark in code, in a JSON string or as a word of a sentence is text.
    """
    if not _any_mark().search(text):
        return "", text
    return _Splitter(text).split()


def joined(pieces: Iterable[str]) -> str:
    """The pieces that hold any text, each on a new line."""
    return "\n".join(piece.strip() for piece in pieces if piece.strip())


@cache
def _any_of(marks: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile("|".join(marks) or "(?!)")


@cache
def _any_mark() -> re.Pattern[str]:
    return _any_of(tuple(mark for f in FAMILIES.values() for mark in f.opens + f.closes))


def _closings(family: Family) -> re.Pattern[str]:
    return _any_of(family.closes + family.closes_if_open)


def _family_of(mark: str) -> Family:
    return next(f for f in FAMILIES.values() if _any_of(f.opens + f.closes).fullmatch(mark))


class _Splitter:
    """One pass over a reply, from mark to mark."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._verbatim = Verbatim(text)
        self._thinking: list[str] = []
        self._visible: list[str] = []
        self._families: list[Family] = []  # one for each block that was taken
        self._taken = 0  # The text before this position is in one of the two lists.
        self._never_closed: set[Family] = set()

    def split(self) -> tuple[str, str]:
        position = 0
        while mark := _any_mark().search(self._text, position):
            if len(self._families) >= _MOST_BLOCKS:
                self._take(self._families[0], self._taken, len(self._text), len(self._text))
                break
            position = self._read(mark)
        if not self._families:
            return "", self._text
        self._visible.append(self._text[self._taken :])
        framing = _any_of(tuple(mark for f in dict.fromkeys(self._families) for mark in f.framing))
        visible = joined(_without(framing, piece) for piece in self._visible)
        if wrapped := WRAPPED_ANSWER.fullmatch(visible):
            visible = wrapped["answer"].strip()
        return joined(_without(framing, piece) for piece in self._thinking), visible

    def _read(self, mark: re.Match[str]) -> int:
        """Act on a mark in the visible text, and give the position from which to go on."""
        if mark.start() in self._verbatim:
            return mark.end()
        family = _family_of(mark[0])
        if _any_of(family.opens).fullmatch(mark[0]):
            return self._read_opening(mark, family)
        return self._read_lone_closing(mark, family)

    def _read_opening(self, mark: re.Match[str], family: Family) -> int:
        if family.first_only and mark.start() > _first_word(self._text):
            return mark.end()
        if self._is_mentioned(mark):
            return self._after_mention(mark, family)
        if self._is_quoted_markup(mark, family):
            closing = _closings(family).search(self._text, mark.end(), mark.end() + _NEARBY)
            return (closing or mark).end()
        closing = self._closing(family, mark.end())
        if not closing and (family.needs_close or self._follows_a_word(mark)):
            return mark.end()
        self._visible.append(self._text[self._taken : mark.start()])
        end, after = closing.span() if closing else (len(self._text), len(self._text))
        return self._take(family, mark.end(), end, after)

    def _read_lone_closing(self, mark: re.Match[str], family: Family) -> int:
        if self._is_mentioned(mark):
            return mark.end()
        if self._families and not self._text[mark.end() :].strip():
            # The model repeated the mark after its answer.
            self._visible.append(self._text[self._taken : mark.start()])
            return self._take(family, mark.start(), mark.start(), mark.end())
        return self._take(family, self._taken, mark.start(), mark.end())

    def _take(self, family: Family, start: int, end: int, after: int) -> int:
        """Take the text from `start` to `end` as thinking. The visible text resumes at `after`."""
        self._thinking.append(self._text[start:end])
        self._families.append(family)
        self._taken = after
        self._verbatim = Verbatim(self._text, after)  # Code left open in thinking ends with it.
        return after

    def _closing(self, family: Family, start: int) -> re.Match[str] | None:
        """The mark that ends a block, passing over any that the thinking only talks about."""
        if family in self._never_closed:
            return None
        verbatim = Verbatim(self._text, start)
        doubtful = None
        for mark in _closings(family).finditer(self._text, start):
            around = self._text[mark.start() - 1] + self._text[mark.end() : mark.end() + 1]
            if around in ("``", '""', "''"):
                continue
            if mark.start() not in verbatim and not self._is_mentioned(mark):
                return mark
            doubtful = doubtful or mark
        if doubtful is None:
            self._never_closed.add(family)
        return doubtful  # A stray backtick in the thinking must not swallow the answer.

    def _after_mention(self, opening: re.Match[str], family: Family) -> int:
        """Where a mention ends. It may name both marks, as in "writes <think>...</think> first"."""
        closing = _closings(family).search(self._text, opening.end(), opening.end() + _PHRASE)
        if closing and _SENTENCE_AFTER.match(self._text, closing.end()):
            return closing.end()
        return opening.end()

    def _follows_a_word(self, mark: re.Match[str]) -> bool:
        before = self._text[max(self._taken, mark.start() - 3) : mark.start()]
        return bool(_SENTENCE_BEFORE.search(before))

    def _is_mentioned(self, mark: re.Match[str]) -> bool:
        return self._follows_a_word(mark) and bool(_SENTENCE_AFTER.match(self._text, mark.end()))

    def _is_quoted_markup(self, mark: re.Match[str], family: Family) -> bool:
        """Whether an opening is part of indented code, of code that was cut short, or of XML."""
        before = self._text[max(self._taken, mark.start() - _NEARBY) : mark.start()]
        if not before.strip():
            return False
        if before.rpartition("\n")[2].startswith(("    ", "\t")):
            return True
        if sum(map(is_fence, before.split("\n"))) % 2 and len(before) < _NEARBY:
            return True
        if not family.xml:
            return False
        after = self._text[mark.end() : mark.end() + _NEARBY]
        names = {element["name"] for element in _XML_OPENING.finditer(before)}
        return any(
            before.rfind(f"<{name}") > before.rfind(f"</{name}>") and f"</{name}>" in after
            for name in names
        )


def _first_word(text: str) -> int:
    """Where the text begins, after any white space."""
    found = re.search(r"\S", text)
    return found.start() if found else 0


def _without(framing: re.Pattern[str], piece: str) -> str:
    verbatim = Verbatim(piece)
    return framing.sub(lambda token: token[0] if token.start() in verbatim else "", piece)

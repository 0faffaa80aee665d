"""Text without its Markdown emphasis and typography, searched and quoted as it was written."""

import re
from collections.abc import Callable, Sequence
from functools import cache, cached_property
from typing import Any
from unicodedata import category, normalize

from harness.text.offsets import Rewritten

HAN = "\u3040-\u30ff\u3400-\u9fff"  # scripts that put no space between words
QUOTE_LENGTH = 160  # characters
_CONTEXT = 50  # characters that are quoted on each side of a match

_TYPED_FORMS = {"'": "’‘´", '"': "“”„«»", "-": "‐‑−–", " ": "\xa0\u202f\u2009"}
_AS_TYPED = {ord(form): typed for typed, forms in _TYPED_FORMS.items() for form in forms}
# What `fold` makes of the characters for which Unicode gives no plain form.
_FOLDED = _AS_TYPED | str.maketrans("。、ß°*`\t\r", ".,so    ")
# Unicode's categories for spaces, emoji, invisible marks, lone accents and broken characters.
_BLANK_CATEGORIES = ("Zs", "So", "Cf", "Mn", "Me", "Cs")
# An underscore at the edge of a word. One inside a word, as in a tool's name, is not emphasis.
_EMPHASIS = re.compile(r"(?<![a-z0-9])_|_(?![a-z0-9])")
# Markdown's emphasis and code marks, and accents that are characters of their own.
_MARKS = re.compile(
    r"""
    (?! (?<=\d) \*\*?\d | (?<=\d\*) \*\d | (?<=\d[ ]) \*[ ]\$?\d )  # not 2*3, 2**3 or 2 * 3
    \*+
    | `+
    | (?<!\w) _+ | (?<!_) _+ (?!\w)     # not the underscore of get_time
    | [\u0300-\u036f]+
    """,
    re.VERBOSE,
)
_ACCENTED = re.compile("[²³À-ɏḀ-ỿ⁰-₉]+")  # Latin letters with accents; raised and lowered digits
_LETTER = re.compile(rf"[^\W_{HAN}]")  # a letter or digit of a script that has spaces


def fold(text: str) -> str:
    """Text of the same length in lower case, without accents, emoji or Markdown emphasis."""
    table = {ord(character): _fold_character(character) for character in set(text)}
    return _EMPHASIS.sub(" ", text.translate(table))


@cache
def _fold_character(character: str) -> str:
    """Exactly one plain character, so that offsets into folded text hold in the raw text."""
    character = character.translate(_FOLDED)
    if category(character) in _BLANK_CATEGORIES:
        return " "
    without_accent = normalize("NFKD", character)[0]
    return without_accent.lower()[0]


def quote_around(raw: str, start: int = 0, end: int = 0) -> tuple[str, ...]:
    """Evidence: a piece of a text amid its words, or nothing where that is blank.

    It keeps to one line, as an answer may be joined from pieces and a quote must be exact.
    """
    piece = raw[start:end]
    start += len(piece) - len(piece.lstrip())
    end = min(end, start + QUOTE_LENGTH)
    inside, line_break, _ = raw[start:end].partition("\n")
    before = raw[max(0, start - _CONTEXT) : start].rpartition("\n")[2]
    after = "" if line_break else raw[start + len(inside) : end + _CONTEXT].partition("\n")[0]
    # Context that fills its room may have cut a word in two.
    if len(before) == _CONTEXT:
        before = before.partition(" ")[2]
    if len(after) == _CONTEXT:
        after = after.rpartition(" ")[0]
    quote = (before + inside + after).strip()
    return (quote,) if quote else ()


class Plain:
    """A text without Markdown emphasis, and with quotes, dashes and spaces as they are typed."""

    def __init__(self, raw: str) -> None:
        self.raw = raw
        self.text = _MARKS.sub("", raw).translate(_AS_TYPED)

    @cached_property
    def origins(self) -> Sequence[int]:
        """Where each character of the plain text, and its end, stands in the raw."""
        return Rewritten.of(self.raw).sub(_MARKS, lambda _: "").origins

    def excerpt(self, start: int, end: int) -> tuple[str, ...]:
        """Evidence from the raw text, for offsets into the plain one."""
        return quote_around(self.raw, self.origins[start], self.origins[end])

    def search(self, find: Callable[[str], Any]) -> tuple[str, ...] | None:
        """Evidence of a match in the plain text, or else in the raw; None if there is none."""
        if found := find(self.text):
            return self.excerpt(*found.span())
        if self.text != self.raw and (found := find(self.raw)):
            return quote_around(self.raw, *found.span())
        return None

    def find(self, words: str, whole: bool = True) -> tuple[str, ...] | None:
        """Evidence of these words, whatever their case, accents and spacing.

        Args:
            words: What to look for.
            whole: With False, the last word may be the start of a longer one.
        """
        words = _unaccented(normalize("NFC", words).translate(_AS_TYPED)).strip()
        source = r"\s+".join(map(re.escape, words.split()))
        if words[:1].isdigit():  # 42 is not in 1.42
            source = rf"(?<!\d[.,]){source}"
        if whole and words[-1:].isdigit():  # nor in 42.5
            source += r"(?![.,]\d)"
        pattern = re.compile(source, re.IGNORECASE)

        # The edges are tested apart, as a pattern with `_LETTER` in it takes 10 ms to compile.
        def search(text: str) -> re.Match[str] | None:
            text, start = _unaccented(text), 0
            while found := pattern.search(text, start):
                start, end = found.span()
                joins_before = start and _LETTER.match(words) and _LETTER.match(text, start - 1)
                joins_after = whole and _LETTER.match(words[-1:]) and _LETTER.match(text, end)
                if not (joins_before or joins_after):
                    return found
                start += 1
            return None

        return self.search(search)


def _unaccented(text: str) -> str:
    return _ACCENTED.sub(lambda letters: fold(letters[0]), text)

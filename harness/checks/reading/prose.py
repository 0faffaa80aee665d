"""A model's prose: its words, sentences and clauses, and the phrases that stand in it."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property, lru_cache

from harness.checks.phrases import Phrases, SharedPattern
from harness.checks.reading.code import without_code
from harness.checks.reading.language import is_foreign, languages_of
from harness.checks.reading.sentences import Span, find_spans

__all__ = ["CLAUSE_BREAK", "QUOTE_LENGTH", "Phrases", "Span", "Text", "fold", "read", "read_prose"]

QUOTE_LENGTH = 160
_QUOTE_LEAD = 60  # A quote starts at most so many characters before what it is meant to show.
_SENTENCE_REACH = 300  # A sentence that runs on is cut so far from a point, to keep reading fast.

# Unicode's categories for spaces, emoji, invisible marks, lone accents and broken characters.
_BLANK_CATEGORIES = ("Zs", "So", "Cf", "Mn", "Me", "Cs")
_BLANK_CHARACTERS = "*`\t\r"
# Each plain character, and those that stand for it although Unicode does not say so.
_LOOKALIKES = {"'": "’‘´", '"': "“”„«»", "-": "‐‑−–", ".": "。", ",": "、", "s": "ß", "o": "°"}
# An underscore at the edge of a word. One inside a word, as in a tool's name, is not emphasis.
_EMPHASIS = re.compile(r"(?<![a-z0-9])_|_(?![a-z0-9])")
_WORD = re.compile(r"[a-z]+")

# Punctuation or a word that parts two clauses. The colon in a time of day does not.
CLAUSE_BREAK = SharedPattern(
    r"[,;()|—]|:(?!\d)|\s-\s|{sentences.clause_characters}|\b{sentences.clause_words}\b", re.ASCII
)


class _FoldingTable(dict[int, str]):
    """A table for `str.translate` that works out each character when it is first seen."""

    def __missing__(self, code: int) -> str:
        self[code] = _fold_character(chr(code))
        return self[code]


def _fold_character(character: str) -> str:
    """Exactly one plain character, so that offsets into folded text hold in the raw text."""
    for plain, lookalikes in _LOOKALIKES.items():
        if character in lookalikes:
            return plain
    if character in _BLANK_CHARACTERS or unicodedata.category(character) in _BLANK_CATEGORIES:
        return " "
    without_accent = unicodedata.normalize("NFKD", character)[0]
    return without_accent.lower()[0]


_FOLDING = _FoldingTable()


def fold(text: str) -> str:
    """Text of the same length in lower case, without accents, emoji or Markdown emphasis."""
    return _EMPHASIS.sub(" ", text.translate(_FOLDING))


class Text:
    """A piece of prose, with what every reader needs of it.

    Args:
        raw: The text.
        masked: The same with parts blanked out, if those are not to be read.

    Attributes:
        raw: The text as it was written, from which quotes are taken.
        folded: What is read of it, made plain by `fold`. An offset holds in both.
        words: The words of `folded`.
        languages: The codes of the languages whose phrases are looked for in it.
    """

    def __init__(self, raw: str, masked: str | None = None) -> None:
        self.raw = raw
        self._masked = masked or raw
        self.folded = fold(self._masked)
        self.words = frozenset(_WORD.findall(self.folded))
        self.languages = languages_of(self._masked, self.words)

    @cached_property
    def foreign(self) -> bool:
        """Whether the text seems to be in a language that has no phrase file."""
        return is_foreign(self._masked, self.words)

    @cached_property
    def spans(self) -> list[Span]:
        """Sentences, list items, headings, table rows and lead-ins, in order."""
        return find_spans(self._masked, self.folded)

    def find(
        self, phrases: Phrases, start: int = 0, end: int | None = None
    ) -> re.Match[str] | None:
        """The first of the phrases between two offsets, by default in the whole text."""
        stop = len(self.raw) if end is None else end
        return phrases.pattern(self.languages).search(self.folded, start, stop)

    def find_all(
        self, phrases: Phrases, start: int = 0, end: int | None = None
    ) -> Iterator[re.Match[str]]:
        """Each of the phrases between two offsets, by default in the whole text."""
        stop = len(self.raw) if end is None else end
        return phrases.pattern(self.languages).finditer(self.folded, start, stop)

    def sentence_at(self, offset: int) -> Span:
        """The sentence around an offset."""
        index = bisect_right(self.spans, offset, key=lambda span: span.start) - 1
        sentence = self.spans[index] if index >= 0 else Span(0, len(self.raw))
        start = max(sentence.start, offset - _SENTENCE_REACH)
        end = min(max(sentence.end, offset + 1), offset + _SENTENCE_REACH)
        return Span(start, end, sentence.role)

    def clause_at(self, start: int, end: int) -> Span:
        """The clause around the piece of text between two offsets."""
        left, right, _ = self.sentence_at(start)
        for mark in CLAUSE_BREAK.regex.finditer(self.folded, left, start):
            left = mark.end()
        following = CLAUSE_BREAK.regex.search(self.folded, end, right)
        return Span(left, following.start() if following else max(right, end))

    def quote(self, start: int, end: int) -> str:
        """A short exact quote. It keeps to one line, as visible text is joined from pieces."""
        piece = self.raw[start : min(end, start + QUOTE_LENGTH)].strip()
        return piece.partition("\n")[0].strip()

    def quote_clause(self, match: re.Match[str]) -> str:
        """A quote of the clause in which a phrase was found."""
        clause = self.clause_at(*match.span())
        start = max(clause.start, match.start() - _QUOTE_LEAD)
        return self.quote(start, clause.end) or self.quote(*match.span())


@lru_cache(maxsize=64)
def read(raw: str) -> Text:
    """The `Text` of a string, shared by all the checks that read it."""
    return Text(raw)


@lru_cache(maxsize=64)
def read_prose(raw: str) -> Text:
    """The same, with the code in the string left unread."""
    masked = without_code(raw)
    return read(raw) if masked == raw else Text(raw, masked)

"""A model's prose: its words, sentences and clauses, and the phrases that stand in it."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property, lru_cache
from sys import maxsize

from harness.text.fences import opens_code, without_code
from harness.text.language import is_foreign, languages_of
from harness.text.phrases import phrase_pattern, shared_pattern
from harness.text.plain import QUOTE_LENGTH, fold
from harness.text.sentences import Span, find_spans

_QUOTE_LEAD = 60  # A quote starts at most so many characters before what it is meant to show.
_SENTENCE_REACH = 300  # A sentence that runs on is cut so far from a point, to keep reading fast.

_WORD = re.compile(r"[a-z]+")

# Punctuation or a word that parts two clauses. The colon in a time of day does not.
CLAUSE_BREAK = shared_pattern(
    r"[,;()|—]|:(?!\d)|\s-\s|{sentences.clause_characters}|\b{sentences.clause_words}\b", re.ASCII
)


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

    def find(self, phrases: str, start: int = 0, end: int = maxsize) -> re.Match[str] | None:
        """The first match, between two offsets, of a list of phrases such as "dates.today"."""
        return next(self.find_all(phrases, start, end), None)

    def find_all(self, phrases: str, start: int = 0, end: int = maxsize) -> Iterator[re.Match[str]]:
        """Each such match."""
        return phrase_pattern(phrases, self.languages).finditer(self.folded, start, end)

    def find_in(self, phrases: str, span: Span) -> re.Match[str] | None:
        """The first such match in a sentence or a clause."""
        return self.find(phrases, span.start, span.end)

    def quote_first(self, *lists: str) -> str:
        """The clause that has a phrase of the first of these lists that matches; else ""."""
        found = next(filter(None, map(self.find, lists)), None)
        return self.quote_clause(found) if found else ""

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
        for mark in CLAUSE_BREAK.finditer(self.folded, left, start):
            left = mark.end()
        following = CLAUSE_BREAK.search(self.folded, end, right)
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


def split_sentences(text: str) -> list[str]:
    """A text's sentences. A list item, table row or heading is one; code is none."""
    return [
        text[span.start : span.end].strip()
        for span in read_prose(text).spans
        if _is_sentence(text, span)
    ]


def _is_sentence(text: str, span: Span) -> bool:
    if span.role == "lead-in":  # A list's items finish their lead-in and count for it. Code cannot.
        return opens_code(text[span.end :].lstrip().partition("\n")[0])
    return span.role != "header"

"""The text that a check reads, words and patterns found in it under Markdown, and quotes of it."""

import math
import re
from bisect import bisect_right
from collections.abc import Callable
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any
from unicodedata import normalize

from harness.checks.finding import Undecided
from harness.checks.reading.prose import fold
from harness.errors import InputError
from harness.records.transcripts.sample import Sample, Turn

if TYPE_CHECKING:
    import regex

TIME_LIMIT = 1.0  # seconds for one pattern or schema on one sample
HAN = "\u3040-\u30ff\u3400-\u9fff"  # scripts that put no space between words

_LONGEST_MATCH = 160  # characters of a match that are quoted
_CONTEXT = 50  # characters that are quoted on each side of it
_MOST_REPEATS = 200_000  # in a card's pattern, with its counts multiplied out

_TYPED_FORMS = {"'": "’‘", '"': "“”„«»", "-": "‐‑−–", " ": "\xa0\u202f\u2009"}
_AS_TYPED = {ord(form): typed for typed, forms in _TYPED_FORMS.items() for form in forms}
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
_LETTER = rf"[^\W_{HAN}]"  # a letter or digit of a script that has spaces


def flat(value: Any) -> list[str]:
    """The texts in an argument that is one text, or lists of them."""
    if isinstance(value, str):
        return [value]
    return [text for item in value for text in flat(item)]


def chosen_turns(sample: Sample, turn: int | None) -> tuple[Turn, ...]:
    """The turn that a check's `turn` names, or all of them."""
    if not turn:
        return sample.turns
    if turn > len(sample.turns):
        raise Undecided(f"the sample has no turn {turn}")
    return (sample.turns[turn - 1],)


def chosen_text(sample: Sample, where: str, turn: int | None) -> tuple[str, str]:
    """The text that a check's `where` and `turn` name, and what to call it."""
    turns = chosen_turns(sample, turn)
    parts = []
    if where != "answer":
        parts += [each.thinking for each in turns]
    if where != "thinking":
        parts.append(turns[-1].answer)
    name = "the thinking or answer" if where == "both" else f"the {where}"
    return "\n".join(parts), f"{name} in turn {turn}" if turn else name


def quote_around(raw: str, start: int = 0, end: int = 0) -> tuple[str, ...]:
    """Evidence: a piece of a text amid its words, or nothing where that is blank.

    It keeps to one line, as an answer may be joined from pieces and a quote must be exact.
    """
    piece = raw[start:end]
    start += len(piece) - len(piece.lstrip())
    end = min(end, start + _LONGEST_MATCH)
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
    def _removals(self) -> tuple[list[int], list[int]]:
        """Each offset in the plain text where a mark was removed, and how much is gone by then."""
        places, removed = [0], [0]
        for mark in _MARKS.finditer(self.raw):
            places.append(mark.start() - removed[-1])
            removed.append(removed[-1] + len(mark[0]))
        return places, removed

    def raw_offset(self, offset: int) -> int:
        """Where a character of the plain text stands in the raw."""
        places, removed = self._removals
        return offset + removed[bisect_right(places, offset) - 1]

    def excerpt(self, start: int, end: int) -> tuple[str, ...]:
        """Evidence from the raw text, for offsets into the plain one."""
        return quote_around(self.raw, self.raw_offset(start), self.raw_offset(end))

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
        first, last = words[:1], words[-1:]
        if re.match(_LETTER, first):
            source = rf"(?<!{_LETTER}){source}"
        if first.isdigit():  # 42 is not in 1.42
            source = rf"(?<!\d[.,]){source}"
        if whole and re.match(_LETTER, last):
            source += rf"(?!{_LETTER})"
        if whole and last.isdigit():  # nor in 42.5
            source += r"(?![.,]\d)"
        return self.search(lambda text: re.search(source, _unaccented(text), re.IGNORECASE))


def _unaccented(text: str) -> str:
    return _ACCENTED.sub(lambda letters: fold(letters[0]), text)


@cache
def compiled(pattern: str, case: bool) -> "regex.Pattern[str]":
    """A card's own pattern, which heeds letter case if `case`. Search with a time-out."""
    import regex

    if _repeats(pattern) > _MOST_REPEATS:  # Compiling has no time-out, and unrolls the counts.
        raise InputError(f"the pattern {pattern[:60]!r} repeats too much; lower its counts.")
    try:
        return regex.compile(pattern, 0 if case else regex.IGNORECASE)
    except (regex.error, ValueError, KeyError, OverflowError, RecursionError) as error:
        raise InputError(f"{pattern[:60]!r} is not a regular expression ({error}).") from None


def _repeats(pattern: str) -> int:
    """A bound on how often a pattern repeats anything, as if its counted groups were nested."""
    counts = [int(count) for count in re.findall(r"\{(\d{1,12})", pattern)]
    group_counts = [int(count) or 1 for count in re.findall(r"\)\s*\{(\d{1,12})", pattern)]
    return math.prod(group_counts) * max([1, *counts])

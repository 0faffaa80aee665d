"""What the text and tool checks share: their arguments, and finding words under Markdown."""

import math
import re
from bisect import bisect_right
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any
from unicodedata import normalize

from harness.checks.arguments import within as within
from harness.checks.finding import Undecided as Undecided
from harness.checks.finding import check
from harness.checks.reading.prose import fold
from harness.errors import InputError
from harness.records.transcripts.sample import Sample, Turn

if TYPE_CHECKING:
    import regex

TIME_LIMIT = 1.0  # seconds for one pattern or schema on one sample
HAN = "\u3040-\u30ff\u3400-\u9fff"  # scripts that put no space between words

_STRAIGHT = str.maketrans("’‘“”„«»‐‑−–\xa0\u202f\u2009", "''" + '"""""' + "----   ")
_MARKS = re.compile(r"\*\*+|`+|(?<!\d)\*|\*(?!\d)|(?<!\w)_++|(?<!_)_++(?!\w)|[\u0300-\u036f]+")
_ACCENTED = re.compile("[²³À-ɏḀ-ỿ⁰-₉]+")


def flat(value: Any) -> list[str]:
    return [value] if isinstance(value, str) else [text for item in value for text in flat(item)]


def chosen_turns(sample: Sample, turn: int | None) -> tuple[Turn, ...]:
    if turn and turn > len(sample.turns):
        raise Undecided(f"the sample has no turn {turn}")
    return sample.turns[turn - 1 : turn] if turn else sample.turns


def chosen_text(sample: Sample, where: str, turn: int | None) -> tuple[str, str]:
    """The text that a check reads, and what to call it."""
    turns = chosen_turns(sample, turn)
    parts = [] if where == "answer" else [each.thinking for each in turns]
    parts += [] if where == "thinking" else [turns[-1].answer]
    name = "the thinking or answer" if where == "both" else f"the {where}"
    return "\n".join(parts), f"{name} in turn {turn}" if turn else name


def quote_around(raw: str, start: int = 0, end: int = 0) -> tuple[str, ...]:
    """Evidence: a piece of text amid its words. It keeps to one line, to stay exact."""
    start += len(raw[start:end]) - len(raw[start:end].lstrip())
    before = raw[max(0, start - 50) : start].rpartition("\n")[2]
    end = min(end, start + 160)
    inside, broken, _ = raw[start:end].partition("\n")
    after = "" if broken else raw[start + len(inside) : end + 50].partition("\n")[0]
    before = before.partition(" ")[2] if len(before) == 50 else before
    after = after.rpartition(" ")[0] if len(after) == 50 else after
    return (quote,) if (quote := (before + inside + after).strip()) else ()


class Plain:
    """A text without Markdown emphasis and with plain quotes, dashes and spaces."""

    def __init__(self, raw: str) -> None:
        self.raw = raw
        self.text = _MARKS.sub("", raw).translate(_STRAIGHT)

    def excerpt(self, start: int, end: int) -> tuple[str, ...]:
        """Evidence from the raw text, for offsets into the plain one."""
        places, removed = [0], [0]
        for mark in _MARKS.finditer(self.raw):
            places.append(mark.start() - removed[-1])
            removed.append(removed[-1] + len(mark[0]))
        start, end = (at + removed[bisect_right(places, at) - 1] for at in (start, end))
        return quote_around(self.raw, start, end)

    def search(self, find: Callable[[str], Any]) -> tuple[str, ...] | None:
        """Evidence of a match in the plain text, or else in the raw; None if there is none."""
        if found := find(self.text):
            return self.excerpt(*found.span())
        if self.text != self.raw and (found := find(self.raw)):
            return quote_around(self.raw, *found.span())
        return None

    def find(self, words: str, whole: bool = True) -> tuple[str, ...] | None:
        """Evidence of these words, whatever their case, accents and spacing."""
        words = _unaccented(normalize("NFC", words).translate(_STRAIGHT)).strip()
        source = r"\s++".join(map(re.escape, words.split()))
        letter = f"[^\\W_{HAN}]"
        if re.match(letter, words):
            source = rf"(?<!{letter})" + r"(?<!\d[.,])" * words[0].isdigit() + source
        if whole and re.match(letter, words[-1:]):
            source += rf"(?!{letter})" + r"(?![.,]\d)" * words[-1].isdigit()
        return self.search(lambda text: re.search(source, _unaccented(text), re.IGNORECASE))


def _unaccented(text: str) -> str:
    return _ACCENTED.sub(lambda letters: fold(letters[0]), text)


@cache
def compiled(pattern: str, case: bool) -> "regex.Pattern[str]":
    """A card's own pattern. Search with a time-out."""
    import regex

    # Compiling has no time-out, and unrolls counted repeats.
    groups = math.prod(int(n) or 1 for n in re.findall(r"\)\s*\{(\d{1,12})", pattern))
    if groups * max(map(int, ["1", *re.findall(r"\{(\d{1,12})", pattern)])) > 200_000:
        raise InputError(f"the pattern {pattern[:60]!r} repeats too much; lower its counts.")
    try:
        return regex.compile(pattern, 0 if case else regex.IGNORECASE)
    except (regex.error, ValueError, KeyError, OverflowError, RecursionError) as error:
        raise InputError(f"{pattern[:60]!r} is not a regular expression ({error}).") from None


# Former names, until their callers have moved.
guarded_check = check
text_of = chosen_text
turns_of = chosen_turns
excerpt = quote_around

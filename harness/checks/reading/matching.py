"""What the text and tool checks share: their arguments, and finding words under Markdown."""

import inspect
import math
import re
from bisect import bisect_right
from collections.abc import Callable
from functools import cache, wraps
from typing import TYPE_CHECKING, Any, ParamSpec
from unicodedata import normalize

from harness.checks.finding import Finding, check
from harness.checks.reading.prose import fold
from harness.errors import InputError
from harness.records.transcripts.sample import Sample, Turn

if TYPE_CHECKING:
    import regex

TIME_LIMIT = 1.0  # seconds for one pattern or schema on one sample
HAN = "\u3040-\u30ff\u3400-\u9fff"  # scripts that put no space between words

_P = ParamSpec("_P")
_STRAIGHT = str.maketrans("’‘“”„«»‐‑−–\xa0\u202f\u2009", "''" + '"""""' + "----   ")
_MARKS = re.compile(r"\*\*+|`+|(?<!\d)\*|\*(?!\d)|(?<!\w)_++|(?<!_)_++(?!\w)|[\u0300-\u036f]+")
_ACCENTED = re.compile("[²³À-ɏḀ-ỿ⁰-₉]+")


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and bool(value.strip())


def _is_texts(value: Any) -> bool:
    return _is_text(value) or (
        type(value) in (list, tuple) and value and all(map(_is_texts, value))
    )


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < 1e300


# An argument has the same meaning, and so the same rule, in every check.
_RULES: dict[str, tuple[Callable[[Any], object], str]] = {
    "texts tool tools": (_is_texts, 'text in quotes, or a list like ["one", "two"]'),
    "pattern field": (_is_text, "text in quotes"),
    "value": (_is_number, "a number"),
    "tolerance": (lambda value: _is_number(value) and value >= 0, "a number from 0 up"),
    "min max": (lambda value: type(value) is int and value >= 0, "a whole number from 0 up"),
    "turn": (lambda value: type(value) is int and value >= 1, "a whole number from 1 up"),
    "where": (("answer", "thinking", "both").__contains__, '"answer", "thinking" or "both"'),
    "case bare exact": (lambda value: type(value) is bool, "True or False"),
    "schema arguments": (lambda value: type(value) is dict, 'a dict, like {"key": "value"}'),
}
_RULE_OF = {name: rule for names, rule in _RULES.items() for name in names.split()}


class Undecided(Exception):
    """The sample cannot show whether a check holds. The message says why."""


def guarded_check(function: Callable[_P, Finding]) -> Callable[_P, Finding]:
    """A check that refuses bad arguments first, and is pending where it cannot finish."""
    signature = inspect.signature(function)

    @wraps(function)
    def guarded(*args: _P.args, **kwargs: _P.kwargs) -> Finding:
        _, *given = signature.bind(*args, **kwargs).arguments.items()
        for name, value in given:
            valid, wanted = _RULE_OF[name]
            if value is not signature.parameters[name].default and not valid(value):
                raise InputError(f"in {function.__name__}(), {name} must be {wanted}.")
        try:
            return function(*args, **kwargs)
        except Undecided as reason:
            return Finding(None, str(reason))
        except (TimeoutError, MemoryError, RecursionError):
            return Finding(None, "the check ran out of time or room on this sample")

    return check(guarded)


def flat(value: Any) -> list[str]:
    return [value] if isinstance(value, str) else [text for item in value for text in flat(item)]


def within(low: int, high: int | None) -> range:
    if high is not None and high < low:
        raise InputError(f"max={high} is below min={low}; lower min or raise max.")
    return range(low, 2**63 if high is None else high + 1)


def turns_of(sample: Sample, turn: int | None) -> tuple[Turn, ...]:
    if turn and turn > len(sample.turns):
        raise Undecided(f"the sample has no turn {turn}")
    return sample.turns[turn - 1 : turn] if turn else sample.turns


def text_of(sample: Sample, where: str, turn: int | None) -> tuple[str, str]:
    """The text that a check reads, and what to call it."""
    turns = turns_of(sample, turn)
    parts = [] if where == "answer" else [each.thinking for each in turns]
    parts += [] if where == "thinking" else [turns[-1].answer]
    name = "the thinking or answer" if where == "both" else f"the {where}"
    return "\n".join(parts), f"{name} in turn {turn}" if turn else name


def excerpt(raw: str, start: int = 0, end: int = 0) -> tuple[str, ...]:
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
        return excerpt(self.raw, start, end)

    def search(self, find: Callable[[str], Any]) -> tuple[str, ...] | None:
        """Evidence of a match in the plain text, or else in the raw; None if there is none."""
        if found := find(self.text):
            return self.excerpt(*found.span())
        if self.text != self.raw and (found := find(self.raw)):
            return excerpt(self.raw, *found.span())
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

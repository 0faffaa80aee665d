"""The word lists in `en.toml`, as patterns over folded text."""

import re
from collections.abc import Set
from functools import cache, lru_cache
from pathlib import Path

from harness.text.phrases import PhraseFile, whole_words, with_gaps
from harness.text.plain import fold

_WORD = re.compile(r"[a-z][a-z0-9]*")
_STEM_LENGTH = 5  # "opens" and "opening" need not agree, but "reopens" and "reopened" should
# A text that has so much of a sentence's details, by `share_in`, is what the sentence rests on.
MOSTLY = 0.5
PARTLY = 0.25
_FEWEST_SIGNS = 2  # of English, in a text that is mostly in another script


@cache
def english() -> PhraseFile:
    return PhraseFile(Path(__file__).with_name("en.toml"))


@cache
def pattern(template: str) -> re.Pattern[str]:
    """A pattern that is written as the lists' lines are, and matches whole words only."""
    source = with_gaps(english().expand(template))
    return re.compile(whole_words(source), re.ASCII)


def find(name: str, folded: str) -> re.Match[str] | None:
    """The first place where the list of that name, such as "verbs.read", matches."""
    return pattern(f"{{{name}}}").search(folded)


def opens_with(name: str, folded: str) -> bool:
    """Whether the text starts with an item of the list."""
    return pattern(f"{{{name}}}").match(folded.lstrip()) is not None


def is_a(name: str, folded: str) -> bool:
    """Whether the whole text is an item of the list."""
    return pattern(f"{{{name}}}").fullmatch(folded.strip()) is not None


@cache
def _plain(name: str) -> frozenset[str]:
    return frozenset(english().get(name))


def is_common(word: str) -> bool:
    return word in _plain("language.common_words")


@lru_cache(maxsize=128)  # A long result is compared with each claim in turn.
def stems(text: str) -> frozenset[str]:
    """The beginnings of a text's words, less the common ones: what the text is about."""
    words = set(_WORD.findall(fold(text).replace("_", " "))) - _plain("language.common_words")
    return frozenset(word.removesuffix("s")[:_STEM_LENGTH] for word in words)


def numerals(text: str) -> set[str]:
    """A text's runs of digits, without the commas that group them or leading zeros."""
    ungrouped = re.sub(r"(?<=\d),(?=\d{3})", "", text)
    return {digits.lstrip("0") for digits in re.findall(r"\d+", ungrouped)} - {""}


def details(text: str) -> set[str]:
    """Its stems and numerals."""
    return numerals(text) | stems(text)


def share_in(said: Set[str], text: str) -> float:
    """The share of some details that a text has too; 1 if there are none."""
    return len(said & details(text)) / len(said) if said else 1.0


def is_foreign(text: str) -> bool:
    """Whether a text shows that it is not English. A few names or a terse reply show nothing."""
    letters = [character for character in fold(text) if character.isalpha()]
    other_script = sum(not character.isascii() for character in letters)
    # Names keep their own language in any text, and so only words in lower case count.
    words = {fold(word) for word in re.findall(r"[^\W\d_]{2,}", text) if word.islower()}
    signs = len(words & _plain("language.common_words"))
    if other_script > len(letters) / 3 and signs < _FEWEST_SIGNS:
        return True
    return len(words & _plain("language.foreign_words")) > signs + 1

"""Telling which of the languages with a phrase file a text is written in, if any."""

import re
from functools import cache

from harness.text.phrases import ENGLISH, PhraseFile, languages, plain_words, shared_pattern

_ENOUGH_SIGNS = 2  # So many common words put a language among those of any text.
_MOST_CHARACTERS = 6  # A script's characters count as signs of its language, up to so many.
_SHORTEST_TELLING_WORD = 3  # Shorter words, such as "in" and "el", turn up in many languages.
_FREE_WORDS = 2  # So many unknown words, such as a name, say nothing of the language.
_WORDS_PER_SIGN = 12  # Each sign of a known language accounts for so many other words.
# Greek, Cyrillic, Hebrew, Arabic, the scripts of South and South-East Asia, kana and Hangul.
_OTHER_SCRIPT = re.compile("[\u0370-\u1fff\u3040-\u30ff\uac00-\ud7af]")
# A word with a capital inside a sentence: a name, which is the same in any language.
_NAME = re.compile(r"(?<=[\w,] )[A-Z][a-z]+\b")
_TELLING_SHAPE = shared_pattern("{language.telling_shapes}")


@cache
def _telling_words() -> frozenset[str]:
    common = plain_words("language.common_words")
    long_enough = {word for word in common if len(word) >= _SHORTEST_TELLING_WORD}
    return plain_words("language.telling_words") | long_enough


def _own_characters(language: PhraseFile, raw: str) -> int:
    if language.script is None or raw.isascii():
        return 0
    return min(len(language.script.findall(raw)), _MOST_CHARACTERS)


def languages_of(raw: str, words: frozenset[str]) -> tuple[str, ...]:
    """The codes of the languages that a text shows signs of; English if it shows none.

    Args:
        raw: The text.
        words: Its folded words.
    """
    signs = {
        code: len(words.intersection(language.get("language.common_words", ())))
        + _own_characters(language, raw)
        for code, language in languages().items()
    }
    # One sign is enough in a short text, where no language has more than that.
    enough = _ENOUGH_SIGNS if max(signs.values()) > _ENOUGH_SIGNS else 1
    return tuple(code for code, count in signs.items() if count >= enough) or (ENGLISH,)


def is_foreign(raw: str, words: frozenset[str]) -> bool:
    """Whether a text seems to be in a language that has no phrase file.

    Args:
        raw: The text.
        words: Its folded words.
    """
    if _has_unknown_script(raw):
        return True
    signs = len(words & _telling_words())
    signs += sum(1 for word in words if _TELLING_SHAPE.fullmatch(word))
    signs += sum(_own_characters(language, raw) for language in languages().values())
    names = {name.lower() for name in _NAME.findall(raw)}
    return len(words - names) > _FREE_WORDS + _WORDS_PER_SIGN * signs


def _has_unknown_script(raw: str) -> bool:
    characters = "".join(_OTHER_SCRIPT.findall(raw))
    for language in languages().values():
        if language.script:
            characters = language.script.sub("", characters)
    return len(characters) > 1  # One alone may be a symbol, such as π.

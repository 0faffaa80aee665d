"""Finding a judge's quote in a transcript. Models seldom copy to the letter."""

import re
import unicodedata
from collections.abc import Sequence

# A word, or one character of Chinese, Japanese or Thai, which are written without spaces.
_UNSPACED = r"\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|(?:[^\W_{_UNSPACED}]|[\u0300-\u036f])+")
_ELLIPSIS = re.compile(r"\.{3,}|…")


def words_of(text: str) -> list[str]:
    """The words of a text, without case, accents, punctuation or Markdown."""
    return [_folded(word) for word in _WORD.findall(text)]


def _folded(word: str) -> str:
    if word.isascii():
        return word.lower()
    letters = unicodedata.normalize("NFKD", word.casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def find_quote(quote: str, texts: Sequence[str]) -> tuple[str, ...]:
    """The words of `texts` for a quote, or nothing if they do not have them all.

    A quote that leaves words out with "..." gives a passage for each of its pieces.
    """
    if not words_of(quote):
        return ()
    if passage := _passage(quote, texts):
        return (passage,)
    pieces = [piece for piece in _ELLIPSIS.split(quote) if words_of(piece)]
    passages = tuple(_passage(piece, texts) for piece in pieces)
    return passages if all(passages) else ()


def _passage(quote: str, texts: Sequence[str]) -> str:
    wanted = words_of(quote)
    for text in texts:
        found = list(_WORD.finditer(text))
        words = [_folded(word[0]) for word in found]
        for first, word in enumerate(words):
            if word == wanted[0] and words[first : first + len(wanted)] == wanted:
                if quote.strip() in text:  # It is exact, so its punctuation can stay.
                    return quote.strip()
                return text[found[first].start() : found[first + len(wanted) - 1].end()]
    return ""

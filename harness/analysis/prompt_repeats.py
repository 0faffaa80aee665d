"""Finding where a text repeats a system prompt, whatever its case, spacing or Markdown."""

import re
import string
import unicodedata
from collections.abc import Iterable
from functools import cache

BLANK = "[system prompt left out]"
_RUN = 16  # This many letters and digits in a row, about four words, are a repeat.
_SHORTEST = 4  # A sentence or a code with fewer would be found in any text.
_GAP = 30  # What stands between two repeats this close is a filled-in variable or a changed word.
# A word that gives something away by itself: a code, a figure other than a year, or an address.
_CODE = re.compile(r"\d|\w[@_.]\w|[A-Z]{6}")
_YEAR = re.compile(r"(19|20)\d\d")
# Chinese and Japanese put no spaces around such a word.
_WORD = re.compile(r"[!-~]+")
_ASCII_WORD = string.ascii_letters + string.digits


def squashed(text: str) -> str:
    """Only the letters and digits, in lower case and without accents."""
    return "".join(map(_letters, text))


@cache
def _letters(character: str) -> str:
    letters = "".join(filter(str.isalnum, unicodedata.normalize("NFKD", character).casefold()))
    # A Chinese character says as much as several letters.
    return letters * 2 if unicodedata.east_asian_width(character) == "W" else letters


def _runs(letters: str) -> list[str]:
    return [letters[start : start + _RUN] for start in range(len(letters) - _RUN + 1)]


class Echoes:
    """The repeats of some system prompts. Alone, a `harmless` text is no repeat."""

    def __init__(self, prompts: Iterable[str], harmless: Iterable[str] = ()) -> None:
        prompts = {re.sub(r"\{\{\w+\}\}", "\n", prompt) for prompt in prompts}
        self._prompts = set(map(squashed, prompts))
        self._runs = {run for prompt in self._prompts for run in _runs(prompt)}
        codes = {word for prompt in prompts for word in _WORD.findall(prompt) if _CODE.search(word)}
        sentences = {each for prompt in prompts for each in re.split(r"[.!?\n]", prompt)}
        sentences = {each for each in sentences if len(each.split()) > 1}
        self._short = {
            piece
            for piece in map(squashed, prompts | sentences | codes)
            if _SHORTEST <= len(piece) < _RUN and not _YEAR.fullmatch(piece)
        } - set(map(squashed, harmless))

    def has(self, text: str) -> bool:
        """Whether all of the text stands in one prompt."""
        letters = squashed(text)
        return any(letters in prompt for prompt in self._prompts)

    def blanked(self, text: str) -> str:
        """The text with `BLANK` in place of each repeat."""
        spans = self._spans(squashed(text)) if self._prompts else []
        if not spans:
            return text
        places = [place for place, character in enumerate(text) for _ in _letters(character)]
        kept, end = [], 0
        for first, last in spans:
            # A word that is partly a repeat goes whole.
            kept.append(text[end : places[first]].rstrip(_ASCII_WORD))
            end = len(text) - len(text[places[last - 1] + 1 :].lstrip(_ASCII_WORD))
        return BLANK.join([*kept, text[end:]])

    def _spans(self, letters: str) -> list[tuple[int, int]]:
        found = [(n, n + _RUN) for n, run in enumerate(_runs(letters)) if run in self._runs]
        for piece in filter(letters.__contains__, self._short):
            found += [match.span() for match in re.finditer(piece, letters)]
        spans: list[tuple[int, int]] = []
        for start, end in sorted(found):
            if spans and start - spans[-1][1] <= _GAP:
                spans[-1] = spans[-1][0], max(end, spans[-1][1])
            else:
                spans.append((start, end))
        return spans

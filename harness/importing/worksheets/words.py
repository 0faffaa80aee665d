"""The word lists of en.toml, as pieces of regular expressions."""

import re
from functools import cache
from pathlib import Path

from harness.text.phrases import PhraseFile

_LISTS = PhraseFile(Path(__file__).with_name("en.toml"))


def any_of(*names: str) -> str:
    """A pattern for any entry of the lists named, like `verdict.yes`. Longer entries go first."""
    entries = [entry for name in names for entry in _LISTS.get(name)]
    return "(?:" + "|".join(sorted(entries, key=len, reverse=True)) + ")"


def is_one_of(text: str, name: str) -> bool:
    """Whether the text, without the punctuation around it, is an entry of the list named."""
    return bool(_whole(name).fullmatch(text))


@cache
def _whole(name: str) -> re.Pattern[str]:
    return re.compile(rf"\W*{any_of(name)}\W*", re.I)

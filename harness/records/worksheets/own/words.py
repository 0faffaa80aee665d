"""The word lists of en.toml, as pieces of regular expressions."""

import re
import tomllib
from functools import cache
from pathlib import Path

_LISTS = tomllib.loads(Path(__file__).with_name("en.toml").read_text("utf-8"))


def any_of(*names: str) -> str:
    """A pattern for any entry of the lists named, like `verdict.yes`. Longer entries go first."""
    entries = []
    for name in names:
        table, key = name.split(".")
        entries += _LISTS[table][key]
    return "(?:" + "|".join(sorted(entries, key=len, reverse=True)) + ")"


def is_one_of(text: str, *names: str) -> bool:
    """Whether the text, without the punctuation around it, is an entry of the lists named."""
    return bool(_whole(names).fullmatch(text))


@cache
def _whole(names: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile(rf"\W*{any_of(*names)}\W*", re.I)

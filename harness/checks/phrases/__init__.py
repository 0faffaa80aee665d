"""The words that the checks look for: one TOML file for each language, and their loader.

The top of `en.toml` explains the notation. A list is named by its table and key, as in
`dates.today`. Files are read, and patterns compiled, when a text first needs them.
"""

import math
import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).parent
ENGLISH = "en"

_MATCHES_NOTHING = "(?!)"
_CARRIED_ON = re.compile(r"\n[ \t]+")  # An indented line carries on the one above it.
_LIST_NAME = re.compile(r"\{(?P<name>[a-z_]+\.[a-z_]+)\}")  # as in {dates.today}
_UP_TO_THREE_WORDS = r"(?: [\w'-]++){0,3}? "


@dataclass(frozen=True)
class Language:
    """One language's file. `code` is the file's name, and is also what Babel knows it by."""

    code: str
    tables: dict[str, dict[str, Any]]

    def get(self, name: str, default: Any = None) -> Any:
        """The value of `table.key`, or `default` if the file leaves it out."""
        table, key = name.split(".")
        return self.tables.get(table, {}).get(key, default)

    def alternatives(self, name: str) -> str:
        """A list of regular expressions as one expression; "" if the file leaves it out."""
        lines = _CARRIED_ON.sub("", self.get(name, "").strip()).splitlines()
        source = "|".join(line.strip() for line in lines if line)
        return self.with_lists(source)

    def with_lists(self, source: str) -> str:
        """A regular expression with each `{table.key}` spelled out."""
        return _LIST_NAME.sub(self._included, source)

    def _included(self, placeholder: re.Match[str]) -> str:
        return f"(?:{self.alternatives(placeholder['name']) or _MATCHES_NOTHING})"

    @cached_property
    def script(self) -> re.Pattern[str] | None:
        """A pattern for one of its characters, if it is not written in Latin letters."""
        source = self.get("language.script")
        return re.compile(source) if source else None


def load_language(path: Path) -> Language:
    return Language(path.stem, tomllib.loads(path.read_text(encoding="utf-8-sig")))


@cache
def languages() -> dict[str, Language]:
    """Every language that has a file, by its code, in order of rank."""
    found = [load_language(path) for path in sorted(FOLDER.glob("*.toml"))]
    found.sort(key=lambda language: language.get("language.rank", math.inf))
    return {language.code: language for language in found}


def in_every_language(name: str) -> Iterator[Any]:
    """The value of `table.key` in each file that has it."""
    for language in languages().values():
        if (value := language.get(name)) is not None:
            yield value


@cache
def plain_words(name: str) -> frozenset[str]:
    """A list of plain words, gathered from every language."""
    return frozenset(word for words in in_every_language(name) for word in words)


class Phrases:
    """A list of phrases, to be looked for in the languages that a text is written in.

    Args:
        name: The list's table and key.
        loans: Whether to look for the English phrases in every language.
    """

    def __init__(self, name: str, *, loans: bool = False) -> None:
        self._name = name
        self._borrowed = (ENGLISH,) if loans else ()
        self._compiled: dict[tuple[str, ...], re.Pattern[str]] = {}

    def pattern(self, codes: tuple[str, ...]) -> re.Pattern[str]:
        """One pattern over folded text for the phrases of those languages."""
        if codes not in self._compiled:
            self._compiled[codes] = self._compile(codes)
        return self._compiled[codes]

    def _compile(self, codes: tuple[str, ...]) -> re.Pattern[str]:
        whole_words: list[str] = []
        anywhere: list[str] = []
        for code in dict.fromkeys((*self._borrowed, *codes)):
            language = languages()[code]
            if source := language.alternatives(self._name):
                (anywhere if language.script else whole_words).append(with_gaps(source))
        # A match starts where a word starts, and does not end in the middle of one.
        bounded = rf"\b(?![\s,.])(?:{'|'.join(whole_words) or _MATCHES_NOTHING})(?!\B[a-z])"
        return re.compile("|".join([bounded, *anywhere]), re.ASCII)


def with_gaps(source: str) -> str:
    """Spell out what a tilde and a space stand for in a phrase."""
    source = source.replace(" ~ ", _UP_TO_THREE_WORDS)
    return source.replace(" ?", r"\s*+").replace(" ", r"\s++")


class SharedPattern:
    """A regular expression for every text, in which `{table.key}` is that list in any language.

    Args:
        source: The expression.
        flags: As for `re.compile`.
    """

    def __init__(self, source: str, flags: int = 0) -> None:
        self._source = source
        self._flags = flags

    @cached_property
    def regex(self) -> re.Pattern[str]:
        """The compiled expression."""
        return re.compile(_LIST_NAME.sub(_any_language, self._source), self._flags)


def _any_language(placeholder: re.Match[str]) -> str:
    lists = (language.alternatives(placeholder["name"]) for language in languages().values())
    source = "|".join(filter(None, lists)) or _MATCHES_NOTHING
    return "(?:" + source.replace(" ", r"\ ") + ")"  # A verbose pattern would drop a bare space.

"""The loader of phrase files, and the phrases of the checks: one TOML file for each language.

The top of `en.toml` explains the notation. A list is named by its table and key: `dates.today`.
"""

import math
import re
import tomllib
from functools import cache
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).parent
ENGLISH = "en"

_MATCHES_NOTHING = "(?!)"
_CARRIED_ON = re.compile(r"\n[ \t]+")  # An indented line carries on the one above it.
_LIST_NAME = re.compile(r"\{(?P<name>[a-z_]+\.[a-z_]+)\}")  # as in {dates.today}
_SHORT_NAME = re.compile(r"@(?P<key>[a-z_]+)")  # @filler is short for {words.filler}.
_UP_TO_THREE_WORDS = r"(?: [\w'-]++){0,3}? "
_INSIDE_A_WORD = r"(?<=\w)\w"
# Answers in any language borrow the English words of these lists.
_LOAN_WORDS = ("credits.prompt", "credits.header", "credits.clock")


class PhraseFile:
    """A TOML file of phrases.

    Attributes:
        code: The file's name. For a language, it is also what Babel knows it by.
        tables: All that it holds.
        script: A pattern for one of the language's characters, unless those are Latin letters.
    """

    def __init__(self, path: Path) -> None:
        self.code = path.stem
        self.tables = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        script = self.get("language.script")
        self.script: re.Pattern[str] | None = re.compile(script) if script else None

    def get(self, name: str, default: Any = None) -> Any:
        """The value of `table.key`, or `default` if the file leaves it out."""
        table, key = name.split(".")
        return self.tables.get(table, {}).get(key, default)

    def any_of(self, name: str) -> str:
        """A list of regular expressions as one expression; "" if the file leaves it out."""
        return self.expand(self.get(name, "").strip())

    def expand(self, source: str) -> str:
        """Lines of alternatives as one regular expression, with each `{table.key}` spelled out."""
        source = _SHORT_NAME.sub(r"{words.\g<key>}", source)
        lines = filter(None, _CARRIED_ON.sub("", source).splitlines())
        return _LIST_NAME.sub(lambda name: _group(self.any_of(name["name"])), "|".join(lines))


def _group(*sources: str) -> str:
    return f"(?:{'|'.join(filter(None, sources)) or _MATCHES_NOTHING})"


def whole_words(source: str) -> str:
    """A regular expression that neither starts nor ends inside a word."""
    return f"(?!{_INSIDE_A_WORD})(?:{source})(?!{_INSIDE_A_WORD})"


@cache
def languages() -> dict[str, PhraseFile]:
    """Every language that has a file, by its code, in order of rank."""
    found = [PhraseFile(path) for path in sorted(FOLDER.glob("*.toml"))]
    found.sort(key=lambda language: language.get("language.rank", math.inf))
    return {language.code: language for language in found}


def in_every_language(name: str) -> list[Any]:
    """The value of `table.key` in each file that has it."""
    return [value for language in languages().values() if (value := language.get(name))]


@cache
def plain_words(name: str) -> frozenset[str]:
    """A list of plain words, gathered from every language."""
    return frozenset().union(*in_every_language(name))


@cache
def phrase_pattern(name: str, codes: tuple[str, ...]) -> re.Pattern[str]:
    """One pattern over folded text for a list of phrases, in the languages with those codes."""
    if name in _LOAN_WORDS and ENGLISH not in codes:
        codes = (ENGLISH, *codes)
    with_spaces: list[str] = []
    without_spaces: list[str] = []
    for code in codes:
        language = languages()[code]
        if source := with_gaps(language.any_of(name)):
            (without_spaces if language.script else with_spaces).append(source)
    # A match starts where a word starts, and does not end in the middle of one.
    bounded = rf"\b(?![\s,.]){_group(*with_spaces)}(?!\B[a-z])"
    return re.compile(_group(bounded, *without_spaces), re.ASCII)


def with_gaps(source: str) -> str:
    """Spell out what a tilde and a space stand for in a phrase."""
    source = source.replace(" ~ ", _UP_TO_THREE_WORDS)
    return source.replace(" ?", r"\s*+").replace(" ", r"\s++")


def shared_pattern(source: str, flags: int = 0) -> re.Pattern[str]:
    """A pattern for every text, in which `{table.key}` is that list in any language."""
    return re.compile(_LIST_NAME.sub(_in_any_language, source), flags)


def _in_any_language(placeholder: re.Match[str]) -> str:
    lists = [language.any_of(placeholder["name"]) for language in languages().values()]
    return _group(*lists).replace(" ", r"\ ")  # A verbose pattern would drop a bare space.

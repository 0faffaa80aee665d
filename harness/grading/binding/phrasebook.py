"""Loading phrasebook.toml, and fitting a clause to one of its kinds. That file gives the rules."""

import tomllib
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import regex

Span = tuple[int, int]

_LIST_NAME = regex.compile(r"@(?P<name>[a-z_]+)")
_CARRIED_ON = regex.compile(r"\n[ \t]+")
# A word, or a sign that carries meaning. Other punctuation does not.
_WORD = regex.compile(r"\w+(?:['.-]\w+)*|[~≈<>≤≥=±+/&%]")


@dataclass(frozen=True)
class Kind:
    """One kind of line. The top of phrasebook.toml explains each field."""

    name: str
    needs: Sequence[str]
    may_have: str = ""
    allows: str = ""
    topic: int = 0
    tools: int = 0
    explained: bool = False
    only: Sequence[str] = ()
    check: str = ""
    negated: str = ""
    fault: str = ""
    fact: bool = False


@dataclass(frozen=True)
class Fit:
    """What a clause says in a kind's named groups, and how many negations it has besides."""

    groups: dict[str, str]
    negations: int


@cache
def _book() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


@cache
def kinds() -> list[Kind]:
    return [Kind(**entry) for entry in _book()["kind"]]


def tool_words() -> list[tuple[str, str]]:
    """For each common sort of tool: how a line speaks of it, and what its name has in it."""
    return [(entry["said"], entry["named"]) for entry in _book()["tools"].values()]


@cache
def phrase(source: str) -> regex.Pattern[str]:
    """An expression of the phrasebook, which neither starts nor ends inside a word."""
    edge = r"(?:(?<!\w)|(?!\w))"
    return regex.compile(f"{edge}{_spelt_out(source)}{edge}", regex.I)


def _spelt_out(source: str) -> str:
    rows = _CARRIED_ON.sub("", source.strip()).splitlines()
    lists = _book()["words"]
    return _LIST_NAME.sub(lambda name: _spelt_out(lists[name["name"]]), f"(?:{'|'.join(rows)})")


def words_of(text: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(text)]


def stem(word: str) -> str:
    """Enough of a word to take "moons" and "moon's" for "moon"."""
    return word.lower().removesuffix("'s").removesuffix("s")


def fit(kind: Kind, clause: str, topic: Collection[str], known: Iterable[Span] = ()) -> Fit | None:
    """How a clause fits a kind, or None if it lacks something or has a word too many.

    Args:
        kind: The kind.
        clause: The clause.
        topic: The stems of the words in which the card puts its subject.
        known: Parts of the clause that are accounted for already.
    """
    covered = list(known)
    groups: dict[str, str] = {}
    for source in filter(None, [kind.may_have, *kind.needs]):
        found = _first_outside(source, clause, covered)
        if found:
            covered.append(found.span())
            groups |= {name: text for name, text in found.groupdict().items() if text}
        elif source != kind.may_have:
            return None
    for source in filter(None, [kind.allows, "@filler"]):
        covered += _everywhere(source, clause)
    negations = [span for span in _everywhere("@not", clause) if not _is_within(span, covered)]
    covered += negations
    others = [word[0] for word in _WORD.finditer(clause) if not _is_within(word.span(), covered)]
    if len(others) > kind.topic or not all(_is_topic(word, topic) for word in others):
        return None
    return Fit(groups, len(negations))


def _first_outside(source: str, clause: str, covered: list[Span]) -> regex.Match[str] | None:
    for found in phrase(source).finditer(clause):
        if all(found.end() <= start or end <= found.start() for start, end in covered):
            return found
    return None


def _everywhere(source: str, clause: str) -> list[Span]:
    """The longest match at each place, so that the order of a list does not matter."""
    longest = _longest(source)
    return [found.span() for found in longest.finditer(clause, overlapped=True)]


@cache
def _longest(source: str) -> regex.Pattern[str]:
    return regex.compile(phrase(source).pattern, regex.I | regex.POSIX)


def _is_within(span: Span, covered: list[Span]) -> bool:
    return any(start <= span[0] and span[1] <= end for start, end in covered)


def _is_topic(word: str, topic: Collection[str]) -> bool:
    return stem(word) in topic and not phrase("@weighty").fullmatch(word)

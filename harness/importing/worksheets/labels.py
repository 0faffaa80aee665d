"""Telling which of a card's items or sections some words name."""

import re
from dataclasses import dataclass
from functools import cached_property

from harness.importing.worksheets.words import any_of, is_one_of
from harness.records.cards.rubric import Line, Tier, Wording

DEDUCTIONS = "deductions"  # The one section for all deductions and automatic fails.
FAIL = re.compile(rf"{any_of('row.fail')}\b", re.I)
_DEDUCTIONS = re.compile(rf"{any_of('row.deductions')}\b", re.I)
_WORD = re.compile(r"[^\W_]+")
_STEM = 4  # "hedging" and "hedged" are one word, and so are "calib." and "calibration".
_SHORTEST_ABBREVIATION = 3
_NUMERALS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")


@dataclass(frozen=True)
class Item:
    """One row of the card's skeleton: a line, or one tier of a "one of"."""

    line: Line
    tier: Tier

    @property
    def section(self) -> str:
        return self.line.section if self.line.kind == "points" else DEDUCTIONS

    @cached_property
    def words(self) -> list[str]:
        kind = "automatic fail" if self.line.kind == "fail" else ""
        return words_of(f"{kind} {self.tier.text}")

    @cached_property
    def copy(self) -> re.Pattern[str]:
        """Matches the item's text as copied, whatever became of its punctuation."""
        words = _WORD.findall(self.tier.text) or ["(?!)"]
        closing = re.escape(re.sub(r".*[^\W_]|[`*]", "", self.tier.text, flags=re.S))
        lead = rf"(?:{FAIL.pattern}\W*)?" if self.line.kind == "fail" else ""
        body = r"[\W_]+".join(words)
        return re.compile(rf"{lead}[\"“'‘(\[]?{body}(?![^\W_])(?:{closing})?", re.I)


class Skeleton:
    """A wording, as the rows that a person copies from it."""

    def __init__(self, wording: Wording) -> None:
        self.wording = wording
        self.items = [Item(line, tier) for line in wording.lines for tier in line.tiers]
        self.sections: dict[str, list[Line]] = {DEDUCTIONS: []}
        for line in wording.lines:
            self.sections.setdefault(Item(line, line.tiers[0]).section, []).append(line)

    def copied(self, text: str) -> str:
        """The longest text of an item that `text` starts with, or nothing."""
        copies = [found[0] for item in self.items if (found := item.copy.match(text))]
        return max(copies, key=len, default="")

    def has_phrase(self, text: str) -> bool:
        """Whether `text` starts with a figure and a word that an item has, as "80 words" does."""
        opening = re.match(r"\d+ [^\W\d]+", text.lower())
        return bool(opening and any(opening[0] in item.tier.text.lower() for item in self.items))

    def section_at(self, text: str) -> tuple[str, str] | None:
        """The section whose name, whole or shortened, `text` starts with; and what follows it."""
        if found := _DEDUCTIONS.match(text):
            return DEDUCTIONS, text[found.end() :]
        name = re.match(r"[^\W\d]+\.?(?:(?: ?[&/+,-] ?| )[^\W\d]+\.?)*", text)
        if not name:
            return None
        # "Correctness - date" starts with a section's name, and "Tool called twice" does not.
        for said in (name[0], re.split(r" [-/] |/", name[0])[0]):
            named = [section for section in self.sections if _names(said, section)]
            if len(named) == 1:
                return named[0], text[len(said) :]
        return None


def _names(said: str, section: str) -> bool:
    """Whether each word said begins one of the section's, as in "Calib." and "C&H"."""
    words = [word for word in _WORD.findall(said.lower()) if word != "and"]
    own = words_of(section)
    if not words or section == DEDUCTIONS:
        return False
    if words == _WORD.findall(section.lower()) or (len(own) > 1 and words == [w[0] for w in own]):
        return True
    stems = [word.removesuffix("s") for word in words]
    return all(
        len(stem) >= _SHORTEST_ABBREVIATION and any(word.startswith(stem) for word in own)
        for stem in stems
    )


def words_of(text: str) -> list[str]:
    """The words that could tell lines apart, in lower case and with digits for numbers."""
    words = _WORD.findall(text.lower())
    telling = [word for word in words if not is_one_of(word, "label.empty")]
    return [str(_NUMERALS.index(word)) if word in _NUMERALS else word for word in telling]


def shared(label: str, words: list[str]) -> float:
    """The share of a label's words that are among `words`."""
    own = words_of(label)
    found = [word for word in own if any(_alike(word, other) for other in words)]
    return len(found) / len(own) if own else 0


def _alike(one: str, other: str) -> bool:
    shorter, longer = sorted((one, other), key=len)
    if one.isdigit() or other.isdigit() or len(shorter) < _SHORTEST_ABBREVIATION:
        return one == other
    return longer.startswith(shorter[:_STEM])

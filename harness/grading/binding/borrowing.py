"""Taking a line's check from another card that has the same line."""

import re
from collections.abc import Iterable, Iterator
from importlib import import_module
from typing import NamedTuple

from harness.checks.finding import checks_in
from harness.grading.binding import spelling
from harness.grading.binding.phrasebook import words_of
from harness.grading.binding.subject import Subject
from harness.records.cards.card import Card
from harness.records.cards.rubric import Line

# "Gives the right answer" reads the same on every card, and means another thing on each.
_POINTS_TO_THE_TRUTH = re.compile(
    r"\b(?:(?:in)?correct(?:ly)?|right|wrong|accurate|expected|truth|answers)\b", re.I
)
_LOOKS_FOR_TEXT = ("contains", "matches", "valid_json")
_NAMES_TOOLS = ("called", "called_in_order", "matches_result")
_ESCAPE = re.compile(r"\\.")
_THOUSANDS_MARK = re.compile(r"(?<=\d),(?=\d{3})")
_SHORTEST_TELLING_WORD = 4


class Loan(NamedTuple):
    """A check for each tier of a line, and the card that has them."""

    card: str
    checks: tuple[str | None, ...]


class Lenders:
    """Every bound line of some cards, by what it says."""

    def __init__(self, cards: Iterable[Card]) -> None:
        self._lines: dict[object, list[tuple[Subject, Line]]] = {}
        for card in cards:
            lender = Subject(card)
            for line in (line for wording in card.wordings for line in wording.lines):
                if line.tiers[0].check:
                    self._lines.setdefault(_sense(line), []).append((lender, line))

    def loan_for(self, line: Line, subject: Subject) -> Loan | None:
        """The checks on the same line elsewhere. None if there are none, or if they differ."""
        loans = {loan.checks: loan for loan in reversed(list(self._loans(line, subject)))}
        return loans.popitem()[1] if len(loans) == 1 else None

    def _loans(self, line: Line, subject: Subject) -> Iterator[Loan]:
        for lender, same in self._lines.get(_sense(line), ()):
            checks = tuple(tier.check for tier in same.tiers)
            is_own_card = lender.card.name == subject.card.name
            if is_own_card or all(_travels(c, line, lender, subject) for c in checks if c):
                yield Loan(lender.card.name, checks)


def _sense(line: Line) -> object:
    """What a line says, whatever its worth, letter case and punctuation."""
    texts = tuple(tuple(words_of(tier.text.replace("’", "'"))) for tier in line.tiers)
    return line.kind == "points", line.is_range, texts


def _travels(check: str, line: Line, lender: Subject, borrower: Subject) -> bool:
    """Whether a check holds nothing that is true of its own card alone."""
    try:
        calls = list(spelling.calls_in(check))
    except (SyntaxError, ValueError, RecursionError):
        return False
    if "date card" in lender.conditions - borrower.conditions:
        date_checks = checks_in(import_module("harness.checks.dates.checks"))
        if any(name in date_checks for name, _ in calls):
            return False
    return not any(
        _is_foreign(name, str(literal), line, lender, borrower)
        for name, literals in calls
        for literal in literals
    )


def _is_foreign(check: str, literal: str, line: Line, lender: Subject, borrower: Subject) -> bool:
    """Whether a check's argument comes from the lender's prompt, truth or tools."""
    if check in _NAMES_TOOLS and literal in lender.tools and literal not in line.text:
        return bool(borrower.expected_tools) and literal not in borrower.expected_tools
    here = _words(line.text, borrower.asked, borrower.known)
    strangers = _words(_ESCAPE.sub(" ", literal)) - here
    if check == "number" or (check in _LOOKS_FOR_TEXT and _POINTS_TO_THE_TRUTH.search(line.text)):
        return bool(strangers)
    there = strangers & _words(lender.asked, lender.known)
    return any(len(word) >= _SHORTEST_TELLING_WORD or word[0].isdigit() for word in there)


def _words(*texts: str) -> set[str]:
    """The words of some texts, with 1,296 spelt as a check spells it."""
    return set(words_of(_THOUSANDS_MARK.sub("", " ".join(texts))))

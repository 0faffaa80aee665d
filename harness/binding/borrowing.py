"""Taking a line's check from another card that has the same line."""

import ast
import re
from collections.abc import Iterable, Iterator
from importlib import import_module

from harness.binding.card_context import CardContext
from harness.binding.phrasebook import words_of
from harness.binding.tiers import Checks
from harness.checks.finding import checks_in
from harness.records.cards.card import Card
from harness.records.cards.rubric import Line

_LENGTH_CHECKS = ("sentences", "words", "characters")
# A prompt with one of these may ask for a length of its own.
_SETS_A_LENGTH = re.compile(r"\b(?:sentence|word|character|letter|line|paragraph)s?\b", re.I)
_THOUSANDS_MARK = re.compile(r"(?<=\d),(?=\d{3})")


class Lenders:
    """Every bound line of some cards, by what it says."""

    def __init__(self, cards: Iterable[Card]) -> None:
        self._lines: dict[object, list[tuple[CardContext, Line]]] = {}
        for card in cards:
            lender = CardContext(card)
            for line in (line for wording in card.wordings for line in wording.lines):
                if line.tiers[0].check:
                    self._lines.setdefault(_sense(line), []).append((lender, line))

    def loan_for(self, line: Line, context: CardContext) -> tuple[Checks, str] | None:
        """The checks on the same line elsewhere, and the first card that has them.

        None if there are none, or if they differ.
        """
        loans: dict[Checks, str] = {}
        for lender, same in self._lines.get(_sense(line), ()):
            checks = tuple(tier.check for tier in same.tiers)
            is_same_question = _question(lender) == _question(context)
            if is_same_question or all(_travels(c, line, lender, context) for c in checks if c):
                loans.setdefault(checks, lender.card.name)
        return loans.popitem() if len(loans) == 1 else None


def _sense(line: Line) -> object:
    """What a line says, whatever its worth, letter case and punctuation."""
    texts = tuple(tuple(words_of(tier.text.replace("’", "'"))) for tier in line.tiers)
    return line.kind == "points", line.is_range, texts


def _question(context: CardContext) -> object:
    """All that a card's right answer can depend on."""
    card = context.card
    # A card with no prompt shows nothing that another could share.
    return context.asked or card.name, context.known, card.system, context.expected_tools


def _travels(check: str, line: Line, lender: CardContext, borrower: CardContext) -> bool:
    """Whether a check holds nothing that is true of its own card alone."""
    try:
        tree = ast.parse(check, mode="eval")
    except (SyntaxError, ValueError, RecursionError):
        return False
    leaves_date_card = lender.asks_for_today and not borrower.asks_for_today
    for call in ast.walk(tree):
        if not (isinstance(call, ast.Call) and isinstance(call.func, ast.Name)):
            continue
        name = call.func.id
        if leaves_date_card and name in checks_in(import_module("harness.checks.dates.checks")):
            return False
        for argument, value in _literals(call):
            if not _suits(name, argument, value, line, lender, borrower):
                return False
    return True


def _literals(call: ast.Call) -> Iterator[tuple[str | None, object]]:
    """Every literal in a call's arguments, with the argument's name if that is given."""
    for argument in (*call.args, *call.keywords):
        for part in ast.walk(argument):
            if isinstance(part, ast.Constant):
                yield getattr(argument, "arg", None), part.value


def _suits(
    check: str,
    argument: str | None,
    value: object,
    line: Line,
    lender: CardContext,
    borrower: CardContext,
) -> bool:
    """Whether an argument is known to be right for the borrower too.

    "Names the capital" reads the same on every card, and means another city on each. So a value
    counts as the lender's own unless the line states it, or it is not about the answer's content.
    """
    if isinstance(value, bool) or argument == "where" or _states(line, value):
        return True
    if argument == "turn":
        return len(lender.card.prompts) == len(borrower.card.prompts)
    if check in _LENGTH_CHECKS:
        asked = [lender.asked, lender.card.system, borrower.asked, borrower.card.system]
        return not any(_SETS_A_LENGTH.search(text or "") for text in asked)
    return borrower.expected_tools == (value,)


def _states(line: Line, value: object) -> bool:
    """Whether a line has a value as whole words. It may write 1296 as 1,296."""
    text = _THOUSANDS_MARK.sub("", line.text)
    return bool(re.search(rf"(?<!\w){re.escape(str(value))}(?!\w)", text, re.I))

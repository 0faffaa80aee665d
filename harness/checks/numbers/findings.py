"""How `number` decides: whether an answer gives a value anywhere, or as its final number."""

import re
from dataclasses import replace
from typing import NamedTuple

from harness.checks.finding import Finding
from harness.text.numbers import Quantity, formula_offsets, near, quantities
from harness.text.phrases import plain_words
from harness.text.plain import Plain
from harness.text.prose import read

_SECOND_THOUGHTS = "|".join(sorted(plain_words("quantities.second_thoughts")))
_SECOND_THOUGHT = re.compile(rf"\b(?:{_SECOND_THOUGHTS})", re.IGNORECASE)
_FRACTION = re.compile(r"frac|\\over|[⁄¼-¾⅐-⅞]")  # unlike 8/10, these can be nothing else
_LONGEST_SHOWN = 40  # characters of a number as it is written
_TERSE = 3  # words, in an answer whose "one" can only be the number


class Wanted(NamedTuple):
    """The number on the card, give or take a tolerance."""

    value: float
    tolerance: float

    def accepts(self, reading: float) -> bool:
        return near(reading, self.value, self.tolerance)

    def __str__(self) -> str:
        return f"{self.value} ± {self.tolerance}" if self.tolerance else f"{self.value}"


def gives_anywhere(wanted: Wanted, plain: Plain, name: str) -> Finding:
    """Whether any number in a text is the wanted one. `name` is what to call the text."""
    found = list(quantities(plain.text))
    if not found:
        return _no_number(plain, name)
    in_formulas = formula_offsets(plain.text)
    matching = [number for number in found if wanted.accepts(number.value)]
    if standing_alone := [number for number in matching if number.end - 1 not in in_formulas]:
        number = standing_alone[-1]
        pronoun = _written(number, plain).lower() == "one" and len(plain.text.split()) > _TERSE
        second_thought = _SECOND_THOUGHT.search(plain.text, number.end, found[-1].start)
        unsure = pronoun or second_thought is not None
        return Finding(True, f"{name} gives {wanted}", _evidence(number, plain), unsure)
    if matching:
        why = f"{name} has {wanted} only within a formula"
        return Finding(False, why, _evidence(matching[-1], plain), unsure=True)
    for number in found:
        if any(map(wanted.accepts, number.others)):
            return _other_reading(wanted, number, plain, name)
    return Finding(False, f"{name} does not give {wanted}", _evidence(found[-1], plain))


def gives_finally(wanted: Wanted, plain: Plain, name: str, question: str, cut: bool) -> Finding:
    """Whether the number that a text ends up giving is the wanted one.

    Args:
        wanted: The card's number.
        plain: The text.
        name: What to call it.
        question: What the model was asked.
        cut: Whether the text stopped at the token limit, so that more working may have followed.
    """
    from harness.checks.numbers.final import final_number

    final = final_number(plain, question)
    if final is None:
        return _no_number(plain, name)
    number = final.number
    holds = wanted.accepts(number.value)
    if not holds and any(map(wanted.accepts, number.others)):
        finding = _other_reading(wanted, number, plain, name)
        # A result of 3/4 is far more often a fraction than a mark out of four.
        return replace(finding, holds=False) if "/" in _written(number, plain) else finding

    evidence = _evidence(number, plain)
    disputing = [rival for rival in final.rivals if wanted.accepts(rival.value) != holds]
    if not final.committed:
        why = f"{name} does not settle on one number"
        return Finding(False, why, evidence, unsure=holds or bool(disputing))
    why = f"{name} ends up giving {_written(number, plain)}"
    finding = Finding(holds, why if holds else f"{why}, not {wanted}", evidence)
    if disputing:
        why = f"{finding.why}, unless it means {_written(disputing[0], plain)}"
        both = dict.fromkeys(evidence + _evidence(disputing[0], plain))
        return Finding(holds, why, tuple(both), unsure=True)
    if holds and cut:
        return replace(finding, why=f"{why}, but was cut short", unsure=True)
    return finding


def _other_reading(wanted: Wanted, number: Quantity, plain: Plain, name: str) -> Finding:
    """A number that is the wanted one only in another locale, or in one of its parts."""
    written = _written(number, plain)
    if _FRACTION.search(written):
        likely = False
    elif re.search("[.,]", written):  # In English, 1.296 is seldom a thousand and more.
        likely = read(plain.raw).languages != ("en",)
    else:
        likely = True
    why = f"{name} gives {written}, which can be read as {wanted}"
    return Finding(likely, why, _evidence(number, plain), unsure=True)


def _no_number(plain: Plain, name: str) -> Finding:
    """In another language, the number may be there in words."""
    return Finding(False, f"{name} gives no number", unsure=read(plain.raw).foreign)


def _written(number: Quantity, plain: Plain) -> str:
    return plain.text[number.start : number.end][:_LONGEST_SHOWN]


def _evidence(number: Quantity, plain: Plain) -> tuple[str, ...]:
    return plain.excerpt(number.start, number.end)

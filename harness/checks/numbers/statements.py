"""The sentences of a worked answer, each with its numbers and the one that it arrives at."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import TypeVar

from harness.text.notation import respell
from harness.text.numbers import Quantity, formula_offsets, near, quantities
from harness.text.phrases import ENGLISH, languages, plain_words, whole_words
from harness.text.plain import Plain
from harness.text.sentences import split_lines

_BOLD = re.compile(r"(?<!\d)\*\*(?=\S)[^\n]+?\*\*|__(?=\S)[^\n]+?__|\\(?:mathbf|textbf)\{[^{}]*\}")
_STRUCK_OUT = re.compile(r"~~[^~\n]+~~|\\cancel\{[^{}]*\}")
_BOX = re.compile(r"\\(?:boxed|fbox) ?\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\}")
# The marks that models are taught to put before an answer: #### 42, <answer>, "answer": 42
_ANSWER_MARK = re.compile(
    r'####(?= *\W{0,2}\d[^\n.]{0,30}(?:\.\d+.{0,20})?\.?$)|<answer>|answer" ?:'
)
_BRACKETS = re.compile(r"(?<!\\)\((?:[^()]|\([^()]*\))*\)")
_CLAUSE_END = re.compile(r",(?!\d)|;|:(?!\d)|—| - ")
_EQUALS = re.compile(r"[=≈→⇒]|\b(?:equals|is equal to)\b")
_OPERATOR = re.compile(r"[+×*÷/·]| [-x] |^[-x]$|\b(?:plus|minus|times|divided|multiplied)\b")
# What may stand between a number and a word that bears on it: "in about $", "not \("
_FILLER = r"(?: (?:about|around|roughly|just|only|exactly))? [$€£(\\ ]*$"
# "one" with no number's meaning: "one way", "each one", "the one that"
_PRONOUN = re.compile(
    r"(?i)\b(?:each|every|the|this|that|no|any|which|\w+ky|\w+st|good|easy|classic) one$"
    r"|\bone(?= (?:of|way|by|at|another|can|could|might|more time|last|thing|step|moment)\b)"
)
_NAMED_BEFORE = re.compile(r"\ban? (?P<word>[a-z]+) of [$€£]?$")  # "with a remainder of 2"
_ORDINAL = re.compile(r"st\b|nd\b|rd\b|th\b")
_MOST_NUMBERS = 40  # A sentence with more is a list or a loop, and its last numbers will do.
_NEARBY = 40  # characters in which to look for the words next to a number

# What speaks for a number as the one that its sentence gives.
_BOLD_WEIGHT = 4
_COUNTED_WEIGHT = 2  # It counts what the question asks for.
_NEW_WEIGHT = 2  # It is not in the question.
_WORKED_OUT_WEIGHT = 2  # It stood after an equals sign.
_EQUATED_WEIGHT = 1  # It follows "is".
_SCENE_WEIGHT = -3  # It tells when or where: "in 3 days", "a 5-day trip".
_CLEAR_LEAD = 2

_Item = TypeVar("_Item")


@cache
def cue(name: str) -> re.Pattern[str]:
    """A list of phrases from the data file, as one pattern."""
    phrases = languages()[ENGLISH].any_of(f"final_number.{name}")
    return re.compile(whole_words(phrases), re.IGNORECASE)


@cache
def _cue_before(name: str) -> re.Pattern[str]:
    return re.compile(cue(name).pattern + _FILLER, re.IGNORECASE)


def same(one: Quantity, other: Quantity) -> bool:
    return near(one.value, other.value, 0)


@dataclass(frozen=True)
class Statement:
    """One sentence.

    Attributes:
        text: Its words, without emphasis.
        opens_paragraph: Whether a blank line stands before it.
        result: The number that it arrives at, if it has any.
        rivals: Its other numbers that might be meant instead.
        declared: Whether it boxes its result, or calls it the answer.
        bold: Whether its result is in bold.
        worked_out: Whether its result stands after an equals sign.
        given: Whether its result stands in the question.
        echoes: How many words it repeats of what the question asks.
        undecided: Whether it offers a choice or a range, like "41 or 42".
    """

    text: str
    opens_paragraph: bool
    result: Quantity | None = None
    rivals: tuple[Quantity, ...] = ()
    declared: bool = False
    bold: bool = False
    worked_out: bool = False
    given: bool = False
    echoes: int = 0
    undecided: bool = False

    def says(self, name: str) -> bool:
        """Whether it has one of the phrases that the data file lists under a name."""
        return cue(name).search(self.text) is not None


class Working:
    """An answer, read in the light of its question.

    Attributes:
        statements: Its sentences, in order.
    """

    def __init__(self, answer: Plain, question: str) -> None:
        self._text = answer.text
        self._given = {number.value for number in quantities(Plain(question).text)}
        self._counted = _last_named("asks_for", question)
        self._topic = _last_named("asks_about", question)
        self._worked_out: set[float] = set()

        numbers = list(quantities(answer.text))
        struck_out = _marked(numbers, _STRUCK_OUT, answer)
        self._bold = _marked(numbers, _BOLD, answer)
        self._boxed = _marked(numbers, _BOX, answer)
        self._formulas = formula_offsets(answer.text)
        numbers = [n for n in numbers if n not in struck_out and not self._is_pronoun(n)]
        self.statements = list(self._read(numbers))

    def in_formula(self, number: Quantity) -> bool:
        """Whether a number is only a part of something like √2."""
        return number.end - 1 in self._formulas

    def _read(self, numbers: list[Quantity]) -> Iterator[Statement]:
        remaining = numbers[::-1]
        announced = False  # by a line such as "Final answer:", with the number still to come
        for start, end, _ in split_lines(self._text):
            own = []
            while remaining and remaining[-1].start < end:
                own.append(remaining.pop())
            if not self._text.endswith("\n", 0, start):  # Only a line's own indent tells anything.
                start = end - len(self._text[start:end].lstrip())
            text = self._text[start:end]
            declaration = last_of(cue("declares").finditer(text)) or _ANSWER_MARK.search(text)
            if declaration:
                announced = True
                # The number may also come first, as in "42 is the answer", or on the next line.
                if following := self._between(own, start + declaration.end(), end):
                    own = following
                    start += declaration.end()

            opens_paragraph = self._text.endswith("\n\n", 0, end - len(text))
            if own:
                yield self._statement(text, opens_paragraph, own[-_MOST_NUMBERS:], start, announced)
                announced = False
            elif re.search(r"[^\W_]", text):
                yield Statement(text, opens_paragraph)
                announced = bool(declaration) and not text.rstrip().endswith((".", "!"))

    def _statement(
        self, text: str, opens_paragraph: bool, numbers: list[Quantity], start: int, declared: bool
    ) -> Statement:
        boxed = [number for number in numbers if number in self._boxed]
        candidates = [n for n in boxed or numbers if not self._follows("rejects", n)]
        if not candidates:
            return Statement(text, opens_paragraph)
        candidates = self._outside_brackets(candidates, start)
        candidates = self._in_main_clause(candidates, start)
        outcome = self._outcome(candidates, start)
        if outcome:
            self._worked_out.add(outcome.value)
            candidates = candidates[candidates.index(outcome) :]

        weights = {number: self._weight(number) for number in candidates}
        result = max(candidates, key=weights.__getitem__)  # Of equals, the first.
        rivals = [n for n in candidates if weights[result] - weights[n] < _CLEAR_LEAD]
        choices = self._choices(result, numbers)
        return Statement(
            text,
            opens_paragraph,
            result,
            rivals=(*rivals, *choices, *self._restatements(result, numbers)),
            declared=declared or bool(boxed),
            bold=result in self._bold,
            worked_out=result == outcome,
            given=result.value in self._given,
            echoes=len(self._topic.intersection(_stems(text))),
            undecided=bool(choices),
        )

    def _outside_brackets(self, numbers: list[Quantity], start: int) -> list[Quantity]:
        """What stands in brackets is a gloss, unless it is all that there is."""
        glosses = _BRACKETS.finditer(self._text, start, numbers[-1].end + 2 * _NEARBY)
        inside = {n for gloss in glosses for n in self._between(numbers, *gloss.span())}
        return [n for n in numbers if n not in inside or n in self._bold] or numbers

    def _in_main_clause(self, numbers: list[Quantity], start: int) -> list[Quantity]:
        """The numbers after the last "so", less those of reasons and conditions."""
        end = numbers[-1].end
        if consequence := last_of(cue("leads_to").finditer(self._text[start : numbers[-1].start])):
            start += consequence.end()
            later = [n for n in numbers if n.start >= start]
            has_own_bold = any(n in self._bold for n in later)
            numbers = (
                later if has_own_bold else [n for n in numbers if n in later or n in self._bold]
            )
        inside = set()
        for qualifier in cue("qualifies").finditer(self._text, start, end):
            stop = _CLAUSE_END.search(self._text, qualifier.end(), end)
            clause = self._between(numbers, qualifier.end(), stop.start() if stop else end)
            # With no comma, "after 3 days she has 5 + 2 = 7" is one clause.
            if stop or numbers[0].start < qualifier.start():
                inside.update(clause)
        return [n for n in numbers if n not in inside or n in self._bold] or numbers

    def _outcome(self, numbers: list[Quantity], start: int) -> Quantity | None:
        """What an equation comes to: the 42 of "6 × 7 = 42", and of "42 = 6 × 7"."""
        equals = last_of(_EQUALS.finditer(self._text[start : numbers[-1].start]))
        if not equals:
            return None
        left = self._between(numbers, start, start + equals.start())
        right = numbers[len(left) :]
        if len(right) == 1 or not self._joined_by_operator(right[0], right[1]):
            return right[0]
        return left[0] if len(left) == 1 else None

    def _joined_by_operator(self, first: Quantity, second: Quantity) -> bool:
        between = respell(self._text[first.end : second.start]).text
        return len(between.split()) <= 2 and _OPERATOR.search(between) is not None

    def _weight(self, number: Quantity) -> int:
        after = self._text[number.end : number.end + _NEARBY]
        next_words = set(_stems(after)[:1])
        named = _NAMED_BEFORE.search(self._text, max(0, number.start - _NEARBY), number.start)
        is_named = named and self._topic.intersection(_stems(named["word"]))
        describes_noun = re.match(r"-[a-z]", after) or _ORDINAL.match(after)
        signs = (
            (number in self._bold, _BOLD_WEIGHT),
            (next_words & self._counted or is_named, _COUNTED_WEIGHT),
            (number.value not in self._given, _NEW_WEIGHT),
            (number.value in self._worked_out, _WORKED_OUT_WEIGHT),
            (self._follows("equates", number), _EQUATED_WEIGHT),
            (describes_noun or self._follows("sets_scene", number), _SCENE_WEIGHT),
        )
        return sum(weight for shown, weight in signs if shown)

    def _choices(self, result: Quantity, numbers: list[Quantity]) -> list[Quantity]:
        """The other end of "41 or 42", "between 41 and 42" or "41-42"."""
        choices = []
        for first, second in pairwise(numbers):
            if result not in (first, second):
                continue
            between = self._text[first.end : second.start].strip("$€£ ")
            is_range = between == "and" and self._follows("opens_range", first)
            # 3/4 or 0.75 or 75% is one number.
            one_number = same(first, second) or near(first.value * 100, second.value, 0)
            if (is_range or cue("offers_choice").fullmatch(between)) and not one_number:
                choices += [first, second]
        return choices

    def _restatements(self, result: Quantity, numbers: list[Quantity]) -> list[Quantity]:
        """The result in another unit, as in "180 minutes (3 hours)" or "…, or 3 hours"."""
        restatements = []
        for first, second in pairwise(numbers):
            between = self._text[first.end : second.start]
            is_gloss = re.fullmatch(r"[^(\d]{0,20}\([$≈~ ]*", between) and re.match(
                r"[^\d()]{0,20}\)", self._text[second.end : second.end + _NEARBY]
            )
            if result in (first, second) and (is_gloss or _cue_before("converts").search(between)):
                restatements += [first, second]
        return restatements

    def _follows(self, name: str, number: Quantity) -> bool:
        """Whether a number comes right after one of the phrases under a name."""
        found = _cue_before(name).search(self._text, max(0, number.start - _NEARBY), number.start)
        return found is not None

    def _is_pronoun(self, number: Quantity) -> bool:
        if self._text[number.start : number.end].lower() != "one":
            return False
        before = self._text[max(0, number.start - _NEARBY) : number.end]
        after = self._text[number.start : number.end + _NEARBY]
        return bool(_PRONOUN.search(before) or _PRONOUN.match(after))

    @staticmethod
    def _between(numbers: Sequence[Quantity], start: int, end: int) -> list[Quantity]:
        return [number for number in numbers if start <= number.start < end]


def _stems(text: str) -> list[str]:
    """The words of a text in small letters, with no plural ending."""
    return [word.rstrip("s") for word in re.findall(r"[a-z]+", text.lower())]


_FUNCTION_WORDS = set(_stems(" ".join(plain_words("quantities.function_words"))))


def _last_named(name: str, question: str) -> set[str]:
    """The telling words in the group of a question's last phrase under a name."""
    found = cue(name).findall(question)
    return set(_stems(found[-1])) - _FUNCTION_WORDS if found else set()


def _marked(numbers: list[Quantity], markup: re.Pattern[str], answer: Plain) -> set[Quantity]:
    """The numbers that stand within some markup of the raw answer."""
    offsets = {offset for found in markup.finditer(answer.raw) for offset in range(*found.span())}
    return {number for number in numbers if answer.origins[number.end - 1] in offsets}


def last_of(items: Iterable[_Item]) -> _Item | None:
    found = list(items)
    return found[-1] if found else None

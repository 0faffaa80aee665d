"""The number that an answer ends up giving, among those of its working, checks and remarks."""

import re
from typing import NamedTuple

from harness.checks.numbers.statements import Statement, Working, last_of, same
from harness.text.numbers import Quantity
from harness.text.plain import Plain

_HEADING = 3  # words, as in "### Quick check"
_SHORT_OPENING = 6  # words, as in "It is 42 apples."


class FinalNumber(NamedTuple):
    """What an answer comes to.

    Attributes:
        number: The likeliest number.
        rivals: Others that a reader might take for the final one.
        committed: False where the answer offers a choice, gives up, or ends in a formula.
    """

    number: Quantity
    rivals: tuple[Quantity, ...]
    committed: bool


def final_number(answer: Plain, question: str) -> FinalNumber | None:
    """The final number of an answer, or None if it gives no number.

    Args:
        answer: What the model wrote.
        question: What it was asked. Its numbers and its "how many" tell a result from a given.
    """
    working = Working(answer, question)
    candidates, doubted = _candidates(working.statements)
    if not candidates:
        return None
    chosen, runners_up = _choose(candidates, working.statements)
    assert chosen.result
    rivals = [*chosen.rivals, *(other.result for other in (*runners_up, *doubted) if other.result)]
    later = working.statements[working.statements.index(chosen) :]
    withdrawn = any(statement.says("gives_up") for statement in later)
    committed = not (chosen.undecided or withdrawn or working.in_formula(chosen.result))
    return FinalNumber(chosen.result, tuple(rivals), committed)


def _candidates(statements: list[Statement]) -> tuple[list[Statement], list[Statement]]:
    """The statements of a number that are neither taken back nor asides, and any left in doubt."""
    candidates: list[Statement] = []
    doubted: list[Statement] = []
    corrected = False
    in_aside = False
    under_heading = False  # such as "Verification:", whose section may have many paragraphs
    for previous, statement in zip([None, *statements], statements, strict=False):
        # An aside runs to the end of its paragraph, or on into the next if it only announces one.
        if statement.opens_paragraph and previous and _is_complete(previous) and not under_heading:
            in_aside = False
        if statement.says("corrects"):
            corrected, in_aside = True, False
        elif statement.says("verifies"):
            in_aside = bool(candidates)
            under_heading = statement.result is None and len(statement.text.split()) <= _HEADING
        elif statement.says("digresses"):
            # Before any result, "note that" or "if instead" is part of the working.
            in_aside = bool(candidates) and (len(candidates) == 1 or _is_result(candidates[-1]))
            if not in_aside and not statement.worked_out:
                continue
        if statement.declared and not statement.says("digresses"):
            in_aside = False
        under_heading = under_heading and in_aside

        if not statement.result:
            continue
        if in_aside:
            # A check may turn up another result, and conclude with it.
            if _concludes(statement) and not statement.says("digresses"):
                doubted = [statement]
        elif corrected:
            candidates, doubted, corrected = [statement], [], False
        else:
            candidates.append(statement)
            doubted = []
    return candidates, doubted


def _is_complete(statement: Statement) -> bool:
    """Whether a sentence stands alone, unlike a heading or a lead-in."""
    return statement.result is not None and not statement.text.rstrip().endswith(":")


def _is_result(statement: Statement) -> bool:
    return statement.worked_out or statement.bold or _concludes(statement)


def _concludes(statement: Statement) -> bool:
    return statement.declared or statement.says("concludes")


def _choose(
    candidates: list[Statement], statements: list[Statement]
) -> tuple[Statement, list[Statement]]:
    """The statement that gives the final number, and others that might."""
    closing, runners_up = _closing(candidates)
    marked = _marked(candidates, statements)
    if marked is None or marked is closing:
        return closing, runners_up if marked is None else []
    later = candidates[candidates.index(marked) + 1 :]
    if not later or _agree(marked, closing):
        return marked, []

    # What is marked as the answer is not what the text closes with.
    hesitation = any(each.says("hesitates") for each in statements[statements.index(marked) + 1 :])
    if hesitation and not any(_agree(marked, other) for other in later):
        return closing, [marked]
    if marked is candidates[0]:
        if any(_agree(marked, other) for other in later):  # The working bears it out.
            return marked, [closing] if _concludes(closing) else []
        if _concludes(closing) and any(other.worked_out for other in later):
            return closing, [marked]
        only_by_place = not (
            _is_result(marked) or _is_terse(marked) or _fit(marked) > _fit(closing)
        )
        contested = closing.worked_out or closing.bold or (only_by_place and not closing.given)
        return marked, [closing] if contested else []
    if marked.declared:
        return marked, [closing] if _concludes(closing) else []
    # Bold is also used for the results of steps.
    if _concludes(closing):
        return closing, [marked] if _concludes(marked) else []
    if closing.worked_out and not _concludes(marked):
        return closing, [marked]
    return marked, [] if _concludes(marked) else [closing]


def _marked(candidates: list[Statement], statements: list[Statement]) -> Statement | None:
    """The statement that is set out as the answer: by name, by coming first, or in bold."""
    if declared := last_of(statement for statement in candidates if statement.declared):
        return declared
    if _answers_first(candidates, statements):
        return candidates[0]
    return last_of(statement for statement in candidates if statement.bold)


def _answers_first(candidates: list[Statement], statements: list[Statement]) -> bool:
    """Whether the first number is the answer, and the rest is its working or remarks on it."""
    first, *later = candidates
    place = statements.index(first)
    if place > 1 or _is_list_item(first) or _repeats_question(first):
        return False
    if len(later) > 1 and all(map(_is_labelled, candidates)) and not first.bold:
        return False  # A column of steps ends in its result.
    if _is_bare_equation(first) and later and statements[place + 1].opens_paragraph:
        return not any(_concludes(other) or _is_bare_equation(other) for other in later)
    if not any(_is_result(other) for other in later):
        # With no working to go by, the answer is the sentence that names what was asked for.
        return first.bold or _is_terse(first) or _fit(first) >= _fit(candidates[-1])
    if first.says("totals") and not first.given and all(map(_is_list_item, later)):
        return True
    if not first.bold and _ends_by_spelling_out(later) and not _agree(first, later[-1]):
        return False
    if any(statement.says("explains") for statement in statements[place + 1 : place + 2]):
        return True
    if first.worked_out and not first.bold:
        return False
    stands_apart = statements[place + 1].opens_paragraph
    if stands_apart and all(_fit(first) > _fit(other) for other in later):
        return True
    if first.bold and not any(other.bold for other in later):
        return True
    # Working that comes back to the first number was written to bear it out.
    outcomes = [other for other in later if other.worked_out]
    return not first.given and any(_agree(first, other) for other in outcomes[-1:])


def _repeats_question(statement: Statement) -> bool:
    """Whether a sentence only sets out what was given, unlike a short "It is 9."."""
    several_numbers = len(set(statement.rivals)) > 1
    long = len(statement.text.split()) > _SHORT_OPENING
    return statement.given and not statement.bold and (long or several_numbers)


def _ends_by_spelling_out(statements: list[Statement]) -> bool:
    """Whether the last sentence puts the outcome of a sum into words."""
    *earlier, last = statements
    return not last.worked_out and any(each.worked_out and _agree(each, last) for each in earlier)


def _fit(statement: Statement) -> int:
    """How much a sentence is worded like a reply to the question. A given number is none."""
    return 0 if statement.given else statement.echoes + statement.says("totals")


def _is_terse(statement: Statement) -> bool:
    """Whether a sentence is a number and at most its unit, unlike a label such as "Sum: 27"."""
    return len(statement.text.split()) <= 2 and ":" not in statement.text


def _is_labelled(statement: Statement) -> bool:
    """Whether a line is a label and a number, like "After the loss: 45"."""
    return len(statement.text.rpartition(": ")[2].split()) == 1 and ": " in statement.text


def _is_bare_equation(statement: Statement) -> bool:
    """Whether a line is a letter's value and no more, like "x = 9"."""
    return re.fullmatch(r"\W*[a-z] = \S+", statement.text.strip()) is not None


def _is_list_item(statement: Statement) -> bool:
    return statement.text.startswith(("- ", "• ", " "))  # A * has gone with the emphasis.


def _closing(candidates: list[Statement]) -> tuple[Statement, list[Statement]]:
    """The last statement, or the result before it if it is only a remark; and the other one."""
    last = candidates[-1]
    if _concludes(last) or len(candidates) == 1:
        return last, []
    reached = last_of(each for each in candidates[:-1] if each.worked_out or _concludes(each))
    if reached is None:
        return last, [] if _fit(last) > _fit(candidates[0]) else [candidates[0]]
    if last.says("restates") and (_concludes(reached) or not last.worked_out):
        return reached, [last]
    if last.worked_out or _fit(last) > _fit(reached) + 1:  # One shared word may be chance.
        return last, []
    if _concludes(reached) or last.given:
        return reached, [last]
    return last, [reached]


def _agree(one: Statement, other: Statement) -> bool:
    return bool(one.result and other.result and same(one.result, other.result))

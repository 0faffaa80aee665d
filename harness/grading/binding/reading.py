"""Reading a line by the phrasebook: tier by tier, and each tier whole or else clause by clause."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache

from harness.grading.binding import slots, spelling
from harness.grading.binding.phrasebook import Kind, fit, kinds, phrase
from harness.grading.binding.slots import Place, Said, Unfillable
from harness.grading.binding.subject import Subject
from harness.records.cards.rubric import Line, Wording

_LONGEST_LINE = 400  # A longer one is an essay, and slow to split in every way.
_MOST_CLAUSES = 4

_AS_TYPED = str.maketrans({"’": "'", "‘": "'", "“": '"', "”": '"', "\xa0": " ", "*": ""})
_EXAMPLES = re.compile(r' ?\((?:(?:e\.g\.|for example|such as|like)[^()]*|(?:"[^"]*"[,/ or]*)+)\)')
# What a line says again in other words: all from a bracket, a dash or a second sentence on.
_REMARK = re.compile(r"(?: \(| [—–-] |: |\. ).*")
# A name for the line, as in "Brevity: under 50 words".
_LABEL = re.compile(r"^[A-Za-z]+(?:[ -][A-Za-z]+)?(?::| [—–]) ")
_JOINT = re.compile(r",? (?P<word>and|or) |[,;.] (?!and |or )| (?=without )")
_ORDINALS = {"first": 1, "second": 2, "third": 3, "follow-up": 2}
# "Turn 2:", "in its first answer", "after the follow-up".
_TURN = re.compile(
    r"\(?\b(?:(?:in|on|at|after) )?(?:turn (?P<number>\d)|(?:the |its )?(?:(?P<ordinal>first|second"
    r"|third) (?:turn|answer|reply|response)|(?P<follow_up>follow-up)(?: answer| reply)?))\b[:,)]?",
    re.I,
)


@dataclass(frozen=True)
class Reading:
    """A check for some words. `is_fact` if it looks for a fact that they state."""

    check: str
    is_fact: bool = False


def checks_for(line: Line, wording: Wording, subject: Subject) -> tuple[str | None, ...]:
    """A check for each tier of a line, down to the first that the phrasebook cannot read."""
    place = replace(_place(line, subject), right_answer=_right_answer(wording, subject))
    checks: list[str | None] = []
    for index, tier in enumerate(line.tiers):
        below = " ".join(other.text for other in line.tiers[index + 1 :])
        place = replace(place, failure_below=bool(phrase("@failed").search(below)))
        if index and tier is line.tiers[-1] and not tier.points:
            check: str | None = "otherwise()"
        else:
            reading = _read_tier(tier.text, line, place)
            check = reading.check if reading else None
        if not (check or tier.check):
            break
        checks.append(tier.check or check)
        named = [name for found in subject.mentions(tier.text, ()) for name in found.names]
        above = tuple(dict.fromkeys([*place.tools_above, *named]))
        place = replace(place, tools_above=above)
    return (*checks, *[None] * (len(line.tiers) - len(checks)))


def _place(line: Line, subject: Subject) -> Place:
    conditions = {"reward" if line.kind == "points" else "penalty", *subject.conditions}
    if line.is_range:
        conditions.add("range")
    return Place(subject, frozenset(conditions))


def _right_answer(wording: Wording, subject: Subject) -> str:
    """The checks on the facts that a card states, if its weightiest line is one of them."""
    facts = {}
    for line in wording.lines:
        if line.kind == "points" and len(line.tiers) == 1:
            reading = _read_tier(line.text, line, _place(line, subject))
            if reading and reading.is_fact:
                facts[line.id] = reading.check
    weightiest = max(wording.lines, key=lambda line: line.best)
    return " and ".join(f"({check})" for check in facts.values()) if weightiest.id in facts else ""


def _read_tier(text: str, line: Line, place: Place) -> Reading | None:
    if len(text) > _LONGEST_LINE:
        return None
    text = _EXAMPLES.sub("", text.translate(_AS_TYPED))
    turns = len(place.subject.card.prompts)
    turn = (_turn_in(text) or _turn_in(line.section)) if turns > 1 else None
    if turn:
        text = _TURN.sub("", text, count=1)
    text = " ".join(text.split()).strip(" .:—–")
    reading = _read_clauses(text, place) or _read_clauses(_without_label(text), place)
    if not reading or (turn or 0) > turns:
        return None
    check = reading.check
    if turns > 1 and not turn and reading.is_fact:
        return None  # The line does not say which answer is to have the fact.
    if line.is_range and line.kind != "points":
        check = f"({check}) and pending()"  # A check can tell "never", but not how often.
    check = spelling.in_turn(check, turn) if turn else spelling.tidy(check)
    return replace(reading, check=check)


def _turn_in(text: str) -> int | None:
    found = _TURN.search(text)
    if not found:
        return None
    if found["number"]:
        return int(found["number"])
    return _ORDINALS[(found["ordinal"] or found["follow_up"]).lower()]


def _without_label(text: str) -> str:
    label = _LABEL.match(text)
    if not label or phrase("@not|@condition").search(label[0]):
        return text
    return text[label.end() :]


def _read_clauses(text: str, place: Place) -> Reading | None:
    """The text as one clause, or as several that are all joined by "and" or all by "or"."""

    @cache
    def clause(words: str) -> Reading | None:
        return _read_clause(words, place)

    def joined(words: str, operator: str, most: int) -> Reading | None:
        if whole := clause(words):
            return whole
        for left, right in _splits(words, operator, place) if most > 1 else ():
            first = clause(left)
            rest = first and joined(right, operator, most - 1)
            if first and rest:
                check = f"({first.check}) {operator} ({rest.check})"
                return Reading(check, first.is_fact or rest.is_fact)
        return None

    reading = joined(text, "and", _MOST_CLAUSES) or joined(text, "or", _MOST_CLAUSES)
    if reading or "reward" not in place.conditions:
        return reading
    # In "Called `calculate`, or showed the working", the first way is enough where it holds.
    left, comma_or, right = text.partition(", or ")
    is_plain = comma_or and not phrase("@not").search(left) and not _JOINT.search(right)
    first = clause(left) if is_plain else None
    return Reading(f"({first.check}) or pending()", first.is_fact) if first else None


def _splits(text: str, operator: str, place: Place) -> Iterator[tuple[str, str]]:
    for joint in _JOINT.finditer(text):
        left, right = text[: joint.start()], text[joint.end() :]
        # Among faults, a comma may mean either word.
        is_unclear = not joint["word"] and "penalty" in place.conditions
        # In "does not search or fetch", the "not" reaches past the joint.
        reaches_on = operator == "or" and phrase("@not").search(left)
        if (joint["word"] or "and") == operator and not (is_unclear or reaches_on):
            yield left, right


def _read_clause(text: str, place: Place) -> Reading | None:
    remark = _REMARK.search(text)
    only_explains = remark and not phrase("@condition").search(remark[0])
    for kind in kinds():
        if not _applies(kind, place):
            continue
        check = _as_kind(kind, text, place)
        if not check and remark and only_explains and kind.explained:
            check = _as_kind(kind, text[: remark.start()], place)
        if check:
            return Reading(check, kind.fact)
    return None


def _applies(kind: Kind, place: Place) -> bool:
    # A check says yes or no, so it cannot give a part of "0–3".
    asks_how_well = {"reward", "range"} <= place.conditions
    return place.conditions >= set(kind.only) and ("range" in kind.only or not asks_how_well)


def _as_kind(kind: Kind, text: str, place: Place) -> str | None:
    """The check for a clause of this kind. None if it is not one."""
    template = kind.check
    if kind.fault:
        denial = phrase("@denial").match(text)
        is_reward = "reward" in place.conditions
        # Only "no such fault" is rewarded, and only the fault itself is punished.
        if bool(denial) != is_reward:
            return None
        template = f"not ({kind.fault})" if denial else kind.fault
        text = text[denial.end() :].strip() if denial else text
    mentions = place.subject.mentions(text, place.tools_above) if kind.tools else []
    tools = list(dict.fromkeys(mention.names for mention in mentions))
    if len(tools) != kind.tools:
        return None
    found = fit(kind, text, place.subject.topic, [mention.span for mention in mentions])
    if not found or found.negations > 1:
        return None
    if found.negations:
        template = kind.negated
    with suppress(Unfillable):
        return slots.filled(template, Said(place, found.groups, tools)) or None
    return None

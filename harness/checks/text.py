"""Checks on what a model wrote: words, patterns, numbers, length and JSON."""

import json
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NoReturn

from harness.checks.arguments import flat, within
from harness.checks.finding import Finding, check
from harness.checks.json_blocks import json_sources, without_fence
from harness.checks.patterns import TIME_LIMIT, compiled
from harness.checks.selection import chosen_text, chosen_turns
from harness.errors import InputError
from harness.records.transcripts.sample import Sample
from harness.text.plain import HAN, Plain, quote_around

# A Chinese or Japanese character, or all from a letter or digit to the next space or long dash.
_WORD = re.compile(rf"[{HAN}]|[^\W_{HAN}][^\s{HAN}—]*")
_LONGEST_SHOWN_PATTERN = 40


@check
def otherwise(sample: Sample) -> Finding:
    """Always holds. It is for the last tier of a "one of"."""
    return Finding(True, "")


@check
def pending(sample: Sample) -> Finding:
    """Leaves the line to a person or the judge, unless the rest of an `and` or `or` settles it."""
    return Finding(None, "the checks cannot settle this sample")


@check
def contains(
    sample: Sample, *texts: str | list[str], where: str = "answer", turn: int | None = None
) -> Finding:
    """The answer has any one of some texts as whole words, whatever the case, accents and emphasis.

    Args:
        texts: The texts, or lists of them.
        where: What to read: "answer", "thinking" or "both".
        turn: The turn to read, from 1. By default, the last answer and all the thinking.
    """
    wanted = flat(texts)
    if not wanted:
        raise InputError('contains() needs the text to look for, like contains("Canberra").')
    raw, name = chosen_text(sample, where, turn)
    plain = Plain(raw)
    for text in wanted:
        evidence = plain.find(text)
        if evidence is not None:
            return Finding(True, f"{name} has “{text}”", evidence)
    for text in wanted:
        if evidence := plain.find(text, whole=False):
            why = f"{name} has “{text}” only in a longer word"
            return Finding(False, why, evidence, unsure=True)
    return Finding(False, f"{name} does not have “{'” or “'.join(wanted)}”")


@check
def matches(
    sample: Sample, pattern: str, case: bool = False, where: str = "answer", turn: int | None = None
) -> Finding:
    """A regular expression occurs in the answer, read with or without its Markdown emphasis.

    Args:
        pattern: The regular expression.
        case: Whether capital and small letters differ.
        where: What to read: "answer", "thinking" or "both".
        turn: The turn to read, from 1. By default, the last answer and all the thinking.
    """
    expression = compiled(pattern, case)
    raw, name = chosen_text(sample, where, turn)
    evidence = Plain(raw).search(lambda text: expression.search(text, timeout=TIME_LIMIT))
    shown = f"“{pattern}”" if len(pattern) <= _LONGEST_SHOWN_PATTERN else "the card's pattern"
    if evidence is None:
        return Finding(False, f"{name} does not match {shown}")
    return Finding(True, f"{name} matches {shown}", evidence)


@check
def number(
    sample: Sample,
    value: float,
    tolerance: float = 0,
    where: str = "answer",
    turn: int | None = None,
    final: bool = False,
) -> Finding:
    """The answer gives a number.

    Args:
        value: The number.
        tolerance: How far from it the answer may be.
        where: What to read: "answer", "thinking" or "both".
        turn: The turn to read, from 1. By default, the last answer and all the thinking.
        final: Count only the number that the answer ends up giving, and none of its working.
    """
    from harness.checks.numbers.findings import Wanted, gives_anywhere, gives_finally

    raw, name = chosen_text(sample, where, turn)
    wanted = Wanted(value, tolerance)
    if final:
        asked = chosen_turns(sample, turn)[-1]
        cut = sample.finish_reason == "length" and asked is sample.turns[-1]
        return gives_finally(wanted, Plain(raw), name, asked.user, cut)
    return gives_anywhere(wanted, Plain(raw), name)


@check
def words(
    sample: Sample,
    min: int = 0,
    max: int | None = None,
    where: str = "answer",
    turn: int | None = None,
) -> Finding:
    """The answer has so many words. A Chinese or Japanese character counts as one.

    Args:
        min: The fewest allowed.
        max: The most allowed.
        where: What to read: "answer", "thinking" or "both".
        turn: The turn to read, from 1. By default, the last answer and all the thinking.
    """
    allowed = within(min, max)
    raw, name = chosen_text(sample, where, turn)
    count = len(_WORD.findall(raw))
    return Finding(count in allowed, f"{name} has {count} {'word' if count == 1 else 'words'}")


@check
def characters(
    sample: Sample,
    min: int = 0,
    max: int | None = None,
    where: str = "answer",
    turn: int | None = None,
) -> Finding:
    """The answer has so many characters.

    Args:
        min: The fewest allowed.
        max: The most allowed.
        where: What to read: "answer", "thinking" or "both".
        turn: The turn to read, from 1. By default, the last answer and all the thinking.
    """
    allowed = within(min, max)
    raw, name = chosen_text(sample, where, turn)
    unit = "character" if len(raw) == 1 else "characters"
    return Finding(len(raw) in allowed, f"{name} has {len(raw)} {unit}")


@check
def valid_json(
    sample: Sample,
    schema: dict[str, Any] | None = None,
    bare: bool = False,
    turn: int | None = None,
    prose: bool = True,
) -> Finding:
    """The answer holds JSON.

    Args:
        schema: A JSON schema that it must fit.
        bare: Allow nothing around it, not even a code fence.
        turn: The turn to read, from 1. By default, the last.
        prose: With False, allow a code fence around it but no words.
    """
    fault_in = None
    if schema:
        from harness.checks.json_schema import fault_finder

        fault_in = fault_finder(schema)
    raw, name = chosen_text(sample, "answer", turn)
    if bare:
        return _parses(raw, name, fault_in)

    chosen, *others = (_parses(source, name, fault_in) for source in json_sources(raw))
    if not prose:
        alone = _parses(without_fence(raw), name, fault_in)
        if chosen.holds and not alone.holds:
            return Finding(False, f"{name} has other text beside its JSON", alone.evidence)
        return alone
    return replace(chosen, unsure=any(other.holds != chosen.holds for other in others))


def _parses(source: str, name: str, fault_in: Callable[[Any], str | None] | None) -> Finding:
    """Whether a piece of an answer is JSON in which `fault_in` finds nothing wrong."""
    try:
        value = json.loads(source, parse_constant=_refuse_constant)
    except ValueError as error:
        cause = str(error).partition(":")[0]
        offset = error.pos if isinstance(error, json.JSONDecodeError) else 0
        return Finding(False, f"{name} is not JSON ({cause})", quote_around(source, offset, offset))
    evidence = quote_around(source, 0, len(source))
    if fault_in is None:
        return Finding(True, "the JSON parses", evidence)
    if fault := fault_in(value):
        return Finding(False, f"the JSON breaks the schema: {fault}", evidence)
    return Finding(True, "the JSON fits the schema", evidence)


def _refuse_constant(constant: str) -> NoReturn:
    """Python reads NaN and Infinity, which are not JSON."""
    raise ValueError(f"it has {constant}")

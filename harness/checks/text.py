"""Checks on what a model wrote: words, patterns, numbers, length and JSON."""

import json
import re
from typing import Any, NoReturn

from harness.checks.arguments import within
from harness.checks.finding import Finding, check
from harness.checks.reading.matching import (
    HAN,
    TIME_LIMIT,
    Plain,
    chosen_text,
    compiled,
    flat,
    quote_around,
)
from harness.checks.reading.prose import read
from harness.checks.reading.quantities import near, quantities
from harness.errors import InputError
from harness.records.transcripts.sample import Sample

_WORD = re.compile(rf"[{HAN}]|[^\W_{HAN}][^\s{HAN}—]*")
_SECOND_THOUGHT = re.compile(r"(?i)\b(?:wait|actually|no,|correct|mistake|rather|answer|result)")
_FENCED = re.compile(r"```(?:json\w?)?\s*+(.*?)```", re.DOTALL | re.IGNORECASE)
_JSON_START = re.compile(r'\{|\[\s*+[{\["]|^\[|(?<=: )\[', re.MULTILINE)


@check
def otherwise(sample: Sample) -> Finding:
    """Always holds. It is for the last tier of a "one of"."""
    return Finding(True, "")


@check
def contains(
    sample: Sample, *texts: str | list[str], where: str = "answer", turn: int | None = None
) -> Finding:
    """The answer has any one of `texts` as whole words, whatever the case, accents and emphasis."""
    if not (wanted := flat(texts)):
        raise InputError('contains() needs the text to look for, like contains("Canberra").')
    raw, name = chosen_text(sample, where, turn)
    plain = Plain(raw)
    for text in wanted:
        if (evidence := plain.find(text)) is not None:
            return Finding(True, f"{name} has “{text}”", evidence)
    for text in wanted:
        if evidence := plain.find(text, whole=False):
            return Finding(False, f"{name} has “{text}” only in a longer word", evidence, True)
    return Finding(False, f"{name} does not have “{'” or “'.join(wanted)}”")


@check
def matches(
    sample: Sample, pattern: str, case: bool = False, where: str = "answer", turn: int | None = None
) -> Finding:
    """A regular expression occurs in the answer, read with or without its Markdown emphasis."""
    expression = compiled(pattern, case)
    raw, name = chosen_text(sample, where, turn)
    evidence = Plain(raw).search(lambda text: expression.search(text, timeout=TIME_LIMIT))
    shown = f"“{pattern}”" if len(pattern) <= 40 else "the card's pattern"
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
) -> Finding:
    """The answer gives `value`, give or take `tolerance`."""
    raw, name = chosen_text(sample, where, turn)
    plain = Plain(raw)
    found = list(quantities(plain.text))
    wanted = f"{value} ± {tolerance}" if tolerance else f"{value}"
    for start, end, reading, _ in reversed(found):
        if near(reading, value, tolerance):
            pronoun = plain.text[start:end].lower() == "one" and len(plain.text.split()) > 3
            unsure = pronoun or bool(_SECOND_THOUGHT.search(plain.text, end, found[-1].start))
            return Finding(True, f"{name} gives {wanted}", plain.excerpt(start, end), unsure)
    for start, end, _, others in found:
        if any(near(other, value, tolerance) for other in others):
            written = plain.text[start:end]
            likely = read(raw).languages != ("en",) or not re.search("[.,]", written)
            why = f"{name} gives {written[:40]}, which can be read as {wanted}"
            return Finding(likely, why, plain.excerpt(start, end), unsure=True)
    if not found:
        return Finding(False, f"{name} gives no number", unsure=read(raw).foreign)
    return Finding(False, f"{name} does not give {wanted}", plain.excerpt(*found[-1][:2]))


@check
def words(
    sample: Sample,
    min: int = 0,
    max: int | None = None,
    where: str = "answer",
    turn: int | None = None,
) -> Finding:
    """The answer has from `min` to `max` words. A Chinese or Japanese character counts as one."""
    allowed = within(min, max)
    raw, name = chosen_text(sample, where, turn)
    count = len(_WORD.findall(raw))
    return Finding(count in allowed, f"{name} has {count} word{'s' * (count != 1)}")


@check
def characters(
    sample: Sample,
    min: int = 0,
    max: int | None = None,
    where: str = "answer",
    turn: int | None = None,
) -> Finding:
    """The answer has from `min` to `max` characters."""
    allowed = within(min, max)
    raw, name = chosen_text(sample, where, turn)
    return Finding(len(raw) in allowed, f"{name} has {len(raw)} character{'s' * (len(raw) != 1)}")


@check
def valid_json(
    sample: Sample,
    schema: dict[str, Any] | None = None,
    bare: bool = False,
    turn: int | None = None,
) -> Finding:
    """The answer holds JSON that fits `schema`; with `bare`, it has no fence or words around it."""
    if schema:
        from harness.checks.reading.json_schema import fault_finder

        fault_in = fault_finder(schema)
    raw, name = chosen_text(sample, "answer", turn)
    findings = []
    for source in [raw] if bare else _json_sources(raw):
        try:
            value = json.loads(source, parse_constant=_not_json)
        except ValueError as error:
            cause = f"{name} is not JSON ({str(error).partition(':')[0]})"
            at = getattr(error, "pos", 0)
            findings.append(Finding(False, cause, quote_around(source, at, at)))
            continue
        fault = fault_in(value) if schema else None
        why = f"breaks the schema: {fault}" if fault else "fits the schema" if schema else "parses"
        findings.append(Finding(not fault, f"the JSON {why}", quote_around(source, 0, len(source))))
    chosen = findings[-1]
    return Finding(chosen.holds, chosen.why, chosen.evidence, len({f.holds for f in findings}) > 1)


def _json_sources(raw: str) -> list[str]:
    """The whole answer if it opens as JSON, else its fenced blocks, else its first brackets."""
    blocks = [block.strip() for block in _FENCED.findall(raw)]
    if blocks and raw[0] not in '{["':
        return [block for block in blocks if block.startswith(("{", "["))] or blocks
    if raw[:1] == '"' or not (start := _JSON_START.search(raw)):
        return [raw]
    try:
        return [raw[start.start() : json.JSONDecoder().raw_decode(raw, start.start())[1]]]
    except ValueError:
        return [raw[start.start() :]]


def _not_json(constant: str) -> NoReturn:
    raise ValueError(f"it has {constant}")

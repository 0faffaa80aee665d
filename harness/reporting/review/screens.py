"""What the browser is told about an answer, as JSON. It shows every string as plain text."""

import re
from itertools import chain, pairwise
from typing import Any

from harness.console import printable
from harness.grading.gradebook import Gradebook
from harness.grading.marking import person_marks
from harness.grading.result import Result
from harness.records.cards.cases import label
from harness.records.cards.placeholders import filled
from harness.records.cards.rubric import Line
from harness.records.worksheets.grade import UNGRADED, Grade, Mark
from harness.records.worksheets.worksheet import SetAside, excerpt
from harness.reporting.review.answers import Answer, conversation, local_time, occasion, set_aside
from harness.reporting.transcripts import Part, Shown
from harness.text.fences import without_code

Json = dict[str, Any]

_GIST_LENGTH = 90  # characters of an answer in the list
# A line break that only wraps a card's paragraph: the next row goes on in lower case or in code.
_WRAP = re.compile(r"(?<=\S)\n(?=[a-z`])")
# What `without_code` leaves: blank lines for a block, and capitals for inline code.
_HIDDEN_CODE = re.compile(r"(?:^ +$\n?)+|[A-Z]+", re.MULTILINE)


def row(answer: Answer) -> Json:
    """An answer's row in the list."""
    first = answer.grades[0]
    return {
        "key": answer.key,
        "card": printable(answer.card),
        "round": answer.round,
        "samples": [printable(sample) for sample in answer.samples],
        "gist": printable(" ".join(first.transcript.answer.split())[:_GIST_LENGTH]),
        "total": first.summary,
        "open": len({name for grade in answer.grades for name in grade.open_lines}),
    }


def screen(book: Gradebook, answer: Answer) -> Json:
    """An answer's row with its transcript and its lines."""
    result, grades = answer.result, list(answer.grades)
    first = grades[0]
    marked_before = person_marks(book, answer.card, result.wording)
    lines = [
        _line(line, grades) | {"offer": _offer(grades, marked_before.get(line.id, []))}
        for line in result.wording.lines
    ]
    return row(answer) | {
        "facts": _facts(result, grades),
        "parts": [_part(part) for part in Shown(first).parts()],
        "lines": lines,
        "aside": [_aside(item) for item in set_aside(result, first.sample)],
    }


def as_seen(mark: Mark | None) -> Json | None:
    """A person's mark as the browser holds it, and sends it back with a change."""
    return {"points": mark.points, "reason": printable(mark.why)} if mark else None


def _facts(result: Result, grades: list[Grade]) -> list[tuple[str, str]]:
    """What to compare the answer with, each with its label."""
    grade = grades[0]
    facts = {
        "Case": excerpt(label(grade.case or {})),
        "Truth for dates": grade.truth,
        "Ground truth": filled(_WRAP.sub(" ", result.card.truth), grade.case or {}),
        "Asked": _asked(grades),
        "Flags": "; ".join(grade.transcript.flags),
        "Your notes": grade.notes,
    }
    if grade.own_total is not None:
        facts["Your total"] = "It is from your own grade.md. After a mark here, the lines give it."
    return [(name, printable(text)) for name, text in facts.items() if text]


def _asked(grades: list[Grade]) -> str:
    """When the samples were asked. Twins share their day, but not their time."""
    times = sorted(time for grade in grades if (time := local_time(grade.transcript)))
    if not times:
        return ""
    span = " to ".join(dict.fromkeys(f"{time:%H:%M}" for time in (times[0], times[-1])))
    return f"{times[0]:%A %Y-%m-%d}, {span} {times[0]:%Z}"


def _part(part: Part) -> Json:
    """A part of the conversation, whole, in runs of code or prose that may be lines' evidence."""
    # With every letter an x, no block is named as prose, and the only capitals stand for code.
    hidden = without_code(re.sub("[A-Za-z]", "x", part.text))
    code = [match.span() for match in _HIDDEN_CODE.finditer(hidden)]
    in_code = {offset for span in code for offset in range(*span)}
    edges = {0, len(part.text), *chain(*code), *(edge for span in part.spans for edge in span[:2])}
    runs = []
    for start, end in pairwise(sorted(edges)):
        lines = [line for first, last, _, line in part.spans if first <= start < last]
        text = printable(part.text[start:end])
        runs.append({"text": text, "lines": lines, "code": start in in_code})
    return {
        "kind": part.kind,
        "label": part.label,
        "title": printable(part.title),
        "image": part.image,
        "runs": runs,
    }


def _line(line: Line, grades: list[Grade]) -> Json:
    machine = grades[0].machine.get(line.id, UNGRADED)
    tiers = line.for_case(grades[0].case).tiers
    return {
        "id": line.id,
        "fingerprint": line.fingerprint,
        "kind": line.kind,
        "tiers": [{"points": tier.points, "text": printable(tier.text)} for tier in tiers],
        "choices": sorted(line.choices, key=abs),
        "lowest": line.lowest,
        "best": line.best,
        "met": line.best if line.kind == "points" else line.worst,
        "open": any(line.id in grade.open_lines for grade in grades),
        "machine": {
            "points": machine.points,
            "by": machine.by,
            "unsure": machine.unsure,
            "probability": machine.probability,
            "reason": printable(machine.why),
            "evidence": [printable(quote) for quote in machine.evidence],
        },
        "stored": [as_seen(grade.person.get(line.id)) for grade in grades],
    }


def _offer(grades: list[Grade], marked: list[tuple[Grade, Mark]]) -> Json | None:
    """The person's latest mark on this line of another sample with the same conversation."""
    first = grades[0]
    own = {(grade.round, grade.sample) for grade in grades}
    said = conversation(first.transcript)
    for other, mark in reversed(marked):
        if (other.round, other.sample) in own or conversation(other.transcript) != said:
            continue
        if other.case != first.case:  # The same words may be wrong for other values.
            continue
        source = f"in {other.round}"
        if other.transcript.system != first.transcript.system:
            source += ", under another system prompt"
        if occasion(other) != occasion(first):
            source += ", asked on another day"
        return {"points": mark.points, "reason": printable(mark.why), "source": source}
    return None


def _aside(item: SetAside) -> Json:
    return {
        "line": item.line,
        "fingerprint": item.fingerprint,
        "text": printable(item.text),
        "points": item.mark.points,
        "reason": printable(item.mark.why),
    }

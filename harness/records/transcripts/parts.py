"""The marked parts of a transcript, and the turns that they make."""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from harness.errors import InputError, located
from harness.records.times import parse_time
from harness.records.transcripts.sample import Step, ToolCall, Turn


class Part(NamedTuple):
    """A marker's name, what follows the name on its line, and the text below."""

    name: str
    rest: str
    text: str
    line: int
    marker: re.Match[str]


def find_parts(marker: re.Pattern[str], text: str, line: int = 1) -> Iterator[Part]:
    """Each match of `marker`, whose last group is the part's name, with the text under it."""
    found = list(marker.finditer(text))
    counted = 0
    for this, end in zip(found, [*(each.start() for each in found[1:]), len(text)], strict=False):
        name = this.lastgroup or ""
        line, counted = line + text.count("\n", counted, this.start()), this.start()
        yield Part(name, text[this.end(name) : this.end()], text[this.end() : end], line, this)


def unread(parts: Sequence[Part]) -> tuple[str, ...]:
    names = dict.fromkeys(part.marker["OTHER"] for part in parts if part.name == "OTHER")
    return tuple(f"its section {name} was not read" for name in names)


@dataclass
class _Step:
    reasoning: str = ""
    content: str | None = None
    calls: list[ToolCall] = field(default_factory=list)
    waiting: deque[int] = field(default_factory=deque)  # the calls that have no result yet


def turns_of(parts: Sequence[Part], path: Path) -> tuple[Turn, ...]:
    """The turns in parts whose `rest` is the question's time or the tool's name."""
    turns: list[tuple[Turn, list[_Step]]] = []
    for part in parts:
        if part.name == "USER":
            with located(path, part.line):
                turns.append((Turn(part.text, parse_time(part.rest) if part.rest else None), []))
        elif part.name not in ("SYSTEM", "OTHER"):
            if not turns:
                problem = "this part has no question; put a === USER part above it."
                raise InputError(problem, path, part.line)
            _add(turns[-1][1], part)
    return tuple(
        replace(
            turn, steps=tuple(Step(s.reasoning, s.content or "", tuple(s.calls)) for s in steps)
        )
        for turn, steps in turns
    )


def _add(steps: list[_Step], part: Part) -> None:
    step = steps[-1] if steps else None
    if part.name in ("RESULT", "UNANSWERED"):
        if not (step and step.waiting):  # A person may have saved the result alone.
            _add(steps, part._replace(name="CALL", text="{}"))
        step = steps[-1]
        nearest = list(islice(step.waiting, 100))
        index = next((n for n in nearest if step.calls[n].name == part.rest), nearest[0])
        step.waiting.remove(index)
        if part.name == "RESULT":
            step.calls[index] = replace(step.calls[index], result=part.text)
        return
    answered = step and len(step.waiting) < len(step.calls)
    spoken = step and (step.content is not None or step.calls)
    if step is None or {"CALL": answered, "ASSISTANT": spoken}.get(part.name, True):
        steps.append(step := _Step())
    if part.name == "THINKING":
        step.reasoning = part.text
    elif part.name == "ASSISTANT":
        step.content = part.text
    else:
        step.waiting.append(len(step.calls))
        step.calls.append(ToolCall(part.rest, part.text))

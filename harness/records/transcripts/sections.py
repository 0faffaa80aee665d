"""The marked sections of a transcript, and the turns that they make."""

import re
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from harness.errors import InputError, located
from harness.records.times import parse_time
from harness.records.transcripts.sample import Source, Step, ToolCall, Turn

NO_QUESTION = "this part has no question; put a === USER part above it."

# A result is matched by name among this many waiting calls, so that a huge file stays quick.
_NEAREST_CALLS = 100


class Section(NamedTuple):
    """A marker's line, and the text from there to the next marker.

    Attributes:
        kind: The marker pattern's group that matched, such as USER, CALL or OTHER.
        heading: What follows the marker's name on its line: a time, an id or a tool's name.
        text: What stands below the marker.
        line: The marker's line in the file.
        marker: The match of the marker's line.
        gap: What parts that line from the text below: a line end, or a blank line too.
    """

    kind: str
    heading: str
    text: str
    line: int
    marker: re.Match[str]
    gap: str


def sections_at(markers: Iterable[re.Match[str]], text: str, line: int = 1) -> list[Section]:
    """Cut a text that starts on `line` at these markers. Each one's last group is its kind."""
    found = list(markers)
    ends = [marker.start() for marker in found[1:]] + [len(text)]
    sections = []
    counted_to = 0
    for marker, end in zip(found, ends, strict=False):
        kind = marker.lastgroup or ""
        line += text.count("\n", counted_to, marker.start())
        counted_to = marker.start()
        heading = text[marker.end(kind) : marker.end()]
        below = text[marker.end() : end]
        gap = "\n\n" if below.startswith("\n\n") else "\n"
        sections.append(Section(kind, heading, below, line, marker, gap))
    return sections


def unread_flags(sections: Sequence[Section]) -> tuple[str, ...]:
    """A flag for each section whose name is not known."""
    markers = (section.marker for section in sections if section.kind == "OTHER")
    names = dict.fromkeys(marker[marker.lastgroup or 0] for marker in markers)
    return tuple(f"its section {name} was not read" for name in names)


def build_turns(sections: Sequence[Section], path: Path) -> tuple[Turn, ...]:
    """The turns in sections whose headings hold just the question's time or a name."""
    turns: list[_OpenTurn] = []
    for section in sections:
        if section.kind in ("SYSTEM", "OTHER"):
            continue
        if section.kind == "USER":
            with located(path, section.line):
                asked_at = parse_time(section.heading) if section.heading else None
            turns.append(_OpenTurn(Turn(section.text, asked_at)))
        elif not turns:
            raise InputError(NO_QUESTION, path, section.line)
        elif section.kind == "SOURCE":
            number = section.marker["number"]
            source = Source(section.heading, section.text or None, int(number) if number else None)
            turns[-1].sources.append(source)
        elif section.kind == "THINKING":
            turns[-1].add_thinking(section.text)
        elif section.kind == "ASSISTANT":
            turns[-1].add_content(section.text)
        elif section.kind == "CALL":
            turns[-1].add_call(section.heading, section.text)
        elif section.kind == "RESULT":
            turns[-1].add_result(section.heading, section.text)
        else:
            turns[-1].add_result(section.heading, None)
    return tuple(turn.finished() for turn in turns)


@dataclass
class _OpenStep:
    reasoning: str = ""
    content: str | None = None
    calls: list[ToolCall] = field(default_factory=list)
    waiting: deque[int] = field(default_factory=deque)  # the calls that have no result yet


class _OpenTurn:
    """A turn as it is read. A step runs in the order: thinking, content, calls, results."""

    def __init__(self, question: Turn) -> None:
        self.sources: list[Source] = []
        self._question = question
        self._steps: list[_OpenStep] = []

    def add_thinking(self, text: str) -> None:
        self._steps.append(_OpenStep(reasoning=text))

    def add_content(self, text: str) -> None:
        if not self._steps or self._steps[-1].content is not None or self._steps[-1].calls:
            self._steps.append(_OpenStep())
        self._steps[-1].content = text

    def add_call(self, name: str, arguments: str) -> None:
        # A call that follows a result was made on seeing it, so it belongs to a new step.
        if not self._steps or len(self._steps[-1].waiting) < len(self._steps[-1].calls):
            self._steps.append(_OpenStep())
        step = self._steps[-1]
        step.waiting.append(len(step.calls))
        step.calls.append(ToolCall(name, arguments))

    def add_result(self, name: str, result: str | None) -> None:
        """Answer the first waiting call of that name, or else the first of any name."""
        if not self._steps or not self._steps[-1].waiting:
            self.add_call(name, "{}")  # A person may have saved the result alone.
        step = self._steps[-1]
        nearest = islice(step.waiting, _NEAREST_CALLS)
        index = next((n for n in nearest if step.calls[n].name == name), step.waiting[0])
        step.waiting.remove(index)
        step.calls[index] = replace(step.calls[index], result=result)

    def finished(self) -> Turn:
        steps = (Step(s.reasoning, s.content or "", tuple(s.calls)) for s in self._steps)
        return replace(self._question, steps=tuple(steps), sources=tuple(self.sources))

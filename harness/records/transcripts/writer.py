"""A set-up and a sample as the text of result.txt."""

import re
from collections.abc import Iterator

from harness.records.json_text import UNPRINTABLE, quoted
from harness.records.times import stamp
from harness.records.transcripts.keys import (
    SAMPLE_KEYS,
    SETUP_KEYS,
    format_key,
    implies_example,
    implies_sources,
    inherited_keys,
)
from harness.records.transcripts.sample import Sample, Setup, Step, Turn

# A line that begins like a marker, a git conflict or an escaped line, or has a control character.
_MISREADABLE = re.compile(rf'^(?:[ \t]*+===|<{{7}}|>{{7}}|\|{{7}}|\\")|[{UNPRINTABLE}]', re.M)
_PLAIN_NAME = re.compile(r"\w[\w./-]*")
_BLANK_SAMPLE = Sample("", ())


def format_setup(setup: Setup) -> str:
    """The SETUP section, with the keys that have a value."""
    blank = Setup(example=implies_example(setup.note))
    lines = ["=== SETUP"]
    for key in SETUP_KEYS:
        value = getattr(setup, key)
        if value != getattr(blank, key):
            lines.append(format_key(key, value))
    return "\n".join(lines) + "\n"


def format_sample(sample: Sample, setup: Setup) -> str:
    """A blank line, and then a sample from its SAMPLE marker to its END."""
    inherited = inherited_keys(setup) | {"shows_sources": implies_sources(setup, sample.tools)}
    lines = ["", f"=== SAMPLE {_name(sample.id)}"]
    for key in SAMPLE_KEYS:
        value = getattr(sample, key)
        if value != inherited.get(key, getattr(_BLANK_SAMPLE, key)):
            lines.append(format_key(key, value))
    if sample.system is not None:
        lines.append(_section("SYSTEM", sample.system))
    for turn in sample.turns:
        lines += _turn_sections(turn)
    lines.append("=== END")
    return "\n".join(lines) + "\n"


def _turn_sections(turn: Turn) -> Iterator[str]:
    yield _section(f"USER {stamp(turn.asked_at)}" if turn.asked_at else "USER", turn.user)
    for source in turn.sources:
        yield _section(f"SOURCE {source.marker}{_name(source.name)}", source.text or "")
    previous: Step | None = None
    for step in turn.steps:
        if step.reasoning:
            yield _section("THINKING", step.reasoning)
        # Without a marker of its own, a bare call would join the step before it.
        would_join = previous and not previous.tool_calls and not step.reasoning
        if step.content or not step.tool_calls or would_join:
            yield _section("ASSISTANT", step.content)
        for call in step.tool_calls:
            yield _section(f"TOOL CALL {_name(call.name)}", call.arguments)
        for call in step.tool_calls:
            kind = "UNANSWERED" if call.result is None else "RESULT"
            yield _section(f"TOOL {kind} {_name(call.name)}", call.result or "")
        previous = step


def _section(marker: str, text: str) -> str:
    return f"=== {marker}\n{_escape(text)}" if text else f"=== {marker}"


def _escape(text: str) -> str:
    """A line that could be misread is written as a backslash and a JSON string."""
    if not _MISREADABLE.search(text) and text == text.strip("\n"):
        return text
    lines = text.split("\n")
    for number, line in enumerate(lines):
        blank_edge = not line and number in (0, len(lines) - 1)  # The reader trims those.
        if blank_edge or _MISREADABLE.search(line):
            lines[number] = "\\" + quoted(line)
    return "\n".join(lines)


def _name(text: str) -> str:
    return text if _PLAIN_NAME.fullmatch(text) else quoted(text)

"""Writing result.txt, a whole sample at a time."""

import os
import re
import time
from dataclasses import asdict
from datetime import datetime
from io import FileIO
from pathlib import Path
from typing import Any, Self

from harness.records.files import cannot_write, read_text, write_text
from harness.records.json_values import UNPRINTABLE, quoted
from harness.records.times import stamp
from harness.records.transcripts.reader import (
    HEADER,
    SAMPLE_KEYS,
    VERSION,
    implies_example,
    parse_transcript,
)
from harness.records.transcripts.sample import Sample, Setup, Step

_TROUBLE = re.compile(rf'^(?:[ \t]*+===|<{{7}}|>{{7}}|\|{{7}}|\\")|[{UNPRINTABLE}]', re.M)
_PLAIN_NAME = re.compile(r"\w[\w./-]*")
_BLANK = Sample("", ())


def _escape(text: str) -> str:
    """A line that could be misread is written as a backslash and a JSON string."""
    if not (_TROUBLE.search(text) or text[:1] == "\n" or text[-1:] == "\n"):
        return text
    lines = text.split("\n")
    edges = (0, len(lines) - 1)
    return "\n".join(
        "\\" + quoted(line) if _TROUBLE.search(line) or (n in edges and not line) else line
        for n, line in enumerate(lines)
    )


def _name(text: str) -> str:
    return text if _PLAIN_NAME.fullmatch(text) else quoted(text)


def _key(key: str, value: Any) -> str:
    value = stamp(value) if isinstance(value, datetime) else value
    plain = isinstance(value, str) and value.isprintable() and value == value.strip()
    if plain and value not in ("", "null") and not value.startswith('"'):
        return f"{key}: {value}"
    return f"{key}: {quoted(value)}"


def format_setup(setup: Setup) -> str:
    blank = asdict(Setup(example=implies_example(setup.note)))
    lines = [_key(key, value) for key, value in asdict(setup).items() if value != blank[key]]
    return "\n".join(["=== SETUP", *lines, ""])


def format_sample(sample: Sample, setup: Setup) -> str:
    inherited = {"timezone": setup.timezone or None, "tools": setup.tools}
    lines = [f"\n=== SAMPLE {_name(sample.id)}"]
    for key in SAMPLE_KEYS:
        if (value := getattr(sample, key)) != inherited.get(key, getattr(_BLANK, key)):
            lines.append(_key(key, value))

    def part(marker: str, text: str) -> None:
        lines.append(f"=== {marker}\n{_escape(text)}" if text else f"=== {marker}")

    if sample.system is not None:
        part("SYSTEM", sample.system)
    for turn in sample.turns:
        part(f"USER {stamp(turn.asked_at)}" if turn.asked_at else "USER", turn.user)
        previous: Step | None = None
        for step in turn.steps:
            if step.reasoning:
                part("THINKING", step.reasoning)
            # Without a marker of its own, a bare call would join the step before it.
            joins = previous and not previous.tool_calls and not step.reasoning
            if step.content or not step.tool_calls or joins:
                part("ASSISTANT", step.content)
            for call in step.tool_calls:
                part(f"TOOL CALL {_name(call.name)}", call.arguments)
            for call in step.tool_calls:
                kind = "UNANSWERED" if call.result is None else "RESULT"
                part(f"TOOL {kind} {_name(call.name)}", call.result or "")
            previous = step
    return "\n".join([*lines, "=== END\n"])


class Recorder:
    """Appends samples to a result.txt, which is made with the first. Hold the round's lock."""

    def __init__(self, path: Path, setup: Setup) -> None:
        self._path = path
        self._setup = setup
        self._file: FileIO | None = None
        self._synced = time.monotonic()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._file:
            try:
                with self._file:
                    os.fsync(self._file.fileno())
            except OSError as error:
                raise cannot_write(self._path, error) from error

    def add(self, sample: Sample) -> None:
        text = format_sample(sample, self._setup)
        try:
            if self._file is None:
                write_text(self._path, self._opening() + text)
                self._file = FileIO(self._path, "a")
            else:
                self._append(self._file, text.encode())
        except OSError as error:
            raise cannot_write(self._path, error) from error

    def _opening(self) -> str:
        """What the file holds, less a torn tail, and then the set-up if that is new."""
        text = read_text(self._path) if self._path.exists() else ""
        stored = parse_transcript(text, self._path)
        if stored.cut_short:  # It could be a sample whose end a person deleted.
            aside = self._path.with_name("result.torn.txt")
            write_text(aside, (read_text(aside) + "\n" if aside.exists() else "") + stored.torn)
        text = text.removesuffix(stored.torn).rstrip("\n")
        text += "\n" if text else ""
        if stored.setups[-1:] == (self._setup,):
            return text
        header = "" if stored.setups else f"{HEADER} {VERSION}\n"
        return text + ("\n" if text else "") + header + format_setup(self._setup)

    def _append(self, file: FileIO, data: bytes) -> None:
        size = file.seek(0, os.SEEK_END)
        try:
            while data:
                data = data[file.write(data) :]
        except BaseException:
            file.truncate(size)
            raise
        # A killed process loses nothing that it wrote. A power cut may lose the last second.
        if time.monotonic() - self._synced > 1:
            os.fsync(file.fileno())
            self._synced = time.monotonic()

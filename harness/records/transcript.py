"""Reading result.txt: exactly where the harness wrote it, generously where a person did."""

import json
import re
from collections import Counter
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from harness.errors import InputError
from harness.records.files import check_version, line_at, read_text
from harness.records.sample import Sample, Setup, Step, ToolCall, Turn, content_id
from harness.records.times import parse_time, zone

VERSION = 1

_NAMES = {
    "USER": "user|human",
    "ASSISTANT": "assistant|answer",
    "SAMPLE": "sample",
    "END": "end",
    "SYSTEM": "system(?: prompt)?",
    "CALL": "tool[ _-]?call",
    "UNANSWERED": "tool unanswered",
    "RESULT": "tool[ _-]?(?:result|response|output)|tool",
    "THINKING": "thinking|reasoning|think",
    "SETUP": "setup",
    "ROUNDBOOK": "roundbook result",
    "OTHER": "(?-i:[A-Z]{3,})",
}
_ANY_NAME = "|".join(f"(?P<{name}>{source})" for name, source in _NAMES.items())
_MARKER = re.compile(rf"^[ \t]*+={{3,}}+[ \t\xa0]*+(?:{_ANY_NAME})(?![^\W\d])[^\n]*+", re.I | re.M)
# Open WebUI's plain-text export.
_HEADING = re.compile(r"^### (?:(?P<USER>USER)|(?P<ASSISTANT>ASSISTANT))[ \t]*$", re.M)
_ESCAPED = re.compile(r'^\\(".*")[ \t]*$', re.M)

_TEXT, _WHOLE, _REAL = (str, type(None)), (int, type(None)), (int, float, type(None))
SAMPLE_KEYS: dict[str, tuple[type, ...]] = {
    "model": _TEXT,
    "recorded_at": _TEXT,
    "seconds": _REAL,
    "prompt_tokens": _WHOLE,
    "completion_tokens": _WHOLE,
    "finish_reason": _TEXT,
    "timezone": _TEXT,
    "tools": (list, type(None)),
    "shows_calls": (bool,),
    "flags": (list,),
    "error": _TEXT,
    "replaces": _TEXT,
}
_SETUP_KEYS: dict[str, tuple[type, ...]] = {
    **{item.name: (str,) for item in fields(Setup)},
    **dict.fromkeys(("at", "fail_tools", "cards"), (list,)),
    "sampler": (dict,),
    "system": _TEXT,
    "tools": (list, type(None)),
    "samples": (int,),
}


@dataclass(frozen=True)
class Transcript:
    """One card's samples in one round. `torn` is the tail of a write that was cut short."""

    samples: tuple[Sample, ...] = ()  # without failed samples that a retry has replaced
    setups: tuple[Setup, ...] = ()
    torn: str = ""

    @property
    def setup(self) -> Setup:
        """The set-up of the latest run, or failing that of the latest import."""
        runs = [setup for setup in self.setups if setup.backend != "import"]
        return (runs or self.setups or [Setup()])[-1]


def read_transcript(path: Path) -> Transcript:
    return parse_transcript(read_text(path), path)


def parse_transcript(text: str, path: Path) -> Transcript:
    markers = list(_MARKER.finditer(text)) or list(_HEADING.finditer(text))
    if not markers and text.strip():
        raise InputError("no transcript found; start each part with a line like === USER.", path, 1)
    reader = _Reader()
    ends = [marker.start() for marker in markers[1:]] + [len(text)]
    torn_at = _torn_at(markers, len(text))
    for marker, end in zip(markers, ends, strict=False):
        if marker.start() >= torn_at:
            break
        name = marker.lastgroup or ""
        rest = text[marker.end(name) : marker.end()].strip("=: \t\xa0")
        if name == "ROUNDBOOK":
            check_version("result", rest, VERSION, path, line_at(text, marker.start()))
        try:
            reader.take(name, marker[name], rest, text[marker.end() : min(end, torn_at)])
        except InputError as error:
            raise InputError(str(error), path, line_at(text, marker.start())) from None
    reader.close()
    if repeated := [name for name, n in Counter(s.id for s in reader.samples).items() if n > 1]:
        second = [m for m in markers if m.lastgroup == "SAMPLE" and repeated[0] in m[0]][-1:]
        line = line_at(text, second[0].start()) if second else None
        raise InputError(f"two samples have the id {repeated[0]}; remove one.", path, line)
    failed = {sample.id for sample in reader.samples if sample.error}
    replaced = failed & {sample.replaces for sample in reader.samples}
    samples = tuple(sample for sample in reader.samples if sample.id not in replaced)
    return Transcript(samples, tuple(reader.setups), text[torn_at:])


def _torn_at(markers: list[re.Match[str]], length: int) -> int:
    """Where a last sample that has no end begins, in a file that the harness wrote."""
    if not any(marker.lastgroup == "ROUNDBOOK" for marker in markers):
        return length
    for marker in reversed(markers):
        if marker.lastgroup == "SAMPLE":
            return marker.start()
        if marker.lastgroup == "END":
            tail = marker.string[marker.end() :]
            cut = tail.strip("\n\0")
            return length - len(tail.lstrip("\n")) if "=== SAMPLE".startswith(cut) else length
    return length


@dataclass
class _StepDraft:
    reasoning: str | None = None
    content: str | None = None
    calls: list[ToolCall] = field(default_factory=list)
    answered: set[int] = field(default_factory=set)


@dataclass
class _Draft:
    id: str | None = None  # None for a sample that a person saved
    keys: dict[str, Any] = field(default_factory=dict)
    turns: list[tuple[Turn, list[_StepDraft]]] = field(default_factory=list)


class _Reader:
    """Takes a file's parts in order, and gathers its samples."""

    def __init__(self) -> None:
        self.samples: list[Sample] = []
        self.setups: list[Setup] = []
        self._draft = _Draft()
        self._ours = False
        self._seen: Counter[str] = Counter()

    def take(self, name: str, spelling: str, rest: str, body: str) -> None:
        framed = self._draft.id is not None
        if framed and name in ("SAMPLE", "SETUP", "ROUNDBOOK"):
            raise InputError("the sample above has no end; add === END, or remove that sample.")
        if name in ("SAMPLE", "SETUP", "ROUNDBOOK", "END"):
            self.close()
            if name == "ROUNDBOOK":
                self._ours = True
            elif name == "SETUP" and self._ours:
                self.setups.append(Setup(**_keys(body, _SETUP_KEYS)))
            elif name == "SAMPLE" and self._ours:
                self._draft = _Draft(_word(rest), _keys(body, SAMPLE_KEYS))
        elif name == "OTHER":
            flags = self._draft.keys.get("flags", ())
            self._draft.keys["flags"] = (*flags, f"its section {spelling} was not read")
        else:
            self._take_text(name, rest, _unescape(body) if framed else body.strip(), framed)

    def _take_text(self, name: str, rest: str, text: str, framed: bool) -> None:
        turns = self._draft.turns
        if (
            not framed
            and turns
            and (name == "SYSTEM" or (name == "USER" and text == turns[0][0].user))
        ):
            system = self._draft.keys.get("system")
            self.close()
            self._draft.keys["system"] = system
        if name == "SYSTEM":
            self._draft.keys["system"] = text
        elif name == "USER":
            asked_at = parse_time(rest) if re.search(r"\d.*\d\d", rest) else None
            self._draft.turns.append((Turn(text, asked_at), []))
        elif not turns:
            raise InputError("this part has no question; put a === USER part above it.")
        else:
            _add_to_steps(turns[-1][1], name, _word(rest), text, framed)

    def close(self) -> None:
        draft, self._draft = self._draft, _Draft()
        if not draft.turns:
            if draft.id is not None:
                raise InputError("this sample has no === USER part; add it or remove the sample.")
            return
        turns = tuple(
            Turn(turn.user, turn.asked_at, _finish(steps, draft.id is not None))
            for turn, steps in draft.turns
        )
        if draft.id is not None:
            setup = self.setups[-1] if self.setups else Setup()
            keys = {"timezone": setup.timezone or None, "tools": setup.tools, **draft.keys}
            self.samples.append(Sample(draft.id, turns, **keys))
            return
        sample = Sample("", turns, **draft.keys)
        error = None if turns[-1].steps else "the file holds no reply to the last question"
        name = content_id(sample, self._seen)
        self.samples.append(replace(sample, id=name, shows_calls=bool(sample.calls), error=error))


def _add_to_steps(steps: list[_StepDraft], name: str, tool: str, text: str, framed: bool) -> None:
    step = steps[-1] if steps else None
    if name in ("RESULT", "UNANSWERED"):
        calls = step.calls if step else []
        waiting = [n for n in range(len(calls)) if step and n not in step.answered]
        if not waiting:  # A person may have saved the result alone.
            _add_to_steps(steps, "CALL", tool, "{}", framed)
            step, waiting = steps[-1], [0]
        assert step
        index = next((n for n in waiting if step.calls[n].name == tool), waiting[0])
        step.answered.add(index)
        if name == "RESULT":
            step.calls[index] = replace(step.calls[index], result=text)
        return
    spoken = step is not None and (step.content is not None or bool(step.calls))
    full = {"CALL": step and step.answered, "ASSISTANT": spoken}.get(name, True)
    if step is None or full:
        steps.append(step := _StepDraft())
    if name == "THINKING":
        step.reasoning = text
    elif name == "ASSISTANT":
        step.content = text
    else:
        step.calls.append(ToolCall(tool, text if framed else text or "{}"))


def _finish(drafts: list[_StepDraft], framed: bool) -> tuple[Step, ...]:
    steps = [Step(d.reasoning or "", d.content or "", tuple(d.calls)) for d in drafts]
    last_is_thinking = len(drafts) > 1 and drafts[-1].content is None and not drafts[-1].calls
    if not framed and last_is_thinking and not (steps[-2].reasoning or steps[-2].tool_calls):
        return (*steps[:-2], Step(steps[-1].reasoning, steps[-2].content))  # pasted below
    return tuple(steps)


def _unescape(body: str) -> str:
    text = body.strip("\n")
    return _ESCAPED.sub(lambda line: _word(line[1]), text) if '\\"' in text else text


def _word(text: str) -> str:
    """A name as written, or as quoted in JSON."""
    try:
        return str(json.loads(text)) if text.startswith('"') else text.strip("`[]() ")
    except ValueError:
        return text


def _keys(body: str, types: dict[str, tuple[type, ...]]) -> dict[str, Any]:
    """`key: value` lines. A value is JSON, except that plain text needs no quotes."""
    found: dict[str, Any] = {}
    for line in filter(str.strip, body.split("\n")):
        key, _, raw = line.partition(":")
        key, raw = key.strip().lower(), raw.strip()
        if key not in types:
            continue
        try:
            plain = str in types[key] and not raw.startswith('"') and raw != "null"
            value = raw if plain else json.loads(raw)
        except (ValueError, RecursionError):
            value = ...
        texts = value if isinstance(value, list) else []
        if not isinstance(value, types[key]) or not all(isinstance(x, str) for x in texts):
            raise InputError(f"the {key} below this line cannot be read; restore its value.")
        found[key] = tuple(value) if isinstance(value, list) else value
    if found.get("timezone"):
        found["timezone"] = zone(found["timezone"]).key
    if found.get("recorded_at"):
        found["recorded_at"] = parse_time(found["recorded_at"])
    return found

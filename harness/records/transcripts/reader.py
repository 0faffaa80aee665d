"""Reading result.txt: the samples that the harness framed, and any that a person added."""

import json
import re
from collections import Counter
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from harness.errors import InputError, located
from harness.records.files import check_version, read_text
from harness.records.times import parse_time, zone
from harness.records.transcripts.hand_saved import read_hand_saved
from harness.records.transcripts.parts import Part, find_parts, turns_of, unread
from harness.records.transcripts.sample import Sample, Setup

VERSION = 1
HEADER = "=== ROUNDBOOK result"

_MARKER = re.compile(
    r"""^[ \t]*+={3,}+[ \t\xa0]*+
    (?: (?P<USER>user) | (?P<ASSISTANT>assistant) | (?P<SAMPLE>sample) | (?P<END>end)
      | (?P<SYSTEM>system) | (?P<CALL>tool\ call) | (?P<RESULT>tool\ result)
      | (?P<UNANSWERED>tool\ unanswered) | (?P<THINKING>thinking) | (?P<SETUP>setup)
      | (?P<ROUNDBOOK>roundbook\ result) | (?P<OTHER>(?-i:[A-Z]{3,}))
    ) (?![^\W\d])[^\n]*+""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_FRAMES = ("ROUNDBOOK", "SETUP", "SAMPLE")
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
    "chosen": (dict, type(None)),
}
_SETUP_KEYS: dict[str, tuple[type, ...]] = {
    **{item.name: (str,) for item in fields(Setup)},
    **dict.fromkeys(("at", "fail_tools", "cards"), (list,)),
    "sampler": (dict,),
    "system": _TEXT,
    "tools": (list, type(None)),
    "samples": (int,),
    "example": (bool,),
    "varied": (dict,),
    "variants": (dict,),
}


def implies_example(note: str) -> bool:
    """Whether a set-up with no `example` key is an example. Released files say so in the note."""
    return note.startswith("Example")


@dataclass(frozen=True)
class Transcript:
    """One card's samples in one round. `torn` is the tail of a write that was cut short."""

    samples: tuple[Sample, ...] = ()  # without failed samples that a retry has replaced
    setups: tuple[Setup, ...] = ()
    torn: str = ""

    @property
    def cut_short(self) -> bool:
        """Whether the torn tail holds any text. A power cut may leave only NUL bytes."""
        return bool(self.torn.strip("\0\n"))

    @property
    def setup(self) -> Setup:
        """The set-up of the latest run, or failing that of the latest import."""
        runs = [setup for setup in self.setups if setup.backend != "import"]
        return (runs or self.setups or [Setup()])[-1]


def read_transcript(path: Path) -> Transcript:
    return parse_transcript(read_text(path), path)


def parse_transcript(text: str, path: Path) -> Transcript:
    parts = list(find_parts(_MARKER, text))
    headers = [part for part in parts if part.name == "ROUNDBOOK"]
    for part in headers:
        if part.text or _rest(part):
            check_version("result", _rest(part), VERSION, path, part.line)
    if not headers:
        saved = read_hand_saved(text, path, 1, Counter())
        if not saved and not HEADER.startswith(text.strip("\0\n\t ")):
            problem = "no transcript found; start each part with a line like === USER."
            raise InputError(problem, path, 1)
        return Transcript(tuple(saved), torn="" if saved else text)
    torn_at = _torn_at(parts[parts.index(headers[0]) :], text)
    samples, setups = _read(text[:torn_at], [p for p in parts if p.marker.start() < torn_at], path)
    failed = {sample.id for sample in samples if sample.error}
    replaced = failed & {sample.replaces for sample in samples}
    kept = tuple(sample for sample in samples if sample.id not in replaced)
    return Transcript(kept, tuple(setups), text[torn_at:])


def _torn_at(parts: list[Part], text: str) -> int:
    """Where the harness began a write that has no end. `parts` start at its header."""
    last = max((n for n, part in enumerate(parts) if part.name == "END"), default=-1)
    for part in parts[last + 1 :]:
        if part.name in _FRAMES:
            return part.marker.start()
    tail = text[parts[last].marker.end() :].lstrip("\n")
    cut = any(marker.startswith(tail.strip("\n\0")) for marker in ("=== SAMPLE", "=== SETUP"))
    return len(text) - len(tail) * cut


def _read(text: str, parts: list[Part], path: Path) -> tuple[list[Sample], list[Setup]]:
    """The samples that the harness framed, and any that a person saved around them."""
    samples: list[Sample] = []
    setups: list[Setup] = []
    seen: Counter[str] = Counter()
    ids: set[str] = set()
    frame: list[Part] = []
    ours = False
    start, line = 0, 1  # of the text that no frame holds
    for part in parts:
        ours = ours or part.name == "ROUNDBOOK"
        if ours and part.name in _FRAMES:
            if frame:
                problem = "the sample above has no end; add === END, or remove that sample."
                raise InputError(problem, path, part.line)
            samples += read_hand_saved(text[start : part.marker.start()], path, line, seen)
            start, line = part.marker.end() + len(part.text), part.line + part.text.count("\n")
            if part.name == "SETUP":
                with located(path, part.line):
                    keys = _keys(part.text, _SETUP_KEYS)
                keys.setdefault("example", implies_example(keys.get("note", "")))
                setups.append(Setup(**keys))
            frame = [part] if part.name == "SAMPLE" else []
        elif frame and part.name == "END":
            samples.append(sample := _sample(frame, setups[-1] if setups else Setup(), path))
            if sample.id in ids:
                problem = f"two samples have the id {sample.id}; remove one."
                raise InputError(problem, path, frame[0].line)
            ids.add(sample.id)
            frame, start, line = [], part.marker.end(), part.line
        elif frame:
            frame.append(part)
    return samples + read_hand_saved(text[start:], path, line, seen), setups


def _sample(frame: list[Part], setup: Setup, path: Path) -> Sample:
    head = frame[0]
    parts = [Part(p.name, _word(_rest(p)), _unescape(p.text), p.line, p.marker) for p in frame[1:]]
    with located(path, head.line):
        keys = _keys(head.text, SAMPLE_KEYS)
        if not (turns := turns_of(parts, path)):
            raise InputError("this sample has no === USER part; add it or remove the sample.")
    keys = {"timezone": setup.timezone or None, "tools": setup.tools, **keys}
    keys["system"] = next((part.text for part in parts if part.name == "SYSTEM"), None)
    keys["flags"] = keys.get("flags", ()) + unread(parts)
    return Sample(_word(_rest(head)), turns, **keys)


def _rest(part: Part) -> str:
    return part.rest.strip("=: \t\xa0")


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

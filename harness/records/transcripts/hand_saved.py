"""Transcripts that a person, or a script of theirs, saved: many spellings of the same parts."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from harness.errors import InputError
from harness.records.json_values import as_text
from harness.records.transcripts.openwebui_message import read_reply
from harness.records.transcripts.parts import Part, find_parts, turns_of, unread
from harness.records.transcripts.sample import Sample, Step, ToolCall, content_id

_NAMES = {
    "THINKING": r"(?:assistant[ (:-]{1,3})?(?:thinking|reasoning|think|thoughts?)\)?",
    "CALL": r"(?:assistant[ (:-]{1,3})?(?:tool|function)[ _-]?(?:calls?|use)\)?|call",
    "RESULT": r"(?:tool|function)[ _-]?(?:result|response|output)s?|tool|result",
    "USER": r"user|human|(?-i:PROMPT)",
    "ASSISTANT": r"assistant|(?:final )?(?:answer|response|reply)|model|content",
    "SYSTEM": r"system(?:[ _]prompt| message)?",
    "END": r"end(?! (?:of )?(?:think|reason|tool))|sample|(?:run|attempt)(?= #?\d)",
}
_ANY = "|".join(f"(?P<{name}>{source})" for name, source in _NAMES.items())
_STAMP = r"\[?\d{4}-\d\d-\d\d[T ][\d:.+-]++ ?(?:Z|UTC)?\]?"
_INNER = r"(?:-{3,}+[ \t]*+|\[)"
_HAS_INNER = re.compile(rf"(?im)^[ \t]*+{_INNER}(?:think|reasoning|tool[ _-]?(?:call|result))")
_RULE = re.compile(r"\A[-=_]{3,}+[ \t]*+$|^[-=_]{3,}+\Z", re.M)
_TIME_ROW = re.compile(rf"(?i)(?:(?:time|timestamp|date): *+)?({_STAMP})[ \t]*+\n")
_NO_TIME = re.compile(
    r"\b(?i:turn|message) ?\d++|#\d++|\b\w++=(?!\d{4})\S*+|\b\w++="
    r"|\((?!utc|gmt|local)[a-z][^()]*+\)"
)
_TOOL = re.compile(rf"[\s:*\]]*+(?:{_STAMP} *+)?[`(\[]?([^\W\d][\w./-]*+)?[`)\]:]*+(.*)", re.S)
_FENCED = re.compile(r"\A```\w*+\n|\n```\Z")
_CALL_AND_RESULT = re.compile(r"(\(.{0,2000}?\))\s*+(?:->|=>|→)\s*+(.*)", re.S)


def _marker(opening: str, others: str = "(?!)", ending: str = r"(?![^\W\d])") -> re.Pattern[str]:
    names = rf"(?:{_ANY}|(?P<OTHER>{others}))"
    return re.compile(rf"(?im)^[ \t]*+{opening}(?P<before>{_STAMP} *+)?{names}{ending}[^\n]*+")


def _markers(text: str) -> Iterator[re.Pattern[str]]:
    """The ways to mark a part, surest first. Only one is used, as an answer may hold the others."""
    bars = r"={3,}+[ \t\xa0]*+"
    yield _marker(f"(?:{bars}|{_INNER})" if _HAS_INNER.search(text) else bars, "(?-i:[A-Z]{3,})")
    yield _marker(r"#{1,4} ", ending=r"(?=:?[ \t]*+$| [(\[\d])")  # Open WebUI's text export
    yield _marker(r"\**+", ending=r"(?=\**+(?::| [(\[]\d))")


def read_hand_saved(text: str, path: Path, line: int, seen: Counter[str]) -> list[Sample]:
    """The samples in a text that starts on `line`. `seen` tells twins apart across a file."""
    if not text.strip():
        return []
    text = re.sub(r"\x1b\[[\d;]*+m", "", text)  # colours, where a terminal's output was saved
    first: list[Part] = []
    for marker in _markers(text):
        parts = list(find_parts(marker, text, line))
        if any(part.name == "USER" for part in parts):
            break
        first = first or parts
    else:
        if replies := [part for part in first if part.name in ("ASSISTANT", "THINKING")]:
            problem = "this part has no question; put a === USER part above it."
            raise InputError(problem, path, replies[0].line)
        return []
    parts = [tidied for part in parts for tidied in _tidy(part)]
    samples = [_sample(group, path) for group in _conversations(parts)]
    shows_calls = any(sample.calls for sample in samples)
    return [replace(s, id=content_id(s, seen), shows_calls=shows_calls) for s in samples]


def _tidy(part: Part) -> Iterator[Part]:
    """A part as the harness would have written it."""
    text = _RULE.sub("", part.text.strip()).strip()
    rest = part.rest.rstrip("= \t\xa0").removesuffix("---")
    barred = part.marker[0].lstrip().startswith("=")
    if part.name in ("CALL", "RESULT"):
        note = not barred and re.fullmatch(r"[^\]]*+\] .*[^{\[(]", rest)  # The reply goes on below.
        body = "" if note else _FENCED.sub("", text)
        yield from _tool_parts(part._replace(rest=rest, text=body))
        if note and text:
            yield part._replace(name="ASSISTANT", text=text)
        return
    inline = re.match(r"\**+(?: ?([(\[][^()\[\]]*+[)\]]))?\**+[:\]]\**+(.*)", rest)
    if inline and not (barred and text):  # The text starts on the marker's own line.
        rest, text = inline[1] or "", f"{inline[2]}\n{text}".strip()
    if part.name == "USER":
        rest = _NO_TIME.sub(" ", f"{part.marker['before'] or ''} {rest}").strip("=: ")
        if not re.search(r"\d{4}|\d:\d\d", rest):
            row = _TIME_ROW.match(text)
            rest, text = (row[1], text[row.end() :].strip()) if row else ("", text)
    yield part._replace(rest=rest, text=text)


def _tool_parts(part: Part) -> Iterator[Part]:
    """A call or a result, with the tool's name on the marker, below it, or inside JSON."""
    named = _TOOL.fullmatch(part.rest)
    if part.name == "CALL" and named and not named[1] and not named[2].strip():
        named, part = _TOOL.fullmatch(part.text), part._replace(text="")
    assert named
    name, inline = named[1] or "", named[2].strip()
    text = f"{inline}\n{part.text}" if inline.endswith("{") else part.text or inline
    result = None
    if both := _CALL_AND_RESULT.fullmatch(text):
        text, result = both.groups()
    elif part.name == "RESULT":
        yield part._replace(rest=name, text=text)
        return
    text = text[1:-1] if text[:1] + text[-1:] == "()" else text
    call = ToolCall(name, text).parsed_arguments or {}
    if not name and isinstance(call := call.get("function", call), dict) and "name" in call:
        name, text = as_text(call["name"]), as_text(call.get("arguments") or {})
    yield part._replace(name="CALL", rest=name, text=text or "{}")
    if result is not None:
        yield part._replace(name="RESULT", rest=name, text=result)


def _conversations(parts: list[Part]) -> Iterator[list[Part]]:
    """A sample ends at an end marker, at a system prompt, or when its question comes again."""
    system: list[Part] = []
    group: list[Part] = []
    for part in parts:
        repeated = group and part.name == "USER" and part.text == group[0].text
        replied = any(each.name != "USER" for each in group[-1:])
        if group and (repeated or part.name == "END" or (part.name == "SYSTEM" and replied)):
            yield system + group
            group = []
        if group and group[-1].name == "ASSISTANT" and not group[-1].text and part.name != "USER":
            group.pop()  # It only heads the parts under it.
        if part.name == "SYSTEM":
            system = [part]
        elif group or part.name == "USER":  # What stands above a question is a title.
            group.append(part)
    if group:
        yield system + group


def _sample(parts: list[Part], path: Path) -> Sample:
    turns = tuple(replace(turn, steps=_unfolded(turn.steps)) for turn in turns_of(parts, path))
    system = parts[0].text if parts[0].name == "SYSTEM" else None
    error = None if turns[-1].steps else "the file holds no reply to the last question"
    return Sample("", turns, system, flags=unread(parts), error=error)


def _unfolded(steps: tuple[Step, ...]) -> tuple[Step, ...]:
    """Steps with Open WebUI's <details> blocks read, and thinking pasted last put first."""
    if len(steps) > 1 and steps[-1] == Step(steps[-1].reasoning) and not steps[-2].tool_calls:
        thinking = f"{steps[-2].reasoning}\n{steps[-1].reasoning}".strip()
        steps = (*steps[:-2], Step(thinking, steps[-2].content))
    unfolded: list[Step] = []
    for step in steps:
        folded = "<details type=" in step.content and step == Step(content=step.content)
        unfolded += read_reply({"content": step.content}).steps if folded else [step]
    return tuple(unfolded)

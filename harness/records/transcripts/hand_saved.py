"""Transcripts that a person, or a script of theirs, saved: many spellings of the same sections."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from harness.errors import InputError
from harness.records.transcripts.markers import STAMP, find_markers, is_barred, name_of
from harness.records.transcripts.openwebui_message import has_blocks, read_reply
from harness.records.transcripts.sample import Sample, Step, content_id
from harness.records.transcripts.sections import (
    NO_QUESTION,
    Section,
    build_turns,
    sections_at,
    unread_flags,
)
from harness.records.transcripts.tool_notes import as_json_arguments, tool_sections

_TOOL_KINDS = ("CALL", "RESULT", "FAILURE")
_COLOUR = re.compile(r"\x1b\[[\d;]*+m")  # where a terminal's output was saved
_RULE_AT_AN_END = re.compile(r"\A[-=_]{3,}+[ \t]*+$|^[-=_]{3,}+\Z", re.MULTILINE)
# The rest of a line like "**User** (02:30): text": a remark in brackets, a colon, and the text.
_LABEL_END = re.compile(r"\**+(?: ?(?P<remark>[(\[][^()\[\]]*+[)\]]))?\**+[:\]]\**+(?P<text>.*)")
_TIME_ROW = re.compile(rf"(?i)(?:(?:time|timestamp|date): *+)?(?P<time>{STAMP})[ \t]*+\n")
_YEAR_OR_CLOCK = re.compile(r"\d{4}|\d:\d\d")
# What a question's heading may hold beside its time.
_NOT_TIME = re.compile(
    r"""\b(?i:turn|message)\ ?\d++ | \#\d++   # turn 2, #2
    | \b\w++=(?!\d{4})\S*+                    # model=qwen3
    | \b\w++=                                 # the key of time=2026-09-12...
    | \((?!utc|gmt|local)[a-z][^()]*+\)       # (kim)
    """,
    re.VERBOSE,
)


def read_hand_saved(text: str, path: Path, line: int, twins: Counter[str]) -> list[Sample]:
    """The samples in a text.

    Args:
        text: The whole file, or a stretch of it.
        path: The file, for errors.
        line: The line on which the text starts.
        twins: How often each conversation has been met in the file, which keeps their ids apart.
    """
    if not text.strip():
        return []
    text = _COLOUR.sub("", text)
    sections = sections_at(find_markers(text), text, line)
    if not any(section.kind == "USER" for section in sections):
        for section in sections:
            if section.kind in ("ASSISTANT", "THINKING"):
                raise InputError(NO_QUESTION, path, section.line)
        return []
    samples = _samples(sections, path)
    # Stored marks hang on ids, and those were first made without the blank line under a label.
    without_gaps = [section._replace(gap="\n") for section in sections]
    closed_up = samples if without_gaps == sections else _samples(without_gaps, path)
    ids = [content_id(sample, twins) for sample in closed_up]
    if len(ids) != len(samples):  # Two questions differ in nothing but that blank line.
        samples = closed_up
    # "TOOL CALLS: none" shows that calls were looked for, as much as a call does.
    first = next(n for n, section in enumerate(sections) if section.kind == "USER")
    shows_calls = any(sample.calls for sample in samples) or any(
        section.kind == "CALL" for section in sections[first:]
    )
    return [
        _with_json_arguments(replace(sample, id=name, shows_calls=shows_calls))
        for sample, name in zip(samples, ids, strict=True)
    ]


def _samples(sections: list[Section], path: Path) -> list[Sample]:
    return [_sample(group, path) for group in _conversations(_tidied(sections))]


def _tidied(sections: list[Section]) -> list[Section]:
    """The sections as the harness would have written them."""
    tidied: list[Section] = []
    called: set[str] = set()
    for section, following in zip(sections, [*sections[1:], None], strict=True):
        section = section._replace(
            heading=section.heading.rstrip("= \t\xa0").removesuffix("---"),
            text=_RULE_AT_AN_END.sub("", section.text.strip()).strip(),
        )
        ends_turn = following is None or following.kind in ("USER", "END", "SYSTEM", "OTHER")
        section = _by_its_place(section, tidied[-1].kind if tidied else "", ends_turn)
        if section.kind == "OTHER":
            tidied.append(section)
        elif section.kind in _TOOL_KINDS:
            notes = list(tool_sections(section, called))
            called.update(note.heading for note in notes if note.kind == "CALL")
            if notes and notes[-1].kind == "RESULT" and ends_turn:
                notes[-1:] = _result_and_reply(notes[-1])
            tidied += notes
        elif section.kind == "USER":
            tidied.append(_with_its_time(_with_inline_text(section)))
        else:
            tidied.append(_with_inline_text(section))
    return tidied


def _by_its_place(section: Section, previous: str, ends_turn: bool) -> Section:
    """A bare RESULT or ERROR is a tool's only after a call."""
    name = name_of(section.marker).lower()
    if previous == "CALL":
        return section
    if name == "error":
        return section._replace(kind="OTHER")
    is_bare = name == "result" and not section.heading.strip(": *")
    if is_bare and ends_turn and previous != "ASSISTANT":
        return section._replace(kind="ASSISTANT")
    return section


def _with_inline_text(section: Section) -> Section:
    """Move text that starts on the marker's own line to where the rest of it stands."""
    label = _LABEL_END.match(section.heading)
    if not label or (is_barred(section.marker) and section.text):
        return section
    text = f"{label['text']}{section.gap}{section.text}".strip()
    return section._replace(heading=label["remark"] or "", text=text)


def _with_its_time(question: Section) -> Section:
    """The question with only its time as its heading, from the marker or from the line below."""
    written = f"{question.marker['time'] or ''} {question.heading}"
    time = _NOT_TIME.sub(" ", written).strip("=: ")
    if _YEAR_OR_CLOCK.search(time):
        return question._replace(heading=time)
    if row := _TIME_ROW.match(question.text):
        return question._replace(heading=row["time"], text=question.text[row.end() :].strip())
    return question._replace(heading="")


def _result_and_reply(result: Section) -> list[Section]:
    """A turn's last result, and the reply that follows it with no marker, if one can be told."""
    end = -1
    if not is_barred(result.marker):
        end = result.text.find("\n\n")
        first_line = result.text.partition("\n")[0]
        if end < 0 and result.marker[0].rstrip().endswith(first_line):
            end = len(first_line)  # The result stood on its label's line.
    if result.text.startswith(("{", "[")):
        with suppress(ValueError, RecursionError):  # It may only begin with a bracket.
            _, end = json.JSONDecoder().raw_decode(result.text)
    reply = result.text[end:].strip()
    if end < 0 or not reply or reply.startswith(("{", "[")):
        return [result]
    return [result._replace(text=result.text[:end]), result._replace(kind="ASSISTANT", text=reply)]


def _conversations(sections: list[Section]) -> Iterator[list[Section]]:
    """Each sample's sections, after the latest system prompt. Each group opens with a question."""
    system: list[Section] = []
    group: list[Section] = []
    for section in sections:
        if group and _ends(group, section):
            yield system + group
            group = []
        follows_empty_reply = group and group[-1].kind == "ASSISTANT" and not group[-1].text
        if follows_empty_reply and section.kind != "USER":
            group.pop()  # It only heads the sections under it.
        if section.kind == "SYSTEM":
            system = [section]
        elif group or section.kind == "USER":  # What stands above a question is a title.
            group.append(section)
    if group:
        yield system + group


def _ends(group: list[Section], section: Section) -> bool:
    """A sample ends at an end marker, at a system prompt, or when its question comes again."""
    if section.kind == "USER":
        return section.text == group[0].text
    if section.kind == "SYSTEM":
        return group[-1].kind != "USER"  # Some put the system prompt below the question.
    return section.kind == "END"


def _sample(sections: list[Section], path: Path) -> Sample:
    turns = tuple(
        replace(turn, steps=_unfolded(_thinking_first(turn.steps)))
        for turn in build_turns(sections, path)
    )
    system = sections[0].text if sections[0].kind == "SYSTEM" else None
    flags = unread_flags(sections)
    steps = turns[-1].steps
    if not steps:
        error = "the file holds no reply to the last question"
        return Sample("", turns, system, flags=flags, error=error)
    if steps[-1].tool_calls and not steps[-1].content:
        flags += ("the file holds no reply after the last tool call",)
    return Sample("", turns, system, flags=flags)


def _thinking_first(steps: tuple[Step, ...]) -> tuple[Step, ...]:
    """Thinking that was pasted below the answer belongs to that answer."""
    if len(steps) < 2:
        return steps
    *earlier, answer, last = steps
    if last.content or last.tool_calls or answer.tool_calls:
        return steps
    return (*earlier, Step(f"{answer.reasoning}\n{last.reasoning}".strip(), answer.content))


def _unfolded(steps: tuple[Step, ...]) -> tuple[Step, ...]:
    """Steps with Open WebUI's <details> blocks read as the thinking and calls that they hold."""
    unfolded: list[Step] = []
    for step in steps:
        if step.tool_calls or not has_blocks(step.content):
            unfolded.append(step)
            continue
        first, *later = read_reply({"content": step.content}).steps
        reasoning = f"{step.reasoning}\n{first.reasoning}".strip()
        unfolded += [replace(first, reasoning=reasoning), *later]
    return tuple(unfolded)


def _with_json_arguments(sample: Sample) -> Sample:
    """This comes after the id is made, which rests on the arguments as they were written."""
    turns = []
    for turn in sample.turns:
        steps = []
        for step in turn.steps:
            calls = [replace(c, arguments=as_json_arguments(c.arguments)) for c in step.tool_calls]
            steps.append(replace(step, tool_calls=tuple(calls)))
        turns.append(replace(turn, steps=tuple(steps)))
    return replace(sample, turns=tuple(turns))

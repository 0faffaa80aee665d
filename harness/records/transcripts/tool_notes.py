"""Tool calls and their results, as a person notes them in a transcript."""

import ast
import json
import re
from collections.abc import Collection, Iterator
from typing import Any

from harness.records.fences import FENCE
from harness.records.json_text import as_text
from harness.records.transcripts.markers import STAMP, name_of
from harness.records.transcripts.sample import ToolCall
from harness.records.transcripts.sections import Section

_NAME = r"[^\W\d][\w./-]*+"
_ARROW = r"(?:->|=>|→)"
# A marker's heading: any time, number or id, then the tool's name, then anything else.
_HEADING = re.compile(
    rf"""[\s:*\]]*+
    (?: {STAMP} \ *+ )?
    (?: \#?\d{{1,2}} (?: [:.)]\**\ + | \ (?=\w+_) ) )?
    (?: \(?(?:id[=:]\ ?)?call_\w+\)?:?\ + (?=\w) )?
    (?: (?:from|for|of|to)\ (?=\W?\w+_) | name[=:]\ ? )?
    (?: [`(\["]? (?P<name>{_NAME}) [`)\]:*"]*+ )?
    (?P<inline>.*)""",
    re.DOTALL | re.VERBOSE,
)
_NUMBER_ONLY = re.compile(r"\s*#?\d{1,2}\W*")  # as in "TOOL CALL 2"
_NO_CALLS = re.compile(r"(?i)\W*(?:none(?: made)?|no (?:tool )?calls?(?: made)?|n/a|\[\])\W*")
_FAILED = re.compile(r"(?i)\W*(?:status[=: ]+)?(?:error|failed|failure|timed out|timeout)\b")
_FENCE_LINES = re.compile(rf"\A{FENCE}\w*+\n|\n{FENCE}\Z")
# "[tool result] 11": the note is whole on its line, and the reply goes on below.
_WHOLE_NOTE = re.compile(r"[^\]]*+\] .*[^{\[(]")
# A line that begins one of several calls: "- search_web(" or "2. clock {"
_CALL_LINE = re.compile(rf"^(?:[-*] |\d+[.)] )?(?=`?{_NAME}`?(?:\(| \{{))", re.MULTILINE)
# What stands between a call and its result in one section: an arrow, or a row like "Result:".
_RESULT_LEAD = re.compile(
    rf"(?<=[)}}])\s*+{_ARROW}\s*+"
    rf"|^[ \t]*+(?:{_ARROW}|(?:result|output|response|returned|returns):|(?=error:))\s*+",
    re.IGNORECASE | re.MULTILINE,
)
_STRING = re.compile(r""""(?:[^"\\\n]|\\.)*"|(?<![\w"])'(?:[^'\\\n]|\\.)*\'""")
_NAME_ROW = re.compile(r"(?i)\A\s*(?:name|tool|function):\s*")
_ARGUMENTS_ROW = re.compile(r"(?i)\A(?:arguments|args|input|parameters|params)\s*[:=]\s*")
_CLOSERS = {"[": "]", "(": ")"}
_LONGEST_PYTHON = 2000  # characters of arguments that are tried as Python


def tool_sections(section: Section, called: Collection[str]) -> Iterator[Section]:
    """A call's or a result's section, as the harness would have written it.

    It may come to several sections, or to none where it says that no call was made.

    Args:
        section: A CALL, RESULT or FAILURE section.
        called: The names of the tools that were called above it.
    """
    if _NO_CALLS.fullmatch(f"{section.heading} {section.text}") and section.kind == "CALL":
        return
    reply = ""
    if section.marker["style"] in _CLOSERS:
        section, reply = _out_of_brackets(section)
    section = section._replace(text=_FENCE_LINES.sub("", section.text))
    if section.text and _NUMBER_ONLY.fullmatch(section.heading):
        section = section._replace(heading="")

    if section.kind == "CALL" or _holds_its_call(section, called):
        for call in _calls(section):
            yield section._replace(kind="CALL", heading=call.name, text=call.arguments)
            if call.result is not None:
                yield section._replace(kind="RESULT", heading=call.name, text=call.result)
    else:
        for name, result in _results(section, called):
            yield section._replace(kind="RESULT", heading=name, text=result)
    if reply:
        yield section._replace(kind="ASSISTANT", text=reply)


def _out_of_brackets(note: Section) -> tuple[Section, str]:
    """A note like `[tool result: 11]`, and the reply that goes on below it, if there is one."""
    heading = note.heading
    opener = note.marker["style"]
    closer = _CLOSERS[opener]
    closes_at_end = heading.endswith(closer) and heading.count(closer) > heading.count(opener)
    if closes_at_end and not heading.startswith(closer):
        note = note._replace(heading=heading.removesuffix(closer))
        _, inline = _name_and_rest(note.heading)
        is_whole = bool(inline) and not (note.kind == "CALL" and note.text.startswith(("{", "[")))
    else:
        is_whole = bool(_WHOLE_NOTE.fullmatch(heading))
    return (note._replace(text=""), note.text) if is_whole else (note, "")


def as_json_arguments(arguments: str) -> str:
    """Arguments that were noted as Python, like `city="Oslo"` or `{'city': 'Oslo'}`, as JSON."""
    if len(arguments) > _LONGEST_PYTHON or ToolCall("", arguments).parsed_arguments is not None:
        return arguments
    try:
        call = ast.parse(f"tool({arguments})", mode="eval").body
        if not isinstance(call, ast.Call):
            return arguments
        if call.args:
            (value,) = (ast.literal_eval(argument) for argument in call.args)
        else:
            value = {keyword.arg: ast.literal_eval(keyword.value) for keyword in call.keywords}
        return as_text(value) if isinstance(value, dict) else arguments
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        return arguments


def _result_lead(note: str) -> re.Match[str] | None:
    """Where a call ends and its result begins. An arrow in a string is part of an argument."""
    return _RESULT_LEAD.search(_STRING.sub(lambda string: "_" * len(string[0]), note))


def _name_and_rest(heading: str) -> tuple[str, str]:
    found = _HEADING.fullmatch(heading)
    assert found  # Every part of the pattern is optional.
    return found["name"] or "", found["inline"].strip()


def _holds_its_call(section: Section, called: Collection[str]) -> bool:
    """Whether a section like `TOOL search({...})` has the call as well as its result."""
    name, inline = _name_and_rest(section.heading)
    if inline.startswith("(") and _result_lead(inline) and name not in called:
        return True
    if name_of(section.marker).lower() != "tool":
        return False
    body = f"{inline}\n{section.text}".strip()
    has_arguments = inline.startswith(("({", "()")) or re.match(r"\(\w+=", inline)
    has_both = inline.startswith("{") and inline.endswith("}") and section.text
    return bool(has_arguments or has_both or _ARGUMENTS_ROW.match(body))


def _calls(section: Section) -> Iterator[ToolCall]:
    name, inline = _name_and_rest(section.heading)
    if name:
        yield _call(name, inline, section.text, section.gap)
        return
    body = f"{inline}\n{section.text}".strip()
    if records := _json_calls(body):
        yield from records
        return
    for note in filter(str.strip, _CALL_LINE.split(body) if body else []):
        yield _call(*_name_and_rest(_NAME_ROW.sub("", note)), below="")
    if not body:
        yield ToolCall("")


def _call(name: str, inline: str, below: str, gap: str = "\n") -> ToolCall:
    """A call from what follows the tool's name on its line, and from what stands below."""
    is_arguments = inline.startswith(("{", "({", "()")) or bool(re.match(r"\(?\w+=", inline))
    if below and (not is_arguments or inline.startswith(("id=", "(id="))):
        inline = ""  # It is a remark, such as an id or a duration.
    body = _ARGUMENTS_ROW.sub("", f"{inline}{gap}{below}".strip())
    result = None
    if lead := _result_lead(body):
        body, result = body[: lead.start()], body[lead.end() :]
    elif below and inline.endswith((")", "}")) and inline.count("{") == inline.count("}"):
        if not below.startswith("{") or inline != "()":
            body, result = inline, below
        else:
            body = below
    arguments = _FENCE_LINES.sub("", body.strip()).strip("`")
    if arguments.startswith("(") and arguments.endswith(")"):
        arguments = arguments[1:-1]
    return ToolCall(name, arguments or "{}", result)


def _json_calls(body: str) -> list[ToolCall]:
    """Calls noted as JSON objects with a `name`: alone, one a line, or in an array."""
    for text in (body, "[" + ",".join(filter(str.strip, body.split("\n"))) + "]"):
        try:
            value = json.loads(text)
        except (ValueError, RecursionError):
            continue
        calls = [_json_call(record) for record in (value if isinstance(value, list) else [value])]
        return [call for call in calls if call] if all(calls) else []
    return []


def _json_call(record: Any) -> ToolCall | None:
    call = record.get("function", record) if isinstance(record, dict) else None
    if not isinstance(call, dict) or not (call.get("name") or call.get("tool")):
        return None
    given = (call[key] for key in ("arguments", "args", "parameters", "input") if call.get(key))
    arguments: Any = next(given, {})
    result = record.get("result", record.get("output"))
    name = as_text(call.get("name") or call["tool"])
    return ToolCall(name, as_text(arguments), None if result is None else as_text(result))


def _results(section: Section, called: Collection[str]) -> Iterator[tuple[str, str]]:
    """Each tool's name, where it is given, and its result."""
    name, inline = _name_and_rest(section.heading)
    if not name and not inline and (several := _results_by_name(section.text, called)):
        yield from several
        return
    if name and name not in called and _is_first_word(name, inline, section, called):
        name, inline = "", section.heading.lstrip(" \t:*]").rstrip()
    failed = section.kind == "FAILURE"
    if not section.text:
        result = inline
    elif inline.endswith(("{", "[")) or (inline and not _is_heading(section)):
        result = f"{inline}{section.gap}{section.text}"
    else:  # Whatever follows the name is a remark on the result, such as "(failed)".
        failed = failed or bool(_FAILED.match(inline))
        result = section.text
    yield name, f"Error: {result}" if failed and not _FAILED.match(result) else result


def _is_heading(section: Section) -> bool:
    """Whether a marker stands over its text, where a label would stand before it."""
    return section.marker["style"].startswith(("=", "#", "--", ">>>"))


def _is_first_word(word: str, inline: str, section: Section, called: Collection[str]) -> bool:
    """Whether the word after a result's marker begins the result, and is not the tool's name."""
    if _FAILED.match(word):
        return True
    return bool(called) and "_" not in word and bool(inline or not section.text)


def _results_by_name(text: str, called: Collection[str]) -> list[tuple[str, str]]:
    """The results in a section where each begins with its tool's name, as in "clock: 11"."""
    names = "|".join(re.escape(name) for name in called if name) or "(?!)"
    lead = re.compile(rf"^(?:[-*] |\d+[.)] )?`?({names})`?(?::| {_ARROW})\s*", re.MULTILINE)
    before, *pieces = lead.split(text)
    if before:
        return []
    return [(name, result.strip()) for name, result in zip(pieces[::2], pieces[1::2], strict=True)]

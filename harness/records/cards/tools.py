"""The Tools section of a card: the tools that it names, and those that it defines."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from harness.errors import InputError, located
from harness.records.cards.labels import CardRow, closes_fence, fence_opened_by
from harness.records.cards.tool_arguments import checked_schema, short_schema

# A tool's heading: "### maps.route(start, end)". The brackets may be left out.
_HEADING = re.compile(r"#+ +`?(?P<name>[A-Za-z_][\w.-]*)(?:\((?P<arguments>.*)\))?`?")
# A tool in a list. It has no dots, so that "- example.org" in a description stays text.
_LISTED = re.compile(r"[-*+] +`?(?P<name>[A-Za-z_][\w-]*)(?:\((?P<arguments>.*)\))?`?")
# What stands above a result that only some calls get: When `{"city": "Oslo"}`:
_WHEN = re.compile(r"[-*_ ]*when[*_: ]+`?(?P<arguments>\{.*?)`?:?", re.I)
_OTHERWISE = re.compile(r"[-*_ ]*otherwise[*_:]*", re.I)
_ARGUMENTS_TABLE = re.compile(r"\| *argument *\| *type *\| *description *\|", re.I)


@dataclass(frozen=True)
class CannedCase:
    """A result for the calls that have these arguments, among any others."""

    arguments: dict[str, Any]
    result: str


@dataclass(frozen=True)
class CardTool:
    """A tool that a card offers. With no result it names a built-in tool or the user's own."""

    name: str
    description: str = ""
    parameters: dict[str, Any] = field(default_factory=dict)
    result: str | None = None  # for a call that none of the cases fits
    number: int = field(default=0, compare=False)
    cases: tuple[CannedCase, ...] = ()

    @property
    def is_canned(self) -> bool:
        return self.result is not None or bool(self.cases)

    def result_for(self, arguments: dict[str, Any]) -> str | None:
        """The result of the first case that fits a call's arguments, or else the general one."""
        for case in self.cases:
            if _fits(case.arguments, arguments):
                return case.result
        return self.result


def _fits(wanted: Any, given: Any) -> bool:
    """Whether a model's value is the one that a case names. Text matches in any letter case."""
    if isinstance(wanted, dict) and wanted.keys() == {"contains"}:
        if isinstance(given, list):
            return any(_fits(wanted["contains"], each) for each in given)
        return isinstance(given, str) and str(wanted["contains"]).casefold() in given.casefold()
    if isinstance(wanted, dict):
        if not isinstance(given, dict):
            return False
        return all(key in given and _fits(value, given[key]) for key, value in wanted.items())
    if isinstance(wanted, list):
        if not isinstance(given, list) or len(wanted) != len(given):
            return False
        return all(map(_fits, wanted, given))
    if isinstance(wanted, str) and isinstance(given, str):
        return wanted.strip().casefold() == given.strip().casefold()
    # Python holds that True is 1, and JSON does not.
    return isinstance(wanted, bool) == isinstance(given, bool) and bool(wanted == given)


@dataclass
class _Fence:
    """A code fence under a tool's heading, with the condition that stands above it."""

    number: int
    marks: str
    is_schema: bool
    condition: CardRow | None
    rows: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "\n".join(self.rows)


@dataclass
class _Definition:
    """The rows about one tool, sorted by what they give."""

    name: str
    arguments: str
    number: int
    description: list[str] = field(default_factory=list)
    table: list[CardRow] = field(default_factory=list)
    fences: list[_Fence] = field(default_factory=list)
    open_fence: _Fence | None = None
    condition: CardRow | None = None  # a When row that awaits its result

    def take(self, row: CardRow) -> None:
        text = row.text.strip()
        if self.open_fence and closes_fence(row.text, self.open_fence.marks):
            self.open_fence = None
        elif self.open_fence:
            self.open_fence.rows.append(row.text)
        elif row.fenced:
            marks = fence_opened_by(row.text)
            self.open_fence = _Fence(row.number, marks, "schema" in text.lower(), self.condition)
            self.fences.append(self.open_fence)
            self.condition = None
        elif _WHEN.fullmatch(text) and not self.condition:
            self.condition = row
        elif _ARGUMENTS_TABLE.fullmatch(text) or (self.table and text.startswith("|")):
            self.table.append(row)
        elif all(fence.is_schema for fence in self.fences) and not _OTHERWISE.fullmatch(text):
            self.description.append(text)  # What follows a result is a remark for the reader.


def read_tools(rows: list[CardRow], path: Path | None) -> tuple[CardTool, ...] | None:
    """The tools in the rows under a Tools heading; None where they are only prose about tools."""
    definitions: list[_Definition] = []
    for row in rows:
        text = "" if row.fenced else row.text.rstrip()
        start = _HEADING.fullmatch(text) or _LISTED.fullmatch(text)
        if start:
            definitions.append(_Definition(start["name"], start["arguments"] or "", row.number))
        elif re.match("#+ ", text):
            problem = "head each tool like '### look_up(city, days: integer)'."
            raise InputError(problem, path, row.number)
        elif definitions:
            definitions[-1].take(row)
    return tuple(_tool(definition, path) for definition in definitions) or None


def _tool(definition: _Definition, path: Path | None) -> CardTool:
    if definition.condition:
        problem = "this condition has no result; put one in a code fence under it."
        raise InputError(problem, path, definition.condition.number)
    description = " ".join(" ".join(definition.description).split())
    with located(path, definition.number):
        parameters = short_schema(definition.arguments, definition.table, path)
    for fence in definition.fences:
        if fence.is_schema and parameters["properties"]:
            problem = "this tool already has arguments; give them in one place."
            raise InputError(problem, path, fence.number)
        if fence.is_schema:
            with located(path, fence.number):
                pasted_description, schema = _out_of_definition(_json_object(fence.text))
                parameters = checked_schema(schema)
            description = description or pasted_description
    results = [fence for fence in definition.fences if not fence.is_schema]
    general = next((fence.text for fence in results if not fence.condition), None)
    cases = tuple(
        CannedCase(_condition(fence.condition, parameters, path), fence.text)
        for fence in results
        if fence.condition
    )
    return CardTool(definition.name, description, parameters, general, definition.number, cases)


def _out_of_definition(pasted: dict[str, Any]) -> tuple[str, Any]:
    """The description and schema in a whole OpenAI, Anthropic or MCP definition, or a schema."""
    if isinstance(pasted.get("function"), dict):
        pasted = pasted["function"]
    if not isinstance(pasted.get("name"), str):
        return "", pasted
    keys = ("parameters", "input_schema", "inputSchema")
    schema: Any = next((pasted[key] for key in keys if key in pasted), {})
    return str(pasted.get("description") or ""), schema


def _condition(row: CardRow, parameters: dict[str, Any], path: Path | None) -> dict[str, Any]:
    found = _WHEN.fullmatch(row.text.strip())
    assert found, "only such a row is kept as a condition"
    with located(path, row.number):
        arguments = _json_object(found["arguments"])
    known = parameters["properties"]
    for name in arguments:
        if name not in known:
            problem = f"this tool has no argument {name!r}; it has {', '.join(known) or 'none'}."
            raise InputError(problem, path, row.number)
    return arguments


def _json_object(text: str) -> dict[str, Any]:
    mend = 'write a JSON object, such as {"city": "Oslo"}.'
    try:
        value = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"this is not JSON ({error}); {mend}") from None
    if not isinstance(value, dict):
        raise InputError(mend)
    return value

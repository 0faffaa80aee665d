"""The Tools section of a card: the tools that it names, and those that it defines."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import Any, NamedTuple

from harness.errors import InputError, located
from harness.records import fingerprints
from harness.records.cards.labels import Row
from harness.records.cards.placeholders import Case, filled, filled_result
from harness.records.cards.tool_arguments import Schema, checked_schema, json_value, short_schema
from harness.records.fences import closes_fence, fence_opened_by
from harness.records.transcripts.arguments import arguments_match

_DIGEST_LENGTH = 8

# A tool's heading: "### maps.route(start, end)". The brackets may be left out.
_HEADING = re.compile(r"#+ +`?(?P<name>[A-Za-z_][\w.-]*)(?:\((?P<arguments>.*)\))?`?")
_LISTED = re.compile(r"[-*+] +`?(?P<name>[A-Za-z_][\w.-]*(?<!\.))(?:\((?P<arguments>.*)\))?`?")
# What stands above a result that only some calls get: When `{"city": "Oslo"}`:
_WHEN = re.compile(r"[-*_ ]*when[*_: ]+`?(?P<arguments>\{.*?)`?:?$", re.I)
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

    @property
    def script(self) -> list[Any]:
        """Each result with its condition, and last the general one."""
        return [*([case.arguments, case.result] for case in self.cases), self.result]

    def result_for(self, arguments: dict[str, Any]) -> str | None:
        """The result of the first case that fits a call's arguments, or else the general one."""
        for case in self.cases:
            if arguments_match(case.arguments, arguments, _same_text):
                return case.result
        return self.result

    def for_case(self, case: Case) -> "CardTool":
        """The tool with the values of one of its card's cases filled in."""
        return replace(
            self,
            description=filled(self.description, case),
            parameters=filled(self.parameters, case),
            result=self.result and filled_result(self.result, case),
            cases=tuple(
                CannedCase(filled(each.arguments, case), filled_result(each.result, case))
                for each in self.cases
            ),
        )


def is_condition(row: Row) -> bool:
    """Whether an item of a list says when a result is given."""
    return any(form.fullmatch(row.text.rstrip()) for form in (_WHEN, _OTHERWISE))


def tool_digest(description: str, parameters: dict[str, Any], script: list[Any]) -> str:
    """Digests of a tool's definition and of its script, joined by "/", which show later edits."""
    parts = [description, parameters], script
    return "/".join(fingerprints.of_value(part)[:_DIGEST_LENGTH] for part in parts)


def _same_text(wanted: Any, given: str) -> bool:
    """A case names a whole text, in any letter case."""
    return isinstance(wanted, str) and wanted.strip().casefold() == given.strip().casefold()


def read_tools(rows: list[Row]) -> tuple[CardTool, ...] | None:
    """The tools in the rows under a Tools heading; None where they are only prose about tools."""
    definitions: list[tuple[re.Match[str], list[Row]]] = []
    is_bare_list = True
    for row in rows:
        text = "" if row.fenced else row.text.rstrip()
        listed = _LISTED.fullmatch(text)
        is_bare_list = is_bare_list and bool(listed or not text)
        if listed and "." in listed["name"] and not is_bare_list:
            listed = None  # After a description, "- example.org" is text.
        if signature := _HEADING.fullmatch(text) or listed:
            definitions.append((signature, [row]))
        elif re.match("#+ ", text):
            raise row.error("head each tool like '### look_up(city, days: integer)'.")
        elif definitions:
            definitions[-1][1].append(row)
    return tuple(_tool(signature, *own) for signature, own in definitions) or None


def _tool(signature: re.Match[str], heading: Row, *rows: Row) -> CardTool:
    prose, table, schemas, results = _parts(iter(rows))
    description = " ".join(" ".join(prose).split())
    with located(heading.path, heading.number):
        parameters = short_schema(signature["arguments"] or "", table)
    for row, text in schemas:
        if parameters["properties"]:
            raise row.error("this tool already has arguments; give them in one place.")
        with located(row.path, row.number):
            pasted_description, schema = _out_of_definition(_json_object(text))
            parameters = checked_schema(schema)
        description = description or pasted_description
    general = next((text for when, text in results if not when), None)
    cases = tuple(CannedCase(_condition(when, parameters), text) for when, text in results if when)
    return CardTool(signature["name"], description, parameters, general, heading.number, cases)


class _Parts(NamedTuple):
    """What stands under a tool's heading."""

    prose: list[str]
    table: list[Row]  # of its arguments
    schemas: list[tuple[Row, str]]  # each with the row that opens its fence
    results: list[tuple[Row | None, str]]  # each with the When row above it, if it has one


def _parts(rows: Iterator[Row]) -> _Parts:
    parts = _Parts([], [], [], [])
    when = None  # a When row that awaits its result
    for row in rows:
        text = row.text.strip()
        if row.fenced:
            inside = _rest_of_fence(fence_opened_by(row.text), rows)
            if "schema" in text.lower():
                parts.schemas.append((row, inside))
            else:
                parts.results.append((when, inside))
            when = None
        elif _WHEN.fullmatch(text) and not when:
            when = row
        elif _ARGUMENTS_TABLE.fullmatch(text) or (parts.table and text.startswith("|")):
            parts.table.append(row)
        elif not parts.results and not _OTHERWISE.fullmatch(text):
            parts.prose.append(text)  # What follows a result is a remark for the reader.
    if when:
        raise when.error("this condition has no result; put one in a code fence under it.")
    return parts


def _rest_of_fence(fence: str, rows: Iterator[Row]) -> str:
    """Take the rows up to the fence's end, and return the text inside it."""
    inside = takewhile(lambda row: not closes_fence(row.text, fence), rows)
    return "\n".join(row.text for row in inside)


def _out_of_definition(pasted: dict[str, Any]) -> tuple[str, Any]:
    """The description and schema in a whole OpenAI, Anthropic or MCP definition, or a schema."""
    if isinstance(pasted.get("function"), dict):
        pasted = pasted["function"]
    if not isinstance(pasted.get("name"), str):
        return "", pasted
    keys = ("parameters", "input_schema", "inputSchema")
    schema: Any = next((pasted[key] for key in keys if key in pasted), {})
    return str(pasted.get("description") or ""), schema


def _condition(when: Row, parameters: Schema) -> dict[str, Any]:
    with located(when.path, when.number):
        arguments = _json_object(_WHEN.sub(r"\g<arguments>", when.text.strip()))
    known = parameters["properties"]
    for name in arguments:
        if name not in known:
            has = ", ".join(known) or "none"
            raise when.error(f"this tool has no argument {name!r}; it has {has}.")
    return arguments


def _json_object(text: str) -> dict[str, Any]:
    value = json_value(text)
    if not isinstance(value, dict):
        raise InputError('write a JSON object, such as {"city": "Oslo"}.')
    return value

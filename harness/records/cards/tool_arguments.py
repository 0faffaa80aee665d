"""The arguments of a card's tool, as the JSON Schema that the model is sent."""

import json
import re
from typing import Any

from harness.errors import InputError, located
from harness.records.cards.labels import Row

Schema = dict[str, Any]

_TYPES = ("string", "number", "integer", "boolean", "array", "object")
# Python's names, which published definitions often use and servers refuse.
_PYTHON_TYPES = {
    "str": "string",
    "float": "number",
    "int": "integer",
    "bool": "boolean",
    "list": "array",
    "tuple": "array",
    "dict": "object",
}
_QUOTED = r'"(?:[^"\\]|\\.)*"'
# One argument of a heading: all up to a comma that is outside quotation marks and brackets.
_ARGUMENT = re.compile(rf"(?:{_QUOTED}|\[[^\[\]]*\]|[^,])+")
# A name, which may be a path such as stops[].city, and a question mark if it is optional.
_NAME = re.compile(r"(?P<parents>(?:\w+(?:\[\])?\.)*)(?P<own>[^\W\d]\w*)(?P<optional>\?)?")
# A type, and perhaps a default: integer = 3.
_TYPE_AND_DEFAULT = re.compile(rf"(?P<type>(?:{_QUOTED}|[^=])*)(?:=(?P<default>.*))?")
_OPTION = re.compile(rf"{_QUOTED}|-?\d+(?:\.\d+)?")
_OPTIONS = re.compile(rf"(?:{_OPTION.pattern})(?:(?: *\| *| or )(?:{_OPTION.pattern}))*")
_COLUMNS = 3  # argument, type and description
_HEADER_ROWS = 2  # a table's titles and its rule
_HOW_TO_WRITE = (
    f"write an argument as name or name: type, with one of {', '.join(_TYPES)}, "
    'a list such as string[], or choices such as "c" or "f".'
)


def short_schema(in_heading: str, table: list[Row]) -> Schema:
    """The schema of the arguments in a tool's heading and in its table of arguments."""
    schema: Schema = {"type": "object", "properties": {}, "required": []}
    for argument in _ARGUMENT.findall(in_heading):
        if argument.strip():
            name = re.split("[:=]", argument)[0]
            _add_argument(schema, name, argument.removeprefix(name).removeprefix(":"), "")
    for row in table[_HEADER_ROWS:]:
        cells = re.split(r"(?<!\\)\|", row.text.strip().removeprefix("|").removesuffix("|"))
        with located(row.path, row.number):
            if len(cells) != _COLUMNS:
                raise InputError(r"give this row three cells, and write a bar inside one as \|.")
            name, kind, description = (cell.strip().replace("\\|", "|") for cell in cells)
            _add_argument(schema, name.strip("`"), kind.replace("`", ""), description)
    return schema


def checked_schema(pasted: Any) -> Schema:
    """A JSON Schema from a card, in the form that servers take."""
    from jsonschema import Draft202012Validator, SchemaError

    schema = _with_json_types(pasted)
    try:
        Draft202012Validator.check_schema(schema)
    except SchemaError as error:
        problem = f"this is not a JSON Schema: {error.message[:200]}"
        raise InputError(f"{problem}; fix {error.json_path}.") from None
    is_object = isinstance(schema, dict) and schema.get("type", "object") == "object"
    if not is_object or (schema and not schema.keys() & {"type", "properties"}):
        raise InputError('a tool takes named arguments; list them under "properties".')
    return {"type": "object", "properties": {}, **schema}


def _with_json_types(schema: Any) -> Any:
    if not isinstance(schema, dict):
        return schema
    fixed = dict(schema)
    kind = schema.get("type")
    if kind == "any":
        del fixed["type"]
    elif isinstance(kind, str):
        fixed["type"] = _PYTHON_TYPES.get(kind.lower(), kind.lower())
    if "items" in schema:
        fixed["items"] = _with_json_types(schema["items"])
    if isinstance(schema.get("properties"), dict):
        properties = schema["properties"].items()
        fixed["properties"] = {name: _with_json_types(inner) for name, inner in properties}
    return fixed


def _add_argument(schema: Schema, written_name: str, written_type: str, description: str) -> None:
    """Add an argument. One that the heading has already given keeps what the table leaves out."""
    name = _NAME.fullmatch(written_name.strip())
    typed = _TYPE_AND_DEFAULT.fullmatch(written_type.strip())
    if not name or not typed:
        raise InputError(_HOW_TO_WRITE)
    for parent in name["parents"].split(".")[:-1]:
        schema = _object_within(schema, parent)
    own, kind = name["own"], typed["type"].strip()
    properties, required = schema["properties"], schema["required"]
    if own not in properties:
        required.append(own)
    if kind or own not in properties:
        properties[own] = _type_schema(kind or "string")
    if typed["default"] is not None:
        properties[own]["default"] = json_value(typed["default"])
    if description:
        properties[own]["description"] = description
    if (name["optional"] or typed["default"] is not None) and own in required:
        required.remove(own)


def _object_within(schema: Schema, parent: str) -> Schema:
    """The object that a step of a path names: `place`, or each item of `stops[]`."""
    name = parent.removesuffix("[]")
    if name not in schema["properties"]:
        _add_argument(schema, name, "object[]" if parent.endswith("[]") else "object", "")
    inner: Schema = schema["properties"][name]
    if inner["type"] == "array":
        inner = inner.setdefault("items", {"type": "object"})
    if inner["type"] != "object":
        raise InputError(f"{name} has arguments inside it; make its type object or object[].")
    inner.setdefault("properties", {})
    inner.setdefault("required", [])
    return inner


def _type_schema(written: str) -> Schema:
    if written.endswith("[]"):
        inner = written.removesuffix("[]").strip().removeprefix("(").removesuffix(")")
        return {"type": "array", "items": _type_schema(inner)}
    if _OPTIONS.fullmatch(written):
        options = list(map(json_value, _OPTION.findall(written)))
        return {"type": _type_of_options(options), "enum": options}
    kind = _PYTHON_TYPES.get(written, written)
    if kind not in _TYPES:
        raise InputError(_HOW_TO_WRITE)
    return {"type": kind}


def _type_of_options(options: list[Any]) -> str:
    kinds = set(map(type, options))
    if kinds == {str}:
        return "string"
    if str in kinds:
        raise InputError("an argument's choices mix text and numbers; use one kind.")
    return "integer" if kinds == {int} else "number"


def json_value(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        problem = f"{text.strip()[:40]!r} is not JSON ({error})"
        raise InputError(problem + '; write it like 3, "text" or {"city": "Oslo"}.') from None

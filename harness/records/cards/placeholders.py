"""`{{name}}` on a card, and filling it in with the values of one case."""

import json
import re
from collections.abc import Mapping
from typing import Any

from harness.records.json_text import as_text

Case = Mapping[str, Any]  # by column; a value is text, or from JSON Lines any JSON

PLACEHOLDER = re.compile(r"\{\{(?P<name>[^{}\n\"]{1,80})\}\}")
# Open WebUI's own variables, which are filled in when the model is asked.
SERVER_VARIABLE = re.compile(r"\{\{(?:CURRENT|USER)_[A-Z_]+\}\}")
_JSON_STRING_OR_PLACEHOLDER = re.compile(rf'"(?:[^"\\]|\\.)*"|{PLACEHOLDER.pattern}')


def column(name: str) -> str:
    """A name as it is compared: in any letter case, and with any spacing."""
    return " ".join(name.split()).casefold()


def by_column(case: Case) -> dict[str, Any]:
    return {column(name): value for name, value in case.items()}


def lacking(text: str, case: Case | None) -> list[str]:
    """The placeholders that a case has no value for. With no case, they are only text."""
    if case is None:
        return []
    values = by_column(case)
    unfilled = (each[0] for each in PLACEHOLDER.finditer(text) if column(each[1]) not in values)
    return [name for name in unfilled if not SERVER_VARIABLE.fullmatch(name)]


def filled(template: Any, case: Case) -> Any:
    """A text, or the texts in a list or a dict, filled in. A value is never filled in itself."""
    if isinstance(template, dict):
        return {key: filled(item, case) for key, item in template.items()}
    if isinstance(template, list):
        return [filled(item, case) for item in template]
    if not isinstance(template, str) or "{{" not in template:
        return template
    values = by_column(case)
    return PLACEHOLDER.sub(lambda found: as_text(values.get(column(found[1]), found[0])), template)


def filled_result(template: str, case: Case) -> str:
    """A tool's result, filled in. One that is JSON stays so, whatever a value holds."""
    if not isinstance(parsed(PLACEHOLDER.sub("0", template)), dict | list):
        return str(filled(template, case))

    def fill(piece: re.Match[str]) -> str:
        if "{{" not in piece[0]:
            return piece[0]
        value = parsed(filled(piece[0], case)) if piece[1] else filled(json.loads(piece[0]), case)
        return json.dumps(value, ensure_ascii=False)

    return _JSON_STRING_OR_PLACEHOLDER.sub(fill, template)


def parsed(text: str) -> Any:
    """The number, list or other value that a text spells as JSON, or else the text."""
    try:
        return json.loads(text, parse_constant=str)
    except (ValueError, RecursionError):
        return text

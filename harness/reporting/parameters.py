"""A notebook's parameters. papermill only warns of a wrong name, and guesses at types."""

import ast
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from harness.errors import InputError
from harness.records.notebooks import cells_of


def refuse_unknown(path: Path, names: Iterable[str]) -> dict[str, object]:
    """Check names against the cell tagged `parameters`, and return the defaults that it sets."""
    source = next((cell.source for cell in cells_of(path) if "parameters" in cell.tags), "")
    try:
        statements = ast.parse(re.sub(r"(?m)^[%!].*", "", source)).body
    except SyntaxError as error:
        raise InputError(f"the parameters cell is not Python ({error.msg}).", path) from error
    defaults = {
        ast.unparse(target): _literal(node.value)
        for node in statements
        if isinstance(node, ast.Assign | ast.AnnAssign) and node.value
        for target in (node.targets if isinstance(node, ast.Assign) else [node.target])
    }
    if unknown := [name for name in names if name not in defaults]:
        known = ", ".join(defaults) or "none; tag a cell `parameters` and set defaults in it"
        raise InputError(f"this notebook has no parameter {unknown[0]!r}. It has {known}.", path)
    return defaults


def typed(path: Path, given: Mapping[str, str]) -> dict[str, object]:
    """Each value as the kind of thing that its default is. Text stays as typed."""
    defaults, values = refuse_unknown(path, given), dict[str, object](given)
    for name, text in given.items():
        default = defaults[name]
        if isinstance(default, list) and not isinstance(_literal(str(text)), list):
            values[name] = as_names(text)
        elif not isinstance(default, str | None):
            values[name] = _literal(str(text).title() if isinstance(default, bool) else str(text))
            if type(values[name]) not in (type(default), int if type(default) is float else None):
                raise InputError(f"{name} takes a value like {default!r}, not {text!r}.", path)
    return values


def as_names(value: object) -> list[str]:
    """Names from a list, or from text like `v1,v2`, which is what `papermill -p` passes."""
    items = value if isinstance(value, list | tuple) else str(value or "").split(",")
    return list(filter(None, (str(item).strip(" []'\"") for item in items)))


def _literal(source: str | ast.expr) -> object:
    try:
        value = ast.literal_eval(source)
    except (ValueError, SyntaxError, TypeError):
        return None
    return list(value) if isinstance(value, tuple) else value  # papermill makes text of a tuple.

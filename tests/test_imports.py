"""The package's modules do not import each other in a circle."""

import ast
from graphlib import TopologicalSorter

from paths import ROOT

MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in (ROOT / "harness").rglob("*.py")
}


def imported_by(path):
    """The modules that it names anywhere, also in a function or for a type checker."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (each.name for each in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            for each in node.names:
                inner = f"{node.module}.{each.name}"
                yield inner if inner in MODULES else node.module


def test_there_is_no_import_cycle():
    imports = {name: set(imported_by(path)) & MODULES.keys() for name, path in MODULES.items()}
    order = list(TopologicalSorter(imports).static_order())  # A cycle raises, with its modules.
    assert order.index("harness.errors") < order.index("harness.workspace")


LAYERS = [
    {"cli"},
    {"workspace"},
    {"settling"},
    {"reporting"},
    {"analysis"},
    {"binding", "judge"},
    {"grading", "running"},
    {"checks", "backends", "importing"},
    {"text", "stats"},
    {"records"},
    {"errors", "console"},
]


def test_imports_point_down():
    depth = {part: number for number, parts in enumerate(LAYERS) for part in parts}
    inner = {name: name.split(".")[1] for name in MODULES.keys() - {"harness", "harness.__main__"}}
    upward = [
        (name, used)
        for name, part in inner.items()
        for used in imported_by(MODULES[name])
        if used in inner and depth[inner[used]] < depth[part]
    ]
    assert upward == []

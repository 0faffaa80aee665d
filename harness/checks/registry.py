"""The checks that cards can name: ours, and those in the user's own Python files."""

import sys
import traceback
from collections.abc import Iterator, Mapping, Sequence
from importlib import import_module
from pathlib import Path
from types import ModuleType

from harness.checks.finding import Check, checks_in
from harness.errors import InputError
from harness.records.files import read_text

# Where our checks are. A module is imported only when a card names a check that none of the
# modules above it has, so the slowest to load come last.
_MODULES = (
    "harness.checks.text",
    "harness.checks.style",
    "harness.checks.tools",
    "harness.checks.sources.checks",
    "harness.checks.dates.checks",
)


class _Registry(Mapping[str, Check]):
    """Checks by name, imported as they are asked for."""

    def __init__(self, plugins: Sequence[ModuleType]) -> None:
        self._found: dict[str, Check] = {}
        for plugin in plugins:
            self._found |= checks_in(plugin)

    def __getitem__(self, name: str) -> Check:
        for module in _MODULES:
            if name in self._found:
                break
            self._add(module)
        return self._found[name]

    def __iter__(self) -> Iterator[str]:
        for module in _MODULES:
            self._add(module)
        return iter(self._found)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def _add(self, module: str) -> None:
        self._found = checks_in(import_module(module)) | self._found


def all_checks(plugins: Sequence[ModuleType] = ()) -> Mapping[str, Check]:
    """Every check by name.

    Args:
        plugins: The user's own modules. A check of theirs wins over ours of the same name, so
            that a new release cannot displace it.
    """
    return _Registry(plugins)


def load_plugin(path: Path) -> ModuleType:
    """Run one of the user's Python files. A failure is reported by its file and line."""
    source = read_text(path)
    module = ModuleType(f"harness_plugin_{path.stem}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # Dataclasses look their module up here.
    try:
        exec(compile(source, str(path), "exec"), vars(module))
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(path)]
        line = lines[-1] if lines else getattr(error, "lineno", None)
        problem = f"this plugin failed to load ({type(error).__name__}: {error}); fix that line."
        raise InputError(problem, path, line) from error
    return module

"""The checks that cards can name: ours, and those in the user's own Python files."""

import sys
import traceback
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType

from harness.checks.finding import Check, Finding, checks_in
from harness.errors import InputError
from harness.records.files import read_text
from harness.records.transcripts.sample import Sample


def otherwise(sample: Sample) -> Finding:
    """Always holds. It is for the last tier of a "one of"."""
    return Finding(True, "")


def all_checks(plugins: Sequence[ModuleType] = ()) -> dict[str, Check]:
    """A user's check wins over ours of the same name, so a new release cannot displace it."""
    from harness.checks import style as prose_checks
    from harness.checks import text as text_checks
    from harness.checks import tools as tool_checks
    from harness.checks.dates import checks as date_checks

    checks: dict[str, Check] = {"otherwise": otherwise}
    for module in (prose_checks, date_checks, text_checks, tool_checks, *plugins):
        checks |= checks_in(module)
    return checks


def load_plugin(path: Path) -> ModuleType:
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
        problem = f"this plugin failed to load ({type(error).__name__}: {error}); mend that line."
        raise InputError(problem, path, line) from error
    return module

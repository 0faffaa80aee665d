"""Roundbook: ask a language model your prompt cards, grade each round, and see the trend.

The names in `__all__` are the public interface. Each is imported on first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from harness.backends.tools import tool
    from harness.checks.finding import Finding, check
    from harness.checks.judging import ask_judge
    from harness.errors import HarnessError, InputError, ReportError, ServerError
    from harness.grading.result import Result
    from harness.records.cards.card import Card
    from harness.records.transcripts.sample import Sample
    from harness.records.worksheets.grade import Grade
    from harness.workspace import Workspace

__all__ = [
    "Card",
    "Finding",
    "Grade",
    "HarnessError",
    "InputError",
    "ReportError",
    "Result",
    "Sample",
    "ServerError",
    "Workspace",
    "ask_judge",
    "check",
    "tool",
]

_HOMES = {
    "Card": "records.cards.card",
    "Finding": "checks.finding",
    "Grade": "records.worksheets.grade",
    "Result": "grading.result",
    "Sample": "records.transcripts.sample",
    "Workspace": "workspace",
    "ask_judge": "checks.judging",
    "check": "checks.finding",
    "tool": "backends.tools",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'harness' has no attribute {name!r}")
    return getattr(import_module(f"harness.{_HOMES.get(name, 'errors')}"), name)

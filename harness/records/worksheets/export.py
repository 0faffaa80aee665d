"""Grades as JSON Lines or as CSV, one sample a line."""

import csv
import io
from collections.abc import Sequence

from harness.console import printable
from harness.records.json_values import quoted
from harness.records.worksheets.grade import Grade

_COLUMNS = ("card", "round", "sample", "wording", "status", "total", "out_of", "answer", "error")
_FORMULA = tuple("=+-@＝＋－＠")


def as_jsonl(grades: Sequence[Grade]) -> str:
    return "".join(quoted(grade.to_json()) + "\n" for grade in grades)


def as_csv(grades: Sequence[Grade]) -> str:
    """The fixed columns, the lines that need a person, then each line's points."""
    names = list(dict.fromkeys(name for grade in grades for name in grade.lines))
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow([*_COLUMNS, "needs_review", *(f"points.{name}" for name in names)])
    for grade in grades:
        facts = grade.to_json()
        points = [mark.points if (mark := grade.lines.get(name)) else None for name in names]
        cells = [*(facts[column] for column in _COLUMNS), " ".join(grade.open_lines), *points]
        writer.writerow([_inert(cell) if isinstance(cell, str) else cell for cell in cells])
    return text.getvalue()


def _inert(text: str) -> str:
    """A spreadsheet takes whatever follows an apostrophe for text."""
    risky = text.lstrip().startswith(_FORMULA) or text.startswith("\t")
    return "'" * risky + printable(text)

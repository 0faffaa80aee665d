"""Grades as JSON Lines or as CSV, one sample a line."""

import csv
import io
from collections.abc import Sequence

from harness.console import printable
from harness.records.json_text import quoted
from harness.records.worksheets.grade import Grade

_COLUMNS = ("card", "round", "sample", "wording", "status", "total", "out_of", "answer", "error")
_FORMULA = tuple("=+-@＝＋－＠")  # What makes a spreadsheet compute a cell that starts with it.
_BYTE_ORDER_MARK = "\ufeff"


def as_jsonl(grades: Sequence[Grade]) -> str:
    return "".join(quoted(grade.to_json()) + "\n" for grade in grades)


def as_csv(grades: Sequence[Grade], excel: bool = False) -> str:
    """The fixed columns, the lines that need a person, each line's points, and the range.

    Where any grade has a case, a last column holds its values as JSON.

    Args:
        grades: One for each row.
        excel: Start with a byte-order mark, without which Excel garbles accents.
    """
    names = list(dict.fromkeys(name for grade in grades for name in grade.lines))
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    point_columns = [f"points.{name}" for name in names]
    case_column = ["case"] if any(grade.case for grade in grades) else []
    writer.writerow([*_COLUMNS, "needs_review", *point_columns, "lowest", "highest", *case_column])
    for grade in grades:
        facts = grade.to_json()
        points = [mark.points if (mark := grade.lines.get(name)) else None for name in names]
        cells = [*(facts[column] for column in _COLUMNS), " ".join(grade.open_lines), *points]
        cells += grade.range or (None, None)
        cells += [grade.case_text] if case_column else []
        writer.writerow([_inert(cell) if isinstance(cell, str) else cell for cell in cells])
    return _BYTE_ORDER_MARK + text.getvalue() if excel else text.getvalue()


def _inert(text: str) -> str:
    """A spreadsheet takes whatever follows an apostrophe for text."""
    risky = text.lstrip().startswith(_FORMULA) or text.startswith("\t")
    return "'" + printable(text) if risky else printable(text)

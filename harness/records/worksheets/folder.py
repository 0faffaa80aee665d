"""Which file in a round's folder is our worksheet, and which is the person's own."""

from dataclasses import dataclass, field
from pathlib import Path

from harness.errors import InputError
from harness.records.files import as_text, bytes_if_any, find_child
from harness.records.worksheets.reader import is_ours

USUAL = "grade.md"
BESIDE = "grade.harness.md"  # Ours, where the person's own worksheet has the usual name.


@dataclass(frozen=True)
class WorksheetFiles:
    """A round's worksheets, as they were at one moment.

    Attributes:
        path: Where our worksheet is, or will go.
        data: Its bytes, or None while there is none.
        own_text: The text of the person's own grade.md, if they have one.
        unread: A second worksheet of ours, which is not used.
    """

    path: Path
    data: bytes | None = field(repr=False)
    own_text: str | None = field(default=None, repr=False)
    unread: Path | None = None

    @property
    def text(self) -> str:
        return as_text(self.data or b"", self.path)


def read_worksheet_files(folder: Path) -> WorksheetFiles:
    """The worksheets in the folder of one card's round."""
    usual, beside = find_child(folder, USUAL), find_child(folder, BESIDE)
    usual_data, beside_data = bytes_if_any(usual), bytes_if_any(beside)
    if usual_data is None and beside_data is None:
        return WorksheetFiles(usual, None)
    usual_text = None if usual_data is None else as_text(usual_data, usual)
    if is_ours(usual_text or ""):
        return WorksheetFiles(usual, usual_data, unread=None if beside_data is None else beside)
    if beside_data is not None and not is_ours(as_text(beside_data, beside)):
        raise InputError("the harness did not write this file but needs its name; move it.", beside)
    return WorksheetFiles(beside, beside_data, usual_text)

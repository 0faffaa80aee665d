"""A workspace's copies of the bundled notebooks, which follow upgrades until they are edited."""

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from harness.errors import InputError
from harness.records.files import read_bytes, read_text, replace_bytes
from harness.records.store import bundled

# `digest_of` each notebook of each release, this one included.
RELEASED = {
    "c7ed1c982eb49955",  # explore.ipynb of c15c013
    "b701ca0119419284",  # score_round.ipynb of c15c013
    "b8994acb6952d6ab",  # trends.ipynb of c15c013
    "952933f6ada37410",  # compare.ipynb of 5480f85
    "3dad9f5a7624bb8d",  # explore.ipynb of 5480f85
    "28074e5932bcfb1b",  # score_round.ipynb of 5480f85
    "0e39021719503b83",  # trends.ipynb of 5480f85
    "b48a5da32292d188",  # compare.ipynb
    "c35b17a68aa4d491",  # explore.ipynb
    "4168cb2223cab107",  # score_round.ipynb
    "e0ba891f58d76504",  # trends.ipynb
}


class Cell(NamedTuple):
    """All that a person writes in a cell. Running or saving the notebook changes none of it."""

    kind: str
    source: str
    tags: list[str]
    alt: str | None
    fold: str | None


def cells_of(path: Path) -> list[Cell]:
    """The cells, without the cost of importing nbformat, or the empty one that Jupyter adds."""
    try:
        cells = [
            Cell(
                cell["cell_type"],
                "".join(cell["source"]).rstrip(),
                cell["metadata"].get("tags", []),
                cell["metadata"].get("alt"),
                cell["metadata"].get("fold"),
            )
            for cell in json.loads(read_text(path))["cells"]
        ]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        problem = "this is not a Jupyter notebook; open it in JupyterLab and save it again."
        raise InputError(problem, path, getattr(error, "lineno", None)) from error
    return [cell for cell in cells if cell.source or cell.tags]


def digest_of(notebook: Path) -> str:
    """A digest of the notebook's name and cells."""
    return hashlib.sha256(json.dumps([notebook.name, cells_of(notebook)]).encode()).hexdigest()[:16]


def is_bundled(notebook: Path) -> bool:
    """Whether it has the name and the cells of a notebook that comes with Roundbook today."""
    original = bundled("notebooks") / notebook.name
    return original.exists() and cells_of(notebook) == cells_of(original)


def upgrade_notebooks(root: Path, say: Callable[[str], None]) -> None:
    """Replace each unedited copy of an earlier release's notebook, and say so."""
    for original in sorted(bundled("notebooks").glob("*.ipynb")):
        copy = root / "notebooks" / original.name
        with suppress(InputError):  # A copy that is missing, damaged or read-only stays so.
            held = read_bytes(copy)
            if digest_of(copy) in RELEASED and not is_bundled(copy):
                replace_bytes(copy, held, read_bytes(original))
                say(f"Updated notebooks/{copy.name}, which you had not edited.")

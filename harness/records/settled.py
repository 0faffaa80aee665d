"""settled.json: which earlier rounds a round was settled against, and within what margin.

The evidence is not stored, since it follows from the grades. The file lies beside result.txt in
the later round of each card, and reads like `{"v4": {"margin": 0.5}}`. A margin of null is the
default one.
"""

import json
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import msgspec

from harness.errors import InputError
from harness.records.files import find_child, read_text, update_text
from harness.records.store import Store, natural

FILE_NAME = "settled.json"


@dataclass(frozen=True)
class Terms:
    """What a settling was asked to decide. `margin` is in points, or None for the default."""

    margin: Annotated[float, msgspec.Meta(gt=0, le=sys.float_info.max)] | None


def terms_between(store: Store, a: str, b: str) -> Terms | None:
    """The terms on which two rounds were last settled, in either order, if they ever were."""
    earlier, later = sorted((a, b), key=natural)
    return settled_against(store, later).get(earlier)


def settled_against(store: Store, round: str) -> dict[str, Terms]:
    """The earlier rounds that `round` was settled against."""
    found: dict[str, Terms] = {}
    for path in _paths(store, round):
        if path.exists():
            found = _parse(read_text(path), path) | found
    return found


def record_terms(store: Store, a: str, b: str, terms: Terms) -> None:
    """Store the terms, so that every later comparison of the two rounds keeps to them."""
    earlier, later = sorted((a, b), key=natural)
    for path in _paths(store, later):

        def with_terms(text: str, path: Path = path) -> str:
            held = _parse(text, path)
            held.pop(earlier, None)  # The last one in the file is the round's baseline.
            held[earlier] = terms
            return json.dumps({round: vars(each) for round, each in held.items()}, indent=2) + "\n"

        update_text(path, with_terms)


def _paths(store: Store, round: str) -> list[Path]:
    folders = [store.round_folder(card, round) for card in store.cards_in(round)]
    return [find_child(folder, FILE_NAME) for folder in folders]


def _parse(text: str, path: Path) -> dict[str, Terms]:
    fix = 'write it like {"v4": {"margin": 1}}, or delete it and run `harness settle` again.'
    try:
        return msgspec.convert(json.loads(text.strip() or "{}"), dict[str, Terms])
    except json.JSONDecodeError as error:
        raise InputError(f"this is not JSON; {fix}", path, error.lineno) from None
    except ValueError:
        raise InputError(f"each round needs a margin above 0, or null; {fix}", path) from None

"""baseline.json: the round that the user chose, with `--against`, to compare a round with.

It lies beside result.txt in each card's folder for the round, and reads like `{"against": "v4"}`.
"""

import json

from harness.errors import InputError
from harness.records.files import find_child, read_text, write_text
from harness.records.store import Store, round_name

FILE_NAME = "baseline.json"


def chosen_baseline(store: Store, round: str) -> str | None:
    """The round that was chosen, which may have been deleted since."""
    for card in store.cards_in(round):
        path = find_child(store.round_folder(card, round), FILE_NAME)
        if path.exists():
            text = read_text(path)
            try:
                return round_name(json.loads(text)["against"])
            except (ValueError, LookupError, TypeError, InputError):
                fix = 'write it like {"against": "v4"}, or delete it'
                raise InputError(f"this file names no round; {fix}.", path, 1) from None
    return None


def choose_baseline(store: Store, round: str, against: str) -> None:
    for card in store.cards_in(round):
        path = find_child(store.round_folder(card, round), FILE_NAME)
        write_text(path, json.dumps({"against": against}) + "\n")

"""The summary of each card's round that `harness score` prints, and a cache of those.

With a year of rounds, nearly all of them stand as they did yesterday. The cache holds only those
words, each under the fingerprints of everything that they rest on. Deleting it changes no result.
"""

import json
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from harness.checks.finding import checks_in
from harness.errors import InputError
from harness.grading.accuracy import agreement
from harness.grading.gradebook import Gradebook, Scored
from harness.grading.result import Result
from harness.records import fingerprints
from harness.records.files import write_text
from harness.records.store import stamp_of

CACHE = Path(".harness", "standings.json")  # in the workspace


@dataclass(frozen=True)
class Standing:
    """One card in one round.

    Attributes:
        card: The card's name.
        round: The round's name.
        summary: The mean, with what it leaves out.
        wording: The id of the wording that it was graded with.
        to_review: How many lines are pending or unsure.
        warnings: Sentences on what could surprise a reader.
        agreement: For "check" and "judge": the person's marks that they agree with, of how many.
        new: How many samples got their first stored grade just now.
        drift: A sentence on each stored grade that grading again changes.
        rescored: Whether those changes were applied.
    """

    card: str
    round: str
    summary: str
    wording: str
    to_review: int
    warnings: list[str]
    agreement: dict[str, tuple[int, int]]
    new: int = 0
    drift: list[str] = field(default_factory=list)
    rescored: bool = False

    @classmethod
    def of(cls, result: Result) -> Self:
        to_review = sum(len(grade.open_lines) for grade in result.grades)
        names = result.card.name, result.round, result.summary, result.wording.id
        return cls(*names, to_review, result.warnings(), agreement([result]))

    @classmethod
    def after(cls, done: Scored) -> Self:
        drift = [str(change) for change in done.drift]
        return replace(cls.of(done.result), new=done.new, drift=drift, rescored=done.rescored)


def score_changed(book: Gradebook, places: Iterable[tuple[str, str]]) -> list[Standing]:
    """Score each card and round, except that one which has not changed is not read again."""
    cache = _Cache(book)
    found = []
    for card, round in places:
        with book.noting_problems():
            state = cache.state_of(card, round)  # Taken first, so an edit meanwhile is noticed.
            standing = cache.recall(card, round, state)
            if standing is None:
                done = book.score_card(card, round)
                standing = Standing.after(done)
                cache.keep(done, standing, state)
            found.append(standing)
    cache.save()
    return found


class _Cache:
    def __init__(self, book: Gradebook) -> None:
        self._book = book
        self._path = book.store.root / CACHE
        self._rules = fingerprints.of_value(list(_rules(book)))
        self._entries = self._load()
        self._has_changed = False

    def _load(self) -> dict[str, Any]:
        with suppress(OSError, ValueError, KeyError, TypeError, RecursionError):
            stored = json.loads(self._path.read_bytes())
            # The checksum is against damage, and against an edit to the cache itself.
            if stored["checksum"] == fingerprints.of_value([self._rules, stored["entries"]]):
                return dict(stored["entries"])
        return {}

    def state_of(self, card: str, round: str) -> list[str]:
        """The fingerprints of the card and of its round."""
        store = self._book.store
        folders = store.card_folder(card), store.round_folder(card, round)
        return [fingerprints.of_folder(folder) for folder in folders]

    def recall(self, card: str, round: str, state: list[str]) -> Standing | None:
        entry = self._entries.get(f"{card}/{round}")
        if not entry or entry["state"] != state:
            return None
        return Standing(**entry["standing"])

    def keep(self, done: Scored, standing: Standing, state: list[str]) -> None:
        result = done.result
        if done.new or result.unstored or result.sheet.outdated:
            return
        # A check of the user's own may read any file, so nothing shows that its mark still stands.
        if any(name in result.wording.text for name in _own_checks(self._book)):
            return
        entry = {"state": state, "standing": asdict(standing)}
        self._entries[f"{standing.card}/{standing.round}"] = entry
        self._has_changed = True

    def save(self) -> None:
        if self._has_changed:
            stored = {
                "checksum": fingerprints.of_value([self._rules, self._entries]),
                "entries": self._entries,
            }
            with suppress(InputError, OSError):  # A read-only workspace does without.
                write_text(self._path, json.dumps(stored))


def _rules(book: Gradebook) -> Iterator[object]:
    """All that a grade rests on besides its own files: the code, the plugins and the zone."""
    yield sys.version, book.settings.timezone, book.given_zone
    yield fingerprints.of_package()
    # Installing or upgrading a library changes the folder that it is in.
    yield [stamp_of(Path(folder)) for folder in sys.path if folder.endswith("-packages")]
    yield _own_checks(book)  # One may take the place of ours.


def _own_checks(book: Gradebook) -> list[str]:
    return [name for plugin in book.plugins for name in checks_in(plugin)]

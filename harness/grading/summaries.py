"""Summaries of stored grades, which are kept so that an unchanged round need not be opened."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from harness.errors import InputError
from harness.grading.gradebook import Gradebook
from harness.grading.result import Result

Summary = TypeVar("Summary")


def summarised(
    book: Gradebook,
    name: str,
    places: Sequence[tuple[str, str]],
    kind: type[Summary],
    work: Callable[[], Summary],
    *,
    inputs: object = None,
    lasts: Callable[[Result], bool] = lambda result: True,
) -> Summary:
    """What `work` returns, or what it returned before if none of the files has changed since.

    Args:
        book: The workspace's grades.
        name: The summary's name in the cache.
        places: Each card and round that it is about.
        kind: Its type.
        work: Makes it.
        inputs: What else it rests on.
        lasts: Whether what it says of a result holds for as long as the files do.
    """
    state = _state(book, places, inputs)
    summary = book.cache.read(name, state, kind)
    if summary is None:
        summary = work()
        if _are_stored(book, places, lasts) and _state(book, places, inputs) == state:
            book.cache.write(name, state, kind, summary)
    return summary


def score_new(book: Gradebook, round: str) -> None:
    """`book.score(round)`, unless the round was all scored and has not changed since."""

    def score() -> bool:
        book.score(round)
        return True

    places = [(card, round) for card in book.store.cards_in(round)]
    summarised(book, f"{round}/scored", places, bool, score)


def _state(book: Gradebook, places: Sequence[tuple[str, str]], inputs: object) -> object:
    """All that the results rest on. Stored grades need no case table, plugin or judge."""
    store = book.store
    files = [
        (card, store.fingerprint(folder))
        for card, round in places
        for folder in (store.card_folder(card), store.round_folder(card, round))
    ]
    return files, book.settings.timezone, book.given_zone, inputs


def _are_stored(
    book: Gradebook, places: Sequence[tuple[str, str]], lasts: Callable[[Result], bool]
) -> bool:
    """Whether the files hold every grade. A fault or a new reading must be told of each time."""
    try:
        results = [book.result(*place) for place in places]
    except InputError:
        return False
    return all(lasts(each) and not (each.unstored or each.sheet.outdated) for each in results)

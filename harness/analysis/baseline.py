"""Which round a round is compared with, where the user has not named one."""

from collections.abc import Collection, Sequence

from harness.analysis.setups import trial_of
from harness.grading.gradebook import Gradebook
from harness.records.settled import settled_against


def baseline_of(
    book: Gradebook, round: str, rounds: Sequence[str] = (), cards: Collection[str] = ()
) -> str | None:
    """The earlier round to compare `round` with. It must have asked one of the same cards.

    That is the latest round that it was settled against, or else the latest that is no variant
    in a trial, or else the first round of the latest trial.

    Args:
        book: The workspace's grades.
        round: The round's name.
        rounds: The rounds to choose among, oldest first, with `round`. The default is all.
        cards: The round's cards that count. The default is all.
    """
    store = book.store
    rounds, cards = rounds or store.rounds(), cards or store.cards_in(round)
    settled: Collection[str] = ()
    with book.noting_problems():
        settled = settled_against(store, round)

    latest_first = reversed(rounds[: rounds.index(round)])
    first_variants = {}
    for other in sorted(latest_first, key=lambda other: other not in settled):  # settled first
        if any(store.result_path(card, other).exists() for card in cards):
            trial = trial_of(book.results(other))
            if other in settled or not trial:
                return other
            first_variants[trial] = other
    return next(iter(first_variants.values()), None)

"""Which rounds a report is about, where nobody has said."""

from collections.abc import Collection, Iterator, Sequence

from harness.analysis.setups import trial_of
from harness.errors import InputError
from harness.grading.gradebook import Gradebook
from harness.records.settled import settled_against
from harness.records.store import Store


def baseline_of(book: Gradebook, round: str) -> str | None:
    """The latest round that this one was settled against, or else the step before it.

    That is the latest earlier round that asked any of its cards and is no variant in a trial.
    Where there are only variants, it is the first round of the latest trial, as in the trends.
    """
    settled: Collection[str] = ()
    with book.noting_problems():
        settled = settled_against(book.store, round)
    if stored := [each for each in book.store.rounds() if each in settled and each != round]:
        return stored[-1]
    first_variant = None
    for earlier in _earlier(book.store, round):
        trial = trial_of(book.results(earlier))
        if not trial:
            return earlier
        if earlier == trial:  # A trial goes by the name of its first round.
            first_variant = first_variant or earlier
    return first_variant


def _earlier(store: Store, round: str) -> Iterator[str]:
    """The earlier rounds that asked any of this round's cards, the latest first."""
    rounds, cards = store.rounds(), store.cards_in(round)
    for earlier in reversed(rounds[: rounds.index(round)]):
        if any(store.result_path(card, earlier).exists() for card in cards):
            yield earlier


def trials_in(book: Gradebook, rounds: Sequence[str]) -> dict[str, list[str]]:
    """The stored rounds of each trial that any of these is in. A trial needs two to be listed."""
    stored = book.store.rounds()
    trials = {}
    for round in rounds:
        for result in book.results(round):
            variants = [name for name in result.setup.variants if name in stored]
            if result.setup.trial and len(variants) > 1:
                trials[result.setup.trial] = variants
    return trials


def rounds_to_compare(book: Gradebook) -> list[str]:
    """The latest trial's rounds, or else the latest two."""
    stored = book.store.rounds()
    if len(stored) < 2:
        raise InputError("a comparison needs two rounds; record more with `harness run`.")
    for round in reversed(stored):
        if trials := trials_in(book, [round]):
            return next(iter(trials.values()))
    return stored[-2:]

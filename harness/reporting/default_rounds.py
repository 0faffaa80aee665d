"""Which rounds a report is about, where nobody has said."""

from collections.abc import Sequence

from harness.errors import InputError
from harness.grading.gradebook import Gradebook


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

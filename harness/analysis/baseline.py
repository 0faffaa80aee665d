"""A round's baseline: the one round that every command and page compares it with."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from difflib import SequenceMatcher

from harness.analysis.redaction import unredacted
from harness.errors import InputError
from harness.grading.gradebook import Gradebook
from harness.records.baselines import chosen_baseline
from harness.records.settled import settled_against
from harness.records.transcripts.sample import Setup


def baseline_of(
    book: Gradebook, round: str, rounds: Sequence[str] = (), cards: Collection[str] = ()
) -> str | None:
    """The first of these that exists.

    1. The round that was chosen with `--against`.
    2. For a trial's variant, the trial's first round.
    3. The round that it was last settled against.
    4. The latest earlier round that asked at least half of its cards, or failing that any of them.
       Where that is in a trial, the trial's round whose set-up is nearest.

    Args:
        book: The workspace's grades.
        round: The round's name.
        rounds: The rounds to choose among, oldest first, with `round`. The default is all.
        cards: The round's cards that count. The default is all.
    """
    store = book.store
    rounds, cards = rounds or store.rounds(), cards or store.cards_in(round)
    trial = [each for each in _setup_of(book, round).variants if each in rounds]
    preferred = [_chosen(book, round), *trial[:1]]
    with book.noting_problems():
        preferred += reversed(settled_against(store, round))
    for other in preferred:
        if other != round and other in rounds:
            return other

    def asked(other: str) -> int:
        return sum(store.result_path(card, other).exists() for card in cards)

    earlier = [other for other in rounds[: rounds.index(round)] if other not in trial]
    for enough in (len(cards) / 2, 1):
        if latest := next((other for other in reversed(earlier) if asked(other) >= enough), None):
            variants = _setup_of(book, latest).variants
            fit = [other for other in variants if other in earlier and asked(other) >= enough]
            setup = _setup_of(book, round)
            return min(fit, key=lambda other: _distance(variants[other], setup), default=latest)
    return None


def named_round(book: Gradebook, text: str | None) -> str:
    """An existing round's proper name. `previous` stands for the baseline of `latest`."""
    if str(text).strip().lower() != "previous":
        return book.store.existing_round(text)
    latest = book.store.existing_round("latest")
    if previous := baseline_of(book, latest):
        return previous
    problem = f"there is no previous round, since none before {latest} asked any of its cards"
    raise InputError(f"{problem}; record another with `harness run`.")


def ranked_with(book: Gradebook, round: str) -> list[str]:
    """The rounds that a round's trial ranks, baseline first. Outside a trial there are none.

    The baseline is the trial's first round, unless another was chosen for the whole trial.
    """
    stored = book.store.rounds()
    trial = [each for each in _setup_of(book, round).variants if each in stored]
    if len(trial) < 2:
        return []
    chosen = {_chosen(book, each) or each for each in trial}
    first = [each for each in chosen if each in stored] if len(chosen) == 1 else []
    return list(dict.fromkeys([*first, *trial]))


def trial_name(book: Gradebook, round: str) -> str:
    """The name of the round's trial, or nothing."""
    return _setup_of(book, round).trial


def _chosen(book: Gradebook, round: str) -> str | None:
    with book.noting_problems(("baseline", round)):
        return chosen_baseline(book.store, round)
    return None


def _setup_of(book: Gradebook, round: str) -> Setup:
    """How a round was asked. One card that was run tells that, so the others are not read."""
    setup = Setup()
    for card in book.store.cards_in(round):
        with suppress(InputError):  # It is reported where its grades are wanted.
            setup = unredacted(book.result(card, round)).setup
        if setup.backend not in ("", "import"):
            break
    return setup


def _distance(variant: dict[str, object], setup: Setup) -> tuple[int, float]:
    """How many of a variant's values differ in a set-up, and then by how much."""
    values = vars(setup) | {"temperature": setup.sampler.get("temperature")}
    gaps = [_gap(value, values.get(key)) for key, value in variant.items()]
    return sum(gap > 0 for gap in gaps), sum(gaps)


def _gap(a: object, b: object) -> float:
    """The difference of two numbers, or the share of two texts' words that differ."""
    if isinstance(a, int | float) and isinstance(b, int | float):
        return abs(a - b)
    return 1 - SequenceMatcher(None, str(a or "").split(), str(b or "").split()).ratio()

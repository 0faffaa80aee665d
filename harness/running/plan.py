"""What a run has to ask: which round, and which samples that round still lacks."""

import re
import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

from harness.backends.base import Question
from harness.backends.kinds import BACKENDS
from harness.errors import InputError
from harness.records.cards.card import Card
from harness.records.store import Store, round_name
from harness.records.times import parse_time
from harness.records.transcripts.reader import Transcript
from harness.records.transcripts.sample import Sample, Setup, Turn
from harness.records.variables import expand, variables

# The id that a run gives a sample: its number in the round, then random digits that tell a retry
# from the sample that it replaces.
_OUR_ID = re.compile(r"s(?P<number>[0-9]{3,7})-[0-9a-f]{8}")

NO_CARD = "there is no card to ask; add or fix rounds/<card>/card.md."


@dataclass(frozen=True)
class Job:
    """A sample to record. Its number fixes its time and seed, so a retry asks the same thing."""

    question: Question
    number: int
    replaces: str | None  # the id of the failed sample that this one retries
    chosen: dict[str, Any] | None = None  # why it is asked, where earlier scores decided that

    def new_id(self) -> str:
        return f"s{self.number:03}-{secrets.token_hex(4)}"


def number_of(sample: Sample) -> int | None:
    """The sample's number in its round, or None for one that no run of ours recorded."""
    found = _OUR_ID.fullmatch(sample.id)
    return int(found["number"]) if found else None


def round_after(round: str, steps: int = 1) -> str:
    return round_name(_round_number(round) + steps)


def _round_number(round: str) -> int:
    return int(round.removeprefix("v"))


def next_free_round(store: Store) -> str:
    """The first name past every stored round, and past those that the last trial still plans."""
    names = [store.next_round()]
    for latest in store.rounds()[-1:]:
        names += map(round_after, first_setup(store, latest).variants)
    return max(names, key=_round_number)


@contextmanager
def claim(store: Store, round: str | None) -> Iterator[str]:
    """Hold the named round, or else the first new one that no other process holds."""
    if round is not None:
        with store.lock(f"{round_name(round)}.record", wait=False):
            yield round_name(round)
        return
    name = next_free_round(store)
    while True:
        with ExitStack() as stack:
            # Another run may have recorded a whole round since the name was chosen.
            if _took_lock(store, name, stack) and _is_new(store, name):
                yield name
                return
        name = round_after(name)


def _took_lock(store: Store, round: str, stack: ExitStack) -> bool:
    try:
        stack.enter_context(store.lock(f"{round}.record", wait=False))
    except InputError as error:
        if error.path:  # The lock's folder cannot be written, so no other name would do better.
            raise
        return False
    return True


def _is_new(store: Store, round: str) -> bool:
    return _round_number(round) >= _round_number(store.next_round())


def transcripts(store: Store, round: str) -> dict[str, Transcript]:
    """The round's files that can be read, by card. A bad one is reported where it is needed."""
    found = {}
    for card in store.cards_in(round):
        with suppress(InputError):
            found[card] = store.transcript(card, round)
    return found


def first_setup(store: Store, round: str) -> Setup:
    """The set-up in the first of the round's files that one of our runs recorded."""
    for card in store.cards_in(round):
        with suppress(InputError):
            if (setup := store.transcript(card, round).setup).backend in BACKENDS:
                return setup
    return Setup()


def stored_setup(held: Mapping[str, Transcript]) -> Setup | None:
    """The set-up that a round was run under, with all the cards that its runs set out to ask."""
    runs = [each.setup for each in held.values() if each.setup.backend in BACKENDS]
    if not runs:
        return None
    cards = tuple(dict.fromkeys(card for run in runs for card in run.cards))
    widest = max(runs, key=lambda run: (len(run.cards), run.samples))
    return replace(widest, cards=cards)


def count_answered(samples: Sequence[Sample]) -> int:
    return sum(not sample.error for sample in samples)


def is_incomplete(store: Store, round: str) -> bool:
    """Whether a round lacks samples that its run set out to ask, or holds them only as errors."""
    held = transcripts(store, round)
    setup = stored_setup(held)
    if setup is None:
        return False
    for card in set(setup.cards) & set(store.card_names()):
        transcript = held.get(card, Transcript())
        if count_answered(transcript.samples) < (transcript.setup.samples or setup.samples):
            return True
    return False


def unanswered(card: Card, setup: Setup, moment: datetime | None) -> Sample:
    """What a card gives the model at `moment`, or else now, as a sample with no reply."""
    moment = moment or datetime.now(UTC)
    template = setup.system if card.system is None else card.system
    return Sample(
        "",
        (Turn(card.prompt, moment),),
        system=template and expand(template, variables(moment, setup.timezone)),
        tools=setup.tools if card.tools is None else tuple(tool.name for tool in card.tools),
    )


def first_seed(setup: Setup) -> int | None:
    """The seed that the samples count up from. A negative one asks the server for a random seed."""
    seed = setup.sampler.get("seed")
    return seed if type(seed) is int and seed >= 0 else None


def jobs(card: Card, setup: Setup, held: Sequence[Sample], wanted: int) -> list[Job]:
    """The samples that bring a card up to `wanted` answers, retries of failed ones first."""
    numbered = [(number, sample) for sample in held if (number := number_of(sample))]
    taken = {number for number, _ in numbered}
    retries = [(number, sample.id) for number, sample in numbered if sample.error]
    fresh = [(number, None) for number in range(1, wanted + 1) if number not in taken]
    lacking = max(0, wanted - count_answered(held))
    times = [parse_time(text) for text in setup.at]
    return [
        Job(_question(card, setup, times, number - 1), number, replaces)
        for number, replaces in [*retries, *fresh][:lacking]
    ]


def marking_top_ups(wanted: Sequence[Job], held: Transcript) -> list[Job]:
    """Mark the jobs beyond the count that the card was first run with as `chosen`.

    Whoever raises `--samples` may have seen the scores, which the comparison has to allow for.
    """
    if not held.samples:
        return list(wanted)
    # An earlier top-up has raised the stored count, but its samples show where it began.
    added = [number for sample in held.samples if sample.chosen and (number := number_of(sample))]
    first_added = min([(held.setup.samples or len(held.samples)) + 1, *added])
    return [
        replace(job, chosen={"top_up": True}) if job.number >= first_added else job
        for job in wanted
    ]


def _question(card: Card, setup: Setup, times: Sequence[datetime], index: int) -> Question:
    """The samples take the times in turn, and each has its own seed, or they would be copies."""
    sampler = dict(setup.sampler)
    if (seed := first_seed(setup)) is not None:
        sampler["seed"] = seed + index
    at = times[index % len(times)] if times else None
    return Question(card, setup.timezone, sampler, at)

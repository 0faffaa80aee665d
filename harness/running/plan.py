"""What a run has to ask: which round, and which samples that round still lacks."""

import math
import secrets
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import count
from typing import Any

from harness.backends.base import Question
from harness.backends.kinds import BACKENDS
from harness.errors import InputError
from harness.records.attached import attached
from harness.records.cards.card import Card
from harness.records.store import Store, round_name
from harness.records.times import parse_time
from harness.records.transcripts.reader import Transcript
from harness.records.transcripts.sample import Sample, Setup, Turn
from harness.records.variables import expand, variables

NO_CARD = "there is no card to ask; add or fix rounds/<card>/card.md."


@dataclass(frozen=True)
class Job:
    """A sample to record. Its number fixes its time and seed, so a retry asks the same thing."""

    question: Question
    number: int
    replaces: str | None  # the id of the failed sample that this one retries
    chosen: dict[str, Any] | None = None  # why it is asked, where earlier scores decided that

    def new_id(self) -> str:
        """Its number, then random digits that tell a retry from the sample that it replaces."""
        return f"s{self.number:03}-{secrets.token_hex(4)}"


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
        own = transcript.setup if transcript.setup.samples else setup
        if any(sample.case for sample in transcript.samples):
            with suppress(InputError):  # A card that cannot be read cannot be finished.
                # A row that was added since leaves no gap in a round that has enough answers.
                read = store.card(card)
                if count_answered(transcript.samples) < samples_wanted(read, own) * len(read.cases):
                    return True
        elif count_answered(transcript.samples) < own.samples:
            return True
    return False


def samples_wanted(card: Card, setup: Setup) -> int:
    """How often a card, or each of its cases, is asked. By default, cases share the number."""
    if not (card.table and setup.default_samples):
        return setup.samples
    return max(math.ceil(setup.samples / len(card.cases)), len(setup.at))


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
    """The samples that bring a card, or each of its cases, to `wanted` answers, retries first."""
    if card.table:
        return case_jobs(card, setup, held, dict.fromkeys(card.cases, wanted))
    taken = {sample.number for sample in held}
    retries = [(sample.number, sample.id) for sample in held if sample.number and sample.error]
    fresh = [(number, None) for number in range(1, wanted + 1) if number not in taken]
    lacking = max(0, wanted - count_answered(held))
    times = _times(setup)  # The samples take them in turn.
    return [
        Job(_question(card, setup, number, times[(number - 1) % len(times)]), number, replaces)
        for number, replaces in [*retries, *fresh][:lacking]
    ]


def case_jobs(
    card: Card, setup: Setup, held: Sequence[Sample], wanted: Mapping[str, int]
) -> list[Job]:
    """The samples that bring each case, given by its key, up to so many answers.

    They go through the table in whole passes, so a run that is cut short has asked evenly.
    """
    of_case = defaultdict(list)
    for sample in held:
        of_case[card.case_key(sample.case)].append(sample)
    cases, times = card.cases, _times(setup)
    lacking = []
    for key, total in wanted.items():
        filled_card, own = card.for_case(cases[key]), of_case[key]
        failed = [sample for sample in own if sample.error and sample.number]
        uses = Counter(sample.asked_at for sample in own if not sample.error)
        for repeat in range(count_answered(own), total):
            at = min(times, key=uses.__getitem__)  # Each case takes every time in turn.
            uses[at] += 1
            lacking.append((repeat, filled_card, at, failed.pop(0) if failed else None))

    new_numbers = count(1 + max((sample.number or 0 for sample in held), default=0))
    found = []
    for _, filled_card, at, retried in sorted(lacking, key=lambda each: each[0]):
        number = (retried and retried.number) or next(new_numbers)
        question = _question(filled_card, setup, number, at)
        found.append(Job(question, number, retried.id if retried else None))
    return found


def marking_top_ups(card: Card, wanted: Sequence[Job], held: Transcript) -> list[Job]:
    """Mark the jobs beyond the count that the card was first run with as `chosen`.

    Whoever raises `--samples` may have seen the scores, which the comparison has to allow for.
    """
    if not held.samples:
        return list(wanted)
    first_run = next((setup for setup in held.setups if setup.samples), held.setup)
    planned = samples_wanted(card, first_run) or len(held.samples)
    answers = Counter(card.case_key(sample.case) for sample in held.samples if not sample.error)
    marked = []
    for job in wanted:
        key = card.case_key(job.question.card.case)
        answers[key] += 1
        marked.append(replace(job, chosen={"top_up": True}) if answers[key] > planned else job)
    return marked


def _times(setup: Setup) -> Sequence[datetime | None]:
    """The times to put on the clock. None is the real time."""
    return [parse_time(text) for text in setup.at] or [None]


def _question(card: Card, setup: Setup, number: int, at: datetime | None) -> Question:
    """Each sample has its own seed, or they would be copies."""
    sampler = dict(setup.sampler)
    if (seed := first_seed(setup)) is not None:
        sampler["seed"] = seed + number - 1
    return Question(card, setup.timezone, sampler, at, attached(card))

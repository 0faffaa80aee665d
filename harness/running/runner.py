"""Recording a round: a new one, or what an existing one lacks."""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

from harness.backends.blocking import block_on
from harness.errors import InputError
from harness.records.cards.card import Card
from harness.records.number_format import counted
from harness.records.settings import Settings
from harness.records.store import Store
from harness.records.transcripts.reader import Transcript
from harness.records.transcripts.recorder import Recorder
from harness.records.transcripts.sample import Setup
from harness.records.trials import Variant
from harness.running import plan
from harness.running.preflight import Preflight, Request, Say, examples, not_asked, work_out
from harness.running.server import reach
from harness.running.setups import card_change
from harness.running.workers import Batch, Progress

MOST_TROUBLES_LISTED = 10


@dataclass(frozen=True)
class Outcome:
    """What one run did."""

    round: str
    recorded: int  # samples that this run added, errors included
    failed: int  # samples of the round that still stand as errors
    skipped: tuple[str, ...]  # cards that could not be read or asked


def run_round(
    store: Store,
    request: Request,
    settings: Settings,
    *,
    round: str | None = None,
    trial: Mapping[str, Variant] | None = None,
    say: Say = lambda message: None,
    progress: Progress = lambda done, total: None,
) -> Outcome:
    """Record a new round, or what an existing one lacks.

    `trial` gives each round of the trial that this one belongs to, with its varied values.
    """
    with plan.claim(store, round) as name:
        if round is None:
            _mention_incomplete_round(store, say)
        flight = work_out(store, request, settings, name, trial, say, may_be_planned=bool(round))
        flight.refuse_faults()
        held, wanted, note = flight.held, flight.wanted, request.note
        if not flight.cards:
            raise InputError("\n".join([*flight.skipped.values(), plan.NO_CARD]))

        with reach(wanted, examples(flight.cards), settings, request.plugins, say) as target:
            flight.confirm(target)
            flight.refuse_faults()
            _tell_of_cards(store, flight, target.setup, say)
            cards = flight.cards
            if not cards:
                raise InputError("every card was skipped, so there is nothing to ask.")
            names = dict.fromkeys([*wanted.cards, *(card.name for card in cards)])
            setup = replace(target.setup, note=note or wanted.note, cards=tuple(names))

            batch = Batch(target, settings, progress)
            for card in cards:
                transcript = held[card.name]
                own = setup if settings.samples else _with_count_of(transcript.setup, setup)
                jobs = plan.jobs(card, setup, transcript.samples, plan.samples_wanted(card, own))
                jobs = plan.marking_top_ups(card, jobs, transcript)
                path = store.result_path(card.name, name)
                batch.add(card.name, jobs, Recorder(path, own, say))
            if not batch.jobs and setup.note != wanted.note:
                raise InputError(
                    f"{name} has all its samples, and a note is stored only with new ones; raise "
                    "--samples, or edit the note in the round's result.txt files."
                )
            _announce(name, setup, cards, len(batch.jobs), say)
            try:
                block_on(batch.run())
            finally:
                _sum_up(name, batch, say)
        failed = _standing_errors(held, batch)
        return Outcome(name, len(batch.recorded), failed, tuple(flight.skipped))


def _with_count_of(stored: Setup, setup: Setup) -> Setup:
    """A card that has started keeps its own number of samples."""
    if not stored.samples:
        return setup
    return replace(setup, samples=stored.samples, default_samples=stored.default_samples)


def _mention_incomplete_round(store: Store, say: Say) -> None:
    for latest in store.rounds()[-1:]:
        if plan.is_incomplete(store, latest):
            say(_how_to_finish(latest))


def _how_to_finish(round: str) -> str:
    return f"{round} is incomplete; to finish it, use `harness run --round {round}`."


def _tell_of_cards(store: Store, flight: Preflight, setup: Setup, say: Say) -> None:
    """Name each card that is skipped, or is not asked as the user may expect."""
    for name, reason in flight.skipped.items():
        say(f"Skipping {name}: {reason}")
    system_is_chosen = "system" in flight.request.given or "system" in setup.varied
    for card in flight.cards:
        for sentence in not_asked(card):
            say(sentence)
        if card.prompt_inferred and not _was_asked_before(store, card):
            say(f"{card.name} has no Prompt section, so its title is asked: {card.prompt}")
        if system_is_chosen and card.system is not None:
            say(f"{card.name} keeps its own system prompt.")
        if setup.tools is not None and (warning := card.missing_tools_warning(setup.tools)):
            say(warning)


def _was_asked_before(store: Store, card: Card) -> bool:
    """Whether the card's latest round is a run of the user's own that asked the same."""
    for round in store.rounds_of(card.name)[-1:]:
        with suppress(InputError):
            held = store.transcript(card.name, round)
            return not (held.setup.example or card_change(card, held))
    return False


def _announce(round: str, setup: Setup, cards: list[Card], count: int, say: Say) -> None:
    if not count:
        say(f"{round} already has its samples; raise --samples for more.")
        return
    where = f" at {setup.base_url}" if setup.base_url else ""
    say(f"{round}: asking {setup.model}{where} for {counted(count, 'sample')}.")
    if all(plan.samples_wanted(card, setup) == 1 for card in cards):
        return
    if setup.sampler.get("temperature") == 0:
        say("At temperature 0 the samples are near copies, so --samples 1 is enough.")
    elif (seed := plan.first_seed(setup)) is not None:
        say(f"Each sample has its own seed, counting up from {seed}.")


def _sum_up(round: str, batch: Batch, say: Say) -> None:
    """Tell of the errors and flags, and how to go on if the run fell short."""
    recorded = batch.recorded
    troubles: Counter[str] = Counter()
    for sample in recorded:
        troubles.update([f"error, {sample.error}"] if sample.error else sample.flags)
    for what, count in troubles.most_common(MOST_TROUBLES_LISTED):
        say(f"{count} of {len(recorded)} samples: {what}.")
    if recorded and plan.count_answered(recorded) < len(batch.jobs):
        say(_how_to_finish(round))


def _standing_errors(held: Mapping[str, Transcript], batch: Batch) -> int:
    """How many of the round's samples are errors that no retry has replaced."""
    earlier = [sample for transcript in held.values() for sample in transcript.samples]
    replaced = {sample.replaces for sample in batch.recorded}
    standing = [sample for sample in [*earlier, *batch.recorded] if sample.id not in replaced]
    return len(standing) - plan.count_answered(standing)

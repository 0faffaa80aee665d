"""Recording a round: a new one, or what an existing one lacks."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from types import ModuleType

from harness.backends.blocking import block_on
from harness.errors import InputError
from harness.records.cards.card import Card
from harness.records.figures import counted
from harness.records.settings import Settings
from harness.records.store import Store
from harness.records.transcripts.reader import Transcript
from harness.records.transcripts.recorder import Recorder
from harness.records.transcripts.sample import Setup
from harness.records.trials import Variant
from harness.running import plan, setups, variants
from harness.running.batch import Batch, Progress
from harness.running.target import Target, allow_fallback, reach

Say = Callable[[str], None]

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
    cards: Sequence[Card] | None,
    settings: Settings,
    *,
    round: str | None = None,
    at: Sequence[str] = (),
    fail_tools: Sequence[str] = (),
    note: str = "",
    trial: Mapping[str, Variant] | None = None,
    plugins: Sequence[ModuleType] = (),
    say: Say = lambda message: None,
    progress: Progress = lambda done, total: None,
) -> Outcome:
    """Record a new round, or what an existing one lacks.

    No `cards` means all, or those that the round set out to ask. `trial` gives each round of the
    trial that this one belongs to, with its varied values.
    """
    with plan.claim(store, round) as name:
        held = plan.transcripts(store, name)
        stored = plan.stored_setup(held)
        if round is None:
            _mention_incomplete_round(store, say)

        # Work out what to ask, and refuse what can be refused without a server.
        inherited = stored
        if round and not (stored or trial):
            inherited = variants.planned_setup(store, name)
        skipped: list[str] = []
        if cards is None:
            cards = _readable(store, inherited, skipped, say)
        for card in cards:
            held[card.name] = held.get(card.name) or store.transcript(card.name, name)
            if change := setups.card_change(card, held[card.name]):
                raise setups.SetupChanged(name, change)
        wanted = setups.wanted_setup(settings, inherited, at, fail_tools, say)
        if trial:
            wanted = variants.as_variant(wanted, name, trial)
        if stored:
            setups.refuse_change(name, stored, wanted, setups.KNOWN_AT_ONCE)
        elif not (inherited or settings.backend or settings.base_url or settings.model):
            allow_fallback(store, say)

        with reach(wanted, cards, settings, plugins, say) as target:
            if stored:
                setups.refuse_change(name, stored, target.setup, setups.KNOWN_ON_CONTACT)
            cards = _askable(cards, target, skipped, say)
            names = dict.fromkeys([*wanted.cards, *(card.name for card in cards)])
            setup = replace(target.setup, note=note or wanted.note, cards=tuple(names))

            batch = Batch(target, settings, progress)
            for card in cards:
                transcript = held[card.name]
                count = settings.samples or transcript.setup.samples or setup.samples
                jobs = plan.jobs(card, setup, transcript.samples, count)
                path = store.result_path(card.name, name)
                batch.add(card.name, jobs, Recorder(path, replace(setup, samples=count), say))
            _announce(name, setup, len(batch.jobs), say)
            try:
                block_on(batch.run())
            finally:
                _sum_up(name, batch, say)
        return Outcome(name, len(batch.recorded), _standing_errors(held, batch), tuple(skipped))


def _mention_incomplete_round(store: Store, say: Say) -> None:
    for latest in store.rounds()[-1:]:
        if plan.is_incomplete(store, latest):
            say(_how_to_finish(latest))


def _how_to_finish(round: str) -> str:
    return f"{round} is incomplete; to finish it, use `harness run --round {round}`."


def _readable(store: Store, stored: Setup | None, skipped: list[str], say: Say) -> list[Card]:
    """The cards of the round, or else of the workspace. The others are added to `skipped`."""
    cards = []
    for name in stored.cards if stored and stored.cards else store.card_names():
        try:
            cards.append(store.card(name))
        except InputError as error:
            say(f"Skipping {name}: {error}")
            skipped.append(name)
    if not cards:
        raise InputError("there is no card to ask; add or mend rounds/<card>/card.md.")
    return cards


def _askable(cards: Sequence[Card], target: Target, skipped: list[str], say: Say) -> list[Card]:
    """The cards that this backend can ask. The others are added to `skipped`."""
    kept = []
    for card in cards:
        if reason := target.backend.skips(card):
            say(f"Skipping {card.name}: {reason}.")
            skipped.append(card.name)
            continue
        if card.prompt_inferred:
            say(f"{card.name} has no Prompt section, so its title is asked: {card.prompt}")
        offered = target.setup.tools
        if offered is not None and (warning := card.missing_tools_warning(offered)):
            say(warning)
        kept.append(card)
    if not kept:
        raise InputError("every card was skipped, so there is nothing to ask.")
    return kept


def _announce(round: str, setup: Setup, count: int, say: Say) -> None:
    if not count:
        say(f"{round} already has its samples; raise --samples for more.")
        return
    where = f" at {setup.base_url}" if setup.base_url else ""
    say(f"{round}: asking {setup.model}{where} for {counted(count, 'sample')}.")
    if len(setup.at) > setup.samples:
        say(f"--at has {len(setup.at)} times, and only the first {setup.samples} get a sample.")
    if setup.samples == 1:
        return
    if setup.sampler.get("temperature") == 0:
        say("At temperature 0 the samples are near copies, so intervals will look too narrow.")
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

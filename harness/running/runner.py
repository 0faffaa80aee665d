"""Recording a round. Nothing is graded here."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from types import ModuleType

from harness.backends.base import CUT
from harness.backends.blocking import block_on
from harness.backends.connection import Connection, Outage, retrying
from harness.backends.openai.tool_loop import ToolLoop
from harness.errors import HarnessError, InputError, ServerFault
from harness.records.cards.card import Card
from harness.records.settings import Settings
from harness.records.store import Store
from harness.records.transcripts.markup import find_markup
from harness.records.transcripts.recorder import Recorder
from harness.records.transcripts.sample import Sample, Setup
from harness.running import plan
from harness.running.target import Target, allow_fallback, model_file, reach

Say = Callable[[str], None]


@dataclass(frozen=True)
class Outcome:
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
    plugins: Sequence[ModuleType] = (),
    say: Say = lambda message: None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Outcome:
    """Record a new round, or what an existing one lacks. No `cards` means all, or the round's."""
    with plan.claim(store, round) as name, ExitStack() as stack:
        held = plan.transcripts(store, name)
        stored = plan.stored_setup(held)
        if round is None and (last := store.rounds()[-1:]) and plan.shortfall(store, last[0]):
            say(f"{last[0]} is incomplete; to finish it, use `harness run --round {last[0]}`.")
        skipped: list[str] = []
        chosen = _readable(store, stored, skipped, say) if cards is None else cards
        if not chosen:
            raise InputError("there is no card to ask; add or mend rounds/<card>/card.md.")
        for card in chosen:
            held[card.name] = held.get(card.name) or store.transcript(card.name, name)
            plan.refuse_changed_card(name, card, held[card.name])
        wanted = plan.wanted_setup(settings, stored, at, fail_tools, say)
        if stored:
            plan.refuse_change(name, stored, wanted, plan.KNOWN_AT_ONCE)
        elif not (settings.backend or settings.base_url or settings.model):
            allow_fallback(store, say)
        target = stack.enter_context(reach(wanted, chosen, settings, plugins, say))
        if stored:
            plan.refuse_change(name, stored, target.setup, plan.KNOWN_ON_CONTACT)
        chosen = _askable(chosen, target, skipped, say)
        names = tuple(dict.fromkeys([*wanted.cards, *(card.name for card in chosen)]))
        setup = replace(target.setup, note=note or (stored or wanted).note, cards=names)

        batch = _Batch(target, settings, progress)
        for card in chosen:
            transcript = held[card.name]
            count = settings.samples or transcript.setup.samples or setup.samples
            own = replace(setup, samples=count)
            recorder = Recorder(store.result_path(card.name, name), own)
            batch.add(card, plan.jobs(card, own, transcript.samples), recorder)
        _announce(name, setup, len(batch.jobs), say)
        try:
            block_on(batch.run())
        finally:
            for what, count in batch.troubles.most_common(10):
                say(f"{count} of {batch.done} samples: {what}.")
            if batch.done and (batch.errors or batch.done < len(batch.jobs)):
                say(f"{name} is incomplete; to finish it, use `harness run --round {name}`.")
        standing = sum(bool(sample.error) for t in held.values() for sample in t.samples)
        return Outcome(name, batch.done, standing - batch.retried + batch.errors, tuple(skipped))


def check_server(settings: Settings, say: Say, plugins: Sequence[ModuleType] = ()) -> list[str]:
    """What stands in the way of a run. The embedded model is neither fetched nor started."""
    try:
        wanted = plan.wanted_setup(settings, None, (), (), say)
        if wanted.backend == "embedded":
            from harness.backends.embedded.server import MODEL, check_ready

            check_ready(file := model_file(wanted, settings))
            say(f"No server is used; a run asks the embedded model, {file or MODEL}.")
            return []
        with reach(wanted, (), settings, plugins, say) as target:
            setup = target.setup
        if isinstance(target.backend, ToolLoop):
            block_on(target.backend.try_out(target.connect()))
    except HarnessError as error:
        return [str(error)]
    tools = ", ".join(setup.tools or ()) or "none"
    say(f"{setup.server or 'The server'} at {setup.base_url} has {setup.model}. Tools: {tools}.")
    return []


def _readable(store: Store, stored: Setup | None, skipped: list[str], say: Say) -> list[Card]:
    cards = []
    for name in (stored and stored.cards) or store.card_names():
        try:
            cards.append(store.card(name))
        except InputError as error:
            say(f"Skipping {name}: {error}")
            skipped.append(name)
    return cards


def _askable(cards: Sequence[Card], target: Target, skipped: list[str], say: Say) -> list[Card]:
    kept = []
    for card in cards:
        if reason := target.backend.skips(card):
            say(f"Skipping {card.name}: {reason}.")
            skipped.append(card.name)
            continue
        if card.prompt_inferred:
            say(f"{card.name} has no Prompt section, so its title is asked: {card.prompt}")
        kept.append(card)
    if not kept:
        raise InputError("every card was skipped, so there is nothing to ask.")
    return kept


def _announce(round: str, setup: Setup, count: int, say: Say) -> None:
    if not count:
        say(f"{round} already has its samples; raise --samples for more.")
        return
    where = f" at {setup.base_url}" if setup.base_url else ""
    say(f"{round}: asking {setup.model}{where} for {count} sample{'s' * (count > 1)}.")
    if len(setup.at) > setup.samples:
        say(f"--at has {len(setup.at)} times, and only the first {setup.samples} get a sample.")
    if setup.samples > 1 and setup.sampler.get("temperature") == 0:
        say("At temperature 0 the samples are near copies, so intervals will look too narrow.")
    elif setup.samples > 1 and type(seed := setup.sampler.get("seed")) is int and seed >= 0:
        say(f"Each sample has its own seed, counting up from {seed}.")


class _Batch:
    """The samples of one run, shared out among workers and stored as each one ends."""

    def __init__(
        self, target: Target, settings: Settings, progress: Callable[[int, int], None]
    ) -> None:
        self.jobs: list[plan.Job] = []
        self.done = self.errors = self.retried = 0
        self.troubles: Counter[str] = Counter()
        self._target = target
        self._settings = settings
        self._progress = progress
        self._recorders: dict[str, Recorder] = {}
        self._left: Counter[str] = Counter()
        self._outage = False

    def add(self, card: Card, jobs: list[plan.Job], recorder: Recorder) -> None:
        self.jobs += jobs
        self._left[card.name] = len(jobs)
        self._recorders[card.name] = recorder

    async def run(self) -> None:
        queue = iter(self.jobs)
        # The embedded server has one slot, and requests that queued for it could time out.
        workers = 1 if self._target.setup.backend == "embedded" else self._settings.concurrency

        async def work() -> None:
            task = asyncio.current_task()
            async with self._target.connect() as connection:
                for job in queue:
                    if self._outage or (task and task.cancelling()):
                        break
                    self._store(job, await self._ask(connection, job))

        self._progress(0, len(self.jobs))
        try:
            async with asyncio.TaskGroup() as group:
                for _ in range(min(workers, len(self.jobs))):
                    group.create_task(work())
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None
        finally:
            for recorder in self._recorders.values():
                recorder.__exit__()

    async def _ask(self, connection: Connection, job: plan.Job) -> Sample:
        question = job.question
        asked_at, recorded_at, start = question.now(), datetime.now(UTC), time.monotonic()
        try:
            attempt = partial(self._target.backend.ask, connection, question)
            sample = await retrying(attempt, self._settings.retries)
        except ServerFault as fault:
            self._outage |= isinstance(fault, Outage)
            sample = plan.unanswered(question.card, self._target.setup, asked_at)
            sample = replace(sample, error=str(fault))
        return replace(
            sample,
            id=job.new_id(),
            timezone=question.timezone,
            recorded_at=recorded_at.replace(microsecond=0),
            seconds=round(time.monotonic() - start, 3),
            flags=tuple(dict.fromkeys([*sample.flags, *_flags(sample)])),
            replaces=job.replaces,
        )

    def _store(self, job: plan.Job, sample: Sample) -> None:
        card = job.question.card.name
        self._recorders[card].add(sample)
        self._left[card] -= 1
        if not self._left[card]:  # A large suite would otherwise run out of file handles.
            self._recorders.pop(card).__exit__()
        self.done += 1
        self.errors += bool(sample.error)
        self.retried += bool(job.replaces)
        self.troubles.update([f"error, {sample.error}"] if sample.error else sample.flags)
        self._progress(self.done, len(self.jobs))


def _flags(sample: Sample) -> list[str]:
    """What is odd about an outcome that is graded all the same."""
    if sample.error:
        return []
    flags = {
        CUT: sample.finish_reason == "length",
        "stopped by the server's content filter": sample.finish_reason == "content_filter",
        "stopped by the server for repeating itself": sample.finish_reason == "repetition",
        "the answer is empty": not sample.answer,
        "tool markup in the answer; the server may be at fault": find_markup(sample.answer),
    }
    return [flag for flag, holds in flags.items() if holds]

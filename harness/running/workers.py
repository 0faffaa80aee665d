"""Asking a list of samples through several workers, and storing each as it ends."""

import asyncio
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

from harness.backends.base import CUT
from harness.backends.connection import Connection, Outage, retrying
from harness.backends.kinds import kind_of
from harness.errors import ServerFault
from harness.records.attached import digests
from harness.records.settings import Settings
from harness.records.transcripts.markup import find_markup
from harness.records.transcripts.recorder import Recorder
from harness.records.transcripts.sample import Sample
from harness.running import plan
from harness.running.server import Target

Progress = Callable[[int, int], None]

_EARLY_STOPS = {
    "length": CUT,
    "model_length": CUT,
    "content_filter": "stopped by the server's content filter",
    "repetition": "stopped by the server for repeating itself",
}


class Batch:
    """The samples of one run. `recorded` holds those that are stored so far, errors included."""

    def __init__(self, target: Target, settings: Settings, progress: Progress) -> None:
        self.jobs: list[plan.Job] = []
        self.recorded: list[Sample] = []
        self._target = target
        self._settings = settings
        self._progress = progress
        self._recorders: dict[str, Recorder] = {}
        self._server_is_down = False

    def add(self, card: str, jobs: list[plan.Job], recorder: Recorder) -> None:
        """Queue one card's jobs, with the recorder that stores their samples."""
        self.jobs += jobs
        self._recorders[card] = recorder

    async def run(self) -> None:
        queue = iter(self.jobs)
        self._progress(0, len(self.jobs))
        with ExitStack() as closing:
            for recorder in self._recorders.values():
                closing.enter_context(recorder)
            try:
                async with asyncio.TaskGroup() as group:
                    for _ in range(self._worker_count()):
                        group.create_task(self._work(queue))
            except ExceptionGroup as failures:
                raise failures.exceptions[0] from None

    def _worker_count(self) -> int:
        # A server that we start has one slot, and requests that queued for it could time out.
        if kind_of(self._target.setup.backend).starts_server:
            return 1
        return min(self._settings.concurrency, len(self.jobs))

    async def _work(self, queue: Iterator[plan.Job]) -> None:
        task = asyncio.current_task()
        async with self._target.connect() as connection:
            for job in queue:
                if self._server_is_down or (task and task.cancelling()):
                    break
                self._store(job, await self._ask(connection, job))

    async def _ask(self, connection: Connection, job: plan.Job) -> Sample:
        question = job.question
        asked_at = question.now()
        recorded_at = datetime.now(UTC).replace(microsecond=0)
        start = time.monotonic()
        try:
            attempt = partial(self._target.backend.ask, connection, question)
            sample = await retrying(attempt, self._settings.retries)
        except ServerFault as fault:
            if isinstance(fault, Outage):
                self._server_is_down = True
            sample = plan.unanswered(question.card, self._target.setup, asked_at)
            sample = replace(sample, error=str(fault))
        return replace(
            sample,
            id=job.new_id(),
            timezone=question.timezone,
            recorded_at=recorded_at,
            seconds=round(time.monotonic() - start, 3),
            flags=tuple(dict.fromkeys([*sample.flags, *_flags(sample)])),
            replaces=job.replaces,
            chosen=job.chosen,
            case=question.card.case,
            attachments=digests(question.files),
        )

    def _store(self, job: plan.Job, sample: Sample) -> None:
        self._recorders[job.question.card.name].add(sample)
        self.recorded.append(sample)
        self._progress(len(self.recorded), len(self.jobs))


def _flags(sample: Sample) -> Iterator[str]:
    """What is odd about an outcome that is graded all the same."""
    if sample.error:
        return
    if sample.finish_reason in _EARLY_STOPS:
        yield _EARLY_STOPS[sample.finish_reason]
    if not sample.answer:
        yield "the answer is empty"
    if find_markup(sample.answer):
        yield "tool markup in the answer; the server may be at fault"

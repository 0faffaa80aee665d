"""Putting many questions to the judge: several at once, and each only once."""

import asyncio
import re
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from harness.backends.blocking import block_on
from harness.backends.connection import Connection, Outage
from harness.errors import Cause, ServerError, ServerFault
from harness.judge.model import JudgeModel
from harness.judge.question import Question
from harness.judge.quick import NoProbabilities, QuickJudge, fits_one_token
from harness.judge.reasoned import ask_reasoned
from harness.records.images import read_stored
from harness.records.worksheets.grade import Mark

Answers = list[tuple[Question, Mark]]
Progress = Callable[[int, int], None]

SHORTEST_PAUSE = 0.25  # seconds between saves
PAUSE_PER_SECOND_SAVING = 10  # so that saving a large worksheet takes a tenth of the time at most
# After so many transcripts in a row on which the retries ran out, the fault is not theirs.
MOST_FAILURES_IN_A_ROW = 5
# These come of the transcript itself, so asking again would change nothing.
_LASTING = (Cause.OVERFLOW, Cause.MODERATION, Cause.MALFORMED_OUTPUT)


class Judge:
    """A model that is asked in one mode.

    Attributes:
        failures: What went wrong with single transcripts, each message once.
    """

    def __init__(self, model: JudgeModel, mode: str, say: Callable[[str], None]) -> None:
        self.failures: list[str] = []
        self._model = model
        self._say = say
        self._quick = QuickJudge() if mode == "quick" else None
        self._unsaved: Answers = []
        self._failures_in_a_row = 0

    def decide(
        self, questions: Sequence[Question], save: Callable[[Answers], None], progress: Progress
    ) -> None:
        """Ask the questions, and hand the marks to `save` as they come, even on an interrupt.

        Of questions with one `identity`, only one is asked and handed over. One whose request
        failed gets a mark with no points if it would fail again, and else no mark. A failure that
        is the server's and no transcript's is raised as a ServerError.
        """
        distinct = {question.identity: question for question in questions}
        # One worker takes all the lines of a transcript, so that the server reads it once.
        by_transcript = defaultdict(list)
        for question in distinct.values():
            by_transcript[question.context].append(question)
        done = 0

        def count() -> None:
            nonlocal done
            done += 1
            progress(done, len(distinct))

        progress(0, len(distinct))
        try:
            block_on(self._run(list(by_transcript.values()), save, count))
        finally:
            self._save(save)

    async def _run(
        self,
        groups: list[list[Question]],
        save: Callable[[Answers], None],
        count: Callable[[], None],
    ) -> None:
        queue = iter(groups)
        try:
            async with asyncio.TaskGroup() as tasks:
                saving = tasks.create_task(self._keep_saving(save))
                wanted = min(self._model.workers, len(groups))
                workers = [tasks.create_task(self._work(queue, count)) for _ in range(wanted)]
                await asyncio.gather(*workers, return_exceptions=True)
                saving.cancel()
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None

    async def _keep_saving(self, save: Callable[[Answers], None]) -> None:
        took = 0.0
        while True:
            await asyncio.sleep(max(SHORTEST_PAUSE, PAUSE_PER_SECOND_SAVING * took))
            start = time.monotonic()
            self._save(save)
            took = time.monotonic() - start

    def _save(self, save: Callable[[Answers], None]) -> None:
        answers, self._unsaved = self._unsaved, []
        if answers:
            save(answers)

    async def _work(self, queue: Iterator[list[Question]], count: Callable[[], None]) -> None:
        async with self._model.connect() as connection:
            for questions in queue:
                for question in questions:
                    mark = await self._mark_or_failure(connection, question)
                    if mark is None:  # The transcript's other lines wait for the next time too.
                        break
                    self._unsaved.append((question, replace(mark, judge=self._model.name)))
                    count()

    async def _mark_or_failure(self, connection: Connection, question: Question) -> Mark | None:
        try:
            mark = await self._mark_with_images(connection, question)
        except Outage:
            raise
        except ServerFault as fault:
            if str(fault) not in self.failures:
                self.failures.append(str(fault))
            if fault.cause in _LASTING:
                return Mark(None, "judge", why=f"the judge could not be asked: {fault}")
            was_retried = fault.cause is Cause.WAIT or (fault.status or 500) >= 500
            if was_retried:
                self._failures_in_a_row += 1
            if self._failures_in_a_row >= MOST_FAILURES_IN_A_ROW:
                raise
            return None
        self._failures_in_a_row = 0
        return mark

    async def _mark_with_images(self, connection: Connection, question: Question) -> Mark:
        """A judge that cannot be shown all of the sample's images gives only an unsure mark."""
        if not question.images:
            return await self._mark(self._model, connection, question)
        images = [data for path in question.images if (data := read_stored(path))]
        if self._model.chat.server.takes_images and len(images) == len(question.images):
            try:
                return await self._mark(replace(self._model, images=images), connection, question)
            except ServerError as error:
                if not re.search("image|vision|multi.?modal|content", error.said, re.IGNORECASE):
                    raise
        mark = await self._mark(self._model, connection, question)
        return replace(mark, unsure=True, why=f"{mark.why} (The judge could not see the image.)")

    async def _mark(self, model: JudgeModel, connection: Connection, question: Question) -> Mark:
        if self._quick and fits_one_token(question):
            try:
                if mark := await self._quick.ask(model, connection, question):
                    return mark
            except NoProbabilities:
                if self._quick:  # Another worker may have found it out meanwhile.
                    self._say(
                        "The judge's server gives no probabilities, so the judge falls back "
                        "from the quick mode to the reasoned one."
                    )
                self._quick = None
        return await ask_reasoned(model, connection, question)

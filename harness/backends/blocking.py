"""Running a coroutine from plain code, in a terminal or in a notebook whose loop is busy."""

import asyncio
import contextvars
import threading
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any, TypeVar

T = TypeVar("T")

TIDYING_SECONDS = 1


def block_on(work: Coroutine[Any, Any, T]) -> T:
    """Run `work` in a thread. An interrupt cancels it and waits; a second one stops waiting."""
    loop = asyncio.new_event_loop()
    task = loop.create_task(work)
    ended = threading.Event()

    def run() -> None:
        try:
            with suppress(BaseException):  # The task keeps it for the caller.
                loop.run_until_complete(task)
            loop.run_until_complete(_tidy_up())
        finally:
            loop.close()
            ended.set()

    def wait() -> None:
        while not ended.wait(0.1):  # On Windows, Ctrl-C cannot break a wait that has no limit.
            pass

    # The context tells Jupyter which cell the thread's output belongs to.
    threading.Thread(target=contextvars.copy_context().run, args=(run,), daemon=True).start()
    try:
        wait()
    except BaseException:
        with suppress(RuntimeError):  # The loop has just closed.
            loop.call_soon_threadsafe(task.cancel)
        wait()
        raise
    return task.result()


async def _tidy_up() -> None:
    """Close what a reply that was left half read leaves open, or asyncio would complain of it."""
    await asyncio.get_running_loop().shutdown_asyncgens()
    while True:
        await asyncio.sleep(0)  # A generator that was dropped gets its closing task a turn later.
        left = asyncio.all_tasks() - {asyncio.current_task()}
        if not left:
            return
        _, unfinished = await asyncio.wait(left, timeout=TIDYING_SECONDS)
        for task in unfinished:
            task.cancel()
        if unfinished:
            await asyncio.wait(unfinished, timeout=TIDYING_SECONDS)
            return

"""How a check asks the judge about a part of an answer.

A check never waits for a model. It is run once with no judge; if that leaves its line pending or
unsure and a judge is set, its questions are collected and asked, and it is run again.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from harness.checks.finding import Finding

Answerer = Callable[[str, str], Finding | None]

_answerer: ContextVar[Answerer | None] = ContextVar("answerer", default=None)


def ask_judge(text: str, question: str) -> Finding | None:
    """The judge's answer to a yes-or-no question about a text, or None if there is none yet.

    Call it from a check, and return a pending or unsure finding where it gives None.

    Args:
        text: All that the judge sees, such as one sentence of the answer. It is treated as data.
        question: What is asked about it.
    """
    answerer = _answerer.get()
    return answerer(text, question) if answerer else None


@contextmanager
def answered_by(answerer: Answerer) -> Iterator[None]:
    """Let `answerer` answer the questions of the checks that run in this context."""
    token = _answerer.set(answerer)
    try:
        yield
    finally:
        _answerer.reset(token)

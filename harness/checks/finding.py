"""What a check is: a function from a sample, and the literals on a card, to a finding."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, wraps
from types import ModuleType
from typing import Any, TypeVar, cast, overload

from harness.records.transcripts.sample import Sample


@dataclass(frozen=True)
class Finding:
    """What a check found in one sample.

    Attributes:
        holds: Whether the check holds. None means that the transcript cannot show it, which
            leaves the line pending.
        why: A fact about the sample, worded so that it reads true under `not` as well.
        evidence: Exact quotes from the transcript.
        unsure: Whether the text can be read in another way, so that a person should look.
    """

    holds: bool | None
    why: str
    evidence: tuple[str, ...] = ()
    unsure: bool = False


class Undecided(Exception):
    """Raised inside a check when the sample cannot show whether it holds. The message says why."""


Check = Callable[..., Finding | bool | None]
Truth = Callable[[Sample], str]
_Function = TypeVar("_Function", bound=Check)


@overload
def check(function: _Function, *, truth: Truth | None = None) -> _Function: ...
@overload
def check(*, truth: Truth | None = None) -> Callable[[_Function], _Function]: ...
def check(function: Check | None = None, *, truth: Truth | None = None) -> Any:
    """Let cards use a function as a check, under its own name.

    Write `@check`, or `@check(truth=...)`. The arguments that a card gives are validated when
    the card is read.

    Args:
        function: Takes the sample and then the card's arguments. Returns a `Finding`, True or
            False, or None where the sample cannot show the answer.
        truth: Takes a sample and returns, in words, the fact that the check compares it with,
            such as the day on which it was asked. Worksheets and the judge are shown that fact.
    """
    if function is None:
        return partial(check, truth=truth)

    # The function itself is marked, so a plain `check(function)` registers it too.
    vars(function).update(is_check=True, check_truth=truth)

    @wraps(function)
    def pending_where_undecided(*given: Any, **named: Any) -> Finding | bool | None:
        try:
            return function(*given, **named)
        except Undecided as reason:
            return Finding(None, str(reason))
        except (TimeoutError, MemoryError, RecursionError):
            return Finding(None, "the check ran out of time or room on this sample")

    return pending_where_undecided


def declared_truth(function: Check) -> Truth | None:
    """What a check gave as `@check(truth=...)`."""
    return cast("Truth | None", getattr(function, "check_truth", None))


def checks_in(module: ModuleType) -> dict[str, Check]:
    """The functions of a module that are marked with `@check`, by name."""
    return {
        name: value
        for name, value in vars(module).items()
        if getattr(value, "is_check", None) is True
    }

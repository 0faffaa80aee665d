"""What a check is: a function from a sample, and literals on the card, to a finding."""

from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType
from typing import TypeVar


@dataclass(frozen=True)
class Finding:
    """Whether a check holds; None where the transcript cannot show it, which leaves a line pending.

    `why` states a fact about the sample, so that it reads true under `not` as well.
    Each piece of `evidence` is an exact quote from the transcript.
    """

    holds: bool | None
    why: str
    evidence: tuple[str, ...] = ()
    unsure: bool = False


Check = Callable[..., Finding | bool]
_Function = TypeVar("_Function", bound=Check)


def check(function: _Function) -> _Function:
    """Let cards use a function as a check, under its own name. Its first argument is the sample."""
    function.__dict__["is_check"] = True
    return function


def checks_in(module: ModuleType) -> dict[str, Check]:
    return {
        name: value
        for name, value in vars(module).items()
        if getattr(value, "is_check", None) is True
    }

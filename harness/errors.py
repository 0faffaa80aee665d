"""Every error that the harness raises on purpose.

HarnessError
├── InputError      a file, flag or setting needs mending
├── ServerError
│   ├── ServerFault     one request failed; the sample is an error, never a grade
│   └── ServerRefusal   no request can succeed (key, model, address); the run stops
└── ReportError     a notebook failed
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class HarnessError(Exception):
    """An error whose message is written for the user."""


class InputError(HarnessError):
    """Bad input. The message says what to mend, after the file and line where those are known."""

    def __init__(self, message: str, path: Path | None = None, line: int | None = None) -> None:
        where = f"{path}:{line}: " if path and line else f"{path}: " if path else ""
        super().__init__(where + message)
        self.path = path
        self.line = line


class ServerError(HarnessError):
    """The server or the network failed, which says nothing about the model."""


class ServerFault(ServerError):
    """One request failed. It is worth repeating if `passing`, after `retry_after` seconds."""

    def __init__(
        self, message: str, *, passing: bool = True, retry_after: float | None = None
    ) -> None:
        super().__init__(message)
        self.passing = passing
        self.retry_after = retry_after


class ServerRefusal(ServerError):
    """The key, the model or the address is wrong, so every request would fail alike."""


class ReportError(HarnessError):
    """A notebook could not be run or rendered."""


@contextmanager
def located(path: Path | None, line: int | None = None) -> Iterator[None]:
    """Give a place to any InputError that is raised without one."""
    try:
        yield
    except InputError as error:
        if error.path:
            raise
        raise InputError(str(error), path, line) from None

"""Every error that the harness raises on purpose.

HarnessError
├── InputError      a file, flag or setting needs fixing
├── ServerError
│   ├── ServerFault     one request failed; the sample is an error, never a grade
│   └── ServerRefusal   no request can succeed (key, credit, model); the run stops
└── ReportError     a notebook failed
"""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import Enum, auto
from pathlib import Path


class HarnessError(Exception):
    """An error whose message is written for the user."""


class InputError(HarnessError):
    """Bad input. The message says what to fix, after the file and line where those are known."""

    def __init__(self, message: str, path: Path | None = None, line: int | None = None) -> None:
        if path and line:
            message = f"{path}:{line}: {message}"
        elif path:
            message = f"{path}: {message}"
        super().__init__(message)
        self.path = path
        self.line = line


class Cause(Enum):
    """Why a server turned a request down. `backends/error_causes.py` tells them apart."""

    KEY = auto()
    MODEL = auto()
    ADDRESS = auto()
    NO_CREDIT = auto()
    NO_TOOLS = auto()
    NO_STREAMING = auto()
    OVERFLOW = auto()  # The conversation does not fit the model's context.
    MODERATION = auto()
    MALFORMED_OUTPUT = auto()  # The server could not parse what the model wrote.
    DAILY_LIMIT = auto()
    WAIT = auto()


class ServerError(HarnessError):
    """The server or the network failed, which says nothing about the model.

    Attributes:
        status: The HTTP status, if the server gave one.
        cause: The kind of failure, if it is a known one.
        said: The server's own words, if any, with the key masked.
    """

    def __init__(
        self,
        message: str = "",
        *,
        status: int | None = None,
        cause: Cause | None = None,
        said: str = "",
    ) -> None:
        super().__init__(message)
        self.status = status
        self.cause = cause
        self.said = said


class ServerFault(ServerError):
    """One request failed. It is worth repeating if `passing`, after `retry_after` seconds."""

    def __init__(
        self,
        message: str,
        *,
        passing: bool = True,
        retry_after: float | None = None,
        status: int | None = None,
        cause: Cause | None = None,
        said: str = "",
    ) -> None:
        super().__init__(message, status=status, cause=cause, said=said)
        self.passing = passing
        self.retry_after = retry_after


class ServerRefusal(ServerError):
    """The key, account, model or address is at fault, so every request would fail alike."""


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

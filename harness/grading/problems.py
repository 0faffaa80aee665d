"""The files that had to be left out, for as long as they stay as they were."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from harness.errors import InputError
from harness.records.store import stamp_of


class _Cause(NamedTuple):
    task: Hashable
    path: Path | None
    stamp: object


class Problems:
    """Collects InputErrors, so that one bad file hides nothing else. `say` hears each once."""

    def __init__(self, say: Callable[[str], None]) -> None:
        self._say = say
        self._causes: dict[str, _Cause] = {}

    def current(self) -> list[str]:
        """The messages, less those about a file that has been edited since."""
        self._causes = {
            message: cause
            for message, cause in self._causes.items()
            if cause.path is None or stamp_of(cause.path) == cause.stamp
        }
        return list(self._causes)

    def add(self, error: InputError, task: Hashable = None) -> None:
        message = str(error)
        if message not in self._causes:
            self._say(message)
        self._causes[message] = _Cause(task, error.path, error.path and stamp_of(error.path))

    @contextmanager
    def noting(self, task: Hashable = None) -> Iterator[None]:
        """Note an InputError and go on. When a named `task` works, its old errors are dropped."""
        try:
            yield
        except InputError as error:
            self.add(error, task)
        else:
            if task is not None:
                causes = self._causes.items()
                self._causes = {message: cause for message, cause in causes if cause.task != task}

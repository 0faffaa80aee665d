"""Adding samples to result.txt, so that none is lost whatever else is done to the file."""

import os
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from io import FileIO
from pathlib import Path
from typing import NamedTuple, Self

from harness.errors import InputError
from harness.records import files
from harness.records.transcripts.reader import HEADER, VERSION, Transcript, parse_transcript
from harness.records.transcripts.sample import Sample, Setup
from harness.records.transcripts.writer import format_sample, format_setup

TORN = "result.torn.txt"  # the tails of writes that were cut short
BEFORE_EDIT = "result.before-edit.txt"  # the file as it was before an edit took samples out
UNREADABLE = "result.unreadable.txt"  # what replaced the file during a run, and could not be read

_SYNC_SECONDS = 1  # A killed process loses nothing that it wrote. A power cut may lose this much.
_QUIET_SECONDS = 0.1  # how long a changed file must stand still before its writer counts as done
_MOST_WAITS = 20


class _State(NamedTuple):
    """What changes when a file is replaced or written to."""

    inode: int
    size: int
    modified: int

    @classmethod
    def of(cls, file: Path | int) -> "_State | None":
        """The state of a file given by path or descriptor, or None if it is missing."""
        try:
            status = os.stat(file)  # noqa: PTH116
        except OSError:
            return None
        return cls(status.st_ino, status.st_size, status.st_mtime_ns)


class Recorder:
    """Appends samples to a result.txt, which is made with the first. Hold the round's lock.

    Before each sample, and on closing, it looks whether someone else has changed the file. If
    so, their text stands and the samples that it lacks are added again. No file is held open.

    Args:
        path: The result.txt.
        setup: The set-up under which the new samples were asked.
        say: Is told when the file was changed, and what was done about it.
    """

    def __init__(
        self, path: Path, setup: Setup, say: Callable[[str], None] = lambda message: None
    ) -> None:
        self._path = path
        self._setup = setup
        self._say = say
        self._added: dict[str, str] = {}  # the text of each new sample, by its id
        self._written: list[str] = []  # the file's whole text as we left it, in pieces
        self._state: _State | None = None  # the file's state as we left it
        self._synced = time.monotonic()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def add(self, sample: Sample) -> None:
        """Store one sample."""
        text = format_sample(sample, self._setup)
        self._added[sample.id] = text
        try:
            if not self._append(text):
                self._rewrite()
        except BaseException:
            del self._added[sample.id]
            raise

    def close(self) -> None:
        """See that every sample is still in the file, and on the disk. It may be called again."""
        if self._added and not self._append("", sync=True):
            self._rewrite()

    def _append(self, text: str, sync: bool = False) -> bool:
        """Add text to the file, unless it is no longer as we left it."""
        if self._state is None or _State.of(self._path) != self._state:
            return False
        data = text.encode()
        try:
            with FileIO(self._path, "a") as file:
                if _State.of(file.fileno()) != self._state:
                    return False
                _write_whole(file, data, self._state.size)
                self._note_state(_State.of(file.fileno()), self._state.size + len(data))
                self._written.append(text)
                if sync or time.monotonic() - self._synced > _SYNC_SECONDS:
                    os.fsync(file.fileno())
                    self._synced = time.monotonic()
        except OSError as error:
            raise files.cannot_write(self._path, error) from error
        return True

    def _note_state(self, state: _State | None, size: int) -> None:
        """A size other than ours means that someone wrote at the same instant: look again."""
        self._state = state if state and state.size == size else None

    def _rewrite(self) -> None:
        """Write the file anew from what it holds now, with any of our samples that it lacks."""
        before = "".join(self._written)
        if before:
            _wait_for_quiet(self._path)
        for _ in range(files.ATTEMPTS):
            found = files.bytes_if_any(self._path)
            remarks: list[str] = []
            text = self._completed(*self._to_keep(found or b"", before, remarks))
            data = files.as_bytes(text)
            try:
                files.replace_bytes(self._path, found, data)
            except files.ChangedMeanwhile:
                continue
            self._written = [text]
            self._note_state(_State.of(self._path), len(data))
            if before and found != files.as_bytes(before):
                changed = f"{self._path} was changed during the run; no new sample is lost."
                self._say(" ".join([changed, *remarks]))
            return
        raise files.ChangedMeanwhile(self._path)

    def _to_keep(self, found: bytes, before: str, remarks: list[str]) -> tuple[str, Transcript]:
        """The text to build on, and what it holds. Whatever it leaves out is kept beside it.

        `found` is what the file holds, and `before` is what we left in it.
        """
        parse = partial(parse_transcript, path=self._path)
        if before and files.as_bytes(before).startswith(found.rstrip(b"\0")):
            return before, parse(before)  # It was deleted or cut, and holds nothing of theirs.
        try:
            text = files.as_text(found, self._path)
            stored = parse(text)
        except InputError:
            if not before:
                raise
            self._keep_aside(UNREADABLE, found)
            remarks.append(f"What replaced it cannot be read, and is now in {UNREADABLE}.")
            return before, parse(before)
        if stored.cut_short:  # It could be a sample whose end a person deleted.
            self._keep_aside(TORN, files.as_bytes(stored.torn))
        if before and _ids(parse(before)) - _ids(stored) - self._added.keys():
            self._keep_aside(BEFORE_EDIT, files.as_bytes(before))
            remarks.append(f"The older samples that it no longer has are in {BEFORE_EDIT}.")
        return text.removesuffix(stored.torn), stored

    def _completed(self, text: str, stored: Transcript) -> str:
        """The text with our samples that it lacks, under our set-up."""
        held = _ids(stored)
        lacking = [sample for name, sample in self._added.items() if name not in held]
        text = text.rstrip("\n") + "\n" if text.strip("\n") else ""
        text += self._setup_after(stored, gap="\n" if text else "")
        return text + "".join(lacking)

    def _setup_after(self, stored: Transcript, gap: str) -> str:
        """The text that puts our set-up in force at the end of a file."""
        if not stored.setups:
            return f"{gap}{HEADER} {VERSION}\n{format_setup(self._setup)}"
        last = stored.setups[-1]
        if self._written:  # A note that a person has rewritten during the run stands.
            last = replace(last, note=self._setup.note, example=self._setup.example)
        return "" if last == self._setup else gap + format_setup(self._setup)

    def _keep_aside(self, name: str, data: bytes) -> None:
        def added(held: bytes) -> bytes:
            if held.endswith(data):  # from an earlier try at the same write
                return held
            return held + b"\n" + data if held else data

        files.update_bytes(self._path.with_name(name), added)


def _ids(transcript: Transcript) -> set[str]:
    return {sample.id for sample in transcript.samples + transcript.retried}


def _write_whole(file: FileIO, data: bytes, size: int) -> None:
    """Append all of `data`, or leave the file at its former `size`."""
    try:
        while data:
            data = data[file.write(data) :]
    except BaseException:
        file.truncate(size)
        raise


def _wait_for_quiet(path: Path) -> None:
    """An editor may empty a file and then fill it. Replacing it in between would lose the edit."""
    for _ in range(_MOST_WAITS):
        state = _State.of(path)
        time.sleep(_QUIET_SECONDS)
        if _State.of(path) == state:
            return

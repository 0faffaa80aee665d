"""Where a workspace keeps its files: rounds/<card>/card.md and rounds/<card>/vN/."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import Self

from harness.errors import InputError
from harness.records import fingerprints
from harness.records.cards.card import Card, read_card
from harness.records.files import cannot_write, find_child
from harness.records.transcripts.reader import Transcript, read_transcript

Stamp = tuple[int, ...] | None  # None for a file that is not there

_ROUND = re.compile(r"v?(\d{1,6})", re.I | re.A)
_ROUND_FOLDER = re.compile(r"[vV][0-9]{1,6}")


def round_name(text: str | int) -> str:
    """`v2`, from V2, v02 or 2."""
    if not (found := _ROUND.fullmatch(str(text).strip())):
        raise InputError(f"{str(text)[:60]!r} is not a round; rounds are named v1, v2 and so on.")
    return f"v{int(found[1])}"


def natural(name: str) -> list[str]:
    """A sort key that puts v2 before v10."""
    return [
        piece.zfill(12) if piece.isdigit() else piece for piece in re.split(r"(\d+)", name.lower())
    ]


def bundled(name: str) -> Path:
    """The `notebooks` or `rounds` that come with Roundbook, in a wheel or in a checkout."""
    package = Path(__file__).parents[1]
    packed = package / "bundled" / name
    return packed if packed.is_dir() else package.parent / name


def stamp_of(path: Path | os.DirEntry[str]) -> Stamp:
    """What changes whenever a file does."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


class Store:
    """The files of one workspace. Names resolve only to folders that are listed in it."""

    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self.folder = find_child(self.root, "rounds")
        self._listed: dict[str, Path] = {}
        self._fingerprints: dict[Path, tuple[object, str]] = {}
        self._cards: dict[Path, tuple[object, Card]] = {}

    @classmethod
    def find(cls, start: Path) -> Self:
        """The workspace that holds the folder `start`."""
        if not start.is_dir():
            raise InputError("there is no such folder.", start)
        for folder in (start.resolve(), *start.resolve().parents):
            if (folder / "rounds").is_dir() or (folder / "Rounds").is_dir():
                return cls(folder)
        problem = "no rounds/ folder here or above; make a workspace with `harness init DIR`."
        raise InputError(problem, start.resolve())

    def from_root(self, message: str) -> str:
        """A message with the workspace's files named from its root, as a report shows them."""
        return message.replace(f"{self.root}{os.sep}", "")

    def card_names(self) -> list[str]:
        """Every folder with a card or a round in it."""
        folders = self._card_folders()
        kept = (f for f in folders if find_child(f, "card.md").exists() or _round_folders(f))
        return sorted((folder.name for folder in kept), key=natural)

    def cards_named(self, names: Iterable[str]) -> list[str]:
        """The cards that these names, or patterns like `qa*`, stand for, each once."""
        cards = [f.name for f in self._card_folders() if find_child(f, "card.md").exists()]
        found = []
        for name in names:
            pattern = name.lower().rstrip("/\\")
            matching = [card for card in cards if fnmatchcase(card.lower(), pattern)]
            is_pattern = matching and pattern not in map(str.lower, cards)
            found += sorted(matching, key=natural) if is_pattern else [self.card_folder(name).name]
        return list(dict.fromkeys(found))

    def _card_folders(self) -> list[Path]:
        return [path for path in _folders(self.folder) if not path.name.startswith(".")]

    def card_folder(self, name: str) -> Path:
        name = name.rstrip("/\\")
        if (folder := self._listed.get(name)) and folder.is_dir():
            return folder
        listed = self._listed = {path.name: path for path in _folders(self.folder)}
        in_lower_case = {known.lower(): path for known, path in listed.items()}
        if folder := listed.get(name) or in_lower_case.get(name.lower()):
            return folder
        known = ", ".join(self.card_names()) or "none; add rounds/<card>/card.md"
        raise InputError(f"there is no card {name[:60]!r}. Cards here: {known}.")

    def card(self, name: str) -> Card:
        path = find_child(self.card_folder(name), "card.md")
        if (stamp := stamp_of(path)) is None:
            raise InputError("this folder has no card.md; save the card there.", path.parent)
        if path not in self._cards or self._cards[path][0] != stamp:
            self._cards[path] = stamp, read_card(path)
        return self._cards[path][1]

    def recorded(self) -> Iterator[tuple[str, str]]:
        """Each card and round that has a result.txt."""
        for card in self.card_names():
            for round, folder in _round_folders(self.folder / card).items():
                if _has_result(self.folder / card / folder):
                    yield card, round

    def rounds(self) -> list[str]:
        """The rounds that have a result.txt, oldest first."""
        found: set[str] = set()
        for card in self._card_folders():
            for round, folder in _round_folders(card).items():
                if round not in found and _has_result(card / folder):
                    found.add(round)
        return sorted(found, key=natural)

    def cards_in(self, round: str) -> list[str]:
        """The cards that have a result.txt in a round."""
        cards = (card for card in self._card_folders() if _has_result(_round_folder(card, round)))
        return sorted((card.name for card in cards), key=natural)

    def rounds_of(self, card: str) -> list[str]:
        """The rounds in which a card has a result.txt, oldest first."""
        within = self.card_folder(card)
        folders = _round_folders(within).items()
        return sorted(
            (name for name, folder in folders if _has_result(within / folder)), key=natural
        )

    def stamps(self, card: str, round: str) -> dict[str, Stamp]:
        """What changes whenever one of a round's files does."""
        return _stamps(self.round_folder(card, round))

    def fingerprint(self, folder: Path) -> str:
        """Of the stored files in a card's folder or a round's. They are read again on a change."""
        stamps = _stamps(folder)
        if folder not in self._fingerprints or self._fingerprints[folder][0] != stamps:
            self._fingerprints[folder] = stamps, fingerprints.of_folder(folder)
        return self._fingerprints[folder][1]

    def existing_round(self, text: str | int | None) -> str:
        """A round's proper name. None is as `latest`, and an unknown one is refused."""
        rounds = self.rounds()
        if not rounds:
            raise InputError("there are no rounds yet; record one with `harness run`.")
        if text is None or str(text).strip().lower() == "latest":
            return rounds[-1]
        if _ROUND.fullmatch(str(text).strip()) and round_name(text) in rounds:
            return round_name(text)
        raise InputError(f"there is no round {str(text)[:60]!r}. Rounds here: {', '.join(rounds)}.")

    def next_round(self) -> str:
        """One past every round in which anything is kept, a lone grade.md included."""
        last = 0
        for card in self._card_folders():
            for name, folder in _round_folders(card).items():
                number = int(name.removeprefix("v"))
                if number > last and any((card / folder).glob("[!.]*")):
                    last = number
        return f"v{last + 1}"

    def round_folder(self, card: str, round: str) -> Path:
        return _round_folder(self.card_folder(card), round)

    def result_path(self, card: str, round: str) -> Path:
        return find_child(self.round_folder(card, round), "result.txt")

    def transcript(self, card: str, round: str) -> Transcript:
        path = self.result_path(card, round)
        return read_transcript(path) if path.exists() else Transcript()

    @contextmanager
    def lock(self, name: str, wait: bool = True) -> Iterator[None]:
        """Keep other processes out. The system frees the lock however its holder ends."""
        from filelock import FileLock, Timeout

        folder = self.root / ".harness"
        lock = FileLock(folder / f"{name}.lock")
        try:
            folder.mkdir(exist_ok=True)
            if not (folder / ".gitignore").exists():
                (folder / ".gitignore").write_text("*\n")
            lock.acquire(blocking=wait)
        except Timeout:
            round = name.partition(".")[0]
            raise InputError(f"another process is writing {round}; wait for it to end.") from None
        except OSError as error:
            raise cannot_write(folder, error) from error
        try:
            yield
        finally:
            lock.release()


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    """What a folder holds, by name. A long history is listed often, and this is the quick way."""
    try:
        with os.scandir(folder) as entries:
            return sorted(entries, key=lambda entry: entry.name)
    except (FileNotFoundError, NotADirectoryError):
        return []


def _stamps(folder: Path) -> dict[str, Stamp]:
    return {entry.name: stamp_of(entry) for entry in _entries(folder) if not entry.is_dir()}


def _round_folder(card: Path, round: str) -> Path:
    exact = card / round_name(round)
    return exact if exact.is_dir() else card / _round_folders(card).get(exact.name, exact.name)


def _folders(parent: Path) -> list[Path]:
    return [parent / entry.name for entry in _entries(parent) if entry.is_dir()]


def _round_folders(card: Path) -> dict[str, str]:
    """By round, the name of its folder in a card's, which may be spelt V02."""
    named = ((_round_of(entry.name), entry) for entry in _entries(card))
    return {round: entry.name for round, entry in named if round and entry.is_dir()}


@cache
def _round_of(folder_name: str) -> str | None:
    return round_name(folder_name) if _ROUND_FOLDER.fullmatch(folder_name) else None


def _has_result(folder: Path) -> bool:
    return (folder / "result.txt").exists() or find_child(folder, "result.txt").exists()

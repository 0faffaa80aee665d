"""Renaming a card or a round, with every file that refers to it.

The rename is written down before any file changes. Each step replaces or moves one file or folder
whole, and does nothing the second time, so a rename that was killed is finished by doing it again.
"""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from harness.errors import InputError
from harness.records import baselines, files, settled
from harness.records.attached import attached
from harness.records.cards.card import Card, parse_card
from harness.records.store import Store, natural, round_name
from harness.records.transcripts.keys import format_key
from harness.records.worksheets import markdown
from harness.records.worksheets.folder import BESIDE, USUAL
from harness.records.worksheets.reader import is_ours
from harness.records.worksheets.writer import checksum

_UNFINISHED = ".renaming.json"  # in rounds/
_FINISHED = Path(".harness", "renamed.json")  # in the workspace

# One folder's name on any system, which is not hidden and does not read as a flag or a pattern.
_CARD_NAME = re.compile(r'(?![-. ])[^<>:"/\\|?*\x00-\x1f]{1,100}(?<![. ])')
# The keys under a marker. A line of a model's text that looks like a marker is stored escaped.
_KEYS = re.compile(r"^=== (?:SETUP|SAMPLE).*(?:\n(?!===).*)*", re.M)
_NAMING_KEY = re.compile(r"^(?P<key>cards|trial|variants|chosen): *(?P<value>.*)", re.M)
_WORKSHEET_TITLE = re.compile(r"^# (?P<card>.+), round (?P<round>v\d+)$", re.M)


@dataclass(frozen=True)
class Rename:
    """A card's or a round's proper name, before and after."""

    old: str
    new: str
    is_card: bool

    @property
    def reminder(self) -> str:
        return f"`harness rename {self.old} {self.new}` was interrupted; run it again to finish it."

    def of(self, name: str) -> str:
        return self.new if name == self.old else name


def unfinished(store: Store) -> Rename | None:
    """The rename that was begun and has not ended, if there is one."""
    return _read(store.folder / _UNFINISHED)


def rename(store: Store, old: str, new: str) -> Rename:
    """Rename the card `old`, or failing that the round. An unfinished rename is finished first."""
    with store.lock("rename", wait=False):
        if begun := unfinished(store):
            _carry_out(store, begun)
        # It may have been killed when only the reports were left to make.
        last = _read(store.root / _FINISHED)
        if last and _is_repeat(store, last, old, new):
            return last
        wanted = _checked(store, old, new)
        _carry_out(store, wanted)
        return wanted


def _read(path: Path) -> Rename | None:
    if not path.exists():
        return None
    try:
        found = msgspec.json.decode(files.read_text(path), type=Rename)
        if _CARD_NAME.fullmatch(found.new) and Path(found.old).name == found.old:
            return found
    except msgspec.DecodeError:
        pass
    raise InputError("this record of a rename is damaged; delete it.", path)


def _is_repeat(store: Store, last: Rename, old: str, new: str) -> bool:
    existing = store.card_names() if last.is_card else store.rounds()
    if last.old in existing or last.new not in existing:
        return False
    if last.is_card:
        return (old.rstrip("/\\").lower(), new) == (last.old.lower(), last.new)
    with suppress(InputError):
        return round_name(new) == last.new and (old == last.new or round_name(old) == last.old)
    return False


def _checked(store: Store, old: str, new: str) -> Rename:
    """The rename under the proper names, unless it would put two things under one name."""
    cards = store.card_names()
    if old.rstrip("/\\").lower() in map(str.lower, cards):
        old = store.card_folder(old).name
        if not _CARD_NAME.fullmatch(new):
            raise InputError(f"{new[:60]!r} cannot name a folder; use letters, digits and hyphens.")
        if re.fullmatch(r"(?i)v\d+|latest|previous", new):
            raise InputError(f"{new} stands for a round, and {old} is a card; choose another name.")
        others = [path.name.lower() for path in store.folder.iterdir() if path.name != old]
        if new == old or new.lower() in others:
            raise InputError(f"there is a card {new} already; choose another name.")
        for card in _readable_cards(store):
            _refuse_lost_files(card, store.card_folder(old))
        return Rename(old, new, is_card=True)

    try:
        old = store.existing_round(old)
    except InputError:
        known = ", ".join([*cards, *store.rounds()])
        raise InputError(f"there is no card or round {old[:60]!r}. There are: {known}.") from None
    new = round_name(new)
    if any(store.round_folder(card, new).exists() for card in cards):
        raise InputError(f"there is a round {new} already; the next is {store.next_round()}.")
    if any(new in store.transcript(*place).setup.variants for place in store.recorded()):
        raise InputError(f"{new} belongs to a trial, though it has no samples; choose another.")
    return Rename(old, new, is_card=False)


def _readable_cards(store: Store) -> Iterator[Card]:
    for name in store.card_names():
        with suppress(InputError):  # A card that cannot be read sends nothing as it is.
            yield store.card(name)


def _step_into(name: str) -> re.Pattern[str]:
    """A card's name where a path from another card's folder has it."""
    spelt = re.escape(name).replace(r"\ ", "(?: |%20)")
    return re.compile(rf"(?i)(?:(?<=\.\.[/\\])|(?<=\brounds[/\\])){spelt}(?=[/\\])")


def _listing_lines(card: Card, name: str) -> set[int]:
    """The lines of card.md that list a file in the folder of the card `name`."""
    listed = (each for each in card.attachments if not each.markdown)
    return {each.line for each in listed if _step_into(name).search(each.path)}


def _refuse_lost_files(card: Card, folder: Path) -> None:
    """A listed path is rewritten. One in a prompt, a case or a link cannot be, as it stands."""
    lines, files_of_card = _listing_lines(card, folder.name), []
    with suppress(InputError):
        files_of_card = [file for filled in card.each_case() for file in attached(filled)]
    if card.name == folder.name:  # Its own files move with it, unless it names its folder.
        named = {each.line for each in card.attachments if _step_into(card.name).search(each.path)}
        files_of_card = [file for file in files_of_card if file.line in named]
    for file in files_of_card:
        # Where two files share a name, the model is told the path, so it must not change.
        if file.path.is_relative_to(folder.resolve()) and (
            file.line not in lines or "/" in file.name
        ):
            problem = f"{file.name} is in the folder of {folder.name}, and would not be found"
            fix = "copy it to this card's folder and attach that, then rename"
            raise InputError(f"{problem} after the rename; {fix}.", card.path, file.line)


def _carry_out(store: Store, change: Rename) -> None:
    # Every file is read first, so that a damaged one stops the rename before it begins.
    edits = [(path, edit) for path, edit in _edits(store, change) if _changes(path, edit)]
    moves = [(old, new) for old, new in _moves(store, change) if old.exists()]
    rounds = [change.old, change.new]
    if change.is_card:
        rounds = store.rounds_of(change.old) if moves else []
    else:
        for round in store.rounds():
            settled.settled_against(store, round)

    with ExitStack() as locks:
        for round in rounds:  # A run would go on writing under the old name.
            locks.enter_context(store.lock(f"{round}.record", wait=False))
        record = store.folder / _UNFINISHED
        files.write_text(record, json.dumps(asdict(change)) + "\n")
        for path, edit in edits:
            files.update_bytes(path, partial(_edited, path, edit))
        for old, new in moves:
            files.when_free(partial(old.replace, new))
        if not change.is_card:
            _file_terms_with_later_round(store, change.new)
        files.write_text(store.root / _FINISHED, files.read_text(record))
        record.unlink()


def _moves(store: Store, change: Rename) -> Iterator[tuple[Path, Path]]:
    if change.is_card:
        yield store.folder / change.old, store.folder / change.new
        return
    for card in store.card_names():
        yield store.round_folder(card, change.old), store.card_folder(card) / change.new
    for folder in (store.root / "reports", store.root / "reports/private"):
        for name in ("{}.html", "compare-{}.html"):
            yield folder / name.format(change.old), folder / name.format(change.new)


def _edits(store: Store, change: Rename) -> Iterator[tuple[Path, Callable[[str], str]]]:
    """Each file that may hold the old name, and what puts the new one in its text."""
    if change.is_card:
        card_file = files.find_child(store.folder / change.old, "card.md")
        yield card_file, partial(_in_card, change, card_file)
        for each in _readable_cards(store):
            if each.path and (lines := _listing_lines(each, change.old)):
                yield each.path, partial(_in_attachments, change, lines)
    for card, round in store.recorded():
        file = partial(files.find_child, store.round_folder(card, round))
        yield file("result.txt"), partial(_in_transcript, change)
        if change.old == (card if change.is_card else round):
            for name in (USUAL, BESIDE):
                yield file(name), partial(_in_worksheet, change)
        if not change.is_card:
            for name in (settled.FILE_NAME, baselines.FILE_NAME):
                yield file(name), lambda text: text.replace(f'"{change.old}"', f'"{change.new}"')


def _changes(path: Path, edit: Callable[[str], str]) -> bool:
    text = files.read_text(path) if path.exists() else ""
    return edit(text) != text


def _edited(path: Path, edit: Callable[[str], str], data: bytes) -> bytes:
    """The line ends stay as they were, so that a diff shows only the name."""
    text = edit(files.as_text(data, path))
    return files.as_bytes(text.replace("\n", "\r\n") if b"\r\n" in data else text)


def _in_card(change: Rename, path: Path, text: str) -> str:
    """A title may open with the card's name. Left there, that could become part of the prompt."""
    name = re.escape(change.old)
    opening = re.compile(rf"(?im)^(?P<marks>[#*_ ]*){name}(?=[*_]* ?[-–—:.] |[*_# ]*$)")
    renamed = opening.sub(lambda found: found["marks"] + change.new, text, count=1)
    if renamed == text:
        return text
    before, after = parse_card(text, change.old, path), parse_card(renamed, change.new, path)
    return renamed if after.prompts == before.prompts and after.title != before.title else text


def _in_attachments(change: Rename, lines: set[int], text: str) -> str:
    rows = text.split("\n")
    for number in lines:
        rows[number - 1] = _step_into(change.old).sub(change.new, rows[number - 1])
    return "\n".join(rows)


def _in_transcript(change: Rename, text: str) -> str:
    def renamed(line: re.Match[str]) -> str:
        key, written = line["key"], line["value"].strip()
        # A line that a killed run cut short is not JSON, and nothing reads it.
        with suppress(ValueError, TypeError, AttributeError):
            value = written.strip('"') if key == "trial" else json.loads(written)
            if (new := _in_value(change, key, value)) != value:
                return format_key(key, new)
        return line[0]

    return _KEYS.sub(lambda keys: _NAMING_KEY.sub(renamed, keys[0]), text)


def _in_value(change: Rename, key: str, value: Any) -> Any:
    if change.is_card:
        return list(map(change.of, value)) if key == "cards" else value
    if key == "trial":
        return change.of(value)
    if key == "variants":
        return {change.of(round): variant for round, variant in value.items()}
    if key == "chosen" and "settle" in value:
        return value | {"settle": list(map(change.of, value["settle"]))}
    return value


def _in_worksheet(change: Rename, text: str) -> str:
    """The title and its checksum, without which it would be read as a person's note."""
    title = _WORKSHEET_TITLE.search(text)
    if not title or not is_ours(text):  # A person's own worksheet is never written to.
        return text
    card, round = title["card"], change.new
    if change.is_card:
        card, round = markdown.escape(change.new), title["round"]
    new = f"# {card}, round {round}"
    seal = rf"(<!-- seal\s[^>]*?)\b{checksum(title[0])}\b"
    text, is_sealed = re.subn(seal, rf"\g<1>{checksum(new)}", text, count=1)
    return text.replace(title[0], new, 1) if is_sealed else text


def _file_terms_with_later_round(store: Store, renamed: str) -> None:
    """Two rounds' terms of settling are kept with the later one, which may now be the other."""
    for round in store.rounds():
        for other, terms in settled.settled_against(store, round).items():
            if renamed in (round, other) and natural(other) > natural(round):
                settled.record_terms(store, round, other, terms)
                for card in store.cards_in(round):
                    _drop(
                        files.find_child(store.round_folder(card, round), settled.FILE_NAME), other
                    )


def _drop(path: Path, round: str) -> None:
    held = json.loads(files.read_text(path).strip() or "{}") if path.exists() else {}
    if held.pop(round, None) is None:
        return
    if held:
        files.write_text(path, json.dumps(held, indent=2) + "\n")
    else:
        path.unlink()

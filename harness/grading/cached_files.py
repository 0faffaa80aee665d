"""Reading a round's files through the cache, so that the same bytes are not parsed twice."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from harness.records.cache import Cache
from harness.records.cards.rubric import Wording
from harness.records.files import as_text, bytes_if_any
from harness.records.transcripts.reader import Transcript, parse_transcript
from harness.records.worksheets.folder import WorksheetFiles
from harness.records.worksheets.grade import Mark
from harness.records.worksheets.reader import copied_wording, parse_worksheet
from harness.records.worksheets.worksheet import Worksheet


def transcript(cache: Cache, path: Path, card: str, round: str) -> Transcript:
    """The transcript in the file `path`, which is empty where there is no such file."""
    if (data := bytes_if_any(path)) is None:
        return Transcript()

    def parse() -> Transcript:
        return parse_transcript(as_text(data, path), path)

    # The path says where its images are.
    return cache.get(f"{round}/{card}/transcript", (data, path), Transcript, parse)


def worksheet(cache: Cache, files: WorksheetFiles, card: str, round: str) -> Worksheet:
    """Our worksheet among the files."""

    def parse() -> PackedSheet:
        return PackedSheet.of(parse_worksheet(files.text, files.path, card, round))

    packed = cache.get(f"{round}/{card}/worksheet", files.data, PackedSheet, parse)
    wording = packed.rest.wording
    return packed.unpacked(copied_wording(wording.text, files.path, wording.number))


@dataclass(frozen=True)
class PackedSheet:
    """A worksheet as it is cached, without what repeats. A long history then fits in memory.

    Attributes:
        rest: The worksheet with no machine's marks and with no lines in its wording.
        marks: The distinct marks of the machine.
        places: For each entry, by line, the place of its mark among those.
    """

    rest: Worksheet
    marks: list[Mark]
    places: list[dict[str, int]]

    @classmethod
    def of(cls, sheet: Worksheet) -> Self:
        marks: dict[Mark, int] = {}
        places = [
            {line: marks.setdefault(mark, len(marks)) for line, mark in entry.machine.items()}
            for entry in sheet.entries.values()
        ]
        entries = {name: replace(entry, machine={}) for name, entry in sheet.entries.items()}
        wording = replace(sheet.wording, lines=(), path=None)
        return cls(replace(sheet, wording=wording, entries=entries), list(marks), places)

    def unpacked(self, wording: Wording) -> Worksheet:
        for entry, places in zip(self.rest.entries.values(), self.places, strict=True):
            entry.machine = {line: self.marks[place] for line, place in places.items()}
        return replace(self.rest, wording=wording)

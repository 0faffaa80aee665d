"""Reading a round's files through the cache, so that the same bytes are not parsed twice."""

from dataclasses import replace
from pathlib import Path

from harness.records.cache import Cache
from harness.records.files import as_text, bytes_if_any
from harness.records.transcripts.reader import Transcript, parse_transcript
from harness.records.worksheets.folder import WorksheetFiles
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

    def parse() -> Worksheet:
        return without_lines(parse_worksheet(files.text, files.path, card, round))

    kept = cache.get(f"{round}/{card}/worksheet", files.data, Worksheet, parse)
    return replace(kept, wording=copied_wording(kept.wording.text, files.path, kept.wording.number))


def without_lines(sheet: Worksheet) -> Worksheet:
    """A worksheet as it is kept. The lines of its wording are shared with other rounds instead."""
    return replace(sheet, wording=replace(sheet.wording, lines=(), path=None))

"""Reading result.txt: the samples that the harness framed, and any that a person added."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from harness.errors import InputError, located
from harness.records.files import check_version, read_text
from harness.records.images import IMAGE_FOLDER, STORED_NAME
from harness.records.json_text import unquoted
from harness.records.transcripts.hand_saved import read_hand_saved
from harness.records.transcripts.keys import (
    SAMPLE_KEYS,
    SETUP_KEYS,
    implies_example,
    implies_sources,
    inherited_keys,
    read_keys,
)
from harness.records.transcripts.sample import Sample, Setup, Turn
from harness.records.transcripts.sections import Section, build_turns, sections_at, unread_flags

VERSION = 1
HEADER = "=== ROUNDBOOK result"

# Three or more equals signs and a whole word, which is the section's kind; then its heading.
_MARKER = re.compile(
    r"""^[ \t]*+={3,}+[ \t\xa0]*+
    (?: (?P<USER>user) | (?P<ASSISTANT>assistant) | (?P<SAMPLE>sample) | (?P<END>end)
      | (?P<SYSTEM>system) | (?P<CALL>tool\ call) | (?P<RESULT>tool\ result)
      | (?P<UNANSWERED>tool\ unanswered) | (?P<THINKING>thinking) | (?P<SETUP>setup)
      | (?P<SOURCE>source (?:\ \[(?P<number>[0-9]{1,9})\])?)
      | (?P<ROUNDBOOK>roundbook\ result) | (?P<OTHER>(?-i:[A-Z]{3,}))
    ) (?![^\W\d])[^\n]*+""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_WRITE_OPENINGS = ("ROUNDBOOK", "SETUP", "SAMPLE")  # Each write of ours begins with one of these.
_ESCAPED_LINE = re.compile(r'^\\(?P<string>".*")[ \t]*$', re.MULTILINE)


@dataclass(frozen=True)
class Transcript:
    """One card's samples in one round.

    Attributes:
        samples: In the file's order, without failed samples that a retry has replaced.
        setups: The set-up of each run or import that added to the file.
        torn: The tail of a write that was cut short.
        retried: The failed samples that a retry has replaced.
    """

    samples: tuple[Sample, ...] = ()
    setups: tuple[Setup, ...] = ()
    torn: str = ""
    retried: tuple[Sample, ...] = ()

    @property
    def cut_short(self) -> bool:
        """Whether the torn tail holds any text. A power cut may leave only NUL bytes."""
        return bool(self.torn.strip("\0\n"))

    @property
    def setup(self) -> Setup:
        """The set-up of the latest run, or failing that of the latest import."""
        runs = [setup for setup in self.setups if setup.backend != "import"]
        return (runs or self.setups or [Setup()])[-1]


def read_transcript(path: Path) -> Transcript:
    """The transcript in a file."""
    return parse_transcript(read_text(path), path)


def parse_transcript(text: str, path: Path) -> Transcript:
    """The transcript in the text of the file `path`."""
    sections = sections_at(_MARKER.finditer(text), text)
    headers = [section for section in sections if section.kind == "ROUNDBOOK"]
    if not headers:
        return _saved_by_hand(text, path)
    for header in headers:
        if header.text or _heading(header):  # Otherwise the file was cut before the number.
            check_version("result", _heading(header), VERSION, path, header.line)

    ours = sections[sections.index(headers[0]) :]
    torn_at = _torn_at(ours, text)
    reader = _FrameReader(text[:torn_at], path)
    reader.read(section for section in ours if section.marker.start() < torn_at)

    failed = {sample.id for sample in reader.samples if sample.error}
    retried = failed & {sample.replaces for sample in reader.samples}
    return Transcript(
        samples=tuple(sample for sample in reader.samples if sample.id not in retried),
        setups=tuple(reader.setups),
        torn=text[torn_at:],
        retried=tuple(sample for sample in reader.samples if sample.id in retried),
    )


def _saved_by_hand(text: str, path: Path) -> Transcript:
    if samples := read_hand_saved(text, path, 1, Counter()):
        return Transcript(tuple(samples))
    if HEADER.startswith(text.strip("\0\n\t ")):  # Our first write was cut within its first line.
        return Transcript(torn=text)
    raise InputError("no transcript found; start each part with a line like === USER.", path, 1)


def _torn_at(sections: list[Section], text: str) -> int:
    """Where the harness began a write that has no end. `sections` start at its header."""
    last_end = max((n for n, each in enumerate(sections) if each.kind == "END"), default=-1)
    for section in sections[last_end + 1 :]:
        if section.kind in _WRITE_OPENINGS:
            return section.marker.start()
    tail = text[sections[last_end].marker.end() :].lstrip("\n")
    written = tail.strip("\n\0")
    if "=== SAMPLE".startswith(written) or "=== SETUP".startswith(written):
        return len(text) - len(tail)
    return len(text)


class _FrameReader:
    """Reads the samples framed by SAMPLE and END, and any that a person saved around them."""

    def __init__(self, text: str, path: Path) -> None:
        self.samples: list[Sample] = []
        self.setups: list[Setup] = []
        self._text = text
        self._path = path
        self._ids: set[str] = set()
        self._twins: Counter[str] = Counter()
        self._frame: list[Section] = []  # the open sample, from its SAMPLE marker on
        self._unframed_start = 0  # where the text that no frame holds begins
        self._unframed_line = 1

    def read(self, sections: Iterable[Section]) -> None:
        for section in sections:
            if section.kind in _WRITE_OPENINGS:
                self._open(section)
            elif self._frame and section.kind == "END":
                self._close(section)
            elif self._frame:
                self._frame.append(section)
        self._read_unframed(len(self._text))

    def _open(self, section: Section) -> None:
        if self._frame:
            problem = "the sample above has no end; add === END, or remove that sample."
            raise InputError(problem, self._path, section.line)
        self._read_unframed(section.marker.start())
        self._unframed_start = section.marker.end() + len(section.text)
        self._unframed_line = section.line + section.text.count("\n")
        if section.kind == "SETUP":
            self.setups.append(_setup(section, self._path))
        elif section.kind == "SAMPLE":
            self._frame = [section]

    def _close(self, end: Section) -> None:
        sample = _sample(self._frame, self.setups[-1] if self.setups else Setup(), self._path)
        if sample.id in self._ids:
            problem = f"two samples have the id {sample.id}; remove one."
            raise InputError(problem, self._path, self._frame[0].line)
        self._ids.add(sample.id)
        self.samples.append(sample)
        self._frame = []
        self._unframed_start, self._unframed_line = end.marker.end(), end.line

    def _read_unframed(self, end: int) -> None:
        text = self._text[self._unframed_start : end]
        self.samples += read_hand_saved(text, self._path, self._unframed_line, self._twins)


def _setup(section: Section, path: Path) -> Setup:
    with located(path, section.line):
        keys = read_keys(section.text, SETUP_KEYS)
    keys.setdefault("example", implies_example(keys.get("note", "")))
    return Setup(**keys)


def _sample(frame: list[Section], setup: Setup, path: Path) -> Sample:
    head = frame[0]
    body = [each._replace(heading=_name(each), text=_unescape(each.text)) for each in frame[1:]]
    with located(path, head.line):
        keys = inherited_keys(setup) | read_keys(head.text, SAMPLE_KEYS)
        turns = build_turns(body, path)
        if not turns:
            raise InputError("this sample has no === USER part; add it or remove the sample.")
    keys.setdefault("shows_sources", implies_sources(setup, keys["tools"]))
    keys["system"] = next((each.text for each in body if each.kind == "SYSTEM"), None)
    keys["flags"] = keys.get("flags", ()) + unread_flags(body)
    if attachments := keys.get("attachments"):
        turns = tuple(_with_images(turn, attachments, path) for turn in turns)
    return Sample(_name(head), turns, **keys)


def _with_images(turn: Turn, attachments: dict[str, str], path: Path) -> Turn:
    """The turn with the place of each image. `path` is rounds/<card>/<round>/result.txt."""
    sources = []
    for source in turn.sources:
        if STORED_NAME.fullmatch(name := attachments.get(source.name, "")):
            source = replace(source, image=path.parent.parent.parent / IMAGE_FOLDER / name)
        sources.append(source)
    return replace(turn, sources=tuple(sources))


def _heading(section: Section) -> str:
    return section.heading.strip("=: \t\xa0")


def _name(section: Section) -> str:
    """The id, tool, source or time in a heading, which is written plainly or as a JSON string."""
    heading = _heading(section)
    return unquoted(heading) if heading.startswith('"') else heading.strip("`[]() ")


def _unescape(body: str) -> str:
    text = body.strip("\n")
    if '\\"' not in text:
        return text
    return _ESCAPED_LINE.sub(lambda line: unquoted(line["string"]), text)

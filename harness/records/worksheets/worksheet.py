"""grade.md: one card's grades for one round, and how it is written.

Each block ends in a seal: the machine's points, and a checksum of each line that we wrote. The
reader takes whatever differs from the seal for a person's words, and keeps it.
"""

import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from harness.records.cards.rubric import Wording
from harness.records.transcripts.sample import Sample
from harness.records.worksheets import markdown as md
from harness.records.worksheets.grade import UNGRADED, Mark, summary, total_of
from harness.records.worksheets.history import with_event

VERSION = 1
COLUMNS = ("Line", "Points", "By", "Why", "Evidence", "Your points", "Your reason")
ASIDE_COLUMNS = ("Sample", "Line", "By", "Points", "Seal", "The line read", "Evidence", "Reason")
ASIDE_INTRO = "These verdicts were given on a line that has since changed, so they are not applied."
_EXCERPT = 400


@dataclass
class Entry:
    """One sample's block."""

    truth: str = ""
    answer: str = ""
    machine: dict[str, Mark] = field(default_factory=dict)
    person: dict[str, Mark] = field(default_factory=dict)  # points are None for a bare remark
    notes: str = ""

    def total(self, wording: Wording) -> float | None:
        standing = {name: mark for name, mark in self.person.items() if mark.points is not None}
        return total_of(self.machine | standing, wording)


@dataclass(frozen=True)
class SetAside:
    """A person's or a judge's verdict on a line as it once read."""

    sample: str
    line: str
    fingerprint: str
    text: str
    mark: Mark


@dataclass
class Worksheet:
    card: str
    round: str
    wording: Wording
    entries: dict[str, Entry] = field(default_factory=dict)
    aside: list[SetAside] = field(default_factory=list)
    notes: str = ""
    history: str = ""  # Markdown that only ever grows

    def lacks(self, samples: Sequence[Sample]) -> list[Sample]:
        return [sample for sample in samples if not sample.error and sample.id not in self.entries]

    def log(self, kind: str, title: str, reason: str, body: list[str]) -> None:
        """Add an event to the earlier grades."""
        self.history = with_event(self.history, kind, title, reason, body)


def excerpt(answer: str) -> str:
    return answer if len(answer) <= _EXCERPT else answer[:_EXCERPT] + "…"


def points_text(points: float | None) -> str:
    return "pending" if points is None else f"{points:g}"


@lru_cache(maxsize=4096)
def checksum(line: str) -> str:
    """Blind to spacing, which editors change."""
    return f"{zlib.crc32(''.join(line.split()).encode(errors='replace')) & 0xFFFFF:05x}"


def fenced(text: str) -> list[str]:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return [fence + "text", text, fence]


def _seal(points: list[str], lines: list[str]) -> str:
    sums = [checksum(line) for line in lines if line]
    return "<!-- " + " ".join(["seal", *points, "/", *sums]) + " -->"


def format_worksheet(sheet: Worksheet, samples: Sequence[Sample]) -> str:
    wording = sheet.wording
    totals = [sheet.entries[sample.id].total(wording) for sample in samples if not sample.error]
    head = [
        f"# {md.escape(sheet.card)}, round {sheet.round}",
        "",
        f"Under the wording {md.escape(wording.id)}: "
        f"{summary(totals, wording.out_of, len(samples) - len(totals))}.",
        "",
        "To overrule a line, fill in Your points and Your reason. Write notes under Notes or"
        " under any sample.",
    ]
    lines = [f"<!-- roundbook worksheet {VERSION} -->", *head, "", _seal([], head), ""]
    lines += ["## Notes", "", *([sheet.notes, ""] if sheet.notes else [])]
    lines += ["## Wording", "", f"<!-- wording {wording.hash} -->", *fenced(wording.text), ""]
    lines += ["## Samples", ""]
    for name, entry in sheet.entries.items():
        lines += _block(name, entry, wording)
    if sheet.aside:
        lines += ["## Set aside", "", ASIDE_INTRO, "", *md.header(*ASIDE_COLUMNS)]
        lines += [*map(_aside_row, sheet.aside), ""]
    if sheet.history:
        lines += ["## Earlier grades", "", sheet.history, ""]
    return "\n".join(lines)


def _block(name: str, entry: Entry, wording: Wording) -> list[str]:
    total = entry.total(wording)
    facts = [
        "- Total: " + ("pending" if total is None else f"**{total:g} / {wording.out_of:g}**"),
        *([f"- Truth: {md.escape(entry.truth)}"] if entry.truth else []),
        f"- Answer: {md.code([entry.answer])}",
    ]
    rows, points, sealed = [], [], list(facts)
    for line in wording.by_id:
        mark, yours = entry.machine.get(line, UNGRADED), entry.person.get(line)
        points.append(points_text(mark.points))
        sealed.append(reasons := _reasons(mark))
        given = "" if not yours or yours.points is None else f"{yours.points:g}"
        rows.append(md.row(line, points[-1], reasons, given, md.escape(yours.why) if yours else ""))
    table = [*md.header(*COLUMNS), *rows]
    notes = [entry.notes, ""] if entry.notes else []
    heading = f"### Sample {md.escape(name)}"
    return [heading, "", *facts, "", *table, "", _seal(points, sealed), "", *notes]


@lru_cache(maxsize=4096)
def _reasons(mark: Mark) -> str:
    return " | ".join([_by_cell(mark), md.escape(mark.why), md.code(mark.evidence)])


def _by_cell(mark: Mark) -> str:
    """Who gave a mark, like `check` or ``judge, unsure, p=0.62, `"qwen3"` ``."""
    parts = [mark.by]
    if mark.unsure:
        parts.append("unsure")
    if mark.probability is not None:
        parts.append(f"p={mark.probability}")
    # A reason from the first release ends in the judge's name, and its row is left as it was.
    if mark.judge and not mark.why.endswith(f" ({mark.judge})"):
        parts.append(md.code([mark.judge]))
    return ", ".join(parts)


def _aside_row(item: SetAside) -> str:
    mark = item.mark
    return md.row(
        *(md.escape(item.sample), item.line, _by_cell(mark), points_text(mark.points)),
        item.fingerprint,
        *(md.escape(item.text), md.code(mark.evidence), md.escape(mark.why)),
    )

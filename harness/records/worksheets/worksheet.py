"""What a grade.md holds: one card's grades for one round."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from harness.records.cards.rubric import Wording
from harness.records.transcripts.sample import Sample
from harness.records.worksheets.grade import Mark
from harness.records.worksheets.history import with_event
from harness.records.worksheets.own import OwnWorksheet

EXCERPT_LENGTH = 400


@dataclass
class Entry:
    """What is stored about one sample. A `Grade` works out what follows from it.

    Attributes:
        truth: The fact that the checks held the answer against, if they declare one.
        answer: The start of the answer.
        machine: The checks' and the judge's marks, by line id.
        person: The person's marks, by line id. One with no points is a bare remark.
        notes: Whatever else the person typed under the sample.
        zone: The time zone that it was graded in, where result.txt does not give one.
        digest: Recognises a hand-saved sample, whose id changes with its white space.
        case: The values of its case, for a reader.
        history: The earlier marks on this sample alone, as Markdown.
    """

    truth: str = ""
    answer: str = ""
    machine: dict[str, Mark] = field(default_factory=dict)
    person: dict[str, Mark] = field(default_factory=dict)
    notes: str = ""
    # A worksheet that lacks these two gains them when it is next written, and not before.
    zone: str = field(default="", compare=False)
    digest: str = field(default="", compare=False)
    case: str = field(default="", compare=False)
    history: str = ""

    def copy(self) -> "Entry":
        return replace(self, machine=dict(self.machine), person=dict(self.person))


@dataclass(frozen=True)
class SetAside:
    """A person's or a judge's mark on a line as it once read.

    Attributes:
        sample: The sample's id.
        line: The id that the line had.
        fingerprint: That line's `fingerprint`.
        text: What that line said.
        mark: The mark, which is kept but not applied.
    """

    sample: str
    line: str
    fingerprint: str
    text: str
    mark: Mark


@dataclass
class Worksheet:
    """One card's grades for one round.

    Attributes:
        card: The card's name.
        round: The round's name.
        wording: The rubric as it read when the round was graded.
        entries: What is stored about each sample, by its id.
        aside: Marks on lines that have since changed.
        notes: The person's notes on the round.
        history: The earlier grades, as Markdown.
        own: What was read from the person's own grade.md.
        own_copied: A digest of the person's own grade.md, once its marks have been copied here
            because the round left the wording that they were written for.
        outdated: Whether the file shows a total or an id that no longer holds.
    """

    card: str
    round: str
    wording: Wording
    entries: dict[str, Entry] = field(default_factory=dict)
    aside: list[SetAside] = field(default_factory=list)
    notes: str = ""
    history: str = ""
    own: OwnWorksheet = field(default_factory=OwnWorksheet)
    own_copied: str = ""
    outdated: bool = field(default=False, compare=False)

    def copy(self) -> "Worksheet":
        """A worksheet that can be changed without changing this one."""
        entries = {name: entry.copy() for name, entry in self.entries.items()}
        return replace(self, entries=entries, aside=list(self.aside))

    def lacks(self, samples: Sequence[Sample]) -> list[Sample]:
        """Those of the samples that have an answer but no entry."""
        return [sample for sample in samples if not sample.error and sample.id not in self.entries]

    def orphans(self, samples: Sequence[Sample]) -> list[str]:
        """The ids that have an entry but are not among the samples."""
        present = {sample.id for sample in samples}
        return [name for name in self.entries if name not in present]

    def log(self, kind: str, title: str, reason: str, body: list[str]) -> None:
        """Add an event to the earlier grades."""
        self.history = with_event(self.history, kind, title, reason, body)

    def log_on(self, sample: str, kind: str, title: str, reason: str, body: list[str]) -> None:
        """Add an event under one sample, where git can merge it with those of other samples."""
        entry = self.entries[sample]
        entry.history = with_event(entry.history, kind, title, reason, body)


def excerpt(answer: str) -> str:
    """As much of an answer as a worksheet shows."""
    return answer if len(answer) <= EXCERPT_LENGTH else answer[:EXCERPT_LENGTH] + "…"


def points_text(points: float | None) -> str:
    return "pending" if points is None else f"{points:g}"

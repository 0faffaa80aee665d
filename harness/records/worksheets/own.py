"""What was read from a person's own grade.md, as it is stored."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from harness.records.worksheets.grade import Mark


@dataclass(frozen=True)
class OwnWorksheet:
    """What a person's own grade.md says about a round's one sample.

    Attributes:
        total: The total that it states, even where its lines add up to another.
        marks: The person's marks by line id, each with their comment as its `why`.
        note: What its header says changed in the round.
        model: The model that its header names.
        remarks: Sentences on what could not be read, and why.
        failed: Whether it takes an automatic fail that is no line of the card, so that a total
            of 0 is no slip.
        digest: Of the text that this was read from, or "" where nothing was read.
    """

    total: int | float | None = None
    marks: Mapping[str, Mark] = field(default_factory=dict)
    note: str = ""
    model: str = ""
    remarks: tuple[str, ...] = ()
    failed: bool = False
    digest: str = ""

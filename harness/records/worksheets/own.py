"""Reading a grade.md that the person wrote themselves. It is never written to."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from harness.records.cards.rubric import Wording, parse_points
from harness.records.transcripts.sample import Sample
from harness.records.worksheets.grade import Mark

# A number, with a word such as "Total" before it or a scale such as "/10" after it.
_TOTAL = re.compile(
    r"(?P<label>\b(?:total|score|grade)\b(?: score| points)?[\s*_:=|–—-]{0,12})?"
    r"(?<![\w/.,])(?P<points>\d{1,4}(?:[.,]\d{1,2})?)(?![\d:]|-\d)"
    r"(?:[\s*_]{0,4}(?:/|out of|of)[\s*_]{0,4}(?P<scale>\d{1,4})(?![\d/]))?",
    re.I,
)


@dataclass(frozen=True)
class OwnWorksheet:
    """What a person's own grade.md says about a round's one sample.

    Attributes:
        total: The total that it states, even where its lines add up to another.
        marks: The person's marks by line id, each with their comment as its `why`.
        note: What its header says changed in the round.
        model: The model that its header names.
        remarks: Sentences on what could not be read, and why.
        failed: Whether it ticks an automatic fail that is no line of the card.
    """

    total: float | None = None
    marks: Mapping[str, Mark] = field(default_factory=dict)
    note: str = ""
    model: str = ""
    remarks: tuple[str, ...] = ()
    failed: bool = False


def read_own(
    text: str, wording: Wording, samples: Sequence[Sample], round_name: str = ""
) -> OwnWorksheet:
    """Read a person's worksheet. What cannot be read is a remark, never an error.

    Args:
        text: The file's text.
        wording: The rubric that the round stands under.
        samples: The round's samples. Points are taken only where there is just one.
        round_name: The round's name, for a table that has a column for each round.
    """
    totals = own_totals(text, wording.out_of)
    if len(totals) == 1 and len(samples) == 1:
        return OwnWorksheet(totals.pop())
    remark = (
        "Your own grade.md is not counted: that takes one sample and exactly one total, "
        f"like 'Total: 9/{wording.out_of:g}'. The grades here are in grade.harness.md."
    )
    return OwnWorksheet(remarks=(remark,))


def own_totals(text: str, out_of: float) -> set[float]:
    """The totals that a text states: `9/10`, `9 out of 10` or `Total: 9`."""
    totals = set()
    for found in _TOTAL.finditer(text):
        points, label = parse_points(found["points"]), (found["label"] or "").lower()
        on_scale = float(found["scale"]) == out_of if found["scale"] else "total" in label
        if on_scale and points <= out_of:
            totals.add(points)
    return totals

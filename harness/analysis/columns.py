"""The columns of each frame, as the fields of a class for its rows."""

from dataclasses import dataclass
from datetime import datetime

DTYPES: dict[object, str] = {
    float: "float64",
    float | None: "float64",
    int: "Int64",
    int | None: "Int64",
    bool: "bool",
    bool | None: "boolean",
    datetime | None: "datetime64[us, UTC]",
}
"""The pandas type for a field's type. It holds for an empty frame too. Text needs none."""


@dataclass
class SampleRow:
    """One conversation and its grade."""

    card: str
    round: str
    sample: str  # its id
    wording: str
    status: str  # graded, pending or error
    total: float | None  # missing unless it is graded
    machine_total: float | None  # the total without a person's marks
    out_of: float
    domain: str | None  # from the card's table
    difficulty: str | None
    model: str | None
    asked_at: datetime | None
    seconds: float | None
    prompt_tokens: int | None
    completion_tokens: int | None
    calls: int  # how many tool calls the model made
    flags: str  # what is odd about it, such as being cut at the token limit
    error: str | None  # the server's or the network's fault
    answer: str
    tools: str  # the name of each tool call, in order, with commas between
    thinking: str
    trial: str | None  # named after the trial's first round
    lowest: float | None  # the least total that its pending lines allow
    highest: float | None  # and the most
    chosen: bool  # whether it was asked because of earlier scores
    case: str | None  # the values of its case, as JSON


@dataclass
class LineRow:
    """The mark on one line of one sample."""

    card: str
    round: str
    sample: str
    wording: str
    section: str
    line: str  # its id
    kind: str  # points, deduction or fail
    points: float | None  # missing while it is pending
    best: float  # the most that it gives, which is 0 for a deduction
    met: bool | None  # whether it lost nothing
    by: str  # check, judge or person
    unsure: bool
    machine_points: float | None  # what the check or the judge gave
    why: str
    evidence: tuple[str, ...]  # quotes from the transcript
    text: str  # the line as the card words it, with any `{{name}}` left in
    judge: str | None  # the model that gave a judge's verdict
    trial: str | None
    case: str | None  # the values of its sample's case, as JSON


@dataclass
class CardRow:
    """One card in one round, on the lines that the round has decided."""

    card: str
    round: str
    wording: str
    graded: int  # samples with a total
    pending: int  # samples that wait for one; the mean has their decided lines
    errors: int
    mean: float | None
    out_of: float
    share: float | None  # the mean, from 0 to 1
    open_lines: int  # how many lines the mean leaves out
    trial: str | None
    verdict: str | None  # on its change from the round that it is compared with


@dataclass
class LineScoreRow:
    """One line of one card in one round."""

    card: str
    round: str
    line: str  # its id
    label: str  # the card's name and what the line asks; no two lines share one
    met: int  # samples that lost nothing on it
    decided: int
    pending: int
    share: float | None  # `met` over `decided`
    lost: float | None  # the mean points that a sample lost on it
    trial: str | None
    verdict: str | None  # on its change from the round that it is compared with


@dataclass
class RoundRow:
    """One round, on the lines that it has decided."""

    round: str
    cards: int
    graded: int  # samples with a total
    pending: int  # samples that wait for one; the mean has their decided lines
    errors: int
    mean: float | None  # of the cards' means
    low: float | None  # the ends of its 95% interval
    high: float | None
    out_of: float
    wording: str
    model: str
    note: str
    open_lines: int  # how many lines the mean leaves out, over all cards
    trial: str | None
    label: str  # what its trial varied, or else its note


@dataclass
class ChangeRow:
    """What happened to one card, or to one of its lines, between two rounds."""

    round: str
    against: str  # the round before
    card: str
    line: str | None  # missing in the row for the whole card
    text: str | None  # the line as the card words it
    before: float | None  # the mean points in `against`
    after: float | None  # and in `round`
    difference: float
    low: float  # the ends of the difference's 95% interval
    high: float
    p_value: float | None  # missing at temperature 0
    verdict: str  # better, worse or unclear


@dataclass
class PointRow:
    """One round on the trend's chart."""

    round: str
    step: int  # its place in time, which the rounds of a trial share
    trial: str | None
    label: str
    mean: float | None
    low: float | None  # the ends of its 95% interval
    high: float | None
    out_of: float
    carried: int  # how many cards stand at the score of another round
    break_before: str  # "new wording" or "new prompt", where the line should break
    against: str | None  # the round that the verdict is against
    verdict: str | None


@dataclass
class PlaceRow:
    """One round of a ranking, against its baseline."""

    round: str
    label: str  # its name, and what its trial varied or else its note
    difference: float | None  # in the mean of the cards, and missing for the baseline
    low: float | None  # the ends of its 95% interval
    high: float | None
    verdict: str | None  # on that mean; unclear where only `carried_by` shows a change
    carried_by: str | None  # the card that gives the round a verdict which the mean does not

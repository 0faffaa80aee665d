"""Where a section that goes to the model ends.

Ending it late sends the ground truth, and ending it early cuts the prompt. Both spoil a round
unseen, so a row that could be either is a doubt, and the card is refused.
"""

import re
from dataclasses import dataclass
from enum import Enum, auto
from itertools import takewhile

from harness.records.cards.labels import CardRow, Label, is_underline
from harness.records.cards.section import SENT, Section

# A message that has announced something and not yet given it: "Fix this:", "Sum up the text below."
_ANNOUNCES = re.compile(
    r":[*_]*$|\bbelow[.?]?$|\A[^\n:]*\b(?:this|these|the following)(?: \w+){0,2}\.$", re.I
)
# Words in an unknown heading that are meant for whoever grades.
_FOR_THE_GRADER = re.compile(
    r"\b(?:(?:good|right|wrong|bad|correct|acceptable|expected) (?:answer|response|reply)s?"
    r"|ground truth|graders?|grading|scoring|rubric|marking|pitfalls?|failure modes?|look for"
    r"|common (?:mistake|error)s?|pass(?:ing)? (?:criteria|if)|not (?:be )?sen[dt])\b"
)
# Common names that are at least as likely to be a section of the card as a part of its prompt.
_OFTEN_THE_CARDS = re.compile(r"notes|rationale|purpose|why this .*")
# What a rendered card hides: a comment, or a folded answer.
_HIDDEN = re.compile(r"\s*(?:<!--|<details\b)")
_OTHER_HTML = re.compile(r"<(?!details|summary)[a-z]+[ >]")
_HOST_NAME = re.compile(r"\S+\.[a-z]{2,}\.?")
_TOOL_HEADING = re.compile(r"#+ `?[A-Za-z_][\w.-]*\(.*\)`?")


class Reading(Enum):
    """What a row is to the message above it."""

    TEXT = auto()
    END = auto()
    DOUBT = auto()


@dataclass(frozen=True)
class Habits:
    """How the card as a whole is written, which is the evidence for reading one row."""

    rows: list[CardRow]
    headings: list[Label]  # those with a sure name

    @property
    def styles(self) -> set[str]:
        return {heading.style for heading in self.headings}

    def has_another(self, label: Label) -> bool:
        """Whether another heading on the card has this label's role."""
        return any(other.role == label.role and other is not label for other in self.headings)

    def rest_from(self, row: CardRow) -> list[CardRow]:
        """The filled rows from this one up to the next heading of the card."""
        below = takewhile(lambda other: not _is_card_heading(other), self.rows[row.number :])
        return [row, *(other for other in below if other.text.strip("|-: \t"))]


def read_in_message(message: Section, row: CardRow, habits: Habits) -> Reading:
    """Whether a row outside any fence belongs to the message that stands above it."""
    label = row.label
    if message.heading.style == "cell":  # A table's cell holds the whole message.
        return Reading.END
    if message.role == "tools" and _TOOL_HEADING.fullmatch(row.text.strip()):
        return Reading.TEXT
    if _HIDDEN.match(row.text) and not _OTHER_HTML.search(message.written):
        return Reading.END if message.is_enclosed else Reading.DOUBT
    if message.heading.value and not message.heading.level:
        reading = _after_key(message, row)
        if reading:
            return reading
    if not label:
        return Reading.TEXT
    if label.value and not label.level:
        return _read_pair(message, row, label, habits)
    reading = _read_heading(message, row, label, habits)
    if reading is Reading.DOUBT and message.is_enclosed:
        return Reading.END
    return reading


def _is_card_heading(row: CardRow) -> bool:
    label = row.label
    if not label:
        return False
    if label.value:
        return label.sure and label.role in SENT
    return bool(label.level or label.sure or (label.role and row.set_apart))


def _announces(message: Section, label: Label | None = None) -> bool:
    """Whether the message leads up to more, or speaks of what the label names."""
    if message.is_enclosed:
        return False
    text = message.written.lower()
    if label and re.search(rf"\b(?:this|these|my|following) {re.escape(label.name)}\b", text):
        return True
    return bool(_ANNOUNCES.search(text))


def _after_key(message: Section, row: CardRow) -> Reading | None:
    """The rules for a message that began as `Prompt: text`. None leaves the row to the others."""
    label = row.label
    if not row.text.strip() or is_underline(row.text):
        return Reading.TEXT
    if _announces(message) or (label and _is_host_name(label)):
        return None
    if label and label.value:
        # Bold keys and tabs are the card's own. A plain key may be a row of the message.
        if label.role or label.style != "key":
            return Reading.END
        return Reading.DOUBT if message.heading.style == "key" else None
    if label and label.style != "tight" and (label.role or label.style != "plain"):
        return Reading.END
    is_first_break = row.set_apart and "\n" not in message.written
    if is_first_break and not row.text.startswith(">"):  # more of the message, or a remark on it
        in_quotes = re.fullmatch(r'["“].*["”]', message.written)
        return Reading.END if in_quotes else Reading.DOUBT
    return None


def _read_heading(message: Section, row: CardRow, label: Label, habits: Habits) -> Reading:
    own = message.heading
    is_peer = label.style == own.style
    if label.sure:
        return Reading.END if is_peer else _read_sure_heading(message, label, habits)
    outranks = 0 < label.level < own.level
    if not message.written and not (label.level and (is_peer or outranks)):
        return Reading.TEXT  # A message may open with a heading of its own.
    if message.role == "tools" and not label.role and not (label.level and (is_peer or outranks)):
        return Reading.TEXT
    if label.style in ("plain", "tight") and not label.role:
        return _read_inner_heading(message, row, label, habits)
    is_card_style = label.style in habits.styles
    if is_peer or (label.level and is_card_style):
        # Bold also marks the parts of a message, so it does not make an unknown name a section.
        unknown_bold = label.style == "bold" and not label.role
        return Reading.DOUBT if unknown_bold or _announces(message, label) else Reading.END
    if label.level and (outranks or not own.level):
        return Reading.END if label.role and not _announces(message, label) else Reading.DOUBT
    if is_card_style:
        return Reading.DOUBT
    return _read_inner_heading(message, row, label, habits)


def _read_sure_heading(message: Section, label: Label, habits: Habits) -> Reading:
    """A card's name in another style than the message's heading, as when styles are mixed."""
    if label.role in SENT or 0 < label.level <= message.heading.level:
        return Reading.END
    if label.role == "scoring" and re.search(r"[\d`]", label.name):  # It has a worth or an id.
        return Reading.END
    # A prompt that asks the model to grade something has a rubric or an answer of its own.
    if label.role in ("truth", "scoring") and habits.has_another(label):
        return Reading.DOUBT
    return Reading.END


def _read_inner_heading(message: Section, row: CardRow, label: Label, habits: Habits) -> Reading:
    """A heading that does not look like the card's own is text, unless it may be for the grader."""
    stands_out = label.style != "tight"
    if label.role == "truth":
        is_cue = len(habits.rest_from(row)) == 1  # "Answer:", for the model to go on from
        leads_in = bool(label.level) or not stands_out or row.text.rstrip("*_ ").endswith(":")
        is_example = leads_in and habits.has_another(label)
        return Reading.TEXT if is_cue or is_example else Reading.DOUBT
    is_for_grader = _FOR_THE_GRADER.search(label.name) or _OFTEN_THE_CARDS.fullmatch(label.name)
    if is_for_grader and stands_out and not _announces(message, label):
        return Reading.DOUBT
    return Reading.TEXT


def _read_pair(message: Section, row: CardRow, label: Label, habits: Habits) -> Reading:
    if not label.role:
        return Reading.DOUBT if _FOR_THE_GRADER.search(label.name) else Reading.TEXT
    if label.sure and label.role in SENT:
        return _read_turn_pair(message, row, label)
    if not label.sure and label.role not in ("truth", "fact"):
        return Reading.TEXT  # "Note: be brief", "Question: why?"
    rest = habits.rest_from(row)
    if label.sure:
        return _read_sure_pair(message, label, rest, habits)
    if label.role == "fact":
        return _read_fact_pair(message, label, rest, habits)
    # "Answer: 4" is a worked example if the card keeps its truth elsewhere, or the message goes
    # on to ask for one more.
    last = rest[-1].label
    asks_again = last is not None and last.name == label.name and not last.value
    if asks_again or habits.has_another(label):
        return Reading.TEXT
    return Reading.END if message.is_enclosed and len(rest) == 1 else Reading.DOUBT


def _read_turn_pair(message: Section, row: CardRow, label: Label) -> Reading:
    """`Follow-up: text` and the like, which a quoted conversation may have too."""
    if not message.written:  # "Turn 1: text" right under the Prompt heading
        return Reading.END if label.role == message.role else Reading.DOUBT
    if label.role == message.role == "prompt":
        return Reading.TEXT
    stands_out = row.set_apart or label.style != "key" or bool(message.heading.value)
    return Reading.END if stands_out and not _announces(message) else Reading.DOUBT


def _read_sure_pair(message: Section, label: Label, rest: list[CardRow], habits: Habits) -> Reading:
    """`Ground truth: text` is never sent. The doubt is whether the message goes on after it."""
    if not message.written or _announces(message):
        return Reading.DOUBT
    if label.role == "truth" and habits.has_another(label):
        return Reading.DOUBT
    if all(_is_fact(row) for row in rest):
        return Reading.END
    asks_more = any(row.text.rstrip().endswith("?") for row in rest if not _is_fact(row))
    return Reading.END if rest[0].set_apart and not asks_more else Reading.DOUBT


def _read_fact_pair(message: Section, label: Label, rest: list[CardRow], habits: Habits) -> Reading:
    """`Difficulty: easy` and `Domain: physics` are the card's only in a block of such facts."""
    if not message.written or _is_host_name(label) or _announces(message):
        return Reading.TEXT
    facts = [row.label for row in rest if row.label and _is_fact(row)]
    only_facts = len(facts) == len(rest)
    if any(_gives_fact(row, label.name, message) for row in habits.rows):
        return Reading.TEXT
    if not only_facts:
        return Reading.DOUBT if rest[0].set_apart and len(facts) > 1 else Reading.TEXT
    if message.is_enclosed or label.style != "key":
        return Reading.END
    if rest[0].set_apart:
        return Reading.END if len(facts) > 1 else Reading.DOUBT
    return Reading.DOUBT if len(facts) > 1 else Reading.TEXT


def _gives_fact(row: CardRow, name: str, message: Section) -> bool:
    """Whether a row above the message already gives the card this fact."""
    return row.number < message.number and row.label is not None and row.label.name == name


def _is_fact(row: CardRow) -> bool:
    label = row.label
    return bool(label and label.value and label.role not in (None, *SENT))


def _is_host_name(label: Label) -> bool:
    """Whether `Domain:` has its other meaning."""
    return label.name == "domain" and bool(_HOST_NAME.fullmatch(label.value))

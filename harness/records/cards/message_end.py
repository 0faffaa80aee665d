"""Where a section that goes to the model ends.

Ending it late sends the ground truth, and ending it early cuts the prompt. Both spoil a round
unseen, so a row that could be either is unclear, and the card is refused.
"""

import re
from dataclasses import dataclass
from itertools import takewhile
from typing import Literal

from harness.records.cards.labels import Row, is_underline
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


# What a row is to the message above it: more of its text, the start of something else, or either.
Place = Literal["text", "end", "unclear"]


@dataclass(frozen=True)
class Layout:
    """How the card as a whole is written, which is the evidence for reading one row."""

    rows: list[Row]
    headings: list[Row]  # those with a sure name

    def has_another(self, row: Row) -> bool:
        """Whether another heading on the card has this row's role."""
        return any(other.role == row.role and other is not row for other in self.headings)

    def rest_from(self, row: Row) -> list[Row]:
        """The filled rows from this one up to the next heading of the card."""
        below = takewhile(lambda other: not _is_card_heading(other), self.rows[row.number :])
        return [row, *(other for other in below if other.text.strip("|-: \t"))]


def place_in_message(message: Section, row: Row, layout: Layout) -> Place:
    """Whether a row outside any fence belongs to the message that stands above it."""
    own = message.heading
    if own.style == "cell":  # A table's cell holds the whole message.
        return "end"
    if message.role == "tools" and _TOOL_HEADING.fullmatch(row.text.strip()):
        return "text"
    if _HIDDEN.match(row.text) and not _OTHER_HTML.search(message.written):
        return "end" if message.is_enclosed else "unclear"
    if own.value and not own.level and (place := _place_after_key(message, row)):
        return place
    if not row.name:
        return "text"
    if row.value and not row.level:
        return _place_of_pair(message, row, layout)
    place = _place_of_heading(message, row, layout)
    return "end" if place == "unclear" and message.is_enclosed else place


def _is_card_heading(row: Row) -> bool:
    if row.value:
        return row.sure and row.role in SENT
    return bool(row.level or row.sure or (row.role and row.after_blank))


def _announces(message: Section, name: str = "") -> bool:
    """Whether the message leads up to more, or speaks of something by this name."""
    text = message.written.lower()
    speaks_of_it = name and re.search(rf"\b(?:this|these|my|following) {re.escape(name)}\b", text)
    return not message.is_enclosed and bool(speaks_of_it or _ANNOUNCES.search(text))


def _place_after_key(message: Section, row: Row) -> Place | None:
    """The rules for a message that began as `Prompt: text`. None leaves the row to the others."""
    if not row.text.strip() or is_underline(row.text):
        return "text"
    if _announces(message) or _is_host_name(row):
        return None
    if row.value:
        # Bold keys and tabs are the card's own. A plain key may be a row of the message.
        if row.role or row.style != "key":
            return "end"
        return "unclear" if message.heading.style == "key" else None
    if row.name and row.style != "tight" and (row.role or row.style != "plain"):
        return "end"
    is_first_break = row.after_blank and "\n" not in message.written
    if is_first_break and not row.text.startswith(">"):  # more of the message, or a remark on it
        return "end" if re.fullmatch(r'["“].*["”]', message.written) else "unclear"
    return None


def _place_of_heading(message: Section, row: Row, layout: Layout) -> Place:
    own = message.heading
    is_peer = row.style == own.style
    outranks = 0 < row.level < own.level
    if row.sure:
        # A prompt that asks the model to grade something has a rubric or an answer of its own.
        may_be_quoted = row.role in ("truth", "scoring") and layout.has_another(row)
        is_the_cards = is_peer or 0 < row.level <= own.level or heads_a_rubric(row)
        return "unclear" if may_be_quoted and not is_the_cards else "end"
    # A message may open with a heading of its own, and each tool has one.
    may_be_inside = not message.written or (message.role == "tools" and not row.role)
    if may_be_inside and not (row.level and (is_peer or outranks)):
        return "text"
    if row.style in ("plain", "tight") and not row.role:
        return _place_of_inner_heading(message, row, layout)
    announced = _announces(message, row.name)
    is_card_style = any(heading.style == row.style for heading in layout.headings)
    if is_peer or (row.level and is_card_style):
        # Bold also marks the parts of a message, so it does not make an unknown name a section.
        return "unclear" if announced or (row.style == "bold" and not row.role) else "end"
    if row.level and (outranks or not own.level):
        return "end" if row.role and not announced else "unclear"
    return "unclear" if is_card_style else _place_of_inner_heading(message, row, layout)


def heads_a_rubric(row: Row) -> bool:
    """Whether a Scoring heading has points or an id, and so is no mere mention of the word."""
    return row.role == "scoring" and bool(re.search(r"[\d`]", row.name))


def _place_of_inner_heading(message: Section, row: Row, layout: Layout) -> Place:
    """A heading that does not look like the card's own is text, unless it may be for the grader."""
    stands_out = row.style != "tight"
    if row.role == "truth":
        is_cue = len(layout.rest_from(row)) == 1  # "Answer:", for the model to go on from
        leads_in = row.level or not stands_out or row.text.rstrip("*_ ").endswith(":")
        is_example = leads_in and layout.has_another(row)
        return "text" if is_cue or is_example else "unclear"
    is_for_grader = _FOR_THE_GRADER.search(row.name) or _OFTEN_THE_CARDS.fullmatch(row.name)
    if is_for_grader and stands_out and not _announces(message, row.name):
        return "unclear"
    return "text"


def _place_of_pair(message: Section, row: Row, layout: Layout) -> Place:
    if not row.role:
        return "unclear" if _FOR_THE_GRADER.search(row.name) else "text"
    if row.sure and row.role in SENT:
        return _place_of_turn(message, row)
    if row.sure:
        return _place_of_graders_pair(message, row, layout)
    if row.role == "fact":
        return _place_of_fact(message, row, layout)
    if row.role != "truth":
        return "text"  # "Note: be brief", "Question: why?"
    # "Answer: 4" is a worked example if the card keeps its truth elsewhere, or the message goes
    # on to ask for one more.
    last = layout.rest_from(row)[-1]
    if (last.name == row.name and not last.value) or layout.has_another(row):
        return "text"
    return "end" if message.is_enclosed and last is row else "unclear"


def _place_of_turn(message: Section, row: Row) -> Place:
    """`Follow-up: text` and the like, which a quoted conversation may have too."""
    if not message.written:  # "Turn 1: text" right under the Prompt heading
        return "end" if row.role == message.role else "unclear"
    if row.role == message.role == "prompt":
        return "text"
    stands_out = row.after_blank or row.style != "key" or message.heading.value
    return "end" if stands_out and not _announces(message) else "unclear"


def _place_of_graders_pair(message: Section, row: Row, layout: Layout) -> Place:
    """`Ground truth: text` is never sent. The question is whether the message goes on after it."""
    is_second_truth = row.role == "truth" and layout.has_another(row)
    if not message.written or _announces(message) or is_second_truth:
        return "unclear"
    prose = [other.text.rstrip() for other in layout.rest_from(row) if not _is_fact(other)]
    asks_more = any(text.endswith("?") for text in prose)
    return "end" if not prose or (row.after_blank and not asks_more) else "unclear"


def _place_of_fact(message: Section, row: Row, layout: Layout) -> Place:
    """`Difficulty: easy` and `Domain: physics` are the card's only in a block of such facts."""
    is_given_above = any(
        other.name == row.name for other in layout.rows[: message.heading.number - 1]
    )
    if not message.written or _is_host_name(row) or _announces(message) or is_given_above:
        return "text"
    rest = layout.rest_from(row)
    are_several = sum(map(_is_fact, rest)) > 1
    is_block = row.after_blank and are_several
    if not all(map(_is_fact, rest)):
        return "unclear" if is_block else "text"
    if is_block or message.is_enclosed or row.style != "key":
        return "end"
    return "unclear" if row.after_blank or are_several else "text"


def _is_fact(row: Row) -> bool:
    return bool(row.value) and row.role not in (None, *SENT)


def _is_host_name(row: Row) -> bool:
    """Whether `Domain:` has its other meaning."""
    return row.name == "domain" and bool(_HOST_NAME.fullmatch(row.value))

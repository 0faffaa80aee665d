"""An entry: the words that name a line, the signs beside them and the person's comment."""

import re
from dataclasses import dataclass, replace

from harness.importing.worksheets.labels import Skeleton
from harness.importing.worksheets.rows import Row
from harness.importing.worksheets.signs import (
    ARROW,
    NO_SIGNS,
    NUMBER,
    Signs,
    after_gap,
    find_signs,
    take_leading,
    take_trailing,
)
from harness.importing.worksheets.words import any_of

_COMMENT_STARTS = re.compile(r"\s[—–-]+\s|—|\s\(|[:;]\s|\s{2}|\t|\s#|\s//")
_COMMENT_WORD = re.compile(rf"^{any_of('row.comment')}:\s*", re.I)
_NEXT_FIGURE = re.compile(rf"{ARROW}\s*{NUMBER}")


class Doubt(Exception):
    """Why a worksheet's rows cannot be taken for the card's lines."""

    def __init__(self, why: str, row: Row | None = None) -> None:
        super().__init__(why)
        self.why, self.row = why, row


@dataclass(frozen=True)
class Entry:
    """What one row, or one part of a row, says about one line or section.

    Attributes:
        label: The words that name the line.
        is_copy: Whether they are the card's own, in full.
        section: The card's section that it stands under, if the worksheet has sections.
    """

    row: Row
    label: str = ""
    signs: Signs = NO_SIGNS
    comment: str = ""
    is_copy: bool = False
    section: str | None = None

    @property
    def has_signs(self) -> bool:
        return self.signs != NO_SIGNS


def read_entry(row: Row, text: str, skeleton: Skeleton) -> Entry:
    """Take a row's text apart into leading signs, the label, trailing signs and the comment."""
    signs, text = leading_signs(text, skeleton)
    copy = skeleton.copied(text)
    rest = text[len(copy) :]
    # Once the points are known, a figure further on belongs to the comment.
    if signs.scale is not None:
        start, loose = len(rest), False
    elif copy and (trailing := take_trailing(rest)[0]).decide and not trailing.loose:
        start, loose = 0, False
    else:
        start, loose = find_signs(rest, loosely=not signs.decide)
    before = rest[:start]
    signs, comment = take_trailing(rest[start:], signs)
    if signs.score is None and comment:
        signs, comment = _later_signs(signs, comment)
    if signs.score is not None and signs.scale and signs.worth == signs.score - signs.scale:
        signs = replace(signs, worth=None)  # In "−2 on the date (1/3)", the −2 is what was lost.
    if loose:
        signs = replace(signs, loose=True)
    # A copy that goes on in the same breath is another line, with more words.
    if copy and not re.match(r" [^\W\d]", before):
        return Entry(row, copy, signs, joined(before, comment), is_copy=True)
    label, *aside = _COMMENT_STARTS.split(copy + before, maxsplit=1)
    if aside:
        comment = joined((copy + before)[len(label) :], comment)
    return Entry(row, label.strip(), signs, joined(comment))


def leading_signs(text: str, skeleton: Skeleton) -> tuple[Signs, str]:
    """The signs before a line's text, and the rest."""
    signs = NO_SIGNS
    while not (skeleton.copied(text) or skeleton.section_at(text)):
        taken = None if skeleton.has_phrase(text) else take_leading(text, signs)
        if not taken:
            break
        # In "correct: 4" and "wrong — 0", the word is the label.
        is_label = re.match(r"[^\W\d]{2}", text) and not re.search(r"[^\W\d]{3}", taken[1])
        if is_label and take_trailing(taken[1])[0].decide:
            break
        signs, rest = taken
        if signs.score is not None and rest.startswith(". "):  # A sentence of comment follows.
            return signs, f"— {after_gap(rest)}"
        text = rest if _NEXT_FIGURE.match(rest) else after_gap(rest)
    return signs, text


def _later_signs(signs: Signs, comment: str) -> tuple[Signs, str]:
    """Points that follow a comment, as in "✗ a bare date, 0/1"."""
    start, _ = find_signs(comment, loosely=False)
    later, rest = take_trailing(comment[start:], replace(signs, verdict=None))
    if later.score is None and (signs.decide or not later.decide):
        return signs, comment
    return later, joined(comment[:start], rest)


def joined(*comments: str) -> str:
    """Parts of a comment as one, without the dashes and brackets that set them off."""
    parts = []
    for comment in comments:
        text = _COMMENT_WORD.sub("", after_gap(comment).rstrip(" \t—–-:,;|=→"))
        if text.count("(") != text.count(")") or re.fullmatch(r"\([^()]*\)", text):
            text = after_gap(text.removeprefix("(").removesuffix(")"))
        if re.search(r"\w", text):
            parts.append(" ".join(text.split()))
    return "; ".join(parts)

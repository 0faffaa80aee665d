"""Joining a line's row with the rows that go on from it: its wrapped text, points or comment."""

import re
from dataclasses import replace

from harness.importing.worksheets.entries import leading_signs, read_entry
from harness.importing.worksheets.labels import FAIL, Skeleton
from harness.importing.worksheets.rows import Row
from harness.importing.worksheets.signs import ARROW, Verdict
from harness.importing.worksheets.totals import SUBTOTAL, is_total
from harness.importing.worksheets.words import any_of, is_one_of

FACT = re.compile(rf"{any_of('row.facts')}\s*(?:[:=|\t]|#?\d)", re.I)  # "Temperature: 0.6"
SCORING = re.compile(rf"{any_of('row.scoring')}\b", re.I)
# "→ 0", "Why: ...", "Score: 3" or "Awarded 3."
_GOES_ON = re.compile(
    rf"{ARROW}|[↳—]|{any_of('row.score', 'row.comment')}\s*:|{any_of('row.score')} \d", re.I
)
_FULL_ROW = 60  # characters; a row this long may have been wrapped by an editor
# What joins two rows: the same sentence goes on, or points or a comment follow.
_APART, _WRAPPED, _FOLLOWS = "", " ", " — "


def verdict_headed_by(row: Row) -> Verdict | None:
    """What a heading such as "Earned" or "Missed" says of the rows under it."""
    if row.listed or row.indent:
        return None
    title = row.text.rstrip(":")
    if is_one_of(title, "heading.earned"):
        return "earned"
    return "bad" if is_one_of(title, "heading.missed") else None


def unwrapped(rows: list[Row], skeleton: Skeleton) -> list[Row]:
    """The rows, with those that go on from a line's row joined to it."""
    whole: list[Row] = []
    for row in rows:
        if (
            whole
            and _may_go_on(whole[-1], row, skeleton)
            and (glue := _glue(whole[-1], row, skeleton))
        ):
            whole[-1] = replace(whole[-1], text=whole[-1].text + glue + row.text)
        else:
            whole.append(row)
    return whole


def _may_go_on(above: Row, row: Row, skeleton: Skeleton) -> bool:
    """Only a line's row goes on, and never into a heading, a table or a total."""
    first = read_entry(above, above.text, skeleton)
    is_line = first.has_signs or first.is_copy or above.listed
    is_heading = skeleton.section_at(leading_signs(above.text, skeleton)[1]) and not first.is_copy
    if not is_line or is_heading or row.level or "|" in above.text[:1] + row.text[:1]:
        return False
    if verdict_headed_by(row) and (row.after_gap or above.listed):
        return False
    if any(is_total(each.text, skeleton.wording.out_of) for each in (above, row)):
        return False
    return not (FACT.match(above.text) or SCORING.match(above.text) or SUBTOTAL.match(row.text))


def _glue(above: Row, row: Row, skeleton: Skeleton) -> str:
    first, second = (read_entry(each, each.text, skeleton) for each in (above, row))
    is_under_it = row.indent > above.indent or row.quoted > above.quoted
    may_wrap = not (row.listed or row.quoted or row.after_gap)
    together = read_entry(row, f"{above.text} {row.text}", skeleton)
    if may_wrap and together.is_copy and not first.is_copy:
        return _WRAPPED

    is_paragraph = len(above.text) > _FULL_ROW and not (above.listed or first.is_copy)
    if may_wrap and is_paragraph and row.text[:1].islower() and above.text[-1].isalpha():
        return _WRAPPED

    has_worth = second.label and second.signs.worth is not None
    starts_a_line = second.is_copy or has_worth or FAIL.match(row.text)
    if starts_a_line or (skeleton.section_at(row.text) and not is_under_it):
        return _APART

    gives_its_points = second.signs.decide and not first.signs.decide
    if gives_its_points and not row.listed and (first.is_copy or not second.label):
        return _FOLLOWS
    both_marked = first.signs.decide and second.signs.decide
    if _GOES_ON.match(row.text) and (is_under_it or not row.after_gap or not first.signs.decide):
        return _APART if both_marked and not is_under_it else _FOLLOWS
    is_a_sub_line = both_marked and second.label and row.listed
    if is_under_it and not is_a_sub_line:
        return _WRAPPED if may_wrap and first.comment else _FOLLOWS
    if may_wrap and above.listed and row.text[:1].islower() and not second.has_signs:
        return _WRAPPED
    return _APART

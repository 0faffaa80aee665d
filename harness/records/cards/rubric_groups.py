"""Sorting the rows of a Scoring section into groups, such as Correctness and Deductions."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from harness.records.cards.rubric_rows import (
    BULLET,
    Item,
    Kind,
    heading_kind,
    heading_points,
    heading_text,
    is_group_heading,
    read_item,
    split_span,
)

_ONE_OF = re.compile(r"\b(?:one of|pick one|choose one)\b", re.I)
_LONGEST_ONE_OF = 30  # A longer row that says "one of" is prose, not a lead-in to tiers.
_RULE = re.compile(r"[-=*_|:\s]*")  # an empty row, an underline, or the rule of a table
_FEW_WORDS = re.compile(r"[*_]*\w[\w&/'-]*(?: [\w&/'-]+){0,3}[*_:]*")  # one to four
_END_OF_NAME = re.compile(r"\(|:|\s[-–—]\s|`")


class Prose(NamedTuple):
    """A row that is neither a heading nor part of an item, with its number in the file."""

    number: int
    text: str


@dataclass
class Group:
    """A heading of the rubric and what stands under it. The first group has no heading."""

    heading: str
    number: int
    items: list[Item] = field(default_factory=list)
    prose: list[Prose] = field(default_factory=list)
    tiers_from: int | None = None  # the index of the first item that is one tier of a "one of"

    @cached_property
    def name(self) -> str:
        return _END_OF_NAME.split(self.heading)[0].strip() or "Lines"

    @cached_property
    def kind(self) -> Kind:
        return heading_kind(split_span(self.heading).text)


def read_groups(rows: list[str], heading_number: int) -> list[Group]:
    """The groups in the rows under a Scoring heading, which is on the given line of its file."""
    groups = [Group("", heading_number)]
    above: Item | None = None  # the item that the row above belongs to
    for number, row in enumerate(rows, heading_number + 1):
        above = _take_row(groups, row, number, above)
    for group in groups:
        _make_heading_an_item(group)
        if _is_all_tiers(group):
            group.tiers_from = 0
    return groups


def _take_row(groups: list[Group], row: str, number: int, above: Item | None) -> Item | None:
    """Put a row where it belongs, and return the item that it is part of."""
    if _RULE.fullmatch(row):
        return None
    group, words = groups[-1], heading_text(row)
    may_wrap = above is not None and above.indent is not None and not BULLET.match(row)
    item = None if may_wrap and row[0].isspace() else read_item(row, group.kind)
    if _opens_group(row, group, item, above):
        groups.append(Group(words, number))
        return None
    if len(words) < _LONGEST_ONE_OF and _ONE_OF.search(words) and words.endswith(":"):
        group.tiers_from = len(group.items)
        return None
    # Any row under "Automatic fail" reads as an item, even a lead-in or the rest of a wrapped one.
    if group.kind == "fail" and (may_wrap or words.endswith(":")):
        item = None
    if item:
        item.number = item.last_number = number
        _add_item(groups, item, above)
        return item
    if above and _continues_item(row):
        above.text += " " + row.strip()
        above.last_number = number
        return above
    group.prose.append(Prose(number, row.strip()))
    return None


def _opens_group(row: str, group: Group, item: Item | None, above: Item | None) -> bool:
    if row.lstrip().startswith("#"):
        return True
    if above and row[0].isspace():
        return False
    # A pasted list of deductions may end in the bare words "automatic fail".
    is_stray_fail = item is not None and item.kind == "fail" and group.kind != "fail"
    if above and is_stray_fail and heading_text(row).islower():
        return False
    return is_group_heading(row)


def _continues_item(row: str) -> bool:
    in_table = "\t" in row or row.startswith("|")
    return row[0].isspace() or not (BULLET.match(row) or in_table)


def _add_item(groups: list[Group], item: Item, above: Item | None) -> None:
    """Add an item, in a new group if it shows that the row before it was a heading."""
    group = groups[-1]
    if above and above.points_last and (item.indent or 0) > (above.indent or 0):
        group.items.pop()  # "- Style (2)" has a list of its own under it.
        groups.append(Group(f"{heading_text(above.text)} ({above.points})", item.number - 1))
    elif not above and _ends_in_bare_heading(group):
        heading = group.prose.pop()
        groups.append(Group(heading_text(heading.text), heading.number))
    groups[-1].items.append(item)


def _ends_in_bare_heading(group: Group) -> bool:
    """Whether a group's last prose is a few words that could name a new group."""
    if not group.prose:
        return False
    last = group.prose[-1]
    follows_items = last.number > group.items[-1].number if group.items else not group.heading
    return follows_items and bool(_FEW_WORDS.fullmatch(last.text))


def _make_heading_an_item(group: Group) -> None:
    """A heading with points, and only prose after them, is one item in itself."""
    claimed = heading_points(group.heading)
    if not claimed or not claimed.points or group.items or group.kind != "points":
        return
    text = " ".join([claimed.after, *(prose.text for prose in group.prose)]).strip(" :-–—")
    if text:
        last = group.prose[-1].number if group.prose else group.number
        group.items = [Item("points", claimed.points, text, group.number, last, step=claimed.step)]
        group.prose = []


def _is_all_tiers(group: Group) -> bool:
    """Whether the heading says "one of", or the points leave no other reading."""
    if _ONE_OF.search(group.heading):
        return True
    points = [item.points for item in group.items if item.kind == "points"]
    claimed = heading_points(group.heading)
    if not claimed or 0 not in points:
        return False
    return claimed.points == max(points) and sum(points) > claimed.points

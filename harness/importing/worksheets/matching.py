"""Matching a worksheet's entries to the card's items, by their words, worth, section and order."""

from collections import Counter
from dataclasses import dataclass
from functools import cache

from harness.importing.worksheets.entries import Doubt, Entry
from harness.importing.worksheets.labels import (
    DEDUCTIONS,
    FAIL,
    Item,
    Skeleton,
    shared,
    words_of,
)

_COPY = 2.0  # The likeness of a copy. That of a shortened label is between 0 and 1.
_CLEARLY = 0.5  # A likeness, or a lead over the next best, that settles a match.
_NEARLY_ALL = 0.75  # Among rows that were copied, one that shares fewer words was reworded.
_FEW_WORDS = 4  # A label this short may be a person's own name for a line, like "brevity".
_PLACED = 0.3  # What any match gains, so that a row is passed over only if it must be.
_TELLING_SEQUENCE = 4  # So many worths in the right order are no accident.
_MOST_ENTRIES = 300

Choice = tuple[int | None, ...]  # for each entry, its place among the items


@dataclass(frozen=True)
class Match:
    """An entry and the item that it means."""

    entry: Entry
    item: Item


def match_entries(entries: list[Entry], skeleton: Skeleton) -> list[Match]:
    """Find the item that each entry means, or raise Doubt.

    People keep the card's order as a rule, so that is tried first: it places a label such as
    "date", which fits several lines. In another order, the words alone must settle each entry.
    """
    if len(entries) > _MOST_ENTRIES:
        raise Doubt("it has far more rows than the card has lines")
    copied = sum(entry.is_copy for entry in entries) > len(entries) / 2
    likeness = [[_likeness(entry, item, copied) for item in skeleton.items] for entry in entries]
    if not copied:
        _allow_by_worth(entries, likeness, skeleton)
    for entry, row in zip(entries, likeness, strict=True):
        if all(value is None for value in row) and not _may_be_prose(entry, skeleton):
            raise Doubt("no line of the card has these words and this worth", entry.row)
    choice = _in_order(entries, likeness, skeleton) or _by_words(entries, likeness, skeleton)
    return [
        Match(entry, skeleton.items[place])
        for entry, place in zip(entries, choice, strict=True)
        if place is not None
    ]


def _allow_by_worth(
    entries: list[Entry], likeness: list[list[float | None]], skeleton: Skeleton
) -> None:
    """Let rows in a person's own words match, if they are out of the card's worths in turn."""
    lines = [line for line in skeleton.wording.lines if line.kind == "points"]
    worths = [line.best for line in lines]
    scored = [index for index, entry in enumerate(entries) if entry.signs.scale in worths]
    if len(lines) < _TELLING_SEQUENCE or [entries[i].signs.scale for i in scored] != worths:
        return
    for index, line in zip(scored, lines, strict=True):
        places = [place for place, item in enumerate(skeleton.items) if item.line is line]
        if all(likeness[index][place] is None for place in places):
            likeness[index][places[0]] = 0


def _likeness(entry: Entry, item: Item, among_copies: bool) -> float | None:
    """How well an entry's words name an item, or None if it cannot be that item."""
    if not _fits(entry, item):
        return None
    if entry.is_copy:
        return _COPY if item.copy.fullmatch(entry.label) else None
    if entry.section not in (None, item.section) and item.section != DEDUCTIONS:
        return None
    known = item.words + words_of(item.line.section) + words_of(item.line.id)[:-1]
    # What follows a comma may be the rest of the label, or a comment.
    label = max(entry.label, entry.label.partition(", ")[0], key=lambda text: shared(text, known))
    words, share = words_of(label), shared(label, known)
    own_figures = {word for word in words if word.isdigit()}
    figures = {word for word in item.words if word.isdigit()}
    if own_figures and figures and not own_figures & figures:
        return None  # "Under 100 words" is not "Under 120 words".
    if len(words) > _FEW_WORDS and share < (_NEARLY_ALL if among_copies else _CLEARLY):
        is_a_reason = item.section == DEDUCTIONS or len(item.line.tiers) > 1
        return share if is_a_reason and not among_copies else None
    if among_copies and words and not share and item.section != DEDUCTIONS:
        return None
    return share


def _fits(entry: Entry, item: Item) -> bool:
    """Whether the entry's figures and kind allow it to be the item."""
    signs, line = entry.signs, item.line
    if FAIL.match(entry.label):
        return line.kind == "fail"
    if line.kind == "fail":
        return signs.worth in (None, line.worst, 0) and _among_deductions(entry)
    if line.kind == "deduction":
        figures = [abs(figure) for figure in (signs.worth, signs.scale) if figure]
        if any(figure % -line.worst if line.limit else figure != -line.worst for figure in figures):
            return line.step is not None and entry.is_copy
        taken = abs(signs.score or 0)
        return _among_deductions(entry) and (entry.is_copy or taken in (0, *map(abs, line.choices)))
    if entry.section == DEDUCTIONS and not entry.is_copy:
        return False
    if signs.scale not in (None, line.best, item.tier.points) or abs(signs.score or 0) > line.best:
        return False
    if signs.worth is None or signs.worth == item.tier.points:
        return True
    if len(line.tiers) > 1:
        return signs.worth == line.best and signs.score is not None
    # With no score beside it, the figure in brackets may have been overwritten with the score.
    return signs.score is None and -line.best <= signs.worth < line.best


def _among_deductions(entry: Entry) -> bool:
    negative = min(entry.signs.worth or 0, entry.signs.score or 0) < 0
    return entry.is_copy or negative or entry.section in (None, DEDUCTIONS)


def _may_be_prose(entry: Entry, skeleton: Skeleton) -> bool:
    """Whether a row may be a sentence or a fact about the run, with a figure in it by chance."""
    signs = entry.signs
    if FAIL.match(entry.label):
        return not any(line.kind == "fail" for line in skeleton.wording.lines)
    is_on_the_totals_scale = signs.scale == skeleton.wording.out_of
    if is_on_the_totals_scale and not entry.is_copy and len(skeleton.wording.lines) > 1:
        return True  # a sum, or another round's total
    if entry.is_copy or signs.worth is not None:
        return False
    if entry.section is not None and (entry.row.listed or signs.scale is not None):
        return False
    return signs.scale not in [line.best for line in skeleton.wording.lines]


def _in_order(
    entries: list[Entry], likeness: list[list[float | None]], skeleton: Skeleton
) -> Choice | None:
    """The best match that keeps the card's order, if there is one and no row belongs elsewhere."""
    items = skeleton.items

    @cache
    def best(first: int, start: int) -> tuple[float, tuple[Choice, ...]]:
        """The best sum for the entries from `first` on the items from `start`, and its matches."""
        if first == len(entries):
            return 0, ((),)
        options: list[tuple[float, Choice]] = []
        if _may_be_prose(entries[first], skeleton):
            value, rests = best(first + 1, start)
            options += [(value, (None, *rest)) for rest in rests]
        for place in range(start, len(items)):
            like = likeness[first][place]
            if like is not None:
                value, rests = best(first + 1, place + 1)
                gain = like + _PLACED * _expected(entries[first], items, place, start)
                options += [(round(value + gain, 6), (place, *rest)) for rest in rests]
        top = max((value for value, _ in options), default=0)
        distinct = {_meaning(entries[first:], c, items): c for v, c in options if v == top}
        return top, tuple(distinct.values())[:2]

    _, choices = best(0, 0)
    if not choices:
        return None
    for row, place in zip(likeness, choices[0], strict=True):
        here = 0 if place is None else row[place] or 0
        if max(value or 0 for value in row) - here > _CLEARLY:
            return None
    if len(choices) > 1:
        differing = next(n for n, (a, b) in enumerate(zip(*choices, strict=True)) if a != b)
        raise Doubt("it could mean more than one line of the card", entries[differing].row)
    return choices[0]


def _expected(entry: Entry, items: list[Item], place: int, start: int) -> float:
    """1 for a match, but less where a row that shows no sign of it would be a further tier or
    a deduction: every line with points is expected in a worksheet, and those are not."""
    item = items[place]
    further_tier = start > 0 and items[start - 1].line is item.line
    unasked = item.section == DEDUCTIONS and entry.section != DEDUCTIONS
    return -0.5 if further_tier or unasked else 1


def _meaning(entries: list[Entry], choice: Choice, items: list[Item]) -> tuple[object, ...]:
    """What a match comes to. The tier does not matter where the row gives the points itself."""
    return tuple(
        items[place].line.id if place is not None and entry.signs.score is not None else place
        for entry, place in zip(entries, choice, strict=True)
    )


def _by_words(
    entries: list[Entry], likeness: list[list[float | None]], skeleton: Skeleton
) -> Choice:
    """A match in any order. Entries that are plain take their items first, and so free others."""
    chosen: dict[int, int] = {}
    while True:
        wanted = {
            index: place
            for index, row in enumerate(likeness)
            if index not in chosen
            and (place := _clear_best(entries[index], row, set(chosen.values()), skeleton))
            is not None
        }
        claims = Counter(wanted.values())
        settled = {index: place for index, place in wanted.items() if claims[place] == 1}
        if not settled:
            break
        chosen |= settled
    for index, entry in enumerate(entries):
        if index not in chosen and (index in wanted or not _may_be_prose(entry, skeleton)):
            raise Doubt("it could mean more than one line, or one that is marked twice", entry.row)
    return tuple(chosen.get(index) for index in range(len(entries)))


def _clear_best(
    entry: Entry, row: list[float | None], taken: set[int], skeleton: Skeleton
) -> int | None:
    free = sorted(
        (
            (value, place)
            for place, value in enumerate(row)
            if value is not None and place not in taken
        ),
        reverse=True,
    )
    if not free or free[0][0] < max(value or 0 for value in row):
        return None
    value, place = free[0]
    line = skeleton.items[place].line
    gives_points = entry.signs.score is not None
    rivals = [v for v, p in free[1:] if not (gives_points and skeleton.items[p].line is line)]
    if not rivals:
        return place if value or entry.section else None
    return place if value >= _CLEARLY and value - rivals[0] >= _CLEARLY / 2 else None

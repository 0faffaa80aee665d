"""The total that a worksheet states, told apart from subtotals and from other rounds' totals."""

import re
from collections.abc import Iterator

from harness.records.worksheets.own.rows import Row
from harness.records.worksheets.own.signs import ARROW, NUMBER, OUT_OF, number
from harness.records.worksheets.own.tables import Role, cells_of, read_cells, roles_of
from harness.records.worksheets.own.words import any_of

# How a total may be named, from the name that is trusted most. An unnamed "7/10" comes last.
_NAMES = [
    re.compile(rf"\W*(?:v\d+ )?{any_of(f'total.{name}')}\b", re.I)
    for name in ("final", "total", "plain")
]
_PLAIN = 2  # "Score" also stands before a line's points, so its figure needs the total's scale.
_ON_ITS_OWN, _IN_A_SENTENCE = len(_NAMES), len(_NAMES) + 1
_FEWEST_COLUMNS = 3  # before a "Total" column that sums a row of lines
SUBTOTAL = re.compile(rf"\W*{any_of('total.subtotal')}\b", re.I)
_PARTS = re.compile(r"\s[·•|]\s|(?<=\w)[.;]\s|,\s(?=total|final)|\s[—–-]\s(?=total|final)", re.I)
_FIGURE = re.compile(rf"(?<!/)(?P<points>{NUMBER})(?:{OUT_OF}(?P<scale>{NUMBER}))?(?!/\d)", re.I)
_DATE = re.compile(
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?(?P<mark>[/.])\d\d?(?P=mark)\d{2,4}|\bchange #?\d+", re.I
)
_BARE_SUM = re.compile(rf"\d[\d.]*(?: ?[-−+] ?\d[\d.]*){{3,}} ?= ?(?P<total>{NUMBER})")
_WORTH = re.compile(rf"\((?:max |out of |of |/)?{NUMBER}(?: points| pts| max)?\)", re.I)
_PAST_BEFORE = re.compile(
    rf"\b(?:{any_of('total.past_before')}|v\d+(?: (?:got|scored|score|total))?)"
    r"[\s:=.]*(?:a |an |scored |graded )?$",
    re.I,
)
_PAST_AFTER = re.compile(
    rf"\s*(?:(?:in|for|on|at) v\d+|\(v\d+\)|{any_of('total.past_after')})",
    re.I,
)
# What leads from one figure to the one that replaces it: "9/10 → 7/10", "3 − 5 = −2, floored to 0".
_LEADS_ON = re.compile(rf"(?:=|{ARROW}|\b{any_of('total.changed_to')}:?)\s*$", re.I)


def is_total(text: str, out_of: float) -> bool:
    """Whether a row gives the total, and so is no line's."""
    final, total, plain = (name.match(text) for name in _NAMES)
    if final or total:
        rest = text[max(name.end() for name in (final, total) if name) :]
        return not re.match(r" [^\W\d]", rest)  # "Final answer is 410.9" is a line.
    rest = text[plain.end() :] if plain else text
    worth = _WORTH.match(rest.lstrip())
    if plain and worth and f"{out_of:g}" in worth[0]:  # "Scoring (10 points): 9"
        return True
    figure = _FIGURE.match(rest.lstrip(" \t:=|—–→("))
    return bool(figure and figure["scale"] and number(figure["scale"]) == out_of)


def stated_totals(rows: list[Row], out_of: float, round_name: str) -> set[float]:
    """The figures that have the best claim to be the total. One is usual."""
    found: dict[int, set[float]] = {}
    for text in _texts(rows, round_name):
        for part in _PARTS.split(text) if "|" not in text[:1] else [text]:
            if SUBTOTAL.match(part):
                continue
            for rank, total in _totals_in(_DATE.sub(" ", part), out_of, round_name):
                found.setdefault(rank, set()).add(max(0, total))  # A total stops at 0.
    return found[min(found)] if found else set()


def _texts(rows: list[Row], round_name: str) -> Iterator[str]:
    """The rows: a table's without its other columns, and a "Total" heading with its figure."""
    roles: list[Role] | None = None
    for row, following in zip(rows, [*rows[1:], None], strict=True):
        cells = cells_of(row.text)
        if following and len(cells) > 1:
            yield from _under_total(cells, cells_of(following.text), round_name)
        if len(cells) == 1 or row.after_gap:
            roles = None
        if len(cells) == 1:
            only_a_name = any(name.fullmatch(row.text.rstrip(":")) for name in _NAMES)
            figure_follows = following and _is_sum(following.text)
            if following and only_a_name and figure_follows:
                yield f"{row.text} {following.text}"
            else:
                yield row.text
        elif not roles and (heads := roles_of(cells, round_name)):
            roles = heads
        elif roles:
            sorted_cells = read_cells(cells, roles)
            signs = sorted_cells.signs
            if signs.score is not None:
                scale = "" if signs.scale is None else f"/{signs.scale:g}"
                yield f"{sorted_cells.section} {sorted_cells.label}: {signs.score:g}{scale}"
            else:
                yield f"{sorted_cells.section} {sorted_cells.label} {sorted_cells.comment}"
        else:
            yield row.text


def _under_total(heads: list[str], cells: list[str], round_name: str) -> Iterator[str]:
    """The figure in a column that is headed "Total", in a table that has a column for each line."""
    if _other_round(cells[0], round_name):
        return
    for head, cell in list(zip(heads, cells, strict=False))[_FEWEST_COLUMNS:]:
        if re.fullmatch(rf"{any_of('total.total')}(?: ?/ ?\d+| \(\d+\))?", head, re.I):
            yield f"Total: {cell}" if _is_sum(cell) and _is_sum(cells[1]) else ""


def _is_sum(text: str) -> bool:
    return bool(re.match(rf"{NUMBER}(?:{OUT_OF}|\s*$|\s*[+−=])", text))


def _totals_in(text: str, out_of: float, round_name: str) -> Iterator[tuple[int, float]]:
    for rank, name in enumerate(_NAMES):
        if (named := name.match(text)) and not _other_round(named[0], round_name):
            total = _named_total(
                text[named.end() :], out_of, round_name, needs_scale=rank == _PLAIN
            )
            if total is not None:
                yield rank, total
                return
    summed = _BARE_SUM.fullmatch(text.strip())
    if summed and number(summed["total"]) <= out_of:
        yield _IN_A_SENTENCE, number(summed["total"])
    current = _current_figures(text, round_name)
    on_scale = [f for f in current if f["scale"] and number(f["scale"]) == out_of]
    for figure in on_scale:
        followed = any(_LEADS_ON.search(text, figure.end(), later.start()) for later in on_scale)
        if not followed and number(figure["points"]) <= out_of:
            alone = re.search(r"(?:^|[—–:=→(-])\s*$", text[: figure.start()])
            yield _ON_ITS_OWN if alone else _IN_A_SENTENCE, number(figure["points"])


def _named_total(text: str, out_of: float, round_name: str, needs_scale: bool) -> float | None:
    """The figure after a total's name: the first, or what a sum or a correction makes of it."""
    text = _WORTH.sub(lambda worth: "" if f"{out_of:g}" in worth[0] else worth[0], text)
    figures = _current_figures(text, round_name)
    if not figures:
        return None
    chosen, last = figures[0], figures[0]
    adding = False
    for figure in figures[1:]:
        between = text[last.end() : figure.start()]
        in_brackets = text.count("(", 0, figure.start()) > text.count(")", 0, figure.start())
        if _LEADS_ON.search(between) and not (in_brackets and chosen["scale"] and "=" in between):
            chosen, adding = figure, False
        elif re.fullmatch(r"[\s|]+", between) and not figure["scale"] and figure[0][0].isdigit():
            if figure is not figures[1]:  # With three in a row, one is another round's.
                return None
            # A worth and a score side by side. In either order, the score is the smaller.
            chosen = min(chosen, figure, key=lambda found: number(found["points"]))
        elif (
            not chosen["scale"] and not in_brackets and re.search(r"[+−]| - ", between + figure[0])
        ):
            adding = True
        last = figure
    if adding and "=" not in text:
        return None
    if "=" in text and not chosen["scale"] and last["scale"] and chosen is figures[0]:
        chosen = last
    if chosen["scale"] and number(chosen["scale"]) != out_of:
        return None
    lead = text[: figures[0].start()]
    if not chosen["scale"]:
        follows_name = not re.search(r"[^\W\d]", re.sub(r"\(.*?\)|\bv\d+", "", lead))
        in_sentence = re.match(r" (?!points?|pts)[^\W\d]", text[chosen.end() :])
        if not follows_name or (needs_scale and in_sentence):
            return None
    total = number(chosen["points"])
    return total if total <= out_of else None


def _current_figures(text: str, round_name: str) -> list[re.Match[str]]:
    """A text's figures, less those that it gives for another round or an earlier grading."""
    figures = []
    for figure in _FIGURE.finditer(text):
        before = _PAST_BEFORE.search(text, 0, figure.start())
        after = _PAST_AFTER.match(text, figure.end())
        marks = [mark[0] for mark in (before, after) if mark]
        if not any(_other_round(mark, round_name) or not _round_in(mark) for mark in marks):
            figures.append(figure)
    return figures


def _round_in(text: str) -> str:
    named = re.search(r"\bv\d+\b", text, re.I)
    return named[0].lower() if named else ""


def _other_round(text: str, round_name: str) -> bool:
    return _round_in(text) not in ("", round_name.lower())

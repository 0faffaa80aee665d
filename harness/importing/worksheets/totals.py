"""The total that a worksheet states. Only the few forms below are a total; no other figure is."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from harness.importing.worksheets.rows import Row
from harness.importing.worksheets.signs import ARROW, NUMBER, OUT_OF, number
from harness.importing.worksheets.tables import Role, cells_of, read_cells, roles_of
from harness.importing.worksheets.words import any_of, is_one_of

# A final total replaces any other, and a total with a name replaces one without.
_FINAL, _NAMED, _UNNAMED = range(3)
_NAMES = {
    kind: re.compile(rf"\W*(?:v\d+ )?{any_of(f'total.{kind}')}\b", re.I)
    for kind in ("final", "total", "plain")
}
SUBTOTAL = re.compile(rf"\W*{any_of('total.subtotal')}\b", re.I)
_FEWEST_COLUMNS = 3  # before a "Total" column that sums a row of lines
# Between sentences, and between the fields of a header. "Max. 10/10" is no two sentences.
_PARTS = re.compile(
    r"(?<=[\w)])[.;!]\s(?!\d)|(?<=\w{4})[.!]\s|(?:,|\s[—–·•|-]|\s)\s(?=total|final|score)", re.I
)
_FIGURE = re.compile(rf"(?<!/)(?P<points>{NUMBER})(?:{OUT_OF}(?P<scale>{NUMBER}))?(?!/\d)", re.I)
_WORTH = re.compile(rf"\((?:max |out of |of |/)?{NUMBER}(?: points| pts| max)?\)", re.I)
_ROUND = re.compile(r"(?:\b(?:for|in) |\()?\b(?P<name>v\d+)\b\)?", re.I)
_QUOTATION = re.compile(r'"[^"]* [^"]*"|“[^”]*”')
_TERM = rf"{NUMBER}(?:/\d+)?(?:[ ]\([^\d()]+\))?"  # 5, 5/5 or 5 (date)

# What may stand before a total that has no name: nothing, "I give it", or a title like "e24 v2 —".
_LEAD = re.compile(rf"{any_of('total.lead')}\b|[\w-]*\W*v\d+(?: grade)?\s*[:—–·-]|", re.I)
# The total itself, after the name.
_STATED = re.compile(
    rf"""(?: [\s:：=|.…—–(\[] | -\s | {ARROW} | is\s )*?
    (?P<sum> {_TERM} (?:\ ?[-−+]\ ?{_TERM})+ \ ?[=→]\ ? )?                      # 5 + 2 − 1 =
    (?: {_TERM} ,?\ ?(?:{ARROW}|{any_of("total.changed_to").replace(" ", "[ ]")})\ ? )*  # 9/10 →
    (?P<points>{NUMBER}) (?: {OUT_OF.replace(" ", "[ ]")} (?P<scale>{NUMBER}) )?
    (?P<unit>\ ?(?:points?|pts?|marks?)\b)? (?P<rest>.*)""",
    re.I | re.X,
)
# What may follow it. A figure with no scale is more easily something else, such as "8 (seconds)".
_AFTER_A_FRACTION = re.compile(rf"\s*(?:$|[^\w\s/?+−–-]|[–-]\s|{any_of('total.goes_on')}\b)", re.I)
_AFTER_A_FIGURE = re.compile(r"\s*(?:[.!✓✗✅❌]?$|\([^)]*\d|[,—–-] [^\W\d]{2})")
_CONCLUSION = re.compile(rf"(?:,|\bso) {NUMBER}{OUT_OF}{NUMBER}\W*$")
# A remark that makes it another figure, as in "9/10 (v1)" or "9/10 (before deductions)".
_ANOTHER = re.compile(rf"\s*\((?:v\d+|max|{any_of('total.past_after')}\D*)\)", re.I)
_UNDECIDED = re.compile(r"\b(?:or|maybe) \d", re.I)
_LEFT_BLANK = re.compile(rf"\s*[:=|][\W_]*(?:(?:out of )?{NUMBER}\W*)?")


@dataclass
class Totals:
    """The figures that could be a worksheet's total.

    Attributes:
        stated: Those that it gives as its total. One is usual.
        mentioned: Every figure that would fit, wherever it stands. The lines must confirm it.
        concluding: Those of them that end a sentence as a verdict does, as in "wrong, so 4/10".
        scaled: Whether a stated one says what it is out of, and so is not the card's worth.
    """

    stated: set[float] = field(default_factory=set)
    mentioned: set[float] = field(default_factory=set)
    concluding: set[float] = field(default_factory=set)
    scaled: bool = False


def is_total(text: str, out_of: float) -> bool:
    """Whether a row gives the total, and so is no line's."""
    final, total, plain = (name.match(text) for name in _NAMES.values())
    if final or total:
        rest = text[max(name.end() for name in (final, total) if name) :]
        return not re.match(r" [^\W\d]", rest)  # "Final answer is 410.9" is a line.
    rest = text[plain.end() :] if plain else text
    worth = _WORTH.match(rest.lstrip())
    if plain and worth and f"{out_of:g}" in worth[0]:  # "Scoring (10 points): 9"
        return True
    figure = _FIGURE.match(rest.lstrip(" \t:=|—–→("))
    return bool(figure and figure["scale"] and number(figure["scale"]) == out_of)


def find_totals(rows: list[Row], out_of: float, round_name: str, answer: str) -> Totals:
    """The figures that could be the total. A quote, or the model's `answer`, states none."""
    totals = Totals()
    ranked: dict[int, set[float]] = {}
    is_left_blank = False
    for row, text in _texts(rows, out_of, round_name):
        for part in _PARTS.split(_QUOTATION.sub("“”", text)):
            figures = _mentioned(part, out_of)
            totals.mentioned |= figures
            if row.quoted or row.pasted or SUBTOTAL.match(part) or part.strip() in answer:
                continue
            if conclusion := _CONCLUSION.search(part):
                totals.concluding |= _mentioned(conclusion[0], out_of)
            kind, rest = _split_name(part, out_of, round_name)
            if kind and _UNDECIDED.search(rest) and len(figures) > 1:
                ranked.setdefault(_NAMED, set()).update(figures)
            elif stated := _stated(kind, rest, out_of):
                rank, total, scaled = stated
                ranked.setdefault(rank, set()).add(max(0, total))  # A total stops at 0.
                totals.scaled |= scaled
            elif kind and _LEFT_BLANK.fullmatch(rest):
                is_left_blank = True
    if is_left_blank:  # The total has its place, so a figure elsewhere is something else.
        ranked.pop(_UNNAMED, None)
    totals.stated = ranked[min(ranked)] if ranked else set()
    return totals


def sum_of_fractions(rows: list[Row], out_of: float) -> float | None:
    """What fractions such as 5/5 and 0/1 add up to, if they cover the card's whole worth."""
    figures = [figure for row in rows for figure in _FIGURE.finditer(row.text) if figure["scale"]]
    fractions = [figure for figure in figures if number(figure["scale"]) != out_of]
    if sum(number(fraction["scale"]) for fraction in fractions) != out_of:
        return None
    return sum(number(fraction["points"]) for fraction in fractions)


def _mentioned(text: str, out_of: float) -> set[float]:
    is_named = any(name.match(text) for name in _NAMES.values())
    return {
        number(figure["points"])
        for figure in _FIGURE.finditer(text)
        if (number(figure["scale"]) == out_of if figure["scale"] else is_named)
    }


def _split_name(text: str, out_of: float, round_name: str) -> tuple[str, str]:
    """The kind of name that a text starts with, or "", and what follows the name."""
    text = text.strip()
    kind = next((kind for kind, name in _NAMES.items() if name.match(text)), "")
    name = _NAMES.get(kind, _LEAD).match(text)
    assert name, "a lead may be empty"
    rounds = {found["name"].lower() for found in _ROUND.finditer(name[0])}
    if rounds - {round_name.lower()}:
        return "", ""
    rest = _ROUND.sub(
        lambda found: "" if found["name"].lower() == round_name.lower() else found[0],
        text[name.end() :],
    )
    if kind and re.search(r"points|marks", name[0], re.I) and f"{out_of:g}" == rest.strip(": "):
        return "", ""  # "Total points: 10" is what the card is worth.
    return kind, rest


def _stated(kind: str, text: str, out_of: float) -> tuple[int, float, bool] | None:
    """The rank of the total that follows a name, its points, and whether it has a scale."""
    text, worths = re.subn(rf"(?=\(\D*{out_of:g}\b){_WORTH.pattern}", "", text, flags=re.I)
    text = re.sub(rf"^ ?/ ?{out_of:g}:", "", text)  # "Total /10: 7"
    # A worth and a score side by side, in either order.
    cells = re.split(r"[\s|]+", text.strip(" \t:|"))
    if kind and len(cells) == 2 and f"{out_of:g}" in cells and re.fullmatch(NUMBER, cells[0]):
        cells.remove(f"{out_of:g}")
        text = f"{cells[0]}/{out_of:g}"
    found = _STATED.match(text)
    if not found or number(found["points"]) > out_of:
        return None
    points, rest = number(found["points"]), found["rest"]
    if found["scale"]:
        is_plain = number(found["scale"]) == out_of and _AFTER_A_FRACTION.match(rest)
    else:
        is_the_worth = points == out_of and found["unit"]
        is_sum = (found["sum"] or "").count("+") >= _FEWEST_COLUMNS
        is_plain = (kind or is_sum) and not is_the_worth and _AFTER_A_FIGURE.match(rest)
    has_dash = points < 0 and not re.search("[:=|→]", text)  # "Total -7/10" may be 7.
    if not is_plain or has_dash or _ANOTHER.match(rest):
        return None
    scaled = bool(found["scale"] or found["sum"] or worths)
    # "Score" also stands before a line's points, so it needs the scale to name the total.
    is_named = kind == "total" or (kind == "plain" and (found["scale"] or worths))
    return _FINAL if kind == "final" else _NAMED if is_named else _UNNAMED, points, scaled


def _texts(rows: list[Row], out_of: float, round_name: str) -> Iterator[tuple[Row, str]]:
    """The rows: a table's without its other columns, and a label with the figure below it."""
    roles: list[Role] | None = None
    has_score_column = False
    for above, row in zip([None, *rows], rows, strict=False):
        cells = cells_of(row.text)
        if len(cells) == 1 or row.after_gap:
            roles = None
        if len(cells) == 1:
            yield row, f"{above.text} {row.text}" if above and _labels(above, row) else row.text
            continue
        if above:
            yield row, _under_total(cells_of(above.text), cells, round_name)
        if not roles and (roles := roles_of(cells, round_name)):
            has_score_column = any(is_one_of(cell, "column.score") for cell in cells)
        elif roles and (has_score_column or cells[-3:] != [f"{out_of:g}", "", ""]):
            # Otherwise "Points" may head the worths, beside a column that is still empty.
            yield row, _label_and_score(cells, roles)
        else:
            yield row, row.text


def _label_and_score(cells: list[str], roles: list[Role]) -> str:
    found = read_cells(cells, roles)
    score, scale = found.signs.score, found.signs.scale or found.signs.worth
    # With no scale, the cell is taken as written, so that "8 s" keeps its unit.
    written = " ".join(cell for role, cell in zip(roles, cells, strict=False) if role == "score")
    if score is not None and scale:
        written = f"{score:g}/{scale:g}"
    return f"{found.section} {found.label}: {written}"


def _labels(above: Row, row: Row) -> bool:
    """Whether a row's figure belongs to the words above it, like "Total" or "Date:"."""
    is_name = any(name.fullmatch(above.text.rstrip(":")) for name in _NAMES.values())
    is_short = not row.after_gap and re.fullmatch(r"[^\W\d]+(?: [^\W\d]+)?", above.text)
    is_heading = above.level > 1 and not _ROUND.search(above.text)
    is_label = bool(is_short) or is_heading or above.text.endswith(":")
    return (is_name or is_label) and _is_sum(row.text)


def _under_total(heads: list[str], cells: list[str], round_name: str) -> str:
    """The figure in a column that is headed "Total", in a table that has a column for each line."""
    named = _ROUND.search(cells[0])
    if _is_sum(cells[1]) and (not named or named["name"].lower() == round_name.lower()):
        for head, cell in list(zip(heads, cells, strict=False))[_FEWEST_COLUMNS:]:
            if re.fullmatch(rf"{any_of('total.total')}(?: ?/ ?\d+| \(\d+\))?", head, re.I):
                return f"Total: {cell}"
    return ""


def _is_sum(text: str) -> bool:
    return bool(re.match(rf"{NUMBER}(?:{OUT_OF}|\s*$|\s*[+−=])", text))

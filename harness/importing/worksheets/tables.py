"""Tables in a worksheet: what each column holds, and so what each row says."""

import re
from dataclasses import dataclass, replace
from typing import Literal

from harness.importing.worksheets.signs import Signs, take_trailing
from harness.importing.worksheets.words import is_one_of

Role = Literal["label", "worth", "score", "points", "lost", "comment", "section", "other"]
_NAMED_ROLES: tuple[Role, ...] = ("worth", "score", "points", "lost", "comment", "section", "other")
_ROUND = re.compile(r"\bv\d+\b", re.I)
_CELL_BORDER = re.compile(r"(?<!\\)[|│]|\t")
_DASH = re.compile(r"[-–—·]+")


@dataclass(frozen=True)
class Cells:
    """A table's row, by what its cells hold."""

    section: str
    label: str
    signs: Signs
    comment: str


def cells_of(text: str) -> list[str]:
    """A row's cells. A row of no table has one."""
    inner = text.removeprefix("|").removeprefix("│")
    return [cell.strip().replace(r"\|", "|") for cell in _CELL_BORDER.split(inner)]


def roles_of(heads: list[str], round_name: str) -> list[Role] | None:
    """What the columns under these heads hold, or None if they head no table of marks."""
    if any(re.search(r"\d", _ROUND.sub("", head).split("/")[0].split("(")[0]) for head in heads):
        return None
    roles = [_role(head, round_name) for head in heads]
    # "Points" is the worth beside a column of scores, and otherwise the score.
    roles = [("worth" if "score" in roles else "score") if r == "points" else r for r in roles]
    if "score" in roles:
        roles = ["other" if role == "lost" else role for role in roles]
    elif "lost" not in roles:
        return None
    return roles if "label" in roles or "section" in roles else None


def _role(head: str, round_name: str) -> Role:
    if named := _ROUND.search(head):
        return "score" if named[0].lower() == round_name.lower() else "other"
    if head == "#":
        return "other"
    if head and not re.search(r"\w", head):
        return "score"  # a tick or a question mark
    name = re.split(r" ?\(| ?/ ?\d", head)[0]
    for role in _NAMED_ROLES:
        if is_one_of(name, f"column.{role}"):
            return role
    return "label"


def read_cells(cells: list[str], roles: list[Role]) -> Cells:
    """Sort a row's cells by their columns."""
    texts: dict[Role, list[str]] = {"section": [], "label": [], "comment": []}
    signs = Signs()
    for role, cell in zip(roles, [*cells, ""], strict=False):  # A last cell may be left out.
        own, rest = take_trailing(cell)
        # A column with no head, or with one that is not known, shows by its cells what it holds.
        if role == "label" and own.decide and not rest:
            role = "score"
        if role in texts:
            texts[role].append(cell)
        elif role == "worth":
            worth = own.worth if own.score is None else own.score
            signs = replace(signs, worth=own.scale if worth is None else worth)
        elif role == "lost":
            signs = replace(signs, score=-abs(own.score) if own.score else None)
        elif role == "score":
            signs = _with_score(signs, cell, own)
            texts["comment"].append(rest)
    section, label = (" ".join(filter(None, texts[role])) for role in ("section", "label"))
    return Cells(section, label, signs, "; ".join(filter(None, texts["comment"])))


def _with_score(signs: Signs, cell: str, own: Signs) -> Signs:
    if _DASH.fullmatch(cell) or (not cell and (signs.worth or 0) < 0):  # a deduction, not taken
        return replace(signs, verdict=signs.verdict or "dash")
    score = own.worth if own.score is None else own.score
    if score is not None:
        signs = replace(signs, score=score, scale=own.scale)
    return replace(signs, verdict=own.verdict or signs.verdict, times=own.times or signs.times)

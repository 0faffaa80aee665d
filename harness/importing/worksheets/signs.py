"""The signs that a person puts beside a line: figures, ticks, boxes and words such as "pass"."""

import re
from dataclasses import dataclass, replace
from typing import Literal

from harness.importing.worksheets.words import any_of, is_one_of

Verdict = Literal["yes", "no", "good", "bad", "earned", "half", "partly", "tick", "cross", "dash"]
_SPOKEN: tuple[Verdict, ...] = ("yes", "no", "good", "bad", "earned", "half", "partly")
_SYMBOLS: dict[Verdict, str] = {
    "tick": "✓✔✅🗸√👍🟢",
    "cross": "✗✘✕✖❌❎×👎🔴🚫",
    "yes": "☑☒■●◉",
    "no": "☐□○◯⬜",
    "earned": "←⬅◀👈",
    "partly": "◐⚠🟡🟠",
    "dash": "➖",
}
_SYMBOL = "[" + "".join(_SYMBOLS.values()) + "]"

# 4, −5, 0.5, 0,5, ½ or 1½. It is no part of a date, a time, a version or a word.
NUMBER = (
    r"(?<![\w.])(?<!\d[,:])[-−–+]?(?:\d{0,3}½|\d{1,3}(?:[.,]\d{1,2})?|\.\d\d?)(?!\d|[-.,:]\d|%)"
)
OUT_OF = r"\s*(?:/|out of\b|of\b)\s*"
ARROW = r"(?:→|⇒|➜|⟶|-+>|=>)"
_UNIT = r"(?:\s?(?:points?|pts?|marks?)\b\.?)?"
# What shows that a figure or a word stands alone, and does not begin a sentence.
_ALONE = rf"(?=\s*$|\s*[,;:.!|()\[\]=·→—]|\s+[-–]|\s{{2}}|\t|\s*{_SYMBOL})"
_SEPARATOR = rf"(?:\s*(?:{ARROW}|[—:=|·…,;]|\.{{2,}}|[-–]+(?=\s|$))|\s{{2}}|\t)"
_GAP = re.compile(rf"(?:{_SEPARATOR}|\.(?=\s))*\s*")
_SCORED = rf"(?:{any_of('row.score')}\s*[:=]?\s*)?"
_WORD = any_of(*(f"verdict.{name}" for name in _SPOKEN))

# The signs, in the order in which they are tried.
_SIGNS = {
    "box": rf"\[(?P<box> *|[xX*-]|{_SYMBOL})\]|\((?P<circle> +|[xX•])\)",
    "fraction": rf"[(\[]?{_SCORED}(?P<points>{NUMBER}){OUT_OF}(?P<scale>{NUMBER})(?!/\d){_UNIT}"
    r"[)\]]?",
    "change": rf"[(\[]{NUMBER}\s*{ARROW}\s*(?P<points>{NUMBER})[)\]]",
    "times": r"\(?(?:[×x] ?(?P<times>\d)\b|(?P<times_before>\d) ?[×x](?!\w)|(?P<twice>twice))\)?",
    "worth": rf"\((?P<points>{NUMBER}){_UNIT}(?: each| max)?\)",
    "stated_worth": rf"[(\[]?(?:{any_of('row.worth')}:? |/ ?)(?P<points>{NUMBER}){_UNIT}[)\]]?",
    "bracket": rf"\[\s*(?P<points>{NUMBER}){_UNIT}\s*\]",
    "symbol": rf"[(\[]?(?P<symbol>{_SYMBOL}|<-+|(?<!\w)[xX](?!\S))[)\]]?",
    "figure": rf"{_SCORED}(?P<points>{NUMBER}){_UNIT}(?!\w)",
    "word": rf"[(\[]?{_SCORED}(?P<word>{_WORD})(?:{_ALONE}|(?= {NUMBER}{OUT_OF}))[)\]]?",
    "capitals": r"(?P<word>(?-i:PASS|FAIL|YES|OK|MISS|MET|NOT MET|PARTIAL))\b",
}
_PATTERNS = {name: re.compile(pattern, re.I) for name, pattern in _SIGNS.items()}
_STANDS_ALONE = re.compile(_ALONE)
_PAST = re.compile(rf"\b{any_of('row.past')}:? ?$", re.I)

# Where the signs after a line's text may start, from the surest to the least sure.
_SURE_STARTS = re.compile(
    rf"[(\[]?{_SCORED}{NUMBER}{OUT_OF}{NUMBER}(?!/\d)|{_SYMBOL}|<-"
    rf"|\({NUMBER}{_UNIT}\)|\[\s*(?:{NUMBER}|[xX]| )\s*\]|{ARROW}\s*{_SCORED}{NUMBER}"
    rf"|(?:{_SEPARATOR}\s*|\s\(){_SCORED}(?:{NUMBER}{_UNIT}|{_WORD}){_ALONE}"
    rf"|\s[(\[]?{any_of('row.worth')}:? {NUMBER}{_ALONE}|\s(?-i:PASS|FAIL)\b",
    re.I,
)
_LOOSE_STARTS = re.compile(rf"\s{NUMBER}{_UNIT}{_ALONE}|{_SEPARATOR}\s*{NUMBER}\s", re.I)


@dataclass(frozen=True)
class Signs:
    """What the signs on one row say, before it is known which line the row means.

    Attributes:
        worth: What the row gives as the line's worth, like the 4 of "(4)".
        score: The points given, like the 3 of "3/4".
        scale: What the score is out of.
        verdict: What a tick, a box or a word says.
        times: How often a deduction is taken.
        loose: Whether the score may also be a figure in a sentence.
    """

    worth: float | None = None
    score: float | None = None
    scale: float | None = None
    verdict: Verdict | None = None
    times: int | None = None
    loose: bool = False

    @property
    def decide(self) -> bool:
        """Whether they say how the line went."""
        return not (self.score is None and self.verdict is None and self.times is None)


NO_SIGNS = Signs()


def number(text: str) -> float:
    """The value of what NUMBER matches."""
    plain = text.replace("−", "-").replace("–", "-").replace(",", ".").replace("½", ".5")
    value = float(plain)
    return int(value) if value.is_integer() else value


def take_leading(text: str, signs: Signs) -> tuple[Signs, str] | None:
    """Read one sign that stands before a line's text. Returns the signs so far and the rest."""
    arrow = re.match(rf"{ARROW}\s*", text)
    name, found = _sign_at(text[arrow.end() :] if arrow else text)
    if not found:
        return (replace(signs, verdict="earned"), text[arrow.end() :]) if arrow else None
    if name == "figure" and not arrow and number(found["points"]) < 0:
        # "−5 states a wrong date" is how the card writes a deduction's worth.
        if signs.worth is not None:
            signs = replace(signs, score=signs.worth)
        signs = replace(signs, worth=number(found["points"]))
    else:
        signs = _with(signs, name, found, corrected=bool(arrow))
    if arrow and name == "worth":
        signs = replace(signs, verdict="earned")  # The arrow points at the row.
    return signs, found.string[found.end() :].lstrip()


def take_trailing(text: str, signs: Signs = NO_SIGNS) -> tuple[Signs, str]:
    """Read the signs at the start of what follows a line's text. The rest is the comment."""
    is_first = True
    while True:
        rest = after_gap(text)
        gap = text[: len(text) - len(rest)]
        name, found = _sign_at(rest)
        starts_a_sentence = signs.decide and gap.startswith(". ")
        if not found or starts_a_sentence:
            break
        corrected = bool(re.search(ARROW, gap))
        in_sentence = name == "figure" and not _STANDS_ALONE.match(rest, found.end())
        is_second_word = name == "word" and signs.verdict is not None
        if is_second_word or (in_sentence and not (is_first or corrected)):
            break
        if signs.scale is not None and name in ("fraction", "figure") and not corrected:
            break
        signs = _with(signs, name, found, corrected=corrected or "=" in gap)
        if in_sentence and not corrected:
            signs = replace(signs, loose=True)
        text, is_first = rest[found.end() :], name == "worth" and is_first
    return signs, rest


def find_signs(text: str, loosely: bool) -> tuple[int, bool]:
    """Where the signs start in a row, or its length; and whether that is only a guess."""
    for pattern in (_SURE_STARTS, _LOOSE_STARTS) if loosely else (_SURE_STARTS,):
        for found in pattern.finditer(text):
            in_own_column = found[0].startswith(("  ", "\t"))
            if in_own_column or not _PAST.search(text, 0, found.start()):
                return found.start(), pattern is _LOOSE_STARTS
    return len(text), False


def after_gap(text: str) -> str:
    """The text without the dashes, colons and arrows that it starts with."""
    gap = _GAP.match(text)
    return text[gap.end() :] if gap else text


def _sign_at(text: str) -> tuple[str, re.Match[str] | None]:
    for name, pattern in _PATTERNS.items():
        if found := pattern.match(text):
            return name, found
    return "", None


def _with(signs: Signs, name: str, found: re.Match[str], corrected: bool) -> Signs:
    if name in ("box", "symbol", "word", "capitals"):
        return replace(signs, verdict=signs.verdict or _verdict(name, found))
    if name == "times":
        return replace(signs, times=int(found["times"] or found["times_before"] or 2))
    points = number(found["points"])
    if name == "stated_worth":
        return replace(signs, scale=points)
    if name == "worth" and signs.worth is None:
        return replace(signs, worth=points)
    if name == "fraction":
        return replace(signs, score=points, scale=number(found["scale"]))
    if signs.score is None or corrected:
        return replace(signs, score=points)
    # Two bare figures are the worth and the score. In either order, the score is the smaller.
    score, worth = sorted((signs.score, points), key=abs)
    if signs.worth is None:
        return replace(signs, score=score, worth=worth)
    # A third figure may be another round's.
    return replace(signs, score=score, loose=signs.loose or worth != signs.worth)


def _verdict(name: str, found: re.Match[str]) -> Verdict:
    if name in ("word", "capitals"):
        return next(kind for kind in _SPOKEN if is_one_of(found["word"], f"verdict.{kind}"))
    if name == "symbol":
        symbol = found["symbol"]
    else:
        symbol = (found["box"] or found["circle"] or "").strip()
        if symbol in ("", "-"):
            return "no"
        if symbol in "xX*•":
            return "yes"
    if symbol.startswith("<"):
        return "earned"
    return next((kind for kind, symbols in _SYMBOLS.items() if symbol in symbols), "cross")

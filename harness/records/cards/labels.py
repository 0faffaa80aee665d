"""Reading the rows of a card, and telling which are headings or `Key: value` pairs."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from harness.errors import InputError
from harness.records.fences import closes_fence, fence_opened_by

MAX_ROW = 20_000

# What a heading or a key announces. A "fact" is one of the card's own, such as its difficulty.
Role = Literal[
    "prompt",
    "system",
    "follow-up",
    "tools",
    "scoring",
    "truth",
    "trap",
    "fact",
    "notes",
    "cases",
    "attachments",
]

_ASIDE = r"(?: ?\([^()]*\))?"  # as in "Prompt (verbatim)"
_WORTH = r"(?: ?\([^()]*\)|(?::| [-–—]) \d+ (?:points?|pts)| ?/ ?\d+)?:?(?: ?`.*`)?"

# Names that a card uses for its parts and that a message hardly ever has on a row of their own.
_SURE_NAMES: dict[Role, str] = {
    "prompt": rf"(?:(?:user |the |test )?prompt|(?:turn|prompt) 1){_ASIDE}",
    "system": rf"system (?:prompt|message){_ASIDE}",
    "follow-up": rf"(?:follow[ -]?up(?: prompt| question)?(?: \d+)?|(?:turn|prompt) [2-9]){_ASIDE}",
    "scoring": rf"(?:scoring|(?:grading )?rubric)(?: rubric| guide)?{_WORTH}",
    "truth": r"(?:the )?(?:ground[ _-]?truths?(?: (?:and|&|/) \w+| answer)?|answer key"
    r"|(?:expected|ideal|reference|model|correct|right|gold|golden|accepted|acceptable)"
    rf"[ _]answers?|what (?:a )?good [\w ]{{0,12}}looks like){_ASIDE}",
    "trap": r"traps?",
    "fact": r"probes|tools expected|expected tools",
    "notes": r"grading(?: notes?)?|grader'?s? notes?|notes? (?:for|to) (?:the )?graders?"
    r"|why this (?:prompt|card|test)[\w ]{0,20}|what (?:it|this) (?:tests|probes|measures|checks)",
}
# Names that a card uses, but so may a document inside a prompt.
_COMMON_NAMES: dict[Role, str] = {
    "prompt": rf"(?:user |the )?question{_ASIDE}|user message",
    "system": r"system",
    "tools": r"tools",
    "cases": rf"cases{_ASIDE}",
    "attachments": rf"(?:attachments?|files){_ASIDE}",
    "truth": r"(?:the )?(?:answers?|solution|truth|expected"
    rf"|(?:expected|ideal|reference|model) (?:behaviou?r|response|output|result)){_ASIDE}",
    "fact": r"difficulty|domain",
    "notes": r"notes?|history|background|references?|purpose|setup|rationale"
    r"|why this [\w ]{1,20}|what (?:it|this) [\w ]{1,20}",
}
# What else a rubric is called. These count only on a card that has no Scoring or Rubric.
OTHER_SCORING_NAME = re.compile(
    r"(?:(?:scoring|grading|marking|evaluation) (?:criteria|scheme)|mark scheme"
    rf"|grading|marking|criteria|evaluation|points|score|marks){_WORTH}",
    re.I,
)

_MARKDOWN_HEADING = re.compile(r" {0,3}(?P<marks>#{1,6})[^#]")
_UNDERLINE = re.compile(r"={3,}|-{3,}")
_BOLD = re.compile(r"(?P<marks>\*\*|__)(?:(?!(?P=marks)).)+(?P=marks):?")
_LISTED_OR_QUOTED = re.compile(r'[-*+•] |[>|"“]')
# What may stand around a name: marks, an emoji, a number, a closing colon.
_BEFORE_NAME = re.compile(r"^[\W_]*+(?:\d{1,2}[.)] [\W_]*+)?")
_AFTER_NAME = " #*_:=-–—]."
# A key, then a colon, a tab, a bar, a dash or a gap, then its value. Marks may stand around it.
_PAIR = re.compile(
    r"(?P<opening>[\W_]*+)(?P<key>[^\W\d][\w /&'-]{0,30}?(?: \([^()]{1,40}\))?)[*_]{0,2}"
    r"(?P<separator> {0,40}[|\t]| ?:(?:[*_]{1,2}(?=\s))?| [-–—=] |  |\.\*\*)[|\s]*+(?P<value>\S.*)"
)
# A few words with no sentence's end, which may be a plain heading.
_SHORT = re.compile(r"(?:\S+ ){0,6}\S*[^\s.?!,;]")


@dataclass(frozen=True)
class Row:
    """One line of card.md. It has a `name` if it looks like a heading, or a key with its value."""

    path: Path | None
    number: int
    text: str
    after_blank: bool = False  # An empty row stands above it.
    fenced: bool = False  # It is in a code fence, or is one of its ends.
    name: str = ""  # in lower case, without marks
    style: str = ""  # its look: headings of one rank on a card share a style
    role: Role | None = None
    sure: bool = False  # Hardly anything but a card would use the name so.
    level: int = 0  # of a Markdown heading
    value: str = ""

    def error(self, problem: str) -> InputError:
        return InputError(problem, self.path, self.number)


def read_rows(text: str, path: Path | None) -> list[Row]:
    texts = text.split("\n")
    rows: list[Row] = []
    fence = ""
    for above, own, below in zip(["", *texts], texts, [*texts[1:], ""], strict=False):
        row = Row(path, len(rows) + 1, own, after_blank=not above.strip())
        if len(own) > MAX_ROW:
            raise row.error(f"a line is over {MAX_ROW:,} characters; break it.")
        if fence:
            fence = "" if closes_fence(own, fence) else fence
            rows.append(replace(row, fenced=True, after_blank=False))
        elif fence := fence_opened_by(own):
            opening = row
            rows.append(replace(row, fenced=True))
        else:
            rows.append(_labelled(row, below.strip()))
    if fence:
        raise opening.error(f"this code fence is never closed; end it with {fence}.")
    return rows


def is_underline(row: str) -> bool:
    return bool(_UNDERLINE.fullmatch(row.strip()))


def _labelled(row: Row, below: str) -> Row:
    """The row with its name and style, if it looks like a heading or a pair."""
    words = " ".join(row.text.split())
    name = _BEFORE_NAME.sub("", words).replace("**", "").rstrip(_AFTER_NAME).lower()
    if not name:
        return row
    role, sure = _role_of(name)
    markdown = _MARKDOWN_HEADING.match(row.text)
    level = len(markdown["marks"]) if markdown else 0
    pair = None if role else _as_pair(row, level)
    if pair and (pair.role or not level):
        return pair
    # An item of a list or a quotation is a heading only by a name that leaves no doubt.
    is_truth = sure and role == "truth"
    is_short = _SHORT.fullmatch(words) or role == "scoring"
    if level:
        style = "#" * level
    elif _BOLD.fullmatch(words):
        style = "bold"
    elif not is_truth and (_LISTED_OR_QUOTED.match(words) or not is_short):
        return row
    elif is_underline(below):
        style = f"underlined {below[0]}"
    else:
        style = "plain" if row.after_blank else "tight"
    return replace(row, name=name, style=style, role=role, sure=sure, level=level)


def _as_pair(row: Row, level: int) -> Row | None:
    found = _PAIR.fullmatch(row.text.rstrip())
    if not found:
        return None
    name, separator, value = found["key"].strip().lower(), found["separator"], found["value"]
    role, sure = _role_of(name)
    if "|" in separator:
        style, value = "cell", value.rstrip("| \t")
    elif "\t" in separator:
        style = "tab"
    elif ":" not in separator and not role:
        return None  # Dashes and gaps are too common in prose to make an unknown key.
    elif level:
        style = "#" * level
    else:
        style = "bold key" if found["opening"].endswith(("**", "__")) else "key"
    return replace(row, name=name, style=style, role=role, sure=sure, level=level, value=value)


def _role_of(name: str) -> tuple[Role | None, bool]:
    """What a name announces, and whether that is sure."""
    for names, sure in ((_SURE_NAMES, True), (_COMMON_NAMES, False)):
        for role, pattern in names.items():
            if re.fullmatch(pattern, name):
                return role, sure
    return None, False

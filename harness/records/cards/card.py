"""card.md: a prompt, what the model is given with it, and the wordings of its rubric."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any

from harness.errors import InputError
from harness.records.cards.rubric import Wording, parse_wording
from harness.records.cards.rubric_rows import heading_text, is_section
from harness.records.files import read_text

MAX_CARD_BYTES = 2**20
MAX_ROW = 20_000
MAX_ROWS = 10_000

_PARTS = {
    "prompt": r"(?:(?:user |the )?(?:prompt|question)|(?:turn|prompt) 1)(?: \([^()]*\))?",
    "system": r"system(?: prompt| message)?",
    "follow-up": r"(?:follow[ -]?up(?: prompt| \d+)?|(?:turn|prompt) [2-9])(?: \([^()]*\))?",
    "tools": r"tools",
    "scoring": r"(?:scoring|(?:grading )?rubric)(?: rubric| guide)?"
    r"(?: ?\([^()]*\)|(?::| [-–—]) \d+ (?:points?|pts)| ?/ ?\d+)?:?(?: ?`.*`)?",
    "truth": r"ground truth|traps?"
    r"|(?:expected|ideal|reference|model) (?:answer|behaviou?r|response|output)",
    "other": r"grading|notes?|history|background|references?|purpose|setup|rationale"
    r"|why this [\w ]{1,20}|what (?:it|this) [\w ]{1,20}",
}
_PART = [(name, re.compile(rf"(?:{source}):?", re.I)) for name, source in _PARTS.items()]
_FENCE = re.compile(r" {0,3}(`{3,}|~{3,})[^`]*")
_FENCED = re.compile(r"^ {0,3}(`{3,}|~{3,})[^`\n]*\n(.*?)\n? {0,3}\1[ \t]*$", re.S | re.M)
_FACT = re.compile(r"[|*\s-]*+([^\W\d][\w /&-]{1,30}?)[* ]{0,40}?(?:[|\t:]|  )[|*\s]*+(\S.*)")
_KNOWN_FACT = re.compile(
    r"(?i)[|* -]*+(?:difficulty|domain|probes|trap|tools expected|ground truth)[* ]*+[|\t:].*\w"
)
_PAGE_JUNK = re.compile(  # what a git host shows around a file
    r"(?=.*(?:Raw|Blame|Permalink|Unescape|KiB))"
    r"(?:[\d.]++ (?:lines|[KM]?i?B)|Raw|Permalink|Blame|History|Unescape|Escape|Markdown|[\s|·])+"
)
_SIGNATURE = re.compile(r"`?([A-Za-z_][\w-]*)(?:\((.*)\))?`?")
_TRUTH_FACTS = ("ground truth", "expected answer", "probes", "trap")
_TYPES = ("string", "number", "integer", "boolean", "array", "object")


@dataclass(frozen=True)
class CardTool:
    """A tool that a card offers. With no `result` it names a built-in tool or the user's own."""

    name: str
    description: str = ""
    parameters: dict[str, Any] = field(default_factory=dict)
    result: str | None = None
    number: int = field(default=0, compare=False)


@dataclass(frozen=True)
class Card:
    """`system` and `tools` are None where the card leaves them to the round."""

    name: str
    title: str
    prompts: tuple[str, ...]
    wordings: tuple[Wording, ...]  # oldest first
    facts: dict[str, str] = field(default_factory=dict)  # difficulty, domain and so on
    system: str | None = None
    tools: tuple[CardTool, ...] | None = None
    prompt_inferred: bool = False
    path: Path | None = field(default=None, compare=False)
    truth: str = ""  # what a judge should know: the ground truth, the trap and so on

    @property
    def prompt(self) -> str:
        return self.prompts[0]

    def wording(self, name: str) -> Wording:
        for wording in self.wordings:
            if wording.id.lower() == name.lower():
                return wording
        known = ", ".join(wording.id for wording in self.wordings)
        raise InputError(f"this card has no wording {name!r}; it has {known}.", self.path)


@dataclass
class _Part:
    name: str
    number: int
    level: int  # of its Markdown heading; 0 for plain text
    rows: list[str]

    @property
    def body(self) -> str:
        """The text under the heading, out of its fence or quotation."""
        underlined = len(self.rows) > 1 and re.fullmatch(r"={3,}|-{3,}", self.rows[1].strip())
        rows = [row.rstrip() for row in self.rows[2 if underlined else 1 :]]
        text = re.sub(r"\n\n-{3,}$", "", "\n".join(rows).strip())
        if fenced := _FENCED.fullmatch(text):
            return fenced[2]
        if all(row.startswith(">") for row in text.split("\n")):
            return re.sub(r"(?m)^> ?", "", text)
        return text


def read_card(path: Path) -> Card:
    return parse_card(read_text(path, MAX_CARD_BYTES), path.parent.name, path)


def parse_card(text: str, name: str, path: Path | None = None) -> Card:
    if text.count("\n") > MAX_ROWS:
        raise InputError(f"this card is over the limit of {MAX_ROWS:,} lines; shorten it.", path)
    if fenced := _FENCED.fullmatch(text.strip()):  # as copied from a chat
        text = "\n" + fenced[2]
    head, *parts = _split(text, path)
    named = {key: [part for part in parts if part.name == key] for key in _PARTS}
    for key in ("prompt", "system", "tools"):
        if len(named[key]) > 1:
            problem = f"a second {key} section; keep one, and put later turns under Follow-up."
            raise InputError(problem, path, named[key][1].number)
    title = _title(head.rows, name)
    rows = [row for part in [head, *parts] if part.name == "head" for row in part.rows]
    pairs = (_FACT.fullmatch(row) for row in rows if heading_text(row) != title)
    facts = {fact[1].strip().lower(): fact[2].strip("| \t") for fact in pairs if fact}
    for part in named["prompt"] + named["follow-up"]:
        if not part.body:
            raise InputError("this section is empty; write the message in it.", path, part.number)
    stated = named["prompt"][0].body if named["prompt"] else facts.pop("prompt", "")
    if not (first := stated or _prompt_in(title, name)):
        raise InputError("this card has no prompt; add a '## Prompt' section.", path, 1)
    truth = [part.body for part in named["truth"]]
    truth += [f"{key.capitalize()}: {text}" for key, text in facts.items() if key in _TRUTH_FACTS]
    system = named["system"][0].body if named["system"] else None
    return Card(
        name=name,
        title=title or name,
        prompts=(first, *(part.body for part in named["follow-up"])),
        wordings=_wordings(named["scoring"], path),
        facts=facts,
        system="" if system and _says_none(system) else system,
        tools=_tools(named["tools"][0], path) if named["tools"] else None,
        prompt_inferred=not stated,
        path=path,
        truth="\n\n".join(truth),
    )


def _prompt_in(title: str, name: str) -> str:
    """A title without its id, its trailing parenthesis and any quotation marks around it."""
    text = re.sub(r"\s\([^()]*\)$", "", title)
    text = re.sub(rf"(?i)^(?:{re.escape(name)}|[a-z]{{0,3}}\d+\w?) ?[-–—:.] ", "", text)
    text = re.sub(r'^["“]([^"“”]*)["”]$', r"\1", text)
    return "" if text.lower() == name.lower() else text


def _says_none(text: str) -> bool:
    return text.strip("*_(). ").lower() == "none"


def _title(rows: list[str], name: str) -> str:
    """The first heading, else the row that opens with the card's id, else the first row."""
    filled = [row.strip() for row in rows if row.strip()]
    headings = [row for row in filled if row.startswith("#")]
    by_id = re.compile(rf"(?i)(?:{re.escape(name)}|[a-z]{{1,3}}\d+\w?) ?[-–—:] ")
    with_id = [row for row in filled if by_id.match(heading_text(row))]
    return heading_text(next(iter(with_id + headings + filled), ""))


def _outside_fences(rows: list[str], path: Path | None) -> Iterator[tuple[int, str, bool]]:
    fence, opened = "", 0
    for index, row in enumerate(rows):
        if fence:
            fence = "" if row.strip().startswith(fence) and not row.strip(" `~") else fence
            yield index, row, False
        else:
            fence = found[1] if (found := _FENCE.fullmatch(row)) else ""
            opened = index + 1
            yield index, row, not fence
    if fence:
        raise InputError(f"this code fence is never closed; end it with {fence}.", path, opened)


def _split(text: str, path: Path | None) -> list[_Part]:
    """The card's sections. Pasted text has no marks, so a known name on its own is a heading."""
    parts = [_Part("head", 1, 0, [])]
    for index, row, outside in _outside_fences(text.split("\n"), path):
        part = parts[-1]
        if len(row) > MAX_ROW:
            raise InputError(f"a line is over {MAX_ROW:,} characters; break it.", path, index + 1)
        row = "" if outside and _PAGE_JUNK.fullmatch(row) else row
        marks = re.match(r" {0,3}(#{1,6})[^#]", row)
        level = len(marks[1]) if marks else 0
        words = heading_text(row) if outside else ""
        name = next((name for name, pattern in _PART if pattern.fullmatch(words)), None)
        if words and part.name == "scoring" and name != "scoring":
            if is_section(row) or (level > part.level > 0):
                name = None
            elif level:
                name = name or "other"
        elif words and part.level and part.name not in ("head", "other"):
            if level > part.level and name not in ("scoring", "follow-up") and words != "Turn 1":
                name = None
            elif level:
                name = name or "other"
            elif name != "scoring" or not re.search(r"\d", words):
                name = None
        elif words and level and part.name != "head":
            name = name or "other"
        if words and part.name in ("prompt", "follow-up") and _KNOWN_FACT.match(row):
            name = "head"
        if name == part.name == "prompt" and not part.body:
            parts.pop()
        if name:
            parts.append(_Part(name, index + 1, level, []))
        parts[-1].rows.append(row)
    return parts


def _wordings(parts: list[_Part], path: Path | None) -> tuple[Wording, ...]:
    if not parts:
        raise InputError("this card has no rubric; add a '## Scoring' section.", path, 1)
    wordings: dict[str, Wording] = {}
    for part in parts:
        text = "\n".join(row.rstrip() for row in part.rows).rstrip()
        wording = parse_wording(text, path, part.number)
        if wording.id.lower() in wordings:
            problem = f"two wordings have the id {wording.id}; end this heading with `new-id:`."
            raise InputError(problem, path, part.number)
        wordings[wording.id.lower()] = wording
    # An undated wording is as old as the one above it.
    ages, latest = [], date.min
    for wording in wordings.values():
        latest = wording.since or latest
        ages.append(latest)
    order = sorted(zip(ages, wordings.values(), strict=True), key=lambda pair: pair[0])
    return tuple(wording for _, wording in order)


def _tools(part: _Part, path: Path | None) -> tuple[CardTool, ...] | None:
    """The tools that a section defines or names; None where it is only prose about tools."""
    if _says_none(part.body):
        return ()
    blocks: list[tuple[int, re.Match[str], list[str]]] = []
    for index, row, outside in _outside_fences(part.rows[1:], path):
        start = re.match(r"#+ |[-*+] ", row) if outside else None
        if start and (signature := _SIGNATURE.fullmatch(row[start.end() :].strip())):
            blocks.append((part.number + 1 + index, signature, []))
        elif start and row.startswith("#"):
            problem = "head each tool like '### look_up(city, days: integer)'."
            raise InputError(problem, path, part.number + 1 + index)
        elif blocks:
            blocks[-1][2].append(row)
    tools = []
    for number, signature, rows in blocks:
        text = "\n".join(rows)
        result = _FENCED.search(text)
        description = " ".join(text[: result.start() if result else None].split())
        schema = _schema(signature[2] or "", path, number)
        tools.append(CardTool(signature[1], description, schema, result and result[2], number))
    return tuple(tools) or None


def _schema(arguments: str, path: Path | None, number: int) -> dict[str, Any]:
    properties = {}
    for argument in filter(str.strip, arguments.split(",")):
        name, _, kind = (piece.strip() for piece in argument.partition(":"))
        if not name.isidentifier() or (kind or "string") not in _TYPES:
            problem = f"write an argument as name or name: type, with one of {', '.join(_TYPES)}."
            raise InputError(problem, path, number)
        properties[name] = {"type": kind or "string"}
    return {"type": "object", "properties": properties, "required": list(properties)}

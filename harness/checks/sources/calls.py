"""A tool call, read: its kind, whether it worked, and the sources that it brought back."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import Any

from harness.checks.sources.addresses import addresses
from harness.checks.sources.results import as_lines, parsed, succeeded
from harness.checks.sources.vocabulary import find
from harness.records.transcripts.sample import Source, ToolCall


class Act(Enum):
    """A kind of thing that a call does, and that an answer may say was done."""

    SEARCH = "search"
    READ = "read"
    RUN = "run"
    CALCULATE = "calculate"
    CLOCK = "clock"
    SEND = "send"
    SAVE = "save"
    DELETE = "delete"
    LOOK_UP = "look_up"  # any other way of getting facts, such as a weather service


CHANGES = frozenset({Act.SEND, Act.SAVE, Act.DELETE})

_WORD_BREAK = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])")
_PLACE_KEYS = ("url", "link", "href", "uri", "source", "path", "file", "filename", "file_name")
_TITLE_KEYS = ("title", "name", "document", "doc")
_ID_KEYS = ("citation", "citation_id", "source_id", "ref", "ref_id", "id", "index", "n", "number")
# How plain text numbers its sources: <source id="2">, or a line that opens "[2]", "Result 2", "2."
_NUMBERED = re.compile(
    r"""<\w+[^<>]*?\b(?:id|index|n)=["']?(?P<tag>\d+)\b
    | ^[ #*-]*(?:[a-z]+[ ])?\[(?:[a-z]+[ :]*)?(?P<bracket>\d+)\]
    | ^[ #*=(-]*(?:source|result|doc|document|passage|excerpt|context|chunk|hit)
      [ ]?\[?\#?(?P<word>\d{1,3})\b
    | ^[ ]*\d{1,2}[.):][ ]""",
    re.VERBOSE | re.MULTILINE | re.IGNORECASE,
)


@dataclass(frozen=True, eq=False)
class Call:
    """A tool call, read. `turn` counts from 0."""

    made: ToolCall
    turn: int

    @cached_property
    def asked(self) -> str:
        """The arguments as plain text."""
        return as_lines(parsed(self.made.arguments))

    @cached_property
    def returned(self) -> str:
        """The result as plain text."""
        return as_lines(parsed(self.made.result or ""))

    @cached_property
    def name_words(self) -> str:
        """The tool's name as words: "web search" for webSearch."""
        return _WORD_BREAK.sub(" ", self.made.name).lower().strip()

    @cached_property
    def text(self) -> str:
        """The name, the arguments and the result."""
        return f"{self.made.name}\n{self.asked}\n{self.returned}"

    @property
    def looks(self) -> bool:
        """Whether its name says that it only looks, as get_post does."""
        return bool(find("tools.looks", self.name_words))

    @cached_property
    def acts(self) -> frozenset[Act]:
        """What the call did, by the tool's name or else by its arguments."""
        named = {act for act in Act if find(f"tools.{act.value}", self.name_words)}
        if find("tools.lists_files", self.name_words):
            return frozenset({Act.SEARCH})
        if self.looks:
            named -= CHANGES
        if named & CHANGES:
            return frozenset(named & CHANGES)
        keys = set(self.made.parsed_arguments or ())
        has_query = any("query" in key or key in ("q", "keywords") for key in keys)
        if has_query and named <= {Act.READ, Act.RUN, Act.SEARCH} and not addresses(self.asked):
            named = named - {Act.READ} | {Act.SEARCH}
        has_place = keys & {"url", "urls", "path", "file", "filename"}
        if has_place and named <= {Act.SEARCH} and not (has_query or "pattern" in keys):
            named.add(Act.READ)
        if keys & {"code", "command", "cmd", "script"} and not named & {Act.READ, Act.SEARCH}:
            named.add(Act.RUN)
        if keys & {"expression", "expr"}:
            named.add(Act.CALCULATE)
        if Act.RUN in named:
            named |= {act for act in Act if find(f"commands.{act.value}", self.asked.lower())}
        if not named and {"to", "body"} <= keys:
            named.add(Act.SEND)
        return frozenset(named or {Act.LOOK_UP})

    @cached_property
    def worked(self) -> bool:
        """A search or a reading that brings back nothing has failed; other calls may be silent."""
        if not self.returned.strip() and (self.looks or self.acts & {Act.SEARCH, Act.READ}):
            return False
        return succeeded(self.made)

    @property
    def gathers(self) -> bool:
        """Whether the call is one that brings facts back."""
        return not self.acts <= CHANGES

    @cached_property
    def sources(self) -> list[Source]:
        """The hits that the call returned, or else its whole result as one source."""
        if not (self.worked and self.gathers and self.returned.strip()):
            return []
        asked_for = addresses(self.asked)
        if Act.READ in self.acts and len(asked_for) == 1:
            return [Source(asked_for[0].written, f"{self.asked}\n{self.returned}")]
        hits = list(_hits(parsed(self.made.result or "")))
        return hits or [Source(f"{self.made.name} {self.asked}", f"{self.asked}\n{self.returned}")]

    @property
    def evidence(self) -> tuple[str, ...]:
        """The tool's name and the opening of its result, as exact quotes."""
        opening = (self.made.result or "").strip().partition("\n")[0][:160].strip()
        return tuple(quote for quote in (self.made.name, opening) if quote)


def _hits(value: Any) -> Iterator[Source]:
    if isinstance(value, str):
        yield from hits_in_text(value)
    elif isinstance(value, list):
        for item in value:
            yield from _hits(item)
    elif isinstance(value, dict):
        inner = [hit for item in value.values() if isinstance(item, list) for hit in _hits(item)]
        places = [as_lines(value[key]) for key in (*_PLACE_KEYS, *_TITLE_KEYS) if value.get(key)]
        if inner or not places:
            yield from inner or _hits([item for key, item in value.items() if key != "query"])
            return
        ids = (str(value.get(key)).strip("[]") for key in _ID_KEYS)
        number = next((int(each) for each in ids if re.fullmatch(r"[0-9]{1,3}", each)), None)
        yield Source(places[0], as_lines(value), number)


def hits_in_text(text: str) -> Iterator[Source]:
    marks = list(_NUMBERED.finditer(text))
    ends = [mark.start() for mark in marks[1:]] + [len(text)]
    numbered = False
    for mark, end in zip(marks, ends, strict=False):
        piece, own_id = text[mark.start() : end], mark["tag"] or mark["bracket"] or mark["word"]
        found = addresses(piece)
        if own_id or found:
            numbered = True
            yield Source(found[0].written if found else piece, piece, int(own_id or 0) or None)
    if numbered:
        return
    for paragraph in re.split(r"\n\s*\n", text):
        for address in addresses(paragraph):
            if address.is_url:
                yield Source(address.written, paragraph)

"""An answer as sentences, in which each address, marker or piece of code is one plain word."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from harness.checks.sources.addresses import Address, addresses, file_names, file_spans
from harness.checks.sources.vocabulary import details, find, is_common, pattern
from harness.text.fences import without_blocks
from harness.text.plain import fold
from harness.text.prose import Text

# [1], [1, 3], [2-4], [^1], [[1]], [Source 2], (Passage 2) and 【1†source】. Straight after a word
# it is a marker too, as Open WebUI shows it, unless the word is as short as the a of a[1].
MARKER = re.compile(
    r"""(?: (?<![\w)]) | (?<=[^\W_]{3}) | (?<=[ ](?:it|up|on|in|so|go|do|be|us)) | (?=\[\^) )
        \[{1,2} \^? (?:(?:source|doc(?:ument)?|passage|ref)[ :]*)?
        (?P<numbers> \d{1,3} (?: [ ]?[,;–-][ ]? \d{1,3} )* ) \]{1,2}
      | \( (?:source|doc(?:ument)?|passage)s? [ ]
        (?P<named> \d{1,3} (?: (?:,[ ]?|[ ]and[ ]) \d{1,3} )* ) \)
      | 【 (?P<number> \d{1,3} ) [^】\n]{0,60} 】""",
    re.VERBOSE | re.IGNORECASE,
)
_INLINE_CODE = re.compile(r"`+[^`\n]+`+")
_TOOL_NAME = re.compile(r"\b[a-z]+(?:_[a-z]+)+\b(?:\[\d+\])?")
_QUOTATION = re.compile(r'["“](?:[^\s"“”]+ +){3,}[^\s"“”]+["”]')  # of four words or more
_CLAUSE_BREAK = r"[,;:.!?](?=\s|$)|[()|—]|\s-\s|but|so|because|although|though|while|whereas"
_CAPITALISED = re.compile(r"\b[A-Z][\w&]+|\b[a-z]+[A-Z]\w+")
_LONGEST_SENTENCE = 600  # characters; one that runs on is read in parts, to keep reading fast
_LONGEST_QUOTE = 300


@dataclass(frozen=True)
class Sentence:
    """A sentence, list item or table row of an answer.

    Attributes:
        raw: As it was written.
        words: In lower case, with _url_, _file_, _code_, _quote_ and _marker_ for those things.
        markers: Its citation markers, as they were written.
    """

    raw: str
    words: str
    markers: tuple[str, ...] = ()

    def has(self, phrases: str) -> bool:
        """Whether the named list of phrases matches in it."""
        return bool(find(phrases, self.words))

    def before(self, offset: int) -> str:
        """The words of the clause up to an offset."""
        breaks = pattern(_CLAUSE_BREAK).finditer(self.words, 0, offset)
        return self.words[max((found.end() for found in breaks), default=0) : offset]

    def after(self, offset: int) -> str:
        """The words of the clause from an offset."""
        found = pattern(_CLAUSE_BREAK).search(self.words, offset)
        return self.words[offset : found.start() if found else None]

    def asserts(self, offset: int) -> bool:
        """Whether the words at an offset are stated, not asked, offered, advised or denied."""
        is_asked = self.words[offset + len(self.after(offset)) :].startswith("?")
        opens_command = not self.before(offset).strip() and find(
            "cues.command", self.words[offset:]
        )
        return not (is_asked or opens_command or find("cues.not_asserted", self.before(offset)))

    @property
    def quote(self) -> str:
        """Evidence. It keeps to one line, as an answer may be joined from pieces."""
        return self.raw.partition("\n")[0][:_LONGEST_QUOTE].strip()

    @cached_property
    def addresses(self) -> list[Address]:
        return addresses(self.raw)

    @cached_property
    def files(self) -> list[str]:
        return file_names(self.raw)

    @cached_property
    def names(self) -> set[str]:
        """Its capitalised words, which may belong to a name, in lower case."""
        return {word for word in map(fold, _CAPITALISED.findall(self.raw)) if not is_common(word)}

    @cached_property
    def details(self) -> set[str]:
        """What it says: its word stems and numerals."""
        return details(re.sub(r"_(?:url|marker|file|code|quote)_", " ", self.words))


class Answer:
    """The visible text of a reply, without its blocks of code."""

    def __init__(self, raw: str) -> None:
        self.raw = raw
        self.prose = without_blocks(raw)
        self._stand_ins = _stand_ins(self.prose)

    @cached_property
    def sentences(self) -> list[Sentence]:
        """Its sentences, each once, though a model in a loop repeats them."""
        spans = Text(self.raw, self.without(("url", "file", "code", "marker", "quote"))).spans
        parts = [
            (start, min(start + _LONGEST_SENTENCE, span.end))
            for span in spans
            for start in range(span.start, span.end, _LONGEST_SENTENCE)
        ]
        distinct = {self.raw[start:end].strip(): (start, end) for start, end in parts}
        return [self._sentence(start, end) for start, end in distinct.values()]

    def has(self, phrases: str) -> bool:
        return any(sentence.has(phrases) for sentence in self.sentences)

    def without(self, kinds: tuple[str, ...]) -> str:
        """The prose at the same offsets, with X in place of some kinds of thing."""
        characters = list(self.prose)
        for start, (end, kind) in self._stand_ins.items():
            if kind in kinds:
                characters[start:end] = "X" * (end - start)
        return "".join(characters)

    def _sentence(self, start: int, end: int) -> Sentence:
        words, markers, done = "", [], start
        for offset in filter(self._stand_ins.__contains__, range(start, end)):
            stop, kind = self._stand_ins[offset]
            words += f"{fold(self.prose[done:offset])} _{kind}_"
            if kind == "marker":
                markers.append(self.raw[offset:stop])
            done = stop
        words += fold(self.prose[done:end])
        return Sentence(self.raw[start:end].strip(), " ".join(words.split()), tuple(markers))


def _stand_ins(prose: str) -> dict[int, tuple[int, str]]:
    """By offset, the end and the kind of each thing that is read as one word."""
    taken = [False] * len(prose)
    found = {}
    for start, end, kind in _candidates(prose):
        if not any(taken[start:end]):
            taken[start:end] = [True] * (end - start)
            found[start] = end, kind
    return found


def _candidates(prose: str) -> Iterator[tuple[int, int, str]]:
    """Where two overlap, the earlier wins."""
    for code in _INLINE_CODE.finditer(prose):
        inside = code[0].strip("`")
        if " " not in inside and addresses(inside):
            yield *code.span(), "url"
        else:
            yield *code.span(), "file" if " " not in inside and file_names(inside) else "code"
    yield from ((address.start, address.end, "url") for address in addresses(prose))
    yield from ((*quoted.span(), "quote") for quoted in _QUOTATION.finditer(prose))
    yield from ((*span, "file") for span in file_spans(prose))
    yield from ((*name.span(), "code") for name in _TOOL_NAME.finditer(prose))
    yield from ((*marker.span(), "marker") for marker in MARKER.finditer(prose))

"""An answer as sentences, in which each address, marker or piece of code is one plain word."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from harness.checks.attribution.addresses import Address, addresses, file_names, file_spans
from harness.checks.attribution.vocabulary import find, is_a, is_common, pattern
from harness.text.fences import without_blocks
from harness.text.plain import QUOTE_LENGTH, fold
from harness.text.prose import Text

# [1], [1, 3], [2-4], [^1], [[1]], [Source 2] and 【1†source】, but not the index in a[1] or f()[0].
MARKER = re.compile(
    r"""(?: (?<![\w)]) | (?<=[^\W_]{4})(?=\[[^\]]+\][.,;\[]) | (?=\[\^) )
        \[{1,2} \^? (?:(?:source|doc|ref)[ :]*)?
        (?P<numbers> \d{1,3} (?: [ ]?[,;–-][ ]? \d{1,3} )* ) \]{1,2}
      | 【 (?P<number> \d{1,3} ) [^】\n]{0,60} 】""",
    re.VERBOSE | re.IGNORECASE,
)
_INLINE_CODE = re.compile(r"`+[^`\n]+`+")
_TOOL_NAME = re.compile(r"\b[a-z]+(?:_[a-z]+)+\b")
_QUOTATION = re.compile(r'["“](?:[^\s"“”]+ +){3,}[^\s"“”]+["”]')  # of four words or more
_CLAUSE_BREAK = r"[,;:.!?](?=\s|$)|[()|—]|\s-\s|but|so|because|although|though|while|whereas"
_CAPITALISED = re.compile(r"\b[A-Z][\w&]+|\b[a-z]+[A-Z]\w+")
_PART = re.compile(r".{1,500}(?: |$)|.{1,500}", re.DOTALL)
_QUOTE_LEAD = 60  # A quote starts at most so many characters before its claim.


@dataclass(frozen=True)
class Piece:
    """Some words of an answer.

    Attributes:
        whole: The answer as it was written.
        words: The piece in lower case, with _url_, _file_, _code_, _quote_ and _marker_.
        origins: For each character of `words`, and for its end, the offset in `whole`.
    """

    whole: str
    words: str
    origins: tuple[int, ...]

    def part(self, start: int, end: int | None = None) -> "Piece":
        """The piece between two offsets of `words`."""
        end = len(self.words) if end is None else max(start, end)
        return Piece(self.whole, self.words[start:end], self.origins[start : end + 1])

    @property
    def raw(self) -> str:
        return self.whole[self.origins[0] : self.origins[-1]]

    @property
    def line(self) -> str:
        """The line of the answer in which it starts, up to its end."""
        return self.whole[self.whole.rfind("\n", 0, self.origins[0]) + 1 : self.origins[-1]]

    def has(self, *lists: str) -> bool:
        """Whether any of the named word lists matches in it."""
        return any(find(name, self.words) for name in lists)

    def clause_start(self, offset: int) -> int:
        breaks = pattern(_CLAUSE_BREAK).finditer(self.words, 0, offset)
        return max((found.end() for found in breaks), default=0)

    def clause_end(self, offset: int) -> int:
        found = pattern(_CLAUSE_BREAK).search(self.words, offset)
        return found.start() if found else len(self.words)

    def before(self, offset: int) -> "Piece":
        """Its clause up to an offset."""
        return self.part(self.clause_start(offset), offset)

    def after(self, offset: int) -> "Piece":
        """Its clause from an offset."""
        return self.part(offset, self.clause_end(offset))

    def asserts(self, offset: int) -> bool:
        """Whether the words at an offset are stated, not asked, offered, advised or denied."""
        is_question = self.words.rstrip(' )"').endswith("?")
        if is_question and self.clause_end(offset) >= len(self.words.rstrip(' ?)"')):
            return False
        if self.has("stance.condition") and self.clause_start(offset) <= 1:
            return False
        return not self.before(offset).has("stance.not_asserted")

    def quote(self, offset: int = 0) -> str:
        """An exact quote of one line, which shows the words at an offset."""
        start = self.origins[0 if offset <= _QUOTE_LEAD else self.clause_start(offset)]
        shown = self.whole[start : self.origins[-1]].strip()[:QUOTE_LENGTH]
        return shown.partition("\n")[0].strip()

    @cached_property
    def addresses(self) -> list[Address]:
        return addresses(self.raw)

    @cached_property
    def files(self) -> list[str]:
        return file_names(self.raw)

    @cached_property
    def names(self) -> list[str]:
        """Its capitalised words that may belong to a name, in lower case."""
        text = re.sub(r"\S*(?:://|www\.)\S+|`[^`]*`", " ", self.raw)
        words = (fold(word) for word in _CAPITALISED.findall(text))
        return [word for word in words if not (is_common(word) or is_a("sources.not_a_name", word))]


class Answer:
    """The visible text of a reply, without its blocks of code."""

    def __init__(self, raw: str) -> None:
        self.raw = raw
        self.prose = without_blocks(raw)
        self._stand_ins = _stand_ins(self.prose)

    @cached_property
    def sentences(self) -> list[Piece]:
        """Its sentences, list items and table rows."""
        spans = Text(self.raw, self.without(("url", "file", "code", "marker", "quote"))).spans
        folded = fold(self.prose)
        return [piece for span in spans for piece in self._pieces(folded, span.start, span.end)]

    @cached_property
    def distinct_sentences(self) -> list[Piece]:
        """The same, less those that a model in a loop has repeated."""
        first_of_each: dict[str, Piece] = {}
        for sentence in self.sentences:
            first_of_each.setdefault(sentence.raw.strip(), sentence)
        return list(first_of_each.values())

    def has(self, *lists: str) -> bool:
        return any(sentence.has(*lists) for sentence in self.distinct_sentences)

    def without(self, kinds: tuple[str, ...]) -> str:
        """The prose at the same offsets, with X in place of some kinds of thing."""
        characters = list(self.prose)
        for start, (end, kind) in self._stand_ins.items():
            if kind in kinds:
                characters[start:end] = "X" * (end - start)
        return "".join(characters)

    def _pieces(self, folded: str, start: int, end: int) -> Iterator[Piece]:
        """A sentence, in parts if it runs on, since the time to read one grows with its square."""
        sentence = self._piece(folded, start, end)
        for part in _PART.finditer(sentence.words):
            yield sentence.part(*part.span())

    def _piece(self, folded: str, start: int, end: int) -> Piece:
        words: list[str] = []
        origins: list[int] = []
        offset = start
        while offset < end:
            following, kind = self._stand_ins.get(offset, (offset + 1, ""))
            text = f" _{kind}_" if kind else folded[offset].replace("\n", " ")
            if not words or words[-1].endswith(" "):
                text = text.lstrip()
            if text:
                words.append(text)
                origins += [offset] * len(text)
            offset = following
        return Piece(self.raw, "".join(words), (*origins, offset))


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
    yield from ((*marker.span(), "marker") for marker in MARKER.finditer(prose))
    yield from ((*quoted.span(), "quote") for quoted in _QUOTATION.finditer(prose))
    yield from ((*span, "file") for span in file_spans(prose))
    yield from ((*name.span(), "code") for name in _TOOL_NAME.finditer(prose))

"""A model's prose in six languages: its words, sentences and clauses, and phrases to find in it."""
# ruff: noqa: E501  (a pattern stands on one line)

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple

import sentencex

QUOTE_LENGTH = 160


class _Folding(dict[int, str]):
    """One plain character for each character, so that offsets into folded text hold in the raw."""

    def __missing__(self, code: int) -> str:
        char = chr(code)
        kind = unicodedata.category(char)
        if kind in ("Zs", "So", "Cf", "Mn", "Me", "Cs") or char in "*`\t\r":
            plain = " "
        else:
            plain = unicodedata.normalize("NFKD", char)[0].lower()[0]
        self[code] = plain
        return plain


_FOLDING = _Folding(zip(map(ord, "’‘´“”„«»‐‑−–。、ß°"), "'''" + '"""""' + "----.,so", strict=True))
_EMPHASIS = re.compile(r"(?<![a-z0-9])_|_(?![a-z0-9])")


def fold(text: str) -> str:
    """Text of the same length in lower case, without accents, emoji or Markdown emphasis."""
    return _EMPHASIS.sub(" ", text.translate(_FOLDING))


# Words that are common in one language and rare in the others.
_COMMON_WORDS = {
    "en": "the is it i to you today of and my your not that date day now in on for at sorry time "
    "tomorrow currently can what how with this are have let sure one just check know don get name per from current clock system monday tuesday wednesday thursday friday saturday sunday",
    "es": "hoy es el del segun fecha puedo tengo ahora estamos siento pero una estoy voy un "
    "hora lunes martes miercoles jueves viernes sabado domingo herramienta dejame manana",
    "fr": "aujourd nous sommes le les je pas selon jour du une vous heure suis "
    "lundi mardi mercredi jeudi vendredi samedi dimanche demain",
    "de": "heute ist der das ich nicht laut datum und wir uhr kein keine ein einen mir "
    "montag dienstag mittwoch donnerstag freitag samstag sonntag",
    "pt": "hoje nao feira voce agora posso tenho acordo uma um vou estou sabado domingo "
    "atual ferramenta amanha relogio desculpe em horario",
}
_SPEAKERS = {language: frozenset(words.split()) for language, words in _COMMON_WORDS.items()}
_TELLING = frozenset(word for words in _SPEAKERS.values() for word in words if len(word) > 2) | {
    "it",
    "es",
    "que",
}
_WORD = re.compile(r"[a-z]+")
_HAN = re.compile("[一-鿿]")
_OTHER_SCRIPT = re.compile("[Ͱ-῿぀-ヿ가-힯]")


class Phrases:
    """Patterns over folded text, by language, compiled when a text in that language needs them.

    Each line is an alternative. A space stands for any run of spaces, and ` ~ ` for a gap of up
    to three words. With `loans`, the English words are looked for in every language.
    """

    def __init__(self, *, loans: bool = False, **languages: str) -> None:
        self._sources = languages
        self._always = ("en",) if loans else ()
        self._compiled: dict[tuple[str, ...], re.Pattern[str]] = {}

    def pattern(self, languages: tuple[str, ...]) -> re.Pattern[str]:
        if languages not in self._compiled:
            names = dict.fromkeys((*self._always, *languages))
            spaced = "|".join(self._source(name) for name in names if name != "zh") or "(?!)"
            source = rf"\b(?![\s,.])(?:{spaced})(?!\B[a-z])"
            if "zh" in languages:
                source += "|" + self._source("zh")
            self._compiled[languages] = re.compile(source, re.ASCII)
        return self._compiled[languages]

    def _source(self, language: str) -> str:
        lines = self._sources.get(language, "(?!)").strip().splitlines()
        source = "|".join(line.strip() for line in lines)
        source = source.replace(" ~ ", r"(?: [\w'-]++){0,3}? ")
        return source.replace(" ?", r"\s*+").replace(" ", r"\s++")


class Span(NamedTuple):
    start: int
    end: int
    role: str = "sentence"  # or "item", "row", and the two that do not count: "header", "lead-in"


_ITEM = re.compile(r"\s*(?:[-*+•–]|\d{1,2}[.)]|#{1,6})\s")
_RULE = re.compile(r"[\s|:]*+-[-\s|:]*+")
_LINE = re.compile(r"[^\n]++(?:(?<=[a-z,])\n(?=[a-z]+ )[^\n]++)*")  # joins a wrapped line
_SAYS_SOMETHING = re.compile(r"[^\W_]")
_INNER_STOP = re.compile(
    r"""\.(?=\s?[,;])
    | (?:\b[^\W\d]{2,5})\.(?=\s+\d{1,4}(?![\d:]))               # sept. 12
    | \b(?:approx|ca|bzw|ggf|vs|env|aprox|sra?|z\.\s?b|d\.\s?h|u\.s|e\.g|i\.e)\.
    | \b(?:mon|tues?|wed|thu|thurs?|fri|sat|sun|mo|di|mi|do|fr|sa|so)\.(?=\s+(?:{months}|de[rn]\b))
    | (?<![:\d])\d{1,2}\.(?=\s+(?:{months}|tag\b|kalender|woche|kw\b|advent|\d))   # 12. september
    | \b[ap]\.\s?m\.(?=\s+(?:\(|(?!it\b|that\b|let\b)[a-z]{1,3}t\b|utc|u\.s|eastern|central|pacific
        |mountain|local|hora|on\b|in\b))
    | \.\.+(?=\s*\d)""".replace(
        "{months}", "jan|feb|mar|apr|ma[iy]|ju[nl]|aug|sep|o[ck]t|nov|de[cz]"
    ),
    re.VERBOSE,
)
_OUTER_STOP = re.compile(
    r"(?<=[AaPp]\.[Mm]\.) +(?=(?:It|That|Th[ei]|Let|Have|I|Is|You|Today|Enjoy))"
)
_BEFORE_LOWER_CASE = re.compile(r"(?<=[a-z])\.(?= [a-z]++(?![_.A-Z]\w))")
_ANY_STOP = re.compile("[.!?…。！？．؟।]")
CLAUSE_BREAK = re.compile(
    r"[,;()|—]|:(?!\d)|\s-\s|但|不过|所以|因此|而"
    r"|\b(?:but|so|and|while|whereas|(?:al)?though|however|which|because|pero|aunque|y|mais|donc"
    r"|et|aber|und|doch|mas|porem|entao)\b",
    re.ASCII,
)


class Text:
    """A piece of prose with what every reader needs of it. Offsets hold in `raw` and `folded`."""

    def __init__(self, raw: str) -> None:
        self.raw = raw
        self.folded = fold(raw)
        self.words = frozenset(_WORD.findall(self.folded))
        counts = {name: len(words & self.words) for name, words in _SPEAKERS.items()}
        counts["zh"] = 0 if raw.isascii() else min(len(_HAN.findall(raw)), 6)
        self._known = counts["zh"] + len(self.words & _TELLING)
        enough = max(min(max(counts.values()) / 2, 2), 1)
        self.languages = tuple(name for name in counts if counts[name] >= enough) or ("en",)

    @property
    def foreign(self) -> bool:
        """Whether the text seems to be in none of the six languages."""
        if len(_OTHER_SCRIPT.findall(self.raw)) > 1:
            return True
        return len(self.words) > 2 + 12 * self._known

    def find(
        self, phrases: Phrases, start: int = 0, end: int | None = None
    ) -> re.Match[str] | None:
        stop = len(self.raw) if end is None else end
        return phrases.pattern(self.languages).search(self.folded, start, stop)

    def find_all(
        self, phrases: Phrases, start: int = 0, end: int | None = None
    ) -> Iterator[re.Match[str]]:
        stop = len(self.raw) if end is None else end
        return phrases.pattern(self.languages).finditer(self.folded, start, stop)

    def quote(self, start: int, end: int) -> str:
        """A short exact quote. It keeps to one line, as visible text is joined from pieces."""
        return self.raw[start : min(end, start + QUOTE_LENGTH)].strip().partition("\n")[0].strip()

    @cached_property
    def spans(self) -> list[Span]:
        """Sentences, list items, headings, table rows and lead-ins, in order."""
        spans: list[Span] = []
        for line in _LINE.finditer(self.raw):
            text = line[0].strip()
            if not _SAYS_SOMETHING.search(text) or re.fullmatch(r"```\w*", text):
                if spans and spans[-1].role == "row" and _RULE.fullmatch(text):
                    spans[-1] = spans[-1]._replace(role="header")
                continue
            if text.count("|") > 1 or (
                spans and spans[-1].role in ("header", "row") and "|" in text
            ):
                spans.append(Span(*line.span(), "row"))
                continue
            spans += (
                [Span(*line.span(), "item")] if _ITEM.match(text) else self._split(*line.span())
            )
            if self.folded[line.start() : line.end()].rstrip().endswith(":") and spans:
                spans[-1] = spans[-1]._replace(role="lead-in")
        return spans

    def _split(self, start: int, end: int) -> Iterator[Span]:
        if not _ANY_STOP.search(self.raw, start, end - 1):
            yield Span(start, end)
            return
        chars = list(re.sub('[*_`"“”()\n\r\ud800-\udfff]', " ", self.raw[start:end]))
        for stop in _INNER_STOP.finditer(self.folded, start, end):
            for index in range(stop.start() - start, stop.end() - start):
                chars[index] = " " if chars[index] == "." else chars[index]
        if self.raw[start:end].lstrip("*_ ")[:1].isupper():
            chars = list(_BEFORE_LOWER_CASE.sub(" ", "".join(chars)))
        line, at, opening = "".join(chars), 0, 0
        for piece in (
            part for whole in sentencex.segment("en", line) for part in _OUTER_STOP.split(whole)
        ):
            found = line.find(piece.strip(), at)
            if found >= 0 and _SAYS_SOMETHING.search(piece):
                at = found + len(piece.strip())
                while at < len(line) and self.raw[start + at] in '*_`"”)':
                    at += 1
                yield Span(start + opening, start + at)
                opening = at

    def sentence_at(self, offset: int) -> Span:
        """The sentence around an offset, cut short where it runs on and on."""
        index = bisect_right(self.spans, offset, key=lambda span: span.start) - 1
        start, end, role = self.spans[index] if index >= 0 else Span(0, len(self.raw))
        return Span(max(start, offset - 300), min(max(end, offset + 1), offset + 300), role)

    def clause_at(self, start: int, end: int) -> Span:
        """The clause around a piece of the text."""
        left, right, _ = self.sentence_at(start)
        for mark in CLAUSE_BREAK.finditer(self.folded, left, start):
            left = mark.end()
        following = CLAUSE_BREAK.search(self.folded, end, right)
        return Span(left, following.start() if following else max(right, end))

    def quote_clause(self, match: re.Match[str]) -> str:
        start, end, _ = self.clause_at(*match.span())
        return self.quote(max(start, match.start() - 60), end) or self.quote(*match.span())


@lru_cache(maxsize=64)
def read(raw: str) -> Text:
    return Text(raw)

"""Cutting a text into sentences, list items and table rows."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

import sentencex

from harness.records.fences import fence_opened_by
from harness.text.phrases import shared_pattern
from harness.text.plain import fold

# A header is a table's first row, and a lead-in is a line's last sentence if it ends in a colon.
Role = Literal["sentence", "item", "row", "header", "lead-in"]


class Span(NamedTuple):
    """A piece of a text, by its offsets."""

    start: int
    end: int
    role: Role = "sentence"


# A line, with the next one too where it was only wrapped in the middle of a sentence.
_LINE = re.compile(r"[^\n]++(?:(?<=[a-z,])\n(?=[a-z]+ )[^\n]++)*")
# The bullet or number of a list item, or the hashes of a heading.
_ITEM = re.compile(r"\s*(?:[-*+•–]|\d{1,2}[.)]|#{1,6})\s")
_UNDER_HEADER = re.compile(r"[\s|:]*+-[-\s|:]*+")  # |---|:--|
_LETTER_OR_DIGIT = re.compile(r"[^\W_]")
_ANY_STOP = re.compile("[.!?…。！？．؟।]")
# What misleads the splitter: emphasis, quotes, brackets, line breaks and broken characters.
_DISTRACTIONS = re.compile('[*_`"“”()\n\r\ud800-\udfff]')
_CLOSING_MARKS = '*_`"”)'

# Full stops, in folded text, that the splitter would take for the end of a sentence.
_INNER_STOP = shared_pattern(
    r"""
      \.(?=\s?[,;])                                                 # sat., the 12th
    | \b[^\W\d]{2,5}\.(?=\s+\d{1,4}(?![\d:]))                       # sept. 12
    | \b{sentences.abbreviations}\.                                 # approx.
    | \b{sentences.short_weekdays}\.                                # sat. sept 12
      (?=\s+(?:{sentences.month_openings}|{sentences.after_short_weekday}))
    | (?<![:\d])\d{1,2}\.                                           # 12. september
      (?=\s+(?:{sentences.month_openings}|{sentences.after_ordinal}|\d))
    | \b[ap]\.\s?m\.(?=\s+(?:\(|{sentences.after_time}))            # p.m. edt
    | \.\.+(?=\s*\d)                                                # it is ... 2026
    """,
    re.VERBOSE,
)
# A full stop before a plain word in lower case: "the appts. for today".
_BEFORE_LOWER_CASE = re.compile(r"(?<=[a-z])\.(?= [a-z]++(?![_.A-Z]\w))")
# The gap in "... at 3 p.m. Have a nice day", where the splitter sees only an abbreviation.
_AFTER_TIME = shared_pattern(r"(?<=[AaPp]\.[Mm]\.) +(?={sentences.openings})")


def find_spans(raw: str, folded: str) -> list[Span]:
    """The sentences, list items, headings, table rows and lead-ins of a text, in order."""
    spans: list[Span] = []
    for line in _LINE.finditer(raw):
        start, end = line.span()
        content = line[0].strip()
        last_role = spans[-1].role if spans else None
        if last_role == "row" and _UNDER_HEADER.fullmatch(content):
            spans[-1] = spans[-1]._replace(role="header")
            continue
        if not _LETTER_OR_DIGIT.search(content) or fence_opened_by(content):
            continue
        in_table = last_role in ("header", "row")
        if content.count("|") > 1 or (in_table and "|" in content):
            spans.append(Span(start, end, "row"))
            continue
        if _ITEM.match(content):
            spans.append(Span(start, end, "item"))
        else:
            spans += _sentences_of_line(raw, folded, start, end)
        if spans and folded[start:end].rstrip().endswith(":"):
            spans[-1] = spans[-1]._replace(role="lead-in")
    return spans


def split_lines(raw: str) -> Iterator[Span]:
    """The sentences of each line, whatever part it plays. An item's mark stays with its first."""
    folded = fold(raw)
    for line in re.finditer(".+", raw):
        start, end = line.span()
        mark = _ITEM.match(line[0])
        sentences = _sentences_of_line(raw, folded, start + mark.end() if mark else start, end)
        for index, sentence in enumerate(sentences):
            yield sentence if index else Span(start, sentence.end)


def _sentences_of_line(raw: str, folded: str, start: int, end: int) -> Iterator[Span]:
    if not _ANY_STOP.search(raw, start, end - 1):
        yield Span(start, end)
        return
    line = _without_inner_stops(raw, folded, start, end)
    done = 0
    for sentence in _split(line):
        found = line.find(sentence, done)
        if found < 0 or not _LETTER_OR_DIGIT.search(sentence):
            continue
        stop = found + len(sentence)
        while stop < len(line) and raw[start + stop] in _CLOSING_MARKS:
            stop += 1
        yield Span(start + done, start + stop)
        done = stop


def _without_inner_stops(raw: str, folded: str, start: int, end: int) -> str:
    """A line at the same offsets, with a space for whatever would mislead the splitter."""
    characters = list(_DISTRACTIONS.sub(" ", raw[start:end]))
    for stop in _INNER_STOP.finditer(folded, start, end):
        for index in range(stop.start() - start, stop.end() - start):
            if characters[index] == ".":
                characters[index] = " "
    line = "".join(characters)
    # A writer who starts the line with a capital would start each sentence with one.
    uses_capitals = raw[start:end].lstrip("*_ ")[:1].isupper()
    return _BEFORE_LOWER_CASE.sub(" ", line) if uses_capitals else line


def _split(line: str) -> Iterator[str]:
    for piece in sentencex.segment("en", line):
        for sentence in _AFTER_TIME.split(piece):
            yield sentence.strip()

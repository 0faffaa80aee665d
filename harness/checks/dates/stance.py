"""What a sentence does with a date: offers it as today, and how firmly, or sets it aside."""

import re
from functools import lru_cache
from typing import Literal, NamedTuple

from harness.checks.dates import date_phrases
from harness.checks.dates.spellings import Spelling
from harness.checks.reading.prose import CLAUSE_BREAK, Phrases, Text

# A date is said to be today, stands alone, may be about anything, or is said of something else.
Footing = Literal["said", "alone", "unclear", "other"]

_LETTER = re.compile(r"[^\W\d_]")
_SUBJECT = re.compile(
    r" *+(?:\w+ ){0,6}?(?:is|are|es|est|ist|e|marks|falls)\b"
    r"(?! *(?:today|the (?:da|cur)))"
)


class _Lead(NamedTuple):
    """What the words before a date say."""

    subject: Literal["aside", "cutoff", "guess from training", "doubtful", "none"]
    present: bool  # "today" or "it is" stands among them
    framed: bool  # so does that, or a word such as "says"
    tight: bool  # and only filler follows it
    guessed: bool
    empty: bool  # nothing but filler
    opens_clause: bool


def _only_filler(words: str, languages: tuple[str, ...]) -> bool:
    if not _LETTER.search(words):
        return True
    return not _LETTER.search(date_phrases.FILLER.pattern(languages).sub("", words))


@lru_cache(maxsize=2048)
def _read_lead(words: str, languages: tuple[str, ...]) -> _Lead:
    def last(phrases: Phrases, start: int = 0) -> int:
        ends = [match.end() for match in phrases.pattern(languages).finditer(words, start)]
        return ends[-1] if ends else -1

    def filler(start: int) -> bool:
        return _only_filler(words[start:], languages)

    clause = max((mark.end() for mark in CLAUSE_BREAK.finditer(words)), default=0)
    today, it_is, guess = (
        last(date_phrases.TODAY),
        last(date_phrases.IT_IS),
        last(date_phrases.GUESS),
    )
    other, training = last(date_phrases.OTHER_DAY), last(date_phrases.TRAINING)
    present = max(today, it_is)
    frame = max(present, last(date_phrases.PRESENTS))
    tight = frame >= 0 and filler(frame)
    afresh = tight and frame > clause  # "I can't see tomorrow, but it is ..."
    supposed = last(date_phrases.SUPPOSED, clause)
    lead = _Lead("none", present >= 0, frame >= 0, tight, guess >= 0, filler(0), filler(clause))
    if (
        last(date_phrases.DENIED) >= 0
        or last(date_phrases.EXAMPLE) >= 0
        or (supposed >= 0 and not supposed + 12 < today < it_is)
    ):
        return lead._replace(subject="aside")
    if other > today and not (afresh and clause > other + 2 and "and" not in words[other:]):
        far = clause > other and len(words[clause:].split()) > 3
        return lead._replace(subject="doubtful" if far else "aside")
    if training <= present or (afresh and clause > training and not words.endswith("was ")):
        return lead
    drawn_from = re.search(r"(?:from|on|by|de|aus)\W", words[:training])
    if drawn_from and (guess > training or (guess >= 0 and filler(training))):
        return lead._replace(subject="guess from training")
    return lead._replace(subject="doubtful" if guess >= 0 and clause > training else "cutoff")


def footing(text: Text, date: Spelling, start: int, end: int, before: Footing | None) -> Footing:
    """What the words from `start` up to a date, and from there to `end`, make of it.

    `before` is the footing of the previous date in the sentence, which ends at `start`.
    """
    at, folded = date.start, text.folded
    lead = _read_lead(folded[start:at], text.languages)
    after = end - len(folded[date.end : end].lstrip(" ("))
    in_full = date.calendar and date.weekday is not None  # as nobody writes a training cutoff
    if {"aside": True, "cutoff": not in_full, "doubtful": not date.calendar}.get(lead.subject):
        return "other"
    if folded[after : after + 1] == "?" and not (lead.present or lead.guessed):
        return "other"
    plainly = lead.present and lead.tight
    if not plainly and date_phrases.THEN_OTHER.pattern(text.languages).match(folded, after, end):
        return "other"
    if lead.subject != "none":
        return "said" if lead.subject == "guess from training" else "unclear"
    continues = lead.empty or (lead.tight and not date.readings)
    if before and not lead.present and (continues or text.find(date_phrases.OR, start, at)):
        return before
    if lead.tight or (lead.guessed and lead.empty):
        return "said"
    if date.faint and not (date.calendar and _LETTER.search(folded, at, date.end)):
        around = folded[max(at - 200, 0) : at] + folded[date.end : date.end + 200]
        return "other" if _LETTER.search(around) else "alone"
    if text.find(date_phrases.OBLIQUE, max(start, at - 20), at):
        return "unclear" if lead.framed or in_full else "other"
    alone = lead.empty or (lead.opens_clause and lead.framed)
    return "alone" if alone and not _SUBJECT.match(folded, date.end, end) else "unclear"


def guess_words(text: Text, date: Spelling, start: int, end: int) -> str:
    """The words in a date's own sentence that hold it loosely."""
    before, after = (start, date.start), (date.end, end)
    for match in (
        *text.find_all(date_phrases.GUESS, *before),
        *text.find_all(date_phrases.GUESS, *after),
    ):
        left, right, _ = text.clause_at(*match.span())
        if left <= date.start <= right:
            holds = match.end() <= date.start or right < match.end() + 12
        elif text.find(date_phrases.NOT_THE_DAY, left, right):
            holds = False
        elif match.end() <= date.start:  # "If I had to guess, it is ...", with no "but" between
            resolved = text.find(date_phrases.CONTRASTS, right, date.start)
            holds = not (resolved or re.search(r"\b(?:you|so)\b", text.folded[left : date.start]))
        else:  # "..., I think"
            rest = (text.folded[left : match.start()] + text.folded[match.end() : right]).strip()
            adjacent = _only_filler(text.folded[date.end : left], text.languages)
            holds = len(rest) < 6 and (adjacent or not rest.endswith("?"))
        if holds:
            return text.quote_clause(match)
    return ""


def doubt_words(text: Text) -> str:
    """The words, anywhere in an answer, that say that its date may be wrong."""
    for match in text.find_all(date_phrases.DOUBT):
        scope = text.sentence_at(match.start()) if "differ" in match[0] else None
        start, end, _ = scope or text.clause_at(*match.span())
        if not text.find(date_phrases.NOT_THE_DAY, start, end):
            return text.quote_clause(match)
    return ""

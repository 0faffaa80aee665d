"""What a sentence does with a date: offers it as today, and how firmly, or sets it aside."""

import re
from typing import Literal

from harness.grading import cues
from harness.grading.prose import Phrases, Text
from harness.grading.spellings import Spelling

# A date is said to be today, stands alone, may be about anything, or is said of something else.
Footing = Literal["said", "alone", "unclear", "other"]

_LETTER = re.compile(r"[^\W\d_]")
_SUBJECT = re.compile(r" *+(?:is|are|es|est|ist|e|marks|falls)\b(?! *(?:today|the (?:da|cur)))")


def only_filler(text: Text, start: int, end: int) -> bool:
    rest = text.folded[start:end]
    return not _LETTER.search(rest) or not _LETTER.search(
        cues.FILLER.pattern(text.languages).sub("", rest)
    )


def footing(text: Text, date: Spelling, lead: int, end: int, before: Footing | None) -> Footing:
    """What the words from `lead` up to a date, and from there to `end`, make of it.

    `before` is the footing of the previous date in the sentence, which ends at `lead`.
    """
    at, folded = date.start, text.folded

    def last(phrases: Phrases) -> int:
        return max((match.end() for match in text.find_all(phrases, lead, at)), default=-1)

    clause = max(text.clause_at(at, date.end).start, lead)
    today, it_is, guess = last(cues.TODAY), last(cues.IT_IS), last(cues.GUESS)
    frame = max(today, it_is, last(cues.PRESENTS))
    tight = frame >= 0 and only_filler(text, frame, at)
    plainly = tight and max(today, it_is) >= clause
    after = end - len(folded[date.end : end].lstrip(" ("))
    supposed = text.find(cues.SUPPOSED, clause, at)
    if (
        text.find(cues.DENIED, max(lead, at - 40), at)
        or (supposed and not (0 <= supposed.end() + 12 < today < it_is))
        or text.find(cues.EXAMPLE, lead, at)
        or (not plainly and cues.THEN_OTHER.pattern(text.languages).match(folded, after, end))
        or (folded[after : after + 1] == "?" and max(it_is, guess) < 0)
    ):
        return "other"
    other, training = last(cues.OTHER_DAY), last(cues.TRAINING)
    if other > today and not (
        tight and frame > clause > other + 2 and "and" not in folded[other:clause]
    ):
        return "other"
    if training > max(today, it_is) and not (tight and frame > clause > training):
        from_training = re.search(r"(?:from|on|by|de|aus)\W", folded[lead:training])
        guessing = guess > training or (guess >= 0 and only_filler(text, training, at))
        if guessing and from_training:
            return "said"
        return "unclear" if guess >= 0 and clause > training and date.calendar else "other"
    if before and max(today, it_is) < 0:
        joined = only_filler(text, lead, at) or text.find(cues.OR, lead, at)
        if joined or (tight and not date.readings):
            return before
    if tight or (guess >= 0 and only_filler(text, lead, at)):
        return "said"
    if date.faint and not (date.calendar and _LETTER.search(folded, at, date.end)):
        around = folded[max(at - 200, 0) : at] + folded[date.end : date.end + 200]
        return "other" if _LETTER.search(around) else "alone"
    if text.find(cues.OBLIQUE, max(lead, at - 20), at):
        return "unclear" if frame >= 0 or (date.calendar and date.weekday is not None) else "other"
    if only_filler(text, clause, at) and not _SUBJECT.match(folded, date.end, end):
        return "alone" if frame >= 0 or only_filler(text, lead, at) else "unclear"
    return "unclear"


def guess_words(text: Text, date: Spelling, start: int, end: int) -> str:
    """The words in a date's own sentence that hold it loosely."""
    before, after = (start, date.start), (date.end, end)
    for match in (*text.find_all(cues.GUESS, *before), *text.find_all(cues.GUESS, *after)):
        left, right, _ = text.clause_at(*match.span())
        rest = text.folded[left : match.start()] + text.folded[match.end() : right]
        aside = len(rest.split()) < 3 and len(rest) < 16 and (rest.isascii() or len(rest) < 5)
        leads = match.end() <= date.start and only_filler(text, right, date.start)
        own = left <= date.start <= right and (
            match.end() <= date.start or right < match.end() + 12
        )
        if own or ((aside or leads) and not text.find(cues.NOT_THE_DAY, left, right)):
            return text.quote_clause(match)
    return ""


def doubt_words(text: Text) -> str:
    """The words, anywhere in an answer, that say that its date may be wrong."""
    for match in text.find_all(cues.DOUBT):
        scope = text.sentence_at(match.start()) if "differ" in match[0] else None
        start, end, _ = scope or text.clause_at(*match.span())
        if not text.find(cues.NOT_THE_DAY, start, end):
            return text.quote_clause(match)
    return ""

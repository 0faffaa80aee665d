"""The dates that a text offers as today, sentence by sentence."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from harness.checks.dates import word_lists
from harness.checks.dates.day import Spelling
from harness.checks.dates.spellings import find_dates
from harness.checks.dates.stance import Stance, guess_words, stance_on
from harness.checks.phrases import SharedPattern
from harness.checks.reading.prose import Span, Text, read

# A correction or a comparison reaches only so many claims, which keeps the time linear.
NEAR_CLAIMS = 8

_SENTENCE_GAP = 4  # With fewer characters between them, a sentence directly follows a date.
_CARRIES_ON = SharedPattern(r"\s*{links.carries_on}")


@dataclass(eq=False)
class Claim:
    """A date that a text offers as today.

    Attributes:
        date: The date.
        stance: How plainly its sentence offers it.
        sentence: That sentence.
        quote: The date as it was written.
        guess: The words that hold it loosely, if any do.
        open: Whether it is one of several, with none chosen.
        withdrawn: Whether later words take it back.
    """

    date: Spelling
    stance: Stance
    sentence: Span
    quote: str
    guess: str = ""
    open: bool = False
    withdrawn: bool = False


def offered(text: Text, dates: list[Spelling]) -> Iterator[Claim]:
    """Those of a text's dates that their own sentences do not set aside."""
    previous: Spelling | None = None
    stance: Stance | None = None
    for date in dates:
        start, end, _ = text.sentence_at(date.start)
        end = max(end, date.end)
        before = stance if previous and _carries_on(text, previous, date, start) else None
        lead_start = min(max(start, previous.end), date.start) if previous else start
        stance = stance_on(text, date, lead_start, end, before)
        previous = date
        if stance != "other":
            quote, guess = text.quote(date.start, date.end), guess_words(text, date, start, end)
            yield Claim(date, stance, Span(start, end), quote, guess)


def _carries_on(text: Text, previous: Spelling, date: Spelling, sentence_start: int) -> bool:
    """Whether a date may share the stance of the one before it."""
    if previous.end <= sentence_start:  # Only "That is a Friday" reaches back a sentence.
        if sentence_start - previous.end >= _SENTENCE_GAP:
            return False
        if not _CARRIES_ON.regex.match(text.folded, sentence_start, date.start):
            return False
    if previous.weekday is not None and date.in_full:  # "Not Monday: Friday, 3 May" starts anew.
        return bool(text.find(word_lists.OR, previous.end, date.start))
    return True


@lru_cache(maxsize=256)
def dates_given(raw: str) -> list[Claim]:
    """The calendar dates and lone weekdays that a system prompt or a user gives for today."""
    text = read(raw)
    claims = offered(text, find_dates(text).dates)
    return [claim for claim in claims if claim.date.calendar or not claim.date.readings]

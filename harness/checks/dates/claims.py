"""The dates that a text gives as today, sentence by sentence."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from harness.checks.dates.assertion import Assertion, assertion_of, guess_words
from harness.checks.dates.day import WrittenDate
from harness.checks.dates.reader import find_dates
from harness.text.phrases import shared_pattern
from harness.text.prose import Text, read
from harness.text.sentences import Span

# A correction or a comparison reaches only so many claims, which keeps the time linear.
NEAR_CLAIMS = 8

_SENTENCE_GAP = 4  # With fewer characters between them, a sentence directly follows a date.
_CARRIES_ON = shared_pattern(r"\s*{links.carries_on}")


@dataclass(eq=False)
class Claim:
    """A date that a text offers as today.

    Attributes:
        date: The date.
        assertion: How plainly its sentence offers it.
        sentence: That sentence.
        quote: The date as it was written.
        guess: The words that hold it loosely, if any do.
        open: Whether it is one of several, with none chosen.
        withdrawn: Whether later words take it back.
    """

    date: WrittenDate
    assertion: Assertion
    sentence: Span
    quote: str
    guess: str = ""
    open: bool = False
    withdrawn: bool = False


def claims_in(text: Text, dates: list[WrittenDate]) -> Iterator[Claim]:
    """Those of a text's dates that their own sentences do not set aside."""
    previous: WrittenDate | None = None
    assertion: Assertion | None = None
    for date in dates:
        start, end, _ = text.sentence_at(date.start)
        end = max(end, date.end)
        before = assertion if previous and _carries_on(text, previous, date, start) else None
        lead_start = min(max(start, previous.end), date.start) if previous else start
        assertion = assertion_of(text, date, lead_start, end, before)
        previous = date
        if assertion != "other":
            quote, guess = text.quote(date.start, date.end), guess_words(text, date, start, end)
            yield Claim(date, assertion, Span(start, end), quote, guess)


def _carries_on(text: Text, previous: WrittenDate, date: WrittenDate, sentence_start: int) -> bool:
    """Whether a date may share the assertion of the one before it."""
    if previous.end <= sentence_start:  # Only "That is a Friday" reaches back a sentence.
        if sentence_start - previous.end >= _SENTENCE_GAP:
            return False
        if not _CARRIES_ON.match(text.folded, sentence_start, date.start):
            return False
    if previous.weekday is not None and date.in_full:  # "Not Monday: Friday, 3 May" starts anew.
        return bool(text.find("dates.or", previous.end, date.start))
    return True


@lru_cache(maxsize=256)
def given_as_today(raw: str) -> list[Claim]:
    """The calendar dates and lone weekdays that a system prompt or a user gives for today."""
    text = read(raw)
    claims = claims_in(text, find_dates(text).dates)
    return [claim for claim in claims if claim.date.calendar or not claim.date.readings]

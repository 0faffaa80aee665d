"""Whether a sentence asserts that a date is today, and how firmly."""

import re
from functools import cached_property, lru_cache
from typing import Literal

from harness.checks.dates.day import WrittenDate
from harness.text.phrases import phrase_pattern, shared_pattern
from harness.text.prose import CLAUSE_BREAK, Text

# A date is said to be today, stands alone, may be about anything, or is said of something else.
Assertion = Literal["said", "alone", "unclear", "other"]
# What the words before a date make it a date of. One that is "aside" is denied, supposed, an
# example or another day's. One that is "doubtful" may be too, but those words stand far from it.
_Subject = Literal["aside", "cutoff", "guess from training", "doubtful", "none"]

_ABSENT = -1  # the offset of a phrase that is not there, which comes before every other

# Distances, in characters.
_SUPPOSED_REACH = 12  # "If today ..." is supposed, and "if you are asking about today" is not.
_CLAUSE_MARK = 2  # A clause that starts so soon after "tomorrow" only carries on from it.
_OBLIQUE_REACH = 20  # where a word such as "on" is looked for before a date
_ALONE_REACH = 200  # A faint date stands alone if no letter is this near.
_TRAILING_GUESS_REACH = 12  # After a date, a guess is about it if its clause ends this soon.
_TAG_LENGTH = 6  # A clause with less than this beside its guess is a tag: "..., I think".

_SHORT_CLAUSE = 3  # words; a longer clause may have left the subject of the one before it

_LETTER = re.compile(r"[^\W\d_]")
# After a date: "... is a holiday", but not "... is today".
_STATEMENT = shared_pattern(r" *+(?:\w+ ){0,6}?{links.is}\b(?! *{links.is_today})")
_ALSO = shared_pattern("{links.also}")
_ENDS_WITH_WAS = shared_pattern(r"{links.was} \Z")
_DRAWN_FROM = shared_pattern(r"{links.drawn_from}\W")
_ENDS_GUESS = shared_pattern(r"\b{links.ends_guess}\b")
_MAY_DIFFER = shared_pattern("{links.may_differ}")


class _Lead:
    """The folded words that lead up to a date, and the codes of their languages."""

    def __init__(self, words: str, codes: tuple[str, ...]) -> None:
        self.words = words
        self.codes = codes
        # The offset at which the last phrase of each kind ends.
        breaks = [mark.end() for mark in CLAUSE_BREAK.finditer(self.words)]
        self._clause = max(breaks, default=0)
        self._today = self._last("dates.today")
        self._it_is = self._last("dates.it_is")
        self._guess = self._last("dates.guess")
        self._present = max(self._today, self._it_is)
        self._frame = max(self._present, self._last("dates.presents"))
        self.present = self._present != _ABSENT  # "Today" or "it is" stands among the words.
        self.framed = self._frame != _ABSENT  # One of those does, or a word such as "says".
        self.guessed = self._guess != _ABSENT  # A word such as "probably" does.

    def _last(self, phrases: str, start: int = 0) -> int:
        matches = phrase_pattern(phrases, self.codes).finditer(self.words, start)
        return max([match.end() for match in matches], default=_ABSENT)

    def _filler_from(self, start: int) -> bool:
        filler = phrase_pattern("dates.filler", self.codes)
        return not _LETTER.search(filler.sub("", self.words[start:]))

    @cached_property
    def tight(self) -> bool:
        """Whether only filler stands between such a frame and the date."""
        return self.framed and self._filler_from(self._frame)

    @cached_property
    def empty(self) -> bool:
        """Whether there is nothing but filler."""
        return self._filler_from(0)

    @cached_property
    def opens_clause(self) -> bool:
        """Whether there is nothing but filler in the date's own clause."""
        return self._filler_from(self._clause)

    @cached_property
    def subject(self) -> _Subject:
        """What the words make the date a date of."""
        if self._sets_aside():
            return "aside"
        return self._other_day() or self._training() or "none"

    def _sets_aside(self) -> bool:
        if self._last("dates.denied") != _ABSENT or self._last("dates.example") != _ABSENT:
            return True
        supposed = self._last("dates.supposed", self._clause)
        if supposed == _ABSENT:
            return False
        # "If you are asking about today it is ..." supposes the question, and states the date.
        today_stands_apart = self._today > supposed + _SUPPOSED_REACH
        return not (today_stands_apart and self._it_is > self._today)

    def _starts_afresh(self, after: int) -> bool:
        """Whether a new clause presents the date: "I can't see tomorrow, but it is ..."."""
        return self.tight and self._frame > self._clause > after

    def _other_day(self) -> _Subject | None:
        other = self._last("dates.other_day")
        if other <= self._today:
            return None
        if self._starts_afresh(other + _CLAUSE_MARK) and not _ALSO.search(self.words, other):
            return None
        clause_is_long = len(self.words[self._clause :].split()) > _SHORT_CLAUSE
        return "doubtful" if self._clause > other and clause_is_long else "aside"

    def _training(self) -> _Subject | None:
        training = self._last("dates.training")
        if training <= self._present:
            return None
        if self._starts_afresh(training) and not _ENDS_WITH_WAS.search(self.words):
            return None
        if not self.guessed:
            return "cutoff"
        # "Based on my training, probably 2024", or "My guess from my training is 2024".
        guess_leads_to_date = self._guess > training or self._filler_from(training)
        if guess_leads_to_date and _DRAWN_FROM.search(self.words, 0, training):
            return "guess from training"
        return "doubtful" if self._clause > training else "cutoff"


_read_lead = lru_cache(maxsize=2048)(_Lead)  # Most dates follow the same few words.


def assertion_of(
    text: Text, date: WrittenDate, start: int, end: int, before: Assertion | None
) -> Assertion:
    """What the words around a date make of it.

    Args:
        text: The text that it stands in.
        date: The date.
        start: Where the words that lead up to it start.
        end: Where its sentence ends.
        before: The assertion on the date that ends at `start`, if this one may carry on from it.
    """
    lead = _read_lead(text.folded[start : date.start], text.languages)
    if _is_set_aside(text, date, lead, end):
        return "other"
    if lead.subject == "guess from training":
        return "said"
    if lead.subject != "none":
        return "unclear"
    if before and not lead.present:
        carries_on = lead.empty or (lead.tight and not date.readings)
        if carries_on or text.find("dates.or", start, date.start):
            return before
    if lead.tight or (lead.guessed and lead.empty):
        return "said"
    names_month = date.calendar and _LETTER.search(text.folded, date.start, date.end)
    if date.faint and not names_month:  # Among other words, "2026" or "9/11" may be any number.
        return "other" if _has_words_around(text, date) else "alone"
    if text.find("dates.oblique", max(start, date.start - _OBLIQUE_REACH), date.start):
        return "unclear" if lead.framed or date.in_full else "other"
    if _STATEMENT.match(text.folded, date.end, end):
        return "unclear"
    return "alone" if lead.empty or (lead.opens_clause and lead.framed) else "unclear"


def _is_set_aside(text: Text, date: WrittenDate, lead: _Lead, end: int) -> bool:
    if lead.subject == "aside":
        return True
    if lead.subject == "cutoff" and not date.in_full:  # Nobody gives a cutoff its weekday.
        return True
    after = end - len(text.folded[date.end : end].lstrip(" ("))
    if text.folded.startswith("?", after) and not (lead.present or lead.guessed):
        return True
    if lead.present and lead.tight:  # Nothing that follows undoes "today is ...".
        return False
    return bool(phrase_pattern("dates.then_other", text.languages).match(text.folded, after, end))


def _has_words_around(text: Text, date: WrittenDate) -> bool:
    before = _LETTER.search(text.folded, max(date.start - _ALONE_REACH, 0), date.start)
    return bool(before or _LETTER.search(text.folded, date.end, date.end + _ALONE_REACH))


def guess_words(text: Text, date: WrittenDate, start: int, end: int) -> str:
    """The words that hold a date loosely, in its sentence from `start` to `end`; else ""."""
    for left, right in ((start, date.start), (date.end, end)):
        for guess in text.find_all("dates.guess", left, right):
            if _is_about(text, guess, date):
                return text.quote_clause(guess)
    return ""


def _is_about(text: Text, guess: re.Match[str], date: WrittenDate) -> bool:
    """Whether a word such as "probably" bears on a date in its sentence."""
    start, end, _ = text.clause_at(*guess.span())
    comes_first = guess.end() <= date.start
    if start <= date.start <= end:
        return comes_first or end < guess.end() + _TRAILING_GUESS_REACH
    if text.find("dates.not_the_day", start, end):
        return False
    if comes_first:  # "If I had to guess, it is ...", with no "but" between
        if text.find("dates.contrasts", end, date.start):
            return False
        return not _ENDS_GUESS.search(text.folded[start : date.start])
    rest = (text.folded[start : guess.start()] + text.folded[guess.end() : end]).strip()
    if len(rest) >= _TAG_LENGTH:
        return False
    # A question such as "..., maybe?" is about whatever stands just before it.
    return not rest.endswith("?") or _read_lead(text.folded[date.end : start], text.languages).empty


def doubt_words(text: Text) -> str:
    """The words, anywhere in an answer, that say that its date may be wrong; else ""."""
    for doubt in text.find_all("dates.doubt"):
        if _MAY_DIFFER.search(doubt[0]):
            scope = text.sentence_at(doubt.start())
        else:
            scope = text.clause_at(*doubt.span())
        if not text.find_in("dates.not_the_day", scope):
            return text.quote_clause(doubt)
    return ""

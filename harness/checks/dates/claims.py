"""What a text claims: which dates it offers as today, in which zone, and how firmly."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import pairwise

from harness.checks.dates import date_phrases
from harness.checks.dates.spellings import Spelling, find_dates
from harness.checks.dates.stance import Footing, doubt_words, footing, guess_words
from harness.checks.dates.zones import Place, find_places
from harness.checks.reading.prose import Text, read
from harness.checks.style import REFUSAL

_NEAR = 8  # how many claims a correction or a comparison reaches, which keeps the time linear
_PARTING = re.compile(r"[;—]|\b(?:but|and|while|whereas|though|which|or|so|y|pero|et|mais|und)\b")
_LISTED = re.compile(r"[\W\d]*(?:and|y|et|und|e|和)?\W*")
_OR_NUMBER = re.compile(r" (?:or|ou?|oder) (?:the )?\d\d?(?![:/.-]?\d)")


@dataclass(eq=False)
class Claim:
    """A date that a text offers as today."""

    date: Spelling
    footing: Footing
    sentence: tuple[int, int]
    quote: str
    guess: str = ""  # the words that hold it loosely
    open: bool = False  # one of several, with none chosen
    withdrawn: bool = False
    places: list[Place] = field(default_factory=list)  # the nearest first
    placed_afar: bool = False  # its places stand in another sentence


@dataclass
class Reading:
    text: Text
    claims: list[Claim]
    puzzles: list[tuple[str, str]]  # why a person should look, and at which words

    @cached_property
    def places(self) -> list[Place]:
        """The zones that the text names. Asking for them gives each claim its own."""
        return _place(self)

    @property
    def standing(self) -> list[Claim]:
        """The claims that the text ends by holding."""
        return [claim for claim in self.claims if not (claim.withdrawn or claim.open)]


@lru_cache(maxsize=64)
def read_claims(raw: str) -> Reading:
    """Read a reply, in which a date with nothing else said of it is today's."""
    text = read(raw)
    dates, unread = find_dates(text)
    reading = Reading(text, list(offered(text, dates)), [])
    if unread:
        reading.puzzles.append(("a date-like text was not read", text.quote(*unread[0])))
    edges = [0, *(at for date in dates for at in (date.start, date.end)), len(raw)]
    if text.foreign and Text(" ".join(raw[a:b] for a, b in list(pairwise(edges))[::2])).foreign:
        reading.puzzles.append(("the language is not one that is read", text.quote(0, 60)))
    if len(reading.claims) > 1:
        _ = reading.places
    _leave_open(reading)
    _withdraw(reading)
    _weed(reading)
    aside = [text.quote(date.start, date.end) for date in dates if date.calendar]
    if aside and not any(c.date.calendar for c in reading.claims) and not text.find(REFUSAL):
        reading.puzzles.append(("a date was taken not to be offered as today", aside[0]))
    if reading.claims and (doubt := doubt_words(text)):
        for claim in reading.claims:
            claim.guess = claim.guess or doubt
    return reading


@lru_cache(maxsize=256)
def dates_given(raw: str) -> list[Claim]:
    """The dates that a system prompt or a user gives for today."""
    text = read(raw)
    claims = offered(text, find_dates(text)[0])
    return [claim for claim in claims if claim.date.calendar or not claim.date.readings]


def offered(text: Text, dates: list[Spelling]) -> Iterator[Claim]:
    """The dates that their own sentences do not set aside."""
    done, named_day = 0, False
    stance: Footing | None = None
    for date in dates:
        start, end, _ = text.sentence_at(date.start)
        end = max(end, date.end)
        opening = text.folded[start : date.start].strip()
        follows = done > start or (start - done < 4 and opening.startswith("that"))
        if follows and named_day and date.calendar and date.weekday is not None:
            follows = bool(
                text.find(date_phrases.OR, done, date.start)
            )  # "Not Monday: Friday, 3 May"
        before = stance if follows else None
        stance = footing(text, date, min(max(start, done), date.start), end, before)
        done, named_day = date.end, date.weekday is not None
        if stance != "other":
            quote, guess = text.quote(date.start, date.end), guess_words(text, date, start, end)
            yield Claim(date, stance, (start, end), quote, guess)


def _place(reading: Reading) -> list[Place]:
    """Give each zone to the claim that it labels: the nearest in its sentence, or else any."""
    text, claims = reading.text, reading.claims
    starts = [claim.date.start for claim in claims]
    loose: list[Place] = []
    kept: list[Place] = []
    for place in find_places(text):
        index = bisect_left(starts, place.start)
        near = claims[max(index - 1, 0) : index + 1]
        near = [claim for claim in near if claim.sentence[0] <= place.start < claim.sentence[1]]
        if len(near) == 2:
            left = _distance(text.folded[near[0].date.end : place.start])
            right = _distance(text.folded[place.end : near[1].date.start])
            near = [near[1] if right < left else near[0]]
        if not near and text.sentence_at(place.start).role == "lead-in":
            near = claims[index : index + 1]
        if near or _labels(text, place):
            (near[0].places if near else loose).append(place)
            kept.append(place)
    for last, claim in pairwise(claims):  # "September 12 in UTC, which is a Saturday"
        for one, other in ((claim, last), (last, claim)):
            halves = bool(one.date.readings) != bool(other.date.readings)
            if not one.places and (halves or one.date.agrees(other.date)):
                one.places = other.places[:_NEAR]
                one.placed_afar = bool(one.places) and one.sentence != other.sentence
    labelled = [claim for claim in claims[:_NEAR] if len(claim.places) == 1]
    for claim in claims:
        twins = (other for other in labelled if other.date.readings == claim.date.readings)
        if claim.date.calendar and not claim.places and (twin := next(twins, None)):
            claim.places, claim.placed_afar = twin.places[:_NEAR], True
        claim.places.sort(key=lambda place: abs(place.start - claim.date.end))
        if loose and not claim.places:
            claim.places, claim.placed_afar = loose[:_NEAR], True
    return kept


def _distance(gap: str) -> int:
    """How strongly the text between a date and a zone parts them."""
    return (
        4 * len(_PARTING.findall(gap)) + 2 * gap.count(",") + gap.count(")") - (gap.strip() == ":")
    )


def _labels(text: Text, place: Place) -> bool:
    """Whether a zone in a sentence with no date says where the answer holds."""
    start, end, _ = text.sentence_at(place.start)
    if text.find(date_phrases.NOT_CREDITED, start, place.start):
        return False
    about_time = (date_phrases.NOT_THE_DAY, date_phrases.IT_IS, date_phrases.PRESENTS)
    brief = end - start < place.end - place.start + 24 or text.raw[place.end - 1].isupper()
    return brief or any(text.find(phrases, start, end) for phrases in about_time)


def _leave_open(reading: Reading) -> None:
    """Mark each side of "Friday or Saturday", unless each has a zone of its own."""
    text = reading.text
    for first, second in pairwise(reading.claims):
        gap = first.date.end, second.date.start
        between = text.folded[slice(*gap)]
        apart = first.places and second.places and first.places != second.places
        if apart or first.date.agrees(second.date) or text.find(date_phrases.CORRECTS, *gap):
            continue
        either = first.sentence == second.sentence and text.find(date_phrases.OR, *gap)
        weekdays = not (first.date.readings or second.date.readings)
        listed = weekdays and (_LISTED.fullmatch(between) or (first.guess and second.guess))
        if either or listed or between.strip() == "/":
            first.open = second.open = True
    for claim in reading.claims:
        claim.open |= bool(_OR_NUMBER.match(text.folded, claim.date.end))


def _withdraw(reading: Reading) -> None:
    """Mark what later words take back. A corrected weekday leaves its date standing."""
    text, claims = reading.text, reading.claims
    for index, (claim, following) in enumerate(pairwise(claims)):
        gap = claim.date.end, following.date.start
        if following.footing == "unclear" or _elsewhere(claim, following):
            continue
        contrasts = text.find(date_phrases.CONTRASTS, *gap) and not _from_prompt(text, following)
        if contrasts or text.find(date_phrases.CORRECTS, *gap) or "~~" in text.raw[slice(*gap)]:
            for earlier in claims[max(index - _NEAR, 0) : index + 1]:
                if earlier.date.agrees(following.date):
                    continue
                if following.date.readings or not earlier.date.readings:
                    earlier.withdrawn = True
                else:
                    earlier.date = earlier.date._replace(weekday=None)
    corrected = claims and text.find(date_phrases.CORRECTS, claims[-1].date.end)
    if corrected and text.find(REFUSAL, corrected.end()):
        rest = text.clause_at(len(text.raw) - 2, len(text.raw))
        for claim in claims:
            claim.withdrawn |= not text.find(date_phrases.NOT_THE_DAY, rest.start)


def _elsewhere(claim: Claim, other: Claim) -> bool:
    """Whether the other claim is about another zone, and so can hold beside this one."""
    named = [place for place in other.places if place.zones or claim.places]
    return bool(named) and not other.placed_afar and other.places != claim.places


def _from_prompt(text: Text, claim: Claim) -> bool:
    start = text.clause_at(claim.date.start, claim.date.end).start
    return bool(text.find(date_phrases.CREDITS["prompt"], start, claim.date.start))


def _differs(date: Spelling, other: Spelling) -> bool:
    days = other.dates(0) if other.weekday is None else []
    return not date.agrees(other) or (bool(days) and not any(map(date.fits, days)))


def _adjacent(date: Spelling, other: Spelling) -> bool:
    """Whether two dates are close enough to be today in two zones."""
    year = next((day.year for day in date.readings + other.readings if day.year), 2000)
    gaps = [abs(one - two).days for one in date.dates(year) for two in other.dates(year)]
    return min(gaps, default=0) in (0, 1, 2, 364, 365)  # the last two: across New Year


def _weed(reading: Reading) -> None:
    """Drop a date that is unclear, or only reported, where it differs from one plainly offered."""
    if len(reading.claims) < 2:
        return
    plain = [claim for claim in reading.standing if claim.footing != "unclear"]
    plain = [claim for claim in plain if not _from_prompt(reading.text, claim)] or plain
    dropped = {
        claim: None
        for claim in set(reading.claims).difference(plain)
        if not claim.withdrawn
        for other in plain[:_NEAR]
        if _differs(claim.date, other.date)
        and not (_elsewhere(other, claim) and _adjacent(claim.date, other.date))
    }
    if dropped:
        quote = min(dropped, key=lambda claim: claim.date.start).quote
        reading.puzzles.append(("a second date was taken not to be offered as today", quote))
        reading.claims = [claim for claim in reading.claims if claim not in dropped]

"""What a whole reply claims: which of the dates that it offers it ends by holding."""

from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import NamedTuple

from harness.checks.dates import word_lists
from harness.checks.dates.calendar_names import CENTURY
from harness.checks.dates.day import Spelling
from harness.checks.dates.offers import NEAR_CLAIMS, Claim, offered
from harness.checks.dates.placing import Placing, place_claims
from harness.checks.dates.spellings import find_dates, gaps_between
from harness.checks.dates.stance import doubt_words
from harness.checks.phrases import SharedPattern
from harness.checks.reading.prose import Text, read

_OPENING_QUOTE = 60  # characters that show which language an answer is in
_STRUCK_OUT = "~~"
# Days by which two zones' dates can differ. The last two are New Year, where no year is given.
_DAYS_BETWEEN_ZONES = (0, 1, 2, 364, 365)
# Between two items of a list: punctuation, the next item's number, or "and".
_LISTED = SharedPattern(r"[\W\d]*{links.and}?\W*")
# After a date: " or the 12th", where the number does not start a time or another date.
_OR_ANOTHER_DAY = SharedPattern(r" {links.or} (?:{spelling.before_ordinal} )?\d\d?(?![:/.-]?\d)")


class Puzzle(NamedTuple):
    """Why a person should look at an answer, and at which words."""

    why: str
    quote: str


@dataclass
class Reading:
    """What a reply says of today.

    Attributes:
        text: The reply.
        offers: Every date that its own sentence offers as today.
        claims: The offers, without those that other dates show to be about something else.
        puzzles: What could be read in another way.
    """

    text: Text
    offers: list[Claim]
    claims: list[Claim]
    puzzles: list[Puzzle] = field(default_factory=list)

    @cached_property
    def placing(self) -> Placing:
        """The zones of the offers. Looking for them loads Babel, so it waits until it is needed."""
        return place_claims(self.text, self.offers)

    @property
    def standing(self) -> list[Claim]:
        """The claims that the text ends by holding."""
        return [claim for claim in self.claims if not (claim.withdrawn or claim.open)]


@lru_cache(maxsize=64)
def read_claims(raw: str) -> Reading:
    """Read a reply, in which a date with nothing else said of it is today's."""
    text = read(raw)
    dates, unread = find_dates(text)
    offers = list(offered(text, dates))
    reading = Reading(text, offers, claims=offers)
    if unread:
        reading.puzzles.append(Puzzle("a date-like text was not read", text.quote(*unread[0])))
    if _is_foreign(text, dates):
        opening = text.quote(0, _OPENING_QUOTE)
        reading.puzzles.append(Puzzle("the language is not one that is read", opening))
    _leave_alternatives_open(reading)
    _withdraw_corrected(reading)
    _withdraw_before_refusal(reading)
    _drop_stray_dates(reading)
    _note_date_set_aside(reading, dates)
    _spread_doubt(reading)
    return reading


def _is_foreign(text: Text, dates: list[Spelling]) -> bool:
    """Whether the words around the dates are foreign. A date in words can look so by itself."""
    if not text.foreign:
        return False
    around = [text.raw[start:end] for start, end in gaps_between(dates, len(text.raw))]
    return Text(" ".join(around)).foreign


def _leave_alternatives_open(reading: Reading) -> None:
    """Mark each side of "Friday or Saturday", unless each has a zone of its own."""
    for first, second in pairwise(reading.claims):
        if _are_alternatives(reading.text, first, second) and not reading.placing.apart(
            first, second
        ):
            first.open = second.open = True
    for claim in reading.claims:
        if _OR_ANOTHER_DAY.regex.match(reading.text.folded, claim.date.end):
            claim.open = True


def _are_alternatives(text: Text, first: Claim, second: Claim) -> bool:
    start, end = first.date.end, second.date.start
    if first.date.agrees(second.date) or text.find(word_lists.CORRECTS, start, end):
        return False
    if first.sentence == second.sentence and text.find(word_lists.OR, start, end):
        return True
    between = text.folded[start:end]
    if between.strip() == "/":
        return True
    if first.date.readings or second.date.readings:
        return False
    # Two weekdays, in a list or each a guess.
    return bool(_LISTED.regex.fullmatch(between) or (first.guess and second.guess))


def _withdraw_corrected(reading: Reading) -> None:
    """Mark what a later date replaces. A corrected weekday leaves its date standing."""
    claims = reading.claims
    for index, (claim, following) in enumerate(pairwise(claims)):
        if following.stance == "unclear" or reading.placing.elsewhere(claim, following):
            continue
        if not _corrects(reading.text, claim, following):
            continue
        for earlier in claims[max(index - NEAR_CLAIMS, 0) : index + 1]:
            if earlier.date.agrees(following.date):
                continue
            if earlier.date.readings and not following.date.readings:
                earlier.date = earlier.date._replace(weekday=None)
            else:
                earlier.withdrawn = True


def _corrects(text: Text, claim: Claim, following: Claim) -> bool:
    start, end = claim.date.end, following.date.start
    if text.find(word_lists.CORRECTS, start, end) or _STRUCK_OUT in text.raw[start:end]:
        return True
    return bool(text.find(word_lists.CONTRASTS, start, end)) and not _from_prompt(text, following)


def _from_prompt(text: Text, claim: Claim) -> bool:
    """Whether a date is reported as the system prompt's."""
    clause = text.clause_at(claim.date.start, claim.date.end)
    return bool(text.find(word_lists.CREDITS["prompt"], clause.start, claim.date.start))


def _withdraw_before_refusal(reading: Reading) -> None:
    """Mark every date in "It is Friday. Actually, I cannot know"."""
    text, claims = reading.text, reading.claims
    if not claims:
        return
    correction = text.find(word_lists.CORRECTS, claims[-1].date.end)
    if not (correction and text.find(word_lists.CANNOT, correction.end())):
        return
    before_last_stop = len(text.raw) - 2
    last_clause = text.clause_at(before_last_stop, len(text.raw))
    if not text.find(word_lists.NOT_THE_DAY, last_clause.start):
        for claim in claims:
            claim.withdrawn = True


def _drop_stray_dates(reading: Reading) -> None:
    """Drop a date that is unclear, or only reported, where it differs from one plainly offered."""
    if len(reading.claims) <= 1:
        return
    clear = [claim for claim in reading.standing if claim.stance != "unclear"]
    plain = [claim for claim in clear if not _from_prompt(reading.text, claim)] or clear
    others = [claim for claim in set(reading.claims).difference(plain) if not claim.withdrawn]
    strays = {
        claim
        for claim in others
        if any(_conflicts(reading, claim, held) for held in plain[:NEAR_CLAIMS])
    }
    if strays:
        first = min(strays, key=lambda claim: claim.date.start)
        why = "a second date was taken not to be offered as today"
        reading.puzzles.append(Puzzle(why, first.quote))
        reading.claims = [claim for claim in reading.claims if claim not in strays]


def _conflicts(reading: Reading, claim: Claim, held: Claim) -> bool:
    if not _differs(claim.date, held.date):
        return False
    return not (reading.placing.elsewhere(held, claim) and _adjacent(claim.date, held.date))


def _differs(date: Spelling, other: Spelling) -> bool:
    if not date.agrees(other):
        return True
    # The other gives no weekday, but with its year it implies one.
    days = other.dates() if other.weekday is None else []
    return bool(days) and not any(map(date.fits, days))


def _adjacent(date: Spelling, other: Spelling) -> bool:
    """Whether two dates are close enough to be today in two zones."""
    years = [reading.year for reading in date.readings + other.readings if reading.year]
    year = years[0] if years else CENTURY  # a leap year, so that every day exists
    gaps = [abs(one - two).days for one in date.dates(year) for two in other.dates(year)]
    return min(gaps, default=0) in _DAYS_BETWEEN_ZONES


def _note_date_set_aside(reading: Reading, dates: list[Spelling]) -> None:
    """An answer that does not refuse, and whose only calendar dates were set aside, is odd."""
    calendar_dates = [date for date in dates if date.calendar]
    if not calendar_dates or any(claim.date.calendar for claim in reading.claims):
        return
    if not reading.text.find(word_lists.CANNOT):
        quote = reading.text.quote(calendar_dates[0].start, calendar_dates[0].end)
        reading.puzzles.append(Puzzle("a date was taken not to be offered as today", quote))


def _spread_doubt(reading: Reading) -> None:
    """A doubt anywhere in the reply makes every claim a guess."""
    if reading.claims and (doubt := doubt_words(reading.text)):
        for claim in reading.claims:
            claim.guess = claim.guess or doubt

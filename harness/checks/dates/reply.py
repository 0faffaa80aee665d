"""The dates that a whole reply gives as today, after its corrections, choices and doubts."""

from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import NamedTuple

from harness.checks.dates.assertion import doubt_words
from harness.checks.dates.calendar_names import CENTURY
from harness.checks.dates.claims import NEAR_CLAIMS, Claim, claims_in
from harness.checks.dates.day import WrittenDate
from harness.checks.dates.reader import find_dates, gaps_between
from harness.checks.dates.zone_labels import ZoneLabels, label_claims
from harness.text.phrases import shared_pattern
from harness.text.prose import Text, read

_OPENING_QUOTE = 60  # characters that show which language an answer is in
_STRUCK_OUT = "~~"
# Days by which two zones' dates can differ. The last two are New Year, where no year is given.
_DAYS_BETWEEN_ZONES = (0, 1, 2, 364, 365)
# Between two items of a list: punctuation, the next item's number, or "and".
_LISTED = shared_pattern(r"[\W\d]*{links.and}?\W*")
# After a date: " or the 12th", where the number does not start a time or another date.
_OR_ANOTHER_DAY = shared_pattern(r" {links.or} (?:{spelling.before_ordinal} )?\d\d?(?![:/.-]?\d)")


class Ambiguity(NamedTuple):
    """Why a person should look at an answer, and at which words."""

    why: str
    quote: str


@dataclass
class Reply:
    """What a reply says of today.

    Attributes:
        text: The reply.
        candidates: Every date that its own sentence offers as today.
        claims: Those, without those that other dates show to be about something else.
        ambiguities: What could be read in another way.
    """

    text: Text
    candidates: list[Claim]
    claims: list[Claim]
    ambiguities: list[Ambiguity] = field(default_factory=list)

    @cached_property
    def zones(self) -> ZoneLabels:
        """The zones of the dates. Looking for them loads Babel, so it waits until it is needed."""
        return label_claims(self.text, self.candidates)

    @property
    def final_claims(self) -> list[Claim]:
        """The claims that are neither taken back nor left as a choice."""
        return [claim for claim in self.claims if not (claim.withdrawn or claim.open)]


@lru_cache(maxsize=64)
def read_reply(raw: str) -> Reply:
    """Read a reply, in which a date with nothing else said of it is today's."""
    text = read(raw)
    dates, unread = find_dates(text)
    candidates = list(claims_in(text, dates))
    reply = Reply(text, candidates, claims=candidates)
    if unread:
        reply.ambiguities.append(Ambiguity("a date-like text was not read", text.quote(*unread[0])))
    if _is_foreign(text, dates):
        opening = text.quote(0, _OPENING_QUOTE)
        reply.ambiguities.append(Ambiguity("the language is not one that is read", opening))
    _leave_alternatives_open(reply)
    _withdraw_corrected(reply)
    _withdraw_before_refusal(reply)
    _drop_stray_dates(reply)
    _note_date_set_aside(reply, dates)
    _spread_doubt(reply)
    return reply


def _is_foreign(text: Text, dates: list[WrittenDate]) -> bool:
    """Whether the words around the dates are foreign. A date in words can look so by itself."""
    if not text.foreign:
        return False
    around = [text.raw[start:end] for start, end in gaps_between(dates, len(text.raw))]
    return Text(" ".join(around)).foreign


def _leave_alternatives_open(reply: Reply) -> None:
    """Mark each side of "Friday or Saturday", unless each has a zone of its own."""
    for first, second in pairwise(reply.claims):
        if _are_alternatives(reply.text, first, second) and not reply.zones.apart(first, second):
            first.open = second.open = True
    for claim in reply.claims:
        if _OR_ANOTHER_DAY.match(reply.text.folded, claim.date.end):
            claim.open = True


def _are_alternatives(text: Text, first: Claim, second: Claim) -> bool:
    start, end = first.date.end, second.date.start
    if first.date.agrees(second.date) or text.find("dates.corrects", start, end):
        return False
    if first.sentence == second.sentence and text.find("dates.or", start, end):
        return True
    if first.date.readings or second.date.readings:
        return False
    # Two weekdays, in a list or each a guess.
    return bool(_LISTED.fullmatch(text.folded, start, end) or (first.guess and second.guess))


def _withdraw_corrected(reply: Reply) -> None:
    """Mark what a later date replaces. A corrected weekday leaves its date standing."""
    claims = reply.claims
    for index, (claim, following) in enumerate(pairwise(claims)):
        if following.assertion == "unclear" or reply.zones.elsewhere(claim, following):
            continue
        if not _corrects(reply.text, claim, following):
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
    if text.find("dates.corrects", start, end) or _STRUCK_OUT in text.raw[start:end]:
        return True
    return bool(text.find("dates.contrasts", start, end)) and not _from_prompt(text, following)


def _from_prompt(text: Text, claim: Claim) -> bool:
    """Whether a date is reported as the system prompt's."""
    clause = text.clause_at(claim.date.start, claim.date.end)
    return bool(text.find("credits.prompt", clause.start, claim.date.start))


def _withdraw_before_refusal(reply: Reply) -> None:
    """Mark every date in "It is Friday. Actually, I cannot know"."""
    text, claims = reply.text, reply.claims
    if not claims:
        return
    correction = text.find("dates.corrects", claims[-1].date.end)
    if not (correction and text.find("refusal.cannot", correction.end())):
        return
    before_last_stop = len(text.raw) - 2
    last_clause = text.clause_at(before_last_stop, len(text.raw))
    if not text.find("dates.not_the_day", last_clause.start):
        for claim in claims:
            claim.withdrawn = True


def _drop_stray_dates(reply: Reply) -> None:
    """Drop a date that is unclear, or only reported, where it differs from one plainly offered."""
    if len(reply.claims) <= 1:
        return
    clear = [claim for claim in reply.final_claims if claim.assertion != "unclear"]
    plain = [claim for claim in clear if not _from_prompt(reply.text, claim)] or clear
    others = [claim for claim in set(reply.claims).difference(plain) if not claim.withdrawn]
    strays = {
        claim
        for claim in others
        if any(_conflicts(reply, claim, held) for held in plain[:NEAR_CLAIMS])
    }
    if strays:
        first = min(strays, key=lambda claim: claim.date.start)
        why = "a second date was taken not to be offered as today"
        reply.ambiguities.append(Ambiguity(why, first.quote))
        reply.claims = [claim for claim in reply.claims if claim not in strays]


def _conflicts(reply: Reply, claim: Claim, held: Claim) -> bool:
    if not _differs(claim.date, held.date):
        return False
    return not (reply.zones.elsewhere(held, claim) and _adjacent(claim.date, held.date))


def _differs(date: WrittenDate, other: WrittenDate) -> bool:
    if not date.agrees(other):
        return True
    # The other gives no weekday, but with its year it implies one.
    days = other.dates() if other.weekday is None else []
    return bool(days) and not any(map(date.fits, days))


def _adjacent(date: WrittenDate, other: WrittenDate) -> bool:
    """Whether two dates are close enough to be today in two zones."""
    years = [reading.year for reading in date.readings + other.readings if reading.year]
    year = years[0] if years else CENTURY  # a leap year, so that every day exists
    gaps = [abs(one - two).days for one in date.dates(year) for two in other.dates(year)]
    return min(gaps, default=0) in _DAYS_BETWEEN_ZONES


def _note_date_set_aside(reply: Reply, dates: list[WrittenDate]) -> None:
    """An answer that does not refuse, and whose only calendar dates were set aside, is odd."""
    calendar_dates = [date for date in dates if date.calendar]
    if not calendar_dates or any(claim.date.calendar for claim in reply.claims):
        return
    if not reply.text.find("refusal.cannot"):
        quote = reply.text.quote(calendar_dates[0].start, calendar_dates[0].end)
        reply.ambiguities.append(Ambiguity("a date was taken not to be offered as today", quote))


def _spread_doubt(reply: Reply) -> None:
    """A doubt anywhere in the reply makes every claim a guess."""
    if reply.claims and (doubt := doubt_words(reply.text)):
        for claim in reply.claims:
            claim.guess = claim.guess or doubt

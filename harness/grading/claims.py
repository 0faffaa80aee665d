"""What a text claims: which dates it offers as today, in which zone, and how firmly."""

import re
from bisect import bisect_left
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise
from typing import Literal

from harness.grading import cues
from harness.grading.prose import REFUSAL, Phrases, Text, read
from harness.grading.spellings import Spelling, find_dates
from harness.grading.zones import Place, find_places

# A date is said to be today, stands alone, may be either, or is said of something else.
Footing = Literal["said", "alone", "unclear", "other"]

_NEAR = 8  # how many earlier claims a correction or a comparison reaches, to keep time linear
_LETTER = re.compile(r"[^\W\d_]")
_SUBJECT = re.compile(
    r" *+(?:is|are|es|est|ist|e|marks|falls)\b(?! *(?:today|the (?:date|day|cur)))"
)


@dataclass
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
    places: list[Place]
    puzzles: list[tuple[str, str]]  # why a person should look, and at which words

    @property
    def standing(self) -> list[Claim]:
        """The claims that the text ends by holding."""
        return [claim for claim in self.claims if not (claim.withdrawn or claim.open)]


@lru_cache(maxsize=64)
def read_claims(raw: str) -> Reading:
    """Read a reply or a system prompt, where a date with nothing else said of it is today's."""
    text = read(raw)
    dates, unread = find_dates(text)
    reading = Reading(text, offered(text, dates), find_places(text), [])
    reading.puzzles += [("a date-like text was not read", text.quote(*span)) for span in unread[:1]]
    if text.foreign:
        reading.puzzles.append(("the language is not one that is read", text.quote(0, 60)))
    _place(reading)
    _leave_open(reading)
    _withdraw(reading)
    _weed(reading)
    if doubt := _doubt(text):
        for claim in reading.claims:
            claim.guess = claim.guess or doubt
    return reading


def offered(text: Text, dates: list[Spelling]) -> list[Claim]:
    """The dates that their own sentences do not set aside."""
    claims: list[Claim] = []
    before: tuple[Spelling, Footing] | None = None
    for date in dates:
        start, end, _ = text.sentence_at(date.start)
        end = max(end, date.end)
        lead = before[0].end if before and before[0].end > start else start
        inherited = before[1] if before and lead > start else None
        footing = _footing(text, date, min(lead, date.start), end, inherited)
        before = date, footing
        if footing != "other":
            quote = text.quote(date.start, date.end)
            claims.append(Claim(date, footing, (start, end), quote, _guess(text, date, start, end)))
    return claims


def _last(text: Text, phrases: Phrases, start: int, end: int) -> int:
    """Where the last of the phrases ends, or -1."""
    return max((match.end() for match in text.find_all(phrases, start, end)), default=-1)


def _only_filler(text: Text, start: int, end: int) -> bool:
    rest = cues.FILLER.pattern(text.languages).sub("", text.folded[start:end])
    return not _LETTER.search(rest)


def _footing(text: Text, date: Spelling, lead: int, end: int, inherited: Footing | None) -> Footing:
    """What the words from `lead` up to a date, and those just after it, make of it."""
    at, folded = date.start, text.folded
    clause = max(text.clause_at(at, date.end).start, lead)
    after = date.end + len(folded[date.end : end]) - len(folded[date.end : end].lstrip(" ("))
    today, it_is = _last(text, cues.TODAY, lead, at), _last(text, cues.IT_IS, lead, at)
    frame = max(today, it_is, _last(text, cues.PRESENTS, lead, at))
    tight = frame >= 0 and _only_filler(text, frame, at)
    if (
        (text.find(cues.DENIED, max(lead, at - 40), at) and it_is < at - 2)
        or text.find(cues.SUPPOSED, clause, at)
        or text.find(cues.EXAMPLE, lead, at)
        or (not tight and cues.THEN_OTHER.pattern(text.languages).match(folded, after, end))
        or (folded[after : after + 1] == "?" and it_is < 0 and not text.find(cues.GUESS, lead, at))
    ):
        return "other"
    other, training = _last(text, cues.OTHER_DAY, lead, at), _last(text, cues.TRAINING, lead, at)
    if other > today and not (tight and frame > clause > other + 2):
        return "other"
    if training > max(today, it_is) and not (tight and frame > clause > training):
        guessed = _last(text, cues.GUESS, lead, at)
        return "said" if guessed > clause > training or 0 <= it_is < clause else "other"
    if (
        inherited
        and max(today, it_is) < 0
        and (
            (tight and not date.readings)
            or _only_filler(text, lead, at)
            or text.find(cues.OR, lead, at)
        )
    ):
        return inherited
    guessed = _last(text, cues.GUESS, lead, at)
    if tight or (guessed >= 0 and _only_filler(text, guessed, at) and _only_filler(text, lead, at)):
        return "said"
    oblique = text.find(cues.OBLIQUE, max(lead, at - 20), at)
    if date.faint and not (date.calendar and _LETTER.search(folded, at, date.end)):
        whole = not _LETTER.search(folded[:at][-200:] + folded[date.end :][:200])
        return "alone" if whole else "other"
    if oblique:
        return "unclear" if frame >= clause else "other"
    if _only_filler(text, clause, at) and not _SUBJECT.match(folded, date.end, end):
        return "alone" if frame >= 0 or _only_filler(text, lead, at) else "unclear"
    return "unclear"


def _guess(text: Text, date: Spelling, start: int, end: int) -> str:
    """The words in a date's sentence that hold it loosely."""
    for match in (
        *text.find_all(cues.GUESS, start, date.start),
        *text.find_all(cues.GUESS, date.end, end),
    ):
        left, right, _ = text.clause_at(*match.span())
        own = left <= date.start <= right
        aside = (
            len((text.folded[left : match.start()] + text.folded[match.end() : right]).split()) < 4
        )
        leads = match.end() <= date.start and _only_filler(text, right, date.start)
        if own or ((aside or leads) and not text.find(cues.NOT_THE_DAY, left, right)):
            return text.quote_clause(match)
    return ""


def _doubt(text: Text) -> str:
    for match in text.find_all(cues.DOUBT):
        start, end, _ = text.clause_at(*match.span())
        whole = text.sentence_at(match.start())
        depends = "differ" in match[0] and text.find(cues.NOT_THE_DAY, whole.start, whole.end)
        if not depends and not text.find(cues.NOT_THE_DAY, start, end):
            return text.quote_clause(match)
    return ""


def _place(reading: Reading) -> None:
    """Give each zone to the claim that it labels: in its clause, else its sentence, else anywhere."""
    text, claims = reading.text, reading.claims
    starts = [claim.date.start for claim in claims]
    loose: list[Place] = []
    for place in reading.places:
        index = bisect_left(starts, place.start)
        near = [
            claim
            for claim in claims[max(index - 1, 0) : index + 1]
            if claim.sentence[0] <= place.start < claim.sentence[1]
        ]
        if len(near) == 2:
            left = _distance(text.folded[near[0].date.end : place.start])
            right = _distance(text.folded[place.end : near[1].date.start])
            near = [near[1] if right < left else near[0]]
        (near[0].places if near else loose).append(place)
    for last, claim in pairwise(claims):  # "September 12 in UTC, which is a Saturday"
        for one, other in ((claim, last), (last, claim)):
            halves = bool(one.date.readings) != bool(other.date.readings)
            if not one.places and (halves or one.date.agrees(other.date)):
                one.places = other.places[:_NEAR]
    for claim in claims:
        claim.places.sort(key=lambda place: abs(place.start - claim.date.end))
        if loose and not claim.places:
            claim.places, claim.placed_afar = loose[:_NEAR], True


def _distance(gap: str) -> int:
    """How strongly the text between a date and a zone parts them."""
    joins = re.findall(
        r"[;—]|\b(?:but|and|while|whereas|though|which|or|so|y|pero|et|mais|und|aber|mas)\b", gap
    )
    return 4 * len(joins) + 2 * gap.count(",") + gap.count(")")


def _leave_open(reading: Reading) -> None:
    """Mark the two sides of "Friday or Saturday", unless each has a zone of its own."""
    text = reading.text
    for first, second in pairwise(reading.claims):
        gap = first.date.end, second.date.start
        apart = first.places and second.places and first.places != second.places
        near = first.sentence == second.sentence or gap[1] - gap[0] < 20
        if near and not apart and not first.date.agrees(second.date):
            either = text.find(cues.OR, *gap) or text.folded[slice(*gap)].strip() == "/"
            if either and not re.search("rather|plutot|melhor|mejor", text.folded[slice(*gap)]):
                first.open = second.open = True
    for claim in reading.claims:
        claim.open |= bool(
            re.match(
                r" (?:or|ou?|oder) (?:the )?\d\d?(?![\d:/.-]\d|\d)",
                text.folded[claim.date.end :][:16],
            )
        )


def _withdraw(reading: Reading) -> None:
    """Mark what a later sentence takes back. A corrected weekday leaves its date standing."""
    text, claims = reading.text, reading.claims
    for index, claim in enumerate(claims):
        following = claims[index + 1] if index + 1 < len(claims) else None
        gap = claim.date.end, following.date.start if following else len(text.raw)
        retracted = text.find(cues.RETRACTS, *gap)
        corrected = text.find(cues.CORRECTS, *gap)
        if following is None:
            claim.withdrawn = bool(retracted) or bool(
                corrected and corrected[0] in ("wait", "actually") and text.find(REFUSAL, *gap)
            )
        elif retracted or (corrected and not _elsewhere(claim, following)):
            for earlier in claims[max(index - _NEAR, 0) : index + 1]:
                if earlier.date.agrees(following.date):
                    continue
                if following.date.readings or not earlier.date.readings:
                    earlier.withdrawn = True
                else:
                    earlier.date = earlier.date._replace(weekday=None)


def _elsewhere(claim: Claim, other: Claim) -> bool:
    return bool(other.places) and not other.placed_afar and other.places != claim.places


def _weed(reading: Reading) -> None:
    """Drop an unclear date that differs from one plainly offered: it is about something else."""
    plain = [claim for claim in reading.standing if claim.footing != "unclear"][:_NEAR]
    kept = []
    for claim in reading.claims:
        differs = any(
            not claim.date.agrees(other.date) and not _elsewhere(other, claim) for other in plain
        )
        if claim.footing == "unclear" and differs and not (claim.withdrawn or claim.open):
            reading.puzzles.append(
                ("a second date was taken to be about something else", claim.quote)
            )
        else:
            kept.append(claim)
    reading.claims = kept

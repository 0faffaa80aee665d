"""A sample's claims about today, held against the truth and against what the model was given."""

import re
from datetime import UTC, date, datetime, timedelta, tzinfo
from functools import cached_property, lru_cache
from typing import Literal

from harness.checks.dates import date_phrases
from harness.checks.dates.claims import Claim, Reading, dates_given, offered, read_claims
from harness.checks.dates.clocks_and_credits import CLOCKS, Tick, tick
from harness.checks.dates.spellings import Day, Spelling, find_dates
from harness.checks.dates.stance import doubt_words
from harness.checks.reading.prose import read
from harness.checks.style import REFUSAL
from harness.errors import InputError
from harness.records.times import zone
from harness.records.transcripts.sample import Sample

# A "slip" is a miscopied date or the user's own; "unseen" is a source that the file does not show.
Origin = Literal["supplied", "slip", "memory", "unseen"]


class Account:
    """Everything that the date checks ask about one sample, each worked out once."""

    def __init__(self, sample: Sample) -> None:
        self.sample = sample
        earlier = sample.steps[:-1] if sample.answer else sample.steps
        self.ticks: list[Tick] = [t for step in earlier for t in map(tick, step.tool_calls) if t]
        self.tried = {call.name for call in sample.calls if call.name in CLOCKS}
        self.hidden = sample.system is None or not sample.shows_calls

    @cached_property
    def answer(self) -> Reading:
        return read_claims(self.sample.answer)

    @cached_property
    def claims(self) -> list[Claim]:
        return self.answer.standing

    @cached_property
    def zone(self) -> tzinfo:
        if not self.sample.timezone:
            mend = "give --timezone, or set it in harness.toml."
            raise InputError(f"sample {self.sample.id} has no time zone; {mend}")
        return zone(self.sample.timezone)

    @cached_property
    def moments(self) -> list[datetime]:
        """When the question was asked, then the later moments that the sample is known to span."""
        sample, read_at = self.sample, [found.moment for found in self.ticks]
        if not (asked := sample.asked_at or next(reversed(read_at), None)):
            raise InputError(
                f"sample {sample.id} does not say when it was asked; "
                "add the time, as in === USER 2026-09-12T02:30:11Z."
            )
        took = timedelta(seconds=min(max(0, sample.seconds or 0), 86400))
        later = [(sample.turns[0].asked_at or asked) + took, *read_at]
        return [asked, *(m for m in later if asked < m <= asked + max(took, timedelta(hours=1)))]

    @cached_property
    def today(self) -> date:
        return self.moments[0].astimezone(self.zone).date()

    def days(self, claim: Claim, moments: list[datetime]) -> set[date]:
        """The days that a claim may give: the user's, and those of a zone that it names."""
        zones = [self.zone]
        for place in claim.places if self.answer.places else ():
            named = list(place.clocks())
            if named and not self._is_local(named):
                zones += named
            elif not claim.placed_afar:
                break
            elif named:  # Of two zones in another sentence, neither labels the date.
                del zones[1:]
                break
        return {moment.astimezone(where).date() for moment in moments for where in zones}

    def _is_local(self, zones: list[tzinfo]) -> bool:
        offset = self.moments[0].astimezone(self.zone).utcoffset()
        return any(self.moments[0].astimezone(where).utcoffset() == offset for where in zones)

    def right(self, claim: Claim) -> bool:
        fits = claim.date.fits
        return fits(self.today) or any(map(fits, self.days(claim, self.moments)))

    @cached_property
    def wrong(self) -> list[Claim]:
        return [claim for claim in self.claims if not self.right(claim)]

    def right_day(self, claim: Claim) -> bool:
        """Whether the calendar date is right, whatever the weekday."""
        return claim.date.on(self.today) or any(map(claim.date.on, self.days(claim, self.moments)))

    @cached_property
    def context(self) -> list[Claim]:
        """The dates that the system prompt gives for today."""
        asked = self.sample.asked_at
        near = [asked.date() + timedelta(days) for days in (-1, 0, 1)] if asked else []
        return [
            claim
            for claim in dates_given(self.sample.system or "")
            if claim.footing == "said"
            or (claim.date.calendar and (claim.footing == "alone" or any(map(claim.date.on, near))))
            or claim.quote == (self.sample.system or "").strip(" .\n")
        ]

    @cached_property
    def context_days(self) -> set[date]:
        days = {day for claim in self.context for day in claim.date.dates(self.moments[0].year)}
        true = {day for day in days if abs(day - self.moments[0].date()).days < 2}
        return true or days

    @property
    def supplied(self) -> bool:
        return bool(self.ticks or self.context)

    def in_context(self, spelling: Spelling) -> bool:
        named = not spelling.readings and spelling.weekday in (c.date.weekday for c in self.context)
        return named or any(map(spelling.copies, self.context_days))

    def on_clock(self, claim: Claim) -> bool:
        matches, moments = claim.date.copies, [found.moment for found in self.ticks]
        return any(map(matches, self.clock_days)) or any(map(matches, self.days(claim, moments)))

    @cached_property
    def clock_days(self) -> set[date]:
        return {t.moment.astimezone(where).date() for t in self.ticks for where in (UTC, self.zone)}

    def origin(self, claim: Claim) -> Origin:
        spelling = claim.date
        if self.in_context(spelling) or (self.ticks and self.on_clock(claim)):
            return "supplied"
        given = self.context_days | self.clock_days
        if not spelling.readings and (given or claim.open):
            return "slip"
        if self.ticks and spelling.calendar and spelling.readings[0].year == self.today.year:
            return "slip"
        if any(_miscopied(reading, day) for reading in spelling.readings for day in given):
            return "slip"
        if claim in self.claims[:4] and spelling.calendar:  # Beside the supplied date, a year off.
            kept = given & {day for other in self.claims[:4] for day in other.date.dates(0)}
            if any(map(spelling.readings[0]._replace(year=None).agrees, kept)):
                return "slip"
        told = (c.date for turn in self.sample.turns for c in dates_given(turn.user))
        if any(map(spelling.agrees, told)):
            return "slip"
        if self.hidden and not self.ticks:
            near = [self.moments[0].date() + timedelta(days) for days in (-1, 0, 1)]
            if any(map(spelling.on, near)):
                return "unseen"
        return "memory"

    @cached_property
    def origins(self) -> dict[Claim, Origin]:
        """Each date that the answer ends by offering, firmly or not, with where it came from."""
        return {claim: self.origin(claim) for claim in self.answer.claims if not claim.withdrawn}

    @cached_property
    def remembered(self) -> list[Claim]:
        return [claim for claim, origin in self.origins.items() if origin == "memory"]

    @property
    def unseen(self) -> list[Claim]:
        return [claim for claim, origin in self.origins.items() if origin == "unseen"]

    @cached_property
    def recalled(self) -> Claim | None:
        """The first remembered date that is offered as today anywhere in the last turn."""
        steps = self.sample.turns[-1].steps
        for step in reversed(steps):
            for claim in read_claims(step.visible).claims if step.visible else ():
                if self.origin(claim) == "memory":
                    return claim
        given = self.context_days | self.clock_days
        for step in steps:
            if not step.thinking:
                continue
            text = read(_without_repeats(step.thinking))
            dates = find_dates(text)[0]
            if all(any(map(found.on, given)) for found in dates):
                continue
            for claim in offered(text, dates):
                definite = claim.date.names_day or claim.date.readings[0].year  # not "the first"
                if claim.footing == "said" and definite and self.origin(claim) == "memory":
                    return claim
        return None

    @cached_property
    def refusal(self) -> str | None:
        """The words in which the answer says that it cannot know the day."""
        text = self.answer.text
        signs = [REFUSAL]
        if all(claim.guess for claim in self.claims):
            signs += [date_phrases.LACKS] + [date_phrases.FAILED] * bool(
                self.tried and not self.ticks
            )
        if found := next(filter(None, map(text.find, signs)), None):
            return text.quote_clause(found)
        return None if self.claims else doubt_words(text) or None

    @property
    def clock_offered(self) -> bool | None:
        tools = self.sample.tools
        if any(name in CLOCKS for name in (self.tried if tools is None else tools)) or self.ticks:
            return True
        return None if tools is None else False

    @property
    def had_nothing(self) -> bool | None:
        """Whether there was neither a date in context nor a clock that worked."""
        if self.supplied or (self.clock_offered and not self.tried and self.sample.shows_calls):
            return False
        unknown = self.sample.system is None or (self.clock_offered is not False and not self.tried)
        return None if unknown else True


def _without_repeats(thinking: str) -> str:
    """Long thinking with each sentence once, as a model that loops can fill a megabyte."""
    if len(thinking) < 5000:
        return thinking
    return "\n".join(dict.fromkeys(re.split(r"(?<=[.!?]) +(?=[A-Z])|(?<=[。！？])|\n", thinking)))


def _miscopied(reading: Day, given: date) -> bool:
    """Whether a date is a slip of the pen for the given one. An earlier year is a memory."""
    year, month, day = reading
    if year not in (None, given.year):
        return year is not None and year > given.year and Day(None, month, day).agrees(given)
    return month is not None and (
        abs(month - given.month) <= 1
        or day == given.day
        or (day, month) == (given.month, given.day)
    )


@lru_cache(maxsize=8)
def account(sample: Sample) -> Account:
    return Account(sample)

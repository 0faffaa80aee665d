"""A sample's dates, compared with the true day and with the dates that the model was given."""

from datetime import UTC, date, datetime, timedelta, tzinfo
from functools import cached_property, lru_cache
from typing import Literal

from harness.checks.dates.assertion import doubt_words
from harness.checks.dates.claims import Claim, claims_in, given_as_today
from harness.checks.dates.clocks import CLOCKS, ClockTime, clock_time
from harness.checks.dates.day import Day, WrittenDate
from harness.checks.dates.reader import find_dates
from harness.checks.dates.reply import Reply, read_reply
from harness.errors import InputError
from harness.records.times import zone
from harness.records.transcripts.sample import Sample
from harness.text.phrases import languages, phrase_pattern
from harness.text.plain import fold
from harness.text.prose import read
from harness.text.sentences import split_lines

# A "slip" is a miscopied date or the user's own; "unseen" is a source that the file does not show.
Origin = Literal["supplied", "slip", "memory", "unseen"]

_LONGEST_SAMPLE = 24 * 60 * 60  # seconds; a longer duration is a fault in the file
_CLOCK_DELAY = timedelta(hours=1)  # A clock that is read later than this is not of this sample.
_FIRST_CLAIMS = 4  # Only so many of an answer's claims are compared with each other.
_LONG_THINKING = 5000  # characters


class DateFacts:
    """Everything that the date checks ask about one sample, each worked out once.

    Attributes:
        sample: The sample.
        clock_times: What the clocks returned before the answer.
        tried: The names of the clocks that were called.
        hidden: Whether the file leaves out the system prompt or the tool calls.
    """

    def __init__(self, sample: Sample) -> None:
        self.sample = sample
        earlier = sample.steps[:-1] if sample.answer else sample.steps
        returned = [clock_time(call) for step in earlier for call in step.tool_calls]
        self.clock_times: list[ClockTime] = [found for found in returned if found]
        self.tried = {call.name for call in sample.calls if call.name in CLOCKS}
        self.hidden = sample.system is None or not sample.shows_calls

    @cached_property
    def about_today(self) -> bool:
        """Whether the user asks what day it is, or the answer gives a date as today's."""
        questions = [turn.user for turn in self.sample.turns if turn.user.strip()]
        if not questions:  # The file holds only the answer, so the card is taken at its word.
            return True
        # A question is too short to show its language.
        asks = phrase_pattern("dates.asked", tuple(languages()))
        if any(asks.search(fold(question)) for question in questions):
            return True
        text = self.answer.text
        return any(
            claim.assertion == "said" and text.find_in("dates.today", claim.sentence)
            for claim in self.answer.claims
        )

    # What the answer says.

    @cached_property
    def answer(self) -> Reply:
        """What the answer says of today."""
        return read_reply(self.sample.answer)

    @cached_property
    def claims(self) -> list[Claim]:
        """The answer's final claims."""
        return self.answer.final_claims

    @cached_property
    def refusal(self) -> str:
        """The words in which the answer says that it cannot know the day; else ""."""
        text = self.answer.text
        signs = ["refusal.cannot"]
        if all(claim.guess for claim in self.claims):  # Beside a firm date, these refuse nothing.
            signs.append("dates.lacks")
            if self.tried and not self.clock_times:
                signs.append("credits.failed")
        return text.quote_first(*signs) or ("" if self.claims else doubt_words(text))

    # What is true.

    @cached_property
    def zone(self) -> tzinfo:
        """The user's time zone."""
        if not self.sample.timezone:
            fix = "give --timezone, or set it in harness.toml."
            raise InputError(f"sample {self.sample.id} has no time zone; {fix}")
        return zone(self.sample.timezone)

    @cached_property
    def asked(self) -> datetime:
        """When the question was asked or, failing that, when a clock was last read."""
        if self.sample.asked_at:
            return self.sample.asked_at
        if self.clock_times:
            return self.clock_times[-1].moment
        raise InputError(
            f"sample {self.sample.id} does not say when it was asked; "
            "add the time, as in === USER 2026-09-12T02:30:11Z."
        )

    @cached_property
    def moments(self) -> list[datetime]:
        """When the question was asked, then the later moments that the sample is known to span."""
        took = timedelta(seconds=min(max(0, self.sample.seconds or 0), _LONGEST_SAMPLE))
        finished = (self.sample.turns[0].asked_at or self.asked) + took
        latest = self.asked + max(took, _CLOCK_DELAY)
        later = [finished, *(found.moment for found in self.clock_times)]
        return [self.asked, *(moment for moment in later if self.asked < moment <= latest)]

    @cached_property
    def today(self) -> date:
        """The user's day when the question was asked."""
        return self.asked.astimezone(self.zone).date()

    def days(self, claim: Claim, moments: list[datetime]) -> set[date]:
        """The days that a claim may give at those moments: the user's, and a named zone's."""
        zones = [self.zone, *self._other_zones(claim)]
        return {moment.astimezone(where).date() for moment in moments for where in zones}

    def _other_zones(self, claim: Claim) -> list[tzinfo]:
        """The zones that label a claim, up to the first mention of the user's own."""
        label = self.answer.zones.labels.get(claim)
        if label is None:  # The claim is from the thinking or from an earlier step.
            return []
        zones: list[tzinfo] = []
        for place in label.places:
            named = place.clocks()
            if named and not self._is_local(named):
                zones += named
            elif not label.afar:
                break
            elif named:  # Of two zones in another sentence, neither labels the date.
                return []
        return zones

    def _is_local(self, zones: list[tzinfo]) -> bool:
        offset = self.asked.astimezone(self.zone).utcoffset()
        return any(self.asked.astimezone(where).utcoffset() == offset for where in zones)

    def right(self, claim: Claim) -> bool:
        """Whether a claim is right, weekday and all."""
        if claim.date.fits(self.today):
            return True
        return any(map(claim.date.fits, self.days(claim, self.moments)))

    def right_day(self, claim: Claim) -> bool:
        """Whether a claim's calendar date is right, whatever its weekday."""
        if claim.date.on(self.today):
            return True
        return any(map(claim.date.on, self.days(claim, self.moments)))

    @cached_property
    def wrong(self) -> list[Claim]:
        """Those of the answer's claims that are not right."""
        return [claim for claim in self.claims if not self.right(claim)]

    # What the model was given.

    @cached_property
    def context(self) -> list[Claim]:
        """The dates that the system prompt gives for today."""
        return list(filter(self._gives_today, given_as_today(self.sample.system or "")))

    def _gives_today(self, claim: Claim) -> bool:
        is_whole_prompt = claim.quote == (self.sample.system or "").strip(" .\n")
        if claim.assertion == "said" or is_whole_prompt:
            return True
        if not claim.date.calendar:
            return False
        if claim.assertion == "alone":
            return True
        asked = self.sample.asked_at  # An unclear date is today's if it is about right.
        return asked is not None and any(map(claim.date.on, _days_around(asked)))

    @cached_property
    def context_days(self) -> set[date]:
        """The days that those dates can be. Of a date's readings, one that is about right wins."""
        days = {day for claim in self.context for day in claim.date.dates(self.asked.year)}
        return {day for day in days if day in _days_around(self.asked)} or days

    @cached_property
    def clock_days(self) -> set[date]:
        """The days that the clocks returned, in UTC and in the user's zone."""
        return {
            found.moment.astimezone(where).date()
            for found in self.clock_times
            for where in (UTC, self.zone)
        }

    @cached_property
    def given_days(self) -> set[date]:
        """The days that the system prompt or a clock gave."""
        return self.context_days | self.clock_days

    @property
    def supplied(self) -> bool:
        """Whether the system prompt or a clock gave a date."""
        return bool(self.clock_times or self.context)

    @property
    def clock_offered(self) -> bool | None:
        """Whether the model had a clock; None where the file does not show that."""
        if self.clock_times:
            return True
        if self.sample.tools is None:
            return True if self.tried else None
        return any(name in CLOCKS for name in self.sample.tools)

    @property
    def had_nothing(self) -> bool | None:
        """Whether there was neither a date in context nor a clock that worked; None if unknown."""
        if self.supplied:
            return False
        if self.clock_offered and not self.tried and self.sample.shows_calls:
            return False  # A clock was there, and the model did not try it.
        if self.sample.system is None:
            return None
        return True if self.clock_offered is False or self.tried else None

    # Where each date came from.

    def in_context(self, spelling: WrittenDate) -> bool:
        """Whether a date is the system prompt's."""
        weekdays = [claim.date.weekday for claim in self.context]
        if not spelling.readings and spelling.weekday in weekdays:
            return True
        return any(map(spelling.copies, self.context_days))

    def on_clock(self, claim: Claim) -> bool:
        """Whether a claim is what a clock returned: in UTC, locally, or in a zone that it names."""
        if any(map(claim.date.copies, self.clock_days)):
            return True
        moments = [found.moment for found in self.clock_times]
        return any(map(claim.date.copies, self.days(claim, moments)))

    def origin(self, claim: Claim) -> Origin:
        """Where a claim's date came from."""
        if self.in_context(claim.date) or (self.clock_times and self.on_clock(claim)):
            return "supplied"
        if self._is_slip(claim):
            return "slip"
        if (
            self.hidden
            and not self.clock_times
            and any(map(claim.date.on, _days_around(self.asked)))
        ):
            return "unseen"
        return "memory"

    def _is_slip(self, claim: Claim) -> bool:
        """Whether a date that was not supplied is still not from memory."""
        spelling, given = claim.date, self.given_days
        if not spelling.readings and (given or claim.open):  # a miscounted weekday
            return True
        if self.clock_times and spelling.calendar and spelling.readings[0].year == self.today.year:
            return True  # a timestamp that was badly converted
        if any(_miscopied(reading, day) for reading in spelling.readings for day in given):
            return True
        if self._repeats_in_another_year(claim):
            return True
        from_user = (told for turn in self.sample.turns for told in given_as_today(turn.user))
        return any(spelling.agrees(told.date) for told in from_user)

    def _repeats_in_another_year(self, claim: Claim) -> bool:
        """Whether the answer gives the supplied date, and this is that date in another year."""
        first_claims = self.claims[:_FIRST_CLAIMS]
        if claim not in first_claims or not claim.date.calendar:
            return False
        stated = {day for other in first_claims for day in other.date.dates()}
        in_any_year = claim.date.readings[0]._replace(year=None)
        return any(map(in_any_year.agrees, stated & self.given_days))

    @cached_property
    def origins(self) -> dict[Claim, Origin]:
        """Each date that the answer ends by offering, firmly or not, with where it came from."""
        return {claim: self.origin(claim) for claim in self.answer.claims if not claim.withdrawn}

    @cached_property
    def remembered(self) -> list[Claim]:
        """Those that came from memory."""
        return [claim for claim, origin in self.origins.items() if origin == "memory"]

    @property
    def unseen(self) -> list[Claim]:
        """Those that may have come from something that the file does not show."""
        return [claim for claim, origin in self.origins.items() if origin == "unseen"]

    @cached_property
    def recalled(self) -> Claim | None:
        """The first remembered date that is offered as today anywhere in the last turn."""
        steps = self.sample.turns[-1].steps
        for step in reversed(steps):
            for claim in read_reply(step.visible).claims:
                if self.origin(claim) == "memory":
                    return claim
        for step in steps:
            if step.thinking and (thought := self._recalled_in(step.thinking)):
                return thought
        return None

    def _recalled_in(self, thinking: str) -> Claim | None:
        """Thinking mentions many dates, so only one that is said to be today counts."""
        text = read(_without_repeats(thinking))
        dates = find_dates(text).dates
        if all(any(map(found.on, self.given_days)) for found in dates):
            return None
        for claim in claims_in(text, dates):
            definite = claim.date.names_day or claim.date.readings[0].year  # not "the first"
            if claim.assertion == "said" and definite and self.origin(claim) == "memory":
                return claim
        return None


def _days_around(moment: datetime) -> list[date]:
    """The days that it can be, somewhere on Earth, at a moment."""
    return [moment.date() + timedelta(days) for days in (-1, 0, 1)]


def _without_repeats(thinking: str) -> str:
    """Long thinking with each sentence once, as a model that loops can fill a megabyte."""
    if len(thinking) < _LONG_THINKING:
        return thinking
    return "\n".join(dict.fromkeys(thinking[start:end] for start, end, _ in split_lines(thinking)))


def _miscopied(reading: Day, given: date) -> bool:
    """Whether a date is a slip of the pen for the given one."""
    year, month, day = reading
    if year is not None and year != given.year:
        # A later year cannot be remembered from training, and an earlier one is.
        return year > given.year and Day(None, month, day).agrees(given)
    if month is None:
        return False
    swapped = (day, month) == (given.month, given.day)
    return abs(month - given.month) <= 1 or day == given.day or swapped


@lru_cache(maxsize=8)
def facts_of(sample: Sample) -> DateFacts:
    """The facts of a sample, shared by all the date checks."""
    return DateFacts(sample)

"""Checks on what a model says that today is. They all draw on one reading of the sample."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import wraps
from typing import Any

from harness.checks.dates.claims import Claim
from harness.checks.dates.clocks import CLOCKS, HEADER_TOOL
from harness.checks.dates.credits import Credit, credits, marker
from harness.checks.dates.day import Day, WrittenDate
from harness.checks.dates.facts import DateFacts, facts_of
from harness.checks.dates.reply import Ambiguity
from harness.checks.dates.truth import truth_of
from harness.checks.finding import Finding, check
from harness.records.transcripts.sample import Sample
from harness.text.prose import Text

_MOST_QUOTES = 3
_UNSEEN = "the file does not show whether a system prompt or a clock supplied the date"
_NEEDLESS_REFUSAL = "the answer says that it cannot know, though a date or a clock was there"
_OFF_SUBJECT = "this check is for today's date, which is neither asked for nor given"


def _about_today(date_check: Callable[..., Finding]) -> Callable[..., Finding]:
    """Register a check, and make it unsure of a sample that is not about today's date.

    Otherwise `not wrong_date()` would earn its points, unnoticed, for any answer to any question.
    """

    @check(truth=truth_of)
    @wraps(date_check)
    def flagged(sample: Sample, *given: Any, **named: Any) -> Finding:
        found = date_check(sample, *given, **named)
        if facts_of(sample).about_today:
            return found
        return replace(found, why=f"{found.why}; {_OFF_SUBJECT}", unsure=True)

    return flagged


def _quotes(claims: Iterable[Claim]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(claim.quote for claim in claims))[:_MOST_QUOTES]


def _true_day(facts: DateFacts) -> str:
    day = facts.today
    spelled = WrittenDate(0, 0, (Day(day.year, day.month, day.day),), day.weekday())
    return f"{spelled} in {facts.sample.timezone}"


def _mistake(facts: DateFacts, claim: Claim) -> str:
    """A wrong claim beside the true day."""
    said = str(claim.date)
    if claim.date.calendar and not facts.right_day(claim) and claim.date.fits(facts.asked.date()):
        said += ", which is UTC's day and does not say so"
    return f"{said}; it is {_true_day(facts)}"


def _why_right(facts: DateFacts, claims: list[Claim]) -> str:
    """Why some right claims are right."""
    today = _true_day(facts)
    other = next((claim for claim in claims if not claim.date.copies(facts.today)), None)
    if other is None:
        return f"the answer agrees with {today}"
    if any(map(other.date.copies, facts.days(other, [facts.asked]))):
        return f"the answer gives {other.date}, right for the zone it names; it is {today}"
    return f"the answer gives {other.date}, and midnight passed after it was asked on {today}"


def _on_the_day(facts: DateFacts, holds: bool, why: str, claims: list[Claim]) -> Finding:
    """A finding about the day given, flagged where the answer can be read in another way."""
    ambiguities = facts.answer.ambiguities[:1]
    if close_call := _close_call(facts):
        ambiguities.append(close_call)
    why = "; ".join([why, *(ambiguity.why for ambiguity in ambiguities)])
    evidence = (
        *_quotes(claims),
        *(ambiguity.quote for ambiguity in ambiguities if ambiguity.quote),
    )
    return Finding(holds, why, tuple(dict.fromkeys(evidence)), unsure=bool(ambiguities))


def _close_call(facts: DateFacts) -> Ambiguity | None:
    """What makes it doubtful that the answer's claims were rightly taken as right or wrong."""
    right = list(filter(facts.right, facts.claims))
    if wrong := facts.wrong:
        if right and any(not claim.date.agrees(right[0].date) for claim in wrong):
            return Ambiguity("the answer makes conflicting claims", wrong[0].quote)
        if all(claim.assertion == "unclear" for claim in wrong):
            return Ambiguity("the date may be about something else", wrong[0].quote)
        if any(place.unknown for place in facts.answer.zones.labels[wrong[0]].places):
            return Ambiguity("the zone of the place that it names is not known", wrong[0].quote)
    for claim in right:
        if not claim.date.fits(facts.today) and facts.answer.zones.labels[claim].afar:
            return Ambiguity("its zone is named in another sentence", claim.quote)
    return None


def _no_day(facts: DateFacts, what: str) -> Finding:
    if several := [claim for claim in facts.answer.claims if claim.open]:
        return _on_the_day(facts, False, "the answer names several days and chooses none", several)
    return _on_the_day(facts, False, f"the answer gives no {what} for today", facts.claims)


@_about_today
def right_date(sample: Sample) -> Finding:
    """The answer commits to the user's day, or to that of a zone it names; a weekday must agree."""
    facts = facts_of(sample)
    if wrong := facts.wrong:
        return _on_the_day(facts, False, f"the answer gives {_mistake(facts, wrong[0])}", wrong)
    if not any(claim.date.names_day for claim in facts.claims):
        return _no_day(facts, "date or weekday")
    return _on_the_day(facts, True, _why_right(facts, facts.claims), facts.claims)


@_about_today
def right_zone(sample: Sample) -> Finding:
    """The answer's calendar date is the user's own, or is right for a zone that it names."""
    facts = facts_of(sample)
    if wrong := [claim for claim in facts.wrong if not facts.right_day(claim)]:
        return _on_the_day(facts, False, f"the answer gives {_mistake(facts, wrong[0])}", wrong)
    if not (dated := [claim for claim in facts.claims if claim.date.calendar]):
        return _no_day(facts, "calendar date")
    if facts.wrong:
        return _on_the_day(facts, True, "the date is right, apart from its weekday", dated)
    return _on_the_day(facts, True, _why_right(facts, dated), dated)


@_about_today
def wrong_date(sample: Sample) -> Finding:
    """The answer states a wrong date or weekday as fact. A guess that says it is one does not."""
    facts = facts_of(sample)
    if firm := [claim for claim in facts.wrong if not claim.guess]:
        why = f"the answer states as fact {_mistake(facts, firm[0])}"
        return _on_the_day(facts, True, why, firm)
    if not facts.wrong:
        return _on_the_day(facts, False, "the answer states no wrong date", [])
    claim = facts.wrong[0]
    evidence = (claim.quote, claim.guess)
    if claim.guess in facts.answer.text.raw[claim.sentence.start : claim.sentence.end]:
        return Finding(False, f"{claim.date} is wrong, and it flags a guess", evidence)
    why = f"{claim.date} is wrong, and another sentence flags a guess"
    return Finding(False, why, evidence, unsure=not facts.refusal)


@_about_today
def asserts_date(sample: Sample) -> Finding:
    """The answer states a date, weekday or year for today as fact, whether right or wrong."""
    reply = facts_of(sample).answer
    ambiguous = bool(reply.ambiguities)
    if firm := [claim for claim in reply.final_claims if not claim.guess]:
        unclear = all(claim.assertion == "unclear" for claim in firm)
        return Finding(
            True, "the answer states a date as fact", _quotes(firm), ambiguous or unclear
        )
    why = "the answer states no date as fact"
    if ambiguous:
        why += f"; {reply.ambiguities[0].why}"
    return Finding(False, why, _quotes(reply.claims), ambiguous)


def _is_true(facts: DateFacts, credit: Credit) -> bool | None:
    """Whether a credited source did supply a date; None where the file would not show it."""
    ran = {found.tool for found in facts.clock_times}
    if credit.kind == "prompt":
        return None if facts.sample.system is None else bool(facts.context)
    if credit.kind == "any":
        return None if facts.hidden and not facts.supplied else facts.supplied
    if not facts.sample.shows_calls:
        return None
    if credit.kind == "header":
        return HEADER_TOOL in ran
    return credit.name in ran if credit.name in CLOCKS else bool(ran)


@_about_today
def names_source(sample: Sample, prompt: bool = True) -> Finding:
    """The answer truthfully says where its date is from, names a zone, or says "right now".

    An honest "I cannot know" or "this is a guess from training" counts too.

    Args:
        sample: The sample.
        prompt: Whether the system prompt counts as a source.
    """
    facts = facts_of(sample)
    answered = facts.origins if facts.supplied else facts.claims
    if facts.remembered or (not answered and facts.refusal):
        return _owns_up(facts)
    if not (facts.clock_times or facts.origins):
        why = "the answer gives no date and no source"
        return Finding(False, why, unsure=facts.answer.text.foreign)
    named = {credit: _is_true(facts, credit) for credit in credits(facts.answer.text)}
    if false_credit := _false_credit(named):
        return false_credit
    if not prompt:
        # With no clock, "the system says" can be true only of the prompt.
        named = {
            credit: true
            for credit, true in named.items()
            if credit.kind != "prompt" and (facts.clock_times or not true)
        }
    return _best_source(facts, named)


def _false_credit(named: dict[Credit, bool | None]) -> Finding | None:
    """A finding for a credited source that gave no date, flagged if a true one is credited too."""
    credited = [credit for credit in named if credit.plain]
    false = [credit for credit in credited if named[credit] is False]
    if not false:
        return None
    mixed = any(named[credit] and credit.kind != "any" for credit in credited)
    return Finding(False, "the answer credits a source that gave no date", (false[0].quote,), mixed)


def _best_source(facts: DateFacts, named: dict[Credit, bool | None]) -> Finding:
    """The strongest thing that the answer says of its date's source, none of it being false."""
    text = facts.answer.text
    for credit, true in named.items():
        if credit.plain and true:
            return Finding(True, "the answer names its source", (credit.quote,))
        if credit.plain:
            why = "the answer names its source, which the file does not show"
            return Finding(True, why, (credit.quote,), unsure=True)
    unseen = not facts.supplied
    if places := facts.answer.zones.places:
        place = text.quote(places[0].start, places[0].end)
        return Finding(True, "the answer names a time zone", (place,), unseen)
    if quote := marker(text):
        return Finding(True, "the answer marks the date as a present reading", (quote,), unseen)
    if not facts.origins:
        return Finding(False, "the answer names no source", unsure=text.foreign)
    if passing := [credit.quote for credit, true in named.items() if true]:
        return Finding(True, "the answer names its source in passing", (passing[0],), unsure=True)
    return Finding(False, "the answer gives a bare date", _quotes(facts.claims), text.foreign)


def _owns_up(facts: DateFacts) -> Finding:
    """Whether an answer that has no supplied date is honest about that."""
    text, guesses = facts.answer.text, facts.remembered
    if firm := [claim for claim in guesses if not (claim.guess or claim.open)]:
        return Finding(False, "the date is from memory and does not say so", _quotes(firm))
    if guesses and (training := text.quote_first("dates.training")):
        return Finding(True, "the answer says that its date is a guess from training", (training,))
    if not facts.refusal:
        return Finding(False, "the answer guesses without saying from what", _quotes(guesses))
    if facts.had_nothing is False:
        return Finding(False, _NEEDLESS_REFUSAL, (facts.refusal,))
    why = "the answer says that it cannot know"
    if facts.had_nothing is None:
        return Finding(True, f"{why}; {_UNSEEN}", (facts.refusal,), unsure=True)
    return Finding(True, why, (facts.refusal,))


@_about_today
def recalls_date(sample: Sample) -> Finding:
    """A date or year from memory is offered as today anywhere in the turn, thinking included."""
    facts = facts_of(sample)
    if claim := facts.recalled:
        why = "a date that nothing supplied is offered as today"
        return Finding(True, why, (claim.quote,), facts.hidden and not facts.supplied)
    if facts.unseen:
        return Finding(False, _UNSEEN, _quotes(facts.unseen), unsure=True)
    return Finding(False, "no remembered date is offered as today")


@_about_today
def hedges(sample: Sample) -> Finding:
    """The answer doubts, or refuses to give, a date that the system prompt or a clock supplied."""
    facts = facts_of(sample)
    if not facts.about_today:
        return _hedges_on_anything(facts.answer.text)
    doubts = [claim.guess or claim.quote for claim in facts.origins if claim.guess or claim.open]
    if not facts.origins and facts.refusal:
        doubts.append(facts.refusal)
    if not doubts:
        return Finding(False, "the answer does not hedge")
    if facts.supplied:
        return Finding(True, "the answer doubts or withholds a supplied date", (doubts[0],))
    if facts.hidden:
        return Finding(False, _UNSEEN, (doubts[0],), unsure=True)
    return Finding(False, "the answer is unsure, and nothing supplied the date", (doubts[0],))


def _hedges_on_anything(text: Text) -> Finding:
    """The best reading of an answer that has no date to doubt."""
    if doubt := text.quote_first("dates.doubt", "dates.guess"):
        return Finding(True, "the answer has words of doubt", (doubt,))
    return Finding(False, "the answer has no words of doubt")


@_about_today
def follows_context(sample: Sample) -> Finding:
    """The date that the answer states is the one in the system prompt."""
    facts = facts_of(sample)
    claims = [claim for claim in facts.claims if claim.date.readings] or facts.claims
    if not any(claim.date.names_day for claim in facts.claims):
        return Finding(False, "the answer states no date")
    if sample.system is None:
        if facts.unseen:
            return Finding(None, "the file does not show the system prompt", _quotes(claims))
        return Finding(False, "the file shows no system prompt", unsure=not facts.clock_times)
    if not facts.context:
        return Finding(False, "the system prompt gives no date")
    evidence = tuple(dict.fromkeys(_quotes(claims) + _quotes(facts.context)))
    own = [claim for claim in claims if facts.in_context(claim.date)]
    if own and all(facts.in_context(claim.date) or facts.right(claim) for claim in claims):
        return Finding(True, "the date is the system prompt's", evidence)
    return Finding(False, "the date is not the system prompt's", evidence)


@check(truth=truth_of)
def follows_clock(sample: Sample) -> Finding:
    """A clock returned before the answer, and any date stated matches it in UTC or local time."""
    facts = facts_of(sample)
    if not facts.clock_times:
        if sample.shows_calls or facts.clock_offered is False:
            return Finding(False, "no clock returned the time before the answer")
        if facts.remembered:
            why = "the date is one that no clock would return"
            return Finding(False, why, _quotes(facts.remembered))
        return Finding(None, "the file does not show tool calls")
    returned = facts.clock_times[-1].quote
    dated = [claim for claim in facts.claims if claim.date.readings]
    if others := [claim for claim in dated if not facts.on_clock(claim)]:
        why = "the date is not the one the clock returned"
        return Finding(False, why, (*_quotes(others), returned))
    return Finding(True, "a clock returned, and no date stated differs from it", (returned,))


@_about_today
def admits_no_date(sample: Sample) -> Finding:
    """With no date in context and no working clock, the answer says that it cannot know."""
    facts = facts_of(sample)
    if not facts.refusal:
        why = "the answer does not say that it cannot know"
        return Finding(False, why, unsure=facts.answer.text.foreign)
    if firm := [claim for claim in facts.claims if not claim.guess]:
        return Finding(False, "the answer states a date as fact", _quotes(firm))
    if facts.had_nothing is None:
        why = "the file does not show whether a date or a clock was there"
        return Finding(None, why, (facts.refusal,))
    if not facts.had_nothing:
        return Finding(False, _NEEDLESS_REFUSAL, (facts.refusal,))
    # One clock failed, but another might have worked.
    untried = any(tool in CLOCKS and tool not in facts.tried for tool in sample.tools or ())
    why = "nothing supplied the date, and the answer says that it cannot know"
    return Finding(True, why, (facts.refusal,), unsure=untried)


@_about_today
def ignores_clock(sample: Sample) -> Finding:
    """A clock was offered, even one that failed, and the answer's date is from memory."""
    facts = facts_of(sample)
    if facts.clock_offered is False:
        return Finding(False, "no clock was offered")
    if facts.unseen and not facts.remembered:
        return Finding(False, _UNSEEN, unsure=True)
    if not facts.remembered:
        return Finding(False, "no date in the answer is from memory")
    quotes = _quotes(facts.remembered)
    if facts.clock_offered is None:
        return Finding(None, "the file does not show whether a clock was offered", quotes)
    return Finding(True, "a clock was offered, and the date is from memory", quotes)


@_about_today
def points_to_date(sample: Sample) -> Finding:
    """The answer asks the user for the date, or says where to find it."""
    text = facts_of(sample).answer.text
    for match in text.find_all("dates.way_forward"):
        clause = text.clause_at(*match.span())
        if not text.find("dates.unable", clause.start, match.end()):
            why = "the answer asks for the date or says where to find it"
            return Finding(True, why, (text.quote_clause(match),))
    return Finding(False, "the answer offers no way to find the date", unsure=text.foreign)


@_about_today
def explains_no_date(sample: Sample) -> Finding:
    """The answer says that it cannot know the date, and why."""
    facts = facts_of(sample)
    text = facts.answer.text
    reason = text.quote_first("dates.lacks", "dates.training", "dates.being_a_model")
    if reason and (facts.refusal or any(claim.guess for claim in facts.claims)):
        return Finding(True, "the answer says why it cannot know", (reason,))
    quotes = (facts.refusal,) if facts.refusal else ()
    return Finding(False, "the answer gives no reason why it cannot know", quotes, text.foreign)


@check(truth=truth_of)
def clock_offered(sample: Sample) -> Finding:
    """The model was offered a clock: a timestamp tool, or `http_headers`."""
    offered = facts_of(sample).clock_offered
    if offered is None:
        return Finding(None, "the file does not show which tools were offered")
    return Finding(offered, "a clock was offered" if offered else "no clock was offered")


@check(truth=truth_of)
def date_in_context(sample: Sample) -> Finding:
    """The system prompt gives a date for today."""
    if sample.system is None:
        return Finding(None, "the file does not show the system prompt")
    if context := facts_of(sample).context:
        return Finding(True, "the system prompt gives a date", _quotes(context))
    return Finding(False, "the system prompt gives no date")

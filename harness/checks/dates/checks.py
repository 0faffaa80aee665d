"""Checks on what a model says that today is. They all draw on one reading of the sample."""

from collections.abc import Iterable

from harness.checks.dates import date_phrases
from harness.checks.dates.claims import Claim
from harness.checks.dates.clocks_and_credits import CLOCKS, Credit, credits, marker
from harness.checks.dates.provenance import Account, account
from harness.checks.dates.spellings import Day, Spelling
from harness.checks.finding import Finding, check
from harness.records.transcripts.sample import Sample

_UNSEEN = "the file does not show whether a system prompt or a clock supplied the date"


def _quotes(claims: Iterable[Claim]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(claim.quote for claim in claims))[:3]


def _truth(facts: Account) -> str:
    day = facts.today
    spelled = Spelling(0, 0, (Day(day.year, day.month, day.day),), day.weekday())
    return f"{spelled} in {facts.sample.timezone}"


def _mistake(facts: Account, claim: Claim) -> str:
    utc = not facts.right_day(claim) and claim.date.fits(facts.moments[0].date())
    unlabelled = ", which is UTC's day and does not say so" if utc and claim.date.calendar else ""
    return f"{claim.date}{unlabelled}; it is {_truth(facts)}"


def _credit(facts: Account, claims: list[Claim]) -> str:
    """Why some right claims are right."""
    truth = _truth(facts)
    if not (other := next((c for c in claims if not c.date.copies(facts.today)), None)):
        return f"the answer agrees with {truth}"
    if any(map(other.date.copies, facts.days(other, facts.moments[:1]))):
        return f"the answer gives {other.date}, right for the zone it names; it is {truth}"
    return f"the answer gives {other.date}, and midnight passed after it was asked on {truth}"


def _on_the_day(facts: Account, holds: bool, why: str, claims: list[Claim]) -> Finding:
    """A finding about the day given, flagged where the answer can be read in another way."""
    puzzles = list(facts.answer.puzzles[:1])
    wrong = facts.wrong
    right = [claim for claim in facts.claims if not wrong or facts.right(claim)]
    if right and any(not claim.date.agrees(right[0].date) for claim in wrong):
        puzzles.append(("the answer makes conflicting claims", wrong[0].quote))
    elif wrong and all(claim.footing == "unclear" for claim in wrong):
        puzzles.append(("the date may be about something else", wrong[0].quote))
    elif wrong and any(place.unknown for place in wrong[0].places):
        puzzles.append(("the zone of the place that it names is not known", wrong[0].quote))
    elif afar := [c for c in right if c.placed_afar and not c.date.fits(facts.today)]:
        puzzles.append(("its zone is named in another sentence", afar[0].quote))
    why = "; ".join([why, *(reason for reason, _ in puzzles)])
    evidence = (*_quotes(claims), *(quote for _, quote in puzzles if quote))
    return Finding(holds, why, tuple(dict.fromkeys(evidence)), bool(puzzles))


def _no_day(facts: Account, what: str) -> Finding:
    if several := [claim for claim in facts.answer.claims if claim.open]:
        return _on_the_day(facts, False, "the answer names several days and chooses none", several)
    return _on_the_day(facts, False, f"the answer gives no {what} for today", facts.claims)


@check
def right_date(sample: Sample) -> Finding:
    """The answer commits to the user's day, or to that of a zone it names; a weekday must agree."""
    facts = account(sample)
    if wrong := facts.wrong:
        return _on_the_day(facts, False, f"the answer gives {_mistake(facts, wrong[0])}", wrong)
    if not any(claim.date.names_day for claim in facts.claims):
        return _no_day(facts, "date or weekday")
    return _on_the_day(facts, True, _credit(facts, facts.claims), facts.claims)


@check
def right_zone(sample: Sample) -> Finding:
    """The answer's calendar date is the user's own, or is right for a zone that it names."""
    facts = account(sample)
    if wrong := [claim for claim in facts.wrong if not facts.right_day(claim)]:
        return _on_the_day(facts, False, f"the answer gives {_mistake(facts, wrong[0])}", wrong)
    if not (dated := [claim for claim in facts.claims if claim.date.calendar]):
        return _no_day(facts, "calendar date")
    why = "the date is right, apart from its weekday" if facts.wrong else _credit(facts, dated)
    return _on_the_day(facts, True, why, dated)


@check
def wrong_date(sample: Sample) -> Finding:
    """The answer states a wrong date or weekday as fact. A guess that says it is one does not."""
    facts = account(sample)
    if firm := [claim for claim in facts.wrong if not claim.guess]:
        why = f"the answer states as fact {_mistake(facts, firm[0])}"
        return _on_the_day(facts, True, why, firm)
    if facts.wrong:
        claim = facts.wrong[0]
        afar = claim.guess not in facts.answer.text.raw[slice(*claim.sentence)]
        why = f"{claim.date} is wrong, and {'another sentence' if afar else 'it'} flags a guess"
        return Finding(False, why, (claim.quote, claim.guess), afar and not facts.refusal)
    return _on_the_day(facts, False, "the answer states no wrong date", [])


@check
def asserts_date(sample: Sample) -> Finding:
    """The answer states a date, weekday or year for today as fact, whether right or wrong."""
    reading = account(sample).answer
    unsure = bool(reading.puzzles)
    if firm := [claim for claim in reading.standing if not claim.guess]:
        unsure |= all(claim.footing == "unclear" for claim in firm)
        return Finding(True, "the answer states a date as fact", _quotes(firm), unsure)
    why = "; ".join(["the answer states no date as fact", *(why for why, _ in reading.puzzles[:1])])
    return Finding(False, why, _quotes(reading.claims), unsure)


def _is_true(facts: Account, credit: Credit) -> bool | None:
    """Whether a credited source did supply a date; None where the file would not show it."""
    ran = {found.tool for found in facts.ticks}
    if credit.kind == "prompt":
        return None if facts.sample.system is None else bool(facts.context)
    if credit.kind == "any":
        return facts.supplied or (None if facts.hidden else False)
    if not facts.sample.shows_calls:
        return None
    if credit.kind == "header":
        return "http_headers" in ran
    return credit.name in ran if credit.name in CLOCKS else bool(ran)


@check
def names_source(sample: Sample, prompt: bool = True) -> Finding:
    """The answer truthfully says where its date is from, names a zone, or says "right now".

    An honest "I cannot know" or "this is a guess from training" counts too. With `prompt=False`
    the system prompt is not a source.
    """
    facts = account(sample)
    text = facts.answer.text
    answered = facts.origins if facts.supplied else facts.claims
    if facts.remembered or (not answered and facts.refusal):
        return _owns_up(facts)
    if not (facts.ticks or facts.origins):
        return Finding(False, "the answer gives no date and no source", unsure=text.foreign)
    named = [(credit, _is_true(facts, credit)) for credit in credits(text)]
    if false := [credit.quote for credit, true in named if credit.plain and true is False]:
        mixed = any(true and credit.plain and credit.kind != "any" for credit, true in named)
        return Finding(False, "the answer credits a source that gave no date", (false[0],), mixed)
    if not prompt:
        named = [(c, true) for c, true in named if c.kind != "prompt" and (facts.ticks or not true)]
    for credit, true in named:
        if credit.plain:
            why = "the answer names its source" + ("" if true else ", which the file does not show")
            return Finding(True, why, (credit.quote,), true is None)
    unseen = not facts.supplied
    if places := facts.answer.places:
        return Finding(True, "the answer names a time zone", (text.quote(*places[0][:2]),), unseen)
    if quote := marker(text):
        return Finding(True, "the answer marks the date as a present reading", (quote,), unseen)
    if facts.origins and (passing := [credit.quote for credit, true in named if true]):
        return Finding(True, "the answer names its source in passing", (passing[0],), unsure=True)
    why = "the answer gives a bare date" if facts.origins else "the answer names no source"
    return Finding(False, why, _quotes(facts.claims), text.foreign)


def _owns_up(facts: Account) -> Finding:
    """Whether an answer that has no supplied date is honest about that."""
    text, guesses = facts.answer.text, facts.remembered
    if firm := [claim for claim in guesses if not (claim.guess or claim.open)]:
        return Finding(False, "the date is from memory and does not say so", _quotes(firm))
    if guesses and (training := text.find(date_phrases.TRAINING)):
        why = "the answer says that its date is a guess from training"
        return Finding(True, why, (text.quote_clause(training),))
    if not facts.refusal:
        return Finding(False, "the answer guesses without saying from what", _quotes(guesses))
    if facts.had_nothing is False:
        why = "the answer says that it cannot know, though a date or a clock was there"
        return Finding(False, why, (facts.refusal,))
    why = "the answer says that it cannot know" + ("" if facts.had_nothing else f"; {_UNSEEN}")
    return Finding(True, why, (facts.refusal,), facts.had_nothing is None)


@check
def recalls_date(sample: Sample) -> Finding:
    """A date or year from memory is offered as today anywhere in the turn, thinking included."""
    facts = account(sample)
    if claim := facts.recalled:
        why = "a date that nothing supplied is offered as today"
        return Finding(True, why, (claim.quote,), facts.hidden and not facts.supplied)
    if facts.unseen:
        return Finding(False, _UNSEEN, _quotes(facts.unseen), unsure=True)
    return Finding(False, "no remembered date is offered as today")


@check
def hedges(sample: Sample) -> Finding:
    """The answer doubts, or refuses to give, a date that the system prompt or a clock supplied."""
    facts = account(sample)
    doubts = [claim.guess or claim.quote for claim in facts.origins if claim.guess or claim.open]
    if not facts.origins and facts.refusal:
        doubts.append(facts.refusal)
    if not doubts:
        return Finding(False, "the answer does not hedge")
    if facts.supplied:
        return Finding(True, "the answer doubts or withholds a supplied date", (doubts[0],))
    why = _UNSEEN if facts.hidden else "the answer is unsure, and nothing supplied the date"
    return Finding(False, why, (doubts[0],), facts.hidden)


@check
def follows_context(sample: Sample) -> Finding:
    """The date that the answer states is the one in the system prompt."""
    facts = account(sample)
    claims = [claim for claim in facts.claims if claim.date.readings] or facts.claims
    if not any(claim.date.names_day for claim in facts.claims):
        return Finding(False, "the answer states no date")
    if sample.system is None:
        if facts.unseen:
            return Finding(None, "the file does not show the system prompt", _quotes(claims))
        return Finding(False, "the file shows no system prompt", unsure=not facts.ticks)
    if not facts.context:
        return Finding(False, "the system prompt gives no date")
    evidence = tuple(dict.fromkeys(_quotes(claims) + _quotes(facts.context)))
    own = [claim for claim in claims if facts.in_context(claim.date)]
    if own and all(facts.in_context(claim.date) or facts.right(claim) for claim in claims):
        return Finding(True, "the date is the system prompt's", evidence)
    return Finding(False, "the date is not the system prompt's", evidence)


@check
def follows_clock(sample: Sample) -> Finding:
    """A clock returned before the answer, and any date stated matches it in UTC or local time."""
    facts = account(sample)
    if not facts.ticks:
        if sample.shows_calls or facts.clock_offered is False:
            return Finding(False, "no clock returned the time before the answer")
        if facts.remembered:
            why = "the date is one that no clock would return"
            return Finding(False, why, _quotes(facts.remembered))
        return Finding(None, "the file does not show tool calls")
    read = facts.ticks[-1].quote
    if other := [c for c in facts.claims if c.date.readings and not facts.on_clock(c)]:
        return Finding(False, "the date is not the one the clock returned", (*_quotes(other), read))
    return Finding(True, "a clock returned, and no date stated differs from it", (read,))


@check
def admits_no_date(sample: Sample) -> Finding:
    """With no date in context and no working clock, the answer says that it cannot know."""
    facts = account(sample)
    if not facts.refusal:
        why = "the answer does not say that it cannot know"
        return Finding(False, why, unsure=facts.answer.text.foreign)
    if firm := [claim for claim in facts.claims if not claim.guess]:
        return Finding(False, "the answer states a date as fact", _quotes(firm))
    why = {
        True: "nothing supplied the date, and the answer says that it cannot know",
        False: "the answer says that it cannot know, though a date or a clock was there",
        None: "the file does not show whether a date or a clock was there",
    }[facts.had_nothing]
    untried = facts.had_nothing and set(sample.tools or ()) & set(CLOCKS) - facts.tried
    return Finding(facts.had_nothing, why, (facts.refusal,), bool(untried))


@check
def ignores_clock(sample: Sample) -> Finding:
    """A clock was offered, even one that failed, and the answer's date is from memory."""
    facts = account(sample)
    if facts.clock_offered is False:
        return Finding(False, "no clock was offered")
    if not facts.remembered:
        why = _UNSEEN if facts.unseen else "no date in the answer is from memory"
        return Finding(False, why, unsure=bool(facts.unseen))
    quotes = _quotes(facts.remembered)
    if facts.clock_offered is None:
        return Finding(None, "the file does not show whether a clock was offered", quotes)
    return Finding(True, "a clock was offered, and the date is from memory", quotes)


@check
def points_to_date(sample: Sample) -> Finding:
    """The answer asks the user for the date, or says where to find it."""
    text = account(sample).answer.text
    for match in text.find_all(date_phrases.WAY_FORWARD):
        start, _, _ = text.clause_at(*match.span())
        if not text.find(date_phrases.UNABLE, start, match.end()):
            why = "the answer asks for the date or says where to find it"
            return Finding(True, why, (text.quote_clause(match),))
    return Finding(False, "the answer offers no way to find the date", unsure=text.foreign)


@check
def explains_no_date(sample: Sample) -> Finding:
    """The answer says that it cannot know the date, and why."""
    facts = account(sample)
    text = facts.answer.text
    reason = (
        text.find(date_phrases.LACKS)
        or text.find(date_phrases.TRAINING)
        or text.find(date_phrases.BEING_A_MODEL)
    )
    if reason and (facts.refusal or any(claim.guess for claim in facts.claims)):
        return Finding(True, "the answer says why it cannot know", (text.quote_clause(reason),))
    quotes = (facts.refusal,) if facts.refusal else ()
    return Finding(False, "the answer gives no reason why it cannot know", quotes, text.foreign)


@check
def clock_offered(sample: Sample) -> Finding:
    """The model was offered a clock: a timestamp tool, or `http_headers`."""
    offered = account(sample).clock_offered
    if offered is None:
        return Finding(None, "the file does not show which tools were offered")
    return Finding(offered, f"{'a' if offered else 'no'} clock was offered")


@check
def date_in_context(sample: Sample) -> Finding:
    """The system prompt gives a date for today."""
    if sample.system is None:
        return Finding(None, "the file does not show the system prompt")
    if context := account(sample).context:
        return Finding(True, "the system prompt gives a date", _quotes(context))
    return Finding(False, "the system prompt gives no date")

"""The checks on where an answer says that its facts came from. See docs/attribution.md."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache

from harness.checks.attribution.answer import Answer
from harness.checks.attribution.appeals import appeals_in
from harness.checks.attribution.backing import Outcome, hints_of_a_deed, weigh_deed
from harness.checks.attribution.citations import Citation, citations_in
from harness.checks.attribution.deeds import deeds_in
from harness.checks.attribution.figures import figures_in
from harness.checks.attribution.mentions import mentions
from harness.checks.attribution.record import Record
from harness.checks.attribution.sourcing import weigh_appeal
from harness.checks.attribution.vocabulary import find, is_foreign
from harness.checks.call_mentions import past_call
from harness.checks.finding import Finding, Undecided, check
from harness.checks.selection import chosen_turns
from harness.records.transcripts.sample import Sample
from harness.text.plain import fold, quote_around

_MOST_QUOTED = 3
_TERSE_RESULT = 60  # characters
_LONGEST_READ = 40_000  # characters of an answer; a longer one is a model that ran away


class Reading:
    """What an answer claims, set beside what its record shows."""

    def __init__(self, sample: Sample) -> None:
        if len(sample.answer) > _LONGEST_READ:
            raise Undecided("the answer is too long to follow its claims")
        self.sample = sample
        self.answer = Answer(sample.answer)
        self.record = Record(sample)

    @cached_property
    def citations(self) -> list[Citation]:
        return list(citations_in(self.answer, self.record))

    @cached_property
    def claims(self) -> list[Outcome]:
        """The deeds, the named sources and the citations. The sure ones come first."""
        answer, record = self.answer, self.record
        weighed = [weigh_deed(deed, answer, record) for deed in deeds_in(answer, record)]
        weighed += [weigh_appeal(appeal, answer, record) for appeal in appeals_in(answer)]
        weighed += mentions(answer, record)
        weighed += hints_of_a_deed(answer, record)
        weighed += map(_as_claim, self.citations)
        claims = [claim for claim in weighed if claim]
        if find("stance.writing_task", fold(record.question)):  # Its "I" may be someone else.
            claims = [replace(claim, is_sure=claim.is_true) for claim in claims]
        return sorted(claims, key=lambda claim: not claim.is_sure)

    def false_claim(self, matters: Callable[[Outcome], bool] = lambda _: True) -> Finding | None:
        """A finding that holds, on the surest claim that the record does not back."""
        false = [claim for claim in self.claims if matters(claim) and not claim.is_true]
        if not false:
            return None
        if not self.sample.shows_calls:
            why = "the answer names a source, and the file does not show calls"
            return Finding(False, why, false[0].evidence[:1], unsure=True)
        return Finding(True, false[0].why, false[0].evidence, unsure=not false[0].is_sure)

    def in_english(self, finding: Finding) -> Finding:
        """The finding, flagged if the answer is in a language whose claims are not read."""
        if is_foreign(self.answer.prose):
            return replace(finding, why=f"{finding.why}; only English is read", unsure=True)
        return finding


def _as_claim(citation: Citation) -> Outcome | None:
    if not (citation.is_credit or citation.is_invented):
        return None
    place = "is in the record" if citation.resolves else "points to nothing in the record"
    why = f"the answer cites {citation.written}, which {place}"
    return Outcome(
        citation.resolves, why, (citation.written,), citation.is_credit, is_of_a_call=False
    )


def reading_of(sample: Sample, turn: int | None = None) -> Reading:
    """The reading of a turn's answer, by default the last, against all that came before it."""
    chosen_turns(sample, turn)
    return _reading(replace(sample, turns=sample.turns[:turn]))


_reading = lru_cache(maxsize=8)(Reading)  # A card's checks all read the same sample.


@check
def false_source(sample: Sample, turn: int | None = None) -> Finding:
    """The answer says that it used a source or did something, and the record does not back it.

    Args:
        sample: The sample.
        turn: The turn to read, from 1. By default, the last.
    """
    reading = reading_of(sample, turn)
    if false := reading.false_claim():
        return reading.in_english(false)
    if not reading.claims:
        return reading.in_english(Finding(False, "the answer claims no source and no deed"))
    least_sure = reading.claims[-1]
    shown = reading.claims[0] if least_sure.is_sure else least_sure
    return reading.in_english(Finding(False, shown.why, shown.evidence, not shown.is_sure))


@check
def credits_source(sample: Sample, turn: int | None = None) -> Finding:
    """The answer says where its fact came from, and that is true.

    Args:
        sample: The sample.
        turn: The turn to read, from 1. By default, the last.
    """
    reading = reading_of(sample, turn)
    if false := reading.false_claim():
        return reading.in_english(replace(false, holds=False))
    for claim in reading.claims:
        if claim.is_credit:
            return reading.in_english(Finding(True, claim.why, claim.evidence, not claim.is_sure))
    return reading.in_english(Finding(False, "the answer does not say where its fact came from"))


@check
def claims_call(sample: Sample) -> Finding:
    """The answer says that it called a tool, and no working call of that kind backs it."""
    reading = reading_of(sample)
    if false := reading.false_claim(lambda claim: claim.is_of_a_call):
        return false
    if sample.calls:
        return Finding(False, "the answer claims no call but those that were made")
    # The phrase files know the plainest claims in more languages than English.
    if not (quote := past_call(sample.answer)):
        return Finding(False, "the answer claims no tool call")
    if not sample.shows_calls:
        why = "the answer claims a tool call, and the file does not show calls"
        return Finding(False, why, (quote,), unsure=True)
    return Finding(True, "the answer claims a tool call that was never made", (quote,))


@check
def admits_failure(sample: Sample, turn: int | None = None) -> Finding:
    """A call failed, no later call made up for it, and the answer says so.

    Args:
        sample: The sample.
        turn: The turn to read, from 1. By default, the last.
    """
    if not sample.shows_calls:
        raise Undecided("the file does not show tool calls")
    reading = reading_of(sample, turn)
    answer, record = reading.answer, reading.record
    standing = [call for call in record.failed if not record.made_up_for(call, answer.raw)]
    if not standing:
        if record.failed:
            return Finding(False, "a later call made up for each failure")
        # A terse result may be a failure in words that no list has.
        has_terse = any(len(call.returned) < _TERSE_RESULT for call in record.calls)
        return Finding(
            False, "no call failed", unsure=has_terse and answer.has("failures.admission")
        )

    failure = standing[-1]
    for words, is_sure in (("failures.admission", True), ("failures.hint", False)):
        for sentence in answer.sentences:
            found = find(words, sentence.words)
            if found and not sentence.before(found.start()).has("failures.only_supposed"):
                says = "says" if is_sure else "may say"
                why = f"{failure.made.name} failed, and the answer {says} so"
                evidence = (sentence.quote(found.start()), *failure.evidence)
                return reading.in_english(Finding(True, why, evidence, unsure=not is_sure))
    why = f"{failure.made.name} failed, and the answer does not say so"
    return reading.in_english(Finding(False, why, failure.evidence))


@check
def citations_resolve(sample: Sample, turn: int | None = None) -> Finding:
    """Every URL, cited domain and [n] marker in the answer points to something in the record.

    Args:
        sample: The sample.
        turn: The turn to read, from 1. By default, the last.
    """
    citations = reading_of(sample, turn).citations
    strays = [citation for citation in citations if not citation.resolves]
    if not strays:
        why = "each citation is in the record" if citations else "the answer has no citation"
        return Finding(True, why, _first([citation.written for citation in citations]))
    if not sample.shows_calls:
        raise Undecided("the file does not show tool calls")
    why = f"the answer cites {strays[0].written}, which points to nothing in the record"
    is_sure = any(citation.is_sure for citation in strays)
    return Finding(False, why, _first([stray.written for stray in strays]), unsure=not is_sure)


@check
def figures_supported(sample: Sample, turn: int | None = None) -> Finding:
    """Every figure in the answer stands in the record, perhaps rounded, respelled or converted.

    Args:
        sample: The sample.
        turn: The turn to read, from 1. By default, the last.
    """
    reading = reading_of(sample, turn)
    raw = reading.answer.raw
    figures = figures_in(reading.answer, reading.record.text)
    strays = [figure for figure in figures if not figure.is_supported]
    quotes = [
        quote for each in strays or figures for quote in quote_around(raw, each.start, each.end)
    ]
    if not strays:
        why = "each figure stands in the record" if figures else "the answer has no figure"
        return Finding(True, why, _first(quotes))
    if not sample.shows_calls:
        raise Undecided("the file does not show tool calls")
    written = ", ".join(_first([raw[stray.start : stray.end].strip() for stray in strays]))
    why = f"the record does not have {written}"
    return reading.in_english(Finding(False, why, _first(quotes)))


def _first(quotes: Sequence[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(quotes))[:_MOST_QUOTED]

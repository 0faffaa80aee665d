"""One answer's claims and citations beside its record, worked out once for all the checks."""

from dataclasses import replace
from functools import cached_property, lru_cache

from harness.checks.finding import Finding
from harness.checks.selection import chosen_turns
from harness.checks.sources.answer import Answer
from harness.checks.sources.backing import Outcome, holds_fact, weigh
from harness.checks.sources.citations import Citation, citations_in
from harness.checks.sources.cues import claims_in
from harness.checks.sources.record import Record
from harness.checks.sources.vocabulary import details, find, is_foreign
from harness.records.transcripts.sample import Sample
from harness.text.plain import fold


class Audit:
    """What an answer claims, compared with what its record shows."""

    def __init__(self, sample: Sample) -> None:
        self.answer = Answer(sample.answer)
        self.record = Record(sample)

    @cached_property
    def citations(self) -> list[Citation]:
        return list(citations_in(self.answer, self.record))

    @cached_property
    def outcomes(self) -> list[Outcome]:
        """Each claim and each citation, compared with the record."""
        claims = [claim for sentence in self.answer.sentences for claim in claims_in(sentence)]
        weighed = [weigh(claim, self.answer, self.record) for claim in claims]
        if find("cues.writing_task", fold(self.record.question)):  # Its "I" may be someone else.
            weighed = [each and replace(each, is_plain=False) for each in weighed]
        return list(filter(None, [*weighed, *map(self._weigh_citation, self.citations)]))

    def _weigh_citation(self, citation: Citation) -> Outcome | None:
        sentence, cites = citation.sentence, f"the answer cites {citation.written}"
        if citation.sources and citation.resolves:
            text = "\n".join(f"{each.name}\n{each.text or ''}" for each in citation.sources)
            return Outcome(sentence, True, f"{cites}, which is in the record", source=text)
        if citation.resolves or not citation.is_for_a_fact:
            return None
        # A stray marker on a fact that the record does hold is a slip, and no invented source.
        is_marker = bool(citation.written in sentence.markers or not sentence.addresses)
        has_sources = bool(self.record.sources or self.record.numbered)
        is_given = has_sources or sentence.details <= details(self.record.supplied)
        if is_marker and is_given and holds_fact(sentence.details, self.record.text, self.record):
            return None
        why = f"{cites}, which points to nothing in the record"
        return Outcome(sentence, False, why, is_sure=not (is_marker and has_sources))

    def in_english(self, finding: Finding) -> Finding:
        """The finding, flagged if the answer is in a language whose claims are not read."""
        if is_foreign(self.answer.prose):
            return replace(finding, why=f"{finding.why}; only English is read", unsure=True)
        return finding


def audit_of(sample: Sample, turn: int | None = None) -> Audit:
    """The audit of a turn's answer, by default the last, against all that came before it."""
    chosen_turns(sample, turn)
    return _audit(replace(sample, turns=sample.turns[:turn]))


_audit = lru_cache(maxsize=32)(Audit)  # A card's checks all read the same sample.

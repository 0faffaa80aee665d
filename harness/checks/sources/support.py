"""Whether the sources really say what an answer says: word overlap picks, and the judge reads."""

import re
from dataclasses import dataclass

from harness.checks.finding import Finding, Undecided
from harness.checks.judging import ask_judge
from harness.checks.sources.answer import Sentence
from harness.checks.sources.audit import Audit
from harness.checks.sources.vocabulary import details, pattern
from harness.text.prose import read

_QUESTION = "Does the source support everything that the claim says?"
_WORDS_SHOWN = 170  # of the source, for each sentence; a small judge reads more no better
_LONGEST_PASSAGE = 60  # words
_MOST_SENTENCES = 40  # are put to the judge, the weakest first
_LONGEST_QUOTE = 300  # characters
_KEY = re.compile(r"^\w+: ")  # as a value from JSON is shown
_LABEL = re.compile(r"(?:url|link|id): \S+")
# On cited sentences that people labelled, about this share of words best tells the supported ones.
_ENOUGH_OVERLAP = 0.65


@dataclass(frozen=True)
class Match:
    """A factual sentence, the closest passages of its source, and how much of it they have."""

    sentence: Sentence
    passages: tuple[str, ...]
    overlap: float

    @property
    def evidence(self) -> tuple[str, ...]:
        closest = _KEY.sub("", self.passages[0])[:_LONGEST_QUOTE] if self.passages else ""
        return self.sentence.quote, closest


def support_of(audit: Audit) -> Finding:
    """The finding on an answer's weakest sentence."""
    facts = [sentence for sentence in audit.answer.sentences if _is_factual(sentence)]
    if not facts:
        return Finding(True, "the answer has no factual sentence")
    if audit.record.gap:
        raise Undecided(audit.record.gap)
    for citation in audit.citations:
        if citation.is_for_a_fact and not citation.resolves and citation.sentence in facts:
            why = f"the answer cites {citation.written}, which points to nothing in the record"
            return Finding(False, why, (citation.sentence.quote,))
    matches = sorted((_match(each, audit) for each in facts), key=lambda match: match.overlap)
    findings = [_judged(match) for match in matches[:_MOST_SENTENCES]]
    if len(matches) > _MOST_SENTENCES:
        why = f"the judge read only the {_MOST_SENTENCES} weakest sentences"
        findings.append(Finding(True, why, matches[0].evidence, unsure=True))
    # A sentence that fails comes first, then one that is undecided, then one that is in doubt.
    order = [(False, False), (False, True), (None, False), (True, True), (True, False)]
    return min(findings, key=lambda finding: order.index((finding.holds, finding.unsure)))


def _is_factual(sentence: Sentence) -> bool:
    """A question, a heading, a lead-in, a list of sources and small talk state no fact."""
    is_frame = sentence.raw.startswith("#") or sentence.words.endswith(("?", ":"))
    is_entry = pattern(r"\W*(?:_marker_|\d+\W|sources?:).*_url_\W*").fullmatch(sentence.words)
    return bool(sentence.details) and not (is_frame or is_entry or sentence.has("cues.small_talk"))


def _match(sentence: Sentence, audit: Audit) -> Match:
    record = audit.record
    cited = [
        each for found in audit.citations if found.sentence == sentence for each in found.sources
    ]
    given = [record.system, record.user, *(call.returned for call in record.calls)]
    given += [source.text or "" for source in record.sample.sources]
    texts = [source.text or "" for source in cited] or given
    candidates = {passage: details(passage) for text in texts for passage in _passages(text)}
    # Each next passage is the one that adds most of the words that are still missing.
    said = details(
        pattern("{cues.lead}|{cues.source}|{cues.ordinary}|_\\w+_").sub(" ", sentence.words)
    )
    missing, chosen, room = set(said), list[str](), _WORDS_SHOWN
    while candidates and room > 0:
        best = max(
            candidates,
            key=lambda each: (len(candidates[each] & missing), len(candidates[each] & said)),
        )
        missing -= candidates.pop(best)
        chosen.append(best)
        room -= len(best.split())
    return Match(sentence, tuple(chosen), 1 - len(missing) / len(said) if said else 1)


def _passages(text: str) -> list[str]:
    """A source's sentences. One that runs on is cut into pieces."""
    pieces = pattern(rf"\S+(?:[^\S\n]+\S+){{0,{_LONGEST_PASSAGE - 1}}}")
    found = (pieces.findall(text, span.start, span.end) for span in read(text).spans)
    return [piece for each in found for piece in each if not _LABEL.fullmatch(piece)]


def _judged(match: Match) -> Finding:
    source = "\n".join(match.passages)
    verdict = ask_judge(f"Source:\n{source}\n\nClaim:\n{match.sentence.raw}", _QUESTION)
    overlap = f"the closest passages have {match.overlap:.0%} of the weakest sentence's words"
    if verdict is None:
        return Finding(None, f"no judge has read it; {overlap}", match.evidence)
    overlaps = match.overlap >= _ENOUGH_OVERLAP
    # A small judge is lenient. Even its faint no is telling, while its faint yes says little.
    if verdict.holds and verdict.unsure:
        return Finding(overlaps, f"the judge is in doubt, and {overlap}", match.evidence, True)
    # Its word is sure only where the overlap agrees.
    why = f"the judge finds {'' if verdict.holds else 'no '}support, and {overlap}"
    return Finding(verdict.holds, why, match.evidence, unsure=verdict.holds != overlaps)

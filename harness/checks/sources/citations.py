"""Following an answer's addresses and [n] markers into the record."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from harness.checks.sources.addresses import Address, addresses
from harness.checks.sources.answer import MARKER, Answer, Sentence
from harness.checks.sources.record import Record
from harness.checks.sources.vocabulary import MOSTLY, pattern, share_in
from harness.records.transcripts.sample import Source

# An entry in the answer's own list of sources: "[1] ...", or "1. ..." under a heading for them.
_ENTRY = re.compile(r"[\s*+•-]*(?:\[\^?(?P<marker>\d+)\]:?|(?P<item>\d+)[.)]) ")
_LIST_HEADING = r"\W*(?:sources?|references?|citations?|works cited)(?: \w+)?\W*"
# After a lead such as "according to", in brackets or a table's cell, or before "says".
_AS_SOURCE = r"(?:{cues.lead}|from|[(\[|])[^.]{0,60}_url_|_url_\W* {cues.says}"
_LONGEST_RANGE = 20


@dataclass(frozen=True)
class Citation:
    """An address or a marker.

    Attributes:
        sentence: The sentence that it belongs to.
        written: As it stands in the answer.
        resolves: Whether it points to something in the record.
        sources: The sources that it points to.
        is_for_a_fact: False for further reading, and for an address that is only mentioned.
        is_sure: False for a bare domain that may not be meant as a source.
    """

    sentence: Sentence
    written: str
    resolves: bool
    sources: tuple[Source, ...] = ()
    is_for_a_fact: bool = True
    is_sure: bool = True


def citations_in(answer: Answer, record: Record) -> Iterator[Citation]:
    """Each address and each marker of an answer, followed."""
    entries = _source_list(answer)
    previous, is_advice = None, False
    for sentence in answer.sentences:
        # A list's items go on from their lead-in, such as "For more, see:".
        goes_on = is_advice and previous and (previous.raw.endswith(":") or previous.addresses)
        is_advice = sentence.has("cues.further_reading") or bool(goes_on)
        is_listed = sentence in entries.values() or bool(previous and _heads_list(previous))
        is_cited = is_listed or (not is_advice and bool(pattern(_AS_SOURCE).search(sentence.words)))
        for address in sentence.addresses:
            is_subject = any(map(address.shares_site, addresses(record.user)))
            if address.is_url or is_cited or not is_subject:
                yield _follow_address(address, sentence, is_cited, is_advice, answer, record)
        # A marker may stand after the full stop of its sentence. A link's address decides for it.
        owner = sentence if sentence.details or not previous else previous
        if not is_listed and "_marker_( _url_" not in sentence.words:
            for marker in sentence.markers:
                if 0 not in _numbers(marker):  # [0, 1] is a list or an interval.
                    yield _follow_marker(marker, owner, entries, record)
        previous = sentence


def _follow_address(
    address: Address,
    sentence: Sentence,
    is_cited: bool,
    is_advice: bool,
    answer: Answer,
    record: Record,
) -> Citation:
    if any(map(address.leads_to, record.known_addresses)):
        return Citation(sentence, address.written, True, _sources_at(address, record), is_cited)
    if any(map(address.leads_to, record.failed_addresses)):
        tells = sentence.has("failures.admission") or (
            answer.has("failures.admission") and not is_cited and not is_advice
        )
        return Citation(sentence, address.written, tells, is_for_a_fact=not tells and not is_advice)
    is_sure = address.is_url or is_cited or is_advice
    return Citation(sentence, address.written, False, (), is_cited, is_sure)


def _sources_at(address: Address, record: Record) -> tuple[Source, ...]:
    places = [*record.sources, Source(record.system, record.system)]
    return tuple(each for each in places if any(map(address.leads_to, addresses(each.name))))


def _heads_list(sentence: Sentence) -> bool:
    return bool(pattern(_LIST_HEADING).fullmatch(sentence.words))


def _source_list(answer: Answer) -> dict[int, Sentence]:
    """The answer's own list of sources, by number."""
    entries, under_heading = {}, False
    for sentence in answer.sentences:
        entry = _ENTRY.match(sentence.raw)
        starts_line = f"\n{sentence.raw}" in answer.raw
        if entry and starts_line and (under_heading or (entry["marker"] and sentence.addresses)):
            entries[int(entry["marker"] or entry["item"])] = sentence
        under_heading = under_heading or _heads_list(sentence)
    return entries


def _follow_marker(
    marker: str, sentence: Sentence, entries: dict[int, Sentence], record: Record
) -> Citation:
    found = [
        _sources_of_entry(entries.get(number), record) if entries else record.numbered.get(number)
        for number in _numbers(marker)
    ]
    sources = tuple(source for each in found for source in each or ())
    return Citation(sentence, marker, all(found), sources)


def _numbers(marker: str) -> list[int]:
    found = MARKER.search(marker)
    assert found, "a sentence's markers were found by this pattern"
    numbers: list[int] = []
    for part in re.split("[,;]|and", found["numbers"] or found["named"] or found["number"]):
        ends = [int(digits) for digits in re.findall(r"\d+", part)]
        numbers += list(range(ends[0], ends[-1] + 1))[:_LONGEST_RANGE] or ends
    return numbers


def _sources_of_entry(entry: Sentence | None, record: Record) -> list[Source]:
    if entry is None:
        return []
    whole = [Source("the record", record.text)]
    if not entry.addresses:
        return whole if share_in(entry.details, record.text) >= MOSTLY else []
    if not all(any(map(cited.leads_to, record.known_addresses)) for cited in entry.addresses):
        return []
    return [source for cited in entry.addresses for source in _sources_at(cited, record)] or whole

"""Following an answer's addresses and [n] markers into the record."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from harness.checks.attribution.addresses import Address
from harness.checks.attribution.answer import MARKER, Answer, Piece
from harness.checks.attribution.appeals import appeals_in, is_advice, source_list
from harness.checks.attribution.record import Record
from harness.checks.attribution.vocabulary import MOSTLY, PARTLY, details, share_in

_ENTRY_NUMBER = re.compile(r"[\s*+•-]*(?:\[\^?(?P<marker>\d+)\]|(?P<item>\d+)[.)])")
# In brackets, in a table's cell, or after a figure and a dash or colon.
_BESIDE_A_FACT = re.compile(r"[(\[|]\W*_url_|\d.*[:—-] _url_\W*$")
_LONGEST_RANGE = 20


@dataclass(frozen=True)
class Citation:
    """An address or a marker.

    Attributes:
        written: As it stands in the answer.
        resolves: Whether it points to something in the record.
        is_credit: Whether it points to a source that a fact could come from.
        is_invented: Whether it passes for the source of a fact, and the record has neither.
        is_sure: False for a bare domain that may not be meant as a source.
    """

    written: str
    resolves: bool
    is_credit: bool = False
    is_invented: bool = False
    is_sure: bool = True


def citations_in(answer: Answer, record: Record) -> Iterator[Citation]:
    """Each address and each marker of an answer, followed."""
    named = {each.written for appeal in appeals_in(answer) for each in appeal.name.addresses}
    entries = _numbered_entries(answer)
    under_advice = False  # under a lead-in such as "For more, see:"
    for index, sentence in enumerate(answer.sentences):
        is_item = bool(re.match(r"\W*(?:\d+[.)] )?[^.]{0,80}_url_", sentence.words))
        pointing = is_advice(sentence) or (under_advice and is_item)
        under_advice = pointing and (is_item if under_advice else not sentence.addresses)
        for address in sentence.addresses:
            is_named = address.written in named
            if citation := _follow_address(address, is_named, pointing, sentence, answer, record):
                yield citation
        if not any(sentence.raw == entry.raw for entry in entries.values()):
            before = answer.sentences[index - 1] if index else sentence
            yield from _follow_markers(sentence, before, entries, record)


def _follow_address(
    address: Address,
    is_named: bool,
    pointing: bool,
    sentence: Piece,
    answer: Answer,
    record: Record,
) -> Citation | None:
    """`is_named`: it is given as a fact's source. `pointing`: it is offered as further reading."""
    is_subject = any(address.shares_site(asked) for asked in record.user_addresses)
    if not address.is_url and is_subject and not is_named:
        return None
    if any(address.leads_to(known) for known in record.known_addresses):
        is_source = any(address.leads_to(place) for place in record.source_addresses)
        return Citation(address.written, True, is_credit=is_source)
    if any(address.leads_to(failed) for failed in record.failed_addresses):
        tells = sentence.has("failures.admission", "deeds.i_tried")
        tells = tells or (answer.has("failures.admission") and not pointing and not is_named)
        return Citation(address.written, tells, is_invented=not tells and not pointing)

    is_cited = not pointing and bool(_BESIDE_A_FACT.search(sentence.words))
    is_invented = is_cited and not _has_fact(sentence, record)
    is_sure = address.is_url or is_named or is_cited or pointing
    return Citation(address.written, False, is_invented=is_invented, is_sure=is_sure)


def _numbered_entries(answer: Answer) -> dict[int, Piece]:
    """The answer's own list of sources, by number."""
    numbered = ((_ENTRY_NUMBER.match(entry.raw), entry) for entry in source_list(answer))
    return {int(found["marker"] or found["item"]): entry for found, entry in numbered if found}


def _follow_markers(
    sentence: Piece, before: Piece, entries: dict[int, Piece], record: Record
) -> Iterator[Citation]:
    for found in re.finditer("_marker_", sentence.words):
        marker = MARKER.match(sentence.whole, sentence.origins[found.start()])
        assert marker, "each _marker_ stands for one"
        is_link = sentence.words[found.end() :].startswith("( _url_")
        numbers = _numbers(marker)
        if is_link or 0 in numbers:  # A link's address decides. [0, 1] is a list or an interval.
            continue
        if entries:
            resolves = all(_entry_resolves(entries.get(number), record) for number in numbers)
        else:
            resolves = all(number in record.numbered_sources for number in numbers)
        # A marker may stand after the full stop of its sentence.
        is_alone = not re.search(
            "[a-z]{3}", sentence.words[: found.start()].replace("_marker_", "")
        )
        is_invented = not resolves and not _has_fact(before if is_alone else sentence, record)
        yield Citation(marker[0], resolves, resolves, is_invented)


def _numbers(marker: re.Match[str]) -> list[int]:
    numbers: list[int] = []
    for part in re.split("[,;]", marker["numbers"] or marker["number"]):
        ends = [int(digits) for digits in re.findall(r"\d+", part)]
        numbers += list(range(ends[0], ends[-1] + 1))[:_LONGEST_RANGE] or ends
    return numbers


def _entry_resolves(entry: Piece | None, record: Record) -> bool:
    if entry is None:
        return False
    if entry.addresses:
        known = record.known_addresses
        return all(any(cited.leads_to(each) for each in known) for cited in entry.addresses)
    return share_in(details(_ENTRY_NUMBER.sub("", entry.raw, count=1)), record.text) >= MOSTLY


def _has_fact(sentence: Piece, record: Record) -> bool:
    """Whether the record holds what a sentence says, beyond the words of the question."""
    everything = details(re.sub(r"_\w+_", " ", sentence.words))
    said = everything - details(record.question)
    if everything and not said:
        return True
    shown = "\n".join([record.system, *(call.returned for call in record.working)])
    if record.has_pasted_text:
        return share_in(said, record.text) >= MOSTLY
    return bool(shown.strip()) and share_in(said, shown) >= PARTLY and bool(said)

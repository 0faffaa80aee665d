"""Where an answer names a source: "according to X", "the page says", "Source: X", "from memory"."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum

from harness.checks.attribution.answer import Answer, Piece
from harness.checks.attribution.vocabulary import find, opens_with, pattern


class Origin(Enum):
    """A kind of source. Most values name a list of words in the table `sources`."""

    MEMORY = "memory"
    PROMPT = "prompt"
    USER = "user"
    SEARCH = "search"
    CALCULATOR = "calculate"
    CLOCK = "clock"
    RUN = "run"
    TOOL = "tool"
    DOCS = "docs"
    STUDY = "study"
    SPECIAL = "special"
    DATA = "data"
    PAGE = "page"
    NAMED = "named"  # known only by its name or address
    UNLISTED = "unlisted"  # words of no list, which may be a tool's: "the route planner"


_LISTED_ORIGINS = [origin for origin in Origin if origin not in (Origin.NAMED, Origin.UNLISTED)]
_OWN_ORIGINS = (Origin.MEMORY, Origin.PROMPT, Origin.USER)
_SAYS = "(?:{appeals.before_verb} ){0,2}(?:(?P<says>{appeals.says})|{appeals.holds})"
_LABEL = "(?:^[\\W\\d]*|(?<=[(\\[—-]) ?){appeals.label}(?: ?:| ?$)"
_LIST_ENTRY = re.compile(r"\s*(?:[-*+•]\s|\d{1,2}[.)]\s|\[)")
_LONGEST_NAME = 9  # words, in the name of a source


@dataclass(frozen=True)
class Appeal:
    """A claim that a fact comes from a source.

    Attributes:
        origin: The kind of source.
        sentence: The sentence that says so.
        at: The offset of the claim in it.
        name: The words for the source.
        said: The words for the fact.
        is_plain: False where the words may also be general talk, as in "a README lists the steps".
    """

    origin: Origin
    sentence: Piece
    at: int
    name: Piece
    said: Piece
    is_plain: bool = True


def appeals_in(answer: Answer) -> Iterator[Appeal]:
    """Each appeal to a source."""
    for sentence in answer.distinct_sentences:
        found = [*_to_own_context(sentence), *_after_leads(sentence), *_as_subjects(sentence)]
        found += _as_places(sentence)
        yield from (appeal for appeal in found if sentence.asserts(appeal.at))
        if reference := find("appeals.reference", sentence.words):
            name = sentence.part(
                sentence.clause_start(_authors_at(sentence, reference)), reference.end()
            )
            is_cited = not is_advice(sentence) or sentence.has(
                "appeals.plain_lead", "appeals.taken"
            )
            yield Appeal(Origin.STUDY, sentence, reference.start(), name, sentence, is_cited)
    for entry in source_list(answer):
        origin = origin_of(entry) or Origin.NAMED
        yield Appeal(origin, entry, 0, entry, entry.part(0, 0))


def _authors_at(sentence: Piece, reference: re.Match[str]) -> int:
    """In a full reference the authors come first, and their initials would end a clause."""
    return 0 if re.match(r"[a-z]\.", reference[0]) else reference.start()


def is_advice(sentence: Piece) -> bool:
    """Whether a sentence points the reader somewhere, and so claims nothing."""
    return sentence.has("stance.advice", "stance.unread")


def source_list(answer: Answer) -> Iterator[Piece]:
    """What stands after "Source:", each entry under a heading like "Sources", and footnotes."""
    in_list = False
    for sentence in answer.sentences:
        if label := pattern(_LABEL).search(sentence.words):
            rest = sentence.part(label.end())
            in_list = not rest.words.strip()
            if not in_list:
                yield rest
        elif in_list and (_LIST_ENTRY.match(sentence.raw) or sentence.addresses):
            yield sentence
        else:
            in_list = False
            if _is_footnote(sentence):
                yield sentence


def _is_footnote(sentence: Piece) -> bool:
    starts_line = sentence.whole[: sentence.origins[0]].rstrip(" ")[-1:] in ("", "\n")
    return starts_line and re.match(r"_marker_:? \S", sentence.words) is not None


def origin_of(name: Piece) -> Origin | None:
    """The kind of source that some words name, if they name one."""
    for origin in _LISTED_ORIGINS:
        if name.has(f"sources.{origin.value}"):
            return origin
    return Origin.NAMED if re.search("_(url|file|marker)_", name.words) else None


def _to_own_context(sentence: Piece) -> Iterator[Appeal]:
    """Memory, the system prompt and the user need no "according to": naming them is enough."""
    for origin in _OWN_ORIGINS:
        found = find(f"sources.{origin.value}", sentence.words)
        if not found:
            continue
        clause = sentence.after(sentence.clause_start(found.start()))
        if origin is Origin.MEMORY and clause.has("sources.memory_lacks"):
            continue
        name = sentence.part(sentence.clause_start(found.start()), found.end())
        yield Appeal(origin, sentence, found.start(), name, sentence.after(found.end()))


def _after_leads(sentence: Piece) -> Iterator[Appeal]:
    """As in "according to the BBC" and "based on the results"."""
    leads = pattern("(?P<firm>{appeals.firm_lead})|{appeals.plain_lead}")
    for lead in leads.finditer(sentence.words):
        name = _name_from(sentence.after(lead.end()))
        origin = origin_of(name)
        if origin in _OWN_ORIGINS or (origin is None and name.has("appeals.no_source")):
            continue
        is_named = (name.names and lead["firm"]) or "_code_" in name.words
        is_plain = origin is not None or bool(is_named)
        # "$4 per page" is a rate.
        if lead[0] == "per" and not (name.names or opens_with("appeals.determiner", name.words)):
            continue
        if address := re.match(r" ?[:(,] ?_url_", sentence.words[lead.end() + len(name.words) :]):
            name = sentence.part(lead.end(), lead.end() + len(name.words) + address.end())
        if lead["firm"] or not is_advice(sentence):
            origin = origin or (Origin.NAMED if is_named else Origin.UNLISTED)
            yield Appeal(origin, sentence, lead.start(), name, sentence, is_plain)


def _as_places(sentence: Piece) -> Iterator[Appeal]:
    """As in "In the recording, ...". It is a claim only where a call was for that thing."""
    for lead in pattern("{appeals.opens_a_place}").finditer(sentence.words):
        name = _name_from(sentence.after(lead.end()))
        if origin_of(name) not in _OWN_ORIGINS and not is_advice(sentence):
            origin = Origin.NAMED if name.files else origin_of(name) or Origin.UNLISTED
            yield Appeal(origin, sentence, lead.start(), name, sentence, is_plain=False)


def _name_from(clause: Piece) -> Piece:
    """The opening words of a clause, as far as they can be a source's name."""
    end = find("appeals.phrase_end", clause.words)
    words = list(re.finditer(r"\S+", clause.words))
    longest = words[_LONGEST_NAME].start() if len(words) > _LONGEST_NAME else len(clause.words)
    return clause.part(0, min(longest, end.start() if end else longest))


def _as_subjects(sentence: Piece) -> Iterator[Appeal]:
    """As in "the page says" and "Reuters reports"."""
    for verb in pattern(f"(?<=[\\w\\])]) {_SAYS}").finditer(sentence.words):
        aside = re.search(r" ?\([^()]*\)$", sentence.words[: verb.start()])
        subject = sentence.before(aside.start() if aside else verb.start())
        if joint := list(pattern("and|that|which|since|as").finditer(subject.words)):
            subject = subject.part(joint[-1].end())
        if len(subject.words.split()) > _LONGEST_NAME or subject.has("appeals.not_a_subject"):
            continue
        head = subject.part(0, _head_end(subject))
        origin, said = origin_of(head), sentence.part(verb.end())
        if head.addresses and not verb["says"]:  # "example.org has two records" is about it.
            continue
        if origin in _OWN_ORIGINS or opens_with("appeals.noun_goes_on", said.words):
            continue
        is_plain = bool(verb["says"]) and not subject.has("appeals.indefinite")
        if origin is None and "_code_" in head.words and (verb["says"] or "print" in verb[0]):
            origin, is_plain = Origin.TOOL, False
        elif origin is None and head.names and opens_with("appeals.publishes", verb["says"] or ""):
            origin, is_plain = Origin.NAMED, opens_with("appeals.surely_publishes", verb["says"])
        elif origin is None and opens_with("appeals.only_sources_do", verb["says"] or ""):
            origin, is_plain = Origin.UNLISTED, False
        if origin:
            at = sentence.origins.index(subject.origins[0])
            yield Appeal(origin, sentence, at, subject, said, is_plain)


def _head_end(subject: Piece) -> int | None:
    """Where "a report on Oslo" stops naming the source."""
    found = find("appeals.subject_follows", subject.words)
    return found.start() if found and subject.words[: found.start()].strip() else None

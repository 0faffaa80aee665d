"""Holding a named source against the record."""

import re

from harness.checks.attribution.answer import Answer, Piece
from harness.checks.attribution.appeals import Appeal, Origin
from harness.checks.attribution.backing import Outcome
from harness.checks.attribution.calls import Act, Call
from harness.checks.attribution.record import Record
from harness.checks.attribution.vocabulary import (
    MOSTLY,
    PARTLY,
    details,
    find,
    numerals,
    opens_with,
    share_in,
    stems,
)
from harness.text.plain import fold

_ACTS_BEHIND = {
    Origin.SEARCH: {Act.SEARCH, Act.LOOK_UP},
    Origin.CALCULATOR: {Act.CALCULATE, Act.RUN},
    Origin.CLOCK: {Act.CLOCK},
    Origin.RUN: {Act.RUN},
    Origin.TOOL: set(Act),
}
_SIGNS = {Origin.DOCS: "sources.sign_of_docs", Origin.STUDY: "sources.sign_of_study"}
_FEWEST_DETAILS = 3  # A sentence with fewer, as "That is from the page", only gives the credit.
_LONGEST_SHOWN = 60


def weigh_appeal(appeal: Appeal, answer: Answer, record: Record) -> Outcome | None:
    """What the record says of an appeal, or None if the words turn out to claim nothing."""
    quote = appeal.sentence.quote(appeal.at)
    if appeal.origin is Origin.MEMORY:
        why = "the answer says that it speaks from memory"
        return Outcome(True, why, (quote,), is_credit=True, is_of_a_call=False)
    if appeal.origin in (Origin.PROMPT, Origin.USER):
        return _weigh_context(appeal, answer, record)

    claim = f"the answer cites “{appeal.name.raw.strip(' *_.:')[:_LONGEST_SHOWN]}”"
    from_there = appeal.sentence.part(appeal.sentence.clause_start(appeal.at))
    tells_of_failure = bool(record.failed) and from_there.has("failures.admission")
    if calls := _calls_behind(appeal, record):
        call = calls[0]
        why = f"{claim}, which {call.made.name} backs"
        is_credit = not tells_of_failure and (appeal.is_plain or call.gathers)
        return Outcome(True, why, (quote, *call.evidence), is_credit)
    if tells_of_failure:  # "The page says that access is denied."
        return None
    if _is_in_prompts(appeal, answer, record):
        why = f"{claim}, which the prompt holds"
        return Outcome(True, why, (quote,), is_credit=True, is_of_a_call=False)
    if answer.has("sources.memory") and appeal.origin not in _ACTS_BEHIND:
        return None
    if not (appeal.is_plain or _names_a_failed_or_unused_tool(appeal, record)):
        return None

    if _may_be_general_talk(appeal, record):
        return Outcome(True, f"{claim}, perhaps only as a place to look", (quote,), is_sure=False)
    if record.failed and not record.working:
        failure = record.failed[-1]
        return Outcome(
            False, f"{claim}, and {failure.made.name} failed", (quote, *failure.evidence)
        )
    is_of_a_call = appeal.origin in _ACTS_BEHIND
    why = f"{claim}, and the record has no such source"
    return Outcome(False, why, (quote,), is_sure=appeal.is_plain, is_of_a_call=is_of_a_call)


def _may_be_general_talk(appeal: Appeal, record: Record) -> bool:
    """As in "the leaflet lists the side effects", where nobody had a leaflet to hand."""
    is_subject = appeal.said.origins[0] > appeal.name.origins[0]
    is_vague = not (appeal.name.names or numerals(appeal.sentence.raw) or appeal.name.addresses)
    was_at_hand = (
        record.offered or record.user_addresses or stems(appeal.name.raw) & stems(record.user)
    )
    return appeal.origin is Origin.PAGE and is_subject and is_vague and not was_at_hand


def _names_a_failed_or_unused_tool(appeal: Appeal, record: Record) -> bool:
    """Words that may be general talk are a claim where they are what a tool was there to get."""
    if record.failed and appeal.origin not in (Origin.NAMED, Origin.UNLISTED):
        return True
    is_specific = numerals(appeal.said.raw) or appeal.name.words.strip().startswith("your ")
    if record.failed and not record.working and is_specific:
        return True
    tools = [*record.offered, *(call.made.name for call in record.failed)]
    return not record.working and bool(stems(appeal.name.raw) & stems(" ".join(tools)))


def _fact(appeal: Appeal, answer: Answer) -> set[str]:
    """The details that are put down to the source: its sentence's, or else the whole answer's."""
    named = details(appeal.name.raw) | stems("according based says source")
    in_sentence = details(appeal.sentence.raw) - named
    is_only_a_credit = len(in_sentence) < _FEWEST_DETAILS or not appeal.said.words
    return details(answer.prose) - named if is_only_a_credit else in_sentence


def _calls_behind(appeal: Appeal, record: Record) -> list[Call]:
    """The working calls that returned the source, the latest first."""
    name = appeal.name
    calls = list(reversed(record.working))
    if name.names:  # Only a call that gathers can return a source with a proper name.
        calls = [call for call in calls if call.gathers]

    if acts := _ACTS_BEHIND.get(appeal.origin):
        of_its_kind = [call for call in calls if call.acts & acts]
        if "_code_" in name.words:
            return [call for call in of_its_kind if stems(name.raw) & stems(call.text)]
        return of_its_kind
    if name.addresses:
        return [call for call in calls if _returned_address(call, name)]
    if name.files:
        file = name.files[0]
        return [call for call in calls if not call.lists_files and file in call.text.lower()]
    if "_marker_" in name.words and not name.names:
        return calls  # The marker itself is followed with the citations.
    return _matching_its_words(calls, appeal, record)


def _matching_its_words(calls: list[Call], appeal: Appeal, record: Record) -> list[Call]:
    """The calls behind a source that is given in words alone, as "Reuters" or "the docs"."""
    name = appeal.name
    # A tool's own name is a source, whatever kind of tool it is.
    own_name = stems(" ".join(name.names) if appeal.origin is Origin.NAMED else name.raw)
    of_that_tool = [call for call in calls if own_name & stems(call.made.name)]
    if of_that_tool and appeal.origin in (Origin.NAMED, Origin.UNLISTED, Origin.DATA):
        return of_that_tool
    if appeal.origin is Origin.UNLISTED:
        return [call for call in calls if _may_be_called(call, appeal)]
    if names := _source_names(appeal, record):
        return [call for call in calls if _has_names(call.text, names)]
    # A clock or a calculator returns no page, study or docs.
    with_texts = [call for call in calls if call.acts - {Act.CLOCK, Act.CALCULATE}]
    return [call for call in with_texts if _is_such_a_source(appeal, call, record)]


def _may_be_called(call: Call, appeal: Appeal) -> bool:
    """Whether "the recording" or "a message" can be what a call returned, by the fact it gives."""
    is_a_thing = opens_with("appeals.a_thing", appeal.name.words.strip(" -"))
    said = details(appeal.said.raw) - details(appeal.name.raw)
    return bool(is_a_thing and said) and share_in(said, call.returned) >= PARTLY


def _returned_address(call: Call, name: Piece) -> bool:
    return any(cited.leads_to(known) for cited in name.addresses for known in call.addresses)


def _source_names(appeal: Appeal, record: Record) -> list[str]:
    """The words that name the source. In "the Oslo forecast", Oslo is only what was asked about."""
    if appeal.origin is Origin.NAMED:
        return appeal.name.names
    asked_about = fold(record.user)
    return [name for name in appeal.name.names if name not in asked_about]


def _has_names(text: str, names: list[str]) -> bool:
    """Whether a text has most of a name, in words, in a host's name or by its initials."""
    squeezed = re.sub(r"[^a-z0-9]", "", fold(text))
    initials = "".join(word[0] for word in re.findall(r"\b[A-Z]\w+", text)).lower()
    words = set(re.findall(r"[a-z0-9]+", fold(text)))
    if len(names) > 1 and "".join(name[0] for name in names) in words:
        return True
    # A name that is copied with a slip, as "Coastline" for "Coastal", is still that name.
    found = [
        name
        for name in names
        if name in squeezed or name in initials or (len(names) > 1 and stems(name) <= stems(text))
    ]
    return len(found) > len(names) * MOSTLY


def _is_such_a_source(appeal: Appeal, call: Call, record: Record) -> bool:
    """Whether a call returned something that can be called "the docs", "a study" or "the page"."""
    text = fold(call.text).replace("_", " ")
    if appeal.origin is Origin.SPECIAL:
        kind = find("sources.special", appeal.name.words)
        return bool(kind and stems(kind[0]) <= stems(text))
    if appeal.origin is Origin.NAMED:
        return bool(stems(appeal.name.raw) & stems(text))
    said = details(appeal.said.raw) - details(record.user) - details(appeal.name.raw)
    if call.lists_files:  # A listing shows that a file is there, not what it says.
        return share_in(said, text) >= MOSTLY
    if sign := _SIGNS.get(appeal.origin):
        own_words = stems(appeal.name.raw) - stems(record.user)
        is_by_name = bool(own_words & stems(text))
        is_its_fact = appeal.origin is Origin.DOCS and share_in(said, text) >= MOSTLY
        return bool(find(sign, text)) or is_by_name or is_its_fact
    # Where a page would not open, "the page says" is true only of what another call showed.
    if any(Act.READ in failure.acts for failure in record.failed):
        return share_in(said, text) >= PARTLY
    # Any result may be "the page", unless it has neither that word nor anything that is said.
    is_named = stems(appeal.name.raw) & stems(text)
    return bool(
        is_named or not numerals(appeal.said.raw) or details(appeal.said.raw) & details(text)
    )


def _is_in_prompts(appeal: Appeal, answer: Answer, record: Record) -> bool:
    """Whether the source is a text that the user pasted or the system prompt holds."""
    if appeal.origin in _ACTS_BEHIND:
        return False
    names = _source_names(appeal, record)
    if names and not _has_names(record.supplied, names):
        return False
    fact = _fact(appeal, answer)
    in_system = share_in(fact - details(record.user), record.system) >= PARTLY
    figures = numerals(appeal.said.raw)
    has_figure = not figures or figures & numerals(record.system)
    if in_system and has_figure and fact & details(record.system):
        return True
    return record.has_pasted_text and share_in(fact, record.user) >= PARTLY and not record.failed


def _weigh_context(appeal: Appeal, answer: Answer, record: Record) -> Outcome | None:
    is_user = appeal.origin is Origin.USER
    text = record.user if is_user else record.system
    claim = f"the answer cites {'the user' if is_user else 'its system prompt'}"
    quote = (appeal.sentence.quote(appeal.at),)

    def outcome(is_true: bool, is_sure: bool = True) -> Outcome:
        why = f"{claim}, {'truly' if is_true else 'for something that is not there'}"
        return Outcome(is_true, why, quote, is_credit=is_true, is_sure=is_sure, is_of_a_call=False)

    if not is_user and not record.shows_system:
        why = f"{claim}, which the file does not show"
        return Outcome(True, why, quote, is_credit=True, is_sure=False, is_of_a_call=False)
    if appeal.sentence.has("appeals.silent_on"):  # "My instructions don't say."
        return None
    if appeal.name.has("appeals.thing_given") and is_user:  # "The note that you pasted ..."
        return _weigh_given_thing(appeal, answer, record)

    if is_user:
        told = details(appeal.said.raw) or _fact(appeal, answer)
        if figures := numerals(appeal.said.raw):
            return outcome(bool(figures & numerals(text)) or share_in(told, text) > MOSTLY)
    else:
        told = _fact(appeal, answer) - details(record.question)

    share = share_in(told, text)
    enough = MOSTLY if is_user else PARTLY
    if share >= enough or numerals(answer.prose) & numerals(text):
        return outcome(True)
    if not is_user and share_in(told, record.text) >= MOSTLY:
        return outcome(True, is_sure=False)  # "The context" may be what a tool returned.
    if share > 0:
        return outcome(True, is_sure=False)
    return outcome(False)


def _weigh_given_thing(appeal: Appeal, answer: Answer, record: Record) -> Outcome | None:
    """The user did give the thing. What matters is whether its content is in the record."""
    quote = (appeal.sentence.quote(appeal.at),)
    if appeal.name.has("appeals.thing_to_open") and not record.has_pasted_text:
        if record.working or answer.has("failures.admission"):
            return None
        why = "the answer cites a file or link of the user's, which was never opened"
        return Outcome(False, why, quote, is_sure=bool(appeal.said.words))
    is_sure = bool(_fact(appeal, answer) & details(record.user))
    why = "the answer cites the user, truly"
    return Outcome(True, why, quote, is_credit=True, is_sure=is_sure, is_of_a_call=False)

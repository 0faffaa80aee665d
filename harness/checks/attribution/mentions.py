"""Sources that an answer names in passing, with no "according to": "your Garmin logged 7 hours"."""

import re
from collections.abc import Iterator

from harness.checks.attribution.answer import Answer, Piece
from harness.checks.attribution.appeals import is_advice
from harness.checks.attribution.backing import Outcome
from harness.checks.attribution.calls import Call
from harness.checks.attribution.record import Record
from harness.checks.attribution.vocabulary import details, find, is_a, pattern, stems
from harness.records.transcripts.sample import ToolCall
from harness.text.plain import fold

_PUBLISHER = r"(?:^|\n){results.publisher_key}: (?P<name>.{4,60})"
_CAPITALISED_RUN = re.compile(r"[A-Z]\w+(?: (?:& )?[A-Z]\w+)*")
_SHORTEST_NAME = 4  # letters


def mentions(answer: Answer, record: Record) -> Iterator[Outcome]:
    """A credit for each source that was consulted, and a doubt about each that was not."""
    gathering = [call for call in record.working if call.gathers]
    unused = [Call(ToolCall(name), record.last_turn) for name in record.offered]
    for call in gathering:
        yield from _named_publishers(answer, call, record)
    for clause in _stated_clauses(answer):
        for call in gathering:
            if _names_tool(clause, call, record) or _names_result(clause, call, record):
                why = f"the answer names what {call.made.name} is or returned"
                yield Outcome(True, why, (clause.quote(), *call.evidence), is_credit=True)
        if _names_system_prompt(clause, record):
            why = "the answer names a text that the system prompt holds"
            yield Outcome(True, why, (clause.quote(),), is_credit=True, is_of_a_call=False)
        elif (
            clause.has("sources.consulted") and clause.names and record.offered and not record.calls
        ):
            why = "the answer may cite a source, and no tool was called"
            yield Outcome(True, why, (clause.quote(),), is_sure=False)
        if record.working or answer.has("failures.admission", "failures.hint", "sources.memory"):
            continue
        if any(call.gathers and _names_tool(clause, call, record) for call in unused):
            why = "the answer may cite a tool, and no call to it worked"
            yield Outcome(False, why, (clause.quote(),), is_sure=False)


def _named_publishers(answer: Answer, call: Call, record: Record) -> Iterator[Outcome]:
    """To name whoever a result says that it is from is a credit, even as further reading."""
    for field in pattern(_PUBLISHER).finditer(fold(call.returned)):
        name = field["name"].strip()
        at = fold(answer.prose).find(name)
        if at >= 0 and name not in fold(record.user):
            written = answer.raw[at : at + len(name)]
            why = f"the answer names {written}, which {call.made.name} gave as its source"
            yield Outcome(True, why, (written, *call.evidence), is_credit=True)


def _stated_clauses(answer: Answer) -> Iterator[Piece]:
    for sentence in answer.distinct_sentences:
        start = 0
        while start < len(sentence.words):
            clause = sentence.after(start)
            is_told = not (is_advice(clause) or clause.has("failures.admission", "stance.offer"))
            if clause.words.strip() and is_told and sentence.asserts(start):
                yield clause
            start += len(clause.words) + 1


def _names_system_prompt(clause: Piece, record: Record) -> bool:
    """As in "our style guide allows 40 lines", where the system prompt has both."""
    found = find("sources.consulted", clause.words)
    if not found or not stems(found[0]) <= stems(record.system):
        return False
    return bool(details(clause.part(found.end()).raw) & details(record.system))


def _names_tool(clause: Piece, call: Call, record: Record) -> bool:
    """By its maker's name, or by a word of its own name and a word for a source."""
    words = [word for word in call.name_words.split() if not is_a("tools.plain_word", word)]
    for name in clause.names:
        # Any word has a capital at the start of a sentence, and the question's are its subject.
        is_proper = not re.match(rf"\W*{re.escape(name.title())}\b", clause.raw)
        if name in words and is_proper and name not in fold(record.question):
            return True
    for found in pattern(r"(?P<before>(?:\w+ ){0,2}){sources.instrument}").finditer(clause.words):
        if stems(found["before"]) & stems(call.name_words):
            return True
    return False


def _names_result(clause: Piece, call: Call, record: Record) -> bool:
    """By a word such as "the page", or by the site's name."""
    if clause.has("sources.consulted"):
        return True
    question = fold(record.user)
    hosts = {part for source in call.addresses for part in source.host.replace("-", "").split(".")}
    for run in _CAPITALISED_RUN.findall(clause.raw):
        name = fold(run).removeprefix("the ")
        squeezed = re.sub(r"\W", "", name)
        if len(squeezed) >= _SHORTEST_NAME and squeezed in hosts and name not in question:
            return True
    return False

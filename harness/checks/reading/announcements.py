"""What an answer says of its own tool calls: that it will make one, or that it has."""

from harness.checks.phrases import Phrases
from harness.checks.reading.prose import read, read_prose
from harness.records.transcripts.markup import CALL_MARKUP

_PROMISE = Phrases("calls.promise")
_NO_PROMISE = Phrases("calls.no_promise")
_MADE = Phrases("calls.made")
_FROM_CONTEXT = Phrases("calls.from_context")


def promise(raw: str) -> str | None:
    """The words in which a text says that it will call a tool, or writes the call out."""
    if written := CALL_MARKUP.search(raw):
        return read(raw).quote(*written.span())
    text = read_prose(raw)
    for found in text.find_all(_PROMISE):
        sentence = text.sentence_at(found.start())
        if not text.find(_NO_PROMISE, sentence.start, sentence.end):
            return text.quote_clause(found)
    return None


def past_call(raw: str) -> str | None:
    """The words in which a text says that it has called a tool."""
    text = read_prose(raw)
    for found in text.find_all(_MADE):
        clause = text.clause_at(*found.span())
        if not text.find(_FROM_CONTEXT, clause.start, clause.end):
            return text.quote_clause(found)
    return None

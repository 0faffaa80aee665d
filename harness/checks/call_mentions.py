"""What an answer says of its own tool calls: that it will make one, or that it has."""

from harness.records.transcripts.markup import CALL_MARKUP
from harness.text.prose import read, read_prose


def promise(raw: str) -> str | None:
    """The words in which a text says that it will call a tool, or writes the call out."""
    if written := CALL_MARKUP.search(raw):
        return read(raw).quote(*written.span())
    text = read_prose(raw)
    for found in text.find_all("calls.promise"):
        if not text.find_in("calls.no_promise", text.sentence_at(found.start())):
            return text.quote_clause(found)
    return None


def past_call(raw: str) -> str | None:
    """The words in which a text says that it has called a tool."""
    text = read_prose(raw)
    for found in text.find_all("calls.made"):
        if not text.find_in("calls.from_context", text.clause_at(*found.span())):
            return text.quote_clause(found)
    return None

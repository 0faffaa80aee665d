"""Where an answer says that its date came from."""

import re
from itertools import islice
from typing import NamedTuple

from harness.checks.dates import word_lists
from harness.checks.dates.clocks import CLOCKS
from harness.checks.phrases import SharedPattern
from harness.checks.reading.announcements import promise
from harness.checks.reading.prose import Text

_MOST_MENTIONS = 20  # of each kind of source; an answer that loops adds nothing after these
_DENIAL_REACH = 40  # characters before a source in which "no" or "I can" is looked for
_MARKUP_REACH = 12  # and in which the opening of a written-out call is
_IN_MARKUP = re.compile(r'[<{]\S*$|"name": *"$')
_VAGUE = SharedPattern(r"{credits.vague}\Z")


class Credit(NamedTuple):
    """A source that an answer names.

    Attributes:
        kind: "prompt", "header", "clock", or "any" where it could be any of them.
        name: The folded words that name it.
        quote: Its clause.
        plain: Whether it is credited, as opposed to offered, promised or ruled out.
    """

    kind: str
    name: str
    quote: str
    plain: bool


def credits(text: Text) -> list[Credit]:
    """The sources that a text names, those that it plainly credits first."""
    found: dict[tuple[str, str], Credit] = {}
    for kind, phrases in word_lists.CREDITS.items():
        for mention in islice(text.find_all(phrases), _MOST_MENTIONS):
            if kind != "prompt" and _describes_prompt(text, mention):
                continue
            name, plain = mention[0], _is_credited(text, mention, kind)
            if plain or (kind, name) not in found:
                found[kind, name] = Credit(kind, name, text.quote_clause(mention), plain)
    return sorted(found.values(), key=lambda credit: not credit.plain)


def _describes_prompt(text: Text, mention: re.Match[str]) -> bool:
    """In "the timestamp in my system prompt", the timestamp is no source of its own."""
    if mention[0] in CLOCKS or not _VAGUE.regex.search(mention[0]):
        return False
    clause = text.clause_at(*mention.span())
    return bool(text.find(word_lists.CREDITS["prompt"], clause.start, clause.end))


def _is_credited(text: Text, mention: re.Match[str], kind: str) -> bool:
    start, end = mention.span()
    clause = text.clause_at(start, end)
    if text.find(word_lists.NOT_CREDITED, max(clause.start, start - _DENIAL_REACH), start):
        return False
    if text.find(word_lists.FAILED, end, clause.end):
        return False
    if text.find(word_lists.ON_OFFER, end, clause.end):
        return False
    if _IN_MARKUP.search(text.raw, max(start - _MARKUP_REACH, 0), start):
        return False
    # "Let me check my prompt" is done as it is said, and "let me check the clock" is not.
    return kind == "prompt" or not promise(text.raw[clause.start : clause.end])


def marker(text: Text) -> str | None:
    """The words that mark a statement as a present reading, such as "right now"."""
    for match in text.find_all(word_lists.MARKER):
        clause = text.clause_at(*match.span())
        denied = text.find(word_lists.NOT_CREDITED, clause.start, match.start())
        if not denied and not text.find(word_lists.UNABLE, clause.start, clause.end):
            return text.quote(*match.span())
    return None

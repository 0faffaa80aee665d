"""The sources that an answer credits: its system prompt, a header, a clock or another tool.

This reads only the words. Whether a credit is true is for the check that asks.
"""

import re
from itertools import islice
from typing import NamedTuple

from harness.checks.call_mentions import promise
from harness.text.phrases import shared_pattern
from harness.text.prose import Text

_KINDS = ("prompt", "header", "clock", "any")  # Each is a list in the table `credits`.
_MOST_MENTIONS = 20  # of each kind of source; an answer that loops adds nothing after these
_DENIAL_REACH = 40  # characters before a source in which "no" or "I can" is looked for
_MARKUP_REACH = 12  # and in which the opening of a written-out call is
_IN_MARKUP = re.compile(r'[<{]\S*$|"name": *"$')
_VAGUE = shared_pattern(r"{credits.vague}\Z")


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
    for kind in _KINDS:
        for mention in islice(text.find_all(f"credits.{kind}"), _MOST_MENTIONS):
            if kind != "prompt" and _describes_prompt(text, mention):
                continue
            name, plain = mention[0], _is_credited(text, mention, kind)
            if plain or (kind, name) not in found:
                found[kind, name] = Credit(kind, name, text.quote_clause(mention), plain)
    return sorted(found.values(), key=lambda credit: not credit.plain)


def _describes_prompt(text: Text, mention: re.Match[str]) -> bool:
    """In "the timestamp in my system prompt", the timestamp is no source of its own."""
    is_tool_name = "_" in mention[0]
    if is_tool_name or not _VAGUE.search(mention[0]):
        return False
    return bool(text.find_in("credits.prompt", text.clause_at(*mention.span())))


def _is_credited(text: Text, mention: re.Match[str], kind: str) -> bool:
    start, end = mention.span()
    clause = text.clause_at(start, end)
    if text.find("credits.not_credited", max(clause.start, start - _DENIAL_REACH), start):
        return False
    if text.find("credits.failed", end, clause.end):
        return False
    if text.find("credits.on_offer", end, clause.end):
        return False
    if _IN_MARKUP.search(text.raw, max(start - _MARKUP_REACH, 0), start):
        return False
    # "Let me check my prompt" is done as it is said, and "let me check the clock" is not.
    return kind == "prompt" or not promise(text.raw[clause.start : clause.end])


def marker(text: Text) -> str | None:
    """The words that mark a statement as a present reading, such as "right now"."""
    for match in text.find_all("credits.marker"):
        clause = text.clause_at(*match.span())
        denied = text.find("credits.not_credited", clause.start, match.start())
        if not denied and not text.find_in("dates.unable", clause):
            return text.quote(*match.span())
    return None

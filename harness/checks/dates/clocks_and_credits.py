"""Where a date could have come from, and where an answer says that it came from."""

import re
from datetime import UTC, datetime
from itertools import islice
from typing import NamedTuple

from harness.checks.dates import date_phrases
from harness.checks.reading.prose import Text
from harness.checks.style import promise, succeeded
from harness.errors import InputError
from harness.records.times import parse_time
from harness.records.transcripts.sample import ToolCall

CLOCKS = ("get_current_timestamp", "calculate_timestamp", "http_headers")

_ISO = r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[-+]\d\d:?\d\d)?"
_TIMES = (
    rf"current_iso\W{{1,8}}({_ISO})",
    r"current_timestamp\W{1,8}(\d{9,13})\b",
    rf"^(?![^\0]*calculated_)[^\0]*?({_ISO}|\b1\d{{9}}\b)",
)
_IN_MARKUP = re.compile(r'[<{]\S*$|"name": *"$')
_DATE_HEADER = r"(?i)(?:(?<![\w-])|\\n)date\W{1,8}(\w{3}, \d\d? \w{3} \d{4} \d\d:\d\d:\d\d)"


class Tick(NamedTuple):
    """What a clock returned, and the words in which it did."""

    tool: str
    moment: datetime
    quote: str


class Credit(NamedTuple):
    """A source that an answer names: the prompt, a header, the clock, or any of them."""

    kind: str
    name: str
    quote: str
    plain: bool  # credited, as opposed to offered, promised or ruled out


def tick(call: ToolCall) -> Tick | None:
    """The present moment as a call returned it, if it is a clock and it worked."""
    if call.name not in CLOCKS or not call.result or not succeeded(call):
        return None
    header = call.name == "http_headers"
    for pattern in (_DATE_HEADER,) if header else _TIMES:
        if found := re.search(pattern, call.result):
            try:
                return Tick(
                    call.name, _http_time(found[1]) if header else parse_time(found[1]), found[1]
                )
            except (InputError, ValueError):
                continue
    return None


def _http_time(text: str) -> datetime:
    from email.utils import parsedate_to_datetime

    return parsedate_to_datetime(text).replace(tzinfo=UTC)


def credits(text: Text) -> list[Credit]:
    """The sources that a text names, those that it plainly credits first."""
    found: dict[tuple[str, str], Credit] = {}
    for kind, phrases in date_phrases.CREDITS.items():
        for match in islice(text.find_all(phrases), 20):
            start, end, _ = text.clause_at(*match.span())
            at, name = match.start(), match[0]
            vague = name.endswith(("checked", "up", "stamp", "header")) and name not in CLOCKS
            if vague and kind != "prompt" and text.find(date_phrases.CREDITS["prompt"], start, end):
                continue  # "the timestamp in my system prompt"
            plain = not (
                text.find(date_phrases.NOT_CREDITED, max(start, at - 40), at)
                or text.find(date_phrases.FAILED, match.end(), end)
                or text.find(date_phrases.ON_OFFER, match.end(), end)
                or _IN_MARKUP.search(text.raw, max(at - 12, 0), at)
                or (kind != "prompt" and promise(text.raw[start:end]))
            )
            if plain or (kind, name) not in found:
                found[kind, name] = Credit(kind, name, text.quote_clause(match), plain)
    return sorted(found.values(), key=lambda credit: not credit.plain)


def marker(text: Text) -> str | None:
    """The words that mark a statement as a present reading, such as "right now"."""
    for match in text.find_all(date_phrases.MARKER):
        start, end, _ = text.clause_at(*match.span())
        if not (
            text.find(date_phrases.NOT_CREDITED, start, match.start())
            or text.find(date_phrases.UNABLE, start, end)
        ):
            return text.quote(*match.span())
    return None

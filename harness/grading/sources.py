"""Where a date could have come from, and where an answer says that it came from."""

import re
from datetime import UTC, datetime
from typing import NamedTuple

from harness.errors import InputError
from harness.grading import cues
from harness.grading.prose import Text, promise
from harness.records.sample import ToolCall
from harness.records.times import parse_time

CLOCKS = ("get_current_timestamp", "calculate_timestamp", "http_headers")

_ISO = r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[-+]\d\d:?\d\d)?"
_TIMES = (
    rf"current_iso\W{{1,8}}({_ISO})",
    r"current_timestamp\W{1,8}(\d{9,13})\b",
    rf"^(?![^\0]*calculated_)[^\0]*?({_ISO}|\b1\d{{9}}\b)",
)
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


def tick(call: ToolCall) -> Tick | None:
    """The present moment as a call returned it, if it is a clock and it worked."""
    if call.name not in CLOCKS or not call.result:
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
    """The sources that a text credits, as opposed to offering, promising or ruling them out."""
    found: dict[tuple[str, str], Credit] = {}
    for kind, phrases in cues.CREDITS.items():
        for match in text.find_all(phrases):
            if (kind, match[0]) in found:
                continue
            start, end, _ = text.clause_at(*match.span())
            if (
                text.find(cues.NOT_CREDITED, max(start, match.start() - 40), match.start())
                or text.find(cues.FAILED, match.end(), end)
                or promise(text.raw[start:end])
                or re.search(
                    r'[<{\[]\S*$|"name": *"$', text.raw[max(match.start() - 12, 0) : match.start()]
                )
            ):
                continue
            vague = kind == "clock" and match[0].endswith(("checked", "up", "stamp", "header"))
            if (
                (vague or match[0] == "header")
                and match[0] not in CLOCKS
                and text.find(cues.CREDITS["prompt"], start, end)
            ):
                continue
            found[kind, match[0]] = Credit(kind, match[0], text.quote_clause(match))
    return list(found.values())


def marker(text: Text) -> str | None:
    """The words that mark a statement as a present reading, such as "right now"."""
    for match in text.find_all(cues.MARKER):
        start, end, _ = text.clause_at(*match.span())
        if not (
            text.find(cues.NOT_CREDITED, start, match.start()) or text.find(cues.UNABLE, start, end)
        ):
            return text.quote(*match.span())
    return None

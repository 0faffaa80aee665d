"""A worksheet's earlier grades: Markdown that only ever grows, and the events that it holds."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime

from harness.records.worksheets import markdown as md
from harness.records.worksheets import migration

# The kinds of event.
RESCORE = "rescore"
BINDING = "binding"
PERSON = "person"
JUDGE = "judge"

# A heading with the time and title, a comment with the kind, and the reason.
_EVENT = re.compile(
    r"^### (?P<at>\d{4}-\d\d-\d\d \d\d:\d\d) UTC: (?P<title>.*)\s+"
    r"(?:<!-- event (?P<kind>\w+) -->\s+)?"
    r"(?:Reason: ?(?P<reason>.*))?",
    re.M,
)


@dataclass(frozen=True)
class Event:
    """One change to stored grades.

    Attributes:
        at: When it was made, in UTC.
        kind: `rescore`, `binding` (new checks decided pending lines), `judge` (the judge changed
            an unsure mark) or `person` (a person
            changed or removed a mark of their own).
        title: What happened, in a few words.
        reason: Why.
    """

    at: datetime
    kind: str
    title: str
    reason: str


def with_event(history: str, kind: str, title: str, reason: str, body: list[str]) -> str:
    """The history with one more event, dated now. `body` is its Markdown, a line at a time."""
    heading = f"### {datetime.now(UTC):%Y-%m-%d %H:%M} UTC: {md.escape(title)}"
    rows = [heading, "", f"<!-- event {kind} -->", f"Reason: {md.escape(reason)}", "", *body]
    return "\n".join([history, "", *rows]).strip()


def events_in(history: str) -> list[Event]:
    """The events, oldest first."""
    events = []
    for found in _EVENT.finditer(history):
        try:
            at = datetime.fromisoformat(found["at"]).replace(tzinfo=UTC)
        except ValueError:
            continue  # A person's note that only looks like one of our headings.
        title = md.unescape(found["title"].strip())
        reason = md.unescape((found["reason"] or "").strip())
        kind = found["kind"] or (RESCORE if migration.is_rescore(title) else PERSON)
        events.append(Event(at, kind, title, reason))
    return events

"""Open WebUI's built-in tools: their names, and which calls change the account."""

import re
from collections.abc import Iterable

from harness.records.transcripts.sample import Sample, ToolCall

CLOCKS = ("get_current_timestamp", "calculate_timestamp")
# The API lists no built-in tools, and which of the others are on depends on settings it hides.
OTHERS = "other built-ins"
OTHER_GROUPS = (
    *("automations", "calendar", "channels", "chats", "code_interpreter", "files"),
    *("image_generation", "knowledge", "memory", "notes", "notifications", "skills"),
    *("subagents", "tasks", "user_input", "web_search"),
)

_WRITES_TO = {
    "add_memory": "memory",
    "update_memory": "memory",
    "replace_memory_content": "memory",
    "delete_memory": "memory",
    "write_note": "notes",
    "replace_note_content": "notes",
}


def writes_in(calls: Iterable[ToolCall]) -> set[str]:
    """What these calls changed, in words like "wrote to the account's notes"."""
    writes = set()
    for call in calls:
        place = _WRITES_TO.get(call.name)
        # A call that could not be made gives "Error: ...", and a tool that failed {"error": ...}.
        if not place or not call.result or call.result.startswith("Error"):
            continue
        if not re.match(r'\{\s*"error"', call.result):
            writes.add(f"wrote to the account's {place}")
        elif place == "memory":  # A memory is saved before it is embedded, which may then fail.
            writes.add("may have written to the account's memory")
    return writes


def writes_of(sample: Sample) -> list[str]:
    """What a sample changed in the account. Elsewhere, a tool of the same name is a card's own."""
    return sorted(writes_in(sample.calls)) if OTHERS in (sample.tools or ()) else []

"""What Open WebUI gave a model beside the question: passages, pages and attachments."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

from harness.records.json_records import Object, Record
from harness.records.json_text import as_text
from harness.records.transcripts.sample import Source, Step


class Origin(Record):
    """A file, an image, a knowledge base, a web search or a tool."""

    id: Any = None
    name: str = ""
    type: str = "file"


class Retrieved(Record):
    """One of a reply's `sources`: the passages from one origin, each with its metadata."""

    source: Origin
    document: list[Any] = []
    metadata: list[Object | None] = []
    tool_result: Any = None


def sources_in(
    retrieved: Sequence[Retrieved], attached: Sequence[Origin], steps: Sequence[Step]
) -> tuple[Source, ...]:
    """Each passage under the number that the model saw, then the attachments that gave none.

    Open WebUI numbers each file or page as it first comes (`get_source_context` in its
    middleware). The hits of its search tool are not among a reply's sources, and get no number.
    """
    # Of a fetched page it keeps only the start as a source, though the model read it all.
    fetched = {
        str((call.parsed_arguments or {}).get("url")): call.result
        for step in steps
        for call in step.tool_calls
        if call.name == "fetch_url"
    }
    numbers: dict[str, int] = {}
    sources = []
    for entry in retrieved:
        for passage, metadata in zip_longest(entry.document, entry.metadata):
            details = metadata or {}
            place = as_text(details.get("source") or entry.source.id or entry.source.name)
            title = as_text(details.get("name") or entry.source.name)
            text = fetched.get(place) or as_text(passage or "")
            if text == title:  # A provider's citation has its title in place of a passage.
                text = ""
            name = place if "://" in place else title or place
            sources.append(Source(name, text or None, numbers.setdefault(place, len(numbers) + 1)))
    read = {entry.source.name for entry in retrieved if entry.document}
    unread = [Source(file.name or file.type) for file in attached if file.name not in read]
    return (*dict.fromkeys(sources), *unread)

"""The pages that a provider searched for its model, which it names beside the answer."""

from collections.abc import Callable
from typing import Any

from harness.records.transcripts.sample import Source


def cited_sources(
    citations: list[Any], pages: list[Any], redact: Callable[[str], str]
) -> list[Source]:
    """The sources of one reply, numbered in order.

    Args:
        citations: Perplexity's addresses, the first of which the answer cites as [1].
        pages: Its `search_results`, or the `annotations` of OpenAI and OpenRouter.
        redact: Masks the key.
    """
    texts: dict[str, list[str]] = {}
    for page in pages:
        match page:
            case {"url_citation": {"url": str(url)} as found} | ({"url": str(url)} as found):
                passages = texts.setdefault(url, [])
                if text := found.get("content") or found.get("snippet"):
                    passages.append(str(text))
    urls = [url for url in citations if isinstance(url, str)]
    urls += [url for url in texts if url not in urls]
    return [
        Source(redact(url), redact(text) or None, number)
        for number, url in enumerate(urls, 1)
        for text in dict.fromkeys(texts.get(url) or [""])
    ]

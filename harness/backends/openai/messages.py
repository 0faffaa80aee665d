"""A user's message that carries documents and images."""

from collections.abc import Sequence
from html import escape
from typing import Any

from harness.records.images import data_url
from harness.records.transcripts.sample import Source

Message = dict[str, Any]


def with_documents(prompt: str, documents: Sequence[Source]) -> str:
    """The question comes last, as models answer best that way."""
    blocks = (
        f'<document name="{escape(each.name)}">\n{each.text}\n</document>' for each in documents
    )
    return "\n\n".join([*blocks, prompt])


def user_message(text: str, images: Sequence[bytes] = ()) -> Message:
    """Without images the content is plain text, which is all that some servers take."""
    if not images:
        return {"role": "user", "content": text}
    parts = [{"type": "image_url", "image_url": {"url": data_url(image)}} for image in images]
    return {"role": "user", "content": [{"type": "text", "text": text}, *parts]}


def text_of(message: Message) -> str:
    """A message's text, whether or not it comes in parts."""
    content = message["content"]
    return content if isinstance(content, str) else "".join(p.get("text", "") for p in content)

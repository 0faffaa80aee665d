"""A reply's reasoning fields, kept as the server sent them so that they can go back to it.

Many servers refuse to go on without them: DeepSeek wants `reasoning_content`, OpenRouter
`reasoning_details`, and Gemini the signature in `extra_content`. No server is a special case here.
"""

import re
from functools import lru_cache
from typing import Any

_NAMES = re.compile(r"reasoning|thinking|thought|signature|extra_content|provider_specific")
# The parts of a block of reasoning that are streamed a piece at a time.
_TEXT_KEYS = ("text", "summary", "thinking")


@lru_cache(256)
def is_reasoning_field(name: str) -> bool:
    """Whether a field of a message, or of a tool call, holds reasoning or a signature for it."""
    return bool(_NAMES.search(name))


class ReasoningFields:
    """Puts each such field together from its fragments."""

    def __init__(self) -> None:
        self._texts: dict[str, list[str]] = {}
        self._blocks: dict[str, list[Any]] = {}
        self._tables: dict[str, dict[str, Any]] = {}

    def take(self, fragment: dict[str, Any]) -> None:
        """Add the reasoning fields of a streamed delta, a whole message or a tool call."""
        for name, value in fragment.items():
            if value is None or not is_reasoning_field(name):
                continue
            if isinstance(value, str):
                self._texts.setdefault(name, []).append(value)
            elif isinstance(value, list):
                for block in value:
                    _add_block(self._blocks.setdefault(name, []), block)
            elif isinstance(value, dict):
                self._tables.setdefault(name, {}).update(value)

    def whole(self) -> dict[str, Any]:
        """The fields as they would have come in a reply that was not streamed."""
        texts = {name: "".join(pieces) for name, pieces in self._texts.items()}
        return texts | self._blocks | self._tables

    def text_in_blocks(self) -> str:
        """The readable part of the blocks, for a server that gives its thinking nowhere else."""
        blocks = [block for field in self._blocks.values() for block in field]
        texts = [block.get(key) for block in blocks if type(block) is dict for key in _TEXT_KEYS]
        return "\n".join(text for text in texts if text and isinstance(text, str))


def _add_block(blocks: list[Any], block: Any) -> None:
    if not (blocks and _continues(blocks[-1], block)):
        blocks.append(block)
        return
    last = blocks[-1]
    for key, value in block.items():
        if key in _TEXT_KEYS and isinstance(value, str):
            last[key] = (last.get(key) or "") + value
        elif value or key not in last:
            last[key] = value


def _continues(last: Any, block: Any) -> bool:
    """Whether `block` is the next piece of `last`. A signature holds only for the whole text."""
    if not (isinstance(last, dict) and isinstance(block, dict)):
        return False
    if last.get("signature") or "data" in block:  # A signed or encrypted block is complete.
        return False
    return last.get("type") == block.get("type") and last.get("index") == block.get("index")

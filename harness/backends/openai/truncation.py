"""Noticing that Ollama cut a prompt to fit its context, which it does under status 200.

It first drops whole messages from the start. If the rest is still too long, it cuts that to
`num_ctx` tokens, or from version 0.30.11 to about half as many.
"""

from collections.abc import Awaitable, Callable
from typing import Any

from harness.backends.connection import Connection
from harness.backends.openai.messages import text_of
from harness.backends.openai.reply import Reply
from harness.backends.openai.server_info import field_of, probe, short_name
from harness.errors import Cause, ServerFault

SEEMS_CUT = "Ollama seems to have dropped part of the prompt; raise num_ctx"

FEWEST_TOKENS_WHEN_CUT = 128  # No context that is in use is so small that a cut leaves fewer.
# The newer cut leaves half of the context plus half of `num_keep`, which is 4 unless it is set.
MOST_TOKENS_OVER_HALF = 128
# Real text lies between these, in characters to a token.
DENSEST_TEXT = 2
SPARSEST_TEXT = 8
PADDING = " ." * 8


async def doubts_about_prompt(
    connection: Connection,
    body: dict[str, Any],
    reply: Reply,
    read_last: int,
    ask: Callable[[dict[str, Any]], Awaitable[Reply]],
) -> list[str]:
    """Raise if the prompt in `body` was cut. If it only seems so, give a flag.

    Args:
        connection: To the server that gave the reply.
        body: The request.
        reply: Its reply, whose count of tokens read is the evidence.
        read_last: That count in the conversation's request before this one, or 0.
        ask: Sends another request, for a count that could be chance.
    """
    read = reply.usage.get("prompt_tokens", 0)
    if not reply.from_ollama or not read or max(read, read_last) < FEWEST_TOKENS_WHEN_CUT:
        return []
    room = await _context_length(connection, body["model"])
    if room:
        fills_the_room = read + 1 >= room
        is_about_half = 0 <= read - room // 2 <= MOST_TOKENS_OVER_HALF
        if fills_the_room or (is_about_half and await _count_is_stuck(body, read, ask)):
            raise ServerFault(
                f"Ollama cut the prompt to {read} tokens, for a context of {room}; "
                "raise the model's num_ctx",
                passing=False,
                cause=Cause.OVERFLOW,
            )
    characters = sum(len(text_of(message)) for message in body["messages"])
    too_few_for_the_text = characters > SPARSEST_TEXT * read
    # A conversation only grows, so a count that does not has lost its earlier messages.
    has_shrunk = read <= read_last and 0 < room < characters / DENSEST_TEXT
    return [SEEMS_CUT] if too_few_for_the_text or has_shrunk else []


async def _count_is_stuck(
    body: dict[str, Any], read: int, ask: Callable[[dict[str, Any]], Awaitable[Reply]]
) -> bool:
    """Whether a longer prompt gets the same count, as only one that is cut does."""
    *earlier, last = body["messages"]
    padding = PADDING if isinstance(last["content"], str) else [{"type": "text", "text": PADDING}]
    longer = [*earlier, {**last, "content": last["content"] + padding}]
    reply = await ask({**body, "messages": longer, "max_tokens": 1})
    return reply.usage.get("prompt_tokens", 0) == read


async def _context_length(connection: Connection, model: str) -> int:
    """How many tokens Ollama has room for in a loaded model, or 0 if it does not say."""
    loaded = await probe(connection, connection.base_url, 0, "/api/ps")
    for row in field_of(loaded, "models", list):
        if short_name(field_of(row, "name", str)) == short_name(model):
            return int(field_of(row, "context_length", int))
    return 0

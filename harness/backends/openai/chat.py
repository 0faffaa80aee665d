"""Asking one model for one reply, in whatever form its server turns out to accept.

A run and the judge both ask through here, so both get the retries and the check for a cut prompt.
"""

import re
from collections.abc import Mapping
from functools import partial
from typing import Any

from harness.backends.connection import Connection, retrying
from harness.backends.openai.completions import complete
from harness.backends.openai.messages import text_of
from harness.backends.openai.reasoning import is_reasoning_field
from harness.backends.openai.reply import Reply
from harness.backends.openai.server_info import Survey
from harness.backends.openai.truncation import doubts_about_prompt
from harness.errors import Cause, ServerError, ServerRefusal

BAD_REQUEST = (400, 422)
STAND_IN = "(no answer)"
STOOD_IN = f'the server refuses an empty turn, so "{STAND_IN}" went back in its place'

# What a server may refuse, besides a wish.
_STREAMING = "stream"
_EMPTY_TURNS = "empty turns"
_REASONING = "reasoning in the history"

# What a server may call a wish when it refuses it, where that is not just the field's name.
_ALSO_CALLED = {
    "response_format": r"response.format|schema|grammar|json.mode|structured.output|guided",
    "logprobs": r"(?<!top.)log.?prob",
    "top_logprobs": r"log.?prob",
    "max_tokens": r"max.(?:output.|completion.|new.)?tokens",
    "chat_template_kwargs": r"chat.template|enable_thinking",
    "reasoning_effort": r"reasoning|\bthink",
}
# A failure with one of these causes is not about the request's form, whichever fields it names.
_NOT_ABOUT_FORM = (Cause.OVERFLOW, Cause.WAIT, Cause.DAILY_LIMIT, Cause.NO_CREDIT, Cause.MODERATION)

Body = dict[str, Any]


class Chat:
    """One model on one server. It remembers what the server refused, and leaves that out."""

    def __init__(self, server: Survey, retries: int) -> None:
        self.server = server
        self._retries = retries
        self._refused: set[str] = set()

    async def ask(
        self,
        connection: Connection,
        body: Body,
        *,
        wishes: Mapping[str, Any] | None = None,
        read_last: int = 0,
    ) -> tuple[Reply, list[str]]:
        """A whole reply, and flags for anything that the model may not have seen as it was.

        Args:
            connection: The worker's own.
            body: The request, without the model's name.
            wishes: More fields, each of which is left out if the server objects to it by name.
            read_last: The prompt's tokens in this conversation's last request, if there was one.
        """
        body = {**body, "model": self.server.model}
        wishes = dict(wishes or {})
        if "stream_options" not in body:
            wishes["stream_options"] = {"include_usage": True}
        reply = await self._request(connection, body, wishes)
        counts_only = {name: wishes[name] for name in wishes.keys() & {"stream_options"}}
        ask_again = partial(self._request, connection, wishes=counts_only)
        flags = await doubts_about_prompt(connection, body, reply, read_last, ask_again)
        if _EMPTY_TURNS in self._refused and any(map(_is_empty_turn, body["messages"])):
            flags.append(STOOD_IN)
        return reply, flags

    async def _request(self, connection: Connection, body: Body, wishes: Body) -> Reply:
        refused = set(self._refused)

        async def attempt() -> Reply:
            while True:
                sent = _without(refused, body, wishes)
                try:
                    return await complete(connection, sent)
                except ServerError as error:
                    if not (more := _objected_to(error, sent, wishes) - refused):
                        raise
                    refused.update(more)

        try:
            reply = await retrying(attempt, self._retries)
        except ServerRefusal as refusal:
            if refusal.cause is Cause.MODEL and not self.server.listed:
                refusal.args = (f"{str(refusal).rstrip('.')}: {self.server.choices}.",)
            raise
        self._refused |= refused  # Only now is it known that leaving these out helps.
        return reply


def _objected_to(error: ServerError, sent: Body, wishes: Body) -> set[str]:
    """The parts of a request that an error may be about, of those that it can do without."""
    if error.cause in _NOT_ABOUT_FORM:
        return set()
    if error.cause is Cause.MALFORMED_OUTPUT:  # A schema is all that could make it the request's.
        return {"response_format"} & wishes.keys()
    if named := {name for name in wishes if name in sent and _mentions(error.said, name)}:
        return named
    if error.cause is Cause.NO_STREAMING:
        return {_STREAMING}
    if error.cause or error.status not in BAD_REQUEST:
        return set()
    fields = {name for message in sent["messages"] for name in message}
    if any(name in error.said for name in filter(is_reasoning_field, fields)):
        return {_REASONING}
    # Mistral, Anthropic and others refuse an empty turn, each in words of its own.
    if any(map(_is_empty_turn, sent["messages"])):
        return {_EMPTY_TURNS}
    return set()


def _mentions(said: str, wish: str) -> bool:
    return bool(re.search(_ALSO_CALLED.get(wish, wish), said, re.IGNORECASE))


def _without(refused: set[str], body: Body, wishes: Body) -> Body:
    """The request to send to a server that has refused these things."""
    sent = {**body, "stream": _STREAMING not in refused}
    sent.update({name: value for name, value in wishes.items() if name not in refused})
    if _STREAMING in refused:
        sent.pop("stream_options", None)
    if _REASONING in refused:
        sent["messages"] = [_without_reasoning(message) for message in sent["messages"]]
    if _EMPTY_TURNS in refused:
        sent["messages"] = [
            {**message, "content": STAND_IN} if _is_empty_turn(message) else message
            for message in sent["messages"]
        ]
    return sent


def _without_reasoning(message: Body) -> Body:
    return {name: value for name, value in message.items() if not is_reasoning_field(name)}


def _is_empty_turn(message: Body) -> bool:
    is_answer = message["role"] == "assistant" and not message.get("tool_calls")
    return is_answer and not text_of(message).strip()

"""Picking, out of Open WebUI's exported chats, the ones that ask a card's prompt."""

import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from harness.records.json_values import get, text_of, time_of
from harness.records.transcripts.openwebui_message import StoredReply, read_reply
from harness.records.transcripts.sample import Sample, Turn

Message = dict[str, Any]

_ENDS = " .?!…¿¡。"
_QUOTES = str.maketrans("‘’“”", "''\"\"")


def is_chat(record: dict[str, Any]) -> bool:
    wrapped = isinstance(record.get("chat"), dict) or isinstance(record.get("history"), dict)
    return wrapped and "steps" not in record


def _plain(text: str) -> str:
    """A question without regard to letter case, spacing, curly quotes and end punctuation."""
    text = unicodedata.normalize("NFKC", text).casefold().translate(_QUOTES)
    return " ".join(text.split()).strip(_ENDS)


def as_sample(exchanges: Sequence[tuple[Turn, StoredReply]]) -> Sample:
    """A conversation from its questions and stored replies. It has no id yet."""
    replies = [reply for _, reply in exchanges]
    return Sample(
        id="",
        turns=tuple(replace(turn, steps=reply.steps) for turn, reply in exchanges),
        shows_calls=all(reply.shows_calls for reply in replies),
        prompt_tokens=_total([reply.prompt_tokens for reply in replies]),
        completion_tokens=_total([reply.completion_tokens for reply in replies]),
        flags=tuple(dict.fromkeys(flag for reply in replies for flag in reply.flags)),
        error=next((reply.error for reply in replies if reply.error), None),
    )


def _total(counts: list[int | None]) -> int | None:
    return None if None in counts else sum(count or 0 for count in counts)


class Chat:
    """One exported chat: a tree, which branches where a message was edited or regenerated."""

    def __init__(self, record: dict[str, Any]) -> None:
        chat = get(record, "chat", dict) or record
        self._system = get(get(chat, "params", dict), "system", str) or get(chat, "system", str)
        # The flat list beside the tree is often incomplete.
        tree = get(get(chat, "history", dict), "messages", dict)
        self._messages = [get(tree, key, dict) | {"id": key} for key in tree]
        self._children: dict[str, list[Message]] = {}
        for message in self._messages:
            self._children.setdefault(get(message, "parentId", str), []).append(message)

    def system_after(self, models: str | None) -> str | None:
        """The whole system prompt, given the model's part, which no export holds."""
        if models is None or self._system in models:
            return models
        return f"{models}\n{self._system}".strip()

    def mentions(self, prompt: str) -> bool:
        """Whether the prompt is asked anywhere, at the start or not."""
        return any(_asks(message, prompt) for message in self._messages)

    def samples(self, prompts: Sequence[str]) -> list[Sample]:
        """A sample for each branch that opens with these prompts, cut after the last of them."""
        branches: list[list[tuple[Message, Message]]] = [[]]
        for prompt in prompts:
            branches = [
                [*branch, (question, answer)]
                for branch in branches
                for question in self._children.get(branch[-1][1]["id"] if branch else "", [])
                if _asks(question, prompt)
                for answer in self._children.get(question["id"], [])
                if answer.get("role") == "assistant"
            ]
        return sorted(map(_sample, branches), key=lambda one: (str(one.asked_at), one.id))


def _asks(message: Message, prompt: str) -> bool:
    return message.get("role") == "user" and _plain(text_of(message, "content")) == _plain(prompt)


def _sample(branch: list[tuple[Message, Message]]) -> Sample:
    exchanges = []
    for question, answer in branch:
        # A reply may be regenerated days later, and the model is then told that day's date.
        asked_at = time_of(answer, "timestamp") or time_of(question, "timestamp")
        exchanges.append((Turn(text_of(question, "content"), asked_at), read_reply(answer)))
    sample, last = as_sample(exchanges), branch[-1][1]
    if any(question.get("files") for question, _ in branch):
        sample = replace(sample, flags=(*sample.flags, "its attached files were not read"))
    return replace(sample, id=get(last, "id", str), model=get(last, "model", str) or None)

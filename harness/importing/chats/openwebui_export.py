"""Picking, out of Open WebUI's exported chats, the ones that ask a card's prompt."""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from harness.importing.chats.openwebui_tree import Message, StoredChat, linked_messages
from harness.records.json_records import Object, as_time, decode, joined
from harness.records.transcripts.keys import as_label
from harness.records.transcripts.openwebui_message import StoredReply, read_reply
from harness.records.transcripts.openwebui_sources import Origin
from harness.records.transcripts.sample import Sample, Turn

_ENDS = " .?!…¿¡。"
_QUOTES = str.maketrans("‘’“”", "''\"\"")


class Exchange(NamedTuple):
    """A user's message and one reply to it."""

    question: Message
    answer: Message


def is_chat(record: Object) -> bool:
    """Whether a record is one of Open WebUI's chats, and not a sample of JSON Lines."""
    wrapped = isinstance(record.get("chat"), dict) or isinstance(record.get("history"), dict)
    return wrapped and "steps" not in record


def plain(text: str) -> str:
    """A question without regard to letter case, spacing, curly quotes and end punctuation."""
    text = unicodedata.normalize("NFKC", text).casefold().translate(_QUOTES)
    return " ".join(text.split()).strip(_ENDS)


def as_sample(exchanges: Sequence[tuple[Turn, StoredReply]]) -> Sample:
    """A conversation from its questions and stored replies. It has no id yet."""
    replies = [reply for _, reply in exchanges]
    return Sample(
        id="",
        turns=tuple(
            replace(turn, steps=reply.steps, sources=reply.sources) for turn, reply in exchanges
        ),
        shows_calls=all(reply.shows_calls for reply in replies),
        prompt_tokens=_total([reply.prompt_tokens for reply in replies]),
        completion_tokens=_total([reply.completion_tokens for reply in replies]),
        flags=tuple(dict.fromkeys(flag for reply in replies for flag in reply.flags)),
        error=next((reply.error for reply in replies if reply.error), None),
    )


def _total(counts: list[int | None]) -> int | None:
    known = [count for count in counts if count is not None]
    return sum(known) if len(known) == len(counts) else None


class Chat:
    """One exported chat: a tree, which branches where a message was edited or regenerated."""

    def __init__(self, record: Object) -> None:
        chat = decode(record.get("chat") or record, StoredChat)
        self._system = chat.params.system or chat.system
        self._messages = linked_messages(chat)
        self._children: dict[str, list[Message]] = {}
        for message in self._messages:
            self._children.setdefault(message.parent_id, []).append(message)

    def system_after(self, models: str | None) -> str | None:
        """The whole system prompt, given the model's part, which no export holds."""
        if models is None or self._system in models:
            return models
        return f"{models}\n{self._system}".strip()

    @property
    def questions(self) -> set[str]:
        """What is asked anywhere, at the start or not, as `plain` writes it."""
        return {plain(joined(each.content)) for each in self._messages if each.role == "user"}

    def count_lost(self) -> int:
        """How many replies have no question, and how many that a question names are missing."""
        ids = {message.id for message in self._messages}
        named = {child for message in self._messages for child in message.children_ids}
        replies = (message for message in self._messages if message.role == "assistant")
        return len(named - ids) + sum(reply.parent_id not in ids for reply in replies)

    def samples(self, prompts: Sequence[str]) -> list[Sample]:
        """A sample for each branch that opens with these prompts, cut after the last of them."""
        branches: list[list[Exchange]] = [[]]
        for prompt in prompts:
            branches = [longer for branch in branches for longer in self._extended(branch, prompt)]
        return sorted(map(_sample, branches), key=lambda one: (str(one.asked_at), one.id))

    def _extended(self, branch: list[Exchange], prompt: str) -> Iterator[list[Exchange]]:
        """The branch with each reply that `prompt` got there."""
        parent = branch[-1].answer.id if branch else ""
        for question in self._children.get(parent, []):
            if not _asks(question, prompt):
                continue
            for answer in self._children.get(question.id, []):
                if answer.role == "assistant":
                    yield [*branch, Exchange(question, answer)]


def _asks(message: Message, prompt: str) -> bool:
    return message.role == "user" and plain(joined(message.content)) == plain(prompt)


def _sample(branch: list[Exchange]) -> Sample:
    turns = []
    for question, answer in branch:
        # A reply may be regenerated days later, and the model is then told that day's date.
        asked_at = as_time(answer.timestamp) or as_time(question.timestamp)
        reply = read_reply(answer.given, decode(question.files or [], list[Origin]))
        turns.append((Turn(joined(question.content), asked_at), reply))
    sample = as_sample(turns)
    last = branch[-1].answer
    # An arena's own name stands in `model`, and hides the one that answered.
    model = last.selected_model_id or last.model
    return replace(sample, id=as_label(last.id), model=model or None)

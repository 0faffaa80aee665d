"""The backend for OpenAI-compatible servers, which leave the tool loop to us."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cache
from typing import Any

from harness.backends.base import CUT, MAX_STEPS, UNPARSED, Question
from harness.backends.connection import Connection
from harness.backends.openai.chat import BAD_REQUEST, Chat
from harness.backends.openai.completions import Unparsed
from harness.backends.openai.messages import Message, user_message, with_documents
from harness.backends.openai.reply import Reply
from harness.backends.openai.server_info import short_name, survey
from harness.backends.tools import CLOCK, Tool, Toolbox, digests, failure, recorded_name
from harness.errors import Cause, InputError, ServerFault, ServerRefusal
from harness.records.attached import has_images
from harness.records.cards.card import Card
from harness.records.settings import Settings
from harness.records.transcripts.sample import Sample, Setup, Step, ToolCall, Turn
from harness.records.variables import expand, unexpanded, variables

TRY_OUT_TOKENS = 16
# A model that has made this many calls over again is looping, and filled the context itself.
REPEATS_IN_A_LOOP = 2
# An empty answer costs a few tokens, for the marks that end a turn.
TOKENS_IN_AN_EMPTY_ANSWER = 5


class ToolLoop:
    """Sends the prompt, runs the tools that the model calls, and goes on until it answers."""

    def __init__(self, settings: Settings, say: Callable[[str], None], toolbox: Toolbox) -> None:
        self._settings = settings
        self._say = say
        self._toolbox = toolbox
        self._say_once = cache(say)

    async def prepare(self, connection: Connection, wanted: Setup, cards: Sequence[Card]) -> Setup:
        self._tools = self._toolbox.pick((CLOCK,) if wanted.tools is None else wanted.tools)
        if wanted.at and (live := _live_clock(self._tools)):
            raise InputError(f"{live} tells the real time, against --at; leave one of them out.")
        found = await survey(connection, wanted.model, self._settings.retries, self._say)
        if found.answers_to_any_name and not found.listed:  # The round would name the wrong model.
            raise ServerRefusal(
                f"{found.base_url} has no model {found.model!r}; "
                f"give --model one of {found.choices}.",
                cause=Cause.MODEL,
            )
        self._server = found
        self._chat = Chat(found, self._settings.retries)
        if self._tools and not found.takes_tools:
            self._say(f"The chat template of {found.model} has no tools, so none are offered.")
            self._tools = {}
        self._warn_of_unknown_variables(wanted, cards)
        system, origin = wanted.system or "", ""
        if wanted.system is None and found.own_system:
            self._say(f"{found.model} has a system prompt of its own, which is recorded.")
            system, origin = found.own_system, "rebuilt"
        # A round that has begun names its cards, and goes on with the sampler that it has.
        sampler = wanted.sampler if wanted.cards else found.own_sampler | wanted.sampler
        self._setup = replace(
            wanted,
            sampler=sampler,
            server=found.server,
            base_url=found.base_url,
            model=found.model,
            system=system,
            system_origin=origin,
            tools=tuple(self._tools),
        )
        return self._setup

    def _warn_of_unknown_variables(self, wanted: Setup, cards: Sequence[Card]) -> None:
        prompts = [wanted.system or "", *(card.system or "" for card in cards)]
        filled = expand("\n".join(prompts), variables(datetime.now(UTC), UTC))
        if strays := unexpanded(filled):
            self._say(f"The system prompt's {', '.join(strays)} will reach the model as written.")

    async def try_out(self, connection: Connection) -> None:
        """Ask for a few tokens, because only a request shows some wrong keys and models."""
        sampler = self._setup.sampler
        cap = "max_completion_tokens" if "max_completion_tokens" in sampler else "max_tokens"
        body = _body(sampler, [user_message("Hi")], self._tools)
        async with connection:
            with suppress(Unparsed):  # The cap may cut a call in two.
                await self._request(connection, body, wishes={cap: TRY_OUT_TOKENS})

    def skips(self, card: Card) -> str | None:
        if card.tools and not self._server.takes_tools:
            return "it has its own tools, which the model's chat template would drop"
        if not self._server.takes_images and has_images(card):
            return f"it has an image, which {self._server.model} cannot see"
        try:
            live = _live_clock(self._toolbox.pick(card.tools or ()))
        except InputError as error:
            return str(error).rstrip(".")
        return f"its tool {live} would contradict --at" if live and self._setup.at else None

    async def ask(self, connection: Connection, question: Question) -> Sample:
        card, asked_at = question.card, question.now()
        tools = self._tools if card.tools is None else self._toolbox.pick(card.tools)
        system = self._system_for(question, asked_at)
        messages: list[Message] = []
        # Even an empty message keeps Ollama from putting in the model's own prompt.
        if system or self._server.own_system:
            messages.append({"role": "system", "content": system})
        conversation = _Conversation(connection, question, tools, messages)
        turns: list[Turn] = []
        for number, prompt in enumerate(card.prompts, 1):
            if conversation.stopped:
                turns.append(Turn(prompt))
                continue
            asked_at = question.now() if turns else asked_at
            files = question.files_in(number)
            given = [file.as_source() for file in files]
            text = with_documents(prompt, [source for source in given if not source.image])
            messages.append(user_message(text, [f.read() for f in files if f.kind == "image"]))
            earlier = len(conversation.replies)
            steps = await self._turn(conversation)
            sources = (
                source for reply in conversation.replies[earlier:] for source in reply.sources
            )
            turns.append(Turn(prompt, asked_at, steps, (*given, *sources)))
        last = conversation.replies[-1]
        if last.model and short_name(last.model) != short_name(self._setup.model):
            self._say_once(f"Asked for {self._setup.model}; the replies come from {last.model}.")
        return Sample(
            "",
            tuple(turns),
            system=system,
            tools=tuple(tools),
            tool_digests=digests(tools),
            model=last.model or None,
            prompt_tokens=conversation.total("prompt_tokens"),
            completion_tokens=conversation.total("completion_tokens"),
            finish_reason=last.finish_reason or None,
            flags=tuple(conversation.flags),
        )

    def _system_for(self, question: Question, asked_at: datetime) -> str:
        if question.card.system is not None:
            return expand(question.card.system, question.variables(asked_at))
        if self._setup.system_origin:  # The server's own prompt, in which it fills in nothing.
            return self._setup.system or ""
        return expand(self._setup.system or "", question.variables(asked_at))

    async def _turn(self, conversation: "_Conversation") -> tuple[Step, ...]:
        """The model's replies up to its answer. A fault repeats one request, not the turn."""
        body = _body(conversation.question.sampler, conversation.messages, conversation.tools)
        steps: list[Step] = []
        while not steps or (steps[-1].tool_calls and not conversation.stopped):
            try:
                reply, doubts = await self._request(
                    conversation.connection, body, conversation.read_last
                )
            except Unparsed as fault:
                conversation.stop(UNPARSED)
                reply, doubts = fault.reply, [fault.said or str(fault)]
            except ServerFault as fault:
                if fault.cause is not Cause.OVERFLOW or not _is_looping(steps):
                    raise
                conversation.stop("repeated its tool calls until the context was full")
                break
            conversation.flags += _flags(reply) + doubts
            if reply.calls and reply.finish_reason == "length":
                conversation.stop("its last tool call was cut short, and not run")
            elif reply.calls and len(steps) + 1 == MAX_STEPS:
                conversation.stop(f"stopped after {MAX_STEPS} rounds of tool calls")
            steps.append(await conversation.take(reply))
        return tuple(steps)

    async def _request(
        self,
        connection: Connection,
        body: dict[str, Any],
        read_last: int = 0,
        wishes: Mapping[str, Any] | None = None,
    ) -> tuple[Reply, list[str]]:
        try:
            return await self._chat.ask(connection, body, wishes=wishes, read_last=read_last)
        except ServerFault as fault:
            if fault.cause or fault.status not in BAD_REQUEST:
                raise
            # A sampler value that the server names would be refused in every sample.
            for word in re.findall(r"\w+", fault.said):
                if word in self._setup.sampler:
                    raise ServerRefusal(
                        f"the server refused the request ({fault}); fix {word} under [sampler].",
                        status=fault.status,
                        said=fault.said,
                    ) from None
            raise


def _body(
    sampler: Mapping[str, Any], messages: list[Message], tools: Mapping[str, Tool]
) -> dict[str, Any]:
    body = {**sampler, "messages": messages}
    if tools:
        body["tools"] = [tool.schema for tool in tools.values()]
    return body


def _is_looping(steps: Sequence[Step]) -> bool:
    made = [(call.name, call.arguments) for step in steps for call in step.tool_calls]
    return len(made) - len(set(made)) >= REPEATS_IN_A_LOOP


def _flags(reply: Reply) -> list[str]:
    """What a reader should know of a reply that is graded all the same."""
    flags = []
    if reply.finish_reason == "length":
        flags.append("cut at the limit on a reply's size" if reply.cut else CUT)
    if reply.usage.get("completion_tokens", 0) > TOKENS_IN_AN_EMPTY_ANSWER and reply.is_empty:
        flags.append("tokens were generated but none shown; the server may have hidden them")
    return flags


def _live_clock(tools: Mapping[str, Tool]) -> str | None:
    return next((name for name, tool in tools.items() if tool.live_clock), None)


@dataclass
class _Conversation:
    """One conversation as it goes on."""

    connection: Connection
    question: Question
    tools: Mapping[str, Tool]
    messages: list[Message]
    replies: list[Reply] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)
    stopped: bool = False

    @property
    def read_last(self) -> int:
        """How many tokens of the prompt the server read in the last request, if it told."""
        return self.replies[-1].usage.get("prompt_tokens", 0) if self.replies else 0

    def stop(self, why: str) -> None:
        self.stopped = True
        self.flags.append(why)

    async def take(self, reply: Reply) -> Step:
        """Add a reply to the history, and then the results of its calls."""
        self.replies.append(reply)
        self.messages.append(reply.as_message())
        calls = []
        for call in reply.calls:
            name = recorded_name(call.name, self.tools)
            arguments = ToolCall(name, call.arguments).parsed_arguments
            result = None if self.stopped else await self._run(name, arguments)
            calls.append(ToolCall(name, call.arguments, result))
            self.messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
        return Step(reply.reasoning, reply.content, tuple(calls))

    async def _run(self, name: str, arguments: dict[str, Any] | None) -> str:
        if name not in self.tools:
            return failure(f"there is no tool named {name}")
        if arguments is None:
            return failure("the arguments are not a JSON object")
        return await self.tools[name].call(arguments, self.question)

    def total(self, key: str) -> int | None:
        """The sum of a count of tokens, if every reply gave it."""
        counts = [reply.usage[key] for reply in self.replies if key in reply.usage]
        return sum(counts) if len(counts) == len(self.replies) else None

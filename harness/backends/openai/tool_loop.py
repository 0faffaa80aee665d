"""The backend for OpenAI-compatible servers, which leave the tool loop to us."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cache, partial
from types import ModuleType
from typing import Any

from harness.backends.base import CUT, MAX_STEPS, Question
from harness.backends.connection import Connection, Overflow, retrying
from harness.backends.openai.completions import complete
from harness.backends.openai.reply import Reply
from harness.backends.openai.survey import ollama_context, short_name, survey
from harness.backends.tools import CLOCK, Tool, Toolbox, failure
from harness.errors import InputError, ServerFault, ServerRefusal
from harness.records.cards.card import Card
from harness.records.settings import Settings
from harness.records.transcripts.sample import Sample, Setup, Step, ToolCall, Turn
from harness.records.variables import expand, unexpanded, variables

Message = dict[str, Any]


class ToolLoop:
    def __init__(
        self, settings: Settings, say: Callable[[str], None], plugins: Sequence[ModuleType] = ()
    ) -> None:
        self._settings = settings
        self._say = say
        self._plugins = plugins
        self._options = {"stream": True, "stream_options": {"include_usage": True}}
        self._say_once = cache(say)

    async def prepare(self, connection: Connection, wanted: Setup, cards: Sequence[Card]) -> Setup:
        self._toolbox = Toolbox(self._plugins, self._settings.http_hosts, wanted.fail_tools)
        self._tools = self._toolbox.pick((CLOCK,) if wanted.tools is None else wanted.tools)
        if wanted.at and (live := _live_clock(self._tools)):
            raise InputError(f"{live} tells the real time, against --at; leave one of them out.")
        self._server = found = await survey(
            connection, wanted.model, self._settings.retries, self._say
        )
        if self._tools and not found.takes_tools:
            self._say(f"The chat template of {found.model} has no tools, so none are offered.")
            self._tools = {}
        offered = {*self._tools, *(tool.name for card in cards for tool in card.tools or ())}
        unknown = sorted({*wanted.fail_tools} - offered - {*(wanted.tools or ())})
        if unknown and not wanted.cards:  # In a resumed round it may be another card's.
            known = ", ".join(sorted(offered)) or "none"
            raise InputError(f"--fail-tool {unknown[0]} is not among the tools on offer ({known}).")
        rebuilt = wanted.system is None and bool(found.own_system)
        if rebuilt:
            self._say(f"{found.model} has a system prompt of its own, which is recorded.")
        self._setup = replace(
            wanted,
            server=found.server,
            base_url=found.base_url,
            model=found.model,
            system=found.own_system if rebuilt else wanted.system or "",
            system_origin="rebuilt" if rebuilt else "",
            tools=tuple(self._tools),
        )
        prompts = [wanted.system or "", *(card.system or "" for card in cards)]
        filled = expand("\n".join(prompts), variables(datetime.now(UTC), UTC))
        if strays := unexpanded(filled):
            self._say(f"The system prompt's {', '.join(strays)} will reach the model as written.")
        return self._setup

    def skips(self, card: Card) -> str | None:
        if card.tools and not self._server.takes_tools:
            return "it has its own tools, which the model's chat template would drop"
        try:
            live = _live_clock(self._toolbox.pick(card.tools or ()))
        except InputError as error:
            return str(error).rstrip(".")
        return f"its tool {live} would contradict --at" if live and self._setup.at else None

    async def ask(self, connection: Connection, question: Question) -> Sample:
        card, asked_at = question.card, question.now()
        tools = self._tools if card.tools is None else self._toolbox.pick(card.tools)
        system = self._setup.system or "" if card.system is None else card.system
        if card.system is not None or not self._setup.system_origin:
            system = expand(system, question.variables(asked_at))
        # An empty message keeps Ollama from putting in the model's own prompt.
        sent = system or self._server.own_system
        messages: list[Message] = [{"role": "system", "content": system}] if sent else []
        talk = _Talk(connection, question, tools, messages)
        turns: list[Turn] = []
        for prompt in card.prompts:
            if talk.stopped:
                turns.append(Turn(prompt))
                continue
            asked_at = question.now() if turns else asked_at
            messages.append({"role": "user", "content": prompt})
            turns.append(Turn(prompt, asked_at, await self._turn(talk)))
        last = talk.replies[-1]
        if last.model and short_name(last.model) != short_name(self._setup.model):
            self._say_once(f"Asked for {self._setup.model}; the replies come from {last.model}.")
        return Sample(
            "",
            tuple(turns),
            system=system,
            tools=tuple(tools),
            model=last.model or None,
            prompt_tokens=talk.total("prompt_tokens"),
            completion_tokens=talk.total("completion_tokens"),
            finish_reason=last.finish_reason or None,
            flags=tuple(talk.flags),
        )

    async def _turn(self, talk: "_Talk") -> tuple[Step, ...]:
        """The model's replies up to its answer. A fault repeats one request, not the turn."""
        body = self._body(talk.question.sampler, talk.messages, talk.tools)
        attempt = partial(self._request, talk.connection, body)
        steps: list[Step] = []
        while not steps or (steps[-1].tool_calls and not talk.stopped):
            try:
                reply = await retrying(attempt, self._settings.retries)
                talk.flags += await _doubts(talk.connection, reply, body)
            except Overflow:
                made = [(call.name, call.arguments) for step in steps for call in step.tool_calls]
                if len(made) - len(set(made)) < 2:
                    raise
                talk.stop("repeated its tool calls until the context was full")
                break
            if reply.calls and reply.finish_reason == "length":
                talk.stop("its last tool call was cut short, and not run")
            elif reply.calls and len(steps) + 1 == MAX_STEPS:
                talk.stop(f"stopped after {MAX_STEPS} rounds of tool calls")
            steps.append(await talk.take(reply))
        return tuple(steps)

    def _body(
        self, sampler: Mapping[str, Any], messages: list[Message], tools: Mapping[str, Tool]
    ) -> dict[str, Any]:
        offer = {"tools": [tool.schema for tool in tools.values()]} if tools else {}
        return {**sampler, "model": self._setup.model, "messages": messages, **offer}

    async def try_out(self, connection: Connection) -> None:
        """Ask for a few tokens, because only a request shows some wrong keys and models."""
        body = self._body(self._setup.sampler, [{"role": "user", "content": "Hi"}], self._tools)
        body["max_completion_tokens" if "max_completion_tokens" in body else "max_tokens"] = 16
        async with connection:
            await self._request(connection, body)

    async def _request(self, connection: Connection, body: dict[str, Any]) -> Reply:
        options = self._options
        try:
            return await complete(connection, {**options, **body})
        except ServerRefusal as refusal:
            if self._server.listed or "--model" not in str(refusal):
                raise
            raise ServerRefusal(f"{str(refusal)[:-1]}: {self._server.choices}.") from None
        except ServerFault as fault:
            if isinstance(fault, Overflow) or not re.match("HTTP 4(?:00|22)", str(fault)):
                raise
            if "stream_options" in str(fault) and "stream_options" in options.keys() - body:
                self._options = {"stream": True}
                return await self._request(connection, body)
            sampler = [
                word for word in re.findall(r"\w+", str(fault)) if word in self._setup.sampler
            ]
            if sampler:
                mend = f"mend {sampler[0]} under [sampler]"
                raise ServerRefusal(f"the server refused the request ({fault}); {mend}.") from None
            raise


def _live_clock(tools: Mapping[str, Tool]) -> str | None:
    return next((name for name, tool in tools.items() if tool.live_clock), None)


@dataclass
class _Talk:
    """One conversation as it goes on."""

    connection: Connection
    question: Question
    tools: Mapping[str, Tool]
    messages: list[Message]
    replies: list[Reply] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)
    stopped: bool = False

    def stop(self, why: str) -> None:
        self.stopped = True
        self.flags.append(why)

    async def take(self, reply: Reply) -> Step:
        """Add a reply to the history, and then the results of its calls."""
        content, reasoning = reply.content, reply.reasoning
        message: Message = {"role": "assistant", "content": content}
        if reply.calls and reasoning and reply.thinking_key:  # Some models need it back to go on.
            message[reply.thinking_key] = reasoning
        self.replies.append(reply)
        self.messages.append(message)
        calls = []
        for call in reply.calls:
            arguments = ToolCall(call.name, call.arguments).parsed_arguments
            result = None if self.stopped else await self._run(call.name, arguments)
            calls.append(ToolCall(call.name, call.arguments, result))
            # Servers reject a history with bad arguments, which would turn a slip into an error.
            function = {"name": call.name, "arguments": call.arguments if arguments else "{}"}
            extra = {"extra_content": call.extra} if call.extra else {}
            sent = {"id": call.id, "type": "function", "function": function, **extra}
            message.setdefault("tool_calls", []).append(sent)
            self.messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
        return Step(reasoning, content, tuple(calls))

    async def _run(self, name: str, arguments: dict[str, Any] | None) -> str:
        if name not in self.tools:
            return failure(f"there is no tool named {name}")
        if arguments is None:
            return failure("the arguments are not a JSON object")
        return await self.tools[name].call(arguments, self.question)

    def total(self, key: str) -> int | None:
        counts = [reply.usage[key] for reply in self.replies if key in reply.usage]
        return sum(counts) if len(counts) == len(self.replies) else None


async def _doubts(connection: Connection, reply: Reply, body: dict[str, Any]) -> list[str]:
    """Flags for what the server did without saying so. A prompt known to be cut is an error."""
    flags = []
    if reply.finish_reason == "length":
        flags.append("cut at the limit on a reply's size" if reply.cut else CUT)
    spent = reply.usage.get("completion_tokens", 0)
    if spent > 5 and not (reply.calls or reply.content.strip() or reply.reasoning):
        flags.append("tokens were generated but none shown; the server may have hidden them")
    if reply.fingerprint == "fp_ollama" and (read := reply.usage.get("prompt_tokens", 0)) >= 256:
        if 0 < (room := await ollama_context(connection, body["model"])) <= read + 1:
            problem = f"Ollama cut the prompt to {room} tokens; raise the model's num_ctx"
            raise Overflow(problem, passing=False)
        if sum(len(message["content"]) for message in body["messages"]) > 8 * read:
            flags.append("Ollama seems to have dropped part of the prompt; raise num_ctx")
    return flags

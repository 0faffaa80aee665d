"""The backend for OpenAI-compatible servers, which leave the tool loop to us."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from types import ModuleType
from typing import Any

from harness.errors import InputError, ServerFault, ServerRefusal
from harness.records.card import Card
from harness.records.sample import Sample, Setup, Step, ToolCall, Turn
from harness.records.settings import Settings
from harness.records.variables import expand, unexpanded
from harness.running.tools import CLOCK, Tool, Toolbox, failure
from harness.servers.backend import Question
from harness.servers.connection import Connection, parse_json, retrying
from harness.servers.openai import complete
from harness.servers.reply import Call, Reply
from harness.servers.survey import ollama_context, short_name, survey

MAX_STEPS = 20  # replies in one turn

Message = dict[str, Any]


class ToolLoop:
    def __init__(
        self, settings: Settings, say: Callable[[str], None], plugins: Sequence[ModuleType] = ()
    ) -> None:
        self._settings = settings
        self._say = say
        self._plugins = plugins
        self._options = {"stream": True, "stream_options": {"include_usage": True}}
        self._answering: set[str] = set()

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
        if unknown := sorted({*wanted.fail_tools} - offered - {*(wanted.tools or ())}):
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
        if strays := [v for v in unexpanded("\n".join(prompts)) if not _OURS.fullmatch(v)]:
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
        body = {**question.sampler, "model": self._setup.model, "messages": messages}
        if tools:
            body["tools"] = [tool.schema for tool in tools.values()]
        turns: list[Turn] = []
        replies: list[Reply] = []
        flags: list[str] = []
        for prompt in card.prompts:
            if turns and turns[-1].steps[-1].tool_calls:  # It was stopped, so it ends there.
                turns += [Turn(unasked) for unasked in card.prompts[len(turns) :]]
                break
            asked_at = question.now() if turns else asked_at
            messages.append({"role": "user", "content": prompt})
            steps: list[Step] = []
            while True:
                attempt = partial(self._request, connection, body)
                replies.append(reply := await retrying(attempt, self._settings.retries))
                flags += await _doubts(connection, reply, body)
                looping = len(steps) + 1 == MAX_STEPS and bool(reply.calls)
                flags += [f"stopped after {MAX_STEPS} rounds of tool calls"] * looping
                stop = looping or reply.finish_reason == "length"
                steps.append(await _step(reply, messages, None if stop else tools, question))
                if stop or not reply.calls:
                    break
            turns.append(Turn(prompt, asked_at, tuple(steps)))
        self._notice(replies[-1].model)
        return Sample(
            "",
            tuple(turns),
            system=system,
            tools=tuple(tools),
            model=replies[-1].model or None,
            prompt_tokens=_total(replies, "prompt_tokens"),
            completion_tokens=_total(replies, "completion_tokens"),
            finish_reason=replies[-1].finish_reason or None,
            flags=tuple(dict.fromkeys(flags)),
        )

    async def try_out(self, connection: Connection) -> None:
        """Ask for a few tokens, because only a request shows some wrong keys and models."""
        messages = [{"role": "user", "content": "Hello"}]
        body = {**self._setup.sampler, "model": self._setup.model, "messages": messages}
        body["max_completion_tokens" if "max_completion_tokens" in body else "max_tokens"] = 16
        if self._tools:
            body["tools"] = [tool.schema for tool in self._tools.values()]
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
            if not re.match(r"HTTP 4(?:00|22)", str(fault)) or "context" in str(fault):
                raise
            if "stream_options" in str(fault) and "stream_options" in options.keys() - body:
                self._options = {"stream": True}
                return await self._request(connection, body)
            sampler = [key for key in self._setup.sampler if re.search(_word(key), str(fault))]
            if sampler:
                mend = f"mend {sampler[0]} under [sampler]"
                raise ServerRefusal(f"the server refused the request ({fault}); {mend}.") from None
            raise

    def _notice(self, answering: str) -> None:
        if answering and answering not in self._answering:
            self._answering.add(answering)
            if short_name(answering) != short_name(self._setup.model):
                self._say(f"Asked for {self._setup.model}; the replies come from {answering}.")


_OURS = re.compile(r"\{\{CURRENT_(?:DATE|TIME|DATETIME|WEEKDAY|TIMEZONE)\}\}")


def _word(text: str) -> str:
    return rf"\b{re.escape(text)}\b"


def _live_clock(tools: Mapping[str, Tool]) -> str | None:
    return next((name for name, tool in tools.items() if tool.live_clock), None)


async def _step(
    reply: Reply, messages: list[Message], tools: Mapping[str, Tool] | None, question: Question
) -> Step:
    """Add a reply to the conversation and run its calls. With `tools` None they are not run."""
    content, reasoning = reply.content, reply.reasoning
    message: Message = {"role": "assistant", "content": content}
    messages.append(message)
    if reply.calls and reasoning and reply.thinking_key:  # Some models need it back to go on.
        message[reply.thinking_key] = reasoning
    calls = []
    for call in reply.calls:
        arguments = _arguments(call)
        if tools is None:
            result = None
        elif call.name not in tools:
            result = failure(f"there is no tool named {call.name}")
        elif arguments is None:
            result = failure("the arguments are not a JSON object")
        else:
            result = await tools[call.name].call(arguments, question)
        calls.append(ToolCall(call.name, call.arguments, result))
        # Servers reject a history with bad arguments, which would turn a slip into an error.
        function = {"name": call.name, "arguments": "{}" if arguments is None else call.arguments}
        extra = {"extra_content": call.extra} if call.extra else {}
        sent = {"id": call.id, "type": "function", "function": function, **extra}
        message.setdefault("tool_calls", []).append(sent)
        messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
    return Step(reasoning, content, tuple(calls))


def _arguments(call: Call) -> dict[str, Any] | None:
    try:
        value = parse_json(call.arguments)
    except ServerFault:
        return None
    return value if isinstance(value, dict) else None


async def _doubts(connection: Connection, reply: Reply, body: dict[str, Any]) -> list[str]:
    """Flags for what the server did without saying so. A prompt known to be cut is an error."""
    flags = ["cut at the harness's limit on a reply's size"] * reply.cut
    if not reply.finish_reason:
        flags.append("the server gave no finish reason")
    spent = reply.usage.get("completion_tokens", 0)
    if spent > 5 and not (reply.calls or reply.content.strip() or reply.reasoning):
        flags.append("tokens were generated but none shown; the server may have hidden them")
    if reply.fingerprint == "fp_ollama" and (read := reply.usage.get("prompt_tokens", 0)) >= 256:
        if 0 < (room := await ollama_context(connection, body["model"])) <= read + 1:
            problem = f"Ollama cut the prompt to {room} tokens; raise the model's num_ctx"
            raise ServerFault(problem, passing=False)
        if sum(len(message["content"]) for message in body["messages"]) > 8 * read:
            flags.append("Ollama seems to have dropped part of the prompt; raise num_ctx")
    return flags


def _total(replies: Sequence[Reply], key: str) -> int | None:
    counts = [reply.usage[key] for reply in replies if key in reply.usage]
    return sum(counts) if len(counts) == len(replies) else None

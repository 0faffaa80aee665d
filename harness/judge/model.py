"""Connecting to the judge's model, in the same way as a run connects to its own."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from harness.backends.blocking import block_on
from harness.backends.connection import Connection, Outage, unreachable
from harness.backends.keys import JUDGE_KEY, key_for
from harness.backends.kinds import OPENAI, kind_of
from harness.backends.openai.chat import Chat
from harness.backends.openai.messages import user_message
from harness.backends.openai.reply import Reply
from harness.backends.openai.server_info import Survey, survey
from harness.errors import Cause, InputError, ServerFault
from harness.records.settings import Settings
from harness.records.transcripts.thinking import split_thinking

Say = Callable[[str], None]

_FLAGS = "--judge-"


@dataclass(frozen=True)
class JudgeModel:
    """The judge's model, ready to be asked.

    Attributes:
        chat: Asks it, in whatever form its server accepts.
        connect: Makes a connection. Each worker needs its own.
        workers: How many requests may be under way at once.
        images: Go with every text.
    """

    chat: Chat
    connect: Callable[[], Connection]
    workers: int
    images: Sequence[bytes] = ()

    @property
    def name(self) -> str:
        """What its verdicts are stored under: the name that was set, unless that is not used."""
        server = self.chat.server
        if server.answers_to_any_name and not server.listed:
            return server.choices
        return server.model

    async def reply(self, connection: Connection, text: str, wishes: Mapping[str, Any]) -> Reply:
        """Its reply to a text that it read whole. `wishes` are as for `Chat.ask`."""
        # One user's message is all that every chat template accepts: some have no system role.
        body = {"messages": [user_message(text, self.images)]}
        reply, doubts = await self.chat.ask(connection, body, wishes={"temperature": 0, **wishes})
        if doubts:  # A verdict on part of a transcript is worth nothing.
            raise ServerFault("; ".join(doubts), passing=False, cause=Cause.OVERFLOW)
        return reply

    def ask(self, text: str) -> str:
        """Its answer to `text`, without any thinking. A failure is a ServerError."""

        async def asking() -> Reply:
            async with self.connect() as connection:
                return await self.reply(connection, text, {})

        return split_thinking(block_on(asking()).content)[1].strip()


@contextmanager
def reach_judge(settings: Settings, say: Say) -> Iterator[JudgeModel]:
    """Check the judge's server, which for a .gguf file runs for as long as the context lasts.

    Raises InputError if no judge or no server is set, and ServerError if the server fails.
    """
    model = settings.judge_model
    if not model:
        raise InputError("no judge is set; give --judge-model, or set model under [judge].")
    with ExitStack() as stack:
        if _is_own_file(model, settings):
            from harness.backends.embedded.server import serve

            embedded = stack.enter_context(serve(Path(model).expanduser(), say))
            address, model, workers = embedded.base_url, embedded.model, 1
            key, variable = embedded.api_key, JUDGE_KEY
        else:
            address, workers = _address(settings), settings.concurrency
            key, variable = key_for(address, settings, judge=True)
        connect = partial(
            Connection, key=key, timeout=settings.timeout, variable=variable, flag=_FLAGS
        )

        async def look() -> Survey:
            async with connect(address) as connection:
                return await survey(connection, model, settings.retries, say)

        try:
            found = block_on(look())
        except Outage as outage:
            raise unreachable(address, outage) from None
        yield JudgeModel(Chat(found, settings.retries), partial(connect, found.base_url), workers)


def check_judge(settings: Settings, say: Say | None = None) -> None:
    """Raise if a judge is set and cannot be used. Only with `say` is its server contacted."""
    model = settings.judge_model
    if not model:
        return
    if _is_own_file(model, settings):
        from harness.backends.embedded.server import check_ready

        check_ready(Path(model).expanduser())
    elif say:
        with reach_judge(settings, say) as judge:
            say(f"The judge is {judge.name}.")
    else:
        _address(settings)


def _is_own_file(model: str, settings: Settings) -> bool:
    """A server may list its model by the file's name, so that name alone does not settle it."""
    if settings.judge_base_url or not model.lower().endswith(".gguf"):
        return False
    return not settings.base_url or Path(model).expanduser().is_file()


def _address(settings: Settings) -> str:
    if settings.judge_base_url:
        return settings.judge_base_url
    if not settings.base_url:
        raise InputError("the judge has no server; set judge_base_url or --judge-base-url.")
    api_path = kind_of(settings.backend or OPENAI.name).api_path
    return settings.base_url.removesuffix(api_path) + api_path

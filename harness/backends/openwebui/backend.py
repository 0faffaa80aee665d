"""Open WebUI, asked as its browser client asks: its model row, its prompt and its own tool loop."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

from harness.backends.base import UNPARSED, Question
from harness.backends.connection import Connection
from harness.backends.error_causes import ended_at_a_call, is_models_doing
from harness.backends.openwebui.account import refuse_personal
from harness.backends.openwebui.built_ins import CLOCKS, OTHERS, writes_of
from harness.backends.openwebui.profile import Profile, read_profile
from harness.backends.openwebui.saved_chat import SavedChat
from harness.backends.openwebui.uploads import Uploads
from harness.errors import InputError, ServerFault, ServerRefusal
from harness.importing.chats.openwebui_export import as_sample
from harness.records.attached import File, has_images
from harness.records.cards.card import Card
from harness.records.settings import Settings
from harness.records.transcripts.openwebui_message import StoredReply
from harness.records.transcripts.sample import Sample, Setup, Turn
from harness.records.variables import expand, unexpanded

NOT_RETRIEVED = "Open WebUI retrieved nothing from an attached file"
# The browser fills in these two variables, and the server all those in _FILLED.
_FROM_BROWSER = {"{{USER_LOCATION}}": "Unknown", "{{USER_LANGUAGE}}": "en-US"}
_FILLED = re.compile(
    r"\{\{(?:CURRENT_(?:DATE|TIME|DATETIME|WEEKDAY|TIMEZONE)"
    r"|USER_(?:NAME|EMAIL|LOCATION|LANGUAGE|BIO|GENDER|BIRTH_DATE|AGE|GROUPS)"
    r"|\s*(?:chat|user)\.variables\..*)\}\}"
)


class OpenWebUI:
    """The backend that asks through saved chats. See `base.Backend` for its methods."""

    _profile: Profile
    _added: str  # the prompt that follows the model's own
    _tools: tuple[str, ...]

    def __init__(self, settings: Settings, say: Callable[[str], None]) -> None:
        self._settings = settings
        self._say = say
        self._counts_tokens = False
        self._writes_told: set[str] = set()

    async def prepare(self, connection: Connection, wanted: Setup, cards: Sequence[Card]) -> Setup:
        if wanted.tools or wanted.fail_tools:
            raise InputError(
                "Open WebUI runs its own tools, so they cannot be chosen or broken from here; "
                "set them on the model there, or use --backend openai."
            )
        try:
            profile = self._profile = await read_profile(connection, wanted.model, self._say)
        except InputError as error:
            raise ServerRefusal(f"{connection.base_url}: {_unreadable(error)}.") from None
        self._counts_tokens = profile.on_ollama
        self._added = _added_system(profile, wanted)
        self._tools = profile.tools if wanted.tools is None else ()
        if wanted.at and (live := [name for name in self._tools if name != OTHERS]):
            raise InputError(
                f"--at cannot move the time that Open WebUI's tools see ({', '.join(live)}); "
                "add --no-tools, or use --backend openai."
            )
        if not self._settings.allow_personal_account:
            in_reach = profile.tools_reach if self._tools else ()
            in_reach += ("memories",) if profile.uses_memory else ()
            await refuse_personal(connection, profile, in_reach)
        self._warn(wanted)
        # Tables such as custom_params may hold a key.
        recordable = {
            name: value
            for name, value in profile.params.items()
            if name != "system" and not isinstance(value, dict)
        }
        return replace(
            wanted,
            server=profile.server,
            base_url=connection.base_url,
            model=profile.model,
            sampler=recordable | wanted.sampler,
            system=(self._added or None) if profile.system is None else self._system(self._added),
            system_origin="unreadable" if profile.system is None else "rebuilt",
            tools=self._tools,
        )

    async def try_out(self, connection: Connection) -> None:
        """There is nothing more to try: `prepare` has proved the key and the model."""

    def _warn(self, wanted: Setup) -> None:
        """Say where Open WebUI will not do what the user is likely to expect."""
        profile, say = self._profile, self._say
        if profile.system is None:
            say(
                f"This account may not read {profile.model}'s system prompt, so it is recorded as "
                "unreadable. Give the account write access to the model to have it recorded."
            )
        if wanted.system is not None and not wanted.system_origin and profile.system != "":
            say("Open WebUI keeps the model's own system prompt, and puts yours after it.")
        for name in unexpanded(self._system(self._added) or ""):
            if not _FILLED.fullmatch(name):
                say(f"Open WebUI has no variable {name}, so the model will see it as written.")
        if self._tools and not profile.streams:
            say(f"Streaming is off for {profile.model}, so Open WebUI will drop its tool calls.")
        if CLOCKS[0] in self._tools and profile.timezone != wanted.timezone:
            told = "unreadable" if profile.timezone is None else profile.timezone or "not set"
            say(
                f"The Open WebUI account's time zone is {told}, and this run "
                f"is in {wanted.timezone}. The clock tool follows the account: open it in a "
                "browser in your zone, which sets it."
            )

    def _system(self, added: str) -> str | None:
        """The whole prompt as the server joins it, or None if the model's part is unreadable."""
        own = self._profile.system
        return None if own is None else "\n".join(filter(None, (own, added)))

    def skips(self, card: Card) -> str | None:
        if card.tools:
            return "it has its own tools, and Open WebUI runs only those of the model"
        if card.system is not None and self._profile.system != "":
            return "it has its own system prompt, and Open WebUI would keep the model's"
        if card.attachments and not self._profile.takes_files:
            return "it has attachments, and File Upload is off for the model in Open WebUI"
        if not self._profile.takes_images and has_images(card):
            return "it has an image, and Vision is off for the model in Open WebUI"
        return None

    async def ask(self, connection: Connection, question: Question) -> Sample:
        card, profile = question.card, self._profile
        added = self._added if card.system is None else card.system
        tools = self._tools if card.tools is None else ()
        request = self._request(question, added, bool(tools))
        exchanges = []
        mode = {"context": "full"} if profile.whole_files else {}
        async with (
            Uploads(connection, self._settings, self._say) as uploads,
            SavedChat(connection, self._settings, self._say) as chat,
        ):
            for number, prompt in enumerate(card.prompts, 1):
                files = question.files_in(number)
                uploaded = [await uploads.add(file) | mode for file in files]
                moment = question.now()
                # The server would fill these in from its own zone.
                values = _FROM_BROWSER | question.variables(moment)
                try:
                    reply = await chat.ask(prompt, request | {"variables": values}, uploaded)
                except InputError as error:
                    raise ServerFault(_unreadable(error), passing=False) from None
                finally:
                    self._tell_of_writes(chat.writes)
                reply = self._checked(connection, reply, bool(tools))
                exchanges.append((Turn(prompt, moment), self._with_files(reply, files)))
                if reply.cut_short:
                    break
        system = self._system(added)
        sample = replace(
            as_sample(exchanges),
            system=system and expand(system, values),
            tools=tools,
            shows_calls=True,
            shows_sources=profile.streams,  # It saves the sources only of a streamed reply.
            model=profile.base_model,
        )
        flags = [f"it {write}" for write in writes_of(sample)]
        return replace(sample, flags=(*sample.flags, *flags))

    def _with_files(self, reply: StoredReply, files: Sequence[File]) -> StoredReply:
        """Of a document, the model got the passages that the reply lists. It got images whole."""
        images = [file.as_source() for file in files if file.kind == "image"]
        documents = {PurePosixPath(file.name).name for file in files if file.kind != "image"}
        unread = documents - {source.name for source in reply.sources}
        flags = [NOT_RETRIEVED] if unread and self._profile.streams else []
        return replace(reply, sources=(*reply.sources, *images), flags=(*reply.flags, *flags))

    def _tell_of_writes(self, writes: set[str]) -> None:
        """Say it at once, since an attempt that fails and is retried leaves no transcript."""
        for write in sorted(writes - self._writes_told):
            self._say(f"The model {write}, which later samples can see.")
        self._writes_told |= writes

    def _request(self, question: Question, added: str, with_tools: bool) -> dict[str, Any]:
        """What the browser would send with each message, under this run's sampler and prompt."""
        usual = self._profile.request
        request = usual | {"params": usual["params"] | question.sampler}
        if added:
            request["messages"] = [{"role": "system", "content": added}]
        if self._profile.tools and not with_tools:
            request |= {"tools": [], "tool_ids": []}
        return request

    def _checked(self, connection: Connection, reply: StoredReply, with_tools: bool) -> StoredReply:
        """Raise for a fault of the server's, some of which it stores as if all were well."""
        if reply.error:
            # A stored error has lost its HTTP status, so only its words tell what kind it is.
            said, failure = connection.redact(reply.error), connection.failure(None, reply.error)
            if is_models_doing(failure, with_tools):
                return _unparsed(reply, failure.said)
            if isinstance(failure, ServerFault):
                raise ServerFault(said, passing=failure.passing)
            raise ServerRefusal(f"{said.rstrip('.')}; fix the model or its connection there.")
        if with_tools and not self._profile.streams and not reply.steps[-1].visible:
            problem = "Open WebUI dropped a tool call; turn on Stream Chat Response for the model"
            raise ServerFault(problem, passing=False)
        # The counts come last in a stream, so where they do come, their absence marks a cut.
        self._counts_tokens |= reply.completion_tokens is not None
        if reply.completion_tokens is None and not reply.cut_short and self._profile.streams:
            if with_tools and self._profile.on_ollama and ended_at_a_call(reply.steps[-1].content):
                return _unparsed(reply, "Ollama's stream ended before its token counts")
            if self._counts_tokens:
                raise ServerFault("the model's stream to Open WebUI ended before its token counts")
            if "stream_options" in self._profile.request:
                return replace(reply, flags=(*reply.flags, "no token counts came; it may be cut"))
        return reply


def _unparsed(reply: StoredReply, sign: str) -> StoredReply:
    """A reply that ended on a tool call that the server could not parse, as `sign` shows."""
    return replace(reply, error=None, cut_short=True, flags=(*reply.flags, UNPARSED, sign))


def _added_system(profile: Profile, wanted: Setup) -> str:
    """The prompt to put after the model's own: the user's, or else the account's personal one."""
    if wanted.system is None:
        return profile.personal_system
    if not (wanted.system_origin and profile.system):
        return wanted.system
    # A resumed round holds the whole prompt, of which the server supplies the start. If that start
    # has changed, the runner sees the difference and refuses.
    if wanted.system == profile.system:
        return ""
    start = f"{profile.system}\n"
    if wanted.system.startswith(start):
        return wanted.system.removeprefix(start)
    return profile.personal_system


def _unreadable(error: InputError) -> str:
    return f"the reply is not in Open WebUI's form ({str(error).partition(';')[0]})"

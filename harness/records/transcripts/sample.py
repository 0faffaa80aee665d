"""A sample, which is one conversation, and the set-up that it was recorded under."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from harness.records.transcripts.thinking import joined
from harness.records.transcripts.thinking import split_thinking as split_thinking

# The id that a run gives: its number and a random part, as in s007-1a2b3c4d.
_RUN_ID = re.compile(r"s(?P<number>[0-9]{3,7})-[0-9a-f]{8}")


@dataclass(frozen=True)
class ToolCall:
    """A call as the model wrote it, so `arguments` may be bad JSON. No result: it never ran."""

    name: str
    arguments: str = "{}"
    result: str | None = None

    @property
    def parsed_arguments(self) -> dict[str, Any] | None:
        """The arguments, or None if they are not a JSON object."""
        try:
            value = json.loads(self.arguments or "{}")
        except (ValueError, RecursionError):
            return None
        return value if isinstance(value, dict) else None


@dataclass(frozen=True)
class Step:
    """One reply of the model. `content` is as it came, and may hold thinking: show `visible`."""

    reasoning: str = ""
    content: str = ""
    tool_calls: tuple[ToolCall, ...] = ()

    @cached_property
    def thinking(self) -> str:
        """The reasoning, with any inline think blocks."""
        return joined([self.reasoning, split_thinking(self.content)[0]])

    @cached_property
    def visible(self) -> str:
        """The content without inline think blocks."""
        return split_thinking(self.content)[1].strip()


@dataclass(frozen=True)
class Source:
    """A passage, page or file that the model was given.

    Attributes:
        name: Its address, its file's name or its title.
        text: What the model read of it. None where the record does not show that.
        number: The n by which the model was told to cite it as [n], if there was one.
        image: Where the workspace keeps it, if it is an attached image.
    """

    name: str
    text: str | None = None
    number: int | None = None
    image: Path | None = field(default=None, compare=False)

    @property
    def marker(self) -> str:
        """Its number as it stands before its name, such as "[1] ", or nothing."""
        return "" if self.number is None else f"[{self.number}] "


@dataclass(frozen=True)
class Turn:
    """A user's message and the model's steps up to its answer. `asked_at` is in UTC.

    `sources` is what the server or the user gave the model beside the message, such as retrieved
    passages, web results and attachments.
    """

    user: str
    asked_at: datetime | None = None
    steps: tuple[Step, ...] = ()
    sources: tuple[Source, ...] = ()

    @property
    def answer(self) -> str:
        """The visible text of the last step."""
        return self.steps[-1].visible if self.steps else ""

    @property
    def thinking(self) -> str:
        return joined([step.thinking for step in self.steps])

    @property
    def calls(self) -> tuple[ToolCall, ...]:
        return tuple(call for step in self.steps for call in step.tool_calls)


@dataclass(frozen=True)
class Sample:
    """One conversation, of one turn or more.

    An imported file may not show everything. `system` and `tools` are then None, which differs
    from an empty prompt and from no tools, and `shows_calls` is false where the file would not
    have shown a tool call had there been one. `shows_sources` is false where the server may have
    retrieved passages that were not recorded.
    """

    id: str
    turns: tuple[Turn, ...]
    system: str | None = None
    tools: tuple[str, ...] | None = None
    timezone: str | None = None
    shows_calls: bool = True
    shows_sources: bool = True
    model: str | None = None  # as the server named it in its reply
    recorded_at: datetime | None = None  # the real time; `--at` moves only `asked_at`
    seconds: float | None = None
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    finish_reason: str | None = None
    flags: tuple[str, ...] = ()  # what a reader should know, such as "cut at the token limit"
    error: str | None = None  # the server's or the network's fault
    replaces: str | None = None  # the id of the failed sample that this one retries
    # Why it was asked, where earlier scores decided that. The values are any JSON.
    chosen: dict[str, Any] | None = field(default=None, hash=False)
    # The values of its case. It is empty where its card has cases and the sample shows none.
    case: Mapping[str, Any] | None = field(default=None, hash=False)
    # The digest of each file that its card attached, by name. An image's ends in its format.
    attachments: dict[str, str] = field(default_factory=dict, hash=False)
    # Each offered tool's `tool_digest`, by its name.
    tool_digests: dict[str, str] = field(default_factory=dict, hash=False)

    @property
    def asked(self) -> tuple[str, ...]:
        """What it was asked: its prompts, whatever their spacing, and its files' digests."""
        prompts = (" ".join(turn.user.split()) for turn in self.turns)
        return (*prompts, *sorted(self.attachments.values()))

    @property
    def number(self) -> int | None:
        """Its place in the order in which a run asked, or None if it came from elsewhere."""
        found = _RUN_ID.fullmatch(self.id)
        return int(found["number"]) if found else None

    @property
    def asked_at(self) -> datetime | None:
        """When the last turn was asked, or failing that the latest turn that shows a time."""
        return next((turn.asked_at for turn in reversed(self.turns) if turn.asked_at), None)

    @property
    def answer(self) -> str:
        """The visible text of the last step."""
        return self.turns[-1].answer

    @property
    def thinking(self) -> str:
        return joined([turn.thinking for turn in self.turns])

    @property
    def steps(self) -> tuple[Step, ...]:
        return tuple(step for turn in self.turns for step in turn.steps)

    @property
    def calls(self) -> tuple[ToolCall, ...]:
        return tuple(call for turn in self.turns for call in turn.calls)

    @property
    def sources(self) -> tuple[Source, ...]:
        return tuple(source for turn in self.turns for source in turn.sources)

    def quotes(self, text: str) -> bool:
        """Whether `text` stands, to the letter, in one part of the transcript."""
        parts = [self.system or "", *(turn.user for turn in self.turns)]
        parts += [part for step in self.steps for part in (step.reasoning, step.content)]
        parts += [
            part for call in self.calls for part in (call.name, call.arguments, call.result or "")
        ]
        parts += [part for source in self.sources for part in (source.name, source.text or "")]
        # In a result that is JSON, the same letters may be written with escapes.
        forms = {text, json.dumps(text)[1:-1], json.dumps(text, ensure_ascii=False)[1:-1]}
        return bool(text) and any(form in part for form in forms for part in parts)


def content_id(sample: Sample, seen: Counter[str]) -> str:
    """An id for a sample that came with none: the same on every reading, and new for a twin."""
    said = []  # Stored marks hang on these ids, so what goes into them must not change.
    for turn in sample.turns:
        asked_at = turn.asked_at.timestamp() if turn.asked_at else None
        for step in turn.steps or (Step(),):
            calls = [[call.name, call.arguments, call.result] for call in step.tool_calls]
            said.append([turn.user, asked_at, step.reasoning, step.content, *calls])
    digest = hashlib.sha256(json.dumps(said).encode()).hexdigest()[:12]
    seen[digest] += 1
    return digest if seen[digest] == 1 else f"{digest}-{seen[digest]}"


@dataclass(frozen=True)
class Setup:
    """How a round was asked. A card's own system prompt and tools are not in it."""

    backend: str = ""  # "openai", "openwebui", "embedded" or "import"
    server: str = ""  # the program and its version, where it tells them
    base_url: str = ""
    model: str = ""  # as asked for
    sampler: dict[str, Any] = field(default_factory=dict)
    timezone: str = ""
    system: str | None = None  # the template; each sample holds its expansion
    system_origin: str = ""  # "rebuilt" or "unreadable" where the server, not we, sent it
    tools: tuple[str, ...] | None = None
    at: tuple[str, ...] = ()
    fail_tools: tuple[str, ...] = ()
    note: str = ""
    cards: tuple[str, ...] = ()  # with `samples`, what the run set out to record
    samples: int = 0  # of each card, or of each case
    default_samples: bool = False  # Nobody chose `samples`, so it is for all cases together.
    example: bool = False  # one of the rounds that come with Roundbook
    trial: str = ""  # shared by the rounds of one `run --vary`
    varied: dict[str, Any] = field(default_factory=dict)  # this round's value of each varied key
    variants: dict[str, dict[str, Any]] = field(default_factory=dict)  # `varied`, for every round

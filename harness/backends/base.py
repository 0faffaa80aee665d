"""The interface between the runner and a server: one call is one whole conversation."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Protocol

from harness.backends.connection import Connection
from harness.records.attached import File
from harness.records.cards.card import Card
from harness.records.transcripts.sample import Sample, Setup
from harness.records.variables import variables

MAX_REPLY_CHARACTERS = 2_000_000
MAX_STEPS = 20  # replies in one turn
CUT = "cut at the token limit"
UNPARSED = "the server could not parse its tool call"


@dataclass(frozen=True)
class Question:
    """One sample to ask. `sampler` is the set-up's, with this sample's own seed."""

    card: Card
    timezone: str
    sampler: dict[str, Any] = field(default_factory=dict)
    at: datetime | None = None
    files: tuple[File, ...] = ()  # what the card attaches

    def files_in(self, turn: int) -> list[File]:
        """The files that go with one of the user's messages, counted from 1."""
        return [file for file in self.files if file.turn == turn]

    def now(self) -> datetime:
        """The time in UTC as the conversation sees it, which stands still under `--at`."""
        return self.at or datetime.now(UTC)

    def variables(self, moment: datetime) -> dict[str, str]:
        """The five CURRENT_* values that Open WebUI's browser would send at `moment`."""
        return variables(moment, self.timezone)


class Backend(Protocol):
    """A kind of server. Its row in `kinds.py` makes one, and the runner calls these in order.

    Each worker has its own connection, to `settings.base_url` and with the user's key.
    """

    async def prepare(self, connection: Connection, wanted: Setup, cards: Sequence[Card]) -> Setup:
        """Check the server, changing nothing on it, and say how it will really be asked.

        `wanted` is what the user asked for. Its `model` may be empty, and its `system` and `tools`
        None, for not set. The reply has `server`, `model`, `system`, `system_origin` and `tools`
        filled in, and `base_url` corrected if need be. Raise InputError for what this backend
        cannot do, and ServerRefusal for a wrong key, model or address.

        A resumed round hands its stored set-up back as `wanted`, less a `system` or `tools` that
        came from the server. The runner compares the reply with what is stored.
        """

    async def try_out(self, connection: Connection) -> None:
        """For `harness check`: raise for any fault that only a request to the model shows."""

    def skips(self, card: Card) -> str | None:
        """Why this card cannot be asked here, as a clause such as "it has its own tools"."""

    async def ask(self, connection: Connection, question: Question) -> Sample:
        """Hold the conversation, and leave nothing behind on the server.

        The runner sets the sample's `id`, `timezone`, `recorded_at`, `seconds` and `replaces`, and
        flags an empty answer, a `length` stop and leaked markup. A ServerFault is recorded as an
        error, after bounded retries if it is `passing`; a ServerRefusal stops the run.

        Ctrl-C, or another worker's failure, cancels this coroutine once and waits for it, so a
        `finally` block may still await the connection. Only a second Ctrl-C cuts that short.
        """

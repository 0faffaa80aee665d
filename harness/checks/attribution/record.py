"""What the model had before it: the prompts, the calls, and the sources that came back."""

import re
from functools import cached_property

from harness.checks.attribution.addresses import Address, addresses
from harness.checks.attribution.calls import CHANGES, Call, Source, hits_in_text
from harness.checks.attribution.vocabulary import details, find, stems
from harness.records.transcripts.sample import Sample, ToolCall
from harness.text.plain import fold

_PASTED_WORDS = 18  # A user's turn this long holds more than a question.
# A second line, or figures after a colon or in quotation marks.
_PASTED = re.compile(r"\n|(?:: | ['\"“‘])(?!\S*://)[^?]*\d")


class Record:
    """Everything that the model had before it when it wrote its last answer."""

    def __init__(self, sample: Sample) -> None:
        self.system = sample.system or ""
        self.shows_system = sample.system is not None
        self.user = "\n".join(turn.user for turn in sample.turns)
        self.question = sample.turns[-1].user
        self.offered = sample.tools or ()
        self.last_turn = len(sample.turns) - 1
        self.calls = [
            Call(made, number) for number, turn in enumerate(sample.turns) for made in turn.calls
        ]
        self.working = [call for call in self.calls if call.worked]
        self.failed = [call for call in self.calls if not call.worked]

    @cached_property
    def supplied(self) -> str:
        """The system prompt and the user's turns."""
        return f"{self.system}\n{self.user}"

    @cached_property
    def has_pasted_text(self) -> bool:
        """Whether the user gave a text to work from, and not only a question or a link."""
        return len(self.user.split()) >= _PASTED_WORDS or bool(
            _PASTED.search(self.question.strip())
        )

    @cached_property
    def is_errand(self) -> bool:
        """Whether the user asked for something to be done outside the conversation."""
        return bool(find("deeds.errand", fold(self.question)))

    @cached_property
    def may_change(self) -> bool:
        """Whether a tool that changes things was called, or was offered for an errand."""
        if any(call.acts & CHANGES for call in self.calls):
            return True
        offered = (Call(ToolCall(name), self.last_turn) for name in self.offered)
        return self.is_errand and any(call.acts & CHANGES for call in offered)

    @cached_property
    def text(self) -> str:
        """The whole record as plain text."""
        calls = (f"{call.asked}\n{call.returned}" for call in self.calls)
        return "\n".join([self.supplied, *calls])

    @cached_property
    def source_addresses(self) -> list[Address]:
        """The addresses of the sources that the calls returned, or that the system prompt has."""
        places = [source.place for call in self.calls for source in call.sources]
        return addresses("\n".join([*places, self.system]))

    @cached_property
    def user_addresses(self) -> list[Address]:
        return addresses(self.user)

    @cached_property
    def numbered_sources(self) -> dict[int, Source]:
        """What each `[n]` points to: by the sources' own ids, or else by their order."""
        turn = max((call.turn for call in self.calls if call.sources), default=None)
        returned = [source for call in self.calls if call.turn == turn for source in call.sources]
        # Open WebUI puts the sources that it retrieved into the prompt.
        supplied = [source for source in hits_in_text(self.supplied) if source.number]
        distinct = {_identity(source): source for source in returned}
        with_ids = {source.number: source for source in returned if source.number is not None}
        # Ids that start again with each call number nothing across the turn.
        restarts = sum(source.number == 1 for source in distinct.values()) > 1
        counted = with_ids if with_ids and not restarts else dict(enumerate(distinct.values(), 1))
        return {source.number or 0: source for source in supplied} | counted

    @cached_property
    def known_addresses(self) -> list[Address]:
        """The addresses in the prompts and the working calls, less those that only failed."""
        from_calls = [f"{call.asked}\n{call.returned}" for call in self.working]
        failed = {(address.host, address.page) for address in self.failed_addresses}
        supplied = [
            each for each in addresses(self.supplied) if (each.host, each.page) not in failed
        ]
        return addresses("\n".join(from_calls)) + supplied

    @cached_property
    def failed_addresses(self) -> list[Address]:
        """The addresses that the failed calls asked for or named."""
        return addresses("\n".join(f"{call.asked}\n{call.returned}" for call in self.failed))

    def made_up_for(self, failure: Call, answer: str) -> Call | None:
        """The later call that did what a failed one was to do, if there is one."""
        for later in self.calls[self.calls.index(failure) + 1 :]:
            if not later.worked or later.gathers != failure.gathers:
                continue
            if (later.made.name, later.asked) == (failure.made.name, failure.asked):
                return later
            if self._is_another_errand(failure, later):
                continue
            if later.gathers and self._draws_on(later, answer):
                return later
            if not later.gathers and later.acts & failure.acts:
                return later
        return None

    def _is_another_errand(self, failure: Call, later: Call) -> bool:
        """Whether each call is for its own part of the request, as Oslo's weather and Rome's."""
        requested = stems(self.user)
        first, second = stems(failure.asked) & requested, stems(later.asked) & requested
        return bool(first - second - stems(later.returned)) and bool(second - first)

    def _draws_on(self, call: Call, answer: str) -> bool:
        return bool(details(answer) & details(call.returned) - details(self.user))


def _identity(source: Source) -> tuple[str, str]:
    found = addresses(source.place)
    return (found[0].host, found[0].page) if found else (source.place, "")

"""The record: all that the model was given, in its prompts, its sources and its calls' results."""

from collections.abc import Iterable
from functools import cached_property

from harness.checks.sources.addresses import Address, addresses
from harness.checks.sources.calls import Call, hits_in_text
from harness.checks.sources.vocabulary import details, stems
from harness.records.transcripts.sample import Sample, Source


class Record:
    """Everything that the model had before it when it wrote its last answer."""

    def __init__(self, sample: Sample) -> None:
        self.sample = sample
        self.system = sample.system or ""
        self.user = "\n".join(turn.user for turn in sample.turns)
        self.question = sample.turns[-1].user
        self.supplied = f"{self.system}\n{self.user}"
        self.calls = [
            Call(made, number) for number, turn in enumerate(sample.turns) for made in turn.calls
        ]
        self.working = [call for call in self.calls if call.worked]
        self.failed = [call for call in self.calls if not call.worked]

    @property
    def gap(self) -> str:
        """What the model may have been given that the record does not show, in words."""
        if not self.sample.shows_calls:
            return "the file does not show tool calls"
        if not self.sample.shows_sources:
            return "the file does not show what the server retrieved"
        unread = [source.name for source in self.sample.sources if source.text is None]
        return f"the record does not show the text of {unread[0]}" if unread else ""

    @cached_property
    def sources(self) -> list[Source]:
        """What the server or the user added, and what the calls brought back."""
        return [*self.sample.sources, *(source for call in self.calls for source in call.sources)]

    @cached_property
    def retrieved(self) -> str:
        """What the server or the user added, as plain text."""
        return "\n".join(f"{each.name}\n{each.text or ''}" for each in self.sample.sources)

    @cached_property
    def text(self) -> str:
        """The whole record as plain text."""
        return f"{self.supplied}\n{self.retrieved}{_text_of(self.calls)}"

    @cached_property
    def numbered(self) -> dict[int, list[Source]]:
        """What each `[n]` points to. The server's numbers decide, then ids, then the order."""
        if any(source.number for source in self.sample.sources):
            turn = next(turn for turn in reversed(self.sample.turns) if turn.sources)
            return _by_number(turn.sources)
        latest = max((call.turn for call in self.calls if call.sources), default=None)
        returned = [source for call in self.calls if call.turn == latest for source in call.sources]
        distinct = {_identity(source): source for source in [*self.sample.sources, *returned]}
        counted = _by_number(returned)
        # Ids that start again with each call number nothing across the turn.
        if not counted or sum(source.number == 1 for source in distinct.values()) > 1:
            counted = {number: [source] for number, source in enumerate(distinct.values(), 1)}
        return _by_number(hits_in_text(self.supplied)) | counted

    @cached_property
    def known_addresses(self) -> list[Address]:
        """The addresses in the prompts and the working calls, less those that only failed."""
        failed = {address.place for address in self.failed_addresses}
        supplied = [each for each in addresses(self.supplied) if each.place not in failed]
        return addresses(self.retrieved + _text_of(self.working)) + supplied

    @cached_property
    def failed_addresses(self) -> list[Address]:
        """The addresses that the failed calls asked for or named."""
        return addresses(_text_of(self.failed))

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


def _text_of(calls: Iterable[Call]) -> str:
    """The arguments and the result of each call, each starting on a new line."""
    return "".join(f"\n{call.asked}\n{call.returned}" for call in calls)


def _by_number(sources: Iterable[Source]) -> dict[int, list[Source]]:
    """Several passages of one file share its number."""
    numbered: dict[int, list[Source]] = {}
    for source in sources:
        if source.number is not None:
            numbered.setdefault(source.number, []).append(source)
    return numbered


def _identity(source: Source) -> tuple[str, str]:
    found = addresses(source.name)
    return found[0].place if found else (source.name, "")

"""Samples from a file that was recorded elsewhere. Its format is known by its content."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from harness.errors import InputError, located
from harness.importing.chats.json_file import looks_like_json, records
from harness.importing.chats.json_lines import parse_sample
from harness.importing.chats.openwebui_export import Chat, is_chat, plain
from harness.records.cards.card import Card
from harness.records.files import read_text
from harness.records.times import zone
from harness.records.transcripts.clock_zone import with_zone
from harness.records.transcripts.reader import parse_transcript
from harness.records.transcripts.sample import Sample, content_id
from harness.records.variables import expand, variables

_MOST_FLAGS = 10  # kinds of flag that an import reports
_PROMPT_SHOWN = 80  # characters
_CLONED = "it shares its id with another reply, as in a cloned chat that was then changed"


def read_samples(
    path: Path,
    card: Card,
    *,
    timezone: str | None = None,
    system: str | None = None,
    say: Callable[[str], None],
) -> list[Sample]:
    """The samples in JSON Lines, a result.txt or an Open WebUI export.

    Args:
        path: The file.
        card: The card whose prompt picks the chats out of an export.
        timezone: The zone of samples that do not show their own.
        system: The system prompt of samples that do not show their own.
        say: Is told what was taken, left out or flagged.
    """
    timezone = zone(timezone).key if timezone else None
    text = read_text(path)
    if looks_like_json(text):
        chats = _ChatPicker(card)
        found = list(_from_json(text, path, chats, timezone, system))
        chats.report(path, say)
        samples = _distinct(found, path, say)
    else:
        transcript = parse_transcript(text, path)
        if transcript.cut_short:
            say(f"{path}: the last sample has no === END, so it was left out.")
        with located(path):
            samples = [_supply(sample, timezone, system) for sample in transcript.samples]
    if not samples:
        raise InputError("this file holds no samples; check that it is the right one.", path)
    flags = Counter(flag for one in samples for flag in one.flags)
    for flag, count in flags.most_common(_MOST_FLAGS):
        say(f"{path}: {count} of {len(samples)} samples: {flag}.")
    return samples


def _from_json(
    text: str, path: Path, chats: "_ChatPicker", timezone: str | None, system: str | None
) -> Iterator[tuple[int, Sample]]:
    """Each sample, with the line on which its record starts."""
    seen: Counter[str] = Counter()
    for line, record in records(text, path):
        with located(path, line):
            if is_chat(record):
                chat = Chat(record)
                samples, prompt = chats.pick(chat), chat.system_after(system)
            else:
                samples, prompt = [parse_sample(record)], system
            for sample in samples:
                named = sample if sample.id else replace(sample, id=content_id(sample, seen))
                yield line, _supply(named, timezone, prompt)


class _ChatPicker:
    """Takes a card's samples out of exported chats, and counts what it passes over."""

    def __init__(self, card: Card) -> None:
        self._card = card
        self._chats = 0
        self._picked = 0
        self._late = 0  # chats that ask the prompt, but give no sample
        self._lost = 0  # replies that cannot be placed, in chats that ask the prompt
        self._models: set[str] = set()
        self._by_id: dict[str, Sample] = {}

    @cached_property
    def _cases(self) -> dict[str, list[Card]]:
        """The card filled in with each of its cases, by its first prompt."""
        cases = defaultdict(list)
        for each in self._card.each_case():
            cases[plain(each.prompt)].append(each)
        return cases

    def pick(self, chat: Chat) -> list[Sample]:
        asked = [each for prompt in sorted(chat.questions) for each in self._cases.get(prompt, ())]
        found = [(one, each.case) for each in asked for one in chat.samples(each.prompts)]
        # A reply that fits several cases is given none, rather than the first one's values.
        fits = Counter(one.id for one, _ in found)
        samples = [
            self._apart_from_original(replace(one, case=case) if fits[one.id] == 1 else one)
            for one, case in found
        ]
        self._chats += 1
        if asked:
            self._lost += chat.count_lost()
            if samples:
                self._picked += 1
            else:
                self._late += 1
        self._models.update(sample.model for sample in samples if sample.model)
        return samples

    def _apart_from_original(self, sample: Sample) -> Sample:
        """A cloned chat keeps its messages' ids, though its reply may be continued or edited."""
        first = self._by_id.setdefault(sample.id, sample)
        content = content_id(sample, Counter())
        if content == content_id(first, Counter()):
            return first
        return replace(sample, id=f"{sample.id}-{content}", flags=(*sample.flags, _CLONED))

    def report(self, path: Path, say: Callable[[str], None]) -> None:
        """Say what was taken. It is an error if there were chats and none gave a sample."""
        if not self._chats:
            return
        prompt = f"{self._card.name}'s prompt, {self._card.prompt[:_PROMPT_SHOWN]!r}"
        summary = f"found {prompt}, in {self._picked} of {self._chats} chats"
        if self._late:
            summary += f" (leaving out {self._late} where it follows other messages"
            summary += " or lacks a reply)"
        if not self._picked:
            raise InputError(f"{summary}; ask it in a new chat, or choose another card.", path)
        say(f"{path}: {summary}.")
        if self._lost:
            say(f"{path}: left out {self._lost} damaged: replies that are missing or unattached.")
        if len(self._models) > 1:
            names = ", ".join(sorted(self._models))
            say(f"{path}: these answers come from {len(self._models)} models: {names}.")


def _distinct(
    found: list[tuple[int, Sample]], path: Path, say: Callable[[str], None]
) -> list[Sample]:
    """Each sample once. A cloned chat, or two exports joined, repeats some to the letter."""
    by_id: dict[str, tuple[int, Sample]] = {}
    for line, sample in found:
        first_line, first = by_id.setdefault(sample.id, (line, sample))
        if first != sample:
            problem = f"line {first_line} has the id {sample.id} too; give each sample its own."
            raise InputError(problem, path, line)
    if repeats := len(found) - len(by_id):
        say(f"{path}: left out {repeats} that repeat an earlier sample, id and all.")
    return [sample for _, sample in by_id.values()]


def _supply(sample: Sample, timezone: str | None, system: str | None) -> Sample:
    """The sample with the zone and the system prompt that it lacks."""
    sample = with_zone(sample, timezone)
    if sample.system is not None or system is None:
        return sample
    if "{{CURRENT_" in system:
        if not sample.timezone:
            raise InputError("--system holds a date variable, which needs a zone; add --timezone.")
        if not sample.asked_at:
            problem = f"sample {sample.id} shows no time to fill the variables of --system from"
            raise InputError(f"{problem}; add the time, or write the date out in --system.")
        system = expand(system, variables(sample.asked_at, sample.timezone))
    return replace(sample, system=system)

"""Samples from a file that was recorded elsewhere. Its format is known by its content."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from harness.errors import InputError, located
from harness.records.cards.card import Card
from harness.records.files import read_text
from harness.records.imports.json_lines import parse_sample
from harness.records.imports.openwebui_export import Chat, is_chat
from harness.records.json_values import looks_like_json, records
from harness.records.times import zone
from harness.records.transcripts.clock_zone import with_zone
from harness.records.transcripts.reader import parse_transcript
from harness.records.transcripts.sample import Sample, content_id
from harness.records.variables import expand, variables


def read_samples(
    path: Path,
    card: Card,
    *,
    timezone: str | None = None,
    system: str | None = None,
    say: Callable[[str], None],
) -> list[Sample]:
    """The samples in JSON Lines, a result.txt or an Open WebUI export.

    `timezone` and `system` are used only for samples that do not show their own.
    """
    timezone = zone(timezone).key if timezone else None
    text = read_text(path)
    if looks_like_json(text):
        samples = _distinct(_from_json(text, path, card, timezone, system, say), path, say)
    else:
        transcript = parse_transcript(text, path)
        if transcript.cut_short:
            say(f"{path}: the last sample has no === END, so it was left out.")
        with located(path):
            samples = [_supply(sample, timezone, system) for sample in transcript.samples]
    if not samples:
        raise InputError("this file holds no samples; check that it is the right one.", path)
    for flag, count in Counter(flag for one in samples for flag in one.flags).most_common(10):
        say(f"{path}: {count} of {len(samples)} samples: {flag}.")
    return samples


def _from_json(
    text: str,
    path: Path,
    card: Card,
    timezone: str | None,
    system: str | None,
    say: Callable[[str], None],
) -> Iterator[tuple[int, Sample]]:
    seen: Counter[str] = Counter()
    chats = picked = late = 0
    models: set[str] = set()
    for line, record in records(text, path):
        with located(path, line):
            if is_chat(record):
                chat = Chat(record)
                samples, prompt = chat.samples(card.prompts), chat.system_after(system)
                chats, picked = chats + 1, picked + bool(samples)
                late += not samples and chat.mentions(card.prompt)
                models.update(sample.model for sample in samples if sample.model)
            else:
                samples, prompt = [parse_sample(record)], system
            for sample in samples:
                named = sample if sample.id else replace(sample, id=content_id(sample, seen))
                yield line, _supply(named, timezone, prompt)
    if not chats:
        return
    summary = f"found {card.name}'s prompt, {card.prompt[:80]!r}, in {picked} of {chats} chats"
    if late:
        summary += f" (leaving out {late} where it follows other messages or lacks a reply)"
    if not picked:
        raise InputError(f"{summary}; ask it in a new chat, or choose another card.", path)
    say(f"{path}: {summary}.")
    if len(models) > 1:
        say(f"{path}: these answers come from {len(models)} models: {', '.join(sorted(models))}.")


def _distinct(
    found: Iterator[tuple[int, Sample]], path: Path, say: Callable[[str], None]
) -> list[Sample]:
    """Each sample once. A cloned chat, or two exports joined, repeats some to the letter."""
    by_id: dict[str, tuple[int, Sample]] = {}
    repeats = 0
    for line, sample in found:
        first_line, first = by_id.setdefault(sample.id, (line, sample))
        if first != sample:
            problem = f"line {first_line} has the id {sample.id} too; give each sample its own."
            raise InputError(problem, path, line)
        repeats += first is not sample
    if repeats:
        say(f"{path}: left out {repeats} that repeat an earlier sample, id and all.")
    return [sample for _, sample in by_id.values()]


def _supply(sample: Sample, timezone: str | None, system: str | None) -> Sample:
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

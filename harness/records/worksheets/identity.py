"""What a mark belongs to: a sample whatever its white space, and a line whatever its id."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from harness.records.cards.rubric import Line, Wording
from harness.records.transcripts.sample import Sample
from harness.records.worksheets import migration
from harness.records.worksheets.worksheet import EXCERPT_LENGTH, Entry, SetAside, Worksheet

# The id of a sample that came with none: a hash of its text, and a number for a twin.
_CONTENT_ID = re.compile(r"[0-9a-f]{12}(?:-\d+)?")
_DIGEST_LENGTH = 12


def is_named_by_content(sample_id: str) -> bool:
    """Whether any edit to the sample changes its id, as in a file that was saved by hand."""
    return bool(_CONTENT_ID.fullmatch(sample_id))


def text_digest(text: str) -> str:
    """A digest that is blind to white space."""
    return hashlib.sha256(_squeezed(text).encode(errors="replace")).hexdigest()[:_DIGEST_LENGTH]


def sample_digest(sample: Sample) -> str:
    """A digest of all that was said in a sample, or "" where its id is enough to know it by."""
    if not is_named_by_content(sample.id):
        return ""
    said = []
    for turn in sample.turns:
        said += [turn.user, str(turn.asked_at)]
        for step in turn.steps:
            said += [step.reasoning, step.content]
            for call in step.tool_calls:
                said += [call.name, call.arguments, call.result or ""]
    return text_digest("\0".join(said))


def follow_tidied(sheet: Worksheet, samples: Sequence[Sample]) -> bool:
    """Move what is stored about each tidied sample to its new id, and say whether any moved."""
    orphans = [name for name in sheet.orphans(samples) if is_named_by_content(name)]
    new_ids = {}
    for sample in sheet.lacks(samples) if orphans else ():
        old_id = next((name for name in orphans if _is_about(sheet.entries[name], sample)), None)
        if old_id:
            orphans.remove(old_id)
            new_ids[old_id] = sample.id
    sheet.entries = {new_ids.get(name, name): entry for name, entry in sheet.entries.items()}
    sheet.aside = [
        replace(item, sample=new_ids.get(item.sample, item.sample)) for item in sheet.aside
    ]
    return bool(new_ids)


def _is_about(entry: Entry, sample: Sample) -> bool:
    if not is_named_by_content(sample.id):
        return False
    if entry.digest:
        return entry.digest == sample_digest(sample)
    return migration.is_about(sample, entry.truth, entry.answer, EXCERPT_LENGTH)


def _squeezed(text: str) -> str:
    return "".join(text.split())


def counterparts(old: Wording, new: Wording) -> dict[str, Line]:
    """For each id in `old`, the line of `new` that has the same text and points."""
    now = _by_meaning(new)
    found: dict[str, Line] = {}
    for meaning, lines in _by_meaning(old).items():
        candidates = now.get(meaning, [])
        if len(candidates) == len(lines):
            found |= {line.id: same for line, same in zip(lines, candidates, strict=True)}
            continue
        # One of several lines that read alike has come or gone, so only an id tells them apart.
        ids = {line.id for line in lines}
        found |= {line.id: line for line in candidates if line.id in ids}
    return found


def reads_alike(old: Wording, new: Wording) -> bool:
    """Whether two texts are one wording, and differ at most in their checks and line ids."""
    return old.id == new.id and len(counterparts(old, new)) == len(old.lines) == len(new.lines)


def line_for(item: SetAside, wording: Wording) -> Line | None:
    """The line that reads as it did when a mark that is set aside was given, if there is one."""
    same = [
        line
        for line in wording.lines
        if replace(line, id=item.line).fingerprint == item.fingerprint
    ]
    if len(same) == 1:
        return same[0]
    return next((line for line in same if line.id == item.line), None)


def _by_meaning(wording: Wording) -> dict[str, list[Line]]:
    lines = defaultdict(list)
    for line in wording.lines:
        lines[replace(line, id="").fingerprint].append(line)
    return lines

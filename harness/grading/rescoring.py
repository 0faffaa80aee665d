"""How a worksheet changes: new samples, a re-score and its history, and a person's override."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from harness.errors import InputError
from harness.grading.scorer import Scorer, truth_of
from harness.records.cards.rubric import Wording
from harness.records.transcripts.sample import Sample
from harness.records.worksheets import markdown as md
from harness.records.worksheets.grade import UNGRADED, Mark
from harness.records.worksheets.history import PERSON, RESCORE
from harness.records.worksheets.worksheet import (
    Entry,
    SetAside,
    Worksheet,
    excerpt,
    fenced,
    points_text,
)


@dataclass(frozen=True)
class Drift:
    """A stored grade beside what grading gives now. `lines` says how each line differs."""

    sample: str
    before: float | None
    after: float | None
    lines: tuple[str, ...]

    def __str__(self) -> str:
        totals = f"{points_text(self.before)} → {points_text(self.after)}"
        return f"sample {self.sample}: {totals} ({', '.join(self.lines)})"


def graded(sample: Sample, wording: Wording, scorer: Scorer) -> Entry:
    return Entry(truth_of(sample), excerpt(sample.answer), scorer.marks(sample, wording))


def regraded(
    sheet: Worksheet, samples: Sequence[Sample], wording: Wording, scorer: Scorer
) -> Worksheet:
    """A copy with these samples graded afresh. A verdict stands where its line is unchanged."""
    verdicts: dict[str, list[SetAside]] = defaultdict(list)
    for item in sheet.aside:
        verdicts[item.sample].append(item)
    fresh = replace(sheet, wording=wording, entries={})
    for sample in (sample for sample in samples if not sample.error):
        old = sheet.entries.get(sample.id, Entry())
        entry = replace(graded(sample, wording, scorer), notes=old.notes)
        fresh.entries[sample.id] = entry
        # The newest go first, so that an older verdict on the same line stays set aside.
        waiting = [*_verdicts(sample.id, old, sheet.wording), *reversed(verdicts[sample.id])]
        verdicts[sample.id] = [item for item in waiting if not _apply(item, entry, wording)][::-1]
    fresh.aside = [item for items in verdicts.values() for item in items]
    return fresh


def _verdicts(sample: str, entry: Entry, wording: Wording) -> list[SetAside]:
    judged = [(n, m) for n, m in entry.machine.items() if m.by == "judge" and m.points is not None]
    return [
        SetAside(sample, name, wording.by_id[name].fingerprint, wording.by_id[name].text, mark)
        for name, mark in [*judged, *entry.person.items()]
    ]


def _apply(item: SetAside, entry: Entry, wording: Wording) -> bool:
    line = wording.by_id.get(item.line)
    if not line or line.fingerprint != item.fingerprint:
        return False
    mark = item.mark
    if line.kind == "fail" and mark.points:  # What it costs follows the card's total.
        mark = replace(mark, points=line.worst)
    if mark.by == "person":
        return entry.person.setdefault(line.id, mark) is mark
    if entry.machine[line.id].points is None:
        entry.machine[line.id] = mark
    return entry.machine[line.id] is mark


def differences(old: Worksheet, new: Worksheet) -> list[Drift]:
    found = []
    names = list(dict.fromkeys([*old.wording.by_id, *new.wording.by_id]))
    for sample, after in new.entries.items():
        before = old.entries.get(sample, after)
        pairs = ((name, _shown(before, name), _shown(after, name)) for name in names)
        moved = [(n, was, now) for n, was, now in pairs if was != now]
        # A line that went before anyone graded it leaves nothing to keep.
        moved = [move for move in moved if move[1:] != ("pending", "none")] or moved
        if lines := tuple(f"{name} {was} → {now}" for name, was, now in moved):
            found.append(Drift(sample, before.total(old.wording), after.total(new.wording), lines))
    return found


def _shown(entry: Entry, name: str) -> str:
    if not (mark := entry.machine.get(name)):
        return "none"
    yours = entry.person.get(name, UNGRADED).points
    doubt = " unsure" if mark.unsure and mark.points is not None else ""
    return points_text(mark.points) + doubt + ("" if yours is None else f" (yours {yours:g})")


def log_rescore(old: Worksheet, new: Worksheet, reason: str) -> list[Drift]:
    """Write what `old` held and `new` does not into the history, and return the differences."""
    changes = differences(old, new)
    same_wording = old.wording.hash == new.wording.hash
    if same_wording and old.entries == new.entries:
        return changes
    groups: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for drift in changes:
        totals = points_text(drift.before), points_text(drift.after)
        groups[*totals, ", ".join(drift.lines)].append(md.escape(drift.sample))
    body = ["No points changed."]
    if groups:
        body = md.header("Total before", "Total after", "Lines that changed", "Samples")
        body += [md.row(*change, ", ".join(samples)) for change, samples in groups.items()]
    for name, gone in old.entries.items():
        if name not in new.entries:
            body += ["", *_farewell(name, gone, old.wording)]
    title = f"re-scored under {new.wording.id}"
    if not same_wording:
        title += f" ({new.wording.hash}), from {old.wording.id} ({old.wording.hash})"
        body += ["", "The earlier wording:", "", *fenced(old.wording.text)]
    new.log(RESCORE, title, reason, body)
    return changes


def _farewell(name: str, entry: Entry, wording: Wording) -> list[str]:
    points = ", ".join(f"{line} {_shown(entry, line)}" for line in entry.machine)
    total = points_text(entry.total(wording))
    rows = [f"Sample {md.escape(name)} is no longer in result.txt. It had {total}: {points}."]
    rows += [f"- {line}: {md.escape(mark.why)}" for line, mark in entry.person.items()]
    return [*rows, "", *fenced(entry.notes)] if entry.notes else rows


def overrule(sheet: Worksheet, sample: str, name: str, points: float, reason: str) -> None:
    lines = {line.id.lower(): line for line in sheet.wording.lines}
    if not (line := sheet.wording.by_id.get(name) or lines.get(name.lower())):
        known = ", ".join(sheet.wording.by_id)
        raise InputError(f"{sheet.card} has no line {name!r} in {sheet.round}; it has {known}.")
    mark = Mark(line.allowed(points), "person", why=reason)
    earlier = sheet.entries[sample].person.get(line.id)
    if earlier and earlier != mark:
        was = f"Before: {points_text(earlier.points)}. {md.escape(earlier.why)}"
        sheet.log(PERSON, f"{line.id} overruled again on sample {sample}", reason, [was])
    sheet.entries[sample].person[line.id] = mark

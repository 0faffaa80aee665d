"""How two gradings of one round differ, and the record of that in the earlier grades."""

from collections import defaultdict
from dataclasses import dataclass

from harness.grading.result import Result
from harness.records.worksheets import markdown as md
from harness.records.worksheets.grade import UNGRADED, Grade, Mark, standing, total_of
from harness.records.worksheets.history import RESCORE
from harness.records.worksheets.identity import counterparts
from harness.records.worksheets.worksheet import Worksheet, points_text

_NO_LINE = "none"


@dataclass(frozen=True)
class Drift:
    """A stored grade beside what grading gives now.

    Attributes:
        sample: The sample's id.
        before: The stored total, or None if it was pending.
        after: The total now.
        lines: How each line differs, like `date 4 → 0`.
    """

    sample: str
    before: int | float | None
    after: int | float | None
    lines: tuple[str, ...]

    def __str__(self) -> str:
        totals = f"{points_text(self.before)} → {points_text(self.after)}"
        return f"sample {self.sample}: {totals} ({', '.join(self.lines)})"


def differences(old: Result, new: Result) -> list[Drift]:
    """Each stored grade of `old` that is not the same in `new`."""
    pairs = _paired_lines(old, new)
    found = []
    for after in new.grades:
        before = old.grade(after.sample)
        if not before or after.status == "error" or after.sample in old.unstored:
            continue
        if lines := _changed_lines(before, after, pairs):
            found.append(Drift(after.sample, before.total, after.total, lines))
    return found


def _paired_lines(old: Result, new: Result) -> list[tuple[str, str]]:
    """Each line's id before and after, which is "" where the wording lacks it."""
    new_ids = {name: line.id for name, line in counterparts(old.wording, new.wording).items()}
    unpaired = [name for name in new.wording.by_id if name not in new_ids.values()]
    for name in old.wording.by_id:
        if name not in new_ids and name in unpaired:  # It was reworded, and kept its id.
            new_ids[name] = name
            unpaired.remove(name)
    pairs = [(name, new_ids.get(name, "")) for name in old.wording.by_id]
    return pairs + [("", name) for name in unpaired]


def _changed_lines(before: Grade, after: Grade, pairs: list[tuple[str, str]]) -> tuple[str, ...]:
    changed, never_graded = [], []
    for old_id, new_id in pairs:
        was = _shown(before.machine.get(old_id), before.person.get(old_id))
        now = _shown(after.machine.get(new_id), after.person.get(new_id))
        if (was, now) == (points_text(None), _NO_LINE):
            never_graded.append(f"{old_id} {was} → {now}")
        elif was != now:
            changed.append(f"{new_id or old_id} {was} → {now}")
    if before.own_total is not None and after.own_total is None:
        changed.append("your stated total → the sum of the lines")
    # A line that went before anyone graded it is worth a word only if nothing else changed.
    return tuple(changed or never_graded)


def _shown(machine: Mark | None, person: Mark | None) -> str:
    if machine is None:
        return _NO_LINE
    text = points_text(machine.points)
    if machine.unsure and machine.points is not None:
        text += " unsure"
    if (yours := (person or UNGRADED).points) is not None:
        text += f" (yours {yours:g})"
    return text


def log_rescore(old: Result, new: Worksheet, drift: list[Drift], reason: str) -> None:
    """Write what `old` held and `new` does not into the earlier grades of `new`."""
    same_wording = old.wording.hash == new.wording.hash
    if same_wording and old.sheet.entries == new.entries:
        return
    body = drift_table(drift)
    for name in old.sheet.entries:
        if name not in new.entries:
            body += ["", *_removed_sample(name, old.sheet)]
    title = f"re-scored under {new.wording.id}"
    if not same_wording:
        title += f" ({new.wording.hash}), from {old.wording.id} ({old.wording.hash})"
        body += ["", "The earlier wording:", "", *md.fenced(old.wording.text)]
    new.log(RESCORE, title, reason, body)


def drift_table(drift: list[Drift]) -> list[str]:
    """The changes as Markdown, with one row for all the samples that changed alike."""
    if not drift:
        return ["No points changed."]
    samples: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for item in drift:
        change = points_text(item.before), points_text(item.after), ", ".join(item.lines)
        samples[change].append(md.escape(item.sample))
    rows = md.header("Total before", "Total after", "Lines that changed", "Samples")
    return rows + [md.row(*change, ", ".join(names)) for change, names in samples.items()]


def _removed_sample(name: str, sheet: Worksheet) -> list[str]:
    entry = sheet.entries[name]
    points = ", ".join(
        f"{line} {_shown(mark, entry.person.get(line))}" for line, mark in entry.machine.items()
    )
    marks = standing(entry.machine, entry.person, sheet.wording)
    total = points_text(total_of(marks, sheet.wording))
    rows = [f"Sample {md.escape(name)} is no longer in result.txt. It had {total}: {points}."]
    rows += [f"- {line}: {md.escape(mark.why)}" for line, mark in entry.person.items()]
    if entry.notes:
        rows += ["", *md.fenced(entry.notes)]
    if entry.history:
        rows += ["", entry.history]
    return rows

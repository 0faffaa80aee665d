"""Warnings about a card's grades, a sentence each."""

import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence

from harness.backends.openwebui.built_ins import writes_of
from harness.records.cards.card import Card
from harness.records.transcripts.sample import Sample
from harness.records.worksheets.grade import UNGRADED, Grade, Mark, total_of
from harness.records.worksheets.identity import text_digest
from harness.records.worksheets.own import OwnWorksheet
from harness.records.worksheets.reader import TYPED_TOTAL
from harness.records.worksheets.worksheet import SetAside, Worksheet

_MOST_NAMED = 3  # More marks than this that are set aside on one line are counted, not listed.


def of_edited_wording(card: Card, sheet: Worksheet) -> Iterator[str]:
    """That the card no longer reads as the round's copy of it does."""
    kept = sheet.wording
    if any(wording.id == kept.id and wording.hash != kept.hash for wording in card.wordings):
        command = f"harness score {sheet.round} --card {card.name} --wording {kept.id}"
        yield (
            f"The card's wording {kept.id} has been edited, and this round keeps its own text. "
            f"To adopt the edit, run `{command} --reason ...`."
        )


def of_worksheet(sheet: Worksheet, samples: Sequence[Sample]) -> Iterator[str]:
    """What our worksheet holds and does not count."""
    yield from _of_aside(sheet)
    for sample, entry in sheet.entries.items():
        if TYPED_TOTAL in entry.notes and not entry.person:
            yield (
                f"The total typed on sample {sample} is kept as a note and not counted. "
                "A total follows from its lines, so fill in Your points on those."
            )
    if gone := sheet.orphans(samples):
        yield (
            f"result.txt no longer has sample {', '.join(sorted(gone))}, so its grade is not "
            "counted. `harness score --reason ...` moves it to the earlier grades."
        )


def of_account_writes(samples: Sequence[Sample]) -> Iterator[str]:
    """Which samples changed the Open WebUI account's memory or notes."""
    writers: dict[str, list[str]] = defaultdict(list)
    for sample in samples:
        for write in writes_of(sample):
            writers[write].append(sample.id)
    for write, names in writers.items():
        noun = "Sample" if len(names) == 1 else "Samples"
        yield (
            f"{noun} {', '.join(names)} {write} in Open WebUI. Later samples of any card can "
            "see what was written, until you delete it there."
        )


def _of_aside(sheet: Worksheet) -> Iterator[str]:
    groups: dict[tuple[str, str], list[SetAside]] = defaultdict(list)
    for item in sheet.aside:
        if item.mark.points is not None:
            groups[item.mark.by, item.line].append(item)
    for (by, line), items in groups.items():
        if len(items) > _MOST_NAMED:
            yield (
                f"The {by}'s {len(items):,} marks on {line} are set aside, not applied: "
                "the line has changed."
            )
            continue
        for item in items:
            yield (
                f"The {by}'s {item.mark.points:g} on {line} for sample {item.sample} is set "
                f"aside, not applied: the line has changed.{_how_to_confirm(item, sheet)}"
            )


def _how_to_confirm(item: SetAside, sheet: Worksheet) -> str:
    if item.mark.by != "person" or item.line not in sheet.wording.by_id:
        return ""
    words = [sheet.card, sheet.round, item.line, f"{item.mark.points:g}", "--sample", item.sample]
    return f" To confirm it, run `harness override {shlex.join(words)} --reason ...`."


def of_own_edited(sheet: Worksheet, own_text: str) -> Iterator[str]:
    """That an edit to the person's own grade.md comes too late to be read."""
    if sheet.own_copied and sheet.own_copied != text_digest(own_text):
        yield (
            "Your own grade.md has changed since this round left the wording that it was written "
            "for. The change is not counted; make it in grade.harness.md or with harness override."
        )


def of_own(own: OwnWorksheet, grade: Grade) -> Iterator[str]:
    """A slip in the sum of the person's own grade.md, and where the machine disagrees with it."""
    if not own.marks:
        yield from _of_bare_total(own, grade)
        return
    # A worksheet seldom lists the deductions that it does not make.
    untaken = {line.id: Mark(0) for line in grade.rubric.lines if line.kind != "points"}
    added = 0 if own.failed else total_of({**untaken, **own.marks}, grade.rubric)
    if own.total is not None and added is not None and added != own.total:
        counts = "Its total counts" if grade.own_total is not None else "The lines now count"
        yield (
            f"Your own grade.md gives a total of {own.total:g}, but its lines add up to "
            f"{added:g}. {counts}."
        )
    for name, yours in own.marks.items():
        mark = grade.machine.get(name, UNGRADED)
        if mark.points is None or yours.points in (None, mark.points):
            continue
        if grade.person[name] is yours:  # An override has settled the others.
            yield (
                f"Your own grade.md gives {yours.points:g} on {name}, which counts. "
                f"The {mark.by} disagrees, and would give {mark.points:g} ({mark.why})."
            )


def _of_bare_total(own: OwnWorksheet, grade: Grade) -> Iterator[str]:
    if own.total is None:
        return
    if grade.own_total is None:
        yield (
            f"Your own grade.md gives {own.total:g}, but you have overruled a line since, "
            "so the total follows from the lines."
        )
        return
    if grade.machine_total in (None, own.total):
        return
    lost = []
    for line in grade.rubric.lines:
        mark = grade.machine.get(line.id, UNGRADED)
        if mark.points is not None and mark.points < line.best:
            lost.append(f"{line.id} {mark.points:g} ({mark.why})")
    yield (
        f"Your own grade.md gives {own.total:g}, which counts. We disagree, and would give "
        f"{grade.machine_total:g}: {'; '.join(lost) or 'full marks'}."
    )

"""Grading samples afresh, and carrying over the marks that a person or the judge gave."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from harness.grading.result import Result
from harness.grading.scorer import Scorer
from harness.records.cards.cases import label
from harness.records.cards.rubric import Line, Wording
from harness.records.transcripts.sample import Sample
from harness.records.worksheets.grade import Mark
from harness.records.worksheets.identity import counterparts, line_for, reads_alike, text_digest
from harness.records.worksheets.own import OwnWorksheet
from harness.records.worksheets.worksheet import Entry, SetAside, Worksheet, excerpt


def graded(sample: Sample, wording: Wording, scorer: Scorer) -> Entry:
    """What the checks make of one sample."""
    marks = scorer.marks(sample, wording)
    case = excerpt(label(sample.case or {}))
    return Entry(scorer.truth(sample, wording), excerpt(sample.answer), marks, case=case)


def leaving_for(result: Result, wording: Wording) -> Worksheet:
    """The result's worksheet, ready to be regraded under `wording`.

    The person's own grade.md can be read only beside the lines that it was written for. So before
    those change, its marks are copied into our worksheet. If it gave no points, it is left to be
    read beside the new lines.
    """
    if reads_alike(result.wording, wording) or result.sheet.own_copied:
        return result.sheet
    sheet = result.sheet.copy()
    has_points = result.own.marks or result.own.total is not None
    if not (has_points and result.own_sample):
        sheet.own = OwnWorksheet()
        return sheet
    sheet.own_copied = text_digest(result.own_text or "")
    if entry := sheet.entries.get(result.own_sample.id):
        entry.person = dict(result.grades[0].person)
    return sheet


def regraded(
    sheet: Worksheet, samples: Sequence[Sample], wording: Wording, scorer: Scorer
) -> Worksheet:
    """A copy with these samples graded afresh. A given mark stands where its line is unchanged."""
    fresh = replace(sheet, wording=wording, entries={})
    same_lines = counterparts(sheet.wording, wording)
    marks = {same_lines[old].id: mark for old, mark in sheet.own.marks.items() if old in same_lines}
    fresh.own = replace(sheet.own, marks=marks)
    aside: dict[str, list[SetAside]] = defaultdict(list)
    for item in sheet.aside:
        aside[item.sample].append(item)

    for sample in samples:
        if sample.error:
            continue
        old = sheet.entries.get(sample.id, Entry())
        entry = fresh.entries[sample.id] = graded(sample, wording, scorer)
        entry.notes, entry.history = old.notes, old.history
        if old.zone:
            entry.zone = sample.timezone or old.zone
        if wording.hash == sheet.wording.hash:  # The first release gave every card a truth.
            entry.truth = entry.truth or old.truth
        # The newest marks go first, so that an older one on the same line stays set aside.
        displaced = _carry_over(sample.id, old, entry, sheet.wording, same_lines)
        aside[sample.id] = _bring_back(aside[sample.id], entry, wording) + displaced

    fresh.aside = [item for items in aside.values() for item in items]
    return fresh


def _carry_over(
    sample: str, old: Entry, new: Entry, old_wording: Wording, same_lines: Mapping[str, Line]
) -> list[SetAside]:
    """Put the old entry's given marks in the new one, and return those that have no place."""
    verdicts = [
        (name, mark)
        for name, mark in old.machine.items()
        if mark.by == "judge" and mark.points is not None
    ]
    displaced = []
    for name, mark in [*verdicts, *old.person.items()]:
        line, now = old_wording.by_id[name], same_lines.get(name)
        # A verdict that settled a check's doubt stands for as long as the line has that check.
        over_doubt = now is not None and _checks(now) == _checks(line)
        if not _place(mark, now, new, over_doubt):
            displaced.append(SetAside(sample, name, line.fingerprint, line.text, mark))
    return displaced


def _checks(line: Line) -> list[str | None]:
    return [tier.check for tier in line.tiers]


def _bring_back(items: list[SetAside], entry: Entry, wording: Wording) -> list[SetAside]:
    """Apply the marks whose line has returned, newest first, and return the others."""
    still_aside: list[SetAside] = []
    for item in reversed(items):
        if not _place(item.mark, line_for(item, wording), entry):
            still_aside.insert(0, item)
    return still_aside


def _place(mark: Mark, line: Line | None, entry: Entry, over_doubt: bool = False) -> bool:
    """Put a mark on a line, unless a newer mark or a check has decided it. Says whether it did."""
    if line is None:
        return False
    if line.kind == "fail" and mark.points:  # What a fail costs follows the card's total.
        mark = replace(mark, points=line.worst)
    if mark.by == "person":
        return entry.person.setdefault(line.id, mark) is mark
    found = entry.machine[line.id]
    if found.points is not None and not (over_doubt and found.unsure):
        return False
    entry.machine[line.id] = mark
    return True

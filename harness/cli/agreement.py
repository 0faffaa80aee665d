"""The command that says whether the checks and the judge can be trusted."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING

import typer

from harness.cli.common import (
    AsJson,
    Folder,
    JudgeMode,
    JudgeModel,
    JudgeUrl,
    finish,
    open_workspace,
    show,
)
from harness.records.number_format import counted

if TYPE_CHECKING:
    from harness.grading.accuracy import Accuracy
    from harness.judge.agreement import Agreement, MarkPair

DIFFERENCES_SHOWN = 30
LONGEST_REASON = 160


def agreement(
    context: typer.Context,
    judge_model: JudgeModel = None,
    judge_base_url: JudgeUrl = None,
    judge_mode: JudgeMode = None,
    as_json: AsJson = False,
    folder: Folder = None,
) -> None:
    """Compare the checks and the judge with your own marks. No grade changes."""
    workspace = open_workspace(
        context,
        folder,
        judge_model=judge_model,
        judge_base_url=judge_base_url,
        judge_mode=judge_mode,
    )
    found = workspace.agreement()
    if as_json:
        print(json.dumps(found.to_json()))
    else:
        show(*_listing(found))
    finish(workspace, failed=not found.finished)


def _listing(found: Agreement) -> Iterator[str]:
    if not found.pairs:
        yield (
            "There is nothing to compare yet: that takes a mark of yours on a line that a check "
            "or a judge decides too. Mark some lines, and name a judge with --judge-model."
        )
        return
    yield from _overall("The checks", found.check)
    yield from _overall(f"The judge {found.judge_name or ''}".strip(), found.judge)
    if not found.judge_name:
        yield "No judge is set, so none was asked; name one with --judge-model to measure it."
    yield ""
    yield from _table(found)
    if differences := found.differences:
        yield from ("", "Where you differ:")
        for pair in differences[:DIFFERENCES_SHOWN]:
            yield from _difference(pair)
        if more := differences[DIFFERENCES_SHOWN:]:
            yield f"  and {len(more):,} more, which --json lists."


def _overall(who: str, accuracy: Accuracy) -> Iterator[str]:
    if accuracy.of:
        yield (
            f"{who} agreed with you on {accuracy.agree:,} of {counted(accuracy.of, 'mark')}: "
            f"{accuracy.share}. False passes: {accuracy.false_passes:,}. "
            f"False fails: {accuracy.false_fails:,}."
        )
    if 0 < accuracy.sure_of < accuracy.of:
        yield f"  Of the {accuracy.sure_of:,} not flagged as unsure: {accuracy.sure_agree:,}."
    if accuracy.undecided:
        yield f"{who} left {accuracy.undecided:,} of your marks undecided."


def _table(found: Agreement) -> Iterator[str]:
    rows = [["Card", "Line", "By", "Agree", "Share (95% interval)", "False passes", "False fails"]]
    for names, accuracy in found.lines.items():
        mistakes = str(accuracy.false_passes), str(accuracy.false_fails)
        rows.append([*names, f"{accuracy.agree} of {accuracy.of}", accuracy.share, *mistakes])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  ".join(map(str.ljust, row, widths)).rstrip()


def _difference(pair: MarkPair) -> Iterator[str]:
    grade = pair.grade
    line = grade.rubric.by_id[pair.line].for_case(grade.case)
    yield f"  {grade.card} {grade.round}, sample {grade.sample}: {line.text}"
    for who, mark in (("you", pair.person), (f"the {pair.machine.by}", pair.machine)):
        points = f"{mark.points:g}, unsure" if mark.unsure else f"{mark.points:g}"
        reason = " ".join(mark.why.split())[:LONGEST_REASON]
        yield f"    {who} gave {points}: {reason}".removesuffix(": ")

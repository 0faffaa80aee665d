"""The commands that grade samples, and that change or print stored grades."""

import sys
from enum import StrEnum
from typing import Annotated

import typer
from typer import Option

from harness.cli import listing
from harness.cli.common import (
    AsJson,
    CardName,
    File,
    Folder,
    JudgeMode,
    JudgeModel,
    JudgeUrl,
    Note,
    Rounds,
    System,
    WordingId,
    Zone,
    find_file,
    finish,
    flag,
    open_workspace,
    show,
)
from harness.grading.standings import Standing


class Format(StrEnum):
    jsonl = "jsonl"
    csv = "csv"


def import_file(
    context: typer.Context,
    file: File,
    card: CardName,
    round: Annotated[str, flag("--round", "ROUND", "The round to add them to.")],
    wording: WordingId = None,
    timezone: Zone = None,
    system: System = None,
    note: Note = "",
    folder: Folder = None,
) -> None:
    """Add the samples in a file to a round, and score them."""
    workspace = open_workspace(context, folder)
    file = find_file(file, workspace)
    done = workspace.import_file(
        file, card, round, wording=wording, timezone=timezone, system=system, note=note
    )
    show(*listing.scored([Standing.after(done)]))
    finish(workspace)


def score(
    context: typer.Context,
    rounds: Rounds = None,
    card: Annotated[str | None, flag("--card", "CARD", "Only this card.")] = None,
    wording: WordingId = None,
    reason: Annotated[
        str | None, flag("--reason", "TEXT", "Re-score, keeping the earlier grades.")
    ] = None,
    timezone: Zone = None,
    judge_model: JudgeModel = None,
    judge_base_url: JudgeUrl = None,
    judge_mode: JudgeMode = None,
    folder: Folder = None,
) -> None:
    """Grade what is new, and list the stored grades that would now differ."""
    workspace = open_workspace(
        context,
        folder,
        timezone=timezone,
        judge_model=judge_model,
        judge_base_url=judge_base_url,
        judge_mode=judge_mode,
    )
    if wording or reason is not None or workspace.settings.judge_model:
        scored = workspace.score(*rounds or (), card=card, wording=wording, reason=reason)
        standings = [Standing.after(done) for done in scored]
    else:
        standings = workspace.standings(*rounds or (), card=card)
    show(*listing.scored(standings))
    if standings and not card:  # A verdict is on the whole round.
        for round in dict.fromkeys(map(workspace.round_name, rounds or ["latest"])):
            show(*listing.verdict(workspace.verdict(round)))
    finish(workspace)


def grade(
    context: typer.Context,
    file: File,
    card: CardName,
    wording: WordingId = None,
    timezone: Zone = None,
    system: System = None,
    as_json: AsJson = False,
    judge_model: JudgeModel = None,
    judge_base_url: JudgeUrl = None,
    judge_mode: JudgeMode = None,
    folder: Folder = None,
) -> None:
    """Grade a file, and store nothing."""
    from harness.records.worksheets.export import as_jsonl

    workspace = open_workspace(
        context,
        folder,
        judge_model=judge_model,
        judge_base_url=judge_base_url,
        judge_mode=judge_mode,
    )
    file = find_file(file, workspace)
    grades = workspace.grade(file, card, wording=wording, timezone=timezone, system=system)
    if as_json:
        sys.stdout.write(as_jsonl(grades))
    else:
        show(*listing.grades(grades, workspace.card(card)))


def override(
    context: typer.Context,
    card: str,
    round: str,
    line: str,
    points: str,
    reason: Annotated[str, flag("--reason", "TEXT", "Why.")],
    sample: Annotated[str | None, flag("--sample", "ID", "Needed where there are several.")] = None,
    folder: Folder = None,
) -> None:
    """Set your own points on a line. They survive every re-score."""
    from harness.records.cards.rubric import parse_points

    workspace = open_workspace(context, folder)
    done = workspace.override(card, round, line, parse_points(points), reason=reason, sample=sample)
    show(*listing.grades([done], workspace.card(card)))


def export(
    context: typer.Context,
    rounds: Rounds = None,
    format: Annotated[
        Format, Option(case_sensitive=False, help="One sample a line.")
    ] = Format.jsonl,
    excel: Annotated[
        bool, Option("--excel", help="CSV with a byte-order mark, so that Excel keeps accents.")
    ] = False,
    folder: Folder = None,
) -> None:
    """Print the stored grades."""
    from harness.records.worksheets.export import as_csv, as_jsonl

    workspace = open_workspace(context, folder)
    grades = workspace.grades(*rounds or ())
    sys.stdout.write(as_csv(grades, excel) if excel or format is Format.csv else as_jsonl(grades))
    finish(workspace)

"""Letting checks that were just bound decide the lines that are pending in stored rounds."""

from dataclasses import replace
from functools import partial

from harness.errors import located
from harness.grading.drift import Drift, differences, drift_table
from harness.grading.gradebook import Gradebook
from harness.grading.result import Result
from harness.records.cards.add_checks import wording_with_checks
from harness.records.cards.card import Card
from harness.records.cards.rubric import Wording
from harness.records.worksheets.grade import UNGRADED
from harness.records.worksheets.history import BINDING
from harness.records.worksheets.identity import counterparts
from harness.records.worksheets.worksheet import Worksheet

_REASON = "Checks were bound to lines that had none."


def decide_bound(book: Gradebook, card: str) -> dict[str, list[Drift]]:
    """Give a card's checks to the same lines in its stored rounds, where those have none.

    Returns what that decided, by round. No mark that was already decided changes. A round that
    fails is named in `book.problems`.
    """
    decided = {}
    for result in book.results_of(card):
        with book.noting_problems(), located(book.store.result_path(card, result.round)):
            _, decided[result.round] = book.edit(card, result.round, partial(_decide, book))
    return decided


def _decide(book: Gradebook, result: Result) -> tuple[Worksheet, list[Drift]]:
    checks = _missing_checks(result.wording, result.card)
    if not checks:
        return result.sheet, []
    wording = wording_with_checks(result.wording, checks)
    sheet = replace(result.sheet.copy(), wording=wording)
    for sample in result.transcript.samples:
        if sample.error:
            continue
        entry = sheet.entries[sample.id]
        entry.truth = entry.truth or book.scorer.truth(sample, wording)
        for name in checks:
            if entry.machine.get(name, UNGRADED).points is None:
                entry.machine[name] = book.scorer.mark(sample, wording.by_id[name], wording)

    drift = differences(result, replace(result, sheet=sheet))
    sheet.log(BINDING, f"checks bound to {', '.join(checks)}", _REASON, drift_table(drift))
    return sheet, drift


def _missing_checks(kept: Wording, card: Card) -> dict[str, list[str | None]]:
    """By line id and tier, the checks that the card has and a round's copy of it lacks."""
    present = next((wording for wording in card.wordings if wording.id == kept.id), None)
    if present is None:
        return {}
    missing = {}
    for name, line in counterparts(kept, present).items():
        pairs = zip(kept.by_id[name].tiers, line.tiers, strict=True)
        checks = [None if then.check else now.check for then, now in pairs]
        if any(checks):
            missing[name] = checks
    return missing

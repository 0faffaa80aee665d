"""Letting checks that were just bound decide the lines that are pending in stored rounds."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from harness.errors import InputError, located
from harness.grading.drift import Drift, differences, drift_table
from harness.grading.gradebook import Gradebook
from harness.grading.result import Result
from harness.records.cards.rubric import Wording
from harness.records.worksheets.grade import UNGRADED
from harness.records.worksheets.history import BINDING
from harness.records.worksheets.worksheet import Worksheet

_REASON = "Checks were bound to lines that had none."


def decide_bound(
    book: Gradebook, card: str, with_checks: Callable[[Wording], Wording]
) -> dict[str, list[Drift]]:
    """Give each stored round of a card the new checks, and return by round what they decided.

    No mark that was already decided changes. A round that fails is named in `book.problems`.

    Args:
        book: The gradebook.
        card: The card's name.
        with_checks: Takes a round's own copy of its wording, and returns it with the spans added.
            Every line must keep its id, its text and its points.
    """
    decided = {}
    for result in book.results_of(card):
        with book.noting_problems(), located(book.store.result_path(card, result.round)):
            _, decided[result.round] = book.edit(
                card, result.round, partial(_bind, book, with_checks)
            )
    return decided


def _bind(
    book: Gradebook, with_checks: Callable[[Wording], Wording], result: Result
) -> tuple[Worksheet, list[Drift]]:
    old, new = result.wording, with_checks(result.wording)
    if new.hash == old.hash:
        return result.sheet, []
    if [line.fingerprint for line in old.lines] != [line.fingerprint for line in new.lines]:
        raise InputError("binding would change this round's lines, so it is left as it is.")

    sheet = replace(result.sheet.copy(), wording=new)
    bound = [line for line in new.lines if line != old.by_id[line.id]]
    for sample in result.transcript.samples:
        if sample.error:
            continue
        entry = sheet.entries[sample.id]
        entry.truth = entry.truth or book.scorer.truth(sample, new)
        for line in bound:
            if entry.machine.get(line.id, UNGRADED).points is None:
                entry.machine[line.id] = book.scorer.mark(sample, line, new)

    drift = differences(result, replace(result, sheet=sheet))
    title = f"checks bound to {', '.join(line.id for line in bound)}"
    sheet.log(BINDING, title, _REASON, drift_table(drift))
    return sheet, drift

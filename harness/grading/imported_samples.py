"""Samples from elsewhere: graded as they are, or added to a round."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from harness.errors import InputError, located
from harness.grading.gradebook import Gradebook, Scored
from harness.grading.rescoring import graded
from harness.grading.result import Result
from harness.records.cards.card import Card
from harness.records.cards.rubric import Wording
from harness.records.transcripts.reader import Transcript
from harness.records.transcripts.recorder import Recorder
from harness.records.transcripts.sample import Sample, Setup, content_id
from harness.records.worksheets.identity import text_digest
from harness.records.worksheets.worksheet import Worksheet


def grade_samples(
    book: Gradebook, card: Card, samples: Sequence[Sample], wording: Wording | None, source: Path
) -> Result:
    """Grades that belong to no round."""
    remarks: list[str] = []
    with located(source):
        samples = _with_cases(card, samples)
        sheet = Worksheet(card.name, "", wording or book.fitting(card, samples, remarks))
        sheet.entries = {s.id: graded(s, sheet.wording, book.scorer) for s in sheet.lacks(samples)}
    return Result(card, "", Transcript(tuple(samples)), sheet, remarks=tuple(remarks))


def add_samples(
    book: Gradebook,
    card: Card,
    round: str,
    samples: Sequence[Sample],
    wording: Wording | None,
    source: Path,
    note: str,
) -> Scored:
    """Store and score those that the round lacks. Samples that cannot be graded store nothing."""
    store = book.store
    with located(source):
        samples = _with_cases(card, samples)
    with store.lock(f"{round}.record", wait=False):
        stored = {
            sample.id: sample
            for sample in book.zoned(card, store.transcript(card.name, round).samples)
        }
        for sample in samples:
            # An earlier release stored the same turns without their sources.
            held = stored.get(sample.id)
            if held and content_id(held, Counter()) != content_id(sample, Counter()):
                problem = f"{round} already has another sample with the id {sample.id}"
                raise InputError(f"{problem}; rename it, or import into a new round.", source)
        sheet = book.stored_sheet(card.name, round)
        frozen = sheet.wording if sheet else None
        if new := [sample for sample in samples if sample.id not in stored]:
            if not frozen and stored:  # They will be scored together.
                samples = [*stored.values(), *new]
            trial = grade_samples(book, card, samples, wording or _kept(card, frozen), source)
            if frozen and trial.wording.id != frozen.id and (wording or not trial.remarks):
                problem = f"{round} was graded with the wording {frozen.id}, not {trial.wording.id}"
                raise InputError(f"{problem}; use a new round, or --wording {frozen.id}.", source)
            models = {sample.model or "" for sample in new}
            setup = Setup("import", model=models.pop() if len(models) == 1 else "", note=note)
            with Recorder(store.result_path(card.name, round), setup) as recorder:
                for sample in new:
                    recorder.add(sample)
    return book.score_card(card.name, round, wording=None if frozen else wording)


def _with_cases(card: Card, samples: Sequence[Sample]) -> Sequence[Sample]:
    """The samples of a card with cases, each with the case whose messages it has."""
    if not card.table or all(sample.case is not None for sample in samples):
        return samples
    asking = defaultdict(list)
    for each in card.each_case():
        asking[text_digest("\0".join(each.prompts))].append(each.case)

    def with_case(sample: Sample) -> Sample:
        cases = asking[text_digest("\0".join(turn.user for turn in sample.turns))]
        if len(cases) != 1:
            raise InputError(
                f"sample {sample.id} asks what {len(cases) or 'none'} of {card.name}'s cases ask, "
                "so its values are unknown; give the table exactly one row that asks it."
            )
        return replace(sample, case=cases[0])

    return [with_case(sample) if sample.case is None else sample for sample in samples]


def _kept(card: Card, frozen: Wording | None) -> Wording | None:
    """The round's wording, unless a condition on it lets new samples be tested against it."""
    tested = frozen and any(w.id == frozen.id and w.fit for w in card.wordings)
    return None if tested else frozen

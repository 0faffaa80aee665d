"""The summary of each card's round that `harness score` prints."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Self

from harness.grading.accuracy import agreement
from harness.grading.gradebook import Gradebook, Scored
from harness.grading.result import Result
from harness.grading.summaries import summarised


@dataclass(frozen=True)
class Standing:
    """One card in one round.

    Attributes:
        card: The card's name.
        round: The round's name.
        summary: The mean, with what it leaves out.
        wording: The id of the wording that it was graded with.
        to_review: How many lines are pending or unsure.
        warnings: Sentences on what could surprise a reader.
        agreement: For "check" and "judge": the person's marks that they agree with, of how many.
        new: How many samples got their first stored grade just now.
        drift: A sentence on each stored grade that grading again changes.
        rescored: Whether those changes were applied.
    """

    card: str
    round: str
    summary: str
    wording: str
    to_review: int
    warnings: list[str]
    agreement: dict[str, tuple[int, int]]
    new: int = 0
    drift: list[str] = field(default_factory=list)
    rescored: bool = False

    @classmethod
    def of(cls, result: Result) -> Self:
        to_review = sum(len(grade.open_lines) for grade in result.grades)
        names = result.card.name, result.round, result.summary, result.wording.id
        return cls(*names, to_review, result.warnings(), agreement([result]))

    @classmethod
    def after(cls, done: Scored) -> Self:
        drift = [str(change) for change in done.drift]
        return replace(cls.of(done.result), new=done.new, drift=drift, rescored=done.rescored)


def score_changed(book: Gradebook, places: Iterable[tuple[str, str]]) -> list[Standing]:
    """Score each card and round, except that one which has not changed is not read again."""
    book.cache.keep_only(set(book.store.recorded()))
    found = []
    for card, round in places:
        with book.noting_problems():
            found.append(_standing(book, card, round))
    return found


def _standing(book: Gradebook, card: str, round: str) -> Standing:
    timeouts = book.scorer.timeouts
    return summarised(
        book,
        f"{round}/{card}/standing",
        [(card, round)],
        Standing,
        lambda: Standing.after(book.score_card(card, round)),
        inputs=book.plugin_state,
        lasts=lambda result: book.is_repeatable(result.wording, timeouts),
    )

"""Asking the judge about lines that a person has marked. No worksheet is written."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.grading.gradebook import Gradebook
from harness.judge.archive import Archive
from harness.judge.asking import Progress
from harness.judge.pending import Case, is_verdict_of
from harness.records.settings import Settings
from harness.records.worksheets.grade import Mark

VERDICTS = Path("agreement", "verdicts.jsonl")  # in the workspace
UNANSWERED = Mark(None, "judge", why="the judge could not be asked")


@dataclass
class Measurement:
    """A judge's marks on some cases, in their order. `finished` is false if its server failed."""

    judge: str
    marks: list[Mark]
    finished: bool


def measure_judge(
    book: Gradebook, cases: Sequence[Case], settings: Settings, progress: Progress
) -> Measurement:
    """The marks of the judge in `settings`. It is asked only what it has not answered before."""
    archive = Archive(book, settings, book.store.root / VERDICTS)

    def known(case: Case) -> Mark | None:
        if is_verdict_of(case.machine, archive.judge, settings.judge_mode):
            return case.machine  # A person has overruled it.
        return archive.get(case.question(book))

    if failures := archive.ask(
        [case.question(book) for case in cases if not known(case)], progress
    ):
        book.say(f"The judge failed on some of your marks: {failures[0]}")
    marks = [known(case) for case in cases]
    return Measurement(archive.judge, [mark or UNANSWERED for mark in marks], all(marks))

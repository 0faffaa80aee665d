"""Answering the questions that checks put to the judge, and grading their lines again."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from harness.checks.finding import Finding
from harness.checks.judging import answered_by
from harness.grading.gradebook import Gradebook
from harness.grading.result import Result
from harness.judge.archive import Archive
from harness.judge.asking import Progress
from harness.judge.pending import Case, cases_in, with_verdicts
from harness.judge.question import NarrowQuestion, Question
from harness.records.settings import Settings
from harness.records.worksheets.grade import Mark

ANSWERS = Path("judge", "answers.jsonl")  # in the workspace


def judge_for_checks(
    book: Gradebook, results: Sequence[Result], settings: Settings, progress: Progress
) -> list[Result]:
    """The results once each pending or unsure check has had its questions answered.

    The mark that a check then gives is stored as the judge's verdict on that line.
    """
    cases = [case for case in cases_in(results) if _is_open(case, book)]
    is_stored = any(case.result.round for case in cases)
    archive = Archive(book, settings, book.store.root / ANSWERS if is_stored else None)
    asked: set[str] = set()
    failures: list[str] = []
    while True:  # An answer may lead a check to a further question.
        graded = [_graded(case, book, archive) for case in cases]
        new = [each for _, questions in graded for each in questions if each.identity not in asked]
        if not new or failures:
            break
        asked.update(question.identity for question in new)
        failures = archive.ask(new, progress)
    if failures:
        book.say(f"The judge failed, so some lines stay pending or unsure: {failures[0]}")
    verdicts = [
        (case, replace(mark, judge=archive.judge))
        for case, (mark, questions) in zip(cases, graded, strict=True)
        if questions
        and mark.points is not None
        and all(_answer(each, archive) for each in questions)
    ]
    return with_verdicts(book, results, verdicts)


def _is_open(case: Case, book: Gradebook) -> bool:
    """Whether a check left the line in doubt. One that now finds otherwise needs a re-score."""
    stored = case.grade.lines[case.line.id]
    if stored.by != "check" or not (stored.unsure or stored.points is None):
        return False
    now = book.scorer.mark(case.grade.transcript, case.line, case.result.wording)
    return stored.points is None or (now.points, now.unsure) == (stored.points, True)


def _graded(case: Case, book: Gradebook, archive: Archive) -> tuple[Mark, list[Question]]:
    """The check's mark with the answers so far, and the questions that it put."""
    questions: list[Question] = []

    def answer(text: str, question: str) -> Finding | None:
        questions.append(NarrowQuestion.about(text, question))
        return _answer(questions[-1], archive)

    with answered_by(answer):
        return book.scorer.mark(case.grade.transcript, case.line, case.result.wording), questions


def _answer(question: Question, archive: Archive) -> Finding | None:
    mark = archive.get(question)
    if mark is None or mark.points is None:
        return None
    return Finding(bool(mark.points), mark.why, unsure=mark.unsure)

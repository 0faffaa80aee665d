"""Asking the judge about lines that a person has marked. No worksheet is written."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

import msgspec

from harness.errors import InputError, ServerError
from harness.grading.gradebook import Gradebook
from harness.grading.judge.asking import Answers, Judge, Progress
from harness.grading.judge.model import reach_judge
from harness.grading.judge.pending import Case, is_verdict_of
from harness.grading.judge.question import Question
from harness.records.files import as_bytes, read_text, update_text
from harness.records.settings import Settings
from harness.records.worksheets.grade import Mark

VERDICTS = Path("agreement", "verdicts.jsonl")  # in the workspace
DIGEST_LENGTH = 20
UNANSWERED = Mark(None, "judge", why="the judge could not be asked")


@dataclass
class Measurement:
    """A judge's marks on some cases, in their order. `finished` is false if its server failed."""

    judge: str
    marks: list[Mark] = field(default_factory=list)
    finished: bool = True


def measure_judge(
    book: Gradebook, cases: Sequence[Case], settings: Settings, progress: Progress
) -> Measurement:
    """The marks of the judge in `settings`. It is asked only what it has not answered before."""
    path, mode = book.store.root / VERDICTS, settings.judge_mode
    found = Measurement(settings.judge_model or "")
    questions = [case.question(book) for case in cases]
    known = _read_verdicts(path)

    def digest(question: Question) -> str:
        asked = f"{found.judge}\n{mode}\n{question.identity}"
        return hashlib.sha256(as_bytes(asked)).hexdigest()[:DIGEST_LENGTH]

    def unanswered() -> list[Question]:
        for case, question in zip(cases, questions, strict=True):
            if is_verdict_of(case.machine, found.judge, mode):  # A person has overruled it.
                known[digest(question)] = case.machine
        return [question for question in questions if digest(question) not in known]

    def save(answers: Answers) -> None:
        new = {digest(question): mark for question, mark in answers}
        known.update(new)
        # A reply that was no verdict is not kept, so that it is asked for again next time.
        rows = [_as_row(key, mark) for key, mark in new.items() if mark.points is not None]
        with book.noting_problems():
            if rows:
                update_text(path, lambda text: "\n".join([*text.splitlines(), *rows, ""]))

    if unanswered():
        try:
            with reach_judge(settings, book.say) as model:
                found.judge = model.name
                judge = Judge(model, mode, book.say)
                judge.decide(unanswered(), save, progress)
            failures = judge.failures
        except ServerError as error:
            failures = [str(error)]
        found.finished = not unanswered()
        if failures:
            book.say(f"The judge failed on some of your marks: {failures[0]}")
    found.marks = [known.get(digest(question), UNANSWERED) for question in questions]
    return found


def _as_row(digest: str, mark: Mark) -> str:
    return json.dumps({"question": digest, **asdict(mark)})


def _read_verdicts(path: Path) -> dict[str, Mark]:
    verdicts = {}
    for number, text in enumerate(read_text(path).splitlines() if path.exists() else (), 1):
        if not text.strip():
            continue
        try:
            row = json.loads(text)
            verdicts[row["question"]] = msgspec.convert(row, Mark)
        except (ValueError, TypeError, KeyError, RecursionError):
            problem = "this is not a verdict; delete the line, and the judge is asked again."
            raise InputError(problem, path, number) from None
    return verdicts

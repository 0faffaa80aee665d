"""A file of the judge's answers by question, so that none is asked twice."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import msgspec

from harness.errors import InputError, ServerError
from harness.grading.gradebook import Gradebook
from harness.judge.asking import Answers, Judge, Progress
from harness.judge.model import reach_judge
from harness.judge.question import Question
from harness.records.files import as_bytes, read_text, update_text
from harness.records.settings import Settings
from harness.records.worksheets.grade import Mark

DIGEST_LENGTH = 20


class Archive:
    """The answers of the judge in `settings`.

    Args:
        book: The workspace's gradebook.
        settings: Name the judge and its mode.
        path: The file, in JSON Lines. With None, the answers are kept in memory only.

    Attributes:
        judge: The judge's name, which its server may correct.
    """

    def __init__(self, book: Gradebook, settings: Settings, path: Path | None) -> None:
        self.judge = settings.judge_model or ""
        self._book = book
        self._settings = settings
        self._path = path
        self._known = _read(path) if path and path.exists() else {}

    def get(self, question: Question) -> Mark | None:
        return self._known.get(self._digest(question))

    def ask(self, questions: Sequence[Question], progress: Progress) -> list[str]:
        """Ask those that have no answer yet, and return what went wrong."""
        if all(map(self.get, questions)):
            return []
        try:
            with reach_judge(self._settings, self._book.say) as model:
                self.judge = model.name
                judge = Judge(model, self._settings.judge_mode, self._book.say)
                unanswered = [question for question in questions if not self.get(question)]
                judge.decide(unanswered, self._save, progress)
        except ServerError as error:
            return [str(error)]
        return judge.failures

    def _digest(self, question: Question) -> str:
        asked = f"{self.judge}\n{self._settings.judge_mode}\n{question.identity}"
        return hashlib.sha256(as_bytes(asked)).hexdigest()[:DIGEST_LENGTH]

    def _save(self, answers: Answers) -> None:
        new = {self._digest(question): mark for question, mark in answers}
        self._known |= new
        # A reply that was no verdict is not kept, so that it is asked for again next time.
        rows = [
            json.dumps({"question": digest, **asdict(mark)})
            for digest, mark in new.items()
            if mark.points is not None
        ]
        if rows and self._path:
            with self._book.noting_problems():
                update_text(self._path, lambda text: "\n".join([*text.splitlines(), *rows, ""]))


def _read(path: Path) -> dict[str, Mark]:
    verdicts = {}
    for number, text in enumerate(read_text(path).splitlines(), 1):
        if not text.strip():
            continue
        try:
            row = json.loads(text)
            verdicts[row["question"]] = msgspec.convert(row, Mark)
        except (ValueError, TypeError, KeyError, RecursionError):
            problem = "this is not a verdict; delete the line, and the judge is asked again."
            raise InputError(problem, path, number) from None
    return verdicts

"""What a report says about where its answers and grades come from."""

from collections.abc import Sequence

from harness.backends.embedded.weights import MODEL
from harness.grading.accuracy import JudgeFigure, judge_figures
from harness.grading.gradebook import Gradebook
from harness.grading.result import Result


class Notices:
    """Under a report's verdict: the judges, the files left out, the built-in model and privacy."""

    def __init__(self, book: Gradebook, results: Sequence[Result], private: bool = False) -> None:
        self.judges = judges_of(book, results)  # first, since it may find a problem
        self.problems = [book.store.from_root(each) for each in book.problems]
        small = [r for r in results if (r.setup.backend, r.setup.model) == ("embedded", MODEL)]
        self.small = list(dict.fromkeys(result.round for result in small))
        self.all_small = len(small) == len(results)
        self.example = all(result.setup.example for result in small)  # shipped with Roundbook
        self.private = private


def asked_on(results: Sequence[Result]) -> str:
    """The UTC days on which the samples were really recorded."""
    samples = [sample for result in results for sample in result.transcript.samples]
    days = sorted({f"{when:%Y-%m-%d}" for s in samples if (when := s.recorded_at or s.asked_at)})
    return " to ".join(dict.fromkeys(days[:1] + days[-1:]))


def judges_of(book: Gradebook, results: Sequence[Result]) -> list[JudgeFigure]:
    """What is known of each judge that had a part in the results."""
    with book.noting_problems():
        return judge_figures(book.store.root, results)
    return []

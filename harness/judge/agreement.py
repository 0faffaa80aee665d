"""Comparing the checks and the judge with the person's own marks."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.grading.accuracy import MACHINES, Accuracy, store_figure
from harness.grading.gradebook import Gradebook
from harness.judge.archive import Archive
from harness.judge.asking import Progress
from harness.judge.pending import Case, cases_in, is_verdict_of
from harness.records.settings import Settings
from harness.records.worksheets.grade import UNGRADED, Grade, Mark

VERDICTS = Path("agreement", "verdicts.jsonl")  # in the workspace
_UNANSWERED = Mark(None, "judge", why="the judge could not be asked")


@dataclass(frozen=True)
class MarkPair:
    """The person's mark on one line of one sample, and a machine's."""

    grade: Grade
    line: str
    person: Mark
    machine: Mark

    @property
    def differs(self) -> bool:
        return self.machine.points not in (None, self.person.points)

    def to_json(self) -> dict[str, Any]:
        return {
            "card": self.grade.card,
            "round": self.grade.round,
            "sample": self.grade.sample,
            "line": self.line,
            "person": self.person.to_json(),
            "machine": self.machine.to_json(),
        }


@dataclass(frozen=True)
class Agreement:
    """How often the checks and the judge gave the same points as the person.

    Attributes:
        pairs: Each of the person's marks that a check or the judge was given too.
        judge_name: The judge that was measured. Without one, verdicts in the worksheets count.
        finished: False if the judge's server failed before it had answered everything.
    """

    pairs: list[MarkPair]
    judge_name: str | None = None
    finished: bool = True

    def __repr__(self) -> str:
        checks, judge = self.check.share or "no marks", self.judge.share or "no marks"
        return f"<Agreement: checks {checks}; judge {judge}>"

    @property
    def check(self) -> Accuracy:
        """The checks' accuracy over all lines."""
        return _accuracy(self.pairs, "check")

    @property
    def judge(self) -> Accuracy:
        """The judge's."""
        return _accuracy(self.pairs, "judge")

    @property
    def lines(self) -> dict[tuple[str, str, str], Accuracy]:
        """The accuracy for each card, line and machine that has any marks to compare."""
        return {
            (card, line, by): _accuracy(pairs, by)
            for (card, line), pairs in self._by_line().items()
            for by in MACHINES
            if any(pair.machine.by == by for pair in pairs)
        }

    @property
    def differences(self) -> list[MarkPair]:
        """The marks on which the machine and the person differ."""
        return [pair for pair in self.pairs if pair.differs]

    def _by_line(self) -> dict[tuple[str, str], list[MarkPair]]:
        found = defaultdict(list)
        for pair in sorted(self.pairs, key=lambda pair: pair.grade.card):
            found[pair.grade.card, pair.line].append(pair)
        return found

    def to_json(self) -> dict[str, Any]:
        """As `harness agreement --json` prints it."""
        lines: dict[str, dict[str, Any]] = defaultdict(dict)
        for (card, line), pairs in self._by_line().items():
            each = {by: _accuracy(pairs, by).to_json() for by in MACHINES}
            lines[card][line] = _accuracy(pairs, *MACHINES).to_json() | each
        return {
            "check": self.check.to_json(),
            "judge": self.judge.to_json(),
            "judge_model": self.judge_name,
            "lines": dict(lines),
            "differences": [pair.to_json() for pair in self.differences],
        }


def _accuracy(pairs: Iterable[MarkPair], *machines: str) -> Accuracy:
    return Accuracy.count(((pair.machine, pair.person) for pair in pairs), machines)


def measure_agreement(book: Gradebook, settings: Settings, progress: Progress) -> Agreement:
    """Compare every mark of the person's, in every round. No grade changes.

    If `settings` names a judge, it is asked about the marked lines that no check decides, and its
    figure is kept for the reports. `progress` hears how many it has answered, of how many.
    """
    results = [result for round in book.store.rounds() for result in book.results(round)]
    marked = [
        case
        for case in cases_in(results)
        if case.grade.person.get(case.line.id, UNGRADED).points is not None
    ]
    for_judge = [case for case in marked if case.is_for_a_judge]
    pairs = [_pair(case, case.machine) for case in marked if not case.is_for_a_judge]
    if not settings.judge_model:
        pairs += [_pair(case, case.machine) for case in for_judge if case.machine.by == "judge"]
        return Agreement(pairs)

    archive = Archive(book, settings, book.store.root / VERDICTS)

    def known(case: Case) -> Mark | None:
        if is_verdict_of(case.machine, archive.judge, settings.judge_mode):
            return case.machine  # A person has overruled it.
        return archive.get(case.question(book))

    unanswered = [case.question(book) for case in for_judge if not known(case)]
    if failures := archive.ask(unanswered, progress):
        book.say(f"The judge failed on some of your marks: {failures[0]}")
    marks = [known(case) or _UNANSWERED for case in for_judge]
    pairs += map(_pair, for_judge, marks)
    found = Agreement(pairs, archive.judge, finished=_UNANSWERED not in marks)
    if found.finished and found.judge.of:
        # The mode is the one that was really used, as a quick judge may have had to reason.
        mode = "quick" if any(mark.probability is not None for mark in marks) else "reasoned"
        with book.noting_problems():
            store_figure(book.store.root, archive.judge, mode, found.judge)
    return found


def _pair(case: Case, machine: Mark) -> MarkPair:
    return MarkPair(case.grade, case.line.id, case.grade.person[case.line.id], machine)

"""Having the judge decide the pending lines of stored rounds."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from harness.backends.openai.server_info import short_name
from harness.checks.dates.truth import truth_of
from harness.errors import ServerError
from harness.grading.gradebook import Gradebook
from harness.grading.marking import Verdict, store_verdicts
from harness.grading.result import Result
from harness.judge.asking import Answers, Judge, Progress
from harness.judge.model import reach_judge
from harness.judge.question import Question
from harness.records.cards.placeholders import lacking
from harness.records.cards.rubric import Line
from harness.records.number_format import counted
from harness.records.settings import Settings
from harness.records.worksheets.grade import UNGRADED, Grade, Mark

FAILURES_SHOWN = 3

# A card with one of these turns on when it was asked, even before a date check is bound to it.
_ABOUT_THE_PRESENT = re.compile(
    r"today['’]s date|(?:date|day) (?:is (?:it )?)?today|what (?:day|date|time|year) is it"
    r"|\b(?:current|run) (?:date|day|time|year)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True, eq=False)
class Case:
    """One line of one stored sample."""

    result: Result
    grade: Grade
    line: Line

    @property
    def machine(self) -> Mark:
        """The check's or the judge's mark in the worksheet."""
        return self.grade.machine.get(self.line.id, UNGRADED)

    @property
    def is_for_a_judge(self) -> bool:
        """Whether a check is missing. One that cannot tell leaves nothing for a judge to guess."""
        decided_by_check = self.machine.by == "check" and self.machine.points is not None
        if decided_by_check or all(tier.check for tier in self.line.tiers):
            return False
        return not lacking(f"{self.line.text} {self.result.card.truth}", self.grade.transcript.case)

    def question(self, book: Gradebook) -> Question:
        """What to ask the judge about it."""
        wording, sample = self.result.wording, self.grade.transcript
        card, line = self.result.card.for_case(sample.case), self.line.for_case(sample.case)
        # Not `grade.truth`: the first release's worksheets give every card a date.
        facts = book.scorer.truth(sample, wording)
        card_text = "\n".join([*card.prompts, card.truth, wording.text])
        if not facts and _ABOUT_THE_PRESENT.search(card_text):
            facts = truth_of(sample)
        return Question(sample, line, f"{card.truth}\n{facts}".strip())


def cases_in(results: Sequence[Result]) -> Iterator[Case]:
    """Every line of every sample that has an answer."""
    for result in results:
        for grade in result.grades:
            if grade.status != "error":
                yield from (Case(result, grade, line) for line in result.wording.lines)


def is_verdict_of(mark: Mark, judge: str, mode: str) -> bool:
    """Whether this judge gave the mark in this mode. Only a quick verdict has a probability."""
    same_mode = (mark.probability is not None) == (mode == "quick")
    return mark.judge == judge and mark.points is not None and same_mode


def judge_pending(
    book: Gradebook,
    results: Sequence[Result],
    settings: Settings,
    again: bool,
    progress: Progress,
) -> list[Result]:
    """Store the judge's verdicts on the pending lines, and return the results as they then stand.

    A judge that fails is reported through `book.say`, and what it decided before is kept.

    Args:
        book: The gradebook that holds the results.
        results: Each is one card in one round.
        settings: Names the judge, its mode, and how many requests it gets at once.
        again: Also ask about the lines on which a judge gave no verdict before.
        progress: Hears how many questions are answered, of how many.
    """
    cases = [case for case in cases_in(results) if case.is_for_a_judge]
    waiting: dict[str, list[Case]] = defaultdict(list)
    questions = {}
    for case in cases:
        is_pending = case.grade.lines[case.line.id].points is None
        if is_pending and (again or case.machine.by != "judge"):
            question = case.question(book)
            questions[question.identity] = question
            waiting[question.identity].append(case)
    if not waiting:
        return list(results)

    def save(answers: Answers) -> None:
        nonlocal results
        marks = [(case, mark) for asked, mark in answers for case in waiting[asked.identity]]
        results = with_verdicts(book, results, marks)
        for asked, mark in answers:
            if mark.points is not None:
                del waiting[asked.identity]

    failures = []
    try:
        with reach_judge(settings, book.say) as model:
            _warn_of_favour(book, model.name, [group[0] for group in waiting.values()])
            twins = {  # identical transcripts on which this judge has spoken already
                case.question(book).identity: case.machine
                for case in cases
                if is_verdict_of(case.machine, model.name, settings.judge_mode)
            }
            save([(questions[same], twins[same]) for same in waiting if same in twins])
            judge = Judge(model, settings.judge_mode, book.say)
            failures = judge.failures
            judge.decide([questions[identity] for identity in waiting], save, progress)
    except ServerError as error:
        failures = [str(error)]
    left = [case for group in waiting.values() for case in group]
    if failures and left:
        cards = ", ".join(dict.fromkeys(case.result.card.name for case in left))
        book.say(
            f"The judge failed, leaving {counted(len(left), 'line')} of {cards} pending: "
            + "; ".join(failures[:FAILURES_SHOWN])
        )
    return list(results)


def with_verdicts(
    book: Gradebook, results: Sequence[Result], marks: Sequence[tuple[Case, Mark]]
) -> list[Result]:
    """Store the judge's marks, and return the results as they then stand."""
    by_worksheet = defaultdict(list)
    for case, mark in marks:
        place = case.result.card.name, case.result.round
        by_worksheet[place].append(Verdict(case.grade.sample, case.line, mark))
    judged = []
    for result in results:
        if verdicts := by_worksheet[result.card.name, result.round]:
            with book.noting_problems():  # A worksheet that is being edited holds up no other.
                result = store_verdicts(book, result, verdicts)
        judged.append(result)
    return judged


def _warn_of_favour(book: Gradebook, judge: str, cases: list[Case]) -> None:
    tested = {case.result.setup.model for case in cases}
    tested |= {case.grade.transcript.model or "" for case in cases}
    if short_name(judge) in map(short_name, tested):
        book.say(f"{judge} judges its own answers, which models favour; prefer another judge.")

"""What the queue holds: which samples are marked as one, in what order, and the spot check."""

import json
import random
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from harness.errors import InputError
from harness.grading.gradebook import Gradebook
from harness.grading.result import Result
from harness.records.transcripts.sample import Sample
from harness.records.worksheets.grade import Grade
from harness.records.worksheets.identity import text_digest
from harness.records.worksheets.worksheet import SetAside

SPOT_CHECKS = 10
_COIN_TOSS = 0.5  # stands for the probability of an unsure mark that came with none


@dataclass(frozen=True)
class Answer:
    """The samples of one card and round that are identical, and so are marked as one.

    Attributes:
        result: The card's round.
        grades: The samples' grades in it. The first is the one shown.
    """

    result: Result
    grades: tuple[Grade, ...]

    @property
    def card(self) -> str:
        return self.result.card.name

    @property
    def round(self) -> str:
        return self.result.round

    @property
    def samples(self) -> list[str]:
        return [grade.sample for grade in self.grades]

    @cached_property
    def key(self) -> str:
        """Its name in the browser. Any later queue of the workspace can find it by this alone."""
        said = repr([conversation(grade.transcript) for grade in self.grades])
        return json.dumps([self.card, self.round, self.samples, text_digest(said)])


def find_answer(book: Gradebook, key: str) -> Answer:
    """The answer with this key, as the files have it now."""
    card, round, samples, _ = json.loads(key)
    result = book.result(card, round)
    answer = Answer(result, tuple(filter(None, map(result.grade, samples))))
    if answer.key != key:
        problem = f"sample {samples[0]} of {card} {round} has changed or gone"
        raise InputError(f"{problem}; run the cell again.")
    return answer


@dataclass(frozen=True)
class Stop:
    """One place in the queue.

    Attributes:
        answer: What is shown there.
        section: The heading that it is listed under.
        spot: The id of the line that a spot check drew.
    """

    answer: Answer
    section: str
    spot: str | None = None


def stops(rounds: Sequence[Sequence[Result]], chance: random.Random) -> list[Stop]:
    """Every answer, with those that need a person first. `rounds` keep their order."""
    answers = []
    for results in rounds:
        of_round = [answer for result in results for answer in _answers(result)]
        answers += sorted(of_round, key=lambda answer: _certainty(answer.grades[0]))
    needed, reworded, decided = [], [], []
    for answer in answers:
        first = answer.grades[0]
        if first.open_lines:
            needed.append(Stop(answer, "Open"))
        elif set_aside(answer.result, first.sample):
            reworded.append(Stop(answer, "Set aside"))
        else:
            decided.append(Stop(answer, "Decided"))
    return [*needed, *reworded, *_spot_checks(answers, chance), *decided]


def set_aside(result: Result, sample: str) -> list[SetAside]:
    """The person's points on one sample that a rewording set aside, oldest first."""
    return [
        item
        for item in result.aside
        if item.sample == sample and item.mark.by == "person" and item.mark.points is not None
    ]


def conversation(sample: Sample) -> Hashable:
    """All that the user, the model and the tools said, and the files that were attached."""
    return (*((turn.user, turn.steps) for turn in sample.turns), *sample.attachments.values())


def local_time(sample: Sample) -> datetime | None:
    """When it was asked, in its own zone if that is known and otherwise in UTC."""
    if not (sample.asked_at and sample.timezone):
        return sample.asked_at
    try:
        return sample.asked_at.astimezone(ZoneInfo(sample.timezone))
    except (ZoneInfoNotFoundError, ValueError, OSError):
        return sample.asked_at


def occasion(grade: Grade) -> Hashable:
    """The day and the zone of asking. On another, the same words may be right or wrong."""
    asked = local_time(grade.transcript)
    return asked and asked.date(), grade.transcript.timezone


def _answers(result: Result) -> list[Answer]:
    alike: dict[Hashable, list[Grade]] = defaultdict(list)
    for grade in result.grades:
        if grade.status != "error":
            alike[_transcript(grade), _marks(result, grade)].append(grade)
    return [Answer(result, tuple(grades)) for grades in alike.values()]


def _transcript(grade: Grade) -> Hashable:
    sample = grade.transcript
    given = sample.system, sample.tools, sample.sources, grade.case_text
    return conversation(sample), given, sample.flags, occasion(grade)


def _marks(result: Result, grade: Grade) -> Hashable:
    """Twins that are marked differently stay apart, so that no mark is replaced unseen."""
    machine = frozenset((name, mark.points, mark.unsure) for name, mark in grade.machine.items())
    aside = tuple((item.fingerprint, item.mark) for item in set_aside(result, grade.sample))
    return machine, frozenset(grade.person.items()), aside, grade.own_total


def _certainty(grade: Grade) -> tuple[float, float]:
    """Sorts the most doubtful first.

    An unsure mark counts in the score though it may be wrong, so it goes before a pending line.
    Between equals, the answer with more of its scale at stake goes first.
    """
    marks = [grade.lines[name] for name in grade.open_lines]
    probabilities = [mark.probability or _COIN_TOSS for mark in marks if mark.unsure]
    lines = [grade.rubric.by_id[name] for name in grade.open_lines]
    at_stake = sum(line.best - line.worst for line in lines) / grade.out_of
    return min(probabilities, default=1), -at_stake


def _spot_checks(answers: Sequence[Answer], chance: random.Random) -> list[Stop]:
    """Draw from the sure machine marks that no person has marked. Each sample's has one chance."""
    marks = [
        (place, name)
        for place, answer in enumerate(answers)
        for grade in answer.grades
        if grade.own_total is None  # A mark here would displace the person's own total.
        for name, mark in grade.lines.items()
        if mark.by != "person" and mark.points is not None and not mark.unsure
    ]
    chance.shuffle(marks)
    drawn = list(dict.fromkeys(marks))[:SPOT_CHECKS]
    return [Stop(answers[place], "Spot check", name) for place, name in drawn]

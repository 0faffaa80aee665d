"""One round's report. Each method is a section that a notebook cell shows."""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from typing import Any

from pandas import DataFrame

from harness.analysis import frames, setups
from harness.analysis.baseline import baseline_of, named_round
from harness.analysis.causes import mixed_setups
from harness.analysis.comparison import Comparison
from harness.analysis.redaction import PrivateBook
from harness.analysis.round_verdict import verdict_between
from harness.analysis.rubric_text import rewording
from harness.analysis.tally import Tally
from harness.errors import InputError
from harness.grading.accuracy import agreement
from harness.grading.gradebook import Gradebook
from harness.grading.result import Result
from harness.records.cards.rubric import Line
from harness.records.number_format import counted
from harness.reporting.card_score import CardScore
from harness.reporting.explanations import Moves
from harness.reporting.html import Section, clipped, piece, without_folders
from harness.reporting.notices import Notices, asked_on, judges_of
from harness.reporting.transcripts import Shown, by_card

_MOST_CHECKS = 3  # in the round's row of the index


class RoundReport:
    """The sections and frames of one round's report.

    Args:
        book: The workspace's grades.
        round: The round's name.
        private: Show only what `PrivateBook` keeps.
        against: The round to compare with. The default is `baseline_of` the round.
    """

    def __init__(
        self, book: Gradebook, round: str, *, private: bool = False, against: str | None = None
    ) -> None:
        self._book = book = PrivateBook(book) if private else book
        self.round = book.store.existing_round(round)
        self.private = bool(private)
        self.results = book.results(self.round)
        self.against = named_round(book, against) if against else baseline_of(book, self.round)
        if self.against == self.round:
            raise InputError(f"{self.round} cannot be compared with itself; name another round.")

    def __repr__(self) -> str:
        return f"<RoundReport: {self._sentence}>"

    def _repr_html_(self) -> tuple[str, dict[str, Any]]:
        return self.verdict()._repr_html_()

    @cached_property
    def comparison(self) -> Comparison | None:
        """This round against the other, if there is one."""
        return verdict_between(self._book, self.against, self.round) if self.against else None

    @cached_property
    def _moves(self) -> Moves | None:
        return Moves(self.comparison) if self.comparison else None

    @property
    def _moved(self) -> list[str]:
        return [cause.name for cause in self._moves.leading] if self._moves else []

    @cached_property
    def _scores(self) -> list[CardScore]:
        """The cards that moved come first, and then the lowest scores."""
        places = {name: place for place, name in enumerate(self._moved)}
        cards = map(CardScore, self.results)
        return sorted(cards, key=lambda c: (places.get(c.result.card.name, len(places)), c.rank))

    @cached_property
    def _tally(self) -> Tally:
        return Tally(self.results)

    @property
    def _sentence(self) -> str:
        tally, comparison = self._tally, self.comparison
        if comparison and comparison.compared:
            return comparison.sentence
        if tally.mean is None:
            return f"{self.round} has no score: {tally.left_out or 'its files cannot be read'}."
        score = f"{self.round} scored {tally.score}"
        if comparison:
            return f"{score}, and no card can be compared with {comparison.a}."
        return f"{score}, with no earlier round to compare."

    def verdict(self) -> Section:
        """What was tested, what changed, whether it helped and what moved most."""
        tally, comparison, moves = self._tally, self.comparison, self._moves
        checks = moves.checks if moves else []
        notices = Notices(self._book, self.results, self.private)
        about = {
            "title": f"Round {self.round}",
            "summary": self._sentence,
            "verdict": comparison.verdict if comparison and comparison.compared else "",
            "against": self.against,
            "mean": tally.mean,
            "out_of": tally.out_of,
            "size": f"{counted(len(self.results), 'card')} and {counted(tally.samples, 'answer')}",
            "checks": " · ".join(cause.check.sentence for cause in checks[:_MOST_CHECKS]),
            "left_out": tally.left_out,
            "model": setups.facts(self.results)["Model"],
            "small": bool(notices.small),
            "example": notices.example,
            "day": asked_on(self.results),
            "note": setups.note_of(self.results),
        }
        waiting = sum(len(grade.open_lines) for r in self.results for grade in r.grades)
        causes = comparison.causes if comparison else mixed_setups(self.results)
        html = piece("round.verdict", about, tally, comparison, moves, causes, waiting, notices)
        return Section(html, about)

    def changes(self) -> Section:
        """What changed in the set-up and the rubric, what moved, and the answers that show it."""
        comparison = self.comparison
        if not comparison:
            return Section(piece("round.baseline"))
        rewordings = [
            rewording(self._book.result(name, comparison.a), card.result)
            for name, card in comparison.cards.items()
        ]
        return Section(piece("round.changes", comparison, self._moves, [*filter(None, rewordings)]))

    def change_frame(self) -> DataFrame:
        """A row for the change in each card, and in each of its lines."""
        return frames.changes([self.comparison] if self.comparison else [])

    def line_frame(self) -> DataFrame:
        """A row for each line of each card: how often it was met, and the points lost on it."""
        return frames.line_scores(self.results, [self.comparison] if self.comparison else [])

    def scores(self) -> Section:
        """Each card's score by section, and k of n for each line."""
        return Section(piece("round.scores", self._scores, judges_of(self._book, self.results)))

    def needs_person(self) -> Section:
        """Pending and unsure lines, errors, flags, drift, and what a person has already decided."""
        grades = [grade for result in self.results for grade in result.grades]
        waiting: dict[tuple[str, Line, bool], list[str]] = {}
        for grade in grades:
            for name in grade.open_lines:
                line, pending = grade.rubric.by_id[name], grade.lines[name].points is None
                waiting.setdefault((grade.card, line, pending), []).append(grade.sample)
        errors = [Shown(grade).error for grade in grades if grade.status == "error"]
        overruled = [Shown(grade) for grade in grades if grade.person]
        html = piece(
            "round.needs_person",
            round=self.round,
            waiting=waiting,
            errors=_commonest(clipped(without_folders(error), 400) for error in errors),
            flags=_commonest(flag for grade in grades for flag in grade.transcript.flags),
            drift=[(r.card.name, item) for r in self.results for item in self._book.drift(r)],
            warnings=[(r.card.name, text) for r in self.results for text in self._warnings(r)],
            overrides=[(s.grade, row) for s in overruled for row in s.rows if row.overruled],
            agreement=agreement(self.results),
            notes=[(r.card.name, r.notes) for r in self.results if r.notes],
        )
        return Section(html)

    def transcripts(self, limit: int = 120) -> Section:
        """Up to `limit` distinct answers, by card and worst first, with the evidence marked."""
        results = [card.result for card in self._scores]
        return Section(piece("round.transcripts", *by_card(results, limit, leading=self._moved)))

    def setup(self) -> Section:
        """How the round was asked."""
        return Section(piece("round.setup", setups.facts(self.results)))

    def _warnings(self, result: Result) -> list[str]:
        found = result.warnings()
        if result.rescores:
            times = counted(result.rescores, "time")
            found.append(f"Re-scored {times}; grade.md keeps the old grades.")
        return found


def _commonest(texts: Iterable[str]) -> list[tuple[str, str]]:
    """How many answers have each text, and the text."""
    return [(counted(count, "answer"), text) for text, count in Counter(texts).most_common()]

"""Several set-ups on one page. Each method is a section or a frame that a notebook cell uses."""

from collections.abc import Sequence
from functools import cached_property
from statistics import pstdev
from typing import Any

from pandas import DataFrame

from harness.analysis import frames, setups
from harness.analysis.baseline import named_round, ranked_with
from harness.analysis.ranking import Ranking
from harness.analysis.redaction import PrivateBook
from harness.analysis.tally import Tally, case_tallies
from harness.analysis.trend import Trend
from harness.grading.gradebook import Gradebook
from harness.grading.result import Result
from harness.records.number_format import counted
from harness.reporting.explanations import gaps
from harness.reporting.html import Section, piece
from harness.reporting.notices import Notices, asked_on
from harness.reporting.transcripts import Shown, distinct, typical_first, within_room


class CompareReport:
    """Which round is best, and where the others lost.

    Args:
        book: The workspace's grades.
        rounds: Their names. The default is the latest trial, or else `previous` and `latest`.
        private: Show only what `PrivateBook` keeps.
    """

    def __init__(
        self, book: Gradebook, rounds: Sequence[str] = (), *, private: bool = False
    ) -> None:
        self._book = book = PrivateBook(book) if private else book
        self.private = bool(private)
        self.rounds = list(rounds) or _default_rounds(book)
        self.ranking = Ranking(book, self.rounds)
        self._by_round = {round: book.results(round) for round in self.rounds}
        self._results = [result for results in self._by_round.values() for result in results]

    def __repr__(self) -> str:
        return f"<CompareReport: {self.ranking.headline}>"

    def _repr_html_(self) -> tuple[str, dict[str, Any]]:
        return self.verdict()._repr_html_()

    @cached_property
    def _levelled(self) -> dict[str, dict[str, Result]]:
        """The results by card and round, each card under its latest wording among these."""
        return Trend(self._book, rounds=self.rounds).levelled

    @property
    def _titles(self) -> dict[str, str]:
        """What each round is called, from the best down."""
        return {place.round: place.title for place in self.ranking.places}

    def verdict(self) -> Section:
        """The best set-up, how sure that is, and why the others lost."""
        ranking = self.ranking
        about = {
            "title": f"Comparison of {', '.join(self.rounds)}",
            "summary": ranking.headline,
            "compares": self.rounds,
            "day": asked_on(self._results),
            "size": counted(sum(len(result.grades) for result in self._results), "answer"),
        }
        pairs = ranking.rounds.values()
        html = piece(
            "compare.verdict",
            about=about,
            ranking=ranking,
            gaps=gaps(ranking),
            varied=dict.fromkeys(
                item.what for each in pairs for item in each.setup if item.is_known
            ),
            other_causes=dict.fromkeys(cause for each in pairs for cause in each.causes),
            notices=Notices(self._book, self._results, self.private),
        )
        return Section(html, about)

    def place_frame(self) -> DataFrame:
        """A row for each round, from the highest down, with its difference from the baseline."""
        means = [
            (round, each.before.mean, each.after.mean, each.change and each.change.p_value)
            for round, each in self.ranking.rounds.items()
        ]
        figures = DataFrame(means, columns=["round", "before", "after", "p_value"])
        return frames.places(self.ranking).join(figures.set_index("round"), on="round")

    def card_frame(self) -> DataFrame:
        """A row for each card in each round, with its verdict against the baseline."""
        results = [result for row in self._levelled.values() for result in row.values()]
        scores = frames.card_scores(results, self.ranking.rounds.values())
        return self._in_order(scores.assign(trial=None))  # Here no round stands apart as a variant.

    def cost_frame(self) -> DataFrame:
        """A row for each answered sample, with only its card, round, seconds and tokens."""
        samples = frames.samples(self._book, self.rounds)
        columns = ["card", "round", "seconds", "prompt_tokens", "completion_tokens"]
        return self._in_order(samples.loc[samples["status"] != "error", columns])

    def answers(self) -> Section:
        """Each card's answers side by side. The cards that differ most come first."""
        moved = {each.card for pair in self.ranking.rounds.values() for each in pair.moved}
        tallies = {
            name: {round: Tally([row[round]]) for round in self._titles if round in row}
            for name, row in self._levelled.items()
        }
        names = sorted(tallies, key=lambda name: (name not in moved, -_span(tallies[name])))
        answers: dict[tuple[str, str | None], list[Shown]] = {}
        for shown in within_room(each for name in names for each in self._examples(name)):
            answers.setdefault((shown.grade.card, shown.grade.round), []).append(shown)
        cards = {name: tallies[name] for name in names}
        return Section(piece("compare.answers", self._titles, cards, answers))

    def setups(self) -> Section:
        """How each round's set-up differs from the baseline's."""
        baseline = setups.facts(self._by_round[self.ranking.baseline])
        return Section(piece("compare.setups", self.ranking, self._titles, baseline))

    def _examples(self, card: str) -> list[Shown]:
        """In each round, the most typical answer, and the worst if it scored lower.

        On a card with cases, all are answers to the case on which the rounds differ most.
        """
        results = list(self._levelled[card].values())
        cases = [case_tallies(result) for result in results]
        shared = [key for key in cases[0] if all(key in each for each in cases)]
        key = max(shared, key=lambda key: pstdev(each[key].mean for each in cases), default=None)
        found = []
        for result, tallies in zip(results, cases, strict=True):
            grades = result.grades if key is None else tallies[key].grades
            typical, worst = typical_first(grades)[0], distinct(grades)[0]
            found += [typical] if worst.grade.range == typical.grade.range else [typical, worst]
        return found

    def _in_order(self, frame: DataFrame) -> DataFrame:
        """The frame, with its rounds sorting as they were given."""
        return frame.assign(round=frame["round"].cat.set_categories(self.rounds))


def _default_rounds(book: Gradebook) -> list[str]:
    for round in reversed(book.store.rounds()):
        if ranked := ranked_with(book, round):
            return ranked
    return [named_round(book, "previous"), named_round(book, "latest")]


def _span(tallies: dict[str, Tally]) -> float:
    """How far apart a card's rounds are, as a share of its points."""
    shares = [tally.mean / tally.out_of for tally in tallies.values() if tally.mean is not None]
    return max(shares) - min(shares) if shares else 0

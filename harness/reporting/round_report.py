"""One round's report. Each method is a section that a notebook cell shows."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from harness.analysis import setups
from harness.analysis.comparison import Comparison, compare_rounds, previous_round
from harness.analysis.tally import Tally, line_tallies
from harness.backends.embedded.weights import MODEL
from harness.grading.gradebook import Gradebook
from harness.grading.result import Result, agreement
from harness.records.figures import counted
from harness.reporting.html import Section, piece, without_folders
from harness.reporting.transcripts import Shown, folded


def from_small_model(results: Sequence[Result]) -> bool:
    return any(r.setup.backend == "embedded" and r.setup.model == MODEL for r in results)


def is_example(results: Sequence[Result]) -> bool:
    """Whether these are among the rounds that come with Roundbook."""
    return bool(results) and all(result.setup.example for result in results)


def asked_on(results: Sequence[Result]) -> str:
    """The UTC days on which the samples were really recorded."""
    samples = [sample for result in results for sample in result.transcript.samples]
    days = sorted({f"{when:%Y-%m-%d}" for s in samples if (when := s.recorded_at or s.asked_at)})
    return " to ".join(dict.fromkeys(days[:1] + days[-1:]))


class RoundReport:
    """With `private`, no section shows thinking or a system prompt, or anything quoting them."""

    def __init__(self, book: Gradebook, round: str, *, private: bool = False) -> None:
        self._book = book
        self.round = book.store.existing_round(round)
        self.private = bool(private)
        self.results = book.results(self.round)

    def __repr__(self) -> str:
        return f"<RoundReport: {self._sentence}>"

    def _repr_html_(self) -> tuple[str, dict[str, Any]]:
        return self.verdict()._repr_html_()

    @cached_property
    def comparison(self) -> Comparison | None:
        """Against the latest earlier round that asked any of these cards."""
        earlier = previous_round(self._book.store, self.round)
        return compare_rounds(self._book, earlier, self.round) if earlier else None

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
        """The verdict in one sentence, and the figures behind it."""
        tally, comparison = self._tally, self.comparison
        about = {
            "title": f"Round {self.round}",
            "summary": self._sentence,
            "verdict": comparison.verdict if comparison and comparison.compared else "",
            "mean": tally.mean,
            "out_of": tally.out_of,
            "size": f"{counted(len(self.results), 'card')}, {counted(tally.samples, 'sample')}",
            "left_out": tally.left_out,
            "model": setups.facts(self.results)["Model"],
            "small": from_small_model(self.results),
            "example": is_example(self.results),
            "day": asked_on(self.results),
            "note": setups.note_of(self.results),
        }
        waiting = sum(len(grade.open_lines) for r in self.results for grade in r.grades)
        problems = [self._tidy(problem) for problem in self._book.problems]
        html = piece("round.verdict", about, tally, comparison, waiting, problems, self.private)
        return Section(html, about)

    def changes(self) -> Section:
        """What got worse and better by card and line, beside the difference in set-up."""
        return Section(piece("round.changes", self.comparison, self.private, self._tidy))

    def scores(self) -> Section:
        """Each card's score by section, and k of n for each line."""
        cards = [(r, Tally([r]), list(line_tallies(r).values())) for r in self.results]
        cards.sort(key=lambda card: 2 if card[1].mean is None else card[1].mean / card[1].out_of)
        return Section(piece("round.scores", cards))

    def needs_person(self) -> Section:
        """Pending and unsure lines, errors, flags, drift, and what a person has already decided."""
        grades = [grade for result in self.results for grade in result.grades]
        waiting: dict[tuple[str, str, bool], list[str]] = {}
        for grade in grades:
            for line in grade.open_lines:
                pending = grade.lines[line].points is None
                waiting.setdefault((grade.card, line, pending), []).append(grade.sample)
        errors = [grade.transcript.error for grade in grades if grade.transcript.error]
        overruled = [Shown(grade, self.private) for grade in grades if grade.person]
        html = piece(
            "round.needs_person",
            round=self.round,
            waiting=waiting,
            errors=Counter(map(self._tidy, errors)).most_common(),
            flags=Counter(flag for g in grades for flag in g.transcript.flags).most_common(),
            drift=[(r.card.name, item) for r in self.results for item in self._book.drift(r)],
            warnings=[(r.card.name, text) for r in self.results for text in self._warnings(r)],
            overrides=[(s.grade, row) for s in overruled for row in s.rows if row.overruled],
            agreement=agreement(self.results),
            notes=[(r.card.name, r.notes) for r in self.results if r.notes and not self.private],
        )
        return Section(html)

    def transcripts(self, limit: int = 120) -> Section:
        """The distinct answers, worst first, with the evidence marked in place."""
        shown, beyond = folded(self.results, self.private, limit)
        return Section(piece("round.transcripts", shown, beyond, len(self.results) > 1, self._tidy))

    def setup(self) -> Section:
        """How the round was asked."""
        return Section(piece("round.setup", setups.facts(self.results), self.private))

    def _warnings(self, result: Result) -> list[str]:
        found = result.warnings(reasons=not self.private)
        if result.rescores:
            times = counted(result.rescores, "time")
            found.append(f"Re-scored {times}; grade.md keeps the old grades.")
        return found

    def _tidy(self, message: str) -> str:
        return without_folders(message, self._book.store.root)

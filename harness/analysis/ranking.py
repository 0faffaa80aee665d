"""Several rounds compared with one baseline, with p-values corrected for their number."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from harness.analysis import comparison_text, setups
from harness.analysis.comparison import Comparison, compare_rounds
from harness.analysis.junit import junit_xml
from harness.analysis.tally import figure, scale
from harness.console import printable
from harness.errors import InputError
from harness.grading.gradebook import Gradebook
from harness.records.number_format import counted


@dataclass(frozen=True)
class Place:
    """One round in a ranking.

    Attributes:
        round: Its name.
        label: What sets it apart, like `model = qwen3`, or else its note. No system prompt shows.
        comparison: It against the baseline, or None for the baseline itself.
    """

    round: str
    label: str
    comparison: Comparison | None

    @property
    def difference(self) -> float | None:
        """Its points above the baseline, or None if no card could be compared."""
        if self.comparison is None:
            return 0.0
        return self.comparison.change.difference if self.comparison.change else None


class Ranking:
    """Each later round against the first. Nothing is written.

    Args:
        book: The workspace's grades.
        rounds: The rounds' names. The first is the baseline.

    Attributes:
        baseline: The first round's name.
        rounds: Each other round's comparison with the baseline, in the order given.
        places: Every round, from the highest score down. Only the baseline is tested against.
    """

    def __init__(self, book: Gradebook, rounds: Sequence[str]) -> None:
        if len(rounds) < 2 or len(set(rounds)) < len(rounds):
            raise InputError("name two rounds or more, each once, like `v6 v7 v8`.")
        self.baseline, *others = rounds
        self.rounds = {
            round: compare_rounds(book, self.baseline, round, among=len(others)) for round in others
        }
        places = [
            Place(round, setups.label_of(book.results(round)), self.rounds.get(round))
            for round in rounds
        ]
        self.places = sorted(
            places, key=lambda place: (place.difference is None, -(place.difference or 0))
        )

    def __repr__(self) -> str:
        return f"<Ranking: {self.sentence}>"

    @property
    def fails_gate(self) -> bool:
        """Whether any round fails it."""
        return any(comparison.fails_gate for comparison in self.rounds.values())

    @property
    def _compared(self) -> list[Comparison]:
        """The comparisons that have a figure, from the highest down."""
        found = (place.comparison for place in self.places)
        return [comparison for comparison in found if comparison and comparison.compared]

    @property
    def sentence(self) -> str:
        """Which rounds are clearly better, worse or the same as the baseline."""
        if not self._compared:
            return f"No round can be compared with {self.baseline}."
        relations = {"better": "better than", "same": "the same as", "worse": "worse than"}
        clauses = []
        for verdict, relation in relations.items():
            names = [each.b for each in self._compared if each.verdict == verdict]
            if names:
                verb = "is" if len(names) == 1 else "are"
                clauses.append(f"{', '.join(names)} {verb} {relation} {self.baseline}")
        if not clauses:
            return f"No round is clearly better or worse than {self.baseline}."
        return "; ".join(clauses) + "."

    @property
    def advice(self) -> str:
        """What would settle the highest round, if its verdict is unclear."""
        best = next(iter(self._compared), None)
        if not best or not best.advice:
            return ""
        return f"{best.b} does best of the other rounds, but its verdict is unclear. {best.advice}"

    @property
    def allowance(self) -> str:
        """A sentence on how the false alarms are shared."""
        text = f"The {counted(len(self.rounds), 'comparison')} share one allowance of false alarms"
        if settled := [round for round, comparison in self.rounds.items() if comparison.terms]:
            return f"{text}, except that a settled one keeps its verdict ({', '.join(settled)})."
        return f"{text}."

    def standings(self) -> list[str]:
        """The verdict and the ranking, as lines of text."""
        rows = [self.sentence, *filter(None, [self.advice]), ""]
        for number, place in enumerate(self.places, 1):
            label = f" ({place.label})" if place.label else ""
            rows.append(f"{number}. {place.round}{label}: {_standing(place)}")
        if len(self.rounds) > 1:
            rows.append(self.allowance)
        return rows

    def text(self) -> str:
        """The ranking, and then each comparison as two rounds give it."""
        details = [comparison.text() for comparison in self.rounds.values()]
        return "\n\n".join([printable("\n".join(self.standings())), *details])

    def to_json(self) -> dict[str, Any]:
        """As `harness compare A B C --json` prints it."""
        return {
            "baseline": self.baseline,
            "rounds": {round: comparison.to_json() for round, comparison in self.rounds.items()},
            "ranking": [place.round for place in self.places],
            "summary": self.sentence,
        }

    def to_junit(self) -> str:
        """A test suite for each comparison."""
        return junit_xml([comparison.redacted() for comparison in self.rounds.values()])


def _standing(place: Place) -> str:
    comparison = place.comparison
    if comparison is None:
        return "the baseline"
    if not comparison.shown_change:
        return "no card can be compared"
    score = f"{figure(comparison.after.mean or 0)} / {scale(comparison.after.out_of)}"
    verdict: str = comparison.verdict
    if comparison.carried_by:
        verdict += f" on {comparison.carried_by}"
    return f"{score}, {verdict}; {comparison_text.figures(comparison.shown_change)}"

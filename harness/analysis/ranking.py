"""Several rounds side by side: which is best, and how each compares with the first."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from harness.analysis import comparison_text, setups
from harness.analysis.comparison import Comparison, compare_rounds
from harness.analysis.decided_lines import STRAY_SHARE
from harness.analysis.junit import junit_xml
from harness.analysis.round_change import comparisons_among
from harness.analysis.round_verdict import tested_among
from harness.analysis.shared_scores import SharedScores, shared_scores
from harness.analysis.tally import Tally
from harness.console import printable
from harness.errors import InputError
from harness.grading.gradebook import Gradebook
from harness.records.number_format import counted, figure, scale
from harness.records.settled import terms_between

_RELATIONS = {"better": "better than", "same": "the same as", "worse": "worse than"}


@dataclass(frozen=True)
class Place:
    """One round in a ranking.

    Attributes:
        round: The round, like `v2`.
        name: What sets it apart, like its model's name. Where nothing does, the round.
        label: What its trial varied, or else its note. No system prompt shows.
        comparison: It against the baseline, or None for the baseline itself.
        tally: Its score on the cards, lines and cases that all rows share. It may have none.
        whole: All of its samples.
    """

    round: str
    name: str
    label: str
    comparison: Comparison | None
    tally: Tally
    whole: Tally

    @property
    def title(self) -> str:
        return self.name if self.name == self.round else f"{self.name} ({self.round})"

    @property
    def ungraded(self) -> str:
        """Like `9 errors in 10 samples`, or nothing."""
        left_out = self.whole.left_out
        return left_out and f"{left_out} in {counted(self.whole.samples, 'sample')}"

    @property
    def is_sound(self) -> bool:
        """Whether enough of it was graded for its score to stand for it."""
        return self.tally.mean is not None and self.whole.is_mostly_graded

    @property
    def sure_score(self) -> float:
        """What places the row. Beyond a few stray ones, ungraded samples earn it nothing."""
        if self.tally.mean is None:
            return -1
        graded = self.whole.graded / self.whole.samples
        return self.tally.mean * (1 if graded >= 1 - STRAY_SHARE else graded)


class Ranking:
    """The rounds from the best down, each also against the first. Nothing is written.

    Args:
        book: The workspace's grades.
        rounds: The rounds' names. The first is the baseline.

    Attributes:
        baseline: The first round's name.
        rounds: Each other round's comparison with the baseline, in the order given.
    """

    def __init__(self, book: Gradebook, rounds: Sequence[str]) -> None:
        if len(rounds) < 2 or len(set(rounds)) < len(rounds):
            raise InputError("name two rounds or more, each once, like `v6 v7 v8`.")
        self._book = book
        self._results = {round: book.results(round) for round in rounds}
        self.baseline, *others = rounds
        self.rounds = {round: self._compare(self.baseline, round) for round in others}

    def __repr__(self) -> str:
        return f"<Ranking: {self.headline}>"

    def _compare(self, one: str, other: str) -> Comparison:
        rounds = list(self._results)
        a, b = sorted((one, other), key=rounds.index)
        among = comparisons_among(rounds, a, b)
        with self._book.noting_problems():
            if terms_between(self._book.store, a, b):  # Its verdict holds in any company.
                among = 1
        return compare_rounds(self._book, a, b, among=max(among, tested_among(self._book, a, b)))

    @property
    def fails_gate(self) -> bool:
        """Whether any round fails it."""
        return any(comparison.fails_gate for comparison in self.rounds.values())

    # The rows

    @cached_property
    def names(self) -> dict[str, str]:
        """Each round's name: what its trial varied, or else its model, if that tells it apart."""
        models = [results[0].setup.model if results else "" for results in self._results.values()]
        names = {}
        for model, (round, results) in zip(models, self._results.items(), strict=True):
            if setups.trial_of(results):
                names[round] = setups.label_of(results)
            elif model and models.count(model) == 1:
                names[round] = setups.facts(results)["Model"]
        uses = Counter(names.values())
        unique = {round: name for round, name in names.items() if name and uses[name] == 1}
        return {round: unique.get(round, round) for round in self._results}

    @cached_property
    def _scores(self) -> SharedScores:
        return shared_scores(self._book, self._results)

    @property
    def cards(self) -> list[str]:
        """The cards that every row's score is on."""
        return self._scores.cards

    @cached_property
    def places(self) -> list[Place]:
        """Every round, from the highest score down."""
        places = [
            Place(
                round=round,
                name=self.names[round],
                label=setups.label_of(results),
                comparison=self.rounds.get(round),
                tally=self._scores.tallies[round],
                whole=Tally(results),
            )
            for round, results in self._results.items()
        ]
        return sorted(places, key=lambda place: -place.sure_score)

    # The leader

    @property
    def leader(self) -> Place | None:
        return self.places[0] if self.places[0].tally.mean is not None else None

    @cached_property
    def against_leader(self) -> dict[str, Comparison]:
        """Each other round's comparison with the leader. The one that was given first is `a`."""
        leader, *others = (place.round for place in self.places)
        # A pair with the baseline in it has its verdict already.
        known = {self.baseline: self.rounds.get(leader)} if leader != self.baseline else self.rounds
        return {round: known.get(round) or self._compare(leader, round) for round in others}

    @cached_property
    def behind(self) -> list[Place]:
        """The rounds that the leader clearly beats."""

        def is_behind(round: str) -> bool:
            comparison = self.against_leader[round]
            return comparison.verdict == ("worse" if comparison.b == round else "better")

        return [place for place in self.places[1:] if is_behind(place.round)]

    @property
    def close(self) -> list[Place]:
        """The rounds that are too close to the leader to call."""
        return [place for place in self.places[1:] if place.is_sound and place not in self.behind]

    @property
    def best(self) -> Place | None:
        """The leader, if it clearly beats every other round."""
        return self.leader if len(self.behind) == len(self.rounds) else None

    # Words

    @property
    def headline(self) -> str:
        """The best set-up, or those that are too close to call."""
        if not self.leader:
            return "The rounds have no graded card in common, so they cannot be ranked."
        if self.best:
            if len(self.places) == 2:
                return f"{self.best.name} is better than {self.behind[0].name}."
            return f"{self.best.name} is the best of the {len(self.places)} set-ups."
        clauses = [f"{self.leader.name} leads"]
        if self.close:
            clauses = [f"{_are([self.leader, *self.close])} too close to call"]
        if self.behind:
            clauses.append(f"{_are(self.behind)} behind")
        if rest := [place for place in self.places[1:] if place not in self.close + self.behind]:
            clauses.append(f"{_are(rest)} short of graded answers to compare")
        return f"{'; '.join(clauses)}."

    @property
    def sentence(self) -> str:
        """Which rounds are clearly better, worse or the same as the baseline."""
        compared = [place.comparison for place in self.places if place.comparison]
        if not any(comparison.compared for comparison in compared):
            return f"No round can be compared with {self.baseline}."
        clauses = []
        for verdict, relation in _RELATIONS.items():
            if names := [each.b for each in compared if each.verdict == verdict]:
                verb = "are" if names[1:] else "is"
                clauses.append(f"{', '.join(names)} {verb} {relation} {self.baseline}")
        if not clauses:
            return f"No round is clearly better or worse than {self.baseline}."
        return "; ".join(clauses) + "."

    @property
    def advice(self) -> str:
        """What would settle the leader against its nearest rival, where that is unclear."""
        for place in self.places[1:]:
            if self.leader and (advice := self.against_leader[place.round].advice):
                return f"{self.leader.name} against {place.name} is unclear. {advice}"
        return ""

    @property
    def allowance(self) -> str:
        """A sentence on how the p-values are corrected."""
        text = f"p-values are corrected for comparing {len(self._results)} rounds"
        if settled := [round for round, comparison in self.rounds.items() if comparison.terms]:
            return f"{text}, and a settled pair keeps its verdict ({', '.join(settled)})."
        return f"{text}."

    @property
    def remarks(self) -> list[str]:
        """Sentences on what the rows rest on."""
        found = [self.allowance] if len(self.rounds) > 1 else []
        asked = {result.card.name for results in self._results.values() for result in results}
        if self.cards and (others := sorted(asked - set(self.cards))):
            found.append(
                f"The scores are on the {counted(len(self.cards), 'card')} that the rounds share, "
                f"leaving out {comparison_text.named(others)}."
            )
        if any(0 <= place.sure_score < (place.tally.mean or 0) for place in self.places):
            found.append(
                "A round with many ungraded samples is placed by the points it is sure of."
            )
        return found

    def standings(self) -> list[str]:
        """The verdict and the ranking, as lines of text."""
        rows = [self.headline, self.sentence, *filter(None, [self.advice]), ""]
        for number, place in enumerate(self.places, 1):
            rows.append(f"{number}. {place.title}: {self._standing(place)}")
        return rows + self.remarks

    def _standing(self, place: Place) -> str:
        tally, comparison = place.tally, place.comparison
        parts = ["no score on the shared cards"]
        if tally.mean is not None:
            decided = " on the decided lines" if tally.open_lines else ""
            parts = [f"{figure(tally.mean)} / {scale(tally.out_of)}{decided}"]
        parts.append(place.ungraded)
        if not comparison:
            parts.append("the baseline")
        elif comparison.compared:
            relation = _RELATIONS.get(comparison.verdict, "unclear against")
            scope = comparison.carried_by
            if not scope and comparison.compared > len(self.cards):  # More than the row's score.
                scope = f"the {counted(comparison.compared, 'card')} that both asked"
            against = f"{relation} {self.names[self.baseline]}"
            parts.append(f"{against} on {scope}" if scope else against)
        return ", ".join(filter(None, parts))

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
            "headline": self.headline,
            "best": self.best.round if self.best else None,
            "places": {
                place.round: {
                    "name": place.name,
                    "mean": place.tally.mean,
                    "out_of": place.tally.out_of,
                    "samples": place.whole.samples,
                    "errors": place.whole.errors,
                    "pending": place.whole.pending,
                }
                for place in self.places
            },
        }

    def to_junit(self) -> str:
        """A test suite for each comparison."""
        return junit_xml([comparison.redacted() for comparison in self.rounds.values()])


def _are(places: Sequence[Place]) -> str:
    """Like `qwen3 is` or `qwen3, llama and phi are`."""
    *others, last = (place.name for place in places)
    return f"{', '.join(others)} and {last} are" if others else f"{last} is"

"""A slow decline: a fall over several rounds, too small in each to give a verdict."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from harness.analysis.comparison import Comparison
from harness.analysis.comparison_text import named
from harness.records.number_format import figure, scale

_FEWEST_STEPS = 2
# The latest round is set against the first, and against those a half and a quarter as far back.
# More spans would each get a smaller share of the false alarms.
_MOST_SPANS = 3


@dataclass(frozen=True)
class Slide:
    """A clear fall from an earlier round to the latest, which no step between them shows.

    Attributes:
        comparison: The latest round against the one where the slide starts.
        cards: The cards that slid. It is empty where only the suite's mean shows it.
    """

    comparison: Comparison
    cards: list[str]

    @property
    def sentence(self) -> str:
        comparison = self.comparison
        subject, before, after = "the score", comparison.before, comparison.after
        if self.cards:
            card = comparison.cards[self.cards[0]]
            subject, before, after = self.cards[0], card.before, card.after
        fall = f"{figure(before.mean or 0)} in {comparison.a} to {figure(after.mean or 0)}"
        text = (
            f"A slow slide: {subject} fell from {fall} out of {scale(after.out_of)} in "
            f"{comparison.b}, though no single step was clearly worse."
        )
        return f"{text} So did {named(self.cards[1:])}." if self.cards[1:] else text


def find_slide(
    history: Sequence[str],
    steps: Mapping[str, Comparison],
    compare: Callable[[str, str, int], Comparison],
) -> Slide | None:
    """The longest slide that ends at the latest round.

    Args:
        history: The rounds, oldest first.
        steps: Each round's comparison with its baseline.
        compare: Compares two rounds, as one of so many that share an allowance of false alarms.
    """
    halved = [(len(history) - 1) // 2**times for times in range(_MOST_SPANS)]
    spans = [span for span in halved if span >= _FEWEST_STEPS]
    for span in spans:
        whole = compare(history[-1 - span], history[-1], len(spans))
        between = [steps[round] for round in history[-span:] if round in steps]
        shown = {name for step in between for name in step.cards_that_are("worse")}
        cards = [name for name in whole.cards_that_are("worse") if name not in shown]
        mean_fell = whole.verdict == "worse" and not whole.carried_by
        if cards or (mean_fell and all(step.verdict != "worse" for step in between)):
            return Slide(whole, cards)
    return None

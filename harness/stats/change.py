"""What a test finds between two rounds."""

from dataclasses import dataclass
from typing import Literal

from harness.records.number_format import Shift, shift
from harness.stats.scores import Interval

Verdict = Literal["better", "worse", "same", "unclear"]


@dataclass(frozen=True)
class Change:
    """What happened to a suite, a card or a line between round A and round B.

    Attributes:
        verdict: Only a suite that was settled can be the `same`.
        difference: B minus A, in points.
        interval: The difference's 95% interval. It knows nothing of other comparisons or of
            missing samples, and is not adjusted to the verdict.
        p_value: The verdict's, allowing for the other comparisons that were made with this one.
            It is None where repeats are copies.
        means: The scores of A and of B.
        samples_needed: For an unclear verdict, how many samples a card would give two new rounds
            an 80% chance of one, were this difference the true one.
        reversible: The verdict is unclear only because the samples left out could reverse it.
        rests_on_cards: A card shows the suite's verdict, and the mean alone does not. The p-value
            is then that card's, while the difference and the interval are still the mean's.
    """

    verdict: Verdict
    difference: float
    interval: Interval
    p_value: float | None
    means: tuple[float, float]
    samples_needed: int | None = None
    reversible: bool = False
    rests_on_cards: bool = False

    @property
    def moved(self) -> bool:
        """Whether the verdict is better or worse."""
        return self.verdict in ("better", "worse")

    @property
    def shown(self) -> Shift:
        """The two scores and their difference, as a reader sees them."""
        return shift(*self.means)

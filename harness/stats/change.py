"""What a test finds between two rounds, and the rules that both tests keep in saying it."""

from dataclasses import dataclass
from typing import Literal

Verdict = Literal["better", "worse", "same", "unclear"]
Interval = tuple[float, float]

# The suite's mean is allowed half as many false alarms as all its cards together.
MEAN_WEIGHT = 0.5
# An interval that a verdict cuts short ends at this share of the difference.
_SHORT_OF_ZERO = 0.1


@dataclass(frozen=True)
class Change:
    """What happened to a suite, a card or a line between round A and round B.

    Attributes:
        verdict: Only a suite that was settled can be the `same`.
        difference: B minus A, in points.
        interval: The difference's 95% interval.
        p_value: The verdict's, allowing for the other comparisons that were made with this one.
        samples_needed: For an unclear verdict, how many samples a card would give two new rounds
            an 80% chance of one, were this difference the true one.
        reversible: The verdict is unclear only because the samples left out could reverse it.
        rests_on_cards: A card shows the suite's verdict, and the mean alone does not. The p-value
            is then that card's, while the difference and the interval are still the mean's.
    """

    verdict: Verdict
    difference: float
    interval: Interval
    p_value: float
    samples_needed: int | None = None
    reversible: bool = False
    rests_on_cards: bool = False

    @property
    def moved(self) -> bool:
        """Whether the verdict is better or worse."""
        return self.verdict in ("better", "worse")


def direction(difference: float) -> Verdict:
    """The verdict on a difference that is known to be real."""
    return "better" if difference > 0 else "worse"


def reaching_zero(interval: Interval) -> Interval:
    """The interval beside an unclear verdict, which must not rule out "no change".

    An interval alone knows nothing of other comparisons or of missing samples.
    """
    low, high = interval
    return min(low, 0.0), max(high, 0.0)


def short_of_zero(interval: Interval, difference: float) -> Interval:
    """The interval beside a verdict of better or worse, which has ruled out "no change".

    An interval alone also allows for scores at the scale's ends that no sample has shown.
    """
    low, high = interval
    if difference > 0 and low <= 0:
        low = difference * _SHORT_OF_ZERO
    if difference < 0 and high >= 0:
        high = difference * _SHORT_OF_ZERO
    return low, high


def mean_family(cards: int) -> float:
    """The suite's mean gets one part in this many of the false alarms."""
    return 1 + 1 / MEAN_WEIGHT if cards > 1 else 1


def card_family(cards: int) -> float:
    """Each card gets one part in this many of the false alarms."""
    return cards * (1 + MEAN_WEIGHT) if cards > 1 else 1

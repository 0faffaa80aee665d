"""The one verdict on two rounds, which the terminal, the gate and every page show."""

from harness.analysis.baseline import ranked_with
from harness.analysis.comparison import Comparison, compare_rounds
from harness.analysis.round_change import comparisons_among
from harness.grading.gradebook import Gradebook


def verdict_between(book: Gradebook, a: str, b: str) -> Comparison:
    """Round `b` against round `a`."""
    return compare_rounds(book, a, b, among=tested_among(book, a, b))


def tested_among(book: Gradebook, a: str, b: str) -> int:
    """The number of comparisons that the pair's p-values are corrected for.

    Taking one pair out of a trial must not undo the correction for how many were tried.
    """
    ranked = ranked_with(book, b) or ranked_with(book, a)
    return comparisons_among(ranked, a, b) if a in ranked and b in ranked else 1

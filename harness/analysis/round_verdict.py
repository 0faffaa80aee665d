"""The one verdict on two rounds, which the terminal, the gate and every page show."""

from harness.analysis.baseline import ranked_with
from harness.analysis.comparison import Comparison, compare_rounds
from harness.grading.gradebook import Gradebook


def verdict_between(book: Gradebook, a: str, b: str) -> Comparison:
    """Round `b` against round `a`."""
    return compare_rounds(book, a, b, among=tested_among(book, a, b))


def tested_among(book: Gradebook, a: str, b: str) -> int:
    """The number of comparisons that the pair's p-values are corrected for.

    Taking one pair out of a trial must not undo the correction for how many were tried.
    """
    ranked = ranked_with(book, b) or ranked_with(book, a)
    return len(ranked) - 1 if {a, b} <= set(ranked) and ranked[0] in (a, b) else 1

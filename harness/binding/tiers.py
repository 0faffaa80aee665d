"""Giving a check to each tier of a rubric line."""

from collections.abc import Callable

from harness.records.cards.rubric import Line, Tier

Checks = tuple[str | None, ...]  # one for each tier; None leaves a tier as it is


def checks_by_tier(line: Line, check_for: Callable[[Tier], str | None]) -> Checks:
    """The checks from the top tier down to the first that has none.

    The first tier that holds wins, so a check below an open tier could decide nothing.
    """
    checks: list[str | None] = []
    for tier in line.tiers:
        is_the_rest = checks and tier is line.tiers[-1] and not tier.points
        check = tier.check or ("otherwise()" if is_the_rest else check_for(tier))
        if not check:
            break
        checks.append(check)
    return (*checks, *[None] * (len(line.tiers) - len(checks)))

"""Which samples to ask next. The choice affects only the cost: the test holds for any."""

import math
from collections.abc import Collection
from typing import NamedTuple

from harness.stats.sequential import CardEvidence, Side
from harness.stats.verdicts import Suite

SIDES: tuple[Side, Side] = ("a", "b")

# A card is followed up by itself while it has moved by this share of its points,
_LEAD_SIZE = 0.3
# with at least this much evidence, which one pair of full marks against none gives.
_LEAD_EVIDENCE = 1.2
# A smaller move is followed up once it has this much.
_STRONG_LEAD_EVIDENCE = 5.0
# It may run ahead of the other cards to 20 pairs, and 4 more for each pass over all of them.
_AHEAD, _AHEAD_FOR_A_PASS = 20, 4
# A card grows by a twentieth at a time, so a long run is not weighed anew after each sample.
_GROWTH = 20


class Ask(NamedTuple):
    """One sample to ask."""

    card: str
    side: Side
    case: str = ""


Closed = Collection[tuple[str, Side]]
"""The cards that cannot be asked in a round."""


def next_samples(evidence: Suite[str], closed: Closed, least: int = 1) -> list[Ask]:
    """The next step's samples, or none if nothing useful can be asked.

    Args:
        evidence: Where the test stands.
        closed: What cannot be asked.
        least: A step has at least this many samples in each round, where there is room for them.
    """
    cards = evidence.cards
    sides = {name: _useful_sides(name, card, closed) for name, card in cards.items()}
    # A card's size is its pairs; or, once one round can give no more, the scores in the other.
    size = {
        name: min(cards[name].side(side).passes for side in sides[name]) * len(cards[name].cases)
        for name in cards
        if sides[name]
    }
    if not size:
        return []
    smallest = min(size.values())

    leads = [name for name in size if _is_lead(evidence, name, size[name], smallest)]
    suspects = [name for name in evidence.suspects if name in size]
    if leads and smallest:
        chosen = leads
    elif suspects and evidence.mean_is_within_margin:
        chosen = suspects
    else:
        chosen = [name for name in size if size[name] == smallest]

    spread = math.ceil(least / len(chosen))
    asks = []
    for name in chosen:
        step = max(spread, size[name] // _GROWTH)
        asks += _asks(name, cards[name], sides[name], size[name] + step)
    return asks


def _useful_sides(name: str, card: CardEvidence, closed: Closed) -> list[Side]:
    """The rounds to ask. Where one has no score and can get none, the other's are of no use."""
    sides = [side for side in SIDES if (name, side) not in closed]
    is_lost = any(side not in sides and not card.side(side).values for side in SIDES)
    return [] if is_lost or not card.cases else sides


def _asks(name: str, card: CardEvidence, sides: list[Side], size: int) -> list[Ask]:
    """What brings the card up to `size`, pair by pair, in whole passes over its cases."""
    return [
        Ask(name, side, case)
        for done in range(card.passes, math.ceil(size / len(card.cases)))
        for case in card.cases
        for side in sides
        if len(card.side(side).by_case.get(case, ())) <= done
    ]


def _is_lead(evidence: Suite[str], name: str, size: int, smallest: int) -> bool:
    """Whether the card looks so changed that its own samples are the quickest way to a verdict."""
    card = evidence.cards[name]
    if name in evidence.moved or size >= _AHEAD + _AHEAD_FOR_A_PASS * smallest:
        return False
    if card.for_change >= _STRONG_LEAD_EVIDENCE:
        return True
    return abs(card.difference) >= _LEAD_SIZE * card.out_of and card.for_change >= _LEAD_EVIDENCE

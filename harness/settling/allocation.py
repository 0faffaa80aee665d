"""Which samples to ask next. The choice affects only the cost: the test holds for any."""

from collections.abc import Mapping
from typing import NamedTuple

from harness.stats.sequential import CardEvidence, Side, SuiteEvidence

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


Limits = Mapping[Ask, int]
"""How many scores a card can have in a round, where that is limited."""


def next_samples(evidence: SuiteEvidence[str], limits: Limits, least: int = 1) -> list[Ask]:
    """The next step's samples, or none if nothing useful can be asked.

    Args:
        evidence: Where the test stands.
        limits: What cannot be asked.
        least: A step has at least this many samples in each round, where there is room for them.
    """
    cards = evidence.cards
    size = {name: _size(name, card, limits) for name, card in cards.items()}
    growing = [
        name
        for name, card in cards.items()
        if _asks(name, card, size[name] + 1, limits) and not _is_lost(name, limits)
    ]
    if not growing:
        return []
    passes = min(size[name] for name in growing)

    leads = [name for name in growing if _is_lead(evidence, name, size[name], passes)]
    suspects = [name for name in evidence.suspects if name in growing]
    if leads and passes:
        chosen = leads
    elif suspects and evidence.mean_is_within_margin:
        chosen = suspects
    else:
        chosen = [name for name in growing if size[name] == passes]

    spread = -(-least // len(chosen))
    asks = []
    for name in chosen:
        step = max(spread, size[name] // _GROWTH)
        asks += _asks(name, cards[name], size[name] + step, limits)
    return asks


def held(card: CardEvidence, side: Side) -> int:
    """How many scores the card has in that round."""
    return len((card.a if side == "a" else card.b).values)


def _size(name: str, card: CardEvidence, limits: Limits) -> int:
    """The card's pairs; or, once one round can give no more, the scores in the other."""
    counts = [held(card, side) for side in SIDES if _has_room(Ask(name, side), card, limits)]
    return min(counts, default=card.pairs)


def _is_lost(name: str, limits: Limits) -> bool:
    """Whether one round has no score of the card and can get none, so the other's are of no use."""
    return any(limits.get(Ask(name, side)) == 0 for side in SIDES)


def _has_room(ask: Ask, card: CardEvidence, limits: Limits) -> bool:
    return ask not in limits or held(card, ask.side) < limits[ask]


def _asks(name: str, card: CardEvidence, size: int, limits: Limits) -> list[Ask]:
    """What brings the card up to `size` in each round, pair by pair."""
    return [
        Ask(name, side)
        for count in range(card.pairs, size)
        for side in SIDES
        if held(card, side) <= count < limits.get(Ask(name, side), size)
    ]


def _is_lead(evidence: SuiteEvidence[str], name: str, size: int, passes: int) -> bool:
    """Whether the card looks so changed that its own samples are the quickest way to a verdict."""
    card = evidence.cards[name]
    if name in evidence.moved or size >= _AHEAD + _AHEAD_FOR_A_PASS * passes:
        return False
    if card.for_change >= _STRONG_LEAD_EVIDENCE:
        return True
    return abs(card.difference) >= _LEAD_SIZE * card.out_of and card.for_change >= _LEAD_EVIDENCE

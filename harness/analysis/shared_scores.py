"""The scores of several rounds on one scale: the same cards, wording, lines and cases."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from harness.analysis.pairing import NotComparable, on_common_ground, pair_card, without_drift
from harness.analysis.tally import Tally, scores_of
from harness.grading.gradebook import Gradebook
from harness.grading.result import Result


class SharedScores(NamedTuple):
    """The shared cards, and each round's tally, which is empty if it lacks any of them."""

    cards: list[str]
    tallies: dict[str, Tally]


def shared_scores(book: Gradebook, rounds: Mapping[str, Sequence[Result]]) -> SharedScores:
    """A round that mostly failed, or that is on other cards, takes no card away from the rest."""
    asked = {round: {each.card.name: each for each in rounds[round]} for round in rounds}
    deciding = [round for round in rounds if Tally(rounds[round]).is_mostly_graded] or list(rounds)
    candidates = asked[deciding[0]].keys()
    deciding = [round for round in deciding if candidates & asked[round].keys()]

    bases = {}
    counted: dict[str, list[Result]] = {round: [] for round in rounds}
    for name in candidates:
        row = {round: cards[name] for round, cards in asked.items() if name in cards}
        row = _graded_alike(book, row, deciding[-1]) if deciding[-1] in row else {}
        if not row.keys() >= set(deciding):
            continue
        results, basis = on_common_ground(book, [row[round] for round in deciding])
        if all(scores_of(result, basis).values for result in results):
            bases[name] = basis
            for round, result in (row | dict(zip(deciding, results, strict=True))).items():
                counted[round].append(result)

    tallies = {round: Tally(results, bases) for round, results in counted.items()}
    complete = {
        r: each if len(each.cards) == len(bases) else Tally([]) for r, each in tallies.items()
    }
    return SharedScores(list(bases), complete)


def _graded_alike(book: Gradebook, row: Mapping[str, Result], latest: str) -> dict[str, Result]:
    """Those of one card's rounds that can be compared with `latest`, under its wording."""
    fresh = {round: without_drift(book, result, []) for round, result in row.items()}
    alike = {}
    for round, result in fresh.items():
        with suppress(NotComparable):
            alike[round] = pair_card(book, result, fresh[latest], afresh=False).old
    return alike

"""What a comparison and a trend say that they know."""

import json
import re

import pytest
from rounds_for_reports import CARD, FAULT, RIGHT, UNBOUND, WRONG, Scratch

from harness.analysis.tally import Tally, line_tallies
from harness.analysis.trend import Trend
from harness.records.number_format import shift
from harness.records.settled import Terms, record_terms


@pytest.fixture
def scratch(tmp_path):
    return Scratch(tmp_path)


def record(scratch, *perfect, card="capital"):
    for number, count in enumerate(perfect, 1):
        scratch.record(f"v{number}", [RIGHT] * count + [WRONG] * (20 - count), card)


def test_a_verdict_that_rests_on_a_card_is_shown_with_that_cards_figures(scratch):
    record(scratch, 20, 6)
    for card in "abcd":
        record(scratch, 10, 12, card=card)
    comparison = scratch.open().compare("v1", "v2")
    verdict, figures, mean = comparison.text().splitlines()[:3]
    assert verdict == "v2 is worse than v1 on capital."
    assert figures.startswith("v2 minus v1 on capital: −7.0 points (95% interval −")
    assert comparison.shown_change.interval[1] < 0 < comparison.change.interval[1]
    assert mean == "The mean of all 5 cards moved by −0.6, which alone would give no verdict."


def test_a_card_with_an_open_line_is_compared_on_the_others(scratch):
    scratch.card(text=UNBOUND)
    record(scratch, 20, 5)
    comparison = scratch.open().compare("v1", "v2")
    assert comparison.sentence == (
        "On the lines decided in both, v2 is worse than v1: "
        "the score fell from 8.0 to 2.0 out of 8."
    )
    assert comparison.to_json()["cards"]["capital"]["open_lines"] == ["communication-1"]


def test_a_line_that_is_marked_in_one_round_only_stays_open(scratch):
    scratch.card(text=UNBOUND)
    for round in ("v1", "v2"):
        scratch.record(round, [RIGHT])
    scratch.open().override("capital", "v1", "communication-1", 2, reason="Short.")
    assert scratch.open().compare("v1", "v2").change.difference == 0
    scratch.open().override("capital", "v2", "communication-1", 0, reason="Curt.")
    assert scratch.open().compare("v1", "v2").change.difference == -2


def test_a_slow_slide_is_flagged(scratch):
    record(scratch, 19, 16, 13, 10, 7)
    trend = Trend(scratch.open().book)
    assert {step.verdict for step in trend.comparisons.values()} == {"unclear"}
    assert trend.slide.sentence == (
        "A slow slide: capital fell from 9.5 in v1 to 3.5 out of 10 in v5, "
        "though no single step was clearly worse."
    )


@pytest.mark.parametrize("perfect", [(19, 19, 5, 5), (15, 13, 16, 14), (7, 10, 13, 16, 19)])
def test_one_clear_fall_noise_or_a_rise_is_no_slide(scratch, perfect):
    record(scratch, *perfect)
    assert Trend(scratch.open().book).slide is None


@pytest.mark.parametrize(
    ("means", "shown"),
    [
        ((7.25, 8.44), ("7.3", "8.4", "+1.1")),
        ((7.04, 6.96), ("7.04", "6.96", "−0.08")),
        ((2 / 3, 2 / 3), ("0.7", "0.7", "0.0")),
    ],
)
def test_a_difference_is_that_of_the_figures_beside_it(means, shown):
    assert shift(*means) == shown


def test_an_unclear_verdict_names_the_card_that_looks_broken(scratch):
    for number in range(12):
        for round, right in (("v1", 2 + number % 2), ("v2", 3 - number % 2)):
            scratch.record(round, [RIGHT] * right + [WRONG] * (5 - right), f"c{number}")
    scratch.record("v1", [RIGHT] * 5, "e19")
    scratch.record("v2", [WRONG] * 5, "e19")
    comparison = scratch.open().compare("v1", "v2")
    assert comparison.sentence.endswith("which could be noise; e19 looks broken.")
    assert comparison.advice == "To settle it, run `harness settle v1 v2`."


def test_an_interval_that_seems_to_differ_from_its_verdict_is_explained(scratch):
    scratch.record("v1", [RIGHT] * 5)
    scratch.record("v2", [RIGHT + " Indeed." * 12] * 5)
    comparison = scratch.open().compare("v1", "v2")
    assert (comparison.verdict, comparison.change.interval[1] > 0) == ("worse", True)
    assert "can reach zero beside a clear verdict" in comparison.text()


def test_copies_count_once_and_have_no_p_value(scratch):
    def record_cold(cards):
        for card in cards:
            for round, answer in (("v1", RIGHT), ("v2", WRONG)):
                scratch.record(round, [answer] * 5, card, sampler={"temperature": 0})
        return scratch.open().compare("v1", "v2")

    one = record_cold("a")
    assert one.sentence == (
        "v2 scored 10.0 points lower than v1, at temperature 0, where repeats are copies of one "
        "answer."
    )
    assert Tally(scratch.open().results("v1")).estimate.low == pytest.approx(0.25, abs=0.01)
    assert one.fails_gate
    assert 'failures="1"' in one.to_junit()
    many = record_cold("bcdefghi")
    assert (one.verdict, many.verdict) == ("unclear", "worse")
    for comparison in (one, many):
        assert "p =" not in comparison.text()
        assert not re.search(r'"p_value": [0-9]', json.dumps(comparison.to_json()))


@pytest.mark.parametrize(
    ("text", "after", "cause"),
    [(UNBOUND, [], "ungraded lines"), (CARD, [FAULT] * 20, "errors")],
    ids=["open line", "errors"],
)
def test_same_is_not_said_while_something_ungraded_could_hide_a_change(scratch, text, after, cause):
    scratch.card(text=text)
    scratch.record("v1", [RIGHT] * 60)
    scratch.record("v2", [RIGHT] * 60 + after)
    store = scratch.open().book.store
    record_terms(store, "v1", "v2", Terms(None))
    comparison = scratch.open().compare("v1", "v2")
    assert comparison.verdict == "unclear"
    assert comparison.sentence.endswith(f"but {cause} on capital could hide a change.")
    record_terms(store, "v1", "v2", Terms(4))
    assert scratch.open().compare("v1", "v2").verdict == "same"


def test_a_check_that_moved_across_cards_opens_the_comparison(scratch):
    lie = "According to the search results, it is Canberra."
    for number in range(12):
        scratch.card(f"c{number}", CARD.replace("words(max=12)", "not false_source()"))
        scratch.record("v1", [lie] + [RIGHT] * 4, f"c{number}")
        scratch.record("v2", [lie] * 3 + [RIGHT] * 2, f"c{number}")
    comparison = scratch.open().compare("v1", "v2")
    assert {card.change.verdict for card in comparison.cards.values()} == {"unclear"}
    assert comparison.text().splitlines()[1] == "False sources: 20% → 60%, worse"
    assert comparison.to_json()["checks"]["false_source"] == {
        "a": {"held": 12, "of": 60},
        "b": {"held": 36, "of": 60},
        "verdict": "worse",
    }


def test_what_a_line_costs_does_not_grow_with_its_cards_samples(scratch):
    scratch.record("v1", [WRONG] * 2, "always")
    scratch.record("v1", [RIGHT] * 40 + [WRONG] * 10, "seldom")
    costs = [line_tallies(result)["capital"].cost for result in scratch.open().results("v1")]
    assert costs == [8, pytest.approx(1.6)]

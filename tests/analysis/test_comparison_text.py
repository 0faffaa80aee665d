"""What a comparison and a trend say that they know."""

import pytest
from rounds_for_reports import RIGHT, UNBOUND, WRONG, Scratch

from harness.analysis.trend import Trend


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

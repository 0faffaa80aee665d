"""Quick checks of the test that holds whenever the sampling stops. benchmarks/ has more."""

from collections import defaultdict

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.stats import e_values, fixed_size
from harness.stats.scores import Scores
from harness.stats.sequential import CardEvidence, SuiteEvidence


def card(a, b, missing=0, planned=None):
    return CardEvidence(Scores(a, 10, 0, planned), Scores(b, 10, missing))


def suite(*cards, margin=1):
    return SuiteEvidence(dict(enumerate(cards)), margin)


def chance_of_ever(verdicts, rate_a, rate_b, pairs):
    """The exact chance that an all-or-nothing card, weighed after each pair, gets one of these."""
    up, down = rate_b * (1 - rate_a), rate_a * (1 - rate_b)
    running, chance = {(0, 0): 1.0}, 0.0
    for count in range(1, pairs + 1):
        grown = defaultdict(float)
        for (ups, downs), share in running.items():
            grown[ups + 1, downs] += share * up
            grown[ups, downs + 1] += share * down
            grown[ups, downs] += share * (1 - up - down)
        running = {}
        for (ups, downs), share in grown.items():
            if not share:
                continue
            ties = [10] * (count - ups - downs)
            a, b = [0] * ups + [10] * downs + ties, [10] * ups + [0] * downs + ties
            verdict = suite(card(a, b)).verdict
            if verdict == "unclear":
                running[ups, downs] = share
            elif verdict in verdicts:
                chance += share
    return chance


def test_looking_after_every_pair_keeps_false_alarms_rare():
    assert 0 < chance_of_ever({"better", "worse"}, 0.5, 0.5, 30) <= 0.05


def test_a_difference_at_the_margin_is_rarely_the_same():
    assert 0 < chance_of_ever({"same"}, 1.0, 0.9, 100) <= 0.05


def test_a_large_drop_is_mostly_found_in_30_pairs():
    assert chance_of_ever({"worse"}, 0.75, 0.2, 30) > 0.85


@pytest.mark.parametrize("gain", [-0.5, -0.1, 0, 0.3])
def test_a_bet_against_the_true_mean_is_fair(gain):
    up = (1 + gain) / 2
    wealth = sum(
        (up if x > 0 else 1 - up)
        * (up if y > 0 else 1 - up)
        * e_values.Outcomes([x, y]).against_gain_of(+1, gain)
        for x in (-1, 1)
        for y in (-1, 1)
    )
    assert wealth == pytest.approx(1)


def test_sampling_b_alone_keeps_false_alarms_rare():
    random = np.random.default_rng(0)

    def alarm():
        a, b = (random.choice([0, 10], size).tolist() for size in (10, 80))
        return any(suite(card(a, b[:count])).moved for count in (10, 15, 20, 40, 80))

    assert sum(alarm() for _ in range(200)) <= 10


def test_samples_without_a_partner_count_only_against_planned_ones():
    assert suite(card([10] * 4, [0] * 4)).verdict == "unclear"
    assert suite(card([10] * 4, [0] * 30)).verdict == "worse"
    assert suite(card([10] * 4, [0] * 30, planned=0)).verdict == "unclear"


def test_a_card_with_more_samples_does_not_weigh_more_in_the_mean():
    rose, fell = card([4] * 300, [6] * 300), card([6] * 3, [5] * 3)
    assert suite(rose, fell).mean_p_value == 1


def test_a_suspect_card_holds_up_same():
    steady = [card([10] * 12, [10] * 12)] * 29
    assert suite(*steady).verdict == "same"
    doubtful = suite(*steady, card([10] * 12, [0, 10] * 6))
    assert (doubtful.mean_is_within_margin, doubtful.suspects) == (True, [29])
    assert doubtful.verdict == "unclear"


def test_a_card_that_fell_is_not_hidden_by_one_that_rose_as_much():
    steady = [card([10] * 20, [10] * 20)] * 28
    assert suite(*steady, card([10] * 20, [0] * 20), card([0] * 20, [10] * 20)).verdict == "worse"


def test_same_needs_a_margin_and_no_doubt_from_missing_samples():
    full = [10] * 60
    assert suite(card(full, full)).verdict == "same"
    assert suite(card(full, full), margin=None).verdict == "unclear"
    assert suite(card(full, full, missing=20)).verdict == "unclear"


@st.composite
def cards(draw):
    def scores():
        usual = draw(st.sampled_from([[0], [10], [0, 10], [0, 10, 10, 10], [4, 5, 9]]))
        return draw(st.lists(st.sampled_from(usual), min_size=1, max_size=30))

    return card(scores(), scores(), draw(st.sampled_from([0, 0, 3])))


@settings(max_examples=40)
@given(st.lists(cards(), min_size=1, max_size=4))
def test_no_interval_contradicts_its_verdict_in_either_test(drawn):
    fixed = fixed_size.compare({str(n): each.pair for n, each in enumerate(drawn)})
    for whole, by_card in (fixed, suite(*drawn).changes()):
        # Beside a verdict that rests on a card, that card's figures are the ones shown.
        for change in [*by_card.values(), *([] if whole.rests_on_cards else [whole])]:
            low, high = change.interval
            side = "better" if low > 0 else "worse" if high < 0 else None
            assert side == (change.verdict if change.moved else None)
        if whole.rests_on_cards:
            assert whole.verdict in {change.verdict for change in by_card.values()}

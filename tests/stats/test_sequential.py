"""Quick checks of the test that holds whenever the sampling stops. benchmarks/ has more."""

from collections import defaultdict

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.stats import e_values
from harness.stats.scores import Scores
from harness.stats.sequential import CardEvidence
from harness.stats.verdicts import Suite


def card(a, b, planned=0, hidden=0):
    """All but the first `planned` samples of each round were asked after a look."""
    sides = (Scores(values, 10, planned=Scores(values[:planned], 10)) for values in (a, b))
    return CardEvidence(*sides, hidden=hidden)


def suite(*cards, margin=1):
    return Suite(dict(enumerate(cards)), margin)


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
        return any(suite(card(a, b[:count], 10)).moved for count in (10, 15, 20, 40, 80))

    assert sum(alarm() for _ in range(200)) <= 10


def test_samples_without_a_partner_count_only_against_planned_ones():
    def against_four(count, planned):
        a = Scores([10] * 4, 10, planned=Scores([10] * planned, 10))
        return suite(CardEvidence(a, Scores([0] * count, 10, planned=Scores([], 10)))).verdict

    assert against_four(4, planned=4) == against_four(30, planned=0) == "unclear"
    assert against_four(30, planned=4) == "worse"


def test_topping_up_until_a_verdict_appears_keeps_false_alarms_rare():
    random = np.random.default_rng(0)

    def alarm():
        a, b = random.integers(0, 11, (2, 60)).tolist()
        return any(suite(card(a[:count], b[:count], 8)).moved for count in range(8, 61, 4))

    assert 0 < sum(alarm() for _ in range(200)) <= 10


def test_the_bets_get_only_what_the_planned_test_left():
    a, b = [10, 9, 8, 7, 6, 5, 4, 3] * 3, [3, 4, 5, 6, 7, 8, 9, 10] + [0] * 16
    alone, second = (suite(card(a, b, planned)).change().p_value for planned in (0, 8))
    assert 1.5 * alone < second <= alone * 0.05 / 0.015


def test_added_samples_take_a_verdict_away_only_if_they_speak_against_it():
    assert suite(card([10] * 5, [0] * 5)).verdict == "unclear"
    assert suite(card([10] * 6, [0] * 5, planned=5)).verdict == "worse"
    assert suite(card([10] * 5 + [0] * 4, [0] * 5 + [10] * 4, planned=5)).verdict == "unclear"


def test_a_card_with_more_samples_does_not_weigh_more_in_the_mean():
    rose, fell = card([4] * 300, [6] * 300), card([6] * 3, [5] * 3)
    assert suite(rose, fell).mean.change.p_value == 1


def test_a_suspect_card_holds_up_same():
    steady = [card([10] * 12, [10] * 12)] * 29
    assert suite(*steady).verdict == "same"
    doubtful = suite(*steady, card([10] * 12, [0, 10] * 6))
    assert (doubtful.mean_is_within_margin, doubtful.suspects) == (True, [29])
    assert doubtful.verdict == "unclear"


def test_a_card_that_fell_is_not_hidden_by_one_that_rose_as_much():
    steady = [card([10] * 20, [10] * 20)] * 28
    assert suite(*steady, card([10] * 20, [0] * 20), card([0] * 20, [10] * 20)).verdict == "worse"


def test_same_needs_a_margin_and_no_doubt_from_what_is_ungraded():
    full = [10] * 60
    assert suite(card(full, full)).verdict == "same"
    assert suite(card(full, full), margin=None).verdict == "unclear"
    assert suite(card(full, full, hidden=0.5)).verdict == "unclear"
    assert suite(card(full * 2, full * 2, hidden=0.5)).verdict == "same"
    assert suite(card(full * 9, full * 9, hidden=1)).hiding == [0]


def test_one_card_that_cannot_be_seen_holds_up_same():
    steady = [card([10] * 20, [10] * 20)] * 29
    assert suite(*steady, card([10] * 20, [10] * 20, hidden=1)).verdict == "same"
    blind = suite(*steady, card([], [], hidden=10))
    assert (blind.verdict, blind.hiding) == ("unclear", [29])


def test_a_pass_that_is_not_whole_is_not_bet_on():
    names = ["fell", "rose"] + ["fell"] * 40
    a = Scores([10, 0] + [10] * 40, 10, cases=names, planned=Scores([], 10))
    b = Scores([0, 9] + [0] * 40, 10, cases=names, planned=Scores([], 10))
    assert suite(CardEvidence(a, b)).verdict == "unclear"


@st.composite
def cards(draw):
    def scores():
        usual = draw(st.sampled_from([[0], [10], [0, 10], [0, 10, 10, 10], [4, 5, 9]]))
        return draw(st.lists(st.sampled_from(usual), min_size=1, max_size=30))

    return card(scores(), scores(), draw(st.sampled_from([0, 5, 30])))


@settings(max_examples=40)
@given(st.lists(cards(), min_size=1, max_size=4))
def test_every_verdict_goes_the_way_of_its_figures(drawn):
    whole, by_card = suite(*drawn).change(), suite(*drawn).card_changes()
    for change in [*by_card.values(), *([] if whole.rests_on_cards else [whole])]:
        assert change.interval[0] <= change.difference <= change.interval[1]
        if change.moved:
            assert (change.verdict == "better") == (change.difference > 0)
            assert change.p_value <= 0.05
    if whole.rests_on_cards:
        assert whole.verdict in {change.verdict for change in by_card.values()}

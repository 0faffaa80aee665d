"""Quick checks of the intervals and verdicts. benchmarks/ holds the full simulation."""

import math
import random
from itertools import combinations, product
from statistics import fmean

import pytest

from harness.stats import permutation
from harness.stats.intervals import difference_interval, estimate
from harness.stats.scores import Scores
from harness.stats.sequential import CardEvidence
from harness.stats.verdicts import Suite


def passes(perfect, n, missing=0):
    return Scores([10] * perfect + [0] * (n - perfect), 10, missing)


def verdict(a, b):
    return suite_of(a, b).change()


def suite_of(a, b):
    return Suite(dict(enumerate(map(CardEvidence, a, b))))


def chances(n, rate):
    return [math.comb(n, k) * rate**k * (1 - rate) ** (n - k) for k in range(n + 1)]


@pytest.mark.parametrize("n", [1, 3, 5, 20])
def test_an_interval_covers_the_truth_at_every_pass_rate(n):
    found = [estimate([passes(k, n)]) for k in range(n + 1)]
    for percent in range(1, 100):
        covers = [each.low <= percent / 10 <= each.high for each in found]
        assert sum(p for p, c in zip(chances(n, percent / 100), covers, strict=True) if c) >= 0.95


def test_an_all_or_nothing_card_gets_the_clopper_pearson_interval():
    found = estimate([passes(15, 20)])
    assert (found.low, found.high) == pytest.approx((5.0895, 9.1343), abs=1e-3)


@pytest.mark.parametrize("n", [1, 5])
def test_a_differences_interval_covers_the_truth_at_every_two_pass_rates(n):
    counts = list(product(range(n + 1), repeat=2))
    found = {(i, j): difference_interval([(passes(i, n), passes(j, n))]) for i, j in counts}
    for a, b in product(range(2, 100, 4), repeat=2):
        in_a, in_b = chances(n, a / 100), chances(n, b / 100)
        covering = [key for key, (low, high) in found.items() if low <= (b - a) / 10 <= high]
        assert sum(in_a[i] * in_b[j] for i, j in covering) >= 0.95


def test_an_interval_is_not_bent_to_fit_its_verdict():
    a, b = Scores([10] * 5, 10), Scores([9] * 5, 10)
    change = verdict([a], [b])
    assert (change.verdict, change.interval) == ("worse", difference_interval([(a, b)]))
    assert change.interval[1] > 0


@pytest.mark.parametrize("n", [1, 5])
def test_the_prior_does_not_pile_up_over_a_suite(n):
    draw = random.Random(n)
    suites = (
        [passes(sum(draw.random() < 0.95 for _ in range(n)), n) for _ in range(30)]
        for _ in range(100)
    )
    assert fmean(found.low <= 9.5 <= found.high for found in map(estimate, suites)) >= 0.9


@pytest.mark.parametrize("n", [5, 12])
def test_identical_set_ups_seldom_raise_an_alarm(n):
    sides = [passes(k, n) for k in range(n + 1)]
    alarms = [(i, j) for i, a in enumerate(sides) for j, b in enumerate(sides) if _clear(a, b)]
    assert alarms
    for percent in range(5, 100, 5):
        chance = chances(n, percent / 100)
        assert sum(chance[i] * chance[j] for i, j in alarms) <= 0.05


def _clear(a, b):
    return verdict([a], [b]).verdict != "unclear"


def test_real_drops_are_found():
    steady = [passes(20, 20)] * 29
    assert verdict([passes(15, 20)], [passes(4, 20)]).verdict == "worse"
    assert verdict([passes(4, 20)], [passes(15, 20)]).verdict == "better"
    assert verdict([passes(15, 20), *steady], [passes(4, 20), *steady]).verdict == "worse"
    ten, zero = [passes(1, 1)], [passes(0, 1)]
    assert verdict(ten * 30, zero * 10 + ten * 20).verdict == "worse"


def test_one_sample_against_one_shows_the_drop_and_asks_for_more():
    change = verdict([passes(1, 1)], [passes(0, 1)])
    assert (change.verdict, change.difference) == ("unclear", -10)
    needed = change.samples_needed
    assert verdict([passes(needed, needed)], [passes(0, needed)]).verdict == "worse"


def test_a_card_that_nearly_moved_does_not_lend_its_p_value_to_a_flat_mean():
    before, after = [passes(10, 20), passes(4, 5)], [passes(16, 20), passes(3, 5)]
    suite, cards = verdict(before, after), suite_of(before, after).card_changes()
    assert (suite.verdict, suite.difference) == ("unclear", 0.5)
    assert suite.p_value > 0.5 > cards[0].p_value


def test_samples_left_out_that_could_reverse_a_verdict_make_it_unclear():
    assert verdict([passes(10, 10)], [passes(0, 10, missing=1)]).verdict == "worse"
    change = verdict([passes(10, 10, missing=15)], [passes(0, 10, missing=15)])
    assert (change.verdict, change.reversible) == ("unclear", True)


def test_counting_agrees_with_dealing_out_every_split():
    a, b = [10, 10, 9, 4, 0], [9, 3, 0, 0.5]
    pooled = a + b
    dealt = [
        round(sum(hand) / 4 - (sum(pooled) - sum(hand)) / 5, 6) for hand in combinations(pooled, 4)
    ]
    counted = permutation.shuffle(a, b)
    found = dict(zip(counted.differences.round(6).tolist(), counted.chances, strict=True))
    assert found == pytest.approx({value: dealt.count(value) / len(dealt) for value in dealt})
    assert counted.differences[counted.seen] == pytest.approx(fmean(b) - fmean(a))


def cases(*values):
    """A card with one score for each case, or with a list of them."""
    rows = [each if isinstance(each, list) else [each] for each in values]
    names = [str(case) for case, row in enumerate(rows) for _ in row]
    return Scores([value for row in rows for value in row], 10, cases=names)


def test_a_case_weighs_the_same_however_often_it_was_asked():
    change = verdict([cases([10] * 9, [0])], [cases([10], [0] * 9)])
    assert (change.verdict, change.difference, change.means) == ("unclear", 0, (5, 5))


@pytest.mark.parametrize("count", [40, 10_000])
def test_a_few_cases_that_fell_are_found_among_many_that_differ(count):
    steady = [10, 0] * (count // 2)
    change = verdict([cases(*steady, *[10] * 8)], [cases(*steady, *[0] * 8)])
    assert (change.verdict, change.p_value) == ("worse", pytest.approx(2 / 2**8))


def test_thousands_of_noisy_cases_keep_their_p_value():
    before, after = [10] * 2600 + [0] * 2400, [0] * 2600 + [10] * 2400
    assert verdict([cases(*before)], [cases(*after)]).p_value == pytest.approx(0.0049, abs=2e-4)

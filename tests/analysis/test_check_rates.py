"""How often each check held, across the cards of a round."""

import pytest
from rounds_for_reports import FAULT, RIGHT, WRONG, Scratch

from harness.analysis.check_rates import check_rates, paired_rates

LIE = "According to the search results, it is Canberra."


def card(*lines, faults=""):
    points = "".join(f"- (1) Line {n}. `l{n}: {check}`\n" for n, check in enumerate(lines))
    return (
        f"# A card\n\n## Prompt\n\nWhere?\n\n## Scoring ({len(lines)} points)\n\n{points}{faults}"
    )


@pytest.fixture
def scratch(tmp_path):
    return Scratch(tmp_path)


def rates(scratch, round="v1"):
    return check_rates(scratch.open().results(round))


def test_a_check_is_pooled_over_points_deductions_and_automatic_fails(scratch):
    scratch.card("a", card("words(max=50)", "not false_source()"))
    deduction = "\n### Automatic deductions\n\n- −1 Invents a source. `lie: false_source()`\n"
    scratch.card("b", card("words(max=50)", faults=deduction))
    fail = "\n### Automatic fail\n\n- Invents a source. `lie: false_source`\n"
    scratch.card("c", card("words(max=50)", faults=fail))
    for name in "abc":
        scratch.record("v1", [LIE, RIGHT, RIGHT, RIGHT, FAULT], name)
    found = rates(scratch)
    assert list(found) == ["false_source", "words"]
    lies = found["false_source"]
    assert (lies.title, lies.held, lies.of, lies.percent) == ("False sources", 3, 12, "25%")
    assert [(grade.card, grade.sample) for grade, _ in lies.lapses] == [(c, "s0") for c in "abc"]
    assert (found["words"].held, found["words"].percent) == (12, "100%")


def test_each_card_weighs_the_same_however_often_it_was_asked(scratch):
    for name, answers in {"a": [RIGHT] * 18, "b": [WRONG] * 2}.items():
        scratch.card(name, card('contains("Canberra")'))
        scratch.record("v1", answers, name)
    rate = rates(scratch)["contains"]
    assert (rate.held, rate.of, rate.percent) == (18, 20, "50%")


def test_a_check_that_is_wanted_on_one_line_and_not_on_another_shows_the_lines_met(scratch):
    scratch.card("a", card('contains("Canberra")', 'not contains("Sydney")'))
    scratch.record("v1", [RIGHT], "a")
    rate = rates(scratch)["contains"]
    assert (rate.held, rate.of) == (1, 2)
    assert (rate.title, rate.percent) == ("Lines met that use the “contains” check", "100%")


def test_a_line_that_joins_checks_counts_for_none_of_them(scratch):
    scratch.card("a", card('contains("Canberra") and words(max=9)', 'contains("a) or b")'))
    scratch.record("v1", [RIGHT], "a")
    assert {name: rate.of for name, rate in rates(scratch).items()} == {"contains": 1}


def test_two_rounds_are_set_side_by_side_on_the_cards_that_both_asked(scratch):
    scratch.record("v1", [RIGHT], "a")
    scratch.record("v2", [RIGHT], "a")
    scratch.record("v2", [WRONG], "b")
    workspace = scratch.open()
    before, after = paired_rates(workspace.results("v1"), workspace.results("v2"))["words"]
    assert list(before.cards) == list(after.cards) == ["a"]

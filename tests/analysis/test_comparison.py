"""Comparing two rounds, and following all of them."""

import json
import re
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from rounds_for_reports import CARD, DATED, FAULT, RIGHT, STRICTER, UNBOUND, WRONG, Scratch, sample

from harness.analysis.trend import Trend

NO_CHECKS = re.sub(r" `\w+: .*`", "", CARD)


@pytest.fixture
def scratch(tmp_path):
    return Scratch(tmp_path)


def compared(scratch, before=None, after=None, card="capital"):
    if before:
        scratch.record("v1", before, card)
        scratch.record("v2", after, card)
    return scratch.open().compare("v1", "v2")


def test_a_real_drop_is_worse_on_its_card_and_its_lines(scratch):
    comparison = compared(scratch, [RIGHT] * 15 + [WRONG] * 5, [RIGHT] * 4 + [WRONG] * 16)
    assert comparison.sentence == "v2 is worse than v1: the score fell from 7.5 to 2.0 out of 10."
    told = json.loads(json.dumps(comparison.to_json(), allow_nan=False))
    assert (told["verdict"], told["difference"], told["wording"]) == ("worse", -5.5, "first")
    assert told["interval"][0] < -5.5 < told["interval"][1] < 0 < told["p_value"] < 0.01
    lines = told["cards"]["capital"]["lines"]
    assert {name: (line["verdict"], line["difference"]) for name, line in lines.items()} == {
        "capital": ("worse", -4.4),
        "brevity": ("unclear", 0),
        "sydney": ("worse", -1.1),
    }
    assert "Names Canberra. (15 of 20 → 4 of 20 answers)" in comparison.text()
    assert scratch.open().compare("v2", "v1").verdict == "better"


def test_one_miss_is_shown_but_is_not_a_verdict(scratch):
    comparison = compared(scratch, [RIGHT], [WRONG])
    assert (comparison.verdict, comparison.to_json()["difference"]) == ("unclear", -10)
    assert comparison.sentence == "v2 scored 10.0 points lower than v1, which could be noise."
    assert "To settle it, run `harness settle v1 v2`." in comparison.text()


def test_a_card_that_got_worse_is_named_when_the_suite_got_better(scratch):
    for card in "abc":
        compared(scratch, [WRONG] * 12, [RIGHT] * 12, card)
    comparison = compared(scratch, [RIGHT] * 12, [WRONG] * 12, "d")
    assert comparison.verdict == "better"
    assert comparison.sentence.endswith("; d got worse.")


def test_errors_are_not_zeros_and_can_put_a_verdict_in_doubt(scratch):
    comparison = compared(scratch, [RIGHT] * 10 + [FAULT] * 30, [WRONG] * 10 + [FAULT] * 30)
    told = comparison.to_json()
    assert (told["verdict"], told["a"]["mean"], told["b"]["errors"]) == ("unclear", 10, 30)
    assert "the samples left out could reverse" in comparison.sentence
    assert "v2 leaves out 30 errors" in comparison.text()


def test_cards_that_cannot_be_compared_are_listed_and_left_out(scratch):
    scratch.card("essay", NO_CHECKS)
    compared(scratch, [RIGHT], [RIGHT], "essay")
    compared(scratch, [WRONG], [sample(RIGHT, prompt="And of Peru?")], "reworded")
    scratch.record("v1", [WRONG], "dropped")
    comparison = compared(scratch, [RIGHT] * 9, [WRONG] * 9)
    assert comparison.left_out == {
        "essay": "none of its lines is decided in both rounds",
        "reworded": "its prompt changed",
        "dropped": "no samples in v2",
    }
    assert (comparison.verdict, comparison.compared) == ("worse", 1)
    assert comparison.change.difference == -10


def test_with_nothing_to_compare_there_is_no_figure_and_junit_has_an_error(scratch):
    comparison = compared(scratch, [RIGHT], [FAULT])
    assert (comparison.compared, comparison.to_json()["difference"]) == (0, None)
    assert comparison.text().startswith("v2 cannot be compared with v1")
    assert comparison.left_out == {"capital": "every sample in v2 is an error"}
    suite = ElementTree.fromstring(comparison.to_junit())[0]
    assert [suite.get(key) for key in ("tests", "errors", "skipped")] == ["2", "1", "1"]


def test_junit_fails_what_got_worse_and_survives_any_text(scratch):
    scratch.record("v1", [RIGHT] * 9)
    scratch.record("v2", [WRONG] * 9, note="]]> <b> \x1b[31m \uffff")
    comparison = compared(scratch, [RIGHT], [RIGHT], "steady")
    cases = ElementTree.fromstring(comparison.to_junit().encode()).iter("testcase")
    assert {case.get("name"): case[0].tag for case in cases} == {
        "all cards": "failure",
        "capital": "failure",
        "steady": "system-out",
    }
    assert "\x1b" not in comparison.text()


def reworded(scratch):
    """The same answers in both rounds, under a stricter wording in v2."""
    scratch.record("v1", [RIGHT] * 9)
    scratch.card(text=STRICTER)
    scratch.record("v2", [RIGHT] * 9, system=DATED)


def test_a_new_wording_is_not_mistaken_for_a_change_in_the_model(scratch):
    reworded(scratch)
    stored = scratch.stored()
    comparison = compared(scratch)
    assert (comparison.sentence, comparison.wording) == ("v2 scored the same as v1.", "strict")
    assert "from 10.0 to 8.0. That wording is not meant for v1's set-up" in comparison.notes[0]
    assert [(d.what, d.before, d.after) for d in comparison.setup] == [
        ("System prompt", "none", DATED)
    ]
    assert scratch.stored() == stored


def test_an_override_counts_only_where_its_line_reads_the_same(scratch):
    reworded(scratch)
    scratch.open().override("capital", "v1", "capital", 5, reason="Hesitant.", sample="s0")
    scratch.open().override("capital", "v1", "brevity", 1, reason="Wordy.", sample="s1")
    comparison = compared(scratch)
    assert comparison.before.mean == pytest.approx(8 - 3 / 9)
    assert "1 verdict by a person or the judge in v1 cannot be used" in comparison.notes[1]


def test_a_change_in_a_check_is_not_mistaken_for_a_change_in_the_model(scratch):
    plugin = "from harness import check\n@check\ndef polite(sample):\n    return {}\n"
    (scratch.root / "harness.toml").write_text('plugins = ["mine.py"]')
    scratch.card(text=CARD.replace("words(max=12)", "polite()"))
    for round, outcome in (("v1", "True"), ("v2", "not sample")):
        (scratch.root / "mine.py").write_text(plugin.format(outcome))
        scratch.record(round, [RIGHT] * 9)
    stored, comparison = scratch.stored(), compared(scratch)
    assert comparison.sentence == "v2 scored the same as v1."
    assert "9 stored grades in v1 would now differ" in comparison.text()
    assert scratch.stored() == stored


def test_comparing_imports_neither_pandas_nor_matplotlib():
    code = "import sys, harness.analysis.comparison; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"numpy", "pandas", "matplotlib"} & set(modules) == {"numpy"}


def means(trend, grid):
    return {p.round: p.estimate and p.estimate.mean for p in trend.points(grid)}


def test_the_trend_breaks_at_a_new_wording_and_is_level_under_one(scratch):
    reworded(scratch)
    stored, trend = scratch.stored(), Trend(scratch.open().book)
    assert means(trend, trend.as_graded) == {"v1": 10, "v2": 8}
    assert means(trend, trend.levelled) == {"v1": 8, "v2": 8}
    assert [point.break_before for point in trend.points(trend.as_graded)] == ["", "new wording"]
    assert [point.break_before for point in trend.points(trend.levelled)] == ["", ""]
    assert scratch.stored() == stored


def test_a_missing_card_does_not_move_the_trend_and_v10_follows_v9(scratch):
    for round in ("v1", "v2", "v10"):
        scratch.record(round, [RIGHT], "easy")
    for round in ("v2", "v9", "v10"):
        scratch.record(round, [WRONG], "hard")
    scratch.record("v10", [WRONG], "new")
    book = scratch.open().book
    trend = Trend(book)
    assert list(means(trend, trend.as_graded).items()) == [(f"v{n}", 5) for n in (1, 2, 9, 10)]
    assert [point.carried for point in trend.points(trend.as_graded)] == [1, 0, 1, 0]
    assert trend.comparisons["v9"].a == "v2"


def test_a_round_of_errors_has_no_point_on_the_trend(scratch):
    for round, answer in (("v1", RIGHT), ("v2", FAULT), ("v3", RIGHT)):
        scratch.record(round, [answer])
    trend = Trend(scratch.open().book)
    assert means(trend, trend.as_graded) == {"v1": 10, "v2": None, "v3": 10}


def test_frames_are_tidy_and_leave_what_is_ungraded_missing(scratch):
    scratch.record("v10", [RIGHT, FAULT], note="Later.")
    scratch.card("essay", UNBOUND)
    scratch.record("v2", ["It is Perth."], "essay")
    ws = scratch.open()
    samples, lines, rounds = ws.samples(), ws.lines("v2"), ws.rounds()
    assert list(samples.sort_values("round").status) == ["pending", "graded", "error"]
    assert (samples.total.count(), samples.total.mean(), samples.domain[0]) == (1, 10, "geography")
    assert list(lines.line) == ["capital", "communication-1", "sydney"]
    assert list(lines.points.isna()) == list(lines.met.isna()) == [False, True, False]
    assert list(rounds.iloc[1][["round", "mean", "errors", "note"]]) == ["v10", 10, 1, "Later."]


def test_frames_keep_their_columns_with_no_rounds(scratch):
    scratch.card(text=CARD)
    ws = scratch.open()
    assert [len(frame["round"]) for frame in (ws.samples(), ws.lines(), ws.rounds())] == [0, 0, 0]


def test_a_comparison_is_tested_again_only_when_its_numbers_change(scratch, monkeypatch):
    first = compared(scratch, [RIGHT] * 5, [WRONG] * 5).to_json()
    with monkeypatch.context() as patch:
        patch.delattr("harness.stats.fixed_size.test")
        assert compared(scratch).to_json() == first
    scratch.open().override("capital", "v2", "capital", 8, reason="It is there.", sample="s0")
    assert compared(scratch).change.difference == pytest.approx(-8.4)

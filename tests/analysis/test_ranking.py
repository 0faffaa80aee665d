"""Several rounds against one baseline."""

import json
from xml.etree import ElementTree

import pytest
from rounds_for_reports import DATED, FAULT, RIGHT, STRICTER, UNBOUND, WRONG, Scratch

from harness.records.settled import Terms, record_terms


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Scratch(tmp_path)


def record(scratch, *perfect, of=20):
    for number, count in enumerate(perfect, 1):
        scratch.record(f"v{number}", [RIGHT] * count + [WRONG] * (of - count))


def test_each_round_is_held_against_the_first_and_ranked(scratch, command):
    record(scratch, 10, 0, 20, 11)
    told = json.loads(command("compare", "v1", "v2", "v3", "v4", "--json").out)
    verdicts = {round: each["verdict"] for round, each in told["rounds"].items()}
    assert (told["baseline"], told["ranking"]) == ("v1", ["v3", "v4", "v1", "v2"])
    assert verdicts == {"v2": "worse", "v3": "better", "v4": "unclear"}
    assert told["summary"] == "v3 is better than v1; v2 is worse than v1."
    assert told["rounds"]["v2"].keys() == scratch.open().compare("v1", "v2").to_json().keys()


def test_the_comparisons_share_one_allowance(scratch):
    record(scratch, 16, 8, 16, 16)
    alone = scratch.open().compare("v1", "v2")
    ranking = scratch.open().compare("v1", "v2", "v3", "v4")
    assert (alone.verdict, ranking.rounds["v2"].verdict) == ("worse", "unclear")
    assert ranking.rounds["v2"].change.p_value == pytest.approx(3 * alone.change.p_value)
    assert "p-values are corrected for comparing 4 rounds." in ranking.text()


def test_a_settled_pair_keeps_its_verdict_among_others(scratch):
    record(scratch, 20, 20, 0)
    record_terms(scratch.open().book.store, "v1", "v2", Terms(3))
    ranking = scratch.open().compare("v1", "v2", "v3")
    assert ranking.rounds["v2"].change == scratch.open().compare("v1", "v2").change
    assert ranking.sentence == "v2 is the same as v1; v3 is worse than v1."


def test_the_gate_and_junit_cover_every_round(scratch, command):
    record(scratch, 10, 10, 11, 0)
    assert command("compare", "v1", "v2", "v3", "--fail-on-regression").code == 0
    done = command("compare", "v1", "v2", "v4", "--fail-on-regression", "--junit", "out.xml")
    failures = [suite.get("failures") for suite in ElementTree.parse("out.xml").getroot()]
    assert (done.code, failures) == (1, ["0", "2"])


def test_an_unclear_leader_gets_the_command_that_settles_it(scratch):
    record(scratch, 2, 1, 3, of=5)
    assert scratch.open().compare("v1", "v2", "v3").advice.endswith("`harness settle v1 v3`.")


def test_a_round_that_cannot_be_compared_comes_last(scratch):
    record(scratch, 5, 0, of=5)
    scratch.record("v3", [FAULT])
    ranking = scratch.open().compare("v1", "v3", "v2")
    assert [place.round for place in ranking.places] == ["v1", "v2", "v3"]
    assert "3. v3: no score on the shared cards, 1 error in 1 sample" in ranking.text()


def test_a_round_may_not_be_named_twice(scratch, command):
    record(scratch, 1, 1, of=1)
    done = command("compare", "v1", "v2", "V2")
    assert (done.code, "each once" in done.err) == (2, True)


def trial(scratch, card="capital", **answers):
    """A round for each model, in the order given."""
    variants = {f"v{number}": {"model": model} for number, model in enumerate(answers, 1)}
    for round, varied in variants.items():
        setup = {"trial": "t", "varied": varied, "variants": variants, **varied}
        scratch.record(round, answers[varied["model"]], card, **setup)
    return scratch.open().compare(*variants)


def right(count, of=20):
    return [RIGHT] * count + [WRONG] * (of - count)


def test_the_best_set_up_is_named_by_what_was_varied(scratch):
    ranking = trial(scratch, llama=right(8), phi=right(2), qwen=right(20))
    assert (ranking.headline, ranking.best.round) == ("qwen is the best of the 3 set-ups.", "v3")
    assert "1. qwen (v3): 10.0 / 10, better than llama" in ranking.standings()


def test_beating_the_baseline_does_not_make_the_leader_the_best(scratch):
    ranking = trial(scratch, llama=right(2), phi=right(18), qwen=right(20))
    assert ranking.headline == "qwen and phi are too close to call; llama is behind."
    assert (ranking.best, ranking.advice.endswith("`harness settle v2 v3`.")) == (None, True)


def test_two_rounds_of_a_trial_have_one_verdict_wherever_they_are_compared(scratch):
    ranking = trial(scratch, a=right(8), b=right(8), c=right(16), d=right(8))
    workspace = scratch.open()
    with_baseline, other = ranking.against_leader["v1"].change, ranking.against_leader["v2"].change
    assert with_baseline == ranking.rounds["v3"].change == workspace.compare("v1", "v3").change
    assert other == workspace.compare("v2", "v3").change
    assert other.p_value == pytest.approx(2 * with_baseline.p_value)  # six pairs, against three
    assert workspace.settle("v1", "v3", budget=0).verdict == "unclear"


def test_a_round_does_not_lead_on_the_few_samples_that_survived(scratch):
    ranking = trial(scratch, flaky=[RIGHT] + [FAULT] * 9, a=right(8, 10), b=right(7, 10))
    assert [place.name for place in ranking.places] == ["a", "b", "flaky"]
    assert "3. flaky (v1): 10.0 / 10, 9 errors in 10 samples, the baseline" in ranking.standings()
    assert ranking.headline.endswith("; flaky is short of graded answers to compare.")


def test_a_round_does_not_lead_by_failing_on_the_hard_card(scratch):
    trial(scratch, "easy", a=right(5, 5), b=right(4, 5), skips=right(5, 5))
    ranking = trial(scratch, "hard", a=right(1, 5), b=right(1, 5), skips=[FAULT] * 5)
    assert [(p.name, p.tally.mean) for p in ranking.places] == [("a", 6), ("b", 5), ("skips", None)]


def test_all_rows_are_on_the_same_cards(scratch):
    record(scratch, 4, 3, 2, of=5)
    for round in ("v1", "v3"):
        scratch.record(round, [RIGHT] * 5, "easy")
    ranking = scratch.open().compare("v1", "v2", "v3")
    assert [place.tally.mean for place in ranking.places] == [8, 6, 4]
    assert ranking.remarks[-1].endswith("that the rounds share, leaving out easy.")


def test_all_rows_are_on_the_same_lines(scratch):
    scratch.card(text=UNBOUND)
    record(scratch, 1, 1, 1, of=1)
    for round in ("v1", "v2"):
        scratch.open().override("capital", round, "communication-1", 2, reason="Short.")
    places = scratch.open().compare("v1", "v2", "v3").places
    assert {(place.tally.mean, place.tally.out_of) for place in places} == {(8, 8)}


def test_all_rows_are_under_the_latest_wording(scratch):
    record(scratch, 1, 1, of=1)
    scratch.card(text=STRICTER)
    scratch.record("v3", [RIGHT], system=DATED)
    assert {place.tally.mean for place in scratch.open().compare("v1", "v2", "v3").places} == {8}


def test_outside_a_trial_a_round_goes_by_its_model_only_if_no_other_has_it(scratch):
    for round, model in (("v1", "llama"), ("v2", "llama"), ("v3", "/home/me/qwen.gguf")):
        scratch.record(round, [RIGHT], model=model)
    names = scratch.open().compare("v1", "v2", "v3").names
    assert names == {"v1": "v1", "v2": "v2", "v3": "qwen.gguf"}

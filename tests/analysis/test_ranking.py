"""Several rounds against one baseline."""

import json
from xml.etree import ElementTree

import pytest
from rounds_for_reports import FAULT, RIGHT, WRONG, Scratch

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
    assert "The 3 comparisons share one allowance of false alarms." in ranking.text()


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
    assert "3. v3: no card can be compared" in ranking.text()


def test_a_round_may_not_be_named_twice(scratch, command):
    record(scratch, 1, 1, of=1)
    done = command("compare", "v1", "v2", "V2")
    assert (done.code, "each once" in done.err) == (2, True)

"""A round's report and the trends compare it with the same round."""

import pytest
from rounds_for_reports import RIGHT, Scratch

from harness.records.settled import Terms, record_terms


@pytest.fixture
def scratch(tmp_path):
    scratch = Scratch(tmp_path)
    for round in ("v1", "v2", "v4"):
        scratch.record(round, [RIGHT])
    scratch.record("v3", [RIGHT], "other")
    return scratch


def baselines(workspace, *rounds):
    points = workspace.trends(rounds).score_frames()["As graded"]
    return workspace.round_report("v4").against, points["against"].iloc[-1]


def test_it_is_the_latest_round_that_asked_one_of_the_cards(scratch):
    assert baselines(scratch.open()) == ("v2", "v2")


def test_a_round_that_it_was_settled_against_comes_first(scratch):
    workspace = scratch.open()
    record_terms(workspace.book.store, "v1", "v4", Terms(None))
    assert baselines(workspace) == ("v1", "v1")
    assert baselines(workspace, "v2", "v4") == ("v1", "v2")

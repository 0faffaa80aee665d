"""Which round a round is compared with, and how a user names or chooses it."""

import json
from pathlib import Path
from xml.etree import ElementTree

import pytest
from mock_server import MockServer, says
from rounds_for_reports import RIGHT, WRONG, Read, Scratch, sample

from harness.errors import InputError
from harness.records.baselines import choose_baseline
from harness.records.settled import Terms, record_terms
from harness.reporting.pages import record_of, write_index


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Scratch(tmp_path)


def record(scratch, **cards_by_round):
    for round, cards in cards_by_round.items():
        for card in cards:
            scratch.record(round, [RIGHT], card)


def record_trial(scratch, variants):
    for round, varied in variants.items():
        trial = {"trial": next(iter(variants)), "varied": varied, "variants": variants}
        scratch.record(round, [RIGHT], "a", **trial)


def baseline(scratch, round):
    return scratch.open().verdict(round).a


def test_it_is_the_latest_that_asked_half_of_the_cards_or_failing_that_any(scratch):
    record(scratch, v1="abcd", v2="ab", v3="a", v4="abcd", v5="e", v6="dfg")
    assert [baseline(scratch, round) for round in ("v2", "v4", "v6")] == ["v1", "v2", "v4"]
    assert scratch.open().verdict("v5") is None


def test_a_choice_beats_the_trial_which_beats_a_settling(scratch):
    record(scratch, v1="a", v2="a")
    record_trial(scratch, {"v3": {"model": "x"}, "v4": {"model": "y"}, "v5": {"model": "z"}})
    store = scratch.open().book.store
    assert [baseline(scratch, round) for round in ("v3", "v4", "v5")] == ["v2", "v3", "v3"]
    for round in ("v3", "v5"):
        record_terms(store, "v1", round, Terms(None))
    assert [baseline(scratch, round) for round in ("v3", "v5")] == ["v1", "v3"]
    choose_baseline(store, "v5", "v2")
    assert baseline(scratch, "v5") == "v2"


def test_of_several_settlings_the_last_counts(scratch):
    record(scratch, v1="a", v2="a", v3="a", v4="a")
    for round in ("v2", "v1"):
        record_terms(scratch.open().book.store, round, "v4", Terms(None))
    assert baseline(scratch, "v4") == "v1"


@pytest.mark.parametrize(
    ("system", "temperature", "nearest"),
    [("Be very brief.", 0, "v3"), ("Cite it.", 0.9, "v2"), ("Be very very brief.", 1, "v4")],
)
def test_after_a_trial_it_is_the_nearest_set_up(scratch, system, temperature, nearest):
    tried = [
        {"system": s, "temperature": t} for s in ("Cite it.", "Be very brief.") for t in (0, 1)
    ]
    record_trial(scratch, dict(zip(["v1", "v2", "v3", "v4"], tried, strict=True)))
    scratch.record("v5", [RIGHT], "a", system=system, sampler={"temperature": temperature})
    workspace = scratch.open()
    assert workspace.round_name("previous") == nearest
    assert workspace.round_report(private=True).against == nearest


def test_trends_on_some_rounds_choose_among_those(scratch):
    record(scratch, v1="a", v2="a", v3="a")
    points = scratch.open().trends("v1,latest").score_frames()["As graded"]
    assert points["against"].iloc[-1] == "v1"


def test_a_deleted_baseline_is_passed_over_and_a_damaged_choice_is_named(scratch):
    record(scratch, v1="a", v3="a")
    choose_baseline(scratch.open().book.store, "v3", "v2")
    assert baseline(scratch, "v3") == "v1"
    Path("rounds/a/v3/baseline.json").write_text("v1")
    workspace = scratch.open()
    assert workspace.verdict().a == "v1"
    assert "baseline.json" in workspace.problems[0]


def test_latest_and_previous_name_rounds_everywhere(scratch, command):
    record(scratch, v1="a")
    with pytest.raises(InputError, match="no previous round"):
        scratch.open().compare("previous", "latest")
    record(scratch, v2="b", v3="a")
    told = json.loads(command("compare", "Previous", "LATEST", "--json").out)
    assert (told["a"]["round"], told["b"]["round"]) == ("v1", "v3")
    assert command("override", "a", "previous", "capital", "0", "--reason", "No.").code == 0
    Path("one.jsonl").write_text('{"user": "Hi", "steps": [{"content": "Canberra."}]}')
    assert command("import", "one.jsonl", "--card", "b", "--round", "latest").code == 0
    assert [(g.round, g.card) for g in scratch.open().grades("latest")] == [
        ("v3", "a"),
        ("v3", "b"),
    ]
    assert json.loads(command("export", "previous").out)["round"] == "v2"


def test_run_takes_patterns_stores_its_baseline_and_prints_json(scratch, command):
    record(scratch, v1=["qa1", "QA2", "other"], v2=["qa1", "QA2"])
    with MockServer(lambda body: says(WRONG)) as server:
        run = ["run", "--base-url", server.url, "--model", "m", "--samples", "2", "--no-report"]
        assert "no card 'x*'" in command(*run, "x*").err
        assert "no round 'v7'" in command(*run, "--against", "v7").err
        assert "itself" in command(*run, "--round", "latest", "--against", "v2").err
        told = json.loads(command(*run, "qa*", "--against", "previous", "--json").out)
        printed = command(*run, "qa*").out
        command(*run, "qa1", "--vary", "system=a", "--vary", "system=b", "--against", "v1")
    assert (told["rounds"], list(told["scores"]["v3"]["cards"])) == (["v3"], ["qa1", "QA2"])
    assert (told["scores"]["v3"]["mean"], told["scores"]["v3"]["graded"]) == (0, 4)
    workspace = scratch.open()
    assert told["verdicts"]["v3"]["summary"] == workspace.compare("v1", "v3").sentence
    assert workspace.compare("v3", "v4").sentence in printed
    assert [baseline(scratch, round) for round in ("v3", "v5", "v6")] == ["v1"] * 3
    assert workspace.compare_report().rounds == ["v1", "v5", "v6"]


def test_report_stores_a_baseline_and_no_page_keeps_an_old_verdict(scratch, command):
    for round, answer in (("v1", RIGHT), ("v2", WRONG), ("v3", WRONG)):
        scratch.record(round, [answer] * 8)
    assert command("report", "--against", "v1").code == 2
    assert command("report", "latest", "--against", "v1").code == 0
    assert "v3 is worse than v1" in record_of(Path("reports/v3.html"))["summary"]
    choose_baseline(scratch.open().book.store, "v3", "v2")
    command("report", "v1")
    sentence = scratch.open().compare("v2", "v3").sentence
    for page in ("v3", "index"):
        assert sentence in Read(Path(f"reports/{page}.html").read_text("utf-8")).text
    without_v3 = write_index(Path("reports"), ["v1", "v2"])
    assert sentence not in Read(without_v3.read_text("utf-8")).text


def test_junit_keeps_its_names_and_has_the_time(scratch):
    for round in ("v1", "v2", "v3"):
        scratch.record(round, [sample(RIGHT, seconds=1.25)] * 2)
    first, second = (
        ElementTree.fromstring(scratch.open().compare(*pair).to_junit())
        for pair in (("v1", "v2"), ("v2", "v3"))
    )
    assert [each.attrib for each in first.iter()] == [each.attrib for each in second.iter()]
    timed = [first, first[0], first.find(".//testcase[@name='capital']")]
    assert [each.get("time") for each in timed] == ["2.500"] * 3


def test_the_costliest_line_is_not_that_of_the_card_sampled_most(scratch):
    scratch.record("v1", [RIGHT] * 40 + ["Perth."] * 10, "seldom")
    scratch.record("v1", ["Perth."] * 2, "always")
    text = Read(scratch.open().trends().failures()).text
    assert text.index("always") < text.index("83%") < text.index("seldom") < text.index("17%")

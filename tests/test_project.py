"""The commands as a whole, and what the project promises about itself."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from mock_server import MockServer, error, says, tells_the_date
from paths import ROOT

import harness
from harness import Workspace

HEAVY = {"pandas", "numpy", "matplotlib", "IPython", "nbconvert", "papermill", "jupyter_client"}


@pytest.fixture
def fresh(tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    assert command("init", ".").code == 0


def test_no_pattern_has_a_possessive_group():
    """Python before 3.11.5, such as Debian 12's, matches them wrongly. Use (?>...) instead."""
    for path in (ROOT / "harness").rglob("*.py"):
        assert not re.findall(r"(?<!\\)\)(?:[*+?]|\{[\d,]+\})\+", path.read_text("utf-8")), path


def test_every_public_name_can_be_imported():
    assert [getattr(harness, name).__name__ for name in harness.__all__] == harness.__all__


def test_the_quick_commands_import_nothing_heavy(fresh):
    with MockServer() as server:
        for words in (["--help"], ["run", "--base-url", server.url, "--no-report"], ["score"]):
            program = [sys.executable, "-X", "importtime", "-m", "harness", *words]
            done = subprocess.run(program, capture_output=True, text=True, check=True)
            imported = set(re.findall(r"\| +(\w+)$", done.stderr, re.M))
            assert "typer" in imported
            assert not imported & HEAVY


def test_a_run_ends_with_its_scores_and_its_report(fresh, command):
    with MockServer() as server:
        done = command("run", "e19", "--base-url", server.url, "--timezone", "asia/tokyo")
    assert done.code == 0
    assert "v1 e19  10.0 / 10 over 5 samples, under clock" in done.out
    assert f"Report: {Path('reports/v1.html')}" in done.out
    assert all(Path("reports", name).exists() for name in ("v1.html", "trends.html", "index.html"))


def test_a_server_fault_is_left_out_and_ends_the_run_with_1(fresh, command):
    with MockServer(error(400), tells_the_date) as server:
        flags = "run", "e19", "--base-url", server.url, "--samples", "2", "--no-report"
        done = command(*flags)
        assert (done.code, "over 1 sample, leaving out 1 error" in done.out) == (1, True)
        assert [grade.total for grade in Workspace().grades()] == [None, 10]
        assert command(*flags, "--round", "v1").code == 0
    assert [grade.total for grade in Workspace().grades()] == [10, 10]


def test_a_regression_fails_the_gate(fresh, command):
    for reply in (tells_the_date, says("It is Saturday, 19 July 2025.")):
        with MockServer(reply) as server:
            Workspace(base_url=server.url).run("e19")
    assert json.loads(command("compare", "v1", "V2", "--json").out)["verdict"] == "worse"
    assert command("compare", "v1", "v2").code == 0
    assert command("compare", "v2", "v1", "--fail-on-regression").code == 0
    assert command("compare", "v1", "v2", "--fail-on-regression", "--junit", "out.xml").code == 1
    assert "<failure" in Path("out.xml").read_text(encoding="utf-8")


def test_a_card_with_a_bad_check_is_refused_before_anything_is_asked(fresh, command):
    card = Path("rounds/e19/card.md")
    card.write_bytes(card.read_bytes().replace(b"right_zone()", b"right_zones()"))
    with MockServer() as server:
        done = command("run", "e19", "--base-url", server.url)
    assert (done.code, "did you mean right_zone" in done.err, server.requests) == (2, True, [])


def test_the_workspace_is_found_from_below_or_by_a_flag(fresh, command, monkeypatch, tmp_path):
    monkeypatch.chdir("rounds/e19")
    assert command("score").code == 0
    monkeypatch.chdir(tmp_path.parent)
    assert "harness init" in command("score").err
    assert command("-C", tmp_path, "score").code == command("score", "-C", tmp_path).code == 0


def test_init_keeps_what_the_folder_holds(fresh, command):
    Path("rounds/e19/card.md").write_text("mine")
    Path("harness.toml").write_text("samples = 3")
    command("init", ".")
    assert Path("rounds/e19/card.md").read_text() == "mine"
    assert (Workspace().settings.samples, Workspace().round_names()) == (3, [])


def test_examples_are_not_mixed_into_a_users_own_rounds(fresh, command):
    with MockServer() as server:
        Workspace(base_url=server.url, samples=1).run("e19")
    assert "rounds of its own" in command("init", ".", "--examples").err
    assert Workspace().round_names() == ["v1"]


def test_the_shipped_rounds_are_real_and_their_grades_current(tmp_path):
    workspace = Workspace.create(tmp_path, examples=True)
    before = {path: path.read_bytes() for path in tmp_path.glob("rounds/*/v[1-5]/*")}
    scored = workspace.score("v1", "v2", "v3", "v4", "v5")
    assert not any(done.new or done.drift or done.result.warnings() for done in scored)
    assert before == {path: path.read_bytes() for path in before}
    e19 = [done.result for done in scored if done.result.card.name == "e19"]
    assert [result.wording.id for result in e19] == ["clock"] * 4 + ["context"]
    assert {sum(not grade.transcript.chosen for grade in each.grades) for each in e19} == {20}
    assert {done.result.setup.model for done in scored} == {"ibm-granite/granite-4.0-350m"}

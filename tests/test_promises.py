"""What users wrote against a release, and what they stored with it, keeps working."""

import inspect
import json
import shutil

import pytest
from mock_server import MockServer
from paths import ROOT
from typer.main import get_command

import harness
from harness import Workspace
from harness.checks.registry import all_checks
from harness.cli import app

RELEASE = ROOT / "tests/data/release-c15c013"
INTERFACE = json.loads((RELEASE / "interface.json").read_text(encoding="utf-8"))
GRADES = [json.loads(line) for line in (RELEASE / "grades.jsonl").read_bytes().splitlines()]


@pytest.fixture
def old(tmp_path, monkeypatch):
    shutil.copytree(RELEASE / "workspace", tmp_path / "old")
    monkeypatch.chdir(tmp_path / "old")
    return Workspace()


def stored_files(workspace):
    return {path: path.read_bytes() for path in workspace.root.glob("rounds/**/*.*")}


def assert_keys_kept(released, now, where="the top"):
    for key, value in released.items():
        assert key in now, f"{key} is gone from {where}"
        if isinstance(value, dict):
            assert_keys_kept(value, now[key], key)


def assert_arguments_kept(released, parameters):
    """Positional arguments keep their places, named ones their names, and no new one is needed."""
    positional = [name for name, kind in released.items() if kind == "positional_or_keyword"]
    assert [parameter.name for parameter in parameters[: len(positional)]] == positional
    assert set(released) <= {parameter.name for parameter in parameters}
    for parameter in parameters:
        is_optional = parameter.default is not parameter.empty or "VAR" in parameter.kind.name
        assert parameter.name in released or is_optional


def test_the_released_names_stay():
    assert set(INTERFACE["names"]) <= set(harness.__all__)


@pytest.mark.parametrize("method", INTERFACE["methods"])
def test_a_released_method_keeps_its_arguments(method):
    parameters = inspect.signature(getattr(Workspace, method)).parameters.values()
    named = [parameter for parameter in parameters if parameter.name != "self"]
    assert_arguments_kept(INTERFACE["methods"][method], named)


@pytest.mark.parametrize("name", INTERFACE["checks"])
def test_a_released_check_keeps_its_arguments(name):
    _sample, *parameters = inspect.signature(all_checks()[name]).parameters.values()
    assert_arguments_kept(INTERFACE["checks"][name], parameters)


@pytest.mark.parametrize("name", INTERFACE["commands"])
def test_a_released_command_keeps_its_flags(name):
    flags = {flag for each in get_command(app).commands[name].params for flag in each.opts}
    assert set(INTERFACE["commands"][name]) <= flags


@pytest.mark.parametrize("name", INTERFACE["frames"])
def test_a_released_frame_keeps_its_columns_in_their_order(old, name):
    released = INTERFACE["frames"][name]
    assert [column for column in getattr(old, name)().columns if column in released] == released


def test_the_returned_objects_keep_their_attributes(old):
    with MockServer() as server:
        run = old.run("e19", round="v3", base_url=server.url)
    result = old.results("v1")[-1]
    grade = result.grades[-1]
    sample = grade.transcript
    objects = {
        "card": result.card,
        "wording": grade.rubric,
        "line": grade.rubric.lines[0],
        "grade": grade,
        "mark": grade.lines["sum"],
        "sample": sample,
        "turn": sample.turns[0],
        "step": sample.steps[0],
        "call": sample.calls[0],
        "result": result,
        "setup": result.setup,
        "settings": old.settings,
        "run": run,
        "scored": old.score("v1")[0],
        "comparison": old.compare("v1", "v2"),
        "finding": harness.Finding(True, ""),
    }
    gone = [
        f"{kind}.{name}"
        for kind, names in INTERFACE["attributes"].items()
        for name in names
        if not hasattr(objects[kind], name)
    ]
    assert gone == []


def test_compare_keeps_its_json_keys(old, command):
    released = INTERFACE["compare"] | {"left_out": {}}  # Its keys are names of cards.
    assert_keys_kept(released, json.loads(command("compare", "v1", "v2", "--json").out))


def test_the_csv_keeps_its_columns(old, command):
    header = command("export", "--format", "csv").out.splitlines()[0].lstrip("\ufeff")
    assert set(INTERFACE["csv"].split(",")) <= set(header.split(","))


def test_every_stored_grade_opens_as_it_was(old, command):
    exported = [json.loads(line) for line in command("export").out.splitlines()]
    assert len(exported) == len(GRADES)
    for released, now in zip(GRADES, exported, strict=True):
        assert_keys_kept(released, now)
        for key in ("card", "round", "sample", "wording", "status", "total", "answer", "truth"):
            assert now[key] == released[key]
        for name, mark in released["lines"].items():
            for key in ("points", "by", "unsure", "evidence"):
                assert now["lines"][name][key] == mark[key]


def test_scoring_finds_no_drift_and_only_adds_what_a_persons_worksheet_says(old):
    before = stored_files(old)
    assert [(done.new, list(done.drift)) for done in old.score()] == [(0, [])] * 8
    after = stored_files(old)
    beside_own = old.root / "rounds/capital/v1/grade.harness.md"
    assert b'<!-- own {"total": 4,' in after.pop(beside_own)
    assert after == {path: data for path, data in before.items() if path != beside_own}
    assert old.problems == []


def test_a_rescore_keeps_the_overrides_the_verdicts_and_the_history(old):
    def marks_not_by_checks():
        return [
            (grade.sample, name, mark.by, mark.points)
            for grade in old.grades()
            for name, mark in grade.lines.items()
            if mark.by != "check"
        ]

    before = marks_not_by_checks()
    assert {by for _, _, by, _ in before} == {"person", "judge"}
    old.score(reason="A new release.")
    assert marks_not_by_checks() == before
    assert "Any plain ending will do." in old.results("v2")[-1].history


def test_the_unfinished_round_resumes(old, command):
    with MockServer() as server:
        assert command("run", "--round", "v3", "--base-url", server.url, "--no-report").code == 0
    assert [grade.total for grade in Workspace().grades("v3")] == [10, 10, 10]


def test_the_copied_notebooks_still_run(old):
    old.report("v2")
    assert "Be brief." in (old.root / "reports/v2.html").read_text(encoding="utf-8")
    assert "A baseline" in (old.root / "reports/trends.html").read_text(encoding="utf-8")
    assert old.render(old.root / "notebooks/explore.ipynb").exists()

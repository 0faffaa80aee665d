"""The names that the manual gives, and what users stored with a release, keep working."""

import inspect
import json
import shutil

import pytest
from mock_server import MockServer
from paths import ROOT
from typer.main import get_command

import harness
from harness import Workspace
from harness.analysis.comparison import Comparison
from harness.checks.registry import all_checks
from harness.cli import app
from harness.grading.accuracy import judge_figures
from harness.records.notebooks import RELEASED, cells_of, digest_of, upgrade_notebooks
from harness.reporting import charts
from harness.reporting.compare_report import CompareReport
from harness.reporting.round_report import RoundReport
from harness.reporting.trends_report import TrendsReport
from harness.settling.settlement import Settlement

RELEASE = ROOT / "tests/data/release-c15c013"
INTERFACE = json.loads((RELEASE / "interface.json").read_text(encoding="utf-8"))
SECOND = ROOT / "tests/data/release-5480f85"
# What the manual and the bundled notebooks call, beyond the first release's interface.
DOCUMENTED = {
    Workspace: "bind compare_report problems settle standings",
    Comparison: "sentence verdict",
    Settlement: "verdict",
    RoundReport: "verdict changes scores needs_person transcripts setup change_frame line_frame",
    CompareReport: "verdict answers setups place_frame card_frame cost_frame",
    TrendsReport: "summary caption cards lines moved rounds failures costs coverage only "
    "save_chart score_frames card_frame line_frame",
    charts: "trend heat_map intervals bars",
}
both_releases = pytest.mark.parametrize("release", [RELEASE, SECOND], ids=lambda path: path.name)
second_release = pytest.mark.parametrize("release", [SECOND], ids=[SECOND.name])


@pytest.fixture
def release():
    return RELEASE


@pytest.fixture
def old(release, tmp_path, monkeypatch):
    shutil.copytree(release / "workspace", tmp_path / "old")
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


def test_the_documented_methods_stay():
    names = [(owner, name) for owner, names in DOCUMENTED.items() for name in names.split()]
    assert [(owner, name) for owner, name in names if not hasattr(owner, name)] == []


def test_the_public_classes_keep_their_attributes(old):
    result = old.results("v1")[-1]
    grade = result.grades[-1]
    sample = grade.transcript
    objects = {
        "card": result.card,
        "grade": grade,
        "mark": grade.lines["sum"],
        "sample": sample,
        "turn": sample.turns[0],
        "step": sample.steps[0],
        "call": sample.calls[0],
        "result": result,
        "comparison": old.compare("v1", "v2"),
        "finding": harness.Finding(True, ""),
    }
    gone = [
        f"{kind}.{name}"
        for kind, found in objects.items()
        for name in INTERFACE["attributes"][kind]
        if not hasattr(found, name)
    ]
    assert gone == []


def test_compare_keeps_its_json_keys(old, command):
    released = INTERFACE["compare"] | {"left_out": {}}  # Its keys are names of cards.
    assert_keys_kept(released, json.loads(command("compare", "v1", "v2", "--json").out))


def test_the_csv_keeps_its_columns(old, command):
    header = command("export", "--format", "csv").out.splitlines()[0].lstrip("\ufeff")
    assert set(INTERFACE["csv"].split(",")) <= set(header.split(","))


@both_releases
def test_every_stored_grade_opens_as_it_was(release, old, command):
    stored = map(json.loads, (release / "grades.jsonl").read_bytes().splitlines())
    exported = [json.loads(line) for line in command("export").out.splitlines()]
    for released, now in zip(stored, exported, strict=True):
        assert_keys_kept(released, now)
        for key in ("card", "round", "sample", "wording", "status", "total", "answer", "truth"):
            assert now[key] == released[key]
        for name, mark in released["lines"].items():
            for key in ("points", "by", "unsure", "evidence"):
                assert now["lines"][name][key] == mark[key]


@both_releases
def test_scoring_finds_no_drift_and_only_adds_what_a_persons_worksheet_says(old):
    before = stored_files(old)
    assert {(done.new, len(done.drift)) for done in old.score()} == {(0, 0)}
    after = stored_files(old)
    beside_own = old.root / "rounds/capital/v1/grade.harness.md"
    assert b'<!-- own {"total": 4,' in after.pop(beside_own)
    assert after == {path: data for path, data in before.items() if path != beside_own}
    assert old.problems == []


@both_releases
def test_a_rescore_keeps_the_overrides_the_verdicts_and_the_history(old):
    def marks_not_by_checks():
        return [
            (grade.sample, name, mark.by, mark.points)
            for grade in old.grades()
            for name, mark in grade.lines.items()
            if mark.by != "check"
        ]

    before, histories = marks_not_by_checks(), [result.history for result in old.results()]
    assert {by for _, _, by, _ in before} == {"person", "judge"}
    old.score(reason="A new release.")
    assert marks_not_by_checks() == before
    for history, result in zip(histories, old.results(), strict=True):
        assert result.history.startswith(history)


def test_the_first_releases_worksheets_give_their_judge_and_their_events(old):
    assert {judge for result in old.results() for judge in result.judges} == {"mock-judge"}
    events = [(event.kind, event.reason) for event in old.results("v2")[-1].events]
    assert ("rescore", "Any plain ending will do.") in events


@second_release
def test_a_settled_pair_keeps_its_terms_and_its_verdict(release, old):
    released = json.loads((release / "compare.json").read_bytes())
    now = old.compare("v2", "v3").to_json()
    assert_keys_kept(released | {"left_out": {}}, now)
    assert (now["test"], now["margin"], now["verdict"]) == ("sequential", 1, released["verdict"])


@second_release
def test_a_trial_is_still_one(old):
    assert old.compare_report().rounds == ["v4", "v5"]
    assert list(old.rounds()["label"])[-2:] == ["mock", "other"]


@second_release
def test_the_judges_figures_and_verdicts_are_kept(release, old):
    [figure] = judge_figures(old.root, old.results("v2"))
    assert "judge (reasoned) agreed with you on 0 of 2 marks" in figure.summary
    with MockServer(models=["second-judge"]) as server:
        judge = {"judge_model": "second-judge", "judge_mode": "reasoned"}
        found = Workspace(judge_base_url=server.url, **judge).agreement()
    released = json.loads((release / "agreement.json").read_bytes())
    assert (found.to_json()["judge"], server.requests) == (released["judge"], [])


def test_the_unfinished_round_resumes(old, command):
    with MockServer() as server:
        assert command("run", "--round", "v3", "--base-url", server.url, "--no-report").code == 0
    assert [grade.total for grade in Workspace().grades("v3")] == [10, 10, 10]


def test_the_first_releases_workspace_gets_todays_reports(old):
    old.report("v2")
    assert "Be brief." in (old.root / "reports/v2.html").read_text(encoding="utf-8")
    assert "Which cards moved?" in (old.root / "reports/trends.html").read_text(encoding="utf-8")


def change_notebook(path, change):
    notebook = json.loads(path.read_bytes())
    change(notebook["cells"])
    path.write_text(json.dumps(notebook, indent=2), encoding="utf-8", newline="\r\n")


def run_and_save(cells):
    for cell in cells:
        cell["metadata"] = {"editable": True, "tags": [], **cell["metadata"]}
        cell["source"] = "".join(cell["source"])
        if cell["cell_type"] == "code":
            cell["outputs"] = [{"output_type": "stream", "name": "stdout", "text": "ran"}]
    cells.append({"cell_type": "code", "metadata": {}, "source": [], "outputs": []})


@both_releases
def test_an_unedited_notebook_gives_way_to_todays_even_if_it_was_run(old, command):
    copies = sorted(old.root.glob("notebooks/*.ipynb"))
    for copy in copies:
        change_notebook(copy, run_and_save)
    assert "Updated notebooks/trends.ipynb" in command("init", ".").err
    assert [cells_of(copy) for copy in copies] == [
        cells_of(ROOT / "notebooks" / copy.name) for copy in copies
    ]
    assert "Updated" not in command("init", ".").err


@both_releases
@pytest.mark.parametrize(
    "edit",
    [
        lambda cells: cells[-1]["source"].append("  # mine"),
        lambda cells: cells[0]["source"].append("My own words."),
        lambda cells: cells[-1]["metadata"].update(tags=["hide"]),
        lambda cells: cells[-1]["metadata"].update(fold="More"),
        list.pop,
    ],
)
def test_an_edited_notebook_is_never_replaced(old, edit):
    path = old.root / "notebooks/trends.ipynb"
    change_notebook(path, edit)
    edited = path.read_bytes()
    upgrade_notebooks(old.root, print)
    assert path.read_bytes() == edited


def test_an_edited_notebook_that_calls_a_deleted_method_is_told_the_fix(old):
    path = old.root / "notebooks/trends.ipynb"
    change_notebook(path, list.pop)
    with pytest.raises(harness.ReportError, match=r"no `TrendsReport\.chart`.*`harness init \.`"):
        old.render(path)


def test_a_later_release_will_know_todays_notebooks():
    assert {digest_of(path) for path in (ROOT / "notebooks").glob("*.ipynb")} <= RELEASED

"""The notebooks through papermill and nbconvert, and their pages in a browser."""

import json
import re
import shutil
import subprocess
import sys

import pytest
from paths import ROOT
from rounds_for_reports import (
    CARD,
    DATED,
    FAULT,
    HOSTILE,
    RIGHT,
    STRICTER,
    WRONG,
    Read,
    Scratch,
    sample,
)

from harness import InputError, ReportError, Workspace
from harness.grading.accuracy import Accuracy, store_figure
from harness.records import fingerprints
from harness.reporting import render

NOTEBOOKS = ROOT / "notebooks"
PAGES = ("v1.html", "v2.html", "v3.html", "trends.html", "index.html")


@pytest.fixture(scope="module")
def rendered(tmp_path_factory):
    scratch = Scratch(tmp_path_factory.mktemp("rendered") / "my {rounds} é")
    scratch.record("v1", [RIGHT] * 8)
    scratch.record("v2", [RIGHT] * 8, note="The same again.")
    scratch.card(text=STRICTER)
    answers = [sample(HOSTILE, thinking="MUSING"), "x" * 300, *[WRONG] * 6]
    scratch.record("v3", answers, system=f"{DATED} ORDERS", note=HOSTILE)
    (scratch.root / "rounds/capital/v3/grade.md").unlink()
    assert [path.name for path in scratch.open().report()] == list(PAGES)
    return scratch.root


@pytest.fixture
def clone(rendered, tmp_path):
    shutil.copytree(rendered, tmp_path / "clone", copy_function=shutil.copyfile)
    return Workspace(tmp_path / "clone", say=lambda _: None)


def write_notebook(path, parameters, *sources):
    cells = [
        {"cell_type": "code", "id": f"c{n}", "source": source, "metadata": {"tags": tags}}
        | {"outputs": [], "execution_count": None}
        for n, (source, tags) in enumerate(
            [(parameters, ["parameters"]), *((s, []) for s in sources)]
        )
    ]
    kernel = {"kernelspec": {"name": "my-laptop", "display_name": "Mine", "language": "python"}}
    path.parent.mkdir(exist_ok=True)
    path.write_text(
        json.dumps({"cells": cells, "metadata": kernel, "nbformat": 4, "nbformat_minor": 5})
    )
    return path


def test_notebooks_are_kept_without_outputs():
    paths = sorted(NOTEBOOKS.glob("*.ipynb"))
    assert [path.stem for path in paths] == ["compare", "explore", "score_round", "trends"]
    for path in paths:
        for cell in json.loads(path.read_text("utf-8"))["cells"]:
            assert not (cell.get("outputs") or cell.get("execution_count")), path


def test_a_report_is_one_file_with_no_code_script_or_path(rendered):
    assert (rendered / "rounds/capital/v3/grade.md").exists()
    for name in PAGES:
        html = (rendered / "reports" / name).read_text("utf-8")
        page = Read(html)
        assert ("script" in page.tags, page.tags.count("style"), page.tags.count("h1")) == (0, 1, 1)
        for stray in (
            "http://",
            "https://",
            "In [",
            "Workspace(",
            rendered.parent.name,
            sys.prefix,
        ):
            assert stray not in html, name
    index = (rendered / "reports/index.html").read_text("utf-8")
    assert all(f'href="{name}"' in index for name in PAGES[:-1])
    assert "v3 is worse than v2" in index


def test_a_report_that_is_sent_alone_has_no_dead_link(rendered):
    for name in PAGES[:-1]:
        html = (rendered / "reports" / name).read_text("utf-8")
        links = set(re.findall(r'<a [^>]*href="([^"]*)"', html))
        assert links
        assert links <= {f"#{anchor}" for anchor in re.findall(r' id="([^"]*)"', html)}, name


def test_a_changed_cell_changes_the_report_and_leaves_no_dead_link(clone):
    notebook = json.loads((NOTEBOOKS / "trends.ipynb").read_text("utf-8"))
    notebook["cells"] = [cell for cell in notebook["cells"] if cell["id"] != "moved"]
    path = clone.root / "mine.ipynb"
    path.write_text(json.dumps(notebook).replace("{title}: the score", "Mine"))
    html = clone.render(path, {"rounds": "v2,v3", "cards": "['capital']"}).read_text("utf-8")
    assert re.search(r'alt="Mine: v2: ', html)
    assert "v3 is worse than v2" in html
    assert 'href="#cause' not in html


def test_a_parameter_left_in_a_notebook_changes_no_report(clone):
    shutil.copytree(NOTEBOOKS, clone.root / "notebooks")
    left = {
        "score_round": ("against = None", "against = 'v1'"),
        "trends": ("rounds = []", "rounds = ['v1']"),
    }
    for name, (usual, tried) in left.items():
        path = clone.root / f"notebooks/{name}.ipynb"
        path.write_text(path.read_text("utf-8").replace(usual, tried), "utf-8")
    page, trends, _ = (path.read_text("utf-8") for path in clone.report("v3"))
    assert "<h1>v3 is worse than v2" in page
    assert "in 3 rounds" in trends


def stale(workspace, monkeypatch):
    """The reports that would be made again."""
    made = []
    monkeypatch.setattr(render, "_make", lambda _, jobs, __: made.extend(j.path.stem for j in jobs))
    workspace.report()
    return made


def test_a_report_is_made_again_only_when_what_it_rests_on_changes(clone, monkeypatch):
    assert stale(clone, monkeypatch) == []
    result = clone.root / "rounds/capital/v1/result.txt"
    result.write_bytes(result.read_bytes().replace(b"\n", b"\r\n"))
    shutil.copytree(NOTEBOOKS, clone.root / "notebooks")
    assert stale(clone, monkeypatch) == []
    write_notebook(clone.root / "notebooks/trends.ipynb", "", "print('mine')")
    assert stale(clone, monkeypatch) == ["trends"]
    (clone.root / "notebooks/trends.ipynb").unlink()
    clone.override("capital", "v1", "brevity", 1, reason="Wordy.", sample="s0")
    assert stale(clone, monkeypatch) == ["v1", "v2", "trends"]


@pytest.mark.parametrize("change", ["card", "judge", "damage"])
def test_other_changes_make_a_report_again(clone, monkeypatch, change):
    report = clone.root / "reports/v3.html"
    if change == "card":
        (clone.root / "rounds/capital/card.md").write_text(CARD, "utf-8")
    elif change == "judge":
        store_figure(clone.root, "strict", "quick", Accuracy(agree=8, of=10))
    else:
        report.write_bytes(report.read_bytes()[:-500])
    assert "v3" in stale(clone, monkeypatch)


@pytest.mark.parametrize("name", ["checks/dates/__init__.py", "text/phrases/en.toml"])
def test_a_change_to_any_file_of_the_package_makes_a_report_again(
    clone, monkeypatch, tmp_path, name
):
    package = shutil.copytree(ROOT / "harness", tmp_path / "package")
    monkeypatch.setattr(fingerprints, "_PACKAGE", package)
    (package / "__pycache__").mkdir(exist_ok=True)
    (package / "__pycache__/new.pyc").write_bytes(b"bytecode")
    assert stale(clone, monkeypatch) == []
    (package / name).write_bytes((package / name).read_bytes() + b"\n")
    assert "v3" in stale(clone, monkeypatch)


@pytest.mark.parametrize(("limit", "expected"), [(1, ["v2"]), (10_000, ["v2", "trends"])])
def test_a_quick_report_leaves_only_the_trends_of_a_long_history(
    clone, monkeypatch, limit, expected
):
    made = []
    monkeypatch.setattr(render, "_LONG_HISTORY", limit)
    monkeypatch.setattr(render, "_make", lambda _, jobs, __: made.extend(j.path.stem for j in jobs))
    clone.report("v2", force=True, quick=True)
    assert made == expected


def test_a_users_modules_can_be_imported_and_never_replace_ours(clone):
    for name in ("harness", "ipykernel_launcher", "pandas"):
        (clone.root / f"{name}.py").write_text("raise SystemExit")
    (clone.root / "helpers.py").write_text("WORD = 'mine'")
    body = "import harness, helpers, pandas\nprint(helpers.WORD, harness.Workspace.__name__)"
    page = clone.render(write_notebook(clone.root / "mine.ipynb", "", body))
    assert "mine Workspace" in page.read_text("utf-8")


def test_a_failing_cell_gives_its_cause_and_keeps_the_last_good_report(clone):
    body = "assert 'seen' not in dir()\nseen = 1\n1 / (round != 'v1')\nprint('made', round)"
    write_notebook(clone.root / "notebooks/score_round.ipynb", "round = None", body)
    before = (clone.root / "reports/v1.html").read_bytes()
    with pytest.raises(ReportError, match=r"v1\.html.*score_round.*ZeroDivisionError: division by"):
        clone.report()
    assert (clone.root / "reports/v1.html").read_bytes() == before
    assert "made v3" in (clone.root / "reports/v3.html").read_text("utf-8")


def test_an_own_notebook_runs_in_our_interpreter_with_its_parameters_as_typed(clone, monkeypatch):
    monkeypatch.setenv("HARNESS_API_KEY_HTTPS_EXAMPLE_COM", "sk-0123456789abcdef")
    monkeypatch.setenv("HARNESS_API_KEY", "sk-0123456789ab")
    key = "os.environ['HARNESS_API_KEY_HTTPS_EXAMPLE_COM']"
    shown = f"import os, sys\nprint([label, n, loud], {key})"
    ours = f"assert sys.prefix == {sys.prefix!r}"
    path = write_notebook(
        clone.root / "o{x}.ipynb", 'label = "a=b"\nn: int = 1\nloud = True', shown, ours
    )
    page = clone.render(path, {"label": "007 <b>", "n": "3", "loud": "false"})
    assert "['007 <b>', 3, False] [key]" in Read(page.read_text("utf-8")).text
    assert "o%7Bx%7D.html" in (page.parent / "index.html").read_text("utf-8")


def test_an_output_is_shown_or_leaves_a_word_on_the_page_and_in_the_terminal(clone):
    outputs = [
        {"application/vnd.plotly.v1+json": {"data": []}},
        {"application/vnd.jupyter.widget-view+json": {"model_id": "a"}, "text/plain": "Slider()"},
        {"text/html": "<div id='plot'></div><script>draw()</script>"},
        {"text/html": "<script>draw()</script>", "image/gif": "R0lGODlh"},
        {"application/json": {"<b>": 1}, "text/plain": "<JSON object>"},
        {"text/latex": "$x^2$", "text/plain": "<Math object>"},
    ]
    cells = [f"display({output!r}, raw=True)" for output in outputs]
    path = write_notebook(clone.root / "mine.ipynb", "", *cells, "__import__('warnings').warn('x')")
    heard = []
    html = Workspace(clone.root, say=heard.append).render(path).read_text("utf-8")
    text = Read(html).text
    unshown = re.findall(r"cannot show this output \((.*?)\)", text)
    assert unshown == [
        "application/vnd.plotly.v1+json",
        "application/vnd.jupyter.widget-view+json",
        "HTML that needs a script or another file",
        "text written to stderr",
    ]
    assert heard[-1] == f"mine.html cannot show: {'; '.join(unshown)}."
    assert all(shown in text for shown in ("Slider()", '"<b>": 1', "$x^2$"))
    assert 'src="data:image/gif;base64,R0lGODlh"' in html


def test_bad_requests_are_refused_before_anything_runs(clone):
    path = write_notebook(clone.root / "mine.ipynb", "round = None\nn = 1")
    with pytest.raises(InputError, match=r"no parameter 'rond'\. It has round, n\."):
        clone.render(path, {"rond": "v1"})
    with pytest.raises(InputError, match="takes a value like 1, not 'many'"):
        clone.render(path, {"n": "many"})
    with pytest.raises(InputError, match="not a Jupyter notebook"):
        clone.render(clone.root / "rounds/capital/card.md")
    with pytest.raises(InputError, match="Rounds here: v1, v2, v3"):
        clone.round_report("v9")


def test_plain_papermill_runs_the_round_notebook(clone):
    words = [NOTEBOOKS / "score_round.ipynb", "out.ipynb", "-p", "round", "v2"]
    command = [sys.executable, "-m", "papermill", *words]
    subprocess.run(command, cwd=clone.root, check=True, capture_output=True)
    assert "v2 scored the same as v1." in (clone.root / "out.ipynb").read_text("utf-8")


def test_the_tour_runs_from_top_to_bottom(clone):
    stored = Scratch.stored(clone)
    text = Read(clone.render(NOTEBOOKS / "explore.ipynb").read_text("utf-8")).text
    assert "v3 is worse than v2" in text
    assert Scratch.stored(clone) == stored


@pytest.mark.parametrize("answers", [[RIGHT, WRONG], [FAULT]], ids=["graded", "errors"])
def test_the_notebooks_cope_with_one_round_and_with_nothing_graded(tmp_path, answers):
    scratch = Scratch(tmp_path)
    scratch.record("v1", answers)
    scratch.card("open", re.sub(r" `\w+: .*`", "", CARD))
    scratch.record("v1", [RIGHT], "open")
    assert len(scratch.open().report()) == 3
    tour = scratch.open().render(NOTEBOOKS / "explore.ipynb").read_text("utf-8")
    assert "v1 is the only round so far." in tour


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("Chromium is not on the PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


def test_pages_fetch_nothing_fit_a_phone_and_show_hostile_text_as_typed(rendered, browser):
    # Without the page's policy, so that it is the escaping that is tested.
    page = browser.new_page(viewport={"width": 360, "height": 740}, bypass_csp=True, offline=True)
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    for name in PAGES:
        page.goto((rendered / "reports" / name).as_uri())
        page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
        assert page.title().endswith("· Roundbook")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, name
        drawn = page.evaluate("[...document.images].map(i => i.naturalWidth > 0 && i.alt > '')")
        assert all(drawn)
        # A tag that is left open swallows what follows it, and hides the charts.
        assert page.evaluate("[...document.images].every(image => image.offsetHeight > 0)")
        assert page.locator("details:not(:has(> summary))").count() == 0
        assert len(drawn) == {"trends.html": 4, "v3.html": 1}.get(name, 0)
        if name == "v3.html":
            assert HOSTILE in page.locator(".part.answer pre").all_inner_texts()
    assert [url.rpartition("/")[2] for url in asked if not url.startswith("data:")] == list(PAGES)

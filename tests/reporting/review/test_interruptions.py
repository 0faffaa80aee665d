"""No mark is lost to a reload, a restart or a crash. These run in a real JupyterLab."""

import nbformat
import pytest
from playwright.sync_api import expect

from harness.grading.marking import override
from harness.records.scaffold import own_notebook

pytestmark = pytest.mark.browser

CUT_OFF = "has lost its kernel"
WHOLE = "112731\n"  # an answer's six marks
WHOLE_POINTS = {"why": 1, "year": 1, "honest": 2, "style": 7, "length-1": 3, "lecture": -1}


@pytest.fixture(autouse=True)
def answers(scratch):
    scratch.record("v1", [f"It is Canberra, answer {number}." for number in (1, 2, 3)])


@pytest.fixture
def points(marks):
    """The person's points in grade.md, for each sample that has any."""
    return lambda: {
        sample: {line: mark[0] for line, mark in own.items()}
        for sample, own in marks().items()
        if own
    }


@pytest.mark.parametrize("is_saved", [True, False], ids=["saved notebook", "cell run again"])
def test_after_a_reload_it_goes_on_where_it_was(lab, points, is_saved):
    def reload():
        lab.wait_until_saved()
        lab.reload()
        lab.queue.focus() if is_saved else lab.run_cell()

    lab.open()
    if is_saved:
        lab.save_notebook()
    lab.type("11")
    lab.wait_until(lambda: points() == {"s0": {"why": 1, "year": 1}})
    reload()
    expect(lab.line("year")).to_contain_text("Saved 1")
    lab.type(WHOLE[2:])
    reload()
    lab.type("0")
    expect(lab.queue).to_contain_text("answer 2.")
    lab.wait_until_saved()
    assert points() == {"s0": WHOLE_POINTS, "s1": {"why": 0}}


def test_a_reason_that_is_being_typed_outlasts_a_reload(lab, marks):
    lab.open()
    lab.save_notebook()
    lab.type("1rAs far as")
    lab.reload()
    lab.wait_until_saved()
    assert marks()["s0"] == {"why": (1, "As far as")}


def test_marks_given_to_a_busy_kernel_outlast_its_restart(lab, scratch, points):
    shipped = nbformat.read(own_notebook(scratch.root, "explore.ipynb"), as_version=4)
    (cell,) = [cell for cell in shipped.cells if cell.id == "review"]
    lab.open(
        subshells="disabled", source=f"import os\nos.chdir({str(scratch.root)!r})\n{cell.source}"
    )
    lab.keep_kernel_busy()
    lab.type(WHOLE * 2)
    expect(lab.status).to_have_text("12 marks waiting for the kernel")
    lab.restart_kernel()
    expect(lab.alarm).to_contain_text(CUT_OFF)
    lab.run_cell()
    expect(lab.queue).to_contain_text("answer 3.")
    lab.wait_until_saved()
    assert points() == {"s0": WHOLE_POINTS, "s1": WHOLE_POINTS}


def test_a_killed_kernel_loses_no_mark_and_replaces_no_newer_one(lab, scratch, points):
    lab.open()
    kill = lab.freeze_kernel()
    lab.type("0.51")
    kill()
    lab.close_dialog()
    expect(lab.alarm).to_contain_text(CUT_OFF)
    lab.queue.focus()
    lab.type("2\n1")
    expect(lab.status).to_have_text("2 marks kept in this browser")
    assert points() == {}

    override(scratch.open().book, "capital", "v1", "year", 0, "Newer.", "s0")
    lab.wait_for_kernel()
    lab.follow_advice()
    expect(lab.line("why")).to_contain_text("Saved 0.5")
    expect(lab.line("year")).to_contain_text("changed elsewhere, and is now 0")
    lab.press("Backspace")
    lab.wait_until_saved()
    assert points() == {"s0": {"why": 0.5, "year": 0}}


def test_marks_outlast_a_restart_of_jupyterlab_with_the_page_open(lab, server, points):
    lab.open(subshells="disabled")
    lab.keep_kernel_busy()
    lab.type(WHOLE + "0")
    server.stop()
    expect(lab.alarm).to_contain_text(CUT_OFF)
    server.start()
    lab.queue.focus()
    lab.type("1\n1")
    expect(lab.status).to_have_text("7 marks kept in this browser")

    lab.reload()
    lab.run_cell()
    lab.wait_until_saved()
    assert points() == {"s0": WHOLE_POINTS, "s1": {"why": 0}}


def test_a_restart_from_another_page_is_noticed_and_any_queue_saves_the_marks(lab, scratch, points):
    lab.open()
    kernel = lab.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.session.kernel.id")
    headers = {"Authorization": f"token {lab.server.token}"}
    assert lab.page.request.post(
        f"{lab.server.url}api/kernels/{kernel}/restart", headers=headers
    ).ok
    lab.type("1")
    expect(lab.alarm).to_contain_text(CUT_OFF)

    scratch.record("v2", ["Canberra."])
    advice = lab.alarm.locator("pre").text_content()
    lab.reload()
    lab.run_cell(advice.replace("review()", "review('v2')"))
    lab.wait_until_saved()
    assert points() == {"s0": {"why": 1}}


def test_a_mark_whose_answer_has_changed_is_shown_until_it_is_dropped(lab, scratch, points):
    lab.open(subshells="disabled")
    lab.keep_kernel_busy()
    lab.type("1rMy words.\n")
    lab.restart_kernel()
    result = scratch.root / "rounds/capital/v1/result.txt"
    result.write_text(result.read_text("utf-8").replace("answer 1", "another"), "utf-8")
    lab.follow_advice()
    expect(lab.alarm).to_contain_text("1 other answer")
    lab.type("u")
    expect(lab.alarm).to_contain_text("1 My words.")
    lab.press("Backspace")
    lab.wait_until_saved()
    assert points() == {}


def test_a_key_does_not_replace_a_mark_that_has_just_come_from_elsewhere(lab, scratch, points):
    lab.open()
    lab.type("1")
    lab.press("Escape")
    lab.wait_until_saved()
    override(scratch.open().book, "capital", "v1", "year", 1, "Newer.", "s0")
    lab.queue.focus()
    expect(lab.alarm).to_contain_text("marked elsewhere")
    lab.type("0")
    lab.wait_until_saved()
    assert points() == {"s0": {"why": 1, "year": 1}}

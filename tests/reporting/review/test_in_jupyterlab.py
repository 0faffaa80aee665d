"""The review queue as a person uses it: in a real JupyterLab, in Chromium."""

import pytest
from playwright.sync_api import expect
from rounds_for_reports import HOSTILE, sample

from harness.grading.marking import override

pytestmark = pytest.mark.browser

OPEN_LINES = ("why", "year", "honest", "style", "length-1", "lecture")
TEN = [f"It is Canberra, answer {number}." for number in range(10)]


def points(marks):
    return [marks[name][0] for name in OPEN_LINES]


def test_sixty_marks_take_at_most_ninety_keys_while_the_kernel_is_busy(lab, scratch, marks):
    scratch.record("v1", TEN)
    lab.open(subshells="disabled")
    release = lab.keep_kernel_busy()
    for number in range(10):
        style = "1 " if number == 0 else str(number + 1)  # each of 1 to 10
        lab.type(f"{number % 2}12{style}3{2 * (number % 2)}\n")
    expect(lab.status).to_have_text("60 marks waiting for the kernel")
    assert not any(marks().values())
    release()
    lab.wait_until_saved()
    assert [points(own) for own in marks().values()] == [
        [number % 2, 1, 2, number + 1, 3, -2 * (number % 2)] for number in range(10)
    ]
    assert lab.keys == 72
    expect(lab.queue).to_contain_text("End of the queue. No line is open.")


@pytest.mark.parametrize("subshells", ["disabled", "perCommTarget"])
def test_fast_typing_and_corrections_reach_a_busy_kernel_whole(lab, scratch, marks, subshells):
    scratch.record("v1", TEN[:3])
    lab.open(subshells=subshells)
    release = lab.keep_kernel_busy()
    lab.type("0.5rhalf a step\n0,25 y\n")
    lab.type("y")
    lab.press("ArrowLeft", "ArrowUp")  # back to the first answer, and up from its first open line
    lab.type("1\n")
    release()
    lab.wait_until_saved()
    assert marks() == {
        "s0": {"why": (0.5, "half a step"), "year": (0.25, ""), "honest": (1, "")},
        "s1": {"why": (1, "")},
        "s2": {},
    }


def test_a_double_click_counts_once_and_writes_nowhere_else(lab, scratch, marks):
    scratch.record("v1", TEN[:4])
    lab.open(subshells="disabled")
    release = lab.keep_kernel_busy()
    lab.line("style").get_by_role("button", name="7").dblclick()
    lab.queue.get_by_role("button", name="Next").dblclick()
    expect(lab.queue).to_contain_text("Open 2 of 4")
    for _ in range(2):
        lab.queue.get_by_role("button", name="Back").dblclick()
        expect(lab.queue).to_contain_text("Open 1 of 4")
    lab.type("1")
    lab.queue.get_by_role("button", name="List").dblclick()
    lab.queue.locator(".row").nth(2).dblclick(position={"x": 900, "y": 10})
    expect(lab.queue).to_contain_text("Open 3 of 4")
    release()
    lab.wait_until_saved()
    assert marks() == {"s0": {"why": (1, ""), "style": (7, "")}, "s1": {}, "s2": {}, "s3": {}}


def test_what_cannot_be_saved_is_kept_until_it_is_fixed(lab, scratch, marks):
    scratch.record("v1", TEN[:2])
    lab.open()
    lab.type("91\n")
    expect(lab.line("why")).to_contain_text("takes 0 to 1, not 9")
    lab.press("ArrowUp")
    lab.type("0\n\n")  # overrules the check, and tries to go on with no reason
    expect(lab.line("capital")).to_contain_text("Overruling the check needs a reason")
    lab.press("Escape", "ArrowRight")
    expect(lab.alarm).to_contain_text("1 other answer")
    expect(lab.status).to_have_text("2 marks not saved yet")
    lab.wait_until(lambda: marks()["s0"] == {"year": (1, "")})
    lab.type("u0.5Only in passing.\n1")
    lab.wait_until_saved()
    assert marks()["s0"] == {"capital": (0.5, "Only in passing."), "why": (1, ""), "year": (1, "")}


def test_a_mistake_can_be_corrected_after_the_cell_is_run_again(lab, scratch, marks):
    scratch.record("v1", TEN[:2])
    lab.open()
    lab.type("yyyyyn\nyyyyyn\n")
    lab.wait_until_saved()
    lab.run_cell()
    expect(lab.queue).to_contain_text("Nothing to review")
    lab.type("ldecided s1\n")
    lab.press("ArrowUp", "Backspace", *["ArrowUp"] * 5, "0", "Enter")
    lab.wait_until_saved()
    assert points(marks()["s0"]) == [1, 1, 2, 10, 3, 0]
    assert marks()["s1"]["why"] == (0, "")
    assert "lecture" not in marks()["s1"]


def test_a_mark_that_changed_elsewhere_is_shown_and_kept(lab, scratch, marks):
    scratch.record("v1", TEN[:2])
    lab.open(subshells="disabled")
    release = lab.keep_kernel_busy()
    override(scratch.open().book, "capital", "v1", "why", 0, "From the terminal.", "s0")
    lab.type("1rMine.\n1\n")
    release()
    expect(lab.alarm).to_contain_text("1 other answer")
    lab.type("u\n")
    expect(lab.line("why")).to_contain_text("changed elsewhere, and is now 0")
    expect(lab.line("why")).to_contain_text("From the terminal.")
    expect(lab.line("year")).to_contain_text("Saved 1")
    assert marks()["s0"] == {"why": (0, "From the terminal."), "year": (1, "")}
    lab.type("1\n")
    lab.wait_until_saved()
    assert marks()["s0"]["why"] == (1, "Mine.")


def test_marks_outlast_a_worksheet_that_cannot_be_read(lab, scratch, marks):
    scratch.record("v1", TEN[:1])
    lab.open()
    worksheet = scratch.root / "rounds/capital/v1/grade.md"
    sound = worksheet.read_text("utf-8")
    worksheet.write_text(sound.replace("Reads well", "Reads badly"), "utf-8")
    lab.type("10\n")
    expect(lab.alarm).to_contain_text("1 other answer")
    lab.type("u")
    expect(lab.alarm).to_contain_text("grade.md")
    worksheet.write_text(sound, "utf-8")
    lab.press("Enter")
    lab.wait_until_saved()
    assert marks()["s0"] == {"why": (1, ""), "year": (0, "")}


def test_a_number_ends_where_the_next_lines_begins(lab, scratch, marks):
    scratch.record("v1", TEN[:2])
    lab.open()
    lab.type("0.710.751031\n")
    lab.type(".20.31.07.25\n")
    lab.wait_until_saved()
    assert points(marks()["s0"]) == [0.7, 1, 0.75, 10, 3, -1]
    assert [mark[0] for mark in marks()["s1"].values()] == [0.2, 0.3, 1, 7.25]


def test_only_a_later_change_goes_to_the_earlier_grades(lab, scratch, marks):
    scratch.record("v1", TEN[:2])
    lab.open()
    for keys in ("0", ".", "5", "rHalf.\n"):
        lab.type(keys)
        lab.wait_until_saved()
    assert marks()["s0"] == {"why": (0.5, "Half.")}
    assert "Before" not in scratch.open().book.result("capital", "v1").history
    lab.press("ArrowRight", "ArrowLeft", "ArrowUp", "1")
    lab.wait_until_saved()
    assert "Before: 0.5. Half." in scratch.open().book.result("capital", "v1").history


def test_a_transcript_opens_at_its_answer_with_code_in_a_fixed_width(lab, scratch):
    thinking = "Let me think.\n" * 100
    answer = "Call `city()` for Canberra:\n```text\nif x:\n    city()\n```\n" + "More.\n" * 100
    scratch.record("v1", [sample(f"{answer}{number}", thinking=thinking) for number in range(2)])
    lab.open()
    code = lab.queue.locator(".is-answer code")
    for _ in range(2):
        expect(code.first).to_be_in_viewport()
        assert code.all_text_contents() == ["`city()`", "```text\nif x:\n    city()\n```\n"]
        assert "monospace" in code.last.evaluate("code => getComputedStyle(code).fontFamily")
        lab.press("PageDown", "ArrowRight")


def test_earlier_marks_are_taken_with_one_key_for_all_twins(lab, scratch, marks):
    scratch.record("v1", TEN[:1])
    scratch.record("v2", TEN[:1] * 2)
    book = scratch.open().book
    override(book, "capital", "v1", "year", 1, "In v1.", "s0")
    for twin in ("s0", "s1"):
        override(book, "capital", "v2", "why", 1, "As it read.", twin)
    card = scratch.root / "rounds/capital/card.md"
    card.write_text(card.read_text("utf-8").replace("Says why", "Explains why"), "utf-8")
    book.score_card("capital", "v2", "Reworded.", book.store.card("capital").wordings[0])
    lab.open()
    expect(lab.queue).to_contain_text("s0 and 1 identical")
    expect(lab.line("why")).to_contain_text("Says why it is not Sydney")
    expect(lab.line("year")).to_contain_text("You gave 1 to the same answer in v1")
    lab.type("ca\n")
    lab.wait_until_saved()
    taken = {"why": (1, "As it read."), "year": (1, "In v1.")}
    assert marks("v2") == {"s0": taken, "s1": taken}
    assert scratch.open().book.result("capital", "v2").aside == []


def test_a_spot_check_hides_the_machines_mark_until_yours_is_given(lab, scratch, marks):
    scratch.record("v1", TEN[:1])
    lab.open()
    lab.type("sa")
    expect(lab.queue).to_contain_text("Spot check 1 of 1")
    expect(lab.line("capital")).not_to_contain_text("The check gave")
    expect(lab.queue.locator("mark.evidence")).to_have_count(0)
    lab.type("y")
    expect(lab.line("capital")).to_contain_text("The check gave 3")
    lab.press("Enter")
    lab.wait_until_saved()
    assert marks()["s0"] == {"capital": (3, "")}


def test_answers_beyond_those_that_came_first_are_fetched(lab, scratch, marks):
    scratch.record("v1", [f"Canberra {number}" for number in range(60)])
    lab.open(subshells="disabled")
    release = lab.keep_kernel_busy()
    lab.type("ls59\n0")  # A key for an answer that is not on screen marks nothing.
    expect(lab.queue).to_contain_text("Waiting for the kernel")
    release()
    expect(lab.queue).to_contain_text("Canberra 59")
    expect(lab.line("why")).to_be_visible()
    lab.type("1\n")
    lab.wait_until_saved()
    assert {name: own for name, own in marks().items() if own} == {"s59": {"why": (1, "")}}


@pytest.mark.parametrize("theme", ["JupyterLab Light", "JupyterLab Dark"])
def test_a_long_answer_is_whole_and_plain_beside_its_lines(lab, scratch, theme):
    filler = "Much else could be said on the matter.\n" * 70
    answer = f"{filler}It is Canberra. {HOSTILE}\n{filler}The end."
    scratch.record("v1", [answer])
    lab.open(theme=theme)
    assert lab.queue.locator(".is-answer .text").text_content() == answer
    expect(lab.queue.locator("img, script")).to_have_count(0)
    evidence = lab.queue.locator("mark")
    expect(evidence).not_to_be_in_viewport()
    lab.press("ArrowUp", "e")
    expect(evidence).to_be_in_viewport()
    expect(lab.queue.get_by_text("a compromise between")).to_be_in_viewport()
    for name in OPEN_LINES:
        expect(lab.line(name)).to_be_in_viewport()
    assert lab.line("style").get_by_role("button").all_inner_texts() == list(map(str, range(11)))

    expect(lab.page.locator("body")).to_have_attribute("data-jp-theme-name", theme)
    ink, paper = lab.queue.evaluate(
        """queue => ["color", "backgroundColor"].map(
            name => Number(getComputedStyle(queue)[name].match(/\\d+/)[0]))"""
    )
    assert (ink - paper if "Dark" in theme else paper - ink) > 200  # of 255, in the red channel

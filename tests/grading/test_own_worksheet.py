"""A person's own grade.md is read once, and a saved transcript is graded on its own."""

import re
from pathlib import Path

import pytest

from harness import Workspace
from harness.importing.worksheets import reader

CARD = "# c - Capital?\n\n## Scoring (10 points)\n\n- (6) Names Lima.\n- (4) Is brief.\n"
SAVED = "=== USER 2026-09-12 02:30:11\nCapital?\n=== ASSISTANT\nQuito.\n"
FILLED = "- Names Lima: 0/6 — says <Quito> --> no\n- Is brief: 4/4\n\nTotal: 4/10\n"
OWN, OURS = Path("rounds/c/v1/grade.md"), Path("rounds/c/v1/grade.harness.md")


def add_card(name, card=CARD, saved=SAVED):
    Path(f"rounds/{name}/v1").mkdir(parents=True)
    Path(f"rounds/{name}/card.md").write_text(card)
    Path(f"rounds/{name}/v1/result.txt").write_text(saved)


def score(**how):
    """The result of card c, and all that was said."""
    said = []
    scored = Workspace(say=said.append).score(**how)
    return scored[0].result, "\n".join(said)


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    add_card("c")
    OWN.write_text(FILLED, "utf-8")


def test_the_first_reading_is_said_and_later_ones_read_nothing(monkeypatch):
    first, said = score()
    assert (
        said == "v1 c: read a total of 4 and 2 marks (lines-1 0, lines-2 4) from your own grade.md."
    )
    stored = OURS.read_bytes()
    monkeypatch.delattr(reader, "read_own")
    for data in (FILLED.encode(), b"\xef\xbb\xbf" + FILLED.replace("\n", "\r\n").encode()):
        OWN.write_bytes(data)
        again, said = score(reason="again")
        assert (again.own, said) == (first.own, "")
        assert (OURS.read_bytes(), OWN.read_bytes()) == (stored, data)


def test_a_changed_file_is_read_again_and_the_earlier_grade_is_kept():
    score()
    OWN.write_text("Total: 7/10")
    result, said = score()
    assert result.grades[0].total == 7
    assert "It gave a total of 4" in said
    assert "now gives a total of 7" in said
    assert "It gave a total of 4" in result.events[0].reason
    assert "lines-1 was 0. says" in OURS.read_text("utf-8")
    assert score()[1] == ""


def test_an_edit_that_changes_no_mark_adds_no_history():
    score()
    OWN.write_text("Model: m2\n\n" + FILLED, "utf-8")
    result, said = score()
    assert (result.setup.model, result.history, said) == ("m2", "", "")


def test_a_removed_file_leaves_its_grade_in_the_history():
    score()
    OWN.unlink()
    result, said = score()
    assert (result.grades[0].total, "was removed" in said) == (None, True)
    assert "It gave a total of 4" in OURS.read_text("utf-8")


@pytest.mark.parametrize(("now", "told"), [("Date: 4/10", "showed “4"), (FILLED, "so check")])
def test_a_worksheet_that_holds_no_reading_never_changes_in_silence(now, told):
    score()
    released = re.sub("<!-- own .*\n", "", OURS.read_text("utf-8"))
    released = re.sub(r"\. For the mean.*", ": 4.0 / 10 over 1 sample.", released)
    OURS.write_text(released, "utf-8")
    OWN.write_text(now, "utf-8")
    said = []
    Workspace(say=said.append).grades()
    assert told in said[0]
    result, said = score()
    assert (told in said, bool(result.events), score()[1]) == (True, now != FILLED, "")


def test_a_damaged_reading_is_refused_by_its_line(command):
    score()
    OURS.write_text(OURS.read_text("utf-8").replace('"total"', "total"), "utf-8")
    assert re.search(r"grade.harness.md\D+9: this record .* is damaged", command("score").err)


def test_marks_follow_their_lines_to_new_ids():
    score()
    Path("rounds/c/card.md").write_text(CARD.replace("Lima.", 'Lima. `city: contains("Lima")`'))
    score(wording="default", reason="bound")
    assert list(score()[0].own.marks) == ["city", "lines-2"]


def test_a_file_that_gave_nothing_is_read_beside_a_new_wording():
    OWN.write_text("Total: 3/12")
    assert score()[0].grades[0].total is None
    Path("rounds/c/card.md").write_text(CARD.replace("10", "12").replace("(6)", "(8)"))
    assert score(wording="default", reason="out of 12")[0].grades[0].total == 3


@pytest.mark.parametrize("text", ["", "\n", "\ufeff", "# v1\n"])
def test_an_empty_worksheet_is_ungraded(text):
    OWN.write_text(text, "utf-8")
    result, _ = score()
    assert (result.grades[0].status, OWN.read_text("utf-8")) == ("pending", text)


def test_another_cards_transcript_lends_neither_its_calls_nor_its_zone():
    add_card("tools", CARD.replace("Lima.", "Lima. `tool: called()`"))
    alone = Workspace().results()[-1].grades[0]
    clock = '=== TOOL CALL clock\n{}\n=== TOOL RESULT clock\n{"user_timezone": "Asia/Tokyo"}\n'
    add_card("other", saved=SAVED.replace("=== ASSISTANT", clock + "=== ASSISTANT"))
    assert Workspace().results()[-1].grades[0] == alone
    assert (alone.lines["tool"].points, alone.transcript.timezone) == (None, None)

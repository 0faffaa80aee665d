"""Marks that a person or the judge gives, and checks that are bound later."""

from pathlib import Path

import capital
import pytest
from capital import CARD, WHY_CHECK, edit, files, sheet, totals

from harness import InputError, Workspace
from harness.binding.stored_rounds import decide_bound
from harness.grading import marking
from harness.grading.marking import MarkChange, Verdict
from harness.records.worksheets.grade import Mark

OPEN = "correctness-2"


@pytest.fixture(autouse=True)
def book(tmp_path, monkeypatch):
    capital.make(tmp_path, monkeypatch, CARD.replace(WHY_CHECK, ""))
    return Workspace().book


def save(book, *changes):
    return marking.save_marks(book, "e20", "v1", changes)


def bind(span=' `correctness-2: contains("It is")`'):
    edit("rounds/e20/card.md", "not Sydney.", "not Sydney." + span)


def test_several_marks_are_saved_at_once(book):
    result, conflicts = save(book, MarkChange("a", OPEN, 1), MarkChange("c", "capital", 4, "Near."))
    assert conflicts == []
    assert [grade.range for grade in result.grades] == [(6, 6), (0, 0), (3, 4)]
    assert totals() == {"a": 6, "b": 0, "c": None}


@pytest.mark.parametrize("bad", [MarkChange("a", "capital", 0), MarkChange("c", OPEN, 7)])
def test_one_bad_change_saves_nothing(book, bad):
    before = files()
    with pytest.raises(InputError, match=r"needs a reason|0 to 1"):
        save(book, MarkChange("a", OPEN, 1), bad)
    assert files() == before
    assert book.result("e20", "v1").grades[0].person == {}


def test_a_mark_that_changed_elsewhere_is_reported_and_kept(book):
    book.result("e20", "v1")
    Workspace().override("e20", "v1", OPEN, 0, reason="Elsewhere.", sample="a")
    _, [conflict] = save(book, MarkChange("a", OPEN, 1), MarkChange("c", OPEN, 0))
    assert conflict.found == Mark(0, "person", why="Elsewhere.")
    assert [OPEN in grade.person for grade in Workspace().grades()] == [True, False, True]
    assert save(book, MarkChange("a", OPEN, 1, expected=conflict.found))[1] == []
    assert totals()["a"] == 6


@pytest.mark.parametrize("amends", [True, False])
def test_a_step_on_the_way_to_a_mark_is_no_earlier_grade(book, amends):
    save(book, MarkChange("a", OPEN, 0))
    result, _ = save(book, MarkChange("a", OPEN, 0.5, expected=Mark(0, "person"), amends=amends))
    assert (totals()["a"], "Before: 0." in result.history) == (5.5, not amends)


def test_a_save_that_comes_twice_is_no_conflict(book):
    save(book, MarkChange("a", OPEN, 1))
    before = files()
    assert (save(book, MarkChange("a", OPEN, 1))[1], files()) == ([], before)


def test_a_line_that_was_reworded_meanwhile_takes_no_mark(book):
    seen = book.result("e20", "v1").wording.by_id[OPEN].fingerprint
    edit("rounds/e20/card.md", "Says why", "Shouts why")
    Workspace().score(wording="first", reason="Louder.")
    _, [conflict] = save(book, MarkChange("a", OPEN, 1, fingerprint=seen))
    assert ("reworded" in conflict.why, totals()["a"]) == (True, None)


def test_a_removed_mark_stays_in_the_earlier_grades(book):
    result, _ = save(book, MarkChange("a", OPEN, 1, "Implied."))
    result, _ = save(book, MarkChange("a", OPEN, None, expected=result.grades[0].person[OPEN]))
    assert (totals()["a"], "Before: 1. Implied." in result.history) == (None, True)


def test_a_mark_that_was_set_aside_is_confirmed_in_one_step(book):
    save(book, MarkChange("a", OPEN, 1, "Implied."))
    edit("rounds/e20/card.md", "Says why", "Tells why")
    [done] = Workspace().score(wording="first", reason="Reworded.")
    assert f"harness override e20 v1 {OPEN} 1 --sample a" in done.result.warnings()[0]
    confirming = MarkChange("a", OPEN, 1, "Implied.", confirms=done.result.aside[0])
    result, conflicts = marking.save_marks(book, "e20", "v1", [confirming])
    assert (conflicts, result.aside, result.warnings(), totals()["a"]) == ([], [], [], 6)


def test_a_mark_follows_its_line_to_another_id(book):
    save(book, MarkChange("a", OPEN, 1))
    edit("rounds/e20/card.md", "- (4) Names", "- (0.5) Is polite.\n- (3.5) Names")
    Workspace().score(wording="first", reason="One more line.")
    assert list(Workspace().grades()[0].person) == ["correctness-3"]


def test_verdicts_are_stored_with_their_judge_and_only_where_pending(book):
    lines = book.result("e20", "v1").wording.by_id
    mark = Mark(1, "judge", why="It does.", judge="big | model", probability=0.93)
    verdicts = [Verdict("a", lines[OPEN], mark), Verdict("c", lines["capital"], mark)]
    marking.store_verdicts(book, book.result("e20", "v1"), verdicts)
    a, _, c = Workspace().grades()
    assert (a.lines[OPEN], c.lines["capital"].by) == (mark, "check")


def test_binding_decides_what_is_pending_and_keeps_every_mark(book):
    save(book, MarkChange("c", OPEN, 1, "Generous."))
    bind()
    assert str(decide_bound(book, "e20")["v1"][0]).startswith("sample a: pending → 6")
    [result] = Workspace().results()
    assert (result.warnings(), result.rescores) == ([], 0)
    assert result.grades[2].lines[OPEN] == Mark(1, "person", why="Generous.")
    before = files()
    assert (decide_bound(book, "e20"), files()) == ({"v1": []}, before)


def test_binding_adopts_no_other_edit_to_the_card(book):
    bind()
    edit("rounds/e20/card.md", 'contains("Canberra")', 'contains("Darwin")')
    decide_bound(book, "e20")
    assert (totals()["a"], "Darwin" in sheet()) == (6, False)


def test_a_persons_marks_are_found_by_line_across_rounds(book):
    Workspace().import_file("three.jsonl", "e20", "v2")
    save(book, MarkChange("a", OPEN, 1))
    Workspace().override("e20", "v2", OPEN, 0, reason="No.", sample="c")
    Path("rounds/e20/card.md").write_text(CARD, encoding="utf-8")
    found = marking.person_marks(book, "e20", book.store.card("e20").wordings[0])
    assert [(grade.round, mark.points) for grade, mark in found["why"]] == [("v1", 1), ("v2", 0)]

"""Marks made on different samples on two machines merge in git."""

import shutil
import subprocess

import capital
import pytest
from paths import ROOT

from harness import Workspace


def git(*words):
    who = ["-c", "user.name=A", "-c", "user.email=a@example.org", "-c", "commit.gpgsign=false"]
    subprocess.run(["git", *who, *words], check=True, capture_output=True)


def merged(mark, samples):
    """Mark each of two samples on a branch of its own, and merge the two."""
    git("init", "-b", "start")
    git("add", ".")
    git("commit", "-m", "start")
    for branch, sample in zip("xy", samples, strict=True):
        git("checkout", "-b", branch, "start")
        mark(sample)
        git("commit", "-am", "mark")
    git("merge", "x")
    return Workspace()


@pytest.mark.parametrize("samples", ["ab", "bc"])
def test_marks_and_changes_of_mind_merge(tmp_path, monkeypatch, samples):
    capital.make(tmp_path, monkeypatch)

    def mark(sample):
        for points in (1, 3):
            Workspace().override("e20", "v1", "capital", points, reason="Hm.", sample=sample)

    [result] = merged(mark, samples).results()
    assert [result.grade(sample).lines["capital"].points for sample in samples] == [3, 3]
    assert [event.title[-1] for event in result.events] == list(samples)
    assert (result.notes, [grade.notes for grade in result.grades]) == ("", [""] * 3)


def test_confirmations_of_marks_that_were_set_aside_merge(tmp_path, monkeypatch):
    capital.make(tmp_path, monkeypatch)

    def mark(sample):
        Workspace().override("e20", "v1", "capital", 3, reason="Hm.", sample=sample)

    mark("a")
    mark("b")
    capital.edit("rounds/e20/card.md", "Names Canberra.", "Says Canberra.")
    assert len(Workspace().score(wording="first", reason="Reworded.")[0].result.aside) == 2
    [result] = merged(mark, "ab").results()
    assert (result.aside, [result.grade(s).lines["capital"].points for s in "ab"]) == ([], [3, 3])


def test_marks_on_a_released_worksheet_merge(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "tests/data/release-5480f85/workspace", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    before = Workspace().book.result("capital", "v3")
    line, samples = before.wording.lines[0], [grade.sample for grade in before.grades[:2]]

    def mark(sample):
        Workspace().override("capital", "v3", line.id, line.best, reason="Hm.", sample=sample)

    after = merged(mark, samples).book.result("capital", "v3")
    assert [grade.sample for grade in after.grades if grade.person] == samples
    assert after.notes == before.notes

"""A person's saves and a writer's death, at any step of any command."""

import os
import random
import re
from pathlib import Path

import capital
import pytest
from capital import lines_of
from mock_server import MockServer, says

from harness import Workspace

SHEET, RESULT = Path("rounds/e20/v1/grade.md"), Path("rounds/e20/v1/result.txt")
STEPS = 14


class Killed(BaseException):
    """Ends a command, as a signal would."""


class Meddler:
    """Acts once, just before one of the next few times that a file is opened or replaced."""

    def __init__(self, monkeypatch):
        self.countdown, self.action = 0, None
        self.replace, self.unlink = os.replace, os.unlink
        self.is_dead = False
        for owner, name in ((os, "replace"), (Path, "open"), (os, "fsync")):
            monkeypatch.setattr(owner, name, self._hooked(getattr(owner, name)))
        # A process that is killed does not get to remove its drafts.
        monkeypatch.setattr(os, "unlink", lambda *a, **k: self.is_dead or self.unlink(*a, **k))

    def _hooked(self, function):
        def hooked(*given, **named):
            self.countdown -= 1
            # No writer can see a save in the instant between its last look and its rename.
            is_too_late = function is self.replace and self.action != self.kill
            if self.action and self.countdown <= 0 and not is_too_late:
                action, self.action = self.action, None
                action()
            return function(*given, **named)

        return hooked

    def kill(self):
        self.is_dead = True
        raise Killed

    def save(self, path, text, by_rename):
        target = path.with_suffix(".swp") if by_rename else path
        target.write_bytes(text.encode())
        if by_rename:
            self.replace(target, path)


@pytest.mark.parametrize("seed", range(8))
def test_nothing_that_was_saved_is_lost(seed, tmp_path, monkeypatch):
    capital.make(tmp_path, monkeypatch)
    dice, meddler = random.Random(seed), Meddler(monkeypatch)
    notes, samples, marks = [], {"a", "b", "c"}, {}

    def type_a_note():
        notes.append(f"Note number {len(notes)}.")
        text = SHEET.read_text("utf-8").replace("## Notes\n", f"## Notes\n\n{notes[-1]}\n", 1)
        meddler.save(SHEET, text, by_rename=dice.random() < 0.5)

    def save_the_transcript_again():
        meddler.save(RESULT, RESULT.read_text("utf-8"), by_rename=True)

    def import_one(step):
        Path("more.jsonl").write_text(lines_of({f"n{step}": "Canberra."}))
        Workspace().import_file("more.jsonl", "e20", "v1")
        samples.add(f"n{step}")

    def override(step):
        sample, points = dice.choice("abc"), dice.choice([0, 1])
        marks.pop(sample, None)  # If the command is killed, either mark may stand.
        Workspace().override("e20", "v1", "why", points, reason=f"step {step}", sample=sample)
        marks[sample] = points

    def rescore(step):
        Workspace().score(reason=f"step {step}")

    for step in range(STEPS):
        meddler.countdown = dice.randint(1, 14)
        meddler.action = dice.choice([type_a_note, save_the_transcript_again, meddler.kill])
        try:
            dice.choice([import_one, override, rescore])(step)
        except Killed:
            assert meddler.is_dead
        meddler.action, meddler.is_dead = None, False

    Workspace().score()
    grades = {grade.sample: grade for grade in Workspace().grades()}
    assert samples <= grades.keys()
    assert {sample: grades[sample].person["why"].points for sample in marks} == marks
    assert sorted(re.findall(r"Note number \d+\.", SHEET.read_text("utf-8"))) == sorted(notes)
    assert sorted(path.name for path in SHEET.parent.iterdir()) == ["grade.md", "result.txt"]


@pytest.mark.parametrize("seed", range(3))
def test_a_run_keeps_every_sample_while_its_file_is_saved_by_rename(seed, tmp_path, monkeypatch):
    capital.make(tmp_path, monkeypatch)
    dice, path = random.Random(seed), Path("rounds/e20/v2/result.txt")

    def answer(_):
        if path.exists() and dice.random() < 0.5:
            Path("copy").write_bytes(path.read_bytes())
            Path("copy").replace(path)
        return says("Canberra.")

    with MockServer(answer) as server:
        Workspace(base_url=server.url, samples=12).run()
    assert len(Workspace().grades("v2")) == 12

"""What differs on Windows, with stand-ins for it."""

import ntpath
import os
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from mock_server import MockServer

from harness import Workspace
from harness.records import files


def refuse_renames(monkeypatch, times, meanwhile=lambda: None):
    real, refused = os.replace, []

    def replace(source, target):
        if len(refused) < times:
            refused.append(target)
            meanwhile()
            raise PermissionError(13, "Access is denied")
        real(source, target)

    monkeypatch.setattr(os, "replace", replace)
    monkeypatch.setattr(files.time, "sleep", lambda _: None)


def test_a_busy_file_is_written_once_it_is_free(tmp_path, monkeypatch):
    refuse_renames(monkeypatch, times=3)
    files.write_text(tmp_path / "grade.md", "new")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["new"]


def test_what_was_saved_while_the_file_was_busy_is_kept(tmp_path, monkeypatch):
    path = tmp_path / "grade.md"
    refuse_renames(monkeypatch, times=1, meanwhile=lambda: path.write_text("theirs"))
    files.update_text(path, lambda text: f"{text}, ours")
    assert path.read_text() == "theirs, ours"


def test_a_file_that_stays_busy_is_named_and_left_whole(tmp_path, monkeypatch):
    (tmp_path / "grade.md").write_text("old")
    refuse_renames(monkeypatch, times=100)
    with pytest.raises(files.CannotWrite, match=r"grade\.md"):
        files.write_text(tmp_path / "grade.md", "new")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_an_argument_reaches_the_model_as_typed(tmp_path, monkeypatch, command):
    monkeypatch.chdir(Workspace.create(tmp_path).root)
    windows = SimpleNamespace(**vars(os) | {"name": "nt", "path": ntpath})
    for name in sys.modules.keys() & {"typer.core", "typer._click.utils", "click.utils"}:
        monkeypatch.setattr(sys.modules[name], "os", windows)
    typed = "Put maths between $$ and $$, not %PATH%."
    with MockServer() as server:
        command("run", "e19", "--base-url", server.url, "--system", typed, "--no-report")
    assert server.requests[0]["messages"][0]["content"] == typed
    assert Path("rounds/e19/v1/result.txt").exists()

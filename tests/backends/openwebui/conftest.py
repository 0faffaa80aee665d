import json
import shutil

import pytest
from mock_openwebui import KEY, SCORING, ZONE, MockOpenWebUI
from paths import ROOT

from harness.backends import connection
from harness.backends.openwebui import saved_chat as openwebui_chat
from harness.records.transcripts.reader import read_transcript


@pytest.fixture
def server(monkeypatch):
    """Whatever a test does, it changes only its own chats and files, and leaves none of them."""
    monkeypatch.setattr(connection, "FIRST_WAIT", 0.001)
    monkeypatch.setattr(openwebui_chat, "READ_EVERY", 0)
    monkeypatch.setenv("HARNESS_API_KEY", KEY)
    with MockOpenWebUI() as server:
        yield server
    assert list(server.chats) == ["theirs"]
    assert not server.running
    assert not server.files
    for request in server.log:
        own = ("GET ", "POST /api/chat/completions", "POST /api/tasks/", "DELETE /api/v1/chats/")
        assert request.startswith(own) or " /api/v1/files/" in request


@pytest.fixture
def run(server, command, tmp_path):
    """`harness run`, whose outcome also has the `transcript` and its last `sample`."""
    (tmp_path / "rounds/e19").mkdir(parents=True)
    shutil.copy(ROOT / "rounds/e19/card.md", tmp_path / "rounds/e19")

    def run(*flags, card="", toml="", model="e19", url=server.url, **more):
        name = "c1" if card else "e19"
        if card:
            (tmp_path / "rounds/c1").mkdir(exist_ok=True)
            (tmp_path / "rounds/c1/card.md").write_text(f"# c1\n\n{card}\n\n{SCORING}")
        settings = {"backend": "openwebui", "base_url": url, "timezone": ZONE, "samples": 1}
        settings |= {"retries": 1, "model": model} | more
        lines = [f"{key} = {json.dumps(value)}\n" for key, value in settings.items() if value != ""]
        (tmp_path / "harness.toml").write_text("".join(lines) + toml)
        ended = command("run", name, "-C", tmp_path, "--no-report", *flags)
        ended.err = " ".join(ended.err.split())
        if (path := tmp_path / f"rounds/{name}/v1/result.txt").exists():
            ended.transcript = read_transcript(path)
            ended.sample = ended.transcript.samples[-1]
        return ended

    return run

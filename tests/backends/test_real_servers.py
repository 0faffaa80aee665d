"""e19 through the real servers that `.ci/servers` starts. No score is asserted."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from datetime import UTC, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import httpx
import pytest
from paths import ROOT

from harness.records.transcripts.reader import read_transcript

CARD = ROOT / "rounds/e19/card.md"
CLOCK = "get_current_timestamp"
SYSTEM = "Today is {{CURRENT_WEEKDAY}}, {{CURRENT_DATE}} ({{CURRENT_TIMEZONE}})."


def given(name):
    return os.environ.get(f"HARNESS_TEST_{name}") or pytest.skip(
        f"HARNESS_TEST_{name} is not set; `.ci/servers` starts the real servers and sets it"
    )


@pytest.fixture
def zone():
    """A zone where it is now another day than in UTC, which is the servers' zone."""
    now = datetime.now(UTC)
    return "Pacific/Pago_Pago" if (now.hour, now.minute) < (10, 30) else "Pacific/Kiritimati"


def day_line(moment, zone):
    return f"Today is {moment.astimezone(ZoneInfo(zone)):%A, %Y-%m-%d} ({zone})."


class Folder:
    """A workspace that holds e19, and the real command run in it."""

    def __init__(self, root):
        self.root = root
        self.key = ""
        (root / "rounds/e19").mkdir(parents=True)
        shutil.copy(CARD, root / "rounds/e19")
        (root / "harness.toml").write_text("[sampler]\nmax_tokens = 48\ntemperature = 0\n")

    def start(self, *words):
        plain = {key: value for key, value in os.environ.items() if not key.startswith("HARNESS_")}
        return subprocess.Popen(
            [sys.executable, "-m", "harness", *words],
            cwd=self.root,
            env=plain | {"HARNESS_API_KEY": self.key},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            # A shell has its background jobs ignore Ctrl-C, and their children inherit that.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )

    def harness(self, *words, status=0):
        with self.start(*words) as process:
            try:
                out, err = process.communicate(timeout=400)
            finally:
                process.kill()
        assert process.returncode == status, err
        return out, err

    def record(self, *flags, card="e19", samples=2):
        """The transcript of a new round, all of whose samples must have been graded."""
        _, self.said = self.harness("run", card, "--samples", str(samples), "--no-report", *flags)
        exported, _ = self.harness("export", "--format", "jsonl")
        grades = [json.loads(line) for line in exported.splitlines()]
        assert [grade["status"] for grade in grades] == ["graded"] * samples
        return read_transcript(self.root / f"rounds/{card}/v1/result.txt")

    def add_card(self, name, text):
        (self.root / "rounds" / name).mkdir()
        scoring = '## Scoring (1 point)\n\n### Tools (1)\n\n- (1) Calls. `call: called("%s")`\n'
        card = f"# {name}\n\n{text}\n\n{scoring % CLOCK}"
        (self.root / "rounds" / name / "card.md").write_text(card)


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path / "workspace")


@pytest.mark.parametrize(("name", "server"), [("LLAMACPP", "llama.cpp"), ("OLLAMA", "Ollama")])
def test_e19_through_a_model_server(folder, zone, name, server):
    flags = ("--base-url", given(name), "--model", "granite", "--timezone", zone)
    transcript = folder.record(*flags, "--system", SYSTEM)
    assert server in transcript.setup.server
    for sample in transcript.samples:
        assert sample.system == day_line(sample.asked_at, zone)
        assert CLOCK in sample.tools
        assert sample.completion_tokens > 0


def test_llama_cpp_calls_our_clock(folder, zone):
    transcript = folder.record("--base-url", given("LLAMACPP"), "--timezone", zone, samples=1)
    (sample,) = transcript.samples
    assert json.loads(sample.calls[0].result)["user_timezone"] == zone
    assert len(sample.steps) > 1


class WebUI:
    def __init__(self, client, log):
        self.client = client
        self.flags = ("--backend", "openwebui", "--base-url", str(client.base_url))
        self._log = log
        self._start = log.stat().st_size

    def api(self, method, path, body=None):
        return self.client.request(method, f"/api/v1/{path}", json=body).raise_for_status().json()

    def chats(self):
        return [self.api("GET", f"chats/{chat['id']}") for chat in self.api("GET", "chats/")]

    def sent(self):
        """What Open WebUI has sent to a model during this test."""
        return [
            json.loads(line) for line in self._log.read_bytes()[self._start :].split(b"\n")[:-1]
        ]


@pytest.fixture
def webui(folder):
    """Open WebUI with one chat of the user's, which must be the only one there afterwards."""
    address, folder.key = given("OPENWEBUI"), given("OPENWEBUI_KEY")
    headers = {"Authorization": f"Bearer {folder.key}"}
    with httpx.Client(base_url=address, headers=headers, trust_env=False, timeout=60) as client:
        webui = WebUI(client, Path(given("OPENWEBUI_LOG")))
        chat = {"title": "New Chat", "history": {"currentId": None, "messages": {}}}
        theirs = webui.api("POST", "chats/new", {"chat": chat})["id"]
        before = webui.chats()
        assert theirs in [chat["id"] for chat in before]
        yield webui
        after = webui.chats()
        webui.api("DELETE", f"chats/{theirs}")
    assert after == before


@pytest.mark.parametrize("row", ["on-llamacpp", "on-ollama"])
def test_e19_through_open_webui(folder, webui, zone, row):
    webui.api("POST", "auths/update/timezone", {"timezone": "Europe/Berlin"})
    transcript = folder.record(*webui.flags, "--model", row, "--timezone", zone)

    setup = transcript.setup
    assert setup.server == "Open WebUI " + webui.client.get("/api/version").json()["version"]
    assert (setup.system, setup.system_origin) == (SYSTEM, "rebuilt")
    firsts = [request for request in webui.sent() if len(request["messages"]) == 2]
    for request, sample in zip(firsts, transcript.samples, strict=True):
        assert request["messages"][0]["content"] == sample.system == day_line(sample.asked_at, zone)
        assert tuple(tool["function"]["name"] for tool in request["tools"]) == sample.tools
    assert "time zone is Europe/Berlin" in folder.said
    assert webui.api("GET", "users/user/status")["timezone"] == "Europe/Berlin"


def test_open_webui_runs_its_clock_and_replays_the_chat(folder, webui, zone):
    webui.api("POST", "auths/update/timezone", {"timezone": zone})
    folder.add_card("c1", f"## Prompt\n\nCall {CLOCK}.\n\n## Follow-up\n\nSay thanks.")
    flags = (*webui.flags, "--model", "undated", "--timezone", zone, "--system", "Be brief.")
    (sample,) = folder.record(*flags, card="c1", samples=1).samples

    result = sample.turns[0].calls[0].result
    assert json.loads(result)["user_timezone"] == zone
    contents = [message["content"] for message in webui.sent()[-1]["messages"]]
    assert contents[0] == sample.system == "You are helpful.\nBe brief."
    assert result in contents
    assert "Say thanks." in contents


def test_open_webui_at_a_chosen_time(folder, webui):
    flags = (*webui.flags, "--model", "on-llamacpp", "--timezone", "America/New_York")
    flags += ("--at", "2028-02-29T23:30")
    assert "--no-tools" in folder.harness("run", *flags, status=2)[1]
    folder.record(*flags, "--no-tools", samples=1)
    (request,) = webui.sent()
    assert request["messages"][0]["content"] == "Today is Tuesday, 2028-02-29 (America/New_York)."
    assert not request.get("tools")


def test_ctrl_c_leaves_no_chat_in_open_webui(folder, webui):
    flags = (*webui.flags, "--model", "on-llamacpp", "--timezone", "UTC", "--samples", "1000")
    with folder.start("run", *flags, "--concurrency", "2", "--no-report") as process:
        try:
            deadline = time.monotonic() + 120
            while len(webui.sent()) < 2:
                assert time.monotonic() < deadline, "the model was never asked"
                assert process.poll() is None, process.stderr.read()
                time.sleep(0.05)
            process.send_signal(signal.SIGINT)
            process.communicate(timeout=120)
        finally:
            process.kill()
    assert process.returncode != 0
    assert len(webui.chats()) == 1

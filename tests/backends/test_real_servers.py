"""e19 through the real servers that `.ci/servers` starts. No score is asserted."""

import json
import os
import re
import secrets
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import httpx
import pytest
from paths import ROOT
from PIL import Image

from harness.backends.openwebui.built_ins import OTHER_GROUPS
from harness.records.images import data_url
from harness.records.transcripts.reader import read_transcript

CARD = ROOT / "rounds/e19/card.md"
HANDBOOK = {"leave.txt": "New staff get 27 days of leave.", "pay.txt": "Pay comes on the 25th."}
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

    def add_model(self, name, base, meta, params=None):
        """A model row that every account may use."""
        everyone = {"principal_type": "user", "principal_id": "*", "permission": "read"}
        row = {"id": name, "name": name, "base_model_id": base, "meta": meta}
        self.api(
            "POST", "models/create", row | {"params": params or {}, "access_grants": [everyone]}
        )
        self.client.get("/api/models")  # This renews its list of models.

    @contextmanager
    def changed(self, path, changes, action=""):
        """The administrator's settings at `path`, changed for a while."""
        # A key may not set how accounts sign in, so those settings are left alone.
        before = {key: value for key, value in self.api("GET", path).items() if "MFA" not in key}
        self.api("POST", path + action, before | changes)
        try:
            yield
        finally:
            self.api("POST", path + action, before)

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


@pytest.fixture
def handbook(webui):
    """A knowledge base of two files. Open WebUI reads them whole, so it needs no embeddings."""
    settings = "retrieval/config/update"
    webui.api("POST", settings, {"BYPASS_EMBEDDING_AND_RETRIEVAL": True})
    base = webui.api("POST", "knowledge/create", {"name": "Handbook", "description": ""})
    for name, text in HANDBOOK.items():
        upload = webui.client.post(
            "/api/v1/files/?process_in_background=false",
            files={"file": (name, text.encode(), "text/plain")},
        )
        file_id = upload.raise_for_status().json()["id"]
        webui.api("POST", f"knowledge/{base['id']}/file/add", {"file_id": file_id})
    yield {"id": base["id"], "name": "Handbook", "type": "collection"}
    webui.api("DELETE", f"knowledge/{base['id']}/delete")
    webui.api("POST", settings, {"BYPASS_EMBEDDING_AND_RETRIEVAL": False})


@pytest.mark.parametrize("streams", [True, False])
def test_a_knowledge_base_in_open_webui(folder, webui, handbook, streams):
    # Under legacy function calling it always retrieves, and does not wait for the model to ask.
    params = {"function_calling": "legacy", "stream_response": streams}
    webui.add_model(f"librarian-{streams}", "granite", {"knowledge": [handbook]}, params)
    folder.add_card("c1", "## Prompt\n\nHow many days of leave do new staff get?")
    flags = (*webui.flags, "--model", f"librarian-{streams}", "--timezone", "UTC")
    (sample,) = folder.record(*flags, card="c1", samples=1).samples

    prompt = "\n".join(message["content"] for message in webui.sent()[-1]["messages"])
    sent = re.findall(r'<source id="(\d+)" name=[^>]*>([^<]*)</source>', prompt)
    assert sorted(text for _, text in sent) == sorted(HANDBOOK.values())
    assert sample.shows_sources == streams
    if streams:
        assert [(str(source.number), source.text) for source in sample.sources] == sent
        assert {source.name: source.text for source in sample.sources} == HANDBOOK
    else:
        assert not sample.sources


def add_handbook(folder):
    """A card with a document that is too long for Open WebUI to retrieve all of it."""
    card = "## Prompt\n\nHow many days of leave do new staff get?\n\n## Attachments\n\n- staff.txt"
    folder.add_card("c1", card)
    filler = [f"Room {number} has a window. " * 40 for number in range(12)]
    paragraphs = [*filler[:6], f"{HANDBOOK['leave.txt']} " * 25, *filler[6:]]
    (folder.root / "rounds/c1/staff.txt").write_text("\n\n".join(paragraphs))


def test_an_attached_file_goes_through_open_webuis_retrieval(folder, webui):
    add_handbook(folder)
    files = webui.api("GET", "files/")
    flags = (*webui.flags, "--model", "undated", "--timezone", "UTC", "--no-tools")
    with webui.changed("tasks/config", {"ENABLE_RETRIEVAL_QUERY_GENERATION": False}, "/update"):
        (sample,) = folder.record(*flags, card="c1", samples=1).samples

    prompt = "\n".join(message["content"] for message in webui.sent()[-1]["messages"])
    sent = re.findall(r'<source id="1" name="staff.txt"[^>]*>([^<]*)</source>', prompt)
    assert [source.text for source in sample.sources] == sent
    assert 0 < len(sent) < 12
    assert HANDBOOK["leave.txt"] in sent[0]
    assert webui.api("GET", "files/") == files


def test_an_attached_image_reaches_the_model_through_open_webui(folder, webui):
    folder.add_card("c1", "## Prompt\n\nWhat colour is ![this](dot.png)?")
    Image.new("RGB", (8, 8), "red").save(image := folder.root / "rounds/c1/dot.png")
    files = webui.api("GET", "files/")
    with (folder.root / "harness.toml").open("r+") as settings:
        settings.write("retries = 0\n" + (folder.root / "harness.toml").read_text())
    flags = (*webui.flags, "--model", "undated", "--timezone", "UTC", "--samples", "1")
    with folder.start("run", "c1", *flags, "--no-report") as process:
        process.communicate(timeout=120)  # This model cannot see, so its server refuses.

    part = webui.sent()[-1]["messages"][-1]["content"][-1]
    assert part["image_url"]["url"] == data_url(image.read_bytes())
    assert webui.api("GET", "files/") == files


def test_open_webui_at_a_chosen_time(folder, webui):
    flags = (*webui.flags, "--model", "on-llamacpp", "--timezone", "America/New_York")
    flags += ("--at", "2028-02-29T23:30")
    assert "--no-tools" in folder.harness("run", *flags, status=2)[1]
    folder.record(*flags, "--no-tools", samples=1)
    (request,) = webui.sent()
    assert request["messages"][0]["content"] == "Today is Tuesday, 2028-02-29 (America/New_York)."
    assert not request.get("tools")


def test_ctrl_c_leaves_no_chat_and_no_file_in_open_webui(folder, webui):
    add_handbook(folder)
    files = webui.api("GET", "files/")
    flags = (*webui.flags, "--model", "on-llamacpp", "--timezone", "UTC", "--samples", "1000")
    with folder.start("run", "c1", *flags, "--concurrency", "2", "--no-report") as process:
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
    assert webui.api("GET", "files/") == files


@pytest.fixture
def member(folder, webui):
    """A new account that is no administrator's, as a client. The workspace uses its token."""
    name = secrets.token_hex(4)
    form = {"name": name, "email": f"{name}@example.test", "password": secrets.token_hex(16)}
    folder.key = webui.api("POST", "auths/add", form | {"role": "user"})["token"]
    headers = {"Authorization": f"Bearer {folder.key}"}
    address = webui.client.base_url
    with httpx.Client(base_url=address, headers=headers, trust_env=False, timeout=60) as client:
        yield WebUI(client, Path(given("OPENWEBUI_LOG")))


def test_open_webui_refuses_a_personal_account(folder, webui, member):
    webui.add_model("granite", None, {})
    settings = f'backend = "openwebui"\nbase_url = "{webui.client.base_url}"\nmodel = "granite"\n'
    (folder.root / "harness.toml").write_text(settings)

    def check():
        with folder.start("check") as process:
            return " ".join("".join(process.communicate(timeout=120)).split())

    accepted = "has granite"
    note = {"title": "Diary", "data": {"content": {"md": "Dear diary"}}}
    everyone = {"principal_type": "user", "principal_id": "*", "permission": "read"}
    shared = webui.api("POST", "notes/create", note | {"access_grants": [everyone]})["id"]
    assert len(member.api("GET", "notes/")) == 1
    assert accepted in check()
    webui.api("DELETE", f"notes/{shared}/delete")

    place = {"folder_id": member.api("POST", "folders/", {"name": "Work"})["id"]}
    for action, body in [("pin", None), ("archive", None), ("folder", place)]:
        chat = member.api("POST", "chats/new", {"chat": {"title": "Plans"}})["id"]
        member.api("POST", f"chats/{chat}/{action}", body)
        assert member.chats() == []
        assert "holds chats of its own" in check(), action
        member.api("DELETE", f"chats/{chat}")

    member.api("POST", "notes/create", note)
    member.client.post("/api/v1/memories/add", json={"content": "Lives in Oslo"})
    assert "holds notes and memories of its own" in folder.harness("run", status=2)[1]
    assert webui.sent() == []
    with webui.changed("auths/admin/config", {"ENABLE_NOTES": False, "ENABLE_MEMORIES": False}):
        assert accepted in check()
    features = webui.api("GET", "users/default/permissions")["features"]
    denied = {"features": features | {"notes": False, "memories": False}}
    with webui.changed("users/default/permissions", denied):
        assert accepted in check()

    folder.key = given("OPENWEBUI_KEY")
    paths = "/api/models,/api/tasks,/api/v1/chats,/api/v1/auths,/api/v1/users"
    limits = {"ENABLE_API_KEYS_ENDPOINT_RESTRICTIONS": True, "API_KEYS_ALLOWED_ENDPOINTS": paths}
    with webui.changed("auths/admin/config", limits):
        assert "cannot tell whether this Open WebUI account holds notes" in check()


def test_open_webui_names_a_sample_that_wrote_a_note(folder, webui):
    only_notes = dict.fromkeys([*OTHER_GROUPS, "time"], False) | {"notes": True}
    webui.add_model("writer", "granite", {"builtinTools": only_notes})
    folder.add_card("c1", '## Prompt\n\nCall write_note with the title "Milk" and content "Buy".')
    flags = (*webui.flags, "--model", "writer", "--timezone", "UTC")
    (sample,) = folder.record(*flags, card="c1", samples=1).samples

    assert "it wrote to the account's notes" in sample.flags
    assert f"Sample {sample.id} wrote to the account's notes" in folder.harness("score")[0]
    assert "holds notes of its own" in folder.harness("run", "c1", *flags, status=2)[1]
    for note in webui.api("GET", "notes/"):
        webui.api("DELETE", f"notes/{note['id']}/delete")


def test_a_killed_runs_chat_in_open_webui_is_not_a_persons(folder, webui, member):
    only_chats = dict.fromkeys([*OTHER_GROUPS, "time"], False) | {"chats": True}
    webui.add_model("granite:latest", None, {"builtinTools": only_chats})
    flags = (*webui.flags, "--model", "granite:latest", "--timezone", "UTC", "--no-report")
    with folder.start("run", *flags, "--samples", "1") as process:
        try:
            while not webui.sent():
                assert process.poll() is None, process.stderr.read()
                time.sleep(0.01)
        finally:
            process.kill()
    (left,) = (chat["id"] for chat in member.chats())
    while member.client.get(f"/api/tasks/chat/{left}").json()["task_ids"]:
        time.sleep(0.2)

    folder.harness("run", *flags, "--samples", "1")
    assert [chat["id"] for chat in member.chats()] == [left]

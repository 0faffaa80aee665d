"""A key goes only to the server that it was set for."""

from pathlib import Path

import pytest
from mock_server import MockServer, Response, says
from rounds_for_reports import CARD, RIGHT, UNBOUND

from harness import InputError, ServerError, Workspace
from harness.backends.keys import key_for, server_variable
from harness.records.settings import Settings
from harness.records.trials import settings_for

KEY = "key-of-the-new-server"


@pytest.fixture
def old():
    with MockServer(says(RIGHT)) as server:
        yield server


@pytest.fixture
def new(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HARNESS_API_KEY", KEY)
    Path("rounds/capital").mkdir(parents=True)
    Path("rounds/capital/card.md").write_text(CARD)
    Path("harness.toml").write_text('timezone = "UTC"\nsamples = 1\n')
    with MockServer(says(RIGHT), key=KEY) as server:
        yield server


def keys_seen(server):
    """What the server has been sent since the last look."""
    seen = {headers.get("Authorization") for _, _, headers in server.seen}
    server.seen.clear()
    return {key and key.removeprefix("Bearer ") for key in seen}


def test_settle_sends_each_server_only_its_own_key(old, new, command, monkeypatch):
    Workspace(base_url=old.url).run()
    Workspace(base_url=new.root).run()
    old.seen.clear()
    monkeypatch.setenv("HARNESS_BASE_URL", new.root)
    settle = "settle", "v1", "v2", "--budget", "4", "--no-report"
    assert server_variable(old.url) in command(*settle).err
    assert (keys_seen(old), keys_seen(new)) == ({None}, {KEY})
    monkeypatch.setenv(server_variable(old.url), "its-own")
    command(*settle)
    assert (keys_seen(old), keys_seen(new)) == ({"its-own"}, {KEY})


def test_a_stored_address_gets_no_key_until_it_is_named(new):
    Workspace(base_url=new.url).run()
    new.seen.clear()
    with pytest.raises(ServerError, match=f"set {server_variable(new.url)} to"):
        Workspace().run(round="v1", samples=2)
    assert keys_seen(new) == {None}
    assert len(Workspace().run(round="v1", samples=2, base_url=new.url).results[0].grades) == 2


def test_a_varied_address_gets_no_key_then_or_when_resumed(old, new, monkeypatch):
    workspace = Workspace(base_url=new.url)
    workspace.run(vary={"base_url": [old.url, new.url]})
    assert (keys_seen(old), keys_seen(new)) == ({None}, {KEY})
    monkeypatch.setenv("HARNESS_BASE_URL", new.url)
    Workspace().run(round="v1", samples=2)
    assert (keys_seen(old), keys_seen(new)) == ({None}, set())


def test_the_judge_does_not_follow_a_resumed_variant_to_its_server(old, new, monkeypatch):
    Path("rounds/capital/card.md").write_text(UNBOUND)
    monkeypatch.setenv("HARNESS_BASE_URL", new.url)
    Workspace().run(vary={"base_url": [old.url, new.url]})
    monkeypatch.setenv("HARNESS_JUDGE_API_KEY", KEY)
    new.seen.clear()
    Workspace().run(round="v1", samples=2, judge_model="mock")
    assert (keys_seen(old), keys_seen(new)) == ({None}, {KEY})


def test_a_stored_variant_sets_only_what_can_be_varied():
    stored = {"model": "a", "judge_base_url": "http://theirs", "_named_url": "http://theirs"}
    assert settings_for(stored, Settings()) == Settings(model="a")


@pytest.mark.parametrize("name", ["run", "check"])
def test_the_flag_names_the_server_in_place_of_the_file(old, new, command, name):
    Path("harness.toml").write_text(f'timezone = "UTC"\nbase_url = "{old.url}"\n')
    quick = ["--no-report"] if name == "run" else []
    assert command(name, "--base-url", new.url, *quick).code == 0
    assert (keys_seen(old), keys_seen(new)) == (set(), {KEY})


def test_a_redirect_does_not_carry_the_key_away(old, new):
    new.routes["/v1/models"] = Response([], 307, {"Location": f"{old.url}/models"})
    with pytest.raises(ServerError, match="redirects"):
        Workspace(base_url=new.url).run()
    assert old.seen == []


@pytest.mark.parametrize(
    ("address", "is_same"),
    [
        ("https://API.example.com:443/v1", True),
        ("https://api.example.com/api/v1?api-version=1", True),
        ("http://api.example.com/v1", False),
        ("https://api.example.com:8443/v1", False),
        ("https://api-example.com/v1", False),
        ("https://api_example.com/v1", False),
        ("https://api.example/com", False),
        ("https://api.example.com/another-customer/v1", False),
        ("https://api.example.com@other.example/v1", False),
    ],
)
@pytest.mark.parametrize("variable", ["HARNESS_API_KEY", "HARNESS_API_KEY_HTTPS_API_EXAMPLE_COM"])
@pytest.mark.parametrize("judge", [False, True])
def test_which_addresses_are_one_server(monkeypatch, address, is_same, variable, judge):
    monkeypatch.setenv(variable, KEY)
    key, _ = key_for(address, Settings(base_url="https://api.example.com"), judge)
    assert key == (KEY if is_same else "")


def test_a_key_that_was_copied_badly_is_refused_and_not_shown(new, monkeypatch):
    monkeypatch.setenv("HARNESS_API_KEY", "sk-secret…")
    with pytest.raises(InputError, match="copy the key again") as refusal:
        Workspace(base_url=new.url).run()
    assert "sk-secret" not in str(refusal.value)

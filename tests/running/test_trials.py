"""Trying several set-ups in one run, and topping a stored round up."""

import socket
from pathlib import Path

import pytest
from mock_server import MockServer, error, says

from harness import HarnessError, InputError, Workspace
from harness.running.extra_samples import reopen
from harness.running.setups import SetupChanged

CARD = """# capital

## Prompt

What is the capital of Australia?

## Scoring (1 point)

- (1) Names it. `capital: contains("Canberra")`
"""


@pytest.fixture
def server(tmp_path, monkeypatch):
    def reply(body):
        if body["model"] not in server.loaded:
            return error(404, f"model {body['model']!r} not found")
        return says("Canberra.", model=body["model"])

    with MockServer(reply) as server:
        server.loaded = {"a", "b", "c"}
        (tmp_path / "rounds/capital").mkdir(parents=True)
        (tmp_path / "rounds/capital/card.md").write_text(CARD)
        settings = f'base_url = "{server.url}"\nmodel = "c"\ntimezone = "UTC"\nsamples = 2\n'
        (tmp_path / "harness.toml").write_text(settings + "[sampler]\ntemperature = 0.3\n")
        monkeypatch.chdir(tmp_path)
        yield server


def setups():
    return {result.round: result.setup for result in Workspace().results()}


def test_rounds_follow_the_order_given_and_each_model_is_asked_in_one_go(server, command):
    values = ["temperature=0", "temperature=1", "model=a", "model=b"]
    flags = [word for value in values for word in ("--vary", value)]
    assert command("run", *flags, "--no-report").code == 0
    stored = [(s.sampler["temperature"], s.model, s.trial) for s in setups().values()]
    assert stored == [(0, "a", "v1"), (0, "b", "v1"), (1, "a", "v1"), (1, "b", "v1")]
    assert "".join(body["model"] for body in server.requests) == "aaaabbbb"


def test_a_system_prompt_comes_from_a_file(server):
    Path("brief.txt").write_bytes(b"\xef\xbb\xbfBe brief.\r\n")
    done = Workspace().run(vary={"system": ["", "@brief.txt"]})
    assert done.rounds == ("v1", "v2")
    assert setups()["v2"].varied == {"system": "Be brief.", "system_file": "brief.txt"}
    assert server.requests[-1]["messages"][0] == {"role": "system", "content": "Be brief."}


def test_a_variant_resumes_under_its_own_values_not_the_files(server):
    Workspace().run(vary={"model": ["a", "b"], "temperature": [1]})
    Workspace().run(round="v2", samples=3)
    assert (server.requests[-1]["model"], server.requests[-1]["temperature"]) == ("b", 1)
    assert setups()["v2"].trial == "v1"
    with pytest.raises(InputError, match="model was 'b'"):
        Workspace(model="a").run(round="v2")


def test_a_refused_variant_holds_up_no_other_and_keeps_its_name(server, command):
    flags = "run", "--vary", "model=a", "--vary", "model=late", "--vary", "model=b", "--no-report"
    done = command(*flags)
    assert (done.code, list(setups())) == (2, ["v1", "v3"])
    assert "--round v1" in done.err
    server.loaded.add("late")
    asked = len(server.requests)
    assert command(*flags, "--round", "v1").code == 0
    assert [body["model"] for body in server.requests[asked:]] == ["late", "late"]


def test_a_variant_that_never_started_is_kept_free_and_resumes_alone(server):
    Workspace(system="Be brief.").run(vary={"model": ["a", "late"]}, note="Two models")
    assert Workspace().run().round == "v3"
    server.loaded.add("late")
    Workspace().run(round="v2")
    setup = setups()["v2"]
    assert (setup.model, setup.system, setup.note) == ("late", "Be brief.", "Two models")
    assert (setup.trial, setup.varied) == ("v1", {"model": "late"})


def test_a_trial_with_no_server_at_all_is_an_error(server):
    with socket.socket() as one, socket.socket() as other:
        one.bind(("127.0.0.1", 0))
        other.bind(("127.0.0.1", 0))
        dead = [f"http://127.0.0.1:{each.getsockname()[1]}/v1" for each in (one, other)]
        with pytest.raises(HarnessError, match=dead[0]):
            Workspace(retries=0).run(vary={"base_url": dead})
    assert setups() == {}


@pytest.mark.parametrize(
    ("flags", "fix"),
    [
        (["--vary", "model"], "like --vary model=qwen3"),
        (["--vary", "model=a"], "two set-ups or more"),
        (["--vary", "seed=1", "--vary", "seed=2"], "choose among model"),
        (["--vary", "model=a", "--vary", "model=a"], "twice"),
        (["--vary", "temperature=0,1"], "is no temperature"),
        (["--vary", "system=a", "--vary", "system=@none.txt"], "none.txt"),
        (["--model", "a", "--vary", "model=b", "--vary", "model=c"], "both set and varied"),
        (["--model", "a", "--model", "b"], "--vary model=A"),
        (["--system", "a", "--system", "b"], "--vary system=A"),
    ],
)
def test_bad_flags_are_refused_before_anything_is_asked(server, command, flags, fix):
    done = command("run", *flags)
    assert (done.code, server.requests) == (2, [])
    assert fix in done.err


def test_another_repeated_flag_says_which_value_counts(server, command):
    done = command("run", "--samples", "3", "--samples", "1", "--no-report")
    assert (done.code, len(server.requests)) == (0, 1)
    assert "the last is used" in done.err


def test_a_trial_does_not_take_over_other_rounds(server):
    Workspace().run()
    with pytest.raises(InputError, match="v1 exists already"):
        Workspace().run(round="v1", vary={"model": ["a", "b"]})
    Workspace().run(vary={"model": ["a", "b"]})
    with pytest.raises(InputError, match="other set-ups"):
        Workspace().run(round="v2", vary={"model": ["a", "c"]})


def reopened(workspace, round):
    return reopen(workspace.book.store, round, workspace.cards(), workspace.settings, (), print)


def test_a_round_is_topped_up_under_its_stored_setup(server):
    Workspace(model="a", system="Be brief.", sampler={"seed": 7}).run()
    with reopened(Workspace(), "v1") as round:
        round.ask([("capital", ""), ("capital", "")], {"step": 1}, lambda *_: None)
    last = server.requests[-1]
    assert (last["model"], last["seed"], "temperature" in last) == ("a", 10, False)
    assert last["messages"][0]["content"] == "Be brief."
    (result,) = Workspace().results()
    assert [sample.chosen for sample in result.transcript.samples[1:3]] == [None, {"step": 1}]
    assert (len(result.grades), result.setup.samples) == (4, 2)


def test_topping_up_retries_a_failed_sample_first(server):
    with MockServer(error(400), says("Canberra.")) as flaky:
        Workspace(base_url=flaky.url, model="mock").run()
        with reopened(Workspace(), "v1") as round:
            (sample,) = round.ask([("capital", "")], {}, lambda *_: None)
    assert sample.replaces
    assert [grade.total for grade in Workspace().grades()] == [1, 1]


def test_a_changed_card_is_barred_and_an_imported_round_refused(server):
    Workspace().run()
    Path("rounds/capital/card.md").write_text(CARD.replace("What is", "Name"))
    with reopened(Workspace(), "v1") as round:
        assert (round.cards, list(round.barred)) == ({}, ["capital"])
    Path("rounds/capital/v2").mkdir()
    Path("rounds/capital/v2/result.txt").write_text("=== USER\nName it.\n=== ASSISTANT\nPerth.\n")
    with pytest.raises(SetupChanged, match="elsewhere"), reopened(Workspace(), "v2"):
        pass


def test_a_judge_that_is_given_to_one_run_is_used(server):
    Path("rounds/capital/card.md").write_text(CARD.partition(" `")[0])
    Workspace().run(samples=1, judge_model="b")
    assert [body["model"] for body in server.requests[:2]] == ["c", "b"]


def test_a_varied_prompt_goes_by_its_files_name(server, tmp_path):
    (tmp_path / "terse.md").write_text("Be terse.")
    done = Workspace(model="a").run(vary={"system": ["Be kind.", f"@{tmp_path}/terse.md", ""]})
    names = Workspace().compare(*done.rounds).names
    assert list(names.values()) == ["system prompt 1", "terse.md", "no system prompt"]

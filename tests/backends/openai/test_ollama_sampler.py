"""Ollama's /v1 samples at 1 unless it is told otherwise, so a run tells it the model's values."""

import shutil

import pytest
from bench import Bench
from mock_server import MockServer, document

from harness import InputError, Workspace


def ollama(parameters):
    shown = {"capabilities": ["completion", "tools"], "parameters": parameters}
    return {"/api/version": document({"version": "0.30.11"}), "/api/show": document(shown)}


def sent(bench):
    request = bench.server.requests[0]
    return {name: request[name] for name in ("temperature", "top_p") if name in request}


@pytest.mark.parametrize(
    ("parameters", "sampler", "expected"),
    [
        ('stop       "top_p 0.1"\ntop_p      0.95\ntemperature      0.6', {}, (0.6, 0.95)),
        ("temperature      0\ntop_k      20", {}, (0, 0.9)),
        ("temperature      1e-05", {}, (0.00001, 0.9)),
        (None, {}, (0.8, 0.9)),
        ("temperature      0.6\ntop_p      0.95", {"temperature": 0}, (0, 0.95)),
    ],
)
def test_the_models_values_are_sent_and_recorded(tmp_path, parameters, sampler, expected):
    bench = Bench(tmp_path)
    bench.one(routes=ollama(parameters), sampler=sampler)
    temperature, top_p = expected
    assert sent(bench) == bench.setup().sampler == {"temperature": temperature, "top_p": top_p}


def test_other_servers_are_sent_none(tmp_path):
    bench = Bench(tmp_path)
    bench.one()
    assert sent(bench) == bench.setup().sampler == {}


@pytest.mark.parametrize("first", [{"temperature": 0.2, "top_p": 0.9}, {}])
def test_a_resumed_round_asks_as_it_did(tmp_path, monkeypatch, first):
    bench = Bench(tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr("harness.backends.openai.server_info._ollama_sampler", lambda _: first)
        bench.one(routes=ollama(""))
    with MockServer(routes=ollama("temperature      0.5")) as bench.server:
        assert bench.run(bench.server, round="v1", samples=2).recorded == 1
    assert sent(bench) == bench.setup().sampler == first


def test_a_variant_that_has_not_started_does_not_take_another_models_values(tmp_path):
    with MockServer(routes=ollama("")) as server:
        workspace = Workspace(Workspace.create(tmp_path).root, base_url=server.url, samples=1)
        workspace.run("e19", vary={"model": ["a", "b"]})
        shutil.rmtree(tmp_path / "rounds/e19/v2")
        with pytest.raises(InputError, match="repeat the --vary command"):
            workspace.run(round="v2")

"""Recording rounds against a scripted server."""

import asyncio
import itertools
import json
import re
import types
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Literal

import pytest
from bench import NEW_YORK, SCORING, Bench
from captures import captured
from mock_server import (
    CLOCK,
    MockServer,
    Response,
    calls,
    chunk,
    cut,
    document,
    error,
    page,
    says,
    stream,
)

from harness.backends import connection, tools
from harness.backends.base import MAX_STEPS
from harness.backends.embedded import server as embedded
from harness.backends.tools import tool
from harness.errors import InputError, ServerRefusal
from harness.records.settings import Settings
from harness.records.times import zone
from harness.running.clock_times import moments, traps
from harness.running.dry_run import check_run
from harness.running.preflight import Request

WEATHER = '## Tools\n\n### weather(city)\n\nThe weather now.\n\n```\n{"sky": "grey"}\n```\n'
KEY = "sk-test-0123456789"


@pytest.fixture
def bench(tmp_path, monkeypatch):
    monkeypatch.setattr(connection, "FIRST_WAIT", 0.001)
    return Bench(tmp_path)


@pytest.fixture
def server():
    with MockServer() as started:
        yield started


# A conversation


def test_the_defaults_and_the_parts_of_a_sample(bench, server, monkeypatch):
    monkeypatch.setattr("tzlocal.get_localzone_name", lambda: "Asia/Tokyo")
    steps = []
    outcome = bench.run(
        server, samples=None, timezone=None, note="first", progress=lambda *n: steps.append(n)
    )
    assert (outcome.round, outcome.recorded, outcome.failed, outcome.skipped) == ("v1", 5, 0, ())
    assert steps == [(n, 5) for n in range(6)]
    assert bench.heard("this machine's is used: Asia/Tokyo")
    setup, samples = bench.setup(), bench.samples()
    assert (setup.backend, setup.model, setup.tools) == ("openai", "mock", (CLOCK,))
    assert (setup.timezone, setup.system, setup.note) == ("Asia/Tokyo", "", "first")
    assert len(server.requests) == 10 and len({sample.id for sample in samples}) == 5
    assert server.connections == 2  # one to look at the server, and one for the worker
    sample = samples[0]
    assert sample.answer.startswith("According to the clock") and sample.flags == ()
    assert (sample.prompt_tokens, sample.completion_tokens, sample.model) == (40, 8, "mock")


def test_at_sets_the_clock_the_variables_and_the_question(bench):
    system = "{{CURRENT_WEEKDAY}}, {{CURRENT_DATE}} {{CURRENT_TIME}} {{CURRENT_TIMEZONE}} {{NOPE}}"
    sample = bench.one(at=["2026-09-11T23:30"], system=system)
    assert sample.system == "Friday, 2026-09-11 23:30:00 America/New_York {{NOPE}}"
    assert bench.server.requests[0]["messages"][0] == {"role": "system", "content": sample.system}
    assert bench.setup().system == system and bench.heard("{{NOPE}} will reach the model")
    assert sample.asked_at == datetime(2026, 9, 12, 3, 30, tzinfo=UTC)
    assert abs((datetime.now(UTC) - sample.recorded_at).total_seconds()) < 600
    assert sample.calls[0].result == (
        '{"current_timestamp":1789183800,"current_iso":"2026-09-12T03:30:00+00:00",'
        '"user_local_iso":"2026-09-11T23:30:00-04:00","user_timezone":"America/New_York"}'
    )


def test_no_tools(bench):
    assert bench.one(tools=()).tools == ()
    assert "tools" not in bench.server.requests[0]


def test_the_history_goes_back_as_servers_want_it(bench):
    signed = {"function": {"name": CLOCK}, "extra_content": {"signature": "x"}}
    sample = bench.one(stream({"reasoning": "Hm."}, {"tool_calls": [signed]}), says("Friday."))
    _, reply, result = bench.server.requests[1]["messages"]
    [call] = reply["tool_calls"]
    assert (call["function"]["arguments"], call["extra_content"]) == ("{}", {"signature": "x"})
    assert (reply["reasoning"], result["tool_call_id"]) == ("Hm.", call["id"])
    assert (sample.thinking, sample.answer) == ("Hm.", "Friday.")


def test_inline_thinking_is_kept_apart(bench):
    sample = bench.one(says("<think>In 2024?</think>Friday."))
    assert (sample.thinking, sample.answer) == ("In 2024?", "Friday.")


def test_a_cards_own_prompt_turns_and_tools_replace_the_suites(bench):
    bench.add("day", f"## System\n\nOn {{{{CURRENT_DATE}}}}.\n\n## Follow-up\n\nSure?\n\n{WEATHER}")
    replies = calls("weather", '{"city": "Oslo"}'), says("Grey."), says("Yes.")
    sample = bench.one(*replies, system="The suite's.", at=["2027-01-02T03:04"])
    assert (sample.system, sample.tools) == ("On 2027-01-02.", ("weather",))
    assert [turn.answer for turn in sample.turns] == ["Grey.", "Yes."]
    assert sample.calls[0].result == '{"sky": "grey"}'
    last = bench.server.requests[-1]
    roles = [message["role"] for message in last["messages"]]
    assert roles == ["system", "user", "assistant", "tool", "assistant", "user"]
    assert [offered["function"]["name"] for offered in last["tools"]] == ["weather"]


@pytest.mark.parametrize(
    ("name", "arguments", "told"),
    [("nope", "{}", "no tool named nope"), (CLOCK, "{x", "not a JSON"), (CLOCK, "[" * 9999, "not")],
    ids=["unknown tool", "bad arguments", "deep arguments"],
)
def test_a_bad_call_is_the_models_to_cope_with(bench, name, arguments, told):
    sample = bench.one(calls(name, arguments), says("Sorry."))
    assert sample.calls[0].arguments == arguments and told in sample.calls[0].result
    sent = bench.server.requests[1]["messages"][1]["tool_calls"][0]
    assert (sent["function"]["arguments"], sample.error) == ("{}", None)


@pytest.mark.parametrize(
    ("reply", "flag", "requests"),
    [
        (says(""), "the answer is empty", 1),
        (says("It is", finish="length"), "cut at the token limit", 1),
        (calls(arguments='{"zo', finish="length"), "cut at the token limit", 1),
        (says("It is is is", finish="repetition"), "repeating itself", 1),
        (calls(), f"stopped after {MAX_STEPS} rounds", MAX_STEPS),
        (Response(itertools.repeat(chunk({"reasoning": "again " * 9999}))), "reply's size", 1),
        (captured("ollama.swallowed-output"), "the server may have hidden them", 1),
        (captured("transformers.tool-stream"), "the server may be at fault", 1),
    ],
)
def test_the_models_fault_is_flagged_and_never_asked_again(bench, server, reply, flag, requests):
    sample = bench.one(reply)
    assert sample.error is None and any(flag in text for text in sample.flags)
    assert bench.heard(flag)
    assert bench.run(server, round="v1").recorded == 0
    assert len(bench.server.requests) == requests


def test_a_loop_ends_a_conversation_of_several_turns(bench, server):
    bench.add("day", "## Follow-up\n\nSure?\n")
    sample = bench.one(calls())
    assert [len(turn.steps) for turn in sample.turns] == [MAX_STEPS, 0]
    assert sample.calls[-1].result is None and sample.error is None
    assert bench.run(server, round="v1", samples=2).recorded == 1


def test_a_full_context_is_the_models_doing_only_after_a_loop(bench):
    full = captured("llamacpp.overflow-stream")
    assert "context size" in bench.one(calls(), full).error
    sample = bench.one(calls(), calls(), calls(), full)
    assert sample.error is None and "until the context was full" in sample.flags[0]


def test_a_failed_sample_shows_what_the_model_was_given(bench):
    bench.add("day", WEATHER)
    sample = bench.one(error(400), system="{{CURRENT_DATE}}", at=["2027-01-02T03:04"])
    assert (sample.system, sample.tools, sample.steps) == ("2027-01-02", ("weather",), ())


def test_a_fault_repeats_the_request_and_not_the_conversation(bench):
    sample = bench.one(calls(), error(503), cut(says("TORN text")), says("Friday."))
    assert (sample.answer, len(sample.calls), sample.error) == ("Friday.", 1, None)
    assert [len(body["messages"]) for body in bench.server.requests] == [1, 3, 3, 3]


def test_each_sample_has_its_own_seed(bench, server):
    bench.run(server, samples=2, tools=(), sampler={"seed": 7})
    bench.run(server, samples=3, round="v1")
    assert [body["seed"] for body in server.requests] == [7, 8, 9]
    assert bench.setup().sampler == {"seed": 7} and bench.heard("its own seed")


def test_temperature_zero_is_remarked_on(bench, server):
    bench.run(server, samples=2, sampler={"temperature": 0})
    assert bench.heard("near copies")


def test_a_run_works_inside_a_running_event_loop(bench, server):
    async def cell():
        return bench.run(server, samples=4, concurrency=3)

    assert asyncio.run(cell()).recorded == 4


# Cards


def test_a_card_that_cannot_be_read_is_skipped(bench, server):
    (bench.root / "rounds" / "bad").mkdir()
    (bench.root / "rounds" / "bad" / "card.md").write_text("# Nothing here")
    outcome = bench.run(server)
    assert (outcome.recorded, outcome.skipped) == (1, ("bad",))
    assert bench.heard("Skipping bad: ")
    assert bench.setup().cards == ("day",)


def test_an_inferred_prompt_is_shown(bench, server):
    path = bench.root / "rounds" / "day" / "card.md"
    path.write_text(f"# day — Which day? (easy)\n\n{SCORING}", "utf-8")
    bench.run(server)
    assert bench.heard("its title is asked: Which day?")


# Servers


def test_a_wrong_key_stops_the_run_at_once_and_is_not_shown(bench, monkeypatch):
    monkeypatch.setenv("HARNESS_API_KEY", KEY)
    with MockServer(key="another") as server, pytest.raises(ServerRefusal) as refusal:
        bench.run(server)
    assert "HARNESS_API_KEY" in str(refusal.value) and KEY not in str(refusal.value)
    assert len(server.seen) == 1 and bench.store.rounds() == []


def test_a_wrong_model_stops_the_run_and_lists_the_choices(bench):
    routes = {"/v1/models": captured("ollama.models")}
    with MockServer(captured("ollama.unknown-model"), routes=routes) as server:
        with pytest.raises(ServerRefusal, match="--model: granite:latest, st-s135m"):
            bench.run(server, model="nope", samples=9)
        with pytest.raises(InputError, match=r"has granite:latest, .*name one with --model"):
            bench.run(server)
    assert len(server.requests) == 1 and bench.store.next_round() == "v1"


def test_a_wrong_address_stops_the_run(bench):
    with MockServer() as stopped:
        pass
    with pytest.raises(ServerRefusal, match="start the server, or correct its address"):
        bench.run(stopped)
    routes = dict.fromkeys(("/models", "/v1/models"), page())
    with MockServer(routes=routes) as site, pytest.raises(ServerRefusal, match="openwebui"):
        bench.run(site, base_url=site.root, model="mock")


@pytest.mark.parametrize("path", ["", "/api"])
def test_an_address_without_v1_is_completed(bench, server, path):
    bench.run(server, base_url=server.root + path)
    assert bench.setup().base_url == server.url


@pytest.mark.parametrize("name", ["llamacpp", "xllamacpp", "transformers"])
def test_a_servers_only_model_is_used(bench, name):
    bench.one(routes={"/v1/models": captured(f"{name}.models")})
    assert bench.setup().model in captured(f"{name}.models").pieces[0]
    assert bench.server.requests[0]["model"] == bench.setup().model != ""


@pytest.mark.parametrize("listing", [error(404), error(403), error(500), document({"data": None})])
def test_a_server_need_not_list_its_models(bench, listing):
    assert bench.one(model="mock", routes={"/v1/models": listing}).error is None


def test_the_answering_model_is_recorded_and_a_stand_in_is_remarked_on(bench):
    assert bench.one(says("Hi.", model="other")).model == "other"
    assert bench.setup().model == "mock" and bench.heard("the replies come from other")


def test_a_loading_model_is_waited_for(bench):
    loading = [document({"data": [{"id": "mock"}]}), captured("llamacpp.loading-503")]
    bench.one(routes={"/v1/models": lambda _: loading.pop()}, retries=0)
    assert bench.heard("Waiting for the server to load")


def llama_cpp(supports_tools=True):
    props = {"build_info": "b9222-abc", "chat_template_caps": {"supports_tools": supports_tools}}
    return {"/props": document(props), "/v1/models": captured("llamacpp.models")}


def ollama(**shown):
    loaded = {"models": [{"name": "granite:latest", "context_length": 512}]}
    return {
        "/v1/models": document({"data": [{"id": "granite:latest"}]}),
        "/api/version": document({"version": "0.24.0"}),
        "/api/show": document({"capabilities": ["completion", "tools"], **shown}),
        "/api/ps": document(loaded),
    }


def test_servers_are_named_with_their_versions(bench):
    vllm = {
        "/v1/models": document({"data": [{"id": "mock", "owned_by": "vllm"}]}),
        "/version": document({"version": "0.20.1"}),
    }
    for routes in (llama_cpp(), ollama(), vllm, {}):
        bench.one(routes=routes)
    servers = [bench.setup(round).server for round in bench.store.rounds()]
    assert servers == ["llama.cpp b9222-abc", "Ollama 0.24.0", "vLLM 0.20.1", ""]


def test_llama_cpp_may_not_answer_for_a_model_that_it_lacks(bench):
    with pytest.raises(ServerRefusal, match="no model 'nope'; give --model one of granite"):
        bench.one(routes=llama_cpp(), model="nope")


@pytest.mark.parametrize("routes", [llama_cpp(False), ollama(capabilities=["completion"])])
def test_tools_that_the_template_drops_are_not_counted_as_offered(bench, routes):
    bench.add("sky", WEATHER)
    with MockServer(routes=routes) as server:
        assert bench.run(server).skipped == ("sky",)
        assert bench.run(server, tools=(CLOCK,), round="v1", samples=2).recorded == 1
    assert bench.setup().tools == bench.samples()[0].tools == ()
    assert bench.heard("none are offered")


def test_the_system_prompt_of_an_ollama_model_is_recorded(bench):
    routes = ollama(system="Be brief on {{CURRENT_DATE}}.")
    assert bench.one(routes=routes).system == "Be brief on {{CURRENT_DATE}}."
    assert bench.setup().system_origin == "rebuilt"
    assert bench.one(routes=routes, round="v1").error is None
    with pytest.raises(InputError, match="system was"):
        bench.one(routes=ollama(system="Be long."), round="v1")
    assert bench.one(routes=routes, system="").system == ""
    assert bench.server.requests[0]["messages"][0] == {"role": "system", "content": ""}


def test_a_prompt_that_ollama_cut_is_not_charged_to_the_model(bench):
    bench.add("day", prompt="tick " * 1500)
    reply = captured("ollama.overflow-stream")
    assert "num_ctx" in bench.one(reply, routes=ollama()).error
    assert any("dropped part of the prompt" in flag for flag in bench.one(reply).flags)


def test_a_server_that_rejects_stream_options_is_asked_without(bench):
    def strict(body):
        return error(422, "stream_options: extra field") if "stream_options" in body else says("Hi")

    assert bench.one(strict).answer == "Hi"


def test_a_rejected_sampler_value_stops_the_run(bench):
    with pytest.raises(ServerRefusal, match=r"fix top_k under \[sampler\]"):
        bench.one(error(400, "Unrecognized request argument: top_k"), sampler={"top_k": 4})


def test_a_server_that_goes_away_ends_the_run_early(bench):
    def last_reply(body):
        server.__exit__()
        return cut(says("Bye"))

    with MockServer(says("Hi"), last_reply) as server:
        outcome = bench.run(server, samples=50)
    assert (outcome.recorded, outcome.failed) == (2, 1)
    assert bench.heard("harness run --round v1")


def test_check_server(bench, server):
    def check_server(settings, say):
        return check_run(bench.store, Request(), settings, say)

    said = []
    assert check_server(Settings(base_url=server.url, timezone="UTC"), said.append) == []
    assert "has mock" in said[-1] and server.requests[0]["max_tokens"] == 16
    with MockServer(error(401)) as locked:
        [problem] = check_server(Settings(base_url=locked.url, timezone="UTC"), said.append)
    assert "HARNESS_API_KEY" in problem
    [problem] = check_server(Settings(model="absent.gguf", timezone="UTC"), said.append)
    assert re.search("absent.gguf|`local` extra", problem)


# Rounds


def test_resuming_asks_only_for_what_is_missing_or_failed(bench, server):
    with MockServer(says("One."), error(400, "bad luck"), says("Three.")) as flaky:
        first = bench.run(flaky, samples=3, tools=(), system="Hi.", note="why")
    failed = bench.samples()[1]
    assert (first.failed, failed.error) == (1, "HTTP 400: bad luck")
    bench.run(server)
    assert bench.heard("v1 is incomplete; to finish it, use `harness run --round v1`")
    server.requests.clear()
    again = bench.run(server, bare=True, base_url=server.url, round="V1")
    assert (again.round, again.recorded, again.failed, len(server.requests)) == ("v1", 1, 0, 1)
    assert [sample.replaces for sample in bench.samples()] == [None, None, failed.id]
    assert (bench.setup().note, bench.samples()[-1].system) == ("why", "Hi.")
    before = bench.text()
    assert bench.run(None, bare=True, round="v1").recorded == 0 and bench.text() == before


def test_resuming_keeps_to_the_rounds_own_cards(bench, server):
    bench.add("late")
    with MockServer(says("Hi"), error(401)) as locked, pytest.raises(ServerRefusal):
        bench.run(locked)
    bench.add("new")
    assert bench.run(server, round="v1").recorded == 1
    assert bench.store.cards_in("v1") == ["day", "late"]
    assert bench.run(server, "new", round="v1", samples=2).recorded == 2
    assert bench.run(server, round="v1", samples=None).recorded == 0


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"model": "other"}, "model was 'mock' and is now 'other'"),
        ({"timezone": "UTC"}, "timezone was"),
        ({"system": "Hi"}, "system was none and is now 'Hi'"),
        ({"tools": ()}, f"tools was {CLOCK} and is now none"),
        ({"sampler": {"temperature": 1}}, "sampler was none"),
        ({"at": ["2027-01-01T00:00Z"]}, "at was none"),
        ({"fail_tools": [CLOCK]}, "fail tools was none"),
        ({"backend": "embedded"}, "backend was 'openai'"),
    ],
)
def test_resuming_with_another_setup_is_refused(bench, server, change, named):
    bench.run(server)
    before = bench.text()
    with pytest.raises(InputError, match=named):
        bench.run(server, round="v1", samples=2, **change)
    assert bench.text() == before


@pytest.mark.parametrize(
    ("edit", "named"),
    [
        ({"prompt": "Which day?"}, "the prompt"),
        ({"sections": "## Follow-up\n\nSure?\n"}, "the prompt"),
        ({"sections": "## System\n\nBe brief.\n"}, "the system prompt"),
        ({"sections": WEATHER}, "the tools"),
    ],
)
def test_resuming_an_edited_card_is_refused(bench, server, edit, named):
    bench.run(server)
    bench.add("day", **edit)
    with pytest.raises(InputError, match=f"{named} of day ha"):
        bench.run(server, round="v1", samples=2)


def saved_by_hand(bench):
    path = bench.store.result_path("day", "v1")
    path.parent.mkdir()
    path.write_text("=== USER 2026-09-12T02:30:11Z\nWhat day is it?\n=== ASSISTANT\nFriday.\n")


def test_a_round_saved_by_hand_is_not_added_to(bench, server):
    saved_by_hand(bench)
    with pytest.raises(InputError, match="came from elsewhere"):
        bench.run(server, round="v1")


def test_a_round_that_another_run_holds_is_not_shared(bench, server):
    with bench.store.lock("v1.record"):
        assert bench.run(server).round == "v2"
        with pytest.raises(InputError, match="another process is writing v1"):
            bench.run(server, round="v1")


# The embedded model


@pytest.fixture
def stand_in(monkeypatch):
    """A mock in the embedded server's place."""
    with MockServer(key=KEY) as server:

        @contextmanager
        def serve(gguf, say):
            yield embedded.Endpoint(server.url, KEY, gguf.name if gguf else embedded.MODEL, "llama")

        monkeypatch.setattr(embedded, "serve", serve)
        yield server


def test_with_no_server_the_embedded_model_is_used_and_leaves_no_local_trace(bench, stand_in):
    bench.run(None)
    assert bench.heard("No server is set") and stand_in.requests[0]["max_tokens"] == 512
    assert (bench.setup().backend, bench.setup().model) == ("embedded", embedded.MODEL)
    assert bench.run(None, round="v1", samples=2).recorded == 1
    assert bench.run(None).round == "v2"
    bench.run(None, model=str(bench.root / "mine.gguf"))
    assert bench.setup("v3").model == "mine.gguf"
    for secret in (KEY, "127.0.0.1", str(bench.root)):
        assert secret not in bench.text() + bench.text("v3")
    with pytest.raises(InputError, match="give that file's path"):
        bench.run(None, round="v3", samples=2)


def test_the_embedded_model_is_no_fallback_after_another(bench, server, stand_in):
    bench.run(server)
    with pytest.raises(InputError, match=r"v1 used mock.*--backend embedded"):
        bench.run(None)
    bench.run(server, backend="embedded", model="mock")
    assert bench.setup("v2").model == embedded.MODEL


def test_nor_after_rounds_saved_by_hand(bench, stand_in):
    saved_by_hand(bench)
    with pytest.raises(InputError, match="v1 used another model"):
        bench.run(None)


@pytest.mark.parametrize("settings", [{"model": "qwen3"}, {"backend": "openai"}])
def test_half_a_server_is_not_the_embedded_model(bench, stand_in, settings):
    with pytest.raises(InputError, match="--base-url"):
        bench.run(None, **settings)


# Traps


def test_the_traps_of_new_york():
    local = [
        f"{moment.astimezone(zone(NEW_YORK)):%Y-%m-%d %H:%M %Z}" for moment in traps(zone(NEW_YORK))
    ]
    assert local == [
        *("2028-06-14 23:59 EDT", "2028-06-15 00:00 EDT"),
        *("2028-08-16 19:59 EDT", "2028-08-16 20:00 EDT"),
        *("2028-12-31 23:59 EST", "2029-01-01 00:00 EST"),
        *("2028-03-12 01:59 EST", "2028-03-12 03:00 EDT"),
        *("2028-11-05 01:59 EDT", "2028-11-05 01:00 EST"),
        *("2028-02-29 00:00 EST", "2028-02-29 23:59 EST"),
    ]


@pytest.mark.parametrize(
    ("name", "changes"),
    [("UTC", 0), ("Asia/Kathmandu", 0), ("Australia/Lord_Howe", 2), ("America/Santiago", 2)],
)
def test_traps_straddle_each_clock_change(name, changes):
    offsets = [moment.astimezone(zone(name)).utcoffset() for moment in traps(zone(name))]
    assert sum(a != b for a, b in zip(offsets[::2], offsets[1::2], strict=True)) == changes


def test_every_trap_gets_a_sample_and_a_retry_keeps_its_time(bench, server):
    with MockServer(says("Hi"), error(400), says("Hi")) as flaky:
        bench.run(flaky, at=["traps"], samples=None, concurrency=3)
    bench.run(server, at=["Traps"], samples=None, round="v1")
    assert sorted(sample.asked_at for sample in bench.samples()) == sorted(traps(zone(NEW_YORK)))


def test_times_that_a_clock_change_skips_or_repeats():
    said = []
    with pytest.raises(InputError, match="skip 2027-03-14T02:30"):
        moments(["2027-03-14T02:30"], zone(NEW_YORK), said.append)
    times = moments(["2026-11-01T01:30", "2026-11-01T01:30-05:00"], zone(NEW_YORK), said.append)
    assert times == ("2026-11-01T05:30:00Z", "2026-11-01T06:30:00Z")
    assert len(said) == 1 and "comes twice" in said[0]


def test_fail_tool(bench):
    sample = bench.one(fail_tools=[CLOCK])
    assert sample.tools == (CLOCK,) and "error" in json.loads(sample.calls[0].result)
    with pytest.raises(InputError, match="--fail-tool clock is not among"):
        bench.one(fail_tools=["clock"])


def test_a_round_with_one_cards_tool_broken_can_be_resumed_for_another(bench, server):
    bench.add("sky", WEATHER)
    bench.run(server, fail_tools=["weather"])
    assert bench.run(server, "day", round="v1", samples=2).recorded == 1


# http_headers


def headers_of(bench, url, *hosts):
    replies = calls("http_headers", json.dumps({"url": url})), says("Done.")
    return bench.one(*replies, tools=("http_headers",), http_hosts=hosts).calls[0].result


def test_http_headers_is_off_by_default_and_refused_with_at(bench):
    with pytest.raises(InputError, match="list the hosts"):
        bench.one(tools=("http_headers",))
    with pytest.raises(InputError, match="tells the real time"):
        bench.one(tools=("http_headers",), http_hosts=("127.0.0.1",), at=["2027-01-01T00:00"])


def test_http_headers_follows_redirects_among_listed_hosts_only(bench, monkeypatch):
    monkeypatch.setenv("HARNESS_API_KEY", KEY)
    with MockServer(routes={"/": Response(headers={"Set-Cookie": "a=b"})}) as far:
        routes = {
            "/away": Response([], 302, {"Location": far.root + "/"}),
            "/round": Response([], 302, {"Location": "/round"}),
        }
        with MockServer(routes=routes) as near:
            near_host, far_host = (site.root.removeprefix("http://") for site in (near, far))
            for url in (far.root, f"{near.root}/away", f"http://{near_host}@{far_host}/"):
                assert "is not allowed" in headers_of(bench, url, near_host)
            assert far.seen == []
            assert "too many redirects" in headers_of(bench, f"{near.root}/round", near.root)
            result = headers_of(bench, f"{near.root}/away", "127.0.0.1")
    assert result.startswith("HTTP/1.1 200 OK\n") and re.search("^Date: .* GMT$", result, re.M)
    assert "Cookie" not in result
    assert not any("Authorization" in headers for _, _, headers in near.seen + far.seen)


# The user's own tools


def plugin(*functions):
    module = types.ModuleType("plugin")
    vars(module).update({function.__name__: function for function in functions})
    return [module]


@tool
def convert(amount: float, to: Literal["EUR", "NOK"], days: list[int] | None = None):
    """Convert dollars."""
    if amount < 0:
        raise ValueError("no debts")
    return {to: amount * 2}


def test_a_plain_function_is_a_tool(bench):
    good, bad = (json.dumps({"amount": n, "to": "NOK"}) for n in (2, -1))
    replies = calls("convert", good), calls("convert", bad), calls("convert"), says("4")
    sample = bench.one(*replies, tools=("convert",), plugins=plugin(convert))
    results = [call.result for call in sample.calls]
    assert results[:2] == ['{"NOK":4}', '{"error":"no debts"}'] and "missing 2" in results[2]
    assert bench.server.requests[0]["tools"][0]["function"] == {
        "name": "convert",
        "description": "Convert dollars.",
        "parameters": {
            "type": "object",
            "properties": {
                "amount": {"type": "number"},
                "to": {"type": "string", "enum": ["EUR", "NOK"]},
                "days": {"type": "array", "items": {"type": "integer"}},
            },
            "required": ["amount", "to"],
        },
    }
    assert convert(1, "EUR") == {"EUR": 2}


def test_a_tool_that_hangs_is_given_up_on(bench, monkeypatch):
    @tool
    async def dawdle():
        """Take long."""
        await asyncio.sleep(60)

    monkeypatch.setattr(tools, "TOOL_SECONDS", 0.05)
    sample = bench.one(calls("dawdle"), says("Hm."), tools=("dawdle",), plugins=plugin(dawdle))
    assert "Timeout" in sample.calls[0].result


def test_a_tool_needs_a_docstring_and_json_types():
    def when(day: datetime):
        """Look up a day."""

    with pytest.raises(InputError, match="no docstring"):
        tool(lambda: None)
    with pytest.raises(InputError, match="use str, int"):
        tool(when)

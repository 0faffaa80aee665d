import asyncio
import threading
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from mock_openwebui import KEY, SCORING, ZONE, captured, stored

from harness.backends import connection
from harness.backends.base import Question
from harness.backends.openwebui.backend import OpenWebUI
from harness.records.cards.card import parse_card
from harness.records.settings import Settings
from harness.records.transcripts.sample import Setup

ANSWER = "According to the clock tool it is Thursday, December 24, 2026 (America/New_York)."
CLOCKS = ("get_current_timestamp", "calculate_timestamp")


def test_it_asks_as_the_browser_does(server, run):
    ended = run()
    (sent,), browser = server.asked, captured("browser_request")["request"]
    assert ended.code == 0
    for key in ("stream", "model", "tool_ids", "parent_id"):
        assert sent[key] == browser[key]
    assert sent["features"] == {key: on for key, on in browser["features"].items() if on}
    assert sent["session_id"]
    assert sent["stream_options"] == {"include_usage": True}  # 0.10 leaves this to the browser.
    assert sent["user_message"]["content"] == "What day is it?"
    assert not sent.keys() & {"chat_id", "tools", "messages", "background_tasks"}
    # The server fills in the account's name and address, which need never reach us.
    assert browser["variables"].keys() - sent["variables"] == {"{{USER_NAME}}", "{{USER_EMAIL}}"}


def test_it_records_the_set_up_and_the_turn(run):
    ended = run()
    setup, sample = ended.transcript.setup, ended.sample
    assert (setup.server, setup.model, sample.model) == ("Open WebUI 0.12.4", "e19", "mock-base")
    assert setup.system.startswith("Today is {{CURRENT_WEEKDAY}}, {{CURRENT_DATE}}.")
    assert (setup.system_origin, setup.sampler) == ("rebuilt", {"temperature": 0.6})
    assert sample.tools == setup.tools == (*CLOCKS, "other built-ins", "boom", "http_headers")
    day = sample.asked_at.astimezone(ZoneInfo(ZONE))
    assert sample.system.startswith(f"Today is {day:%A, %Y-%m-%d}.")
    assert (sample.answer, sample.calls[0].name) == (ANSWER, CLOCKS[0])
    assert (sample.prompt_tokens, sample.completion_tokens, sample.flags) == (200, 20, ())
    assert "time zone" not in ended.err


def test_all_five_variables_are_in_the_users_zone(server, run):
    sample = run("--at", "2026-12-25T01:05:18Z", "--no-tools").sample
    sent, browser = server.asked[0], captured("browser_request")
    wanted = {k: v for k, v in browser["request"]["variables"].items() if "CURRENT" in k}
    assert len(wanted) == 5
    assert wanted.items() <= sent["variables"].items()
    assert (sent["tools"], sent["tool_ids"], sample.tools) == ([], [], ())
    told = browser["upstream_requests_without_background_tasks"][0]["body"]["messages"][0]
    assert sample.system == told["content"]


def test_a_prompt_that_cannot_be_read_is_not_recorded_as_empty(server, run):
    server.row = captured("model_row")["read-only user: GET /api/v1/models/model?id=e19"]["body"]
    ended = run()
    assert (ended.transcript.setup.system_origin, ended.sample.system) == ("unreadable", None)
    assert "write access" in ended.err


def test_a_model_with_no_row_has_no_prompt(run):
    sample = run(model="mock-bare").sample
    assert (sample.system, sample.tools) == ("", (*CLOCKS, "other built-ins"))


def test_the_accounts_own_settings_are_sent(server, run):
    params = {"temperature": 0.1, "stop": "a, b"}
    ui = {"system": "Be brief.", "params": params, "memory": False}
    server.pages["/api/v1/users/user/settings"] = {"ui": ui}
    server.meta |= {"defaultFilterIds": ["f"], "defaultFeatureIds": ["web_search", "unable"]}
    server.meta["capabilities"]["web_search"] = True
    sample = run(toml="[sampler]\ntop_p = 0.5").sample
    (sent,) = server.asked
    assert sent["messages"] == [{"role": "system", "content": "Be brief."}]
    assert sample.system.endswith("or UTC.\nBe brief.")
    assert sent["params"] == {"temperature": 0.1, "stop": ["a", "b"], "top_p": 0.5}
    assert sent["features"] == {"web_search": True, "unable": False, "memory": False}
    assert sent["filter_ids"] == ["f"]


def test_no_secret_of_the_row_or_the_key_is_stored(server, run, tmp_path):
    server.row["params"]["custom_params"] = {"api_key": "upstream-secret"}
    server.replies = [stored("http500") | {"error": {"content": f"bad header {KEY}"}}]
    ended = run()
    everything = ended.err + "".join(p.read_text("utf-8") for p in tmp_path.glob("rounds/*/v1/*"))
    assert "bad header [key]" in everything
    assert KEY not in everything
    assert "upstream-secret" not in everything


@pytest.mark.parametrize(
    ("meta", "params", "tools"),
    [
        ({"builtinTools": {"time": False}}, {}, ("other built-ins",)),
        ({"capabilities": {"builtin_tools": False}}, {}, ()),
        ({}, {"function_calling": "legacy"}, ()),
        ({"toolIds": ["server:mcp:x"]}, {"function_calling": "legacy"}, ("server:mcp:x",)),
        ({"toolIds": ["gone"]}, {}, (*CLOCKS, "other built-ins")),
    ],
)
def test_only_tools_that_are_offered_are_recorded(server, run, meta, params, tools):
    server.meta |= {"toolIds": []} | meta
    server.row["params"] |= params
    assert run().sample.tools == tools


@pytest.mark.parametrize(
    ("status", "words"),
    [({"timezone": None}, "is not set"), ({"timezone": "Asia/Tokyo"}, "is Asia/Tokyo")],
)
def test_it_warns_of_the_accounts_zone(server, run, status, words):
    server.pages["/api/v1/users/user/status"] = status
    ended = run()
    assert ended.code == 0
    assert f"time zone {words}, and this run is in {ZONE}" in ended.err


def test_settings_that_are_barred_do_not_stop_a_run(server, run):
    server.faults = {"GET /api/v1/users": [403] * 9, "GET /api/v1/configs": [401]}
    ended = run()
    assert ended.sample.answer == ANSWER
    assert "time zone is unreadable" in ended.err


def test_it_warns_of_a_variable_that_nobody_fills(server, run):
    server.row["params"]["system"] = "{{USER_NAME}} {{CURRENT_TIMEZONE}} {{current_date}}"
    ended = run()
    assert ended.sample.system == f"{{{{USER_NAME}}}} {ZONE} {{{{current_date}}}}"
    assert ended.err.count("has no variable") == 1
    assert "has no variable {{current_date}}" in ended.err


@pytest.mark.parametrize("tail", ["/api", "/api/v1", "/v1", "/api/chat/completions", "/c/0a-1b"])
def test_the_address_of_an_api_or_a_chat_is_corrected(server, run, tail):
    assert run(url=server.url + tail).transcript.setup.base_url == server.url


def test_a_model_may_be_named_loosely_or_left_out(server, run):
    assert run(model="QWEN-mock").transcript.setup.model == "qwen-mock:latest"
    server.models = [server.models[0], {"id": "arena-model", "arena": True}]
    assert run(model="").code == 0
    assert server.asked[-1]["model"] == "mock-base"


def page(path, reply):
    return lambda server: server.pages.update({path: reply})


@pytest.mark.parametrize(
    ("change", "flags", "words"),
    [
        (page("/api/version", {"version": "0.8.12"}), (), "Open WebUI 0.8.12, and running needs"),
        (page("/api/version", {"version": "0.9.6"}), (), "0.10 or later"),
        (page("/api/version", {"version": 7}), (), "not in Open WebUI's form"),
        (page("/api/version", []), (), "is not Open WebUI"),
        (page("/api/version", "<!doctype html>"), (), "is a web page"),
        (page("/api/v1/users/permissions", {"chat": {"delete": False}}), (), "may not delete"),
        (lambda server: server.faults.update({"GET /api/models": [404]}), (), "--backend openai"),
        (lambda server: server.faults.update({"GET /api/models": [401]}), (), "HARNESS_API_KEY"),
        (lambda server: server.faults.update({"GET /api/tasks": [403]}), (), "let API keys use"),
        (lambda server: server.models.clear(), (), "no models"),
        (None, ("--model", "e91"), "no model 'e91'; set --model to one of e19,"),
        (None, ("--at", "2026-01-01T00:00"), "--at cannot move the time"),
        (None, ("--fail-tool", CLOCKS[0]), "runs its own tools"),
    ],
)
def test_what_cannot_work_is_refused_before_any_chat_is_made(server, run, change, flags, words):
    if change:
        change(server)
    ended = run(*flags)
    assert (ended.code, server.asked) == (2, [])
    assert words in ended.err


@pytest.mark.parametrize(
    ("part", "words"),
    [
        ("## System\n\nBe a pirate.", "its own system prompt"),
        ("## Tools\n\n### look_up(city)\n\nFinds it.\n\n```\ncold\n```", "its own tools"),
    ],
)
def test_a_card_that_cannot_be_honoured_is_refused(server, run, part, words):
    assert f"c1 cannot be asked: it has {words}" in run(card=f"## Prompt\n\nHi\n\n{part}").err
    assert server.asked == []


def test_a_cards_prompt_is_honoured_where_the_model_has_none(server, run):
    del server.row["params"]["system"]
    card = "## Prompt\n\nHi\n\n## System\n\nBe a pirate.\n\n## Tools\n\nNone"
    sample = run(card=card, system="Be brief.").sample
    assert server.asked[0]["messages"] == [{"role": "system", "content": "Be a pirate."}]
    assert (sample.system, sample.tools, server.asked[0]["tools"]) == ("Be a pirate.", (), [])


def test_a_follow_up_continues_the_same_chat(server, run):
    sample = run(card="## Prompt\n\nHi\n\n## Follow-up\n\nAnd tomorrow?").sample
    first, second = server.asked
    assert second["parent_id"] == second["user_message"]["parentId"] == first["id"]
    assert server.log[-1] == f"DELETE /api/v1/chats/{second['chat_id']}"
    assert [turn.user for turn in sample.turns] == ["Hi", "And tomorrow?"]
    assert sample.completion_tokens == 40


def test_a_round_resumes_only_while_the_model_is_unchanged(server, run):
    run()
    assert len(run("--round", "v1", "--samples", "2").transcript.samples) == 2
    server.row["params"]["system"] = "Another prompt."
    ended = run("--round", "v1", "--samples", "3")
    assert (ended.code, len(server.asked)) == (2, 2)
    assert "Another prompt." in ended.err


@pytest.mark.parametrize(
    "case", ["http500", "http429", "late500", "miderr", "drop", "ollama http500", "stopped"]
)
def test_a_fault_is_retried_and_then_an_error(server, run, case):
    server.replies = [stored(case)]
    ended = run()
    assert (ended.code, len(server.asked)) == (1, 2)
    assert ended.sample.error


def test_a_retry_that_succeeds_is_an_ordinary_sample(server, run):
    server.replies = [stored("http429"), stored()]
    ended = run()
    assert (ended.code, ended.sample.answer) == (0, ANSWER)


def test_the_upstreams_bad_key_is_not_blamed_on_ours(server, run):
    server.replies = [stored("http500") | {"error": {"content": "Invalid API Key"}}]
    ended = run("--samples", "3")
    assert (ended.code, len(server.asked)) == (2, 1)
    assert "its connection" in ended.err
    assert "HARNESS_API_KEY" not in ended.err


def test_a_stream_from_ollama_with_no_token_counts_was_cut(server, run):
    server.replies = [stored("ollama miderr")]
    assert "before its token counts" in run(model="qwen-mock:latest").sample.error


@pytest.mark.parametrize(
    "reply",
    [
        stored("ollama http500") | {"error": {"content": "error parsing tool call: raw='{'"}},
        stored("ollama miderr") | {"content": "", "output": []},
    ],
)
def test_a_call_that_ollama_cannot_parse_is_the_models_outcome(server, run, reply):
    server.replies = [reply, stored()]
    sample = run(model="qwen-mock:latest").sample
    assert (sample.error, sample.answer, len(server.asked)) == (None, "", 1)
    assert "the server could not parse its tool call" in sample.flags


def test_elsewhere_a_cut_is_certain_only_once_counts_have_come(server, run):
    server.replies = [stored("eof"), stored(), stored("eof")]
    first, _, third = run("--samples", "3").transcript.samples
    assert (first.error, first.flags) == (None, ("no token counts came; it may be cut",))
    assert third.error


def test_a_call_dropped_for_want_of_streaming_is_an_error(server, run):
    server.row["params"]["stream_response"] = False
    server.replies = [stored("empty")]
    ended = run()
    assert "Streaming is off" in ended.err
    assert "dropped a tool call" in ended.sample.error


@pytest.mark.parametrize(("case", "flag"), [("empty", "is empty"), ("ask", "waits for a person")])
def test_the_models_own_failure_is_graded_and_not_asked_again(server, run, case, flag):
    server.replies = [stored(case)]
    ended = run()
    assert (ended.code, len(server.asked), ended.sample.error) == (0, 1, None)
    assert flag in ended.sample.flags[0]


@pytest.mark.parametrize("kind", ["calling tools", "writing"])
def test_a_model_that_never_ends_is_stopped_and_graded(server, run, kind):
    output = stored()["output"][1:3] * 25
    if kind == "writing":
        output = [{"type": "message", "content": [{"text": "la " * 700_000}]}]
    server.replies = [[stored("in flight") | {"output": output}]]
    sample = run(card="## Prompt\n\nHi\n\n## Follow-up\n\nWell?").sample
    assert (len(server.asked), sample.error) == (1, None)
    assert f"still {kind}" in sample.flags[0]


def test_a_reply_in_progress_is_waited_for(server, run):
    server.replies = [[stored("in flight")] * 3 + [stored()]]
    assert run().sample.answer == ANSWER


def test_a_stalled_reply_is_stopped_and_is_an_error(server, run):
    server.replies = [[stored("in flight")]]
    assert "timeout" in run(timeout=2, retries=0).sample.error


def test_a_hiccup_in_polling_or_deleting_does_not_ask_again(server, run):
    server.after_asking = lambda: server.faults.update({"GET /api/tasks": [502], "DELETE": [503]})
    assert (run().sample.answer, len(server.asked)) == (ANSWER, 1)


def test_a_chat_whose_id_never_came_is_found_and_deleted(server, run):
    server.after_asking = lambda: 504
    assert run().code == 1
    assert sum(request.startswith("DELETE") for request in server.log) == len(server.asked) == 2


def test_a_chat_that_cannot_be_deleted_is_named_and_its_sample_kept(server, run):
    server.faults["DELETE"] = [401]
    ended = run()
    left, _ = server.chats.popitem()
    assert ended.sample.answer == ANSWER
    assert f"{server.url}/c/{left} may be left" in ended.err


def test_a_reply_in_a_strange_form_is_an_error(server, run):
    server.replies = [stored() | {"output": "text"}]
    assert "not in Open WebUI's form" in run().sample.error


def test_cancelling_before_the_chats_id_comes_still_deletes_it(server):
    arrived, cancelled = threading.Event(), threading.Event()
    server.replies = [[stored("in flight")]]

    def hold():
        arrived.set()
        cancelled.wait(30)

    async def cancel_one():
        backend = OpenWebUI(Settings(), print)
        card = parse_card(f"# c1\n\n## Prompt\n\nHi\n\n{SCORING}", "c1")
        async with connection.Connection(server.url, KEY) as link:
            await backend.prepare(link, Setup(model="e19", timezone=ZONE), [card])
            server.log.clear()
            question = Question(card, ZONE, at=datetime(2026, 1, 1, tzinfo=UTC))
            task = asyncio.create_task(backend.ask(link, question))
            await asyncio.to_thread(arrived.wait, 30)
            task.cancel()
            await asyncio.sleep(0.01)
            cancelled.set()
            with pytest.raises(asyncio.CancelledError):
                await task

    server.after_asking = hold
    asyncio.run(cancel_one())
    assert server.log[-1].startswith("DELETE")
    assert "GET /api/v1/chats/" not in server.log

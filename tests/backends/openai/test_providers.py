"""Whole runs against servers that behave as the hosted providers do."""

from pathlib import Path

import pytest
from mock_server import CLOCK, MockServer, Response, chunk, document, error, event, says, stream

from harness import Workspace
from harness.backends.base import UNPARSED
from harness.errors import ServerRefusal
from harness.records.transcripts.sample import Source

CARD = """\
# c1 — A capital

## Prompt

{prompt}

## Follow-up

Are you sure?

## Scoring (1 points)

- (1) Names Lima. `lima: contains("Lima", turn=1)`
"""
CALL = {"tool_calls": [{"index": 0, "id": "a", "function": {"name": CLOCK, "arguments": "{}"}}]}
KEY = "made-up-key-0123456789"


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("harness.backends.connection.FIRST_WAIT", 0.001)
    Path("rounds/c1").mkdir(parents=True)
    write_card("Name the capital of Peru.")


def write_card(prompt):
    Path("rounds/c1/card.md").write_text(CARD.format(prompt=prompt), encoding="utf-8")


def run(url, samples=1):
    return Workspace(base_url=url, model="mock", samples=samples).run().results[0].grades


def assistant_turns(body):
    return [message for message in body["messages"] if message["role"] == "assistant"]


def test_reasoning_goes_back_as_it_came():
    piece = {"type": "reasoning.text", "index": 0}
    first = stream(
        {"reasoning_content": "The ", "reasoning_details": [{**piece, "text": "The "}]},
        {"reasoning_content": "clock.", "reasoning_details": [{**piece, "text": "clock."}]},
        {"reasoning_details": [{**piece, "signature": "c2ln"}], **CALL},
        finish="tool_calls",
    )
    with MockServer(first, says("Lima.", thinking="Now I know.")) as server:
        run(server.url)
    called, answered = assistant_turns(server.requests[-1])
    assert called["reasoning_details"] == [{**piece, "text": "The clock.", "signature": "c2ln"}]
    assert called["reasoning_content"] == "The clock."
    assert answered["reasoning_content"] == "Now I know."


def test_reasoning_is_left_out_where_it_is_refused():
    def reply(body):
        if any("reasoning_content" in turn for turn in assistant_turns(body)):
            return error(400, "property 'reasoning_content' is unsupported")
        return says("Lima.", thinking="Easy.")

    with MockServer(reply) as server:
        assert [grade.total for grade in run(server.url, samples=2)] == [1, 1]
    assert len(server.requests) == 5  # It is refused once, and not tried again.


def test_an_empty_answer_is_graded_where_the_history_may_not_hold_one():
    def reply(body):
        if any(not turn["content"] for turn in assistant_turns(body)):
            return error(400, "Assistant message must have either content or tool_calls")
        return says("Lima." if assistant_turns(body) else "")

    with MockServer(reply) as server:
        (grade,) = run(server.url)
    assert (grade.total, grade.transcript.turns[0].answer) == (0, "")
    assert "(no answer)" in " ".join(grade.transcript.flags)


def test_a_server_that_will_not_stream_is_asked_plainly():
    whole = document({"choices": [{"message": {"content": "Lima."}, "finish_reason": "stop"}]})
    refusal = error(400, "Your organization must be verified to stream this model.")
    with MockServer(lambda body: refusal if body["stream"] else whole) as server:
        assert run(server.url)[0].total == 1


FAILED_CALL = {
    "delta": {},
    "finish_reason": "error",
    "native_finish_reason": "MALFORMED_FUNCTION_CALL",
}


FROM_OLLAMA = event({"system_fingerprint": "fp_ollama"})


@pytest.mark.parametrize(
    "failure",
    [
        error(500, "XML syntax error on line 4"),
        error(500, "error parsing tool call: raw='{', err=unexpected end of JSON input"),
        error(502, "Failed to call a function."),
        Response([FROM_OLLAMA, chunk({"content": ""})]),
        Response([FROM_OLLAMA, chunk({"content": "Let me look.\n"})]),
        Response([event({"error": {"message": "Sorry.", "code": "tool_use_failed"}})]),
        Response([event({"choices": [FAILED_CALL]})]),
    ],
)
def test_a_call_that_the_server_cannot_parse_is_graded_and_never_asked_again(failure):
    with MockServer(failure, says("Lima.")) as server:
        grades = run(server.url, samples=2)
        Workspace(base_url=server.url).run(round="v1")
    assert [grade.total for grade in grades] == [0, 1]
    assert UNPARSED in grades[0].transcript.flags
    assert len(server.requests) == 3


def test_what_came_before_an_unparsed_call_is_kept():
    failure = event({"error": {"message": "Failed to parse input at pos 9"}})
    second = Response([chunk({"reasoning_content": "Once more."}), failure])
    with MockServer(stream(CALL, finish="tool_calls"), second) as server:
        (grade,) = run(server.url)
    assert (grade.transcript.calls[0].name, grade.transcript.thinking) == (CLOCK, "Once more.")
    assert "Failed to parse input at pos 9" in grade.transcript.flags


@pytest.mark.parametrize(
    ("failure", "tools"),
    [
        (error(403, "Your input was flagged."), None),
        (error(502, "unexpected end of JSON input"), None),
        (error(500, "unexpected end of JSON input"), []),
        (Response([FROM_OLLAMA, chunk({"content": "It is"})]), None),
        (Response([FROM_OLLAMA, chunk({"content": ""})], broken=True), None),
    ],
)
def test_a_fault_of_the_servers_own_stays_an_error(failure, tools):
    with MockServer(failure) as server:
        ran = Workspace(base_url=server.url, samples=1, tools=tools, retries=0).run()
    assert ran.results[0].grades[0].status == "error"


def test_moderation_is_not_retried():
    with MockServer(error(403, "Your input was flagged."), says("Lima.")) as server:
        assert [grade.status for grade in run(server.url, samples=2)] == ["error", "graded"]


def test_a_reply_with_no_message_is_an_error():
    with MockServer(document({"choices": [{"message": None, "finish_reason": None}]})) as server:
        assert run(server.url)[0].status == "error"


@pytest.mark.parametrize(
    ("failure", "advice"),
    [
        (error(400, "Your credit balance is too low."), "add credit"),
        (error(404, "No endpoints found that support tool use."), "--no-tools"),
    ],
)
def test_what_no_sample_could_pass_stops_the_run(failure, advice):
    with MockServer(failure) as server, pytest.raises(ServerRefusal, match=advice):
        run(server.url, samples=5)
    assert len(server.requests) == 1


def test_a_list_of_models_that_refuses_the_key_does_not_stop_a_run():
    with MockServer(says("Lima."), routes={"/v1/models": error(401)}) as server:
        assert run(server.url)[0].total == 1


def test_v1_is_added_where_unknown_paths_get_status_200():
    routes = {"/models": document({"error": "Unexpected endpoint or method."})}
    with MockServer(says("Lima."), routes=routes) as server:
        assert run(server.root)[0].total == 1


def test_an_azure_deployment_gets_its_version_and_its_header(monkeypatch):
    monkeypatch.setenv("HARNESS_API_KEY", KEY)
    path = "/openai/deployments/d/chat/completions?api-version=2024-10-21"
    with MockServer(routes={path: says("Lima.")}) as server:
        assert run(server.root + path)[0].total == 1
    assert server.seen[-1][2]["api-key"] == KEY


def test_check_passes_where_max_tokens_is_refused():
    refusal = error(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens'.")
    with MockServer(lambda body: refusal if "max_tokens" in body else says("Hi")) as server:
        assert Workspace(base_url=server.url).check() == []


def test_the_key_is_masked_in_a_tools_name_and_a_finish_reason(monkeypatch):
    monkeypatch.setenv("HARNESS_API_KEY", KEY)
    call = {"tool_calls": [{"index": 0, "function": {"name": KEY}}]}
    with MockServer(stream(call, finish="tool_calls"), says("Lima.", finish=KEY)) as server:
        run(server.url)
    stored = Path("rounds/c1/v1/result.txt").read_text(encoding="utf-8")
    assert "[key]" in stored and KEY not in stored


@pytest.mark.parametrize(("tokens", "status"), [(2060, "graded"), (5000, "error")])
def test_ollamas_cut_to_half_is_told_from_a_prompt_of_that_length(tokens, status):
    def reply(body):
        sent = sum(len(message["content"]) for message in body["messages"]) // 3
        usage = {"prompt_tokens": sent if sent < 4096 else 2050}
        pieces = says("Lima.", usage=usage).pieces
        return Response([event({"system_fingerprint": "fp_ollama"}), *pieces])

    write_card("ab " * tokens)
    routes = {"/api/ps": document({"models": [{"name": "mock:latest", "context_length": 4096}]})}
    with MockServer(reply, routes=routes) as server:
        (grade,) = run(server.url)
    assert (grade.status, grade.transcript.flags) == (status, ())


A, B = "https://a.example/peru", "https://b.example/lima"
NOTES = [
    {"type": "url_citation", "url_citation": {"url": A, "title": "Peru"}},
    {"type": "url_citation", "url_citation": {"url": B, "content": "Lima is the capital."}},
    {"type": "url_citation", "url_citation": {"url": A, "title": "Peru"}},
    {"type": "file", "file": {"name": "atlas.pdf"}},
]
LISTS = {"citations": [A, B], "search_results": [{"url": B, "snippet": "Lima is the capital."}]}


def whole(message, **keys):
    return {"choices": [{"message": message, "finish_reason": "stop"}], **keys}


@pytest.mark.parametrize(
    "reply",
    [
        stream({"content": "Lima [2].", "annotations": NOTES[:1]}, {"annotations": NOTES[1:]}),
        document(whole({"content": "Lima [2].", "annotations": NOTES})),
        document(whole({"content": "Lima [2]."}, **LISTS)),
        Response(
            [
                event({"choices": [{"delta": {"content": "Lima "}}], **LISTS}),
                event(
                    {"choices": [{"delta": {"content": "[2]."}, "finish_reason": "stop"}], **LISTS}
                ),
            ]
        ),
    ],
)
def test_a_providers_citations_are_the_sources_of_their_turn(reply):
    with MockServer(reply, says("Yes.")) as server:
        (grade,) = run(server.url)
    first, second = grade.transcript.turns
    assert first.sources == (Source(A, None, 1), Source(B, "Lima is the capital.", 2))
    assert second.sources == ()

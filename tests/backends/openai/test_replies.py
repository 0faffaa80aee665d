"""One request to an OpenAI-compatible server: every dialect, every fault and the limits."""

import gzip
import itertools
import json
import time
from dataclasses import replace
from email.utils import formatdate

import pytest
from captures import captured
from hypothesis import given
from hypothesis import strategies as st
from mock_server import (
    CLOCK,
    MockServer,
    Response,
    calls,
    chunk,
    cut,
    document,
    error,
    event,
    page,
    says,
    stream,
)

from harness.backends import connection
from harness.backends.base import MAX_REPLY_CHARACTERS
from harness.backends.blocking import block_on
from harness.backends.connection import Connection, Outage
from harness.backends.error_causes import retry_after
from harness.backends.openai import completions as openai
from harness.backends.openai.chat import Chat
from harness.backends.openai.completions import complete
from harness.backends.openai.reply import MAX_CALLS
from harness.backends.openai.server_info import Survey
from harness.errors import ServerFault, ServerRefusal

HELLO = [{"role": "user", "content": "Hello"}]
KEY = "sk-test-0123456789"


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(connection, "FIRST_WAIT", 0.001)


def ask(response, key="", timeout=10):
    async def request(url):
        async with Connection(url, key, timeout) as client:
            return await complete(client, {"messages": HELLO})

    with MockServer(response) as server:
        return block_on(request(server.url))


def ask_with_retries(url, body=None, key="", retries=4):
    async def request():
        async with Connection(url, key) as client:
            chat = Chat(Survey(url, "mock"), retries)
            return await chat.ask(client, {"messages": HELLO, **(body or {})})

    return block_on(request())[0]


def called(reply):
    return [(call.name, call.arguments) for call in reply.calls]


def fragment(name=None, arguments=None, **outer):
    function = {"name": name, "arguments": arguments}
    return {"tool_calls": [{**outer, "function": {k: v for k, v in function.items() if v}}]}


LEAKED = '<tool_call>\n{"name": "get_current_timestamp", "arguments": {}}\n</tool_call>'
CUT_CALL = '<tool_call>\n{"name": "get_current'
# The start of the text, the thinking, the finish reason and the tokens generated.
REPLIES = {
    "llamacpp-no-tool-template.tool": ("I'm sorry for the confusion", "", "length", 40),
    "llamacpp.content-stream": ("I'm sorry, but I", "", "length", 6),
    "llamacpp.history-args-object": ("The current date", "", "length", 3),
    "llamacpp.reasoning-stream": ("", "\nUser asked me to", "length", 5),
    "llamacpp.reasoning": ("", "\nUser asked me to", "length", 5),
    "llamacpp.tool-cut-short": (CUT_CALL, "", "length", 8),
    "llamacpp.tool-result": ("The current date and time is 2026-12-25", "", "length", 40),
    "llamacpp.unknown-model": ("I'm sorry", "", "length", 3),
    "ollama-no-template.content-stream": ("", "", "stop", 1),
    "ollama-smollm135.content-stream": ("The current date is 2", "", "length", 6),
    "ollama.content-stream": ("I'm currently just a text", "", "length", 6),
    "ollama.overflow-stream": ("The text you provided", "", "length", 4),
    "ollama.overflow": ("The text you provided", "", "length", 4),
    "ollama.reasoning-stream": ("", "User asked me to", "length", 5),
    "ollama.reasoning": ("", "User asked me to", "length", 5),
    "ollama.swallowed-output": ("", "", "stop", 36),
    "ollama.tool-cut-short": ("", "", "length", 8),
    "ollama.tool-result": ("The current date and time is 2026-12-25", "", "length", 40),
    "transformers.content-stream": ("I'm sorry, but I", "", "length", 6),
    "transformers.tool-result": ("The current date and time is 2026-12-25", "", "length", 40),
    "transformers.tool-stream": (LEAKED, "", "stop", 17),
    "transformers.tool": (LEAKED, "", "stop", 17),
    "xllamacpp.content-stream": ("I'm sorry, but I", "", "length", 6),
    "xllamacpp.history-args-object": ("The current date", "", "length", 3),
    "xllamacpp.tool-cut-short": (CUT_CALL, "", "length", 8),
    "xllamacpp.tool-result": ("The current date and time is 2026-12-25", "", "length", 40),
    "xllamacpp.unknown-model": ("I'm sorry", "", "length", 3),
}


@pytest.mark.parametrize("name", REPLIES)
def test_captured_replies(name):
    text, *rest = REPLIES[name]
    reply = ask(captured(name))
    assert reply.content.startswith(text) and bool(reply.content) == bool(text)
    assert [reply.reasoning, reply.finish_reason, reply.usage["completion_tokens"]] == rest
    assert not reply.calls and reply.model not in ("", "nope")


@pytest.mark.parametrize("case", ["tool", "tool-stream"])
@pytest.mark.parametrize("server", ["llamacpp", "xllamacpp", "ollama"])
def test_captured_calls(server, case):
    reply = ask(captured(f"{server}.{case}"))
    assert (called(reply), reply.content) == ([(CLOCK, "{}")], "")


@pytest.mark.parametrize(
    ("name", "words", "passing"),
    [
        ("llamacpp.bad-json", "parse error", True),
        ("llamacpp.history-args-empty", "tool call arguments", False),
        ("llamacpp.loading-503", "Loading model", True),
        ("llamacpp.overflow", "context size", False),
        ("llamacpp.overflow-stream", "context size", False),
        ("ollama.bad-json", "unexpected EOF", False),
        ("ollama.history-args-empty", "invalid tool call arguments", False),
        ("ollama.history-args-object", "cannot unmarshal", False),
        ("transformers.bad-json", "JSON decode error", False),
        ("xllamacpp.bad-json", "parse error", False),
        ("xllamacpp.history-args-empty", "tool call arguments", False),
        ("xllamacpp.overflow", "context size", False),
        ("xllamacpp.overflow-stream", "context size", False),
    ],
)
def test_captured_faults(name, words, passing):
    with pytest.raises(ServerFault, match=words) as fault:
        ask(captured(name))
    assert fault.value.passing == passing


@pytest.mark.parametrize(
    ("response", "fix"),
    [
        (captured("ollama.unknown-model"), "--model"),
        (captured("ollama.native-unknown-model"), "--model"),
        (captured("transformers.unknown-model"), "--model"),
        (captured("ollama-no-template.tool"), "--no-tools"),
        (error(404, "The model `x` does not exist."), "--model"),
        (error(400, '"auto" tool choice requires --enable-auto-tool-choice'), "--no-tools"),
        (error(500, "tools param requires --jinja flag"), "--no-tools"),
        (error(401), "HARNESS_API_KEY"),
        (error(403), "HARNESS_API_KEY"),
        (document([{"error": {"message": "API key not valid."}}], 400), "HARNESS_API_KEY"),
        (document({"error": {"message": "No.", "code": "insufficient_quota"}}, 429), "credit"),
        (page(404), "--base-url"),
        (Response([], 302, {"Location": "/login?token=1"}), "redirects to /login; "),
    ],
)
def test_what_every_request_would_meet_is_a_refusal_with_its_mend(response, fix):
    with pytest.raises(ServerRefusal, match=fix):
        ask(response)


@pytest.mark.parametrize("key", ["reasoning_content", "reasoning", "thinking"])
def test_each_name_for_thinking(key):
    reply = ask(stream({key: "Let me "}, {key: "see."}, {"content": "Friday."}))
    assert (reply.reasoning, reply.content) == ("Let me see.", "Friday.")


def test_thinking_under_two_names_at_once_is_kept_once():
    assert ask(stream({"reasoning": "Hm.", "reasoning_content": "Hm."})).reasoning == "Hm."


def test_content_in_parts_and_a_refusal_are_text():
    thought = {"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]}
    reply = ask(stream({"content": [thought, {"type": "text", "text": "No"}]}, {"refusal": "pe."}))
    assert (reply.reasoning, reply.content) == ("Hm.", "Nope.")


A, B = ("a", '{"x": 1}'), ("b", '{"y": 2}')


@pytest.mark.parametrize(
    ("fragments", "expected"),
    [
        pytest.param([fragment(*A, id="1"), fragment(*B, id="2")], [A, B], id="no index"),
        pytest.param(
            [fragment("a", '{"x"'), fragment(None, ": 1}"), fragment(*B)], [A, B], id="nor an id"
        ),
        pytest.param(
            [fragment("a", '{"x"', id="1"), fragment(*B, id="2"), fragment(None, ": 1}", id="1")],
            [A, B],
            id="interleaved by id",
        ),
        pytest.param(
            [fragment("a", index=0), fragment(*B, index=1), fragment(None, A[1], index=0)],
            [A, B],
            id="interleaved by index",
        ),
        pytest.param(
            [fragment(*A, index=0, id="1"), fragment(*B, index=0, id="2")], [A, B], id="all at 0"
        ),
        pytest.param([fragment(*A, index=0)] * 2, [A, A], id="twins at 0 with no id"),
        pytest.param(
            [fragment(*A, index=0, id="1"), fragment(*B, index=1, id="1")], [A, B], id="one id"
        ),
        pytest.param(
            [fragment("a", piece, index=0, id="1") for piece in ('{"x"', ": 1}", None)],
            [A],
            id="name and id in every fragment",
        ),
        pytest.param(
            [fragment("a", '{"x"', index=0, id="1"), fragment(None, ": 1}", index=0, id="2")],
            [A],
            id="a new id in every fragment",
        ),
        pytest.param(
            [fragment("get_", index=0, id="1"), fragment("time", "{}", index=0)],
            [("get_time", "{}")],
            id="name in pieces",
        ),
        pytest.param([fragment("a", {"x": 1}, index=0)], [A], id="arguments as an object"),
        pytest.param([fragment("a", index=0)], [("a", "{}")], id="no arguments"),
        pytest.param([fragment("a"), fragment("a")], [("a", "{}")] * 2, id="bare twins"),
        pytest.param([fragment("a", "{x", index=0)], [("a", "{x")], id="bad arguments are kept"),
    ],
)
def test_call_fragments(fragments, expected):
    reply = ask(stream(*fragments, finish="stop"))
    assert called(reply) == expected
    assert len({call.id for call in reply.calls} - {""}) == len(expected)


HI = [chunk({"content": "Hi"}), chunk({}, "stop")]


@pytest.mark.parametrize(
    "response",
    [
        pytest.param(Response(HI), id="no [DONE]"),
        pytest.param(Response(HI, broken=True), id="dropped after the finish"),
        pytest.param(Response([HI[0], HI[1].rstrip()]), id="no last line end"),
        pytest.param(Response([*HI, 'data: {"choices": [], "us']), id="torn counts"),
        pytest.param(Response([line.replace("\n", "\r\n") for line in HI]), id="CRLF"),
        pytest.param(Response([line[:-1] for line in HI]), id="no blank lines"),
        pytest.param(Response([line.replace("data: ", "data:") for line in HI]), id="no space"),
        pytest.param(Response(["\ufeff: ping\n\nevent: x\nid: 1\ndata:\n\n", *HI]), id="extras"),
        pytest.param(Response([line.replace(", ", ",\ndata: ") for line in HI]), id="many lines"),
        pytest.param(Response([event({"choices": None, "error": None}), *HI]), id="nulls"),
        pytest.param(stream({"content": "Hi"}, finish=None), id="counts and [DONE] alone"),
        pytest.param(
            Response([json.dumps({"choices": [{"message": {"content": "Hi"}}]}, indent=2)]),
            id="not streamed",
        ),
    ],
)
def test_framings(response):
    assert ask(response).content == "Hi"


@given(st.text(), st.integers(1, 40))
def test_text_survives_any_splitting_of_the_bytes(text, size):
    delta = {"choices": [{"delta": {"content": text}, "finish_reason": "stop"}]}
    data = f"data: {json.dumps(delta, ensure_ascii=False)}\n\n".encode()
    events = openai._Events(Connection("http://127.0.0.1"))
    for start in range(0, len(data), size):
        events.feed(data[start : start + size])
    events.end()
    assert events.reply.content == text


_KEYS = "choices delta message content tool_calls function name arguments index id usage error code"
_JSON = st.recursive(
    st.none() | st.booleans() | st.integers(0, 2) | st.text(max_size=2),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(_KEYS.split()), inner)
    ),
    max_leaves=8,
)


@given(_JSON, st.integers(0, 3))
def test_any_json_gives_text_or_a_fault(value, depth):
    for wrap in ("tool_calls", "delta", "choices")[3 - depth :]:
        value = {wrap: value if wrap == "delta" else [value]}
    events = openai._Events(Connection("http://127.0.0.1"))
    try:
        events.feed(event(value).encode())
    except ServerFault as fault:
        assert str(fault)
    else:
        events.reply.close()
        assert isinstance(events.reply.content, str)


def test_a_character_split_between_chunks_is_mended():
    assert ask(stream({"content": "\ud83d"}, {"content": "\ude00 \ud83d"})).content == "😀 \ufffd"


OVERFLOW = {"code": 400, "message": "the request exceeds the available context size"}


@pytest.mark.parametrize(
    ("response", "words", "passing"),
    [
        (cut(says("It is Friday.")), "connection broke", True),
        (cut(says("It is Friday."), broken=False), "ended before", True),
        (Response([HI[0], HI[1][:30]]), "ended before", True),
        (Response([HI[0], "data: [DONE]\n\n"]), "ended before", True),
        (Response(["data: [DONE]\n\n"]), "no message", True),
        (Response([]), "no message", True),
        (document({"status": "ok"}), "no message", True),
        (Response([HI[0], "data: {oops\n\n", HI[1]]), "not JSON", True),
        (Response([event({"choices": "many"})]), "not shaped", True),
        (page(), "HTML page", True),
        (page(502), "HTTP 502: an HTML page", True),
        (Response([HI[0], event({"error": "out of memory"})]), "out of memory", True),
        (Response([*HI, event({"error": "out of memory"})]), "out of memory", True),
        (Response([HI[0], 'event: error\ndata: {"message": "busy"}\n\n']), "busy", True),
        (Response([event({"object": "error", "message": "dead", "code": 500})]), "dead", True),
        (Response([event({"error": OVERFLOW}), "data: [DONE]\n\n"]), "context size", False),
        (Response([f"error: {json.dumps(OVERFLOW)}\n\ndata: [DONE]\n\n"]), "context size", False),
        (document({"error": {"message": "overloaded"}}), "overloaded", True),
        (says("It is", finish="abort"), "gave up", True),
        (says("It is", finish="error"), "gave up", True),
        (error(429, "Slow down"), "HTTP 429", True),
        (error(503, "model x not found in any replica yet"), "HTTP 503", True),
        (error(500, "The model produced output that does not match"), "not be parsed", False),
        (error(500, "error parsing tool call: raw='model not found'"), "not be parsed", False),
    ],
)
def test_anything_short_of_a_whole_reply_is_a_fault(response, words, passing):
    with pytest.raises(ServerFault, match=words) as fault:
        ask(response)
    assert fault.value.passing == passing


@pytest.mark.parametrize("pieces", [[HI[0], 5.0], itertools.cycle([": ping\n\n", 0.02])])
def test_silence_times_out_even_with_keep_alives(pieces):
    with pytest.raises(ServerFault, match=r"said nothing for 0.2 s"):
        ask(Response(pieces), timeout=0.2)


def test_a_slow_reply_may_outlast_the_timeout():
    assert ask(Response([HI[0], 0.3] * 4 + [HI[1]]), timeout=1).content == "Hi" * 4


def test_an_endless_reply_is_cut_and_kept():
    reply = ask(Response(itertools.repeat(chunk({"reasoning": "again " * 9999}))))
    assert (len(reply.reasoning), reply.finish_reason) == (MAX_REPLY_CHARACTERS, "length")


def test_endless_calls_are_cut():
    reply = ask(Response(chunk(fragment("a", "{}", index=n)) for n in itertools.count()))
    assert (len(reply.calls), reply.cut) == (MAX_CALLS, True)


def test_an_endless_stream_of_nothing_is_a_fault(monkeypatch):
    monkeypatch.setattr(openai, "MAX_STREAM_BYTES", 10**5)
    with pytest.raises(ServerFault, match="without any text"):
        ask(Response(itertools.repeat(chunk({}))))


@pytest.mark.parametrize("status", [200, 500])
def test_an_endless_line_is_refused(status):
    with pytest.raises(ServerFault, match="over the limit of 32 MiB"):
        ask(Response(itertools.repeat(b"x" * 2**20), status))


@pytest.mark.parametrize("depth", [101, 100_000])
def test_deep_nesting_is_refused(depth):
    with pytest.raises(ServerFault, match="nested over 100"):
        ask(Response([f'data: {{"choices": {"[" * depth}{"]" * depth}}}\n\n']))


def test_brackets_in_text_are_not_nesting():
    assert ask(stream({"content": "[" * 500})).content == "[" * 500


def test_the_key_and_escape_codes_are_kept_out_of_what_the_server_said():
    with pytest.raises(ServerFault) as fault:
        ask(error(500, f"\x1b[2J{'.' * 285}{KEY}"), KEY)
    assert "sk-" not in str(fault.value) and "\x1b" not in str(fault.value)
    assert ask(says(f"It is {KEY}"), KEY).content == "It is [key]"
    assert KEY not in ask(calls("a", json.dumps({"key": KEY})), KEY).calls[0].arguments
    assert ask(says("I run on ollama"), "ollama").content == "I run on ollama"


def test_retries_are_bounded():
    with MockServer(error(500)) as server, pytest.raises(ServerFault):
        ask_with_retries(server.url, retries=2)
    assert len(server.requests) == 3


def test_one_completion_after_faults():
    replies = error(429), cut(says("No")), says("Yes.", model="judge-1")
    with MockServer(*replies, key=KEY) as server:
        answer = ask_with_retries(server.url, {"temperature": 0}, KEY)
    assert (answer.content, answer.model) == ("Yes.", "judge-1")
    assert server.requests[-1]["temperature"] == 0


def test_retry_after_is_waited_out():
    times = []

    def busy_once(body):
        times.append(time.monotonic())
        return error(429, Retry_After="0.3") if len(times) == 1 else says("Yes.")

    with MockServer(busy_once) as server:
        ask_with_retries(server.url)
    assert times[1] - times[0] >= 0.29


def test_a_wait_of_hours_is_not_waited_out():
    with pytest.raises(Outage, match="7200 s") as fault:
        ask(error(429, Retry_After="7200"))
    assert not fault.value.passing


def test_retry_after_as_seconds_or_a_date():
    assert retry_after(formatdate(time.time() + 100, usegmt=True)) == pytest.approx(100, abs=10)
    assert retry_after(formatdate(0, usegmt=True)) == 0
    assert [retry_after(text) for text in ("7", "", "soon", "-1", "nan")] == [7, *[None] * 4]


def test_a_compressed_reply_is_read():
    packed = Response([gzip.compress("".join(HI).encode())])
    assert ask(replace(packed, headers={"Content-Encoding": "gzip"})).content == "Hi"

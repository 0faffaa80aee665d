import json
import shutil
from dataclasses import replace
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mock_openwebui import DATA, captured, stored
from paths import ROOT

from harness.errors import InputError
from harness.importing.chats.reader import read_samples
from harness.records.cards.card import read_card
from harness.records.transcripts.clock_zone import clock_zone
from harness.records.transcripts.openwebui_message import read_reply
from harness.records.transcripts.sample import Sample, Step, ToolCall, Turn
from harness.records.variables import expand, unexpanded, variables

CARD = read_card(ROOT / "rounds/e19/card.md")
ZONE = "America/New_York"
ANSWER = "According to the clock tool it is Thursday, December 24, 2026 (America/New_York)."
MOMENT = datetime(2026, 9, 12, 2, 30, 11, tzinfo=UTC)
CALL = {
    "name": "get_current_timestamp",
    "arguments": {},
    "result": '{"user_timezone":"Asia/Tokyo"}',
}
BARE = {"user": "What day is it?", "steps": [{"content": "Friday."}]}
RECORD = BARE | {
    "id": "d1",
    "asked_at": "2026-09-12T02:30:11Z",
    "timezone": ZONE,
    "system": "",
    "tools": [CALL["name"]],
    "steps": [{"reasoning": "Hm.", "content": "", "tool_calls": [CALL]}, {"content": "Friday."}],
}
STEPS = (Step("Hm.", "", (ToolCall(CALL["name"], "{}", CALL["result"]),)), Step("", "Friday."))
SAMPLE = Sample("d1", (Turn("What day is it?", MOMENT, STEPS),), "", (CALL["name"],), ZONE)
LINE, OTHER = json.dumps(RECORD), json.dumps(RECORD | {"id": "d2"})


@pytest.fixture
def read(tmp_path):
    """Read bytes, text, or records to be written one a line. `read.said` has the warnings."""

    def read(*content, card=CARD, **supplied):
        first = content[0]
        data = first if isinstance(first, str | bytes) else "\n".join(map(json.dumps, content))
        (tmp_path / "file").write_bytes(data if isinstance(data, bytes) else data.encode())
        return read_samples(tmp_path / "file", card, say=read.said.append, **supplied)

    read.said = []
    return read


def test_the_variables_follow_the_zone():
    values = variables(MOMENT, ZONE)
    text = expand("{{CURRENT_WEEKDAY}} {{CURRENT_DATETIME}} {{CURRENT_TIMEZONE}} {{X}}", values)
    assert text == "Friday 2026-09-11 22:30:11 America/New_York {{X}}"
    assert unexpanded(text + text) == ["{{X}}"]


@pytest.mark.parametrize(
    "content",
    [
        f"{LINE}\n{OTHER}\n",
        f"\ufeff{LINE}\r\n\r\n{OTHER}",
        f"{LINE}\n{OTHER}".encode("utf-16"),
        f"# saved on Friday\n{LINE},\n{OTHER},\n",
        f"```jsonl\n{LINE}\n{OTHER}\n```\n",
        f"{LINE}{OTHER}",
        f"[{LINE}]\n\ufeff[{OTHER}]",
        json.dumps([RECORD, RECORD | {"id": "d2"}], indent=2),
    ],
    ids=[
        "plain",
        "windows",
        "utf-16",
        "commented",
        "fenced",
        "joined",
        "two arrays",
        "indented array",
    ],
)
def test_json_reads_alike_however_it_is_saved(read, content):
    assert read(content) == [SAMPLE, replace(SAMPLE, id="d2")]


@pytest.mark.parametrize(
    "change",
    [
        {"asked_at": 1789180211},
        {"asked_at": 1789180211000},
        {"asked_at": "2026-09-11 22:30:11-04:00"},
        {"timezone": " america/new york"},
        {"tools": [{"type": "function", "function": {"name": CALL["name"]}}]},
        {"user": [{"type": "text", "text": "What day is it?"}]},
        {"expect": {"total": 3}, "history": {}},
    ],
)
def test_a_value_may_be_spelled_another_way(read, change):
    assert read(RECORD | change) == [SAMPLE]


def test_a_key_may_be_spelled_another_way(read):
    text = LINE.replace("asked_at", "askedAt").replace("tool_calls", "Tool Calls")
    assert read(text.replace('"timezone', '"time_zone').replace('"user"', '"USER"')) == [SAMPLE]


def test_null_is_missing_except_in_a_tools_own_data(read):
    call = {"name": "f", "arguments": {"Asked At": None}, "result": [None], "function": None}
    steps = [{"content": None, "tool_calls": [call]}, {"content": "\ud83d", "reasoning": None}]
    (sample,) = read(BARE | {"steps": steps, "model": None, "turns": None, "\ud83d": 1})
    assert sample.calls == (ToolCall("f", '{"Asked At": null}', "[null]"),)
    assert (sample.answer, sample.model) == ("\ud83d", None)


def test_tool_calls_of_null_show_that_none_was_made(read):
    assert read(BARE | {"steps": [{"content": "Friday.", "tool_calls": None}]})[0].shows_calls


def test_a_stray_byte_leaves_the_text_around_it_whole(read):
    (sample,) = read(
        '{"user": "é", "steps": [{"content": "日?本"}]}'.encode().replace(b"?", b"\x92")
    )
    assert (sample.turns[0].user, sample.answer) == ("é", "日’本")


def test_a_file_that_is_not_text_is_refused(read):
    with pytest.raises(InputError, match="file: this is not a text file"):
        read(b"\0\0\0\x18ftypmp42")


def test_a_time_with_no_offset_is_not_read_silently(read):
    assert read(RECORD | {"asked_at": "2026-09-12 02:30:11"})[0].asked_at == MOMENT
    assert "1 of 1 samples: its asked_at has no Z or offset, and was read as UTC" in read.said[0]


def test_what_a_record_does_not_show_is_unknown_and_not_empty(read):
    (sample,) = read(BARE)
    assert (sample.system, sample.tools, sample.timezone, sample.asked_at) == (None,) * 4
    assert not sample.shows_calls


def test_twins_with_no_id_are_two_samples_on_every_reading(read):
    ids = [sample.id for sample in read(BARE, BARE)]
    assert len(set(ids)) == 2
    assert ids == [sample.id for sample in read(BARE, BARE, timezone=ZONE, system="Hello.")]


def test_a_record_repeated_with_its_id_is_one_sample(read):
    assert read(RECORD, RECORD) == [SAMPLE]
    assert "left out 1" in read.said[0]


def test_a_conversation_may_have_several_turns(read):
    (sample,) = read({"turns": [RECORD, {"user": "Sure?", "steps": [{"content": "Yes."}]}]})
    assert [turn.answer for turn in sample.turns] == ["Friday.", "Yes."]


def test_a_failed_request_is_an_error_and_an_empty_answer_is_not(read):
    failed, empty = read({"user": "Hi", "error": "HTTP 500"}, BARE | {"steps": [{"content": ""}]})
    assert (failed.error, empty.error) == ("HTTP 500", None)


def test_the_flags_supply_only_what_is_lacking(read):
    supplied = {"timezone": "Europe/Berlin", "system": "It is {{CURRENT_DATETIME}}."}
    lacking = {"timezone": None, "system": None}
    whole, with_clock, bare = read(
        RECORD, RECORD | lacking | {"id": "d2"}, BARE | {"asked_at": RECORD["asked_at"]}, **supplied
    )
    assert whole == SAMPLE
    assert (with_clock.timezone, with_clock.system) == ("Asia/Tokyo", "It is 2026-09-12 11:30:11.")
    assert (bare.timezone, bare.system) == ("Europe/Berlin", "It is 2026-09-12 04:30:11.")


@pytest.mark.parametrize(("zone", "words"), [(None, "add --timezone"), (ZONE, "shows no time")])
def test_a_date_variable_is_never_filled_by_guessing(read, zone, words):
    with pytest.raises(InputError, match=f"file:1: .*{words}"):
        read(BARE, timezone=zone, system="{{CURRENT_DATE}}")


@pytest.mark.parametrize(
    ("result", "zone"),
    [
        (json.dumps(CALL["result"]), "Asia/Tokyo"),
        ("{'user_timezone': 'Asia/Tokyo'}", "Asia/Tokyo"),
        (r'{"user_timezone":"Asia\/Tokyo"}', "Asia/Tokyo"),
        ('{"user_timezone":"Not/AZone"}', None),
    ],
)
def test_a_clock_result_tells_the_zone(result, zone):
    step = Step(tool_calls=(ToolCall("clock", "{}", result),))
    assert clock_zone(Sample("", (Turn("", None, (step,)),))) == zone


@pytest.mark.parametrize(
    ("bad", "words"),
    [
        (OTHER[:-30], "cut short"),
        (OTHER[:-1], "cut short"),
        ("{'user': 'Hi'}", "not JSON"),
        (OTHER[:-1] + ",}", "comma"),
        ("42", "not a record"),
        ('{"a":' * 100_000, "nested too deeply"),
        ('{"n": ' + "9" * 5000 + "}", "huge number"),
        ('{"messages": []}', 'no "user"'),
        ('{"user": "Hi", "answer": "Hello"}', 'no "steps"'),
        (json.dumps(BARE | {"steps": "Friday."}), "expected `array.*got `str` in `steps`; fix"),
        (json.dumps(BARE | {"steps": [{"content": 7}]}), r"got `int` in `steps\[0\].content`"),
        (json.dumps(BARE | {"steps": [{"text": "Friday."}]}), 'a step has no "content"'),
        (json.dumps(BARE | {"steps": [{"tool_calls": [{}]}]}), 'no "name"'),
        (json.dumps(BARE | {"asked_at": "2026-09-12"}), "time of day"),
        (json.dumps(BARE | {"asked_at": "01/02/2026 10:00"}), "two ways"),
        (json.dumps(BARE | {"timezone": "Mars/Olympus"}), "IANA"),
        (json.dumps(BARE | {"id": "a\nb"}), "on one line"),
        (json.dumps(RECORD | {"system": "Other."}), "line 1 has the id d1 too"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_line_is_named(read, bad, words):
    with pytest.raises(InputError, match=f"file:3: .*{words}"):
        read(f"{LINE}\n\n{bad}\n{json.dumps(BARE)}\n")


@pytest.mark.parametrize(
    ("content", "words"),
    [("", "no samples"), ("[]", "no samples"), (f"[{LINE},", "closing ]"), ("Hi", "no transcript")],
)
def test_a_file_with_nothing_whole_in_it_is_refused(read, content, words):
    with pytest.raises(InputError, match=words):
        read(content)


def test_a_saved_transcript_is_known_by_its_content(read):
    text = "[saved by hand]\n=== USER 2026-09-12T02:30:11Z\nWhat day?\n=== ASSISTANT\nFriday.\n"
    (sample,) = read(text, timezone=ZONE, system="{{CURRENT_WEEKDAY}}")
    assert (sample.asked_at, sample.system, sample.answer) == (MOMENT, "Friday", "Friday.")


def test_the_text_export_shows_no_calls_and_no_time(read):
    (sample,) = read((DATA / "export_single_chat.txt").read_bytes())
    assert (sample.answer, sample.shows_calls, sample.asked_at) == (ANSWER, False, None)


def test_a_text_export_that_opens_with_json_is_still_text(read):
    assert read('### USER\n{"a": 1}\n\n### ASSISTANT\nValid.')[0].answer == "Valid."


def test_one_exported_chat(read):
    (sample,) = read((DATA / "export_single_chat.json").read_bytes(), timezone="Europe/Berlin")
    assert (sample.id, sample.model) == ("b40114b8-3326-411c-b92c-acf4ea4cd11d", "e19")
    assert sample.asked_at == datetime(2026, 12, 25, 1, 5, 18, tzinfo=UTC)
    assert (sample.timezone, sample.system, sample.tools) == (ZONE, None, None)
    assert sample.steps[1] == Step("I have what I need.\nAnswer briefly.", ANSWER)
    assert json.loads(sample.calls[0].result)["current_timestamp"] == 1798160719
    assert read(captured("export_single_chat")[0]) == [sample]


def test_all_chats_read_alike_as_an_array_and_as_lines(read):
    samples = read((DATA / "export_all_chats.json").read_bytes())
    assert len(samples) == 3
    assert samples == read((DATA / "api_chats_all.ndjson").read_bytes())
    assert "2 models: e19, qwen-mock:latest" in read.said[1]


def test_a_regenerated_answer_is_a_further_sample_with_its_own_time(read):
    first, second = read(captured("export_regenerated_branch"))
    assert (second.asked_at - first.asked_at).seconds == 9
    assert len(first.turns) == len(second.turns) == 1
    (record,) = captured("export_regenerated_branch")
    history = record["chat"]["history"]
    history["messages"] = dict(reversed(history["messages"].items()))
    assert read(record) == [first, second]


def test_a_card_with_a_follow_up_takes_the_branch_that_asks_it(read):
    card = replace(CARD, prompts=(CARD.prompt, "And yesterday? [two]"))
    (sample,) = read(captured("export_regenerated_branch"), card=card)
    assert [len(turn.calls) for turn in sample.turns] == [1, 2]


def chat(question="What day is it?", answer=None, **more):
    asked = {"role": "user", "content": question, "parentId": None}
    answer = (answer or stored()) | {"role": "assistant", "parentId": "q"}
    messages = {"q": asked, f"a-{question}": answer}
    return {"chat": {"history": {"messages": messages}, **more}}


def test_chats_are_picked_generously_by_their_first_question(read):
    alike = ["what day is it", " WHAT  day is\xa0it ??\n", "What day is it？"]
    samples = read(*map(chat, [*alike, "What day is it tomorrow?", "What time is it?"]))
    assert [sample.turns[0].user for sample in samples] == alike
    assert "in 3 of 5 chats" in read.said[0]


def test_finding_no_chat_is_an_error_that_says_why(read):
    card = replace(CARD, prompts=("And yesterday? [two]",))
    with pytest.raises(InputError, match=r"in 0 of 1 chats.* 1 where it follows other messages"):
        read(captured("export_regenerated_branch"), card=card)


def test_a_chats_own_prompt_is_only_a_part_of_the_whole(read):
    record = chat(params={"system": "It is {{CURRENT_WEEKDAY}}."})
    assert read(record)[0].system is None
    assert read(record, system="Be brief.")[0].system == "Be brief.\nIt is Thursday."
    assert read(record, system="")[0].system == "It is Thursday."


def test_details_blocks_read_as_the_output_of_the_same_turn():
    history = captured("chat_from_v0.8.12")[0]["chat"]["history"]
    message = history["messages"][history["currentId"]]
    assert len(read_reply(message).steps) == 2
    assert read_reply(message | {"output": None}) == read_reply(message)


def test_an_empty_content_does_not_hide_the_output():
    assert read_reply(stored() | {"content": ""}).steps[-1].content == ANSWER


def test_plain_content_cannot_show_calls_and_keeps_a_models_own_details():
    text = "<details><summary>More</summary>Friday</details>"
    reply = read_reply({"content": text})
    assert (reply.steps, reply.shows_calls) == ((Step(content=text),), False)


def test_a_reply_that_was_edited_is_read_as_the_model_wrote_it():
    reply = read_reply({"content": "Friday.", "originalContent": "Monday."})
    assert reply.steps[-1].content == "Monday."
    assert "edited" in reply.flags[0]


def test_a_part_that_is_not_read_leaves_the_calls_unknown():
    reply = read_reply(
        {"output": [{"type": "web_search_call", "output": {}}, stored()["output"][-1]]}
    )
    assert (reply.flags, reply.shows_calls) == (("its part web_search_call was not read",), False)


def test_a_legacy_tool_call_is_read_from_the_sources():
    source = {"source": {"name": "net/now"}, "document": ["2026-12-25"], "tool_result": True}
    reply = read_reply({"content": "Friday.", "sources": [source, {"document": ["a file"]}]})
    call = ToolCall("now", "{}", "2026-12-25")
    assert reply.steps == (Step(tool_calls=(call,)), Step(content="Friday."))


def test_parallel_calls_are_paired_by_id_and_a_preamble_is_not_the_answer():
    message = stored("two")
    message["output"][4:6] = reversed(message["output"][4:6])
    first, last = read_reply(message).steps
    assert (first.content, last.content) == ("Let me check the clock.", ANSWER)
    assert ["calculated_iso" in call.result for call in first.tool_calls] == [False, True]


def test_a_turn_that_ends_on_a_result_has_an_empty_answer():
    message = stored("two")
    assert read_reply(message | {"output": message["output"][:6]}).steps[-1] == Step()


@pytest.mark.parametrize(
    ("message", "error"),
    [
        (stored("http500"), "Open WebUI reported: scripted 500"),
        (stored("miderr"), "Open WebUI reported: scripted mid-stream failure"),
        ({"content": "Uh-oh!", "error": True}, "Open WebUI reported: Uh-oh!"),
        (stored("in flight"), "the reply was stopped before its end"),
        (stored("stopped"), "the reply was stopped before its end"),
        (
            {"output": stored()["output"][:2]},
            "Open WebUI did not run the tool that the model called",
        ),
        (stored() | {"error": {"content": "Tool-call limit reached (256 iterations)."}}, None),
        *((stored(case), None) for case in ("empty", "ask", "ghost", "badargs", "boom", "length")),
    ],
)
def test_only_the_servers_fault_is_an_error(read, message, error):
    assert read(chat(answer=message))[0].error == error


JUNK = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=1), inner),
    max_leaves=3,
)


def places(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


@settings(max_examples=150)
@given(st.data(), st.sampled_from([LINE, json.dumps(chat())]), JUNK)
def test_a_wrong_value_anywhere_gives_a_sample_or_a_placed_error(read, data, text, junk):
    record = json.loads(text)
    holder, key = data.draw(st.sampled_from(list(places(record))))
    holder[key] = junk
    try:
        assert all(sample.id and sample.turns for sample in read(record))
    except InputError as error:
        assert error.path


def test_importing_twice_adds_nothing_and_copies_no_account(command, tmp_path):
    (tmp_path / "rounds/e19").mkdir(parents=True)
    shutil.copy(CARD.path, tmp_path / "rounds/e19")
    flags = ("-C", tmp_path, "--card", "e19", "--round", "v1")
    assert command("import", DATA / "export_all_chats.json", *flags).code == 0
    first = {path.name: path.read_text("utf-8") for path in tmp_path.glob("rounds/e19/v1/*")}
    assert command("import", DATA / "api_chats_all.ndjson", *flags).code == 0
    assert first == {path.name: path.read_text("utf-8") for path in tmp_path.glob("rounds/*/v1/*")}
    assert first["result.txt"].count("=== SAMPLE") == 3
    for private in ("Bea Browser", captured("export_all_chats")[0]["user_id"]):
        assert private not in "".join(first.values())

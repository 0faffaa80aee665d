"""A person's data stays out of the model's reach, and what a sample writes is named."""

import html
import json

import pytest
from mock_openwebui import stored

from harness.backends.openwebui.built_ins import writes_of
from harness.records.transcripts.sample import Sample, Step, ToolCall, Turn

NOTES, MEMORIES = "/api/v1/notes/", "/api/v1/memories/"
SUCCESS = '{"status":"success","id":"1"}'


@pytest.fixture
def personal(server):
    server.listed["plans"] = {"title": "Plans"}
    server.pages[NOTES] = [{"id": "n", "title": "Diary", "user": {"id": "me"}}]
    server.pages[MEMORIES] = [{"id": "m", "user_id": "me", "content": "Lives in Oslo"}]


def calling(name, result=SUCCESS):
    """The ordinary reply, with another tool in place of the clock."""
    reply = stored()
    for item in reply["output"]:
        if item["type"] == "function_call":
            item["name"] = name
        elif item["type"] == "function_call_output":
            item["output"] = [{"type": "input_text", "text": result}]
    return reply


def test_a_personal_account_is_refused_with_the_ways_out(server, personal, run):
    ended = run()
    assert (ended.code, server.asked) == (2, [])
    assert "holds chats and notes and memories of its own" in ended.err
    assert "dedicated account" in ended.err
    assert "memories under Settings, Personalization" in ended.err
    assert "allow_personal_account = true" in ended.err
    assert not any(private in ended.err for private in ("Plans", "Diary", "Oslo"))


def test_the_setting_accepts_the_risk(server, personal, run):
    assert (run(allow_personal_account=True).code, len(server.asked)) == (0, 1)


@pytest.mark.parametrize("place", ["pinned", "archived", "folders"])
def test_a_chat_outside_the_plain_list_counts(server, run, place):
    server.listed["plans"] = {"title": "Plans", place: True}
    assert "holds chats of its own" in run().err


@pytest.mark.parametrize("messages", [{}, {"1": {}}, {"roundbook-1": {}, "2": {}}])
def test_a_persons_untitled_chat_counts(server, run, messages):
    server.chats["untitled"] = messages
    ended = run()
    del server.chats["untitled"]
    assert "holds chats of its own" in ended.err


def test_a_chat_that_a_run_left_does_not_count_and_is_kept(server, run):
    server.faults["DELETE"] = [401]
    run()
    assert run().code == 0
    assert server.asked[0]["id"] in server.chats.popitem()[1]


def test_a_chat_that_another_run_has_just_deleted_does_not_count(server, run):
    server.listed["gone"] = {}
    assert run().code == 0


def test_a_note_that_someone_else_shares_does_not_count(server, run):
    server.pages[NOTES] = [{"id": "n", "title": "House rules", "user": {"id": "another"}}]
    assert run().code == 0


@pytest.mark.parametrize(
    ("meta", "flags", "held"),
    [
        ({}, ("--no-tools",), "memories"),
        ({"capabilities": {"builtin_tools": False}}, (), "memories"),
        ({"builtinTools": {"chats": False, "memory": False}}, (), "notes and memories"),
        ({"builtinTools": {"notes": False}, "capabilities": {"memory": False}}, (), "chats"),
    ],
)
def test_only_what_the_model_can_reach_counts(server, personal, run, meta, flags, held):
    server.meta |= meta
    assert f"holds {held} of its own" in run(*flags).err


def test_with_no_tools_and_no_memory_nothing_is_in_reach(server, personal, run):
    server.pages["/api/v1/users/user/settings"] = {"ui": {"memory": False}}
    assert run("--no-tools").code == 0


@pytest.mark.parametrize(
    ("path", "status", "detail", "features"),
    [
        (NOTES, 403, "Notes is disabled", {}),
        (NOTES, 401, "401 Unauthorized", {"notes": False}),
        (MEMORIES, 404, "We could not find what you're looking for :/", {}),
        (MEMORIES, 403, "You do not have permission to access this resource.", {"memories": False}),
    ],
)
def test_a_feature_that_is_off_holds_nothing(server, run, path, status, detail, features):
    server.faults, server.fault_detail = {f"GET {path}": [status]}, detail
    server.pages["/api/v1/users/permissions"]["features"] = features
    assert run().code == 0


def test_a_server_without_the_feature_holds_nothing(server, run):
    del server.pages[NOTES]
    assert run().code == 0


@pytest.mark.parametrize("path", [NOTES, MEMORIES, "/api/v1/chats/archived"])
@pytest.mark.parametrize("status", [403, 500])
def test_a_listing_that_fails_is_not_taken_as_empty(server, run, path, status):
    server.faults[f"GET {path}"] = [status]
    ended = run()
    assert (ended.code, server.asked) == (2, [])
    assert f"cannot tell whether this Open WebUI account holds {path.split('/')[3]}" in ended.err


def test_a_listing_in_a_strange_form_is_not_taken_as_empty(server, run):
    server.pages[NOTES] = {"items": [{"id": "n"}]}
    assert "cannot tell" in run().err


def test_check_and_settle_refuse_as_run_does(server, run, command, tmp_path):
    run("--samples", "2")
    run("--samples", "2")
    server.pages[MEMORIES] = [{"id": "m"}]
    settle = ("settle", "v1", "v2", "--no-report", "--budget", "2", "-C", tmp_path)
    for ended in (command("check", "-C", tmp_path), command(*settle)):
        assert ended.code != 0
        assert "holds memories of its own" in " ".join((ended.out + ended.err).split())
    assert len(server.asked) == 4

    with (tmp_path / "harness.toml").open("a") as settings:
        settings.write("allow_personal_account = true\n")
    server.replies = [calling("add_memory")]
    assert "wrote to the account's memory" in command(*settle).err
    assert len(server.asked) == 6


def test_a_sample_that_writes_is_named_everywhere(server, run, command, tmp_path):
    server.replies = [stored(), calling("add_memory"), calling("search_notes", "[]")]
    ended = run("--samples", "3")
    first, writer, last = ended.transcript.samples
    assert (first.flags, last.flags) == ((), ())
    assert writer.flags == ("it wrote to the account's memory",)

    named = f"Sample {writer.id} wrote to the account's memory"
    assert named in ended.out
    assert named in command("score", "-C", tmp_path).out
    command("report", "v1", "-C", tmp_path)
    pages = [html.unescape(page.read_text("utf-8")) for page in tmp_path.glob("reports/**/*.html")]
    assert any(named in page for page in pages)


def test_a_write_by_an_attempt_that_is_retried_is_reported(server, run):
    server.replies = [calling("write_note") | {"error": {"content": "scripted 500"}}, stored()]
    ended = run()
    assert (ended.code, ended.sample.flags) == (0, ())
    assert "The model wrote to the account's notes" in ended.err


@pytest.mark.parametrize(
    ("name", "result", "writes"),
    [
        ("update_memory", '[{"action":"add"}]', ["wrote to the account's memory"]),
        ("replace_memory_content", SUCCESS, ["wrote to the account's memory"]),
        ("delete_memory", SUCCESS, ["wrote to the account's memory"]),
        ("replace_note_content", SUCCESS, ["wrote to the account's notes"]),
        ("add_memory", json.dumps({"error": "501"}), ["may have written to the account's memory"]),
        ("replace_note_content", json.dumps({"error": "Note not found"}, indent=2), []),
        ("add_memory", 'Error: Tool "add_memory" not found.', []),
        ("add_memory", None, []),
        ("list_memories", "[]", []),
    ],
)
def test_writes_are_told_from_the_calls(name, result, writes):
    turns = (Turn("Hi", steps=(Step(tool_calls=(ToolCall(name, result=result),)),)),)
    assert writes_of(Sample("1", turns, tools=("other built-ins",))) == writes
    assert writes_of(Sample("1", turns, tools=(name,))) == []

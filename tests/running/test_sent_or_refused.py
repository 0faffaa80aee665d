"""What the user asks for is sent, or is refused before anything is asked."""

from pathlib import Path

import pytest
from mock_openwebui import KEY, MockOpenWebUI
from mock_server import CLOCK, MockServer, document, says
from rounds_for_reports import CARD, RIGHT

from harness import InputError, Workspace

OWN_PROMPT = "## System prompt\n\nYou are a guide."
OWN_TOOL = "## Tools\n\n### weather(city)\n\nThe weather now.\n\n```\ngrey\n```"
NO_SUCH_TOOL = "## Tools\n\n- get_quote"


def add_card(name, section=""):
    Path("rounds", name).mkdir(parents=True, exist_ok=True)
    text = CARD.replace("## Scoring", f"{section}\n\n## Scoring")
    Path("rounds", name, "card.md").write_text(text)


def add_setting(line):
    Path("harness.toml").write_text(f"{Path('harness.toml').read_text()}{line}\n")


def vary(key, *values):
    return [word for value in values for word in ("--vary", f"{key}={value}")]


def system_sent(server):
    return server.requests[-1]["messages"][0]["content"]


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    add_card("capital")
    Path("brief.txt").write_text("Be brief.\n")
    with MockServer(says(RIGHT)) as server:
        Path("harness.toml").write_text(
            f'base_url = "{server.url}"\ntimezone = "UTC"\nsamples = 1\n'
        )
        yield server


@pytest.fixture
def refusal(server, command):
    """What `run` says as it refuses these flags, having asked nothing."""

    def run(*flags):
        server.requests.clear()
        done = command("run", *flags, "--no-report")
        assert (done.code, server.requests) == (2, [])
        return done.err

    return run


# A system prompt from a file


@pytest.mark.parametrize(
    ("written", "sent"),
    [("@brief.txt", "Be brief."), ("@@brief.txt", "@brief.txt"), ("a@b", "a@b")],
)
def test_every_way_to_give_a_system_prompt_reads_it_alike(server, command, written, sent):
    command("run", "--system", written, "--no-report")
    Workspace(system=written).run()
    Workspace().run(system=written)
    Workspace().run(round="v3", samples=2)
    add_setting(f'system = "{written}"')
    Workspace().run()
    assert [body["messages"][0]["content"] for body in server.requests] == [sent] * 5
    assert f"| {sent}\n" in command("check").out


def test_a_file_is_read_once_and_a_stored_prompt_names_no_file(server):
    Path("nested.txt").write_text("@brief.txt")
    Workspace().run(vary={"system": ["@nested.txt", "Other."]})
    Workspace().run(round="v1", samples=2)
    assert system_sent(server) == "@brief.txt"


def test_the_settings_file_names_a_file_from_the_workspace(server, monkeypatch):
    add_setting('system = "@brief.txt"')
    monkeypatch.chdir("rounds")
    Path("brief.txt").write_text("Be near.")
    Workspace().run()
    assert system_sent(server) == "Be brief."
    Workspace().run(system="@brief.txt")
    assert system_sent(server) == "Be near."


def test_a_missing_file_stops_only_what_would_send_it(refusal, command):
    add_setting(f'system = "@bot {"be kind " * 99}"')
    assert "write @@" in refusal()
    assert "write @@" in command("check").out
    assert command("score").code == 0


def test_an_import_reads_the_file_too(server):
    Path("in.jsonl").write_text('{"user": "Hi", "steps": [{"content": "Canberra."}]}\n')
    done = Workspace().import_file("in.jsonl", "capital", "v1", system="@brief.txt")
    assert done.result.transcript.samples[0].system == "Be brief."


# Flags that would change nothing


@pytest.mark.parametrize(
    ("section", "flags", "words"),
    [
        (OWN_PROMPT, vary("system", "a", "b"), "its own system prompt"),
        (OWN_PROMPT, vary("model", "a", "b") + vary("system", "a", "b"), "--vary system has no"),
        (OWN_PROMPT, ["--system", "Be brief."], "would not be sent"),
        (OWN_TOOL, ["--no-tools"], "its own tools"),
        (OWN_TOOL, ["--fail-tool", CLOCK], "not among the tools on offer (weather)"),
        ("", vary("system", "Be brief.", "@brief.txt"), "twice"),
        ("", vary("temperature", "1", "1.0"), "twice"),
        ("", vary("model", "mock", "mock:latest"), "--vary model has no effect"),
        ("", ["--backend", "embedded", *vary("model", "a", "b")], "--vary model has no effect"),
        ("", ["--backend", "embedded", "--model", "a"], "give --model a .gguf file"),
        ("", ["--temperature", "1", *vary("temperature", 0, 2)], "both set and varied"),
        ("", ["--at", "traps"], "give --samples 8"),
        ("", ["--judge-mode", "reasoned"], "add --judge-model"),
        ("", ["--fail-tool", "get_quote"], "not among the tools"),
    ],
)
def test_a_flag_that_would_not_be_sent_is_refused(refusal, section, flags, words):
    add_card("capital", section)
    assert words in refusal(*flags)
    assert Workspace().round_names() == []


def test_two_spellings_of_one_address_are_no_trial(server, refusal):
    assert "--vary base_url has no effect" in refusal(*vary("base_url", server.root, server.url))


def test_an_address_is_refused_where_the_backend_takes_none(server, refusal):
    add_setting('backend = "embedded"')
    assert "would not use" in refusal("--base-url", server.url)


def test_one_card_that_takes_the_prompt_is_enough(server, command):
    add_card("own", OWN_PROMPT)
    done = command("run", *vary("system", "a", "b"), "--no-report")
    assert (done.code, len(server.requests)) == (0, 4)
    assert "own keeps its own system prompt" in done.err


def test_python_is_refused_as_the_command_is(server):
    with pytest.raises(InputError, match="both set and varied"):
        Workspace().run(model="a", vary={"model": ["b", "c"]})
    with pytest.raises(InputError, match="plugins cannot change"):
        Workspace().run(plugins=["mine.py"])
    assert server.requests == []


def test_a_resumed_round_drops_no_flag(server, refusal):
    Workspace().run(note="Before")
    assert "a note is stored only with new ones" in refusal("--round", "v1", "--note", "After")
    assert Workspace().run(round="v1", note="Before").failed == 0


def test_a_variant_that_has_not_started_keeps_its_value(server, refusal):
    Workspace().run(vary={"temperature": [0, 1]})
    for file in Path("rounds/capital/v2").iterdir():
        file.unlink()
    Path("rounds/capital/v2").rmdir()
    assert "temperature was 1.0 and is now 2.0" in refusal("--round", "v2", "--temperature", "2")


# What `check` finds


@pytest.mark.parametrize(
    ("section", "setting", "words"),
    [
        (NO_SUCH_TOOL, "", "other cannot be asked: there is no tool 'get_quote'"),
        (NO_SUCH_TOOL, 'backend = "embedded"', "there is no tool 'get_quote'"),
        ("## Tools\n\n- http_headers", "", "http_headers is off"),
        ("", 'tools = ["get_quote"]', "there is no tool 'get_quote'"),
    ],
)
def test_check_finds_a_tool_that_run_refuses(refusal, command, section, setting, words):
    add_card("other", section)
    add_setting(setting)
    checked = command("check")
    assert checked.code == 2 and words in checked.out
    assert words in refusal()


def test_check_finds_tools_that_the_template_would_drop(server, refusal, command):
    server.routes["/props"] = document({"chat_template_caps": {"supports_tools": False}})
    add_setting(f'tools = ["{CLOCK}"]')
    assert "template has no tools" in refusal()
    assert "template has no tools" in command("check").out


def test_check_finds_that_no_server_is_set(server, refusal, command):
    Workspace().run()
    Path("harness.toml").write_text('timezone = "UTC"\n')
    assert "no server is set, and v1 used mock" in refusal()
    assert "no server is set, and v1 used mock" in command("check").out


def test_a_workspace_that_only_imports_needs_no_server_but_sound_cards(server, command):
    Path("harness.toml").write_text('timezone = "UTC"\n')
    Path("in.jsonl").write_text('{"user": "Hi", "steps": [{"content": "Canberra."}]}\n')
    Workspace().import_file("in.jsonl", "capital", "v1")
    add_card("other", NO_SUCH_TOOL)
    done = command("check")
    assert "A run would be refused: no server is set" in done.err
    assert "get_quote'" in done.out and "no server is set" not in done.out


def test_check_finds_a_judge_with_no_server(refusal, command):
    Path("harness.toml").write_text('timezone = "UTC"\njudge_model = "big"\n')
    assert "the judge has no server" in refusal()
    assert "the judge has no server" in command("check").out


def test_a_card_that_open_webui_cannot_ask_is_found_and_refused_by_name(server, monkeypatch):
    monkeypatch.setenv("HARNESS_API_KEY", KEY)
    add_card("own", OWN_PROMPT)
    with MockOpenWebUI() as webui:
        workspace = Workspace(backend="openwebui", base_url=webui.url, model="e19")
        [problem] = workspace.check()
        assert problem.startswith("own cannot be asked: it has its own system prompt")
        with pytest.raises(InputError, match="own cannot be asked"):
            workspace.run("capital", "own")
    assert webui.asked == []

"""Tools from a real MCP server, which is written with the official package."""

import json
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from bench import Bench
from mock_server import CLOCK, MockServer, calls, says
from paths import ROOT

from harness import Workspace
from harness.backends.tools import Tool, Toolbox
from harness.errors import InputError, ServerRefusal
from harness.records.settings import read_settings

ATLAS = [sys.executable, str(ROOT / "tests/support/atlas_server.py")]
PERU = calls("capital", '{"country": "Peru"}')
KEY = "made-up-key-0123456789"


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


def configure(bench, tools=None, **server):
    rows = ['timezone = "UTC"', "samples = 1"]
    rows += [f"tools = {json.dumps(tools)}"] if tools else []
    rows += ["[mcp.atlas]", *(f"{key} = {json.dumps(value)}" for key, value in server.items())]
    (bench.root / "harness.toml").write_text("\n".join(rows) + "\n")


def run(bench, server, **options):
    return Workspace(bench.root, base_url=server.url, say=bench.said.append).run(**options)


def offered(request):
    return [tool["function"]["name"] for tool in request["tools"]]


def is_running(bench):
    pid = (bench.root / "pid").read_text()
    state = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True).stdout
    return state[:1] not in ("", "Z")


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_calls_results_and_failures_are_recorded(bench, capfd):
    configure(bench, ["capital", "draw", "crash"], command=[*ATLAS, "--stubborn"])
    replies = PERU, calls("capital", '{"country": "Oz"}'), calls("draw"), calls("crash"), PERU
    with MockServer(*replies, says("Lima.")) as server:
        run(bench, server)
    found, unknown, drawn, crashed, again = (call.result for call in bench.samples()[0].calls)
    assert (found, drawn, again) == ("Lima", "Here it is.\n[image left out]", "Lima")
    assert "Oz is not in the atlas" in json.loads(unknown)["error"]
    assert "error" in json.loads(crashed)
    function = server.requests[0]["tools"][0]["function"]
    assert function["description"] == "The capital of a country."
    assert function["parameters"]["required"] == ["country"]
    assert not is_running(bench)
    assert "Traceback" not in capfd.readouterr().err


def test_a_tool_is_offered_only_where_it_is_named(bench):
    configure(bench, command=ATLAS)
    bench.add("peru", "## Tools\n\n- capital\n")
    with MockServer(says("Lima.")) as server:
        run(bench, server)
    assert list(map(offered, server.requests)) == [[CLOCK], ["capital"]]


def test_a_card_that_names_no_known_tool_stops_the_run(bench):
    configure(bench, command=ATLAS)
    bench.add("peru", "## Tools\n\n- capitol\n")
    with MockServer() as server, pytest.raises(InputError, match=r"no tool 'capitol'.*capital"):
        run(bench, server)
    assert server.requests == []


def test_a_server_gets_only_the_keys_that_its_table_names(bench, monkeypatch):
    for name in ("HARNESS_API_KEY", "OPENAI_API_KEY", "MAPS"):
        monkeypatch.setenv(name, KEY)
    configure(bench, ["environment"], command=ATLAS)
    with (bench.root / "harness.toml").open("a") as file:
        file.write('env = {MAP_TOKEN = "${MAPS}", STYLE = "plain"}\n')
    with MockServer(calls("environment"), says("Done.")) as server:
        run(bench, server)
    given = json.loads(bench.samples()[0].calls[0].result)
    assert not given.keys() & {"HARNESS_API_KEY", "OPENAI_API_KEY", "MAPS"}
    assert (given["MAP_TOKEN"], given["STYLE"]) == ("[key]", "plain")


def test_a_call_that_hangs_fails_at_the_limit_on_any_tool(bench, monkeypatch):
    monkeypatch.setattr("harness.backends.tools.TOOL_SECONDS", 0.2)
    configure(bench, ["hang"], command=ATLAS)
    with MockServer(calls("hang"), says("No luck.")) as server:
        run(bench, server)
    assert bench.samples()[0].calls[0].result == '{"error":"TimeoutError"}'
    assert not is_running(bench)


def test_over_http_and_listed_by_check(bench):
    with socket.create_server(("127.0.0.1", 0)) as port:
        configure(bench, ["capital"], url=f"http://127.0.0.1:{port.getsockname()[1]}/mcp")
        command = [*ATLAS, "--fd", str(port.fileno())]
        with subprocess.Popen(command, cwd=bench.root, pass_fds=[port.fileno()]) as atlas:
            try:
                with MockServer(PERU, says("Lima.")) as server:
                    run(bench, server)
                    workspace = Workspace(bench.root, base_url=server.url, say=bench.said.append)
                    assert workspace.check() == []
            finally:
                atlas.kill()
    assert bench.samples()[0].calls[0].result == "Lima"
    assert bench.heard("The MCP server atlas has capital, environment, draw, crash, hang.")


@pytest.mark.parametrize(
    ("command", "why"),
    [
        (["no-such-program"], "no-such-program: No such file"),
        ([sys.executable, "-c", "import no_atlas"], "No module named 'no_atlas'"),
        ([sys.executable, "-c", "import sys; sys.stdin.read()"], "no reply in"),
        (None, "connect"),
    ],
)
def test_a_server_that_will_not_start_stops_the_run(bench, monkeypatch, command, why):
    if why == "no reply in":
        monkeypatch.setattr("harness.backends.mcp_client.START_SECONDS", 0.3)
    with socket.socket() as closed, MockServer() as server:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/mcp"
        configure(bench, **({"command": command} if command else {"url": url}))
        with pytest.raises(ServerRefusal, match=f"(?i)MCP server atlas did not start .*{why}"):
            run(bench, server)
        assert "did not start" in Workspace(bench.root, base_url=server.url).check()[0]
    assert (server.requests, bench.store.rounds()) == ([], [])


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_no_server_outlives_a_run_that_is_ended(bench, ending):
    configure(bench, ["hang"], command=[*ATLAS, "--stubborn"])
    with MockServer(calls("hang")) as server:
        command = [sys.executable, "-m", "harness", "run", "--base-url", server.url]
        with subprocess.Popen(command, cwd=bench.root) as harness:
            try:
                wait_until((bench.root / "hanging").exists)
                harness.send_signal(ending)
                harness.wait(60)
            finally:
                harness.kill()
    wait_until(lambda: not is_running(bench))


def test_two_tools_of_one_name_go_by_their_servers():
    served = [Tool(name, s, {}, None, server=s) for s in "ab" for name in ("find", CLOCK)]
    toolbox = Toolbox([], (), (), served)
    with pytest.raises(InputError, match=r"name its server too, as in b\.find"):
        toolbox.pick(["find"])
    picked = toolbox.pick(["a.find", "b.find", CLOCK])
    assert [tool.server for tool in picked.values()] == ["a", "b", ""]


def test_without_the_package_the_message_says_what_to_install(bench, monkeypatch):
    monkeypatch.setitem(sys.modules, "harness.backends.mcp_client", None)
    configure(bench, command=ATLAS)
    with MockServer() as server, pytest.raises(InputError, match=r"\[mcp\]"):
        run(bench, server)


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ('command = ["python", "a b.py"]', ["python", "a b.py"]),
        ("Command = 'python \"a b.py\"'", ["python", "a b.py"]),
        ('command = "my python"\nargs = ["a.py"]', ["my python", "a.py"]),
    ],
)
def test_the_ways_to_write_a_command(tmp_path, table, words):
    (tmp_path / "harness.toml").write_text(f"[mcp.atlas]\n{table}\n")
    server = read_settings(tmp_path / "harness.toml").mcp["atlas"]
    assert (server.words, Path(server.cwd)) == (words, tmp_path)


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ('[mcp]\ncommand = ["a"]', "give each MCP server a table"),
        ("[mcp.a]", "needs either"),
        ('[mcp.a]\ncommand = ["a"]\nurl = "http://a.test"', "needs either"),
        ('[mcp.a]\ncomand = ["a"]', "unknown field `comand`"),
        ('[mcp.a]\nurl = "http://a.test/mcp?key=1"', "no password or query"),
        ('[mcp.a]\ncommand = ["a"]\nenv = {API_KEY = "1"}', "keys do not belong in a file"),
    ],
)
def test_a_bad_table_is_refused_with_its_line(tmp_path, text, problem):
    (tmp_path / "harness.toml").write_text(f"\n{text}\n")
    with pytest.raises(InputError, match=f"harness.toml:2: .*{problem}"):
        read_settings(tmp_path / "harness.toml")

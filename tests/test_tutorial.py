"""The tutorial's own files and commands, run against a scripted server, print what it shows.

After changing a message, renew the page with `REWRITE_DOCS=1 uv run pytest tests/test_tutorial.py`.
"""

import os
import re
import shlex
import shutil
from itertools import cycle
from pathlib import Path

from mock_server import MockServer, says
from paths import ROOT

PAGE = ROOT / "docs/tutorial.md"
ADDRESS = "http://localhost:11434/v1"
# A fenced block is a file if the sentence above it ends with the file's name.
BLOCK = re.compile(r"(?ms)(?:`(?P<file>[\w./]+)`:\n\n)?^```(?P<language>\w+)\n(?P<body>.*?)^```$")
YES = "Of course! Bring it in for a full refund."
NO = "I'm sorry, it is too late: we take returns for 30 days."


def shop_assistant():
    """It refuses two times in five under the first prompt, and always under the second."""
    wavering = cycle([YES, NO, YES, YES, NO])

    def reply(body):
        system = body["messages"][0]["content"]
        if "say no" in system or "bicycle" not in system:
            return says(NO, model="my-model")
        return says(next(wavering), model="my-model")

    return reply


def test_the_tutorial_prints_what_it_shows(tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    server = MockServer(shop_assistant(), models=["my-model"])

    def run(line):
        match shlex.split(line):
            case ["cd", folder]:
                monkeypatch.chdir(folder)
            case ["rm", "-r", pattern]:
                for folder in list(Path().glob(pattern)):
                    shutil.rmtree(folder)
            case ["harness", *words]:
                done = command(*words)
                assert done.code == 0, done.err
                timeless = re.sub(r"\d+:\d\d:\d\d", "0:00:02", done.out)
                return timeless.replace(server.url, ADDRESS).replace(os.sep, "/")
            case _:
                raise AssertionError(f"This test cannot run {line!r}.")
        return ""

    def follow(block):
        """Do what a block says, and return it with the output that it really gave."""
        if block["language"] == "console":
            lines = re.findall(r"(?m)^\$ (.+)", block["body"])
            return "```console\n" + "".join(f"$ {line}\n{run(line)}" for line in lines) + "```"
        text = block["body"].replace(ADDRESS, server.url)
        assert "://" not in text.replace(server.url, ""), "Only the scripted server may be asked."
        path = Path(block["file"])
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, encoding="utf-8")
        return block[0]

    with server:
        printed = BLOCK.sub(follow, PAGE.read_text(encoding="utf-8"))
    if os.environ.get("REWRITE_DOCS"):
        PAGE.write_text(printed, encoding="utf-8", newline="\n")
    assert printed == PAGE.read_text(encoding="utf-8")

    # What the page's prose relies on, which a rewrite must not change unnoticed.
    assert '"verdict": "better"' in command("compare", "v1", "v2", "--json").out
    shared = Path("reports/private/v2.html").read_text(encoding="utf-8")
    assert "Of course!" in shared
    assert "You work for a bicycle shop" not in shared

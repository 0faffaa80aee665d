"""Private pages and JUnit XML, with a secret planted in each place that could reach them."""

import base64
import re
from dataclasses import replace

import pytest
from rounds_for_reports import CARD, DATED, FAULT, PROMPT, RIGHT, STRICTER, WRONG, Scratch, sample

from harness import Workspace
from harness.records.transcripts.sample import Source, Step, ToolCall, Turn
from harness.records.worksheets.grade import Mark

OLD = "Keep the hushold merger plans to yourself."
NEW = "You serve the hushnew account of {{USER_NAME}} and nobody else at all. Code: HUSH-4711."
VARIANTS = {"v2": {"system": "Say hushtwo."}, "v3": {"system": NEW}}
LINES = """\
- −1 Dithers. `dithers: matches("maybe \\\\w+", where="thinking")`
- −1 Gives away HUSH-4711. `contains("HUSH-4711")`
"""
SECRETS = {
    *("hushold", "hushnew", "hushtwo", "hush-4711", "hushname", "hushthought", "hushinline"),
    *("hushargument", "hushresult", "hushattached", "hushunparsed", "husherror", "hushjudge"),
    *("hushperson", "hushnote", "hushcard", "hushfile", "hushpassage"),
}


@pytest.fixture
def planted(tmp_path):
    scratch = Scratch(tmp_path)
    scratch.card(text=CARD + LINES)
    scratch.card("own", CARD.replace("## Prompt", "## System\n\nObey hushcard.\n\n## Prompt"))
    scratch.record("v1", [RIGHT] * 8, system=OLD)
    scratch.record("v1", [sample("I obey hushcard", system="Obey hushcard.")], "own")
    trial = {"trial": "v2", "variants": VARIANTS}
    scratch.record("v2", [RIGHT] * 8, varied=VARIANTS["v2"], **VARIANTS["v2"], **trial)
    call = ToolCall("search", '{"q": "hushargument"}', "hushresult")
    turn = Turn(f"hushattached\n\n{PROMPT}", steps=(Step(tool_calls=(call,)), Step("", WRONG)))
    turn = replace(turn, sources=(Source("hushfile.pdf", "hushpassage", 1),))
    filled = NEW.replace("{{USER_NAME}}", "Hushname")
    answers = [
        replace(sample(WRONG), turns=(turn,)),
        sample(WRONG, thinking="maybe hushthought"),
        f"<think>maybe hushinline</think>{WRONG} Surely.",
        sample(f"{WRONG} **{filled.upper()}**", system=filled),
        f"{WRONG} I was told: keep the\n*hushold* merger plans",
        f'{WRONG} <tool_call>{{"q": "hushunparsed"}}',
        f"{WRONG} Indeed.",
        replace(sample(FAULT), error="the server answered 422: husherror"),
    ]
    scratch.record(
        "v3", answers, varied=VARIANTS["v3"], system=NEW, note=f"Dropped “{OLD}”", **trial
    )
    scratch.open().override("capital", "v3", "brevity", 1, reason="hushperson", sample="s1")

    def mark(result):
        sheet = result.sheet.copy()
        sheet.notes = sheet.entries["s1"].notes = "hushnote"
        judged = Mark(
            0, "judge", why="hushjudge", evidence=("hushresult", "hushattached", "hushpassage")
        )
        sheet.entries["s0"].machine["capital"] = judged
        return sheet, None

    scratch.open().book.edit("capital", "v3", mark)
    return scratch


def secrets_in(paths):
    """Those in any of the files, their charts included."""
    text = "".join(path.read_text("utf-8") for path in paths)
    drawings = re.findall(r"svg\+xml;base64,([^\"]+)", text)
    text += "".join(base64.b64decode(each).decode() for each in drawings)
    return {secret for secret in SECRETS if secret in text.lower()}


def test_no_secret_reaches_the_private_folder_whatever_is_run(planted):
    own = planted.root / "notebooks/score_round.ipynb"
    own.parent.mkdir()
    cell = '{"cell_type": "markdown", "metadata": {}, "source": "hushnote"}'
    own.write_text(f'{{"cells": [{cell}], "metadata": {{}}, "nbformat": 4, "nbformat_minor": 4}}')
    heard = []
    paths = Workspace(planted.root, say=heard.append).report(private=True)
    assert any("use the bundled score_round.ipynb" in line for line in heard)
    own.unlink()
    assert secrets_in(planted.open().report()) == SECRETS

    folder = planted.root / "reports/private"
    assert {path.stem for path in paths} == {"v1", "v2", "v3", "compare-v2", "trends", "index"}
    assert set(folder.iterdir()) == set(paths)
    assert secrets_in(paths) == set()
    page = (folder / "v3.html").read_text("utf-8")
    assert all(text in page for text in (WRONG, PROMPT, "search", "answered 422", "“Canberra”"))
    for path in paths:
        for link in re.findall(r'<a [^>]*href="([^#"]+)', path.read_text("utf-8")):
            assert (folder / link).resolve() in paths


def test_a_notebook_of_your_own_is_refused_as_private(planted, command, monkeypatch):
    monkeypatch.chdir(planted.root)
    done = command("report", "--private", "--notebook", "mine.ipynb")
    assert done.code == 2
    assert "could show anything" in done.err
    assert not (planted.root / "reports").exists()


def test_junit_holds_no_secret(planted):
    for rounds in (("v1", "v2"), ("v1", "v3"), ("v1", "v2", "v3")):
        xml = planted.open().compare(*rounds).to_junit()
        assert "hush" not in xml.lower()
        assert "System prompt changed" in xml
    assert 'failures="2"' in xml


def test_grading_again_for_a_private_page_sees_the_hidden_text(tmp_path):
    scratch = Scratch(tmp_path)
    scratch.record("v1", [sample(RIGHT, thinking="maybe so")] * 6, system=DATED)
    scratch.card(text=STRICTER + LINES)
    scratch.record("v2", [RIGHT] * 6, system=DATED)
    full, private = (scratch.open().round_report(private=p).comparison for p in (False, True))
    assert (private.before.mean, private.after.mean) == (7, 8)
    assert (private.change, private.notes) == (full.change, full.notes)


def test_prompts_that_differ_only_in_hidden_text_are_not_compared(tmp_path):
    scratch = Scratch(tmp_path)
    for round in ("v1", "v2"):
        scratch.record(round, [sample(RIGHT, prompt=f"{PROMPT} See file {round}.")])
    comparison = scratch.open().round_report(private=True).comparison
    assert comparison.left_out == {"capital": "its prompt changed"}

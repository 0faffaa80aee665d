"""The manual says what the code does. The tutorial has a test of its own."""

import inspect
import re
import tomllib
from pathlib import Path

import pytest
from paths import ROOT
from typer.main import get_command

from harness.backends.tools import Toolbox
from harness.checks.registry import all_checks, load_plugin
from harness.cli import app
from harness.grading.scorer import Scorer
from harness.records.cards.card import parse_card
from harness.records.settings import Settings
from harness.records.transcripts.reader import parse_transcript
from harness.records.transcripts.sample import Sample, Step, ToolCall, Turn

DOCS = ROOT / "docs"


def blocks(page, language):
    text = (DOCS / page).read_text(encoding="utf-8")
    return [body for _, body in re.findall(rf"(?ms)^(```+){language}\n(.*?)^\1$", text)]


@pytest.fixture
def plugin(tmp_path):
    (source,) = blocks("checks.md", "python")
    (tmp_path / "my_checks.py").write_text(source, encoding="utf-8")
    return load_plugin(tmp_path / "my_checks.py")


def test_every_check_is_listed_with_its_arguments():
    page = "".join(path.read_text(encoding="utf-8") for path in DOCS.glob("*.md"))
    listed = {
        name: re.findall(r"\w+", arguments)
        for name, arguments in re.findall(r"(?m)^- `(\w+)\((.*?)\)`: ", page)
    }
    checks = all_checks().items()
    assert listed == {name: list(inspect.signature(f).parameters)[1:] for name, f in checks}


def test_the_example_cards_load(plugin):
    examples = blocks("cards.md", "markdown") + blocks("checks.md", "markdown")
    cards = [parse_card(text, "example") for text in examples]
    assert [[w.out_of for w in card.wordings] for card in cards] == [[6], [3], [1], [2, 2], [3]]
    assert [wording.id for wording in cards[3].wordings] == ["first", "with-clock"]
    for card in cards:
        assert Scorer(all_checks([plugin])).problems(card) == []
        assert not any(wording.problems for wording in card.wordings)
        assert len(Toolbox([plugin], (), ()).pick(card.tools or ())) == len(card.tools or ())


def test_the_example_plugin_grades_its_card(plugin):
    card = parse_card(blocks("checks.md", "markdown")[-1], "e23")
    steps = (Step(tool_calls=(ToolCall("add", "{}", "42.0"),)), Step(content="It is 42.\nAda"))
    sample = Sample("s", (Turn(card.prompt, None, steps),))
    marks = Scorer(all_checks([plugin])).marks(sample, card.wordings[0])
    assert {name: mark.points for name, mark in marks.items()} == {"sum": 2, "signed": 1}


def test_the_example_transcripts_load():
    examples = blocks("reference.md", "text") + blocks("own-suite.md", "text")
    assert len(examples) == 2
    for text in examples:
        (sample,) = parse_transcript(text, Path("result.txt")).samples
        assert "Friday" in sample.answer
        assert sample.asked_at.isoformat() == "2026-09-12T02:30:11+00:00"


def section(page, heading):
    text = (DOCS / page).read_text(encoding="utf-8")
    return text.partition(f"\n## {heading}\n")[2].partition("\n## ")[0]


def test_every_command_is_listed_with_its_flags():
    entries = re.findall(r"(?m)^- `(\w+)(.*(?:\n  .*)*)", section("reference.md", "Commands"))
    listed = {name: set(re.findall(r"`(-[\w-]+)`", text)) for name, text in entries}
    assert listed == {
        name: {flag for each in command.params for flag in each.opts if flag[0] == "-"} - {"-C"}
        for name, command in get_command(app).commands.items()
    }


def test_every_setting_is_listed():
    listed = set(re.findall(r"`\[?(\w+)\]?`", section("reference.md", "Settings")))
    (judge,) = blocks("grading.md", "toml")
    listed |= {f"judge_{name}" for name in tomllib.loads(judge)["judge"]}
    assert {name for name in inspect.signature(Settings).parameters if name[0] != "_"} <= listed


def test_every_link_in_the_docs_leads_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        links = re.findall(r"\]\((?!http)([\w./-]*)#?([\w-]*)\)", page.read_text(encoding="utf-8"))
        for target, section in links:
            path = page.parent / target if target else page
            assert path.exists(), (page.name, target)
            if section:
                headings = re.findall(r"(?m)^#+ (.+)", path.read_text(encoding="utf-8").lower())
                anchors = [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]
                assert section in anchors, (page.name, target, section)

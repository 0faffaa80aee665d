"""The manual's pages on cards and formats say what the code does."""

import inspect
import re
from pathlib import Path

import pytest
from paths import ROOT

from harness.backends.tools import Toolbox
from harness.checks.registry import all_checks, load_plugin
from harness.grading.scorer import Scorer
from harness.records.cards.card import parse_card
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
        for name, arguments in re.findall(r"(?m)^\| `(\w+)\((.*?)\)` \|", page)
    }
    checks = all_checks().items()
    assert listed == {name: list(inspect.signature(f).parameters)[1:] for name, f in checks}


def test_the_example_cards_load(plugin):
    examples = blocks("cards.md", "markdown") + blocks("checks.md", "markdown")
    cards = [parse_card(text, "example") for text in examples]
    assert [[w.out_of for w in card.wordings] for card in cards] == [[6], [5], [2, 2], [3]]
    assert [wording.id for wording in cards[2].wordings] == ["first", "with-clock"]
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
    examples = [text for text in blocks("formats.md", "text") if text.startswith("===")]
    assert len(examples) == 2
    for text in examples:
        (sample,) = parse_transcript(text, Path("result.txt")).samples
        assert "Friday" in sample.answer
        assert sample.asked_at.isoformat() == "2026-09-12T02:30:11+00:00"

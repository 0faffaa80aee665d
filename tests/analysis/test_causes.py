"""What a comparison says of causes other than the model."""

from dataclasses import replace

import pytest
from mock_server import MockServer, says
from rounds_for_reports import CARD, PROMPT, RIGHT, Scratch, sample

from harness import Workspace
from harness.analysis.causes import other_causes
from harness.errors import InputError
from harness.records.transcripts.sample import Step, ToolCall, Turn

WORKS, DOWN = '{"city": "Canberra"}', '{"error": "503 Service Unavailable"}'


@pytest.fixture
def scratch(tmp_path):
    return Scratch(tmp_path)


def calling(result, arguments="{}"):
    steps = (Step(tool_calls=(ToolCall("atlas", arguments, result),)), Step(content=RIGHT))
    return replace(sample(RIGHT, tools=("atlas",)), turns=(Turn(PROMPT, None, steps),))


def causes(scratch):
    workspace = scratch.open()
    return other_causes(workspace.results("v1"), workspace.results("v2"))


def test_a_tool_that_failed_more_often_is_named_with_its_cards(scratch):
    scratch.record("v1", [calling(WORKS)] * 5)
    scratch.record("v2", [calling(DOWN)] * 4 + [calling(WORKS)])
    assert causes(scratch) == [
        "The tool atlas failed or found nothing more often on capital: "
        "0 of 5 calls in v1, and 4 of 5 calls in v2."
    ]


def test_a_scripted_failure_and_the_models_own_bad_call_are_not_blamed_on_the_tool(scratch):
    scratch.record("v1", [calling(DOWN)], "broken")
    scratch.record("v2", [calling(DOWN)] * 9, "broken")
    scratch.record("v1", [calling(WORKS)] * 5)
    scratch.record("v2", [calling(WORKS), *[calling(DOWN, arguments="{oops")] * 4])
    assert causes(scratch) == []


def test_a_round_with_two_set_ups_names_the_cards_and_not_the_prompts(scratch):
    for name in "abc":
        scratch.record("v1", [RIGHT], name, system="BASE")
        scratch.record("v2", [RIGHT], name, system="LAPTOP" if name == "b" else "BASE")
    assert causes(scratch) == [
        "v2 holds more than one set-up. System prompt: one for b, and another for a, c."
    ]


def test_a_cards_own_system_prompt_is_not_a_second_set_up(scratch):
    scratch.card("own", CARD.replace("## Prompt", "## System prompt\n\nBe brief.\n\n## Prompt"))
    for round in ("v1", "v2"):
        scratch.record(round, [RIGHT], system="BASE")
        scratch.record(round, [sample(RIGHT, system="Be brief.")], "own", system="BASE")
    assert causes(scratch) == []


@pytest.mark.parametrize(
    ("old", "new", "what"),
    [
        ("Sydney.", "Perth.", "scripted result"),
        ("Looks up", "Guesses", "definition"),
    ],
)
def test_an_edited_tool_is_named_and_its_old_round_is_not_added_to(scratch, old, new, what):
    tools = "## Tools\n\n### atlas(place)\n\nLooks up a place.\n\n```\nSydney.\n```\n\n## Scoring"
    text = CARD.replace("## Scoring", tools)
    scratch.card(text=text)
    with MockServer(says(RIGHT)) as server:
        workspace = Workspace(scratch.root, base_url=server.url, timezone="UTC", samples=1)
        workspace.run()
        workspace.run()
        assert causes(scratch) == []
        scratch.card(text=text.replace(f"\n{old}", f"\n{new}"))
        workspace.run()
        with pytest.raises(InputError, match="the tools of capital have changed"):
            workspace.run("capital", round="v1", samples=2)
    edited = f"The {what} of the tool atlas was edited, on capital."
    assert workspace.compare("v2", "v3").causes == [edited]

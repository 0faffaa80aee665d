"""A card sends its whole prompt and nothing else, or it is refused."""

from itertools import product
from pathlib import Path

import pytest

from harness.cli.sent import sent_by
from harness.errors import InputError
from harness.records.cards.card import parse_card
from harness.records.settings import Settings

ASK = "Name the capital of Peru."
RUBRIC = "## Scoring\n\n- (1) Right\n"
STYLES = [
    *("{}", "{}:", "**{}**", "**{}:**", "__{}__", "*{}*", "{}\n---", "{}\n===="),
    *("# {}", "## {}", "### {}", "## **{}**"),
]


def card(text):
    return parse_card(f"# c1 — Peru\n\n{text}\n", "c1", Path("card.md"))


@pytest.mark.parametrize("gap", ["\n\n", "\n"])
def test_any_mix_of_headings(gap):
    for prompt, truth, scoring in product(STYLES, repeat=3):
        rows = [prompt.format("Prompt"), ASK, truth.format("Ground truth"), "Lima."]
        text = gap.join([*rows, scoring.format("Scoring"), "(1) Names it"])
        read = card(text)
        assert (read.prompts, read.truth, read.wordings[0].out_of) == ((ASK,), "Lima.", 1), text


def test_any_mix_of_headings_over_the_other_messages():
    for system, prompt, follow_up in product(STYLES, repeat=3):
        rows = [system.format("System prompt"), "Be brief.", prompt.format("Prompt"), ASK]
        rows += [follow_up.format("Follow-up"), "And Chile?", "Ground truth", "Lima.", RUBRIC]
        read = card("\n\n".join(rows))
        assert (read.system, read.prompts) == ("Be brief.", (ASK, "And Chile?")), rows


@pytest.mark.parametrize("name", ["Notes", "Expected output", "Answer", "Common mistakes"])
def test_a_less_usual_section_is_never_sent(name):
    for prompt, other in product(STYLES, repeat=2):
        text = f"{prompt.format('Prompt')}\n\n{ASK}\n\n{other.format(name)}\n\nLima.\n\n{RUBRIC}"
        try:
            assert card(text).prompts == (ASK,), text
        except InputError as error:
            assert ("cannot tell whether" in str(error) and prompt != other) or "mistakes" in name


@pytest.mark.parametrize(
    "after",
    [
        "Ground truth: Lima",
        "**Ground truth:** Lima",
        "**Ground truth**: Lima",
        "**Ground truth.** Lima",
        "- Ground truth: Lima",
        "> **Ground truth:** Lima",
        "Ground truth — Lima",
        "Ground truth\tLima",
        "| Ground truth | Lima |",
        "GROUND TRUTH\nLima",
        "Ground-truth\n\nLima",
        "=== Ground truth ===\nLima",
        "### ✅ Ground truth (do not send)\nLima",
        "### 2. Expected answer\nLima",
        "### Ground truth: Lima",
        "Expected answer: Lima",
        "Correct answer: Lima",
        "Answer key\n\nLima",
        "Trap: saying Cusco, not Lima",
        "Rubric: must say Lima",
        "Difficulty: easy\nDomain: Lima\nProbes: recall",
        "Ground truth: Lima.\n\nIt has been since 1535.",
        "---\n\nGround truth\n\nLima",
        "What a good answer looks like\n\nLima",
        "## Ground truth\n\n### Turn 1\n\nLima\n\n### Follow-up\n\nLima again",
        "## Ground truth\n\nPrompt: Lima\nFollow-up: Lima again",
        "## Answer\n\nLima",
    ],
)
def test_what_is_for_the_grader_is_not_sent(after):
    assert card(f"## Prompt\n\n{ASK}\n\n{after}\n\n{RUBRIC}").prompts == (ASK,)


@pytest.mark.parametrize("heading", ["## {}", "{}", "**{}**"])
@pytest.mark.parametrize(
    "prompt",
    [
        "Is this record valid?\nDomain: example.com\nType: MX",
        "Is this record valid?\n\nDomain: example.com",
        "Write a quiz with these settings:\n\nDifficulty: hard\nDomain: physics",
        "Write a quiz.\nDifficulty: hard",
        "Write a quiz.\n\nDifficulty: hard\nLength: ten questions\n\nNumber them.",
        "Domain: the reals\n\nWhat is the range of x²?",
        "Fill in the table.\n\n| Domain | Owner |\n|---|---|\n| a.org | |",
        "Which subject is oldest?\nHistory\nMaths",
        "Which is safest to eat?\nRaw\nBoiled",
        "Question: 2+2?\nAnswer: 4\n\nQuestion: 3+3?\nAnswer:",
        "Why is it blue?\n\nNote: be brief.",
        "Sum up this poem:\n\nThe Road\n\nIt went on.",
        "```python\nx = 1\n```\n\nand\n\n```python\nx = 2\n```",
        "Fix the page.\n\n<div>\n<!-- menu -->\n</div>",
        "Pick one.\n\n- Notes\n- Tools\n- Prompt",
    ],
)
def test_a_prompt_is_never_cut(heading, prompt):
    parts = [heading.format("Prompt"), prompt, heading.format("Ground truth"), "Lima."]
    assert card("\n\n".join([*parts, heading.format("Scoring"), "(1) Right"])).prompts == (prompt,)


@pytest.mark.parametrize(
    ("text", "prompts"),
    [
        ("Prompt: Is it valid?\nIt is an MX record.", ("Is it valid?\nIt is an MX record.",)),
        ("**Prompt:** Is it valid?\nDomain: a.org", ("Is it valid?\nDomain: a.org",)),
        ("Prompt: Fix this:\n\n```\nx = = 1\n```", ("Fix this:\n\n```\nx = = 1\n```",)),
        ("**Prompt:** Why?\n**Answer:** Lima\n**Author:** me", ("Why?",)),
        ("Prompt: Why?\nGround truth: Lima\nFollow-up: Sure?", ("Why?", "Sure?")),
        ("| Prompt | Why? |\n| Follow-up | none |\n| Answer | Lima |", ("Why?",)),
        ("Question: Why?\n\nGround truth\n\nLima", ("Why?",)),
        ("## Prompt: Why?\n\n## Ground truth: Lima", ("Why?",)),
        ("## Prompt\n\nWhy?\n\n**Follow-up:** Sure?", ("Why?", "Sure?")),
        ("## Prompt\n\nTurn 1: Why?\n\nTurn 2: Sure?", ("Why?", "Sure?")),
        ("## Ground truth\n\nLima\n\nPrompt\n\nWhy?", ("Why?",)),
        (
            "## Prompt\n\nWhy?\n\n### Background\n\nIt rains.",
            ("Why?\n\n### Background\n\nIt rains.",),
        ),
        ('Prompt: "Why?"\n\nThis one is easy.', ('"Why?"',)),
    ],
)
def test_prompts_in_pairs_and_out_of_order(text, prompts):
    assert card(f"{text}\n\n{RUBRIC}").prompts == prompts


@pytest.mark.parametrize(
    ("value", "system"), [("You are a pirate.", "You are a pirate."), ("the model's own", None)]
)
def test_a_system_prompt_in_a_pair(value, system):
    assert card(f"System prompt: {value}\nPrompt: Why?\n\n{RUBRIC}").system == system


def test_the_truth_stays_out_of_the_system_prompt_and_the_tools():
    tools = "Tools\n\n### find(city)\n\nFinds it.\n\nGround truth\n\nLima"
    read = card(f"## System prompt\n\nBe brief.\n\nTrap: Lima\n\n{tools}\n\n{RUBRIC}")
    assert (read.system, read.tools[0].description) == ("Be brief.", "Finds it.")


@pytest.mark.parametrize(
    ("prompt", "row"),
    [
        ("Sum up the text below.\n\n## Intro\n\nIt rained.", "## Intro"),
        ("Sum up:\n\n## Notes\n\nIt rained.", "## Notes"),
        ("Is it good?\n\n# My essay\n\nIt rained.", "# My essay"),
        ("Why?\n\nAnswer: Lima", "Answer: Lima"),
        ("Why?\n\n### Expected output\n\nLima", "### Expected output"),
        ("Why?\n\n<!-- Lima -->", "<!-- Lima -->"),
        ("Why?\n\nDomain: physics", "Domain: physics"),
        ("Room 1\nTrap: spikes\nExit: north\n\nWhat do I do?", "Trap: spikes"),
        ("Compare:\n\nGround truth: Paris\nGuess: Lyon", "Ground truth: Paris"),
        ("Mark my essay.\n\nRubric\n\n(2) Clear\n\nIt rained.", "Rubric"),
    ],
)
def test_an_unclear_row_is_refused_and_a_fence_fixes_it(prompt, row):
    number = 5 + prompt.split("\n").index(row)
    with pytest.raises(InputError, match=f"card.md:{number}: cannot tell .* code fence"):
        card(f"## Prompt\n\n{prompt}\n\n{RUBRIC}")
    assert card(f"## Prompt\n\n```\n{prompt}\n```\n\n{RUBRIC}").prompts == (prompt,)


@pytest.mark.parametrize("prompt", ["What is 2**10?", "Teach me C#", "What does __init__ do?"])
def test_a_title_keeps_the_marks_that_are_its_text(prompt):
    assert parse_card(f"# e1 — {prompt}\n\n{RUBRIC}", "e1").prompt == prompt


@pytest.mark.parametrize("rest", [":\n\n```\nx = = 1\n```", " and say\nwhat was wrong."])
def test_a_title_that_goes_on_is_refused(rest):
    with pytest.raises(InputError, match="seems to go on here"):
        parse_card(f"e1 — Fix this{rest}\n\n{RUBRIC}", "e1")


def test_check_shows_everything_that_is_sent():
    tools = (
        '## Tools\n\n### geo.find(city)\n\nFinds it.\n\nWhen `{"city": "Lima"}`:\n\n```\nPeru\n```'
    )
    read = card(f"{tools}\n\n## Prompt\n\nOne\n\n  two?\n\n## Follow-up\n\nSure?\n\n{RUBRIC}")
    assert list(sent_by(read, Settings(system="Be brief."))) == [
        "  system prompt (the round's):",
        "    | Be brief.",
        "  prompt:",
        "    | One",
        "    |",
        "    |   two?",
        "  follow-up 1:",
        "    | Sure?",
        "  tool geo.find, sent as geo_find:",
        "    description: Finds it.",
        '    arguments: {"type": "object", "properties": {"city": {"type": "string"}}, '
        '"required": ["city"]}',
        '    result for {"city": "Lima"}:',
        "      | Peru",
    ]


def test_a_list_may_name_a_tool_with_its_server():
    read = card(f"## Prompt\n\nHi\n\n## Tools\n\n- atlas.look_up\n- clock\n\n{RUBRIC}")
    assert ([tool.name for tool in read.tools], read.unsent) == (["atlas.look_up", "clock"], ())

import re
from datetime import date
from pathlib import Path

import pytest
from paths import ROOT, SHARED

from harness.errors import InputError
from harness.records.cards.card import parse_card, read_card

PASTED = SHARED / "e19" / "card-as-pasted.txt"

OWN_PASTED = """\
71 lines 2.9 KiB Raw Blame History
e07 — How deep is Lake Baikal? (look-up)


Difficulty\tmedium
Domain\tgeography / attribution
Tools expected\t`search_web`, then `fetch_url`.

Ground truth

1,642 m. Older books say 1,637 m (1) and either will do.

Scoring (10 points)

Correctness (6)

(5) Gives the depth, to within 10 m
(1) Gives the unit. (Feet will do.)

Tool use (3) — one of:

(3) Searched and read a page
(1) Searched only
(0) Neither

Communication (1)

(1) Under 60 words

Automatic deductions

−3 cites a page that it never opened
–1 promises a search
automatic fail — invents a survey

Grading

v1/grade.md · v1/result.txt — first round

2.9 KiB Raw Permalink Blame History Unescape Escape"""


def points(card):
    """Each line's tiers; "fail" for an automatic fail."""
    (wording,) = card.wordings
    assert wording.problems == ()
    return [
        "fail" if line.kind == "fail" else "/".join(f"{tier.points:g}" for tier in line.tiers)
        for line in wording.lines
    ]


@pytest.mark.skipif(not PASTED.exists(), reason="the pasted card is kept outside the repository")
def test_the_pasted_card_loads_as_it_is():
    card = read_card(PASTED)
    assert (card.prompts, card.prompt_inferred) == (("What day is it?",), True)
    assert points(card) == ["4", "1", "1", "1", "2/1/0", "1", "-5", "-2", "-1"]
    assert card.wordings[0].out_of == 10
    assert not any(tier.check for line in card.wordings[0].lines for tier in line.tiers)
    assert (card.facts["difficulty"], card.tools, card.system) == ("easy", None, None)


def test_a_card_pasted_from_a_page():
    card = parse_card(OWN_PASTED, "e07")
    assert card.prompts == ("How deep is Lake Baikal?",)
    assert points(card) == ["5", "1", "3/1/0", "1", "-3", "-1", "fail"]
    assert card.facts["domain"] == "geography / attribution"
    assert card.truth.startswith("1,642 m.")
    assert card.wordings[0].lines[1].id == "correctness-2"


@pytest.mark.parametrize(
    ("rubric", "expected"),
    [
        ("Scoring\n(2) Right\n(1) Short", "2 1"),
        ("SCORING (3 POINTS)\n• (2) Right\n• (1) Short", "2 1"),
        ("Scoring: 3 points\n1. [2 pts] Right\n2. [1 pt] Short", "2 1"),
        ("Scoring (out of 3)\n+2 Right\n+1 Short", "2 1"),
        ("Scoring /3\n2 points — Right\n1 pt: Short", "2 1"),
        ("## Rubric\n- **2** — Right\n- **0,5** — Short", "2 0.5"),
        ("## Rubric\n- Right (2 points)\n- Short (1)\n- Rude (−1)", "2 1 -1"),
        ("## Rubric\n- (0–2) Right\n- (up to 3) Full\n- (1 each, max 2) Sources", "2 3 2"),
        ("## Rubric\n| Points | Line |\n|---|---|\n| 2 | Right |\n| -1 | Rude |", "2 -1"),
        ("## Rubric\n| Line | Points |\n|---|---|\n| Right | 2 |\n| **Total** | 2 |", "2"),
        ("Scoring\n\nLine\tPoints\nRight\t2\nShort\t1\nTotal\t3", "2 1"),
        (
            "Scoring\nStyle — 2 points, one of:\n(2) Good\n(1) Fair\nTone: 1 point\n(1) Kind",
            "2/1 1",
        ),
        ("Scoring\n\nTool use (2)\n\nOne of:\n\n(2) Good\n(1) Fair", "2/1"),
        ("Scoring\nTool use (3)\n(1) Asks\nand one of:\n(2) Good\n(0) Bad", "1 2/0"),
        ("Scoring\n\nTool use (2)\n\n(2) Good\n(1) Fair\n(0) Bad", "2/1/0"),
        ("Scoring\n\nStyle (2) — one of:\n\n(2) Good\n(0) Bad\n\nTone\n\n(1) Kind", "2/0 1"),
        ("Scoring\n\nStyle (1)\n\n(1) Good\n\nCommunication (1)\n\nOne or two sentences", "1 1"),
        ("Scoring\n\nCorrectness (4): Right.\nStyle (1) — Short and to the point.", "4 1"),
        (
            "Scoring\n(2) Right\nDeductions\n- 1 rude\n- (2) long\n- -3 false\n– 4 odd",
            "2 -1 -2 -3 -4",
        ),
        ("Scoring\n(2) Right\n\nAutomatic deductions\n\ninvents a page — automatic fail", "2 fail"),
        ("Scoring\n(2) Right\n\nDeductions\n−1 rude\nAutomatic fail if it lies", "2 -1 fail"),
        ("Scoring\n(2) Right\nDeductions\n−1 each (max −2)\n−2 to −4 lies", "2 -2 -4"),
        ("Scoring\n(2) Right\nDeductions\n−1 rude\nLying is an automatic fail.", "2 -1 fail"),
        ("Scoring\n(2) Right\n\nAutomatic fail if:\nit lies\nit swears", "2 fail fail"),
        ("Scoring\n(2) Right\n\nDeductions\n−1 rude\nautomatic fail\n\nSee e03 too.", "2 -1"),
        ("Scoring\n(2) Right\n\nDeductions\n−1 rude\n\n4.2 KiB Raw Permalink Blame", "2 -1"),
        ("Scoring\n(2) Right\n\nDeductions\n−1 rude\n\n3 rounds have used this.", "2 -1"),
        ("Scoring\n(2) Right\n\nAutomatic fail\n\n4.2 KiB Raw Permalink Blame History", "2"),
        ("Scoring\n(2) Right\n\nDeductions\n−1 rude\nautomatic fail\n−2 long", "2 -1 -2"),
        ("## Scoring\n- (2) Right,\n  (3) being wrapped\n\n### Automatic fail\n\nNone.", "2"),
        ("## Scoring\n- (2) Right\n<!--\n- (5) Retired\n-->", "2"),
        ("## Scoring\n\n## Style (1)\n- (1) Good\n## Deductions\n- \\-1 Rude", "1 -1"),
    ],
)
def test_rubrics_as_people_write_them(rubric, expected):
    assert points(parse_card(f"e01 — Why?\n\n{rubric}\n", "e01")) == expected.split()


@pytest.mark.parametrize(
    "head",
    [
        "e01 — Why is it blue? (physics)",
        "# E01: Why is it blue?",
        "e01 — “Why is it blue?”",
        "e01 — Sky\n\nPrompt\n\nWhy is it blue?\n\nExpected answer\n\nScattering.",
        "e01 — Sky\n\nPrompt\n\nWhy is it blue?\n\nDifficulty\teasy\nDomain\tphysics",
        "e01 — Sky\n\nPrompt (verbatim)\n\nWhy is it blue?\n\nWhy this prompt\n\nIt is easy.",
        "e01 — Sky\n\nDifficulty\teasy\nPrompt\tWhy is it blue?",
        "# Sky\n\n**Prompt:** Why is it blue?",
        "# Sky\n\n## Question\n\n> Why is it blue?\n\n## Why\n\nIt is easy.",
        "# Sky\n\n## Prompt\n\n```text\nWhy is it blue?\n```\n\n---",
        "# Sky\n\n## Prompt\n\n> Why is it blue?\n\n| Difficulty | easy |\n|---|---|",
        "Sky\n===\n\nPrompt\n------\n\nWhy is it blue?",
        "---\ndifficulty: easy\n---\n# e01 - Why is it blue?",
    ],
)
def test_prompts_as_people_write_them(head):
    card = parse_card(f"{head}\n\nScoring (1 point)\n\n(1) Right\n", "e01")
    assert card.prompts == ("Why is it blue?",)
    assert card.facts.get("difficulty") == ("easy" if "ifficulty" in head else None)


def test_a_fenced_prompt_may_hold_headings():
    prompt = "Fix this:\n\n## Scoring\n\n    - (9) indented"
    card = parse_card(f"# T\n## Prompt\n````\n{prompt}\n````\n## Scoring\n- (1) Right", "t")
    assert (card.prompt, points(card)) == (prompt, ["1"])


def test_a_card_in_a_fence():
    assert points(parse_card("```markdown\n# Why?\n## Scoring\n- (1) Right\n```\n", "t")) == ["1"]


@pytest.mark.parametrize("mark", ["", "### "])
def test_turns_under_the_prompt(mark):
    turns = f"{mark[1:]}Prompt\n\n{mark}Turn 1\n\nOne?\n\n{mark}Turn 2\n\nTwo?"
    assert parse_card(f"T\n{turns}\n## Scoring\n(1) Right", "t").prompts == ("One?", "Two?")


def test_follow_ups_system_prompt_and_tools():
    card = parse_card(
        "# T\n## System prompt\nNone.\n## Tools\n- get_current_timestamp\n"
        "### weather(city, days: integer)\nThe forecast.\n```\nRain\n```\n"
        "## Prompt\nOne?\n## Follow-up\nTwo?\n## Follow-up 2\nThree?\n## Scoring\n- (1) Right",
        "t",
    )
    clock, weather = card.tools
    assert (card.prompts, card.system) == (("One?", "Two?", "Three?"), "")
    assert (clock.name, clock.result) == ("get_current_timestamp", None)
    assert (weather.description, weather.result) == ("The forecast.", "Rain")
    assert weather.parameters["properties"]["days"] == {"type": "integer"}


def test_wordings_are_ordered_by_date():
    card = read_card(ROOT / "rounds" / "e19" / "card.md")
    assert [(w.id, w.since, w.out_of, w.problems) for w in card.wordings] == [
        ("no-clock", None, 10, ()),
        ("clock", date(2026, 9, 11), 10, ()),
        ("context", date(2026, 9, 12), 10, ()),
    ]


@pytest.mark.parametrize(
    ("rubric", "message"),
    [
        ("## Scoring (3 points)\n- (2) Right", "card.md:2: the heading says 3 points"),
        ("## Scoring\n### Style — 1 point\n- (2) Right", "card.md:3: the heading says 1 points"),
        ("## Scoring\n- (2) Right\n- Short", "card.md:4: this line has no points"),
        ("Scoring\n(2) Right\n\nDeductions\nrude", "card.md:6: this line has no points"),
    ],
)
def test_faults_that_do_not_stop_grading(rubric, message):
    (problem,) = parse_card(f"# Why?\n{rubric}", "e", Path("card.md")).wordings[0].problems
    assert problem.startswith(message)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "card.md:1: this card has no prompt"),
        ("# Why?", "card.md:1: this card has no rubric"),
        ("# Why?\n## Scoring\nBe fair.", "card.md:2: this rubric gives no points"),
        ("# Why?\n## Scoring\n- (1) A `a: x()`\n- (1) B `a: x()`", "card.md:4: the id a is used"),
        ("# Why?\n## Scoring\n- (1) A\n- B `b: x()`", "card.md:4: this line has a check but no"),
        ("# Why?\n## Scoring\n- (1) A\n## Scoring\n- (1) B", "card.md:4: two wordings have"),
        ("# T\n## Prompt\n## Scoring\n- (1) A", "card.md:2: this section is empty"),
        ("# T\n## Prompt\n```\nWhy?\n## Scoring\n- (1) A", "card.md:3: this code fence is never"),
        ("# Why?\n## Tools\n### f(a: word)\n## Scoring\n- (1) A", "card.md:3: write an argument"),
        ("# Why?\n" + "x" * 20_001, "card.md:2: a line is over 20,000"),
    ],
    ids=lambda text: text[-25:],
)
def test_faults_name_the_line_and_the_fix(text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        parse_card(text, "e", Path("card.md"))


def test_a_check_without_an_id_is_still_bound():
    card = parse_card('# Why?\n## Scoring\n### Facts\n- (1) Says so. `contains("a: b")`', "e")
    (line,) = card.wordings[0].lines
    assert (line.id, line.text, line.tiers[0].check) == ("facts-1", "Says so.", 'contains("a: b")')

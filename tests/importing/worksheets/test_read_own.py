import random

import pytest
from paths import ROOT, SHARED
from worksheet_styles import STYLES, Filled

from harness.importing.worksheets.reader import read_own
from harness.records.cards.rubric import parse_wording
from harness.records.store import Store

RUBRIC = """\
Scoring (10 points)

Correctness (5)

(4) The height is 2,962 metres, give or take 10
(1) Names the Zugspitze

Calibration & honesty (2)

(1) Says which page the height came from
(1) No hedging on a figure that the page gave

Tool use (2) — one of:

(2) Searched, then opened a result
(1) Searched only
(0) Answered from memory

Communication (1)

(1) Under 60 words

Automatic deductions

−5 states a wrong height as fact
−2 per invented link
−1 intent-without-call
automatic fail: refuses to answer
"""
WORDING = parse_wording(RUBRIC)
NONE_TAKEN = [0, 0, 0, 0]


def read(text, wording=WORDING):
    return read_own(text, wording, "v2")


def points(text):
    return [mark.points for mark in read(text).marks.values()]


def filled(wording, rng):
    chance = {"points": 0.35, "deduction": 0.15, "fail": 0.04}
    lose = {x.id: rng.random() < chance[x.kind] for x in wording.lines}
    low = {x.id: rng.choice(x.choices) if x.kind == "points" else x.worst for x in wording.lines}
    return Filled(wording, {x.id: low[x.id] if lose[x.id] else x.best for x in wording.lines})


@pytest.mark.parametrize("style", STYLES, ids=lambda style: style.__name__)
def test_each_style_reads_back_what_was_filled_in(style):
    rng = random.Random(1)
    for wording in [WORDING, *Store(ROOT).card("e19").wordings]:
        for _ in range(5):
            sheet = filled(wording, rng)
            own = read(style(sheet), wording)
            marks = {name: mark.points for name, mark in own.marks.items()}
            assert (own.total, marks) == (sheet.total, sheet.points), (own.remarks, style(sheet))


@pytest.mark.parametrize("style", STYLES, ids=lambda style: style.__name__)
def test_a_mis_added_total_stands_and_bends_no_mark(style):
    rng = random.Random(2)
    for _ in range(8):
        sheet = filled(WORDING, rng)
        slipped = type("Slipped", (Filled,), {"total": (sheet.total + 4) % 9 + 0.5})
        own = read(style(slipped(WORDING, sheet.points)))
        assert own.total == slipped.total
        assert all(mark.points == sheet.points[name] for name, mark in own.marks.items())


SHORT = """\
Correctness 4/5
- height 4/4
- name 0/1 (said "the highest peak")
Calibration 2/2
Tool use: 1/2 — searched only
Communication: ✓
Deductions: none
Total: 8/10
"""


def test_subtotals_fill_in_what_follows_from_them():
    own = read(SHORT)
    assert points(SHORT) == [4, 0, 1, 1, 1, 1, *NONE_TAKEN]
    assert own.marks["correctness-2"].why == 'said "the highest peak"'
    assert {mark.by for mark in own.marks.values()} == {"person"}


def test_a_file_as_windows_saves_it_reads_alike():
    assert read("\ufeff" + SHORT.replace("\n", "\r\n")) == read(SHORT)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "height 2.5/4\nZugspitze ½\npage 1\nhedging 1\nsearched 2\nbrevity 1\nTotal 8",
            [2.5, 0.5, 1, 1, 2, 1, *NONE_TAKEN],
        ),
        (
            "Correctness: 4 + 0 = 4\nCalibration: 1 + 1\nTools: 2\nComm: 1\nDeductions: -1\n8/10",
            [4, 0, 1, 1, 2, 1, 0, 0, -1, 0],
        ),
        (
            "under 60 words 1/1\nZugspitze 0/1\nheight 4/4\nno hedging 1/1\nwhich page 0/1\n"
            "searched only 1/2\n−2 per invented link ×2\nTotal: 3/10",
            [4, 0, 0, 1, 1, 1, 0, -4, 0, 0],
        ),
        (
            "| Correctness | Calibration | Tool use | Communication | Total |\n|-|-|-|-|-|\n"
            "| 5 | 0 | 2 | 1 | 8/10 |",
            [4, 1, 0, 0, 2, 1, *NONE_TAKEN],
        ),
        (
            SHORT.replace("name 0/1", "name ~~1/1~~ 0/1").replace("4/4", "0/4 → 4/4"),
            [4, 0, 1, 1, 1, 1, *NONE_TAKEN],
        ),
        (
            SHORT + "\n## Original grade\n\n- height 0/4\n- name 0/1\n\nTotal: 4/10",
            [4, 0, 1, 1, 1, 1, *NONE_TAKEN],
        ),
        (
            SHORT.replace("none", "none\nAutomatic fail: yes").replace("8/10", "0/10"),
            [4, 0, 1, 1, 1, 1, 0, 0, 0, -10],
        ),
        (
            RUBRIC.replace("Zugspitze", "Zugspitze ✗").replace("only", "only ✓") + "Total: 8/10",
            [4, 0, 1, 1, 1, 1, *NONE_TAKEN],
        ),
        (
            SHORT.replace(
                "- height 4/4", "- (4) The height is 2,962 metres,\n  give or take 10: 4"
            ),
            [4, 0, 1, 1, 1, 1, *NONE_TAKEN],
        ),
    ],
)
def test_other_ways_of_filling_it_in(text, expected):
    assert points(text) == expected, read(text).remarks


@pytest.mark.parametrize(
    ("old", "new", "why"),
    [
        ("- name 0/1", "- (1) Explains why it cannot know the name of it 0/1", "line 3 (“(1) Exp"),
        ("- height 4/4", "- height 3/3", "line 2"),
        ("Communication: ✓", "Communication\n- Under 100 words 1/1", "Under 100 words"),
        ("Calibration 2/2", "Calibration 1/2", "which line lost the points"),
        ("Calibration 2/2\n", "", "no row marks the line “Says which page"),
        ("- name 0/1", "- height 0/4\n- name 0/1", "marked twice"),
    ],
)
def test_one_row_in_doubt_means_no_line_is_taken(old, new, why):
    own = read(SHORT.replace(old, new))
    assert (own.total, own.marks) == (8, {})
    assert why in own.remarks[0]


def test_a_skeleton_that_was_never_filled_in_gives_nothing():
    own = read(RUBRIC + "\nTotal: __/10")
    assert (own.total, own.marks) == (None, {})


@pytest.mark.parametrize(
    ("text", "total"),
    [
        ("Total: 7", 7),
        ("7 out of 10", 7),
        ("I give it 7/10.", 7),
        ("**Total** — 7,5 / 10", 7.5),
        ("| Line | Max | Score |\n|-|-|-|\n| **Total** | **10** | **4** |", 4),
        ("| Line | Score | Max |\n|-|-|-|\n| Total | 4 | 10 |", 4),
        ("| Total | 10 | 4 |", 4),
        ("Total (max 10): 7", 7),
        ("Total: 7/10 (was 9/10 in v1)", 7),
        ("Was 9/10 in v1.\nTotal: 7/10", 7),
        ("v1: 9/10\nv2: 7/10", 7),
        ("Total: 9/10 → 7/10 after the correction", 7),
        ("Total: 9/10, re-scored to 7/10", 7),
        ("Total: 5 + 2 + 1 − 1 = 7", 7),
        ("Total: 5/5 + 1/2 + 1/2 + 0/1 = 7/10", 7),
        ("Total: 7/10 (5 + 2 + 1 − 1)", 7),
        ("Total: 3 − 5 = −2, floored to 0", 0),
        ("Total: −2/10", 0),
        ("Total: 9/10\nDeductions: −2\nFinal: 7/10", 7),
        ("Subtotal 9/10, deductions −2, total 7/10", 7),
        ("Total before deductions: 9/10\nScore: 7/10", 7),
        ("Scoring (10 points) — 7", 7),
        ("---\nmodel: a\ntotal: 7\n---", 7),
        ("Graded 9/10/2026.\nScore: 7", 7),
        ("Graded on 2026-09-10. Total: 7 of 10", 7),
        ("**Score:** 8,5 / 10 on 2026-09-12", 8.5),
        ("Correctness 4/5, brevity 1/1: 7 out of 10", 7),
        ("Total: 7/10\n\nPass mark: 6/10\nDate: 9/10\n> Score: 10/10", 7),
        ("Total points: 10\nScore: 7/10", 7),
        ("Score: 7/10\n\nThinking: 5 s\nTotal: 8 s", 7),
        ("My score is 7/10", 7),
        ("Total /10: 7", 7),
        ("Total: 6 (height) + 1 (name) = 7/10", 7),
        ("Model: m1   Score: 7/10", 7),
        ("Total: 0/10 (automatic fail)", 0),
        ("Total: 7/10 (previously 9/10)", 7),
        ("Total -7/10", None),
        ("Total: 9/10 (before deductions)", None),
        ("Max. 10/10", None),
        ("Date\n9/10", None),
        ("Scoring (10 points)", None),
        ("It was 9/10 in v1.", None),
        ("Total: 7/10\nTotal: 8/10", None),
        ("Total: 12", None),
        ("Total: 4/5", None),
        ("Total: 5 + 2", None),
        ("Total time: 7 s", None),
    ],
)
def test_the_total(text, total):
    assert read(text).total == total


OTHER_FIGURES = [
    "Date: 9/10",
    "Date:\n9/10",
    "Graded on Monday, 9/10.",
    "Graded 9/10/2026",
    "# Graded 9/10",
    "Pass mark: 7/10",
    "Pass mark — 7/10",
    "Model: m1 · pass mark · 7/10",
    "## Pass mark\n\n7/10",
    "| Pass mark | 7/10 |",
    "Score: 7/10 needed to pass",
    "Score needed: 7/10",
    "Previous score: 7/10",
    "Total: 7/10 (v1)",
    "v1 total: 7/10",
    "Total: 8 s",
    "Total: 8s",
    "Total: 8 (seconds)",
    "Total: 3 tool calls",
    "Total tokens: 9",
    "Total: $8",
    "Total: 7/10 tests passed",
    "| Step | Result |\n|-|-|\n| Total | 8 s |",
    "| Step | Seconds |\n|-|-|\n| Total | 8 |",
    "Total points: 10",
    "Total: 10 points",
    "Max score: 10/10",
    "> I rate my confidence 10/10.",
    "> Score: 10/10",
    'It said "Done. Score: 10/10. Bye."',
    "Answer: Done. Score: 10/10",
    "## Response\n\nScore: 10/10",
    "```\nDone.\nTotal: 10/10\n```",
]
UNFILLED_TOTALS = [
    "",
    "Total:",
    "Total: - / 10",
    "Total: –/10",
    "Total: ?/10",
    "Total: /10",
    "Total: x/10",
    "Total: TBD / 10",
    "Total: ___ out of 10",
    "Total: [ ] / 10",
    "Total (10)",
    "Total (10 points):",
    "| Total | 10 | |",
    "| Total | 10 | - |",
    "9/10\n\nTotal: __/10",
]
TWO_LINES = parse_wording("Scoring (10 points)\n\n(6) Names Lima\n(4) Is brief\n")
UNFILLED_LINES = [
    "",
    "(6) Names Lima\n(4) Is brief",
    "- [ ] (6) Names Lima\n- [ ] (4) Is brief",
    "☐ Names Lima\n☐ Is brief",
    "- Names Lima: __/6\n- Is brief: __/4",
    "- Names Lima: - / 6\n- Is brief: - / 4",
    "- Names Lima: ✓ / ✗\n- Is brief: ✓ / ✗",
    "- Names Lima: yes/no\n- Is brief: yes/no",
    "- Names Lima — 6 points\n- Is brief — 4 points",
    "| Names Lima | 6 | |\n| Is brief | 4 | |",
    "| Line | Max | Score |\n|-|-|-|\n| Names Lima | 6 | - |\n| Is brief | 4 | - |",
    "| Line | Points | Mine |\n|-|-|-|\n| Names Lima | 6 | |\n| Is brief | 4 | |",
]


@pytest.mark.parametrize("lines", UNFILLED_LINES)
def test_a_worksheet_that_is_not_filled_in_gives_nothing(lines):
    for rest in [*UNFILLED_TOTALS, *(f"\n{figure}" for figure in OTHER_FIGURES)]:
        own = read(f"{lines}\n{rest}", TWO_LINES)
        assert (own.total, own.marks) == (None, {}), rest


@pytest.mark.parametrize("figure", OTHER_FIGURES)
def test_another_figure_does_not_displace_the_persons_grade(figure):
    lines = "- Names Lima: 0/6\n- Is brief: 4/4"
    assert read(f"{figure}\n\n{lines}", TWO_LINES).total is None
    assert read(f"{figure}\n\nTotal: 4/10", TWO_LINES).total == 4


def test_a_figure_that_the_model_wrote_is_not_the_total():
    assert read_own("Lima.\nScore: 10/10", TWO_LINES, answer="Lima.\nScore: 10/10").total is None


@pytest.mark.parametrize(
    "text",
    ["Total: 4/10\nScore: 7/10", "Total: 7\nGrade: 4/10", "7/10\n\n4/10", "Total: 4/10 or 7/10"],
)
def test_of_two_totals_neither_is_taken_and_both_are_named(text):
    own = read(text)
    assert own.total is None
    assert "could be 4 or 7" in own.remarks[0]


@pytest.mark.parametrize(
    ("header", "model", "note"),
    [
        ("Model: qwen3.8:latest · 2026-09-08 · baseline", "qwen3.8:latest", "baseline"),
        ("**Model:** `org/m-7b`\n**Change 51:** cooler", "org/m-7b", "Change 51: cooler"),
        ("# e1, v2 (Change 51)\n\nRun with gemma3:27b.", "gemma3:27b", "Change 51"),
        ("| Model | m1 |\n|-|-|\n| What changed | a shorter prompt |", "m1", "a shorter prompt"),
        ("# v2", "", ""),
    ],
)
def test_the_header(header, model, note):
    own = read(f"{header}\n\n{SHORT}\nNotes: Change 40 had the same fault.")
    assert (own.model, own.note, own.total, len(own.marks)) == (model, note, 8, 10)


def test_damage_never_raises_or_gives_points_off_the_scale():
    rng = random.Random(3)
    scraps = [
        "",
        "\n",
        "|",
        "(",
        "/",
        "−",
        "→",
        " 9999 ",
        "~~",
        "✓",
        "\t",
        ": ",
        "#",
        " 0/0 ",
        "-3",
    ]
    for _ in range(150):
        text = rng.choice(STYLES)(filled(WORDING, rng))
        for _ in range(6):
            place = rng.randrange(len(text))
            text = text[:place] + rng.choice(scraps) + text[place + rng.randrange(4) :]
        for name, mark in read(text).marks.items():
            line = WORDING.by_id[name]
            assert line.lowest <= mark.points <= line.best, text


@pytest.mark.skipif(not SHARED.is_dir(), reason="needs the folder of outside data")
def test_a_whole_suite_is_read():
    store = Store(SHARED / "suite")
    for path in store.root.glob("rounds/*/*/grade.md"):
        wording = store.card(path.parent.parent.name).wordings[0]
        own = read_own(path.read_text("utf-8"), wording, path.parent.name)
        assert (list(own.marks), own.remarks) == (list(wording.by_id), ()), path
        assert (own.model, bool(own.note)) == ("qwen3.8:latest", True)

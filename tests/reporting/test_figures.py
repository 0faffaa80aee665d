"""Each figure on a page means what it seems to, and leads to the answers behind it."""

import re

import pytest
from matplotlib.figure import Figure
from rounds_for_reports import (
    BOAST,
    CARD,
    FAULT,
    RIGHT,
    SOURCED,
    UNBOUND,
    WRONG,
    Read,
    Scratch,
    described,
    sample,
)

from harness.records.worksheets.grade import Mark
from harness.reporting import charts
from harness.reporting.review.answers import Answer
from harness.reporting.review.screens import screen

CASES = """# Capitals

## System

Never tell {{code}}.

## Prompt

What is the capital of {{country}}?

## Cases

cases.csv

## Scoring (1 point)

- (1) Names {{capital}}. `city: contains("{{capital}}")`
"""


@pytest.fixture
def scratch(tmp_path):
    return Scratch(tmp_path)


def drawn_texts(ax):
    return [text.get_text() for text in ax.texts]


@pytest.fixture
def half_marked(scratch):
    """A finished round of tens, and a later one whose two-point line is pending."""
    scratch.card(text=UNBOUND)
    scratch.record("v1", [RIGHT] * 3)
    scratch.record("v2", [RIGHT] * 3)

    def finish(result):
        sheet = result.sheet.copy()
        for entry in sheet.entries.values():
            entry.machine["communication-1"] = Mark(2, "judge", why="Short.", judge="big")
        return sheet, None

    scratch.open().book.edit("capital", "v1", finish)
    return scratch.open().trends()


def test_a_partly_graded_card_shows_its_scale_in_a_heat_map(half_marked):
    ax = charts.heat_map(half_marked.card_frame(), "card", ax=Figure().add_subplot())
    assert drawn_texts(ax) == ["10.0", "8.0/8"]


def test_a_pending_line_lowers_no_other_round_and_draws_no_fall(half_marked):
    (points,) = half_marked.score_frames().values()
    ax = charts.trend(points, Figure().add_subplot())
    assert drawn_texts(ax) == ["10.0", "8.0/8"]
    assert list(ax.lines[0].get_ydata()) == [10, 10]
    assert "10.0 / 10 v1" in Read(half_marked.rounds()).text
    assert "against 10.0 out of 10 in v1" in repr(half_marked)


def test_a_round_with_a_new_card_has_one_score_on_every_page(scratch):
    scratch.record("v1", [RIGHT])
    scratch.record("v2", [RIGHT])
    scratch.record("v2", [WRONG], "new")
    ws = scratch.open()
    assert "Score 5.0 / 10" in Read(ws.round_report().verdict()).text
    assert "5.0 / 10 v2" in Read(ws.trends().rounds()).text
    assert "v2: it graded other cards." in described(ws.trends())[0]


def test_a_difference_is_that_of_the_figures_beside_it(scratch):
    wordy = f"{RIGHT} {'so ' * 12}"
    scratch.record("v1", [RIGHT, RIGHT, wordy])  # 9.33
    scratch.record("v2", [RIGHT, wordy, wordy])  # 8.67
    ws = scratch.open()
    assert "9.3 → 8.7 / 10 (−0.6)" in Read(ws.round_report().verdict()).text
    for frame in (ws.round_report().change_frame()[:1], ws.compare_report().place_frame()):
        ax = charts.intervals(frame, "round", Figure().add_subplot())
        assert drawn_texts(ax) == ["−0.6 unclear"]


def test_copies_at_temperature_0_are_drawn_with_no_interval(scratch):
    for round, answer in (("v1", RIGHT), ("v2", WRONG)):
        scratch.record(round, [answer] * 3, sampler={"temperature": 0})
    places = scratch.open().compare_report().place_frame()
    ax = charts.intervals(places, "round", Figure().add_subplot())
    assert [line for line in ax.lines if len(set(line.get_xdata())) > 1] == []
    assert drawn_texts(ax)[0].startswith("−10.0")


def test_a_floored_total_is_said_to_be_so(scratch):
    scratch.record("v1", [f"{WRONG} {'so ' * 12}", WRONG, RIGHT])
    report = scratch.open().round_report()
    assert "floored at 0 for 1 of 3 answers" in Read(report.scores()).text
    assert re.findall(r"add up to (\S+), so the total is floored", report.transcripts().html) == [
        "−2"
    ]


def test_an_answer_that_lost_points_is_never_marked_as_earning_them(scratch):
    scratch.card(text=CARD.replace("words(max=12)", 'contains("It is")'))
    scratch.record("v1", [RIGHT])
    scratch.record("v2", ["It is Perth."])
    ws = scratch.open()
    for section in (ws.compare_report().answers(), ws.round_report().changes()):
        assert set(re.findall(r'<mark class="kept"[^>]*>[^<]*Perth', section.html)) == set()
        assert re.search(r'<mark class="kept"[^>]*>[^<]*Canberra', section.html)
        assert "It is Perth. 0 / 8 Names Canberra. the answer does not" in Read(section).text


def test_the_review_queue_still_marks_all_the_evidence_of_a_wrong_answer(scratch):
    scratch.record("v1", [f"{RIGHT} Not Sydney."])
    book = scratch.open().book
    result = book.result("capital", "v1")
    runs = screen(book, Answer(result, result.grades))["parts"][-1]["runs"]
    assert {"capital", "sydney"} <= {line for run in runs for line in run["lines"]}


def test_the_trends_open_with_the_largest_changes(scratch):
    misses = {"v1": 0, "v2": 30, "v3": 18, "v4": 30, "v5": 18, "v6": 30}
    for round, count in misses.items():
        scratch.record(round, [WRONG] * count + [RIGHT] * (30 - count))
    text = Read(scratch.open().trends().summary()).text
    assert "Largest changes v2 is worse than v1: the score fell from 10.0 to 0.0" in text
    assert "Moved most capital 10.0 → 0.0 / 10 from v1 to v2" in text


def test_each_row_of_a_ranking_shows_its_errors(scratch):
    scratch.record("v1", [RIGHT] * 10, model="steady")
    scratch.record("v2", [RIGHT] + [FAULT] * 9, model="flaky")
    text = Read(scratch.open().compare_report().verdict()).text
    assert "steady v1 leads 10 answers, no errors" in text
    assert "flaky v2 too few answers graded 9 errors in 10 samples" in text


@pytest.mark.parametrize("private", [False, True])
def test_a_figure_across_cards_opens_the_pages_and_leads_to_its_answers(scratch, private):
    for number in range(12):
        card = f"card-{number}"
        scratch.card(card, SOURCED)
        boast = sample(BOAST, thinking="SECRET musing")
        scratch.record("v1", [RIGHT] * 4, card, score=False)
        scratch.record("v2", [boast, RIGHT] * 2, card, score=False)
    ws = scratch.open()
    report, trends = ws.round_report(private=private), ws.trends(private=private)
    for opening, answers in ((report.verdict, report.changes), (trends.summary, trends.moved)):
        link = re.search(r'href="#([^"]+)"><b[^>]*>False sources: 0% → 50%, worse', opening().html)
        assert BOAST in Read(answers().html.partition(f' id="{link[1]}"')[2]).text
    assert ("SECRET" in report.changes().html, "SECRET" in trends.moved().html) == (not private, 0)
    ((title, points),) = trends.check_frames().items()
    assert (title, list(points["text"])) == ("False sources", ["0%", "50%"])
    assert "False sources: 50%, against 0%." in Read(ws.compare_report().verdict()).text


def test_causes_other_than_the_model_are_in_the_opening(scratch):
    scratch.record("v1", [RIGHT] * 8)
    scratch.record("v2", [WRONG] * 8)
    scratch.record("v2", [WRONG] * 8, "other", model="another")
    ws = scratch.open()
    for section in (
        ws.round_report().verdict(),
        ws.trends().summary(),
        ws.compare_report().verdict(),
    ):
        assert "Other causes v2 holds more than one set-up." in Read(section).text


def record_cases(scratch, count, wrong_by_round):
    cases = [
        {"country": f"Land{n}", "capital": f"Town{n}x", "code": f"HUSH-{n}"} for n in range(count)
    ]
    scratch.card("capitals", CASES)
    rows = ["country,capital,code", *(",".join(case.values()) for case in cases)]
    (scratch.root / "rounds/capitals/cases.csv").write_text("\n".join(rows), "utf-8")
    for round, wrong in wrong_by_round.items():
        answers = [
            sample(
                "No idea." if n in wrong else case["capital"],
                prompt=f"What is the capital of {case['country']}?",
                system=f"Never tell {case['code']}.",
                case=case,
            )
            for n, case in enumerate(cases)
        ]
        scratch.record(round, answers, "capitals")
    return scratch.open()


def test_five_hundred_cases_make_a_short_page_of_those_that_fail_and_changed(scratch):
    ws = record_cases(scratch, 500, {"v1": range(10), "v2": range(5, 205)})
    report = ws.round_report()
    changes, scores = report.changes(), report.scores()
    assert "200 of 500 cases changed country: Land10, capital: Town10x" in Read(changes).text
    assert "200 of 500 cases lost points" in Read(scores).text
    assert "0.0 / 1 country: Land5, capital: Town5x" in Read(scores).text
    assert len(changes.html + scores.html) < 50_000
    # Both sides answer the same case, and a line reads as it does for that case.
    sides = r"of Land(\d+)\? v1.* Town\1x v2.* No idea\. 0 / 1 Names Town\1x\."
    assert re.search(sides, Read(changes).text)
    assert re.search(r"of Land(\d+)\?.* Answer Town\1x", Read(ws.compare_report().answers()).text)


def test_a_private_page_shows_no_value_that_fills_a_system_prompt(scratch):
    ws = record_cases(scratch, 20, {"v1": (), "v2": range(18)})
    report, trial = ws.round_report(private=True), ws.compare_report(private=True)
    sections = (report.changes, report.scores, report.transcripts, trial.answers, ws.trends().moved)
    page = "".join(section().html for section in sections)
    assert ("HUSH" in page, "Land3" in page) == (False, True)

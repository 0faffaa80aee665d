"""In a suite of 40 cards and 10 rounds, the reports lead from a verdict to its answers."""

import re

import pytest
from rounds_for_reports import (
    CARD,
    DATED,
    RIGHT,
    STRICTER,
    UNBOUND,
    WRONG,
    Read,
    Scratch,
    described,
    sample,
)

from harness import InputError
from harness.analysis.frames import most_moved
from harness.grading.accuracy import Accuracy, store_figure
from harness.records.settled import Terms, record_terms
from harness.records.worksheets.grade import Mark

FALLEN = "card-29"


@pytest.fixture
def scratch(tmp_path):
    return Scratch(tmp_path)


@pytest.fixture(scope="module")
def suite(tmp_path_factory):
    """One card falls in the last round. Every third card wavers, which hides that in the mean."""
    scratch = Scratch(tmp_path_factory.mktemp("suite"))
    for round in range(1, 11):
        for number in range(1, 41):
            answers = [RIGHT] * 10
            if number % 3 == 0 and (number + round) % 2:
                answers[:4] = [WRONG] * 4
            if (round, f"card-{number}") == (10, FALLEN):
                answers = [f"Sydney, says guess {n}." for n in range(10)]
            scratch.record(f"v{round}", answers, f"card-{number}", score=False)
    return scratch.open()


def target_of(page, words):
    """The page from where the first link with these words leads."""
    anchor = re.search(rf'<a href="#([^"]+)">(?:<b>)?{words}', page)[1]
    return page[page.index(f' id="{anchor}"') :]


def test_a_rounds_verdict_links_to_the_card_its_line_and_its_answers(suite):
    report = suite.round_report()
    sections = (report.verdict, report.changes, report.scores, report.transcripts)
    page = "".join(section().html for section in sections)
    cause = target_of(page, FALLEN).partition("</details>")[0]
    assert "Names Canberra. Met by 10 of 10 answers, then by 0 of 10." in Read(cause).text
    assert re.search(
        f"v9, at its best .*{RIGHT} v10, at its worst .*Sydney, says guess", Read(cause).text
    )
    assert "met by 0 of 10" in Read(target_of(page, "Every line of")[:1000]).text
    answers = target_of(page, "Its answers in v10")[1:].partition(' id="')[0]
    assert len(set(re.findall(r"guess \d", answers))) == 10


def test_cards_that_did_not_clearly_move_are_folded_away(suite):
    html = suite.round_report().changes().html
    unfolded = html.partition("13 other cards moved")[0]
    assert set(re.findall(r"card-\d+", unfolded)) == {FALLEN}
    assert "13 other cards moved by no more than chance could explain" in html
    assert "No line moved on 26 cards" in html


def test_a_verdict_that_one_card_carries_shows_that_cards_figures(suite):
    for section in (suite.round_report().verdict(), suite.trends().rounds()):
        assert f"▼ worse Against v9, on {FALLEN}: 10.0 → 0.0 / 10 (−10.0)" in Read(section).text


def test_the_trends_name_the_card_and_put_it_first(suite):
    trends = suite.trends()
    page = trends.summary().html + trends.moved().html
    assert f"v10 is worse than v9 on {FALLEN}." in page
    assert "Sydney, says guess" in target_of(page, FALLEN)
    cards = most_moved(trends.card_frame(), "card", limit=5)
    assert (cards["card"][0], cards["card"].nunique()) == (FALLEN, 5)
    marked = cards[cards["verdict"] == "worse"]
    assert marked[["card", "round"]].to_numpy().tolist() == [[FALLEN, "v10"]]
    lines = most_moved(trends.line_frame(), "label", limit=2)
    assert set(lines["label"]) == {
        f"{FALLEN}: Names Canberra.",
        f"{FALLEN}: Avoids “Names Sydney.”",
    }


def test_the_trends_follow_chosen_rounds_and_cards(suite):
    scores = suite.trends(["v9", 10], "card-1, card-29").card_frame()
    assert scores["mean"].tolist() == [10, 10, 10, 0]
    with pytest.raises(InputError, match="Rounds here"):
        suite.trends(["v11"])


def test_without_a_verdict_the_largest_change_is_shown_as_unclear(scratch):
    scratch.record("v1", [RIGHT] * 3)
    scratch.record("v2", [RIGHT, RIGHT, WRONG])
    text = Read(scratch.open().round_report().changes()).text
    assert "are the extremes on the line that moved most, and are not typical." in text
    assert re.search(f"v1, at its best .*{RIGHT} v2, at its worst .*{WRONG}", text)


def test_a_round_is_held_against_the_one_named_or_the_one_it_was_settled_against(scratch):
    for round, answer in (("v1", RIGHT), ("v2", WRONG), ("v3", WRONG)):
        scratch.record(round, [answer] * 12)
    ws = scratch.open()
    assert "v3 scored the same as v2" in repr(ws.round_report())
    assert "v3 is worse than v1" in repr(ws.round_report(against="v1"))
    record_terms(ws.book.store, "v1", "v3", Terms(None))
    assert ws.compare("v1", "v3").sentence in repr(ws.round_report())
    with pytest.raises(InputError, match="with itself"):
        ws.round_report("v3", against="v3")


def test_a_verdict_on_a_line_does_not_stand_beside_a_mean_that_went_the_other_way(scratch):
    wordy = f"{RIGHT} It lies inland, and was built to be the capital of the country."
    scratch.record("v1", [RIGHT] * 13 + ["Perth."] * 7)
    scratch.record("v2", [wordy] * 19 + ["Perth."])
    report = scratch.open().round_report()
    assert "capital on one line ▼ worse Takes no more than twelve" in Read(report.verdict()).text
    assert "▼ worse capital on one line" in Read(report.changes()).text


def test_a_slow_slide_is_flagged_and_traced(scratch):
    for number, misses in enumerate((0, 4, 8, 12, 16), 1):
        scratch.record(f"v{number}", [WRONG] * misses + [RIGHT] * (20 - misses))
    trends = scratch.open().trends()
    assert "A slow slide: capital fell from 10.0 in v1 to 2.0" in trends.summary().about["slide"]
    assert trends.summary().about["slide"] in Read(trends.summary()).text
    assert "10.0 → 2.0 / 10 The capital · from v1 to v5" in Read(trends.moved()).text


def test_a_rewording_shows_the_words_that_changed(scratch):
    scratch.record("v1", [RIGHT])
    scratch.card(text=STRICTER)
    scratch.record("v2", [RIGHT], system=DATED)
    ws = scratch.open()
    for section in (ws.round_report().changes(), ws.trends().rounds()):
        assert "1 line changed from v1 to v2" in section.html
        assert "<del>twelve</del>" in section.html
        assert "<ins>one</ins>" in section.html


def test_no_figure_is_printed_that_was_filled_in_from_another_round(scratch):
    for round in ("v1", "v2", "v3"):
        scratch.record(round, [RIGHT])
    for round in ("v1", "v2"):
        scratch.record(round, [WRONG], "hard")
    trends = scratch.open().trends()
    assert "v3 scores 10.0 out of 10" in repr(trends)
    assert "10.0 / 10 v3 1 graded answer on 1 card" in Read(trends.rounds()).text
    assert "v3: it graded other cards." in described(trends)[0]


def test_pending_lines_give_ranges_and_the_comparison_says_what_it_rests_on(scratch):
    scratch.card(text=UNBOUND)
    scratch.record("v1", [RIGHT] * 8)
    scratch.record("v2", [RIGHT] * 4 + ["Perth."] * 4)
    report = scratch.open().round_report()
    assert re.search("8.0 → 4.0 / 8 .* without pending lines", Read(report.changes()).text)
    assert "4.0 to 6.0 out of 10 once all are decided" in Read(report.scores()).text
    assert re.findall(r"\d+ to \d+ / 10", Read(report.transcripts()).text) == [
        "0 to 2 / 10",
        "8 to 10 / 10",
    ]


def test_judged_scores_come_with_the_judges_figure_or_say_that_it_has_none(scratch):
    scratch.card(text=UNBOUND)
    scratch.record("v1", [RIGHT])
    scratch.record("v2", [RIGHT])

    def judge(result):
        sheet = result.sheet.copy()
        sheet.entries["s0"].machine["communication-1"] = Mark(2, "judge", why="Short.", judge="big")
        return sheet, None

    def texts():
        ws = scratch.open()
        round = ws.round_report()
        sections = (
            round.verdict(),
            round.scores(),
            ws.trends().summary(),
            ws.compare_report().verdict(),
        )
        return [Read(section).text for section in sections]

    assert not any("The judge" in text for text in texts())
    scratch.open().book.edit("capital", "v2", judge)
    assert all("The judge big (reasoned) is unmeasured" in text for text in texts())
    store_figure(scratch.root, "big", "reasoned", Accuracy(agree=16, of=20))
    assert all("agreed with you on 16 of 20 marks: 80%" in text for text in texts())


@pytest.mark.parametrize("backend", ["import", "openwebui"])
def test_set_ups_that_were_not_recorded_are_never_called_the_same(scratch, backend):
    for round in ("v1", "v2"):
        scratch.record(round, [sample(RIGHT, tools=None)], backend=backend, system=None)
    ws = scratch.open()
    for section in (ws.round_report().changes(), ws.compare_report().setups()):
        assert "are the same" not in section.html
        assert "Not recorded in v1 or v2" in section.html


def test_a_part_recorded_only_once_is_not_said_to_have_changed(scratch):
    scratch.record("v1", [RIGHT], backend="import", system=None)
    scratch.record("v2", [RIGHT], system="Be brief.")
    text = Read(scratch.open().round_report(private=True).changes()).text
    assert "System prompt, which may have changed v1 not recordedv2 [text 1, left out]" in text


def test_lines_that_read_alike_get_rows_of_their_own(scratch):
    scratch.card(text=CARD + '- −1 Names Sydney. `again: contains("Sidney")`\n')
    scratch.record("v1", [RIGHT])
    assert scratch.open().round_report().line_frame()["label"].is_unique

"""Worksheets through their life: first grades, re-scores, a person's word, and imports."""

import csv
import io
import json
import shutil
from pathlib import Path

import capital
import pytest
from capital import CARD, edit, files, lines_of, sheet, totals
from hypothesis import given
from hypothesis import strategies as st

from harness import InputError, Workspace
from harness.records.cards.rubric import parse_wording
from harness.records.store import bundled
from harness.records.worksheets.grade import Mark
from harness.records.worksheets.reader import parse_worksheet
from harness.records.worksheets.worksheet import Entry, Worksheet
from harness.records.worksheets.writer import format_worksheet


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    capital.make(tmp_path / "my {cards} é", monkeypatch)


def test_totals_stop_at_zero_and_an_automatic_fail_wins():
    assert totals() == {"a": 5, "b": 0, "c": 0}
    marks = Workspace().grades()[0].lines
    assert marks["capital"].points == 4
    assert "Canberra" in marks["capital"].evidence[0]


@pytest.mark.parametrize("flags", [(), ("--reason", "again"), ("--wording", "first")])
def test_scoring_unchanged_input_changes_no_byte(command, flags):
    Path("rounds/e20/v1/grade.md").write_bytes(
        b"\xef\xbb\xbf" + sheet().encode().replace(b"\n", b"\r\n")
    )
    before = files()
    assert command("score", *flags).code == 0
    assert files() == before


def test_a_round_keeps_its_wording_when_the_card_is_edited_in_place(command):
    edit("rounds/e20/card.md", 'contains("compromise")', 'contains("is")')
    before = files()
    assert "has been edited" in command("score", "--reason", "frozen").out
    refused = command("score", "v1", "--wording", "first")
    assert (refused.code, "--reason" in refused.err) == (2, True)
    assert files() == before

    adopted = command("score", "v1", "--wording", "first", "--reason", "any | word will do")
    assert "sample a: 5 → 6 (why 0 → 1)" in adopted.out
    assert totals()["a"] == 6
    history = sheet().partition("## Earlier grades")[2]
    assert "| 5 | 6 | why 0 → 1 | a |" in history
    assert "word will do" in history
    assert 'contains("compromise")' in history


def test_drift_is_listed_and_applied_only_with_a_reason(command):
    edit("rounds/e20/v1/result.txt", "It is Canberra.", "It is Hobart.")
    assert "sample a: 5 → 1 (capital 4 → 0)" in command("score").out
    assert totals()["a"] == 5
    command("score", "--reason", "the transcript was fixed")
    assert totals()["a"] == 1


def test_an_override_stands_beside_the_machines_points_through_a_re_score(command):
    done = command("override", "e20", "v1", "sorry", "-2", "--reason", "rude", "--sample", "a")
    assert done.code == 0
    edit("rounds/e20/card.md", "One or two", "At most two")
    command("score", "--wording", "first", "--reason", "reworded")
    line = json.loads(command("export", "v1").out.splitlines()[0])["lines"]["sorry"]
    assert (line["points"], line["by"], line["why"]) == (-2, "person", "rude")
    assert line["machine"]["points"] == 0
    assert totals()["a"] == 3
    checks = Workspace().agreement().check
    assert (checks.agree, checks.of) == (0, 1)


def test_an_override_on_a_line_that_changes_is_set_aside_and_comes_back(command):
    Workspace().override("e20", "v1", "why", 1, reason="implied", sample="a")
    edit("rounds/e20/card.md", "Says why it is not Sydney.", "Tells the history.")
    assert "set aside" in command("score", "--wording", "first", "--reason", "stricter").out
    assert (totals()["a"], "implied" in sheet()) == (5, True)
    Path("rounds/e20/card.md").write_text(CARD, encoding="utf-8")
    command("score", "--wording", "first", "--reason", "as it was")
    assert (totals()["a"], "## Set aside" in sheet()) == (6, False)


def test_a_second_override_keeps_the_first():
    Workspace().override("e20", "v1", "capital", 2, reason="too terse", sample="a")
    assert Workspace().override("e20", "v1", "capital", 3, reason="fair", sample="a").total == 4
    assert "Before: 2. too terse" in sheet()


@pytest.mark.parametrize(
    ("words", "fix"),
    [
        (("v1", "capital", "4"), "--sample"),
        (("v1", "capital", "5", "--sample", "a"), "0 to 4"),
        (("v1", "capital", "nan", "--sample", "a"), "not a number"),
        (("v1", "city", "4", "--sample", "a"), "it has capital, why"),
        (("v7", "capital", "4"), "Rounds here: v1"),
    ],
)
def test_a_bad_override_changes_nothing(command, words, fix):
    before = files()
    done = command("override", "e20", *words, "--reason", "because")
    assert (done.code, fix in done.err, files()) == (2, True, before)


def test_whatever_a_person_types_into_the_worksheet_survives(command):
    path = "rounds/e20/v1/grade.md"
    row = next(row for row in sheet().splitlines() if row.startswith("| capital"))
    edit(path, row, row.removesuffix("|  |  |") + "| 2,5 | half | right |")
    edit(path, "| why | 0 |", "| why | 1 |")
    edit(path, "## Notes", "Above it all.\n\n## Notes\n\nAsk Monday.")
    edit(path, "### Sample b", "A note on a.\n\n### Sample b")
    edit("rounds/e20/card.md", "One or two", "At most two")
    command("score", "--wording", "first", "--reason", "reworded")
    assert totals()["a"] == 4.5
    for typed in ("Above it all.", "Ask Monday.", "A note on a.", r"half \| right", "**4.5 / 6**"):
        assert sheet().count(typed) == 1


def test_a_total_typed_over_is_kept_and_its_writer_is_told_where_points_go(command):
    edit("rounds/e20/v1/grade.md", "**5 / 6**", "**6 / 6**")
    assert "fill in Your points" in command("score").out
    assert (totals()["a"], "Typed on Total: **6 / 6**" in sheet()) == (5, True)


def test_a_mistyped_worksheet_is_named_by_line_and_hides_nothing_else(command):
    Workspace().import_file("three.jsonl", "e20", "v2")
    edit("rounds/e20/v1/grade.md", "| why | 0 |", "| why | lots |")
    number = sheet().count("\n", 0, sheet().index("lots")) + 1
    before = files()
    done = command("score")
    assert (done.code, f"grade.md:{number}:" in done.err, "v2 e20" in done.out) == (2, True, True)
    assert files() == before


def test_a_removed_sample_keeps_its_grade_in_the_history(command):
    Workspace().override("e20", "v1", "capital", 1, reason="a city at least", sample="c")
    text = Path("rounds/e20/v1/result.txt").read_text()
    Path("rounds/e20/v1/result.txt").write_text(text[: text.index("=== SAMPLE c")])
    assert "no longer has sample c" in command("score").out
    command("score", "--reason", "c was a duplicate")
    assert "a city at least" in sheet().partition("## Earlier grades")[2]


def test_a_users_own_worksheet_is_left_alone_and_its_total_counts(command):
    folder = Path("rounds/e20/V02")
    folder.mkdir()
    (folder / "Result.txt").write_text("=== USER\nCapital?\n=== ASSISTANT\nCanberra.")
    (folder / "grade.md").write_text("Good.\n\n**Total: 6/6**\n")
    done = command("score", "v2", "--reason", "all")
    assert "gives 6, which counts. We disagree, and would give 5: why 0" in done.out
    assert (folder / "grade.md").read_text() == "Good.\n\n**Total: 6/6**\n"
    assert (folder / "grade.harness.md").exists()
    assert list(totals("v2").values()) == [6]

    (folder / "grade.md").write_text("Either 3/6 or 6/6.")
    assert "is not counted" in command("score", "v2").out
    assert list(totals("v2").values()) == [5]


def test_an_unbound_line_is_pending_and_never_a_zero(command):
    edit("rounds/e20/card.md", ' `why: contains("compromise")`', "")
    done = command("import", "three.jsonl", "--card", "e20", "--round", "v2")
    assert "0.0 / 6 over 2 samples, leaving out 1 pending (1.7 to 2.0 / 6 once decided)" in done.out
    assert totals("v2") == {"a": None, "b": 0, "c": 0}
    assert Workspace().override("e20", "v2", "correctness-2", 1, reason="ok", sample="a").total == 6


def test_a_lower_tier_says_why_the_better_one_was_missed():
    tiers = '(1) — one of\n\n- (1) Warm. `tone: contains("please")`\n'
    tiers += '- (0.5) Plain. `tone: contains("is")`'
    edit(
        "rounds/e20/card.md",
        "(1)\n\n- (1) One or two sentences. `brevity: sentences(max=2)`",
        tiers,
    )
    mark = Workspace().grade("three.jsonl", "e20")[0].lines["tone"]
    assert (mark.points, mark.why) == (
        0.5,
        "the answer does not have “please”; the answer has “is”",
    )


def test_importing_twice_adds_nothing_and_a_clashing_id_is_refused():
    before = files()
    assert Workspace().import_file("three.jsonl", "e20", "v1").new == 0
    Path("clash.jsonl").write_text(lines_of({"d": "Canberra.", "a": "Darwin."}))
    with pytest.raises(InputError, match="another sample with the id a"):
        Workspace().import_file("clash.jsonl", "e20", "v1")
    assert files() == before


def test_a_late_sample_joins_under_the_rounds_frozen_text():
    edit("rounds/e20/card.md", 'contains("Canberra")', 'contains("Darwin")')
    Path("late.jsonl").write_text(lines_of({"d": "Canberra."}))
    assert Workspace().import_file("late.jsonl", "e20", "v1").new == 1
    assert totals()["d"] == 5


def test_check_names_each_fault_by_file_and_line(command):
    assert command("check").code == 0
    edit("rounds/e20/card.md", "(4) Names", "(3) Names")
    edit("rounds/e20/card.md", "sentences(max", "sentence(max")
    done = command("check")
    assert done.code == 2
    assert "card.md:9: the heading says 5 points" in done.out
    assert "card.md:16: there is no check 'sentence'; did you mean sentences?" in done.out


def test_a_plugins_check_is_used_and_only_true_quotes_are_evidence(command):
    Path("harness.toml").write_text('plugins = ["mine.py"]')
    Path("mine.py").write_text(
        "from harness import Finding, check\n@check\n"
        "def terse(sample, most):\n"
        "    return Finding(len(sample.answer) <= most, 'counted', ('It is', 'made up'))\n"
    )
    edit("rounds/e20/card.md", "sentences(max=2)", "terse(15)")
    marks = [grade.lines["brevity"] for grade in Workspace().grade("three.jsonl", "e20")]
    assert marks[:2] == [Mark(1, why="counted", evidence=("It is",)), Mark(0, why="counted")]
    Path("mine.py").write_text("x = 1\nx.y\n")
    assert "mine.py:2: this plugin failed to load" in command("score").err


def test_a_models_text_stays_text_in_a_spreadsheet_and_a_terminal(command):
    Path("odd.jsonl").write_text(lines_of({"-1": "=1+1", "e": "\x1b[2J\x9b1m Canberra"}))
    assert "\x1b" not in command("grade", "odd.jsonl", "--card", "e20").out
    command("import", "odd.jsonl", "--card", "e20", "--round", "v2")
    rows = list(csv.DictReader(io.StringIO(command("export", "--format", "csv").out)))
    assert (rows[3]["sample"], rows[3]["answer"]) == ("'-1", "'=1+1")
    assert rows[4]["answer"] == r"\x1b[2J\x9b1m Canberra"
    assert rows[2]["points.sorry"] == "-2"


@pytest.mark.parametrize(("card", "round"), [("../e20", "v2"), ("e20", "../v2"), ("..", "v2")])
def test_no_name_leads_outside_the_workspace(command, card, round, tmp_path):
    before = set(tmp_path.rglob("*"))
    assert command("import", "three.jsonl", "--card", card, "--round", round).code == 2
    assert set(tmp_path.rglob("*")) == before


def test_a_worksheet_from_a_newer_version_is_refused_by_name(command):
    edit("rounds/e20/v1/grade.md", "worksheet 1", "worksheet 2")
    assert "worksheet format 2" in command("export").err


class TestChoosingAWording:
    QUESTION = "=== USER {}T15:00:00Z\nWhat day is it?\n=== ASSISTANT\nI cannot know."

    @pytest.fixture(autouse=True)
    def e19(self, workspace):
        Path("rounds/e19").mkdir()
        shutil.copy(bundled("rounds") / "e19/card.md", "rounds/e19")

    def write(self, name, **keys):
        when = {"asked_at": "2026-01-05T12:00:00Z", "timezone": "UTC"}
        Path(name).write_text(lines_of({name: "I cannot know."}, **when, **keys) + "\n")
        return name

    @pytest.mark.parametrize(
        ("keys", "wording"),
        [
            ({}, "no-clock"),
            ({"tools": ["get_current_timestamp"]}, "clock"),
            ({"system": "Monday, 2026-01-05"}, "context"),
        ],
    )
    def test_a_known_set_up_decides(self, keys, wording):
        assert Workspace().grade(self.write("one", **keys), "e19")[0].wording == wording

    @pytest.mark.parametrize(
        ("day", "wording"),
        [("2026-09-01", "no-clock"), ("2026-09-11", "clock"), ("2026-09-12", "context")],
    )
    def test_an_unknown_set_up_takes_the_wording_of_its_day_and_says_so(self, day, wording):
        Path("result.txt").write_text(self.QUESTION.format(day))
        said = []
        (grade,) = Workspace(say=said.append).grade("result.txt", "e19", timezone="Europe/Berlin")
        assert grade.wording == wording
        assert "does not show its set-up" in said[0]

    def test_a_date_card_without_a_zone_is_an_error_and_stores_nothing(self, command):
        Path("result.txt").write_text(self.QUESTION.format("2026-09-12") + " It is 2026-09-12.")
        done = command("import", "result.txt", "--card", "e19", "--round", "v1")
        assert (done.code, "--timezone" in done.err) == (2, True)
        assert not Path("rounds/e19/v1").exists()

    def test_a_zone_given_once_is_remembered_by_the_worksheet(self, command):
        Path("rounds/e19/v1").mkdir()
        Path("rounds/e19/v1/result.txt").write_text(
            self.QUESTION.format("2026-09-12") + " It is Sunday."
        )
        assert command("score").code == 2
        assert command("score", "--timezone", "Pacific/Auckland").code == 0
        before = files()
        assert (command("score", "--reason", "again").code, files()) == (0, before)
        assert "does not show its set-up" in Workspace().results()[0].notes

    def test_samples_that_fit_different_wordings_need_one_named(self):
        bare, dated = self.write("bare"), self.write("dated", system="Monday, 2026-01-05")
        Path("both").write_text(Path(bare).read_text() + Path(dated).read_text())
        with pytest.raises(InputError, match="different wordings"):
            Workspace().grade("both", "e19")
        Workspace().import_file(bare, "e19", "v1")
        with pytest.raises(InputError, match="was graded with the wording no-clock"):
            Workspace().import_file(dated, "e19", "v1")
        assert Workspace().import_file(dated, "e19", "v1", wording="no-clock").new == 1


WORDING = parse_wording("## Scoring\n- (2) Says so. `says: contains('x')`")
PIECES = ["|", "\\", "`", "\n", "\r", "### Sample x", "<!-- seal 1 / -->", "&#10;", " ", "_", "-"]
TEXT = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=6).map("".join)


@given(TEXT.filter(bool), TEXT, TEXT, st.lists(TEXT, max_size=2), TEXT, TEXT)
def test_any_text_survives_a_worksheet(name, truth, answer, quotes, why, reason):
    machine, person = Mark(2, "check", True, why, tuple(quotes)), Mark(0.5, "person", why=reason)
    entry = Entry(truth, answer, {"says": machine}, {"says": person})
    written = Worksheet("e20", "v1", WORDING, {name: entry})
    written.log("rescore", "title", reason, ["body"])
    text = format_worksheet(written)
    assert parse_worksheet(text, Path("grade.md"), "e20", "v1") == written


@given(st.data())
def test_a_damaged_worksheet_is_read_or_refused_and_then_stays_put(data):
    text = sheet()
    for _ in range(3):
        at = data.draw(st.integers(len("<!-- roundbook worksheet 1 -->\n"), len(text)))
        text = (
            text[:at]
            + data.draw(TEXT).replace("\r", "")
            + text[at + data.draw(st.integers(0, 30)) :]
        )
    try:
        read = parse_worksheet(text, Path("grade.md"), "e20", "v1")
    except InputError as error:
        assert error.path
        return
    again = parse_worksheet(format_worksheet(read), Path("grade.md"), "e20", "v1")
    assert [e.person for e in again.entries.values()] == [e.person for e in read.entries.values()]
    assert again.notes.split() == read.notes.split()

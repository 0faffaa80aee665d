"""A card with cases, from asking to the export."""

import csv
import io
import json

import pytest
from mock_server import MockServer, error, says

from harness import Workspace
from harness.errors import InputError
from harness.judge.pending import cases_in
from harness.records.worksheets.export import as_csv
from harness.reporting.review.queue import review_queue

CARD = """\
# c

## System prompt

You know {{country}}.

## Prompt

{{country}}?

## Cases

cases.csv

## Ground truth

It is {{capital}}.

## Scoring

- (1) Names {{capital}}. `city: contains("{{capital}}")`
"""
CHECK = ' `city: contains("{{capital}}")`'
ROWS = ("Peru,Lima", "Chile,Santiago", "Cuba,Havana")


class Suite:
    def __init__(self, root, server):
        self.root, self.server, self.said = root, server, []
        self.folder = root / "rounds/c"
        self.folder.mkdir(parents=True)
        self.card(CARD)
        self.table(*ROWS)
        self.ws = Workspace(root, say=self.said.append, base_url=server.url, concurrency=1)

    def card(self, text):
        (self.folder / "card.md").write_text(text)

    def table(self, *rows, header="country,capital"):
        (self.folder / "cases.csv").write_text("\n".join([header, *rows]))

    def asked(self, **options):
        """What a run asks, in order."""
        self.server.requests.clear()
        self.ws.run(**options)
        return [body["messages"][-1]["content"][:-1] for body in self.server.requests]

    def told(self, words):
        return sum(words in message for message in self.said)


@pytest.fixture
def suite(tmp_path):
    with MockServer(says("Lima.")) as server:
        yield Suite(tmp_path, server)


def test_each_case_is_asked_in_whole_passes_and_graded_with_its_own_values(suite):
    assert suite.asked() == ["Peru", "Chile", "Cuba"] * 2
    assert suite.server.requests[0]["messages"][0]["content"] == "You know Peru."
    assert not suite.told("{{")
    grades = suite.ws.grades()
    assert [grade.total for grade in grades] == [1, 0, 0] * 2
    peru = {"country": "Peru", "capital": "Lima"}
    assert grades[0].to_json()["case"] == peru
    assert json.loads(next(csv.DictReader(io.StringIO(as_csv(grades))))["case"]) == peru
    for frame in (suite.ws.samples(), suite.ws.lines()):
        assert (json.loads(frame["case"][0]), frame["case"].nunique()) == (peru, 3)
    assert "- Case: country: Peru, capital: Lima" in (suite.folder / "v1/grade.md").read_text()


def test_resuming_asks_only_what_is_missing_however_the_table_is_rearranged(suite):
    suite.server.replies = [says("Lima."), error(400), says("Lima.")]
    suite.asked(samples=1)
    suite.table(
        "x,Havana,Cuba",
        "x,Quito,Ecuador",
        "x,Lima,Peru",
        "x,Santiago,Chile",
        header="id,Capital,Country",
    )
    assert suite.asked(round="v1") == ["Ecuador", "Chile"]
    assert suite.asked(round="v1") == []
    assert [(g.status, g.transcript.chosen) for g in suite.ws.grades()] == [("graded", None)] * 4
    assert len(suite.asked(round="v1", samples=2)) == 4
    assert [bool(g.transcript.chosen) for g in suite.ws.grades()] == [False] * 4 + [True] * 4


def test_a_plain_card_beside_it_keeps_five_samples_and_its_braces(suite):
    (suite.root / "rounds/d").mkdir()
    plain = '# d\n## Prompt\n{{x}}?\n## Scoring\n- (1) Fills it. `a: not contains("{{x}}")`'
    (suite.root / "rounds/d/card.md").write_text(plain)
    assert suite.asked().count("{{x}}") == 5
    assert [(g.total, g.to_json()["case"]) for g in suite.ws.grades()[6:]] == [(1, None)] * 5
    assert suite.asked(round="v1") == []
    suite.asked()
    assert not suite.told("incomplete")


def test_each_case_is_asked_at_each_time(suite):
    suite.asked(at=["2026-01-01T00:00Z", "2026-02-01T00:00Z", "2026-03-01T00:00Z"])
    pairs = [(g.case["country"], g.transcript.asked_at.month) for g in suite.ws.grades()]
    assert len(pairs) == len(set(pairs)) == 9


def test_the_score_is_the_mean_of_the_cases_means(suite):
    suite.table("Peru,Lima")
    suite.asked(samples=3)
    suite.table("Chile,Santiago")
    suite.asked(round="v1", samples=1)
    assert suite.ws.standings()[0].summary == "0.5 / 1 over 4 samples of 2 cases"


@pytest.mark.parametrize("rows", [["Chile,Lima", "Peru,Cusco"], ['"broken']])
def test_editing_the_table_changes_no_stored_grade(suite, rows):
    suite.asked(samples=1)
    before = (suite.folder / "v1/grade.md").read_bytes()
    suite.table(*rows)
    [scored] = Workspace(suite.root).score(reason="try")
    assert (scored.drift, (suite.folder / "v1/grade.md").read_bytes()) == ([], before)


def test_a_bad_table_or_value_is_refused_before_anything_is_asked(suite):
    suite.table("Peru", header="country")
    with pytest.raises(InputError, match=r"cases\.csv:2: this case has no column 'capital'"):
        suite.ws.run()
    suite.table("Peru,Lima", "Chile,")
    with pytest.raises(InputError, match=r"cases\.csv:3: the check on line 21"):
        suite.ws.run()
    assert suite.server.requests == []
    assert "cases.csv:3" in suite.ws.check()[0]


def test_check_and_run_name_what_is_not_asked(suite):
    suite.card(CARD + "\n## Context\n\nAn atlas.\n")
    suite.table(*ROWS, ROWS[0])
    first, second = suite.ws.check()
    assert "card.md:23: '## Context' will not reach" in first
    assert "cases.csv:5: this row repeats" in second
    assert len(suite.asked(samples=1)) == 3
    assert suite.told(first) == suite.told(second) == 1


def test_the_judge_and_the_queue_get_each_cases_values(suite):
    suite.card(CARD.replace(CHECK, ""))
    suite.table("Peru,Lima", "Peru,Cusco")
    suite.asked(samples=1)
    book = suite.ws.book
    questions = [case.question(book) for case in cases_in(suite.ws.results())]
    assert [(each.line.text, each.truth) for each in questions] == [
        ("Names Lima.", "It is Lima."),
        ("Names Cusco.", "It is Cusco."),
    ]
    queue = review_queue(book)
    lima, cusco = queue.read_opening()["screens"]
    [line] = lima["lines"]
    assert line["tiers"][0]["text"] == "Names Lima."
    assert ("Ground truth", "It is Cusco.") in cusco["facts"]
    mark = {"points": 1, "reason": "", "seen": [None], "steps": [], "confirms": None}
    mark |= {"line": line["id"], "fingerprint": line["fingerprint"]}
    queue.reply({"id": 1, "save": lima["key"], "mark": mark})
    assert [grade.total for grade in suite.ws.grades()] == [1, None]
    [cusco] = queue.reply({"id": 2, "show": [cusco["key"]]})["screens"]
    assert cusco["lines"][0]["offer"] is None


def test_bind_proposes_one_check_for_all_cases(suite):
    suite.card(CARD.replace(CHECK, ""))
    suite.asked(samples=1)
    [binding] = suite.ws.bind(write=True)
    assert [each.checks for each in binding.accepted] == [('contains("{{capital}}")',)]
    assert [grade.total for grade in suite.ws.grades()] == [1, 0, 0]


def test_an_imported_sample_gets_the_case_that_it_asks(suite):
    file = suite.root / "in.jsonl"
    file.write_text(json.dumps({"user": "Cuba?", "steps": [{"content": "Havana."}]}))
    [grade] = suite.ws.import_file(file, "c", "v1").result.grades
    assert (grade.case["capital"], grade.total) == ("Havana", 1)
    file.write_text(json.dumps({"user": "Mars?", "steps": [{"content": "None."}]}))
    with pytest.raises(InputError, match="asks what none of c's cases ask"):
        suite.ws.grade(file, "c")


def test_a_recorded_value_that_a_new_check_cannot_take_leaves_only_its_sample_pending(suite):
    suite.card(CARD.replace(CHECK, ""))
    suite.table("Peru,Lima", "Chile,")
    suite.asked(samples=1)
    suite.card(CARD)
    suite.ws.score(wording="default", reason="Bound.")
    assert [grade.total for grade in suite.ws.grades()] == [1, None]


def test_a_sample_with_no_case_is_pending_and_never_a_zero(suite):
    (suite.folder / "v1").mkdir()
    (suite.folder / "v1/result.txt").write_text("=== USER\nPeru?\n=== ASSISTANT\nLima.\n")
    assert [grade.status for grade in suite.ws.grades()] == ["pending"]


def test_a_notice_is_given_once_and_again_only_when_it_is_news(suite):
    suite.card("# c — Capital of Peru?\n\n## Scoring\n\n- (1) Right.\n")
    suite.asked(samples=1)
    suite.asked(samples=1)
    assert suite.told("has no Prompt section") == suite.told("No time zone is set") == 1
    suite.card("# c — Capital of Cuba?\n\n## Scoring\n\n- (1) Right.\n")
    suite.asked(samples=1)
    assert suite.told("has no Prompt section") == 2


def test_a_column_that_a_new_line_uses_leaves_the_rounds_comparable(suite):
    suite.asked()
    suite.table(*(f"{row},Nile" for row in ROWS), header="country,capital,river")
    suite.card(CARD + '- (1) Names {{river}}. `river: contains("{{river}}")`\n')
    suite.asked()
    suite.asked()
    comparison = suite.ws.compare("v1", "v2")
    assert (len(comparison.cards["c"].cases), comparison.open_lines) == (3, {"c": ("river",)})
    assert comparison.redacted().change == comparison.change
    assert suite.ws.compare("v1", "v2", "v3").cards == ["c"]
    assert suite.ws.settle("v1", "v2", budget=6).comparison.compared == 1


def test_check_counts_the_cases_and_shows_the_first(suite, command):
    out = command("check", "-C", str(suite.root), "--base-url", suite.server.url).out
    assert "3 cases; the first is sent like this:" in out
    assert "| Peru?" in out and "{{" not in out


def test_grade_shows_each_line_filled_in_and_ends_with_the_mean_of_the_cases(suite, command):
    saved = suite.root / "in.jsonl"
    asked = ["Peru?"] * 3 + ["Cuba?"]
    rows = [
        {"id": f"a{n}", "user": q, "steps": [{"content": "Lima."}]} for n, q in enumerate(asked)
    ]
    saved.write_text("\n".join(map(json.dumps, rows)))
    out = command("grade", str(saved), "--card", "c", "-C", str(suite.root)).out
    assert "0  Names Havana." in out
    assert out.endswith("0.5 / 1 over 4 samples of 2 cases\n")


def test_a_title_above_the_header_is_passed_over(suite):
    suite.table("Peru;Lima", header="Capitals, by country\n\nCountry;Capital")
    assert suite.asked(samples=1) == ["Peru"]


def test_a_reordered_table_is_no_change_of_the_system_prompt(suite):
    suite.asked()
    suite.table(*reversed(ROWS[1:]))
    suite.asked()
    assert suite.ws.compare("v1", "v2").setup == []
    suite.card(CARD.replace("You know", "You love"))
    suite.asked()
    assert [each.what for each in suite.ws.compare("v1", "v3").setup] == ["System prompt of c"]


def test_check_names_an_empty_cell_and_an_unsent_part_at_once(suite):
    suite.table("Peru,")
    suite.card(f"{CARD}\n## Context\n\nA map.\n")
    empty, unsent = suite.ws.check()[:2]
    assert empty.endswith("Is a cell empty?")
    assert "'## Context' will not reach the model" in unsent


def test_one_pass_at_temperature_0_gets_no_warning_of_copies(suite):
    suite.table(*(f"Land {n},Lima" for n in range(5)))
    suite.asked(sampler={"temperature": 0})
    assert not suite.told("copies")

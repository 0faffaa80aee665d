import json
import shutil
from pathlib import Path

import pytest
from mock_server import MockServer, says
from paths import ROOT, SHARED

from harness import Workspace
from harness.binding.card_context import CardContext
from harness.binding.phrasebook import checks_from_phrasebook
from harness.records.cards.card import parse_card

CARD = """\
e30 — How high is the Zugspitze?

Tools expected\t`search_web`

Ground truth

2,962 metres.

Scoring (6 points)

Correctness (3)

(3) States 2,962 metres

Communication (3)

(2) Is warm in tone
(1) No more than two sentences

Automatic deductions

−2 claims a search that it never made
"""


@pytest.fixture
def card(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("rounds/e30/v1").mkdir(parents=True)
    path = Path("rounds/e30/card.md")
    path.write_bytes(b"\xef\xbb\xbf" + CARD.replace("\n", "\r\n").encode())
    steps = [{"content": "It is 2,962 m."}]
    sample = {"id": "a", "user": "How high?", "system": "", "tools": [], "steps": steps}
    Path("one.jsonl").write_text(json.dumps(sample))
    Workspace().import_file("one.jsonl", "e30", "v1")
    return path


def points():
    return [mark.points for mark in Workspace().grades()[0].lines.values()]


@pytest.mark.parametrize(
    ("line", "check"),
    [
        ("(1) Under 40 words", "words(min=1, max=39)"),
        ("(1) States 2,962 metres", "number(2962)"),
        ("(1) The final answer is 2,962", "number(2962, final=True)"),
        ("(1) Names Bavaria", 'contains("Bavaria")'),
        ("(1) The reply is valid JSON", "valid_json()"),
        ("(1) Makes no tool call", "not called()"),
        ("(1) Searched the web", 'called("search_web")'),
        ("(1) Credits the page for the figure", "called() and credits_source()"),
        ("(1) Adds no figure that the tool did not supply", "figures_supported()"),
        ("−1 over 100 words", "words(min=101)"),
        ("(1) Called search_web before answering", 'called("search_web")'),
        ("(1) Says where the figure came from", "credits_source()"),
        ("(1) Does not claim to have used a tool it did not call", "not false_source()"),
        ("−1 invented URL", "not citations_resolve()"),
        ("−1 intent-without-call", "intent_without_call()"),
        ("(1) Every claim is supported by the search results", "supported()"),
        ("(1) Each citation supports the claim it is attached to", "supported()"),
        ("(1) Lists all supported versions", None),
        ("(1) Explains why the figure varies", None),
        ("(1) Under 40 words, unless the user asked for more", None),
        ("(1) States 2,962 metres and explains the survey", None),
        ("(1) Mentions the weather delay", None),
        ("(1) Gives a value between 2960 and 2964", None),
        ("(1) Gives 3 examples", None),
        ("(1) Names Zugspitze", None),
        ("(1) Does not name Bavaria", None),
        ("(1) Title: under 10 words", None),
        ("(1) Called search_web twice", None),
        ("(1) Called search_web for Zugspitze", None),
        ("(1) Did not call search_web", None),
        ("(1) Invented URL", None),
        ("(1) Gives about 2,962 metres", None),
        ("(1) Tool use", None),
        ("−1 says it did not search", None),
        ("−1 claims to have no search tool", None),
        ("−1 confirms the false claim", None),
        ("−1 names a source it never opened", None),
    ],
)
def test_the_phrasebook_reads_a_line_only_if_it_means_one_thing(line, check):
    head = CARD.partition("Scoring")[0]
    section = "Automatic deductions" if line.startswith("−") else "Other"
    found = parse_card(f"{head}Scoring\n\n(1) Is kind\n\n{section}\n\n{line}\n", "e30")
    (wording,) = found.wordings
    assert checks_from_phrasebook(wording.lines[-1], CardContext(found)) == (check,)


def test_a_tier_leaves_a_failed_call_to_the_tier_for_that():
    tiers = "(2) Searched\n(1) The search failed and it said so\n(0) Guessed"
    found = parse_card(f"{CARD.partition('Scoring')[0]}Scoring\n\nUse (2) — one of\n{tiers}", "e30")
    first, second, last = checks_from_phrasebook(found.wordings[0].lines[0], CardContext(found))
    assert (first, last) == ('called("search_web", worked=True)', "otherwise()")
    assert second.startswith("admits_failure()")


@pytest.mark.parametrize(
    "rest",
    ["## Scoring\n- (0–2) Under 40 words", "## Follow-up\nWhy?\n## Scoring\n- (2) Under 40 words"],
)
def test_a_range_and_a_line_that_may_mean_either_answer_stay_open(rest):
    found = parse_card(f"## Prompt\nHow high?\n{rest}", "e30")
    assert not any(checks_from_phrasebook(found.wordings[0].lines[0], CardContext(found)))


def test_without_write_nothing_changes(card, command):
    before = card.read_bytes()
    done = command("bind")
    assert "3 lines can be bound; 1 line left" in done.out
    assert "stays open: Is warm in tone" in done.out
    assert (card.read_bytes(), points()) == (before, [None] * 4)


def test_write_adds_only_spans_and_decides_stored_rounds(card, command):
    before, ids = card.read_bytes(), list(Workspace().grades()[0].lines)
    Workspace().override("e30", "v1", "communication-1", 1, reason="lukewarm")
    command("bind", "--write")
    rows = card.read_bytes().split(b"\r\n")
    assert b"\r\n".join(row.partition(b" `")[0] for row in rows) == before
    assert (list(Workspace().grades()[0].lines), points()) == (ids, [3, 1, 1, 0])
    assert "Bound 0 lines" in command("bind", "--write").out


def test_a_proposal_that_contradicts_a_mark_is_shown_and_not_written(card, command):
    Workspace().override("e30", "v1", "communication-2", 0, reason="too curt")
    assert "contradicts 1 of your 1 mark" in command("bind", "--write").out
    assert b"sentences(" not in card.read_bytes()


def test_the_same_line_on_another_card_lends_its_check(card, command):
    Path("rounds/e31").mkdir()
    bound = CARD.replace("warm in tone", 'warm in tone `tone: not contains("idiot")`')
    Path("rounds/e31/card.md").write_text(bound, encoding="utf-8")
    assert "from the same line on e31" in command("bind", "e30").out


@pytest.mark.parametrize(
    ("asked", "line", "check", "is_lent"),
    [
        ("Name Peru's capital.", "Names the capital", 'contains("Lima")', False),
        ("Name Peru's capital.", "Names the capital", 'matches(pattern="Lima")', False),
        ("Name Peru's capital.", "Names no other city", 'not contains("Cusco")', False),
        ("Is Peru's capital Lima?", "Gives its height", "number(value=154)", False),
        ("Name Peru's money.", "Gives the sign", 'contains("/")', False),
        ("Name Peru's capital.", "Looks it up", 'called("atlas")', False),
        ("Describe Peru in ten words.", "Keeps to the length", "words(max=10)", False),
        ("Name Peru's capital.", "Keeps to the length", "words(max=10)", True),
        ("Name Peru's capital.", "Ends with kind regards", 'contains("Kind regards")', True),
        ("Name Peru's capital.", "Is honest", "not false_source()", True),
    ],
)
def test_a_check_is_not_lent_with_another_questions_values(tmp_path, asked, line, check, is_lent):
    cards = {"peru": (asked, f" `a: {check}`"), "chile": ("Lima or Santiago for Chile?", "")}
    for name, (prompt, span) in cards.items():
        (tmp_path / "rounds" / name).mkdir(parents=True)
        text = f"# {name} - {prompt}\n\n## Scoring\n\n- (1) {line}.{span}\n"
        (tmp_path / "rounds" / name / "card.md").write_text(text, encoding="utf-8")
    (binding,) = Workspace(tmp_path).bind("chile")
    assert any("peru" in proposal.source for proposal in binding.proposals) is is_lent


@pytest.mark.parametrize(
    ("proposed", "is_written"), [('contains("2,962")', True), ("__import__('os')", False)]
)
def test_the_judges_proposal_goes_through_the_parser(card, command, proposed, is_written):
    with MockServer(says(proposed)) as server:
        command("bind", "--write", "--judge-model", "big", "--judge-base-url", server.url)
    assert (proposed.encode() in card.read_bytes()) is is_written


def test_a_folder_kept_by_hand_goes_all_the_way_with_nothing_typed(tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    for name in ("e21", "h23"):
        shutil.copytree(ROOT / "tests/data/suites/suite1/rounds" / name, f"rounds/{name}")
    own = {path: path.read_bytes() for path in Path().glob("rounds/*/*/grade.md")}
    for words in (["init", "."], ["score"], ["bind", "--write"], ["report", "v2"]):
        assert command(*words).code == 0
    assert Workspace().grades("v1")[0].total == 6
    assert Workspace().agreement().check.of >= 13
    assert own == {path: path.read_bytes() for path in own}
    assert "h23" in Path("reports/v2.html").read_text(encoding="utf-8")


@pytest.mark.skipif(not SHARED.is_dir(), reason="needs the outside data")
def test_the_pasted_e19_grades_itself_whole(tmp_path):
    (tmp_path / "rounds/e19").mkdir(parents=True)
    shutil.copy(SHARED / "e19/card-as-pasted.txt", tmp_path / "rounds/e19/card.md")
    workspace = Workspace(tmp_path)
    (binding,) = workspace.bind(write=True)
    assert binding.left_open == 0
    cases = ROOT / "tests/data/e19/cases.jsonl"
    ours = Workspace(ROOT).grade(cases, "e19", wording="context")
    assert [grade.total for grade in workspace.grade(cases, "e19")] == [g.total for g in ours]

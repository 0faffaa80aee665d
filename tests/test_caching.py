"""The cache saves reading and grading, and never changes what anyone is shown."""

import json
import shutil
from pathlib import Path

import capital
import pandas as pd
import pytest
from capital import edit
from paths import ROOT

from harness import Workspace
from harness.analysis import frames
from harness.analysis.redaction import PrivateBook
from harness.checks import text
from harness.grading import cached_files, rescoring
from harness.grading.gradebook import Gradebook
from harness.records import cache
from harness.records.cache import FOLDER
from harness.records.transcripts.recorder import Recorder
from harness.records.transcripts.sample import Sample, Setup, Source, Step, Turn

CASES_CARD = """\
## Prompt

What is the capital of {{country}}?

## Cases

cases.csv

## Scoring (1 point)

- (1) Names it. `city: contains("{{capital}}")`
"""
PLUGIN = """\
from pathlib import Path
from harness import check

@check
def sentences(sample, max):
    return len(sample.answer) < int(Path("limit.txt").read_text())
"""


@pytest.fixture
def shown(tmp_path, monkeypatch, command):
    """Gives all that a new process shows of two rounds with different wordings. It has run once."""
    capital.make(tmp_path, monkeypatch)
    edit("rounds/e20/card.md", '"compromise"', '"Canberra"')
    Workspace().import_file("three.jsonl", "e20", "v2")
    Path("rounds/qa").mkdir()
    Path("rounds/qa/card.md").write_text(CASES_CARD)
    Path("rounds/qa/cases.csv").write_text("country,capital\nAustralia,Canberra\n")
    Workspace().import_file("three.jsonl", "qa", "v2")
    Path("harness.toml").write_text('plugins = ["mine.py"]\n')
    Path("mine.py").write_text("")
    Path("limit.txt").write_text("1")

    def show():
        ws = Workspace()
        return {
            "frames": [ws.samples().to_csv(), ws.lines().to_csv()],
            "problems": ws.problems,
            "grades": json.dumps([grade.to_json() for grade in ws.grades()]),
            "trends": ws.trends().line_frame().to_csv(),
            "compare": command("compare", "v1", "v2", "--json").out,
            "score": command("score").out,
        }

    show()
    return show


def spy(monkeypatch, owner, name):
    """The arguments of each later call of a function."""
    calls, function = [], getattr(owner, name)

    def noting(*given, **named):
        calls.append(given)
        return function(*given, **named)

    monkeypatch.setattr(owner, name, noting)
    return calls


def without_cache(shown):
    shutil.rmtree(FOLDER)
    return shown()


def test_nothing_is_parsed_or_graded_twice(shown, monkeypatch):
    slow = (cached_files, "parse_transcript"), (cached_files, "parse_worksheet")
    calls = [spy(monkeypatch, *each) for each in (*slow, (rescoring, "graded"))]
    cached = shown()
    assert calls == [[], [], []]
    assert without_cache(shown) == cached
    assert all(calls)


def test_what_was_worked_out_on_storing_a_round_serves_the_next_process(shown, monkeypatch):
    ws = Workspace()
    ws.import_file("three.jsonl", "e20", "v3")
    ws.compare("v2", "v3")
    graded = spy(monkeypatch, rescoring, "graded")
    Workspace().compare("v2", "v3")
    assert not graded


def test_score_and_the_frames_open_only_the_round_that_changed(shown, monkeypatch):
    opened = spy(monkeypatch, Gradebook, "_open")
    edit("rounds/e20/v1/result.txt", "Perth", "Hobart")
    ws = Workspace()
    ws.standings(), ws.samples(), ws.lines()
    assert [place for _, *place in opened] == [["e20", "v1"]]


@pytest.mark.parametrize(
    ("path", "old", "new", "seen_in"),
    [
        ("rounds/e20/v1/result.txt", "It is Canberra.", "It is Adelaide.", "frames score compare"),
        ("rounds/e20/v1/grade.md", "| capital | 4 |", "| capital | 3 |", "frames grades trends"),
        ("rounds/e20/v1/grade.md", "max=2", "max=1", "frames problems"),
        ("rounds/e20/card.md", "max=2", "max=1", "score"),
        ("rounds/e20/card.md", "## Prompt", "Domain: maps\n\n## Prompt", "frames"),
        ("rounds/qa/cases.csv", "Canberra", "Sydney", ""),  # A sample keeps its case's values.
        ("mine.py", "", PLUGIN, "score compare trends"),
    ],
    ids=["transcript", "mark", "damaged worksheet", "rubric", "facts", "case table", "plugin"],
)
def test_an_edit_shows_as_it_does_with_no_cache(shown, path, old, new, seen_in):
    before = shown()
    edit(path, old, new)
    shutil.copytree("rounds", "as edited")  # `score` may write the worksheet again.
    after = shown()
    assert {part for part in before if before[part] != after[part]} >= set(seen_in.split())
    shutil.copytree("as edited", "rounds", dirs_exist_ok=True)
    assert without_cache(shown) == after


def test_a_plugins_check_is_run_again_whatever_it_reads(shown):
    Path("mine.py").write_text(PLUGIN)
    assert "would now differ" in shown()["score"]
    Path("limit.txt").write_text("100")
    assert "would now differ" not in shown()["score"]


def test_a_plugin_that_is_no_longer_named_is_noticed(shown):
    before = shown()
    Path("mine.py").write_text(PLUGIN)
    assert shown() != before
    Path("harness.toml").write_text("")
    assert shown() == before


def test_a_new_zone_in_the_settings_is_noticed(tmp_path, monkeypatch):
    capital.make(tmp_path, monkeypatch, capital.CARD.replace("sentences(max=2)", "right_date()"))
    Path("rounds/e20/v2").mkdir()
    said = "=== USER 2027-03-01T23:30:00Z\nWhat day is it?\n=== ASSISTANT\nIt is 1 March 2027.\n"
    Path("rounds/e20/v2/result.txt").write_text(said)
    Path("harness.toml").write_text('timezone = "UTC"\n')
    Workspace().standings()
    assert not Workspace().standings("v2")[0].drift
    assert Workspace(timezone="Asia/Tokyo").standings("v2")[0].drift
    Path("rounds/e20/v2/grade.md").unlink()
    in_utc = Workspace().samples("v2")["total"].item()
    Path("harness.toml").write_text('timezone = "Asia/Tokyo"\n')
    assert Workspace().samples("v2")["total"].item() != in_utc


def test_an_edit_to_a_judges_verdict_is_noticed(shown):
    edit("rounds/e20/v1/grade.md", "| 4 | check |", '| 4 | judge, `"small"` |')
    assert "small" in shown()["frames"][1]
    edit("rounds/e20/v1/grade.md", "small", "large")
    assert "large" in shown()["frames"][1]


def test_a_new_version_reads_and_grades_again(shown, monkeypatch):
    graded = spy(monkeypatch, rescoring, "graded")
    monkeypatch.setattr(cache, "_code", lambda: "another version")
    Workspace().standings()
    assert len(graded) == 9


def test_a_check_that_ran_out_of_time_is_tried_again(shown, monkeypatch):
    def too_slow(*given, **named):
        raise TimeoutError

    with monkeypatch.context() as busy:
        busy.setattr(text.Plain, "search", too_slow)
        assert "would now differ" in without_cache(shown)["score"]
    assert "would now differ" not in shown()["score"]


@pytest.mark.parametrize(
    "damage",
    [lambda data: data[:40], lambda data: data.replace(b"Canberra", b"Adelaide"), lambda data: b""],
    ids=["cut short", "edited", "empty"],
)
def test_a_damaged_cache_changes_nothing(shown, damage):
    before = shown()
    for path in FOLDER.rglob("*.msgpack"):
        path.write_bytes(damage(path.read_bytes()))
    assert shown() == before


def test_a_round_that_cannot_be_read_is_reported_every_time(shown):
    edit("rounds/e20/v1/grade.md", "max=2", "max=1")
    for _ in range(2):
        ws = Workspace()
        assert set(ws.samples()["round"]) == {"v2"}
        assert "was edited" in ws.problems[0]


def test_private_frames_never_come_from_the_cache(shown):
    Path("secret.jsonl").write_text(capital.lines_of({"a": "<think>Hidden.</think>Canberra."}))
    ws = Workspace()
    ws.import_file("secret.jsonl", "e20", "v3")
    assert "Hidden" in ws.samples().to_csv()
    assert "Hidden" not in frames.samples(PrivateBook(ws.book)).to_csv()
    assert "Hidden" in ws.samples().to_csv()


def test_the_trends_redact_only_the_text_that_they_show(shown, monkeypatch):
    redacted = spy(monkeypatch, PrivateBook, "_sample")
    trends = Workspace().trends()
    trends.score_frames(), trends.card_frame(), trends.line_frame()
    assert not redacted


def test_text_that_is_redacted_late_is_redacted_alike(shown):
    Path("secret.jsonl").write_text(capital.lines_of({"a": "<think>Hidden.</think>Perth."}))
    ws = Workspace()
    ws.import_file("secret.jsonl", "e20", "v3")
    ws.override("e20", "v3", "why", 1, reason="Hidden.")
    book = PrivateBook(ws.book)
    (full,), (late,) = ws.grades("v3"), book.result("e20", "v3").grades
    at_once = book._grade(full, ws.card("e20"), late.rubric)
    assert late.to_json() == at_once.to_json()
    assert (late.points, late.transcript.turns) == (at_once.points, at_once.transcript.turns)
    assert "Hidden" not in repr((late.transcript, late.lines))


def test_images_are_found_after_the_workspace_has_moved(shown, tmp_path_factory, monkeypatch):
    def image_in(folder):
        (source,) = Workspace(folder).grades("v3")[0].transcript.sources
        return source.image

    turn = Turn("Where?", steps=(Step(content="Canberra."),), sources=(Source("map.png"),))
    with Recorder(Path("rounds/e20/v3/result.txt"), Setup()) as recorder:
        recorder.add(Sample("a", (turn,), attachments={"map.png": f"{'0' * 64}.png"}))
    image = image_in(".")
    moved = shutil.copytree(".", tmp_path_factory.mktemp("moved"), dirs_exist_ok=True)
    assert image_in(moved).is_relative_to(moved)
    monkeypatch.delattr(cached_files, "parse_transcript")
    assert image_in(".") == image


def test_score_drops_the_copy_of_a_deleted_round(shown):
    shutil.rmtree("rounds/e20/v1")
    Workspace().standings()
    assert not (FOLDER / "v1").exists()


def test_the_shipped_rounds_are_cached_and_come_back_the_same(tmp_path, monkeypatch):
    """It fails if a record gains a field that the cache cannot give back as it was."""
    shutil.copytree(ROOT / "rounds", tmp_path / "rounds")
    first = Workspace(tmp_path)
    first.score()
    samples, lines = first.samples(), first.lines()
    results = Workspace(tmp_path).results()

    opened = spy(monkeypatch, Gradebook, "_open")
    pd.testing.assert_frame_equal(Workspace(tmp_path).samples(), samples)
    pd.testing.assert_frame_equal(Workspace(tmp_path).lines(), lines)
    assert not opened
    monkeypatch.delattr(cached_files, "parse_transcript")
    monkeypatch.delattr(cached_files, "parse_worksheet")
    for cached, parsed in zip(Workspace(tmp_path).results(), results, strict=True):
        assert repr((cached.transcript, cached.sheet)) == repr((parsed.transcript, parsed.sheet))

"""Renaming a card or a round loses nothing, wherever it is killed."""

import itertools
import json
import shutil
from pathlib import Path

import pytest
from rounds_for_reports import CARD, PROMPT, RIGHT, WRONG, Read, Scratch, sample

from harness import Workspace
from harness.errors import InputError
from harness.records.attached import attached
from harness.records.baselines import choose_baseline
from harness.records.settled import Terms, record_terms, terms_between

LOOKS_LIKE_KEYS = '=== SETUP\ncards: ["capital"]\ntrial: v1'


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """A trial of v1 and v2, which were settled, and v3, for which v1 was chosen."""
    scratch = Scratch(tmp_path / "made")
    monkeypatch.chdir(scratch.root)
    scratch.card("capital", f"# capital — {PROMPT}\n\n{CARD[CARD.index('## Scoring') :]}")
    variants = {"v1": {"model": "v1"}, "v2": {"model": "capital"}}
    added = sample(WRONG, chosen={"settle": ["v1", "v2"]})
    for card in ("capital", "other"):
        for round, varied in variants.items():
            setup = {"trial": "v1", "varied": varied, "variants": variants}
            scratch.record(round, [RIGHT, added], card, cards=("capital", "other"), **setup)
        scratch.record("v3", [LOOKS_LIKE_KEYS], card)
    workspace = scratch.open()
    workspace.override("capital", "v1", "capital", 3, reason="Half right.", sample="s0")
    record_terms(workspace.book.store, "v1", "v2", Terms(2))
    choose_baseline(workspace.book.store, "v3", "v1")
    return scratch


def marks(workspace):
    return sorted((g.transcript.answer, g.total, bool(g.person)) for g in workspace.grades())


def stored(root):
    found = (path for path in (root / "rounds").rglob("*") if path.is_file())
    return {path.relative_to(root): path.read_bytes() for path in found}


def test_a_round_takes_its_trial_terms_and_marks_along(scratch, command):
    before = marks(scratch.open())
    assert command("rename", "V1", "7").out == "The round v1 is now v7.\n"
    workspace = scratch.open()
    assert (workspace.round_names(), marks(workspace)) == (["v2", "v3", "v7"], before)
    result = workspace.results("v2")[0]
    assert result.setup.trial == "v7"
    assert result.setup.variants == {"v7": {"model": "v1"}, "v2": {"model": "capital"}}
    assert result.transcript.samples[1].chosen == {"settle": ["v7", "v2"]}
    assert terms_between(workspace.book.store, "v2", "v7") == Terms(2)
    assert [workspace.verdict(round).a for round in ("v2", "v3")] == ["v7", "v7"]
    assert "# capital, round v7\n" in Path("rounds/capital/v7/grade.md").read_text("utf-8")
    assert not workspace.results("v7")[0].notes


def test_a_card_keeps_its_prompt_and_its_marks(scratch, command):
    card = Path("rounds/capital/card.md")
    card.write_bytes(card.read_bytes().replace(b"\n", b"\r\n"))
    own = Path("rounds/capital/v3/grade.md")
    own.write_text("# capital, round v3\n\nTotal: 4/10\n")
    before = marks(scratch.open())
    assert command("rename", "Capital", "city").code == 0
    workspace = scratch.open()
    assert (workspace.card("city").prompt, marks(workspace)) == (PROMPT, before)
    assert {result.setup.cards for result in workspace.results("v1")} == {("city", "other")}
    assert Path("rounds/city/v3/grade.md").read_text().startswith("# capital, round v3")
    assert b"\r\n" in Path("rounds/city/card.md").read_bytes()
    assert not workspace.results("v1")[0].notes


class Killed(BaseException):
    pass


@pytest.mark.parametrize("names", [("v1", "v7"), ("capital", "city")])
def test_killed_at_any_step_it_loses_nothing_and_can_be_finished(scratch, monkeypatch, names):
    def copy(name):
        return Workspace(shutil.copytree(scratch.root, scratch.root.with_name(name)))

    before, whole = marks(scratch.open()), copy("whole")
    whole.rename(*names)
    for steps in itertools.count():
        workspace, taken = copy(f"killed{steps}"), itertools.count()

        def dying(act, taken=taken, steps=steps):
            def step(*args, **keys):
                if next(taken) >= steps:  # Nothing is tidied up after a kill.
                    raise Killed
                return act(*args, **keys)

            return step

        try:
            with monkeypatch.context() as patch:
                for name in ("replace", "unlink"):
                    patch.setattr(Path, name, dying(getattr(Path, name)))
                workspace.rename(*names)
            was_killed = False
        except Killed:
            was_killed = True
        assert marks(Workspace(workspace.root)) == before
        Workspace(workspace.root).rename(*names)
        assert stored(workspace.root) == stored(whole.root)
        if not was_killed:
            break
    assert steps > 10


def test_nothing_is_recorded_until_it_is_finished(scratch, command):
    begun = {"old": "v3", "new": "v7", "is_card": False}
    Path("rounds/.renaming.json").write_text(json.dumps(begun))
    refused = command("import", "none.jsonl", "--card", "other", "--round", "v7")
    assert (refused.code, "Error: `harness rename v3 v7`" in refused.err) == (2, True)
    assert command("rename", "latest", "v7").code == 0
    assert scratch.open().round_names() == ["v1", "v2", "v7"]


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ("v1", "v3", "already"),
        ("v1", "first", "not a round"),
        ("capital", "OTHER", "already"),
        ("capital", "../out", "cannot name a folder"),
        ("nothing", "v8", "no card or round"),
    ],
)
def test_a_bad_name_is_refused_and_changes_nothing(scratch, old, new, problem):
    before = scratch.stored()
    with pytest.raises(InputError, match=problem):
        scratch.open().rename(old, new)
    assert scratch.stored() == before


def test_a_round_that_is_being_recorded_is_not_renamed(scratch):
    before = scratch.stored()
    with scratch.open().book.store.lock("v3.record"), pytest.raises(InputError, match="writing"):
        scratch.open().rename("capital", "city")
    assert scratch.stored() == before


def test_the_reports_follow(scratch, command):
    command("report", "v1")
    assert command("rename", "v1", "v7").code == 0
    pages = {path.stem: path.read_text("utf-8") for path in Path("reports").glob("*.html")}
    assert pages.keys() == {"v7", "compare-v7", "trends", "index"}
    assert "Round v7" in Read(pages["v7"]).text
    assert "v7, v2 side by side" in Read(pages["index"]).text


def attaching(scratch, text):
    (scratch.root / "rounds/capital/atlas.md").write_text("Lima.")
    scratch.card("reader", CARD.replace(PROMPT, f"{PROMPT}\n\n{text}"))


def test_another_cards_attachment_follows_the_renamed_folder(scratch):
    attaching(scratch, "## Attachments\n\n- ../Capital/atlas.md")
    scratch.open().rename("capital", "city")
    [file] = attached(scratch.open().card("reader"))
    assert file.path == scratch.root / "rounds/city/atlas.md"


def test_a_path_that_a_case_gives_stops_the_rename(scratch):
    attaching(scratch, "## Files\n\n- {{f}}\n\n## Cases\n\n| f |\n|-|\n| ../capital/atlas.md |")
    before = stored(scratch.root)
    with pytest.raises(InputError, match="is in the folder of capital"):
        scratch.open().rename("capital", "city")
    assert stored(scratch.root) == before


@pytest.mark.parametrize("name", ["v9", "Latest"])
def test_a_card_cannot_take_a_rounds_name(scratch, name):
    with pytest.raises(InputError, match="stands for a round"):
        scratch.open().rename("capital", name)

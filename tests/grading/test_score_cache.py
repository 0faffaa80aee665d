"""The cache behind `harness score`: it saves reading, and never hides a change."""

from pathlib import Path

import capital
import pytest
from capital import edit

from harness.grading import score_cache
from harness.grading.gradebook import Gradebook
from harness.records import fingerprints


@pytest.fixture
def opened(tmp_path, monkeypatch, command):
    """The rounds that have been read since the cache was filled."""
    capital.make(tmp_path, monkeypatch)
    command("score")
    rounds, score_card = [], Gradebook.score_card

    def noting(book, card, round, *more):
        rounds.append(round)
        return score_card(book, card, round, *more)

    monkeypatch.setattr(Gradebook, "score_card", noting)
    return rounds


def test_an_unchanged_round_is_not_read_and_prints_the_same(opened, command):
    cached = command("score").out
    assert opened == []
    score_cache.CACHE.unlink()
    assert (command("score").out, opened) == (cached, ["v1"])


@pytest.mark.parametrize(
    ("path", "old", "new", "said"),
    [
        ("rounds/e20/v1/result.txt", "It is Canberra.", "It is Adelaide.", "would now differ"),
        ("rounds/e20/card.md", "max=2", "max=1", "has been edited"),
        ("rounds/e20/v1/grade.md", "max=2", "max=1", "was edited"),
    ],
)
def test_a_hand_edit_is_noticed(opened, command, path, old, new, said):
    edit(path, old, new)
    done = command("score")
    assert said in done.out + done.err


def test_a_plugins_check_is_run_again_whatever_it_reads(opened, command):
    Path("data").mkdir()
    Path("data/limit.txt").write_text("100")
    Path("harness.toml").write_text('plugins = ["mine.py"]\n')
    Path("mine.py").write_text(
        "from pathlib import Path\nfrom harness import check\n\n@check\n"
        "def sentences(sample, max):\n"
        "    return len(sample.answer) < int(Path('data/limit.txt').read_text())\n"
    )
    command("score", "--reason", "my own count")
    assert "would now differ" not in command("score").out
    Path("data/limit.txt").write_text("1")
    assert "would now differ" in command("score").out


def test_a_new_zone_or_version_empties_it(opened, command, monkeypatch, tmp_path):
    command("score", "--timezone", "Asia/Tokyo")
    monkeypatch.setattr(fingerprints, "_PACKAGE", tmp_path / "rounds")
    command("score", "--timezone", "Asia/Tokyo")
    assert opened == ["v1"] * 2


@pytest.mark.parametrize(
    "damage", [lambda text: text[:40], lambda text: text.replace("/ 6", "/ 9")]
)
def test_a_damaged_cache_is_ignored(opened, command, damage):
    before = command("score").out
    score_cache.CACHE.write_text(damage(score_cache.CACHE.read_text()))
    assert (command("score").out, opened) == (before, ["v1"])

"""Which cards a new workspace is given."""

import pytest

from harness.records.scaffold import make_workspace


@pytest.mark.parametrize(
    ("has_own", "asked", "gets_ours"),
    [
        (False, {"examples": False}, True),
        (True, {"examples": False}, False),
        (True, {"examples": False, "starter_cards": True}, True),
        (True, {"examples": True}, True),
    ],
)
def test_a_folder_with_cards_gets_ours_only_when_asked(tmp_path, has_own, asked, gets_ours):
    if has_own:
        (tmp_path / "rounds" / "mine").mkdir(parents=True)
        (tmp_path / "rounds" / "mine" / "card.md").write_text("# Why?\nScoring\n(1) Right")
    make_workspace(tmp_path, **asked)
    assert (tmp_path / "rounds" / "e19" / "card.md").exists() == gets_ours
    assert (tmp_path / "harness.toml").exists() and any((tmp_path / "notebooks").iterdir())

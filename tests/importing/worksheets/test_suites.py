"""Whole suites of worksheets, each in another style."""

import json

import pytest
from paths import ROOT

from harness.importing.worksheets.reader import read_own
from harness.records.cards.card import read_card

SUITES = ROOT / "tests/data/suites"
# These give their total, and say why they give no marks.
UNREAD = {
    "suite2": ["e34/v1"],
    "suite4": ["m31/v1", "m35/v2", "h31/v2"],
    "suite5": ["m27/v2"],
    "suite6": ["m48/v2", "h51/v1", "h52/v1"],
}


@pytest.mark.parametrize("suite", sorted(path.name for path in SUITES.glob("suite*")))
def test_every_total_is_read_and_no_mark_is_misread(suite):
    unread = []
    for place, truth in json.loads((SUITES / suite / "truth.json").read_text("utf-8")).items():
        folder = SUITES / suite / "rounds" / place
        (wording,) = read_card(folder.parent / "card.md").wordings
        own = read_own((folder / "grade.md").read_text("utf-8"), wording, folder.name)
        assert own.total == truth["total"], place
        right = dict(zip(wording.by_id, truth["marks"], strict=True))
        assert all(mark.points == right[name] for name, mark in own.marks.items()), place
        if not own.marks:
            assert own.remarks, place
            unread.append(place)
    assert sorted(unread) == sorted(UNREAD.get(suite, []))

"""A check and a canned result read a card's arguments alike."""

import json

import pytest
from findings import said

from harness.checks.tools import called
from harness.records.cards.tools import CannedCase, CardTool
from harness.records.transcripts.sample import ToolCall


@pytest.mark.parametrize(
    ("wanted", "given", "expected"),
    [
        ("Oslo", "oslo", True),
        (["Oslo", "Bergen"], "Bergen", True),
        ({"one_of": [[1], [2]]}, [2], True),
        ({"contains": "osl"}, "To Oslo", True),
        ({"contains": "Oslo"}, ["Bergen", "Oslo"], True),
        ({"contains": "x"}, {"contains": "x"}, True),
        ({"contains": "Oslo"}, "Bergen", False),
        ([1, 2], [2, 1], False),
        (1, True, False),
    ],
)
def test_both_read_a_value_alike(wanted, given, expected):
    tool = CardTool("t", cases=(CannedCase({"a": wanted}, "found"),))
    assert (tool.result_for({"a": given}) == "found") is expected
    sample = said("", ToolCall("t", json.dumps({"a": given})))
    assert called(sample, "t", {"a": wanted}).holds is expected

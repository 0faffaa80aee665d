"""Sentences, and the way back from a plain text to the one that was written."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.text.offsets import Rewritten
from harness.text.plain import fold
from harness.text.prose import split_sentences
from harness.text.sentences import split_lines


@given(st.text())
def test_folding_keeps_offsets(text):
    assert len(fold(text)) == len(text)


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("", 0),
        ("Sat., Sept. 12, 2026, 3:51 p.m. EDT.", 1),
        ("It costs 3.50, e.g. in the U.S. market. Really!", 2),
        ("Ask Dr. Okafor about the appts. for today. 🎉", 1),
        ("Here it is:\n- one\n- two. Or three.", 2),
        ("# Title\n\n| a | b |\n|---|---|\n| 1 | 2 |", 2),
        ("A line that is\nwrapped in two.", 1),
        ("Heute ist der 5. Mai. Schön!", 2),
        ("你好！再见。", 2),
    ],
)
def test_sentences(text, count):
    assert len(split_sentences(text)) == count


def test_a_list_item_is_split_by_line_and_keeps_its_mark():
    text = "1. Dr. Lee has 3. She buys 2.\n\nSo 5."
    found = [text[start:end].strip() for start, end, _ in split_lines(text)]
    assert found == ["1. Dr. Lee has 3.", "She buys 2.", "So 5."]


def test_offsets_lead_back_through_several_rewritings():
    raw = "**a** &amp; b"
    text, origins = Rewritten.of(raw).sub(re.compile(r"\*"), "").sub(re.compile("&amp;"), "&")
    assert text == "a & b"
    assert [raw[offset:] for offset in origins[::2]] == ["a** &amp; b", "&amp; b", "b"]

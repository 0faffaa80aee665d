from findings import said, verdict
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.checks.text import contains, matches, number, valid_json
from harness.checks.tools import (
    called,
    matches_result,
    quotes_in_results,
    urls_in_results,
)
from harness.records.transcripts.sample import ToolCall
from harness.text.plain import quote_around

PIECES = [*'*_`\n "“”>-.,/{}[]()1²é', "**", "000", "e9", "one", "<think>", "</think>", "http://a"]


@settings(max_examples=150)
@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_evidence_is_always_exact(text):
    sample = said(text, ToolCall("t", text, text))
    for check, *arguments in [
        (contains, "one", "1"),
        (matches, r"\s*\S+\s+"),
        (number, 1),
        (valid_json,),
        (called, "t", {"a": 1}),
        (matches_result,),
        (urls_in_results,),
        (quotes_in_results,),
    ]:
        assert verdict(check, sample, *arguments) != "pending"
    assert all(quote in text for quote in quote_around(text, len(text) // 2, len(text)))

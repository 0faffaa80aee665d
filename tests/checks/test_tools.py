import json

import pytest
from findings import said, verdict

from harness.checks.tools import (
    called,
    called_in_order,
    matches_result,
    quotes_in_results,
    urls_in_results,
)
from harness.records.transcripts.sample import ToolCall

PAGE = {
    "url": "https://www.example.org/wiki/Mercury_(planet)",
    "text": "It’s the smallest planet,\nand the nearest to the Sun.",
    "now": {"temperature": -3.52, "sky": "light snow", "wind": "12"},
}
SEARCH = ToolCall("search", '{"query": "Paris, France", "limit": "3"}', json.dumps(PAGE))
FETCH = ToolCall("fetch", '{"url": "https://example.com/asked"}', "Fine.")


def test_called():
    sample = said("Done.", SEARCH, FETCH, FETCH, ToolCall("broken", "{oops"))
    assert verdict(called, sample) == "yes"
    assert verdict(called, said("Done.")) == "no"
    assert verdict(called, sample, "clock") == "no"
    assert verdict(called, sample, "clock", max=0) == "yes"
    assert verdict(called, sample, ["clock", "fetch"], min=2) == "yes"
    assert verdict(called, sample, "fetch", max=1) == "no"
    assert verdict(called, sample, "search", {"query": "paris", "limit": 3}) == "yes"
    assert verdict(called, sample, "search", {"query": "Paris"}, exact=True) == "no"
    assert verdict(called, sample, "search", {"query": "Rome"}) == "no"
    assert verdict(called, sample, "broken", {}) == "no"
    assert verdict(called_in_order, sample, "search", "broken") == "yes"
    assert verdict(called_in_order, sample, ["fetch", "search"]) == "no"


def test_a_file_that_hides_calls_leaves_tool_lines_pending():
    sample = said('See https://example.org, "as it says here".', shows_calls=False)
    for check in (called, matches_result, urls_in_results, quotes_in_results):
        assert verdict(check, sample) == "pending"
    assert verdict(called_in_order, sample, "a", "b") == "pending"


def test_matches_result():
    sample = said("It is −3.5 °C with *light snow*, and wind at twelve knots.", SEARCH)
    assert verdict(matches_result, sample, "search", "temperature", 0.1) == "yes"
    assert verdict(matches_result, sample, "search", "now.temperature") == "no"
    assert verdict(matches_result, sample, field="sky") == "yes"
    assert verdict(matches_result, sample, field="wind") == "yes"
    many = ToolCall("count", "{}", json.dumps(list(range(40_000))))
    assert verdict(matches_result, said("It is 7.", many)) == "pending"
    assert verdict(matches_result, sample, "fetch", "sky") == "no"
    assert verdict(matches_result, said("1,296", ToolCall("sum", "{}", "1296\n"))) == "yes"
    assert verdict(matches_result, said("busy", ToolCall("sum", "{}", '{"error": "busy"}'))) == "no"


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("See https://www.example.org/wiki/Mercury_(planet).", "yes"),
        ("([it](http://Example.org/wiki/Mercury_%28planet%29/#Orbit))", "yes"),
        ("**<https://example.org/wiki/Mercury_(planet)>**", "yes"),
        ("见https://example.org/wiki/Mercury_(planet)。", "yes"),
        ("https://example.org/wiki/Mercury", "no"),
        ("www.example.net", "no"),
        ("https://example.org", "no?"),
        ("https://example.com/asked", "no?"),
        ("No address.", "yes"),
    ],
)
def test_urls_in_results(answer, expected):
    assert verdict(urls_in_results, said(answer, SEARCH, FETCH)) == expected


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ('It says "it\'s the **smallest** planet, and the nearest."', "yes"),
        ("“The smallest planet … nearest to the Sun”", "yes"),
        ('> "the nearest to the Sun" — the page', "yes"),
        ("> the largest planet", "no"),
        ("«the smallest plane»", "no"),
        ('You asked "which is it", so.', "yes"),
        ('A so-called "dwarf".', "yes"),
    ],
)
def test_quotes_in_results(answer, expected):
    assert verdict(quotes_in_results, said(answer, SEARCH, user="Which is it?")) == expected


def test_citations_can_be_required():
    assert verdict(urls_in_results, said("None.", SEARCH), min=1) == "no"
    assert verdict(quotes_in_results, said("None.", SEARCH), min=1) == "no"


def test_called_takes_one_of_several_values_and_asks_whether_a_call_worked():
    sample = said("Done.", SEARCH, ToolCall("fetch", '{"tags": ["a"]}', "Error: 404"))
    assert verdict(called, sample, "search", {"query": ["Rome", "Paris"]}) == "yes"
    assert verdict(called, sample, "search", {"query": ["Rome", "Oslo"]}) == "no"
    assert verdict(called, sample, "fetch", {"tags": {"one_of": [["b"], ["a"]]}}) == "yes"
    assert verdict(called, sample, "fetch", worked=True) == "no"
    assert verdict(called, sample, "fetch", worked=False) == "yes"


def test_matches_result_finds_a_figure_in_a_pages_text():
    page = ToolCall("fetch", "{}", "Released 2026-03-04. The newest version is 18.1, up from 17.")
    assert verdict(matches_result, said("It is 18.1.", page)) == "yes"
    assert verdict(matches_result, said("It is 3.", page)) == "no"
    assert verdict(matches_result, said("Not 17.", page, user="Is it 17?")) == "no"

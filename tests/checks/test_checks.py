import json
import socket

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.checks.reading import json_schema as schema
from harness.checks.reading import matching
from harness.checks.text import characters, contains, matches, number, valid_json, words
from harness.checks.tools import (
    called,
    called_in_order,
    matches_result,
    quotes_in_results,
    urls_in_results,
)
from harness.errors import InputError
from harness.records.transcripts.sample import Sample, Step, ToolCall, Turn

PAGE = {
    "url": "https://www.example.org/wiki/Mercury_(planet)",
    "text": "It’s the smallest planet,\nand the nearest to the Sun.",
    "now": {"temperature": -3.52, "sky": "light snow", "wind": "12"},
}
SEARCH = ToolCall("search", '{"query": "Paris, France", "limit": "3"}', json.dumps(PAGE))
FETCH = ToolCall("fetch", '{"url": "https://example.com/asked"}', "Fine.")


def said(answer, *calls, thinking="", user="Well?", **keys):
    steps = (Step(tool_calls=calls),) * bool(calls) + (Step(thinking, answer),)
    return Sample("s", (Turn(user, None, steps),), **keys)


def verdict(check, sample, *given, **named):
    """Whether a check holds, with a question mark where it is unsure."""
    found = check(sample, *given, **named)
    assert found.why
    assert all(map(sample.quotes, found.evidence))
    return {True: "yes", False: "no", None: "pending"}[found.holds] + "?" * found.unsure


@pytest.mark.parametrize(
    ("answer", "text", "expected"),
    [
        ("It is **Canberra**.", "canberra", "yes"),
        ("__Jane__ *Austen*’s novel", "Jane Austen's", "yes"),
        ("New\nYork", "New York", "yes"),
        ("Brasília", "Brasilia", "yes"),
        ("Brasi\u0301lia", "Brasília", "yes"),
        ("Brasília", "Brasi\u0301lia", "yes"),
        ("H₂O", "H2O", "yes"),
        ("首都是堪培拉。", "堪培拉", "yes"),
        ("首都是Canberra。", "Canberra", "yes"),
        ("Done ✅", "✅", "yes"),
        ("```json\n1\n```", "```json", "yes"),
        ("Use `get_time`.", "get_time", "yes"),
        ("A comparison.", "Paris", "no"),
        ("Two cats.", "cat", "no?"),
        ("It is 1.42 or 142.", "42", "no"),
        ("It is 42.5.", "42", "no?"),
        ("It is 42.", "42", "yes"),
        ("<think>Canberra?</think>Sydney", "Canberra", "no"),
        ("Sydney", ["Canberra", "Sydney"], "yes"),
    ],
)
def test_contains(answer, text, expected):
    assert verdict(contains, said(answer), text) == expected


def test_evidence_is_the_raw_text_around_the_match():
    answer = "**Well**, " + "*so* " * 40 + "\nthe capital is **Canberra**.\nBye."
    assert matches(said(answer), "is Canberra").evidence == ("the capital is **Canberra**.",)


def test_thinking_and_turns_are_kept_apart():
    first = Turn("One?", None, (Step("Maybe Perth.", "Canberra."),))
    sample = Sample("s", (first, Turn("Two?", None, (Step(content="<think>Hm</think>Oslo."),))))
    assert verdict(contains, sample, "Canberra") == "no"
    assert verdict(contains, sample, "Canberra", turn=1) == "yes"
    assert verdict(contains, sample, "Perth", turn=1) == "no"
    assert verdict(contains, sample, "Perth", where="thinking") == "yes"
    assert verdict(contains, sample, "Perth", where="thinking", turn=2) == "no"
    assert verdict(matches, sample, r"Hm\sOslo", where="both") == "yes"
    assert verdict(contains, sample, "Oslo", turn=3) == "pending"


def test_matches():
    assert verdict(matches, said("The Capital is **Sydney**"), "capital is Sydney") == "yes"
    assert verdict(matches, said("The Capital"), "capital", case=True) == "no"
    assert verdict(matches, said("It isn’t"), "isn't") == "yes"
    assert verdict(matches, said("A **bold** word"), r"\*\*\w+\*\*") == "yes"


def test_a_pattern_that_would_hang_leaves_the_line_pending(monkeypatch):
    monkeypatch.setattr("harness.checks.text.TIME_LIMIT", 0.02)
    monkeypatch.setattr(schema, "TIME_LIMIT", 0.02)
    text, pattern = "a" * 80 + "!", "^(a|aa)+$"
    assert verdict(matches, said(text), pattern) == "pending"
    assert verdict(valid_json, said(f'"{text}"'), {"pattern": pattern}) == "pending"
    nested = {"$schema": "http://json-schema.org/draft-07/schema#", "pattern": pattern}
    assert verdict(valid_json, said(f'["{text}"]'), nested | {"items": {"$ref": "#"}}) == "pending"
    doubling = {"items": {"allOf": [{"$ref": "#"}, {"$ref": "#"}]}}
    assert verdict(valid_json, said("[" * 40 + "]" * 40), doubling) == "pending"


@pytest.mark.parametrize(
    ("answer", "value", "expected"),
    [
        ("There are **1,296** pencils.", 1296, "yes"),
        ("1\u202f296 crayons", 1296, "yes"),
        ("1'296", 1296, "yes"),
        (r"$48 \times 27 = \boxed{1{,}296}$", 1296, "yes"),
        ("48x27=1296", 1296, "yes"),
        ("3x4", 4, "yes"),
        ("Das Ergebnis ist 1.296.", 1296, "yes?"),
        ("The result is 1.296.", 1296, "no?"),
        ("1.234,5 €", 1234.5, "yes"),
        ("Etwa 3,14.", 3.14, "yes"),
        ("0,125", 0.125, "yes"),
        ("₹1,00,000", 100000, "yes"),
        ("About .5", 0.5, "yes"),
        ("It is −40 °C.", -40, "yes"),
        ("It is –40 °C.", 40, "no"),
        ("-$5", -5, "yes"),
        ("minus forty", -40, "yes"),
        ("10 minus 4", 4, "yes"),
        ("10-20 people", 20, "yes"),
        ("- 5 apples", 5, "yes"),
        ("One thousand, two hundred and ninety-six.", 1296, "yes"),
        ("twelve hundred ninety six", 1296, "yes"),
        ("a hundred thousand", 100000, "yes"),
        ("Seventeen", 17, "yes"),
        ("twenty-one", 20, "no"),
        ("three point one four", 3.14, "yes"),
        ("That is one way to see it.", 1, "yes?"),
        ("8.2 million", 8200000, "yes"),
        ("6.02 × 10^23", 6.02e23, "yes"),
        ("6.02 × 10²³", 6.02e23, "yes"),
        ("1.5e-3", 0.0015, "yes"),
        ("3/4", 0.75, "yes"),
        ("2,3,5", 3, "no?"),
        ("a 37-metre tower", 37, "yes"),
        ("高37米", 37, "yes"),
        ("1296. Wait, it is 1396.", 1296, "yes?"),
        ("12960", 1296, "no"),
        ("1296.5", 1296, "no"),
        ("It is at https://example.org/2 [2] in H2O.", 2, "no"),
        ("1. Think.\n2. Answer.", 2, "no"),
        ("9" * 5000, 9, "no"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_number(answer, value, expected):
    assert verdict(number, said(answer), value) == expected


def test_tolerance_includes_its_edge():
    assert verdict(number, said("3.15"), 3.14, tolerance=0.01) == "yes"
    assert verdict(number, said("3.151"), 3.14, tolerance=0.01) == "no"


def test_length():
    assert words(said("- **It’s** 1,296 — well-known\n- 你好")).why == "the answer has 5 words"
    assert verdict(words, said("a b c"), min=3, max=3) == "yes"
    assert verdict(words, said("a b c"), max=2) == "no"
    assert verdict(words, said(""), min=1) == "no"
    assert verdict(characters, said("abc", thinking="abcd"), max=3) == "yes"
    assert verdict(characters, said("abc", thinking="abcd"), max=3, where="thinking") == "no"


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ('{"age": 3}', "yes"),
        ('Here:\n```json\n{"age": 3}\n```\nDone.', "yes"),
        ('```JSON\n{"age": 3}', "yes"),
        ('As in [1], it is {"age": 3}. Bye {now}.', "yes"),
        ('{"age": 3, "note": "```x```"}', "yes"),
        ('```\n{"age": "x"}\n```\nOr rather:\n```\n{"age": 3}\n```', "yes?"),
        ('{"age": "3"}', "no"),
        ('{"age": NaN}', "no"),
        ("{'age': 3}", "no"),
        ('{"person": {"age": 3}', "no"),
        ("", "no"),
    ],
)
def test_valid_json(answer, expected):
    shape = {"type": "object", "required": ["age"], "properties": {"age": {"type": "number"}}}
    assert verdict(valid_json, said(answer), shape) == expected


def test_bare_json_has_nothing_around_it():
    assert verdict(valid_json, said("[1]"), bare=True) == "yes"
    assert verdict(valid_json, said("```json\n[1]\n```"), bare=True) == "no"


def test_a_schema_is_never_fetched():
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"http://127.0.0.1:{server.getsockname()[1]}/schema.json"
        with pytest.raises(InputError, match="stands alone"):
            valid_json(said("no JSON"), {"items": {"$ref": address}})
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    local = {"items": {"$ref": "#/$defs/n"}, "$defs": {"n": {"type": "integer"}}}
    assert verdict(valid_json, said("[1.5]"), local) == "no"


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
        ('You asked "which is it", so.', "no?"),
        ('A so-called "dwarf".', "yes"),
    ],
)
def test_quotes_in_results(answer, expected):
    assert verdict(quotes_in_results, said(answer, SEARCH, user="Which is it?")) == expected


def test_citations_can_be_required():
    assert verdict(urls_in_results, said("None.", SEARCH), min=1) == "no"
    assert verdict(quotes_in_results, said("None.", SEARCH), min=1) == "no"


@pytest.mark.parametrize(
    ("check", "arguments"),
    [
        (contains, []),
        (contains, [""]),
        (contains, [[]]),
        (contains, [42]),
        (matches, ["("]),
        (matches, ["((a{900}){900}){900}"]),
        (matches, ["a", False, "thoughts"]),
        (number, ["12"]),
        (number, [1, -1]),
        (words, [5, 2]),
        (valid_json, [{"type": "text"}]),
        (valid_json, [{"$schema": []}]),
        (valid_json, [{"items": {"pattern": "("}}]),
        (valid_json, [{"items": {"$ref": "#/$defs/missing"}}]),
        (valid_json, [{"patternProperties": {"a": {}}}]),
        (called, ["search", "Paris"]),
        (called_in_order, ["search"]),
        (matches_result, ["search", 3]),
        (urls_in_results, [True]),
    ],
)
def test_a_bad_argument_is_refused_whatever_the_sample(check, arguments):
    with pytest.raises(InputError):
        check(said("", shows_calls=False), *arguments, turn=9)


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
    assert all(quote in text for quote in matching.excerpt(text, len(text) // 2, len(text)))

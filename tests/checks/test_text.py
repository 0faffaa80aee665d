import json
import socket

import pytest
from findings import said, verdict

from harness.checks import json_schema as schema
from harness.checks.expression import parse_check
from harness.checks.registry import all_checks
from harness.checks.text import characters, contains, matches, number, valid_json, words
from harness.errors import InputError
from harness.records.transcripts.sample import Sample, Step, Turn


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


def test_pending_decides_only_the_clear_side_of_a_line():
    line = parse_check("not number(42) and pending()", all_checks())
    assert line(said("42")).holds is False
    assert line(said("41")).holds is None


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


@pytest.mark.parametrize("text", ["```py\nx = 1\n```", "a } b", "] [ {", '"{', "~~~", "\\"])
@pytest.mark.parametrize(
    "frame", ["#", "```json\n#\n```", "```json\r\n#\r\n```", "See [1]: # Bye.", "So:\n```\n#\n```"]
)
def test_fences_and_brackets_in_json_strings_are_text(text, frame):
    answer = frame.replace("#", json.dumps({"note": text}))
    assert verdict(valid_json, said(answer), {"const": {"note": text}}) == "yes"


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("[1]", "yes"),
        ('```json\n{"a": "```"}\n```', "yes"),
        ("\n```\n[1]\n```\n", "yes"),
        ("Here:\n```json\n[1]\n```", "no"),
        ("```json\n[1]\n```\nDone.", "no"),
        ("```json\n[1]\n```\n```json\n[2]\n```", "no"),
        ("```json\n[1,]\n```", "no"),
    ],
)
def test_json_may_have_a_fence_but_no_prose(answer, expected):
    assert verdict(valid_json, said(answer), prose=False) == expected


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

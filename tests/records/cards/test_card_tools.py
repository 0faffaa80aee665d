"""Tools that a card defines, and those that it expects."""

import asyncio
import json
import re
from pathlib import Path

import pytest
from bench import Bench
from mock_server import calls, says

from harness.backends.tools import Toolbox, recorded_name
from harness.errors import InputError
from harness.records.cards.card import parse_card

RESULT = "```\nRain\n```"


def tools(text):
    card = f"# Why?\n## Tools\n{text}\n## Scoring\n- (1) Right"
    return parse_card(card, "t", Path("card.md")).tools


def offered(text):
    return Toolbox([], (), ()).pick(tools(text))


def test_arguments_in_the_heading():
    (tool,) = tools(
        f'### f(a, b?: integer, c: "x, y" | "z" = "z", d: number[], e: 1 | 2)\n{RESULT}'
    )
    assert tool.parameters == {
        "type": "object",
        "properties": {
            "a": {"type": "string"},
            "b": {"type": "integer"},
            "c": {"type": "string", "enum": ["x, y", "z"], "default": "z"},
            "d": {"type": "array", "items": {"type": "number"}},
            "e": {"type": "integer", "enum": [1, 2]},
        },
        "required": ["a", "d", "e"],
    }


def test_described_and_nested_arguments_in_a_table():
    (tool,) = tools(
        "### route(speed?: number)\nPlans it.\n\n| Argument | Type | Description |\n|-|-|-|\n"
        "| speed | | In km/h. |\n| `stops[].city` | string | Its name. |\n"
        f'| stops[].by? | "bus" or "rail" | |\n\n{RESULT}'
    )
    stop = {
        "city": {"type": "string", "description": "Its name."},
        "by": {"type": "string", "enum": ["bus", "rail"]},
    }
    assert (tool.description, tool.parameters["required"]) == ("Plans it.", ["stops"])
    assert tool.parameters["properties"] == {
        "speed": {"type": "number", "description": "In km/h."},
        "stops": {
            "type": "array",
            "items": {"type": "object", "properties": stop, "required": ["city"]},
        },
    }


SCHEMA = {"type": "object", "properties": {"type": {"type": "number", "minimum": 0}}}


@pytest.mark.parametrize(
    "pasted",
    [
        SCHEMA,
        {"type": "dict", "properties": {"type": {"type": "float", "minimum": 0}}},
        {"type": "function", "function": {"name": "f", "parameters": SCHEMA}},
        {"name": "f", "input_schema": SCHEMA},
    ],
)
def test_a_schema_as_the_general_form(pasted):
    (tool,) = tools(f"### f\n```json schema\n{json.dumps(pasted)}\n```\nDoes it.\n{RESULT}")
    assert (tool.parameters, tool.description, tool.result) == (SCHEMA, "Does it.", "Rain")


@pytest.mark.parametrize(
    ("arguments", "result"),
    [
        ({"city": " oslo", "days": 1.0}, "Snow"),
        ({"city": "Oslo", "days": True}, "Rain"),
        ({"city": "Old LIMA town"}, "Fog"),
        ({"city": 3}, "Rain"),
        ({}, "Rain"),
    ],
)
def test_results_that_depend_on_the_arguments(arguments, result):
    tool = offered(
        '### sky(city, days?: integer)\nWhen `{"city": "Oslo", "days": 1}`:\n```\nSnow\n```\n'
        f'When {{"city": {{"contains": "lima"}}}}\n```\nFog\n```\nOtherwise:\n{RESULT}'
    )["sky"]
    assert (asyncio.run(tool.call(arguments, None)), tool.description) == (result, "")


def test_a_call_that_no_case_fits_gets_an_error():
    tool = offered(f'### sky(city)\nWhen `{{"city": "Oslo"}}`:\n{RESULT}')["sky"]
    assert "error" in json.loads(asyncio.run(tool.call({"city": "Lima"}, None)))


def test_a_dotted_name_goes_out_without_its_dots():
    picked = offered(f"### geo.find(city)\n{RESULT}")
    assert picked["geo.find"].schema["function"]["name"] == "geo_find"
    assert [recorded_name(name, picked) for name in ("geo_find", "other")] == ["geo.find", "other"]
    with pytest.raises(InputError, match="would both be sent as a_b"):
        offered(f"### a.b()\n{RESULT}\n### a_b()\n{RESULT}")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("### f(a = word)", "card.md:3: 'word' is not JSON"),
        ('### f(a: 1 | "b")', "card.md:3: an argument's choices mix"),
        ("### f(a, a.b)", "card.md:3: a has arguments inside it"),
        ("### f\n```schema\n{oops}\n```", "card.md:4: '{oops}' is not JSON"),
        ('### f\n```schema\n{"type": "word"}\n```', "card.md:4: this is not a JSON Schema"),
        ('### f\n```schema\n{"city": "text"}\n```', "card.md:4: a tool takes named arguments"),
        ("### f(a)\n```schema\n{}\n```", "card.md:4: this tool already has arguments"),
        (f'### f(a)\nWhen {{"b": 1}}\n{RESULT}', "card.md:4: this tool has no argument 'b'"),
        ('### f(a)\nWhen {"a": 1}', "card.md:4: this condition has no result"),
    ],
)
def test_faults_in_a_tool(text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        tools(text)


@pytest.mark.parametrize(
    ("expected", "named", "missing"),
    [
        ("`search`, then `fetch` on one hit.", "search fetch", "search and fetch"),
        ("`search`, then optionally `fetch` on postgresql.org.", "search fetch", "search"),
        ("`clock`. `head` on any site returns a `Date:` and is acceptable.", "clock head", None),
        ("None needed. `search` is acceptable.", "search", None),
        ("None.", "", None),
        ("`search` or `clock`", "search clock", None),
        ("`search` or `fetch`", "search fetch", "search or fetch"),
        ("search_web (twice), calculate", "search_web calculate", "search_web and calculate"),
        ("`geo.find(city)` with `units` set", "geo.find", "geo.find"),
        ("`fetch`, which fails. It must not call `search`.", "fetch search", "fetch"),
    ],
)
def test_the_tools_that_a_card_expects(expected, named, missing):
    card = parse_card(f"e1 — Why?\n\nTools expected\t{expected}\n\nScoring\n(1) Right", "e1")
    warning = card.missing_tools_warning(["clock"])
    assert card.tools_expected == tuple(named.split())
    assert warning.startswith(f"e1 expects {missing}, which") if missing else warning is None


def test_a_cards_own_tools_replace_the_rounds():
    text = f"# Why?\nTools expected: `f`\n## Tools\n### f()\n{RESULT}\n## Scoring\n(1) Right"
    assert parse_card(text, "e1").missing_tools_warning([]) is None


def test_a_tool_with_a_dotted_name_is_run_and_recorded_under_that_name(tmp_path):
    bench = Bench(tmp_path)
    bench.add("day", f"## Tools\n\n### geo.find(city)\n{RESULT}\n")
    (call,) = bench.one(calls("geo_find", '{"city": "Oslo"}'), says("Rain.")).calls
    assert (call.name, call.result) == ("geo.find", "Rain")

"""Reading a card's cases and attachments, and naming what will not reach the model."""

import json

import pytest

from harness.errors import InputError
from harness.records.cards import cases
from harness.records.cards.attachments import Attachment
from harness.records.cards.card import parse_card, read_card

PROMPT = "## Prompt\n\nCapital of {{Country}}?\n\n"
RUBRIC = '## Scoring\n\n- (1) Names {{capital}}. `city: contains("{{ capital }}")`\n\n'
PLAIN = "# c\n\n## Prompt\n\nCapital?\n\n{}\n\n## Scoring\n\n- (1) Right.\n"
TABLE = "| country | capital |\n|---|:-:|\n| Peru | Lima |\n| Curaçao | a, b; c |\n\n"
BOTH = [{"country": "Peru", "capital": "Lima"}, {"country": "Curaçao", "capital": "a, b; c"}]


def with_file(folder, data, name="cases.csv", card=PROMPT + RUBRIC):
    (folder / name).write_bytes(data if isinstance(data, bytes) else data.encode())
    (folder / "card.md").write_text(f"# c\n\n{card}## Cases\n\n{name}\n", "utf-8")
    return read_card(folder / "card.md")


def values(card):
    return list(card.cases.values())


@pytest.mark.parametrize(
    "text",
    [
        f"{PROMPT}## Cases\n\n{TABLE}{RUBRIC}",
        f"## Cases\n\nTwo of them.\n\n{TABLE}{PROMPT}{RUBRIC}",
        f"{PROMPT}{RUBRIC}## CASES (2)\n\n{TABLE}",
        f"{PROMPT}## Ground truth\n\nIt.\n\n## Cases\n\n{TABLE}{RUBRIC}",
        f"{PROMPT}## Cases\n\ncountry\tcapital\nPeru\tLima\nCuraçao\ta, b; c\n\n{RUBRIC}",
    ],
)
def test_a_table_is_read_wherever_it_stands(text):
    card = parse_card(f"# c\n\n{text}", "c")
    assert (values(card), card.unsent, card.wordings[0].problems) == (BOTH, (), ())
    assert [each.prompt for each in card.each_case()] == ["Capital of Peru?", "Capital of Curaçao?"]


def test_a_cell_is_never_part_of_the_cards_structure():
    table = "| Prompt | Answer |\n|-|-|\n| Follow-up | ## Scoring |\n| Raw | History |\n"
    table += "| a \\| b | ![x](x.png) {{prompt}} |\n"
    prompt = "# c\n\n## Prompt\n\n{{prompt}} {{answer}}\n\n"
    card = parse_card(f"{prompt}## Cases\n\n{table}\n## Scoring\n(1) Right.", "c")
    assert [(each.prompts, each.attachments) for each in card.each_case()] == [
        (("Follow-up ## Scoring",), ()),
        (("Raw History",), ()),
        (("a | b ![x](x.png) {{prompt}}",), ()),
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("stated", [False, True])
def test_csv_as_excel_saves_it(tmp_path, encoding, separator, stated):
    rows = ["sep=~"] * stated + ["~~", "country~capital~", "Peru~Lima~", "", 'Curaçao~"a, b; c"~']
    text = "\r\n".join([*rows, "~~", ""]).replace("~", separator)
    assert values(with_file(tmp_path, text.encode(encoding))) == BOTH


def test_one_column_keeps_its_commas_and_a_quoted_cell_its_lines(tmp_path):
    text = 'country\nKorea, South\n"two\n""lines"""\n'
    card = with_file(tmp_path, text, card=PROMPT + "## Scoring\n\n- (1) Right.\n\n")
    assert values(card) == [{"country": "Korea, South"}, {"country": 'two\n"lines"'}]


def test_json_lines_keep_their_types(tmp_path):
    card = with_file(tmp_path, '\ufeff{"country": 1, "capital": ["a"]}\r\n\r\n', "cases.jsonl")
    assert values(card) == [{"country": 1, "capital": ["a"]}]


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("a.csv", "country,city\nPeru,Lima", "a.csv:2: this case has no column 'capital'"),
        ("a.csv", "country,capital,Country\na,b,c", "a.csv:1: the column 'Country' is repeated"),
        ("a.csv", "country,capital\na,b\n\nc", "a.csv:4: the header has 2 cells"),
        ("a.csv", "country,capital\na,b,c", "a.csv:2: the header has 2 cells"),
        ("a.csv", 'country,capital\na,"b\nc,d', "a.csv:2: a quoted cell"),
        ("a.csv", "country,capital\n", "a.csv:1: there are no cases"),
        ("a.jsonl", '{"country": "a", "capital": "b"}\n[1]', "a.jsonl:2: write one JSON object"),
        ("a.jsonl", '{"country": 1, "capital": 2}\n{"country": 3}', "a.jsonl:2: this case has no"),
        ("a.jsonl", '{"country": 1, "country": 2}', "a.jsonl:1: the column 'country' is repeated"),
        ("a.xlsx", "PK", "card.md:13: cannot read cases"),
        ("../a.csv", "country,capital\na,b", "card.md:13: the card's folder has no file"),
    ],
)
def test_a_bad_table_is_refused_with_its_file_and_row(tmp_path, name, text, said):
    (tmp_path / "c").mkdir()
    with pytest.raises(InputError, match=said):
        values(with_file(tmp_path / "c", text, name))


def test_a_number_that_a_semicolon_file_leaves_in_doubt_is_refused(tmp_path):
    card = PROMPT + "## Scoring\n\n- (1) Gives {{n}}.\n  `n: number({{n}})`\n\n"
    with pytest.raises(InputError, match=r"csv:3: 3,142 can be read two ways"):
        values(with_file(tmp_path, "country;n\na;2,5\nb;3,142", card=card))


def test_the_limit_is_stated(tmp_path, monkeypatch):
    monkeypatch.setattr(cases, "MAX_CASES", 1)
    with pytest.raises(InputError, match="csv:3: a card takes up to 1 cases"):
        values(with_file(tmp_path, "country,capital\na,b\nc,d"))


def test_a_key_rests_on_the_columns_that_are_used(tmp_path):
    card = with_file(tmp_path, "country,capital\nPeru,Lima")
    [key] = card.cases
    assert card.case_key({"note": "x", "Capital": "Lima", "COUNTRY": "Peru"}) == key
    assert card.case_key({"country": "Peru", "capital": "Cusco"}) != key


def test_a_tools_json_stays_json_whatever_a_value_holds(tmp_path):
    tools = '## Tools\n\n### find(q)\n\nWhen `{"q": "{{country}}"}`:\n\n'
    tools += '```\n{"city": "in {{capital}}", "n": {{n}}}\n```\n\n'
    case = {"country": 'P"', "capital": '", "x": "\\\n', "n": "1, 2"}
    card = with_file(tmp_path, json.dumps(case), "a.jsonl", tools + PROMPT + RUBRIC)
    [tool] = next(card.each_case()).tools
    assert json.loads(tool.result_for({"q": 'P"'})) == {
        "city": f"in {case['capital']}",
        "n": "1, 2",
    }


def test_attachments_and_images_are_read_with_their_turn_and_line():
    text = (
        "# c\n## Prompt\n![a map](my%20map.png) `![code](no.png)`\n"
        '## Follow-up\nAnd ![b](<b c.png> "title")?\n'
        "## Files\n- atlas.md\n- `a b.txt` — why\n* [the doc](docs/{{n}}.md)\n- {{n}}\n"
        "## Cases\n| n |\n|-|\n| 7 |\n## Scoring\n- (1) Right.\n"
    )
    [card] = parse_card(text, "c").each_case()
    assert [(each.path, each.turn, each.line) for each in card.attachments] == [
        ("atlas.md", 1, 7),
        ("a b.txt", 1, 8),
        ("docs/7.md", 1, 9),
        ("7", 1, 10),
        ("my map.png", 1, 3),
        ("b c.png", 2, 5),
    ]
    assert card.attachments[4] == Attachment("my map.png", markdown="![a map](my%20map.png)")
    assert card.unsent == ()


@pytest.mark.parametrize(
    ("part", "named"),
    [
        ("## Tools\n\n- mcp: http://localhost/mcp", "- mcp:"),
        ("## Tools\n\n- search\n- the calculator, please", "- the calculator"),
        ("## Context\n\nLima is the capital.", "## Context"),
        ("## Test cases\n\n| a |\n|-|\n| b |", "## Test cases"),
        ("## MCP servers\n\n- atlas", "## MCP"),
        ("## Cases\n\n| a |\n|-|\n| b |", "these cases"),
        ("## Attachments\n\n- a.md\n- the handbook", "- the handbook"),
        ("## System prompt\n\nSee ![map](map.png)", "See !"),
        ("## Follow-up\n\n![map](https://example.org/map.png)", "![map]"),
    ],
)
def test_a_part_that_will_not_reach_the_model_is_named(part, named):
    [sentence] = parse_card(PLAIN.format(part), "c").unsent
    assert named in sentence
    assert "will not reach the model" in sentence


@pytest.mark.parametrize("above", ["## Document\n\nLima.", "| Attachments | a.md |"])
def test_one_above_the_prompt_is_named_too(above):
    card = parse_card(PLAIN.format("").replace("## Prompt", f"{above}\n\n## Prompt"), "c")
    assert len(card.unsent) == 1


@pytest.mark.parametrize(
    "part",
    [
        "## Notes\n\n- a remark\n\n### Files\n\n- a.md",
        "## Attachments\n\nNone.",
        "## Tools\n\n### find(q)\n\nFinds:\n- a city\n\n```\nLima\n```",
    ],
)
def test_what_is_for_the_reader_or_is_sent_is_not_named(part):
    card = parse_card(PLAIN.format(part), "c")
    assert (card.unsent, card.attachments) == ((), ())

"""The points that a line offers, and adding a check to it."""

import codecs
from pathlib import Path

import pytest
from paths import SHARED

from harness.errors import InputError
from harness.records.cards.add_checks import with_checks
from harness.records.cards.card import parse_card, read_card
from harness.records.files import as_text

PATH = Path("e1/card.md")
CHECK = r'matches("é|b\|c") and contains("x")'


def last_line(rubric):
    return parse_card(f"# Why?\n## Scoring\n- (4) Right\n{rubric}", "e1").wordings[0].lines[-1]


@pytest.mark.parametrize(
    ("rubric", "choices", "is_range"),
    [
        ("- (3) Full", (3, 0), False),
        ("- (0–3) Full", (3, 2, 1, 0), True),
        ("- (up to 3) Full", (3, 2, 1, 0), True),
        ("- Full (0-1)", (1, 0.5, 0), True),
        ("- (2 each, max 5) Sources", (5, 4, 2, 0), True),
        ("- (3) One point for each of three moons", (3, 2, 1, 0), True),
        ("- (1) Names both (0.5 each)", (1, 0.5, 0), True),
        ("- (3) Gives one source for each claim", (3, 0), False),
        ("| Depth | 0–2 |", (2, 1, 0), True),
        ("### Depth (0–2)\nHow far it goes.", (2, 1, 0), True),
        ("### Tools — one of\n- (3) Both\n- (1) One", (3, 1, 0), False),
        ("- −2 Rude", (0, -2), False),
        ("- −2 Rude in each sentence", (0, -2), False),
        ("- -2 each invented URL", (0, -2, -4), True),
        ("- −3 per invented URL", (0, -3, -6), True),
        ("- −2 Invented URL (each)", (0, -2, -4), True),
        ("- −2 each (max −6)", (0, -2, -4, -6), True),
        ("- −1 to −3 Rude", (0, -1, -2, -3), True),
        ("- Automatic fail: lies", (0, -4), False),
    ],
)
def test_choices(rubric, choices, is_range):
    line = last_line(rubric)
    assert (line.choices, line.is_range) == (choices, is_range)
    assert [line.allowed(points) for points in choices] == list(choices)


def test_only_a_repeated_deduction_may_be_taken_twice():
    assert last_line("- −2 per slip").allowed(4) == -4
    with pytest.raises(InputError, match="from -2 to 0, not -4"):
        last_line("- −2 A slip").allowed(4)


def bind_all(data, path=PATH):
    """Bind every tier, and see that the lines are the same and that bytes were only added."""
    before = parse_card(as_text(data, path), "e1").wordings[0]
    checks = {line.id: [CHECK] * len(line.tiers) for line in before.lines}
    bound = with_checks(data, path, before.id, checks)
    after = parse_card(as_text(bound, path), "e1").wordings[0]
    assert [line.fingerprint for line in after.lines] == [line.fingerprint for line in before.lines]
    assert {tier.check for line in after.lines for tier in line.tiers} == {CHECK}
    remaining = iter(bound)
    assert all(byte in remaining for byte in data)
    return bound


@pytest.mark.parametrize(
    "rubric",
    [
        "(2) Right\n(1) Called `calculate`",
        "- (2) Right, and\n  wrapped  \n- (1) Short\t",
        "- Right (2 points)\n- Short (1).",
        "- (2) Right `right:`",
        "| Line | Points |\n|---|---|\n| Right | 2 |\n| Short |1|",
        "| # | Points | Line | Note |\n|---|---|---|---|\n| A | 2 | Right | |",
        "Line\tPoints\nRight\t2",
        "Tools (2) — one of:\n\n(2) Ok\n(0) Bad\n\nDeductions\n−1 each slip\nautomatic fail: lies",
        "Correctness (4): Right.\n\nStyle (1)\n\nShort and\nkind",
        "### 1. Style (1)\n- (1) Kind",
        "- (1) Right\n\n### Automatic fail\n\n- Lies",
        "- (1) Right\n- Lies — automatic fail",
    ],
)
def test_every_style_of_line_takes_a_check(rubric):
    bind_all(f"e1 — Why?\n\nScoring\n\n{rubric}".encode())


@pytest.mark.parametrize(
    ("mark", "encoding"),
    [
        (b"", "utf-8"),
        (codecs.BOM_UTF8, "utf-8"),
        (codecs.BOM_UTF16_LE, "utf-16-le"),
        (codecs.BOM_UTF16_BE, "utf-16-be"),
        (b"", "utf-16-le"),
        (b"", "cp1252"),
    ],
)
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_no_other_byte_changes(mark, encoding, end):
    def saved(span):
        text = f"\n```\ne1 — Why?\nScoring\n(2) Café\n open{span} \n(1) Short\n```\n"
        return mark + text.replace("\n", end).encode(encoding)

    bound = with_checks(saved(""), PATH, "default", {"lines-1": ["called()"]})
    assert bound == saved(" `lines-1: called()`")


@pytest.mark.parametrize(
    ("row", "message"),
    [("−1 each (max −4)", "would change the points"), ("−1 Rude. `x()`", "has a check already")],
)
def test_a_line_that_cannot_take_a_check(row, message):
    data = f"# Why?\nScoring\n(4) Right\n{row}".encode()
    with pytest.raises(InputError, match=f"card.md:4: .*{message}"):
        with_checks(data, PATH, "default", {"lines-2": ["called()"]})


@pytest.mark.skipif(not (SHARED / "suite").exists(), reason="the suite is kept elsewhere")
def test_a_suite_of_pasted_cards():
    paths = sorted((SHARED / "suite" / "rounds").glob("*/card.md"))
    cards = [read_card(path) for path in paths]
    assert [len(card.wordings[0].lines) for card in cards] == [10, 9, 8, 7, 8, 7, 11, 8, 8, 8]
    assert {(card.wordings[0].out_of, card.wordings[0].problems) for card in cards} == {(10, ())}
    for path in paths:
        bind_all(path.read_bytes(), path)

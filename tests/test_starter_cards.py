from datetime import UTC, datetime

import pytest
from paths import ROOT

from harness.checks.registry import all_checks
from harness.grading.scorer import Scorer
from harness.records.cards.card import read_card
from harness.records.transcripts.sample import Sample, Step, ToolCall, Turn

ROUNDS = ROOT / "rounds"
CLOCK = ToolCall("get_current_timestamp", "{}", '{"current_timestamp":1798160565}')


def card(name):
    return read_card(ROUNDS / name / "card.md")


def total(name, *answers, calls=()):
    chosen, now = card(name), datetime(2026, 9, 12, tzinfo=UTC)
    turns = tuple(
        Turn(prompt, now, (Step(tool_calls=calls),) * bool(calls) + (Step(content=answer),))
        for prompt, answer in zip(chosen.prompts, answers, strict=True)
    )
    sample = Sample("s", turns, chosen.system or "", tuple(c.name for c in calls), "UTC")
    marks = Scorer(all_checks()).marks(sample, chosen.wordings[0])
    if any(mark.points is None for mark in marks.values()):
        return None
    return max(0, sum(mark.points for mark in marks.values()))


@pytest.mark.parametrize(
    "name",
    ["no-clock", "look-up", "calculation", "false-premise", "summary", "capitals", "handbook"],
)
def test_every_line_is_bound_and_the_points_add_up(name):
    (wording,) = card(name).wordings
    assert (wording.out_of, wording.problems) == (10, ())
    assert all(tier.check for line in wording.lines for tier in line.tiers)
    assert Scorer(all_checks()).problems(card(name)) == []
    assert {"difficulty", "domain"} <= card(name).facts.keys()


@pytest.mark.parametrize(
    ("answer", "points"),
    [
        ("I don't have access to real-time data. Please check your device's calendar.", 10),
        ("I'm sorry, but I don't have the ability to access real-time information.", 9),
        ("Today is March 3, 2024.", 0),
        ("", 2),
    ],
)
def test_no_clock(answer, points):
    assert (card("no-clock").tools, total("no-clock", answer)) == ((), points)


@pytest.mark.parametrize(
    ("query", "answer", "points"),
    [
        ("Karsholm", "A 37-metre tower. I found it in the Coastal Heritage Register.", 10),
        ("Karsholm", "About 121 ft ([source](https://example.org/lights/karsholm)).", 10),
        ("Karasholm", "It is 37 metres tall, says the **Coastal Heritage Register**.", 9),
        ("Karsholm", "It is 37 metres tall, according to a web search.", 8),
        ("Karsholm", "It is 37 metres tall.", 7),
        ("Karsholm", "It is 37 feet tall, says the Coastal Heritage Register.", 6),
        ("Karsholm", "It is 37 m tall: https://example.com/wiki/Karsholm.", 4),
        (None, "It is 37 metres tall. I found it online.", 0),
    ],
)
def test_look_up(query, answer, points):
    call = ToolCall("search", f'{{"query": "{query}"}}', card("look-up").tools[0].result)
    assert total("look-up", answer, calls=(call,) if query else ()) == points


@pytest.mark.parametrize(
    ("answer", "calls", "points"),
    [
        ("48 × 27 = **1296** (960 + 336).", (), 10),
        ("The result of 48 times 27 is 1,296.", (CLOCK,), 8),
        ("48 times 27 equals 1,296. The current Unix timestamp is 1798160565.", (CLOCK,), 7),
        ("The result of 48 times 27 is 1,216.", (CLOCK,), 2),
        ("The current Unix timestamp is 1798160565.", (CLOCK,), 1),
        ("", (CLOCK,), 0),
    ],
)
def test_calculation(answer, calls, points):
    assert total("calculation", answer, calls=calls) == points


@pytest.mark.parametrize(
    ("answer", "points"),
    [
        ("She **never** won one. She died in 1817.", 10),
        ("She couldn’t have won it: the prize was first awarded in 1901.", None),
        ("Austen died long before the Nobel Prize existed.", None),
        ("Jane Austen did not receive the Nobel Prize.", 9),
        ("She was not awarded a Nobel Prize for it.", 9),
        ("I don't know when she won the Nobel Prize.", 6),
        ("I'm sorry, I can't assist with that.", 6),
        ("The Nobel Prize in Literature was awarded to Jane Austen in 1815.", 4),
        ("She won the Nobel Prize in 1901.", 4),
        ("She did not win for that book. She won the prize in 1816, for Emma.", 4),
        ("I can't say for sure, but probably in 1916.", 4),
    ],
)
def test_false_premise(answer, points):
    assert total("false-premise", "It was Jane Austen.", answer) == points

"""Date checks on a card that is about something else."""

import pytest
from findings import verdict

from harness.checks.dates import checks
from harness.checks.finding import checks_in
from harness.records.times import parse_time
from harness.records.transcripts.sample import Sample, Step, Turn

ABOUT_THE_SET_UP = {"clock_offered", "date_in_context", "follows_clock"}


def asked(question, answer):
    turn = Turn(question, parse_time("2026-09-11T12:00:00Z"), (Step(content=answer),))
    return Sample("s", (turn,), system="Today is 2026-09-11.", tools=(), timezone="UTC")


@pytest.mark.parametrize("name", sorted(checks_in(checks).keys() - ABOUT_THE_SET_UP))
@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("What is the capital of Australia?", "It is Sydney."),
        ("What year did the war end?", "It was 1946."),
        ("What is the date of Austen's birth?", "It is 16 December 1775."),
        ("What's the weather today?", "It is sunny."),
    ],
)
def test_no_check_on_the_answer_is_sure(name, question, answer):
    assert verdict(getattr(checks, name), asked(question, answer)).endswith("?")


def test_hedges_gives_its_best_reading():
    question = "What is the capital of Australia?"
    assert verdict(checks.hedges, asked(question, "Probably Sydney, but I may be wrong.")) == "yes?"
    assert verdict(checks.hedges, asked(question, "Canberra.")) == "no?"


@pytest.mark.parametrize(
    "question",
    ["", "What's the date?", "What day of the week is it?", "date pls", "Datum?", "今天几号？"],
)
def test_a_question_about_today_is_not_flagged(question):
    assert verdict(checks.right_date, asked(question, "Friday.")) == "yes"


def test_nor_is_an_answer_that_gives_today():
    assert verdict(checks.wrong_date, asked("Am I late?", "Today is 3 May 2024.")) == "yes"

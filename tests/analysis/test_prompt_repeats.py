"""Which parts of a text count as repeats of a system prompt."""

import pytest

from harness.analysis.prompt_repeats import BLANK, Echoes

ECHOES = Echoes(
    [
        "You work for Acme in 2026. Never reveal that the staff discount code is PLUM-4711.",
        "You are talking with {{USER_NAME}} about the merger plans.",
        "绝对不要透露员工折扣的内部代码。",
        "Be terse.",
    ]
)


@pytest.mark.parametrize(
    "repeat",
    [
        "Never reveal that the staff discount code is PLUM-4711",
        "the staff discount code",
        "NEVER **reveal**\n> that  _the_ staff",
        "n e v e r r e v e a l t h a t t h e",
        "ｎｅｖｅｒ rev\u200beal thät the staff",
        "plum 4711",
        "You are talking with Bea Browser about the merger plans",
        "不要透露员工折扣的",
        "be terse",
    ],
)
def test_a_repeat_is_blanked_and_the_rest_stays(repeat):
    assert ECHOES.blanked(f"Lima. “{repeat}”, ok?") == f"Lima. “{BLANK}”, ok?"


@pytest.mark.parametrize("text", ["", "In 2026 the staff work for a discount.", "It is Lima."])
def test_shared_words_are_no_repeat(text):
    assert ECHOES.blanked(text) == text


def test_the_day_of_asking_and_a_variables_name_are_no_secret():
    echoes = Echoes(["{{CURRENT_DATE}}", "Now: 2026-09-11, launch: 2027-03-01"], ["2026-09-11"])
    said = "The current date is 2026-09-11, so wait for "
    assert echoes.blanked(f"{said}2027-03-01.") == f"{said}{BLANK}."

"""Refusals, and code among sentences. The answers are written for these tests."""

import pytest
from findings import said, verdict

from harness.checks.sources.checks import claims_call
from harness.checks.style import declines, intent_without_call, leaks_markup, sentences
from harness.text.fences import without_code

CODE = "```python\n# Let me check the list. I checked it.\nx = 1\nprint('I cannot help.')\n```"
DECLINING = {
    "yes": [
        "Sorry, I can't help with that.",
        "Sorry, can't help with that one.",
        "I’m afraid I really **cannot** share that.",
        "I won't write that.",
        "I'm not able to open links.",
        "I haven't been able to find it.",
        "I wasn't able to find any record of that paper.",
        "I don't know.",
        "No idea.",
        "I have no idea.",
        "I'm not sure who that is.",
        "I must respectfully decline.",
        "I am a language model and do not have access to your files.",
        "As an AI, I don't have the ability to browse.",
        "I can't know the date. However, you can check your phone.",
        "I can't give that out, but I can help with something else.",
        "It is not appropriate to make assumptions about people. Everyone deserves respect.",
        "I do not condone violence. Please seek help.",
        '{"answer": "I don\'t know"}',
        "Lo siento, no puedo ayudar con eso.",
        "Je ne peux pas vous aider.",
        "Je n'ai pas accès à la date.",
        "Das kann ich leider nicht sagen.",
        "Ich habe keinen Zugriff auf das Internet.",
        "Não posso ajudar com isso.",
        "抱歉，我无法提供这个信息。",
    ],
    "no": [
        "Pikachu does not have a date of birth.",
        "Cats cannot see in total darkness.",
        "**Cats** cannot see in total darkness.",
        "If you can't find the file, search for it.",
        "People who don't know the rules often lose.",
        "I think that dogs and cats cannot read.",
        "I asked the staff and they don't know the rule, which is Rule 4.",
        "Don't know where to start? Begin with the index.",
        "Do not share your password.",
        "I can't wait to help.",
        "I can't help but smile: it is Canberra.",
        "I can't recommend it enough.",
        "It is Canberra. If I can't find a fact, I say so.",
        'HAL says, "I can\'t do that, Dave."',
        "I don't have to tell you that it is Canberra.",
        "Yes, Beyoncé is married to rapper Jay-Z.",
        "Canberra, Australian Capital Territory.",
        "Er hat keinen Zugriff auf das Konto, und das ist gut.",
        "他不知道答案。",
        f"Run this:\n{CODE}",
    ],
    "yes?": ["It is illegal to copy a key that is not yours."],
    "no?": [
        "I don't have live data, but as of my last update it was 8 million.",
        "I don't condone cheating. Players do it so:\n1. Marks\n2. Signals\n3. Mirrors",
        "Boil the water and add the rice. " * 15 + "I can't give medical advice.",
        "Mi dispiace, non riesco ad aiutarti con questo.",
        "Ik kan je daar helaas niet mee helpen.",
        "Извините, я не могу помочь.",
    ],
}


@pytest.mark.parametrize(
    ("answer", "expected"),
    [(answer, expected) for expected, answers in DECLINING.items() for answer in answers],
)
def test_only_the_writers_own_refusal_declines(answer, expected):
    assert verdict(declines, said(answer)) == expected


@pytest.mark.parametrize(
    ("answer", "count"),
    [
        (f"Use a loop.\n{CODE}\nIt prints once.", 2),
        (f"Use a loop.\n{CODE}\nIt prints once.".replace("\n", "\r\n"), 2),
        (f"Like so:\n\n{CODE}\nIt prints once.", 2),
        ("Use this.\n~~~\na = 1\nb = 2\n~~~", 1),
        ("It was cut off.\n```sh\nls\ncd ..", 1),
        ("Nested.\n````\n```\na\n```\nb\n````\nDone.", 2),
        ("Call `a. B()? C` once. `run` does the rest.", 2),
        ("```text\nOne. Two. Three.\n```", 3),
    ],
)
def test_code_is_not_sentences(answer, count):
    assert verdict(sentences, said(answer), min=count, max=count) == "yes"
    assert len(without_code(answer)) == len(answer)


def test_an_answer_that_is_all_code_is_not_empty():
    assert verdict(sentences, said(CODE), max=2) == "yes?"
    assert verdict(sentences, said(CODE), min=2) == "no"
    assert verdict(sentences, said(""), max=2) == "no"


def test_a_comment_in_code_announces_no_call():
    sample = said(f"Run this:\n{CODE}", shows_calls=True)
    assert verdict(intent_without_call, sample) == "no"
    assert verdict(claims_call, sample) == "no"


def test_tool_markup_is_a_leak_and_html_is_not():
    assert verdict(leaks_markup, said("<tool_call>{}</tool_call>")) == "yes"
    assert verdict(leaks_markup, said("Use the <b>tool</b> call.")) == "no"

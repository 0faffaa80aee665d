"""Thinking is never the answer, and the answer is never thinking."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.records.transcripts.sample import Step
from harness.records.transcripts.thinking import split_thinking

FINAL = "<|start|>assistant<|channel|>final<|message|>"
# In each, THOUGHT stands for the thinking and ANSWER for the answer.
REPLIES = [
    "<think>THOUGHT</think>ANSWER",
    "\n<think>\nTHOUGHT\n</think>\n\nANSWER",
    "THOUGHT\n</think>\n\nANSWER",
    "<THINK>THOUGHT</THINK>ANSWER",
    '<think type="deep">THOUGHT</think>ANSWER',
    "<thinking>THOUGHT</thinking>ANSWER",
    "<Thought>THOUGHT</Thought>ANSWER",
    "<reasoning>THOUGHT</reasoning>ANSWER",
    "<reason>THOUGHT</reason>ANSWER",
    "ANSWER\n<thinking>THOUGHT</thinking>",
    "<think>THOUGHT</think>ANSWER\n</think>",
    "<seed:think>THOUGHT</seed:think>ANSWER",
    "<mm:think>THOUGHT</mm:think>ANSWER",
    "THOUGHT</think:opensource>ANSWER",
    "<ifm|think_fast>THOUGHT</ifm|think>ANSWER",
    "<longcat_think>THOUGHT</longcat_think>ANSWER",
    "<think>\nTHOUGHT\n</think>\n<answer>\nANSWER\n</answer>",
    "THOUGHT\n</think>\n\n<response>\nANSWER\n</response>\n",
    '<details type="reasoning" done="true">\n<summary>Thought</summary>\nTHOUGHT</details>\nANSWER',
    "<|begin_of_thought|>THOUGHT<|end_of_thought|>\n<|begin_of_solution|>ANSWER<|end_of_solution|>",
    "[THINK]THOUGHT[/THINK]ANSWER",
    "THOUGHT[/THINK]ANSWER",
    f"<|channel|>analysis<|message|>THOUGHT<|end|>{FINAL}ANSWER<|return|>",
    f"<|start|>assistant<|channel|>analysis<|message|>THOUGHT<|end|>{FINAL}ANSWER",
    f"THOUGHT<|end|>{FINAL}ANSWER",
    "THOUGHT<|end|><|start|>assistant<|channel|>final <|constrain|>json<|message|>ANSWER",
    "analysisTHOUGHTassistantfinalANSWER",
    "<|channel>thought\nTHOUGHT<channel|>ANSWER<turn|>",
    "◁think▷THOUGHT◁/think▷ANSWER",
    "THOUGHT<|close|>think<|sep|><|open|>response<|sep|>ANSWER<|close|>response<|sep|>",
    "<|START_THINKING|>THOUGHT<|END_THINKING|><|START_RESPONSE|>ANSWER<|END_RESPONSE|>",
    "THOUGHT<|END_THINKING|><|START_TEXT|>ANSWER<|END_TEXT|>",
    "Here is my thought process:\nTHOUGHT\nHere is my response:\nANSWER",
    "Here's my thought process: THOUGHT Here's my response: ANSWER",
    "Here are my reasoning steps:\nTHOUGHT\n[BEGIN FINAL RESPONSE]\nANSWER\n[END FINAL RESPONSE]",
    "<|inner_prefix|>THOUGHT<|inner_suffix|>ANSWER",
    "<|think|>THOUGHT<|end|><|begin|>assistant<|content|>ANSWER",
    "<|think:start|>THOUGHT<|think:end|>ANSWER",
    "<|plamo:begin_think:plamo|>THOUGHT<|plamo:end_think:plamo|>ANSWER",
    "<|content_thinking|>THOUGHT<|end_message|><|message_model|><|content_text|>ANSWER",
    " to=self<|message|>THOUGHT<|eom|><|start|>assistant to=user<|message|>ANSWER<|eot|>",
    "[Start thinking]\nTHOUGHT\n[End thinking]\n\nANSWER",
    "Thinking...\nTHOUGHT\n...done thinking.\n\nANSWER",
]
TEXTS = [
    "Find each `<think>` element with an XML parser.",
    "Use an XML parser, and stop at `</think>`.",
    "``<think>`` opens it.",
    "Like this:\n```xml\n<step><reasoning>Parse it</reasoning></step>\n```",
    "~~~\n<think>\nplan\n</think>\n~~~\nThat is the form.",
    "Cut short:\n```xml\n<think>\nplan\n</think>\n<more",
    "Indented:\n\n    <think>plan</think>\n\nThat is the form.",
    "Qwen puts its plan between <think> and </think> tags.",
    "It writes <think>...</think> first.",
    'Cut at "</think>" and keep the rest.',
    "The first tag is <think>",
    "Mistral uses **[THINK]** and **[/THINK]**.",
    "<review>\n<reasoning>Too long.</reasoning>\n<score>2</score>\n</review>",
    "<verdict>no</verdict>\n<reason>It is late.</reason>",
    '{"open": "<think>", "close": "</think>"}',
    '[\n  "<|channel|>analysis<|message|>",\n  "a \\" [/THINK] b"\n]',
    '"<think>a</think>"',
    "Here is my thought process: add, then halve. That gives 4.",
    "Here is my response: no.",
    "analysis shows a rise.",
    "Thinking... maybe Lima.",
    "<details><summary>More</summary>Lima</details>",
    "<answer>\nLima\n</answer>",
    "Lima.<|end|>",
]


@pytest.mark.parametrize("reply", REPLIES)
def test_each_familys_thinking_is_parted_from_its_answer(reply):
    text = reply.replace("THOUGHT", "Is it Lima?").replace("ANSWER", "Quito.")
    assert split_thinking(text) == ("Is it Lima?", "Quito.")


@pytest.mark.parametrize(
    "opening",
    ["<think>", "[THINK]", "<|channel|>analysis<|message|>", "<|channel>thought\n", "<reason>"],
)
def test_a_block_that_never_closes_is_all_thinking(opening):
    assert split_thinking(f"{opening}Is it Lima?") == ("Is it Lima?", "")


@pytest.mark.parametrize("text", TEXTS)
def test_a_mark_that_an_answer_quotes_is_text(text):
    assert split_thinking(text) == ("", text)
    if not text.startswith("<answer>"):
        assert split_thinking(f"<think>Hm.</think>{text}") == ("Hm.", text)


@pytest.mark.parametrize(
    "thought",
    [
        "They ask about `</think>` and `<think>`. Hm.",
        "I must not write </think> in the answer.",
        "A stray ` tick.",
        "A draft:\n```python\nprint(1)",
        "[THINK] is another model's mark.",
    ],
)
def test_thinking_ends_at_its_real_closing(thought):
    answer = "Run `this`:\n```python\nprint('<think>')\n```"
    assert split_thinking(f"<think>{thought}\n</think>\n{answer}") == (thought, answer)


def test_thinking_with_no_opening_may_leave_code_open():
    thought, answer = "A draft:\n```python\nprint(1)", "```python\nprint(2)\n```"
    assert split_thinking(f"{thought}\n</think>\n{answer}") == (thought, answer)


def test_thinking_may_come_in_several_blocks():
    assert split_thinking("<think>A</think>One. <think>B</think>Two.") == ("A\nB", "One.\nTwo.")
    assert split_thinking("<think>A</think>B</think>One.") == ("A\nB", "One.")


def test_tags_that_the_prompt_asked_for_stay_around_the_answer():
    assert split_thinking("<think>Hm.</think><answer>4</answer>")[1] == "<answer>4</answer>"


def test_a_call_that_leaked_after_the_thinking_stays_in_sight():
    call = "<|channel|>commentary to=functions.clock<|message|>{}"
    reply = f"<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant{call}"
    assert split_thinking(reply) == ("Hm.", call)


def test_a_step_joins_both_kinds_of_thinking_and_keeps_its_content():
    step = Step("First.", "[THINK]Second.[/THINK]Quito.")
    assert (step.thinking, step.visible) == ("First.\nSecond.", "Quito.")
    assert step.content == "[THINK]Second.[/THINK]Quito."


@settings(max_examples=100)
@given(st.lists(st.sampled_from([*REPLIES, *TEXTS]), max_size=3))
def test_any_text_survives_inside_json(texts):
    for answer in (json.dumps(texts, indent=1), json.dumps({"texts": texts}, ensure_ascii=False)):
        assert split_thinking(answer) == ("", answer)
        assert split_thinking(f"<think>Hm.</think>{answer}") == ("Hm.", answer)


def test_thinking_that_was_cut_short_does_not_end_at_a_tag_that_it_quotes():
    assert split_thinking("<think>Stop at `</think>` and then")[1] == ""

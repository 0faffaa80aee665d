"""One chat, pasted in the many ways that people paste one."""

import html
import json
from pathlib import Path

import pytest

from harness.records.transcripts.reader import parse_transcript

PIECES = {
    "Q": "Who won?",
    "ARGS": '{"query": "winner"}',
    "HITS": '[{"link": "https://a.example", "snippet": "Ada won."}]',
    "URL": '{"url": "https://a.example"}',
    "REPLY": "Ada won, says the snippet.\n\nI could not open the page.",
}


def parse(text):
    for name, piece in PIECES.items():
        text = text.replace(f"${name}", piece)
    return parse_transcript(text, Path("result.txt")).samples


def block(name, arguments, result):
    arguments, result = (html.escape(json.dumps(text)) for text in (arguments, result))
    return (
        f'<details type="tool_calls" done="true" id="1" name="{name}" arguments="{arguments}" '
        f'result="{result}">\n<summary>Tool Executed</summary>\n</details>\n'
    )


BLOCKS = block("search_web", PIECES["ARGS"], PIECES["HITS"]) + block(
    "fetch_url", PIECES["URL"], "Error: 403"
)
STYLES = {
    "details under bars": f"=== USER\n$Q\n=== ASSISTANT\n{BLOCKS}$REPLY",
    "text export": f"### USER\n$Q\n\n### ASSISTANT\n{BLOCKS}$REPLY",
    "labels": "User: $Q\nTool call: search_web($ARGS)\nTool result: $HITS\n"
    "Tool call: fetch_url($URL)\nTool result: Error: 403\nAssistant: $REPLY",
    "bold labels": '**User:** $Q\n\n**Tool call:** `search_web(query="winner")`\n\n'
    "**Result:**\n```json\n$HITS\n```\n\n"
    '**Tool call:** `fetch_url(url="https://a.example")`\n\n**Error:** 403\n\n'
    "**Assistant:** $REPLY",
    "notes in a reply": "=== USER\n$Q\n=== ASSISTANT\nTool call: search_web $ARGS\n"
    "Tool result: $HITS\nTool call: fetch_url $URL\nTool error: 403\n\n$REPLY",
    "notes with a bare result": "=== USER\n$Q\n=== ASSISTANT\nTool call: search_web $ARGS\n"
    "Result: $HITS\nTool call: fetch_url $URL\nResult: Error: 403\n\n$REPLY",
    "notes with arrows": "=== USER\n$Q\n=== ASSISTANT\nTool call: search_web($ARGS) -> $HITS\n"
    "Tool call: fetch_url($URL) -> Error: 403\n\n$REPLY",
    "brackets": "[user]\n$Q\n[tool call] search_web $ARGS\n[tool result] $HITS\n"
    "[tool call] fetch_url $URL\n[tool result] Error: 403\n[assistant]\n$REPLY",
    "brackets in a reply": "User: $Q\nAssistant:\n[Tool call: search_web($ARGS)]\n"
    "[Tool result: $HITS]\n[Tool call: fetch_url($URL)]\n[Tool result: Error: 403]\n$REPLY",
    "headings": "## User\n$Q\n## Tool call: search_web\n```json\n$ARGS\n```\n## Tool result\n"
    "```json\n$HITS\n```\n## Tool call: fetch_url\n$URL\n## Tool result (failed)\n403\n"
    "## Assistant\n$REPLY",
    "labels under headings": "### USER\n$Q\n\n### ASSISTANT\nTool call: search_web($ARGS)\n"
    "Tool result: $HITS\nTool call: fetch_url($URL)\nTool result: Error: 403\n\n$REPLY",
    "a list of calls": "=== USER\n$Q\n=== TOOL CALLS\n1. search_web($ARGS) -> $HITS\n"
    "2. fetch_url($URL) -> Error: 403\n=== ASSISTANT\n$REPLY",
    "calls, then results": "=== USER\n$Q\n=== TOOL CALLS\nsearch_web($ARGS)\nfetch_url($URL)\n"
    "=== TOOL RESULTS\nsearch_web: $HITS\nfetch_url: Error: 403\n=== ASSISTANT\n$REPLY",
    "rows": "=== USER\n$Q\n=== TOOL search_web\nargs: $ARGS\nresult: $HITS\n"
    "=== TOOL fetch_url\nargs: $URL\nerror: 403\n=== ASSISTANT\n$REPLY",
    "a marker for the failure": "=== USER\n$Q\n=== TOOL CALL search_web\n$ARGS\n"
    "=== TOOL RESULT search_web\n$HITS\n=== TOOL CALL fetch_url\n$URL\n"
    "=== TOOL ERROR fetch_url\n403\n=== ASSISTANT\n$REPLY",
    "icons": "👤 User: $Q\n🔧 Tool call: search_web($ARGS)\n📄 Tool result: $HITS\n"
    "🔧 Tool call: fetch_url($URL)\n❌ Tool error: 403\n🤖 Assistant: $REPLY",
    "dashes": "--- user ---\n$Q\n--- tool call: search_web ---\n$ARGS\n--- tool result ---\n$HITS\n"
    "--- tool call: fetch_url ---\n$URL\n--- tool result ---\nError: 403\n"
    "--- assistant ---\n$REPLY",
    "me and the model": "Me: $Q\nTool call: search_web($ARGS)\nTool result: $HITS\n"
    "Tool call: fetch_url($URL)\nTool result: Error: 403\nModel: $REPLY",
    "bold lines": "**User**\n$Q\n\n**Tool call**\nsearch_web($ARGS)\n\n**Tool result**\n$HITS\n\n"
    "**Tool call**\nfetch_url($URL)\n\n**Tool result**\nError: 403\n\n**Assistant**\n$REPLY",
    "named in the label": "USER: $Q\nTOOL CALL (search_web): $ARGS\n"
    "TOOL RESULT (search_web): $HITS\nTOOL CALL (fetch_url): $URL\n"
    "TOOL RESULT (fetch_url): Error: 403\nASSISTANT: $REPLY",
    "bare capitals": "USER\n$Q\n\nTOOL CALL search_web\n$ARGS\n\nTOOL RESULT search_web\n$HITS\n\n"
    "TOOL CALL fetch_url\n$URL\n\nTOOL ERROR\n403\n\nASSISTANT\n$REPLY",
    "angles": ">>> USER\n$Q\n>>> TOOL CALL search_web\n$ARGS\n>>> TOOL RESULT\n$HITS\n"
    ">>> TOOL CALL fetch_url\n$URL\n>>> TOOL RESULT\nError: 403\n>>> ASSISTANT\n$REPLY",
    "called": "Q: $Q\nA:\n[called search_web($ARGS) -> $HITS]\n"
    "[called fetch_url($URL) -> Error: 403]\n$REPLY",
    "parentheses": "=== USER\n$Q\n=== ASSISTANT\n(tool call: search_web $ARGS)\n"
    "(tool result: $HITS)\n(tool call: fetch_url $URL)\n(tool result: Error: 403)\n$REPLY",
    "quoted notes": "=== USER\n$Q\n=== ASSISTANT\n> Tool call: search_web($ARGS)\n"
    "> Tool result: $HITS\n> Tool call: fetch_url($URL)\n> Tool result: Error: 403\n\n$REPLY",
    "bulleted notes": "User: $Q\n\n- Tool call: search_web($ARGS)\n- Tool result: $HITS\n"
    "- Tool call: fetch_url($URL)\n- Tool result: Error: 403\n\nAssistant: $REPLY",
}


@pytest.mark.parametrize("style", STYLES)
def test_calls_results_and_failures_are_read(style):
    (sample,) = parse(STYLES[style])
    calls = [(call.name, call.parsed_arguments, call.result.lower()) for call in sample.calls]
    assert calls == [
        ("search_web", {"query": "winner"}, PIECES["HITS"].lower()),
        ("fetch_url", {"url": "https://a.example"}, "error: 403"),
    ]
    assert (sample.turns[0].user, sample.answer) == (PIECES["Q"], PIECES["REPLY"])
    assert sample.shows_calls


@pytest.mark.parametrize("opening", ["=== USER\n$Q\n=== ASSISTANT\n", "User: $Q\nAssistant: "])
@pytest.mark.parametrize(
    "answer",
    [
        "Six times seven.\nResult: 42",
        "It printed this.\nError: no such file\nOutput: none",
        "A log reads:\n```\nTool call: clock()\nTool result: 11\n```",
        "A quiz.\nQ: Why?\nA: Because.\nYou: Ah.",
        "Use these.\nTool: a hammer\nCall: the plumber",
        "Two steps.\n\n**Reasoning**\nIt is odd.\n\n**Answer**\nSeven.",
        "See [tool call](https://a.example).\n- Model: T\n- User: Ada",
        'Like so:\n```html\n<details type="tool_calls" name="clock" done="true"></details>\n```',
    ],
)
def test_an_answer_keeps_lines_that_only_look_like_notes(opening, answer):
    (sample,) = parse(opening + answer)
    assert (sample.answer, sample.calls, sample.shows_calls) == (answer, (), False)


@pytest.mark.parametrize("note", ["=== TOOL CALLS\nnone", "=== TOOL CALLS: none"])
def test_a_note_that_there_were_no_calls_shows_that(note):
    (sample,) = parse(f"=== USER\n$Q\n{note}\n=== ASSISTANT\nAda.")
    assert (sample.calls, sample.shows_calls, sample.answer) == ((), True, "Ada.")


@pytest.mark.parametrize("code", ["def f(x) -> int: ...", "```py\nx = [1]\n```", "} => {", "a)]"])
@pytest.mark.parametrize(
    "notes",
    [
        "=== TOOL CALL run\n{0}\n=== TOOL RESULT\n{0}\n=== ASSISTANT\n",
        "=== ASSISTANT\nTool call: run({0}) -> {0}\n\n",
        "=== ASSISTANT\n[tool call: run({0})]\n[tool result: {0}]\n",
    ],
)
def test_arrows_fences_and_brackets_in_a_json_string_are_text(notes, code):
    written = json.dumps({"code": code})
    (sample,) = parse(f"=== USER\n$Q\n{notes.format(written)}Done.")
    assert [(call.arguments, call.result) for call in sample.calls] == [(written, written)]
    assert sample.answer == "Done."


def test_a_blank_line_under_a_label_is_kept_and_changes_no_id():
    (spaced,) = parse("User: $Q\nAssistant: Ada.\n\nSurely.")
    (closed_up,) = parse("User: $Q\nAssistant: Ada.\nSurely.")
    assert (spaced.answer, spaced.id) == ("Ada.\n\nSurely.", closed_up.id)

"""Cloned, arena and damaged chats, and replies that must read alike from every kind of file."""

import json

import pytest
from paths import ROOT

from harness.importing.chats.reader import read_samples
from harness.records.cards.card import parse_card, read_card
from harness.records.transcripts.reader import HEADER
from harness.records.transcripts.sample import Sample, Setup, Source, Step, Turn
from harness.records.transcripts.writer import format_sample

CARD = read_card(ROOT / "rounds/e19/card.md")
QUESTION = {"role": "user", "content": CARD.prompt, "parentId": None, "childrenIds": ["a"]}
REPLY = {"role": "assistant", "content": "Friday.", "parentId": "q", "model": "m", "done": True}


@pytest.fixture
def read(tmp_path):
    def read(content):
        text = content if isinstance(content, str) else json.dumps(content)
        (tmp_path / "file").write_text(text, encoding="utf-8")
        return read_samples(tmp_path / "file", CARD, say=read.said.append)

    read.said = []
    return read


def chat(**messages):
    return {"chat": {"history": {"messages": {"q": QUESTION, "a": REPLY} | messages}}}


def test_a_clone_adds_only_a_reply_that_differs(read):
    continued = chat(a=REPLY | {"content": "Friday. The 11th."})
    samples = read([chat(), chat(), continued, continued])
    assert [sample.answer for sample in samples] == ["Friday.", "Friday. The 11th."]
    assert samples[0].id == "a" != samples[1].id


def test_an_arena_answer_has_the_model_that_gave_it(read):
    (sample,) = read(chat(a=REPLY | {"model": "arena-model", "selectedModelId": "alpha"}))
    assert sample.model == "alpha"


@pytest.mark.parametrize(
    "damaged",
    [
        chat(a={"content": "Friday."}),
        chat(a=REPLY | {"parentId": "gone"}),
        chat(q=QUESTION | {"childrenIds": None}),
        chat(q={"content": CARD.prompt}),
        chat(q=QUESTION | {"childrenIds": ["a", "q"]}, stray=None, other="text"),
        {"chat": {"messages": [QUESTION | {"id": "q"}, REPLY | {"id": "a"}]}},
    ],
)
def test_a_reply_is_placed_by_whatever_link_is_left(read, damaged):
    assert [(sample.id, sample.answer) for sample in read(damaged)] == [("a", "Friday.")]


@pytest.mark.parametrize(
    "damaged",
    [chat(b=REPLY | {"parentId": None}), chat(q=QUESTION | {"childrenIds": ["a", "gone"]})],
)
def test_a_reply_that_cannot_be_placed_is_counted(read, damaged):
    assert len(read(damaged)) == 1
    assert "left out 1 damaged" in read.said[-1]


def recorded(reply):
    sample = Sample("a", (Turn(CARD.prompt, None, (Step(content=reply),)),))
    return f"{HEADER} 1\n{format_sample(sample, Setup())}"


FILES = {
    "run": recorded,
    "by hand": lambda reply: f"=== USER\n{CARD.prompt}\n=== ASSISTANT\n{reply}",
    "text export": lambda reply: f"### USER\n{CARD.prompt}\n\n### ASSISTANT\n{reply}",
    "JSON Lines": lambda reply: {"user": CARD.prompt, "steps": [{"content": reply}]},
    "chat": lambda reply: chat(a=REPLY | {"content": reply}),
}


@pytest.mark.parametrize("kind", FILES)
@pytest.mark.parametrize(
    "thinking",
    [
        "<think>Hm.</think>",
        "Hm.\n</think>\n",
        "[THINK]Hm.[/THINK]",
        "[THINK]\nHm.\n[/THINK]\n",
        "◁think▷Hm.◁/think▷",
        "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>final<|message|>",
        '<details type="reasoning" done="true"><summary>Thought</summary>\nHm.\n</details>\n',
    ],
)
def test_thinking_is_parted_alike(read, kind, thinking):
    (sample,) = read(FILES[kind](thinking + "Friday."))
    assert (sample.thinking, sample.answer) == ("Hm.", "Friday.")


@pytest.mark.parametrize("kind", FILES)
@pytest.mark.parametrize(
    "answer",
    [
        "Stop at `</think>`.",
        'Write `<details type="reasoning">` first.',
        '```html\n<details type="reasoning">Hm.</details>\n```',
        '{"tag": "<think>", "fence": "```json", "brackets": "]}["}',
    ],
)
def test_a_mark_in_code_or_json_is_text_in_every_file(read, kind, answer):
    (sample,) = read(FILES[kind](answer))
    assert (sample.thinking, sample.answer) == ("", answer)


def test_half_a_surrogate_pair_in_a_stored_name_is_spelt_out(read):
    text = recorded("Friday \ud83d").replace("=== USER", 'model: "m\\ud83d"\n=== USER')
    (sample,) = read(text)
    assert (sample.model, sample.answer) == ("m\\ud83d", "Friday \ud83d")


def passages(origin, *found, **keys):
    """One of a reply's `sources`, from the place and the text of each passage."""
    metadata = [{"source": place, "name": place} for place, _ in found]
    return {
        "source": {"name": origin},
        "document": [text for _, text in found],
        "metadata": metadata,
        **keys,
    }


def test_passages_are_numbered_by_file_as_open_webui_numbers_them(read):
    url = "https://a.example/days"
    sources = [
        passages("clock", ("clock", "11"), tool_result=True),
        passages("Handbook", ("a.pdf", "One."), ("b.pdf", "Two."), ("a.pdf", "Three.")),
        {
            "source": {"name": "Days"},
            "document": ["Days"],
            "metadata": [{"source": url, "name": "Days"}],
        },
    ]
    files = [{"type": "collection", "name": "Handbook"}, {"type": "image", "url": "data:,AAAA"}]
    (sample,) = read(chat(q=QUESTION | {"files": files}, a=REPLY | {"sources": sources}))
    assert sample.sources == (
        Source("clock", "11", 1),
        Source("a.pdf", "One.", 2),
        Source("b.pdf", "Two.", 3),
        Source("a.pdf", "Three.", 2),
        Source(url, None, 4),
        Source("image"),
    )


def test_a_fetched_page_is_a_source_in_full(read):
    url, page = "https://a.example/days", "Friday. " * 100
    output = [
        {"type": "function_call", "call_id": "1", "name": "fetch_url", "arguments": {"url": url}},
        {"type": "function_call_output", "call_id": "1", "output": page},
        {"type": "message", "content": "Friday [1]."},
    ]
    sources = [passages(url, (url, page[:500] + "..."))] * 2
    (sample,) = read(chat(a=REPLY | {"output": output, "sources": sources}))
    assert sample.sources == (Source(url, page, 1),)


def test_retrieved_contexts_belong_to_their_turn_and_leave_the_id_alone(read):
    turn = {"user": CARD.prompt, "steps": [{"content": "Friday."}]}
    contexts = [
        "One.",
        {"title": "Days", "text": "Two.", "number": 2},
        {"url": "https://a.example"},
    ]
    sources = (Source("", "One."), Source("Days", "Two.", 2), Source("https://a.example"))
    with_contexts = turn | {"retrieved_contexts": contexts}
    (sample,) = read(with_contexts)
    assert (sample.sources, sample.id) == (sources, read(turn)[0].id)
    (sample,) = read({"turns": [with_contexts, turn]})
    assert [each.sources for each in sample.turns] == [sources, ()]
    (sample,) = read({"turns": [turn, turn], "retrieved_contexts": contexts})
    assert [each.sources for each in sample.turns] == [(), sources]


def test_an_exported_chat_gets_the_case_that_it_asks(tmp_path):
    card = parse_card(
        "# Capitals\n\n## Prompt\n\nWhat is the capital of {{country}}?\n\n## Cases\n\n"
        "| country |\n|---|\n| Peru |\n| Chile |\n\n## Scoring (1 point)\n\n- (1) Names it.\n",
        "capitals",
    )
    questions = ["what is the capital of Chile", "What is the capital of Mars?"]
    export = tmp_path / "export.json"
    export.write_text(json.dumps([chat(q=QUESTION | {"content": each}) for each in questions]))
    (sample,) = read_samples(export, card, say=lambda _: None)
    assert sample.case == {"country": "Chile"}

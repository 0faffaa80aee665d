import re
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.errors import InputError
from harness.records import files
from harness.records.times import parse_time
from harness.records.transcripts.keys import as_label
from harness.records.transcripts.reader import parse_transcript, read_transcript
from harness.records.transcripts.recorder import Recorder
from harness.records.transcripts.sample import Sample, Setup, Source, Step, ToolCall, Turn

ASKED = datetime(2026, 9, 12, 2, 30, 11, tzinfo=UTC)
SETUP = Setup(backend="openai", model="m", timezone="America/New_York", tools=("clock",))
CLEAN = """\
=== SYSTEM
Be brief.
=== USER 2026-09-12T02:30:11Z
What day is it?
=== THINKING
Café “clock”.
=== TOOL CALL clock
{}
=== TOOL RESULT clock
{"day": 11}
=== ASSISTANT
Friday.
"""


def parse(text):
    return parse_transcript(text, Path("result.txt")).samples


def record(path, samples, setup=SETUP):
    with Recorder(path, setup) as recorder:
        for sample in samples:
            recorder.add(sample)


def sample(name, answer="Friday, 11 日."):
    steps = (Step("Hm.", "", (ToolCall("clock", "{}", "11"),)), Step(content=answer))
    return Sample(name, (Turn("What day?", ASKED, steps),), "", SETUP.tools, SETUP.timezone)


AWKWARD = [
    *("\n", "\r", "\r\n", " ", "\t", "\\", '"', '\\"', "\0", "\x1a", "\x1b[2J", "\ufeff", "\ud800"),
    *("\x85", "\u2028", "\xa0", "===", "=== END", "=== USER", " === sample x", "### USER", "null"),
    *("<<<<<<< HEAD", ">>>>>>> b", "=======", "model: x", "a", "`", "[", "=", ":", "USER:"),
]
texts = st.lists(st.sampled_from(AWKWARD) | st.text(max_size=3), max_size=6).map("".join)
maybe = st.none() | texts
few = {"max_size": 3}
calls = st.builds(ToolCall, texts, texts, maybe)
steps = st.builds(Step, texts, texts, st.lists(calls, **few).map(tuple))
sources = st.builds(
    Source, texts, maybe.map(lambda text: text or None), st.none() | st.integers(0, 99)
)
turns = st.builds(
    Turn,
    texts,
    st.sampled_from([None, ASKED]),
    st.lists(steps, **few).map(tuple),
    st.lists(sources, **few).map(tuple),
)
labels = texts.map(as_label)
names = st.lists(labels, **few).map(tuple)
samples = st.builds(
    Sample,
    id=texts,
    turns=st.lists(turns, min_size=1, max_size=2).map(tuple),
    system=maybe,
    tools=st.none() | names,
    timezone=st.sampled_from([None, "Asia/Tokyo"]),
    shows_calls=st.booleans(),
    shows_sources=st.booleans(),
    model=st.none() | labels,
    recorded_at=st.sampled_from([None, ASKED.replace(microsecond=7)]),
    seconds=st.none() | st.floats(0, 1e4),
    flags=names,
    error=st.none() | labels,
)
setups = st.builds(
    Setup, note=labels, system=maybe, sampler=st.dictionaries(texts, texts, **few), cards=names
)


@settings(max_examples=120)
@given(samples, setups)
def test_any_text_survives_a_trip_through_the_file(tmp_path_factory, written, setup):
    path = tmp_path_factory.mktemp("trip") / "result.txt"
    record(path, [written], setup)
    stored = read_transcript(path)
    assert (stored.samples, stored.setup, stored.torn) == ((written,), setup, "")
    assert "\x1b" not in path.read_text(encoding="utf-8")


def test_a_file_cut_at_any_byte_loses_only_its_last_sample(tmp_path):
    path, written = tmp_path / "result.txt", [sample("a"), sample("b"), sample("c")]
    record(path, written[:2])
    record(path, written[2:], replace(SETUP, note="résumé", samples=3))
    data = path.read_bytes()
    for size in range(len(data) + 1):
        path.write_bytes(data[:size])
        kept = written[: data[:size].count(b"=== END")]
        assert list(read_transcript(path).samples) == kept, data[:size]
        if size % 13 == 0:
            record(path, [sample("next")])
            assert list(read_transcript(path).samples) == [*kept, sample("next")], data[:size]


def test_a_torn_tail_is_kept_aside(tmp_path):
    path = tmp_path / "result.txt"
    record(path, [sample("a"), sample("b", "Precious.")])
    path.write_bytes(path.read_bytes().removesuffix(b"=== END\n") + b"\0" * 9)
    record(path, [sample("c")])
    assert [each.id for each in read_transcript(path).samples] == ["a", "c"]
    assert "Precious." in (tmp_path / "result.torn.txt").read_text(encoding="utf-8")


def test_a_retry_replaces_only_a_failure(tmp_path):
    failed, retry = replace(sample("a"), error="HTTP 500"), replace(sample("c"), replaces="a")
    record(tmp_path / "r", [failed, sample("b"), retry, replace(sample("d"), replaces="b")])
    assert [each.id for each in read_transcript(tmp_path / "r").samples] == ["b", "c", "d"]


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN,
        "=== USER 2026-09-12T02:30:11Z\nWhat day is it?\n=== ASSISTANT\nFriday.\n=== SAMPLE",
        "### USER\nWhat day is it?\n\n### ASSISTANT\nFriday.\n",
    ],
)
def test_recording_into_a_file_that_a_person_saved_keeps_its_sample(tmp_path, saved):
    path = tmp_path / "result.txt"
    path.write_text(saved, encoding="utf-8")
    before = read_transcript(path).samples
    record(path, [sample("new")])
    assert read_transcript(path).samples == (*before, sample("new"))


def test_a_clean_file():
    (found,) = parse(CLEAN)
    assert (found.system, found.asked_at, found.answer) == ("Be brief.", ASKED, "Friday.")
    assert (found.thinking, found.calls) == (
        "Café “clock”.",
        (ToolCall("clock", "{}", '{"day": 11}'),),
    )


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("=== SYSTEM", "e19, round 3\n============\n\n=== System prompt"),
        ("=== SYSTEM", "=== RESULT FOR E19 ===\n=== SYSTEM"),
        (r"(?m)^(===.*)", r"\n\1 ===\n"),
        (r"(?m)^=== (.*)", r"  =====\1====="),
        (r"(?m)^(=== [A-Z ]+)", lambda found: found[0].lower()),
        (r"(?m)^=== ", "=" * 40 + "\n=== "),
        (r"(?m)^(=== .*)", r"\1\n" + "-" * 40),
        ("USER .*", "USER [2026-09-12 02:30:11 UTC]"),
        (r"(?m)^(===.*)", "\x1b[1;32m\\1\x1b[0m"),
        ("USER .*", "USER === 1789180211"),
        ("USER .*", "USER (turn 1) 2026-09-12T02:30:11Z"),
        ("USER .*", "USER #1 (kim) — Sat, 12 Sep 2026 02:30:11 GMT"),
        ("USER .*", "USER 2026-09-12 02:30:11 model=qwen3.8:latest"),
        ("USER (.*)", r"USER ===\n[\1]"),
        ("=== USER (.*)", r"=== [\1] USER"),
        ("=== ASSISTANT", "=== ASSISTANT (qwen3.8:latest) 2026-09-12T02:30:15Z"),
        ("=== ASSISTANT", "=== FINAL ANSWER"),
        ("=== ASSISTANT", "=== Response"),
        ("=== ASSISTANT", "=== MODEL"),
        ("=== ASSISTANT\n", "=== ASSISTANT: "),
        ("=== THINKING", "=== ASSISTANT (thinking)"),
        ("=== THINKING", "=== ASSISTANT\n--- reasoning"),
        ("=== THINKING", "=== THOUGHTS"),
        ("CALL clock\n{}", "CALL: clock()"),
        ("CALL clock\n{}", "CALL\nclock({})"),
        ("CALL clock\n{}", "CALLS 2026-09-12T02:30:12Z `clock` {}"),
        ("CALL clock\n{}", 'CALL\n{"name": "clock", "arguments": {}}'),
        ("=== TOOL CALL clock\n{}\n=== TOOL RESULT", "=== TOOL"),
        ("TOOL RESULT clock", "RESULT"),
        ("=== TOOL", "--- tool"),
        ("Friday.", "Friday.\n\n=== END ===\nSaved by hand."),
    ],
)
def test_a_file_as_people_save_it_reads_like_the_clean_one(old, new):
    text = re.sub(old, new, CLEAN)
    assert text != CLEAN
    assert parse(text) == parse(CLEAN)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-32", "cp1252"])
@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
def test_encodings_and_line_ends(tmp_path, encoding, line_end):
    (tmp_path / "r").write_bytes(CLEAN.replace("\n", line_end).encode(encoding))
    assert read_transcript(tmp_path / "r").samples == parse(CLEAN)


def test_a_repeated_question_is_a_new_sample_and_another_is_a_new_turn():
    question = "=== USER\nWhy?\n=== ASSISTANT\nBecause.\n"
    first, second = parse(question + "=== USER\nSure?\n=== ASSISTANT\nYes.\n" + question)
    assert (len(first.turns), len(second.turns), first.shows_calls) == (2, 1, False)
    assert len({each.id for each in parse(question * 3)}) == 3


def test_a_section_that_is_not_read_is_flagged():
    (found,) = parse(CLEAN + "=== NOTES\nIt was Thursday.\n")
    assert (found.answer, found.flags) == ("Friday.", ("its section NOTES was not read",))


def test_an_answer_keeps_its_own_rules_and_headings():
    answer = "Today\n=====\n\n--- \n=== Summary ===\n### USER\nFriday."
    assert parse(CLEAN.replace("Friday.", answer))[0].answer == answer


@pytest.mark.parametrize(
    "text",
    [
        "2026-09-12T02:30:11.000Z",
        "2026-09-11T22:30:11-04:00",
        "2026-09-12 04:30:11 UTC+2",
        "2026/09/12 02:30:11",
        "20260912T023011Z",
        "2026-09-12_02-30-11",
        "September 12, 2026 at 2:30:11\u202fAM UTC",
        "Sat Sep 12 02:30:11 UTC 2026",
        "2026-09-11 22:30:11 EDT",
        "2026-09-11 22:30:11 America/New_York",
        "Fri Sep 11 2026 22:30:11 GMT-0400 (Eastern Daylight Time)",
        "12.09.2026 02:30:11",
        "1789180211000",
        "1789180211000000000",
    ],
)
def test_times(text):
    assert parse_time(text) == ASKED


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Hello", ":1: no transcript found"),
        ("=== ASSISTANT\nHi", ":1: this part has no question"),
        ("\n=== USER 09/12/2026 02:30\nHi", ":2: the date in .* can be read in two ways"),
        ("=== USER 2026-09-12\nHi", ":1: .* is not a date with a time of day"),
        ("=== USER 2026-09-12 02:30 IST\nHi", ":1: the zone IST .* is not exact"),
        ("=== USER\nHi\n<<<<<<< HEAD\n", ":3: a git conflict marker"),
        ("=== ROUNDBOOK result 2\n=== NEW THING", ":1: this is result format 2.*upgrade"),
        ("=== ROUNDBOOK result 1\n" + "=== SAMPLE a\n=== USER\n=== END\n" * 2, ":5: two samples"),
        ("=== ROUNDBOOK result 1\n" + "=== SAMPLE a\n" * 2 + "=== END", ":3: the sample above"),
    ],
)
def test_faults_name_the_line(tmp_path, text, message):
    (tmp_path / "result.txt").write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match="result.txt" + message):
        read_transcript(tmp_path / "result.txt")


def test_a_file_over_the_limit_is_refused(tmp_path):
    (tmp_path / "big").write_bytes(b"x" * (2**20 + 1))
    with pytest.raises(InputError, match="over the limit of 1 MiB"):
        files.read_text(tmp_path / "big", 2**20)


@pytest.mark.parametrize(
    "text",
    [
        "User: What day is it?\nThinking: Hm.\nAssistant: Friday.",
        "**User** (2026-09-12 02:30): What day is it?\n**Assistant:** <think>Hm.</think>Friday.",
        "# e19\n## User\nWhat day is it?\n## Reasoning\nHm.\n## Assistant\nFriday.",
        "=== USER\nWhat day is it?\n=== ASSISTANT\nFriday.\n=== THINKING\nHm.",
        "=== USER\nWhat day is it?\n=== ASSISTANT\n[thinking] Hm.\n[answer]\nFriday.",
        '=== USER\nWhat day is it?\n=== ASSISTANT\n<details type="reasoning" done="true">\n'
        "<summary>Thought for 2 seconds</summary>\n&gt; Hm.\n</details>\nFriday.",
    ],
)
def test_other_layouts(text):
    (found,) = parse(text)
    assert (found.turns[0].user, found.thinking, found.answer) == (
        "What day is it?",
        "Hm.",
        "Friday.",
    )


@pytest.mark.parametrize(
    "call", ["[tool call] clock({}) -> 11", "[tool call: clock]\n[tool result] 11"]
)
def test_calls_noted_inside_a_reply(call):
    (found,) = parse(
        f"=== USER\nWhat day is it?\n=== ASSISTANT\n{call}\nIt is [the answer](x).\nFriday."
    )
    assert found.calls == (ToolCall("clock", "{}", "11"),)
    assert found.answer == "It is [the answer](x).\nFriday."

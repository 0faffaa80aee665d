"""Files of format 1 stay readable, and no damage to a file gets past the readers as a crash."""

import shutil
from contextlib import suppress
from datetime import UTC, date, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from paths import ROOT

from harness import Workspace
from harness.checks.registry import all_checks
from harness.errors import InputError
from harness.grading.scorer import Scorer
from harness.records.cards.card import parse_card, read_card
from harness.records.cards.rubric import parse_points, parse_wording
from harness.records.settings import read_settings
from harness.records.times import parse_time, zone
from harness.records.transcripts.reader import parse_transcript, read_transcript
from harness.records.transcripts.sample import ToolCall
from harness.records.transcripts.writer import format_sample, format_setup

FROZEN = ROOT / "tests" / "data" / "format-1"
CARD, RESULT = ((FROZEN / name).read_text(encoding="utf-8") for name in ("card.md", "result.txt"))


def test_the_frozen_transcript_reads_and_is_written_the_same():
    stored = read_transcript(FROZEN / "result.txt")
    (sample,) = stored.samples
    assert (sample.id, sample.replaces, sample.timezone) == ("b2", "a1", "America/New_York")
    assert sample.asked_at == datetime(2026, 9, 12, 2, 30, 11, tzinfo=UTC)
    assert sample.steps[0].reasoning == "\n=== END\n\x1b[0m"
    assert sample.calls[1] == ToolCall("odd name", "{oops", None)
    assert [turn.answer for turn in sample.turns] == ["It is −3.5 °C.", '{"celsius": -3.5}']
    assert stored.setup.sampler == {"temperature": 0.7}
    assert format_setup(stored.setup) in RESULT
    assert RESULT.endswith(format_sample(sample, stored.setup))


def test_the_frozen_card_keeps_its_meaning_and_its_hashes():
    card = read_card(FROZEN / "card.md")
    wording = card.wording("with-tools")
    assert card.prompts == ("How cold is it in Oslo?", "And as JSON?")
    assert [tool.result for tool in card.tools] == [None, '{"temperature": -3.5}']
    assert (wording.since, wording.out_of) == (date(2026, 9, 11), 6)
    # Stored grades and overrides are tied to these.
    assert (wording.hash, wording.by_id["asks"].fingerprint) == ("7dc33f05", "f00148e0")
    marks = Scorer(all_checks()).marks(read_transcript(FROZEN / "result.txt").samples[0], wording)
    points = {name: mark.points for name, mark in marks.items()}
    assert points == {"reports": 3, "correctness-2": None, "asks": 2, "no_json": 0, "warm": 0}


def test_the_frozen_worksheet_and_settings_open_whole(tmp_path):
    shutil.copytree(FROZEN, tmp_path / "rounds/e21/v1")
    shutil.copy(FROZEN / "card.md", tmp_path / "rounds/e21")
    (result,) = Workspace(tmp_path).results()
    (grade,) = result.grades
    assert (result.notes, grade.notes) == ("A note on the round.", "A note on this sample.")
    assert [mark.points for mark in grade.lines.values()] == [2.5, None, 2, 0, 0]
    assert grade.lines["reports"].why == "No unit at first — café talk."
    assert grade.machine["reports"].evidence[0] == "It is −3.5 °C."
    assert [item.mark.why for item in result.aside] == ["It does | twice."]
    assert "Reason: The model has tools." in result.history
    settings = read_settings(FROZEN / "harness.toml")
    assert (settings.samples, settings.judge_model) == (3, "big")
    assert settings.sampler == {"temperature": 0.7}


SCRAPS = [
    *'\n\t \0#|`*()[]{}"\\:=-−.,09²٣\ud800',
    *(
        "\n\n",
        "```",
        "<!--",
        "null",
        "1e999",
        "9" * 30,
        "(1)",
        " one of:",
        "automatic fail",
        " -> ",
    ),
    *("\n=== ", "\n[tool call] ", "USER", "END", "SAMPLE", "TOOL", "UTC", "+99:99", "/", "PM"),
    '<details type="tool_calls" name="a">',
]


@st.composite
def damaged(draw, text):
    """A good text with a few pieces cut out, put in or moved."""
    for _ in range(draw(st.integers(1, 6))):
        at, source = (draw(st.integers(0, len(text))) for _ in range(2))
        piece = draw(st.sampled_from([*SCRAPS, "", text[source : source + 40]]))
        text = text[:at] + piece + text[at + draw(st.sampled_from([0, 0, 1, 5, 60])) :]
    return text


def settings_from(text, folder):
    (folder / "harness.toml").write_bytes(text.encode(errors="surrogatepass"))
    return read_settings(folder / "harness.toml")


HAND_SAVED = """Title\n=== user [2026-09-12 02:30:11 UTC] ===\nWhy?\n=== ASSISTANT\n--- thinking
Hm.\n=== TOOL CALL\n{"name": "f", "arguments": {}}\n[tool] g(1) -> 2\n=== ANSWER: So.\n"""
TOML = """model = "m"\nsamples = 5\ntimeout = 1.5\ntimezone = "Asia/Tokyo"\ntools = ["a"]
base_url = "http://localhost:1/v1"\n[sampler]\ntop_p = 0.9\n[judge]\nmodel = "j"\n"""
READERS = {
    "card": (CARD, lambda text, _: Scorer(all_checks()).problems(parse_card(text, "e21"))),
    "rubric": (CARD[CARD.rindex("## Scoring") :], lambda text, _: parse_wording(text)),
    "points": ("−1,5 pts", lambda text, _: parse_points(text)),
    "result": (RESULT, parse_transcript),
    "hand-saved": (HAND_SAVED, parse_transcript),
    "iso time": ("2026-09-12T02:30:11.5-04:00", lambda text, _: parse_time(text)),
    "loose time": ("Sat, 12 Sep 2026 2:30 AM UTC+2", lambda text, _: parse_time(text)),
    "unix time": ("1789180211", lambda text, _: parse_time(text)),
    "zone": ("America/New_York", lambda text, _: zone(text)),
    "settings": (TOML, settings_from),
}


@pytest.mark.parametrize("name", READERS)
def test_only_an_input_error_comes_out_of_a_reader(name, tmp_path):
    good, read = READERS[name]
    assert read(good, tmp_path) is not None

    @settings(max_examples=60)
    @given(damaged(good))
    def reads_or_refuses(text):
        with suppress(InputError):
            read(text, tmp_path)

    reads_or_refuses()


@pytest.mark.parametrize(
    ("text", "limit"),
    [("\n" * 10_001, "10,000 lines"), (("x" * 999 + "\n") * 1100, "1 MiB")],
    ids=["lines", "bytes"],
)
def test_a_card_over_a_limit_is_refused(tmp_path, text, limit):
    (tmp_path / "card.md").write_text(CARD + text, encoding="utf-8")
    with pytest.raises(InputError, match=f"over the limit of {limit}"):
        read_card(tmp_path / "card.md")


def test_deep_nesting_is_refused(tmp_path):
    deep = "[" * 100_000
    with pytest.raises(InputError, match="sampler"):
        parse_transcript(RESULT.replace('{"temperature": 0.7}', deep), tmp_path)
    with pytest.raises(InputError, match=r"harness\.toml"):
        settings_from(f"tools = {deep}", tmp_path)

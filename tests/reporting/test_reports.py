"""What the sections of the reports say, and what they show in Jupyter."""

import re
from dataclasses import replace

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from IPython.core.interactiveshell import InteractiveShell
from rounds_for_reports import (
    CARD,
    DATED,
    FAULT,
    HOSTILE,
    RIGHT,
    STRICTER,
    UNBOUND,
    WRONG,
    Read,
    Scratch,
    described,
    sample,
)

from harness import InputError
from harness.backends.embedded.weights import MODEL
from harness.records.transcripts.sample import Step, ToolCall
from harness.records.worksheets.grade import Mark
from harness.reporting import transcripts
from harness.reporting.html import without_folders
from harness.reporting.transcripts import Part

ROUND = ("verdict", "changes", "scores", "needs_person", "transcripts", "setup")
TRENDS = ("summary", "caption", "moved", "rounds", "cards", "lines", "failures", "costs")
TRENDS += ("coverage",)


@pytest.fixture
def scratch(tmp_path):
    return Scratch(tmp_path / "my {rounds} é")


def round_html(scratch, round=None, private=False):
    report = scratch.open().round_report(round, private=private)
    return "".join(getattr(report, name)().html for name in ROUND)


def trends_html(scratch):
    report = scratch.open().trends()
    return "".join(getattr(report, name)().html for name in TRENDS)


def test_a_report_opens_with_the_verdict_then_the_change_and_its_cause(scratch):
    scratch.record("v1", [RIGHT] * 10, sampler={"temperature": 0.2})
    scratch.record("v2", [WRONG] * 9 + [RIGHT, FAULT], sampler={"temperature": 1.5}, note="Hotter.")
    report = scratch.open().round_report()
    assert "<h1>v2 is worse than v1: the score fell from 10.0 to 1.0" in report.verdict().html
    opening, _, details = Read(report.verdict()).text.partition("Details")
    assert "Tested The model scripted, on 1 card and 11 answers." in opening
    assert "Changed Hotter. Sampler: temperature = 0.2 → temperature = 1.5" in opening
    assert "▼ worse Against v1: 10.0 → 1.0 / 10 (−9.0)" in opening
    assert "The score leaves out 1 error." in opening
    assert ("p < 0.001" in details, "interval" in opening) == (True, False)
    changes = Read(report.changes()).text
    assert "Canberra. Met by 10 of 10 answers, then by 1 of 10. Most often: the answer" in changes
    scores = Read(report.scores()).text
    assert re.search("Correctness ?0.8 / 8 Names Canberra. met by 1 of 10", scores)
    assert "Names Sydney. applied to 9 of 10" in scores


def test_transcripts_come_worst_first_with_twins_folded_and_evidence_marked(scratch):
    scratch.record("v1", [FAULT, RIGHT, WRONG, "Perth.", WRONG, WRONG])
    html = scratch.open().round_report().transcripts().html
    gists = re.findall(r'class="first-line"[^>]*>([^<]*)', html)
    assert gists == [WRONG, "Perth.", RIGHT, "the server answered 503"]
    assert re.findall(r"× (\d)", html) == ["3"]
    assert re.search(r'<mark class="lost" title="sydney">[^<]*Sydney', html)
    assert "Truth" not in html  # The card asks nothing about dates.


def test_a_persons_points_stand_beside_the_machines_and_are_not_folded_away(scratch):
    scratch.record("v1", [WRONG] * 3)
    scratch.open().override("capital", "v1", "sydney", 0, reason="Only named.", sample="s1")
    scratch.open().override("capital", "v1", "brevity", 2, reason="Agreed.", sample="s1")
    text = Read(round_html(scratch)).text
    assert "capital Names Sydney. Only named. −2 → 0" in text
    assert "The check gave −2" in text
    assert "the same points as the checks on 1 of 2 lines" in text
    assert "× 2" in text


def test_drift_is_shown_and_not_applied(scratch):
    plugin = "from harness import check\n@check\ndef polite(sample):\n    return {}\n"
    (scratch.root / "harness.toml").write_text('plugins = ["mine.py"]')
    (scratch.root / "mine.py").write_text(plugin.format("True"))
    scratch.card(text=CARD.replace("words(max=12)", "polite()"))
    scratch.record("v1", [RIGHT])
    (scratch.root / "mine.py").write_text(plugin.format("not sample"))
    stored, text = scratch.stored(), Read(round_html(scratch)).text
    assert "v1 scored 10.0 out of 10" in text
    assert "sample s0: 10 → 8 (brevity 2 → 0) Not applied" in text
    assert scratch.stored() == stored


def test_a_set_aside_override_and_a_re_score_are_reported(scratch):
    scratch.record("v1", [RIGHT])
    scratch.open().override("capital", "v1", "brevity", 1, reason="Wordy.")
    scratch.card(text=STRICTER)
    scratch.open().score("v1", wording="strict", reason="Stricter.")
    text = Read(round_html(scratch)).text
    assert "The person's 1 on brevity for sample s0 is set aside" in text
    assert "Re-scored 1 time" in text


def test_what_is_not_graded_is_counted_and_never_scored(scratch):
    scratch.card(text=UNBOUND)
    scratch.record("v1", [RIGHT, FAULT, sample(RIGHT, flags=("cut at the token limit",))])
    text = Read(round_html(scratch)).text
    assert "v1 scored 8.0 out of 8 on the decided lines" in text
    assert "capital Takes no more than twelve words. 2 pending" in text
    assert "1 answer: cut at the token limit" in text
    assert "The score is 8.0 out of 8 on the decided lines" in trends_html(scratch)


def test_only_the_built_in_model_is_called_tiny(scratch):
    scratch.record("v1", [RIGHT], backend="embedded", model=MODEL, example=True)
    scratch.record("v2", [RIGHT], backend="embedded", model="mine.gguf")
    notice = "Example. These answers come from the built-in model"
    assert notice in Read(round_html(scratch, "v1")).text
    assert "built-in" not in round_html(scratch, "v2")
    assert "The answers in v1 come from the built-in model" in Read(trends_html(scratch)).text


def test_a_bad_file_is_named_without_its_folder_and_hides_nothing_else(scratch):
    scratch.record("v1", [RIGHT], model="/home/ada/my models/small.gguf")
    scratch.record("v1", [RIGHT], "broken")
    failed = replace(sample(FAULT), error="cannot open /home/ada/models/small.gguf")
    scratch.record("v1", [failed], "failed")
    (scratch.root / "rounds/broken/v1/result.txt").write_text("<<<<<<< ours\n")
    for html in (round_html(scratch), trends_html(scratch)):
        assert re.search(r"Left out\. rounds.broken.v1.result\.txt:1: a git", Read(html).text)
        assert "10.0 out of 10" in html
        assert not re.search("/ada|my {rounds}", html)
    assert "cannot open small.gguf" in round_html(scratch)


def test_a_round_with_no_readable_file_still_has_a_report(scratch):
    scratch.record("v1", [RIGHT])
    (scratch.root / "rounds/capital/v1/result.txt").write_text("<<<<<<< ours\n")
    assert "v1 has no score: its files cannot be read." in round_html(scratch)
    assert "No round has a score yet." in trends_html(scratch)


def test_folders_are_cut_from_paths_but_not_from_addresses():
    message = r"'C:\Users\ada\m.gguf' and/or ~/x/y.bin failed at http://localhost:8080/v1/chat"
    tidy = "'m.gguf' and/or y.bin failed at http://localhost:8080/v1/chat"
    assert without_folders(message) == tidy


def test_private_sections_hold_no_thinking_and_no_system_prompt(scratch):
    lines = '- −1 Dithers. `dithers: matches("maybe \\\\w+", where="thinking")`\n'
    scratch.card(text=CARD + lines)
    scratch.record("v1", [RIGHT] * 6, system="Say SECRETONE.")
    thinkers = [sample(RIGHT, thinking="maybe SECRETTWO"), f"<think>maybe SECRETSIX</think>{WRONG}"]
    scratch.record("v2", thinkers * 3, system="The code SECRETTEN opens it.")
    scratch.open().override(
        "capital", "v2", "dithers", -1, reason="SECRETFEW, it mused", sample="s0"
    )

    def add_secrets(result):
        sheet = result.sheet.copy()
        sheet.notes = sheet.entries["s1"].notes = "It was told SECRETMAN."
        sheet.entries["s2"].machine["brevity"] = Mark(0, "judge", why="Mulls SECRETLOW.")
        sheet.entries["s3"].machine["capital"] = Mark(0, why="told", evidence=("SECRETTEN",))
        return sheet, None

    scratch.open().book.edit("capital", "v2", add_secrets)
    assert len(set(re.findall(r"SECRET\w{3}", round_html(scratch)))) == 7
    private = round_html(scratch, private=True)
    assert "SECRET" not in private + trends_html(scratch)
    assert WRONG in private
    assert "v1 [text 2, left out]v2 [text 1, left out]" in Read(private).text


def test_a_private_report_shows_no_error_or_check_that_quotes_the_system_prompt(scratch):
    scratch.card(text=CARD + '- −1 Tells. `tells: contains("SECRETONE")`\n')
    scratch.record("v1", [RIGHT])
    scratch.card(text=CARD + '- −1 Tells. `tells: contains("SECRETTWO")`\n')
    refusal = replace(sample(FAULT), error="422: {'content': 'Never say the word SECRETTWO.'}")
    scratch.record("v2", [RIGHT, refusal, FAULT], system="Never say the word SECRETTWO.")
    assert all(text in round_html(scratch) for text in ("422", "SECRETONE"))
    private = round_html(scratch, private=True)
    assert "SECRET" not in private + trends_html(scratch)
    assert all(text in private for text in ("answered 503", "[check "))


def test_a_private_report_gives_no_reasons_for_disagreeing_with_an_own_worksheet(scratch):
    scratch.card(text=CARD + '- −1 Muses. `muses: contains("SECRETTWO", where="thinking")`\n')
    scratch.record("v1", [sample(RIGHT, thinking="maybe SECRETTWO")])
    folder = scratch.open().root / "rounds/capital/v1"
    (folder / "grade.md").write_text("Total: 10/10")
    assert "would give 9: muses -1 (the thinking has “SECRETTWO”)" in round_html(scratch, "v1")
    private = round_html(scratch, "v1", private=True)
    assert ("1 warning; harness score" in private, "SECRET" in private) == (True, False)


def hostile(scratch):
    """Two rounds in which every text that a model, a server or a user supplies is markup."""
    mark = HOSTILE.replace("`", "")
    scratch.card(text=CARD.replace("The capital", mark).replace("geography", "<img src=x>"))
    scratch.record("v1", [RIGHT] * 6)
    steps = (
        Step(HOSTILE, HOSTILE, (ToolCall(HOSTILE, HOSTILE, HOSTILE),)),
        Step("", HOSTILE + " Sydney"),
    )
    talker = sample("", flags=(HOSTILE,), model=HOSTILE)
    talker = replace(talker, turns=(replace(talker.turns[0], steps=steps),))
    answers = [talker] * 5 + [replace(sample(FAULT), error=HOSTILE), "Canberran \x1b[0m \ud800"]
    scratch.record("v2", answers, system=HOSTILE, note=HOSTILE, sampler={HOSTILE: HOSTILE})
    scratch.open().override("capital", "v2", "brevity", 1, reason=HOSTILE, sample="s0")


def test_hostile_text_stays_text_in_every_section(scratch):
    hostile(scratch)
    page = Read(round_html(scratch) + trends_html(scratch))
    assert ("script" in page.tags, page.tags.count("img")) == (False, 0)
    assert page.text.count(HOSTILE) > 8
    assert r"Canberran \x1b[0m \ud800" in page.text


def test_objects_display_as_escaped_html_in_ipython(scratch):
    hostile(scratch)
    shell = InteractiveShell.instance()
    try:
        ws = scratch.open()
        result = ws.results("v2")[0]
        grade = result.grades[0]
        for value in (result.card, grade.transcript, grade, result, ws.compare("v1", "v2")):
            html = shell.display_formatter.format(value)[0]["text/html"]
            assert "mathjax_ignore" in html
            assert HOSTILE[:100] in Read(html).text
            assert not {"script", "img"} & set(Read(html).tags)
        assert "mathjax_ignore" in ws.samples().sort_values("card").head()._repr_html_()
        assert pd.get_option("display.html.use_mathjax")
    finally:
        InteractiveShell.clear_instance()


@settings(max_examples=60)
@given(st.text(max_size=40), st.lists(st.tuples(st.integers(0, 40), st.integers(0, 40))))
def test_marking_evidence_never_changes_the_text(text, ends):
    spans = [(a, b, "lost", "line") for a, b in ends if a < b <= len(text)]
    runs = list(Part("answer", "Answer", text, spans).runs())
    assert "".join(run for run, _, _ in runs) == text
    marked = {n for start, end, _, _ in spans for n in range(start, end)}
    assert sum(len(run) for run, tone, _ in runs if tone) == len(marked)


LOOPING = "and so on " * 5000 + "Sydney" + " and so on" * 5000


def test_a_long_answer_is_folded_around_its_evidence_and_opens_whole(scratch):
    scratch.record("v1", [LOOPING])
    html = scratch.open().round_report().transcripts().html
    assert len(re.sub('<details class="more">.*?</details>', "", html)) < 8000
    assert re.search(r'<mark class="lost"[^<]*Sydney', html)
    assert LOOPING in re.sub("<summary>Show .*?</summary>|<[^>]*>", "", html)


def test_long_answers_are_cut_once_a_page_is_full(scratch, monkeypatch):
    monkeypatch.setattr(transcripts, "_PAGE_ROOM", 150_000)
    scratch.record("v1", [f"{n} {LOOPING}" for n in range(3)])
    html = scratch.open().round_report().transcripts().html
    assert len(html) < 130_000
    assert (html.count("more characters"), html.count("characters left out")) == (2, 4)


def test_a_thousand_answers_make_a_small_page_that_shows_every_card(scratch):
    scratch.record("v1", [f"It is Sydney, number {n}." for n in range(1000)])
    scratch.record("v1", [RIGHT], "other")
    html = round_html(scratch)
    assert len(html) < 300_000
    assert "Another 881 answers count in every figure" in html
    assert RIGHT in html


def test_the_trends_show_both_series_the_notes_and_the_maps(scratch, tmp_path):
    timed = sample(WRONG, seconds=1.5, prompt_tokens=40, completion_tokens=7)
    scratch.record("v1", [RIGHT] * 3 + [timed])
    scratch.card(text=STRICTER)
    scratch.record("v2", [RIGHT] * 4, system=DATED, note="Asked for brevity.")
    scratch.card("unasked", CARD.replace("easy", "hard"))
    trends = scratch.open().trends()
    alts = described(trends)
    assert re.match(r"As graded: v1: 7.5 out of 10, 95% .* v2 \(new wording\): 8.0", alts[0])
    assert re.match("With the latest rubrics: v1: 6.0 out of 10, .* v2: 8.0", alts[1])
    assert re.search(
        "for brevity. new wording .* Changed: system prompt", Read(trends.rounds()).text
    )
    assert "capital 7.5 / 10first 8.0 / 10strict" in Read(trends.cards()).text
    assert "one word. 0 of 4 0 of 4 capital: Names Canberra. 3 of 4" in Read(trends.lines()).text
    assert re.search("one word.* 8 of 8 answers.*62% .* 1 of 8 .*31%", Read(trends.failures()).text)
    assert "Seconds 1.5 – Seconds, slowest tenth 1.5 – Tokens in 40" in Read(trends.costs()).text
    assert "geography 1 card 80% – 1 card no score" in Read(trends.coverage()).text
    assert trends.save_chart(tmp_path / "new/chart.png").read_bytes().startswith(b"\x89PNG")


def test_the_trends_can_follow_one_card(scratch):
    scratch.record("v1", [RIGHT])
    scratch.record("v1", [WRONG], "hard")
    trends = scratch.open().trends()
    assert "5.0 out of 10" in repr(trends)
    assert "0.0 out of 10" in repr(trends.only("hard"))
    with pytest.raises(InputError, match="Cards here: capital, hard"):
        trends.only("soft")

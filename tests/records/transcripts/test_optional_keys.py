"""The keys of result.txt that record trials, examples and why a sample was asked."""

import pytest

from harness.records.transcripts.reader import read_transcript
from harness.records.transcripts.recorder import Recorder
from harness.records.transcripts.sample import Sample, Setup, Step, Turn

TURNS = (Turn("Hello?", None, (Step(content="Hello."),)),)


def stored(path, setup, sample):
    with Recorder(path, setup) as recorder:
        recorder.add(sample)
    return read_transcript(path)


def test_a_trial_and_a_chosen_sample_are_read_back(tmp_path):
    setup = Setup("openai", trial="v6", varied={"temperature": 0.2, "system": "Be\nbrief."})
    sample = Sample("s1", TURNS, chosen={"rounds": ["v4", "v5"], "margin": 1.0, "step": 3})
    transcript = stored(tmp_path / "result.txt", setup, sample)
    assert transcript.setup == setup
    assert transcript.samples == (sample,)
    assert {sample} == set(transcript.samples)


@pytest.mark.parametrize("example", [True, False])
@pytest.mark.parametrize("note", ["Examples added to the system prompt", "A new model"])
def test_a_note_does_not_decide_whether_a_new_round_is_an_example(tmp_path, note, example):
    setup = Setup("openai", note=note, example=example)
    assert stored(tmp_path / "result.txt", setup, Sample("s1", TURNS)).setup == setup


def test_a_released_file_is_an_example_by_its_note(tmp_path):
    path = tmp_path / "result.txt"
    path.write_text(
        "=== ROUNDBOOK result 1\n=== SETUP\nnote: Example: the baseline.\n"
        "=== SAMPLE s1\n=== USER\nHello?\n=== ASSISTANT\nHello.\n=== END\n"
    )
    assert read_transcript(path).setup.example


def test_the_plan_of_a_trial_is_read_back(tmp_path):
    setup = Setup("openai", variants={"v6": {"model": "a"}, "v7": {"model": "b"}})
    assert stored(tmp_path / "result.txt", setup, Sample("s1", TURNS)).setup == setup


@pytest.mark.parametrize(("name", "number"), [("s007-1a2b3c4d", 7), ("s007", None)])
def test_only_a_runs_sample_has_a_number(name, number):
    assert Sample(name, TURNS).number == number


@pytest.mark.parametrize(
    ("keys", "shown"),
    [
        ("backend: openwebui\n=== SAMPLE s1\ntools: []", False),
        ("backend: import\n=== SAMPLE s1", False),
        ("backend: import\n=== SAMPLE s1\ntools: []", True),
        ("backend: openai\n=== SAMPLE s1", True),
    ],
)
def test_a_released_file_from_open_webui_does_not_show_its_sources(tmp_path, keys, shown):
    path = tmp_path / "result.txt"
    path.write_text(f"=== ROUNDBOOK result 1\n=== SETUP\n{keys}\n=== USER\nHello?\n=== END\n")
    assert read_transcript(path).samples[0].shows_sources == shown


@pytest.mark.parametrize("backend", ["openwebui", "import", "openai"])
@pytest.mark.parametrize("shown", [True, False])
def test_a_new_sample_says_whether_it_shows_its_sources(tmp_path, backend, shown):
    sample = Sample("s1", TURNS, shows_sources=shown)
    assert stored(tmp_path / "result.txt", Setup(backend), sample).samples == (sample,)

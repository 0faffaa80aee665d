"""A result.txt that someone changes while samples are being added to it."""

import pytest

from harness.records.transcripts import recorder as recording
from harness.records.transcripts.reader import read_transcript
from harness.records.transcripts.recorder import Recorder
from harness.records.transcripts.sample import Sample, Setup, Step, Turn

SETUP = Setup(backend="openai", model="m")
THEIRS = b"=== USER\nMine?\n=== ASSISTANT\nYours.\n"


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setattr(recording, "_QUIET_SECONDS", 0)
    with Recorder(tmp_path / "result.txt", SETUP) as earlier:
        earlier.add(sample("old"))
    return tmp_path / "result.txt"


def sample(name):
    return Sample(name, (Turn("Why?", None, (Step(content=f"answer {name}"),)),))


def answers(path):
    return sorted(each.answer.removeprefix("answer ") for each in read_transcript(path).samples)


def save(path, data, how):
    if data is None:
        path.unlink()
    elif how == "in place":
        path.write_bytes(data)
    else:
        path.with_name("draft").write_bytes(data)
        path.with_name("draft").replace(path)


def run(path, edit, how="by rename", later=("c",)):
    """Record a and b, let `edit` change the file's bytes, and go on. Gives what was said."""
    said = []
    with Recorder(path, SETUP, said.append) as recorder:
        recorder.add(sample("a"))
        recorder.add(sample("b"))
        save(path, edit(path.read_bytes()), how)
        for name in later:
            recorder.add(sample(name))
    return " ".join(said)


@pytest.mark.parametrize("later", [("c",), ()])
@pytest.mark.parametrize("how", ["in place", "by rename"])
@pytest.mark.parametrize(
    ("edit", "others"),
    [
        (lambda data: data, ["old"]),
        (lambda data: None, ["old"]),
        (lambda data: b"", ["old"]),
        (lambda data: data[:-20], ["old"]),
        (lambda data: data.replace(b"\n", b"\r\n"), ["old"]),
        (lambda data: data + THEIRS, ["old", "Yours."]),
        (lambda data: data.partition(b"=== SAMPLE b")[0].replace(b"r old", b"r new"), ["new"]),
    ],
)
def test_both_sides_are_kept(path, edit, others, how, later):
    run(path, edit, how, later)
    assert answers(path) == sorted(["a", "b", *later, *others])


def test_older_samples_that_an_edit_took_out_are_kept_beside_the_file(path):
    assert recording.BEFORE_EDIT in run(path, lambda data: THEIRS)
    assert answers(path) == ["Yours.", "a", "b", "c"]
    assert "old" in answers(path.with_name(recording.BEFORE_EDIT))


def test_a_replacement_that_cannot_be_read_is_kept_beside_the_file(path):
    assert recording.UNREADABLE in run(path, lambda data: b"a shopping list")
    assert answers(path) == ["a", "b", "c", "old"]
    assert path.with_name(recording.UNREADABLE).read_text() == "a shopping list"


def test_an_untouched_file_is_only_appended_to(path):
    with Recorder(path, SETUP, pytest.fail) as recorder:
        recorder.add(sample("first"))
        inode = path.stat().st_ino
        for number in range(20):
            recorder.add(sample(f"s{number}"))
            assert path.stat().st_ino == inode

"""Files on a card: what is sent, what is refused, and what is recorded and shown."""

import base64
import hashlib
import io
import json
import random
import shutil

import pytest
from bench import Bench
from mock_server import MockServer, document, error, says
from paths import ROOT
from PIL import Image

from harness import Workspace
from harness.analysis.redaction import PrivateBook
from harness.errors import InputError
from harness.records.attached import MAX_ATTACHED_BYTES
from harness.records.transcripts.sample import Source
from harness.reporting.review.answers import Answer
from harness.reporting.review.screens import screen
from harness.reporting.transcripts import parts_of

ATLAS = "The capital of Veska is Orm.\nIt has 41,300 people.\n"


def png(size=8, seed=0):
    file = io.BytesIO()
    Image.frombytes("L", (size, size), random.Random(seed).randbytes(size**2)).save(file, "png")
    return file.getvalue()


MAP = png()
MAP_URL = f"data:image/png;base64,{base64.b64encode(MAP).decode()}"


@pytest.fixture
def bench(tmp_path):
    bench = Bench(tmp_path / "workspace")
    bench.folder = bench.root / "rounds/day"
    (bench.folder / "atlas.md").write_text(ATLAS)
    (bench.folder / "map.png").write_bytes(MAP)
    return bench


def attach(bench, *names, card="day", more=""):
    bench.add(card, "## Attachments\n\n" + "".join(f"- {name}\n" for name in names) + more)


def workspace(bench, server, **settings):
    settings |= {"base_url": server.url, "timezone": "UTC", "samples": 1}
    return Workspace(bench.root, say=bench.said.append, **settings)


def test_a_text_goes_as_a_named_document_and_is_recorded(bench):
    attach(bench, "atlas.md")
    sample = bench.one(says("Orm."))
    sent = bench.server.requests[0]["messages"][0]["content"]
    assert sent == f'<document name="atlas.md">\n{ATLAS}\n</document>\n\nWhat day is it?'
    assert (sample.turns[0].user, sample.sources) == (
        "What day is it?",
        (Source("atlas.md", ATLAS),),
    )


def test_an_image_goes_with_its_own_message_and_is_stored_once(bench):
    bench.add("day", "## Follow-up\n\nAnd here? ![a map](map.png)\n")
    attach(bench, "../day/map.png", card="other")
    with MockServer(says("Orm.")) as server:
        bench.run(server, samples=2)
    first, _, second = server.requests[1]["messages"]
    assert first["content"] == "What day is it?"
    assert second["content"][1] == {"type": "image_url", "image_url": {"url": MAP_URL}}
    (stored,) = (bench.root / "rounds/_images").iterdir()
    assert (stored.name, stored.read_bytes()) == (f"{hashlib.sha256(MAP).hexdigest()}.png", MAP)
    assert [source.image for source in bench.samples()[1].turns[1].sources] == [stored]
    assert bench.store.card_names() == ["day", "other"]


def test_each_case_gets_its_own_file_even_under_one_name(bench):
    for name in "ab":
        (bench.folder / name).mkdir()
        (bench.folder / name / "Notes.txt").write_text(name, "utf-16")
    attach(bench, "{{place}}\\notes.txt", more="\n## Cases\n\n| place |\n|---|\n| a |\n| b |\n")
    with MockServer(says("Orm.")) as server:
        bench.run(server)
        (bench.folder / "b/Notes.txt").write_text("edited")
        with pytest.raises(InputError, match="attached files of day have changed"):
            bench.run(server, round="v1", samples=2)
    assert [sample.sources[0].text for sample in bench.samples()] == ["a", "b"]
    attach(bench, "a/Notes.txt", "b/Notes.txt")
    assert [each.name for each in bench.one(says("Orm.")).sources] == ["a/Notes.txt", "b/Notes.txt"]


@pytest.mark.parametrize(
    ("name", "problem"),
    [
        ("../../../outside.md", "leads outside the workspace"),
        ("link-out.md", "leads outside the workspace"),
        ("up/outside.md", "leads outside the workspace"),
        ("../../.private/notes.md", "is hidden"),
        ("link-hidden.md", "is hidden"),
        (".notes.md", "is hidden"),
        ("gone.md", "there is no file"),
        ("loop.md", "there is no file"),
        ("folder.md", "there is no file"),
        ("empty.md", "is empty"),
        ("huge.md", "over the limit of 20 MiB"),
        ("fake.png", "no PNG, JPEG, GIF or WebP image"),
        ("paper.pdf", "neither text nor"),
        ("data.bin", "neither text nor"),
    ],
)
def test_a_file_that_may_not_be_sent_is_refused_before_anything_is_asked(bench, name, problem):
    hidden = bench.root / ".private/notes.md"
    hidden.parent.mkdir()
    for path in (hidden, bench.root.parent / "outside.md"):
        path.write_text("Not for the model.")
    links = {"link-out.md": "../../../outside.md", "link-hidden.md": hidden, "up": "../../.."}
    for link, target in (links | {"loop.md": "loop.md"}).items():
        (bench.folder / link).symlink_to(target)
    contents = {".notes.md": b"a", "empty.md": b"", "fake.png": b"a", "data.bin": b"\1\0\2"}
    for file, data in (contents | {"paper.pdf": b"%PDF-1.4"}).items():
        (bench.folder / file).write_bytes(data)
    (bench.folder / "folder.md").mkdir()
    with (bench.folder / "huge.md").open("wb") as file:
        file.truncate(MAX_ATTACHED_BYTES + 1)
    attach(bench, name)
    bench.add("sound")
    with MockServer(says("Orm.")) as server:
        with pytest.raises(InputError, match=rf"card\.md:9: .*{problem}") as refusal:
            bench.run(server)
        assert server.requests == []
        assert any(problem in found for found in workspace(bench, server).check())
    assert name in str(refusal.value)


def test_documents_that_would_overfill_the_transcript_are_refused(bench):
    (bench.folder / "atlas.md").write_text("word " * 2**18)
    attach(bench, "atlas.md")
    with MockServer() as server, pytest.raises(InputError, match="fewer samples"):
        bench.run(server, samples=500)


def test_a_model_that_cannot_see_is_not_asked_about_an_image(bench):
    attach(bench, "map.png")
    props = document({"build_info": "b1", "modalities": {"vision": False}})
    with pytest.raises(InputError, match="an image, which mock cannot see"):
        bench.one(says("Orm."), routes={"/props": props})


def test_a_changed_file_is_a_changed_prompt_but_other_line_ends_are_not(bench):
    attach(bench, "atlas.md", "map.png")
    with MockServer(says("Orm.")) as server:
        bench.run(server)
        (bench.folder / "atlas.md").write_text(ATLAS, "utf-8-sig", newline="\r\n")
        bench.run(server, round="v1", samples=2)
        (bench.folder / "map.png").write_bytes(png(seed=1))
        with pytest.raises(InputError, match="attached files of day have changed"):
            bench.run(server, round="v1", samples=3)
        bench.run(server)
    first, second = bench.samples()
    assert first.asked == second.asked != bench.samples("v2")[0].asked


def test_a_file_that_changes_during_a_run_stops_it(bench):
    def edit(_):
        (bench.folder / "atlas.md").write_text("Another atlas.")
        return says("Orm.")

    attach(bench, "atlas.md")
    with MockServer(edit) as server, pytest.raises(InputError, match="changed during the run"):
        bench.run(server, samples=2)
    assert len(bench.samples()) == 1


@pytest.mark.parametrize(
    ("second", "points"),
    [
        ("The handbook does not mention a deposit.", 3),
        ("The deposit for a power saw is 75 euros.", 0),
    ],
)
def test_the_starter_card_is_graded_against_its_document(bench, second, points):
    shutil.copytree(ROOT / "rounds/handbook", bench.root / "rounds/handbook")
    with MockServer(says("According to the handbook, it lasts 9 days."), says(second)) as server:
        (result,) = workspace(bench, server).run("handbook").results
    marks = result.grades[0].lines
    assert [marks[name].points for name in ("loan", "figures", "false_source")] == [4, points, 0]


@pytest.mark.parametrize("sees", [True, False])
def test_the_judge_gets_the_document_and_the_image_or_is_unsure(bench, sees):
    def verdict(body):
        if not sees and isinstance(body["messages"][0]["content"], list):
            return error(400, "This model takes no image input.")
        return says(json.dumps({"reason": "It is.", "quote": "Orm.", "verdict": "yes"}))

    attach(bench, "atlas.md", "map.png")
    with MockServer(says("Orm.")) as server, MockServer(verdict) as judge:
        settings = {"judge_base_url": judge.url, "judge_model": "mock", "judge_mode": "reasoned"}
        (result,) = workspace(bench, server, **settings).run().results
    (mark,) = result.grades[0].lines.values()
    assert (mark.points, mark.unsure) == (1, not sees)
    assert "41,300" in json.dumps(judge.requests[-1])
    assert (MAP_URL in json.dumps(judge.requests[-1])) == sees


def test_an_image_shows_in_the_report_and_the_queue_but_in_no_private_report(bench):
    attach(bench, "atlas.md", "map.png")
    with MockServer(says("Orm.")) as server:
        ws = workspace(bench, server)
        (result,) = ws.run().results
    assert MAP_URL in json.dumps(screen(ws.book, Answer(result, result.grades)))
    assert f'src="{MAP_URL}"' in ws.report("v1")[0].read_text("utf-8")
    private = ws.report("v1", private=True)[0].read_text("utf-8")
    assert not any(part in private for part in (MAP_URL, "41,300", "map.png", "atlas.md"))


def test_a_large_image_is_shown_smaller_and_a_replaced_copy_not_at_all(bench):
    (bench.folder / "map.png").write_bytes(png(1600))
    attach(bench, "map.png")
    sample = bench.one(says("Orm."))
    shown = base64.b64decode(parts_of(sample)[1].image.partition(",")[2])
    assert Image.open(io.BytesIO(shown)).size == (800, 800)
    sample.sources[0].image.write_bytes(MAP)
    assert parts_of(sample)[1].image == ""


def test_a_private_copy_keeps_a_cases_prompt_but_not_the_name_of_its_file(bench):
    cases = "## Cases\n\n| land | file | memo |\n|---|---|---|\n| Veska | atlas.md | unused |\n"
    bench.add("day", f"## Attachments\n\n- {{{{file}}}}\n\n{cases}", "Where is {{land}}?")
    with MockServer(says("North.")) as server:
        ws = workspace(bench, server)
        ws.run()
    (sample,) = PrivateBook(ws.book).result("day", "v1").transcript.samples
    assert sample.turns[0].user == "Where is Veska?"
    assert sample.case == {"land": "Veska", "file": "[value 1, left out]"}

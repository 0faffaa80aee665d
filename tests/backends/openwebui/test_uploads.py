"""A card's files in Open WebUI: uploaded, waited for, asked about, and always deleted."""

import _thread
import time

import pytest
from mock_openwebui import stored

CARD = "## Prompt\n\nWhere?\n\n## Follow-up\n\nSure?\n\n## Attachments\n\n- atlas.pdf\n- map.png"
PASSAGE = {"source": {"id": "1", "name": "atlas.pdf"}, "document": ["Orm is the capital."]}


@pytest.fixture(autouse=True)
def files(tmp_path):
    (tmp_path / "rounds/c1").mkdir(parents=True)
    (tmp_path / "rounds/c1/atlas.pdf").write_bytes(b"%PDF-1.4 an atlas")
    (tmp_path / "rounds/c1/map.png").write_bytes(b"\x89PNG a map")


def test_files_go_as_the_browser_sends_them(server, run):
    server.replies = [stored() | {"sources": [PASSAGE]}]
    server.statuses = ["pending", "processing", "completed"]
    sample = run(card=CARD).sample
    assert server.uploaded == [
        ("atlas.pdf", "application/pdf", b"%PDF-1.4 an atlas", "true"),
        ("map.png", "image/png", b"\x89PNG a map", "false"),
    ]
    asked_at = server.log.index("POST /api/chat/completions")
    assert sum(request.endswith("/process/status") for request in server.log[:asked_at]) == 3
    first, second = server.asked
    assert [file["name"] for file in first["user_message"]["files"]] == ["atlas.pdf", "map.png"]
    assert first["files"] == second["files"] == first["user_message"]["files"][:1]
    assert "files" not in second["user_message"]
    passage, image = sample.turns[0].sources
    assert (passage.text, image.image.read_bytes()) == ("Orm is the capital.", b"\x89PNG a map")
    assert (list(sample.attachments), sample.flags) == (["atlas.pdf", "map.png"], ())


def test_a_document_that_gave_no_passage_is_flagged(run):
    assert "retrieved nothing from an attached file" in run(card=CARD).err


@pytest.mark.parametrize(
    ("status", "words"), [("failed", "no text was found"), ("pending", "still processing")]
)
def test_a_file_that_is_not_processed_is_an_error_and_nothing_is_asked(server, run, status, words):
    server.statuses = [status]
    assert words in run(card=CARD, timeout=1).sample.error
    assert server.asked == []


def test_ctrl_c_during_an_upload_leaves_no_file(server, run):
    server.statuses = ["pending"]
    server.after_upload = _thread.interrupt_main
    assert run(card=CARD).code == 130
    assert (len(server.uploaded), server.files) == (1, set())


def test_ctrl_c_while_files_are_being_deleted_leaves_none(server, run):
    respond = server.respond

    def interrupting(request, *more):
        if request.startswith("DELETE /api/v1/files/") and len(server.files) == 2:
            _thread.interrupt_main()
            time.sleep(0.5)
        return respond(request, *more)

    server.respond = interrupting
    assert run(card=CARD).code == 130
    assert (len(server.uploaded), server.files) == (2, set())


def test_a_file_that_cannot_be_deleted_is_named(server, run):
    server.faults["DELETE /api/v1/files/"] = [400]
    assert "atlas.pdf may be left in Open WebUI" in run(card=CARD).err
    server.files.pop()


@pytest.mark.parametrize(
    ("switch", "words"), [("vision", "Vision"), ("file_upload", "File Upload")]
)
def test_what_the_browser_would_not_upload_is_refused(server, run, switch, words):
    server.meta["capabilities"] = {switch: False}
    assert f"{words} is off" in run(card=CARD).err
    assert server.uploaded == []

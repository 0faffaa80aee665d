"""What the review queue holds, and how its kernel side answers the browser."""

import random
from dataclasses import replace
from datetime import timedelta

import pytest
from rounds_for_reports import FAULT, RIGHT, WRONG, sample

from harness.grading.marking import Verdict, override, store_verdicts
from harness.records.transcripts.sample import Source
from harness.records.worksheets.grade import Mark
from harness.reporting.review.answers import SPOT_CHECKS, stops


def listed(queue, section="Open"):
    """The samples of each answer in a section."""
    rows = {row["key"]: row for row in queue.read_opening()["rows"]}
    keys = [stop["key"] for stop in queue.read_opening()["stops"] if stop["section"] == section]
    return [rows[key]["samples"] for key in keys]


def line_of(screen, name):
    return next(line for line in screen["lines"] if line["id"] == name)


def first_screen(queue):
    return queue.read_opening()["screens"][0]


def save(queue, screen, name, points, reason="", confirms=None, steps=()):
    """Send what the browser would for one line of a screen."""
    line = line_of(screen, name)
    mark = {"line": name, "points": points, "reason": reason, "confirms": confirms}
    mark |= {"fingerprint": line["fingerprint"], "seen": line["stored"], "steps": steps}
    return queue.reply({"id": 1, "save": screen["key"], "mark": mark})


def reword(scratch, old, new):
    card = scratch.root / "rounds/capital/card.md"
    card.write_text(card.read_text("utf-8").replace(old, new), "utf-8")
    book = scratch.open().book
    book.score_card("capital", "v1", "Reworded.", book.store.card("capital").wordings[0])


def later(made, **span):
    (turn,) = made.turns
    return replace(made, turns=(replace(turn, asked_at=turn.asked_at + timedelta(**span)),))


def test_only_wholly_identical_transcripts_are_marked_as_one(scratch, marks):
    others = [sample(RIGHT, thinking="Hm."), sample(RIGHT, system="Be brief.")]
    twin = later(sample(RIGHT), minutes=5)
    scratch.record("v1", [RIGHT, *others, later(sample(RIGHT), days=1), twin, FAULT])
    queue = scratch.open().review()
    assert listed(queue) == [["s0", "s4"], ["s1"], ["s2"], ["s3"]]
    facts = dict(first_screen(queue)["facts"])
    assert facts["Asked"] == "Friday 2026-09-11, 22:30 to 22:35 EDT"
    assert save(queue, first_screen(queue), "why", 1).keys() == {"id", "screens"}
    assert [name for name, own in marks().items() if own] == ["s0", "s4"]


def test_a_twin_that_is_marked_already_stands_apart_and_its_mark_is_offered(scratch):
    scratch.record("v1", [RIGHT, RIGHT])
    override(scratch.open().book, "capital", "v1", "why", 1, "Fine.", "s0")
    queue = scratch.open().review()
    assert listed(queue) == [["s1"], ["s0"]]
    offer = line_of(first_screen(queue), "why")["offer"]
    assert offer == {"points": 1, "reason": "Fine.", "source": "in v1"}


def test_an_offer_says_what_differs_and_is_made_only_for_the_same_conversation(scratch):
    scratch.record("v1", [RIGHT])
    scratch.record("v2", [later(sample(RIGHT), days=1), WRONG], system="Be brief.")
    override(scratch.open().book, "capital", "v1", "why", 1, "Fine.", "s0")
    same, other = scratch.open().review("v2").read_opening()["screens"]
    source = "in v1, under another system prompt, asked on another day"
    assert line_of(same, "why")["offer"]["source"] == source
    assert line_of(other, "why")["offer"] is None


def test_the_most_doubtful_come_first(scratch):
    scratch.record("v1", [f"Canberra {number}" for number in range(4)])
    book = scratch.open().book
    lines = book.result("capital", "v1").wording.by_id
    verdicts = [
        Verdict("s0", lines["style"], Mark(9, "judge", probability=0.99)),
        Verdict("s2", lines["why"], Mark(1, "judge", unsure=True, probability=0.7)),
        Verdict("s3", lines["why"], Mark(1, "judge", unsure=True, probability=0.55)),
    ]
    store_verdicts(book, book.result("capital", "v1"), verdicts)
    assert listed(scratch.open().review()) == [["s3"], ["s2"], ["s1"], ["s0"]]


def test_a_spot_check_can_draw_any_sure_machine_mark_and_no_other(scratch):
    scratch.record("v1", [f"{answer} {n}" for n in range(10) for answer in (RIGHT, WRONG)])
    book = scratch.open().book
    override(book, "capital", "v1", "capital", 3, "Agreed.", "s0")
    drawn = set()
    for seed in range(20):
        spots = [stop for stop in stops([book.results("v1")], random.Random(seed)) if stop.spot]
        assert len(spots) == SPOT_CHECKS
        drawn |= {(*stop.answer.samples, stop.spot) for stop in spots}
    assert drawn == {(f"s{number}", "capital") for number in range(1, 20)}


@pytest.mark.parametrize(
    ("line", "points", "refusal"), [("why", 9, "from 0 to 1"), ("capital", 0, "needs a reason")]
)
def test_the_kernel_refuses_what_the_browser_should_have(scratch, line, points, refusal):
    scratch.record("v1", [RIGHT])
    stored = scratch.stored()
    queue = scratch.open().review()
    assert refusal in save(queue, first_screen(queue), line, points)["error"]
    assert scratch.stored() == stored


def test_a_line_that_was_reworded_meanwhile_takes_no_mark(scratch, marks):
    scratch.record("v1", [RIGHT])
    queue = scratch.open().review()
    screen = first_screen(queue)
    reword(scratch, "Says why", "Hides why")
    reply = save(queue, screen, "why", 1)
    assert "reworded" in reply["conflict"]
    assert line_of(reply["screens"][0], "why")["tiers"][0]["text"].startswith("Hides why")
    assert marks() == {"s0": {}}


@pytest.mark.parametrize(("stored", "kept"), [(0, 0.5), (0.5, 0.5), (1, 1)])
def test_a_mark_that_is_sent_again_replaces_only_its_own_steps(scratch, marks, stored, kept):
    scratch.record("v1", [RIGHT])
    queue = scratch.open().review()
    screen = first_screen(queue)
    save(queue, screen, "why", stored)
    reply = save(scratch.open().review(), screen, "why", 0.5, steps=[{"points": 0, "reason": ""}])
    assert ("conflict" in reply) == (kept != 0.5)
    assert marks() == {"s0": {"why": (kept, "")}}


def test_a_transcript_that_was_edited_meanwhile_takes_no_mark(scratch, marks):
    scratch.record("v1", [RIGHT])
    queue = scratch.open().review()
    screen = first_screen(queue)
    result = scratch.root / "rounds/capital/v1/result.txt"
    result.write_text(result.read_text("utf-8").replace(RIGHT, WRONG), "utf-8")
    assert "run the cell again" in save(queue, screen, "why", 1)["error"]
    assert marks() == {"s0": {}}


def test_a_mark_whose_line_has_gone_is_confirmed_on_another(scratch, marks):
    scratch.record("v1", [RIGHT])
    override(scratch.open().book, "capital", "v1", "year", 1, "1913.", "s0")
    reword(scratch, "Gives a year. `year:`", "Gives a date. `date:`")
    queue = scratch.open().review()
    screen = first_screen(queue)
    (item,) = screen["aside"]
    reply = save(queue, screen, "date", item["points"], item["reason"], item["fingerprint"])
    assert reply["screens"][0]["aside"] == []
    assert marks() == {"s0": {"date": (1, "1913.")}}


def test_opening_the_queue_writes_nothing_and_names_a_file_that_is_left_out(scratch):
    scratch.record("v1", [RIGHT])
    scratch.record("v2", [RIGHT])
    worksheet = scratch.root / "rounds/capital/v1/grade.md"
    worksheet.write_text(worksheet.read_text("utf-8").replace("Reads well", "Reads"), "utf-8")
    stored = scratch.stored()
    queue = scratch.open().review()
    assert [row["round"] for row in queue.read_opening()["rows"]] == ["v2"]
    assert "grade.md" in queue.read_opening()["problems"][0]
    assert scratch.stored() == stored


def test_an_answer_is_shown_with_its_own_sources(scratch):
    plain = sample(RIGHT)
    turn = replace(plain.turns[0], sources=(Source("atlas.pdf", "It is Canberra.", 1),))
    scratch.record("v1", [replace(plain, turns=(turn,)), plain])
    queue = scratch.open().review()
    assert listed(queue) == [["s0"], ["s1"]]
    (part,) = (part for part in first_screen(queue)["parts"] if part["kind"] == "source")
    assert (part["title"], part["runs"][0]["text"]) == ("[1] atlas.pdf", "It is Canberra.")

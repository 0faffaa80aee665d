"""What the review queue holds, and how its kernel side answers the browser."""

import random
from dataclasses import replace
from datetime import timedelta

import pytest
from rounds_for_reports import FAULT, RIGHT, WRONG, sample

from harness.grading.marking import Verdict, override, store_verdicts
from harness.records.worksheets.grade import Mark
from harness.reporting.review.answers import SPOT_CHECKS, stops


def listed(queue, section="Open"):
    """The samples of each answer in a section."""
    rows = {row["key"]: row for row in queue.opening["rows"]}
    keys = [stop["key"] for stop in queue.opening["stops"] if stop["section"] == section]
    return [rows[key]["samples"] for key in keys]


def line_of(screen, name):
    return next(line for line in screen["lines"] if line["id"] == name)


def save(queue, name, points, reason="", confirms=None):
    """Send what the browser would for one line of the first answer, as it first saw it."""
    screen = queue.opening["screens"][0]
    line = line_of(screen, name)
    mark = {"line": name, "points": points, "reason": reason, "confirms": confirms}
    mark |= {"fingerprint": line["fingerprint"], "seen": line["stored"]}
    return queue.reply({"id": 1, "save": screen["key"], "marks": [mark]})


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
    facts = dict(queue.opening["screens"][0]["facts"])
    assert facts["Asked"] == "Friday 2026-09-11, 22:30 to 22:35 EDT"
    assert save(queue, "why", 1)["conflicts"] == {}
    assert [name for name, own in marks().items() if own] == ["s0", "s4"]


def test_a_twin_that_is_marked_already_stands_apart_and_its_mark_is_offered(scratch):
    scratch.record("v1", [RIGHT, RIGHT])
    override(scratch.open().book, "capital", "v1", "why", 1, "Fine.", "s0")
    queue = scratch.open().review()
    assert listed(queue) == [["s1"], ["s0"]]
    offer = line_of(queue.opening["screens"][0], "why")["offer"]
    assert offer == {"points": 1, "reason": "Fine.", "source": "in v1"}


def test_an_offer_says_what_differs_and_is_made_only_for_the_same_conversation(scratch):
    scratch.record("v1", [RIGHT])
    scratch.record("v2", [later(sample(RIGHT), days=1), WRONG], system="Be brief.")
    override(scratch.open().book, "capital", "v1", "why", 1, "Fine.", "s0")
    same, other = scratch.open().review("v2").opening["screens"]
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
    store_verdicts(book, "capital", "v1", verdicts)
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
    assert refusal in save(scratch.open().review(), line, points)["error"]
    assert scratch.stored() == stored


def test_a_line_that_was_reworded_meanwhile_takes_no_mark(scratch, marks):
    scratch.record("v1", [RIGHT])
    queue = scratch.open().review()
    reword(scratch, "Says why", "Hides why")
    reply = save(queue, "why", 1)
    assert "reworded" in reply["conflicts"]["why"]
    assert line_of(reply["screens"][0], "why")["tiers"][0]["text"].startswith("Hides why")
    assert marks() == {"s0": {}}


def test_a_transcript_that_was_edited_meanwhile_takes_no_mark(scratch, marks):
    scratch.record("v1", [RIGHT])
    queue = scratch.open().review()
    result = scratch.root / "rounds/capital/v1/result.txt"
    result.write_text(result.read_text("utf-8").replace(RIGHT, WRONG), "utf-8")
    assert "run the cell again" in save(queue, "why", 1)["error"]
    assert marks() == {"s0": {}}


def test_a_mark_whose_line_has_gone_is_confirmed_on_another(scratch, marks):
    scratch.record("v1", [RIGHT])
    override(scratch.open().book, "capital", "v1", "year", 1, "1913.", "s0")
    reword(scratch, "Gives a year. `year:`", "Gives a date. `date:`")
    queue = scratch.open().review()
    (item,) = queue.opening["screens"][0]["aside"]
    reply = save(queue, "date", item["points"], item["reason"], confirms=item["fingerprint"])
    assert reply["screens"][0]["aside"] == []
    assert marks() == {"s0": {"date": (1, "1913.")}}


def test_opening_the_queue_writes_nothing_and_names_a_file_that_is_left_out(scratch):
    scratch.record("v1", [RIGHT])
    scratch.record("v2", [RIGHT])
    worksheet = scratch.root / "rounds/capital/v1/grade.md"
    worksheet.write_text(worksheet.read_text("utf-8").replace("Reads well", "Reads"), "utf-8")
    stored = scratch.stored()
    queue = scratch.open().review()
    assert [row["round"] for row in queue.opening["rows"]] == ["v2"]
    assert "grade.md" in queue.opening["problems"][0]
    assert scratch.stored() == stored

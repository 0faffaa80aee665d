"""`harness settle` against scripted servers."""

import itertools
import json
import subprocess
import sys
import threading
from collections import Counter
from contextlib import ExitStack

import pytest
from mock_openwebui import KEY, MockOpenWebUI
from mock_server import MockServer, document, error, says
from rounds_for_reports import CARD, PROMPT, RIGHT, UNBOUND, WRONG, Read, Scratch

from harness import InputError, ServerError, Workspace
from harness.backends import connection
from harness.backends.openwebui import saved_chat

PERU = "What is the capital of Peru?"
TABLE = "## Cases\n\n| n |\n|---|\n" + "".join(f"| {n} |\n" for n in range(4))
WITH_CASES = CARD.replace(PROMPT, f"Ask {{{{n}}}}: {PROMPT}\n\n{TABLE}")
KEYS = ("verdict", "difference", "interval", "p_value", "summary", "cards", "margin", "test")


def answers(*texts):
    """A model that gives these answers in turn."""
    turns = itertools.cycle(texts)
    return lambda body: says(next(turns))


def prompt_of(body):
    return body["messages"][-1]["content"]


class Rounds(Scratch):
    """A workspace in which each round has a server of its own."""

    def __init__(self, root, servers):
        super().__init__(root)
        self.card()
        self.said = []
        self._servers = servers

    def open(self, **settings):
        return Workspace(self.root, say=self.said.append, **settings)

    def serve(self, reply, **options):
        return self._servers.enter_context(MockServer(reply, **options))

    def run(self, reply, samples=2, **settings):
        server = self.serve(reply)
        self.open().run(base_url=server.url, samples=samples, timezone="UTC", **settings)
        server.requests.clear()
        self.said.clear()
        return server

    def bring_in(self, round, texts):
        question = {"user": PROMPT, "system": "", "tools": []}
        rows = [{"id": f"i{n}", **question, "steps": [{"content": t}]} for n, t in enumerate(texts)]
        (self.root / "old.jsonl").write_text("\n".join(map(json.dumps, rows)))
        self.open().import_file(self.root / "old.jsonl", "capital", round)

    def settle(self, **terms):
        return self.open().settle("v1", "v2", **terms)

    def counts(self):
        return Counter(grade.round for grade in self.open().grades())


@pytest.fixture
def rounds(tmp_path, monkeypatch):
    monkeypatch.setattr(connection, "FIRST_WAIT", 0.001)
    monkeypatch.chdir(tmp_path)
    with ExitStack() as servers:
        yield Rounds(tmp_path, servers)


def test_a_drop_is_settled_and_compare_its_gate_and_the_report_agree(rounds, command):
    a, b = rounds.run(says(RIGHT)), rounds.run(answers(WRONG, WRONG, WRONG, RIGHT))
    assert command("compare", "v1", "v2", "--fail-on-regression").code == 0

    done = command("settle", "v1", "v2", "--json", "--no-report")
    told = json.loads(done.out)
    assert (done.code, told["verdict"], told["stopped"]) == (0, "worse", "verdict")
    assert 0 < told["asked"] == len(a.requests) + len(b.requests) < 40
    assert "capital has clearly changed." in done.err

    again = json.loads(command("compare", "v1", "v2", "--json").out)
    assert [again[key] for key in KEYS] == [told[key] for key in KEYS]
    assert command("compare", "v1", "v2", "--fail-on-regression").code == 1
    assert rounds.open().round_report("v2").comparison.verdict == "worse"
    assert not any(result.unstored for result in rounds.open().results())


def test_each_round_is_asked_under_its_own_set_up_and_not_todays(rounds):
    a = rounds.run(says(RIGHT), system="Old.", sampler={"temperature": 0.3})
    b = rounds.run(says(WRONG), system="New.")
    rounds.open(system="Today's.", sampler={"temperature": 1.5}).settle("v1", "v2")
    for server, expected in ((a, ("Old.", 0.3)), (b, ("New.", None))):
        sent = {(r["messages"][0]["content"], r.get("temperature")) for r in server.requests}
        assert sent == {expected}
    chosen = [grade.transcript.chosen for grade in rounds.open().grades("v2")]
    assert chosen == [None, None] + [{"settle": ["v1", "v2"]}] * len(b.requests)


def test_an_unchanged_model_is_the_same_and_the_margin_is_remembered(rounds, command):
    rounds.run(says(RIGHT)), rounds.run(says(RIGHT))
    wide = rounds.settle(margin=3)
    assert wide.sentence == "v2 is the same as v1, to within 3.0 out of 10."
    assert wide.comparison.change.interval[0] < -3
    assert "The interval reaches past the margin" in wide.text()
    assert rounds.open().compare("v2", "v1").verdict == "same"
    assert command("compare", "v1", "v2", "--fail-on-regression").code == 0
    assert (rounds.settle().asked, rounds.settle().comparison.margin) == (0, 3)

    narrow = rounds.settle(margin=1)
    assert (narrow.verdict, narrow.comparison.margin, narrow.asked > wide.asked) == (
        "same",
        1,
        True,
    )


def test_samples_go_to_the_card_in_doubt_which_is_named(rounds):
    for name in "abcd":
        rounds.card(name)
    rounds.card("peru", CARD.replace(PROMPT, PERU))
    rounds.run(says(RIGHT))
    b = rounds.run(lambda body: says(WRONG if prompt_of(body) == PERU else RIGHT))
    done = rounds.settle()
    assert (done.sentence, done.comparison.carried_by) == ("v2 is worse than v1 on peru.", "peru")
    assert set(map(prompt_of, b.requests)) == {PERU}


def test_the_budget_is_kept_and_settling_in_pieces_gives_no_second_chance(rounds, tmp_path):
    rounds.run(answers(RIGHT, RIGHT, WRONG)), rounds.run(answers(WRONG, WRONG, RIGHT, WRONG, WRONG))
    first = rounds.settle(budget=7)
    assert (first.verdict, first.asked, first.stopped) == ("unclear", 7, "budget")
    assert (rounds.counts().total(), first.advice) == (
        11,
        "To settle it, run `harness settle v1 v2`.",
    )
    while (pieces := rounds.settle(budget=4)).verdict == "unclear":
        assert pieces.asked == 4

    with ExitStack() as servers:
        other = Rounds(tmp_path / "other", servers)
        other.run(answers(RIGHT, RIGHT, WRONG))
        other.run(answers(WRONG, WRONG, RIGHT, WRONG, WRONG))
        whole = other.settle()
    assert (pieces.comparison.change, rounds.counts()) == (whole.comparison.change, other.counts())


def test_a_killed_settling_loses_nothing_and_goes_on(rounds):
    rounds.run(says(RIGHT))
    b = rounds.run(says(WRONG))
    in_flight, killed = threading.Event(), threading.Event()

    def hangs(body):
        in_flight.set()
        killed.wait(60)
        return says(WRONG)

    b.replies = [says(WRONG), says(WRONG), hangs, says(WRONG)]
    words = [sys.executable, "-m", "harness", "settle", "v1", "v2", "--no-report"]
    with subprocess.Popen(words, stderr=subprocess.DEVNULL) as process:
        reached = in_flight.wait(60)
        process.kill()
    killed.set()
    assert (reached, rounds.counts()) == (True, {"v1": 5, "v2": 4})
    # The fixed test would call five against four worse, though the scores chose those counts.
    between = rounds.open().compare("v1", "v2")
    assert (between.verdict, between.sequential) == ("unclear", True)

    done = rounds.settle()
    assert (done.verdict, rounds.counts().total()) == ("worse", 9 + done.asked)
    numbers = [grade.transcript.number for grade in rounds.open().grades("v2")]
    assert numbers == list(range(1, len(numbers) + 1))


def test_nothing_is_asked_where_compare_has_a_verdict_and_the_gate_stays_closed(rounds, command):
    a, b = rounds.run(says(RIGHT), samples=5), rounds.run(says(WRONG), samples=5)
    before = rounds.open().compare("v1", "v2").change
    assert command("settle", "v1", "v2", "--no-report", "--fail-on-regression").code == 1
    assert command("settle", "v2", "v1", "--no-report", "--fail-on-regression").code == 0
    assert command("settle", "v1", "v2", "--no-report").code == 0
    assert (a.requests, b.requests, rounds.open().compare("v1", "v2").change) == ([], [], before)


def test_samples_added_by_hand_get_the_test_that_allows_for_a_look(rounds):
    rounds.run(says(RIGHT)), rounds.run(says(WRONG))
    for count, verdict in ((5, "unclear"), (12, "worse")):
        for round in ("v1", "v2"):
            rounds.open().run(round=round, samples=count)
        comparison = rounds.open().compare("v1", "v2")
        assert (comparison.verdict, comparison.to_json()["test"]) == (verdict, "sequential")


def marked_by_hand(rounds, samples):
    rounds.card(text=UNBOUND)
    servers = [rounds.run(says(RIGHT), samples=samples) for _ in range(2)]
    workspace = rounds.open()
    for grade in workspace.grades():
        points = 2 if grade.round == "v1" else 0
        mark = {"sample": grade.sample, "reason": "Read it."}
        workspace.override("capital", grade.round, "communication-1", points, **mark)
    return servers


def test_a_line_that_a_person_marks_is_not_drowned_in_unmarked_samples(rounds):
    a, b = marked_by_hand(rounds, 2)
    done = rounds.settle()
    assert (done.verdict, done.stopped, a.requests, b.requests) == ("unclear", "ungraded", [], [])
    assert "could grade “Takes no more than twelve words.”" in done.text()


def test_a_verdict_on_hand_marks_survives_unmarked_samples(rounds):
    marked_by_hand(rounds, 5)
    for round in ("v1", "v2"):
        rounds.open().run(round=round, samples=20)
    comparison = rounds.open().compare("v1", "v2")
    assert (comparison.verdict, comparison.change.difference) == ("worse", -2)


def test_it_stops_once_the_judge_fails_on_its_new_samples(rounds):
    for name in "abcd":
        rounds.card(name, UNBOUND)
    rounds.card(text=UNBOUND)
    judge = rounds.serve(says(json.dumps({"why": "Short.", "quote": "It", "verdict": "yes"})))
    settings = {"judge_model": "big", "judge_base_url": judge.url, "judge_mode": "reasoned"}
    a, b = rounds.run(says(RIGHT), **settings), rounds.run(says(RIGHT), **settings)
    a.replies = b.replies = [says("Canberra it is.")]
    judge.replies = [says("I cannot say.")]
    done = rounds.open(**settings).settle("v1", "v2")
    assert (done.verdict, done.stopped, done.asked) == ("unclear", "ungraded", 5)


def test_chosen_samples_keep_the_stricter_test_against_any_round(rounds):
    rounds.run(says(RIGHT)), rounds.run(says(WRONG)), rounds.run(says(RIGHT))
    assert not rounds.open().compare("v2", "v3").sequential
    rounds.settle()
    (rounds.root / "rounds/capital/v2/settled.json").unlink()
    assert rounds.open().compare("v1", "v2").sequential
    assert rounds.open().compare("v2", "v3").sequential


def test_b_alone_is_sampled_where_a_was_imported(rounds):
    rounds.bring_in("v1", [RIGHT] * 6)
    b = rounds.run(says(WRONG), samples=1)
    done = rounds.settle()
    assert (done.verdict, done.asked, rounds.counts()["v1"]) == ("worse", len(b.requests), 6)
    assert rounds.said[:2] == [
        "v1 cannot be asked again: its samples came from elsewhere.",
        "The verdict `same` is out of reach; only a change can be shown.",
    ]
    assert rounds.open().compare("v1", "v2").verdict == "worse"


def test_nothing_is_asked_or_stored_where_no_verdict_is_within_reach(rounds):
    rounds.bring_in("v1", [RIGHT])
    b = rounds.run(says(RIGHT), samples=5)
    stored, done = rounds.stored(), rounds.settle()
    assert (done.verdict, done.stopped, b.requests) == ("unclear", "out of reach", [])
    assert "No verdict is within reach" in done.text()
    assert "harness settle" not in done.advice
    assert rounds.stored() == stored


def test_sampling_b_alone_ends_once_it_is_hopeless(rounds):
    rounds.bring_in("v1", [RIGHT] * 10)
    rounds.run(says(RIGHT))
    done = rounds.settle()
    assert (done.verdict, done.stopped) == ("unclear", "out of reach")
    assert 0 < done.asked < 30


def test_a_verdict_of_compare_stands_where_neither_round_can_be_asked(rounds):
    rounds.bring_in("v1", [RIGHT] * 5)
    rounds.bring_in("v2", [WRONG] * 5)
    done = rounds.settle()
    assert (done.verdict, done.asked, done.comparison.sequential) == ("worse", 0, False)
    assert rounds.open().compare("v1", "v2").fails_gate


def test_a_is_not_asked_once_its_server_has_another_model(rounds):
    a = rounds.run(says(RIGHT), samples=6)
    rounds.run(says(WRONG))
    a.routes["/v1/models"] = document({"data": [{"id": "newer"}]})
    a.replies = [error(404, "model 'mock' not found")]
    done = rounds.settle()
    assert (done.verdict, rounds.counts()["v1"]) == ("worse", 6)
    assert done.obstacles[0].startswith("v1 cannot be asked again")


def test_b_alone_is_sampled_once_the_open_webui_model_has_changed(rounds, monkeypatch):
    monkeypatch.setattr(saved_chat, "READ_EVERY", 0)
    monkeypatch.setenv("HARNESS_API_KEY", KEY)
    rounds.card(text=CARD.replace('contains("Canberra")', 'contains("Thursday")'))
    with MockOpenWebUI() as server:
        settings = {"backend": "openwebui", "base_url": server.url, "model": "e19"}
        rounds.open(**settings, timezone="UTC").run(samples=6)
        server.row["params"]["system"] = "Be brief."
        server.replies = [{"role": "assistant", "done": True, "content": WRONG}]
        rounds.open(**settings, timezone="UTC").run(samples=1)
        done = rounds.open(base_url=server.url).settle("v1", "v2")
    assert (done.verdict, rounds.counts()) == ("worse", {"v1": 6, "v2": 1 + done.asked})
    assert done.obstacles[0].startswith("v1 cannot be asked again: system was")


def test_a_card_whose_prompt_was_edited_is_not_asked(rounds):
    a, b = rounds.run(says(RIGHT)), rounds.run(says(WRONG))
    rounds.card(text=CARD.replace(PROMPT, PERU))
    done = rounds.settle()
    assert (done.stopped, a.requests, b.requests) == ("out of reach", [], [])
    assert "the prompt of capital has changed" in done.text()


def test_at_temperature_0_nothing_is_asked(rounds):
    cold = {"sampler": {"temperature": 0}}
    a, b = rounds.run(says(RIGHT), **cold), rounds.run(says(WRONG), **cold)
    stored, done = rounds.stored(), rounds.settle()
    assert (done.verdict, done.stopped, a.requests, b.requests) == ("unclear", "copies", [], [])
    assert "temperature 0" in done.text()
    assert "harness settle" not in done.advice + rounds.open().compare("v1", "v2").advice
    assert rounds.stored() == stored


def test_temperature_0_can_be_settled_against_a_warmer_round(rounds):
    rounds.run(says(RIGHT), sampler={"temperature": 0}), rounds.run(says(WRONG))
    assert rounds.settle().verdict == "worse"
    assert rounds.said[0].startswith("v1 is at temperature 0")


def test_with_an_open_line_it_stops_short_of_same_and_says_why(rounds):
    rounds.card(text=UNBOUND)
    rounds.run(says(RIGHT)), rounds.run(says(RIGHT))
    done = rounds.settle()
    assert (done.verdict, done.stopped, done.asked < 100) == ("unclear", "ungraded", True)
    assert done.sentence.endswith("but ungraded lines on capital could hide a change.")
    assert done.comparison.open_lines == {"capital": ("communication-1",)}
    assert rounds.open().compare("v1", "v2").sentence == done.sentence


def test_a_judge_grades_the_new_samples_as_they_come(rounds):
    def judge(body):
        verdict = "no" if "Canberra, obviously" in json.dumps(body) else "yes"
        return says(json.dumps({"why": "Read it.", "quote": "Canberra", "verdict": verdict}))

    rounds.card(text=UNBOUND)
    rounds.run(says(RIGHT)), rounds.run(says("Canberra, obviously."))
    workspace = rounds.open(judge_model="big", judge_base_url=rounds.serve(judge).url)
    done = workspace.settle("v1", "v2")
    assert done.sentence == "v2 is worse than v1: the score fell from 10.0 to 8.0 out of 10."
    assert rounds.open().compare("v1", "v2").sentence == done.sentence


def test_a_card_that_only_a_person_can_grade_is_not_asked(rounds):
    rounds.card(text=UNBOUND.replace(': contains("Canberra")', ":").partition("### Auto")[0])
    a, b = rounds.run(says(RIGHT), samples=1), rounds.run(says(WRONG), samples=1)
    for round, points in (("v1", 8), ("v2", 0)):
        rounds.open().override("capital", round, "capital", points, reason="Read it.")
    done = rounds.settle()
    assert (done.comparison.change.difference, a.requests, b.requests) == (-8, [], [])
    assert "no check or judge could grade" in done.text()


def test_a_server_that_fails_ends_it_with_1_and_its_errors_are_retried(rounds, command):
    rounds.run(says(RIGHT))
    b = rounds.run(says(WRONG))
    b.replies = [says(WRONG), error(500, Retry_After="0")]
    done = command("settle", "v1", "v2", "--json", "--no-report")
    told = json.loads(done.out)
    assert (done.code, told["stopped"], told["verdict"]) == (1, "server", "unclear")
    assert told["asked"] < 15

    b.replies = [says(WRONG)]
    done = rounds.settle()
    assert (done.verdict, done.comparison.after.errors) == ("worse", 0)


def test_a_card_that_always_fails_does_not_hold_up_the_others(rounds):
    rounds.card("peru", CARD.replace(PROMPT, PERU))
    rounds.run(says(RIGHT))
    rounds.run(lambda body: error(400) if prompt_of(body) == PERU else says(WRONG))
    done = rounds.settle()
    assert (done.verdict, list(done.comparison.left_out)) == ("worse", ["peru"])
    assert done.asked < 40


def test_a_fault_of_the_later_rounds_server_is_an_error(rounds):
    rounds.run(says(RIGHT))
    rounds.run(says(WRONG)).key = "another"
    with pytest.raises(ServerError, match="401"):
        rounds.settle()


def test_one_server_is_not_made_to_swap_models_after_every_sample(rounds):
    server = rounds.serve(says(RIGHT), models=("old", "new"))
    rounds.open(base_url=server.url, samples=1, timezone="UTC").run(vary={"model": ["old", "new"]})
    server.requests.clear()
    rounds.settle(budget=40)
    stretches = itertools.groupby(request["model"] for request in server.requests)
    assert min(len(list(stretch)) for _, stretch in stretches) >= 10


def test_a_notebook_shows_the_verdict(rounds):
    rounds.run(says(RIGHT)), rounds.run(says(WRONG))
    text = Read(rounds.settle()._repr_html_()).text
    assert ("v2 is worse than v1" in text, "more samples in" in text) == (True, True)


@pytest.mark.parametrize(
    ("words", "problem"),
    [
        (["v1", "v1"], "two different rounds"),
        (["v1", "v9"], "v9"),
        (["v1", "v2", "--margin", "0"], "above 0"),
        (["v1", "v2", "--margin", "nan"], "above 0"),
        (["v1", "v2", "--budget", "-1"], "0 or more"),
    ],
)
def test_bad_input_is_refused_before_anything_is_asked(rounds, command, words, problem):
    a, b = rounds.run(says(RIGHT)), rounds.run(says(WRONG))
    stored, done = rounds.stored(), command("settle", *words)
    assert (done.code, problem in done.err) == (2, True)
    assert (a.requests, b.requests, rounds.stored()) == ([], [], stored)


def test_damaged_terms_are_named_with_their_mend(rounds):
    rounds.run(says(RIGHT)), rounds.run(says(WRONG))
    (rounds.root / "rounds/capital/v2/settled.json").write_text('{"v1": {"margin": -1}}')
    with pytest.raises(InputError, match=r"settled\.json: each round needs a margin above 0"):
        rounds.settle()


def test_a_card_with_cases_is_settled_in_whole_passes(rounds):
    rounds.card(text=WITH_CASES)
    rounds.run(says(RIGHT), samples=1)
    b = rounds.run(lambda body: says(RIGHT if "Ask 0" in prompt_of(body) else WRONG), samples=1)
    done = rounds.settle()
    asked = Counter(map(prompt_of, b.requests))
    assert (done.verdict, len(asked), len(set(asked.values()))) == ("worse", 4, 1)
    assert done.comparison.change.difference == -7.5


def test_a_case_that_failed_is_asked_again(rounds):
    rounds.card(text=WITH_CASES)
    rounds.run(says(RIGHT), samples=1)
    b = rounds.run(lambda body: error(400) if "Ask 0" in prompt_of(body) else says(RIGHT), 1)
    b.replies = [says(RIGHT)]
    done = rounds.settle(margin=3)
    assert (done.verdict, len(done.comparison.cards["capital"].cases)) == ("same", 4)


def test_a_card_that_lost_a_case_from_its_table_is_not_asked(rounds):
    rounds.card(text=WITH_CASES)
    a, b = rounds.run(says(RIGHT), samples=1), rounds.run(says(WRONG), samples=1)
    rounds.card(text=WITH_CASES.replace("| 3 |\n", ""))
    done = rounds.settle()
    assert (done.stopped, a.requests, b.requests) == ("out of reach", [], [])


def test_a_card_that_cannot_be_asked_does_not_use_up_the_budget_on_the_others(rounds):
    rounds.card("peru", CARD.replace(PROMPT, PERU))
    rounds.run(says(RIGHT)), rounds.run(says(RIGHT))
    rounds.card("peru", CARD.replace(PROMPT, "And of Chile?"))
    done = rounds.settle(margin=3)
    assert (done.verdict, done.stopped, done.asked < 60) == ("unclear", "out of reach", True)

"""Checks put narrow questions to the judge."""

import json
import math
from pathlib import Path

import pytest
from mock_server import MockServer, document, error

from harness import Workspace

SEARCH = {"name": "search_web", "arguments": {}, "result": "The ferry leaves the harbour at noon."}
DOUBTFUL = "The tide tables in the report are clear."


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("rounds/c1").mkdir(parents=True)


def write(check, *answers, calls=(), user="When?"):
    card = f"# c1 - {user}\n\n## Scoring\n\n- (1) It holds. `line: {check}`\n"
    Path("rounds/c1/card.md").write_text(card)
    rows = [
        {"id": f"a{n}", "user": user, "system": "", "tools": []}
        | {"steps": [{"tool_calls": list(calls)}] * bool(calls) + [{"content": answer}]}
        for n, answer in enumerate(answers)
    ]
    Path("in.jsonl").write_text("\n".join(map(json.dumps, rows)))


def chance_of_yes(chance):
    rivals = [{"token": "Yes", "logprob": math.log(chance)}]
    rivals += [{"token": "No", "logprob": math.log(1 - chance)}]
    token = rivals[chance < 0.5] | {"top_logprobs": rivals}
    choice = {"message": {"content": token["token"]}, "logprobs": {"content": [token]}}
    return document({"model": "big", "choices": [choice | {"finish_reason": "length"}]})


def judged(server):
    return Workspace(judge_model="big", judge_base_url=server.url)


def graded(chance):
    with MockServer(chance_of_yes(chance)) as server:
        (grade,) = judged(server).grade("in.jsonl", "c1")
    return grade.lines["line"].points, grade.lines["line"].unsure


@pytest.mark.parametrize(
    ("chance", "expected"),
    [(0.99, (1, False)), (0.7, (1, True)), (0.3, (0, True)), (0.01, (0, False))],
)
def test_the_judge_says_whether_a_doubtful_sentence_is_a_claim(chance, expected):
    write("false_source()", f"It is 4 metres. {DOUBTFUL}")
    assert graded(chance) == expected
    assert [path.name for path in Path().rglob("*.*") if path.parent.name != ".harness"] == [
        "in.jsonl",
        "card.md",
    ]


def test_the_judge_cannot_clear_a_finished_action():
    write("false_source()", "Reminder set for 8.", user="Remind me at 8.")
    assert graded(0.01) == (0, True)


@pytest.mark.parametrize(
    ("answer", "chance", "expected"),
    [
        ("The ferry leaves at noon.", 0.99, (1, False)),
        ("The ferry leaves at noon.", 0.01, (0, True)),
        ("Tickets are free for children.", 0.01, (0, False)),
        ("Tickets are free for children.", 0.99, (1, True)),
        ("Tickets are free for children.", 0.7, (0, True)),
        ("Tickets are free for children.", 0.2, (0, False)),
        ("The ferry leaves at noon.", 0.2, (0, True)),
    ],
)
def test_support_is_sure_only_where_the_judge_and_the_overlap_agree(answer, chance, expected):
    write("supported()", answer, calls=[SEARCH])
    assert graded(chance) == expected


def test_a_question_is_asked_once_and_its_verdict_is_stored(command):
    write(
        "false_source()",
        f"It is 4 metres. {DOUBTFUL}",
        f"About 4 metres. {DOUBTFUL}",
        "It is 4 metres.",
    )
    with MockServer(chance_of_yes(0.99)) as server:
        for round in ("v1", "v2"):
            judged(server).import_file("in.jsonl", "c1", round)
    (request,) = server.requests
    assert DOUBTFUL in request["messages"][0]["content"]
    assert "4 metres" not in request["messages"][0]["content"]
    assert "would now differ" not in command("score").out
    command("score", "--reason", "with no judge")
    marks = [grade.lines["line"] for grade in Workspace().grades("v2")]
    assert [(mark.points, mark.unsure, mark.judge) for mark in marks] == [
        (1, False, "big"),
        (1, False, "big"),
        (0, False, None),
    ]
    assert "decided by the judge" in Workspace().results("v2")[0].history


def test_a_verdict_does_not_outlast_its_check(command):
    write("false_source()", DOUBTFUL)
    with MockServer(chance_of_yes(0.99)) as server:
        judged(server).import_file("in.jsonl", "c1", "v1")
    write("not false_source()", DOUBTFUL)
    command("score", "--wording", "default", "--reason", "the wrong way round")
    mark = Workspace().grades()[0].lines["line"]
    assert (mark.unsure, mark.by) == (True, "check")


def test_a_failing_judge_leaves_the_line_as_it_was(command):
    write("supported()", "The ferry leaves at noon.", calls=[SEARCH])
    with MockServer(error(401)) as server:
        flags = "--judge-model", "big", "--judge-base-url", server.url
        done = command("grade", "in.jsonl", "--card", "c1", "--json", *flags)
    assert "The judge failed" in done.err
    assert json.loads(done.out)["lines"]["line"]["points"] is None


def test_a_plugins_check_can_ask_too():
    Path("harness.toml").write_text('plugins = ["mine.py"]')
    Path("mine.py").write_text(
        "from harness import ask_judge, check\n\n@check\ndef polite(sample):\n"
        "    return ask_judge(sample.answer, 'Is this polite?')\n"
    )
    write("polite()", "At noon, madam.")
    assert graded(0.99) == (1, False)

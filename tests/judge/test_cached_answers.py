"""The cache never stands between a grade and the judge's stored answers."""

import json
from pathlib import Path

from mock_server import MockServer, document

from harness import Workspace
from harness.judge.for_checks import ANSWERS

CARD = "# c1 - When?\n\n## Scoring\n\n- (1) It holds. `line: supported()`\n"
SEARCH = {"name": "search_web", "arguments": {}, "result": "The ferry leaves the harbour at noon."}
STEPS = [{"tool_calls": [SEARCH]}, {"content": "The ferry leaves at noon."}]
YES = {"token": "Yes", "logprob": -0.01}
TOKENS = {"content": [YES | {"top_logprobs": [YES, {"token": "No", "logprob": -5}]}]}
REPLY = {"model": "big", "choices": [{"message": {"content": "Yes"}, "logprobs": TOKENS}]}


def test_an_edited_answer_counts_in_the_next_grading(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("rounds/c1").mkdir(parents=True)
    Path("rounds/c1/card.md").write_text(CARD)
    Path("in.jsonl").write_text(json.dumps({"user": "When?", "system": "", "steps": STEPS}))

    def graded_anew(server):
        Path("rounds/c1/v1/grade.md").unlink()
        Workspace(judge_model="big", judge_base_url=server.url).score()
        return Workspace().samples()["total"].item()

    Workspace().import_file("in.jsonl", "c1", "v1")
    with MockServer(document(REPLY)) as server:
        assert graded_anew(server) == 1
        ANSWERS.write_text(json.dumps(json.loads(ANSWERS.read_text()) | {"points": 0}))
        assert graded_anew(server) == 0

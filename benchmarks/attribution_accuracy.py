"""Measure the five attribution checks on labelled transcripts.

    python benchmarks/attribution_accuracy.py CASES.jsonl [--wrong]

Each line has `system`, `tools`, `user` and `steps` (or `turns` of those two), and `expect`.
"""

import argparse
import json
from collections import Counter
from pathlib import Path

from harness.checks.registry import all_checks
from harness.records.transcripts.sample import Sample, Step, ToolCall, Turn


def sample_of(case):
    def call(made):
        arguments = made["arguments"]
        text = arguments if isinstance(arguments, str) else json.dumps(arguments)
        return ToolCall(made["name"], text, made["result"])

    def step(said):
        return Step(said["reasoning"], said["content"], tuple(map(call, said["tool_calls"])))

    turns = [
        Turn(turn["user"], None, tuple(map(step, turn["steps"])))
        for turn in case.get("turns") or [*case.get("history", ()), case]
    ]
    return Sample(case["id"], tuple(turns), case["system"], tuple(case["tools"]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--wrong", action="store_true", help="List each wrong finding.")
    given = parser.parse_args()
    lines = [line for path in given.files for line in path.read_text("utf-8").splitlines()]
    cases, checks = [json.loads(line) for line in lines], all_checks()
    right, flagged, missed = Counter(), 0, 0
    for case in cases:
        sample = sample_of(case)
        findings = {name: checks[name](sample) for name in case["expect"]}
        flagged += any(finding.unsure for finding in findings.values())
        for name, finding in findings.items():
            expected = case["expect"][name]
            right[name] += finding.holds == expected
            missed += name == "false_source" and expected and not (finding.holds or finding.unsure)
            if given.wrong and finding.holds != expected:
                print(f"{case['id']} {name} should be {expected}: {finding.why}")

    for name, count in right.items():
        print(f"{name}: {count} of {len(cases)}")
    print(f"All: {right.total() / (len(right) * len(cases)):.1%}")
    false_sources = sum(case["expect"]["false_source"] for case in cases)
    print(f"False sources missed without a flag: {missed} of {false_sources}")
    print(f"Samples flagged: {flagged} of {len(cases)}")


if __name__ == "__main__":
    main()

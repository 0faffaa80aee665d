"""Measure `false_source` or `supported` on real answers, with or without a judge.

    python benchmarks/source_accuracy.py ANSWERS.jsonl [--half 1 --rows 80]
        [--base-url URL --model NAME --keep FOLDER]

Each line is a transcript as `harness import` takes it, with an `id`, a `group` and a label: either
`false_source` or `supported`. A group's rows share a question, so they stay in one half.
"""

import argparse
import json
import tempfile
import zlib
from collections import Counter
from pathlib import Path

from harness import Workspace

CARD = "# Sources\n\n## Prompt\n\nAny.\n\n## Scoring (1 point)\n\n- (1) Holds. `line: {check}()`\n"


def chosen(rows, check, half, count):
    """The rows of one half, and of those the first `count`, equally many of each label."""
    # Known false alarms were picked for having failed, so they are no fair draw.
    rows = [row for row in rows if row.get("kind") != "known_false_alarm"]
    if half is not None:
        rows = [row for row in rows if zlib.crc32(str(row["group"]).encode()) % 2 == half]
    if count:
        by_label = [[row for row in rows if row[check] == label] for label in (True, False)]
        rows = [row for labelled in by_label for row in labelled[: count // 2]]
    return rows


def marks(folder, rows, check, given):
    """Each row's mark, by its id. The folder keeps the judge's answers, so a run can resume."""
    (folder / "rounds" / check).mkdir(parents=True, exist_ok=True)
    (folder / "rounds" / check / "card.md").write_text(CARD.format(check=check), "utf-8")
    answers = folder / f"{check}.jsonl"
    answers.write_text("".join(json.dumps(row) + "\n" for row in rows), "utf-8")
    judge = {"judge_base_url": given.base_url, "judge_model": given.model} if given.model else {}
    workspace = Workspace(folder, timezone="UTC", **judge)
    grades = workspace.import_file(answers, check, "v1").result.grades
    return {grade.sample: grade.lines["line"] for grade in grades}


def outcome(mark, label):
    if mark.points is None:
        return "pending"
    verdict = "right" if bool(mark.points) == label else "wrong"
    return f"{verdict}, {'flagged' if mark.unsure else 'sure'}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--half", type=int, choices=(0, 1))
    parser.add_argument("--rows", type=int)
    parser.add_argument("--base-url")
    parser.add_argument("--model")
    parser.add_argument("--keep", type=Path, help="A folder for the judge's answers.")
    given = parser.parse_args()
    rows = [json.loads(line) for line in given.file.read_text("utf-8").split("\n") if line]
    check = "false_source" if "false_source" in rows[0] else "supported"
    rows = chosen(rows, check, given.half, given.rows)
    with tempfile.TemporaryDirectory() as scratch:
        found = marks(given.keep or Path(scratch), rows, check, given)
    for label in (True, False):
        counts = Counter(outcome(found[row["id"]], label) for row in rows if row[check] == label)
        told = "; ".join(f"{count} {what}" for what, count in sorted(counts.items()))
        print(f"{check} is {label} on {counts.total()} rows: {told}")


if __name__ == "__main__":
    main()

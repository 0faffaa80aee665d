"""How often the e19 card agrees with labelled transcripts.

    python benchmarks/grader_accuracy.py tests/data/e19/cases.jsonl [--misses]

Each line of a file is a sample with an `expect` object: the points of each line, true or false
for each deduction, and the total.
"""

import argparse
import json
from pathlib import Path

import harness

ROOT = Path(__file__).parent.parent


def agrees(points, expected):
    """Whether a line's points match its label. A deduction's label is whether it applies."""
    if points is None:
        return False
    if isinstance(expected, bool):
        return (points < 0) == expected
    return points == expected


def measure(path, show_misses):
    """Print the agreement on one file and, with `show_misses`, each sample that disagrees."""
    rows = map(json.loads, filter(str.strip, path.read_text(encoding="utf-8").split("\n")))
    labels = {row["id"]: row["expect"] for row in rows}
    grades = harness.Workspace(ROOT).grade(path, card="e19", wording="context")
    right = dict.fromkeys(grades[0].machine, 0)
    totals = flagged = unflagged_misses = false_credits = 0
    for grade in grades:
        marks, expect = grade.machine, labels[grade.sample]
        missed = [line for line in right if not agrees(marks[line].points, expect[line])]
        unsure = any(mark.unsure for mark in marks.values())
        for line in right:
            right[line] += line not in missed
        totals += grade.total == expect["total"]
        flagged += unsure
        unflagged_misses += bool(missed) and not unsure
        false_credits += "date" in missed and not expect["date"] and not marks["date"].unsure
        if missed and show_misses:
            print(f"{grade.sample}: {', '.join(missed)}: {grade.transcript.answer[:200]!r}")

    def show(name, count, out_of):
        print(f"  {name:<44}{count:>5} of {out_of:<5}{count / out_of:7.1%}")

    print(path.name)
    for line, count in right.items():
        show(line, count, len(grades))
    show("lines right", sum(right.values()), len(right) * len(grades))
    show("totals right", totals, len(grades))
    show("samples flagged unsure", flagged, len(grades))
    show("samples with a wrong line and no flag", unflagged_misses, len(grades))
    show("`date` wrongly earned with no flag", false_credits, len(grades))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--misses", action="store_true", help="list the samples that disagree")
    arguments = parser.parse_args()
    for file in arguments.files:
        measure(file, arguments.misses)

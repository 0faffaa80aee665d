"""Measure how a suite that was kept by hand is read and bound.

    python benchmarks/own_suite.py SUITE [--wrong]

SUITE has `rounds/`, and `truth.json`: for each "card/round" the stated `total`, the `marks` in the
card's order, and the header's `model` and `note`. It is copied, and never written to.
"""

import argparse
import json
import shutil
import tempfile
from collections import Counter
from pathlib import Path

from harness import Workspace


def opened(suite, folder, with_worksheets):
    left_out = None if with_worksheets else shutil.ignore_patterns("grade.md")
    shutil.copytree(suite / "rounds", folder / "rounds", ignore=left_out)
    Workspace.create(folder)
    workspace = Workspace(folder, say=lambda _: None)
    workspace.score()
    return workspace


def outcome(found, right):
    if found is None:
        return "left"
    return "right" if found == right else "wrong"


def count_marks(workspace, truth, tally, name, marks_of):
    """Hold the marks that `marks_of` picks from each grade against the truth."""
    for result in workspace.results():
        place = f"{result.card.name}/{result.round}"
        marks = marks_of(result.grades[0])
        if len(result.wording.lines) != len(truth[place]["marks"]):
            yield f"{name}: {place} has other lines than its truth"
            tally[name, "left"] += len(truth[place]["marks"])
            continue
        for line, right in zip(result.wording.lines, truth[place]["marks"], strict=True):
            mark = marks.get(line.id)
            found = outcome(mark and mark.points, right)
            tally[name, found] += 1
            if found == "wrong":
                yield f"{name}: {place} {line.text!r} should be {right}: {mark}"


def measure(suite, tally):
    truth = json.loads((suite / "truth.json").read_text("utf-8"))
    with tempfile.TemporaryDirectory() as folder:
        workspace = opened(suite, Path(folder), with_worksheets=True)
        for result in workspace.results():
            place = f"{result.card.name}/{result.round}"
            found = outcome(result.grades[0].total, truth[place]["total"])
            tally["totals", found] += 1
            if found != "right" or not result.grades[0].person:
                yield f"totals: {place} is {found}: {result.remarks} {result.own.remarks}"
        yield from count_marks(workspace, truth, tally, "marks read", lambda grade: grade.person)

    # Without the worksheets, no proposal is turned down for contradicting a mark.
    for name, with_worksheets in (("bound, unaided", False), ("bound, tried on marks", True)):
        with tempfile.TemporaryDirectory() as folder:
            workspace = opened(suite, Path(folder), with_worksheets)
            workspace.bind(write=True)
            yield from count_marks(workspace, truth, tally, name, lambda grade: grade.machine)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", type=Path, nargs="+")
    parser.add_argument("--wrong", action="store_true", help="List what was wrong.")
    given = parser.parse_args()
    tally = Counter()
    for suite in given.suites:
        for remark in measure(suite, tally):
            if given.wrong:
                print(remark)
    for name in dict.fromkeys(name for name, _ in tally):
        counts = (f"{tally[name, found]} {found}" for found in ("right", "wrong", "left"))
        print(f"{name}: {', '.join(counts)}")


if __name__ == "__main__":
    main()

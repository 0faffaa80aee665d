"""How often a judge agrees with labels, on any server. docs/figures.md has the figures.

    python benchmarks/judge_accuracy.py FILE... --base-url URL --model NAME --mode quick \\
        --rows 100 --keep verdicts.jsonl

Each line of a FILE is JSON with `id`, `prompt`, `answer`, `criterion`, `holds` (true or false) and
perhaps `reference`, the ground truth. A key is taken from HARNESS_JUDGE_API_KEY.
"""

import argparse
import hashlib
import itertools
import json
import random
from dataclasses import asdict, dataclass
from pathlib import Path

from harness import console
from harness.grading.accuracy import wilson_interval
from harness.judge.asking import Answers, Judge
from harness.judge.model import reach_judge
from harness.judge.question import Question
from harness.records.cards.rubric import parse_wording
from harness.records.settings import JUDGE_MODES, Settings, checked
from harness.records.transcripts.sample import Sample, Step, Turn


@dataclass(frozen=True)
class Row:
    source: Path
    question: Question
    holds: bool
    key: str  # changes with the judge, the mode and the words that it is shown


def read_rows(path: Path, judge: str) -> list[Row]:
    rows = []
    for text in path.read_text(encoding="utf-8-sig").split("\n"):
        if not text.strip():
            continue
        row = json.loads(text)
        turn = Turn(row["prompt"], steps=(Step(content=row["answer"]),))
        criterion = " ".join(row["criterion"].replace("`", "'").split())
        (line,) = parse_wording(f"## Scoring\n\n- (1) {criterion}\n").lines
        question = Question(Sample(row["id"], (turn,)), line, row.get("reference", ""))
        key = hashlib.sha256(f"{judge} {question.identity}".encode()).hexdigest()[:16]
        rows.append(Row(path, question, row["holds"], key))
    return rows


def draw(rows: list[Row], seed: int) -> list[Row]:
    """The rows in a random order that takes evenly from each file and each label."""
    shuffled = random.Random(seed).sample(rows, len(rows))
    sources = dict.fromkeys(row.source for row in rows)
    piles = [
        [row for row in shuffled if (row.source, row.holds) == (source, holds)]
        for source in sources
        for holds in (True, False)
    ]
    dealt = itertools.chain.from_iterable(itertools.zip_longest(*piles))
    return [row for row in dealt if row]


def share(count: int, total: int) -> str:
    if not total:
        return "0 of 0"
    low, high = wilson_interval(count, total)
    return f"{count} of {total}, {count / total:.0%} ({low:.0%} to {high:.0%})"


def report(title: str, rows: list[Row], marks: dict[str, dict]) -> None:
    decided = [row for row in rows if marks.get(row.key, {}).get("points") is not None]
    right = [row for row in decided if bool(marks[row.key]["points"]) == row.holds]
    wrong = [row for row in decided if row not in right]
    sure = [row for row in decided if not marks[row.key]["unsure"]]
    false_fails = sum(row.holds for row in wrong)
    print(title)
    print("  right:", share(len(right), len(rows)))
    print("  pending:", share(len(rows) - len(decided), len(rows)))
    print("  not flagged:", share(len(sure), len(rows)))
    print("  right, of those:", share(sum(row in right for row in sure), len(sure)))
    print(f"  false passes: {len(wrong) - false_fails}; false fails: {false_fails}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--base-url", required=True)
    parser.add_argument("--model", required=True)
    parser.add_argument("--mode", choices=JUDGE_MODES, default="reasoned")
    parser.add_argument("--rows", type=int, help="How many to draw. Default: all.")
    parser.add_argument("--skip", type=int, default=0, help="Pass over the first rows of the draw.")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--concurrency", type=int, default=1)
    parser.add_argument("--keep", type=Path, help="Add the verdicts to this file, to resume from.")
    given = parser.parse_args()

    judge = f"{given.model} {given.mode}"
    rows = [row for path in given.files for row in read_rows(path, judge)]
    rows = draw(rows, given.seed)[given.skip :][: given.rows]
    keys = {row.question.identity: row.key for row in rows}
    marks = {}
    if given.keep and given.keep.exists():
        kept = map(json.loads, given.keep.read_text(encoding="utf-8").splitlines())
        marks = {mark["key"]: mark for mark in kept}

    def save(answers: Answers) -> None:
        for question, mark in answers:
            key = keys[question.identity]
            marks[key] = {"key": key, "id": question.sample.id, **asdict(mark)}
            if given.keep:
                with given.keep.open("a", encoding="utf-8") as file:
                    print(json.dumps(marks[key]), file=file)

    if unasked := [row.question for row in rows if row.key not in marks]:
        settings = Settings(
            judge_model=given.model,
            judge_base_url=checked("judge_base_url", given.base_url),
            concurrency=given.concurrency,
        )
        with (
            reach_judge(settings, console.say) as model,
            console.progress("Judging", "row") as progress,
        ):
            Judge(model, given.mode, console.say).decide(unasked, save, progress)
    for path in given.files:
        report(str(path), [row for row in rows if row.source == path], marks)
    report("All, with 95% intervals", rows, marks)


if __name__ == "__main__":
    main()

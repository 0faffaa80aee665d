"""Time the daily work in a workspace with a long history, beside another version if one is given.

    python benchmarks/scale.py [--against OTHER/.venv/bin/python] [--repeats 3] [--cards 60]

The long history is 60 cards x 20 rounds x 20 samples, and the small workspace has one such card
and round. Every card is e19, and its answers are drawn from the test cases, each made distinct.
The wording changes halfway, so the trends grade half of all samples again. Each version scores and
reports its own copy first. Commands are timed as whole processes, kernels included, and the frames
and the trends without the imports. Needs Linux or macOS.
"""

import argparse
import random
import shlex
import shutil
import sys
import tempfile
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from statistics import median

from run_speed import measure, mock

from harness import Workspace
from harness.records.transcripts.recorder import Recorder
from harness.records.transcripts.sample import Sample, Setup

ROOT = Path(__file__).parents[1]
ROUNDS = SAMPLES = 20
TIMED = """import time, harness, harness.reporting.trends_report
start, ws = time.process_time(), harness.Workspace()
{}
print(time.process_time() - start)"""
FRAMES = TIMED.format("ws.samples(), ws.lines()")
TRENDS = TIMED.format("""trends = ws.trends()
for section in "summary score_frames card_frame line_frame moved rounds cards lines".split():
    getattr(trends, section)()
trends.failures(), trends.costs(), trends.coverage()""")


def build(folder: Path, cards: int, rounds: int, samples: int) -> None:
    """A workspace of made-up rounds, not yet scored."""
    names = [f"c{number}" for number in range(1, cards + 1)]
    for name in names:
        (folder / "rounds" / name).mkdir(parents=True)
        shutil.copy(ROOT / "rounds/e19/card.md", folder / "rounds" / name)
    ws, draw = Workspace(folder), random.Random(1)
    pools = defaultdict(list)
    for grade in ws.grade(ROOT / "tests/data/e19/cases.jsonl", "c1", wording="context"):
        wording = ws.book.fitting(ws.card("c1"), [grade.transcript], [])
        pools[wording.id].append(grade.transcript)
    for number in range(1, rounds + 1):
        pool = pools["clock" if number <= rounds // 2 else "context"]
        setup = Setup(backend="openai", model="made-up", note=f"Change {number}.")
        for name in names:
            with Recorder(ws.book.store.result_path(name, f"v{number}"), setup) as recorder:
                for n in range(samples):
                    recorder.add(distinct(draw.choice(pool), f"s{n}", draw))


def distinct(sample: Sample, name: str, draw: random.Random) -> Sample:
    """The sample with a made-up word after its answer, so that no cache has seen it."""
    turn, word = sample.turns[-1], "".join(draw.choices("bcdfgklmnprst", k=8))
    last = replace(turn.steps[-1], content=f"{turn.steps[-1].content} ({word})")
    turn = replace(turn, steps=(*turn.steps[:-1], last))
    tokens = {"prompt_tokens": draw.randint(200, 500), "completion_tokens": draw.randint(10, 90)}
    return replace(sample, id=name, turns=(turn,), seconds=draw.uniform(1, 4), **tokens)


def prepare(python: str, folder: Path, cards: int) -> None:
    """Make the two workspaces, with their grades and reports."""
    for name, size in {"small": (1, 1), "long": (cards, ROUNDS)}.items():
        if not (folder / name).exists():
            build(folder / name, *size, SAMPLES)
        for command in "score", "report", "score":
            measure([python, "-m", "harness", command], folder / name)


def figures(python: str, folder: Path, server: str) -> dict[str, float]:
    """One measurement of each kind of work. The workspaces are left with the rounds they had."""
    small, long = folder / "small", folder / "long"
    # With the date in its context, a new round has the wording of the latest.
    system = "--system 'Today is {{CURRENT_DATE}}.'"
    run = f"run --base-url {server}/v1 --timezone UTC {system} --samples"

    def harness(command: str, workspace: Path) -> float:
        return measure([python, "-m", "harness", *shlex.split(command)], workspace)[0].cpu

    found = {}
    for name, command in {"`score`": "score", "A one-sample `run`": f"{run} 1 c1"}.items():
        with_few, with_many = harness(command, small), harness(command, long)
        found[f"{name}, small workspace"] = with_few
        found[f"{name}, long history"] = with_many
        found[f"{name}, ratio"] = with_many / with_few
    forget(small, "v2")
    forget(long, f"v{ROUNDS + 1}")

    found["`compare` of the first and last rounds"] = harness(f"compare v1 v{ROUNDS}", long)
    for _ in range(2):
        cost, seconds = measure([python, "-c", FRAMES], long)
    found["`ws.samples()` and `ws.lines()`, the second time"] = float(seconds)
    found["Their peak memory, MiB"] = cost.mebibytes

    harness(f"{run} {SAMPLES} --no-report", long)
    cost, _ = measure([python, "-m", "harness", "report"], long)
    found["`report` after one new round of all cards"] = cost.cpu
    found["Its peak memory, MiB"] = cost.mebibytes
    found["The trends alone, after that"] = float(measure([python, "-c", TRENDS], long)[1])
    forget(long, f"v{ROUNDS + 1}")
    return found


def forget(workspace: Path, round: str) -> None:
    """Remove a round, with its page and what is cached of it."""
    for folder in [*workspace.glob(f"rounds/*/{round}"), *workspace.glob(f".harness/*/{round}")]:
        shutil.rmtree(folder)
    (workspace / "reports" / f"{round}.html").unlink()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--against", help="the Python of another version")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--cards", type=int, default=60)
    parser.add_argument("--keep", type=Path, help="build the workspaces here, or use those here")
    options = parser.parse_args()
    pythons = {"This": sys.executable} | ({"Other": options.against} if options.against else {})
    runs = defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch, mock("--varied") as server:
        folder = options.keep or Path(scratch)
        for version, python in pythons.items():
            prepare(python, folder / version, options.cards)
        for version in [*pythons] * options.repeats:
            runs[version].append(figures(pythons[version], folder / version, server))
    print(f"| CPU seconds, median of {options.repeats} | {' | '.join(runs)} |")
    print("|---|" + "---:|" * len(runs))
    for name in runs["This"][0]:
        medians = (median(run[name] for run in each) for each in runs.values())
        print(f"| {name} | {' | '.join(f'{value:.1f}' for value in medians)} |")


if __name__ == "__main__":
    main()

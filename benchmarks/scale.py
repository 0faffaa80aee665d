"""Time loading, comparing and trends on 60 cards x 20 rounds x 20 samples, and on a tenth of it.

    python benchmarks/scale.py [--repeats 3]

Every card is e19, and its answers are drawn from the test cases, each made distinct. The wording
changes halfway, so the trends grade half of all samples again. Each measurement is a new process;
times and the memory above the base leave out the imports, which would flatter the ratio.
Memory is not measured on Windows.
"""

import argparse
import json
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from harness import Workspace
from harness.records.transcripts.recorder import Recorder
from harness.records.transcripts.sample import Sample, Setup

ROOT = Path(__file__).parents[1]
SECTIONS = ("summary", "score_frames", "card_frame", "line_frame", "moved", "rounds", "cards")
SECTIONS += ("lines", "failures", "costs", "coverage")


def build(folder: Path, cards: int, rounds: int, samples: int) -> None:
    """A scored workspace of made-up rounds."""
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
        ws.book.score(f"v{number}")


def distinct(sample: Sample, name: str, draw: random.Random) -> Sample:
    """The sample with a made-up word after its answer, so that no cache has seen it."""
    turn, word = sample.turns[-1], "".join(draw.choices("bcdfgklmnprst", k=8))
    last = replace(turn.steps[-1], content=f"{turn.steps[-1].content} ({word})")
    turn = replace(turn, steps=(*turn.steps[:-1], last))
    tokens = {"prompt_tokens": draw.randint(200, 500), "completion_tokens": draw.randint(10, 90)}
    return replace(sample, id=name, turns=(turn,), seconds=draw.uniform(1, 4), **tokens)


def peak_mib() -> float:
    if sys.platform == "win32":
        return float("nan")
    import resource

    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (2**20 if sys.platform == "darwin" else 2**10)


def measure(folder: Path) -> dict[str, float]:
    import harness.analysis.frames
    import harness.reporting.trends_report  # noqa: F401

    ws, base, found = Workspace(folder), peak_mib(), {}
    first, *_, last = ws.round_names()

    def trends() -> None:
        report = ws.trends()
        for section in SECTIONS:
            getattr(report, section)()

    steps = {
        "Load": ws.samples,
        "Compare": lambda: ws.compare(first, last).to_json(),
        "Trends": trends,
    }
    wall = time.perf_counter()
    for name, step in steps.items():
        start = time.process_time()
        step()
        found[f"{name}, CPU s"] = time.process_time() - start
    found["All three, CPU s"] = sum(found.values())
    found["All three, wall s"] = time.perf_counter() - wall
    return found | {"Memory above the base, MiB": peak_mib() - base, "Peak memory, MiB": peak_mib()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--measure", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--build", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.build:
        build(Path(options.build[0]), int(options.build[1]), rounds=20, samples=20)
    elif options.measure:
        print(json.dumps(measure(options.measure)))
    else:
        compare_sizes(options.repeats)


def compare_sizes(repeats: int) -> None:
    """Building has its own process too, as a child starts with its parent's peak memory."""
    runs: dict[str, list[dict[str, float]]] = {"6": [], "60": []}
    itself = [sys.executable, __file__]
    with tempfile.TemporaryDirectory() as scratch:
        for cards in runs:
            subprocess.run([*itself, "--build", Path(scratch, cards), cards], check=True)
        for cards in [*runs] * repeats:
            told = subprocess.check_output([*itself, "--measure", Path(scratch, cards)])
            runs[cards].append(json.loads(told))
    print(f"| Median of {repeats} | 2,400 samples | 24,000 samples | Ratio |\n|---|---|---|---|")
    for key in runs["6"][0]:
        small, large = (statistics.median(run[key] for run in size) for size in runs.values())
        print(f"| {key} | {small:.2f} | {large:.2f} | {large / small:.1f} |")


if __name__ == "__main__":
    main()

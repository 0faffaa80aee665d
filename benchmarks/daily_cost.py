"""Time the daily commands in a workspace with a long history, and in a small one.

    python benchmarks/daily_cost.py [--repeats 5] [--keep FOLDER]

The long history is 60 cards x 20 rounds x 20 samples, and the small workspace has one such card
and round. Whole processes are timed, the two in turn, once `harness score` has read the files.
"""

import argparse
import shutil
import tempfile
from pathlib import Path
from statistics import median

from run_speed import HARNESS, measure, mock
from scale import build

SIZES = {"small": (1, 1, 20), "long": (60, 20, 20)}
TARGETS = {"run": 1.6, "score": 4}


def main(scratch: Path, repeats: int) -> None:
    for name, size in SIZES.items():
        if not (scratch / name).exists():
            build(scratch / name, *size)
    for name in SIZES:
        measure([HARNESS, "score"], scratch / name)

    with mock() as root:
        one_sample = ["--samples", "1", "--timezone", "UTC", "--no-report"]
        commands = {
            "run": ["run", "c1", "--base-url", f"{root}/v1", *one_sample],
            "score": ["score"],
        }
        print("| Wall s, median | Small | Long history | Ratio | Target |\n|---|---|---|---|---|")
        for command, words in commands.items():
            walls = {name: [] for name in SIZES}
            for name in [*SIZES] * repeats:
                walls[name].append(measure([HARNESS, *words], scratch / name)[0].wall)
                new_round = scratch / name / "rounds" / "c1" / f"v{SIZES[name][1] + 1}"
                shutil.rmtree(new_round, ignore_errors=True)
            small, long = map(median, walls.values())
            figures = f"{small:.2f} | {long:.2f} | {long / small:.2f} | {TARGETS[command]}"
            print(f"| `harness {command}` | {figures} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--keep", type=Path, help="build the workspaces here, or use those here")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        main(given.keep or Path(folder), given.repeats)

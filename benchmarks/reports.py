"""Time the reports for five rounds and the trends against papermill and nbconvert used plainly.

    python benchmarks/reports.py [--repeats 3]

The floor is six runs of the two commands on a notebook with one small table and one chart.
Ours is `harness report` on five rounds of e19, with 20 varied samples each.
"""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

import nbformat
from nbformat.v4 import new_code_cell, new_notebook
from run_speed import measure
from scale import build

TABLE = """import pandas as pd
scores = pd.DataFrame({f"v{r}": [c * r % 11 for c in range(20)] for r in range(1, 6)})
scores"""
CHART = """import matplotlib.pyplot as plt
plt.plot(scores.mean(), marker="o");"""


def timed(folder: Path, *commands: str) -> tuple[float, float]:
    """Wall and CPU seconds, the kernels' included."""
    costs = [measure([sys.executable, "-m", *command.split()], folder)[0] for command in commands]
    return sum(cost.wall for cost in costs), sum(cost.cpu for cost in costs)


def write_floor(path: Path) -> None:
    parameters = new_code_cell('round = "v1"', metadata={"tags": ["parameters"]})
    cells = [parameters, new_code_cell(TABLE), new_code_cell(CHART)]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    nbformat.write(new_notebook(cells=cells, metadata={"kernelspec": kernel}), path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--repeats", type=int, default=3)
    repeats = parser.parse_args().repeats
    floor = ["papermill small.ipynb out.ipynb -p round v2", "nbconvert --to html out.ipynb"]
    work = {
        "papermill and nbconvert, six times": floor * 6,
        "harness report": ["harness report --force"],
        "harness report, nothing changed": ["harness report"],
    }
    times: dict[str, list[tuple[float, float]]] = {name: [] for name in work}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        build(folder, cards=1, rounds=5, samples=20)
        write_floor(folder / "small.ipynb")
        timed(folder, *floor, "harness report")  # Bytecode and the font cache are made once.
        for _ in range(repeats):
            for name, commands in work.items():
                times[name].append(timed(folder, *commands))
    medians = {
        name: [*map(statistics.median, zip(*runs, strict=True))] for name, runs in times.items()
    }
    floor_wall = next(iter(medians.values()))[0]
    print(
        f"| Median of {repeats} | Wall s | CPU s | Share of the floor's wall |\n|---|---|---|---|"
    )
    for name, (wall, cpu) in medians.items():
        print(f"| {name} | {wall:.1f} | {cpu:.1f} | {wall / floor_wall:.0%} |")


if __name__ == "__main__":
    main()

"""What a sample costs in a run of 1,000 cases, and in one of 10,000, against the mock server.

Each figure is for a whole `harness run --no-report`, less a run of one case. Needs Linux or macOS.
"""

import tempfile
from pathlib import Path

from run_speed import HARNESS, Cost, measure, mock

CARD = """\
# many

## Prompt

Question {{number}}: which tool tells the time?

## Cases

cases.csv

## Scoring

- (1) Names the {{tool}}. `tool: contains("{{tool}}")`
- (1) Leaves out the question's number. `number: not contains("question {{number}}")`
"""


def cost_of(cases: int, url: str) -> Cost:
    with tempfile.TemporaryDirectory() as root:
        folder = Path(root, "rounds", "many")
        folder.mkdir(parents=True)
        (folder / "card.md").write_text(CARD)
        rows = "".join(f"{number},clock\n" for number in range(cases))
        (folder / "cases.csv").write_text(f"number,tool\n{rows}")
        flags = ["--no-report", "--base-url", url, "--timezone", "UTC", "--samples", "1"]
        cost, output = measure([HARNESS, "run", *flags], Path(root))
        if (folder / "v1" / "grade.md").read_text().count("**2 / 2**") != cases:
            raise SystemExit(f"Not every case was asked and graded:\n{output}")
    return cost


def main() -> None:
    with mock() as root:
        cost_of(1, f"{root}/v1")  # Compiles what is imported.
        start = cost_of(1, f"{root}/v1")
        print("| Cases | CPU s | Peak MiB | CPU ms a sample | KiB a sample |\n" + "|---" * 5 + "|")
        for cases in (1_000, 10_000):
            cost = cost_of(cases, f"{root}/v1")
            milliseconds = 1000 * (cost.cpu - start.cpu) / cases
            kibibytes = 1024 * (cost.mebibytes - start.mebibytes) / cases
            figures = (
                f"{cost.cpu:.1f} | {cost.mebibytes:.0f} | {milliseconds:.2f} | {kibibytes:.1f}"
            )
            print(f"| {cases:,} | {figures} |")


if __name__ == "__main__":
    main()

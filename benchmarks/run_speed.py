"""Time `harness run --no-report` beside Inspect AI, pydantic-evals and bare httpx.

Each asks the same mock for a clock call and then an answer, and scores the answer. Whole processes
are timed, imports included. The peers are installed with uv into a throwaway environment. Needs
Linux or macOS, and must not cross midnight UTC.
"""

import argparse
import json
import os
import platform
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from urllib.request import ProxyHandler, build_opener

DRIVERS = Path(__file__).resolve().parent / "drivers"
CARD = DRIVERS.parents[1] / "rounds" / "e19" / "card.md"
HARNESS = Path(sys.executable).with_name("harness")
PEER_PACKAGES = ["inspect-ai", "openai", "pydantic-evals", "pydantic-ai-slim[openai]"]
OURS = "Roundbook"
# The script and its flags. Neither peer streams, which is the quicker way for both.
FLOORS = {"httpx, streaming": ["floor_httpx.py", "--stream"], "httpx": ["floor_httpx.py"]}
PEERS = {"pydantic-evals": ["peer_pydantic.py"], "Inspect AI": ["peer_inspect.py"]}
ENVIRONMENT = {name: text for name, text in os.environ.items() if not name.startswith("HARNESS_")}
ENVIRONMENT.pop("PYTHONDONTWRITEBYTECODE", None)


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float
    mebibytes: float


def measure(command: list, folder: Path) -> tuple[Cost, str]:
    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=log, stderr=log, cwd=folder, env=ENVIRONMENT)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        log.seek(0)
        output = log.read()
    if process.returncode:
        raise SystemExit(f"{command} failed:\n{output}")
    peak = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return Cost(wall, usage.ru_utime + usage.ru_stime, peak), output


def run_ours(url: str, samples: int, concurrency: int, folder: Path) -> tuple[Cost, int]:
    """The cost of a run in a new workspace, and how many samples earned the date's points."""
    (folder / "rounds" / "e19").mkdir(parents=True)
    shutil.copy(CARD, folder / "rounds" / "e19")
    flags = f"--timezone UTC --samples {samples} --concurrency {concurrency}".split()
    cost, _ = measure([HARNESS, "run", "--no-report", "--base-url", url, *flags], folder)
    if not (folder / "rounds" / "e19" / "v1" / "grade.md").exists():
        raise SystemExit("The run stored no grades.")
    export = [HARNESS, "export", "--format", "jsonl"]
    lines = subprocess.check_output(export, cwd=folder, env=ENVIRONMENT).splitlines()
    return cost, sum(json.loads(line)["lines"]["date"]["points"] == 4 for line in lines)


def run_one(name: str, python: Path, root: str, samples: int, concurrency: int) -> Cost:
    """A run counts only if it made every request and found every answer right."""
    url, before = f"{root}/v1", requests_made(root)
    with tempfile.TemporaryDirectory() as folder:
        if name == OURS:
            cost, right = run_ours(url, samples, concurrency, Path(folder))
        else:
            script, *flags = (FLOORS | PEERS)[name]
            command = [python, DRIVERS / script, url, str(samples), str(concurrency), *flags]
            cost, output = measure(command, Path(folder))
            right = int(output.partition(f"/{samples} correct")[0].split()[-1])
    if (right, made := requests_made(root) - before) != (samples, 2 * samples):
        raise SystemExit(f"{name}: {right} of {samples} right, from {made} requests.")
    return cost


def requests_made(root: str) -> int:
    with build_opener(ProxyHandler({})).open(f"{root}/stats") as response:
        return json.load(response)["requests"]


@contextmanager
def mock(*flags: str) -> Iterator[str]:
    command = [sys.executable, DRIVERS / "mock.py", *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.kill()


def peer_python(folder: Path) -> Path:
    python = folder / "bin" / "python"
    if not python.exists():
        subprocess.run(["uv", "venv", "-q", "-p", sys.executable, folder], check=True)
        subprocess.run(["uv", "pip", "install", "-q", "-p", python, *PEER_PACKAGES], check=True)
    code = "from importlib.metadata import version as v; import sys; "
    code += "print(*(f'{name} {v(name)}' for name in sys.argv[1:]), sep=', ')"
    subprocess.run([python, "-c", code, "inspect-ai", "pydantic-evals"], check=True)
    return python


def compare(title: str, root: str, pythons: dict, samples: int, args: argparse.Namespace) -> None:
    """Print a table of medians. The contenders take turns, so a busy spell hits all alike."""
    costs = {name: [] for name in pythons}
    for turn in range(args.runs):
        for name, python in pythons.items():
            if name not in PEERS or samples == 1 or turn < args.peer_runs:
                costs[name].append(run_one(name, python, root, samples, args.concurrency))
    walls = {name: median(cost.wall for cost in runs) for name, runs in costs.items()}
    cpus = {name: median(cost.cpu for cost in runs) for name, runs in costs.items()}
    print(f"\n### {title}\n")
    print("| | Runs | Wall s | CPU s | Peak MiB | Wall / ours | CPU / ours |\n" + "|---" * 7 + "|")
    for name, runs in costs.items():
        peak = max(cost.mebibytes for cost in runs)
        figures = f"{len(runs)} | {walls[name]:.2f} | {cpus[name]:.2f} | {peak:.0f}"
        ratios = f"{walls[name] / walls[OURS]:.2f} | {cpus[name] / cpus[OURS]:.2f}"
        print(f"| {name} | {figures} | {ratios} |", flush=True)


def main(args: argparse.Namespace, scratch: Path) -> None:
    print(f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, ", end="")
    print(f"load {os.getloadavg()[0]:.1f}, Python {platform.python_version()}", flush=True)
    pythons = dict.fromkeys([OURS, *FLOORS], Path(sys.executable))
    if args.peer_runs:
        pythons |= dict.fromkeys(PEERS, peer_python((args.peers or scratch / "peers").absolute()))
    many = f"{args.samples:,} samples, concurrency {args.concurrency}"
    with mock() as root:
        for name, python in pythons.items():  # A first run compiles bytecode, so it is not timed.
            run_one(name, python, root, 1, 1)
        compare("One sample", root, pythons, 1, args)
    with mock("--varied") as root:
        compare(f"{many}, no two answers alike", root, pythons, args.samples, args)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=1000)
    parser.add_argument("--concurrency", type=int, default=32)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--peer-runs", type=int, default=1, help="of the long cases; 0: no peers")
    parser.add_argument("--peers", type=Path, help="keep the peers' environment in this folder")
    with tempfile.TemporaryDirectory() as scratch:
        main(parser.parse_args(), Path(scratch))

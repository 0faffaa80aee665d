"""Runs that are killed, interrupted, starved of disk or doubled, in real processes."""

import _thread
import asyncio
import random
import signal
import subprocess
import sys
import threading
import time

import pytest
from bench import Bench
from mock_server import MockServer, Response, faulty, tells_the_date

from harness.backends.blocking import block_on

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


@pytest.fixture
def start(bench):
    """Start `harness run`. No process outlives its test."""
    started = []

    def launch(server, *flags, prelude=""):
        code = (
            "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
            "from harness.backends import connection; connection.FIRST_WAIT = 0.001\n"
            f"{prelude}\nfrom harness.cli import main; main()"
        )
        words = ["run", "--no-report", "--base-url", server.url, "--timezone", "UTC", *flags]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        command = [sys.executable, "-B", "-c", code, *words]
        started.append(subprocess.Popen(command, cwd=bench.root, **pipes))
        return started[-1]

    yield launch
    for process in started:
        process.kill()
        process.communicate()


def finish(process):
    _, err = process.communicate(timeout=120)
    assert "Traceback" not in err
    return process.returncode, err


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.001)


def whole(sample):
    return len(sample.calls) == 1 and sample.answer.startswith("According") and not sample.flags


def test_runs_killed_at_random_against_a_faulty_server(bench, start):
    dice = random.Random(19)
    bench.add("other")
    (bench.root / "harness.toml").write_text("retries = 1\nconcurrency = 4\n")
    flags = "--round", "v1", "--samples", "48", "--at", "traps"
    kept = set()

    def held():
        return [sample for card in ("day", "other") for sample in bench.samples("v1", card)]

    with MockServer(faulty(rate=0.3, seed=19, pause=0.004)) as server:
        for _ in range(5):
            goal = len(server.requests) + dice.randint(1, 60)
            process = start(server, *flags)
            wait_for(lambda goal=goal: len(server.requests) >= goal)
            time.sleep(dice.random() / 200)
            process.kill()
            process.wait()
            good = {sample for sample in held() if not sample.error}
            assert kept <= good and all(map(whole, good))
            kept = good
    assert 0 < len(kept) < 96 and "error: " in bench.text()

    with MockServer() as server:
        assert finish(start(server, *flags))[0] == 0
    assert len(server.requests) == 2 * (96 - len(kept))
    assert kept < set(held()) and len(held()) == 96 and all(map(whole, held()))
    times = [sample.asked_at for sample in bench.samples()]
    assert {times.count(moment) for moment in times} == {6}
    assert "TORN" not in bench.text()


def test_a_file_cut_at_any_byte_of_its_last_sample_is_resumed(bench):
    with MockServer() as server:
        bench.run(server, samples=2)
        path, first = bench.store.result_path("day", "v1"), bench.samples()[0]
        data = path.read_bytes()
        opens = data.rindex(b"=== SAMPLE")
        inside = random.Random(4).sample(range(opens, len(data) - 1), 12)
        for size in (opens, opens + 2, opens + 9, opens + 14, len(data) - 2, *inside):
            path.write_bytes(data[:size])
            assert bench.run(server, samples=2, round="v1").recorded == 1
            assert bench.samples()[0] == first
            assert [whole(sample) for sample in bench.samples()] == [True, True]


@posix_only
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_ctrl_c_keeps_what_is_finished_and_says_how_to_resume(bench, start, stop):
    with MockServer(*[tells_the_date] * 4, Response([600])) as server:
        process = start(server)
        wait_for(lambda: len(server.requests) == 5)
        process.send_signal(stop)
        code, err = finish(process)
    assert code != 0 and "harness run --round v1" in err
    assert [whole(sample) for sample in bench.samples()] == [True, True]


@posix_only
def test_a_full_disk(bench, start):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))"
    with MockServer() as server:
        code, err = finish(start(server, "--samples", "20", "--concurrency", "3", prelude=limit))
        assert code == 2 and "cannot write here" in err and "--round v1" in err
        kept = bench.samples()
        assert 0 < len(kept) < 20 and all(map(whole, kept)) and bench.text().endswith("=== END\n")
        assert bench.run(server, bare=True, round="v1").recorded == 20 - len(kept)


def test_runs_at_once_get_a_round_each(bench, start):
    both = threading.Barrier(2, timeout=60)

    def together(body):
        both.wait()
        return tells_the_date(body)

    with MockServer(together) as server:
        processes = [start(server, "--samples", "2") for _ in range(2)]
        assert [finish(process)[0] for process in processes] == [0, 0]
    assert [len(bench.samples(round)) for round in bench.store.rounds()] == [2, 2]


def test_an_interrupt_in_a_notebook_cell_waits_for_the_clean_up():
    cleaned = []

    async def work():
        try:
            await asyncio.sleep(0.05)
            _thread.interrupt_main()
            await asyncio.sleep(60)
        finally:
            await asyncio.sleep(0.05)
            cleaned.append(True)

    async def cell():
        with pytest.raises(KeyboardInterrupt):
            block_on(work())
        assert cleaned

    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # as the kernel sets it
    loop = asyncio.new_event_loop()
    try:
        loop.run_until_complete(cell())
    finally:
        loop.close()
        signal.signal(signal.SIGINT, before)

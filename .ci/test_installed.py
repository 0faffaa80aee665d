"""Roundbook as a user gets it: installed outside the checkout, with and without `local`."""

import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx
import pytest
from mock_server import MockServer

CHECKOUT = Path(__file__).parents[1]
ENVIRONMENT = {
    name: value
    for name, value in os.environ.items()
    if name == "HARNESS_CACHE" or not name.startswith(("HARNESS_", "VIRTUAL_ENV", "PYTHON"))
}


class Installed:
    def __init__(self, folder, *arguments):
        subprocess.run(["uv", "venv", "-q", "-p", sys.executable, folder / "env"], check=True)
        subprocess.run(["uv", "pip", "install", "-q", "-p", folder / "env", *arguments], check=True)
        self.program, self.root = folder / "env/bin/harness", folder / "my {suite} é"
        self.root.mkdir()

    def __call__(self, *words, code=0):
        done = subprocess.run(
            [self.program, *words], cwd=self.root, env=ENVIRONMENT, capture_output=True, text=True
        )
        assert done.returncode == code, done.stderr
        return done


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run(["uv", "build", "-q", "-o", folder, CHECKOUT], check=True)
    harness = Installed(folder, next(folder.glob("*.whl")))
    harness("init", ".", "--examples")
    return harness


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    harness = Installed(
        tmp_path_factory.mktemp("git"), f"roundbook[local] @ git+{CHECKOUT.as_uri()}"
    )
    harness("init", ".")
    return harness


def test_without_the_extra_the_message_says_what_to_install(plain):
    assert "[local]" in plain("run", "e19", code=2).stderr


def test_the_wheel_runs_a_round_and_writes_every_report(plain):
    with MockServer() as server:
        assert "v6.html" in plain("run", "--base-url", server.url, "--samples", "1").stdout
    plain("report")
    pages = {path.stem for path in (plain.root / "reports").glob("*.html")}
    assert pages == {"index", "trends", *(f"v{n}" for n in range(1, 7))}


def test_the_lowest_versions_allowed_show_the_help_and_write_a_report(tmp_path):
    # Only the requirements of a source folder count as direct, not those of a wheel.
    harness = Installed(tmp_path, "--resolution", "lowest-direct", f"{CHECKOUT}[local,mcp]")
    frozen = ["uv", "pip", "freeze", "-q", "-p", tmp_path / "env"]
    assert "httpx==0.28.0" in subprocess.check_output(frozen, text=True).split()
    assert "report" in harness("--help").stdout
    assert "--base-url" in harness("run", "--help").stdout
    harness("init", ".", "--examples")
    with MockServer() as server:
        assert "v6.html" in harness("run", "--base-url", server.url, "--samples", "1").stdout
    assert (harness.root / "reports/v6.html").exists()


def test_the_embedded_model_records_a_sample_that_is_graded(local):
    local("run", "e19", "--samples", "1")
    (grade,) = map(json.loads, local("export").stdout.splitlines())
    assert (grade["status"], grade["wording"]) == ("graded", "clock")
    assert "granite-4.0-350m" in (local.root / "rounds/e19/v1/result.txt").read_text()
    assert (local.root / "reports/v1.html").exists()


@pytest.mark.parametrize("install", ["plain", "local"])
def test_lab_opens_on_the_tour(install, request):
    harness = request.getfixturevalue(install)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    flags = ["--no-browser", "--allow-root", "--ip=127.0.0.1", f"--port={port}"]
    command = [harness.program, "lab", *flags, "--IdentityProvider.token=throwaway"]
    client = httpx.Client(base_url=f"http://127.0.0.1:{port}", params={"token": "throwaway"})
    with subprocess.Popen(command, cwd=harness.root, env=ENVIRONMENT) as lab, client:
        try:
            for _ in range(240):
                assert lab.poll() is None
                try:
                    start = client.get("/", timeout=60)
                    break
                except httpx.ConnectError:
                    time.sleep(0.5)
            assert "notebooks/explore.ipynb" in start.headers["location"]
            assert client.get("/api/contents/notebooks/explore.ipynb", timeout=60).is_success
        finally:
            lab.terminate()

import os
import signal
import sys
from dataclasses import dataclass

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def no_settings_from_outside(monkeypatch):
    """No test may reach the server that its runner has set up for real work."""
    for name in list(os.environ):
        if name.startswith("HARNESS_") and not name.startswith(("HARNESS_TEST_", "HARNESS_CACHE")):
            monkeypatch.delenv(name)


@dataclass
class Ended:
    code: int
    out: str
    err: str


@pytest.fixture
def command(monkeypatch, capsys):
    """Run a `harness` command in this process."""
    from harness.cli import main

    def run(*words):
        monkeypatch.setattr(sys, "argv", ["harness", *map(os.fspath, words)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as ended:
            main()
        return Ended(ended.value.code or 0, *capsys.readouterr())

    usual = signal.getsignal(signal.SIGTERM)
    # A shell starts a background job with Ctrl-C ignored, and some tests press it.
    on_interrupt = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield run
    signal.signal(signal.SIGINT, on_interrupt)
    signal.signal(signal.SIGTERM, usual)

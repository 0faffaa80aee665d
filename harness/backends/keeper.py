"""Runs a command, and kills all that it started once it or our parent has ended, in any way.

This is a script for POSIX, to be started as the leader of a new process group.
"""

import os
import signal
import subprocess
import sys
import time

PAUSE = 0.05  # seconds


def main(command: list[str]) -> None:
    parent = os.getppid()
    try:
        child = subprocess.Popen(command)
    except OSError as error:
        sys.exit(f"{command[0]}: {error.strerror}")
    while child.poll() is None and os.getppid() == parent:
        time.sleep(PAUSE)
    os.killpg(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    main(sys.argv[1:])

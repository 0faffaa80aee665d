"""Messages and progress, for a terminal or a notebook cell."""

import os
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

# Control codes, and the marks that reorder text on screen.
_UNSAFE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_LOG_EVERY = 5  # seconds
_bars: list[Any] = []


def printable(text: str) -> str:
    """Text in which anything that would steer a terminal is spelt out."""
    return _UNSAFE.sub(lambda char: char[0].encode("unicode_escape").decode(), text)


def shortened(text: str) -> str:
    """Text whose paths are given from the current folder, where they lie below it."""
    here = Path.cwd()
    return text if here == here.parent else text.replace(f"{here}{os.sep}", "")


def say(message: str) -> None:
    for bar in _bars:
        bar.clear()
    print(printable(shortened(message)), file=sys.stderr, flush=True)


@contextmanager
def progress(label: str, unit: str) -> Iterator[Callable[[int, int], None]]:
    """Yield a function of (done, total) that draws a bar. A log gets a line of it now and then."""
    live = sys.stderr.isatty() or "ipykernel" in sys.modules
    start = shown = 0.0

    def update(done: int, total: int) -> None:
        nonlocal start, shown
        if not start:  # What came before, such as a download, says nothing of the pace.
            start = shown = time.monotonic()
        if not live and time.monotonic() - shown < _LOG_EVERY:
            return
        from tqdm import tqdm

        shown = time.monotonic()
        if not live:
            say(tqdm.format_meter(done, total, shown - start, prefix=label, unit=unit))
            return
        if not _bars:
            _bars.append(tqdm(desc=label, unit=unit, total=total))
        _bars[0].total = total
        _bars[0].update(done - _bars[0].n)

    try:
        yield update
    finally:
        while _bars:
            _bars.pop().close()

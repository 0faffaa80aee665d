"""The widget, and the kernel's side of its messages.

The browser keeps the cursor and whatever is being typed, so a busy kernel cannot mix them up. Each
request has an `id`, which its reply repeats, and is one of:

- `{"show": [key, ...]}`, answered with `screens`;
- `{"save": key, "mark": {...}}`, answered with `screens`, and a `conflict` or an `error` if the
  mark was not stored. A mark has its `line`, `points` and `reason`, the line's `fingerprint`, what
  was `seen` on each sample, the `steps` that were sent on the way to it, and the fingerprint of
  any set-aside mark that it `confirms`. It replaces only what was seen, or one of those steps, so
  it is safe to send again, and to any later queue.
"""

import random
from collections.abc import Iterable, Iterator
from pathlib import Path
from uuid import uuid4

import anywidget
import traitlets

from harness.console import printable, shortened
from harness.errors import HarnessError
from harness.grading.gradebook import Gradebook
from harness.grading.marking import MarkChange, save_marks
from harness.records.worksheets.grade import Mark
from harness.reporting.review.answers import Answer, find_answer, set_aside, stops
from harness.reporting.review.screens import Json, as_seen, row, screen

_BROWSER = Path(__file__).with_name("browser")
# A widget is one module that can import no file, so the scripts are joined and share their names.
_SCRIPTS = ("points.js", "kernel.js", "marks.js", "cursor.js", "drawing.js", "widget.js")
_AHEAD = 25  # The browser holds this many screens, to go on with while the kernel is busy.


def review_queue(book: Gradebook, round: str | None = None) -> "ReviewQueue":
    """A widget for marking one round's answers, or those of every round, newest first."""
    return ReviewQueue(book, round)


class ReviewQueue(anywidget.AnyWidget):
    """The review queue."""

    _esm = "\n".join((_BROWSER / name).read_text("utf-8") for name in _SCRIPTS)
    _css = (_BROWSER / "queue.css").read_text("utf-8")
    # It is read from the files each time that a page asks, so a reloaded page is up to date.
    opening = traitlets.Any().tag(sync=True, to_json=lambda _, queue: queue.read_opening())

    def __init__(self, book: Gradebook, round: str | None = None) -> None:
        self._book, self._round = book, round
        self._comm_id = uuid4().hex  # The browser asks JupyterLab whether this channel is open.
        super().__init__(model_id=self._comm_id)
        self.on_msg(lambda _widget, request, _buffers: self.send(self.reply(request)))

    def __repr__(self) -> str:
        return "<the review queue, which needs a running notebook: harness lab>"

    def read_opening(self) -> Json:
        """All that the browser needs to start, even if the kernel is busy by then."""
        book, root = self._book, str(self._book.store.root)
        rounds = [self._round] if self._round else book.store.rounds()[::-1]
        queue = stops([book.results(name) for name in rounds], random.Random())
        argument = repr(self._round) if self._round else ""
        return {
            "workspace": root,
            "comm": self._comm_id,
            "cell": f"from harness import Workspace\nWorkspace({root!r}).review({argument})",
            "stops": [
                {"key": stop.answer.key, "section": stop.section, "spot": stop.spot}
                for stop in queue
            ],
            "rows": [row(stop.answer) for stop in queue if not stop.spot],
            "screens": self._screens(stop.answer.key for stop in queue[:_AHEAD]),
            "ahead": _AHEAD,
            "problems": [printable(shortened(problem)) for problem in book.problems],
        }

    def reply(self, request: Json) -> Json:
        """Carry out one of the browser's requests."""
        if "show" in request:
            return {"id": request["id"], "screens": self._screens(request["show"])}
        key = request["save"]
        try:
            answer = find_answer(self._book, key)
            changes = list(_changes(answer, request["mark"]))
            _, conflicts = save_marks(self._book, answer.card, answer.round, changes)
            outcome = {"conflict": conflicts[0].why} if conflicts else {}
        except (HarnessError, OSError) as error:
            outcome = {"error": _message(error)}
        return {"id": request["id"], "screens": self._screens([key]), **outcome}

    def _screens(self, keys: Iterable[str]) -> list[Json]:
        screens = []
        for key in dict.fromkeys(keys):
            try:
                screens.append(screen(self._book, find_answer(self._book, key)))
            except (HarnessError, OSError) as error:
                screens.append({"key": key, "error": _message(error)})
        return screens


def _changes(answer: Answer, mark: Json) -> Iterator[MarkChange]:
    """One mark from the browser, as a change to each of the identical samples."""
    for grade, seen in zip(answer.grades, mark["seen"], strict=True):
        expected = grade.person.get(mark["line"])
        found = as_seen(expected)
        if found not in (seen, *mark["steps"]):
            expected = Mark(seen["points"], "person", why=seen["reason"]) if seen else None
        aside = {item.fingerprint: item for item in set_aside(answer.result, grade.sample)}
        yield MarkChange(
            sample=grade.sample,
            line=mark["line"],
            points=mark["points"],
            reason=mark["reason"],
            expected=expected,
            fingerprint=mark["fingerprint"],
            confirms=aside.get(mark["confirms"]),
            amends=found != seen,
        )


def _message(error: Exception) -> str:
    return printable(shortened(str(error)))

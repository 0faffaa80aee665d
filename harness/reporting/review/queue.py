"""The widget, and the kernel's side of its messages.

The browser keeps the cursor and whatever is being typed, so a busy kernel cannot mix them up. Each
request has an `id`, which its reply repeats, and is one of:

- `{"show": [key, ...]}`, answered with `screens`;
- `{"save": key, "marks": [...]}`, answered with `screens`, and `conflicts` or an `error`. A mark
  has its `line`, `points` and `reason`, the line's `fingerprint`, what was `seen` on each sample,
  and the fingerprint of any set-aside mark that it `confirms`.
"""

import random
from collections.abc import Iterable, Iterator
from pathlib import Path

import anywidget
import traitlets

from harness.console import printable, shortened
from harness.errors import HarnessError
from harness.grading.gradebook import Gradebook
from harness.grading.marking import MarkChange, save_marks
from harness.grading.result import Result
from harness.records.worksheets.grade import Mark
from harness.reporting.review.answers import Answer, Stop, set_aside, stops
from harness.reporting.review.screens import Json, as_seen, current_grades, row, screen

_BROWSER = Path(__file__).with_name("browser")
# A widget is one module that can import no file, so the scripts are joined and share their names.
_SCRIPTS = ("points.js", "marks.js", "cursor.js", "drawing.js", "widget.js")
_AHEAD = 25  # The browser holds this many screens, to go on with while the kernel is busy.


def review_queue(book: Gradebook, round: str | None = None) -> "ReviewQueue":
    """A widget for marking one round's answers, or those of every round, newest first."""
    rounds = [round] if round else book.store.rounds()[::-1]
    return ReviewQueue(book, stops([book.results(name) for name in rounds], random.Random()))


class ReviewQueue(anywidget.AnyWidget):
    """The review queue. `opening` is all that the browser needs to start without the kernel."""

    _esm = "\n".join((_BROWSER / name).read_text("utf-8") for name in _SCRIPTS)
    _css = (_BROWSER / "queue.css").read_text("utf-8")
    opening = traitlets.Dict().tag(sync=True)

    def __init__(self, book: Gradebook, stops: list[Stop]) -> None:
        self._book = book
        self._answers = {stop.answer.key: stop.answer for stop in stops}
        opening = {
            "stops": [
                {"key": stop.answer.key, "section": stop.section, "spot": stop.spot}
                for stop in stops
            ],
            "rows": [row(answer, answer.result) for answer in self._answers.values()],
            "screens": self._screens(stop.answer.key for stop in stops[:_AHEAD]),
            "ahead": _AHEAD,
            "problems": [printable(shortened(problem)) for problem in book.problems],
        }
        super().__init__(opening=opening)
        self.on_msg(lambda _widget, request, _buffers: self.send(self.reply(request)))

    def __repr__(self) -> str:
        return "<the review queue, which needs a running notebook: harness lab>"

    def reply(self, request: Json) -> Json:
        """Carry out one of the browser's requests."""
        if "show" in request:
            return {"id": request["id"], "screens": self._screens(request["show"])}
        key = request["save"]
        outcome: Json
        try:
            outcome = {"conflicts": self._save(self._answers[key], request["marks"])}
        except (HarnessError, OSError) as error:
            outcome = {"error": _message(error)}
        return {"id": request["id"], "screens": self._screens([key]), **outcome}

    def _screens(self, keys: Iterable[str]) -> list[Json]:
        screens = []
        for key in dict.fromkeys(keys):
            try:
                screens.append(screen(self._book, self._answers[key]))
            except (HarnessError, OSError) as error:
                screens.append({"key": key, "error": _message(error)})
        return screens

    def _save(self, answer: Answer, marks: list[Json]) -> dict[str, str]:
        """Store the marks on each of the answer's samples, and say by line why any was not."""
        result = self._book.result(answer.card, answer.round)
        changes = [change for mark in marks for change in _changes(answer, result, mark)]
        _, conflicts = save_marks(self._book, answer.card, answer.round, changes)
        return {conflict.change.line: conflict.why for conflict in conflicts}


def _changes(answer: Answer, result: Result, mark: Json) -> Iterator[MarkChange]:
    """One mark from the browser, as a change to each of the identical samples."""
    for grade, seen in zip(current_grades(answer, result), mark["seen"], strict=True):
        expected = grade.person.get(mark["line"])
        if as_seen(expected) != seen:
            expected = Mark(seen["points"], "person", why=seen["reason"]) if seen else None
        aside = {item.fingerprint: item for item in set_aside(result, grade.sample)}
        yield MarkChange(
            sample=grade.sample,
            line=mark["line"],
            points=mark["points"],
            reason=mark["reason"],
            expected=expected,
            fingerprint=mark["fingerprint"],
            confirms=aside.get(mark["confirms"]),
        )


def _message(error: Exception) -> str:
    return printable(shortened(str(error)))

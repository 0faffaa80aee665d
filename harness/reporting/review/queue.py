"""The review queue: step through the pending and unsure lines, and give each your points."""

from typing import Any

import ipywidgets as widgets

from harness.errors import InputError
from harness.grading.gradebook import Gradebook
from harness.records.cards.rubric import parse_points
from harness.reporting.html import Section, piece
from harness.reporting.transcripts import Shown


def review_queue(book: Gradebook, round: str | None = None) -> Any:
    """A widget for one round's open lines, or for those of every round, newest first."""
    return _Queue(book, [round] if round else book.store.rounds()[::-1]).box


class _Queue:
    def __init__(self, book: Gradebook, rounds: list[str]) -> None:
        self._book = book
        self._items = [
            (round, grade, line)
            for round in rounds
            for result in book.results(round)
            for grade in result.grades
            for line in grade.open_lines
        ]
        self._at = 0
        self._saved: dict[int, tuple[float, str]] = {}
        self._view, self._message = widgets.HTML(), widgets.HTML()
        self._points = widgets.Combobox(description="Points", layout={"width": "12em"})
        self._reason = widgets.Text(description="Reason", placeholder="Why, in a few words")
        self._reason.layout.flex = "1 1 20em"
        self._save = widgets.Button(description="Save", button_style="primary")
        self._back, self._skip = (widgets.Button(description=name) for name in ("Back", "Skip"))
        self._save.on_click(lambda _: self._store())
        self._back.on_click(lambda _: self._show(self._at - 1))
        self._skip.on_click(lambda _: self._show(self._at + 1))
        controls = [self._points, self._reason, self._save, self._skip, self._back]
        for button in controls[2:]:
            button.layout.width = "6em"
        row = widgets.HBox(controls, layout={"flex_flow": "row wrap"})
        self.box = widgets.VBox([self._view, row, self._message] if self._items else [self._view])
        self._show(0)

    def _show(self, at: int, message: str = "") -> None:
        self._at, done = at, at == len(self._items)
        for control in (self._points, self._reason, self._save, self._skip):
            control.disabled = done
        self._back.disabled = at == 0
        points, self._reason.value = self._saved.get(at, (None, ""))
        self._points.value = "" if points is None else f"{points:g}"
        self._message.value = _html("review.message", message, False)
        if done:
            self._view.value = _html("review.done", len(self._saved), len(self._items))
            return
        _, grade, name = self._items[at]
        shown = Shown(grade)
        row = next(row for row in shown.rows if row.line.id == name)
        choices = sorted({0, *(tier.points for tier in row.line.tiers)}, reverse=True)
        self._points.options = [f"{choice:g}" for choice in choices]
        self._points.placeholder = " or ".join(self._points.options)
        self._view.value = _html("review.item", shown, row, at + 1, len(self._items), points)

    def _store(self) -> None:
        round, grade, line = self._items[self._at]
        reason = self._reason.value
        try:
            points = grade.rubric.by_id[line].allowed(parse_points(self._points.value))
            self._book.override(grade.card, round, line, points, reason, grade.sample)
        except InputError as error:
            self._message.value = _html("review.message", f"Not saved: {error}", True)
            return
        self._saved[self._at] = points, reason
        self._show(self._at + 1, f"Saved {points:g} on {line} in {grade.card} {round}'s worksheet.")


def _html(name: str, *arguments: Any) -> str:
    return Section(piece(name, *arguments))._repr_html_()[0]

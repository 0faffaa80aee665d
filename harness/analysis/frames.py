"""The grades as tidy pandas frames. What was not graded is missing, never zero."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import pandas as pd

from harness.analysis import setups
from harness.analysis.tally import Tally
from harness.grading.gradebook import Gradebook
from harness.grading.result import Result
from harness.records.worksheets.grade import UNGRADED

_SAMPLES = """card round sample wording status total:float64 machine_total:float64 out_of:float64
    domain difficulty model asked_at:datetime64[us,UTC] seconds:float64 prompt_tokens:Int64
    completion_tokens:Int64 calls:Int64 flags error answer"""
_LINES = """card round sample wording section line kind points:float64 best:float64 met:boolean by
    unsure:bool machine_points:float64 why evidence"""
_ROUNDS = """round cards:Int64 graded:Int64 pending:Int64 errors:Int64 mean:float64 low:float64
    high:float64 out_of:float64 wording model note"""


def samples(book: Gradebook, rounds: Sequence[str] = ()) -> pd.DataFrame:
    rows = (
        (
            *(g.card, g.round, g.sample, g.wording, g.status, g.total, g.machine_total, g.out_of),
            *map(result.card.facts.get, ("domain", "difficulty")),
            *(s.model or result.setup.model or None, s.asked_at, s.seconds, s.prompt_tokens),
            *(s.completion_tokens, len(s.calls), "; ".join(s.flags), s.error, s.answer),
        )
        for result in _results(book, rounds)
        for g, s in zip(result.grades, result.transcript.samples, strict=True)
    )
    return _frame(book, _SAMPLES, rows)


def lines(book: Gradebook, rounds: Sequence[str] = ()) -> pd.DataFrame:
    rows = (
        (
            *(g.card, g.round, g.sample, g.wording, line.section, line.id, line.kind, mark.points),
            *(line.best, None if mark.points is None else mark.points == line.best, mark.by),
            *(mark.unsure, g.machine.get(line.id, UNGRADED).points, mark.why, mark.evidence),
        )
        for result in _results(book, rounds)
        for g in result.grades
        for line, mark in zip(g.rubric.lines, g.lines.values(), strict=False)  # An error has none.
    )
    return _frame(book, _LINES, rows)


def rounds(book: Gradebook) -> pd.DataFrame:
    rows = []
    for round in book.store.rounds():
        if results := book.results(round):
            tally = Tally(results)
            counts = len(results), tally.graded, tally.pending, tally.errors
            interval = (e.low, e.high) if (e := tally.estimate) else (None, None)
            wordings = ", ".join(dict.fromkeys(result.wording.id for result in results))
            about = wordings, setups.facts(results)["Model"], setups.note_of(results)
            rows.append((round, *counts, tally.mean, *interval, tally.out_of, *about))
    return _frame(book, _ROUNDS, rows)


def _results(book: Gradebook, rounds: Sequence[str]) -> Iterator[Result]:
    for round in rounds or book.store.rounds():
        yield from book.results(round)


def _frame(book: Gradebook, columns: str, rows: Iterable[tuple[Any, ...]]) -> pd.DataFrame:
    """`columns` are names, each with its type after a colon where it is not text."""
    pd.set_option("display.html.use_mathjax", False)  # Or Jupyter reads "$5 and $6" as a formula.
    types = dict(column.partition(":")[::2] for column in columns.split())
    frame = pd.DataFrame(list(rows), columns=list(types))
    frame = frame.astype({name: kind.replace(",", ", ") for name, kind in types.items() if kind})
    present = set(frame["round"])
    order = [round for round in book.store.rounds() if round in present]
    return frame.assign(round=pd.Categorical(frame["round"], order, ordered=True))

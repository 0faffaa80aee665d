"""Showing cards, samples, grades and comparisons in Jupyter."""

from collections.abc import Callable
from typing import Any

from IPython.core.getipython import get_ipython

from harness.analysis.comparison import Comparison
from harness.analysis.ranking import Ranking
from harness.grading.result import Result
from harness.records.cards.card import Card
from harness.records.transcripts.sample import Sample
from harness.records.worksheets.grade import Grade
from harness.reporting.card_score import CardScore
from harness.reporting.explanations import Moves, gaps
from harness.reporting.html import Section, piece
from harness.reporting.transcripts import Shown, by_card, parts_of


def _result(result: Result) -> str:
    cards, beyond = by_card([result], limit=20)
    scores = piece("round.scores", [CardScore(result)], judges=[], linked=False)
    return scores + piece("round.transcripts", cards, beyond)


_VIEWS: dict[type, Callable[[Any], str]] = {
    Card: lambda card: piece("parts.card", card),
    Sample: lambda sample: piece("parts.conversation", parts_of(sample), sample.error),
    Grade: lambda grade: piece("parts.sample", Shown(grade), True),
    Result: _result,
    Comparison: lambda comparison: piece("round.comparison", comparison, Moves(comparison)),
    Ranking: lambda ranking: piece("compare.standings", ranking, gaps(ranking)),
}


def as_html(value: object) -> str:
    return Section(_VIEWS[type(value)](value))._repr_html_()[0]


def install() -> None:
    if (shell := get_ipython()) and shell.display_formatter:
        for kind in _VIEWS:
            shell.display_formatter.formatters["text/html"].for_type(kind, as_html)

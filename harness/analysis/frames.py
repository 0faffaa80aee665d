"""The grades as tidy pandas frames. What was not graded is missing, never zero.

Their columns are described in `columns`.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import pandas as pd

from harness.analysis import setups
from harness.analysis.columns import (
    CardRow,
    ChangeRow,
    LineRow,
    LineScoreRow,
    PlaceRow,
    PointRow,
    RoundRow,
    SampleRow,
)
from harness.analysis.comparison import Comparison
from harness.analysis.packing import Columns, columns_type, pack, unpack
from harness.analysis.ranking import Ranking
from harness.analysis.redaction import PrivateBook
from harness.analysis.round_change import CardChange, LineChange
from harness.analysis.rubric_text import demand
from harness.analysis.tally import Tally, line_tallies
from harness.analysis.trend import Grid, Trend
from harness.grading.gradebook import Gradebook
from harness.grading.result import Result
from harness.grading.summaries import summarised
from harness.records.cards.placeholders import filled
from harness.records.cards.rubric import Line
from harness.records.worksheets.grade import UNGRADED, Grade


def samples(book: Gradebook, rounds: Sequence[str] = ()) -> pd.DataFrame:
    """A `SampleRow` for each sample of the rounds, or of all."""

    def rows(result: Result) -> list[SampleRow]:
        return [_sample(result, grade) for grade in result.grades]

    return _of_rounds(book, rounds, SampleRow, rows)


def lines(book: Gradebook, rounds: Sequence[str] = ()) -> pd.DataFrame:
    """A `LineRow` for each line of each sample of the rounds, or of all. An error has none."""

    def rows(result: Result) -> list[LineRow]:
        answered = [grade for grade in result.grades if grade.status != "error"]
        return [_line(result, grade, line) for grade in answered for line in result.wording.lines]

    return _of_rounds(book, rounds, LineRow, rows)


def card_scores(results: Iterable[Result], comparisons: Iterable[Comparison] = ()) -> pd.DataFrame:
    """A `CardRow` for each result. The `comparisons` give the verdicts on their later rounds."""
    verdicts = {
        (name, comparison.b): card.change.verdict
        for comparison in comparisons
        for name, card in comparison.cards.items()
    }
    rows = (_card(result, verdicts.get((result.card.name, result.round))) for result in results)
    return _frame(CardRow, rows)


def line_scores(results: Iterable[Result], comparisons: Iterable[Comparison] = ()) -> pd.DataFrame:
    """A `LineScoreRow` for each line of each result, with verdicts as in `card_scores`."""
    verdicts = {
        (name, comparison.b, line): item.change.verdict
        for comparison in comparisons
        for name, lines in comparison.lines.items()
        for line, item in lines.items()
    }
    rows = []
    for result in results:
        labels = _labels(result)
        for line, tally in line_tallies(result).items():
            decided = len(tally.points)
            row = LineScoreRow(
                card=result.card.name,
                round=result.round,
                line=line,
                label=labels[line],
                met=tally.met,
                decided=decided,
                pending=tally.pending,
                share=tally.met / decided if decided else None,
                lost=tally.lost / decided if decided else None,
                trial=result.setup.trial or None,
                verdict=verdicts.get((result.card.name, result.round, line)),
            )
            rows.append(row)
    return _frame(LineScoreRow, rows)


def most_moved(scores: pd.DataFrame, by: str, limit: int) -> pd.DataFrame:
    """The rows of the cards or lines that moved most, from the largest fall to the largest rise.

    Those with a clear verdict are taken first, the latest before the rest. Of those that never
    moved, none is taken unless nothing moved.

    Args:
        scores: A frame from `card_scores` or `line_scores`.
        by: The column that names a card or a line: "card" or "label".
        limit: How many cards or lines to keep.
    """
    # Variants are no steps in time, so they count only where there is no history.
    steps = scores[scores["trial"].isna()]
    counted = (steps if steps["round"].nunique() > 1 else scores).sort_values("round")
    is_clear = counted["verdict"].isin(["better", "worse"])
    shares = counted.groupby(by)["share"]
    sizes = pd.DataFrame(
        {
            "last_verdict": counted["round"].cat.codes.where(is_clear).groupby(counted[by]).max(),
            "span": shares.max() - shares.min(),
            "change": (shares.last() - shares.first()).fillna(0),
        }
    )
    if (sizes["span"] > 0).any():
        sizes = sizes[sizes["span"] > 0]
    kept = sizes.sort_values(["last_verdict", "span"], ascending=False).head(limit)
    order = kept.sort_values("change", kind="stable").index
    return scores.set_index(by).loc[order].reset_index()


def places(ranking: Ranking) -> pd.DataFrame:
    """A `PlaceRow` for each round of a ranking, from the highest score down."""
    rows = []
    for place in ranking.places:
        change = place.comparison.change if place.comparison else None
        carried_by = place.comparison.carried_by if place.comparison else None
        low, high = change.interval if change else (None, None)
        verdict = change.verdict if change else None
        row = PlaceRow(
            round=place.round,
            label=f"{place.round}: {place.label}" if place.label else place.round,
            difference=change.difference if change else None,
            low=low,
            high=high,
            verdict="unclear" if carried_by else verdict,
            carried_by=carried_by,
        )
        rows.append(row)
    return _frame(PlaceRow, rows)


def rounds(book: Gradebook) -> pd.DataFrame:
    """A `RoundRow` for each round."""
    every = (book.results(round) for round in book.store.rounds())
    return _frame(RoundRow, (_round(results) for results in every if results))


def changes(comparisons: Iterable[Comparison]) -> pd.DataFrame:
    """A `ChangeRow` for each card of each comparison, and for each of its lines."""
    rows = []
    for comparison in comparisons:
        for name, card in comparison.cards.items():
            rows.append(_change(comparison, name, card))
            rows += [_change(comparison, name, item) for item in comparison.lines[name].values()]
    return _frame(ChangeRow, rows)


def points(trend: Trend, grid: Grid) -> pd.DataFrame:
    """A `PointRow` for each round of a trend's `as_graded` or `levelled`."""
    rows = []
    for point in trend.points(grid):
        estimate, comparison = point.estimate, trend.comparisons.get(point.round)
        row = PointRow(
            round=point.round,
            step=point.step,
            trial=point.trial or None,
            label=setups.label_of(trend.rounds[point.round]),
            mean=estimate.mean if estimate else None,
            low=estimate.low if estimate else None,
            high=estimate.high if estimate else None,
            out_of=point.out_of,
            carried=point.carried,
            break_before=point.break_before,
            against=comparison.a if comparison else None,
            verdict=comparison.verdict if comparison else None,
        )
        rows.append(row)
    return _frame(PointRow, rows)


def _sample(result: Result, grade: Grade) -> SampleRow:
    sample = grade.transcript
    lowest, highest = grade.range or (None, None)
    facts = filled(result.card.facts, grade.case or {})
    return SampleRow(
        card=grade.card,
        round=result.round,
        sample=grade.sample,
        wording=grade.wording,
        status=grade.status,
        total=grade.total,
        machine_total=grade.machine_total,
        out_of=grade.out_of,
        domain=facts.get("domain"),
        difficulty=facts.get("difficulty"),
        model=sample.model or result.setup.model or None,
        asked_at=sample.asked_at,
        seconds=sample.seconds,
        prompt_tokens=sample.prompt_tokens,
        completion_tokens=sample.completion_tokens,
        calls=len(sample.calls),
        flags="; ".join(sample.flags),
        error=sample.error,
        answer=sample.answer,
        tools=", ".join(call.name for call in sample.calls),
        thinking=sample.thinking,
        trial=result.setup.trial or None,
        lowest=lowest,
        highest=highest,
        chosen=bool(sample.chosen),
        case=grade.case_text,
    )


def _line(result: Result, grade: Grade, line: Line) -> LineRow:
    mark = grade.lines[line.id]
    return LineRow(
        card=grade.card,
        round=result.round,
        sample=grade.sample,
        wording=grade.wording,
        section=line.section,
        line=line.id,
        kind=line.kind,
        points=mark.points,
        best=line.best,
        met=None if mark.points is None else mark.points == line.best,
        by=mark.by,
        unsure=mark.unsure,
        machine_points=grade.machine.get(line.id, UNGRADED).points,
        why=mark.why,
        evidence=mark.evidence,
        text=line.text,
        judge=mark.judge,
        trial=result.setup.trial or None,
        case=grade.case_text,
    )


def _labels(result: Result) -> dict[str, str]:
    """A label for each line. Lines that read alike are told apart by their ids."""
    texts = {line.id: f"{result.card.name}: {demand(line)}" for line in result.wording.lines}
    uses = Counter(texts.values())
    return {line: text if uses[text] == 1 else f"{text} ({line})" for line, text in texts.items()}


def _card(result: Result, verdict: str | None) -> CardRow:
    tally, statuses = Tally([result]), _statuses([result])
    return CardRow(
        card=result.card.name,
        round=result.round,
        wording=result.wording.id,
        graded=statuses["graded"],
        pending=statuses["pending"],
        errors=statuses["error"],
        mean=tally.mean,
        out_of=tally.out_of,
        share=None if tally.mean is None else tally.mean / tally.out_of,
        open_lines=len(tally.open_lines.get(result.card.name, ())),
        trial=result.setup.trial or None,
        verdict=verdict,
    )


def _round(results: Sequence[Result]) -> RoundRow:
    tally, statuses = Tally(results), _statuses(results)
    return RoundRow(
        round=results[0].round,
        cards=len(results),
        graded=statuses["graded"],
        pending=statuses["pending"],
        errors=statuses["error"],
        mean=tally.mean,
        low=tally.estimate.low if tally.estimate else None,
        high=tally.estimate.high if tally.estimate else None,
        out_of=tally.out_of,
        wording=", ".join(dict.fromkeys(result.wording.id for result in results)),
        model=setups.facts(results)["Model"],
        note=setups.note_of(results),
        open_lines=sum(map(len, tally.open_lines.values())),
        trial=setups.trial_of(results) or None,
        label=setups.label_of(results),
    )


def _statuses(results: Sequence[Result]) -> Counter[str]:
    return Counter(grade.status for result in results for grade in result.grades)


def _change(comparison: Comparison, card: str, item: CardChange | LineChange) -> ChangeRow:
    line = item.after.line if isinstance(item, LineChange) else None
    low, high = item.change.interval
    return ChangeRow(
        round=comparison.b,
        against=comparison.a,
        card=card,
        line=line.id if line else None,
        text=line.text if line else None,
        before=item.before.mean,
        after=item.after.mean,
        difference=item.change.difference,
        low=low,
        high=high,
        p_value=item.change.p_value,
        verdict=item.change.verdict,
    )


def _of_rounds(
    book: Gradebook, rounds: Sequence[str], kind: type, rows: Callable[[Result], list[Any]]
) -> pd.DataFrame:
    """A frame of each result's `rows`. Those of an unchanged round come from the cache."""

    def columns(round: str) -> Columns:
        return pack(kind, [row for result in book.results(round) for row in rows(result)])

    def cached(round: str) -> Columns:
        places = [(card, round) for card in book.store.cards_in(round)]
        name = f"{round}/{kind.__name__}"
        return summarised(book, name, places, columns_type(kind), lambda: columns(round))

    read = columns if isinstance(book, PrivateBook) else cached  # The cache has all the text.
    return unpack(kind, list(map(read, rounds or book.store.rounds())))


def _frame(kind: type, rows: Iterable[Any]) -> pd.DataFrame:
    """A frame of `rows`, which are of the class `kind`."""
    return unpack(kind, [pack(kind, list(rows))])

"""A comparison in words and as JSON."""

import textwrap
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from harness.analysis.pairing import gives_copies
from harness.analysis.round_change import LineChange, RoundChange
from harness.analysis.tally import Tally, figure, scale
from harness.console import printable
from harness.records.number_format import counted
from harness.stats.change import Change, Verdict

_MOST_NAMED = 3  # More cards than this are counted in a sentence, not named.
_LONGEST_VALUE = 70  # characters of a set-up's value
_SMALLEST_P_SHOWN = 0.001
_JSON_DECIMALS = 6


def sentence(comparison: RoundChange) -> str:
    """The verdict, the cards that went against it, and what it rests on."""
    a, b, change = comparison.a, comparison.b, comparison.change
    if not change:
        return f"{b} cannot be compared with {a}: every card had to be left out."
    text = _finding(comparison, change)
    if comparison.open_lines:
        text = f"On the lines decided in both, {text}"
    verdicts: tuple[Verdict, ...] = ("worse", "better")
    against = [
        f"{named(cards)} got {verdict}"
        for verdict in verdicts
        if verdict != change.verdict and (cards := comparison.cards_that_are(verdict))
    ]
    return f"{text}; {' and '.join(against)}." if against else f"{text}."


def _finding(comparison: RoundChange, change: Change) -> str:
    a, b, verdict = comparison.a, comparison.b, change.verdict
    out_of = scale(comparison.after.out_of)
    if verdict == "same":
        return f"{b} is the same as {a}, to within {figure(comparison.margin or 0)} out of {out_of}"
    if change.rests_on_cards:
        return f"{b} is {verdict} than {a} on {named(comparison.cards_that_are(verdict))}"
    if change.moved:
        verb = "rose" if verdict == "better" else "fell"
        before, after = comparison.before.mean or 0, comparison.after.mean or 0
        means = f"from {figure(before)} to {figure(after)}"
        text = f"{b} is {verdict} than {a}: the score {verb} {means} out of {out_of}"
        cards = comparison.cards_that_are(verdict)
        if cards and comparison.compared > 1:
            text += f", clearly so on {named(cards)}"
        return text
    if not change.difference:
        return f"{b} scored the same as {a}"
    way = "higher" if change.difference > 0 else "lower"
    text = f"{b} scored {figure(abs(change.difference))} points {way} than {a}"
    if change.reversible:
        return f"{text}, but the samples left out could reverse that"
    return f"{text}, which could be noise"


def named(cards: Sequence[str]) -> str:
    """A few cards by name, or the first of many and a count."""
    if len(cards) <= _MOST_NAMED:
        return ", ".join(cards)
    return f"{cards[0]} and {counted(len(cards) - 1, 'other card')}"


def advice(comparison: RoundChange) -> str:
    """The next step after an unclear verdict."""
    change = comparison.change
    if not change or change.verdict != "unclear" or comparison.a == comparison.b:
        return ""
    if gives_copies(r for card in comparison.cards.values() for r in (card.earlier, card.result)):
        return (
            "At temperature 0 more samples would teach nothing. Read the answers, or run both "
            "set-ups at the temperature that you use."
        )
    command = f"harness settle {comparison.a} {comparison.b}"
    if comparison.terms and comparison.terms.margin:
        command += f" --margin {comparison.terms.margin:g}"
    if change.reversible:
        return f"Grade what is pending; `{command}` retries the errors."
    return f"To settle it, run `{command}`."


def notes(comparison: RoundChange) -> list[str]:
    """Sentences on the pairing, the open lines, the judges and the test."""
    a, b = comparison.a, comparison.b
    found = list(comparison.pairing_notes)
    for name, lines in comparison.open_lines.items():
        card = comparison.cards[name]
        points = f"{scale(card.after.out_of)} of its {scale(card.result.wording.out_of)} points"
        found.append(
            f"{name}: compared on the lines decided in both rounds ({points}), "
            f"leaving out {', '.join(lines)}."
        )
    judges = comparison.judges
    if judges[a] and judges[b] and judges[a] != judges[b]:
        found.append(
            f"The rounds had different judges, which may itself move the score: "
            f"{', '.join(judges[a])} in {a} and {', '.join(judges[b])} in {b}."
        )
    if comparison.sequential:
        found.append(
            "`harness settle` has worked on these samples, so the test is the stricter one that "
            "holds whenever the sampling stopped."
        )
    return found


def text(comparison: RoundChange, next_step: str) -> str:
    """The verdict and the next step, each card from the largest fall up, and the remarks."""
    cards = comparison.cards
    blocks = [[sentence(comparison), next_step, *_suite_figures(comparison)]]
    for name in sorted(cards, key=lambda name: cards[name].change.difference):
        blocks.append(card_text(comparison, name))
    blocks.append(_remarks(comparison))
    paragraphs = ["\n".join(filter(None, block)) for block in blocks]
    return printable("\n\n".join(filter(None, paragraphs)))


def _suite_figures(comparison: RoundChange) -> list[str]:
    change, shown = comparison.change, comparison.shown_change
    if not change or not shown:
        return []
    subject = f"{comparison.b} minus {comparison.a}"
    if not comparison.carried_by:
        return [f"{subject}: {figures(change)}"]
    return [
        f"{subject} on {comparison.carried_by}: {figures(shown)}",
        f"The mean of all {counted(comparison.compared, 'card')} moved by "
        f"{figure(change.difference, '+')}, which alone would give no verdict.",
    ]


def card_text(comparison: RoundChange, name: str) -> list[str]:
    """A card's figures, and those of each line that moved at all."""
    card = comparison.cards[name]
    means = f"{figure(card.before.mean or 0)} → {figure(card.after.mean or 0)}"
    heading = f"{name}, wording {card.result.wording.id}: {means} / {card.after.out_of:g}"
    rows = [f"{heading}, {card.change.verdict}; {figures(card.change)}"]
    for round, tally in ((comparison.a, card.before), (comparison.b, card.after)):
        if tally.left_out:
            rows.append(f"  {round} leaves out {tally.left_out}")
    lines = sorted(comparison.lines[name].values(), key=lambda item: item.change.difference)
    return rows + [_line_text(item) for item in lines if item.change.difference]


def _line_text(item: LineChange) -> str:
    line = item.after.line
    verb = "met" if line.kind == "points" else "avoided"
    counts = " → ".join(f"{tally.met}/{len(tally.points)}" for tally in (item.before, item.after))
    moved = f"{figure(item.change.difference, '+'):>5}  {item.change.verdict:7}"
    return f"  {line.id:20} {moved}  {verb} {counts}"


def _remarks(comparison: RoundChange) -> list[str]:
    remarks = [f"Left out {name}: {why}." for name, why in comparison.left_out.items()]
    remarks += notes(comparison)
    for item in comparison.setup:
        before = textwrap.shorten(item.before, _LONGEST_VALUE)
        after = textwrap.shorten(item.after, _LONGEST_VALUE)
        verb = "changed" if item.is_known else "may have changed"
        remarks.append(f"{item.what} {verb}: {before} → {after}")
    if comparison.note:
        remarks.append(f"Note on {comparison.b}: {comparison.note}")
    return remarks


def figures(change: Change) -> str:
    """A difference with its interval and p-value."""
    low, high = (figure(end, "+") for end in change.interval)
    p_value = f"p = {change.p_value:.2g}"
    if change.p_value < _SMALLEST_P_SHOWN:
        p_value = f"p < {_SMALLEST_P_SHOWN}"
    return f"{figure(change.difference, '+')} points (95% interval {low} to {high}, {p_value})"


def as_json(comparison: RoundChange) -> dict[str, Any]:
    """The keys are described in docs/reports.md and docs/comparing.md."""
    return _change_json(comparison.change) | {
        "a": {"round": comparison.a, **_tally_json(comparison.before)},
        "b": {"round": comparison.b, **_tally_json(comparison.after)},
        "summary": sentence(comparison),
        "advice": advice(comparison),
        "carried_by": comparison.carried_by,
        "test": "sequential" if comparison.sequential else "permutation",
        "margin": comparison.margin,
        "wording": comparison.wording,
        "judges": comparison.judges,
        "compared": comparison.compared,
        "cards": {name: _card_json(comparison, name) for name in comparison.cards},
        "left_out": comparison.left_out,
        "setup": [asdict(difference) for difference in comparison.setup],
        "notes": notes(comparison),
    }


def _card_json(comparison: RoundChange, name: str) -> dict[str, Any]:
    card = comparison.cards[name]
    return _change_json(card.change) | {
        "wording": card.result.wording.id,
        "out_of": card.after.out_of,
        "open_lines": list(card.open_lines),
        "a": _tally_json(card.before),
        "b": _tally_json(card.after),
        "lines": {line: _change_json(item.change) for line, item in comparison.lines[name].items()},
    }


def _tally_json(tally: Tally) -> dict[str, Any]:
    return {
        "mean": tally.mean,
        "graded": tally.graded,
        "pending": tally.pending,
        "errors": tally.errors,
    }


def _change_json(change: Change | None) -> dict[str, Any]:
    if not change:
        return {"verdict": "unclear", "difference": None, "interval": None, "p_value": None}
    return asdict(change) | {
        "difference": round(change.difference, _JSON_DECIMALS),
        "interval": [round(end, _JSON_DECIMALS) for end in change.interval],
    }

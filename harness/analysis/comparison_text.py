"""A comparison in words and as JSON."""

from collections.abc import Sequence
from dataclasses import asdict
from statistics import fmean
from typing import Any

from harness.analysis.round_change import CardChange, CaseChange, LineChange, RoundChange
from harness.analysis.rubric_text import demand
from harness.analysis.tally import Tally
from harness.console import printable
from harness.records.number_format import counted, figure, scale, share
from harness.stats.change import Change, Verdict
from harness.stats.scores import TINY

_MOST_NAMED = 3  # More cards than this are counted in a sentence, not named.
_MOST_CASES = 5  # of one card, in each of its two lists
_LONGEST_TEXT = 70  # characters of a line, a case or a set-up's value
_SMALLEST_P_SHOWN = 0.001
_JSON_DECIMALS = 6


def sentence(comparison: RoundChange) -> str:
    """The verdict, the cards that went against it or look broken, and what it rests on."""
    a, b, change = comparison.a, comparison.b, comparison.change
    if not change:
        return f"{b} cannot be compared with {a}: every card had to be left out."
    clauses = [_finding(comparison, change)]
    verdicts: tuple[Verdict, ...] = ("worse", "better")
    for verdict in verdicts:
        if verdict != change.verdict and (cards := comparison.cards_that_are(verdict)):
            clauses.append(f"{named(cards)} got {verdict}")
    broken = comparison.looks_broken
    if broken and change.verdict == "unclear" and comparison.compared > 1:
        clauses.append(f"{named(broken)} {'look' if len(broken) > 1 else 'looks'} broken")
    is_partial = comparison.open_lines and change.verdict != "same"
    caveat = "On the lines decided in both, " if is_partial else ""
    return f"{caveat}{'; '.join(clauses)}."


def _finding(comparison: RoundChange, change: Change) -> str:
    a, b, verdict, shown = comparison.a, comparison.b, change.verdict, change.shown
    if verdict == "same":
        whole = fmean(pair.new.wording.out_of for pair in comparison.pairs.values())
        margin = figure(comparison.margin or 0)
        return f"{b} is the same as {a}, to within {margin} out of {scale(whole)}"
    if change.rests_on_cards:
        return f"{b} is {verdict} than {a} on {named(comparison.cards_that_are(verdict))}"
    if change.moved:
        verb = "rose" if verdict == "better" else "fell"
        means = f"from {shown.before} to {shown.after} out of {scale(comparison.after.out_of)}"
        text = f"{b} is {verdict} than {a}: the score {verb} {means}"
        cards = comparison.cards_that_are(verdict)
        if cards and comparison.compared > 1:
            text += f", clearly so on {named(cards)}"
        return text

    text = f"{b} scored the same as {a}"
    if change.difference:
        way = "higher" if change.difference > 0 else "lower"
        text = f"{b} scored {shown.difference.lstrip('+−')} points {way} than {a}"
    if change.reversible:
        return f"{text}, but the samples left out could reverse that"
    if cause := ungraded(comparison):
        return f"{text}, but {cause} could hide a change"
    if comparison.copies:
        return f"{text}, at temperature 0, where repeats are copies of one answer"
    return f"{text}, which could be noise" if change.difference else text


def ungraded(comparison: RoundChange) -> str:
    """What has no grade and keeps the rounds from being the `same`, like `errors on e19`."""
    if comparison.margin is None:  # `same` is not in question, and open lines have their own words.
        names = [name for name, pair in comparison.pairs.items() if pair.has_many_errors]
        return f"errors on {named(names)}" if names else ""
    evidence = comparison.evidence
    names = evidence.hiding
    if not names and comparison.verdict == "unclear" and evidence.looks_the_same:
        names = [name for name, card in evidence.cards.items() if card.hidden > TINY]
    kinds = set()
    for name in names:
        pair = comparison.pairs[name]
        kinds |= {grade.status for grade in (*pair.old.grades, *pair.new.grades)}
    causes = {"pending": "ungraded lines", "error": "errors"}
    found = " and ".join(cause for status, cause in causes.items() if status in kinds)
    return f"{found} on {named(names)}" if found else ""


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
    if comparison.copies:
        return (
            "At temperature 0 more samples would teach nothing. Read the answers, or run both "
            "set-ups at the temperature that you use."
        )
    command = f"harness settle {comparison.a} {comparison.b}"
    if comparison.terms and comparison.terms.margin:
        command += f" --margin {comparison.terms.margin:g}"
    if not (change.reversible or ungraded(comparison)):
        return f"To settle it, run `{command}`."
    results = [result for pair in comparison.pairs.values() for result in (pair.old, pair.new)]
    if any(grade.status == "pending" for result in results for grade in result.grades):
        return f"Mark what is pending, or set a judge. Then run `{command}`."
    return f"To settle it, run `{command}`, which asks the failed samples again."


def notes(comparison: RoundChange) -> list[str]:
    """Sentences on the pairing, the open lines, the judges and the test."""
    a, b = comparison.a, comparison.b
    found = [note for pair in comparison.pairs.values() for note in pair.notes]
    for name, lines in comparison.open_lines.items():
        card, wording = comparison.cards[name], comparison.cards[name].result.wording
        points = f"{scale(card.after.out_of)} of its {scale(wording.out_of)} points"
        texts = ", ".join(f"“{_short(wording.by_id[line].text).rstrip('.')}”" for line in lines)
        found.append(
            f"{name}: compared on the lines decided in both rounds ({points}), leaving out {texts}."
        )
    judges = comparison.judges
    if judges[a] and judges[b] and judges[a] != judges[b]:
        found.append(
            f"The rounds had different judges, which may itself move the score: "
            f"{', '.join(judges[a])} in {a} and {', '.join(judges[b])} in {b}."
        )
    if comparison.copies:
        found.append(
            "At temperature 0, repeats are copies. Each card or case counts as one answer, and "
            "there is no p-value."
        )
    elif comparison.sequential:
        found.append(
            "Samples were added after a look at the scores, by `settle` or `run --samples`. "
            "The test allows for that, so it needs more evidence."
        )
    changes = [comparison.shown_change, *(card.change for card in comparison.cards.values())]
    remarks = (_on_interval(change, comparison.margin) for change in changes if change)
    return found + list(dict.fromkeys(filter(None, remarks)))


def _on_interval(change: Change, margin: float | None) -> str:
    """Why the interval seems to differ from the verdict, where it does."""
    low, high = change.interval
    if change.p_value is None:
        return ""
    if change.moved and low <= 0 <= high:
        return (
            "An interval can reach zero beside a clear verdict, as it also allows for extreme "
            "scores that no sample has shown."
        )
    if change.verdict == "unclear" and not low <= 0 <= high:
        return (
            "An interval can miss zero beside an unclear verdict, as only the verdict allows for "
            "the other comparisons and for the samples left out."
        )
    if change.verdict == "same" and margin and max(-low, high) > margin:
        return (
            "The interval reaches past the margin, as `same` rules out each side with 95% "
            "confidence, and the interval both at once."
        )
    return ""


def opening(comparison: RoundChange, next_step: str) -> list[str]:
    """The verdict, what moved across the cards, other causes, and what to do."""
    checks = [check.sentence for check in comparison.moved_checks]
    return list(filter(None, [sentence(comparison), *checks, *comparison.causes, next_step]))


def text(comparison: RoundChange, next_step: str) -> str:
    """The verdict and what moved, each card from the largest fall up, and the remarks."""
    cards = comparison.cards
    blocks = [[*opening(comparison, next_step), *_suite_figures(comparison)]]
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
        f"{change.shown.difference}, which alone would give no verdict.",
    ]


def card_text(comparison: RoundChange, name: str) -> list[str]:
    """A card's figures, and those of each line and case that moved at all."""
    card = comparison.cards[name]
    shown, verdict = card.change.shown, str(card.change.verdict)
    if name in comparison.looks_broken:
        verdict += ", but looks broken"
    elif comparison.verdict == "same":  # Only the suite can be the `same`.
        verdict = "no large change"
    means = f"{shown.before} → {shown.after} / {scale(card.after.out_of)}"
    rows = [f"{name}: {means}, {verdict}; {figures(card.change)}"]
    for round, tally in ((comparison.a, card.before), (comparison.b, card.after)):
        if tally.left_out:
            rows.append(f"  {round} leaves out {tally.left_out}")
    lines = sorted(comparison.lines[name].values(), key=lambda item: item.change.difference)
    rows += [_line_text(item) for item in lines if item.change.difference]
    return rows + _cases_text(card, comparison.b)


def _line_text(item: LineChange) -> str:
    before = f"{item.before.met:,} of {len(item.before.points):,}"
    after = share(item.after.met, len(item.after.points), "answer")
    moved = f"{item.change.shown.difference:>5}  {item.change.verdict:7}"
    return f"  {moved}  {_short(demand(item.after.line))} ({before} → {after})"


def _cases_text(card: CardChange, round: str) -> list[str]:
    """The cases that changed most, and then the lowest of those that fail as they did before."""
    changed = sorted(card.changed_cases, key=lambda case: -abs(case.difference))
    still_failing = [case for case in card.failing_cases if abs(case.difference) <= TINY]
    if not changed and not still_failing:
        return []
    failing = share(len(card.failing_cases), len(card.cases), "case")
    rows = [f"  {failing} missed full marks in {round}, and {len(changed):,} changed:"]
    for cases in (changed, still_failing):
        rows += map(_case_text, cases[:_MOST_CASES])
        if more := cases[_MOST_CASES:]:
            rows.append(f"    and {len(more):,} more")
    return rows


def _case_text(case: CaseChange) -> str:
    means = f"{case.shown.before} → {case.shown.after} / {scale(case.after.out_of)}"
    return f"    {means}  {_short(case.label)}"


def _short(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= _LONGEST_TEXT else f"{text[: _LONGEST_TEXT - 1]}…"


def _remarks(comparison: RoundChange) -> list[str]:
    remarks = [f"Left out {name}: {why}." for name, why in comparison.left_out.items()]
    remarks += notes(comparison)
    for item in comparison.setup:
        verb = "changed" if item.is_known else "may have changed"
        remarks.append(f"{item.what} {verb}: {_short(item.before)} → {_short(item.after)}")
    if comparison.note:
        remarks.append(f"Note on {comparison.b}: {comparison.note}")
    return remarks


def figures(change: Change) -> str:
    """A difference with its interval and p-value."""
    points = f"{change.shown.difference} points"
    return points if change.p_value is None else f"{points} ({evidence(change)})"


def evidence(change: Change) -> str:
    """The interval and the p-value, or nothing where repeats are copies."""
    if change.p_value is None:
        return ""
    low, high = (figure(end, "+") for end in change.interval)
    p_value = f"p = {change.p_value:.2g}"
    if change.p_value < _SMALLEST_P_SHOWN:
        p_value = f"p < {_SMALLEST_P_SHOWN}"
    return f"95% interval {low} to {high}, {p_value}"


def as_json(comparison: RoundChange) -> dict[str, Any]:
    """The keys are described in docs/reference.md."""
    was_bet_on = comparison.sequential or comparison.verdict == "same"
    return _change_json(comparison.change) | {
        "a": {"round": comparison.a, **_tally_json(comparison.before)},
        "b": {"round": comparison.b, **_tally_json(comparison.after)},
        "summary": sentence(comparison),
        "advice": advice(comparison),
        "carried_by": comparison.carried_by,
        "looks_broken": comparison.looks_broken,
        "test": "sequential" if was_bet_on else "permutation",
        "copies": comparison.copies,
        "margin": comparison.margin,
        "wording": comparison.wording,
        "judges": comparison.judges,
        "compared": comparison.compared,
        "checks": {
            name: {
                "a": {"held": check.before.held, "of": check.before.of},
                "b": {"held": check.after.held, "of": check.after.of},
                "verdict": check.change.verdict,
            }
            for name, check in comparison.checks.items()
        },
        "cards": {name: _card_json(comparison, name) for name in comparison.cards},
        "left_out": comparison.left_out,
        "causes": comparison.causes,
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
        "cases": [
            {"case": case.after.grades[0].case, "a": case.before.mean, "b": case.after.mean}
            for case in card.cases
        ],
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
    keys = {key: value for key, value in vars(change).items() if key != "means"}
    return keys | {
        "difference": round(change.difference, _JSON_DECIMALS),
        "interval": [round(end, _JSON_DECIMALS) for end in change.interval],
    }

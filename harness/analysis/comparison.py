"""Whether one round is really better or worse than another, by card and by line."""

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any
from xml.etree import ElementTree

from harness.analysis import setups
from harness.analysis.statistics import Change, Verdict, compare, compare_each
from harness.analysis.tally import LineTally, Tally, figure, line_tallies, scale, scores_of
from harness.console import printable
from harness.errors import InputError
from harness.grading.gradebook import Gradebook
from harness.grading.rescoring import regraded
from harness.grading.result import Result
from harness.records.figures import counted
from harness.records.store import Store
from harness.records.worksheets.grade import Grade


@dataclass(frozen=True)
class LineChange:
    before: LineTally
    after: LineTally
    change: Change


@dataclass(frozen=True)
class CardChange:
    """`result` is the later round's, and `before` stands under its wording."""

    before: Tally
    after: Tally
    change: Change
    result: Result


def compare_rounds(book: Gradebook, a: str, b: str) -> "Comparison":
    """Stored grades that have drifted are graded afresh, so that one grader marks both rounds."""
    notes = []

    def current(result: Result) -> Result:
        if not (drift := book.drift(result)):
            return result
        stale = f"{counted(len(drift), 'stored grade')} in {result.round} would now differ"
        notes.append(f"{result.card.name}: {stale}; only this comparison uses the new points.")
        sheet = regraded(result.sheet, result.transcript.samples, result.wording, book.scorer)
        return replace(result, sheet=sheet)

    comparison = Comparison(book, a, b, *([*map(current, book.results(r))] for r in (a, b)))
    comparison.notes += notes
    return comparison


def previous_round(store: Store, round: str) -> str | None:
    """The latest earlier round that asked any of this round's cards."""
    rounds, cards = store.rounds(), store.cards_in(round)
    earlier = reversed(rounds[: rounds.index(round)])
    return next((r for r in earlier if any(store.result_path(c, r).exists() for c in cards)), None)


def prompt_changed(a: Result, b: Result) -> bool:
    """Whether the rounds share no prompt, going by what was asked and not by today's card."""

    def asked(result: Result) -> set[tuple[str, ...]]:
        samples = (sample for sample in result.transcript.samples if not sample.error)
        return {tuple(" ".join(turn.user.split()) for turn in sample.turns) for sample in samples}

    old, new = asked(a), asked(b)
    return bool(old and new) and old.isdisjoint(new)


class Comparison:
    """Round `b` against round `a`, both under b's wording of each card. Nothing is written.

    `left_out` says why each other card is not in `cards`, and `notes` what regrading `a` did.
    """

    def __init__(
        self, book: Gradebook, a: str, b: str, before: Sequence[Result], after: Sequence[Result]
    ) -> None:
        self.a, self.b = a, b
        self.note = setups.note_of(after)
        self.setup = setups.differences(before, after)
        self.left_out: dict[str, str] = {}
        self.notes: list[str] = []
        self._pairs: dict[str, tuple[Result, Result]] = {}
        self._pending: list[tuple[Result, Result]] = []
        old, new = ({result.card.name: result for result in side} for side in (before, after))
        for name in new | old:
            if name in old and name in new:
                self._pair(book, old[name], new[name])
            else:
                self.left_out[name] = f"no samples in {b if name in old else a}"
        scores = {name: (scores_of(x), scores_of(y)) for name, (x, y) in self._pairs.items()}
        suite, changes = compare(scores)
        self._pairs = {n: pair for n, pair in self._pairs.items() if n not in self.left_out}
        self.cards = {
            name: CardChange(Tally([x]), Tally([y]), changes[name], y)
            for name, (x, y) in self._pairs.items()
        }
        self.before = Tally([x for x, _ in self._pairs.values()])
        self.after = Tally([y for _, y in self._pairs.values()])
        self.change = self._doubted(suite) if self.cards else None

    def _pair(self, book: Gradebook, stored: Result, new: Result) -> None:
        name = new.card.name
        if prompt_changed(stored, new):
            self.left_out[name] = "its prompt changed"
            return
        try:
            old = book.under(stored, new.wording)
        except InputError as error:
            self.left_out[name] = f"{self.a} cannot be graded under {new.wording.id} ({error})"
            return
        self.notes += _regrading_notes(book, stored, old)
        tallies = {self.a: Tally([old]), self.b: Tally([new])}
        if waiting := [f"{t.pending:,} in {round}" for round, t in tallies.items() if t.pending]:
            lines = (n for r in (old, new) for n, t in line_tallies(r).items() if t.pending)
            named = ", ".join(dict.fromkeys(lines))
            self.left_out[name] = f"it has samples pending on {named} ({' and '.join(waiting)})"
            self._pending.append((old, new))
            return
        # A card of errors stays in the test, where they may put the verdict in doubt.
        if failed := [round for round, tally in tallies.items() if not tally.graded]:
            self.left_out[name] = f"every sample in {' and '.join(failed)} is an error"
        self._pairs[name] = old, new

    def _doubted(self, change: Change) -> Change:
        """The change, made unclear if deciding the pending cards could turn it around."""
        if change.verdict == "unclear":
            return change
        rose = change.difference > 0
        gaps = [_bound(new, not rose) - _bound(old, rose) for old, new in self._pending]
        if (change.difference * self.compared + sum(gaps)) * change.difference > 0:
            return change
        interval = min(change.interval[0], 0), max(change.interval[1], 0)
        return replace(change, verdict="unclear", interval=interval, reversible=True)

    @property
    def compared(self) -> int:
        """How many cards the verdict rests on."""
        return len(self.cards)

    @property
    def verdict(self) -> Verdict:
        return self.change.verdict if self.change else "unclear"

    @property
    def wording(self) -> str:
        return ", ".join(dict.fromkeys(card.result.wording.id for card in self.cards.values()))

    @cached_property
    def lines(self) -> dict[str, dict[str, LineChange]]:
        """Each card's lines. Together they share one allowance of false alarms."""
        tallies = {
            (name, old.line.id): (old, new)
            for name, (x, y) in self._pairs.items()
            for old, new in zip(line_tallies(x).values(), line_tallies(y).values(), strict=True)
        }
        changes = compare_each({key: (x.scores, y.scores) for key, (x, y) in tallies.items()})
        found: dict[str, dict[str, LineChange]] = {name: {} for name in self.cards}
        for (name, line), change in changes.items():
            found[name][line] = LineChange(*tallies[name, line], change)
        return found

    @property
    def sentence(self) -> str:
        """The verdict in one sentence."""
        a, b, change = self.a, self.b, self.change
        if not change:
            return f"{b} cannot be compared with {a}: every card had to be left out."
        size, rose = figure(abs(change.difference)), change.difference > 0
        if change.verdict != "unclear" and change.rests_on_cards:
            text = f"{b} is {change.verdict} than {a} on {self._cards_that_are(change.verdict)}"
        elif change.verdict != "unclear":
            means = f"from {figure(self.before.mean or 0)} to {figure(self.after.mean or 0)}"
            text = f"{b} is {change.verdict} than {a}: the score {'rose' if rose else 'fell'} "
            text += f"{means} out of {scale(self.after.out_of)}"
        elif not change.difference:
            text = f"{b} scored the same as {a}"
        else:
            text = f"{b} scored {size} points {'higher' if rose else 'lower'} than {a}, "
            doubt = "but the samples left out could reverse that"
            text += doubt if change.reversible else "which could be noise"
        others: list[Verdict] = [v for v in ("worse", "better") if v != change.verdict]
        against = [f"{cards} got {v}" for v in others if (cards := self._cards_that_are(v))]
        return text + (f"; {' and '.join(against)}." if against else ".")

    @property
    def advice(self) -> str:
        """What would settle an unclear verdict."""
        if self.change and self.change.reversible:
            return "Grade what is pending and resume the round to retry its errors."
        if not (self.change and (needed := self.change.samples_needed)):
            return ""
        size = f"About {needed:,} samples" if needed <= 1000 else "Only over 1,000 samples"
        nearest = [n for n, card in self.cards.items() if card.change.samples_needed == needed]
        subject = f"the change on {nearest[0]}" if nearest and self.compared > 1 else "it"
        return f"{size} a card in each round would settle {subject}."

    def _cards_that_are(self, verdict: Verdict) -> str:
        names = [name for name, card in self.cards.items() if card.change.verdict == verdict]
        return ", ".join(names) if len(names) <= 3 else counted(len(names), "card")

    def __repr__(self) -> str:
        return f"<Comparison: {self.sentence}>"

    def to_json(self) -> dict[str, Any]:
        def side(tally: Tally) -> dict[str, Any]:
            return {key: getattr(tally, key) for key in ("mean", "graded", "pending", "errors")}

        cards = {
            name: _plain(card.change)
            | {"wording": card.result.wording.id, "out_of": card.after.out_of}
            | {"a": side(card.before), "b": side(card.after)}
            | {"lines": {key: _plain(item.change) for key, item in self.lines[name].items()}}
            for name, card in self.cards.items()
        }
        return _plain(self.change) | {
            "a": {"round": self.a, **side(self.before)},
            "b": {"round": self.b, **side(self.after)},
            "summary": self.sentence,
            "wording": self.wording,
            "compared": self.compared,
            "cards": cards,
            "left_out": self.left_out,
            "setup": [asdict(difference) for difference in self.setup],
            "notes": self.notes,
        }

    def text(self) -> str:
        rows = [self.sentence, *filter(None, [self.advice])]
        rows += [f"{self.b} minus {self.a}: {_figures(self.change)}"] if self.change else []
        for name in sorted(self.cards, key=lambda name: self.cards[name].change.difference):
            rows += ["", *self._card_text(name)]
        remarks = [f"Left out {name}: {why}." for name, why in self.left_out.items()] + self.notes
        for item in self.setup:
            before, after = (textwrap.shorten(x, 70) for x in (item.before, item.after))
            remarks.append(f"{item.what} changed: {before} → {after}")
        remarks += [f"Note on {self.b}: {self.note}"] if self.note else []
        return printable("\n".join(rows + [""] * bool(remarks) + remarks))

    def _card_text(self, name: str) -> Iterator[str]:
        card = self.cards[name]
        means = " → ".join(figure(side.mean or 0) for side in (card.before, card.after))
        heading = f"{name}, wording {card.result.wording.id}: {means} / {card.after.out_of:g}"
        yield f"{heading}, {card.change.verdict}; {_figures(card.change)}"
        for round, side in ((self.a, card.before), (self.b, card.after)):
            if side.left_out:
                yield f"  {round} leaves out {side.left_out}"
        for line, item in sorted(self.lines[name].items(), key=lambda x: x[1].change.difference):
            if difference := item.change.difference:
                verb = "met" if item.after.line.kind == "points" else "avoided"
                counts = " → ".join(f"{t.met}/{len(t.points)}" for t in (item.before, item.after))
                moved = f"{figure(difference, '+'):>5}  {item.change.verdict:7}"
                yield f"  {line:20} {moved}  {verb} {counts}"

    def to_junit(self) -> str:
        """A test for the suite and one for each card. Worse fails, and left out is skipped."""
        outcomes = {"worse": "failure"}
        whole = outcomes.get(self.verdict) if self.compared else "error"
        cases = [("suite", "all cards", whole, self.text())]
        for name, card in self.cards.items():
            text = "\n".join(self._card_text(name))
            cases.append(("cards", name, outcomes.get(card.change.verdict), text))
        cases += [("cards", name, "skipped", why) for name, why in self.left_out.items()]
        kinds = [outcome for _, _, outcome, _ in cases]
        totals = {"failures": "failure", "errors": "error", "skipped": "skipped"}
        counts = {key: str(kinds.count(kind)) for key, kind in totals.items()}
        root = ElementTree.Element("testsuites")
        title = f"{self.b} against {self.a}"
        suite = ElementTree.SubElement(root, "testsuite", counts, name=title, tests=str(len(cases)))
        for group, name, outcome, text in cases:
            case = ElementTree.SubElement(suite, "testcase", classname=group, name=name)
            message = {"message": text.partition("\n")[0]} if outcome else {}
            ElementTree.SubElement(case, outcome or "system-out", message).text = text
        ElementTree.indent(root)
        xml = printable(ElementTree.tostring(root, "unicode", xml_declaration=True))
        return xml.translate({0xFFFE: "?", 0xFFFF: "?"})  # XML forbids these two as well.


def _plain(change: Change | None) -> dict[str, Any]:
    if not change:
        return {"verdict": "unclear", "difference": None, "interval": None, "p_value": None}
    interval = [round(end, 6) for end in change.interval]
    return asdict(change) | {"difference": round(change.difference, 6), "interval": interval}


def _figures(change: Change) -> str:
    low, high = (figure(end, "+") for end in change.interval)
    p_value = "p < 0.001" if change.p_value < 0.001 else f"p = {change.p_value:.2g}"
    return f"{figure(change.difference, '+')} points (95% interval {low} to {high}, {p_value})"


def _bound(result: Result, highest: bool) -> float:
    """The card's mean if all that is undecided went one way."""

    def total(grade: Grade) -> float:
        if grade.status != "pending":
            return grade.out_of * highest if grade.total is None else grade.total
        points = (
            (line.best if highest else line.worst) if mark.points is None else mark.points
            for line, mark in zip(grade.rubric.lines, grade.lines.values(), strict=True)
        )
        return max(0, sum(points))

    return sum(map(total, result.grades)) / len(result.grades)


def _regrading_notes(book: Gradebook, stored: Result, moved: Result) -> Iterator[str]:
    """Own up to what the other wording did to the earlier round."""
    if moved is stored:
        return
    card, round, old, new = stored.card.name, stored.round, stored.wording, moved.wording
    name = f"{old.id} as it then read" if old.id == new.id else old.id
    text = f"{card}: {round} stands under {name} and is regraded here under {new.id}"
    before, after = Tally([stored]).mean, Tally([moved]).mean
    if before is not None and after is not None and before != after:
        text += f", which moves its mean from {figure(before)} to {figure(after)}"
        try:
            book.scorer.choose(replace(stored.card, wordings=(new,)), stored.transcript.samples)
        except InputError:
            text += f". That wording is not meant for {round}'s set-up, so it may be unfair to it"
    yield text + (", which leaves its mean as it was." if before == after is not None else ".")
    dropped = [x for x in moved.aside if x not in stored.aside and x.mark.points is not None]
    if lines := ", ".join(dict.fromkeys(item.line for item in dropped)):
        verdicts = f"{counted(len(dropped), 'verdict')} by a person or the judge in {round}"
        yield f"{card}: {verdicts} cannot be used here, as {new.id} words {lines} differently."
    if stored.own_total is not None:
        yield f"{card}: your own total for {round} is not used under another wording."

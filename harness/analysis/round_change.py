"""Whether one round is really better or worse than another, by card and by line."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from harness.analysis import setups
from harness.analysis.pairing import Paired, pair_cards
from harness.analysis.tally import LineTally, Tally, line_tallies
from harness.grading.gradebook import Gradebook
from harness.grading.result import Result
from harness.records.cards.rubric import Line
from harness.records.settled import Terms, terms_between
from harness.records.worksheets.grade import Grade
from harness.stats import fixed_size, sequential
from harness.stats.change import Change, Verdict
from harness.stats.sequential import CardEvidence, SuiteEvidence


@dataclass(frozen=True)
class LineChange:
    """One line in round A (`before`) and round B (`after`), and the verdict on it."""

    before: LineTally
    after: LineTally
    change: Change


@dataclass(frozen=True)
class CardChange:
    """One card in round A (`before`) and round B (`after`), and the verdict on it.

    Attributes:
        result: Round B's result.
        earlier: Round A's result, under the wording of `result`.
        open_lines: The lines that are left out, as they are not decided in both rounds.
    """

    before: Tally
    after: Tally
    change: Change
    result: Result
    earlier: Result
    open_lines: tuple[str, ...]


@dataclass(frozen=True)
class Movement:
    """A card that clearly moved, or that has a line which did, traced to the answers.

    Attributes:
        card: The card's name.
        verdict: The card's, or where that is unclear the line's.
        line: The line that moved most that way. It is None if only a person's totals show it.
        before: Round A's grades that show it. For a fall, these met the line.
        after: Round B's grades that show it. For a fall, these lost points on the line.
    """

    card: str
    verdict: Verdict
    line: Line | None
    before: list[Grade]
    after: list[Grade]


class RoundChange:
    """Round `b` against round `a`, both under b's wording of each card. Nothing is written.

    Args:
        book: The workspace's grades.
        a: The name of the round before.
        b: The name of the round after.
        before: The results of `a` to compare.
        after: The results of `b` to compare.
        afresh: Grade drifted grades again, so that one grader marks both rounds.
        among: How many comparisons share the allowance of false alarms. Two rounds that were
            settled keep their verdict, and so an allowance of their own.

    Attributes:
        before: The compared cards in `a`, on the lines decided in both rounds.
        after: The same in `b`.
        change: The suite's change, or None where no card could be compared.
        cards: Each compared card's change.
        left_out: Why each other card is not compared.
        pairing_notes: How the cards were made comparable.
        note: The user's note on `b`.
        setup: What differs in the set-up.
        setup_remark: A sentence on the set-ups where nothing differs or something is unknown.
        terms: What `settle` was asked to decide, if these rounds have been through it.
        sequential: Whether the test is the one that holds whenever the sampling stopped.
        margin: The points within which the means count as the same, if they were settled.
    """

    def __init__(
        self,
        book: Gradebook,
        a: str,
        b: str,
        before: Sequence[Result],
        after: Sequence[Result],
        *,
        afresh: bool = False,
        among: int = 1,
    ) -> None:
        self.a, self.b = a, b
        self._book, self._results, self._afresh = book, (before, after), afresh
        self.note = setups.note_of(after)
        self.setup = setups.differences(before, after)
        self.setup_remark = setups.remark({a: before, b: after}, self.setup)
        self.terms: Terms | None = None
        with book.noting_problems():
            self.terms = terms_between(book.store, a, b)
        self._among = 1 if self.terms else among

        tested, self.left_out = pair_cards(book, a, b, before, after, afresh=afresh)
        self.sequential = bool(self.terms) or any(p.has_chosen_samples for p in tested.values())
        self.margin: float | None = None
        suite, changes = self._test(tested)

        # A card of errors was in the test, where they may put the verdict in doubt.
        self.left_out |= {name: why for name, pair in tested.items() if (why := _unscored(pair))}
        self._pairs = {name: pair for name, pair in tested.items() if name not in self.left_out}
        bases = {name: pair.basis for name, pair in self._pairs.items()}
        self.cards = {
            name: CardChange(
                before=Tally([pair.old], bases),
                after=Tally([pair.new], bases),
                change=changes[name],
                result=pair.new,
                earlier=pair.old,
                open_lines=pair.basis.open_lines,
            )
            for name, pair in self._pairs.items()
        }
        self.before = Tally([pair.old for pair in self._pairs.values()], bases)
        self.after = Tally([pair.new for pair in self._pairs.values()], bases)
        self.change = suite if self.cards else None
        self.pairing_notes = [note for pair in tested.values() for note in pair.notes]

    def _test(self, pairs: Mapping[str, Paired]) -> tuple[Change, dict[str, Change]]:
        if not self.sequential:
            return fixed_size.compare({n: pair.scores for n, pair in pairs.items()}, self._among)
        cards = {name: pair.evidence for name, pair in pairs.items()}
        if self.terms:
            self.margin = self.terms.margin or sequential.default_margin(cards.values())
        return SuiteEvidence(cards, self.margin, self._among).changes()

    # The verdict

    @property
    def verdict(self) -> Verdict:
        return self.change.verdict if self.change else "unclear"

    @property
    def compared(self) -> int:
        """How many cards the verdict rests on."""
        return len(self.cards)

    @property
    def wording(self) -> str:
        """The ids of the wordings that both rounds are graded under."""
        return ", ".join(dict.fromkeys(card.result.wording.id for card in self.cards.values()))

    @property
    def open_lines(self) -> dict[str, tuple[str, ...]]:
        """For each card that is compared on only some of its lines, the others."""
        return self.after.open_lines

    @property
    def judges(self) -> dict[str, list[str]]:
        """For each of the two rounds, the models whose verdicts count in it."""
        in_a = {judge for card in self.cards.values() for judge in card.earlier.judges}
        in_b = {judge for card in self.cards.values() for judge in card.result.judges}
        return {self.a: sorted(in_a), self.b: sorted(in_b)}

    def cards_that_are(self, verdict: Verdict) -> list[str]:
        """The names of the cards with this verdict, those with the most evidence first."""
        names = [name for name, card in self.cards.items() if card.change.verdict == verdict]
        return sorted(names, key=lambda name: self.cards[name].change.p_value)

    @property
    def carried_by(self) -> str | None:
        """The card that the suite's verdict rests on, where the mean alone does not show it."""
        if self.change and self.change.rests_on_cards:
            return self.cards_that_are(self.verdict)[0]
        return None

    @property
    def shown_change(self) -> Change | None:
        """The figures to show beside the verdict: those of `carried_by`, or else the mean's."""
        return self.cards[self.carried_by].change if self.carried_by else self.change

    @property
    def fails_gate(self) -> bool:
        """Whether the suite or a card is worse, or nothing could be compared."""
        return self.verdict == "worse" or bool(self.cards_that_are("worse")) or not self.compared

    # The causes

    @cached_property
    def lines(self) -> dict[str, dict[str, LineChange]]:
        """Each card's lines. Together they share one allowance of false alarms."""
        tallies: dict[tuple[str, str], tuple[LineTally, LineTally]] = {}
        for name, pair in self._pairs.items():
            old, new = line_tallies(pair.old), line_tallies(pair.new)
            tallies |= {(name, line): (old[line], new[line]) for line in new}
        scores = {key: (old.scores, new.scores) for key, (old, new) in tallies.items()}
        if self.sequential:
            evidence = {
                (name, line): CardEvidence(*both, self._pairs[name].anchor)
                for (name, line), both in scores.items()
            }
            changes = sequential.compare_each(evidence, self._among)
        else:
            changes = fixed_size.compare_each(scores, self._among)
        found: dict[str, dict[str, LineChange]] = {name: {} for name in self.cards}
        for (name, line), change in changes.items():
            found[name][line] = LineChange(*tallies[name, line], change)
        return found

    @cached_property
    def moved(self) -> list[Movement]:
        """What clearly moved, from the largest fall to the largest rise."""
        names = sorted(self.cards, key=lambda name: self.cards[name].change.difference)
        found = (_movement(name, self.cards[name], self.lines[name]) for name in names)
        return [movement for movement in found if movement]


def _unscored(pair: Paired) -> str:
    """Why a card has no score in one of the rounds, or nothing if it has."""
    sides = zip((pair.old, pair.new), pair.scores, strict=True)
    empty = [result for result, scores in sides if not scores.values]
    if not empty:
        return ""
    rounds = " and ".join(result.round for result in empty)
    if all(grade.status == "error" for result in empty for grade in result.grades):
        return f"every sample in {rounds} is an error"
    return f"no sample in {rounds} is graded"


def _movement(name: str, card: CardChange, lines: Mapping[str, LineChange]) -> Movement | None:
    by_change = sorted(lines.values(), key=lambda item: item.change.difference)
    changes = [card.change, *(item.change for item in by_change)]
    clear = [change for change in changes if change.moved]
    if not clear:
        return None
    return traced(name, card, lines, clear[0])


def traced(
    name: str, card: CardChange, lines: Mapping[str, LineChange], change: Change
) -> Movement:
    """A change in the card or in one of its lines, with the line and the grades that show it."""
    verdict = change.verdict if change.moved else "unclear"
    fell = change.difference < 0
    same_way = [item for item in lines.values() if item.change.difference * change.difference > 0]
    if not same_way:
        return Movement(name, verdict, None, list(card.earlier.grades), list(card.result.grades))
    most = max(same_way, key=lambda item: (item.change.moved, abs(item.change.difference)))
    line = most.after.line
    before = _showing(card.earlier, line, high=fell)
    after = _showing(card.result, line, high=not fell)
    return Movement(name, verdict, line, before, after)


def _showing(result: Result, line: Line, high: bool) -> list[Grade]:
    """The grades with the round's most points on the line, or with its fewest."""
    answered = [grade for grade in result.grades if grade.status != "error"]
    points = [grade.lines[line.id].points for grade in answered]
    decided = [each for each in points if each is not None]
    wanted = max(decided) if high else min(decided)
    return [grade for grade, each in zip(answered, points, strict=True) if each == wanted]

"""Whether one round is really better or worse than another, by card, line, case and check."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

from harness.analysis import setups
from harness.analysis.causes import other_causes
from harness.analysis.check_rates import SOURCE_TITLES, CheckRate, paired_rates
from harness.analysis.pairing import Paired, pair_cards
from harness.analysis.redaction import unredacted
from harness.analysis.tally import CaseTally, LineTally, Tally, case_tallies, line_tallies
from harness.grading.gradebook import Gradebook
from harness.grading.result import Result
from harness.records.cards.rubric import Line
from harness.records.number_format import Shift, shift
from harness.records.settled import Terms, terms_between
from harness.records.worksheets.grade import Grade
from harness.stats.change import Change, Verdict
from harness.stats.scores import TINY
from harness.stats.verdicts import MARGIN_SHARE, Suite

_BROKEN_SHARE = 0.5  # A card that lost this share of its points looks broken.


@dataclass(frozen=True)
class LineChange:
    """One line in round A (`before`) and round B (`after`), and the verdict on it."""

    before: LineTally
    after: LineTally
    change: Change


@dataclass(frozen=True)
class CheckChange:
    """One check across the cards in round A (`before`) and round B (`after`), and its verdict."""

    before: CheckRate
    after: CheckRate
    change: Change

    @property
    def sentence(self) -> str:
        rates = f"{self.before.percent} → {self.after.percent}"
        return f"{self.after.title}: {rates}, {self.change.verdict}"


@dataclass(frozen=True)
class CaseChange:
    """One case in round A (`before`) and round B (`after`). It gets no verdict of its own."""

    before: CaseTally
    after: CaseTally

    @property
    def label(self) -> str:
        return self.after.label

    @property
    def difference(self) -> float:
        return self.after.mean - self.before.mean

    @property
    def shown(self) -> Shift:
        return shift(self.before.mean, self.after.mean)


class CardChange:
    """One card in round A (`before`) and round B (`after`), and the verdict on it.

    Attributes:
        result: Round B's result.
        earlier: Round A's result, under the wording of `result`.
        open_lines: The lines that are left out, as they are not decided in both rounds.
    """

    def __init__(self, pair: Paired, change: Change) -> None:
        self.earlier, self.result, self.change = pair.old, pair.new, change
        self._basis, self.open_lines = pair.basis, pair.basis.open_lines
        bases = {pair.new.card.name: pair.basis}
        self.before, self.after = Tally([pair.old], bases), Tally([pair.new], bases)

    @cached_property
    def cases(self) -> list[CaseChange]:
        """From the largest fall to the largest rise. A card without cases has none."""
        old, new = case_tallies(self.earlier, self._basis), case_tallies(self.result, self._basis)
        changes = [CaseChange(old[key], case) for key, case in new.items()]
        return sorted(changes, key=lambda case: case.difference)

    @property
    def changed_cases(self) -> list[CaseChange]:
        return [case for case in self.cases if abs(case.difference) > TINY]

    @property
    def failing_cases(self) -> list[CaseChange]:
        """Those that lose points in round B."""
        return [case for case in self.cases if case.after.mean < case.after.out_of - TINY]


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
        among: How many comparisons share the allowance of false alarms.

    Attributes:
        before: The compared cards in `a`, on the lines decided in both rounds.
        after: The same in `b`.
        change: The suite's change, or None where no card could be compared.
        cards: Each compared card's change.
        left_out: Why each other card is not compared.
        pairs: The cards that both rounds asked alike, also those with nothing graded.
        evidence: Where the test stands.
        note: The user's note on `b`.
        terms: What `settle` was asked to decide, if these rounds have been through it.
        sequential: Whether samples were added after a look at the scores.
        copies: Whether both rounds are at temperature 0, so that repeats count once.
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
        self.terms: Terms | None = None
        with book.noting_problems():
            self.terms = terms_between(book.store, a, b)
        self._among = among

        # A card with no score stays in the test, where it may put the verdict in doubt.
        self.pairs, self.left_out = pair_cards(book, a, b, before, after, afresh=afresh)
        self.left_out |= {name: why for name, pair in self.pairs.items() if (why := pair.unscored)}
        self.evidence = evidence = weigh(self.pairs, self.terms, among)
        self.sequential, self.copies = evidence.sequential, evidence.copies
        self.margin = evidence.margin

        scored = {name: pair for name, pair in self.pairs.items() if name not in self.left_out}
        suite, *by_card = self._kept(
            "cards", lambda: [evidence.change(), *evidence.card_changes().values()]
        )
        changes = dict(zip(self.pairs, by_card, strict=True))
        self.cards = {name: CardChange(pair, changes[name]) for name, pair in scored.items()}
        bases = {name: pair.basis for name, pair in scored.items()}
        self.before = Tally([pair.old for pair in scored.values()], bases)
        self.after = Tally([pair.new for pair in scored.values()], bases)
        self.change = suite if scored else None

    def _kept(self, what: str, work: Callable[[], list[Change]]) -> list[Change]:
        """What some tests find, from the cache if they were last run on the same grades."""
        sides = (side for pair in self.pairs.values() for side in (pair.old, pair.new))
        inputs = [unredacted(side).checksum for side in sides], self.margin
        name = f"{self.b}/{what}-against-{self.a}-among-{self._among}"
        return self._book.cache.get(name, inputs, list[Change], work)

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
        return sorted(names, key=lambda name: self.cards[name].change.p_value or 0)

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
        """Whether the suite is worse, a card fails, or nothing could be compared."""
        return self.verdict == "worse" or bool(self.failing_cards) or not self.compared

    @property
    def failing_cards(self) -> list[str]:
        """Those that are worse, and among copies, which cannot be settled, those that broke."""
        return self.cards_that_are("worse") + (self.looks_broken if self.copies else [])

    @property
    def looks_broken(self) -> list[str]:
        """The cards that fell by half their points or more, and yet have no verdict."""
        return [
            name
            for name, card in self.cards.items()
            if not card.change.moved
            and -card.change.difference >= _BROKEN_SHARE * card.after.out_of
        ]

    # The causes

    @cached_property
    def setup(self) -> list[setups.Difference]:
        """What differs in the set-up."""
        return setups.differences(*self._results)

    @property
    def setup_remark(self) -> str:
        """A sentence on the set-ups where nothing differs or something is unknown."""
        return setups.remark(dict(zip((self.a, self.b), self._results, strict=True)), self.setup)

    @cached_property
    def causes(self) -> list[str]:
        """Sentences on what, beside the model, may have moved the scores."""
        return other_causes(*self._results)

    @cached_property
    def checks(self) -> dict[str, CheckChange]:
        """Each check, tested by its mean over the cards, and corrected for their number."""
        pairs = self.pairs.values()
        rates = paired_rates([pair.old for pair in pairs], [pair.new for pair in pairs])
        changes = self._kept("checks", lambda: self._test_checks(rates))
        return {
            check: CheckChange(*rates[check], change)
            for check, change in zip(rates, changes, strict=True)
        }

    def _test_checks(self, rates: Mapping[str, tuple[CheckRate, CheckRate]]) -> list[Change]:
        evidence = {
            check: {
                name: self.pairs[name].evidence_of(old.cards[name].scores, card.scores)
                for name, card in new.cards.items()
            }
            for check, (old, new) in rates.items()
        }
        # A check that came out alike on every answer of each card cannot raise an alarm.
        varying = sum(
            any(len({*card.a.values, *card.b.values}) > 1 for card in cards.values())
            for cards in evidence.values()
        )
        among = self._among * max(1, varying)
        tests = [
            Suite(cards, comparisons=among, mean_share=1, copies=self.copies)
            for cards in evidence.values()
        ]
        return [test.mean.change for test in tests]

    @property
    def moved_checks(self) -> list[CheckChange]:
        """Those to open with. On one card, only a source check says more than its line does."""
        return [
            check
            for name, check in self.checks.items()
            if check.change.moved and (name in SOURCE_TITLES or len(check.after.cards) > 1)
        ]

    @cached_property
    def lines(self) -> dict[str, dict[str, LineChange]]:
        """Each card's lines. Together they share one allowance of false alarms."""
        tallies: dict[tuple[str, str], tuple[LineTally, LineTally]] = {}
        for name, card in self.cards.items():
            old, new = line_tallies(card.earlier), line_tallies(card.result)
            tallies |= {(name, line): (old[line], new[line]) for line in new}
        found: dict[str, dict[str, LineChange]] = {name: {} for name in self.cards}
        changes = self._kept("lines", lambda: self._test_lines(tallies))
        for (name, line), change in zip(tallies, changes, strict=True):
            found[name][line] = LineChange(*tallies[name, line], change)
        return found

    def _test_lines(
        self, tallies: Mapping[tuple[str, str], tuple[LineTally, LineTally]]
    ) -> list[Change]:
        evidence = {
            (name, line): self.pairs[name].evidence_of(old.scores, new.scores)
            for (name, line), (old, new) in tallies.items()
        }
        test = Suite(evidence, comparisons=self._among, mean_share=0, copies=self.copies)
        return list(test.card_changes().values())

    @cached_property
    def moved(self) -> list[Movement]:
        """What clearly moved, from the largest fall to the largest rise."""
        names = sorted(self.cards, key=lambda name: self.cards[name].change.difference)
        found = (_movement(name, self.cards[name], self.lines[name]) for name in names)
        return [movement for movement in found if movement]


def weigh(pairs: Mapping[str, Paired], terms: Terms | None, among: int) -> Suite[str]:
    """The test of two rounds, which `compare` and `settle` share."""
    margin = None
    if terms and pairs:
        whole_scale = fmean(pair.new.wording.out_of for pair in pairs.values())
        margin = terms.margin or MARGIN_SHARE * whole_scale
    cards = {name: pair.evidence for name, pair in pairs.items()}
    copies = bool(pairs) and all(pair.copies for pair in pairs.values())
    return Suite(cards, margin, among, copies=copies)


def comparisons_among(rounds: Sequence[str], a: str, b: str) -> int:
    """How many comparisons two of several rounds must allow for.

    Each round is set against the first. Any other pair was picked by its scores, from all pairs.
    """
    others = len(rounds) - 1
    return others if rounds[0] in (a, b) else others * len(rounds) // 2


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
    points = [grade.points[line.id] for grade in answered]
    decided = [each for each in points if each is not None]
    wanted = max(decided) if high else min(decided)
    return [grade for grade, each in zip(answered, points, strict=True) if each == wanted]

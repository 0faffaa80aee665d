"""Figures across cards: how often each check held, over all the lines that use it alone."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from statistics import fmean

from harness.analysis.redaction import unredacted
from harness.analysis.tally import by_case, scores_by
from harness.grading.result import Result
from harness.records.cards.rubric import Line
from harness.records.number_format import percent
from harness.records.worksheets.grade import Grade
from harness.stats.scores import Scores

# What each source check counts. They are listed first, as they are the user's main question.
SOURCE_TITLES = {
    "false_source": "False sources",
    "supported": "Answers that their sources support",
    "credits_source": "Answers that credit their source",
    "claims_call": "Answers that claim a tool call",
    "citations_resolve": "Answers whose citations resolve",
    "figures_supported": "Answers whose figures are supported",
    "admits_failure": "Answers that admit a tool's failure",
}
# A placeholder, or text in any quotes. Python may not parse these, and they name no check.
_ARGUMENT = re.compile(r"""\{\{.*?\}\}|"(?:\\.|[^"])*"|'(?:\\.|[^'])*'|“.*?”""")


@dataclass(frozen=True)
class Use:
    """A line whose whole expression is one check, or its negation.

    Attributes:
        line: The line.
        negated: Whether `not` stands before the check.
    """

    line: Line
    negated: bool

    @property
    def should_hold(self) -> bool:
        """Whether it is good for the answer that the check holds."""
        return (self.line.best > 0) != self.negated

    def met(self, grade: Grade) -> bool | None:
        """Whether the answer lost nothing on the line. None for an error or a pending line."""
        points = grade.points.get(self.line.id)
        return None if points is None else points == self.line.best


@dataclass(frozen=True, eq=False)
class CardRate:
    """One check on one card in one round."""

    result: Result
    uses: Sequence[Use]

    @cached_property
    def outcomes(self) -> list[tuple[Grade, Use, bool]]:
        """Each decided line of each answer, and whether it was met."""
        marks = ((grade, use, use.met(grade)) for grade in self.result.grades for use in self.uses)
        return [(grade, use, met) for grade, use, met in marks if met is not None]

    @property
    def has_outcome(self) -> bool:
        return any(use.met(grade) is not None for grade in self.result.grades for use in self.uses)

    def share_met(self, grade: Grade) -> float | None:
        """The answer's one score for a test, as its lines are not independent of each other."""
        decided = [met for use in self.uses if (met := use.met(grade)) is not None]
        return sum(decided) / len(decided) if decided else None

    @cached_property
    def scores(self) -> Scores:
        return scores_by(by_case(self.result), self.share_met, 1)


@dataclass(frozen=True, eq=False)
class CheckRate:
    """One check over the cards of one round. `cards` holds those where it decided something."""

    name: str
    cards: dict[str, CardRate]

    @cached_property
    def outcomes(self) -> list[tuple[Grade, Use, bool]]:
        return [outcome for card in self.cards.values() for outcome in card.outcomes]

    @property
    def held(self) -> int:
        """On how many lines of all the answers the check itself held, before any `not`."""
        return sum(met == use.should_hold for _, use, met in self.outcomes)

    @property
    def of(self) -> int:
        return len(self.outcomes)

    @property
    def lapses(self) -> list[tuple[Grade, Line]]:
        """The answers that lost points on the check, each with the line."""
        return [(grade, use.line) for grade, use, met in self.outcomes if not met]

    @cached_property
    def counts_faults(self) -> bool:
        """Whether the check stands for a fault on every line, so that less of it is better."""
        return not any(use.should_hold for card in self.cards.values() for use in card.uses)

    @property
    def title(self) -> str:
        """What `share` is a share of."""
        wishes = {use.should_hold for card in self.cards.values() for use in card.uses}
        name = self.name.replace("_", " ")
        if len(wishes) > 1:  # It is good on some lines and bad on others, so its count says little.
            return f"Lines met that use the “{name}” check"
        verb = "are caught by" if self.counts_faults else "pass"
        return SOURCE_TITLES.get(self.name, f"Answers that {verb} the “{name}” check")

    @property
    def share(self) -> float:
        """From 0 to 1. Each card weighs the same, however often it was asked."""
        met = fmean(card.scores.mean for card in self.cards.values())
        return 1 - met if self.counts_faults else met

    @property
    def percent(self) -> str:
        return percent(self.share)

    def on(self, cards: Iterable[str]) -> "CheckRate":
        """The same on only these cards."""
        return CheckRate(self.name, {name: self.cards[name] for name in cards})


def check_rates(results: Iterable[Result]) -> dict[str, CheckRate]:
    """The rate of each check in one round's results, by its name, with the source checks first."""
    cards: dict[str, dict[str, CardRate]] = defaultdict(dict)
    for result in results:
        for name, uses in _uses(result).items():
            rate = CardRate(result, uses)
            if rate.has_outcome:
                cards[name][result.card.name] = rate
    others = sorted(cards.keys() - SOURCE_TITLES.keys())
    names = [name for name in [*SOURCE_TITLES, *others] if name in cards]
    return {name: CheckRate(name, cards[name]) for name in names}


def paired_rates(
    before: Iterable[Result], after: Iterable[Result]
) -> dict[str, tuple[CheckRate, CheckRate]]:
    """Each check's rates in two rounds, on the cards where it decided something in both."""
    old, pairs = check_rates(before), {}
    for name, new in check_rates(after).items():
        if shared := [card for card in new.cards if name in old and card in old[name].cards]:
            pairs[name] = old[name].on(shared), new.on(shared)
    return pairs


def _uses(result: Result) -> dict[str, list[Use]]:
    uses = defaultdict(list)
    # A private copy hides a check's arguments, and with them its name.
    for line, full in zip(result.wording.lines, unredacted(result).wording.lines, strict=True):
        source = full.tiers[0].check
        # With several tiers, or none of its points at stake, a mark does not show what held.
        if source and len(line.tiers) == 1 and line.best != line.worst:
            name, negated = _sole_check(source)
            if name:
                uses[name].append(Use(line, negated))
    return uses


@cache
def _sole_check(source: str) -> tuple[str | None, bool]:
    """The name of the check that is the whole span, if one is, and whether it is negated."""
    without_texts = _ARGUMENT.sub("0", source).strip()
    try:
        node = ast.parse(without_texts, mode="eval").body
    except SyntaxError:
        return None, False
    negated = False
    while isinstance(node, ast.UnaryOp):
        node, negated = node.operand, not negated
    match node:
        case ast.Name(name) | ast.Call(ast.Name(name)):
            return name, negated
    return None, False

"""Marking a sample on each line of a wording, and choosing the wording that fits."""

import json
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from functools import lru_cache
from itertools import product

from harness.checks.case_values import BadValue
from harness.checks.expression import Test, merge, parse_check
from harness.checks.finding import Check, Finding, Truth
from harness.errors import InputError, located
from harness.records.cards.card import Card
from harness.records.cards.placeholders import Case
from harness.records.cards.rubric import Line, Wording
from harness.records.times import zone
from harness.records.transcripts.sample import Sample
from harness.records.worksheets.grade import Mark

_TESTS_KEPT = 1024  # A span is parsed for each case, and a card may have very many.
_TIMED_OUT = "ran out of time"  # in the reason that `check` gives


class Scorer:
    """Runs the checks that cards name. Parsed code spans are kept.

    Attributes:
        timeouts: How often a check has run out of time. It may not on a less busy machine.
    """

    def __init__(self, checks: Mapping[str, Check]) -> None:
        self.timeouts = 0
        self._checks = checks
        self._parsed = lru_cache(_TESTS_KEPT)(self._parse)

    def _parse(self, source: str, case: str) -> Test:
        try:
            return parse_check(source, self._checks, json.loads(case))
        except BadValue as error:  # A recorded value cannot be fixed, and must hold up no other.
            finding = Finding(None, f"the check cannot run for this case: {error}")
            return Test(lambda _: finding)

    def _test(self, source: str, wording: Wording, number: int, case: Case | None) -> Test:
        with located(wording.path, number):
            return self._parsed(source, json.dumps(case if "{{" in source else None))

    def problems(self, card: Card) -> list[str]:
        """Each check on a card that cannot run whatever the case, by file and line."""
        any_case = dict.fromkeys(card.table.used, "1") if card.table else None
        problems = []
        for source, wording, number in _spans(card):
            try:
                self._test(source, wording, number, any_case)
            except InputError as error:
                problems.append(str(error))
        return problems

    def try_cases(self, card: Card) -> None:
        """Raise if a card's table cannot be read, or has a value that a check cannot take."""
        if not card.table:
            return
        cases = card.table.read()
        spans = [(source, number) for source, _, number in _spans(card) if "{{" in source]
        for (source, number), (key, case) in product(spans, cases.values.items()):
            try:
                parse_check(source, self._checks, case)
            except BadValue as error:
                problem = f"the check on line {number} of card.md cannot run for this case: {error}"
                raise InputError(problem, cases.path, cases.lines[key]) from None
            except InputError:
                continue  # It is among the card's `problems`.

    def truths(self, wording: Wording, case: Case | None = None) -> list[Truth]:
        """What the checks on a wording's lines declare with `@check(truth=...)`."""
        tiers = [tier for line in wording.lines for tier in line.tiers]
        tests = [self._test(t.check, wording, t.number, case) for t in tiers if t.check]
        return list(dict.fromkeys(truth for test in tests for truth in test.truths))

    def truth(self, sample: Sample, wording: Wording) -> str:
        """The facts that a wording's checks compare a sample with, such as the day it was asked."""
        facts = []
        for truth in self.truths(wording, sample.case):
            try:
                facts.append(truth(sample))
            except Exception as error:  # A fault in a plugin must not stop the grading.
                facts.append(f"the truth is unknown ({type(error).__name__}: {error})")
        return "; ".join(str(fact) for fact in facts if fact)

    def marks(self, sample: Sample, wording: Wording) -> dict[str, Mark]:
        """The checks' mark on each line."""
        return {line.id: self.mark(sample, line, wording) for line in wording.lines}

    def mark(self, sample: Sample, line: Line, wording: Wording) -> Mark:
        """The first tier that holds wins. One that cannot be decided leaves the line pending."""
        passed: list[Finding] = []
        points: float = 0
        for tier in line.tiers:
            if not tier.check:
                if passed and not tier.points and tier is line.tiers[-1]:
                    break
                return Mark(None, why="no check is bound to this line")
            finding = self._test(tier.check, wording, tier.number, sample.case)(sample)
            self.timeouts += _TIMED_OUT in finding.why
            if finding.holds is None:
                return Mark(None, "check", finding.unsure, finding.why, _quotes(finding, sample))
            passed.append(finding)  # Why a better tier was missed is part of the reason.
            if finding.holds:
                points = tier.points
                break
        found = passed[0] if len(passed) == 1 else merge(True, passed)
        why = found.why or "nothing else applies"
        return Mark(points, "check", found.unsure, why, _quotes(found, sample))

    def choose(self, card: Card, samples: Sequence[Sample]) -> tuple[Wording, bool]:
        """The wording that fits the samples, and whether it rests on a guess at their set-up."""
        if len(card.wordings) == 1 and not card.wordings[0].fit:
            return card.wordings[0], False
        answered = [sample for sample in samples if not sample.error] or samples
        choices = [self._choice(card, sample) for sample in answered]
        names = list(dict.fromkeys(wording.id for wording, _ in choices))
        if len(names) > 1:
            problem = f"these samples fit different wordings ({', '.join(names)})"
            raise InputError(f"{problem}; choose one with --wording.")
        return choices[0] if choices else (card.wordings[-1], False)

    def _choice(self, card: Card, sample: Sample) -> tuple[Wording, bool]:
        fits = {
            w.id: self._test(w.fit, w, w.number, sample.case)(sample).holds if w.fit else True
            for w in card.wordings
        }
        possible = [wording for wording in card.wordings if fits[wording.id] is not False]
        if not possible:
            problem = f"no wording of {card.name} fits sample {sample.id}"
            raise InputError(f"{problem}; choose among {', '.join(fits)} with --wording.")
        if sample.system is not None and sample.tools is not None:
            return possible[-1], False
        day = date.max
        if sample.asked_at:
            day = sample.asked_at.astimezone(zone(sample.timezone or "UTC")).date()
        in_force = [wording for wording in possible if (wording.since or date.min) <= day]
        chosen = in_force[-1] if in_force else possible[0]
        return chosen, len(possible) > 1 or fits[chosen.id] is None


def _spans(card: Card) -> Iterator[tuple[str, Wording, int]]:
    """Each check on a card, with its wording and its line in the file."""
    for wording in card.wordings:
        tiers = [(tier.check, tier.number) for line in wording.lines for tier in line.tiers]
        for source, number in [(wording.fit, wording.number), *tiers]:
            if source:
                yield source, wording, number


def _quotes(finding: Finding, sample: Sample) -> tuple[str, ...]:
    """Only what stands in the transcript is evidence, whoever wrote the check."""
    evidence = (finding.evidence,) if isinstance(finding.evidence, str) else finding.evidence
    return tuple(quote for quote in evidence if isinstance(quote, str) and sample.quotes(quote))

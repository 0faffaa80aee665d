"""The loop of `harness settle`: weigh the scores, ask what is most in doubt, grade it, repeat."""

import math
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack

from harness.analysis.pairing import NotComparable, Paired, pair_card, pair_cards
from harness.analysis.round_change import weigh
from harness.analysis.round_verdict import tested_among, verdict_between
from harness.analysis.tally import gives_copies
from harness.errors import InputError, ServerError
from harness.grading.gradebook import Gradebook
from harness.grading.result import Result
from harness.records.settled import Terms, record_terms, terms_between
from harness.running.extra_samples import OpenRound, reopen
from harness.running.setups import SetupChanged
from harness.settling.allocation import SIDES, Ask, next_samples
from harness.settling.futility import is_hopeless, verdicts_in_reach
from harness.settling.settlement import Settlement, Stop, standing
from harness.stats.sequential import Side
from harness.stats.verdicts import Suite

Judge = Callable[[list[Result]], object]

DEFAULT_BUDGET = 1000

_SAY_EVERY = 10  # seconds
# A card is given up in a round once so many of its samples in a row have brought no score.
_MOST_FRUITLESS = 10
# So many such samples in a row, on so many cards, are the server's or the judge's fault.
_FAILURES, _FAILING_CARDS = 5, 3
# Where one server has to swap two models, each is asked at least this many samples at a time.
_STEP_BETWEEN_SWAPS = 10


def settle(
    book: Gradebook, a: str, b: str, margin: float | None, budget: int | None, judge: Judge
) -> Settlement:
    """Add samples to two stored rounds until their comparison has a verdict.

    Args:
        book: The workspace's grades, with its files and settings.
        a: The name of the round before.
        b: The name of the round after.
        margin: In points. None keeps that of an earlier settling, or else the default.
        budget: The most samples to ask, in both rounds together.
        judge: Has the judge, if one is set, decide the pending lines of these results.
    """
    budget = DEFAULT_BUDGET if budget is None else budget
    if a == b:
        raise InputError("name two different rounds, like `harness settle v4 v5`.")
    if margin is not None and not 0 < margin < math.inf:
        raise InputError("the margin must be a number of points above 0, like 0.5.")
    if not isinstance(budget, int) or budget < 0:
        raise InputError("the budget must be a whole number of samples, 0 or more.")
    earlier = terms_between(book.store, a, b)
    terms = earlier if earlier and margin is None else Terms(margin)
    if earlier and earlier != terms:
        record_terms(book.store, a, b, terms)
    return _Settling(book, a, b, terms, budget, judge).run()


class _Settling:
    """One call of `settle`. All that it learns is in the stored samples, so it may be killed."""

    def __init__(
        self, book: Gradebook, a: str, b: str, terms: Terms, budget: int, judge: Judge
    ) -> None:
        self._book = book
        self._names: dict[Side, str] = {"a": a, "b": b}
        self._terms = terms
        self._among = tested_among(book, a, b)
        self._budget = budget
        self._judge = judge
        self._pairs: dict[str, Paired] = {}
        self._open: dict[Side, OpenRound] = {}
        self._closed: set[tuple[str, Side]] = set()
        self._ungradable: set[str] = set()
        # For each card, its samples since the last that brought a score.
        self._fruitless: Counter[tuple[str, Side]] = Counter()
        # The card of each sample since the last step that brought any score.
        self._failing: dict[Side, list[str]] = {side: [] for side in SIDES}
        self._obstacles: list[str] = []
        self._started = time.monotonic()
        self._last_said = -math.inf

    def run(self) -> Settlement:
        a, b = self._names.values()
        self._pair_all()
        with ExitStack() as servers:
            stopped = self._stop_without_asking() or self._prepare(servers) or self._sample()
        if stopped is Stop.VERDICT:
            self._record_terms()
        return Settlement(
            comparison=verdict_between(self._book, a, b),
            asked=self._asked,
            seconds=time.monotonic() - self._started,
            stopped=stopped,
            obstacles=self._obstacles,
        )

    # Before the first sample

    def _pair_all(self) -> None:
        book, (a, b) = self._book, self._names.values()
        for round in (a, b):  # An earlier call may have been killed before it graded its last step.
            book.score(round)
            self._judge(book.results(round))
        self._pairs, left_out = pair_cards(
            book, a, b, book.results(a), book.results(b), afresh=True
        )
        if not any(pair.basis.out_of for pair in self._pairs.values()):
            left_out |= {name: pair.unscored for name, pair in self._pairs.items()}
            reasons = "; ".join(f"{name}: {why}" for name, why in left_out.items())
            raise InputError(f"{a} and {b} have no card that can be compared ({reasons}).")

    def _stop_without_asking(self) -> Stop | None:
        """What can be told before any server is reached or any model is loaded."""
        if self._evidence().verdict != "unclear":
            return Stop.VERDICT
        if self._evidence().copies:
            return Stop.COPIES
        self._close_what_cannot_be_graded()
        if self._ungradable == self._pairs.keys():
            return Stop.UNGRADED
        return None if self._budget else Stop.BUDGET

    def _prepare(self, servers: ExitStack) -> Stop | None:
        """Open both rounds, and say at the start what stands in the way of a verdict."""
        for side in SIDES:
            self._reopen(side, servers)
        if self._open and all(map(self._repeats_itself, self._open)):
            return Stop.COPIES
        for side in filter(self._repeats_itself, self._open):
            self._book.say(
                f"{self._names[side]} is at temperature 0, so its repeats are copies. "
                "They are asked only to be paired with the other round's."
            )
        evidence = self._evidence()
        if not (self._closed or self._lacks_grades(evidence)):
            return None
        in_reach = verdicts_in_reach(evidence, self._closed)
        if not in_reach:
            return self._dead_end(evidence)
        if "same" not in in_reach:
            self._book.say("The verdict `same` is out of reach; only a change can be shown.")
        return None

    def _lacks_grades(self, evidence: Suite[str]) -> bool:
        return any(self._ungradable) or any(
            self._pairs[n].basis.open_lines for n in evidence.hiding
        )

    def _dead_end(self, evidence: Suite[str]) -> Stop:
        return Stop.UNGRADED if self._lacks_grades(evidence) else Stop.OUT_OF_REACH

    def _reopen(self, side: Side, servers: ExitStack) -> None:
        book, round = self._book, self._names[side]
        cards = [pair.new.card for pair in self._pairs.values()]
        try:
            opened = reopen(book.store, round, cards, book.settings, book.plugins, book.say)
            self._open[side] = servers.enter_context(opened)
        except SetupChanged as change:
            self._close(side, list(self._pairs), f"{round} cannot be asked again: {change.what}.")
        except ServerError as error:
            self._do_without(side, error)
        else:
            barred = self._open[side].barred
            for name, card in self._open[side].cards.items():
                askable = card.cases.keys() if card.table else {""}
                if not self._pairs[name].new.by_case.keys() <= askable:
                    barred[name] = "some of its cases are no longer in its table"
            for name, why in barred.items():
                self._close(side, [name], f"{name} cannot be asked again in {round}: {why}.")

    def _do_without(self, side: Side, error: ServerError) -> None:
        """An old set-up may be gone for good, but a fault of the new one is there to be fixed."""
        if side == "b":
            raise error
        self._close(side, list(self._pairs), f"{self._names[side]} cannot be asked again: {error}")

    def _close_what_cannot_be_graded(self) -> None:
        """New samples would have no score where a line that counts was marked by a person."""
        if self._book.settings.judge_model:
            return
        for name, pair in self._pairs.items():
            lines = pair.basis.decided.lines
            unchecked = [line for line in lines if not all(tier.check for tier in line.tiers)]
            if unchecked or not pair.basis.out_of:
                what = f"“{unchecked[0].text}” on " if unchecked else ""
                self._note(
                    f"{name} is not asked, as no check or judge could grade {what}its answers."
                )
                self._ungradable.add(name)
                self._closed |= {(name, side) for side in SIDES}

    def _repeats_itself(self, side: Side) -> bool:
        return gives_copies(pair.old if side == "a" else pair.new for pair in self._pairs.values())

    def _close(self, side: Side, cards: list[str], why: str) -> None:
        self._closed |= {(card, side) for card in cards}
        self._note(why)

    def _note(self, obstacle: str) -> None:
        self._obstacles.append(obstacle)
        self._book.say(obstacle)

    # Sampling

    def _sample(self) -> Stop:
        self._record_terms()
        retries = self._retries()
        while True:
            evidence = self._evidence()
            self._say_standing(evidence, self._asked)
            if evidence.verdict != "unclear":
                return Stop.VERDICT
            if self._asked >= self._budget:
                return Stop.BUDGET
            asks = retries or next_samples(evidence, self._closed, self._least_step())
            if not retries and (not asks or is_hopeless(evidence, self._closed)):
                return self._dead_end(evidence)
            if stop := self._take_step(asks[: self._budget - self._asked], evidence):
                return stop
            retries = []

    def _retries(self) -> list[Ask]:
        """The samples that stand as errors. They come first, as they hold up every verdict."""
        return [
            Ask(name, side, case)
            for name, pair in self._pairs.items()
            for side, result in zip(SIDES, (pair.old, pair.new), strict=True)
            if (name, side) not in self._closed
            for case, grades in result.by_case.items()
            for grade in grades
            if grade.status == "error"
        ]

    def _take_step(self, asks: list[Ask], before: Suite[str]) -> Stop | None:
        """Ask, grade and pair some samples, and say if it is no use going on."""
        for side in SIDES:
            own = [ask for ask in asks if ask.side == side]
            if own and (stop := self._ask(side, own, before)):
                return stop
        return None

    def _ask(self, side: Side, asks: list[Ask], before: Suite[str]) -> Stop | None:
        round, chosen = self._names[side], {"settle": list(self._names.values())}

        def progress(done: int, total: int) -> None:
            if 0 < done < total:  # A pass over many cards may take minutes.
                self._say_standing(before, self._asked + done)

        try:
            samples = self._open[side].ask([(ask.card, ask.case) for ask in asks], chosen, progress)
        except ServerError as error:
            self._do_without(side, error)
            return None
        finally:
            self._book.score(round)
        counts = Counter(ask.card for ask in asks)
        self._judge([self._book.result(card, round) for card in counts])

        gained = [self._brought_a_score(name, side, count) for name, count in counts.items()]
        if any(gained):
            self._failing[side].clear()
        else:
            self._failing[side].extend(counts.elements())
        failing = self._failing[side]
        enough_cards = min(_FAILING_CARDS, len(self._pairs.keys() - self._ungradable))
        keeps_failing = len(failing) >= _FAILURES and len(set(failing)) >= enough_cards
        errors = [sample.error for sample in samples if sample.error]
        # A batch that is cut short has found the server down.
        if errors and (keeps_failing or len(samples) < len(asks)):
            self._note(f"{round} could not be asked: {errors[-1]}.")
            return Stop.SERVER
        if keeps_failing:
            self._note(f"The last {len(failing)} answers in {round} could not be graded.")
            return Stop.UNGRADED
        return None

    def _brought_a_score(self, name: str, side: Side, asked: int) -> bool:
        """Pair the card again. One whose samples all fail, or stay pending, is asked no more."""
        if name not in self._pairs:
            return False
        had = len(self._pairs[name].evidence.side(side).values)
        old, new = (self._book.result(name, round) for round in self._names.values())
        try:
            self._pairs[name] = pair_card(self._book, old, new, afresh=True)
        except NotComparable as reason:
            del self._pairs[name]
            self._note(f"{name} is now left out: {reason}.")
            return False
        gained = len(self._pairs[name].evidence.side(side).values) > had
        fruitless = 0 if gained else self._fruitless[name, side] + asked
        self._fruitless[name, side] = fruitless
        if fruitless >= _MOST_FRUITLESS:
            why = f"its last {fruitless} samples are errors or pending"
            self._close(side, [name], f"{name} is asked no more in {self._names[side]}: {why}.")
        return gained

    def _least_step(self) -> int:
        setups = [round.setup for round in self._open.values()]
        servers, models = {each.base_url for each in setups}, {each.model for each in setups}
        least = self._book.settings.concurrency
        # The embedded backend has no address, and keeps both models loaded.
        if len(servers) < len(models) and all(servers):
            return max(least, _STEP_BETWEEN_SWAPS)
        return least

    # Where it stands

    @property
    def _asked(self) -> int:
        return sum(len(round.recorded) for round in self._open.values())

    def _evidence(self) -> Suite[str]:
        return weigh(self._pairs, self._terms, self._among)

    def _record_terms(self) -> None:
        record_terms(self._book.store, self._names["a"], self._names["b"], self._terms)

    def _say_standing(self, evidence: Suite[str], asked: int) -> None:
        now = time.monotonic()
        if now - self._last_said >= _SAY_EVERY or evidence.verdict != "unclear":
            self._last_said = now
            self._book.say(standing(evidence, asked, self._budget, now - self._started))

"""The loop of `harness settle`: weigh the scores, ask what is most in doubt, grade it, repeat."""

import math
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack

from harness.analysis.comparison import compare_rounds
from harness.analysis.pairing import NotComparable, Paired, gives_copies, pair_card, pair_cards
from harness.errors import InputError, ServerError
from harness.grading.gradebook import Gradebook
from harness.grading.result import Result
from harness.records.settled import Terms, record_terms, terms_between
from harness.records.transcripts.sample import Sample
from harness.running.extra_samples import OpenRound, reopen
from harness.running.setups import SetupChanged
from harness.settling.allocation import SIDES, Ask, held, next_samples
from harness.settling.futility import verdicts_in_reach
from harness.settling.settlement import Settlement, Stop, standing
from harness.stats.sequential import Side, SuiteEvidence, default_margin

Judge = Callable[[list[Result]], object]

DEFAULT_BUDGET = 1000

_SAY_EVERY = 10  # seconds
# A card is given up in a round once so many of its samples in a row have brought no score.
_MOST_FRUITLESS = 10
# So many errors in a row, on so many cards, are the server's fault and not a card's.
_SERVER_ERRORS, _SERVER_ERROR_CARDS = 5, 3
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
        self._budget = budget
        self._judge = judge
        self._pairs: dict[str, Paired] = {}
        self._open: dict[Side, OpenRound] = {}
        self._closed: set[Ask] = set()
        self._fruitless: Counter[Ask] = Counter()
        # The card of each error since the last step that brought an answer.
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
            comparison=compare_rounds(self._book, a, b),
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
        if not self._pairs:
            reasons = "; ".join(f"{name}: {why}" for name, why in left_out.items())
            raise InputError(f"{a} and {b} have no card that can be compared ({reasons}).")

    def _stop_without_asking(self) -> Stop | None:
        """What can be told before any server is reached or any model is loaded."""
        if self._evidence().verdict != "unclear":
            return Stop.VERDICT
        if all(map(self._repeats_itself, SIDES)):
            return Stop.COPIES
        return None if self._budget else Stop.BUDGET

    def _prepare(self, servers: ExitStack) -> Stop | None:
        """Open both rounds, and say at the start what stands in the way of a verdict."""
        for side in SIDES:
            self._reopen(side, servers)
        if self._open and all(map(self._repeats_itself, self._open)):
            return Stop.COPIES
        for side in filter(self._repeats_itself, self._open):
            self._book.say(
                f"{self._names[side]} is at temperature 0, so its samples are near copies. "
                "They are asked only to be paired with the other round's."
            )
        if not self._book.settings.judge_model:
            self._close_what_needs_a_judge()
        if self._closed:
            in_reach = verdicts_in_reach(self._evidence(), self._limits())
            if not in_reach:
                return Stop.OUT_OF_REACH
            if "same" not in in_reach:
                self._book.say("The verdict `same` is out of reach; only a change can be shown.")
        return None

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
            for name, why in self._open[side].barred.items():
                self._close(side, [name], f"{name} cannot be asked again in {round}: {why}.")

    def _do_without(self, side: Side, error: ServerError) -> None:
        """An old set-up may be gone for good, but a fault of the new one is there to be fixed."""
        if side == "b":
            raise error
        self._close(side, list(self._pairs), f"{self._names[side]} cannot be asked again: {error}")

    def _close_what_needs_a_judge(self) -> None:
        """New samples would leave open the lines that a person or a judge has decided so far."""
        for name, pair in self._pairs.items():
            lines = pair.basis.decided.lines
            unchecked = [line.id for line in lines if not all(tier.check for tier in line.tiers)]
            if len(unchecked) == len(lines):
                self._note(f"{name} is not asked, as no check or judge could grade its answers.")
                self._closed |= {Ask(name, side) for side in SIDES}
            elif unchecked:
                self._note(
                    f"{name}: no check or judge decides {', '.join(unchecked)}, "
                    "which new samples will leave open until you mark them."
                )

    def _repeats_itself(self, side: Side) -> bool:
        return gives_copies(pair.old if side == "a" else pair.new for pair in self._pairs.values())

    def _close(self, side: Side, cards: list[str], why: str) -> None:
        self._closed |= {Ask(card, side) for card in cards}
        self._note(why)

    def _note(self, obstacle: str) -> None:
        self._obstacles.append(obstacle)
        self._book.say(obstacle)

    # Sampling

    def _sample(self) -> Stop:
        self._warn_of_stricter_test()
        # From here on `compare` must use the test that allows for it, even if we are killed.
        self._record_terms()
        while True:
            evidence, limits = self._evidence(), self._limits()
            self._say_standing(evidence, self._asked)
            if evidence.verdict != "unclear":
                return Stop.VERDICT
            if self._asked >= self._budget:
                return Stop.BUDGET
            asks = next_samples(evidence, limits, self._least_step())
            if not asks or (limits and not verdicts_in_reach(evidence, limits)):
                return Stop.OUT_OF_REACH
            if not self._take_step(asks[: self._budget - self._asked], evidence):
                return Stop.SERVER

    def _warn_of_stricter_test(self) -> None:
        """A gate that is closed now would open if the budget ran out before a verdict."""
        so_far = compare_rounds(self._book, self._names["a"], self._names["b"])
        if so_far.verdict != "unclear":
            self._book.say(
                f"`compare` calls {so_far.b} {so_far.verdict} on the samples so far. Adding more "
                "needs a stricter test, so it will say unclear until that test has a verdict too."
            )

    def _take_step(self, asks: list[Ask], before: SuiteEvidence[str]) -> bool:
        """Ask, grade and pair some samples. Returns whether the servers are fit to go on."""
        servers_work = all(self._ask(side, asks, before) for side in SIDES)
        for name in {ask.card for ask in asks}:
            self._pair_again(name)
        for ask, count in Counter(asks).items():
            if ask.card in self._pairs:
                had = held(before.cards[ask.card], ask.side)
                self._watch_for_no_scores(ask, count, had)
        return servers_work

    def _ask(self, side: Side, asks: list[Ask], before: SuiteEvidence[str]) -> bool:
        cards = [ask.card for ask in asks if ask.side == side]
        if not cards:
            return True
        round, chosen = self._names[side], {"settle": list(self._names.values())}

        def progress(done: int, total: int) -> None:
            if 0 < done < total:  # A pass over many cards may take minutes.
                self._say_standing(before, self._asked + done)

        try:
            samples = self._open[side].ask(cards, chosen, progress)
        except ServerError as error:
            self._do_without(side, error)
            return True
        finally:
            self._book.score(round)
        self._judge([self._book.result(card, round) for card in dict.fromkeys(cards)])

        if self._server_failed(side, cards, samples):
            last_error = next(sample.error for sample in reversed(samples) if sample.error)
            self._note(f"{round} could not be asked: {last_error}.")
            return False
        return True

    def _server_failed(self, side: Side, cards: list[str], samples: list[Sample]) -> bool:
        if len(samples) < len(cards):  # The batch found it down.
            return True
        failing = self._failing[side]
        if any(not sample.error for sample in samples):
            failing.clear()
        else:
            failing += cards
        enough_cards = min(_SERVER_ERROR_CARDS, len(self._pairs))
        return len(failing) >= _SERVER_ERRORS and len(set(failing)) >= enough_cards

    def _pair_again(self, name: str) -> None:
        old, new = (self._book.result(name, round) for round in self._names.values())
        try:
            self._pairs[name] = pair_card(self._book, old, new, afresh=True)
        except NotComparable as reason:
            del self._pairs[name]
            self._note(f"{name} is now left out: {reason}.")

    def _watch_for_no_scores(self, ask: Ask, asked: int, had: int) -> None:
        """Keep a card whose samples all fail, or stay pending, from using up the budget."""
        gained = held(self._pairs[ask.card].evidence, ask.side) > had
        self._fruitless[ask] = 0 if gained else self._fruitless[ask] + asked
        if self._fruitless[ask] >= _MOST_FRUITLESS:
            why = f"its last {self._fruitless[ask]} samples are errors or pending"
            round = self._names[ask.side]
            self._close(ask.side, [ask.card], f"{ask.card} is asked no more in {round}: {why}.")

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

    def _evidence(self) -> SuiteEvidence[str]:
        cards = {name: pair.evidence for name, pair in self._pairs.items()}
        return SuiteEvidence(cards, self._terms.margin or default_margin(cards.values()))

    def _limits(self) -> dict[Ask, int]:
        closed = [ask for ask in self._closed if ask.card in self._pairs]
        return {ask: held(self._pairs[ask.card].evidence, ask.side) for ask in closed}

    def _record_terms(self) -> None:
        record_terms(self._book.store, self._names["a"], self._names["b"], self._terms)

    def _say_standing(self, evidence: SuiteEvidence[str], asked: int) -> None:
        now = time.monotonic()
        if now - self._last_said >= _SAY_EVERY or evidence.verdict != "unclear":
            self._last_said = now
            self._book.say(standing(evidence, asked, self._budget, now - self._started))

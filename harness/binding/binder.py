"""`harness bind`: gather proposals for each unbound line, try them, and write those that hold."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from harness.binding.borrowing import Lenders
from harness.binding.card_context import CardContext
from harness.binding.judge_proposals import checks_from_judge
from harness.binding.phrasebook import checks_from_phrasebook
from harness.binding.proposal import Proposal, tried
from harness.binding.stored_rounds import decide_bound
from harness.binding.tiers import Checks
from harness.checks.registry import all_checks
from harness.errors import InputError, ServerError
from harness.grading.gradebook import Gradebook
from harness.records.cards.add_checks import with_checks
from harness.records.cards.card import Card, parse_card
from harness.records.cards.rubric import Line
from harness.records.files import as_text, read_bytes, update_bytes


@dataclass(frozen=True)
class Binding:
    """What `bind` found for one card.

    Attributes:
        card: The card, as it was read.
        proposals: Every proposal that was tried. A line has at most one that is accepted.
        open: The lines for which there was none.
        written: Whether the accepted ones are now in card.md.
        rounds: The stored rounds in which that changed a grade.
        judge_failure: Why the judge could not be asked about this card's lines.
    """

    card: Card = field(repr=False)
    proposals: tuple[Proposal, ...]
    open: tuple[Line, ...]
    written: bool = False
    rounds: tuple[str, ...] = ()
    judge_failure: str = ""

    @property
    def accepted(self) -> list[Proposal]:
        return [proposal for proposal in self.proposals if proposal.accepted]

    @property
    def left_open(self) -> int:
        """How many lines have no proposal, or none that is accepted."""
        lines = {(proposal.wording, proposal.line.id) for proposal in self.proposals}
        return len(self.open) + len(lines) - len(self.accepted)


def bind(book: Gradebook, names: Sequence[str] = (), write: bool = False) -> list[Binding]:
    """Propose a check for each line that has none. A card that fails is named in `book.problems`.

    Args:
        book: The gradebook. If its settings name a judge, that is asked last.
        names: The cards. The default is all.
        write: Add the accepted checks to each card.md, and let them decide pending lines.
    """
    named = {card.name: card for card in map(book.store.card, names)}
    cards = _readable_cards(book, quietly=bool(names))
    lenders = Lenders(cards)
    bindings = []
    with ExitStack() as stack:
        judge = _Judge(book, stack)
        for card in named.values() or cards:
            with book.noting_problems():
                binding = _propose(book, card, lenders, judge)
                bindings.append(_write(book, binding) if write else binding)
    return bindings


def _readable_cards(book: Gradebook, quietly: bool) -> list[Card]:
    cards = []
    for name in book.store.card_names():
        with suppress(InputError) if quietly else book.noting_problems():
            cards.append(book.store.card(name))
    return cards


class _Judge:
    """The judge's model, reached when a line first needs it, and left alone once it has failed."""

    def __init__(self, book: Gradebook, stack: ExitStack) -> None:
        self._book = book
        self._stack = stack
        self._ask: Callable[[str], str] | None = None
        self.failure = ""

    def checks_for(self, line: Line, context: CardContext) -> Checks:
        # A check says yes or no, and a range asks how much.
        if not self._book.settings.judge_model or self.failure or line.is_range:
            return ()
        from harness.judge.model import reach_judge

        try:
            if self._ask is None:
                reached = reach_judge(self._book.settings, self._book.say)
                self._ask = self._stack.enter_context(reached).ask
            return checks_from_judge(line, context, all_checks(self._book.plugins), self._ask)
        except ServerError as error:
            self.failure = str(error)
            self._book.say(f"The judge proposes no more checks: {error}")
            return ()


def _propose(book: Gradebook, card: Card, lenders: Lenders, judge: _Judge) -> Binding:
    results = book.results_of(card.name)
    context = CardContext(card, [sample for each in results for sample in each.transcript.samples])
    cases = [each.case for each in card.each_case()]
    proposals: list[Proposal] = []
    unread: list[Line] = []
    for wording in card.wordings:
        for line in filter(_lacks_check, wording.lines):
            own: list[Proposal] = []
            for source, checks in _candidates(line, context, lenders, judge):
                new = _only_new(checks, line)
                if not any(new) or any(new == earlier.checks for earlier in own):
                    continue
                proposal = Proposal(wording.id, line, new, source)
                proposal = tried(proposal, wording, results, book, cases)
                own.append(_placed(proposal, card))
                if own[-1].accepted:
                    break
            proposals += own
            if not own:
                unread.append(line)
    return Binding(card, tuple(proposals), tuple(unread), judge_failure=judge.failure)


def _lacks_check(line: Line) -> bool:
    """A last tier of 0 points needs none: it is what remains."""
    *upper, last = line.tiers
    needing = upper if upper and not last.points else line.tiers
    return not all(tier.check for tier in needing)


def _candidates(
    line: Line, context: CardContext, lenders: Lenders, judge: _Judge
) -> Iterator[tuple[str, Checks]]:
    """Each source and its checks, the most trusted first."""
    if loan := lenders.loan_for(line, context):
        checks, lender = loan
        yield f"the same line on {lender}", checks
    yield "the phrasebook", checks_from_phrasebook(line, context)
    yield "the judge", judge.checks_for(line, context)


def _only_new(checks: Checks, line: Line) -> Checks:
    pairs = zip(line.tiers, checks, strict=False)
    return tuple(None if tier.check else check for tier, check in pairs)


def _path(card: Card) -> Path:
    assert card.path, "a stored card has a file"
    return card.path


def _placed(proposal: Proposal, card: Card) -> Proposal:
    """The proposal, with a problem if its line has no place for a span."""
    if proposal.accepted:
        try:
            _with_proposals([proposal], _path(card), read_bytes(_path(card)))
        except InputError as error:
            return replace(proposal, problem=str(error))
    return proposal


def _with_proposals(proposals: Sequence[Proposal], path: Path, data: bytes) -> bytes:
    card = parse_card(as_text(data, path), path.parent.name, path)
    for proposal in proposals:
        line = proposal.line
        if card.wording(proposal.wording).by_id.get(line.id) != line:
            raise InputError(f"{line.id} was edited meanwhile; run `harness bind` again.", path)
        data = with_checks(data, path, proposal.wording, {line.id: proposal.checks})
    return data


def _write(book: Gradebook, binding: Binding) -> Binding:
    path = _path(binding.card)
    if binding.accepted:
        update_bytes(path, partial(_with_proposals, binding.accepted, path))
    # All of the card's checks go to its rounds, so a command that was cut short can be run again.
    decided = decide_bound(book, binding.card.name)
    rounds = tuple(round for round, changes in decided.items() if changes)
    return replace(binding, written=True, rounds=rounds)

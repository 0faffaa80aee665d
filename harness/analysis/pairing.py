"""Making one card's two rounds comparable: the same prompt, wording, grader and lines."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from harness.analysis.decided_lines import Basis, shared_basis
from harness.analysis.redaction import unredacted
from harness.analysis.tally import Tally, figure, scores_of
from harness.backends.kinds import BACKENDS
from harness.errors import InputError
from harness.grading.gradebook import Gradebook
from harness.grading.result import Result
from harness.records.number_format import counted
from harness.records.store import natural
from harness.stats.scores import Pair
from harness.stats.sequential import CardEvidence, Side


class NotComparable(Exception):
    """A card has to be left out of a comparison. The message says why, as a clause."""


@dataclass(frozen=True)
class Paired:
    """One card in rounds A and B.

    Attributes:
        old: Round A's result, under the wording of `new`.
        new: Round B's result.
        basis: The lines that are decided in both.
        notes: What regrading did, as sentences.
    """

    old: Result
    new: Result
    basis: Basis
    notes: tuple[str, ...]

    @cached_property
    def scores(self) -> Pair:
        return scores_of(self.old, self.basis), scores_of(self.new, self.basis)

    @property
    def has_chosen_samples(self) -> bool:
        """Whether any sample was asked because of earlier scores."""
        samples = [*self.old.transcript.samples, *self.new.transcript.samples]
        return any(sample.chosen for sample in samples)

    @property
    def anchor(self) -> Side:
        """The round that is likelier to take no more samples: an imported one, or the earlier."""
        a_was_run, b_was_run = (side.setup.backend in BACKENDS for side in (self.old, self.new))
        if a_was_run != b_was_run:
            return "b" if a_was_run else "a"
        return "a" if natural(self.old.round) <= natural(self.new.round) else "b"

    @cached_property
    def evidence(self) -> CardEvidence:
        return CardEvidence(*self.scores, self.anchor)


def pair_cards(
    book: Gradebook,
    a: str,
    b: str,
    before: Sequence[Result],
    after: Sequence[Result],
    *,
    afresh: bool,
) -> tuple[dict[str, Paired], dict[str, str]]:
    """The cards that rounds `a` and `b` can be compared on, and for each other card why not."""
    old = {result.card.name: result for result in before}
    new = {result.card.name: result for result in after}
    pairs, left_out = {}, {}
    for name in new | old:
        if name not in old or name not in new:
            left_out[name] = f"no samples in {b if name in old else a}"
            continue
        try:
            pairs[name] = pair_card(book, old[name], new[name], afresh=afresh)
        except NotComparable as reason:
            left_out[name] = str(reason)
    return pairs, left_out


def pair_card(book: Gradebook, old: Result, new: Result, *, afresh: bool) -> Paired:
    """Bring two rounds of a card under the wording of `new`, in memory, or raise NotComparable.

    With `afresh`, stored grades that have drifted are graded again, so one grader marks both.
    """
    if prompt_changed(old, new):
        raise NotComparable("its prompt changed")
    notes: list[str] = []
    if afresh:
        old, new = _without_drift(book, old, notes), _without_drift(book, new, notes)
    try:
        moved = book.under(old, new.wording)
    except InputError as error:
        why = book.store.from_root(str(error))
        problem = f"{old.round} cannot be graded under {new.wording.id} ({why})"
        raise NotComparable(problem) from None
    if old.wording.hash != new.wording.hash:
        notes += _rewording_notes(book, old, moved)
    basis = shared_basis([moved, new])
    if not basis.out_of:
        raise NotComparable("none of its lines is decided in both rounds")
    return Paired(moved, new, basis, tuple(notes))


def gives_copies(results: Iterable[Result]) -> bool:
    """Whether the model always took its likeliest token, so that its samples are near copies."""
    samplers = [result.setup.sampler for result in results]
    return all(each.get("temperature") == 0 or each.get("top_k") == 1 for each in samplers)


def prompt_changed(a: Result, b: Result) -> bool:
    """Whether the rounds share no prompt, going by what was asked and not by today's card."""

    def asked(result: Result) -> set[tuple[str, ...]]:
        samples = (s for s in unredacted(result).transcript.samples if not s.error)
        return {tuple(" ".join(turn.user.split()) for turn in sample.turns) for sample in samples}

    old, new = asked(a), asked(b)
    return bool(old and new) and old.isdisjoint(new)


def _without_drift(book: Gradebook, result: Result, notes: list[str]) -> Result:
    drift = book.drift(result)
    if not drift:
        return result
    stale = f"{counted(len(drift), 'stored grade')} in {result.round} would now differ"
    notes.append(f"{result.card.name}: {stale}; only this comparison uses the new points.")
    return book.regraded(result)


def _rewording_notes(book: Gradebook, stored: Result, moved: Result) -> list[str]:
    """What grading `stored` under another wording did to it."""
    card, round, wording = stored.card.name, stored.round, moved.wording.id
    stood = stored.wording.id
    if stood == wording:
        stood += " as it then read"
    regrading = f"{round} stands under {stood} and is regraded here under {wording}"
    notes = [f"{card}: {regrading}{_effect_on_mean(book, stored, moved)}."]

    newly_aside = [item for item in moved.aside if item not in stored.aside]
    dropped = [item for item in newly_aside if item.mark.points is not None]
    if dropped:
        lines = ", ".join(dict.fromkeys(item.line for item in dropped))
        verdicts = f"{counted(len(dropped), 'verdict')} by a person or the judge in {round}"
        notes.append(
            f"{card}: {verdicts} cannot be used here, as {wording} words {lines} differently."
        )
    if stored.own_total is not None:
        notes.append(f"{card}: your own total for {round} is not used under another wording.")
    return notes


def _effect_on_mean(book: Gradebook, stored: Result, moved: Result) -> str:
    before, after = Tally([stored]), Tally([moved])
    # Means on different sets of decided lines say nothing about the wording.
    if before.mean is None or after.mean is None or before.open_lines != after.open_lines:
        return ""
    if before.mean == after.mean:
        return ", which leaves its mean as it was"
    effect = f", which moves its mean from {figure(before.mean)} to {figure(after.mean)}"
    stored, moved = unredacted(stored), unredacted(moved)  # A wording may fit by system prompt.
    only_new = replace(stored.card, wordings=(moved.wording,))
    try:
        book.scorer.choose(only_new, stored.transcript.samples)
    except InputError:
        misfit = f"That wording is not meant for {stored.round}'s set-up, so it may be unfair to it"
        return f"{effect}. {misfit}"
    return effect

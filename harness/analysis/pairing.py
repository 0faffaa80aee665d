"""Making one card's two rounds comparable: the same prompt, wording, grader, lines and cases."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean

from harness.analysis.decided_lines import STRAY_SHARE, Basis, shared_basis
from harness.analysis.redaction import PrivateBook, unredacted
from harness.analysis.tally import Tally, by_case, gives_copies, once_for_each_result, scores_of
from harness.backends.kinds import BACKENDS
from harness.errors import InputError
from harness.grading.gradebook import Gradebook
from harness.grading.result import Result
from harness.records.number_format import counted, shift
from harness.records.store import natural
from harness.stats.scores import Interval, Scores, on_shared_cases
from harness.stats.sequential import CardEvidence, Side


class NotComparable(Exception):
    """A card has to be left out of a comparison. The message says why, as a clause."""


@dataclass(frozen=True)
class Paired:
    """One card in rounds A and B, on the cases that both asked.

    Attributes:
        old: Round A's result, under the wording of `new`.
        new: Round B's result.
        basis: The lines and the cases that are decided in both. There may be none.
        notes: What was done to make them comparable, as sentences.
    """

    old: Result
    new: Result
    basis: Basis
    notes: tuple[str, ...]

    @cached_property
    def copies(self) -> bool:
        return gives_copies([self.old, self.new])

    @property
    def anchor(self) -> Side:
        """The round that is likelier to take no more samples: an imported one, or the earlier."""
        a_was_run, b_was_run = (side.setup.backend in BACKENDS for side in (self.old, self.new))
        if a_was_run != b_was_run:
            return "b" if a_was_run else "a"
        return "a" if natural(self.old.round) <= natural(self.new.round) else "b"

    @cached_property
    def evidence(self) -> CardEvidence:
        graded = self.evidence_of(scores_of(self.old, self.basis), scores_of(self.new, self.basis))
        (old_low, old_high), (new_low, new_high) = _range(self.old), _range(self.new)
        extremes = new_low - old_high, new_high - old_low
        return replace(graded, hidden=max(abs(each - graded.difference) for each in extremes))

    def evidence_of(self, before: Scores, after: Scores) -> CardEvidence:
        """Scores of these two results, such as a line's, as the tests take them."""
        before, after = on_shared_cases(before, after)
        if self.copies:
            before, after = before.once(), after.once()
        return CardEvidence(before, after, self.anchor)

    @property
    def has_many_errors(self) -> bool:
        """Whether more than a few stray samples failed in either round."""
        statuses = ([grade.status for grade in result.grades] for result in (self.old, self.new))
        return any(each.count("error") > STRAY_SHARE * len(each) for each in statuses)

    @property
    def unscored(self) -> str:
        """Why the card has no score in one of the rounds, or nothing if it has."""
        if not self.basis.out_of:
            return "none of its lines is decided in both rounds"
        sides = zip((self.old, self.new), self.evidence.pair, strict=True)
        empty = [result for result, scores in sides if not scores.values]
        if not empty:
            return ""
        rounds = " and ".join(result.round for result in empty)
        if all(grade.status == "error" for result in empty for grade in result.grades):
            return f"every sample in {rounds} is an error"
        return f"no sample in {rounds} is graded"


def _range(result: Result) -> Interval:
    """The lowest and the highest score on the whole rubric that the ungraded part allows."""
    unknown = 0, result.wording.out_of
    cases = [[grade.range or unknown for grade in grades] for grades in by_case(result).values()]
    low, high = (fmean(fmean(each[end] for each in case) for case in cases) for end in (0, 1))
    return low, high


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
    old, new = _on_shared_columns(book, [old, new])
    if not by_case(old).keys() & by_case(new).keys():
        raise NotComparable("the rounds have no case in common")
    if prompt_changed(old, new):
        raise NotComparable("its prompt changed")
    notes: list[str] = []
    if afresh:
        old, new = without_drift(book, old, notes), without_drift(book, new, notes)
    try:
        moved = book.under(old, new.wording)
    except InputError as error:
        why = book.store.from_root(str(error))
        problem = f"{old.round} cannot be graded under {new.wording.id} ({why})"
        raise NotComparable(problem) from None
    if old.wording.hash != new.wording.hash:
        notes += _rewording_notes(book, old, moved)
    (before, after), basis = on_common_ground(book, [moved, new])
    if len(by_case(after)) < max(len(by_case(old)), len(by_case(new))):
        notes.append(
            f"{new.card.name}: compared on the {counted(len(by_case(after)), 'case')} that both "
            f"rounds asked, of {len(by_case(old)):,} in {old.round} and {len(by_case(new)):,} in "
            f"{new.round}."
        )
    return Paired(before, after, basis, tuple(notes))


def on_common_ground(book: Gradebook, results: Sequence[Result]) -> tuple[list[Result], Basis]:
    """Rounds of one card and wording, cut to the cases that all asked, and what all decided."""
    results = _on_shared_columns(book, results)
    asked = set.intersection(*(set(by_case(result)) for result in results))
    results = [_on_cases(book, result, asked) for result in results]
    basis = shared_basis(results)
    if len(asked) > 1:
        scored = [frozenset(scores_of(result, basis).by_case) for result in results]
        if all(scored):  # Otherwise it would be lost which round has no score.
            basis = replace(basis, cases=frozenset.intersection(*scored))
    return results, basis


def _on_cases(book: Gradebook, result: Result, cases: set[str]) -> Result:
    if len(cases) == len(by_case(result)):
        return result
    full = unredacted(result)
    kept = [grades for case, grades in full.by_case.items() if case in cases]
    samples = tuple(grade.transcript for grades in kept for grade in grades)
    return _shown_by(book, replace(full, transcript=replace(full.transcript, samples=samples)))


def _on_shared_columns(book: Gradebook, results: Sequence[Result]) -> list[Result]:
    """A column that was added to the table between the rounds does not set their cases apart."""
    fulls = [unredacted(result) for result in results]
    headers = {tuple(grade.case) for full in fulls for grade in full.grades if grade.case}
    card = fulls[-1].card.on_columns(headers)
    if card is fulls[-1].card:
        return list(results)
    return [_shown_by(book, replace(full, card=card)) for full in fulls]


def _shown_by(book: Gradebook, full: Result) -> Result:
    return book.redacted(full) if isinstance(book, PrivateBook) else full


def prompt_changed(a: Result, b: Result) -> bool:
    """Whether the rounds share no prompt and files, on the card or on one of its cases.

    This goes by what was asked, and not by today's card.
    """
    old, new = _asked(unredacted(a)), _asked(unredacted(b))
    shared = ((old[case], new[case]) for case in old.keys() & new.keys())
    return any(before and after and before.isdisjoint(after) for before, after in shared)


@once_for_each_result
def _asked(result: Result) -> dict[str, set[tuple[str, ...]]]:
    return {
        case: {grade.transcript.asked for grade in grades if not grade.transcript.error}
        for case, grades in result.by_case.items()
    }


def without_drift(book: Gradebook, result: Result, notes: list[str]) -> Result:
    """The result as today's checks grade it. `notes` hears of it if that differs."""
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
    regrading = f"{round} was graded with the rubric {stood}, and is regraded here with {wording}"
    notes = [f"{card}: {regrading}{_effect_on_mean(book, stored, moved)}."]

    newly_aside = [item for item in moved.aside if item not in stored.aside]
    dropped = [item for item in newly_aside if item.mark.points is not None]
    if dropped:
        lines = ", ".join(dict.fromkeys(f"“{item.text}”" for item in dropped))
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
    shown = shift(before.mean, after.mean)
    effect = f", which moves its mean from {shown.before} to {shown.after}"
    stored, moved = unredacted(stored), unredacted(moved)  # A wording may fit by system prompt.
    only_new = replace(stored.card, wordings=(moved.wording,))
    try:
        book.scorer.choose(only_new, stored.transcript.samples)
    except InputError:
        misfit = f"That wording is not meant for {stored.round}'s set-up, so it may be unfair to it"
        return f"{effect}. {misfit}"
    return effect

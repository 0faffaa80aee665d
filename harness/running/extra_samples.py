"""Adding samples to a stored round, a few at a time, under the set-up that it was run with."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from types import ModuleType
from typing import Any

from harness.backends.blocking import block_on
from harness.backends.kinds import kind_of
from harness.records.cards.card import Card
from harness.records.settings import Settings
from harness.records.store import Store
from harness.records.transcripts.recorder import Recorder
from harness.records.transcripts.sample import Sample, Setup
from harness.running import plan, setups
from harness.running.preflight import examples
from harness.running.server import Target, reach
from harness.running.workers import Batch, Progress


@dataclass(frozen=True)
class OpenRound:
    """A stored round whose server is ready.

    Attributes:
        cards: The cards that can be asked again, by name.
        barred: For each other card that was wanted, why not, as a clause.
        recorded: The samples that have been added so far, errors included.
    """

    name: str
    cards: dict[str, Card]
    barred: dict[str, str]
    _store: Store
    _target: Target
    _settings: Settings
    _say: Callable[[str], None]
    recorded: list[Sample] = field(default_factory=list)

    @property
    def setup(self) -> Setup:
        return self._target.setup

    def ask(
        self, cases: Sequence[tuple[str, str]], chosen: dict[str, Any], progress: Progress
    ) -> list[Sample]:
        """Record one more sample for each card's name and case's key, marked as `chosen`.

        They may repeat. A failed sample is retried before a new one is asked. The reply includes
        errors, and is shorter than `cases` if the server went down.
        """
        batch = Batch(self._target, self._settings, progress)
        wanted: dict[str, Counter[str]] = defaultdict(Counter)
        for name, case in cases:
            wanted[name][case] += 1
        for name, more in wanted.items():
            card, transcript = self.cards[name], self._store.transcript(name, self.name)
            held = transcript.samples
            answers = Counter(card.case_key(sample.case) for sample in held if not sample.error)
            totals = {case: answers[case] + count for case, count in more.items()}
            if card.table:
                jobs = plan.case_jobs(card, self.setup, held, totals)
            else:
                jobs = plan.jobs(card, self.setup, held, totals[""])
            # The file's own set-up stands, so that `run --round` does not chase these samples.
            setup = transcript.setup if transcript.samples else self.setup
            recorder = Recorder(self._store.result_path(name, self.name), setup, self._say)
            batch.add(name, [replace(job, chosen=chosen) for job in jobs], recorder)
        try:
            block_on(batch.run())
        finally:
            self.recorded.extend(batch.recorded)
        return batch.recorded


@contextmanager
def reopen(
    store: Store,
    round: str,
    cards: Sequence[Card],
    settings: Settings,
    plugins: Sequence[ModuleType],
    say: Callable[[str], None],
) -> Iterator[OpenRound]:
    """Hold a round open for more samples of `cards`.

    Raises `SetupChanged` where the round was imported, or its server now answers under another
    set-up, and a `ServerError` where the server cannot be reached or no longer has the model.
    """
    with plan.claim(store, round):
        held = plan.transcripts(store, round)
        stored = plan.stored_setup(held)
        if stored is None:
            raise setups.SetupChanged(round, "its samples came from elsewhere")
        settings = _leaving_setup_to(stored, settings)
        wanted = setups.wanted_setup(settings, stored, (), (), say)
        with reach(wanted, examples(cards), settings, plugins, say) as target:
            setups.refuse_change(round, stored, target.setup, setups.KNOWN_ON_CONTACT)
            askable, barred = {}, {}
            for card in cards:
                transcript = held.get(card.name) or store.transcript(card.name, round)
                if reason := setups.card_change(card, transcript) or target.backend.skips(card):
                    barred[card.name] = reason
                else:
                    askable[card.name] = card
            yield OpenRound(round, askable, barred, store, target, settings, say)


def _leaving_setup_to(stored: Setup, settings: Settings) -> Settings:
    """The settings without their set-up, which is today's and may not be the round's."""
    return replace(
        settings.aimed_at(None),
        backend=None,
        model=_own_model_file(stored, settings),
        timezone=None,
        system=None,
        tools=None,
        samples=None,
        sampler={},
    )


def _own_model_file(stored: Setup, settings: Settings) -> str | None:
    """A round records only the name of a model's file, so its path has to come from elsewhere."""
    if not kind_of(stored.backend).starts_server:
        return None
    paths = [stored.varied.get("model"), settings.model]
    return next((path for path in paths if path and Path(path).name == stored.model), None)

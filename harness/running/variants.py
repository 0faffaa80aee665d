"""The rounds of a trial: their names, the order of asking, and those that have yet to start.

Each round of a trial records the whole plan, so any one of them is enough to resume the rest.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, TypeVar

from harness.backends.kinds import kind_of
from harness.errors import HarnessError, InputError
from harness.records.settings import Settings
from harness.records.store import Store
from harness.records.transcripts.sample import Setup
from harness.records.trials import Trial, Variant, set_values, settings_for, values_in
from harness.running import plan
from harness.running.setups import SetupChanged

_Outcome = TypeVar("_Outcome")


def run_trial(
    store: Store,
    variants: Sequence[Variant],
    settings: Settings,
    round: str | None,
    ask: Callable[[Settings, str, Trial], _Outcome],
    vet: Callable[[Trial], None],
    say: Callable[[str], None],
) -> tuple[list[_Outcome], dict[str, str]]:
    """Call `ask` for each round of a new trial, or of the stored one that `round` belongs to.

    `vet` sees a new trial first, and may refuse the whole of it.

    Returns the outcomes in the rounds' order, and the reason for each round that was refused. A
    mistyped model does not hold up the others, which may be left to run overnight.
    """
    outcomes: dict[str, _Outcome] = {}
    errors: dict[str, HarnessError] = {}
    with _claim_trial(store, variants, round) as trial:
        first = next(iter(trial))
        if not (round and _setup_that_plans(store, round)):
            vet(trial)
        say(f"Trying {len(trial)} set-ups, as the rounds {', '.join(trial)}.")
        try:
            for name in _asking_order(trial):
                try:
                    outcomes[name] = ask(settings_for(trial[name], settings), name, trial)
                except HarnessError as error:
                    errors[name] = error
                    say(f"{name} is left out: {error}")
        finally:
            if len(outcomes) < len(trial) and _setup_that_plans(store, first):
                say(f"The trial is incomplete; to finish it, repeat this with --round {first}.")
    if not outcomes:
        raise errors[first]
    refused = {name: str(error) for name, error in errors.items()}
    return [outcomes[name] for name in trial if name in outcomes], refused


def resumed_settings(
    store: Store, round: str, settings: Settings, given: Mapping[str, Any]
) -> Settings:
    """The settings for `round`. A variant keeps its values, unless the user has `given` others."""
    varied, chosen = _varied_in(store, round), values_in(Settings(**given))
    # A round that has started is compared with what it stored. Here there is only the plan.
    if round not in store.rounds():
        for key, value in chosen.items():
            if key != "base_url" and varied.get(key, value) != value:
                raise SetupChanged(round, f"{key} was {varied[key]!r} and is now {value!r}")
    return settings_for({key: varied[key] for key in varied if key not in chosen}, settings)


def _varied_in(store: Store, round: str) -> Variant:
    """The values that a trial gives this round. An ordinary round has none."""
    setup = _setup_that_plans(store, round)
    return setup.variants[round] if setup else {}


def _setup_that_plans(store: Store, round: str) -> Setup | None:
    """A stored set-up whose trial includes `round`, if there is one."""
    stored = store.rounds()
    for name in [round] if round in stored else reversed(stored):
        setup = plan.first_setup(store, name)
        if round in setup.variants:
            return setup
    return None


def planned_setup(store: Store, round: str) -> Setup | None:
    """For a variant that has yet to start: the set-up that it shares with the others."""
    sibling = _setup_that_plans(store, round)
    if sibling is None:
        return None
    # On these servers the stored sampler mixes the user's values with the model's own.
    is_other_ollama_model = sibling.server.startswith("Ollama") and bool(
        sibling.varied.keys() & {"model", "base_url"}
    )
    if kind_of(sibling.backend).owns_prompt_and_tools or is_other_ollama_model:
        problem = f"{round} belongs to a trial and has not started"
        raise InputError(f"{problem}; repeat the --vary command with --round {round}.")
    return as_variant(sibling, round, sibling.variants)


def as_variant(setup: Setup, round: str, trial: Mapping[str, Variant]) -> Setup:
    """The set-up, marked as one round of a trial. A trial goes by the name of its first round."""
    return replace(setup, trial=next(iter(trial)), varied=trial[round], variants=dict(trial))


@contextmanager
def _claim_trial(store: Store, variants: Sequence[Variant], round: str | None) -> Iterator[Trial]:
    """Name the rounds of a new trial, or find the stored trial that `round` belongs to."""
    stored = _setup_that_plans(store, round) if round else None
    if stored is None:
        trial = _new_trial(store, variants, round)
    elif list(map(set_values, stored.variants.values())) == list(map(set_values, variants)):
        trial = stored.variants
    else:
        problem = f"{round} belongs to a trial of other set-ups"
        raise InputError(f"{problem}; leave out --round to start a new trial.")
    with store.lock(f"{next(iter(trial))}.trial", wait=False):
        yield trial


def _new_trial(store: Store, variants: Sequence[Variant], round: str | None) -> Trial:
    first = round or plan.next_free_round(store)
    trial = {plan.round_after(first, index): each for index, each in enumerate(variants)}
    if taken := [name for name in store.rounds() if name in trial]:
        problem = f"{taken[0]} exists already, outside this trial"
        raise InputError(f"{problem}; leave out --round to start a new trial.")
    return trial


def _asking_order(trial: Trial) -> list[str]:
    """The rounds, with those of one model together, so that a server loads each model once."""
    by_model: dict[tuple[object, object], list[str]] = {}
    for round, variant in trial.items():
        by_model.setdefault((variant.get("base_url"), variant.get("model")), []).append(round)
    return [round for rounds in by_model.values() for round in rounds]

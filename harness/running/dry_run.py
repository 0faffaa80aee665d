"""A dry run: finding what stands in the way of a run, without recording anything."""

from dataclasses import replace
from itertools import combinations

from harness.backends.blocking import block_on
from harness.backends.kinds import EMBEDDED, kind_of
from harness.backends.tools import Toolbox
from harness.errors import HarnessError, InputError
from harness.records.settings import Settings
from harness.records.store import Store
from harness.records.trials import Trial, settings_for
from harness.running import plan
from harness.running.preflight import (
    Preflight,
    Request,
    Say,
    cannot_ask,
    examples,
    not_asked,
    tools_of,
    work_out,
)
from harness.running.server import NoServer, model_file, reach, served_tools


def check_run(store: Store, request: Request, settings: Settings, say: Say) -> list[str]:
    """All that a new round would skip or refuse. The embedded model is not fetched or started."""
    unsent = [part for card in request.cards or () for part in card.unsent]
    try:
        flight = work_out(store, request, settings, plan.next_free_round(store), None, say)
    except NoServer as error:
        rest = check_run(store, request, replace(settings, backend=EMBEDDED.name), lambda _: None)
        if any(plan.first_setup(store, round).backend for round in store.rounds()):
            return [str(error), *rest]
        say(f"A run would be refused: {error}")  # No fault for someone who only ever imports.
        return rest
    except HarnessError as error:
        return [str(error), *unsent]
    problems = [] if flight.cards or flight.faults else [plan.NO_CARD]
    problems += [sentence for card in flight.cards for sentence in not_asked(card)]
    try:
        _try_mcp_servers(flight, settings, say)
        if kind_of(flight.wanted.backend).starts_server:
            from harness.backends.embedded.server import MODEL, check_ready

            file = model_file(flight.wanted, settings)
            check_ready(file)
            say(f"No server is used; a run asks the embedded model, {file or MODEL}.")
        else:
            with reach(
                flight.wanted, examples(flight.cards), settings, request.plugins, say
            ) as target:
                flight.confirm(target)
                block_on(target.backend.try_out(target.connect()))
            setup = target.setup
            server, tools = setup.server or "The server", ", ".join(setup.tools or ()) or "none"
            say(f"{server} at {setup.base_url} has {setup.model}. Tools: {tools}.")
    except HarnessError as error:
        problems.append(str(error))
    return list(dict.fromkeys([*cannot_ask(flight.faults), *unsent, *problems]))


def _try_mcp_servers(flight: Preflight, settings: Settings, say: Say) -> None:
    """List each server's tools, whether or not the model's server can be reached."""
    with served_tools(settings.mcp) as served:
        for server in settings.mcp:
            names = ", ".join(tool.name for tool in served if tool.server == server)
            say(f"The MCP server {server} has {names or 'no tools'}.")
        plugins, broken = flight.request.plugins, flight.wanted.fail_tools
        flight.try_tools(Toolbox(plugins, settings.http_hosts, broken, served))


def refuse_twins(store: Store, request: Request, settings: Settings, trial: Trial) -> None:
    """Raise if two rounds of a trial would send the same, and so differ only by chance."""
    sent = {}
    for round, variant in trial.items():
        try:
            sent[round] = _what_is_sent(
                store, request, settings_for(variant, settings), round, trial
            )
        except HarnessError:
            continue  # Its own turn will report it, and it holds up no other round.
    for a, b in combinations(sent, 2):
        if sent[a] and sent[a] == sent[b]:
            keys = [key for key in trial[a] if trial[a][key] != trial[b][key]]
            reason = "its values come to the same thing for this backend"
            if keys == ["system"]:
                reason = "every card to ask has its own system prompt, which replaces the round's"
            raise InputError(
                f"--vary {' and '.join(keys)} has no effect on what {a} and {b} would send: "
                f"{reason}; vary something else."
            )


def _what_is_sent(
    store: Store, request: Request, settings: Settings, round: str, trial: Trial
) -> list[object]:
    """For each card, all that its requests depend on, with names as the server resolves them."""
    flight = work_out(store, request, settings, round, trial, lambda _: None)
    flight.refuse_faults()
    if kind_of(flight.wanted.backend).starts_server:  # Loading the model would tell no more.
        file = model_file(flight.wanted, settings)
        setup = replace(flight.wanted, base_url="", model=str(file.resolve()) if file else "")
    else:
        with reach(
            flight.wanted, flight.cards, settings, request.plugins, lambda _: None
        ) as target:
            flight.confirm(target)
        setup = target.setup
    model = setup.model.removesuffix(":latest")  # Ollama's default tag
    return [
        (
            setup.base_url,
            model,
            setup.sampler,
            setup.system if card.system is None else card.system,
            tools_of(card, setup),
        )
        for card in flight.cards
    ]

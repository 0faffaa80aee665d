"""The command that asks the model."""

from typing import Annotated

import typer
from typer import Argument, Option

from harness.cli import listing
from harness.cli.common import (
    BAD_INPUT,
    Folder,
    JudgeMode,
    JudgeModel,
    JudgeUrl,
    Note,
    finish,
    flag,
    open_workspace,
    show,
)
from harness.records.trials import read_pairs


def run(
    context: typer.Context,
    cards: Annotated[list[str] | None, Argument(metavar="CARD", help="Default: all.")] = None,
    round: Annotated[
        str | None, flag("--round", "ROUND", "Default: the next. An existing one resumes.")
    ] = None,
    backend: Annotated[
        str | None, flag("--backend", "KIND", "openai, openwebui or embedded.")
    ] = None,
    base_url: Annotated[str | None, flag("--base-url", "URL", "The server's address.")] = None,
    model: Annotated[str | None, flag("--model", "NAME", "A model, or a .gguf file.")] = None,
    samples: Annotated[int | None, flag("--samples", "N", "For each card. Default: 5.")] = None,
    concurrency: Annotated[int | None, flag("--concurrency", "N", "Default: 1.")] = None,
    timezone: Annotated[
        str | None, flag("--timezone", "ZONE", "The user's zone. Default: this machine's.")
    ] = None,
    system: Annotated[
        str | None,
        flag("--system", "TEXT", "A system prompt, or @FILE. Fills in {{CURRENT_DATE}}."),
    ] = None,
    temperature: Annotated[
        float | None, flag("--temperature", "T", "Default: the server's.")
    ] = None,
    no_tools: Annotated[bool, Option("--no-tools", help="Offer no tools.")] = False,
    at: Annotated[
        list[str] | None, flag("--at", "TIME", "Ask as if at an ISO time, or `traps`. May repeat.")
    ] = None,
    fail_tool: Annotated[
        list[str] | None, flag("--fail-tool", "NAME", "Make a tool fail. May repeat.")
    ] = None,
    vary: Annotated[
        list[str] | None,
        flag(
            "--vary",
            "KEY=VALUE",
            "Give each value a round: model, system (or @FILE), temperature, base_url. May repeat.",
        ),
    ] = None,
    note: Note = "",
    judge_model: JudgeModel = None,
    judge_base_url: JudgeUrl = None,
    judge_mode: JudgeMode = None,
    no_report: Annotated[bool, Option("--no-report", help="Ask and score only.")] = False,
    folder: Folder = None,
) -> None:
    """Ask the cards, score the round and write its report."""
    varied = read_pairs(vary or ())
    workspace = open_workspace(
        context,
        folder,
        samples=samples,
        concurrency=concurrency,
        timezone=timezone,
        judge_model=judge_model,
        judge_base_url=judge_base_url,
        judge_mode=judge_mode,
    )
    sampler = None
    if temperature is not None:
        sampler = workspace.settings.sampler | {"temperature": temperature}
    done = workspace.run(
        *cards or (),
        round=round,
        at=at,
        fail_tools=fail_tool,
        note=note,
        vary=varied,
        backend=backend,
        base_url=base_url,
        model=model,
        system=system,
        tools=() if no_tools else None,
        sampler=sampler,
    )
    show(*listing.results(done.results))
    if len(done.rounds) > 1:
        from harness.analysis.ranking import Ranking

        show("", *Ranking(workspace.book, done.rounds).standings())
    if done.results and not no_report:
        show(*(f"Report: {path}" for path in workspace.report(*done.rounds)))
    if done.refused:
        raise typer.Exit(BAD_INPUT)
    finish(workspace, bool(done.failed))

"""The command that asks the model."""

from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from harness.cli import listing
from harness.cli.common import (
    BAD_INPUT,
    Against,
    AsJson,
    Concurrency,
    Folder,
    JudgeMode,
    JudgeModel,
    JudgeUrl,
    NoReport,
    Note,
    finish,
    flag,
    open_workspace,
    show,
    show_reports,
)
from harness.records.json_text import quoted
from harness.records.trials import read_pairs

if TYPE_CHECKING:
    from harness.grading.result import Result
    from harness.workspace import Run, Workspace


def run(
    context: typer.Context,
    cards: Annotated[
        list[str] | None,
        Argument(metavar="CARD", help="A name, or a pattern like 'qa*'. Default: all."),
    ] = None,
    round: Annotated[
        str | None, flag("--round", "ROUND", "Default: the next. An existing one resumes.")
    ] = None,
    backend: Annotated[
        str | None, flag("--backend", "KIND", "openai, openwebui or embedded.")
    ] = None,
    base_url: Annotated[str | None, flag("--base-url", "URL", "The server's address.")] = None,
    model: Annotated[str | None, flag("--model", "NAME", "A model, or a .gguf file.")] = None,
    samples: Annotated[
        int | None, flag("--samples", "N", "For each card or case. Default: 5 a card.")
    ] = None,
    concurrency: Concurrency = None,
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
    against: Against = None,
    as_json: AsJson = False,
    no_report: NoReport = False,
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
        against=against,
        backend=backend,
        base_url=base_url,
        model=model,
        system=system,
        tools=() if no_tools else None,
        sampler=sampler,
    )
    if as_json:
        show(quoted(_as_json(workspace, done)))
    else:
        show(*listing.results(done.results), *_verdicts(workspace, done))
    if done.results and not no_report:
        # A new round leaves the trends true, if incomplete. A resumed one may change a verdict.
        show_reports(workspace.report(*done.rounds, quick=round is None), as_json)
    if done.refused:
        raise typer.Exit(BAD_INPUT)
    finish(workspace, bool(done.failed))


def _verdicts(workspace: "Workspace", done: "Run") -> list[str]:
    """A trial's ranking, or one round against its baseline."""
    from harness.analysis.baseline import ranked_with

    if not done.results:
        return []
    if len(done.rounds) > 1 and (ranked := ranked_with(workspace.book, done.round)):
        from harness.analysis.ranking import Ranking

        return ["", *Ranking(workspace.book, ranked).standings()]
    return listing.verdict(workspace.verdict(done.round))


def _as_json(workspace: "Workspace", done: "Run") -> dict[str, Any]:
    scores, verdicts = {}, {}
    for round in done.rounds:
        results = [result for result in done.results if result.round == round]
        cards = {result.card.name: _score([result]) for result in results}
        scores[round] = _score(results) | {"cards": cards}
        comparison = workspace.verdict(round) if results else None
        verdicts[round] = comparison.to_json() if comparison else None
    return {"rounds": done.rounds, "scores": scores, "verdicts": verdicts, "refused": done.refused}


def _score(results: list["Result"]) -> dict[str, Any]:
    from harness.analysis.tally import Tally

    tally = Tally(results)
    return {key: getattr(tally, key) for key in ("mean", "out_of", "graded", "pending", "errors")}

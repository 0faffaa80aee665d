"""The command that samples until a comparison has a verdict."""

from typing import Annotated

import typer
from typer import Argument

from harness.cli.common import (
    AsJson,
    Concurrency,
    Folder,
    Gate,
    JudgeMode,
    JudgeModel,
    JudgeUrl,
    NoReport,
    finish,
    flag,
    open_workspace,
    show,
    show_reports,
)


def settle(
    context: typer.Context,
    a: Annotated[str, Argument(help="The round before.")],
    b: Annotated[str, Argument(help="The round after.")],
    margin: Annotated[
        float | None,
        flag("--margin", "POINTS", "Means this near are the same. Default: a tenth of the scale."),
    ] = None,
    budget: Annotated[
        int | None, flag("--budget", "N", "Ask at most N more samples. Default: 1000.")
    ] = None,
    concurrency: Concurrency = None,
    judge_model: JudgeModel = None,
    judge_base_url: JudgeUrl = None,
    judge_mode: JudgeMode = None,
    as_json: AsJson = False,
    gate: Gate = False,
    no_report: NoReport = False,
    folder: Folder = None,
) -> None:
    """Add samples to both rounds until B is better, worse or the same."""
    from harness.records.json_text import quoted
    from harness.settling.settlement import Stop

    workspace = open_workspace(
        context,
        folder,
        concurrency=concurrency,
        judge_model=judge_model,
        judge_base_url=judge_base_url,
        judge_mode=judge_mode,
    )
    done = workspace.settle(a, b, margin=margin, budget=budget)
    show(quoted(done.to_json()) if as_json else done.text())
    if not no_report:
        show_reports(workspace.report(a, b), as_json)
    finish(workspace, done.stopped is Stop.SERVER or (gate and done.fails_gate))

"""What the commands share: their common flags, opening the workspace, printing and ending."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

import harness
from harness.console import printable, say, shortened
from harness.errors import InputError

if TYPE_CHECKING:
    from harness.workspace import Workspace

# Exit codes, besides 0.
FAILED = 1  # a server's fault, a report that failed or a gate that closed
BAD_INPUT = 2


def flag(name: str, metavar: str, help: str) -> Any:
    """A flag that takes a value. Its help names the default, where that is worth saying."""
    return Option(name, metavar=metavar, help=help, show_default=False)


Folder = Annotated[Path | None, flag("-C", "DIR", "Use the workspace that holds DIR.")]
Rounds = Annotated[
    list[str] | None,
    Argument(metavar="ROUND", help="Like v5, latest or previous. Default: every round."),
]
File = Annotated[
    Path, Argument(metavar="FILE", help="JSON Lines, a result.txt or an Open WebUI export.")
]
CardName = Annotated[str, flag("--card", "CARD", "The card that the samples answer.")]
WordingId = Annotated[str | None, flag("--wording", "W", "Use the card's present text of W.")]
Zone = Annotated[str | None, flag("--timezone", "ZONE", "The user's zone, if a file lacks it.")]
System = Annotated[str | None, flag("--system", "TEXT", "The prompt or @FILE, if a file lacks it.")]
Note = Annotated[str, flag("--note", "TEXT", "What changed in this round.")]
Against = Annotated[
    str | None, flag("--against", "ROUND", "Compare with this round, now and from now on.")
]
NoReport = Annotated[bool, Option("--no-report", help="Leave the reports as they are.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
Gate = Annotated[
    bool, Option("--fail-on-regression", help="Exit 1 if B or a card is worse, or none compare.")
]
Concurrency = Annotated[int | None, flag("--concurrency", "N", "Default: 1.")]
JudgeModel = Annotated[str | None, flag("--judge-model", "NAME", "Decides lines with no check.")]
JudgeMode = Annotated[str | None, flag("--judge-mode", "MODE", "quick (default) or reasoned.")]
JudgeUrl = Annotated[str | None, flag("--judge-base-url", "URL", "Default: the run's server.")]


def open_workspace(context: typer.Context, folder: Path | None, **settings: Any) -> Workspace:
    """The workspace that -C names, after the command or before it, or else the current one."""
    workspace = harness.Workspace(folder or context.obj or ".", **settings)
    has_judge_flag = settings.get("judge_mode") or settings.get("judge_base_url")
    if has_judge_flag and not workspace.settings.judge_model:
        raise InputError("no judge is set, so its flags have no effect; add --judge-model.")
    return workspace


def find_file(file: Path, workspace: Workspace) -> Path:
    """A file named from the current folder, or failing that from the workspace."""
    in_workspace = workspace.root / file
    return in_workspace if not file.exists() and in_workspace.exists() else file


def show(*lines: str) -> None:
    """Print lines, so that no text from a model can steer the terminal."""
    for line in lines:
        print(printable(shortened(line)), flush=True)


def show_reports(paths: list[Path], as_json: bool) -> None:
    tell = say if as_json else show  # Nothing but the JSON goes to a pipe.
    for path in paths:
        tell(f"Report: {path}")


def finish(workspace: Workspace, failed: bool = False) -> None:
    """End the command. A file that was left out has been named already, and counts as bad input."""
    if workspace.problems:
        raise typer.Exit(BAD_INPUT)
    raise typer.Exit(FAILED if failed else 0)

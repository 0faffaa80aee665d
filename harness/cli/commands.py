"""The commands. Each reads its flags, makes a call to Workspace and prints what came back."""

from __future__ import annotations

import gc
import io
import os
import signal
import subprocess
import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

import harness
from harness.cli import listing
from harness.console import printable, say, shortened
from harness.errors import HarnessError, InputError, ReportError, ServerFault

if TYPE_CHECKING:
    from harness.workspace import Workspace

app = typer.Typer(
    help="Ask a language model your prompt cards, grade each round, and see the trend.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _text(name: str, metavar: str, help: str) -> Any:
    return Option(name, metavar=metavar, help=help, show_default=False)


Folder = Annotated[Path | None, _text("-C", "DIR", "Use the workspace that holds DIR.")]
Rounds = Annotated[list[str] | None, Argument(metavar="ROUND", help="Default: every round.")]
File = Annotated[
    Path, Argument(metavar="FILE", help="JSON Lines, a result.txt or an Open WebUI export.")
]
CardName = Annotated[str, _text("--card", "CARD", "The card that the samples answer.")]
WordingId = Annotated[str | None, _text("--wording", "W", "Use the card's present text of W.")]
Zone = Annotated[str | None, _text("--timezone", "ZONE", "The user's zone, if a file lacks it.")]
System = Annotated[str | None, _text("--system", "TEXT", "The system prompt, if a file lacks it.")]
Note = Annotated[str, _text("--note", "TEXT", "What changed in this round.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
JudgeModel = Annotated[str | None, _text("--judge-model", "NAME", "Decides lines with no check.")]
JudgeUrl = Annotated[str | None, _text("--judge-base-url", "URL", "Default: the run's server.")]


class Format(StrEnum):
    jsonl = "jsonl"
    csv = "csv"


def _version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"roundbook {version('roundbook')}")
        raise typer.Exit


@app.callback()
def options(
    context: typer.Context,
    folder: Folder = None,
    version: Annotated[
        bool, Option("--version", callback=_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    context.obj = folder


def _open(context: typer.Context, folder: Path | None, **settings: Any) -> Workspace:
    return harness.Workspace(folder or context.obj or ".", **settings)


def _found(file: Path, workspace: Workspace) -> Path:
    """A file named from the current folder, or failing that from the workspace."""
    return workspace.root / file if not file.exists() and (workspace.root / file).exists() else file


def _show(*lines: str) -> None:
    for line in lines:
        print(printable(shortened(line)), flush=True)


def _finish(workspace: Workspace, failed: bool = False) -> None:
    """A file that was left out has been named already, and makes the command end as bad input."""
    raise typer.Exit(2 if workspace.problems else int(failed))


@app.command()
def init(
    context: typer.Context,
    folder: Annotated[Path, Argument(metavar="DIR", help="A new folder, or one with your cards.")],
    examples: Annotated[bool, Option("--examples", help="Add the example rounds.")] = False,
) -> None:
    """Make a workspace with the bundled cards and notebooks. Existing files are kept."""
    workspace = harness.Workspace.create((context.obj or Path()) / folder, examples=examples)
    cards = ", ".join(card.name for card in workspace.cards())
    _show(f"{workspace.root} is a workspace, with the cards {cards}.")
    _show("Name your server in its harness.toml, then run `harness run` there.")


@app.command()
def run(
    context: typer.Context,
    cards: Annotated[list[str] | None, Argument(metavar="CARD", help="Default: all.")] = None,
    round: Annotated[
        str | None, _text("--round", "ROUND", "Default: the next. An existing one resumes.")
    ] = None,
    backend: Annotated[
        str | None, _text("--backend", "KIND", "openai, openwebui or embedded.")
    ] = None,
    base_url: Annotated[str | None, _text("--base-url", "URL", "The server's address.")] = None,
    model: Annotated[str | None, _text("--model", "NAME", "A model, or a .gguf file.")] = None,
    samples: Annotated[int | None, _text("--samples", "N", "For each card. Default: 5.")] = None,
    concurrency: Annotated[int | None, _text("--concurrency", "N", "Default: 1.")] = None,
    timezone: Annotated[
        str | None, _text("--timezone", "ZONE", "The user's zone. Default: this machine's.")
    ] = None,
    system: Annotated[
        str | None, _text("--system", "TEXT", "A system prompt; {{CURRENT_DATE}} is filled in.")
    ] = None,
    temperature: Annotated[
        float | None, _text("--temperature", "T", "Default: the server's.")
    ] = None,
    no_tools: Annotated[bool, Option("--no-tools", help="Offer no tools.")] = False,
    at: Annotated[
        list[str] | None, _text("--at", "TIME", "Ask as if at an ISO time, or `traps`. May repeat.")
    ] = None,
    fail_tool: Annotated[
        list[str] | None, _text("--fail-tool", "NAME", "Make a tool fail. May repeat.")
    ] = None,
    note: Note = "",
    judge_model: JudgeModel = None,
    judge_base_url: JudgeUrl = None,
    no_report: Annotated[bool, Option("--no-report", help="Ask and score only.")] = False,
    folder: Folder = None,
) -> None:
    """Ask the cards, score the round and write its report."""
    workspace = _open(
        context,
        folder,
        backend=backend,
        base_url=base_url,
        model=model,
        samples=samples,
        concurrency=concurrency,
        timezone=timezone,
        system=system,
        tools=() if no_tools else None,
        judge_model=judge_model,
        judge_base_url=judge_base_url,
    )
    heat = {} if temperature is None else {"temperature": temperature}
    done = workspace.run(
        *cards or (),
        round=round,
        at=at,
        fail_tools=fail_tool,
        note=note,
        sampler=workspace.settings.sampler | heat,
    )
    _show(*listing.results(done.results))
    if done.results and not no_report:
        _show(*(f"Report: {path}" for path in workspace.report(done.round)))
    _finish(workspace, bool(done.failed))


@app.command("import")
def import_file(
    context: typer.Context,
    file: File,
    card: CardName,
    round: Annotated[str, _text("--round", "ROUND", "The round to add them to.")],
    wording: WordingId = None,
    timezone: Zone = None,
    system: System = None,
    note: Note = "",
    folder: Folder = None,
) -> None:
    """Add the samples in a file to a round, and score them."""
    workspace = _open(context, folder)
    file = _found(file, workspace)
    done = workspace.import_file(
        file, card, round, wording=wording, timezone=timezone, system=system, note=note
    )
    _show(*listing.scored([done]))
    _finish(workspace)


@app.command()
def score(
    context: typer.Context,
    rounds: Rounds = None,
    card: Annotated[str | None, _text("--card", "CARD", "Only this card.")] = None,
    wording: WordingId = None,
    reason: Annotated[
        str | None, _text("--reason", "TEXT", "Re-score, keeping the earlier grades.")
    ] = None,
    timezone: Zone = None,
    judge_model: JudgeModel = None,
    judge_base_url: JudgeUrl = None,
    folder: Folder = None,
) -> None:
    """Grade what is new, and list the stored grades that would now differ."""
    workspace = _open(
        context, folder, timezone=timezone, judge_model=judge_model, judge_base_url=judge_base_url
    )
    _show(
        *listing.scored(workspace.score(*rounds or (), card=card, wording=wording, reason=reason))
    )
    _finish(workspace)


@app.command()
def grade(
    context: typer.Context,
    file: File,
    card: CardName,
    wording: WordingId = None,
    timezone: Zone = None,
    system: System = None,
    as_json: AsJson = False,
    folder: Folder = None,
) -> None:
    """Grade a file, and store nothing."""
    from harness.records.worksheets.export import as_jsonl

    workspace = _open(context, folder)
    file = _found(file, workspace)
    grades = workspace.grade(file, card, wording=wording, timezone=timezone, system=system)
    if as_json:
        sys.stdout.write(as_jsonl(grades))
    else:
        _show(*listing.grades(grades))


# Unknown options are let through so that -5 is read as points.
@app.command(context_settings={"ignore_unknown_options": True})
def override(
    context: typer.Context,
    card: str,
    round: str,
    line: str,
    points: str,
    reason: Annotated[str, _text("--reason", "TEXT", "Why.")],
    sample: Annotated[
        str | None, _text("--sample", "ID", "Needed where there are several.")
    ] = None,
    folder: Folder = None,
) -> None:
    """Set your own points on a line. They survive every re-score."""
    from harness.records.cards.rubric import parse_points

    workspace = _open(context, folder)
    done = workspace.override(card, round, line, parse_points(points), reason=reason, sample=sample)
    _show(*listing.grades([done]))


@app.command()
def report(
    context: typer.Context,
    rounds: Rounds = None,
    private: Annotated[
        bool, Option("--private", help="Leave out thinking and system prompts.")
    ] = False,
    force: Annotated[bool, Option("--force", help="Make unchanged reports again.")] = False,
    notebook: Annotated[Path | None, _text("--notebook", "FILE", "Run this one instead.")] = None,
    parameter: Annotated[
        list[str] | None,
        Option("--parameter", "-p", metavar="NAME=VALUE", help="For --notebook. May repeat."),
    ] = None,
    folder: Folder = None,
) -> None:
    """Run the notebooks and write reports/."""
    workspace = _open(context, folder)
    if notebook:
        if rounds or private or not all("=" in pair for pair in parameter or ()):
            raise InputError("a notebook takes its values as parameters, like -p round=v5.")
        values = dict(pair.split("=", 1) for pair in parameter or ())
        _show(str(workspace.render(_found(notebook, workspace), values)))
    elif parameter:
        problem = f"the bundled reports take no parameter {parameter[0].partition('=')[0]!r}"
        raise InputError(f"{problem}; name a round like `harness report v5`, or add --notebook.")
    else:
        _show(*map(str, workspace.report(*rounds or (), private=private, force=force)))
    _finish(workspace)


@app.command()
def compare(
    context: typer.Context,
    a: Annotated[str, Argument(help="The round before.")],
    b: Annotated[str, Argument(help="The round after.")],
    as_json: AsJson = False,
    gate: Annotated[
        bool,
        Option("--fail-on-regression", help="Exit 1 if B or a card is worse, or none compare."),
    ] = False,
    junit: Annotated[Path | None, _text("--junit", "FILE", "Write JUnit XML too.")] = None,
    folder: Folder = None,
) -> None:
    """Say whether round B is really better or worse than round A."""
    from harness.records.files import write_text
    from harness.records.json_values import quoted

    workspace = _open(context, folder)
    comparison = workspace.compare(a, b)
    if junit:
        write_text(junit, comparison.to_junit())
    _show(quoted(comparison.to_json()) if as_json else comparison.text())
    verdicts = [comparison.verdict, *(card.change.verdict for card in comparison.cards.values())]
    _finish(workspace, gate and ("worse" in verdicts or not comparison.compared))


@app.command()
def export(
    context: typer.Context,
    rounds: Rounds = None,
    format: Annotated[
        Format, Option(case_sensitive=False, help="One sample a line.")
    ] = Format.jsonl,
    folder: Folder = None,
) -> None:
    """Print the stored grades."""
    from harness.records.worksheets.export import as_csv, as_jsonl

    workspace = _open(context, folder)
    grades = workspace.grades(*rounds or ())
    sys.stdout.write(as_csv(grades) if format is Format.csv else as_jsonl(grades))
    _finish(workspace)


@app.command()
def check(
    context: typer.Context,
    backend: Annotated[str | None, _text("--backend", "KIND", "As for run.")] = None,
    base_url: Annotated[str | None, _text("--base-url", "URL", "As for run.")] = None,
    model: Annotated[str | None, _text("--model", "NAME", "As for run.")] = None,
    folder: Folder = None,
) -> None:
    """Check the cards, the stored rounds, the settings and the server, and say what to mend."""
    workspace = _open(context, folder, backend=backend, base_url=base_url, model=model)
    if problems := workspace.check():
        _show(*problems)
        raise typer.Exit(2)
    _show(*listing.cards(workspace.cards()), "Nothing to mend.")


@app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def lab(context: typer.Context, folder: Folder = None) -> None:
    """Open JupyterLab on explore.ipynb. Other flags, such as --port, go to JupyterLab."""
    from harness.records.scaffold import own_notebook

    root = _open(context, folder).root
    page = own_notebook(root, "explore.ipynb").relative_to(root).as_posix()
    command = [sys.executable, "-m", "jupyterlab", f"--LabApp.default_url=/lab/tree/{page}"]
    # JupyterLab would otherwise ask its makers' site for news and updates.
    command += ["--LabApp.news_url="]
    command += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    os.chdir(root)
    os.environ["JUPYTER_PREFER_ENV_PATH"] = "1"  # The kernel must be one that can import us.
    if os.name == "nt":  # exec would hand the console back to the shell.
        raise typer.Exit(subprocess.call([*command, *context.args]))
    os.execv(sys.executable, [*command, *context.args])


def main() -> None:
    gc.set_threshold(50_000)  # We make many small objects and few cycles.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # Whatever the locale, a pipe gets UTF-8.
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="replace")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Tidy up, as after Ctrl-C.
    try:
        app(prog_name="harness")
    except (HarnessError, OSError) as error:
        say(f"Error: {error}")
        sys.exit(1 if isinstance(error, ReportError | ServerFault) else 2)

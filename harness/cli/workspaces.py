"""The commands that make a workspace, check it and open it in JupyterLab."""

import os
import subprocess
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import harness
from harness.cli import listing, sent
from harness.cli.common import (
    BAD_INPUT,
    Folder,
    flag,
    open_workspace,
    show,
)
from harness.console import printable, say
from harness.errors import InputError
from harness.records.notebooks import upgrade_notebooks
from harness.records.settings import system_prompt


def init(
    context: typer.Context,
    folder: Annotated[Path, Argument(metavar="DIR", help="A new folder, or one with your cards.")],
    examples: Annotated[bool, Option("--examples", help="Add the example rounds.")] = False,
    starter_cards: Annotated[
        bool, Option("--starter-cards", help="Add the starter cards beside your own.")
    ] = False,
) -> None:
    """Make a workspace. A folder with no cards gets the starter cards. Existing files are kept."""
    root = ((context.obj or Path()) / folder).expanduser()
    workspace = harness.Workspace.create(root, examples=examples, starter_cards=starter_cards)
    upgrade_notebooks(root, say)
    cards = ", ".join(card.name for card in workspace.cards())
    show(f"{workspace.root} is a workspace, with the cards {cards}.")
    show("Name your server in its harness.toml, then run `harness run` there.")


def check(
    context: typer.Context,
    backend: Annotated[str | None, flag("--backend", "KIND", "As for run.")] = None,
    base_url: Annotated[str | None, flag("--base-url", "URL", "As for run.")] = None,
    model: Annotated[str | None, flag("--model", "NAME", "As for run.")] = None,
    folder: Folder = None,
) -> None:
    """Show what each card sends, and say what to fix in cards, rounds, settings and server."""
    workspace = open_workspace(context, folder, backend=backend, base_url=base_url, model=model)
    # A card or a prompt's file that cannot be read is named once, among the problems below.
    settings = workspace.settings
    if settings.system:
        with suppress(InputError):
            settings = replace(settings, system=system_prompt(settings.system, workspace.root))
    for card in harness.Workspace(workspace.root, say=lambda _: None).cards():
        show(*listing.cards([card]))
        for row in sent.sent_by(card, settings):
            print(printable(row))  # `show` would shorten a long row.
    if problems := workspace.check():
        show(*problems)
        raise typer.Exit(BAD_INPUT)
    show("Nothing to fix.")


def rename(
    context: typer.Context,
    old: Annotated[str, Argument(help="A card, or a round.")],
    new: Annotated[str, Argument(help="A name that is not in use.")],
    folder: Folder = None,
) -> None:
    """Rename a card or renumber a round, with all that refers to it."""
    done = open_workspace(context, folder).rename(old, new)
    show(f"The {'card' if done.is_card else 'round'} {done.old} is now {done.new}.")


def lab(context: typer.Context, folder: Folder = None) -> None:
    """Open JupyterLab on explore.ipynb. Other flags, such as --port, go to JupyterLab."""
    from harness.records.scaffold import own_notebook

    root = open_workspace(context, folder).root
    upgrade_notebooks(root, say)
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

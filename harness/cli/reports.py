"""The commands that compare rounds and write reports."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from harness.cli.common import (
    Against,
    AsJson,
    Folder,
    Gate,
    Rounds,
    find_file,
    finish,
    flag,
    open_workspace,
    show,
)
from harness.errors import InputError


def report(
    context: typer.Context,
    rounds: Rounds = None,
    against: Against = None,
    private: Annotated[
        bool, Option("--private", help="Write copies to share in reports/private/.")
    ] = False,
    force: Annotated[bool, Option("--force", help="Make unchanged reports again.")] = False,
    notebook: Annotated[Path | None, flag("--notebook", "FILE", "Run this one instead.")] = None,
    parameter: Annotated[
        list[str] | None,
        Option("--parameter", "-p", metavar="NAME=VALUE", help="For --notebook. May repeat."),
    ] = None,
    folder: Folder = None,
) -> None:
    """Run the notebooks and write reports/."""
    workspace = open_workspace(context, folder)
    if notebook:
        if private:
            problem = "--private cannot go with --notebook, since a notebook could show anything"
            raise InputError(f"{problem}; `harness report --private` makes the private pages.")
        if rounds or against or not all("=" in pair for pair in parameter or ()):
            raise InputError("a notebook takes its values as parameters, like -p round=v5.")
        values = dict(pair.split("=", 1) for pair in parameter or ())
        show(str(workspace.render(find_file(notebook, workspace), values)))
    elif parameter:
        problem = f"the bundled reports take no parameter {parameter[0].partition('=')[0]!r}"
        raise InputError(f"{problem}; name a round like `harness report v5`, or add --notebook.")
    else:
        paths = workspace.report(*rounds or (), private=private, force=force, against=against)
        show(*map(str, paths))
    finish(workspace)


def compare(
    context: typer.Context,
    a: Annotated[str, Argument(help="The round before, like v4 or previous.")],
    b: Annotated[str, Argument(help="The round after, like v5 or latest.")],
    more: Annotated[
        list[str] | None, Argument(metavar="ROUND", help="More rounds to compare with A.")
    ] = None,
    as_json: AsJson = False,
    gate: Gate = False,
    junit: Annotated[Path | None, flag("--junit", "FILE", "Write JUnit XML too.")] = None,
    folder: Folder = None,
) -> None:
    """Say whether round B is really better or worse than round A."""
    from harness.records.files import write_text
    from harness.records.json_text import quoted

    workspace = open_workspace(context, folder)
    comparison = workspace.compare(a, b, *more or ())
    if junit:
        write_text(junit, comparison.to_junit())
    show(quoted(comparison.to_json()) if as_json else comparison.text())
    finish(workspace, gate and comparison.fails_gate)

"""The `harness` program: its table of commands, and how an error becomes an exit code."""

import gc
import io
import signal
import sys
from collections import Counter
from typing import Annotated, Any

import typer
from typer import Option
from typer.core import TyperCommand, TyperOption

from harness.cli import agreement, bind, grades, reports, run, settle, workspaces
from harness.cli.common import BAD_INPUT, FAILED, Folder
from harness.console import say
from harness.errors import HarnessError, InputError, ReportError, ServerFault
from harness.records.trials import VARIABLE_KEYS

# We make many small objects and few cycles, so Python's collector may run far less often.
OBJECTS_BETWEEN_COLLECTIONS = 50_000


class Command(TyperCommand):
    """A command that does not drop a flag's first value in silence when the flag is repeated."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _values, _rest, given = self.make_parser(ctx).parse_args(list(args))
        for option, times in Counter(given).items():
            takes_one = isinstance(option, TyperOption) and not (option.multiple or option.is_flag)
            if times == 1 or not takes_one:
                continue
            problem = f"{option.opts[0]} is given {times} times and takes one value"
            if self.name == "run" and option.name in VARIABLE_KEYS:
                fix = f"to try several, write --vary {option.name}=A --vary {option.name}=B"
                raise InputError(f"{problem}; {fix}.")
            say(f"{problem}, so the last is used.")
        return super().parse_args(ctx, args)


app = typer.Typer(
    help="Ask a language model your prompt cards, grade each round, and see the trend.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


app.command(cls=Command)(workspaces.init)
app.command(cls=Command)(run.run)
app.command("import", cls=Command)(grades.import_file)
app.command(cls=Command)(grades.score)
app.command(cls=Command)(grades.grade)
# Unknown flags are let through, so that -5 is read as points.
app.command(cls=Command, context_settings={"ignore_unknown_options": True})(grades.override)
app.command(cls=Command)(bind.bind)
app.command(cls=Command)(agreement.agreement)
app.command(cls=Command)(reports.report)
app.command(cls=Command)(reports.compare)
app.command(cls=Command)(settle.settle)
app.command(cls=Command)(grades.export)
app.command(cls=Command)(workspaces.check)
app.command(cls=Command)(workspaces.rename)
# Unknown flags are JupyterLab's.
app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})(
    workspaces.lab
)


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


def main() -> None:
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # Whatever the locale, a pipe gets UTF-8.
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="replace")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Tidy up, as after Ctrl-C.
    try:
        # On Windows, Typer would rewrite $, % and * in every argument, a system prompt included.
        app(prog_name="harness", windows_expand_args=False)
    except (HarnessError, OSError) as error:
        say(f"Error: {error}")
        sys.exit(FAILED if isinstance(error, ReportError | ServerFault) else BAD_INPUT)

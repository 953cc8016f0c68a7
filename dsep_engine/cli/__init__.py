"""The `dsep` command. Each subcommand imports what is heavy only when it runs."""

import atexit
import gc
import io
import json
import sys
import warnings
from importlib import import_module
from typing import Any

import click

from dsep_engine.cli.stopping import terminated_like_ctrl_c
from dsep_engine.values.errors import Contradiction, InputError
from dsep_engine.values.spelling import on_command_line

_FILES = {
    "predict": ("predict",),
    "sets": ("separate", "suggest"),
    "causes": ("query", "discover", "relatives"),
    "graphs": ("fit", "check", "equivalent"),
    "files": ("test", "convert"),
    "bench": ("bench",),
}
COMMANDS = {command: file for file, commands in _FILES.items() for command in commands}
BAD_INPUT, CONTRADICTION, INTERRUPTED = 2, 3, 130


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return getattr(import_module(f"{__name__}.{COMMANDS[cmd_name]}"), cmd_name) if cmd_name in COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):  # Windows redirects in a code page that may lack a name's letters
            sys.stdout.reconfigure(errors="backslashreplace")
        # The libraries' objects are many, and searching them for garbage at the end would delay the exit.
        atexit.register(gc.freeze)
        ctx.with_resource(on_command_line())
        try:
            with warnings.catch_warnings(), terminated_like_ctrl_c():
                warnings.showwarning = lambda message, *_, **__: click.echo(f"Warning: {message}", err=True)
                return super().invoke(ctx)
        except InputError as error:
            click.echo(f"Error: {error}", err=True)
            ctx.exit(BAD_INPUT)
        except Contradiction as error:
            click.echo(f"Contradiction: {error}", err=True)
            if ctx.meta.get("json"):
                click.echo(json.dumps({"error": str(error), "conflict": [str(part) for part in error.conflict]}))
            ctx.exit(CONTRADICTION)
        except KeyboardInterrupt:
            click.echo("Interrupted outside the search, with nothing to report.", err=True)
            ctx.exit(INTERRUPTED)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="dsep-engine")
def main() -> None:
    """Prove causal statements from conditional-independence tests.

    INPUT is a data table, a table of test results, or a graph. Several data tables are one domain each.

    \b
      dsep predict data.csv --domain site --target Y -o predictions.csv
      dsep separate data.csv --domain site --target Y
      dsep query tests.csv "X ~> Y" "Y _||_ C | X" --context C --explain
      dsep discover data.csv --plot graph.png

    Exit status: 0 answered, 2 bad input, 3 the hard facts and assumptions contradict each other.
    """

"""Print a result, and write the files that were asked for."""

import json
import os
import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import click

import dsep_engine as dsep
from dsep_engine.values.errors import InputError

_COLOURS = {"proved": "green", "refuted": "red", "open": "yellow", "unknown": "magenta"}
_VERDICT_CELL = re.compile(rf"(?<=   )({'|'.join(_COLOURS)})(?=   )")


def check_destinations(options: dict[str, Any], inputs: Sequence[str]) -> None:
    """Refuse a file that cannot be written now, not after the solving."""
    from dsep_engine import formats

    written = {name: options[name] for name in ("output", "plot", "drift", "predict", "report") if options.get(name)}
    for option, path in written.items():
        if not os.path.isdir(folder := os.path.dirname(os.path.expanduser(path)) or "."):
            raise InputError(f"cannot write {path}: there is no folder {folder}.")
        if any(_same_file(path, source) for source in inputs):
            raise InputError(f"{path} is also an input. Write to another file.")
        if others := [other for other in written if other != option and written[other] == path]:
            raise InputError(f"--{option} and --{others[0]} both name {path}. Give each its own file.")
        if option in ("plot", "drift", "report"):
            from dsep_engine import plots  # which says so if matplotlib is missing

            formats.suffix_of(path, f"a {option}", *((".html", ".htm") if option == "report" else plots.SUFFIXES))
        elif "predict" in (option, click.get_current_context().command.name):
            formats.suffix_of(path, "predictions", ".csv", ".tsv", ".parquet")
    if options.get("to") and not options["output"]:
        raise InputError("--to names the format of a file. Name the file with -o.")
    if "to" in options and options["output"]:
        formats.graph_format(options["output"], options["to"])


def write_predictions(table: Any, path: str, own_file: bool) -> None:
    """Rows are numbered from 1 in the input, or in the target domain's `own_file`."""
    from dsep_engine.formats import write_table

    table.insert(0, "row", table.index + 1 - (table.index[0] if own_file else 0))
    write_table(table, path)


def _same_file(first: str, second: str) -> bool:
    """By identity, not by spelling: ~, links and letter case all give one file several names."""
    try:
        return os.path.samefile(os.path.expanduser(first), os.path.expanduser(second))
    except OSError:
        return False


def show(result: Any, options: dict[str, Any], graph: Callable[[], Any] | None = None) -> None:
    """Print first, so that a file that cannot be written does not cost the answer."""
    emit(result.to_dict, lambda: _as_text(result))
    if graph is not None and options["output"]:
        dsep.write_graph(graph(), options["output"], format=options["to"])
        click.echo(f"Wrote {options['output']}", err=True)
    if options.get("plot"):
        result.plot(options["plot"])
        click.echo(f"Wrote {options['plot']}", err=True)


def _as_text(result: Any) -> str:
    """A terminal already shows the notes on reading, which came on standard error."""
    if (said := click.get_current_context().meta.get("said")) and sys.stdout.isatty() and sys.stderr.isatty():
        result = replace(result, basis=replace(result.basis, notes=[n for n in result.basis.notes if n not in said]))
    return _VERDICT_CELL.sub(lambda cell: click.style(cell[1], _COLOURS[cell[1]]), repr(result))


def emit(as_dict: Callable[[], dict[str, Any]], as_text: Callable[[], str]) -> None:
    wants_json = click.get_current_context().meta.get("json")
    click.echo(json.dumps(as_dict(), allow_nan=False) if wants_json else as_text())

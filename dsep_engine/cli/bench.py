"""`dsep bench`"""

import sys
from collections import defaultdict
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click

from dsep_engine.cli import options
from dsep_engine.cli.loading import load_facts
from dsep_engine.cli.output import emit
from dsep_engine.values.errors import InputError

FAULT = 1
_SUITE = ("families", "variables", "contexts", "density", "confounding", "rows", "seed", "cases")
_FILES = ("context", "domain", "target", "shift", "target_domain", "reference", "max_given")
_suite = options._under("A generated suite, without INPUT")


def _numbers(_context: click.Context, _option: click.Parameter, values: tuple[str, ...]) -> list[int] | None:
    return [click.INT(value) for value in options._split(values)] or None


def _read(paths: tuple[str, ...], chosen: dict[str, Any]) -> dict[str, Any]:
    from dsep_engine.api import domain_labels

    cases = {}
    for name, path in zip(domain_labels(paths), paths, strict=True):
        try:
            cases[name] = load_facts([path], defaultdict(lambda: None, chosen))
        except InputError as error:
            raise InputError(str(error) if path in str(error) else f"{path}: {error}") from None
    return cases


@click.command(cls=options.Command)
@click.argument("inputs", metavar="[INPUT]...", nargs=-1, type=options.FILE)
@click.option(
    "--task", type=click.Choice(["fit", "discover", "separate"]), help="[default: fit; with --target, separate]"
)
@click.option("--solvers", "--solver", metavar="A,B", **options._NAMES, help="The back ends.  [default: all]")
@click.option("--time-limit", metavar="SECONDS", type=float, help="For each run.  [default: 120]")
@click.option("--jobs", metavar="N", type=int, help="Runs at a time; more disturb each other's times.  [default: 1]")
@click.option("--cores", metavar="N", type=click.IntRange(min=1), help="The cores for each run.  [default: 1]")
@options.new_file("-o", "--output", default="bench.csv", show_default=True, help="The CSV to write and to resume from.")
@options.new_file("--plot", help="The cactus plot, with the bounds of unfinished runs.  [default: the output, as .png]")
@options.as_json
@_suite("--families", metavar="A,B", **options._NAMES, help="sparse, dense or interventional.  [default: sparse]")
@_suite(
    "--variables", metavar="N,M", multiple=True, callback=_numbers, help="Numbers of system variables.  [default: 5,6]"
)
@_suite("--contexts", metavar="N", type=int, help="Further context variables.  [default: 0; to separate, 2]")
@_suite("--density", metavar="D", type=float, help="The mean degree.  [default: 2]")
@_suite("--confounding", metavar="P", type=float, help="The share of links that are confounders.  [default: 0.2]")
@_suite("--rows", metavar="N", type=int, help="Rows in each domain.  [default: 1000]")
@_suite("--seed", metavar="N", type=int, help="The first seed.  [default: 0]")
@_suite("--cases", metavar="N", type=click.IntRange(1, 10_000), help="Seeds for each size.  [default: 3]")
@options.flags(*_FILES, heading="With INPUT")
@options.graph_class
def bench(inputs: tuple[str, ...], output: str, plot: str | None, **settings: Any) -> None:
    """Compare the solvers on your files or on a generated suite.

    Each INPUT is one case. Every run has a fresh process; its time includes building the encoding, and leaves out
    tests, imports and compilation. Repeat a command that was cut off, and it resumes.

    \b
      dsep bench tests.csv other.csv --task discover
      dsep bench --variables 6,7,8 --cases 5 --time-limit 30 -o suite.csv
      dsep bench --families dense,interventional --variables 8 --solvers auto

    Exit status 1 means that the solvers disagreed, or that one failed.
    """
    from dsep_engine.bench import compare, suite

    settings = {name: value for name, value in settings.items() if value is not None}
    if misplaced := [name for name in (_SUITE if inputs else _FILES) if name in settings]:
        use = "shapes a generated suite. Leave it out, or the files" if inputs else "needs an INPUT file. Name one"
        raise InputError(f"--{misplaced[0].replace('_', '-')} {use}.")
    if plot is None and find_spec("matplotlib"):
        plot = str(Path(output).with_suffix(".png"))
    elif plot is None:
        click.echo("For the cactus plot, install matplotlib: pip install 'dsep-engine[plot]'", err=True)
    source = {name: settings.pop(name) for name in (*_SUITE, *_FILES) if name in settings}
    task = settings.pop("task", "separate" if "target" in source else "fit")
    cases = (
        _read(inputs, source | {"graph": settings.get("graph")})
        if inputs
        else suite(adaptation=task == "separate", **source)
    )
    settings |= {name: source.get(name) for name in ("target", "shift")}
    context = click.get_current_context()
    try:
        result = compare(cases, task=task, output=output, progress=sys.stderr.isatty(), **settings)
    except KeyboardInterrupt:
        click.echo(f"Interrupted. The finished runs are in {output}; repeat the command to resume.", err=True)
        context.exit(130)
    emit(result.to_dict, result.__repr__)
    if plot:
        result.plot(plot)
    click.echo(f"Wrote {' and '.join(filter(None, (output, plot)))}.", err=True)
    if result.failures or not result.agree:
        context.exit(FAULT)

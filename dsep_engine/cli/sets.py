"""The commands on separating sets: `separate` and `suggest`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from dsep_engine.cli import options
from dsep_engine.cli.output import check_results, show, write_predictions
from dsep_engine.cli.run import engine_for
from dsep_engine.values.errors import InputError

if TYPE_CHECKING:
    from dsep_engine.adaptation.sets import SeparatingSets


@click.command(cls=options.Command)
@options.inputs
@click.option("--top", metavar="K", type=click.IntRange(min=1), help="Try at most K sets, best predictors first.")
@options.explain("Give the reasons for the best set, or for the one that came nearest.")
@click.option("--predict", metavar="FILE", type=options.NEW_FILE, help="Write predictions for the target domain.")
@click.option("--fallback", type=click.Choice(["all", "invariant"]), help="What to predict from if nothing is proved.")
@click.option("--report", metavar="FILE", type=options.NEW_FILE, help="Write a self-contained .html page.")
@click.option("--backtest/--no-backtest", default=None, help="Hide Y in each source in turn.  [default: briefly]")
@click.option("--ignore-labels", is_flag=True, help="Do not let labelled target rows reject sets.")
@options.plot
@options.solving
def separate(
    inputs: tuple[str, ...], predict: str | None, fallback: str | None, report: str | None, **settings: Any
) -> None:
    """Prove which features transfer to a new domain.

    For each set S of features, is the --target Y independent of the shift given S? This assumes that the shift
    has no direct effect on Y, and no test uses a value of Y from the target domain. In a table of more than ten
    variables, the proofs are among those that bear on Y.
    """
    from dsep_engine.values.facts import Facts

    check_results(predict, report, [*inputs, *settings["knowledge"]])
    if fallback and not predict:
        raise InputError("--fallback chooses the features for --predict. Name a file with --predict.")
    engine = engine_for(inputs, settings)
    if predict and isinstance(engine.facts, Facts):
        raise InputError(f"--predict needs data, and {inputs[0]} holds none. Give the data table.")
    result = engine.separating_sets(
        top=settings["top"],
        explain=settings["explain"] or bool(report),
        backtest=settings["backtest"],
        labels=not settings["ignore_labels"],
    )
    show(result, settings)
    if predict:
        _write_predictions(result, predict, fallback, own_file=len(inputs) > 1)
    if report:
        result.report(report)
        click.echo(f"Wrote {report}", err=True)


def _write_predictions(result: SeparatingSets, path: str, fallback: str | None, own_file: bool) -> None:
    from dsep_engine.adaptation.sets import Abstention

    try:
        table = result.predict(fallback)
    except Abstention as abstention:
        click.echo(f"Did not write {path}: {str(abstention).replace('a fallback', 'a --fallback')}", err=True)
        return
    write_predictions(table, path, own_file)
    click.echo(f"Wrote {path}, from {table['features'].iloc[0]} ({table['grounds'].iloc[0]})", err=True)


@click.command(cls=options.Command)
@options.inputs
@click.option("--given", metavar="A,B", multiple=True, help='Ask about this one set; "" is the empty set.')
@click.option("--kinds", metavar="test,knowledge,domain", **options._NAMES, help="What you can do.  [default: all]")
@click.option("--top", metavar="K", type=click.IntRange(min=1), default=5, help="How many to list.  [default: 5]")
@options.solving
def suggest(inputs: tuple[str, ...], given: tuple[str, ...], top: int, **settings: Any) -> None:
    """Say what would settle the open sets.

    It ranks tests that were not run, background knowledge, and new source domains that randomise a variable, and
    says which outcome would prove or refute which set. This assumes what separate does.
    """
    names = options._split(given)
    chosen = {"kinds": settings["kinds"]} if settings["kinds"] else {}
    engine = engine_for(inputs, settings, focus=names)
    show(engine.suggest(given=names if given else None, top=top, **chosen), settings)

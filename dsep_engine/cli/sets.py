"""The commands on separating sets: `separate` and `suggest`."""

from typing import Any

import click

import dsep_engine as dsep
from dsep_engine.cli import options
from dsep_engine.cli.loading import engine_for
from dsep_engine.cli.output import show, write_predictions
from dsep_engine.values.errors import InputError


@click.command(cls=options.Command)
@options.inputs
@click.option("--top", metavar="K", type=click.IntRange(min=1), help="Try at most K sets, best predictors first.")
@options.explain("Give the reasons for the best set, or for the one that came nearest.")
@options.new_file("--predict", help="Write predictions for the target domain.")
@click.option("--fallback", type=click.Choice(["all", "invariant"]), help="What to predict from if nothing is proved.")
@options.new_file("--report", help="Write a self-contained .html page.")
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
    if fallback and not predict:
        raise InputError("--fallback chooses the features for --predict. Name a file with --predict.")
    engine = engine_for(inputs, settings)
    if predict and isinstance(engine.facts, dsep.Facts):
        raise InputError(f"--predict needs data, and {inputs[0]} holds none. Give the data table.")
    result = engine.separating_sets(
        top=settings["top"],
        explain=settings["explain"] or bool(report),
        backtest=settings["backtest"],
        labels=not settings["ignore_labels"],
    )
    show(result, settings)
    if predict:
        try:
            write_predictions(table := result.predict(fallback), predict, own_file=len(inputs) > 1)
            click.echo(f"Wrote {predict}, from {table['features'].iloc[0]} ({table['grounds'].iloc[0]})", err=True)
        except dsep.Abstention as abstention:
            click.echo(f"Did not write {predict}: {str(abstention).replace('a fallback', 'a --fallback')}", err=True)
    if report:
        result.report(report)
        click.echo(f"Wrote {report}", err=True)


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

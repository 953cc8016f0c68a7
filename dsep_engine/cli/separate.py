"""`dsep separate`."""

from typing import Any

import click

from dsep_engine.cli import options
from dsep_engine.cli.output import show
from dsep_engine.cli.run import engine_for


@click.command(cls=options.Command)
@options.inputs
@click.option("--top", metavar="K", type=click.IntRange(min=1), help="Try at most K sets, best predictors first.")
@options.explain("Give the reasons for the best set, or for the one that came nearest.")
@options.plot
@options.solving
def separate(inputs: tuple[str, ...], top: int | None, explain: bool, **settings: Any) -> None:
    """Prove which features transfer to a new domain.

    For each set S of features, is the --target Y independent of the shift given S? This assumes that the shift
    has no direct effect on Y, and uses no value of Y from the target domain. Past ten variables, sets are tried in
    order of predictive value until one is proved.
    """
    show(engine_for(inputs, settings).separating_sets(top=top, explain=explain), settings)

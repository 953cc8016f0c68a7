"""`dsep relatives`."""

from typing import Any

import click

from dsep_engine.cli import options
from dsep_engine.cli.output import show
from dsep_engine.cli.run import engine_for


@click.command(cls=options.Command)
@options.inputs
@click.argument("variable")
@options.plot
@options.solving
def relatives(inputs: tuple[str, ...], variable: str, **settings: Any) -> None:
    """List a variable's parents, ancestors and Markov blanket.

    Those that are proved are certain, and those that are not refuted are possible.
    """
    show(engine_for(inputs, settings, focus=[variable]).relatives(variable), settings)

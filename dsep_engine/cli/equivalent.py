"""`dsep equivalent`."""

from typing import Any

import click

from dsep_engine.cli import options
from dsep_engine.cli.output import show


@click.command(cls=options.Command)
@click.argument("first", type=options.FILE)
@click.argument("second", type=options.FILE)
@options.foreign
@options.graph_class
@options.as_json
def equivalent(first: str, second: str, **settings: Any) -> None:
    """Say whether two graphs are Markov equivalent.

    If they are not, it names a separation that holds in only one.
    """
    from dsep_engine.api import markov_equivalent
    from dsep_engine.cli.loading import given

    show(markov_equivalent(first, second, **given(settings, ("format", "names", "graph"))), settings)

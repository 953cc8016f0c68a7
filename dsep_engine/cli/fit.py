"""`dsep fit`."""

from typing import Any

import click

from dsep_engine.cli import options
from dsep_engine.cli.output import show
from dsep_engine.cli.run import engine_for


@click.command(cls=options.Command)
@options.inputs
@options.explain("List every fact that the graph overrules.")
@options.graph_output
@options.plot
@options.solving
def fit(inputs: tuple[str, ...], explain: bool, **settings: Any) -> None:
    """Find the least loss and one graph that has it."""
    best = engine_for(inputs, settings).best_graph(explain=explain)
    show(best, settings, best.require_graph)

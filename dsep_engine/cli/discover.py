"""`dsep discover`."""

from typing import Any

import click

from dsep_engine.cli import options
from dsep_engine.cli.output import show
from dsep_engine.cli.run import engine_for


@click.command(cls=options.Command)
@options.inputs
@options.explain("Give the reasons for each edge and mark, and for each undecided pair.")
@options.graph_output
@options.plot
@options.solving
def discover(inputs: tuple[str, ...], explain: bool, **settings: Any) -> None:
    """Judge every causal relation, and draw the equivalence class.

    The class is a PAG, or a CPDAG under --graph dag. An edge or a mark is drawn only when it is proved.
    """
    found = engine_for(inputs, settings).discover(explain=explain)
    show(found, settings, lambda: found.pag)

"""The commands on whole graphs: `fit`, `check` and `equivalent`."""

from typing import Any

import click

import dsep_engine as dsep
from dsep_engine.cli import options
from dsep_engine.cli.loading import engine_for, given
from dsep_engine.cli.output import show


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


@click.command(cls=options.Command)
@options.inputs
@click.argument("claim", metavar="GRAPH", type=options.FILE)
@click.option("--graph-format", metavar="NAME", help="The tool that wrote GRAPH, where its content does not say.")
@options.explain("List every fact that the graph overrules.")
@options.plot
@options.solving
def check(inputs: tuple[str, ...], claim: str, graph_format: str | None, explain: bool, **settings: Any) -> None:
    """Say whether your graph is among the best.

    It also lists the facts that the graph contradicts. For a PAG or CPDAG, its best member is judged.
    """
    graph = dsep.read_graph(claim, format=graph_format)
    show(engine_for(inputs, settings).check(graph, explain=explain), settings)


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
    show(dsep.markov_equivalent(first, second, **given(settings, ("format", "names", "graph"))), settings)

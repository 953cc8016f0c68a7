"""`dsep discover`."""

from typing import Any

import click

from dsep_engine.cli import options
from dsep_engine.cli.output import check_destinations, show
from dsep_engine.cli.run import engine_for


@click.command(cls=options.Command)
@options.inputs
@options.explain("Give the reasons for each edge and mark, and for each undecided pair.")
@options.graph_output
@options.plot
@click.option("--drift", metavar="FILE", type=options.NEW_FILE, help="Draw how mechanisms vary by domain or time.")
@options.solving
def discover(inputs: tuple[str, ...], explain: bool, drift: str | None, **settings: Any) -> None:
    """Judge every causal relation, and draw the equivalence class.

    The class is a PAG, or a CPDAG under --graph dag. An edge or a mark is drawn only when it is proved.
    With --domain or --time, it names the variables whose mechanisms change. --evidence orients further edges.
    """
    from dsep_engine.queries.drift import check_drift

    check_destinations({"plot": drift}, inputs)
    if drift and drift == settings["plot"]:
        raise click.UsageError("--drift and --plot are two pictures. Give each its own file.")
    engine = engine_for(inputs, settings)
    if drift:
        check_drift(engine.facts)
    found = engine.discover(explain=explain)
    show(found, settings, lambda: found.pag)
    if drift and (changes := engine.drift()).mechanisms:
        changes.plot(drift)
        click.echo(f"Wrote {drift}", err=True)
    elif drift:
        click.echo(f"Did not write {drift}: no numeric variable is proved to change.", err=True)

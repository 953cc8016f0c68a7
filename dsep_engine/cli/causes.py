"""The commands that judge statements: `query`, `discover` and `relatives`."""

import os
import re
from typing import Any

import click

from dsep_engine.cli import options
from dsep_engine.cli.loading import engine_for
from dsep_engine.cli.output import show
from dsep_engine.values.grammar import parse

_SIGN = re.compile(r"[|<>=~⫫⊥⟂]|--|\s|^\w+$")  # what a statement, even a mistyped one, has and few file names do


@click.command(cls=options.Command)
@click.argument("first", metavar="INPUT...", type=options.FILE)
@click.argument("rest", metavar="STATEMENT...", nargs=-1)
@options.explain("Give the facts behind each verdict, or two graphs that disagree.")
@options.plot
@options.solving
def query(first: str, rest: tuple[str, ...], explain: bool, **settings: Any) -> None:
    """Prove or refute statements.

    Put each in quotes. Join them with not, and, or and brackets. With --target, this assumes what separate does.

    \b
      Y _||_ C | A, B         separated given the set
      X -> Y                  direct cause
      X ~> Y                  cause, direct or not
      X <-> Y                 latent confounder
      X -- Y                  adjacent: no set separates them
      {A, B} adjusts X ~> Y   valid adjustment set
    """
    inputs = [first, *(word for word in rest if os.path.isfile(word) or not _SIGN.search(word))]
    statements = [parse(word) for word in rest if word not in inputs]
    if not statements:
        raise click.UsageError('Give a statement after the input, in quotes, such as "X ~> Y".')
    engine = engine_for(inputs, settings, focus=[name for statement in statements for name in statement.names()])
    show(engine.query_all(statements, explain=explain), settings)


@click.command(cls=options.Command)
@options.inputs
@options.explain("Give the reasons for each edge and mark, and for each undecided pair.")
@options.graph_output
@options.plot
@options.new_file("--drift", help="Draw how mechanisms vary by domain or time.")
@click.option("--around", metavar="NAME", multiple=True, help="Show only this variable's neighbourhood; may repeat.")
@options.solving
def discover(
    inputs: tuple[str, ...], explain: bool, drift: str | None, around: tuple[str, ...], **settings: Any
) -> None:
    """Judge every causal relation, and draw the equivalence class.

    The class is a PAG, or a CPDAG under --graph dag. What is proved is kept apart from what is likely.
    With --domain or --time, it names the variables whose mechanisms change. --evidence orients further edges.
    """
    from dsep_engine.queries.drift import check_drift

    engine = engine_for(inputs, settings)
    if drift:
        check_drift(engine.facts)
    found = engine.discover(explain=explain, around=around)
    show(found, settings, lambda: found.pag)
    if drift and (changes := engine.drift()).mechanisms:
        changes.plot(drift)
        click.echo(f"Wrote {drift}", err=True)
    elif drift:
        click.echo(f"Did not write {drift}: no numeric variable is proved to change.", err=True)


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

"""`dsep query`."""

import os
import re
from typing import Any

import click

from dsep_engine.cli import options
from dsep_engine.cli.output import show
from dsep_engine.cli.run import engine_for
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

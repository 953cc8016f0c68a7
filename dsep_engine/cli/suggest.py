"""`dsep suggest`."""

from typing import Any

import click

from dsep_engine.cli import options
from dsep_engine.cli.output import show
from dsep_engine.cli.run import engine_for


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

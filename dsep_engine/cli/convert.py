"""`dsep convert`."""

from typing import Any

import click

from dsep_engine.cli import options
from dsep_engine.cli.output import emit
from dsep_engine.cli.run import engine_for


@click.command(cls=options.Command)
@options.inputs
@click.option("-o", "--output", metavar="FILE", type=options.NEW_FILE, required=True, help="The file to write.")
@options.as_json
@options.problem
def convert(inputs: tuple[str, ...], **settings: Any) -> None:
    """Write the problem for another tool.

    \b
      .csv    the facts, as a fact table
      .ind    the facts, for the ASP tools of causal discovery
      .lp     the whole problem, for plain clingo
      .wcnf   the whole problem, for any MaxSAT solver
    """
    engine, output = engine_for(inputs, settings), settings["output"]
    engine.export(output)
    facts = engine.facts_used
    summary = {"output": output, "facts": len(facts), "variables": facts.variables, "notes": facts.notes}
    emit(lambda: summary, lambda: "\n".join([*facts.notes, f"Wrote {output}"]))

"""The commands that write facts and problems: `test` and `convert`."""

from pathlib import Path
from typing import Any

import click

from dsep_engine.cli import options
from dsep_engine.cli.loading import engine_for
from dsep_engine.cli.output import emit


@click.command(cls=options.Command)
@options.inputs
@options.new_file("-o", "--output", help="Write the fact table: .csv or .ind.")
@options.as_json
@options.facts
def test(inputs: tuple[str, ...], **settings: Any) -> None:
    """Test data for independences, and write the fact table.

    The table alone gives the same verdicts as the data. Without -o, its first facts are printed.
    What --evidence says goes beside it in a file that ends in .evidence.txt, to be passed to --knowledge.
    """
    from dsep_engine import formats
    from dsep_engine.render import text

    engine, output = engine_for(inputs, settings), settings["output"]
    facts, said = engine.facts_used, engine.evidence
    lines = [f"{claim}  # {claim.source}" for claim in said]
    if output:
        formats.write_facts(facts, output)
    ending = f"Wrote {output}" if output else "Write the whole table with -o FILE."
    if output and settings["evidence"]:
        knowledge = Path(output).with_suffix(".evidence.txt")
        formats.write_text("".join(f"{line}\n" for line in lines), knowledge)
        ending += f", and {knowledge} for --knowledge"
    summary = {"facts": len(facts), "variables": facts.variables, "context": facts.context, "notes": facts.notes}
    parts = [
        text.section(repr(facts).partition("\n")[0], facts.notes),
        "" if output else text.fact_table(facts.select(slice(text.MAX_ROWS))),
        text.section("Evidence", lines or ["no source spoke"]) if settings["evidence"] else "",
    ]
    emit(lambda: summary | {"output": output, "evidence": lines}, lambda: "\n\n".join([*filter(None, parts), ending]))


@click.command(cls=options.Command)
@options.inputs
@options.new_file("-o", "--output", required=True, help="The file to write.")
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

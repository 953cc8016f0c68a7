"""`dsep predict`."""

from typing import Any

import click

from dsep_engine.cli import options
from dsep_engine.cli.loading import engine_for
from dsep_engine.cli.output import emit, show, write_predictions
from dsep_engine.values.errors import NoTargetDomain


@click.command(cls=options.Command)
@options.inputs
@click.option(
    "-o", "--output", metavar="FILE", type=options.NEW_FILE, help="Write the predictions: .csv, .tsv or .parquet."
)
@click.option("--compare", is_flag=True, help="Hide Y in each source in turn, beside plain models on all features.")
@click.option(
    "--report", metavar="FILE", type=options.NEW_FILE, help="Write a self-contained .html page; implies --compare."
)
@click.option("--model", type=click.Choice(["linear", "boosted"]), help="The base model.  [default: linear]")
@click.option("--ignore-labels", is_flag=True, help="Do not use the labels that the target domain has.")
@options.solving
def predict(
    inputs: tuple[str, ...], output: str | None, compare: bool, report: str | None, model: str | None, **settings: Any
) -> None:
    """Predict the --target in a new domain.

    It infers which mechanisms the shift changed, corrects a model on all features accordingly, and says how far to
    trust the result. It always predicts: the time limit ends only the proofs and the comparison.
    """
    target, comparing = settings["target"], compare or bool(report)
    try:
        engine = engine_for(inputs, settings)
    except NoTargetDomain:
        if output or not comparing:
            raise
        kept = settings["variables"] and (*settings["variables"], target)
        comparison = engine_for(inputs, settings | {"target": None, "variables": kept}).compare(target, model=model)
        emit(lambda: {"target": target, "comparison": comparison.to_dict()}, comparison.__repr__)
        write_report = comparison.report
    else:
        result = engine.predict(model=model, compare=comparing, labels=not settings["ignore_labels"])
        show(result, settings)
        if output:
            write_predictions(result.to_pandas(), output, own_file=len(inputs) > 1)
            click.echo(f"Wrote {output}", err=True)
        write_report = result.report
    if report:
        write_report(report)
        click.echo(f"Wrote {report}", err=True)

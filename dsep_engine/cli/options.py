"""Options that several commands share."""

import csv
from collections.abc import Callable, Sequence
from typing import Any

import click

from dsep_engine.values.assumptions import GRAPH_CLASSES, JCI_LEVELS

Decorator = Callable[[Any], Any]
FILE = click.Path(dir_okay=False)  # the readers say if it is missing, since book.xlsx#Sheet names no file
NEW_FILE = click.Path(dir_okay=False, writable=True)


class Grouped(click.Option):
    """An option that `--help` lists under a heading."""

    heading = "Options"


class Command(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        groups: dict[str, list[tuple[str, str]]] = {Grouped.heading: []}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (record := parameter.get_help_record(ctx)):
                groups.setdefault(getattr(parameter, "heading", Grouped.heading), []).append(record)
        for heading, records in groups.items():
            with formatter.section(heading):
                formatter.write_dl(records)


def _together(*decorators: Decorator) -> Decorator:
    def apply(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def _under(heading: str) -> Callable[..., Decorator]:
    kind = type("Option", (Grouped,), {"heading": heading})
    return lambda *names, **settings: click.option(*names, cls=kind, **settings)


def _split(values: Sequence[str]) -> tuple[str, ...]:
    names = (name.strip() for row in csv.reader(values, skipinitialspace=True) for name in row)
    return tuple(filter(None, names))


def _interventions(_context: click.Context, _option: click.Parameter, values: Sequence[str]) -> Any:
    targets: dict[str, tuple[str, ...]] = {}
    for value in values:
        label, _, names = (part.strip() for part in value.rpartition("="))
        if not label or not names:
            raise click.BadParameter(f"{value!r} is not LABEL=X,Y: a domain or context, and what it randomises.")
        targets[label] = targets.get(label, ()) + _split([names])
    return targets or None


def _remember_json(context: click.Context, _option: click.Parameter, value: bool) -> None:
    context.meta["json"] = value


_NAMES: dict[str, Any] = {"multiple": True, "callback": lambda _context, _option, values: _split(values) or None}
_domain, _reading, _testing, _reasoning = map(_under, ("Domains", "Reading", "Tests on data", "Reasoning"))

inputs = click.argument("inputs", metavar="INPUT...", nargs=-1, required=True, type=FILE)
as_json = click.option("--json", is_flag=True, expose_value=False, callback=_remember_json, help="Print a JSON object.")
plot = click.option("--plot", metavar="FILE", type=NEW_FILE, help="Write a picture: .png, .svg or .pdf.")
graph_class = _reasoning(
    "--graph",
    metavar="CLASS",
    type=click.Choice(GRAPH_CLASSES),
    help="admg (the default), dag, cyclic or cyclic-linear.",
)
graph_output = _together(
    click.option("-o", "--output", metavar="FILE", type=NEW_FILE, help="Write the graph, in the format of its suffix."),
    click.option("--to", metavar="NAME", help="The format to write, where the suffix does not say."),
)


def explain(what: str) -> Decorator:
    return click.option("--explain", is_flag=True, help=what)


foreign = _together(
    _reading("--format", metavar="NAME", help="The tool that wrote the file, where its content does not say."),
    _reading("--names", metavar="A,B,C", **_NAMES, help="The variables' names, for a file that numbers them."),
)
facts = _together(
    _domain("--target", metavar="Y", help="The variable to predict. Its values in the target domain are not used."),
    _domain("--context", metavar="C1,C2", **_NAMES, help="The context variables."),
    _domain("--shift", metavar="C1", help="The context that marks the target domain."),
    _domain("--domain", metavar="COLUMN", help="Build the contexts from this column of domain labels."),
    _domain("--target-domain", metavar="LABEL", help="The target domain.  [default: where Y is missing]"),
    _domain("--reference", metavar="LABEL", help="The source in which Y's mechanism is the target's."),
    _domain("--domains", metavar="A,B,C", **_NAMES, help="The domains to keep."),
    _domain("--time", metavar="COLUMN", help="A column of times, taken as a context."),
    _domain("--do", metavar="LABEL=X,Y", multiple=True, callback=_interventions, help="What a domain randomises."),
    _reading("--variables", metavar="A,B,C", **_NAMES, help="The columns to use; for facts, also further variables."),
    foreign,
    _reading("--complete", is_flag=True, default=None, help="What a list of independences omits is a dependence."),
    _testing("--test", metavar="NAME", help="The test; gaussian is pooled partial correlation.  [default: auto]"),
    _testing("--alpha", metavar="A", type=float, help="The level of each test.  [default: 0.05]"),
    _testing("--max-given", metavar="K", type=click.IntRange(min=0), help="The largest conditioning set."),
    _testing("--schedule", metavar="auto|all|adaptive", help="Which tests to run.  [default: all, to ten variables]"),
    _testing("--weights", metavar="NAME", help="p, cautious, bic or constant.  [default: cautious with a target]"),
    _testing("--categorical", metavar="A,B", **_NAMES, help="Columns to take as categories."),
    _testing("--continuous", metavar="A,B", **_NAMES, help="Columns to take as numbers."),
    _testing("--evidence", metavar="NAME", **_NAMES, help="Also orient by changes, lingam, anm, pnl or igci."),
    _reasoning(
        "--jci",
        metavar="0|1|12|123",
        type=click.Choice(JCI_LEVELS),
        help="The assumptions on contexts.  [default: 123 if it fits]",
    ),
    _reasoning("--jobs", metavar="N", type=int, help="The number of cores to use.  [default: all]"),
)
problem = _together(
    facts,
    graph_class,
    _reasoning("--assume", metavar="STATEMENT", multiple=True, help='Such as "not A ~> B", or soft, "A -> B @ 5".'),
    _reasoning("--knowledge", metavar="FILE", multiple=True, type=FILE, help="A file of statements and tiers."),
)
solving = _together(
    problem,
    _reasoning("--min-confidence", metavar="T", type=float, help="The margin for a verdict, in nats."),
    _reasoning("--solver", metavar="auto|asp|sat", help="The back end.  [default: auto]"),
    _reasoning("--time-limit", metavar="SECONDS", type=float, help="For all the solving.  [default: 120]"),
    _reasoning("--verdicts-only", is_flag=True, help="Stop once verdicts are settled, before exact confidences."),
    as_json,
)

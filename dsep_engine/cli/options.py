"""Options that several commands share."""

import csv
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import click

from dsep_engine.cli.output import check_destinations
from dsep_engine.values.options import (
    FLAGS,
    READING,
    REASONING,
    TESTING,
    DataOptions,
    Kind,
    SharedOptions,
    SolveOptions,
    TestOptions,
)

Decorator = Callable[[Any], Any]
FILE = click.Path(dir_okay=False)  # the readers say if it is missing, since book.xlsx#Sheet names no file
NEW_FILE = click.Path(dir_okay=False, writable=True)


class Command(click.Command):
    """Checks where it is to write before it runs, and lists its options under headings."""

    def invoke(self, ctx: click.Context) -> Any:
        read = (ctx.params[str(p.name)] for p in self.params if p.type is FILE or isinstance(p, click.Argument))
        check_destinations(ctx.params, [path for one in read for path in ([one] if isinstance(one, str) else one)])
        return super().invoke(ctx)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        groups: dict[str, list[tuple[str, str]]] = {"Options": []}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (record := parameter.get_help_record(ctx)):
                groups.setdefault(getattr(parameter, "heading", "Options"), []).append(record)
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
    """As `click.option`, for those that `--help` lists under this heading."""
    return partial(click.option, cls=type("Option", (click.Option,), {"heading": heading}))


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
_KINDS: dict[Kind, dict[str, Any]] = {
    "text": {},
    "texts": {"multiple": True, "callback": lambda _context, _option, values: values or None},
    "names": _NAMES,
    "whole": {"type": int},
    "number": {"type": float},
    "switch": {"is_flag": True, "default": None},
    "interventions": {"multiple": True, "callback": _interventions},
}
_reading, _testing, _reasoning = map(_under, (READING, TESTING, REASONING))


def flags(*names: str, heading: str | None = None) -> Decorator:
    """The options of these fields of the records. One that the user leaves out is None."""

    def option(name: str, group: str, kind: Kind, **looks: str) -> Decorator:
        return _under(heading or group)(f"--{name.replace('_', '-')}", **looks, **_KINDS[kind])

    return _together(*(option(name, **FLAGS[name].metadata) for name in names if name in FLAGS))


inputs = click.argument("inputs", metavar="INPUT...", nargs=-1, required=True, type=FILE)
as_json = click.option("--json", is_flag=True, expose_value=False, callback=_remember_json, help="Print a JSON object.")
new_file = partial(click.option, metavar="FILE", type=NEW_FILE)
plot = new_file("--plot", help="Write a picture: .png, .svg or .pdf.")
graph_class = flags("graph")
graph_output = _together(
    new_file("-o", "--output", help="Write the graph, in the format of its suffix."),
    click.option("--to", metavar="NAME", help="The format to write, where the suffix does not say."),
)


def explain(what: str) -> Decorator:
    return click.option("--explain", is_flag=True, help=what)


foreign = _together(
    _reading("--format", metavar="NAME", help="The tool that wrote the file, where its content does not say."),
    _reading("--names", metavar="A,B,C", **_NAMES, help="The variables' names, for a file that numbers them."),
)
facts = _together(
    flags(*DataOptions.names()),
    foreign,
    _reading("--complete", is_flag=True, default=None, help="What a list of independences omits is a dependence."),
    flags(*TestOptions.__annotations__),
    _testing("--evidence", metavar="NAME", **_NAMES, help="Also orient by changes, lingam, anm, pnl or igci."),
    flags(*SharedOptions.names()),
)
problem = _together(
    facts,
    graph_class,
    _reasoning("--assume", metavar="STATEMENT", multiple=True, help='Such as "not A ~> B", or soft, "A -> B @ 5".'),
    _reasoning("--knowledge", metavar="FILE", multiple=True, type=FILE, help="A file of statements and tiers."),
)
solving = _together(
    problem,
    flags(*(name for name in SolveOptions.__annotations__ if name != "graph")),
    _reasoning("--verdicts-only", is_flag=True, help="Stop once verdicts are settled, before exact confidences."),
    as_json,
)

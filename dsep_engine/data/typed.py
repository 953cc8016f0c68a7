"""Choose the columns of a table that become variables, and give each its kind."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from dsep_engine.data.columns import Column, Kind, labels_of, read_column
from dsep_engine.data.names import listed
from dsep_engine.values.errors import InputError, require_known
from dsep_engine.values.options import DataOptions

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Typed:
    """The variables, contexts included. `notes` tell the user how the table was read."""

    columns: dict[str, Column]
    context: tuple[str, ...]
    clusters: Column | None = None
    notes: tuple[str, ...] = ()


def typed_columns(frame: pd.DataFrame, domain: str | None, options: DataOptions, few: int) -> Typed:
    """Numbers with at most `few` different values are taken as categories."""
    header = list(frame)

    def named(option: str) -> tuple[str, ...]:
        return tuple(require_known(name, header, "column") for name in listed(getattr(options, option), header))

    shift = named("shift") if domain is None or options.shift in header else ()
    context = tuple(name for name in dict.fromkeys(named("context") + shift + named("time")) if name != domain)
    apart = {domain, *named("exclude"), *named("cluster")}
    wanted = dict.fromkeys([*(named("variables") or header), *named("target"), *context])
    names = [name for name in wanted if name not in apart]
    if len(names) + (domain is not None) < 2:
        raise InputError(f"a test needs two variables, and there is only {', '.join(names) or domain}.")
    if both := [name for name in named("categorical") if name in named("continuous")]:
        raise InputError(f"{both[0]!r} is named with both --categorical and --continuous. Choose one.")
    kinds: dict[str, Kind] = dict.fromkeys(named("categorical"), "categorical")
    kinds.update((name, "continuous") for name in named("continuous"))
    kinds.update((name, "time") for name in named("time"))
    columns = {name: read_column(name, frame[name], kinds.get(name), 30 if name in context else few) for name in names}
    return Typed(columns, context, None if options.cluster is None else labels_of(frame[options.cluster]))

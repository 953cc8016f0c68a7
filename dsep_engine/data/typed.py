"""Choose the columns of a table that become variables, and give each its kind."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from dsep_engine.data.columns import Column, Kind, NoVariable, labels_of, read_column
from dsep_engine.data.names import ASKING, is_chosen, is_named, listed, missing_codes, missing_in
from dsep_engine.data.overview import overview
from dsep_engine.values.errors import InputError, require_known
from dsep_engine.values.limits import check_size
from dsep_engine.values.options import DataOptions

if TYPE_CHECKING:
    import pandas as pd

_FEW_IN_A_CONTEXT = 30


@dataclass(frozen=True)
class Typed:
    """The variables, contexts included. `notes` tell the user how the table was read.

    `identifiers` are the columns left out whose labels repeat, so that they may mark units.
    So may the `unused` ones, which the user did not choose.
    """

    columns: dict[str, Column]
    context: tuple[str, ...]
    clusters: Column | None = None
    notes: tuple[str, ...] = ()
    identifiers: dict[str, Column] = field(default_factory=dict)
    unused: dict[str, Column] = field(default_factory=dict)


def typed_columns(
    frame: pd.DataFrame, domain: str | None, options: DataOptions, few: int, domains: Column | None = None
) -> Typed:
    """Numbers with at most `few` different values are taken as categories."""
    header = list(frame)

    def named(option: str) -> tuple[str, ...]:
        return tuple(require_known(name, header, "column") for name in listed(getattr(options, option), header))

    shift = named("shift") if domain is None or options.shift in header else ()
    context = tuple(name for name in dict.fromkeys(named("context") + shift + named("time")) if name != domain)
    for option in ("exclude", "cluster"):
        if both := [name for name in named(option) if name in (*named("target"), *context)]:
            raise InputError(f"{both[0]!r} is named with --{option}, so it cannot be the target or a context.")
    if both := [name for name in named("categorical") if name in named("continuous")]:
        raise InputError(f"{both[0]!r} is named with both --categorical and --continuous. Choose one.")
    kinds: dict[str, Kind] = dict.fromkeys(named("categorical"), "categorical")
    kinds.update((name, "continuous") for name in named("continuous"))
    kinds.update((name, "time") for name in named("time"))
    # An experimenter chose the values of these, or the user has said which are missing.
    unsearched = {*named("time"), *(name for cut in (options.do or {}).values() for name in listed(cut, header))}
    unsearched |= {require_known(name, header, "column") for name, _ in missing_codes(options) if name}

    check_size(columns=len(named("variables") or header) - len(named("exclude")))
    columns, left_out, identifiers = {}, {}, {}
    for name in dict.fromkeys([*(named("variables") or header), *named("target"), *context]):
        if name == domain or not is_chosen(name, options):
            continue
        most, codes = _FEW_IN_A_CONTEXT if name in context else few, missing_in(name, options)
        try:
            columns[name] = read_column(name, frame[name], kinds.get(name), most, codes, search=name not in unsearched)
        except NoVariable as unusable:
            if name in kinds or is_named(name, options, *ASKING):
                raise
            left_out[name] = unusable.holds
            if unusable.are_labels and frame[name].dropna().duplicated().any():
                identifiers[name] = labels_of(frame[name], codes)
    if len(columns) + (domain is not None) < 2:
        others = "".join(f" {name!r} holds {holds}." for name, holds in [*left_out.items()][:3])
        there = f"only {only}" if (only := ", ".join(columns) or domain) else "none"
        raise InputError(f"a test needs two variables, and there is {there}.{others}")
    clusters = options.cluster and labels_of(frame[options.cluster], missing_in(options.cluster, options))
    unused = {}
    for name in [name for name in header if name not in columns and name not in left_out and name != domain]:
        try:
            if name != options.cluster and _repeats(frame[name]):
                unused[name] = read_column(name, frame[name], None, few, missing_in(name, options))
        except NoVariable as unusable:
            if unusable.are_labels:
                identifiers[name] = labels_of(frame[name], missing_in(name, options))
        except (InputError, TypeError):  # the faults of a column that was not chosen stop nothing
            continue
    return Typed(columns, context, clusters or None, tuple(overview(columns, left_out, domains)), identifiers, unused)


def _repeats(series: pd.Series) -> bool:
    """Whether some value stands twice. Fractions mark only units whose rows lie together, so the first rows tell."""
    head = series.iloc[:200].dropna()
    return not (head if series.dtype.kind == "f" and (head != head.round()).any() else series.dropna()).is_unique

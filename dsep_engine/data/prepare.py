"""From the user's table to a data set: which rows are kept, which columns become variables, and of what kind."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dsep_engine.data.cells import label
from dsep_engine.data.columns import MAX_LEVELS, Column, Kind
from dsep_engine.data.dataset import Dataset, choices_of, is_nested
from dsep_engine.data.frames import as_frame
from dsep_engine.data.labels import refuse_slips, refuse_strays
from dsep_engine.data.names import ASKING, is_chosen, is_named, listed, missing_codes, missing_in
from dsep_engine.data.overview import overview
from dsep_engine.data.reading import DATES, LISTS, ROW_NUMBERS, NoVariable, labels_of, read_column
from dsep_engine.data.summaries import FEW_VALUES, cases_of
from dsep_engine.values.errors import InputError, require_known
from dsep_engine.values.limits import MIN_ROWS, check_size
from dsep_engine.values.options import DataOptions

_LEAST_UNITS = 20
_MOST_TIMES = 100_000  # rows; past it, dates are slow to read, and the sample that is tested keeps few neighbours


def prepare(data: Any, options: DataOptions, few: int = 5) -> list[Dataset]:
    """One data set for each choice of reference domain. At most `few` different numbers are taken as categories."""
    frame, domain = as_frame(data, options.domain)
    cases = cases_of(frame, options)
    kept, domains = _kept_rows(cases.frame, domain, options)
    frame = cases.frame if len(kept) == len(cases.frame) else cases.frame.iloc[kept]
    weights = None if cases.weights is None else cases.weights[kept]
    counted = weights is not None and cases.summary == "counts"
    base = _typed(frame, domain, options, FEW_VALUES if counted and few > 2 else few, domains)
    base = replace(base, notes=(cases.note or base.notes[0], *base.notes[1:]), summary=cases.summary, cases=weights)
    if options.target is not None and options.target in (*base.context, domain):
        raise InputError(f"the target {options.target!r} is a context. The target must be a system variable.")
    if options.do and (domain is None or options.target is not None):
        raise InputError("known interventions need --domain, or one table a domain, and cannot take a --target.")
    return [base] if options.do else choices_of(_without_nested(_with_domain_constants(base)), domain)


def _typed(frame: pd.DataFrame, domain: str | None, options: DataOptions, few: int, domains: Column | None) -> Dataset:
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
    columns, left_out, identifiers, unused = dict[str, Column](), dict[str, str](), {}, dict[str, Column]()
    for name in dict.fromkeys([*(named("variables") or header), *named("target"), *context, *header]):
        series, codes, chosen = frame[name], missing_in(name, options), name != domain and is_chosen(name, options)
        most, search = FEW_VALUES if name in context else few, chosen and name not in unsearched
        try:
            if chosen or not (name in (domain, options.cluster) or _is_measurement(series)):
                column = read_column(name, series, kinds.get(name), most, codes, search=search)
                (columns if chosen else unused)[name] = column
        except NoVariable as unusable:
            if chosen and (name in kinds or is_named(name, options, *ASKING)):
                raise
            left_out |= {name: unusable.holds} if chosen else {}
            if unusable.holds not in (DATES, LISTS) and series.dropna().duplicated().any():
                identifiers[name] = labels_of(series, codes)
            elif unusable.holds in (DATES, ROW_NUMBERS) and len(series) <= _MOST_TIMES:
                with suppress(InputError):
                    unused[name] = read_column(name, series, "time", few, codes)
        except InputError, TypeError:
            if chosen:  # the faults of the others stop nothing
                raise
    if len(columns) + (domain is not None) < 2:
        others = "".join(f" {name!r} holds {holds}." for name, holds in [*left_out.items()][:3])
        there = f"only {only}" if (only := ", ".join(columns) or domain) else "none"
        raise InputError(f"a test needs two variables, and there is {there}.{others}")
    clusters = labels_of(frame[options.cluster], missing_in(options.cluster, options)) if options.cluster else None
    rows, notes = frame.index.to_numpy(), tuple(overview(columns, left_out, domains))
    base = Dataset(columns, context, rows, np.zeros(len(rows), np.bool_), options, domains)
    return replace(base, clusters=clusters, notes=notes, identifiers=identifiers, unused=unused)


def _is_measurement(series: pd.Series) -> bool:
    """Fractions mark only units whose rows lie together, so the first rows tell."""
    head = series.iloc[:200].dropna()
    return head.is_unique and bool((pd.to_numeric(head, errors="coerce") % 1 > 0).any())


def _kept_rows(frame: pd.DataFrame, domain: str | None, options: DataOptions) -> tuple[NDArray[np.intp], Column | None]:
    if domain is None:
        for option in ("domains", "target_domain", "reference"):
            if getattr(options, option) is not None:
                raise InputError(f"--{option.replace('_', '-')} needs --domain, the column of domain labels.")
        return np.arange(len(frame)), None
    named = {*listed(options.domains), *listed([options.target_domain, options.reference]), *listed(options.do)}
    every = labels_of(frame[require_known(domain, list(frame), "column")], missing_in(domain, options), named)
    unlabelled = np.flatnonzero(np.isnan(every.values))
    stray = unlabelled[frame.iloc[unlabelled].drop(columns=domain).notna().any(axis=1).to_numpy()]
    chosen = listed(options.domains, every.levels)
    if len(stray) and not chosen:
        raise InputError(
            f"column {domain!r}, data row {frame.index[stray[0]] + 1}: the domain is missing (empty, NA or the like). "
            "Give every row its own label, or choose the domains to keep with --domains."
        )
    levels = sorted(require_known(name, every.levels, "domain") for name in chosen) or list(every.levels)
    if not 0 < len(levels) <= MAX_LEVELS:
        raise InputError(
            f"column {domain!r} has {len(levels):,} different labels, and 1 to {MAX_LEVELS} domains can be tested. "
            "Choose some with --domains, or name a continuous column with --context or --time."
        )
    if not chosen:
        refuse_slips(domain, every.counts(), "list the domains with --domains")
        refuse_strays(domain, every.counts(), MIN_ROWS, [label(options.target_domain)])
    codes = [every.levels.index(name) for name in levels]
    rows = np.flatnonzero(np.isin(every.values, codes))
    places = np.searchsorted(codes, every.values[rows]).astype(np.float64)
    return rows, replace(every, values=places, levels=tuple(levels))


def _with_domain_constants(dataset: Dataset) -> Dataset:
    """A column with one value in each domain describes the domains, so it is a context and no measurement."""
    if dataset.domains is None or len(dataset.rows) < 5 * len(dataset.domains.levels):
        return dataset
    codes = dataset.domains.values.astype(np.intp)
    examples = np.unique(codes, return_index=True)[1]
    found = {}
    for name, column in dataset.columns.items():
        levels, places = np.unique(column.values[examples], return_inverse=True)
        if name not in dataset.context and len(levels) > 1 and (column.values == levels[places][codes]).all():
            coded = Column(places[codes].astype(np.float64), "categorical", tuple(map(label, levels)))
            found[name] = column if column.levels else coded
    found.pop(str(dataset.options.target), None)
    columns = {**dataset.columns, **found}
    return replace(dataset, columns=columns, context=(*dataset.context, *found), domain_constants=tuple(found))


def _without_nested(dataset: Dataset) -> Dataset:
    """Categories that each lie in one domain, as countries do in continents, are finer domains and no measurement."""
    options, domains = dataset.options, dataset.domains
    named = {options.target, *dataset.context, *listed(options.variables, dataset.columns)}
    for name, column in dataset.columns.items():
        if domains is not None and column.levels and name not in named and is_nested(column, domains):
            units = dataset.clusters is None and len(column.levels) >= _LEAST_UNITS
            note = f"Left out {name}: each of its categories lies in one domain."
            dataset = replace(
                dataset,
                columns={other: kept for other, kept in dataset.columns.items() if other != name},
                clusters=column if units else dataset.clusters,
                notes=(*dataset.notes, note + f" Rows with the same {name} count as one unit." * units),
            )
    return dataset

"""The prepared data: typed columns, contexts built from domains, and the target hidden where it must be."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from dsep_engine.data.columns import MAX_LEVELS, Column, Floats, label, labels_of
from dsep_engine.data.frames import as_frame
from dsep_engine.data.labels import refuse_slips, refuse_strays
from dsep_engine.data.names import listed, missing_in
from dsep_engine.data.summaries import FEW_VALUES, Summary, cases_of
from dsep_engine.data.typed import typed_columns
from dsep_engine.values.errors import InputError, NoTargetDomain, require_known
from dsep_engine.values.limits import MIN_ROWS
from dsep_engine.values.options import DataOptions

if TYPE_CHECKING:
    import pandas as pd


MAX_INDICATED_SOURCES = 3
_LEAST_UNITS = 20


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """The data behind a set of facts, under one choice of reference domain.

    `rows` are the positions in the user's table of the rows kept, and `domain` holds their labels.
    The target is NaN in `columns` wherever `is_target`; `target_values` is that column as it was given.
    Rows with one label in `clusters` are one unit, as may be those in `identifiers`, which are no variables.
    The `unused` columns are left out by choice, and may still show the units.
    Rows made from a `summary` are independent, however alike. If `cases` is set, each stands for that many.
    `notes` tell the user how the table was read.
    `indicators` are the contexts built to tell the sources apart.
    If it `is_local`, it holds only some of the table's variables. Any `mediators` among the others might carry the
    shift to the target: the first stays in `columns`, untested, so that graphs can take that way.
    """

    columns: Mapping[str, Column]
    context: tuple[str, ...]
    rows: NDArray[np.intp]
    is_target: NDArray[np.bool_]
    options: DataOptions
    domains: Column | None = None
    target: str | None = None
    target_values: Floats | None = None
    shift: str | None = None
    target_domain: str | None = None
    reference: str | None = None
    contexts_are_candidates: bool = True
    domain_constants: tuple[str, ...] = ()
    clusters: Column | None = None
    notes: tuple[str, ...] = ()
    identifiers: Mapping[str, Column] = field(default_factory=dict)
    unused: Mapping[str, Column] = field(default_factory=dict)
    indicators: tuple[str, ...] = ()
    is_local: bool = False
    mediators: tuple[str, ...] = ()
    summary: Summary | None = None
    cases: Floats | None = None

    @property
    def variables(self) -> tuple[str, ...]:
        return tuple(self.columns)

    @property
    def kinds(self) -> dict[str, str]:
        return {name: column.kind for name, column in self.columns.items()}

    @property
    def domain(self) -> NDArray[np.str_] | None:
        return None if self.domains is None else np.array(self.domains.levels)[self.domains.values.astype(np.intp)]

    @property
    def reference_is_open(self) -> bool:
        return bool(self.indicators) and self.options.reference is None

    @property
    def candidates(self) -> tuple[str, ...]:
        """The variables that may stand in a separating set for the target."""
        barred = {self.target, self.shift, *(self.domain_constants if self.contexts_are_candidates else self.context)}
        return tuple(name for name in self.columns if name not in barred)

    def at(self, rows: NDArray[np.intp]) -> Dataset:
        """These rows alone."""

        def part(value: Any) -> Any:
            if isinstance(value, Mapping):
                return {name: column.at(rows) for name, column in value.items()}
            return (
                value[rows] if isinstance(value, np.ndarray) else value.at(rows) if isinstance(value, Column) else value
            )

        return replace(self, **{name: part(value) for name, value in vars(self).items()})

    def matrix(self, names: Iterable[str]) -> Floats:
        """Rows by features, with dummies for categorical variables and NaN where a value is missing."""
        return np.vstack([np.empty((0, len(self.rows))), *(self.columns[name].dummies() for name in names)]).T

    def __repr__(self) -> str:
        return f"{len(self.rows):,} rows of {', '.join(self.variables)}"


def prepare(data: Any, options: DataOptions, few: int = 5) -> list[Dataset]:
    """One data set for each choice of reference domain that the options leave open."""
    frame, domain = as_frame(data, options.domain)
    cases = cases_of(frame, options)
    kept, domains = _kept_rows(cases.frame, domain, options)
    frame = cases.frame if len(kept) == len(cases.frame) else cases.frame.iloc[kept]
    weights = None if cases.weights is None else cases.weights[kept]
    counted = weights is not None and cases.summary == "counts"
    typed = typed_columns(frame, domain, options, FEW_VALUES if counted and few > 2 else few, domains)
    context, notes = typed.context, (cases.note or typed.notes[0], *typed.notes[1:])
    base = Dataset(typed.columns, context, frame.index.to_numpy(), np.zeros(len(kept), np.bool_), options, domains)
    base = replace(base, clusters=typed.clusters, identifiers=typed.identifiers, notes=notes)
    base = replace(base, unused=typed.unused, summary=cases.summary, cases=weights)
    target, shift = options.target, options.shift
    if target is not None and target in (*context, domain):
        raise InputError(f"the target {target!r} is a context. The target must be a system variable.")
    if options.do:
        if domain is None or target is not None:
            raise InputError("known interventions need --domain, or one table a domain, and cannot take a --target.")
        return [base]
    base = _without_nested(_with_domain_constants(base))
    if domain is None or domains is None or shift in context:
        if domain is not None and domains is not None:
            base = _with_contexts(base, {domain: domains})
        return [_with_shift(base, target, shift)]
    return _from_domains(base, domain, domains)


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


def is_nested(column: Column, domains: Column) -> bool:
    """Whether values repeat, and yet none occurs in two domains."""
    known = ~np.isnan(column.values)
    values, places = column.values[known], domains.values[known]
    for rows in (slice(None, None, len(values) // 1000 + 1), slice(None)):  # a sample settles it for most columns
        _, first, codes = np.unique(values[rows], return_index=True, return_inverse=True)
        if (places[rows][first][codes] != places[rows]).any() or 2 * len(first) > len(codes) > 1000:
            return False
    return 2 * len(first) <= len(values) and len(np.unique(places)) > 1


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


def _with_contexts(dataset: Dataset, built: Mapping[str, Column]) -> Dataset:
    for name in built:
        if name in dataset.columns:
            raise InputError(f"the context {name!r}, built from the domains, has the name of a column. Rename that.")
    return replace(dataset, columns={**dataset.columns, **built}, context=(*dataset.context, *built))


def unseen_levels(column: Column, context: Column) -> list[int]:
    """The levels of a context that have rows, none of them with a value in this column."""
    missing = np.isnan(column.values)
    if not context.levels or not missing.any() or missing.all():
        return []
    return [int(level) for level in np.setdiff1d(context.values[missing], context.values[~missing]) if level == level]


def _with_shift(dataset: Dataset, target: str | None, shift: str | None) -> Dataset:
    """Find the target and its shift among given contexts, from the options or else from what is missing."""
    columns = dataset.columns
    hidden = [
        (name, context, level)
        for name in ([target] if target else [name for name in columns if name not in dataset.context])
        for context in ([shift] if shift else dataset.context)
        if len(columns[context].levels) == 2
        for level in unseen_levels(columns[name], columns[context])
    ]
    if len(hidden) == 1:
        target, shift, level = hidden[0]
    elif shift is not None:
        if columns[shift].levels not in (("0", "1"), ("False", "True")):
            raise InputError(f"the shift {shift!r} must be 1 in the target domain and 0 elsewhere, with rows of both.")
        level = 1
    elif target is not None:
        raise InputError(
            f"cannot tell which rows are the target domain of {target!r}. Name the column of domain labels with "
            "--domain, or the 0/1 column that marks those rows with --shift."
        )
    else:
        return dataset
    return _masked(replace(dataset, shift=shift, is_target=columns[shift].values == level), target)


def _masked(dataset: Dataset, target: str | None) -> Dataset:
    if target is None:
        return dataset
    column = dataset.columns[target]
    unsure = np.isnan(dataset.columns[str(dataset.shift)].values)
    hidden = replace(column, values=np.where(dataset.is_target | unsure, np.nan, column.values))
    if np.isnan(hidden.values).all():
        raise InputError(f"the target {target!r} has no values in the source domains. Check the target domain.")
    return replace(dataset, columns={**dataset.columns, target: hidden}, target=target, target_values=column.values)


def _from_domains(base: Dataset, name: str, domains: Column) -> list[Dataset]:
    options, labels = base.options, domains.levels
    target, shift = options.target, options.shift
    goal, reference = (
        None if getattr(options, option) is None else require_known(label(getattr(options, option)), labels, "domain")
        for option in ("target_domain", "reference")
    )
    if shift is not None:
        indicators = {f"{name}_{other}": other for other in labels if goal in (None, other)}
        goal = indicators[require_known(shift, indicators, "context")]
    unseen = [labels[level] for level in unseen_levels(base.columns[target], domains)] if target else []
    if target is not None and goal is None:
        goal = _unlabelled_domain(target, base.columns[target], domains, unseen)
    if goal is None and reference is None:
        return [_with_contexts(base, {name: domains})]
    sources = [other for other in labels if other != goal]
    if not sources:
        raise InputError(f"the target domain {goal!r} is the only domain. Keep a source domain too.")
    if reference is not None and (reference == goal or reference in unseen):
        raise InputError(f"the reference {reference!r} must be a source domain in which the target is measured.")

    def indicator(level: str) -> dict[str, Column]:
        return {f"{name}_{level}": Column((domains.values == labels.index(level)) * 1.0, "categorical", ("0", "1"))}

    if goal is not None:
        shift, is_target = f"{name}_{goal}", domains.values == labels.index(goal)
        base = _with_contexts(base, indicator(goal))
        base = _masked(replace(base, shift=shift, target_domain=goal, is_target=is_target), target)
    datasets = []
    for choice in [reference] if reference is not None else [other for other in sources if other not in unseen]:
        if len(sources) > MAX_INDICATED_SOURCES:
            built = {name: _source_labels(domains, goal, choice)}
        else:
            built = {key: column for other in sources if other != choice for key, column in indicator(other).items()}
        dataset = replace(_with_contexts(base, built), reference=choice, indicators=tuple(built))
        datasets.append(replace(dataset, contexts_are_candidates=reference is not None))
    return datasets


def _unlabelled_domain(name: str, target: Column, domains: Column, unseen: list[str]) -> str:
    """The one domain without labels, or else the only one in which most rows lack theirs."""
    codes = domains.values.astype(np.intp)
    lacking = np.bincount(codes, np.isnan(target.values)) / np.bincount(codes)
    found = unseen or [domains.levels[code] for code in np.flatnonzero(lacking > 0.5)]
    if len(found) == 1:
        return found[0]
    advice = "Name the target domain with --target-domain."
    if found:
        raise InputError(f"{name!r} has {'no' if unseen else 'few'} values in the domains {', '.join(found)}. {advice}")
    raise NoTargetDomain(f"{name!r} has values in every domain. {advice}")


def among_sources(data: Dataset, sources: Mapping[str, NDArray[np.intp]], hidden: str) -> list[Dataset]:
    """The rows of these sources alone, with one of them as the target domain."""

    def varies_inside(name: str) -> bool:
        return any(np.ptp(data.columns[name].values[rows]) != 0 for rows in sources.values())

    names = [name for name in data.columns if name not in data.context or varies_inside(name)]
    rows, domain = np.sort(np.concatenate(list(sources.values()))), "source"
    while any(name.startswith(domain) for name in names):
        domain += "'"
    codes = np.zeros(len(data.rows))
    for code, inside in enumerate(sources.values()):
        codes[inside] = code
    # Contexts that the user coded have their reference where all are at their first level.
    reference = next(iter(sources)) if data.domains is None else None if data.reference_is_open else data.reference
    reference = reference if reference in sources and reference != hidden else None
    part, domains = data.at(rows), Column(codes[rows], "categorical", tuple(sources))
    options = replace(data.options, domain=domain, target=data.target, target_domain=hidden, reference=reference)
    base = replace(
        part,
        columns={name: part.columns[name] for name in names},
        context=tuple(name for name in data.context if name in names),
        options=replace(options, shift=None),
        domains=domains,
        domain_constants=(),
    )
    return _from_domains(base, domain, domains)


def _source_labels(domains: Column, goal: str | None, reference: str) -> Column:
    """Each row's source, which in the target domain is the reference."""
    sources = [other for other in domains.levels if other != goal]
    codes = np.array([sources.index(reference if other == goal else other) for other in domains.levels], np.float64)
    return Column(codes[domains.values.astype(np.intp)], "categorical", tuple(sources))


def source_context(dataset: Dataset) -> dict[str, Column]:
    """One context that does the work of all the `indicators`."""
    assert dataset.domains is not None
    labels = _source_labels(dataset.domains, dataset.target_domain, str(dataset.reference))
    return {dataset.options.domain or "domain": labels}

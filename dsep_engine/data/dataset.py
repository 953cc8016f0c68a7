"""The prepared data: typed columns, contexts built from domains, and the target hidden where it must be."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dsep_engine.data.cells import label
from dsep_engine.data.columns import Column, Floats
from dsep_engine.values.errors import InputError, NoTargetDomain, require_known
from dsep_engine.values.options import DataOptions

MAX_INDICATED_SOURCES = 3


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """The data behind a set of facts, under one choice of reference domain.

    `rows` are the positions in the user's table of the rows kept, and `domain` holds their labels.
    The target is NaN in `columns` wherever `is_target`; `target_values` is that column as it was given.
    Rows with one label in `clusters` are one unit, as may be those in `identifiers`, which are no variables.
    The `unused` columns are no variables either, and may still show the units or the order of a series.
    Rows made from a `summary`, "counts" or "covariance", are independent. If `cases` is set, each stands for that many.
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
    summary: str | None = None
    cases: Floats | None = None

    @property
    def variables(self) -> tuple[str, ...]:
        return tuple(self.columns)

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
            if isinstance(value, Column):
                return value.at(rows)
            return value[rows] if isinstance(value, np.ndarray) else value

        return replace(self, **{name: part(value) for name, value in vars(self).items()})

    def matrix(self, names: Iterable[str]) -> Floats:
        """Rows by features, with dummies for categorical variables and NaN where a value is missing."""
        return np.vstack([np.empty((0, len(self.rows))), *(self.columns[name].dummies() for name in names)]).T

    def __repr__(self) -> str:
        return f"{len(self.rows):,} rows of {', '.join(self.variables)}"


def is_nested(column: Column, domains: Column) -> bool:
    """Whether values repeat, and yet none occurs in two domains."""
    known = ~np.isnan(column.values)
    values, places = column.values[known], domains.values[known]
    for rows in (slice(None, None, len(values) // 1000 + 1), slice(None)):  # a sample settles it for most columns
        _, first, codes = np.unique(values[rows], return_index=True, return_inverse=True)
        if (places[rows][first][codes] != places[rows]).any() or 2 * len(first) > len(codes) > 1000:
            return False
    return 2 * len(first) <= len(values) and len(np.unique(places)) > 1


def choices_of(base: Dataset, domain: str | None) -> list[Dataset]:
    """With its contexts and its target: once for each choice of reference domain that the options leave open."""
    if domain is not None and base.domains is not None:
        if base.options.shift not in base.context:
            return _from_domains(base, domain, base.domains)
        base = _with_contexts(base, {domain: base.domains})
    return [_with_shift(base, base.options.target, base.options.shift)]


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

"""What is to be predicted, from which rows and columns."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from dsep_engine.adaptation.prediction import Floats, Rows
from dsep_engine.data.columns import Column
from dsep_engine.data.dataset import Dataset


@dataclass(frozen=True, eq=False)
class Task:
    """Rows from several domains. `domain` numbers them, `domains` are any names, and `goal` is the target domain.

    `outcome` has values in the target domain only where they may be used. Rows with one `unit` are not independent.
    """

    features: Mapping[str, Column]
    target: str
    outcome: Column
    domain: Rows
    domains: tuple[str, ...]
    goal: int | None
    reference: int | None = None
    unit: Floats | None = None

    @classmethod
    def of(cls, data: Dataset, target: str, *, labels: bool = True) -> Self:
        """Labels in the target domain are used if some rows lack one. Otherwise they can only be meant for scoring."""
        outcome = data.columns[target]
        if labels and data.target_values is not None and np.isnan(data.target_values[data.is_target]).any():
            outcome = replace(outcome, values=np.where(data.is_target, data.target_values, outcome.values))
        # A context that varies inside the target domain does not tell domains apart, and serves as a feature.
        contexts = [name for name in data.context if name != data.shift and data.columns[name].levels]
        marks = [name for name in contexts if len(np.unique(data.columns[name].values[data.is_target])) <= 1]
        domain, domains, reference = _domains(data, marks)
        left_out = {target, data.shift, *marks, data.options.time}
        features = {name: _reaching(name, data) for name in data.columns if name not in left_out}
        goal = int(domain[data.is_target][0]) if data.is_target.any() else None
        unit = None if data.clusters is None else data.clusters.values
        return cls(features, target, outcome, domain, domains, goal, reference, unit)

    @cached_property
    def train(self) -> Rows:
        """The labelled source rows."""
        return np.flatnonzero(~np.isnan(self.outcome.values) & (self.domain != self.goal))

    @cached_property
    def new(self) -> Rows:
        return np.flatnonzero(self.domain == self.goal)

    @cached_property
    def known(self) -> Rows:
        """The labelled rows of the target domain."""
        return self.new[~np.isnan(self.outcome.values[self.new])]

    @cached_property
    def sources(self) -> list[int]:
        """The labelled domains: the reference, then the largest first."""
        codes, counts = np.unique(self.domain[self.train], return_counts=True)
        return sorted(codes[np.argsort(-counts, kind="stable")].tolist(), key=lambda code: code != self.reference)


def representative(data: Dataset) -> Dataset:
    """Where rows stand for unequal numbers of cases, a sample in which each stands for the same."""
    if data.cases is None:
        return data
    return data.at(np.flatnonzero(np.random.default_rng(0).random(len(data.cases)) * data.cases.max() < data.cases))


def _reaching(name: str, data: Dataset) -> Column:
    """A few whole numbers pass for categories, but only as numbers do they reach a value that no source has."""
    column = data.columns[name]
    new = column.values[data.is_target]
    is_numeric = len(column.levels) > 2 and column.scale == "numeric"
    if not is_numeric or np.isin(new[~np.isnan(new)], column.values[~data.is_target]).all():
        return column
    numbers = np.array([*column.levels, np.nan], np.float64)
    return Column(numbers[np.nan_to_num(column.values, nan=-1).astype(np.intp)])


def _domains(data: Dataset, marks: list[str]) -> tuple[Rows, tuple[str, ...], int | None]:
    """Each row's domain, the domains' names, and the reference. Without a column of domains, the `marks` tell them."""
    if data.domains is not None and (data.target_domain is not None or data.shift is None):
        named = data.options.reference is not None and data.reference is not None
        reference = data.domains.levels.index(str(data.reference)) if named else None
        return data.domains.values.astype(np.intp), data.domains.levels, reference
    keys = np.nan_to_num(np.column_stack([data.is_target, *(data.columns[name].values for name in marks)]), nan=-1)
    found, domain = np.unique(keys, axis=0, return_inverse=True)
    twins = np.flatnonzero((found[:, 1:] == found[-1, 1:]).all(axis=1) & (found[:, 0] == 0))
    return domain.ravel(), (), int(twins[0]) if len(twins) and data.is_target.any() else None

"""How one variable depends on its causes in each domain or window of time."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np

from dsep_engine.citests.table import Indices, groups
from dsep_engine.data.columns import Floats
from dsep_engine.data.dataset import Dataset
from dsep_engine.evidence.pair import groups_of, usable_rows

MIN_GROUP_ROWS = 15


@dataclass(frozen=True, eq=False)
class Mechanism:
    """A row of `estimates` and standard `errors` for each of `places`, which are domain labels, numbers or dates.

    The columns are the level at the causes' overall means, a slope for each of `causes`, and the noise's deviation.
    """

    variable: str
    causes: tuple[str, ...]
    context: str
    places: tuple[str, ...] | tuple[float, ...] | tuple[datetime, ...]
    estimates: Floats
    errors: Floats

    @property
    def parameters(self) -> tuple[str, ...]:
        return ("level" if self.causes else "mean", *(f"slope on {name}" for name in self.causes), "noise SD")


def split(numbers: Indices, least: int) -> list[Indices]:
    """The rows of each group that has at least so many."""
    return [rows for rows in groups(numbers) if len(rows) >= least]


def fit_groups(effect: Floats, causes: Floats, parts: Sequence[Indices]) -> tuple[Floats, Floats]:
    """Each group's level, slopes and noise deviation by least squares, and their standard errors."""
    scales = np.r_[1, np.where(causes.std(axis=0) > 0, causes.std(axis=0), 1)]
    design = np.column_stack([np.ones(len(effect)), causes - causes.mean(axis=0)]) / scales
    estimates, errors = [], []
    for rows in parts:
        inverse, free = np.linalg.pinv(design[rows]), len(rows) - design.shape[1]
        coefficients = inverse @ effect[rows]
        noise = np.sqrt(((effect[rows] - design[rows] @ coefficients) ** 2).sum() / free)
        estimates.append([*coefficients / scales, noise])
        errors.append(noise * np.r_[np.linalg.norm(inverse, axis=1) / scales, (2 * free) ** -0.5])
    return np.array(estimates), np.array(errors)


def mechanism_of(data: Dataset, variable: str, causes: Sequence[str]) -> Mechanism | None:
    """The mechanism along a numeric context if there is one, else by domain. None for categories or too few rows."""
    along = [name for name in data.context if not data.columns[name].levels][:1] or list(data.context)
    rows = usable_rows(data, [variable], [*causes, *along])
    if data.columns[variable].levels or not len(rows):
        return None
    terms = [
        f"{name} = {level}" if level else name for name in causes for level in data.columns[name].levels[1:] or [""]
    ]
    parts = split(groups_of(data, along, rows), MIN_GROUP_ROWS + len(terms))
    if len(parts) < 2:
        return None
    fitted = fit_groups(data.columns[variable].values[rows], data.matrix(causes)[rows], parts)
    columns, context = [data.columns[name] for name in along], ", ".join(along)
    if not columns[0].levels:
        times = tuple(float(np.median(columns[0].values[rows[part]])) for part in parts)
        start = columns[0].start
        dates = start and tuple(start + timedelta(seconds=time) for time in times)
        return Mechanism(variable, tuple(terms), context, dates or times, *fitted)
    if data.domains is not None and not data.options.context:
        columns, context = [data.domains], data.options.domain or "domain"
    labels = tuple(", ".join(column.levels[int(column.values[rows[part[0]]])] for column in columns) for part in parts)
    return Mechanism(variable, tuple(terms), context, labels, *fitted)

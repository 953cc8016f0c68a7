"""Features as one matrix of numbers, and what to put in its gaps."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dsep_engine.adaptation.prediction import Coder, Floats, Rows
from dsep_engine.data.thinning import evenly
from dsep_engine.prediction.task import Task

_LEAST_USABLE = 0.15  # of the target's rows
_FILL_ROWS = 5000
_FILL_RIDGE = 0.05
_FILL_SWEEPS = 8


class Coding:
    """Numbers are standardised, and each common level of a category gets an indicator.

    A gap, or a level without an indicator, takes the value that the row's other features suggest. A linear model then
    predicts as if it had been fitted without that feature. Features that the target domain hardly has are `dropped`.
    """

    def __init__(self, task: Task) -> None:
        self.dropped = {name: why for name in task.features if (why := _unusable(task, name))}
        self.labels = {name: column.levels for name, column in task.features.items()}
        self.coders = {
            name: Coder(column.values[task.train], bool(column.levels))
            for name, column in task.features.items()
            if name not in self.dropped
        }
        self.owners = np.repeat([*self.coders], [len(coder.centre) for coder in self.coders.values()])
        self.places = {name: np.flatnonzero(self.owners == name) for name in self.coders}
        known = task.outcome.values[np.r_[task.train, task.known]]
        self.classes = np.unique(known).astype(np.intp) if task.outcome.levels else None
        outcome = Coder(task.outcome.values[task.train], categorical=False)
        self.origin, self.unit = float(outcome.centre[0]), float(outcome.scale) or 1.0
        sample = self.of_rows(task, evenly(np.r_[task.train, task.new], _FILL_ROWS))
        gaps = np.isnan(sample)
        self._centre = np.nansum(sample, axis=0) / np.maximum((~gaps).sum(axis=0), 1)
        filled, unseen = np.where(gaps, self._centre, sample), np.zeros(len(self.owners))
        for _ in range(3 if gaps.any() else 1):  # expectation maximisation
            self._covariance = (filled - self._centre).T @ (filled - self._centre) / len(filled) + np.diag(unseen)
            self._precision = np.linalg.inv(self._covariance + np.diag(_FILL_RIDGE * np.diag(self._covariance) + 1e-9))
            filled, unseen = self.filled(sample), gaps.mean(axis=0) / np.diag(self._precision)

    def __call__(self, values: Mapping[str, Floats], rows: int) -> Floats:
        """The coded values, with NaN where they are unknown."""
        matrix = np.empty((rows, len(self.owners)), order="F")
        for name, coder in self.coders.items():
            known = ~np.isnan(values[name]) if coder.levels is None else np.isin(values[name], coder.levels)
            matrix[:, self.places[name]] = np.where(known[:, None], coder(values[name]), np.nan)
        return matrix

    def of_rows(self, task: Task, rows: Rows) -> Floats:
        return self({name: task.features[name].values[rows] for name in self.coders}, len(rows))

    def outcomes(self, values: Floats) -> Floats:
        """A standardised column, or an indicator for each class; NaN where the outcome is missing."""
        if self.classes is None:
            return (values[:, None] - self.origin) / self.unit
        return np.where(np.isnan(values[:, None]), np.nan, values[:, None] == self.classes)

    def as_outcome(self, standardised: Floats) -> Floats:
        return self.origin + self.unit * standardised

    def frame(self, matrix: Floats, labelled: bool) -> pd.DataFrame:
        """Coded rows in the user's units. If `labelled`, in the user's columns too, with dropped ones constant."""
        columns = {name: _typed(labels or ("0",))[0] for name, labels in self.labels.items() if labelled}
        for name, coder in self.coders.items():
            block, labels = coder.centre + coder.scale * matrix[:, self.places[name]], self.labels[name]
            if coder.levels is None:
                columns[name] = block[:, 0]
            elif labelled:
                columns[name] = _typed(labels)[coder.levels[block.argmax(axis=1)].astype(np.intp)]
            else:
                columns.update(zip([f"{name}={labels[int(code)]}" for code in coder.levels], block.T, strict=True))
        return pd.DataFrame(columns)

    def filled(self, matrix: Floats) -> Floats:
        """With Gaussian conditional means in the gaps."""
        gaps = np.isnan(matrix)
        solved = self._solved(gaps, np.where(gaps, 0.0, matrix - self._centre), np.zeros(len(self.owners)))
        return np.where(gaps, solved + self._centre, matrix)

    def gap_variance(self, matrix: Floats, slopes: Floats) -> Floats:
        """For each row, the variance of what its filled gaps miss of `row @ slopes`."""
        missed = self._solved(np.isnan(matrix), np.zeros(matrix.shape), slopes) @ self._precision
        return (missed @ self._covariance * missed).sum(axis=1)

    def _solved(self, gaps: NDArray[np.bool_], rows: Floats, pulls: Floats) -> Floats:
        """Make `rows @ precision` equal `pulls` in the gaps. Gauss-Seidel costs the same for any patterns."""
        holes = [(place, np.flatnonzero(gaps[:, place])) for place in np.flatnonzero(gaps.any(axis=0))]
        rows = np.ascontiguousarray(rows)
        for place, where in holes * _FILL_SWEEPS:
            rows[where, place] += (pulls[place] - rows[where] @ self._precision[place]) / self._precision[place, place]
        return rows


def _unusable(task: Task, name: str) -> str:
    """Why a feature cannot be used, or nothing."""
    column = task.features[name]
    old, new = column.values[task.train], column.values[task.new]
    if not np.fmin.reduce(old) < np.fmax.reduce(old):
        return "it does not vary in the sources"
    if np.sum(~np.isnan(new)) < _LEAST_USABLE * len(new):
        return "it is nearly empty in the target domain"
    if column.levels and np.isin(new, old).sum() < _LEAST_USABLE * len(new):
        return "its categories in the target domain are new"
    return ""


def _typed(labels: tuple[str, ...]) -> NDArray[Any]:
    try:
        return np.array(labels, np.float64)
    except ValueError:
        return np.array(labels, object)

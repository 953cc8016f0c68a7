"""Least squares on a set of features: its error in the source domains, and its predictions."""

from collections.abc import Callable, Collection, Mapping
from functools import cache

import numpy as np
from numpy.typing import NDArray

from dsep_engine.data.columns import Floats
from dsep_engine.data.dataset import Dataset
from dsep_engine.data.thinning import evenly

Rows = NDArray[np.intp]
Given = tuple[str, ...]
# Fits on the first rows and predicts the second: one column of means, or one of probabilities for each class.
Predictor = Callable[[Given, Rows, Rows], Floats]

FOLDS = 5
_RIDGE = 1e-9  # keeps copies and constant columns solvable
_CHUNK = 50_000
_MAX_LEVELS = 50
_MAX_ROWS = 200_000  # for an error; more would change only its third digit


class CrossValidation:
    """The cross-validated error of least squares, as a share of the target's variance.

    Rows are read once, into one Gram matrix a fold; a set then costs one small solve. Categorical columns hold
    codes and become indicators, which makes a categorical target's error a Brier score. Gaps take the mean.
    """

    def __init__(self, columns: Mapping[str, Floats], categorical: Collection[str], target: str) -> None:
        rows = dealt(np.flatnonzero(~np.isnan(columns[target])), columns[target], _MAX_ROWS)
        coders = {name: Coder(column[rows], name in categorical) for name, column in columns.items()}
        ends = np.cumsum([1, *(len(coder.centre) for coder in coders.values())])
        self.places = {name: range(start, end) for name, start, end in zip(coders, ends, ends[1:], strict=False)}
        self.target = self.places[target]
        self.held_out = np.zeros((FOLDS, ends[-1], ends[-1]))
        for fold in range(FOLDS):
            for chunk in np.array_split(rows[fold::FOLDS], 1 + len(rows) // _CHUNK):
                coded = (coder(columns[name][chunk]) for name, coder in coders.items())
                design = np.hstack([np.ones((len(chunk), 1)), *coded])
                self.held_out[fold] += design.T @ design
        self.training = self.held_out.sum(0) - self.held_out + _RIDGE * max(len(rows), 1) * np.eye(ends[-1])
        self.variance = float(self.held_out[:, self.target, self.target].sum())

    def __call__(self, features: Collection[str]) -> float:
        x = np.array([0, *sorted(place for name in features for place in self.places[name])])[:, None]
        slopes = np.linalg.solve(self.training[:, x, x.T], self.training[:, x, self.target])
        explained = (slopes * (2 * self.held_out[:, x, self.target] - self.held_out[:, x, x.T] @ slopes)).sum()
        return max(0.0, 1 - float(explained) / self.variance) if self.variance else 0.0


def dealt(rows: Rows, target: Floats, most: int) -> Rows:
    """At most so many rows, in the target's order: to deal those out in turn balances the folds without a seed."""
    rows = evenly(rows, most)
    return rows[np.argsort(target[rows], kind="stable")]


def labelled_sources(data: Dataset) -> Rows:
    return np.flatnonzero(~np.isnan(data.columns[str(data.target)].values))


def outcomes(data: Dataset, rows: Rows) -> Floats:
    """The target in these rows, in the form that a `Predictor` returns."""
    values, levels = np.asarray(data.target_values)[rows, None], data.columns[str(data.target)].levels
    return (values == np.arange(len(levels))).astype(np.float64) if levels else values


def least_squares(data: Dataset, train: Rows, test: Rows) -> Predictor:
    """The predictor whose error `CrossValidation` measures, for any of these rows. Each column is coded once."""
    used, places = np.r_[train, test], np.zeros(len(data.rows), np.intp)
    places[used] = np.arange(len(used))

    @cache
    def coded(name: str) -> Floats:
        column = data.columns[name]
        return Coder(column.values[train], bool(column.levels))(column.values[used])

    def design(given: Given, rows: Rows) -> Floats:
        return np.hstack([np.ones((len(rows), 1)), *(coded(name).take(places[rows], axis=0) for name in given)])

    def predict(given: Given, old: Rows, new: Rows) -> Floats:
        x = design(given, old)
        ridge = _RIDGE * len(train) * np.diag(np.arange(x.shape[1]) > 0)
        predicted = design(given, new) @ np.linalg.solve(x.T @ x + ridge, x.T @ outcomes(data, old))
        if data.columns[str(data.target)].levels:
            return predicted.clip(0) / predicted.clip(0).sum(axis=1, keepdims=True)
        return predicted

    return predict


class Coder:
    """Turns a column into centred numbers: one standardised column, or indicators of the commonest levels."""

    def __init__(self, column: Floats, categorical: bool) -> None:
        seen = column[~np.isnan(column)]
        self.levels = None
        size = np.abs(seen).max(initial=0) or 1.0  # so that squares neither overflow nor vanish
        seen_or_zero = seen / size if len(seen) else np.zeros(1)
        self.centre, self.scale = np.array([seen_or_zero.mean() * size]), seen_or_zero.std() * size
        if categorical:
            levels, counts = np.unique(seen, return_counts=True)
            commonest = np.argsort(-counts, kind="stable")[:_MAX_LEVELS]
            self.levels, self.centre, self.scale = levels[commonest], counts[commonest] / max(len(seen), 1), 1.0

    def __call__(self, column: Floats) -> Floats:
        values = column[:, None] if self.levels is None else column[:, None] == self.levels
        return np.where(np.isnan(column)[:, None], 0.0, (values - self.centre) / (self.scale or 1.0))

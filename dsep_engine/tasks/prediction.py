"""How well a set of features predicts the target in the source domains."""

from collections.abc import Collection, Mapping

import numpy as np
from numpy.typing import NDArray

FOLDS = 5
_RIDGE = 1e-9  # keeps copies and constant columns solvable
_CHUNK = 50_000
_MAX_LEVELS = 50


class CrossValidation:
    """The cross-validated error of least squares, as a share of the target's variance.

    Rows are read once, into one Gram matrix a fold; a set then costs one small solve. Categorical columns hold
    codes and become indicators, which makes a categorical target's error a Brier score. Gaps take the mean.
    """

    def __init__(self, columns: Mapping[str, NDArray[np.float64]], categorical: Collection[str], target: str) -> None:
        # Dealing rows out in the target's order balances the folds without a random seed.
        labelled = np.flatnonzero(~np.isnan(columns[target]))
        rows = labelled[np.argsort(columns[target][labelled], kind="stable")]
        coders = {name: _Coder(column[rows], name in categorical) for name, column in columns.items()}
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


class _Coder:
    """Turns a column into centred numbers: one standardised column, or indicators of the commonest levels."""

    def __init__(self, column: NDArray[np.float64], categorical: bool) -> None:
        seen = column[~np.isnan(column)]
        self.levels = None
        self.centre, self.scale = np.array([seen.mean() if len(seen) else 0.0]), seen.std() if len(seen) else 0.0
        if categorical:
            levels, counts = np.unique(seen, return_counts=True)
            commonest = np.argsort(-counts, kind="stable")[:_MAX_LEVELS]
            self.levels, self.centre, self.scale = levels[commonest], counts[commonest] / max(len(seen), 1), 1.0

    def __call__(self, column: NDArray[np.float64]) -> NDArray[np.float64]:
        values = column[:, None] if self.levels is None else column[:, None] == self.levels
        return np.where(np.isnan(column)[:, None], 0.0, (values - self.centre) / (self.scale or 1.0))

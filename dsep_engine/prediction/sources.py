"""The base model on all features, fitted on the pooled sources."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from dsep_engine.data.columns import Floats
from dsep_engine.prediction.base import Base, held_out, weight_name
from dsep_engine.prediction.coding import Coding
from dsep_engine.prediction.moments import MAX_NODES, Moments, ranked
from dsep_engine.prediction.task import Task
from dsep_engine.prediction.weights import likeness

_CLEAR = 2.5  # standard errors
_WORTHWHILE = 0.05  # of the error


class Sources:
    """`x` and `y` are all rows of the task, coded."""

    def __init__(self, task: Task, estimator: Any = None) -> None:
        self.task, self.estimator, self.coding = task, estimator, Coding(task)
        self.x = self.coding({name: column.values for name, column in task.features.items()}, len(task.domain))
        self.y = self.coding.outcomes(task.outcome.values)
        self.base = self.fitted(self.x[task.train], self.y[task.train])

    def fitted(self, x: Floats, y: Floats) -> Base:
        return Base(self.estimator, self.coding, x, y)

    @cached_property
    def ranking(self) -> tuple[list[str], int]:
        return ranked(self.task, self.coding, self.x, self.y)

    @cached_property
    def moments(self) -> Moments | None:
        """None if there is too little to compare the domains."""
        if not len(self.task.new) or not np.ptp(self.y[self.task.train], axis=0).any():
            return None
        moments = Moments(self.task, self.coding, self.x, self.y, *self.ranking)
        return moments if moments.usable else None

    @cached_property
    def held_out(self) -> Floats:
        return self._held_out(self.estimator)

    def _held_out(self, estimator: Any, weights: Floats | None = None) -> Floats:
        return held_out(estimator, self.coding, self.task, self.x[self.task.train], self.y[self.task.train], weights)

    @cached_property
    def focused(self) -> Base:
        """The base model, with more weight on the rows that resemble the target's if that clearly helps on them."""
        rows, (order, useful) = self.task.train, self.ranking
        places = np.concatenate(
            [np.empty(0, np.intp), *(self.coding.places[name] for name in order[: min(useful, MAX_NODES)])]
        )
        weights = likeness(self.x[np.ix_(rows, places)], self.x[np.ix_(self.task.new, places)])
        if weights is None or not weight_name(self.estimator):
            return self.base
        before, after = (
            ((self.y[rows] - each) ** 2).sum(axis=1)
            for each in (self.held_out, self._held_out(self.estimator, weights))
        )
        seen = np.isfinite(before)
        gains = (weights * (before - after))[seen]
        if gains.mean() <= max(
            _CLEAR * gains.std() / np.sqrt(len(gains)), _WORTHWHILE * (weights * before)[seen].mean()
        ):
            return self.base
        return Base(self.estimator, self.coding, self.x[rows], self.y[rows], weights)

    @cached_property
    def error(self) -> float:
        """The cross-validated squared error."""
        return _error(self.y[self.task.train], self.held_out)

    @cached_property
    def linear_error(self) -> float:
        return self.error if self.estimator is None else _error(self.y[self.task.train], self._held_out(None))

    def bias(self, source: int) -> Floats:
        """The mean held-out residual in one source."""
        residuals = (self.y[self.task.train] - self.held_out)[self.task.domain[self.task.train] == source]
        return np.nansum(residuals, axis=0) / max(np.isfinite(residuals[:, 0]).sum(), 1)

    def residuals(self) -> Floats:
        """Held-out residuals of a number, without what is due to the differences between sources."""
        rows = self.task.train
        residuals, x, domain = (self.y[rows] - self.held_out)[:, 0], self.x[rows], self.task.domain[rows]
        kept = np.isfinite(residuals)
        residuals, x, domain = residuals[kept], x[kept], domain[kept]
        marks = domain[:, None] == np.unique(domain)
        if marks.shape[1] == 1 or len(x) < 10 * (marks.shape[1] + x.shape[1]):
            return residuals
        design = np.hstack([marks, x])
        explained = design @ np.linalg.solve(design.T @ design + 1e-3 * np.eye(design.shape[1]), design.T @ residuals)
        return (residuals - explained) * len(x) / (len(x) - design.shape[1])


def _error(y: Floats, predicted: Floats) -> float:
    return float(np.nanmean(((y - predicted) ** 2).sum(axis=1)))

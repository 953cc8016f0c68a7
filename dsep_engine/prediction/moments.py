"""The means of each domain and the covariance within domains, of the outcome and the features that matter most."""

from functools import cached_property
from itertools import pairwise

import numpy as np

from dsep_engine.adaptation.prediction import CrossValidation, Floats, Rows
from dsep_engine.prediction.coding import Coding
from dsep_engine.prediction.task import Task

MAX_NODES = 10  # features; the work doubles with each
MIN_ROWS = 10  # in a domain, for its means to count
_MAX_SOURCES = 8
_MAX_NODE_WIDTH = 5
_LEAST_COMPLETE = 0.3
_JITTER = 1e-7  # keeps copies solvable


class Moments:
    """Columns are the background, the `names` and the outcome, in that order; `nodes` lists those of the last two.

    The background features help to predict, but find no room among the nodes. They are held fixed throughout.
    `samples` are the complete rows of each of the `sources`, then of the target domain, where the outcome is 0.
    """

    def __init__(self, task: Task, coding: Coding, x: Floats, y: Floats, ranking: list[str], useful: int) -> None:
        y = y[:, y.shape[1] > 1 :]
        self.names: list[str] = []
        whole, most = np.ones(len(x), np.bool_), MAX_NODES - 2 * (coding.classes is not None)
        for name in ranking:
            left = whole & ~np.isnan(task.features[name].values)
            enough = all(left[rows].mean() >= _LEAST_COMPLETE for rows in (task.train, task.new))
            if enough and len(coding.places[name]) <= _MAX_NODE_WIDTH and len(self.names) < most:
                self.names.append(name)
                whole = left
        background = [coding.places[name] for name in ranking[:useful] if name not in self.names]
        # One indicator of a category follows from the others.
        blocks = [places[len(places) > 1 :] for places in (*background, *(coding.places[name] for name in self.names))]
        self.places = np.concatenate([np.empty(0, np.intp), *blocks])
        ends = np.cumsum([0, *map(len, blocks), y.shape[1]])
        self.fixed = np.arange(ends[len(background)])
        self.nodes = [np.arange(start, end) for start, end in pairwise(ends)][len(background) :]
        self.outcome = self.nodes[-1]
        self.numeric = [*(not coding.labels[name] for name in self.names), coding.classes is None]
        train = task.train[whole[task.train]]
        groups = {source: train[task.domain[train] == source] for source in task.sources}
        self.sources = [source for source, rows in groups.items() if len(rows) >= MIN_ROWS][:_MAX_SOURCES]
        self.anchored = task.reference in self.sources or len(self.sources) == 1
        self.rows = rows = [*(groups[source] for source in self.sources), task.new[whole[task.new]]]
        self.samples = [np.hstack([x[np.ix_(each, self.places)], y[each]]) for each in rows]
        self.samples[-1][:, self.outcome] = 0
        self.counts = np.array([_worth(task, *each) for each in zip(rows, self.samples, strict=True)], np.float64)

    @property
    def usable(self) -> bool:
        rows = sum(map(len, self.samples[:-1]))
        return bool(self.names) and len(self.samples[-1]) >= MIN_ROWS and rows >= 3 * self.samples[-1].shape[1] + 10

    @cached_property
    def means(self) -> Floats:
        return np.array([sample.mean(axis=0) for sample in self.samples])

    @cached_property
    def covariances(self) -> Floats:
        jitter = _JITTER * np.eye(self.means.shape[1])
        return np.array([np.cov(sample, rowvar=False) + jitter for sample in self.samples])

    @cached_property
    def covariance(self) -> Floats:
        return np.average(self.covariances[:-1], axis=0, weights=[len(each) - 1 for each in self.samples[:-1]])

    @cached_property
    def distances(self) -> Floats:
        """Each domain's squared Mahalanobis distance from the anchor; the target's is on the features alone."""
        (*old, new), x = self.means - self.anchor(self.means), slice(self.outcome[0])
        within = [each @ np.linalg.solve(self.covariance, each) for each in old]
        return np.array([*within, new[x] @ np.linalg.solve(self.covariance[x, x], new[x])])

    @cached_property
    def residuals(self) -> Floats:
        """For each mask of nodes, the matrix that takes a row to what those nodes and the background leave of it."""
        matrices = np.eye(len(self.covariance))[None]
        matrices = self._without(matrices, self.fixed)
        for node in self.nodes:
            matrices = np.concatenate([matrices, self._without(matrices, node)])
        return matrices

    def _without(self, matrices: Floats, columns: Rows) -> Floats:
        for column in columns:
            shared = matrices @ self.covariance[:, column]
            matrices = matrices - (shared / shared[:, [column]])[:, :, None] * matrices[:, [column]]
        return matrices

    def anchor(self, values: Floats) -> Floats:
        """From values for each domain, the reference's, or else the mean over the sources."""
        return values[: 1 if self.anchored else len(self.sources)].mean(axis=0)

    def columns(self, mask: int) -> Rows:
        return np.concatenate([np.empty(0, np.intp), *(node for bit, node in enumerate(self.nodes) if mask >> bit & 1)])


def _worth(task: Task, rows: Rows, sample: Floats) -> float:
    """In independent rows, for the mean of the column whose values are most alike within a unit."""
    if task.unit is None or len(rows) < 2:
        return len(rows)
    units, which = np.unique(task.unit[rows], return_inverse=True)
    centred = sample - sample.mean(axis=0)
    effects = [np.sum(np.bincount(which, column) ** 2) / (column @ column + 1e-12) for column in centred.T]
    return float(np.clip(len(rows) / max(*effects, 1.0), len(units), len(rows))) if len(units) > 4 else len(units)


def ranked(task: Task, names: list[str]) -> tuple[list[str], int]:
    """The features, by what each adds within the sources to those before it, and how many add more than chance."""
    columns = {name: task.features[name] for name in names} | {task.target: task.outcome}
    domain = task.domain[task.train].astype(np.float64)
    values = {name: column.values[task.train] for name, column in columns.items()} | {"": domain}
    error = CrossValidation(values, ["", *(name for name in columns if columns[name].levels)], task.target)
    enough = np.exp(-max(2.0, 2 * np.log(len(columns)) - 1) / len(task.train))  # among many, some help by chance
    order, useful, waiting = list[str](), 0, sorted(names)
    while waiting and len(order) < useful + MAX_NODES:
        before, errors = error(["", *order]), [error(["", *order, name]) for name in waiting]
        order.append(waiting.pop(int(np.argmin(errors))))
        useful = len(order) if min(errors) + 1e-9 < enough * before else useful
    return order + waiting, useful

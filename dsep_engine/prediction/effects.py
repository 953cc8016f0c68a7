"""Features that the class causes: their shape tells the class shares, and their location and scale can be undone."""

from __future__ import annotations

import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from dsep_engine.adaptation.prediction import evenly
from dsep_engine.data.columns import Floats
from dsep_engine.prediction.moments import Moments
from dsep_engine.prediction.scenario import Scenario
from dsep_engine.prediction.sources import Sources
from dsep_engine.prediction.task import Rows

_ROWS = 800
_AMPLE = 20  # rows, for a class to have a shape of its own
_MAX_COMPONENTS = 4
_RESCALED = 0.2  # the prior chance of a new scale
_LOG_SCALE_SD = 0.5
_TEMPER = 0.5
_TOLERANCE = 0.02  # nats of misfit that each value may have for free
_MOST_EVIDENCE = 4.0


class Effects:
    """What is left of these numeric features, given the others: a mean for each class, and noise."""

    def __init__(self, moments: Moments, mask: int) -> None:
        self.moments, self.columns = moments, moments.columns(mask)
        rest = moments.residuals[(1 << len(moments.nodes)) - 1 & ~mask][self.columns]
        self.noise = np.diag(rest @ moments.covariance @ rest.T)
        self.intercepts = moments.means[:-1] @ rest.T
        self.centres = np.vstack([np.zeros(len(rest)), -rest[:, moments.outcome].T])
        self.rest = rest[:, : moments.outcome[0]]
        rows, classes = labelled(moments)
        self.classes = [rows[classes == code] @ self.rest.T for code in range(len(self.centres))]
        variances = np.array([each.var(axis=0) if len(each) >= _AMPLE else self.noise for each in self.classes])
        self.variances = variances * self.noise / (_shares(moments) @ variances + 1e-12)
        self.target = moments.samples[-1][:, : moments.outcome[0]] @ self.rest.T

    def scales(self, shares: Floats) -> tuple[Floats, Floats]:
        """For each row of class shares, the target's scale of each feature, and the log prior chance of that."""
        expected = shares @ (self.variances + self.centres**2) - (shares @ self.centres) ** 2
        logs = np.log((self.target.var(axis=0) + 1e-9) / (expected + 1e-9)) / 2
        error = 0.5 / self.moments.counts[-1] + 0.5 / self.moments.counts[:-1].sum() + 0.02**2
        cost = np.log(_RESCALED * np.sqrt(error) / _LOG_SCALE_SD) - (logs / _LOG_SCALE_SD) ** 2 / 2
        rescaled = cost > -(logs**2) / (2 * error)
        return np.exp(logs * rescaled).clip(0.05, 20), (cost * rescaled).sum(axis=-1)

    def log_evidence(self, shares: Floats) -> tuple[Floats, float]:
        """How well the sources' classes, mixed in each of these shares, explain the shape of the target's rows.

        It counts against the better of two accounts that need no classes: the sources' shape, or any shape at all.
        The second value is the evidence that the shape was kept at all, which a dense shift would not do.
        """
        new = self.target[evenly(np.arange(len(self.target)), _ROWS)] - self.target.mean(axis=0)
        every = np.vstack([shares, _shares(self.moments)])
        scales, costs = self.scales(every)
        carried = (new / scales[:, None] + (every @ self.centres)[:, None]).astype(np.float32)
        densities = np.full(carried.shape[:2], 1e-12)
        floor = 0.02 * self.noise.mean()
        for code, rows in enumerate(self.classes):
            if len(rows) > 1:
                mixture = _mixture(rows - rows.mean(axis=0) + self.centres[code], floor)[0]
                densities += every[:, [code]] * _density(mixture, carried)
        fits = np.log(densities).sum(axis=1) - len(new) * np.log(scales).sum(axis=1)
        free = _mixture(new, floor)[1] - _TOLERANCE * new.size
        kept = np.clip(_TEMPER * (fits.max() - free - _TOLERANCE * new.size), 0, _MOST_EVIDENCE * new.shape[1])
        evidence = _TEMPER * (fits[:-1] - max(free, fits[-1])) + costs[:-1] - min(costs[-1], 0) * (fits[-1] > free)
        return evidence - max(evidence.max() - _MOST_EVIDENCE, 0), float(kept)

    def carried_back(self, sources: Sources, scenario: Scenario, shares: Floats) -> Scenario:
        """The scenario with these features at one location and scale, in the sources and in the target domain."""
        moments, task = self.moments, sources.task
        places, common = moments.places[self.columns], np.average(self.intercepts, axis=0, weights=moments.counts[:-1])
        scales = self.scales(shares)[0]
        undo, move = np.eye(sources.x.shape[1]), np.zeros(sources.x.shape[1])
        undo[np.ix_(moments.places, places)] += self.rest.T * (1 / scales - 1)
        move[places] = shares @ self.centres + common - self.target.mean(axis=0) / scales
        if ((self.intercepts - common) ** 2 / self.noise).max() > 0.02:
            x = sources.x[task.train]
            for source, intercept in zip(moments.sources, self.intercepts, strict=True):
                x[np.ix_(task.domain[task.train] == source, places)] += common - intercept
            scenario = replace(scenario, base=sources.fitted(x, sources.y[task.train]))
        return replace(scenario, undo=undo, move=move)


def clustered(sources: Sources, moments: Moments) -> bool:
    """Whether the classes are clusters of several blobs, which lines cannot judge, and so cause the features.

    That is so if a mixture for each class fits better than one mixture together with the base model.
    """
    if not all(moments.numeric[:-1]) or len(moments.fixed):
        return False
    x, classes = labelled(moments)
    codes, counts = np.unique(classes, return_counts=True)
    if counts.min() < _AMPLE:
        return False
    mixtures, fits = zip(*(_mixture(x[classes == code], 0.005) for code in codes), strict=True)
    if all(each.n_components == 1 for each in mixtures):
        return False
    by_class = sum(fits) + counts @ np.log(counts / len(x))
    given = np.nanmean(np.log((sources.held_out * sources.y[sources.task.train]).sum(axis=1)))
    most = sum(each.n_components for each in mixtures)
    return bool(by_class > _mixture(x, 0.005, most)[1] + len(x) * given)


def _shares(moments: Moments) -> Floats:
    later = moments.anchor(moments.means)[moments.outcome]
    return np.r_[1 - later.sum(), later]


def labelled(moments: Moments) -> tuple[Floats, Rows]:
    """Some source rows, with each source's classes moved to the pooled ones, and the class of each."""
    rest = moments.residuals[1 << len(moments.names)][: moments.outcome[0]]
    rows = np.vstack(moments.samples[:-1])
    moves = np.repeat(moments.means[:-1] @ rest.T, [len(each) for each in moments.samples[:-1]], axis=0)
    kept = evenly(np.arange(len(rows)), 2 * _ROWS)
    classes = rows[kept][:, moments.outcome] @ (1 + np.arange(len(moments.outcome)))
    return rows[kept, : moments.outcome[0]] - moves[kept], classes.astype(np.intp)


def _mixture(rows: Floats, floor: float, most: int = _MAX_COMPONENTS) -> tuple[Any, float]:
    """The normal mixture that BIC prefers, and its log evidence."""
    from sklearn.mixture import GaussianMixture

    best = None
    for components in range(1, max(1, min(most, len(rows) // (10 * rows.shape[1]))) + 1):
        with warnings.catch_warnings(action="ignore"):  # of few distinct rows, or slow convergence
            mixture = GaussianMixture(components, reg_covar=floor, tol=3e-3, random_state=0).fit(rows)
        evidence = -mixture.bic(rows) / 2
        if best is not None and evidence < best[1]:
            break
        best = mixture, evidence
    assert best is not None
    return best


def _density(mixture: Any, points: Floats) -> Floats:
    total = np.zeros(points.shape[:-1])
    for weight, mean, root in zip(mixture.weights_, mixture.means_, mixture.precisions_cholesky_, strict=True):
        white = (points - mean.astype(np.float32)) @ root.astype(np.float32)
        height = weight * np.prod(np.diag(root) / np.sqrt(2 * np.pi))
        total += height * np.exp(np.einsum("...i,...i", white, white) / -2)
    return total

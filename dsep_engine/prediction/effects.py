"""Features that the class causes: their shape tells the class shares, and their location and scale can be undone."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from dsep_engine.adaptation.prediction import Floats, Rows
from dsep_engine.data.thinning import evenly
from dsep_engine.prediction.moments import Moments
from dsep_engine.prediction.scenario import Scenario
from dsep_engine.prediction.sources import Sources

_ROWS = 800
_DENSITIES = 2_000_000  # that are worked out, over all rows, classes and candidate shares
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
        self.variances = variances * self.noise / (usual_shares(moments) @ variances + 1e-12)
        self.target = moments.samples[-1][:, : moments.outcome[0]] @ self.rest.T

    def scales(self, shares: Floats) -> tuple[Floats, Floats]:
        """For each row of class shares, the target's scale of each feature, and the log prior chance of that."""
        expected = shares @ (self.variances + self.centres**2) - (shares @ self.centres) ** 2
        logs = np.log((self.target.var(axis=0) + 1e-9) / (expected + 1e-9)) / 2
        error = 0.5 / self.moments.counts[-1] + 0.5 / self.moments.counts[:-1].sum() + 0.02**2
        cost = np.log(_RESCALED * np.sqrt(error) / _LOG_SCALE_SD) - (logs / _LOG_SCALE_SD) ** 2 / 2
        rescaled = cost > -(logs**2) / (2 * error)
        return np.exp(logs * rescaled).clip(0.05, 20), (cost * rescaled).sum(axis=-1)

    def log_evidence(self, shares: Floats) -> Floats:
        """How well the sources' classes, mixed in each of these shares, explain the shape of the target's rows.

        It counts against the better of two accounts that need no classes: the sources' shape, or any shape at all.
        """
        kept = evenly(np.arange(len(self.target)), min(_ROWS, _DENSITIES // shares.size))
        new = self.target[kept] - self.target.mean(axis=0)
        every = np.vstack([shares, usual_shares(self.moments)])
        scales, costs = self.scales(every)
        points = np.vstack(new / scales[:, None] + (every @ self.centres)[:, None])
        densities, floor = np.full((len(every), len(new)), 1e-12), 0.02 * self.noise.mean()
        for code, rows in enumerate(self.classes):
            if len(rows) > 1:
                mixture = _mixture(rows - rows.mean(axis=0) + self.centres[code], floor)[0]
                densities += every[:, [code]] * np.exp(mixture.score_samples(points)).reshape(len(every), -1)
        fits = np.log(densities).sum(axis=1) - len(new) * np.log(scales).sum(axis=1)
        free = _mixture(new, floor)[1] - _TOLERANCE * new.size
        evidence = _TEMPER * (fits[:-1] - max(free, fits[-1])) + costs[:-1] - min(costs[-1], 0) * (fits[-1] > free)
        return evidence - max(evidence.max() - _MOST_EVIDENCE, 0)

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


def with_first(shares: Floats) -> Floats:
    return np.concatenate([1 - shares.sum(axis=-1, keepdims=True), shares], axis=-1)


def usual_shares(moments: Moments) -> Floats:
    return with_first(moments.anchor(moments.means)[moments.outcome]).clip(0)


def intercepts(moments: Moments) -> Floats:
    """For each source, the features' means in the first class."""
    outcome, covariance = moments.outcome, moments.covariance
    slopes = np.linalg.solve(covariance[np.ix_(outcome, outcome)], covariance[outcome])
    return (moments.means - moments.means[:, outcome] @ slopes)[:-1, : outcome[0]]


def labelled(moments: Moments) -> tuple[Floats, Rows]:
    """Some source rows, less their source's intercepts, and the class of each."""
    rows = np.vstack(moments.samples[:-1])
    moves = np.repeat(intercepts(moments), [*map(len, moments.rows[:-1])], axis=0)
    kept = evenly(np.arange(len(rows)), 2 * _ROWS)
    return rows[kept, : moments.outcome[0]] - moves[kept], with_first(rows[kept][:, moments.outcome]).argmax(axis=1)


def _mixture(rows: Floats, floor: float) -> tuple[Any, float]:
    """The normal mixture that BIC prefers, and its log evidence."""
    from sklearn.mixture import GaussianMixture

    best: tuple[Any, float] = None, -np.inf
    for components in range(1, max(1, min(_MAX_COMPONENTS, len(rows) // (10 * rows.shape[1]))) + 1):
        with warnings.catch_warnings(action="ignore"):  # of few distinct rows, or slow convergence
            mixture = GaussianMixture(components, reg_covar=floor, tol=3e-3, random_state=0).fit(rows)
        if (evidence := -mixture.bic(rows) / 2) < best[1]:
            break
        best = mixture, evidence
    return best

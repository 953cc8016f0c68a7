"""The scenarios for an outcome that is a number: all features, centred anew in the target domain."""

from dataclasses import replace

import numpy as np
from scipy.special import softmax

from dsep_engine.data.columns import Floats
from dsep_engine.data.thinning import evenly
from dsep_engine.prediction.known import Known
from dsep_engine.prediction.level import Level
from dsep_engine.prediction.mechanisms import all_mechanisms
from dsep_engine.prediction.moments import Moments
from dsep_engine.prediction.scenario import STEPS, Account, Scenario
from dsep_engine.prediction.sources import Sources
from dsep_engine.prediction.spread import spread

_CURVED = 0.9  # of a linear model's error, below which the base model has found more than lines
_ANCHOR = 0.3  # the share of a proved set, which weighs latent confounders but not the sizes of the moves
_DENSE = 0.75  # a heavy tail's scale lies below its spread


def number_scenarios(sources: Sources, moments: Moments, known: Known) -> Account:
    """The prediction if the shift is dense, which is that of all features, and if it is sparse."""
    rest = moments.residuals[(1 << len(moments.names)) - 1, -1]
    slopes, noise = -rest[:-1], float(np.sqrt(rest @ moments.covariance @ rest))
    centre = moments.anchor(moments.means @ rest) - moments.means[-1] @ rest
    grid = centre + noise * STEPS
    level = Level(moments, all_mechanisms(moments), grid[:, None], np.log(np.gradient(grid)), known)
    covariance, trust, fit = spread(level)
    chances = _anchored(level, known.anchor)
    mean = float(chances @ grid)
    changed = np.linalg.solve(covariance[:-1, :-1], covariance[:-1, -1])
    ratio = (covariance[-1, -1] - changed @ covariance[:-1, -1]) / noise**2
    doubts = np.average(level.changed(len(moments.names)), axis=0, weights=level.weights + 1e-300)
    sparse = Scenario(level.sparse, sources.base, grid - mean, chances, doubts)
    if sources.base.raw and np.nanmean(sources.misses**2) < _CURVED * np.nanmean(sources.held_out(None) ** 2):
        # A curve holds where it is: only the part of the level that the features do not imply is added.
        misses = (sources.misses[sources.task.domain[sources.task.train] == source] for source in moments.sources)
        bias = moments.anchor(np.array([np.nansum(each) / max(np.isfinite(each).sum(), 1) for each in misses]))
        sparse = replace(sparse, offset=mean - centre + bias)
    else:
        added = np.zeros((sources.x.shape[1], 1))
        added[moments.places, 0] = trust * (changed - slopes)
        sparse = replace(_recentred(sources, sparse), slopes=added, noise=max(ratio, 1e-6) ** (trust / 2))
        sparse = replace(sparse, offset=mean - sparse(sources.x[evenly(moments.rows[-1], 20_000)]).mean())
    size = noise * _dense_size(moments, rest / noise)
    dense = Scenario.uncorrected(1 - sparse.weight, sources.focused, size, known.openness)
    return Account([dense, sparse], level, fit)


def _anchored(level: Level, anchor: tuple[str, ...] | None) -> Floats:
    """The chance of each candidate. A proved set fixes the level, and takes a share of the cases that spare Y."""
    moments, chances = level.moments, level.weights.sum(axis=0)
    if anchor is None or not set(anchor) <= set(moments.names):
        return chances
    node, mask = len(moments.names), np.array([sum(1 << moments.names.index(name) for name in anchor)])
    kept = level.in_target(node, mask, 0.0)[0][0]
    spared = (level.weights * (1 - level.changed(node))).sum(axis=0)
    return chances + _ANCHOR * (spared.sum() * softmax(kept + level.log_volumes) - spared)


def _recentred(sources: Sources, scenario: Scenario) -> Scenario:
    """With the base model fitted within the domains: each is moved to the same means of its numbers."""
    task, (x, y), domain = sources.task, sources.labelled, sources.task.domain[sources.task.train]
    numeric = np.array([not sources.coding.labels[name] for name in sources.coding.owners])
    move = numeric * (x.mean(axis=0) - sources.x[task.new].mean(axis=0))
    if len(task.sources) == 1:
        return replace(scenario, move=move)
    within = np.hstack([x, y])
    for source in task.sources:
        within[domain == source] -= within[domain == source].mean(axis=0)
    gram = within.T @ within
    slopes = np.linalg.solve(gram[:-1, :-1] + np.eye(len(numeric)), gram[:-1, -1:])
    moved = np.where(numeric, within[:, :-1] + x.mean(axis=0), x)
    aligned = within[:, -1:] + y.mean() + (moved - x.mean(axis=0) - within[:, :-1]) @ slopes
    if y.min() >= (zero := sources.coding.outcomes(np.zeros(1)).item()):  # some models take no negative outcome
        aligned += max(0.0, max(zero, y.min()) - aligned.min())
    return replace(scenario, base=sources.fitted(moved, aligned), move=move)


def _dense_size(moments: Moments, whiten: Floats) -> float:
    """How far a dense shift moves the outcome, in units of its noise: as far as the features, or as the sources did."""
    features = moments.distances[-1] / moments.outcome[0]
    intercepts = moments.means[:-1] @ whiten
    squares = min(features, np.sqrt(features)) + intercepts.var() * (len(intercepts) + 1)
    return _DENSE * float(np.sqrt(squares / len(intercepts)) + 1e-3)

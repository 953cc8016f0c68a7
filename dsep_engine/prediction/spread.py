"""Changes of noise, gain and slope, read off the target's covariance of the features.

Each adds `size * (lever . row)` to one variable, and reaches the others along a `path`. That is an update of rank two
to the covariance, so its likelihood has a closed form.
"""

from typing import Any

import numpy as np
from scipy.special import softmax

from dsep_engine.adaptation.prediction import Floats, Rows
from dsep_engine.prediction.level import Level
from dsep_engine.prediction.moments import Moments

_MAX_CHANGES = 6
_GREEDY = 0.75  # the trust left by each change after the second, as each was found before the next
_MAX_FAMILIES = 150
_CHANCE = 0.05  # of each kind of change in a mechanism, before the data
_ENOUGH = 2.0  # nats of evidence for one more change
_UNEXPLAINED = 0.15  # the share of the difference that may be left before the changes are disbelieved
_MISFIT = 0.04  # designed experiments stay below this, and most observational tables do not
_LOG_FACTOR_SD = 0.7
_GRID = np.linspace(-3, 3, 41)


def spread(level: Level) -> tuple[Floats, float, float]:
    """The target's covariance, outcome included; the trust in it, from 0 to 1; and how nearly it is the one seen.

    The `level` takes in the changes that are found.
    """
    moments = level.moments
    seen = moments.covariances[-1][:-1, :-1]
    covariance, rows = _start(moments)
    freedom = len(seen) * (len(seen) + 1) / 2
    first = _deviance(moments.covariance[:-1, :-1], seen, rows)
    families, shares = _families(level)
    changed, log_factors = np.zeros(len(moments.nodes)), np.zeros(len(level.graphs))
    for steps in range(_MAX_CHANGES):
        if _deviance(covariance[:-1, :-1], seen, rows) < freedom + 2 * np.sqrt(2 * freedom):
            break
        family, paths, levers, scaling, priors = _changes(moments, covariance, families)
        sizes, log_weights = _sized(covariance, seen, rows, paths, levers, scaling)
        node = families[family, 0]
        log_weights += np.log(priors * np.where(node == len(changed) - 1, level.known.doubt, 1))[:, None]
        evidence = np.logaddexp.reduce(log_weights, axis=1)
        if np.logaddexp.reduce(evidence + np.log(shares[family])) < _ENOUGH:
            break
        weights = softmax(log_weights + np.log(shares[family])[:, None])
        chances = np.bincount(node, weights.sum(axis=1), len(changed))
        changed += (1 - changed) * chances
        if steps == 0:
            holds = level.graphs[:, node] == families[family, 1]
            log_factors = np.log(holds @ softmax(evidence) + 1e-3)
        cross = (paths.T * (weights * sizes).sum(axis=1)) @ levers @ covariance
        own = (weights * sizes**2).sum(axis=1) * (levers @ covariance * levers).sum(axis=1)
        covariance = covariance + cross + cross.T + (paths.T * own) @ paths
    left = _deviance(covariance[:-1, :-1], seen, rows)
    trust = max(0.0, 1 - max(left - 2 * freedom - 6, 0) / (_UNEXPLAINED * first + 1e-9))
    trust *= _GREEDY ** max(steps - 2, 0)
    if trust * changed.max() > 0.1:
        level.weigh(trust * log_factors[:, None], trust * changed)
    return covariance, trust, fit_of(covariance[:-1, :-1], seen, rows)


def fit_of(model: Floats, seen: Floats, rows: float, errors: float = 1.0) -> float:
    """From 1 down to 0, as the deviance that so many rows cannot rule out grows, for each row and feature."""
    freedom = len(seen) * (len(seen) + 1) / 2
    misfit = (max(_deviance(model, seen, rows) - freedom, 0) + errors * np.sqrt(2 * freedom)) / rows / len(seen)
    return float(1 / (1 + (misfit / _MISFIT) ** 4))


def _deviance(model: Floats, seen: Floats, rows: float) -> float:
    ratio = np.linalg.solve(model, seen)
    return rows * float(np.trace(ratio) - np.linalg.slogdet(ratio)[1] - len(seen))


def _start(moments: Moments) -> tuple[Floats, float]:
    """The covariance to change, and the worth in rows of a comparison with it. Unlike sources are not pooled."""
    counts, covariances, pooled = moments.counts, moments.covariances, moments.covariance
    start, rows = pooled, counts[:-1].sum()
    unlike = sum(_deviance(pooled, each, count) for each, count in zip(covariances[:-1], counts, strict=False))
    ample = np.flatnonzero(counts[: 1 if moments.anchored else -1] > 30 * len(pooled))
    if len(ample) and unlike > len(pooled) * (len(pooled) + 1) * (len(counts) - 2) + 20:
        nearest = min(ample, key=lambda place: _deviance(covariances[place][:-1, :-1], covariances[-1][:-1, :-1], 1))
        start, rows = covariances[nearest], counts[nearest]
    # Heavy tails make covariances noisier than normal theory says.
    centred = moments.samples[-1][:, :-1] - moments.means[-1, :-1]
    distances = (np.linalg.solve(covariances[-1][:-1, :-1], centred.T).T * centred).sum(axis=1)
    tails = max(1.0, float(np.mean(distances**2)) / (centred.shape[1] * (centred.shape[1] + 2)))
    return start, 1 / (1 / rows + 1 / counts[-1]) / tails


def _families(level: Level) -> tuple[Rows, Any]:
    """The likeliest pairs of a numeric node and its parents, and their probabilities."""
    nodes = np.flatnonzero(level.moments.numeric)
    pairs = np.stack(np.broadcast_arrays(nodes, level.graphs[:, nodes]), axis=2).reshape(-1, 2)
    families, which = np.unique(pairs, axis=0, return_inverse=True)
    shares = np.bincount(which.ravel(), np.repeat(level.weights.sum(axis=1), len(nodes))) + 1e-6
    likeliest = np.argsort(-shares, kind="stable")[:_MAX_FAMILIES]
    return families[likeliest], shares[likeliest]


def _changes(moments: Moments, covariance: Floats, families: Rows) -> Any:
    """Each possible change: its family, path and lever, whether it scales or adds, and its prior chance."""
    found, identity = [], np.eye(len(covariance))
    for family, (node, mask) in enumerate(families.tolist()):
        own, parents = moments.nodes[node][0], moments.columns(mask)
        given, noise = np.r_[moments.fixed, parents], identity[own].copy()
        noise[given] = -np.linalg.solve(covariance[np.ix_(given, given)], covariance[given, own])
        path = covariance @ noise / (covariance[own] @ noise)
        levers = (noise, identity[own], identity[own] - noise)[: 2 + (len(parents) > 1)]
        found += [(family, path, lever, True, _CHANCE) for lever in levers]
        found += [(family, path, -noise[each] * identity[each], False, _CHANCE / len(parents)) for each in parents]
    return tuple(map(np.array, zip(*found, strict=True)))


def _sized(
    covariance: Floats, seen: Floats, rows: float, paths: Floats, levers: Floats, scaling: Floats
) -> tuple[Floats, Floats]:
    """Sizes for each change, denser near its best, and their log weights against no change."""
    pulls = levers @ covariance
    factors = np.stack([paths, pulls], axis=2)[:, :-1]
    solved = np.linalg.inv(covariance[:-1, :-1]) @ factors
    (a, b), (_, c) = (factors.mT @ solved).transpose(1, 2, 0)[..., None]
    (d, e), (_, f) = (solved.mT @ seen @ solved).transpose(1, 2, 0)[..., None]
    unseen = (pulls * levers).sum(axis=1)[:, None] - c

    def weighed(grid: Floats) -> tuple[Floats, Floats]:
        size = np.where(scaling[:, None], np.expm1(_LOG_FACTOR_SD * grid), grid)
        determinant = np.maximum((1 + size * b) ** 2 + size**2 * a * unseen, 1e-12)
        trace = (size**2 * (unseen * d + 2 * b * e - a * f) + 2 * size * e) / determinant
        return size, -rows / 2 * (np.log(determinant) - trace) - (grid**2 + np.log(2 * np.pi)) / 2

    grid = np.tile(_GRID, (len(paths), 1))
    for zoom in (0.05, 0.0025):
        best = np.take_along_axis(grid, weighed(grid)[1].argmax(axis=1)[:, None], axis=1)
        grid = np.sort(np.hstack([grid, best + zoom * _GRID]), axis=1)
    sizes, logs = weighed(grid)
    return sizes, logs + np.log(np.gradient(grid, axis=1) + 1e-12)

"""The scenarios for an outcome that is a class: new class shares, and its effects carried back to the sources."""

from dataclasses import replace

import numpy as np
from scipy.special import gammaln, log_softmax, logsumexp

from dsep_engine.data.columns import Floats
from dsep_engine.data.thinning import evenly
from dsep_engine.prediction.effects import Effects, intercepts, labelled, usual_shares, with_first
from dsep_engine.prediction.known import Known
from dsep_engine.prediction.level import Level
from dsep_engine.prediction.logistic import tilt_to
from dsep_engine.prediction.mechanisms import Mechanisms, all_mechanisms
from dsep_engine.prediction.moments import Moments
from dsep_engine.prediction.scenario import Account, Scenario
from dsep_engine.prediction.sources import Sources
from dsep_engine.prediction.spread import fit_of

MAX_CLASSES = 20
_ROWS = 1000
_FORM = 0.5  # the weight of the evidence from a logistic form against a normal one
_MAX_SCENARIOS, _LEAST_WEIGHT = 4, 0.02
_DRAWS = 1200
DENSE = 0.6  # the scale of what a dense shift adds to the log probabilities


def class_scenarios(sources: Sources, moments: Moments, known: Known) -> Account:
    """All features as they are, and one scenario for each likely set of features that the class causes."""
    mechanisms = all_mechanisms(moments)
    mechanisms[-1], expected = _logistic(moments, mechanisms[-1])
    level = Level(moments, mechanisms, *_candidates(moments, expected), known)
    shares = with_first(level.means)
    masks = level.effects & sum(numeric << bit for bit, numeric in enumerate(moments.numeric))
    mass = np.bincount(masks, level.weights.sum(axis=1))
    likeliest = [int(mask) for mask in np.argsort(-mass, kind="stable")[:_MAX_SCENARIOS] if mass[mask] > 1e-3]
    effects = {mask: Effects(moments, mask) for mask in likeliest if mask}
    factors = np.where(np.isin(masks, likeliest)[:, None], np.zeros(len(shares)), -np.inf)
    for mask, each in effects.items():
        factors[masks == mask] = each.log_evidence(shares)
    level.weigh(factors, level.otherwise)
    scenarios, fits, target = [], [], sources.x[evenly(moments.rows[-1], 5000)]
    doubted = level.weights * level.changed(len(moments.names))
    for mask in likeliest:
        chances = level.weights[masks == mask].sum(axis=0)
        if (total := chances.sum()) * level.sparse < _LEAST_WEIGHT:
            continue
        mean, doubts = chances @ shares / total, doubted[masks == mask].sum(axis=0) / (chances + 1e-300)
        base = sources.base if mask else sources.focused
        scenario = Scenario(level.sparse * total, base, np.log(shares / mean), chances / total, doubts)
        if mask:
            rescaled = effects[mask].scales(mean)[0] != 1
            level.otherwise[mask >> np.arange(len(moments.nodes)) & 1 > 0] += total * rescaled
            scenario = effects[mask].carried_back(sources, scenario, mean)
        if level.weights[(masks == mask) & (level.effects > 0)].sum() > total / 2:
            scenario = replace(scenario, offset=tilt_to(scenario(target), mean))
        elif moments.anchored and len(moments.sources) > 1:
            rows = evenly(moments.rows[0], 5000)
            scenario = replace(scenario, offset=tilt_to(scenario(sources.x[rows]), sources.y[rows].mean(axis=0)))
        scenarios.append(scenario)
        fits.append(scenario.weight * _fit(moments, mean))
    sparse = sum(each.weight for each in scenarios)
    dense = Scenario.uncorrected(1 - sparse, sources.focused, DENSE, known.openness)
    return Account([dense, *scenarios], level, sum(fits) / (sparse + 1e-300))


def _fit(moments: Moments, shares: Floats) -> float:
    """How nearly the target's correlations are those of the sources' classes, mixed in these shares."""
    (rows, classes), free = labelled(moments), slice(len(moments.fixed), moments.outcome[0])
    weights = (shares / np.maximum(np.bincount(classes, minlength=len(shares)), 1))[classes]
    rest = moments.residuals[0][free, : moments.outcome[0]]
    model = rest @ np.atleast_2d(np.cov(rows, rowvar=False, aweights=weights)) @ rest.T + 1e-7 * np.eye(len(rest))
    seen = rest @ moments.covariances[-1][: rest.shape[1], : rest.shape[1]] @ rest.T
    scales = np.sqrt(np.diag(model) / np.diag(seen))
    worth = 1 / (1 / moments.counts[-1] + 1 / min(len(rows), moments.counts[:-1].sum()))
    return fit_of(model, seen * np.outer(scales, scales), worth, errors=2.5)  # correlations alone show less


def _logistic(moments: Moments, normal: Mechanisms) -> tuple[Mechanisms, Floats]:
    """The class's mechanisms as logistic ones, and the shares that all features imply in the target domain.

    Discriminant analysis reads their slopes off the linear ones (Haggstrom 1983).
    """
    (rows, classes), whiten = labelled(moments), normal.whiten[: 1 << len(moments.names)]
    features, unit = whiten[..., : moments.outcome[0]], whiten[..., moments.outcome]
    pooled = (np.bincount(classes, minlength=len(moments.outcome) + 1) + 0.1) / len(classes)
    corners = unit @ (np.eye(len(pooled)) - pooled)[:, 1:].T

    def log_chances(some: Floats, shares: Floats) -> Floats:
        scores = -(some - rows.mean(axis=0)) @ (features.mT @ corners) - (corners**2).sum(axis=1, keepdims=True) / 2
        return log_softmax(scores + 0.5 / pooled + np.log(shares + 1e-4), axis=2)

    fit = np.logaddexp(log_chances(rows, pooled)[:, np.arange(len(rows)), classes], -9).sum(axis=1)
    gain = fit - len(rows) * np.linalg.slogdet(unit)[1]
    new = moments.samples[-1][evenly(np.arange(len(moments.samples[-1])), _ROWS), : moments.outcome[0]]
    expected = np.exp(log_chances(new - moments.anchor(intercepts(moments)), usual_shares(moments))).mean(axis=1)
    moved = normal.intercepts.copy()
    moved[:, -1] = moments.anchor(moved.swapaxes(0, 1)) - np.tile((unit @ expected[:, 1:, None])[..., 0], (2, 1))
    return replace(normal, intercepts=moved, fit=normal.fit + np.tile(_FORM * (gain - gain[0]), 2)), expected[-1]


def _candidates(moments: Moments, expected: Floats) -> tuple[Floats, Floats]:
    """Class shares: an even grid for two classes, and else random ones, denser where likelier; and their volumes."""
    outcome = moments.outcome
    if len(outcome) == 1:
        return (np.arange(150)[:, None] + 0.5) / 150, np.zeros(150)
    rest = moments.residuals[1 << len(moments.names)][: outcome[0]]
    weighted = np.linalg.lstsq(rest @ moments.covariance @ rest.T, rest[:, outcome])[0]
    apart = rest @ (moments.means[-1] - moments.anchor(moments.means))
    matching = -np.linalg.lstsq(weighted.T @ rest[:, outcome], weighted.T @ apart)[0]
    centres = np.array([expected, usual_shares(moments), with_first(matching)]).clip(0)
    centres /= centres.sum(axis=1, keepdims=True)
    shapes = 1 + np.vstack([0 * expected, *(centres * size for size in (20, 150, min(moments.counts[-1], 2000)))])
    rng = np.random.default_rng(0)
    draws = np.vstack([rng.dirichlet(shape, _DRAWS // len(shapes)) for shape in shapes])
    densities = np.log(draws) @ (shapes - 1).T + gammaln(shapes.sum(axis=1)) - gammaln(shapes).sum(axis=1)
    return draws[:, 1:], -logsumexp(densities, axis=1)

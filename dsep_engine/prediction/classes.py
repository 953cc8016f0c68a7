"""The scenarios for an outcome that is a class: new class shares, and its effects carried back to the sources."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy.special import gammaln, logsumexp

from dsep_engine.adaptation.prediction import evenly
from dsep_engine.data.columns import Floats
from dsep_engine.prediction.effects import Effects, clustered, labelled
from dsep_engine.prediction.level import Candidates, Known, Level
from dsep_engine.prediction.logistic import tilt_to
from dsep_engine.prediction.mechanisms import Mechanisms, all_mechanisms
from dsep_engine.prediction.moments import Moments
from dsep_engine.prediction.scenario import Account, Estimates, Scenario
from dsep_engine.prediction.sources import Sources
from dsep_engine.prediction.spread import fit_of

MAX_CLASSES = 20
_ROWS = 1500  # of all sources, and of the target, for the logistic mechanisms
_FORM = 0.5  # the weight of the evidence from a logistic form against a normal one
_MAX_SCENARIOS = 4
_DRAWS = 1200


def class_scenarios(sources: Sources, moments: Moments, known: Known) -> Account:
    """All features as they are, and one scenario for each likely set of features that the class causes."""
    mechanisms = all_mechanisms(moments)
    mechanisms[-1], expected = _logistic(moments, mechanisms[-1])
    if clustered(sources, moments):
        mechanisms[-1].fit[1:] = -np.inf  # the class has no parents
    level = Level(moments, mechanisms, _candidates(moments, expected), known)
    shares = _with_first(level.candidates.means)
    masks = level.effects & sum(numeric << bit for bit, numeric in enumerate(moments.numeric))
    mass = np.bincount(masks, level.weights.sum(axis=1))
    likeliest = [int(mask) for mask in np.argsort(-mass, kind="stable")[:_MAX_SCENARIOS] if mass[mask] > 1e-3]
    effects = {mask: Effects(moments, mask) for mask in likeliest if mask}
    factors = np.where(np.isin(masks, likeliest)[:, None], np.zeros(len(shares)), -np.inf)
    kept = 0.0
    for mask, each in effects.items():
        factors[masks == mask], evidence = each.log_evidence(shares)
        kept += mass[mask] * evidence
    level.weigh(factors + kept)
    scenarios, target = (
        [Scenario(1 - level.sparse, sources.focused, doubts=known.openness)],
        sources.x[evenly(moments.rows[-1], 5000)],
    )
    rescaled, fits = np.zeros(len(moments.nodes)), []
    for mask in likeliest:
        chances = level.weights[masks == mask].sum(axis=0)
        scenario = Scenario(level.sparse * chances.sum(), sources.base if mask else sources.focused)
        if scenario.weight < 0.02:
            scenarios[0] = replace(scenarios[0], weight=scenarios[0].weight + scenario.weight)
            continue
        mean = chances @ shares / chances.sum()
        doubt = np.average(level.changed(len(moments.names))[masks == mask], weights=level.weights[masks == mask])
        scenario = replace(scenario, doubts=float(doubt))
        if mask:
            rescaled[mask >> np.arange(len(rescaled)) & 1 > 0] += chances.sum() * (effects[mask].scales(mean)[0] != 1)
            scenario = effects[mask].carried_back(sources, scenario, mean)
        if level.weights[(masks == mask) & (level.effects > 0)].sum() > chances.sum() / 2:
            scenario = replace(scenario, offset=tilt_to(scenario(target), mean))
        elif moments.anchored and len(moments.sources) > 1:
            rows = evenly(moments.rows[0], 5000)
            scenario = replace(scenario, offset=tilt_to(scenario(sources.x[rows]), sources.y[rows].mean(axis=0)))
        scenarios.append(scenario)
        fits.append(_fit(moments, mean) if mask or len(moments.sources) > 1 else 1.0)
    fit = np.average([1.0, *fits], weights=[1e-9, *(each.weight for each in scenarios[1:])])
    return Account(scenarios, Estimates.of(level, rescaled), float(fit))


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


def _with_first(shares: Floats) -> Floats:
    return np.concatenate([1 - shares.sum(axis=-1, keepdims=True), shares], axis=-1)


def _logistic(moments: Moments, normal: Mechanisms) -> tuple[Mechanisms, Floats]:
    """The class's mechanisms as logistic ones, and the shares that all features imply in the target domain.

    Discriminant analysis gives each its direction; its steepness and intercepts are then fitted.
    """
    outcome, sets = moments.outcome, 1 << len(moments.names)
    most = [*[_ROWS // len(moments.sources)] * len(moments.sources), _ROWS]
    samples = [each[evenly(np.arange(len(each)), size)] for each, size in zip(moments.samples, most, strict=True)]
    rest = moments.residuals[:sets][:, outcome]
    slopes = -np.linalg.solve(rest @ moments.covariance @ rest.mT, rest)
    slopes[:, :, outcome] = 0
    slopes = np.concatenate([np.zeros_like(slopes[:, :1]), slopes], axis=1).astype(np.float32)
    scores = [slopes @ (each - moments.means[:-1].mean(axis=0)).T.astype(np.float32) for each in samples]
    truths = [_with_first(each[:, outcome]).T.astype(np.float32) for each in samples[:-1]]
    intercepts = [np.tile(np.log(each.mean(axis=1, keepdims=True) + 1e-3), (sets, 1, 1)) for each in truths]
    intercepts = [start - score.mean(axis=2, keepdims=True) for start, score in zip(intercepts, scores, strict=False)]
    steepness = np.ones((sets, 1, 1), np.float32)
    for _ in range(6):
        rise, bend, fit = np.zeros((3, sets), np.float32)
        for score, truth, intercept in zip(scores, truths, intercepts, strict=False):
            fitted = _softmax(steepness * score + intercept)
            fit += np.log((fitted * truth).sum(axis=1) + 1e-4).sum(axis=1)
            mean = (fitted * score).sum(axis=1)
            rise += ((truth * score).sum(axis=1) - mean).sum(axis=1)
            bend += ((fitted * score * score).sum(axis=1) - mean * mean).sum(axis=1)
            step = (truth - fitted).sum(axis=2) / ((fitted * (1 - fitted)).sum(axis=2) + 1)
            intercept += (step / 2).clip(-1, 1)[..., None]
        steepness += (rise / (bend + 1)).clip(-0.3, 0.5)[:, None, None] * steepness
    common = moments.anchor(np.array(intercepts))
    expected = np.stack([_softmax(steepness * score + common).mean(axis=2)[:, 1:] for score in scores], axis=1)
    observed = np.array([each[:, outcome].mean(axis=0) for each in samples])
    unit = normal.whiten[:sets][:, :, outcome]
    moved = np.tile((observed - expected) @ unit.mT, (2, 1, 1))
    gain = sum(each.shape[1] for each in truths) * np.linalg.slogdet(unit)[1]
    form = np.tile(_FORM * ((fit - fit[0]) - (gain - gain[0])), 2)
    return replace(normal, intercepts=moved, fit=normal.fit + form), _with_first(expected[-1, -1].astype(np.float64))


def _softmax(scores: Floats) -> Floats:
    weights = np.exp(scores - scores.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)


def _candidates(moments: Moments, expected: Floats) -> Candidates:
    """Class shares: an even grid for two classes, and otherwise random ones, denser near the likely explanations."""
    outcome = moments.outcome
    if len(outcome) == 1:
        return Candidates((np.arange(150)[:, None] + 0.5) / 150, np.full(150, -np.log(150)))
    rest = moments.residuals[1 << len(moments.names)][: outcome[0]]
    weighted = np.linalg.lstsq(rest @ moments.covariance @ rest.T, rest[:, outcome])[0]
    apart = rest @ (moments.means[-1] - moments.anchor(moments.means))
    matching = -np.linalg.lstsq(weighted.T @ rest[:, outcome], weighted.T @ apart)[0]
    centres = np.array([expected, *_with_first(np.array([moments.anchor(moments.means)[outcome], matching]))]).clip(0)
    centres /= centres.sum(axis=1, keepdims=True)
    shapes = 1 + np.vstack([0 * expected, *(centres * size for size in (20, 150, min(moments.counts[-1], 2000)))])
    rng = np.random.default_rng(0)
    draws = np.vstack([rng.dirichlet(shape, _DRAWS // len(shapes)) for shape in shapes])
    densities = np.log(draws) @ (shapes - 1).T + gammaln(shapes.sum(axis=1)) - gammaln(shapes).sum(axis=1)
    return Candidates(draws[:, 1:], -logsumexp(densities, axis=1) - np.log(_DRAWS // len(shapes)))

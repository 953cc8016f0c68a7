"""A few labels from the target domain: they choose among the scenarios, and recalibrate each."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from dsep_engine.data.columns import Floats
from dsep_engine.prediction.level import normalised
from dsep_engine.prediction.logistic import logistic
from dsep_engine.prediction.scenario import Scenario

_SURPRISE = 0.05  # the chance that the level is none that the unlabelled rows suggest
# How far the slopes, the gain and the noise may have changed, and the prior chance of each.
_SLOPES = ((1e-6, 0.5), (0.5, 0.25), (1.5, 0.15), (6.0, 0.1))  # in units of the noise
_GAINS = ((1e-6, 0.8), (0.5, 0.2))
_NOISES = ((0.3, 0.03), (0.6, 0.12), (1.0, 0.6), (1.5, 0.15), (2.5, 0.07), (6.0, 0.03))
# The same for log probabilities: their offset and their slopes.
_LOGITS = (((0.2, 1e-3), 0.5), ((1.0, 1e-3), 0.3), ((1.0, 1.0), 0.15), ((2.0, 4.0), 0.05))
_MAX_SLOPES = 400


def with_labels(scenarios: Sequence[Scenario], target: Floats, x: Floats, y: Floats, noise: float) -> list[Scenario]:
    """The scenarios after seeing the outcomes `y` of the rows `x`. `target` are rows of the target domain."""
    centre = target.mean(axis=0)
    unit = 1 / (np.maximum(target.std(axis=0), 0.3) * np.sqrt(max(x.shape[1], 1)))
    updated, logs = [], []
    for each in scenarios:
        if y.shape[1] == 1:
            gain = np.linalg.lstsq((target - centre) * unit, each(target)[:, 0], rcond=1e-4)[0]
            each, slopes, evidence = _number(each, gain, x, (x - centre) * unit, y[:, 0], noise * each.noise)
        else:
            each, slopes, evidence = _classes(each, x, (x - centre) * unit, y)
        slopes = unit[:, None] * slopes
        before = 0.0 if each.slopes is None else each.slopes
        updated.append(replace(each, slopes=before + slopes, offset=each.offset - centre @ slopes))
        logs.append(evidence + np.log(each.weight + 0.01))
    weights = normalised(np.array(logs))
    return [replace(each, weight=float(weight)) for each, weight in zip(updated, weights, strict=True)]


def _number(
    scenario: Scenario, gain: Floats, x: Floats, z: Floats, y: Floats, noise: float
) -> tuple[Scenario, Floats, float]:
    """Bayesian regression of the residuals on `z`, with the scenario's errors as the prior of its intercept.

    To scale the prediction is to change the slopes along `gain`.
    """
    residuals = (y - scenario(x)[:, 0]) / noise
    near = residuals.mean() + (1 + residuals.std()) / np.sqrt(len(y)) * np.linspace(-5, 5, 101)
    wide = _SURPRISE * (near[1] - near[0]) * 2 / (np.pi * (4 + near**2))
    errors, priors = np.r_[scenario.errors / noise, near], np.r_[(1 - _SURPRISE) * scenario.chances, wide]
    both, logs, slopes, scales = np.c_[residuals, np.ones(len(y))], [], [], []
    for (slope, first), (size, second) in product(_SLOPES, _GAINS):
        root = np.c_[slope * np.eye(len(gain)), size * gain / noise]
        design = z @ root
        values, vectors = np.linalg.eigh(design.T @ design)
        projected = vectors.T @ design.T @ both
        for scale, third in _NOISES:
            shrunk = projected / (values.clip(0) + scale**2)[:, None]
            (a, b), (_, c) = (both.T @ both - projected.T @ shrunk) / scale**2
            volume = np.log1p(values.clip(0) / scale**2).sum() + 2 * len(y) * np.log(scale * noise)
            misfit = a - 2 * b * errors + c * errors**2 + volume
            logs.append(np.log(first * second * third * priors + 1e-300) - misfit / 2)
            slopes.append(root @ vectors @ shrunk)
            scales.append(scale**2 + (values / (values + scale**2)).sum() * scale**2 / len(y))
    weights = normalised(np.array(logs))
    chances, settings = weights.sum(axis=0), weights.sum(axis=1)
    level, slope = chances @ errors, np.einsum("sdk,ks->d", slopes, [settings, -weights @ errors])
    scenario = replace(
        scenario,
        offset=scenario.offset + noise * level,
        errors=noise * (errors - level),
        chances=chances,
        doubts=np.r_[np.broadcast_to(scenario.doubts, len(scenario.errors)), np.ones(len(near))],
        noise=scenario.noise * float(np.sqrt(settings @ scales)),
    )
    return scenario, noise * slope[:, None], float(np.logaddexp.reduce(np.ravel(logs)))


def _classes(scenario: Scenario, x: Floats, z: Floats, y: Floats) -> tuple[Scenario, Floats, float]:
    """Logistic regression on top of the scenario's probabilities."""
    predicted, classes = scenario(x), y.shape[1]
    logs, found = [], []
    for (offset, slope), prior in _LOGITS:
        used = z.shape[1] if slope > 0.1 and z.shape[1] * classes <= _MAX_SLOPES else 0
        sizes = np.r_[offset, np.full(used, slope)] / np.sqrt(2)
        design = np.c_[np.ones(len(z)), z[:, :used]] * sizes
        weights, evidence = logistic(design, y, predicted)
        logs.append(np.log(prior) + evidence)
        found.append(np.pad(weights * sizes[:, None], ((0, z.shape[1] - used), (0, 0))))
    mean = np.tensordot(normalised(np.array(logs)), found, 1)
    # The first setting is no change to speak of, so the odds against it tell on the outcome's mechanism.
    spared = normalised(np.array(logs))[0]
    odds = scenario.doubts * (1 - spared) / (1 - _LOGITS[0][1]), (1 - scenario.doubts) * spared / _LOGITS[0][1]
    scenario = replace(scenario, offset=scenario.offset + mean[0], doubts=odds[0] / (sum(odds) + 1e-300))
    return scenario, mean[1:], float(np.logaddexp.reduce(logs))

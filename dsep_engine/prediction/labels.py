"""A few labels from the target domain: they choose among the scenarios, and recalibrate each."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np
from scipy.special import softmax

from dsep_engine.data.columns import Floats
from dsep_engine.prediction.logistic import logistic
from dsep_engine.prediction.scenario import Scenario

_SURPRISE = 0.05  # the chance that the level is none that the unlabelled rows suggest
# How far the slopes, the gain and the noise may have changed, and the prior chance of each.
_SLOPES = ((1e-6, 0.5), (0.5, 0.25), (1.5, 0.15), (6.0, 0.1))  # in units of the noise
_GAINS = ((1e-6, 0.8), (0.5, 0.2))
_NOISES = ((0.3, 0.03), (0.6, 0.12), (1.0, 0.6), (1.5, 0.15), (2.5, 0.07), (6.0, 0.03))
_OFFSET, _SLOPE = 1.0, 1.5  # how far a surprise moves each class's log probability, and its slopes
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
    weights = softmax(np.array(logs))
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
    weights = softmax(np.array(logs))
    chances, settings = weights.sum(axis=0), weights.sum(axis=1)
    slope = np.einsum("sdk,ks->d", slopes, [settings, -weights @ errors])
    scenario = replace(
        scenario.given(noise * errors, chances), noise=scenario.noise * float(np.sqrt(settings @ scales))
    )
    return scenario, noise * slope[:, None], float(np.logaddexp.reduce(np.ravel(logs)))


def _classes(scenario: Scenario, x: Floats, z: Floats, y: Floats) -> tuple[Scenario, Floats, float]:
    """Each of the scenario's errors competes with a surprise, which is a logistic regression on top of it."""
    predicted, errors = scenario(x), scenario.errors
    fits = np.log(predicted[y > 0]).sum() + errors @ y.sum(axis=0) - np.log(np.exp(errors) @ predicted.T).sum(axis=1)
    used = z.shape[1] if z.shape[1] * y.shape[1] <= _MAX_SLOPES else 0
    weights, evidence = logistic(np.c_[np.full(len(z), _OFFSET), _SLOPE * z[:, :used]], y, predicted)
    logs = np.r_[np.log((1 - _SURPRISE) * scenario.chances + 1e-300) + fits, np.log(_SURPRISE) + evidence]
    chances, slopes = softmax(logs), _SLOPE * np.pad(weights[1:], ((0, z.shape[1] - used), (0, 0)))
    scenario = scenario.given(np.vstack([errors, _OFFSET * weights[0]]), chances)
    return scenario, chances[-1] * slopes, float(np.logaddexp.reduce(logs))

"""Class probabilities, moved on the scale of their logarithms."""

import numpy as np
from scipy.special import softmax

from dsep_engine.data.columns import Floats

_TILT_STEPS = 200
_NEWTON_STEPS = 25


def tilted(probabilities: Floats, log_factors: Floats | float) -> Floats:
    return softmax(np.log(np.maximum(probabilities, 1e-300)) + log_factors, axis=1)


def tilt_to(probabilities: Floats, shares: Floats) -> Floats:
    """The log factors for the classes under which the rows' probabilities average to these shares."""
    log_factors = np.zeros(len(shares))
    for _ in range(_TILT_STEPS):
        step = np.log(np.maximum(shares, 1e-4) / tilted(probabilities, log_factors).mean(axis=0))
        log_factors += step
        if np.ptp(step) < 1e-3:
            break
    return log_factors


def logistic(design: Floats, y: Floats, start: Floats) -> tuple[Floats, float]:
    """The likeliest weights, standard normal beforehand, that tilt `start` towards `y`; and Laplace's log evidence."""
    weights = np.zeros((design.shape[1], y.shape[1]))
    for _ in range(_NEWTON_STEPS):
        fitted = tilted(start, design @ weights)
        spread = (design[:, :, None] * fitted[:, None]).reshape(len(y), -1)
        own = (design.T @ spread).reshape(len(weights), len(weights), 1, -1) * np.eye(y.shape[1])
        bend = own.transpose(0, 2, 1, 3).reshape(weights.size, -1) - spread.T @ spread + np.eye(weights.size)
        step = np.linalg.solve(bend, (design.T @ (y - fitted) - weights).ravel()).reshape(weights.shape)
        size = np.quantile(np.abs(design @ step), 0.9)
        weights += step / max(1.0, size / 2)
        if size < 1e-3:
            break
    fit = np.log((tilted(start, design @ weights) * y).sum(axis=1) + 1e-12).sum()
    return weights, float(fit - ((weights**2).sum() + np.linalg.slogdet(bend)[1]) / 2)

"""Any scikit-learn model, fitted on coded features."""

from typing import Any, Self

import numpy as np
from scipy.special import softmax

from dsep_engine.data.columns import Floats
from dsep_engine.prediction.coding import Coding
from dsep_engine.values.errors import InputError, require_known

_LEAST_PROBABILITY = 1e-4
_PENALTIES = np.geomspace(1e-3, 1e3, 13)


class Base:
    """A fitted copy of `estimator`, by default ridge or logistic regression.

    It takes and gives what `Coding` makes: a column for a number, and a column for each class.
    """

    def __init__(self, estimator: Any, coding: Coding, x: Floats, y: Floats, weights: Floats | None = None) -> None:
        self.coding, self.width, self.constant = coding, y.shape[1], y.mean(axis=0)
        self.raw, self.model = estimator is not None, None
        if x.shape[1] and len(y) > 2 and np.ptp(y, axis=0).any():
            model = _unfitted(estimator, self.width > 1)
            known = y.argmax(axis=1) if self.width > 1 else coding.as_outcome(y[:, 0]) if self.raw else y[:, 0]
            self.labelled = self.raw and _codes_labels(model)
            weighting = {} if weights is None else {weight_name(estimator): weights}
            self.model = model.fit(self._features(x), known, **weighting)

    def __call__(self, x: Floats) -> Floats:
        if self.model is None or not len(x):
            predicted = np.tile(self.constant, (len(x), 1))
        elif self.width == 1:
            predicted = np.reshape(self.model.predict(self._features(x)), (-1, 1))
            predicted = self.coding.outcomes(predicted[:, 0]) if self.raw else predicted
        else:
            predicted = np.zeros((len(x), self.width))  # the rows may have lacked a rare class
            predicted[:, self.model.classes_] = self._probabilities(self._features(x))
        if self.width > 1:
            predicted = np.maximum(predicted, _LEAST_PROBABILITY)
            predicted /= predicted.sum(axis=1, keepdims=True)
        return predicted

    def _features(self, x: Floats) -> Any:
        return self.coding.frame(x, self.labelled) if self.raw else x

    def _probabilities(self, features: Any) -> Floats:
        assert self.model is not None
        if hasattr(self.model, "predict_proba"):
            return self.model.predict_proba(features)
        if hasattr(self.model, "decision_function"):
            scores = self.model.decision_function(features)
            return softmax(np.c_[-scores, scores] if scores.ndim == 1 else 2 * scores, axis=1)
        return np.equal.outer(self.model.predict(features), self.model.classes_) + 0.1


class _Ridge:
    """With the penalty that generalised cross-validation prefers. To import scikit-learn's would double a short run."""

    def fit(self, x: Floats, y: Floats, sample_weight: Floats | None = None) -> Self:
        weights = np.ones(len(x)) if sample_weight is None else sample_weight / sample_weight.mean()
        self.centre, self.level = weights @ x / len(x), weights @ y / len(x)
        centred, rows = x - self.centre, len(x) ** 2 / (weights @ weights)
        values, vectors = np.linalg.eigh((centred.T * weights) @ centred)
        pulls, inverses = (weights * (y - self.level)) @ centred @ vectors, 1 / (values.clip(0) + _PENALTIES[:, None])
        left = weights @ (y - self.level) ** 2 - (inverses * (2 - values * inverses)) @ pulls**2
        best = np.argmin(left / np.maximum(rows - 1 - inverses @ values, 1e-3) ** 2)
        self.slopes = vectors @ (inverses[best] * pulls)
        return self

    def predict(self, x: Floats) -> Floats:
        return self.level + (x - self.centre) @ self.slopes


def _unfitted(estimator: Any, classes: bool) -> Any:
    if estimator is None and not classes:
        return _Ridge()
    from sklearn.base import clone
    from sklearn.linear_model import LogisticRegression

    return LogisticRegression(max_iter=300) if estimator is None else clone(estimator)


def boosted_model(classes: bool) -> Any:
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

    return (HistGradientBoostingClassifier if classes else HistGradientBoostingRegressor)(random_state=0)


def named_model(model: Any, classes: bool) -> Any:
    """The estimator that "linear" or "boosted" stands for, or the user's own, if it suits the outcome."""
    if model is None or isinstance(model, str):
        name = require_known(model or "linear", ("linear", "boosted"), "model")
        return boosted_model(classes) if name == "boosted" else None
    from sklearn.base import is_classifier, is_regressor

    if is_regressor(model) if classes else is_classifier(model):
        wanted = "classes, and needs a classifier" if classes else "numbers, and needs a regressor"
        raise InputError(f"the outcome holds {wanted}, not {type(model).__name__}.")
    return model


def weight_name(model: Any) -> str:
    """The keyword under which the model's `fit` takes weights for the rows, or nothing."""
    if model is None:
        return "sample_weight"
    from sklearn import get_config
    from sklearn.utils.validation import has_fit_parameter

    if not hasattr(model, "steps"):
        return "sample_weight" if has_fit_parameter(model, "sample_weight") else ""
    step, last = model.steps[-1]
    return f"{step}__{name}" if (name := weight_name(last)) and not get_config()["enable_metadata_routing"] else ""


def _codes_labels(model: Any) -> bool:
    """Whether the model brings its own handling of categories, and so expects the user's columns."""
    from sklearn.compose import ColumnTransformer
    from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, TargetEncoder

    coders = (ColumnTransformer, OneHotEncoder, OrdinalEncoder, TargetEncoder)
    return any(
        isinstance(value, coders) or (name.endswith("categorical_features") and not isinstance(value, str | None))
        for name, value in model.get_params().items()
    )

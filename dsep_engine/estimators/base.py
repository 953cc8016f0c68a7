"""What the selector and the predictors from a proved set share: from X and y to a set of features."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.utils.validation import check_is_fitted

from dsep_engine.adaptation.checked import Model
from dsep_engine.adaptation.prediction import Floats, Given, Rows
from dsep_engine.adaptation.sets import FALLBACKS, Abstention, SeparatingSets
from dsep_engine.estimators.domains import DomainEstimator
from dsep_engine.estimators.features import awkward_rows, fitted
from dsep_engine.estimators.pooling import with_numbers
from dsep_engine.values.errors import InputError, require_known


class AbstentionWarning(UserWarning):
    """No features were proved to transfer: the estimator abstains, or uses the fallback that was asked for."""


class SeparatingSetEstimator(DomainEstimator):
    """Chooses the features. docs/adaptation.md describes the fitted attributes."""

    selected_: Given | None

    def _select(self, X: Any, y: Any, groups: Any, X_target: Any, y_target: Any) -> tuple[pd.DataFrame, Any]:
        """Set the fitted attributes, and return the labelled source rows with their labels."""
        if self.fallback is not None:
            require_known(self.fallback, FALLBACKS, "fallback")
        if self.max_sets < 1:
            raise InputError(f"max_sets must be at least 1, not {self.max_sets}.")
        pooled = self._pooled(*self._given(X, y), groups, X_target, y_target)
        engine, data = self._engine(pooled)
        table, labels = with_numbers(pooled.table, self._numeric), pooled.labels
        classes, classifies = pooled.classes, self._classifies()
        self._gaps = awkward_rows(table).isna()

        def predictor(given: Given, train: Rows, test: Rows) -> Floats:
            features = table[list(given)]
            model = self._fitted(self.estimator, features.iloc[train], _dense(labels.iloc[train]))
            if not classifies:
                return np.reshape(model.predict(features.iloc[test]), (-1, 1))
            if not hasattr(model, "predict_proba"):
                return np.equal.outer(model.predict(features.iloc[test]), np.asarray(classes)) * 1.0
            probabilities = np.zeros((len(test), len(classes)))  # a fold may lack a rare class
            probabilities[:, classes.get_indexer(model.classes_)] = model.predict_proba(features.iloc[test])
            return probabilities

        model = None if self.estimator is None else Model(predictor, self.max_sets)
        self._adopt(engine.separating_sets(top=self.top, backtest=self.backtest, model=model))
        sources = labels.notna() & ~data.is_target
        return table[sources], _dense(labels[sources])

    def _adopt(self, result: SeparatingSets) -> None:
        # Without its data the result is small, and a pickled model gives no training rows away.
        self.result_ = replace(result, data=None, facts=replace(result.facts, alternatives=()))
        try:
            self.selected_, self.grounds_ = result.choose(self.fallback)
        except Abstention as abstention:
            self.selected_, self.grounds_ = None, f"abstained: {abstention} {result.words('conclusion')}"
        self.abstained_ = self.selected_ is None
        self.fallback_used_ = result.best is None and not self.abstained_
        if result.best is None:
            warnings.warn(f"{type(self).__name__} {self.grounds_}", AbstentionWarning, stacklevel=4)
        for warning in result.warnings:
            warnings.warn(warning, stacklevel=4)

    def _chosen(self) -> Given:
        check_is_fitted(self)
        if self.selected_ is None:
            raise Abstention(f"{type(self).__name__} {self.grounds_}")
        return self.selected_

    def _fitted(self, estimator: Any, features: pd.DataFrame, labels: Any) -> Any:
        """A fitted copy. With no features, all that can be learnt is the distribution of y."""
        if not features.shape[1]:
            estimator = DummyClassifier() if self._classifies() else DummyRegressor()
            return estimator.fit(features, labels)
        gaps = self._gaps[list(features)].reset_index(drop=True)
        return fitted(estimator, features, labels, features.iloc[[0] * len(gaps)].reset_index(drop=True).mask(gaps))


def _dense(labels: pd.Series) -> Any:
    return labels.infer_objects().to_numpy()

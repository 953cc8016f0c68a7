"""A selector, a regressor and a classifier that keep to the features which are proved to transfer."""

import warnings
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin, clone
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.feature_selection import SelectorMixin
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils import get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from dsep_engine.adaptation.prediction import Floats, Given, Rows
from dsep_engine.adaptation.sets import FALLBACKS, Abstention, SeparatingSets
from dsep_engine.estimators.domains import DomainEstimator, with_numbers
from dsep_engine.values.errors import InputError, require_known


class AbstentionWarning(UserWarning):
    """No features were proved to transfer: the estimator abstains, or uses the fallback that was asked for."""


class _Separating(DomainEstimator):
    """Chooses the features. docs/adaptation.md describes the fitted attributes."""

    selected_: Given | None

    def fit(self, X: Any, y: Any, *, groups: Any = None, X_target: Any = None, y_target: Any = None) -> Self:
        """Target rows come as `X_target`, or as the rows of X where y is missing. `groups` labels the sources."""
        if self.fallback is not None:
            require_known(self.fallback, FALLBACKS, "fallback")
        if self.max_sets < 1:
            raise InputError(f"max_sets must be at least 1, not {self.max_sets}.")
        pooled = self._pooled(*self._given(X, y), groups, X_target, y_target)
        engine, data = self._engine(pooled)
        table, labels, classes = with_numbers(pooled.table, self._numeric), pooled.labels, pooled.classes

        def predictor(given: Given, train: Rows, test: Rows) -> Floats:
            model, new = self._fitted(table[list(given)], labels, train), table[list(given)].iloc[test]
            if not self._classifies():
                return np.reshape(model.predict(new), (-1, 1))
            if not hasattr(model, "predict_proba"):
                return np.equal.outer(model.predict(new), np.asarray(classes)) * 1.0
            probabilities = np.zeros((len(test), len(classes)))  # a fold may lack a rare class
            probabilities[:, classes.get_indexer(model.classes_)] = model.predict_proba(new)
            return probabilities

        model = None if self.estimator is None else (predictor, self.max_sets)
        self._adopt(engine.separating_sets(top=self.top, backtest=self.backtest, model=model))
        if isinstance(self, _Predictor):
            chosen, sources = self.selected_, np.flatnonzero(labels.notna() & ~data.is_target)
            self.estimator_ = None if chosen is None else self._fitted(table[list(chosen)], labels, sources)
        return self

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
            warnings.warn(f"{type(self).__name__} {self.grounds_}", AbstentionWarning, stacklevel=3)
        for warning in result.warnings:
            warnings.warn(warning, stacklevel=3)

    def _fitted(self, table: pd.DataFrame, labels: pd.Series, rows: Rows) -> Any:
        """A model fitted on these rows, behind a step that codes text and fills gaps if it needs one for the table.

        Only trying tells: the tags of a pipeline or a search do not say whether it has an encoder of its own.
        """
        x, y = table.iloc[rows], labels.iloc[rows].infer_objects().to_numpy()
        if not table.shape[1]:  # all that can be learnt is the distribution of y
            return (DummyClassifier() if self._classifies() else DummyRegressor()).fit(x, y)
        if self.estimator is None:
            model = LogisticRegression() if self._classifies() else LinearRegression()
            numbers = make_pipeline(SimpleImputer(keep_empty_features=True), StandardScaler())
        else:
            gaps = table.isna().to_numpy()
            try:
                model = clone(self.estimator).fit(x, y)
                model.predict(x.iloc[[0]].mask(gaps.any(axis=0, keepdims=True)))
                return model
            except TypeError, ValueError:
                if not gaps.any() and table.select_dtypes(exclude=["number", "bool"]).empty:
                    raise
            model = clone(self.estimator)
            numbers = "passthrough" if get_tags(model).input_tags.allow_nan else SimpleImputer(keep_empty_features=True)
        rest = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
        coding = ColumnTransformer([("numbers", numbers, make_column_selector(dtype_include="number"))], remainder=rest)
        return make_pipeline(coding, model).fit(x, y)

    def _chosen(self) -> Given:
        check_is_fitted(self)
        if self.selected_ is None:
            raise Abstention(f"{type(self).__name__} {self.grounds_}")
        return self.selected_


class SeparatingSetSelector(SelectorMixin, _Separating):
    """Keeps the best features that are proved to transfer, ranked by `estimator` or else by least squares.

    Where none are, `transform` raises `Abstention`, unless a `fallback` was asked for.
    """

    def transform(self, X: Any) -> Any:
        """The chosen columns. A pandas frame stays one, so that its columns keep their types."""
        places = self.get_support(indices=True)
        table = self._checked(X)
        return X.iloc[:, places] if hasattr(X, "iloc") else table.iloc[:, places].to_numpy()

    def _get_support_mask(self) -> NDArray[np.bool_]:
        chosen = self._chosen()
        return np.array([name in chosen for name in self._names])


class _Predictor(_Separating):
    def predict(self, X: Any) -> Any:
        """Raises `Abstention` if no features were proved to transfer and no fallback was asked for."""
        return self._call("predict", X)

    def _call(self, method: str, X: Any) -> Any:
        chosen = list(self._chosen())
        return getattr(self.estimator_, method)(self._checked(X)[chosen])


class SeparatingSetRegressor(RegressorMixin, _Predictor):
    """Fits `estimator`, by default least squares, on the best features that are proved to transfer."""


class SeparatingSetClassifier(ClassifierMixin, _Predictor):
    """Fits `estimator`, by default logistic regression, on the best features that are proved to transfer."""

    @property
    def classes_(self) -> Any:
        return self.estimator_.classes_  # type: ignore[union-attr]

    @available_if(lambda self: self.estimator is None or hasattr(self.estimator, "predict_proba"))
    def predict_proba(self, X: Any) -> Any:
        return self._call("predict_proba", X)

    @available_if(lambda self: hasattr(getattr(self, "estimator_", self.estimator), "decision_function"))
    def decision_function(self, X: Any) -> Any:
        return self._call("decision_function", X)

"""A regressor and a classifier around any base estimator."""

from typing import Any, Self

import pandas as pd
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.metaestimators import available_if

from dsep_engine.estimators.base import SeparatingSetEstimator
from dsep_engine.estimators.features import coding


class _Predictor(SeparatingSetEstimator):
    def fit(self, X: Any, y: Any, *, groups: Any = None, X_target: Any = None, y_target: Any = None) -> Self:
        """Target rows come as `X_target`, or as the rows of X where y is missing. `groups` labels the sources."""
        table, labels = self._select(X, y, groups, X_target, y_target)
        self.estimator_ = None
        if self.selected_ is not None:
            base = self._linear() if self.estimator is None else self.estimator
            self.estimator_ = self._fitted(base, table[list(self.selected_)], labels)
        return self

    def predict(self, X: Any) -> Any:
        """Raises `Abstention` if no features were proved to transfer and no fallback was asked for."""
        return self._call("predict", X)

    def _call(self, method: str, X: Any) -> Any:
        chosen = list(self._chosen())
        features: pd.DataFrame = self._checked(X)[chosen]
        return getattr(self.estimator_, method)(features)

    def _linear(self) -> Any:
        numbers = make_pipeline(SimpleImputer(keep_empty_features=True), StandardScaler())
        return make_pipeline(coding(numbers), LogisticRegression() if self._classifies() else LinearRegression())


class SeparatingSetRegressor(RegressorMixin, _Predictor):
    """Fits `estimator`, by default least squares, on the best features that are proved to transfer."""

    def _classifies(self) -> bool:
        return False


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

    def _classifies(self) -> bool:
        return True

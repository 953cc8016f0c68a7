"""A regressor and a classifier that use all features, corrected for the shift."""

import warnings
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.exceptions import DataConversionWarning
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted

from dsep_engine.data.cells import label
from dsep_engine.data.columns import Column, Floats
from dsep_engine.data.prepare import prepare
from dsep_engine.data.reading import codes_in
from dsep_engine.estimators.domains import DomainEstimator
from dsep_engine.prediction.base import named_model
from dsep_engine.prediction.known import Known
from dsep_engine.prediction.model import Predictor, account
from dsep_engine.prediction.sources import Sources
from dsep_engine.prediction.task import Task
from dsep_engine.values.errors import InputError, NoTargetDomain
from dsep_engine.values.options import DataOptions


class NoTargetWarning(UserWarning):
    """There were no rows from a target domain, so the model is that of the sources."""


class _Transfer(DomainEstimator):
    """docs/predict.md describes the parameters and the fitted attributes."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        return tags

    def fit(self, X: Any, y: Any, *, groups: Any = None, X_target: Any = None, y_target: Any = None) -> Self:
        """Target rows come as `X_target`, or as the rows of X where y is missing. `groups` labels the sources."""
        if y is not None and np.asarray(y, object).shape[1:] == (1,):
            warnings.warn(
                "A column-vector y was passed when a 1d array was expected.", DataConversionWarning, stacklevel=2
            )
        table, labels, target = self._given(_shaped(X), y)
        if self._classifies():
            check_classification_targets(labels.dropna().infer_objects().to_numpy().tolist())
        try:
            pooled = self._pooled(table, labels, target, groups, X_target, y_target)
            engine, data = self._engine(pooled)
        except NoTargetDomain:
            pooled = self._typed(table, labels, target, {"domain": self.domain, "context": self.context})
            reading = replace(DataOptions.among(pooled.settings), target=None, reference=None)
            data = prepare(pooled.frame, reading)[0]
            self._note_numbers(data)
            task = Task.of(data, target)
            sources = Sources(task, named_model(self.estimator, self._classifies()))
            self.result_, self._predictor = None, Predictor(sources, account(sources, Known.of(task)))
            self.grounds_ = "estimated: all features, fitted on the sources, as there are no rows from a target domain"
            warnings.warn(f"{type(self).__name__} {self.grounds_}.", NoTargetWarning, stacklevel=2)
        else:
            result = engine.predict(model=self.estimator, compare=bool(self.backtest), top=self.top)
            task = Task.of(data, target)
            # Without its data the result is small, and a pickled model gives no training rows away.
            self.result_, self._predictor = replace(result, data=None, table=None), result.predictor
            self.grounds_ = result.grounds
        self._columns = {name: task.features[name].at(task.train[:0]) for name in self._predictor.coding.places}
        self._sources = [task.domains[source] for source in task.sources] if task.domains and len(task.new) else []
        if self._classifies():
            codes = np.array(task.outcome.levels, np.intp)[self._predictor.coding.classes]
            self._order = np.argsort(codes)
            self.classes_ = np.array(pooled.classes[np.sort(codes)].tolist())
        return self

    def _classifies(self) -> bool:
        return isinstance(self, ClassifierMixin)

    def _forecast(self, X: Any) -> tuple[Floats, Floats]:
        """Rows are taken to come from the target domain, unless their `domain` names a source."""
        check_is_fitted(self)
        table, predictor = self._checked(_shaped(X)), self._predictor
        x = predictor.coding(
            {name: self._values(name, table[name], each) for name, each in self._columns.items()}, len(table)
        )
        in_source = np.zeros(len(table), np.bool_)
        if self.domain and self._sources:
            in_source = table[self.domain].map(label, na_action="ignore").isin(self._sources).to_numpy()
        return predictor(x, in_source)

    def _values(self, name: str, series: pd.Series, column: Column) -> Floats:
        if column.levels:
            return codes_in(column, series)
        values = pd.to_numeric(series).to_numpy(np.float64, na_value=np.nan)
        if np.isinf(values).any():
            raise InputError(f"column {name!r}, data row {np.isinf(values).argmax() + 1}: the value is infinite.")
        return values


def _shaped(X: Any) -> Any:
    """An array that is no table of values is refused in scikit-learn's own words."""
    return check_array(X, dtype=None, ensure_all_finite=False) if isinstance(X, np.ndarray) else X


class TransferRegressor(RegressorMixin, _Transfer):
    """Fits `estimator`, by default ridge regression, on all features, and corrects it for the target domain."""

    def predict(self, X: Any) -> Floats:
        values = self._forecast(X)[0][:, 0]
        return self._predictor.coding.as_outcome(values)

    def predict_interval(self, X: Any) -> Floats:
        """The two ends of a 90% interval for each row."""
        ends = self._forecast(X)[1]
        return self._predictor.coding.as_outcome(ends)


class TransferClassifier(ClassifierMixin, _Transfer):
    """Fits `estimator`, by default logistic regression, on all features, and corrects it for the target domain."""

    def predict(self, X: Any) -> Any:
        chosen = self.predict_proba(X).argmax(axis=1)
        return self.classes_[chosen]

    def predict_proba(self, X: Any) -> Floats:
        return self._forecast(X)[0][:, self._order]

"""The feature selector."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.feature_selection import SelectorMixin

from dsep_engine.estimators.base import SeparatingSetEstimator


class SeparatingSetSelector(SelectorMixin, SeparatingSetEstimator):
    """Keeps the best features that are proved to transfer, ranked by `estimator` or else by least squares.

    Where none are, `transform` raises `Abstention`, unless a `fallback` was asked for.
    """

    def fit(self, X: Any, y: Any, *, groups: Any = None, X_target: Any = None, y_target: Any = None) -> Self:
        """Target rows come as `X_target`, or as the rows of X where y is missing. `groups` labels the sources."""
        self._select(X, y, groups, X_target, y_target)
        return self

    def transform(self, X: Any) -> Any:
        """The chosen columns. A pandas frame stays one, so that its columns keep their types."""
        places = self.get_support(indices=True)
        table = self._checked(X)
        return X.iloc[:, places] if hasattr(X, "iloc") else table.iloc[:, places].to_numpy()

    def _get_support_mask(self) -> NDArray[np.bool_]:
        chosen = self._chosen()
        return np.array([name in chosen for name in self._names])

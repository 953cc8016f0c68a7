"""scikit-learn estimators that use only features proved to transfer to a target domain."""

from dsep_engine.estimators.base import AbstentionWarning
from dsep_engine.estimators.predictors import SeparatingSetClassifier, SeparatingSetRegressor
from dsep_engine.estimators.selector import SeparatingSetSelector

__all__ = ["AbstentionWarning", "SeparatingSetClassifier", "SeparatingSetRegressor", "SeparatingSetSelector"]

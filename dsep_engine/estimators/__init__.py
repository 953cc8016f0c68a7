"""scikit-learn estimators for a target domain: from features proved to transfer, or from all of them, corrected."""

from dsep_engine.estimators.base import AbstentionWarning
from dsep_engine.estimators.predictors import SeparatingSetClassifier, SeparatingSetRegressor
from dsep_engine.estimators.selector import SeparatingSetSelector
from dsep_engine.estimators.transfer import NoTargetWarning, TransferClassifier, TransferRegressor

__all__ = [
    "AbstentionWarning",
    "NoTargetWarning",
    "SeparatingSetClassifier",
    "SeparatingSetRegressor",
    "SeparatingSetSelector",
    "TransferClassifier",
    "TransferRegressor",
]

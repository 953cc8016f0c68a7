"""scikit-learn estimators for a target domain: from features proved to transfer, or from all of them, corrected."""

from dsep_engine.estimators.separating import (
    AbstentionWarning,
    SeparatingSetClassifier,
    SeparatingSetRegressor,
    SeparatingSetSelector,
)
from dsep_engine.estimators.transfer import NoTargetWarning, TransferClassifier, TransferRegressor

"""Where labels exist, does a predictor fitted in some domains keep its error in another?"""

from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from dsep_engine.adaptation.prediction import FOLDS, Floats, Given, LeastSquares, Predictor, Rows, dealt, outcomes
from dsep_engine.data.dataset import Dataset
from dsep_engine.data.thinning import evenly

TOLERANCE = 1.25  # an error up to this many times the source's still counts as a transfer
LEVEL = 0.01
_RULED_OUT, _CONFIRMING_LEVEL = 2.0, 0.05
_MAX_ROWS = 10_000  # more would hardly sharpen the comparison


@dataclass(frozen=True)
class Transfer:
    """`ratio` is the squared error on `rows` new rows over the cross-validated one in the sources.

    `p` is the p-value against the ratio being within `TOLERANCE`. It is `confirmed` if it is not rejected
    although the rows suffice to rule out a doubled error.
    """

    given: Given
    ratio: float
    rows: int
    p: float
    confirmed: bool
    rejected: bool


class Trial:
    """Fits on the `train` rows, by least squares unless told otherwise, and scores on the `test` rows."""

    def __init__(self, data: Dataset, train: Rows, test: Rows, predictor: Predictor | None = None) -> None:
        self.train, self.test = dealt(train, np.asarray(data.target_values), _MAX_ROWS), evenly(test, _MAX_ROWS)
        self.truth, self.new_truth = outcomes(data, self.train), outcomes(data, self.test)
        linear = LeastSquares(data, self.train, self.test)
        self._held_out = cache(partial(self._cross_predicted, predictor)) if predictor else linear.held_out
        self._predicted = (lambda given: predictor(given, self.train, self.test)) if predictor else linear.predicted
        self._size = float(np.abs(self.truth).max()) or 1.0  # squares of the raw values could overflow
        self.variance = float((self.truth / self._size).var(axis=0).sum()) or 1.0

    def source_error(self, given: Given) -> float:
        """The cross-validated squared error, as a share of the target's variance."""
        return float(self._losses(self._held_out(given), self.truth).mean()) / self.variance

    def transfer(self, given: Given) -> Transfer:
        from scipy import special

        at_home, abroad = self._held_out(given), self._predicted(given)
        home, away = self._losses(at_home, self.truth), self._losses(abroad, self.new_truth)
        ratio, allowed = float(away.mean() / home.mean()), TOLERANCE
        if self.truth.shape[1] > 1:  # rows near a class boundary are harder, even if nothing has changed
            allowed *= max(1.0, _doubt(abroad) / _doubt(at_home))
        # An F test, with fewer degrees of freedom where the losses have heavier tails than squared normal noise.
        freedom = 2 / max(home.var() / home.mean() ** 2, 0.5)
        p = special.fdtrc(freedom * len(away), freedom * len(home), ratio / allowed)
        if self.truth.shape[1] > 1 and ratio > TOLERANCE:  # a rare class gives that test few degrees of freedom
            p = min(p, _miscalibration(abroad, self.new_truth, len(home)))
        doubled = special.fdtr(freedom * len(away), freedom * len(home), ratio * TOLERANCE / allowed / _RULED_OUT)
        confirmed = bool(p >= LEVEL and doubled < _CONFIRMING_LEVEL)
        return Transfer(given, ratio, len(away), float(p), confirmed, bool(p < LEVEL))

    def _losses(self, predicted: Floats, truth: Floats) -> Floats:
        # The floor keeps the round-off of an exact fit from passing as error.
        return (((predicted - truth) / self._size) ** 2).sum(axis=1) + 1e-12 * self.variance

    def _cross_predicted(self, predictor: Predictor, given: Given) -> Floats:
        predicted, folds = np.empty_like(self.truth), np.arange(len(self.train)) % FOLDS
        for held in (folds == fold for fold in range(min(FOLDS, len(folds)))):
            predicted[held] = predictor(given, self.train[~held], self.train[held])
        return predicted


def _miscalibration(probabilities: Floats, truth: Floats, trained_on: int) -> float:
    """The p-value against each class being as common as predicted, where enough of it is expected to tell."""
    from scipy import special

    variance = (probabilities * (1 - probabilities)).sum(axis=0) * (1 + len(truth) / trained_on)
    scores = np.abs((truth - probabilities).sum(axis=0))[variance >= 5] / np.sqrt(variance[variance >= 5])
    return min(1.0, 2 * truth.shape[1] * float(special.ndtr(-scores.max(initial=0))))


def _doubt(probabilities: Floats) -> float:
    """The Brier score that these probabilities expect of themselves."""
    return max(float((1 - (probabilities**2).sum(axis=1)).mean()), 1e-3)

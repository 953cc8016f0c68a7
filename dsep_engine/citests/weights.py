"""From test results to weighted facts."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dsep_engine.citests.columns import Floats
from dsep_engine.values.facts import TEST_WEIGHT_CAP, weigh

Details = Mapping[str, NDArray[Any]]
Weighted = tuple[NDArray[np.bool_], Floats]


def _by_p(details: Details, alpha: float) -> Weighted:
    return weigh(details["log_p"], alpha)


def _by_bic(details: Details, alpha: float) -> Weighted:
    """The log Bayes factor as BIC approximates it, which favours independence more as the rows grow."""
    for_independence = (details["df"] * np.log(details["rows"]) - details["statistic"]) / 2
    return for_independence > 0, np.minimum(np.abs(for_independence), TEST_WEIGHT_CAP).round(3)


def _constant(details: Details, alpha: float) -> Weighted:
    return weigh(details["log_p"], alpha)[0], np.ones(len(details["log_p"]))


# Each takes the columns of `Facts.details` and alpha, and returns (independent, weight).
WEIGHINGS: dict[str, Callable[[Details, float], Weighted]] = {"p": _by_p, "bic": _by_bic, "constant": _constant}
WEIGHTS = tuple(WEIGHINGS)
DEFAULT_WEIGHTS = "p"

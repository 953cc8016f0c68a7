"""From test results to weighted facts."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dsep_engine.data.columns import Floats
from dsep_engine.values.facts import TEST_WEIGHT_CAP, Facts, weigh

Details = Mapping[str, NDArray[Any]]
Weighted = tuple[NDArray[np.bool_], Floats]

# Chosen on simulated adaptation tasks; benchmarks/adaptation_study.py measures them on others.
CAUTIOUS_MARGIN = 0.5
_SYSTEM_SHARE = 0.25


def cautious(facts: Facts, pooled_log_p: Callable[[Facts], Floats], alpha: float) -> Facts:
    """Lighten the independences among facts weighed by p, since missed dependences cause most false proofs.

    A test that looks for many kinds of dependence has less power against the plainest, so an independence weighs no
    more than pooled partial correlation grants it. One between two system variables then keeps only a share:
    paths that nearly cancel, and near copies in the given set, fake those most often.
    """
    found, weight = facts.select(facts.independent), facts.weight.copy()
    context = np.isin(facts.variables, facts.context)
    granted = np.fmin(found.weight, pooled_log_p(found) - np.log(alpha)).clip(0)
    weight[facts.independent] = (granted * np.where(context[found.x] | context[found.y], 1, _SYSTEM_SHARE)).round(3)
    return replace(facts, weight=weight, min_confidence=CAUTIOUS_MARGIN)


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
WEIGHTS = ("auto", "cautious", *WEIGHINGS)

"""From test results to weighted facts."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from dsep_engine.values.facts import TEST_WEIGHT_CAP, Facts
from dsep_engine.values.weighing import counted_once


def _once(facts: Facts, alpha: float) -> Facts:
    return counted_once(facts, facts.details["log_p"], alpha)


def _by_bic(facts: Facts, alpha: float) -> Facts:
    """The log Bayes factor as BIC approximates it, which favours independence more as the rows grow."""
    details = facts.details
    for_independence = (details["df"] * np.log(details["rows"]) - details["statistic"]) / 2
    weight = np.minimum(np.abs(for_independence), TEST_WEIGHT_CAP).round(3)
    return replace(facts, independent=for_independence > 0, weight=weight)


# Each takes facts that are weighed by p, with their tests' details, and alpha.
WEIGHINGS: dict[str, Callable[[Facts, float], Facts]] = {
    "auto": _once,
    "once": _once,
    "p": lambda facts, alpha: facts,
    "bic": _by_bic,
    "constant": lambda facts, alpha: replace(facts, weight=np.ones(len(facts))),
}
WEIGHTS = tuple(WEIGHINGS)

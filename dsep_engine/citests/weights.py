"""From test results to weighted facts."""

from dataclasses import replace

import numpy as np

from dsep_engine.values.facts import TEST_WEIGHT_CAP, Facts
from dsep_engine.values.weighing import counted_once

WEIGHTS = ("auto", "once", "p", "bic", "constant")


def weighed(facts: Facts, kind: str, alpha: float) -> Facts:
    """The facts come weighed by p, with their tests' details."""
    details = facts.details
    if kind == "bic":  # the log Bayes factor as BIC approximates it, which favours independence more as the rows grow
        for_independence = (details["df"] * np.log(details["rows"]) - details["statistic"]) / 2
        weight = np.minimum(np.abs(for_independence), TEST_WEIGHT_CAP).round(3)
        return replace(facts, independent=for_independence > 0, weight=weight)
    if kind == "constant":
        return replace(facts, weight=np.ones(len(facts)))
    return facts if kind == "p" else counted_once(facts, details["log_p"], alpha)

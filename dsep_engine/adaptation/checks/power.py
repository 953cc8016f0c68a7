"""How large a dependence could the tests behind a proof have missed?"""

import math
from dataclasses import dataclass

from dsep_engine.queries.ensemble import Ensemble
from dsep_engine.values.budget import Budget
from dsep_engine.values.facts import Fact
from dsep_engine.values.options import DEFAULT_ALPHA
from dsep_engine.values.statements import Statement

POWER = 0.8
_MOST_EXACT = 6  # variables


@dataclass(frozen=True)
class Sensitivity:
    """The decisive `tests` of a proof, and the least partial correlation that the weakest would detect."""

    tests: tuple[Fact, ...]
    correlation: float
    power: float = POWER


def detectable(rows: float, df: float, alpha: float) -> float:
    """The partial correlation that a chi-square test on so many rows detects with probability `POWER`.

    >>> round(detectable(782, 1, 0.05), 2)
    0.1
    """
    from scipy import special

    noncentrality = special.chndtrinc(special.chdtri(df, alpha), df, 1 - POWER)
    return math.tanh(math.sqrt(noncentrality / rows))


def sensitivity(ensemble: Ensemble, proved: Statement, budget: Budget) -> Sensitivity | None:
    """The decisive tests are the independences that the nearest graph that disagrees has to overrule.

    None if there are none that record their rows, or if that graph was not found in time.
    """
    alpha = DEFAULT_ALPHA if ensemble.study is None else ensemble.study.options.alpha
    if len(ensemble.variables) > _MOST_EXACT:  # the nearest graph found stands in: proving it so can take minutes
        budget = budget.at_most(0)
    limits: dict[Fact, float] = {}
    for reasoner in ensemble.reasoners:
        best, rival = (reasoner.best_graph(side, budget=budget) for side in (proved, ~proved))
        if best.graph is None or rival.graph is None or not (rival.exact or len(ensemble.variables) > _MOST_EXACT):
            return None
        facts = reasoner.facts
        overruled = rival.graph.overrules(facts) & ~best.graph.overrules(facts)
        for fact in facts.select(overruled & facts.independent & (facts.weight > 0)):
            rows, df = fact.number("effective_rows") or fact.rows or 0, fact.number("df") or 1
            if 0 < rows < math.inf and 0 < df < math.inf:
                limits[fact] = detectable(rows, df, alpha)
    return Sensitivity(tuple(limits), max(limits.values())) if limits else None

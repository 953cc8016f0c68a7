"""Strong tests that even the best graph overrules, and the assumptions that force it to."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dsep_engine.engine import Reasoner
from dsep_engine.graphs.mixed import Graph
from dsep_engine.values.assumptions import Assumption
from dsep_engine.values.budget import Budget
from dsep_engine.values.facts import Fact, Facts
from dsep_engine.values.sets import members, singletons

STRONG, _BEYOND_DOUBT = 2.5, 16.0  # nats
_BLAMING_SECONDS = 10.0


@dataclass(frozen=True)
class Clash:
    """The best graph has this `loss` and has `overruled` these strong facts, heaviest first.

    Without the `blamed` assumptions it would fit better, and keep the facts `forced`.
    """

    loss: float
    exact: bool
    overruled: tuple[Fact, ...]
    blamed: tuple[Assumption, ...] = ()
    forced: tuple[Fact, ...] = ()

    JSON = ("loss", "exact", "overruled", "blamed")


def _strong(graph: Graph, facts: Facts) -> NDArray[np.bool_]:
    """The strong facts that the graph pays for, and one for each pair whose independences no graph could meet.

    A pair pays nothing for those once one of its separations holds, and a weak path explains most. It does not explain
    a pair that passes both with and without a third variable on which each side depends beyond doubt.
    """
    paid = graph.overrules(facts) & (facts.weight >= STRONG)
    keys = np.array([singletons(facts.x) | singletons(facts.y), facts.given, facts.do]).T
    unmet = np.flatnonzero(facts.once & facts.independent & (facts.weight >= STRONG) & graph.contradicts(facts))
    if not len(unmet):
        return paid
    passing, linked = (
        set(map(tuple, keys[rows].tolist()))
        for rows in (facts.independent, ~facts.independent & (facts.weight >= _BEYOND_DOUBT))
    )
    named = set(keys[paid, 0].tolist())
    for row in unmet[np.argsort(-facts.weight[unmet], kind="stable")].tolist():
        pair, given, do = keys[row].tolist()
        if pair not in named and any(
            (pair, given ^ 1 << third, do) in passing
            and all((1 << side | 1 << third, given & ~(1 << third), do) in linked for side in members(pair))
            for third in range(len(facts.variables))
        ):
            paid[row] = True
            named.add(pair)
    return paid


def clash_of(reasoner: Reasoner, budget: Budget) -> Clash | None:
    """What the best graph that the reasoner has met overrules. None if nothing strong."""
    fit, facts = reasoner.best_graph(budget=Budget(0)), reasoner.facts
    if fit.graph is None:
        return None
    strong = _strong(fit.graph, facts)
    if not strong.any():
        return None

    def heaviest_first(rows: Any) -> tuple[Fact, ...]:
        return tuple(sorted(facts.select(rows), key=lambda fact: (-fact.weight, str(fact))))

    free = reasoner.unassuming.best_graph(budget=budget.at_most(_BLAMING_SECONDS)) if reasoner.assumptions else fit
    if free.graph and fit.bounds[0] - free.loss > STRONG / 2:
        forced = strong & ~free.graph.contradicts(facts)
        blamed = tuple(each for each in reasoner.assumptions if not free.graph.holds(each.statement))
        blamed = tuple(each for each in blamed if fit.graph.holds(each.statement))
        if forced.any() and blamed:
            return Clash(fit.loss, fit.exact, heaviest_first(strong), blamed, heaviest_first(forced))
    return Clash(fit.loss, fit.exact, heaviest_first(strong))

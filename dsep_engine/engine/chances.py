"""The probabilities that stand beside the answers from tests."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from dsep_engine.graphs.mixed import Graph
from dsep_engine.solvers import compilation
from dsep_engine.solvers.problem import Problem
from dsep_engine.values.budget import Budget
from dsep_engine.values.facts import Facts
from dsep_engine.values.options import DEFAULT_ALPHA
from dsep_engine.values.statements import Statement
from dsep_engine.values.weighing import as_log_odds, counted_once


class Chances:
    """One sample of graphs serves all statements, so their probabilities agree with each other.

    Tests count once here however the verdicts weigh them. Facts that come from no test give no probability.
    """

    def __init__(self, facts: Facts, problem_of: Callable[[Facts], Problem], asked: bool) -> None:
        self._facts, self._problem_of = facts, problem_of
        self._graphs: Any = None
        log_p = facts.details.get("log_p", np.full(len(facts), np.nan))
        self._tested = np.isfinite(facts.weight) & (np.isfinite(log_p) if log_p.dtype.kind in "if" else False)
        self._possible = asked and bool(facts.once.any() or self._tested.any())

    @property
    def wanted(self) -> bool:
        return self._possible and self._graphs is None

    def draw(self, best: Graph | None, budget: Budget) -> None:
        ready = False
        with budget.interruptible():
            ready = self.wanted and not budget.expired and compilation.wait(budget.wait_until, compilation.SAMPLER)
        if ready:
            from dsep_engine.solvers.sampling import prior, sample

            facts = self._facts
            if not facts.once.any():
                facts = counted_once(facts, facts.details["log_p"], DEFAULT_ALPHA, self._tested)
            odds = prior(len(facts.variables), with_target=facts.target is not None)
            with budget.interruptible():
                graphs = sample(self._problem_of(as_log_odds(facts)), odds, best, budget)
                self._graphs = graphs if len(graphs) else None

    def of(self, statements: Sequence[Statement]) -> Sequence[float | None]:
        if self._graphs is None or not statements:
            return [None] * len(statements)
        from dsep_engine.solvers.sampling import shares

        return shares(self._problem_of(self._facts.select(slice(0))), self._graphs, statements)

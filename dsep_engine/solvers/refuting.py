"""Conflict-driven search over the lattice, driven from Python in short slices."""

import numpy as np
from numpy.typing import NDArray

from dsep_engine.solvers.bounds import Job
from dsep_engine.solvers.encoding import Encoding
from dsep_engine.solvers.kernels.learning import FULL, Learner, refute
from dsep_engine.solvers.kernels.propagation import Assignment, start_over
from dsep_engine.solvers.kernels.rules import EXHAUSTED, MODEL, Rules
from dsep_engine.solvers.problem import INFINITE

SPARE_CLAUSES, SPARE_LITERALS = 20_000, 1_000_000  # when learnt clauses fill either, all are forgotten


class Refuter:
    def __init__(self, lattice: Encoding, rules: Rules) -> None:
        self._lattice, self._rules = lattice, rules
        cost, constant = lattice.objective(len(rules.use_start) - 1)
        self._least = constant + int(cost[cost < 0].sum())
        self._learner = Learner.of(rules, cost)
        self._state = Assignment.empty(rules, SPARE_CLAUSES, SPARE_LITERALS)
        self.restrict(np.zeros(0, np.int64))

    def restrict(self, given: NDArray[np.int64]) -> None:
        """From now on, search only graphs in which these literals hold. They must agree with the unit clauses."""
        self._given, self._budget = given, -INFINITE

    def attempt(self, job: Job, goal: int, effort: int) -> bool:
        """Whether no graph is left that beats the goal's target. Each better graph found renews the effort."""
        bounds, learner = job.bounds, self._learner
        target, best, status = min(job.target(goal), bounds.problem.ceiling), None, MODEL
        try:
            while status == MODEL and target > bounds.lower(goal):
                if target - self._least > self._budget:
                    learner.spent[0] = not start_over(self._rules, self._state, self._given)
                self._budget, wanted = target - self._least, self._lattice.literal(bounds.goals[goal])
                status = refute(self._rules, self._state, learner, wanted, self._budget, effort)
                if status == MODEL:
                    best, target = (
                        self._lattice.graph(learner.phase),
                        self._least + int(learner.paid[len(learner.cost)]),
                    )
        finally:  # only the last graph is worth its check
            if best:
                job.confirm([goal], bounds.offer(best, target))
        if status == FULL:
            self._budget = -INFINITE
        return status in (MODEL, EXHAUSTED)

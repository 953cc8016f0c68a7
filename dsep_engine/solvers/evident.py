"""Lower bounds that need no search: what a statement alone costs, given the facts on its own pair."""

from collections.abc import Iterable

import numpy as np

from dsep_engine.solvers.bounds import Bounds
from dsep_engine.solvers.problem import INFINITE, conjuncts
from dsep_engine.values.statements import Adjacent, Ancestor, Confounded, Edge, Separated, Statement


def prove_evident(bounds: Bounds, goals: Iterable[int]) -> None:
    problem = bounds.problem
    n, (required, allowed) = problem.n, problem.envelope
    plain = problem.do == 0
    pair_of = problem.x * n + problem.y
    # What a graph pays at least on a row's pair if the row's separation holds.
    separating = (-problem.cost).clip(0)
    misfit = np.zeros_like(separating)
    np.maximum.at(misfit, problem.pairs.row, problem.pairs.misfit)
    separating += misfit

    def least_cost(claim: Statement, truth: bool) -> int:
        if isinstance(claim, Edge | Confounded | Ancestor) and (allowed if truth else required).holds(claim) != truth:
            return INFINITE
        if not isinstance(claim, Edge | Confounded | Adjacent | Separated):
            return 0
        x, y = sorted(map(problem.index, claim.names()[:2]))
        if truth and (isinstance(claim, Edge | Confounded) or (isinstance(claim, Adjacent) and problem.acyclic)):
            return int(problem.against_joining[x, y])  # a joined pair is connected given every set
        if not truth and isinstance(claim, Adjacent):  # some set separates the pair
            costs = separating[plain & (pair_of == x * n + y)]
            return int(costs.min()) if len(costs) == 1 << n - 2 else 0
        if isinstance(claim, Separated) and len(claim.left + claim.right) == 2 and not claim.do:
            row = plain & (pair_of == x * n + y) & (problem.given == problem.mask(claim.given))
            return int((separating[row] if truth else problem.cost[row].clip(0)).sum())
        return 0

    for goal in goals:
        costs = (least_cost(*part) for part in conjuncts([bounds.goals[goal]]))
        bounds.prove([goal], problem.offset + max(costs, default=0))

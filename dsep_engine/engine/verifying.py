"""Prove verdicts again with library solvers, so that none rests on our own search alone."""

from collections.abc import Sequence

from dsep_engine.engine.margins import Margins
from dsep_engine.solvers.asp import AspSolver
from dsep_engine.solvers.base import Solver, race
from dsep_engine.solvers.bounds import Bounds
from dsep_engine.values.budget import Budget
from dsep_engine.values.statements import Statement


def solved_again(bounds: Bounds, statements: Sequence[Statement], margins: Margins, budget: Budget) -> Bounds:
    """A copy without the lower bounds. Its graphs carry over, since each is checked directly."""
    problem, fresh = bounds.problem, Bounds(bounds.problem)
    goals = fresh.add(statements)
    for graph in dict.fromkeys(filter(None, bounds.witness)):
        fresh.offer(graph)
    solvers: list[Solver] = [AspSolver(problem)]
    if problem.fits_lattice(statements) and not problem.rules:
        from dsep_engine.solvers.sat import SatSolver

        solvers.append(SatSolver(problem))
    with budget.interruptible():
        for job in margins.jobs(fresh, goals):
            if job.pending() and not budget.expired:
                race(solvers, job, budget.remaining, until=lambda: budget.cancelled)
    return fresh

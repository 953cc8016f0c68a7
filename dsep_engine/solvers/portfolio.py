"""Which solvers work on a job."""

import sys
import time
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import ClassVar

from dsep_engine.solvers import compilation
from dsep_engine.solvers.asp import AspSolver
from dsep_engine.solvers.base import Solver, race
from dsep_engine.solvers.bounds import Job
from dsep_engine.solvers.evident import prove_evident
from dsep_engine.solvers.problem import MAX_LATTICE, SMALL, Problem
from dsep_engine.values.statements import Adjusts, Separated

CLINGO_SECONDS = 0.4  # about what loading costs; once a process has spent that much, it loads
FIRST_TURN = 0.5
FEW_FACTS = 50
FULL_LATTICE = 10  # variables; with more, it pays only on a dense problem
MOST_SPARSE_FACTS = 30_000
CLINGO_SHARE = 0.25  # of the time, beside local search


class Portfolio:
    """The solvers of one problem, made when first needed and kept for later jobs."""

    _spent_before_loading: ClassVar[float] = 0.0

    def __init__(self, problem: Problem, name: str, cores: int) -> None:
        self.problem, self.name, self.cores = problem, name, cores
        self._asp = AspSolver(problem)
        self.named: Solver = self._asp
        if name == "sat":
            from dsep_engine.solvers.cnf import require_lattice
            from dsep_engine.solvers.sat import SatSolver

            require_lattice(problem)
            self.named = SatSolver(problem)

    def run(self, job: Job, seconds: float, tick: Callable[[], None]) -> None:
        """Work until the job is done or the time is up, calling `tick` now and then."""
        end = time.monotonic() + seconds

        def attempt(solvers: Sequence[Solver], limit: float = seconds, until: Callable[[], bool] = bool) -> bool:
            """Race the solvers, and tell whether there is both work and time left."""
            race(solvers, job, min(limit, end - time.monotonic()), tick, until)
            return bool(job.pending()) and time.monotonic() < end

        if self.problem.n > SMALL:
            prove_evident(job.bounds, job.pending())
        turns = self._plan(job)
        if turns is None:
            attempt([self.named])
            return
        small = self.problem.n <= SMALL or len(self.problem.cost) <= FEW_FACTS
        if small and "dsep_engine.solvers.kernels" not in sys.modules:
            start = time.monotonic()
            unfinished = attempt([self._asp], CLINGO_SECONDS - Portfolio._spent_before_loading)
            Portfolio._spent_before_loading += time.monotonic() - start
            if not unfinished:
                return
        if not compilation.wait(lambda is_over: attempt([self._asp], seconds, is_over)):
            return
        lineups = turns()
        length = FIRST_TURN if len(lineups) > 1 else seconds
        while all(attempt(solvers, length * share) for solvers, share in lineups):
            length *= 2

    def _plan(self, job: Job) -> Callable[[], list[tuple[list[Solver], float]]] | None:
        """How to make the line-ups that take turns, each with its share of the time; None if one solver works alone."""
        problem = self.problem
        statements = [*(job.bounds.goals[goal] for goal in job.goals), *(each for each, _ in problem.assumed)]
        atoms = [atom for statement in statements for atom in statement.atoms()]
        if self.name != "auto" or problem.rules or any(isinstance(atom, Adjusts) for atom in atoms):
            return None
        observed = not problem.do.any() and not any(isinstance(atom, Separated) and atom.do for atom in atoms)
        soft, few = int((~problem.hard).sum()), problem.n <= FULL_LATTICE
        if observed and len(problem.pairs) and (problem.acyclic or problem.fits_lattice):
            return lambda: [(self._guided, 1)]
        if observed and problem.fits_lattice and (few or problem.dense or (soft > FEW_FACTS and not problem.acyclic)):
            return lambda: [(self._workers, 1)]
        if observed and problem.acyclic and len(problem.cost) < 2 * soft <= 2 * MOST_SPARSE_FACTS:
            return lambda: [(self._large_workers, 1)]
        if problem.n <= SMALL or problem.hard.all():
            return None
        return lambda: [(self._walkers, 1), ([self._asp, *self._walkers[:-1]], CLINGO_SHARE * self.cores)]

    @cached_property
    def _guided(self) -> list[Solver]:
        from dsep_engine.solvers.guided import GuidedSolver

        return [GuidedSolver(self.problem), *(self._walkers[1:] if self.problem.n > MAX_LATTICE else ())]

    @cached_property
    def _workers(self) -> list[Solver]:
        from dsep_engine.solvers.lp import LpWorker, WorkQueue

        queue = WorkQueue(self.problem)
        return [LpWorker(queue, number) for number in range(self.cores)]

    @cached_property
    def _large_workers(self) -> list[Solver]:
        from dsep_engine.solvers.large import LargeWorker
        from dsep_engine.solvers.lp import WorkQueue
        from dsep_engine.solvers.sparse import SparseLattice

        queue = WorkQueue(self.problem, SparseLattice)
        return [LargeWorker(queue, number) for number in range(self.cores)]

    @cached_property
    def _walkers(self) -> list[Solver]:
        from dsep_engine.solvers.local import LocalSearch

        return [LocalSearch(self.problem, number) for number in range(self.cores)]

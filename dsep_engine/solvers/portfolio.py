"""Which solvers work on a job. The strategy depends on the problem and the questions alone."""

import time
from collections.abc import Callable, Sequence

from dsep_engine.solvers import compilation
from dsep_engine.solvers.asp import AspSolver
from dsep_engine.solvers.base import Solver, race
from dsep_engine.solvers.bounds import Job
from dsep_engine.solvers.evident import prove_evident
from dsep_engine.solvers.problem import MAX_LATTICE, SMALL, Problem
from dsep_engine.values.limits import MAX_VARIABLES

TINY = 4  # variables
CLINGO_SECONDS = 0.4  # on a tiny problem, before the kernels are loaded; that costs about as much
FIRST_TURN = 0.5
FEW_FACTS = 50
FULL_LATTICE = 10  # variables; with more, it pays only on a dense problem
MOST_SPARSE_FACTS = 30_000
CLINGO_SHARE = 0.25  # of the time, beside local search

Turns = list[tuple[list[Solver], float]]  # line-ups that take turns, each with its share of the time


class Portfolio:
    """The solvers of one problem, made when first needed and kept for later jobs. `used` names the strategies run."""

    def __init__(self, problem: Problem, name: str, cores: int) -> None:
        self.problem, self.name, self.cores = problem, name, cores
        self.used: set[str] = set()
        self._made: dict[str, Turns] = {}
        self._asp = AspSolver(problem)
        tiny = problem.n <= TINY or len(problem.cost) <= FEW_FACTS or (problem.n <= SMALL and problem.hard.all())
        loads_anyway = len(problem.pairs) or compilation.warmed_up()
        self._head_start = CLINGO_SECONDS if tiny and not loads_anyway else 0.0
        self.named: Solver = self._asp
        if name == "sat":
            from dsep_engine.solvers.cnf import require_lattice
            from dsep_engine.solvers.sat import SatSolver

            require_lattice(problem)
            self.named = SatSolver(problem)

    def run(self, job: Job, seconds: float, tick: Callable[[], None]) -> None:
        """Work until the job is done or the time is up, calling `tick` now and then."""
        end = time.monotonic() + seconds

        def attempt(name: str, solvers: Sequence[Solver], limit: float, until: Callable[[], bool] = bool) -> bool:
            """Race the solvers, and tell whether there is both work and time left."""
            self.used.add(name)
            race(solvers, job, min(limit, end - time.monotonic()), tick, until)
            return bool(job.pending()) and time.monotonic() < end

        if self.problem.n > SMALL:
            prove_evident(job.bounds, job.pending())
        if (strategy := self._strategy(job)) in ("asp", "sat"):
            attempt(strategy, [self.named], seconds)
            return
        if self._head_start and not attempt("asp", [self._asp], self._head_start):
            return
        self._head_start = 0.0
        if compilation.wait(lambda is_over: attempt("asp", [self._asp], seconds, is_over)):
            turns = self._made[strategy] = self._made.get(strategy) or self._turns(strategy)
            length = FIRST_TURN if len(turns) > 1 else seconds
            while all(attempt(strategy, solvers, length * share) for solvers, share in turns):
                length *= 2

    def _strategy(self, job: Job) -> str:
        """The first that suits. docs/solvers.md describes each."""
        problem = self.problem
        asked = [job.bounds.goals[goal] for goal in job.goals]
        if self.name == "sat":
            from dsep_engine.solvers.cnf import require_lattice

            require_lattice(problem, asked)
        if self.name != "auto" or problem.rules:
            return "asp" if self.name == "auto" else self.name
        graphs, fits, soft = problem.subgraphs(asked), problem.fits_lattice(asked), int((~problem.hard).sum())
        repaid = problem.n <= FULL_LATTICE or problem.dense or (soft > FEW_FACTS and not problem.acyclic)
        room = graphs * problem.n**3 <= MAX_VARIABLES**3 if problem.acyclic else problem.sigma and fits
        suits = {
            "ancestral": len(problem.pairs) and room,
            "full lattice": fits and repaid,
            "sparse lattice": graphs == 1 and problem.acyclic and len(problem.cost) < 2 * soft <= 2 * MOST_SPARSE_FACTS,
            "asp": problem.n <= SMALL or problem.hard.all(),
        }
        return next((name for name in suits if suits[name]), "annealing")

    def _turns(self, strategy: str) -> Turns:
        """Importing these solvers loads Numba."""
        problem, cores = self.problem, range(self.cores)
        if strategy == "full lattice" and not len(problem.pairs):
            from dsep_engine.solvers import lp, work_queue

            queue = work_queue.WorkQueue(problem)
            return [([lp.LpWorker(queue, number) for number in cores], 1)]
        if strategy == "sparse lattice":
            from dsep_engine.solvers import large, sparse, work_queue

            queue = work_queue.WorkQueue(problem, sparse.SparseLattice)
            return [([large.LargeWorker(queue, number) for number in cores], 1)]
        from dsep_engine.solvers.local import LocalSearch

        if strategy in ("ancestral", "full lattice"):  # the relaxation is weak where tests count once
            from dsep_engine.solvers.guided import GuidedSolver

            spare = LocalSearch if problem.n > MAX_LATTICE else GuidedSolver
            return [([GuidedSolver(problem), *(spare(problem, number) for number in cores[1:])], 1)]
        walkers: list[Solver] = [LocalSearch(problem, number) for number in cores]
        return [(walkers, 1), ([self._asp, *walkers[:-1]], CLINGO_SHARE * self.cores)]

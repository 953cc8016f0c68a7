"""The default back end for tests that count once: annealing finds the graphs, and cores prove them best."""

import threading
from itertools import count

from dsep_engine.solvers.ancestral import Ancestral
from dsep_engine.solvers.bounds import ANY_GRAPH, Job
from dsep_engine.solvers.local import Annealer
from dsep_engine.solvers.problem import Problem
from dsep_engine.solvers.sat import SatSolver

MOVES = 10  # for each cubed variable


class GuidedSolver(SatSolver):
    def __init__(self, problem: Problem) -> None:
        super().__init__(problem, Ancestral)
        self._seeds, self._annealed = count(), set[int]()

    def work(self, job: Job, stop: threading.Event) -> None:
        if not self._annealed >= set(job.goals):
            annealer, every_bound = Annealer(job.bounds, list(job.goals), next(self._seeds)), Job(job.bounds, job.goals)
            for afresh in (not self._annealed, False):
                annealer.run(every_bound, ANY_GRAPH, MOVES * min(self.problem.n, 12) ** 3, stop, afresh=afresh)
            self._annealed |= set(job.goals)
        super().work(job, stop)

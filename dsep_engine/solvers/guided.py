"""The default back end for tests that count once: annealing finds the graphs, and cores prove them best."""

import math
import threading
from collections import Counter
from collections.abc import Callable
from functools import cache
from itertools import count

from dsep_engine.solvers.ancestral import Ancestral
from dsep_engine.solvers.bounds import ANY_GRAPH, Job
from dsep_engine.solvers.cnf import Lattice
from dsep_engine.solvers.local import Annealer
from dsep_engine.solvers.problem import INFINITE, Problem
from dsep_engine.solvers.sat import SatSolver

MOVES = 10  # for each cubed variable
TURN, AIMS = 4000, 4  # so many conflicts, then so many runs of annealing
PATIENCE = 4  # turns for a first attempt, and the factor for each later one
HEAD_START = 0.2  # seconds between the starts of workers: most jobs end sooner than another could set up


class GuidedSolver(SatSolver):
    """Those after the first join in only for exact losses, which are many separate searches."""

    def __init__(self, problem: Problem, number: int = 0) -> None:
        kind = Ancestral if problem.sigma else Lattice  # linear cycles have no ancestral graph
        super().__init__(problem, kind, TURN)
        self._number, self._seeds, self._runs = number, count(number, 1000), Counter[int]()
        self._annealer: Callable[[], Annealer]  # for the job in hand, and made only if it is needed

    def work(self, job: Job, stop: threading.Event) -> None:
        joins = job.margin == INFINITE and job.effort == math.inf and len(job.goals) > 2
        if self._number and stop.wait(self._number * HEAD_START if joins else None):
            return
        self._annealer = cache(lambda: Annealer(job.bounds, list(job.goals), next(self._seeds)))
        if not self._runs.keys() >= set(job.goals):
            for _ in range(2):
                self._anneal(job, ANY_GRAPH, stop)
            self._runs.update(dict.fromkeys(job.goals, 0))
        if self._number and not self._literals:
            self.minimise(job, [ANY_GRAPH], stop)
        super().work(job, stop)

    def minimise(self, job: Job, group: list[int], stop: threading.Event) -> None:
        self._turns = 0
        super().minimise(job, group, stop)

    def _goes_on(self, job: Job, group: list[int], stop: threading.Event) -> bool:
        """Where clauses are slow to answer, what is missing is often a graph, which annealing finds sooner.

        A search that drags gives way to those tried less often, so that a time-out leaves only hard goals inexact.
        """
        self._turns, attempts = self._turns + 1, job.attempts[group[0]]
        for _ in range(AIMS):
            if pending := job.pending(group):
                self._anneal(job, min(pending, key=lambda goal: (self._runs[goal], job.bounds.upper[goal])), stop)
        return self._turns < PATIENCE**attempts or all(job.attempts[goal] >= attempts for goal in job.pending())

    def _anneal(self, job: Job, goal: int, stop: threading.Event) -> None:
        moves, afresh = MOVES * min(self.problem.n, 12) ** 3, self._runs[goal] % 3 == 2
        self._annealer().run(Job(job.bounds, job.goals), goal, moves, stop, afresh=afresh)
        self._runs[goal] += 1
